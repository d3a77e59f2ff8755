"""A document of plain data and arrays, as a zip of one JSON member and ``.npy`` members."""

import io
import json
from math import prod
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np

from fuzzyplug.errors import DataError
from fuzzyplug.io.atomic import write_atomically

DOCUMENT = "model.json"
ARRAY = "$array"  # the only key of a JSON object that refers to an array
MAX_DOCUMENT_BYTES, MAX_MODEL_BYTES = 32 * 2**20, 512 * 2**20


def write_document(document: dict[str, Any], path: Path) -> None:
    """Write the document atomically. Raise a TypeError if it holds anything but data."""
    with write_atomically(path) as temporary, ZipFile(temporary, "w", ZIP_DEFLATED) as archive:

        def to_json(value: Any) -> Any:
            if not isinstance(value, np.ndarray | np.generic):
                raise TypeError(f"a {type(value).__name__} is not plain data")
            if value.ndim == 0 or value.dtype.kind not in "biuf":
                return value.tolist()
            name = f"{len(archive.namelist())}.npy"
            with archive.open(name, "w") as member:
                np.save(member, value, allow_pickle=False)
            return {ARRAY: name}

        archive.writestr(DOCUMENT, json.dumps(document, default=to_json, indent=1))
        _check_size(archive, path)


def read_document(archive: ZipFile) -> dict[str, Any]:
    """Return the document, with its array references resolved."""
    _check_size(archive, archive.filename)
    arrays = read_arrays(archive)
    text = _read_member(archive, DOCUMENT)
    return dict(json.loads(text, object_hook=lambda d: arrays[d[ARRAY]] if ARRAY in d else d))


def read_arrays(archive: ZipFile) -> dict[str, Any]:
    """Return every array by its member name."""
    names = (name for name in archive.namelist() if name.endswith(".npy"))
    return {name: _parse_array(_read_member(archive, name)) for name in names}


def _read_member(archive: ZipFile, name: str) -> bytes:
    """Read at most the declared size, whatever the member would decompress to."""
    info = archive.getinfo(name)
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise ValueError(f"{name} is compressed by an unknown method")
    with archive.open(info) as member:
        return member.read(info.file_size)


def _parse_array(content: bytes) -> Any:
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "biuf" or prod(shape) * dtype.itemsize > len(content):
        raise ValueError("an array is truncated, or is not numeric")
    return np.load(io.BytesIO(content), allow_pickle=False)


def _check_size(archive: ZipFile, path: object) -> None:
    total = sum(member.file_size for member in archive.infolist())
    if total > MAX_MODEL_BYTES or archive.getinfo(DOCUMENT).file_size > MAX_DOCUMENT_BYTES:
        raise DataError(
            f"{path} is too large for a model: it decompresses to {total >> 20:,} MB. The limits "
            f"are {MAX_MODEL_BYTES >> 20} MB in all and {MAX_DOCUMENT_BYTES >> 20} MB for "
            f"{DOCUMENT}. Use a smaller panel."
        )

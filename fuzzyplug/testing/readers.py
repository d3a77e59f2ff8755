"""Contract checks for readers."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from fuzzyplug.components import Reader
from fuzzyplug.errors import DataError
from fuzzyplug.io.content import Content
from fuzzyplug.io.dispatch import validate_output
from fuzzyplug.io.matrix.builder import read_matrix
from fuzzyplug.io.source import Source
from fuzzyplug.registry import Component, default_registry

_RANDOM_BYTES = np.random.default_rng(0).bytes(400)
_FOREIGN_FILES = {
    "empty.txt": b"",
    "word.txt": b"word\n",
    "table.tsv": b"gene\ta\tb\nTP53\t1\t2\nMYC\t3\t4\n",
    "table.csv": "g\u00e8ne;a;b\nTP53;1,5;2\n".encode("cp1252"),
    "noise": _RANDOM_BYTES,
}


def check_reader(
    reader: str | Reader | Component, examples: Iterable[str | os.PathLike[str]] = ()
) -> None:
    """Check that a reader handles foreign formats safely, and claims and reads each example.

    An example is a file or a directory. A truncated copy of a file must either be read or be
    rejected with a ``DataError``.
    """
    if isinstance(reader, str):
        reader = default_registry().get("reader", reader)
    component = reader if isinstance(reader, Component) else Component(reader, "the reader")
    claims, read = component.load("claims"), component.load()
    claims_message = "claims must return a result for any file or directory"
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        with _report_violation(claims_message, "an empty directory"):
            assert not claims(Source(directory)), "it claims an empty directory"
        for file_name, content in _FOREIGN_FILES.items():
            (directory / file_name).write_bytes(content)
            with _report_violation(claims_message, file_name), suppress(DataError):
                is_claimed = claims(Source(directory / file_name))
                assert not (is_claimed and content is _RANDOM_BYTES), "it claims random bytes"
            _check_read_or_rejected(claims, read, directory / file_name)
        for example in map(Path, examples):
            _check_example(claims, read, example)
            if example.is_file():
                data, truncated_path = example.read_bytes(), directory / example.name
                for length in (0, len(data) // 3, 2 * len(data) // 3):
                    truncated_path.write_bytes(data[:length])
                    _check_read_or_rejected(claims, read, truncated_path)


def _check_example(claims: Callable[..., Any], read: Callable[..., Any], path: Path) -> None:
    with _report_violation("A reader must claim and read its own format", path.name):
        assert claims(Source(path)), "it is not claimed"
        content, reread = _read_content(read, path), _read_content(read, path)
    with _report_violation("The content must be consistent and reproducible", path.name):
        genes = content.expression.columns
        assert content.expression.size, "it has no samples or no genes"
        assert content.expression.equals(reread.expression), "a second read differs"
        assert content.label is None or content.label in content.samples, (
            "its label is not in samples"
        )
        assert set(content.housekeeping) <= set(genes), "a housekeeping gene is not in the matrix"
        has_valid_symbols = content.symbols is None or content.symbols.index.isin(genes).all()
        assert has_valid_symbols, "the symbols are not indexed by the matrix's genes"


def _check_read_or_rejected(
    claims: Callable[..., Any], read: Callable[..., Any], path: Path
) -> None:
    message = "A file that is claimed must be read, or rejected with a DataError"
    with (
        _report_violation(message, f"{path.name}, of {path.stat().st_size} bytes"),
        suppress(DataError),
    ):
        if claims(Source(path)):
            _read_content(read, path)


def _read_content(read: Callable[..., Any], path: Path) -> Content:
    source = Source(path)
    output = validate_output(read(source), source)
    return output if isinstance(output, Content) else read_matrix(output, source.hints)


@contextmanager
def _report_violation(message: str, input_name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = error if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
        raise AssertionError(f"{message}.\nInput: {input_name}. Cause: {cause}") from error

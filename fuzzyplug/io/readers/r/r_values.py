"""Lazy access to the objects that `rdata` parses from an R file. R code is never evaluated."""

import io
import math
import warnings
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from xopen import xopen

from fuzzyplug.arrays import Floats
from fuzzyplug.errors import DataError
from fuzzyplug.io.parsing import limits
from fuzzyplug.io.parsing.text import translate_read_errors

# The optional prefix of save(), then the header of saveRDS(): a format code and version 2 or 3.
MAGIC = rb"(RD[XAB][23]\r?\n)?(X\n\0\0\0[\2\3]|B\n[\2\3]\0\0\0|A\r?\n[23]\r?\n\d{6}\r?\n)"
SAVE_MATRIX_REMEDY = (
    'In R, save the expression matrix alone: saveRDS(as.matrix(x), "matrix.rds"). For a '
    "SummarizedExperiment or DESeqDataSet, replace x with assay(x)."
)
_BLOCK_BYTES = 1 << 22
_LATIN1_FLAG = 1 << 2


class RValue:
    """An R object whose components are converted on access. NULL is falsy."""

    def __init__(self, node: Any = None) -> None:
        self._node = getattr(node, "referenced_object", None) or node
        self.type_name: str = self._node.info.type.name if self._node else "NILVALUE"

    def __bool__(self) -> bool:
        # A NULL slot is serialized as a symbol.
        return self.type_name not in ("NILVALUE", "NIL", "SYM")

    def __len__(self) -> int:
        return len(self._node.value) if self.is_vector or self.type_name == "VEC" else 0

    @property
    def is_vector(self) -> bool:
        return self.type_name in ("LGL", "INT", "REAL", "STR")

    @property
    def is_numeric(self) -> bool:
        """False for factors and dates, although R stores them as numbers."""
        return self.type_name in ("INT", "REAL") and not {"factor", "Date"} & set(self.classes)

    @cached_property
    def classes(self) -> list[str]:
        return self.get_slot("class").to_strings()

    @cached_property
    def _slots(self) -> dict[str, RValue]:
        return dict(RValue(self._node.attributes).items()) if self._node else {}

    def get_slot(self, *names: str) -> RValue:
        """Return the attribute or slot at the path ``names``, or NULL if it does not exist."""
        slot = self._slots.get(names[0], RValue())
        return slot.get_slot(*names[1:]) if names[1:] else slot

    def get_item(self, name: str) -> RValue:
        return dict(self.items()).get(name, RValue())

    def items(self) -> Iterator[tuple[str, RValue]]:
        """Yield the elements of a list, pairlist or environment, by name or else 1-based index."""
        if self.type_name == "VEC":
            names = self.get_slot("names").to_strings() or [""] * len(self)
            for index, (name, node) in enumerate(zip(names, self._node.value, strict=True), 1):
                yield name or str(index), RValue(node)
        elif self.type_name == "ENV":
            # The enclosing environment is skipped: it references everything that R had loaded.
            buckets = RValue(self._node.value.hash_table).items()
            for pairlist in (RValue(self._node.value.frame), *(bucket for _, bucket in buckets)):
                yield from pairlist.items()
        elif self.type_name == "LIST":
            pair = self._node
            while pair.info.type.name == "LIST":
                tag = RValue(pair.tag)._node
                yield _decode_string(tag.value) if tag else "", RValue(pair.value[0])
                pair = pair.value[1]

    def to_floats(self) -> Floats:
        """Return the vector as floats, with NaN for NA."""
        values = np.ma.filled(self._node.value.astype(float, copy=False), np.nan)
        # R's NA is a signalling NaN, which would trigger a warning in later arithmetic.
        values[np.isnan(values)] = np.nan
        return np.asarray(values)

    def to_integers(self) -> list[int]:
        return [int(number) for number in self.to_floats()] if self.is_numeric else []

    def to_strings(self) -> list[str]:
        """Return the vector formatted as in R, with an empty string for NA."""
        if self.type_name == "STR":
            return [_decode_string(string) for string in self._node.value]
        return list(map(self._format_number, self.to_floats().tolist())) if self.is_vector else []

    @cached_property
    def _levels(self) -> list[str]:
        return self.get_slot("levels").to_strings()

    def _format_number(self, number: float) -> str:
        if math.isnan(number):
            return ""
        if self.type_name == "LGL":
            return "TRUE" if number else "FALSE"
        if "factor" in self.classes:
            return self._levels[int(number) - 1]
        if "Date" in self.classes and math.isfinite(number):
            return str(np.datetime64(int(number), "D"))
        return f"{number:.15g}"


def _decode_string(node: Any) -> str:
    """A string without an encoding flag is in the native encoding of the machine that saved it."""
    encoded: bytes = node.value or b""
    try:
        return encoded.decode("latin-1" if node.info.gp & _LATIN1_FLAG else "utf-8")
    except UnicodeDecodeError:
        return encoded.decode("cp1252", errors="replace")


def load_file(path: Path) -> RValue:
    """Return the object in an .rds file, or the pairlist of objects in an .RData file."""
    from rdata.parser import DEFAULT_ALTREP_MAP, parse_data

    sequence_length = 0

    def expand_sequence(name: bytes, state: Any) -> Any:
        """Limit the total length first: R serializes 1:n as three numbers for any n."""
        nonlocal sequence_length
        sequence_length += max(int(state.value[0]), 0)
        limits.check_size(
            sequence_length, limits.MAX_TEXT_CELL_COUNT, "numbers in ranges such as 1:n"
        )
        return DEFAULT_ALTREP_MAP[name](state)

    constructors = dict(DEFAULT_ALTREP_MAP)
    constructors[b"wrap_list"] = constructors[b"wrap_real"]
    for name in (b"compact_intseq", b"compact_realseq"):
        constructors[name] = partial(expand_sequence, name)
    # R serializes as.character(numbers) as the numbers, which `RValue.to_strings` formats.
    constructors[b"deferred_string"] = lambda state: (state.value[0].info, state.value[0].value)
    data = _decompress_file(path)
    try:
        # rdata warns about the file extension, which it is not given.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return RValue(parse_data(data, altrep_constructor_dict=constructors).object)
    except DataError, MemoryError:
        raise
    except Exception as error:
        raise DataError(
            f"the rdata package cannot parse it ({type(error).__name__}: {error}). It is damaged, "
            "or contains an unsupported object: a reference class, a raw vector, a promise, a "
            f"package environment or a compiled function. {SAVE_MATRIX_REMEDY}"
        ) from error


def _decompress_file(path: Path) -> bytes:
    compressed_size, buffer = path.stat().st_size, io.BytesIO()
    with translate_read_errors(), xopen(path, "rb", threads=0) as file:
        while block := file.read(_BLOCK_BYTES):
            buffer.write(block)
            limits.check_compression_ratio(buffer.tell(), compressed_size)
            limits.check_size(buffer.tell(), limits.MAX_R_FILE_BYTES, "bytes when decompressed")
    return buffer.getvalue()

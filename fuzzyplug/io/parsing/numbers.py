"""Parse numeric cells: missing values, decimal marks and thousands separators."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fuzzyplug.arrays import Floats
from fuzzyplug.data.missing_values import MISSING_TOKENS
from fuzzyplug.errors import DataError

# Missing only in numeric columns: in a sample sheet they can be classes ("ER: -").
_MISSING_NUMBERS = MISSING_TOKENS | {"none", "nd", "n.d.", "-", "\N{EN DASH}", "\N{EM DASH}"}
_MISSING_NUMBERS |= {"undetermined", "undet.", "no ct", "no cq", "filtered"}
_MISSING_NUMBERS |= {"#div/0!", "#value!", "#num!", "#ref!"}
_NA_VALUES = [case(token) for token in _MISSING_NUMBERS for case in (str, str.upper, str.title)]
_NA_VALUES += ["NaN"]
_GROUP_MARKS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_NUMBER_LIKE = re.compile(
    rf"[<>~($]?[-+\N{{MINUS SIGN}}]?([.,]?\d[\d.,{_GROUP_MARKS}]*(e[-+]?\d+)?|inf(inity)?)[%)*]?",
    re.IGNORECASE,
)
_GROUPED_NUMBER = re.compile(
    rf"[-+]?[1-9]\d{{0,2}}([.,{_GROUP_MARKS}])\d{{3}}(\1\d{{3}})*((?!\1)[.,]\d*)?"
)


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING_NUMBERS


def is_number(cell: str) -> bool:
    """Return whether ``cell`` looks numeric, including unparsable forms such as ``<1``."""
    return bool(_NUMBER_LIKE.fullmatch(cell))


def is_mostly_numeric(cells: Sequence[str]) -> bool:
    """Return whether at least half of the non-missing ``cells`` look numeric."""
    return sum(1 if is_number(cell) else -1 for cell in cells if not is_missing(cell)) >= 0


def is_text_row(cells: Sequence[str], min_count: int) -> bool:
    """Return whether ``cells`` has no numbers and at least ``min_count`` non-missing values."""
    return not any(map(is_number, cells)) and sum(not is_missing(c) for c in cells) >= min_count


@attrs.define
class NumberParser:
    """Parser that infers a file's number format from its first cells with a point or a comma."""

    separator: str
    decimal: str = ""
    thousands: str = ""
    # qPCR instruments write "Undetermined" for a well without amplification.
    has_undetermined: bool = False

    def _infer_format(self, text: str) -> None:
        """Update the format from ``text``, in which each cell ends with a tab."""
        self.has_undetermined |= "Undetermined" in text
        if self.decimal or not (offsets := {text.find("."), text.find(",")} - {-1}):
            return
        offset = min(offsets)
        cells = text[text.rfind("\t", 0, offset) + 1 :][:100_000].split("\t")[:-1]
        numbers = [cell for cell in map(str.strip, cells[:2000]) if is_number(cell)]
        punctuated = [cell for cell in numbers if "." in cell or "," in cell]
        for cell in punctuated:
            marks = re.findall("[.,]", cell)
            if len(marks) > 1 and _GROUPED_NUMBER.fullmatch(cell):
                self.thousands, self.decimal = marks[0], "." if marks[0] == "," else ","
                return
        if not punctuated:
            return
        self.decimal = "," if 2 * sum("," in cell for cell in punctuated) > len(punctuated) else "."
        # A semicolon suggests a decimal comma, but many tools write points with any separator.
        # Points are ambiguous if they appear only from 1000 up, as with 987 and 1.204.
        preceding = text[max(offset - 10_000, 0) : offset].split("\t")[offset > 10_000 : -1]
        integers = [cell for cell in map(str.strip, preceding + numbers) if cell.isdigit()]
        if self.decimal == ",":
            ambiguous = self.separator != ";"
        elif self.separator == ";":
            ambiguous = len(integers) > 0.1 * len(numbers)
        else:
            ambiguous = max(map(len, set(integers) - {"999"}), default=0) == 3
        if ambiguous and all(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in punctuated):
            raise DataError(
                f"the {self.decimal!r} in numbers such as {punctuated[0]} may mark decimals or "
                "thousands. Save the file with decimal points and no thousands separator."
            )

    def parse_rows(
        self, rows: Sequence[str], line_numbers: Iterable[int], names: dict[int, str]
    ) -> Floats:
        """Parse tab-separated rows into one flat array. ``names`` is keyed by column index."""
        if rows and (values := self._parse_block(rows)) is not None:
            return np.asarray(values, float)
        numbers = [
            self._parse_cell(cell.strip(), line_number, index, names[index])
            for line_number, row in zip(line_numbers, rows, strict=True)
            for index, cell in zip(names, row.split("\t"), strict=True)
        ]
        return np.array(numbers)

    def _parse_block(self, rows: Sequence[str]) -> NDArray[np.number] | None:
        """Return None if any cell needs `_parse_cell`."""
        if not self.decimal and all(rows):
            with suppress(ValueError):  # numpy has the fastest parser of counts
                return np.loadtxt(rows, np.uint32, comments=None, delimiter="\t").ravel()
        text = "\t".join([*rows, ""])
        self._infer_format(text)
        if ("." if self.decimal == "," else ",") in text or "\0" in text:
            return None
        column = pd.read_csv(
            io.BytesIO(text.encode()),
            names=["value"],
            sep="\0",
            lineterminator="\t",
            quoting=csv.QUOTE_NONE,
            decimal=self.decimal or ".",
            na_values=_NA_VALUES,
            keep_default_na=False,
            skip_blank_lines=False,
            low_memory=False,
        )["value"]
        return column.to_numpy() if column.dtype.kind in "iuf" else None

    def _parse_cell(self, cell: str, line_number: int, index: int, name: str) -> float:
        if is_missing(cell):
            return math.nan
        text = cell.replace("\N{MINUS SIGN}", "-")
        if (match := _GROUPED_NUMBER.fullmatch(text)) and match[1] in _GROUP_MARKS + self.thousands:
            text = text.replace(match[1], "")
        if "_" not in text and not (self.decimal == "," and "." in text):
            with suppress(ValueError):
                return float(text.replace(",", ".") if self.decimal == "," else text)
        mark = "comma" if self.decimal == "," else "point"
        raise DataError(
            f"line {line_number:,}, column {index + 1:,} ({name}) has {cell[:40]!r}, "
            f"which is not a valid number. Use a decimal {mark} and no thousands separator, or NA "
            "for a missing value."
        )

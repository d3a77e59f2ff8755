"""Delimited text output that is safe from formula injection in spreadsheets."""

import re
from typing import Any

import pandas as pd

# A signed number and a run of signs ("-", "+/+") are not formulas. Leading apostrophes are included
# so that escaping is reversible.
_FORMULA = r"(?!(?:[-+][\d.]+(?:[eE][-+]?\d+)?|[-+/]+)(?:\t|\Z))'*\s*[-=+@]"
_ESCAPE = re.compile(rf"(?<![^\t])'(?={_FORMULA})")


def format_table(table: pd.DataFrame, separator: str = "\t") -> str:
    """Serialize ``table`` without its index. Formula-like strings get a leading apostrophe."""
    escaped = table.rename(columns=_escape_cell)
    for column in escaped.select_dtypes(exclude=["number", "bool"]):
        escaped[column] = escaped[column].map(_escape_cell)
    return str(escaped.to_csv(sep=separator, index=False, lineterminator="\n"))


def _escape_cell(cell: Any) -> Any:
    if isinstance(cell, list):
        cell = ", ".join(map(str, cell))
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\r", " ")
    return f"'{cell}" if re.match(_FORMULA, cell) else cell


def unescape_cells(row: str) -> str:
    """Remove from a tab-separated ``row`` the apostrophes that `format_table` adds."""
    return _ESCAPE.sub("", row) if "'" in row else row

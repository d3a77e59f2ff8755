"""Read an Excel worksheet as tab-separated rows."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress, count, islice
from operator import is_not_none
from pathlib import Path
from typing import Any

from fuzzyplug.errors import DataError, argument, format_list, format_suggestion
from fuzzyplug.io.parsing import limits
from fuzzyplug.io.parsing.cells import join_cells
from fuzzyplug.io.parsing.text import Line, peek_lines, translate_read_errors

_STALE_VALUES = re.compile(rb'fullCalcOnLoad="(1|true)"')
_ANY_FORMULA = re.compile(rb"<(\w+:)?f[ >]")
# The end of a formula element that is not followed by a value element.
_UNCACHED_FORMULA = re.compile(rb"(</(\w+:)?f>|<(\w+:)?f [^<>]{0,200}/>)(?!\s*<(\w+:)?v>[^<])")


def read_workbook_rows(path: Path, sheet_name: str | None, notes: list[str]) -> Iterator[Line]:
    """Yield the rows of ``sheet_name`` or, if it is None, of the only sheet with a table."""
    with translate_read_errors(), _open_workbook(path, data_only=True) as workbook:
        sheet = _select_sheet(workbook.worksheets, sheet_name, notes)
        if _may_lack_cached_values(path):
            with _open_workbook(path, data_only=False) as formulas:
                _check_cached_values(sheet, formulas[sheet.title])
        yield from _read_rows(sheet)


def read_sheet_heads(path: Path, row_count: int) -> dict[str, list[str]]:
    """Return the first ``row_count`` tab-separated rows of each sheet, by title."""
    with translate_read_errors(), _open_workbook(path, data_only=True) as workbook:
        return {
            sheet.title: [row for _, row in peek_lines(_read_rows(sheet), row_count)[0]]
            for sheet in workbook.worksheets
        }


@contextmanager
def _open_workbook(path: Path, data_only: bool) -> Iterator[Any]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.check_size(size, limits.MAX_WORKBOOK_BYTES, "bytes when decompressed")
    limits.check_compression_ratio(size, path.stat().st_size)
    with path.open("rb") as file:
        # The warnings concern styles and extensions, which are not read.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=data_only)
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # Some programs declare incorrect dimensions.
        yield workbook


def _may_lack_cached_values(path: Path) -> bool:
    """Scan the XML, so that most workbooks can skip the slow `_check_cached_values`."""
    with zipfile.ZipFile(path) as archive:
        settings = (archive.read(name) for name in archive.namelist() if "workbook.xml" in name)
        sheets = (archive.read(name) for name in archive.namelist() if "worksheets/" in name)
        pattern = _ANY_FORMULA if any(map(_STALE_VALUES.search, settings)) else _UNCACHED_FORMULA
        return any(map(pattern.search, sheets))


def _check_cached_values(value_sheet: Any, formula_sheet: Any) -> None:
    """Reject formulas that were saved unevaluated, with no cached value or with 0 for all."""
    cells = {
        formula.coordinate: cell
        for formulas, row in zip(formula_sheet.iter_rows(), value_sheet.iter_rows(), strict=True)
        for formula, cell in zip(formulas, row, strict=True)
        if formula.data_type == "f"
    }
    # The type "str" without a value is a formula that evaluated to "".
    uncached = [ref for ref in cells if cells[ref].value is None and cells[ref].data_type != "str"]
    if len(cells) > 1 and all(cell.value == 0 for cell in cells.values()):
        uncached = list(cells)
    if uncached:
        raise DataError(
            f"it has formulas with no stored values, in {format_list(uncached)}. Recalculate and "
            "save it in Excel or LibreOffice, or replace the formulas with values."
        )


def _select_sheet(sheets: list[Any], name: str | None, notes: list[str]) -> Any:
    by_title = {sheet.title.casefold(): sheet for sheet in sheets}
    if name is not None:
        if name.casefold() not in by_title:
            suggestion = format_suggestion(name, (sheet.title for sheet in sheets))
            raise DataError(f"it has no sheet {name!r} for {argument('sheet')}. {suggestion}")
        return by_title[name.casefold()]
    # Ignore cover sheets and sheets of notes.
    tables = [sheet for sheet in sheets if _has_table(sheet)] or sheets[:1]
    if len(tables) > 1:
        raise DataError(
            f"it has several sheets ({format_list(sheet.title for sheet in tables)}). Select the "
            f"matrix with {argument('sheet')}; for any other input, use the path book.xlsx#SHEET."
        )
    if len(sheets) > 1:
        notes.append(f"Read the sheet {tables[0].title!r}, the only one with a table.")
    return tables[0]


def _has_table(sheet: Any) -> bool:
    return sum("\t" in row.strip() for _, row in islice(_read_rows(sheet), 30)) > 1


def _read_rows(sheet: Any) -> Iterator[Line]:
    max_tab_count = 0
    for row_number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        limits.check_size(row_number, limits.MAX_LINE_COUNT, "rows")
        # Formatting alone can extend a row to 16,384 columns.
        end = max(compress(count(1), map(is_not_none, cells)), default=0)
        if row := join_cells(map(_format_cell, cells[:end])).rstrip():
            tab_count = row.count("\t")
            max_tab_count = max(max_tab_count, tab_count)
            yield row_number, row + "\t" * (max_tab_count - tab_count)


def _format_cell(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value)

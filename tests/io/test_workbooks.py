import re
import zipfile

import numpy as np
import openpyxl
import pytest

from fuzzyplug.errors import DataError
from fuzzyplug.io.dataset_reader import read
from fuzzyplug.io.parsing import workbook


def build_workbook(*rows):
    book = openpyxl.Workbook()
    for row in (["gene", "a", "b", "c"], *rows):
        book.active.append(row)
    return book


def save_workbook(book, directory, edit_xml=lambda xml: xml):
    book.save(directory / "original.xlsx")
    path = directory / "book.xlsx"
    with (
        zipfile.ZipFile(directory / "original.xlsx") as source,
        zipfile.ZipFile(path, "w") as target,
    ):
        for name in source.namelist():
            target.writestr(name, edit_xml(source.read(name).decode()))
    return path


def build_cache_editor(cached_value, cell_type="n", stale=True):
    def edit_xml(xml):
        xml = xml if stale else xml.replace('fullCalcOnLoad="1"', "")
        formula = rf' t="{cell_type}">\1<v>{cached_value}</v>'
        return re.sub(r">(<f>[^<]*</f>)<v(?: ?/>|></v>)", formula, xml)

    return edit_xml


def test_read_skips_formatted_empty_cells(tmp_path, monkeypatch):
    book = build_workbook(["A", 1, None, 3], ["B", None, None, 6])
    visited, format_cell = [], workbook._format_cell
    for row in (1, 2, 3, 4):
        book.active[f"XFD{row}"].number_format = "0.00"
    monkeypatch.setattr(
        workbook, "_format_cell", lambda value: visited.append(value) or format_cell(value)
    )
    values = read(save_workbook(book, tmp_path)).expression
    np.testing.assert_array_equal(values, [[1, np.nan], [np.nan, np.nan], [3, 6]])
    assert len(visited) < 100


@pytest.mark.parametrize(
    "edit_xml", [str, build_cache_editor("", stale=False), build_cache_editor(0)]
)
def test_read_reports_formulas_without_cached_values(tmp_path, edit_xml):
    book = build_workbook(["A", 1, "=B2*2", 3], ["B", 4, "=B3*2", 6])
    with pytest.raises(DataError, match="formulas with no stored values, in C2, C3"):
        read(save_workbook(book, tmp_path, edit_xml))


@pytest.mark.parametrize(
    ("edit_xml", "expected"),
    [
        (build_cache_editor(8), 8),
        (build_cache_editor(0, stale=False), 0),
        (build_cache_editor("", "str", stale=False), np.nan),
    ],
)
def test_read_uses_cached_formula_values(tmp_path, edit_xml, expected):
    book = build_workbook(["A", 1, "=X1", 3], ["B", 4, "=X2", 6])
    np.testing.assert_array_equal(
        read(save_workbook(book, tmp_path, edit_xml)).expression.loc["b"], [expected] * 2
    )


def test_read_ignores_formulas_on_other_sheets(tmp_path):
    book = build_workbook(["A", 1, 2, 3], ["B", 4, 5, 6])
    book.create_sheet("Sums")["B2"] = "=1+1"
    assert read(save_workbook(book, tmp_path)).expression.shape == (3, 2)

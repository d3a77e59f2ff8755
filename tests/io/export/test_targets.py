"""R and LibreOffice compute ``model.calls``, and give no call for invalid input."""

import zipfile

import attrs
import numpy as np
import openpyxl
import pandas as pd
import pytest

import fuzzyplug as fp
from fuzzyplug.estimators.expression import FUNCTION_NAMES
from fuzzyplug.io.export import workbook
from fuzzyplug.io.export.model_expression import build_program
from fuzzyplug.io.export.r_script import RPrinter
from tests import factories
from tests.io.export import targets
from tests.io.export.random_models import (
    AWKWARD_NAMES,
    BATCH_SEEDS,
    NEW_COUNT,
    Case,
    assert_calls_equal,
    build_case,
    build_special_cases,
)


class EveryFunction(fp.RidgeRegressor):
    """Its score uses the functions and the operator nestings that no built-in estimator does."""

    def to_expression(self, x):
        a, b = x[0] - 9, np.abs(x[1]) + 1
        scalars = -(a**2) + (-a) ** 3 / (b * 2) - (a - (b - 1)) + np.reciprocal(b / 3) + a * -2
        vector = np.sin(x) + np.cos(x) * np.tanh(-x) + np.log(b) + np.minimum(x, 9) + np.sinc(x - x)
        flags = np.where((x <= 9) & (x != 8), np.round(x, 1), 2 * (x < 10) + (a > 0))
        return scalars + (vector + flags).sum() + np.where(a > 0, x, -x).min()

    def predict_checked(self, X):
        return np.array([self.to_expression(x) for x in X])


@pytest.fixture(scope="module")
def cases():
    """Each model with its whole matrix, or alternately with its assay in reverse order."""
    random = [
        Case(case.model, case.assay.iloc[:, ::-1]) if seed % 2 else case
        for seed, case in zip(BATCH_SEEDS, map(build_case, BATCH_SEEDS), strict=True)
    ]
    X = factories.simulate_dataset((6, 6)).expression
    model = fp.SignatureRegressor(n_genes=4).fit(X, np.arange(12.0))
    model.model_ = attrs.evolve(model.model_, estimator=EveryFunction())
    return [*random, *build_special_cases(), Case(model, X)]


@pytest.fixture(scope="module")
def invalid_cases():
    """Pairs of a model and its input, each with the expected reasons for no call."""
    data = factories.simulate_dataset(n_genes=150)
    model = fp.SignatureClassifier(n_genes=4).fit(data.expression, data.labels)
    X, gene, reference = data.expression[:6], model.genes_[1], model.reference_genes_[0]
    corrupt = X.astype(object)
    corrupt.iloc[1], corrupt.iloc[2] = np.nan, 0
    corrupt.loc[["s3", "s4"], gene] = "Undetermined", "7,5"
    corrupt.loc["s5", reference] = "n/a"
    return [
        (model, corrupt, ["", "blank", "blank", *["a value is not a number"] * 3]),
        (model, X.drop(columns=gene), [f"missing gene: {gene}"] * 6),
        (model, X.drop(columns=reference), [f"missing gene: {reference}"] * 6),
        (model, pd.concat([X, X[gene]], axis=1), [f"duplicate gene: {gene}"] * 6),
    ]


@pytest.fixture(scope="module", params=["R", "LibreOffice"])
def results(request, cases, invalid_cases, tmp_path_factory):
    """One program's results for ``cases``, followed by those for ``invalid_cases``."""
    directory = tmp_path_factory.mktemp("exports")
    pairs = [case[:2] for case in (*cases, *invalid_cases)]
    if request.param == "R":
        return targets.evaluate_in_r(request.getfixturevalue("run_r"), directory, pairs)
    request.getfixturevalue("libreoffice")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workbook, "SAMPLE_COUNT", NEW_COUNT + 1)  # the run time is proportional
        return targets.evaluate_in_libreoffice(directory, pairs)


def test_export_equals_calls(cases, results):
    for (model, X), actual in zip(cases, results, strict=False):
        assert_calls_equal(actual, model.calls(X))


def test_invalid_input_gives_no_number(invalid_cases, results):
    for (_, _, reasons), actual in zip(invalid_cases, results[-len(invalid_cases) :], strict=True):
        assert actual["no_call"].tolist() == reasons
        has_number = pd.to_numeric(actual["probability"], errors="coerce").notna()
        has_call = actual["call"].isin(["normal", "tumour"])
        assert has_number.tolist() == has_call.tolist() == [not reason for reason in reasons]


def test_printers_implement_every_function():
    for printer in (RPrinter, workbook.FormulaPrinter):
        assert set(FUNCTION_NAMES) <= {*printer.operators, *printer.templates}


def test_workbook_has_room_for_96_samples_in_its_own_gene_list(libreoffice, tmp_path):
    data = factories.simulate_dataset((48, 49), 150)
    model = fp.SignatureClassifier(n_genes=3).fit(data.expression, data.labels)
    fp.export(model, path := tmp_path / "model.xlsx")
    book = openpyxl.load_workbook(path)
    sheet = book["Input"]
    genes = [cell.value for cell in sheet["A"][1:]]
    assert genes == model.genes_ + model.reference_genes_
    for column, (sample, values) in enumerate(data.expression[genes].iterrows(), start=2):
        for row, value in enumerate([sample, *values], start=1):
            sheet.cell(row, column, value)
    book.save(path)
    [computed] = targets.recalculate_workbooks(tmp_path, [path])
    actual = targets.read_results(computed).drop(columns="Only the first 96 samples are scored.")
    assert actual.index.tolist() == data.expression.index[:96].tolist()
    assert_calls_equal(actual, model.calls(data)[:96])


def test_workbook_tells_an_empty_row_from_missing_values(invalid_cases, libreoffice, tmp_path):
    model, X, _ = invalid_cases[0]
    X, gene = X[:1].astype(float), model.genes_[1]
    pairs = [(model, X.assign(**{gene: value})) for value in (np.nan, "=NA()")]
    empty, missing = targets.evaluate_in_libreoffice(tmp_path, pairs)
    assert empty["no_call"].tolist() == [f"missing gene: {gene}"]
    assert_calls_equal(missing, model.calls(pairs[0][1]))


def test_workbook_stores_names_as_text_and_has_no_macros(cases, tmp_path):
    [model] = [model for model, _ in cases if "SEPT9" in model.genes_]
    fp.export(model, path := tmp_path / "model.xlsx")
    book = openpyxl.load_workbook(path)
    assert book.sheetnames == ["Instructions", "Input", "Results", "Rules", "Calculation"]
    assert {cell.value for cell in book["Input"]["A"][1:]} == set(AWKWARD_NAMES)
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    formulas = " ".join(cell.value for cell in cells if cell.data_type == "f")
    assert not any(text in formulas for text in ("cmd", "1+1", "SEPT9"))
    assert not any("vba" in name.lower() for name in zipfile.ZipFile(path).namelist())


def test_r_script_runs_in_c_locale_without_packages(cases, run_r, tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("R_DEFAULT_PACKAGES", "NULL")
    [(model, X)] = [case for case in cases if "SEPT9" in case.model.genes_]
    monkeypatch.setattr(targets, "R_SCRIPT", targets.R_SCRIPT.replace("read.", "utils::read."))
    [actual] = targets.evaluate_in_r(run_r, tmp_path, [(model, X)])
    assert_calls_equal(actual, model.calls(X))


def test_workbook_rejects_model_with_too_many_rows(cases, tmp_path, monkeypatch):
    model = cases[0].model
    row_count = workbook.FormulaPrinter(build_program(model.model_)).row_count
    monkeypatch.setattr(workbook, "MAX_ROW_COUNT", row_count - 1)
    with pytest.raises(fp.SettingError, match=r"too large for a workbook.*Export it to R"):
        fp.export(model, tmp_path / "model.xlsx")
    assert list(tmp_path.iterdir()) == []

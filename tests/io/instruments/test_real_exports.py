"""Real exports of NanoString, Agilent, QuantStudio and MaxQuant."""

import json

import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp

# The format and scale of each case in expected.json.
CASES = {
    "plexset": ("NanoString RCC", "counts"),
    "rcc_3dbio": ("NanoString RCC", "counts"),
    "nsolver_export": ("NanoString nSolver or RCC Collector", None),
    "geneview": ("Agilent GeneView", "intensity"),
    "geneview_one_file": ("Agilent GeneView", "intensity"),
    "quantstudio_plates": ("qPCR wells", "ct"),
    "quantstudio_sections": ("qPCR wells", "ct"),
    "maxquant_tmt": ("MaxQuant proteinGroups", "intensity"),
}


@pytest.fixture(scope="module")
def directory(shared):
    return shared / "formats" / "instruments"


@pytest.mark.parametrize("name", CASES)
def test_export_matches_expected_values(directory, name):
    cases = json.loads((directory / "expected.json").read_text())
    assert set(cases) == set(CASES)
    case, (format_name, scale) = cases[name], CASES[name]
    data = fp.read(directory / case["expression"], layer=case.get("layer"))
    assert len(data.expression) == case["n_samples"]
    if case["n_genes"]:
        assert data.expression.shape[1] == case["n_genes"]
        assert np.nansum(data.expression) == pytest.approx(case["sum_of_values"], rel=1e-6)
    if "housekeeping_count" in case:
        assert len(data.housekeeping) == case["housekeeping_count"]
    resolutions = {item.fact: (item.value, item.source) for item in data.resolutions}
    assert resolutions["format"] == (format_name, "stated")
    if scale:
        assert (data.scale, resolutions["scale"]) == (scale, (scale, "stated"))


def test_plexset_lane_holds_eight_samples(directory):
    counts = fp.read(directory / "plexset").expression["PSCK2"][:8]
    assert fp.read(directory / "plexset").labels is None
    assert list(counts) == [130, 76, 139, 139, 106, 91, 112, 117]
    assert list(counts.index) == [f"plexset_01_01_S{number}" for number in range(1, 9)]


def test_variant_reference_file_is_skipped_or_rejected_by_code_class(directory):
    assert fp.read(directory / "rcc_3dbio").expression.shape == (12, 192)
    with pytest.raises(fp.DataError, match=r"only the code classes .*SNV_VAR"):
        fp.read(directory / "rcc_3dbio" / "SNV_REF_01.RCC")


def test_tmt_export_lacks_flagged_proteins(directory):
    table = pd.read_csv(directory / "maxquant_tmt.csv", index_col="Protein.IDs")
    flags = table[["Only.identified.by.site", "Reverse", "Potential.contaminant"]]
    expected = table[~(flags == "+").any(axis=1)].filter(regex=r"corrected\.\d\.")
    expression = fp.read(directory / "maxquant_tmt.csv").expression
    assert list(expression.columns) == list(expected.index)
    np.testing.assert_array_equal(expression.fillna(0).T, expected)

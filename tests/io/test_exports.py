"""Real exports of instruments and pipelines that consist of a single table."""

import json

import numpy as np
import pytest

import fuzzyplug as fp


@pytest.fixture(scope="module")
def read_export(shared):
    directory = shared / "formats" / "exports"
    cases = json.loads((directory / "expected.json").read_text())

    def read_case(name, with_sheet=True):
        case = cases[name]
        if not (with_sheet and case["samples"]):
            label = case["label"] if with_sheet else None
            return fp.read(directory / case["expression"], label=label), case
        return fp.read(
            directory / case["expression"], directory / case["samples"], case["label"]
        ), case

    return read_case


@pytest.mark.parametrize(
    ("name", "scale"),
    [
        ("genomestudio", None),
        ("maxquant", "intensity"),
        ("nanostring_codeclass", "counts"),
        ("olink_wide", "log"),
        ("firehose_two_row_header", "counts"),
        ("results_ids_last", None),
        ("qpcr_cfx", "ct"),
    ],
)
def test_export_matches_expected_values(read_export, name, scale):
    data, case = read_export(name)
    sample_count, gene_count = data.expression.shape
    assert (case["n_samples"] or sample_count, case["n_genes"] or gene_count) == (
        sample_count,
        gene_count,
    )
    if case["sum_of_values"]:
        assert np.nansum(data.expression) == pytest.approx(case["sum_of_values"], rel=1e-6)
    counts = None if data.labels is None else data.labels.value_counts().to_dict()
    assert (counts, data.scale) == (case["class_counts"], scale)
    np.testing.assert_array_equal(
        read_export(name, with_sheet=False)[0].expression, data.expression
    )


def test_export_excludes_non_measurements(read_export):
    proteins = read_export("maxquant")[0].expression
    assert not proteins.columns.str.contains("^REV__|^CON__").any()
    assert proteins.isna().any(axis=None)
    assert not (proteins == 0).any(axis=None)
    assert len(read_export("nanostring_codeclass")[0].housekeeping) == 15
    assays = read_export("olink_wide")[0].expression
    assert (len(assays), assays.columns[0]) == (160, "CHL1")


@pytest.mark.parametrize(
    ("name", "message"),
    [("long_table", "no sample column: each 'gene' occurs 2 times"), ("tenx_mtx", "single cells")],
)
def test_unsupported_export_error_names_cause(read_export, name, message):
    with pytest.raises(fp.DataError, match=message):
        read_export(name)


@pytest.mark.parametrize(
    ("name", "labelled_count"),
    [("sheet_row_per_lane", 12), ("star_suffix_nobam", 12), ("tcga_patient_sheet_normals", 8)],
)
def test_irregular_sample_sheet_labels_expected_samples(shared, name, labelled_count):
    directory = shared / "cases" / name
    data = fp.read(directory / "matrix.tsv", directory / "samples.tsv", "condition")
    assert data.labels.notna().tolist() == [True] * labelled_count + [False] * (12 - labelled_count)


def test_duplicate_gene_merge_ignores_all_zero_rows(shared):
    data = fp.read(shared / "cases" / "duplicate_symbols_counts" / "new.tsv")
    assert data.expression.loc["N1", "HLA-DRA"] == 1148

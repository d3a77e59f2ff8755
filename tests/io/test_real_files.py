import json

import numpy as np
import pandas as pd
import pytest

from fuzzyplug.errors import DataError
from fuzzyplug.io.dataset_reader import read

READABLE_FILES = [
    "GSE14520-GPL571_series_matrix.txt.gz",
    "GSE5919_series_matrix.txt",
    "GDS507.soft.gz",
    "Leukemia_hgu95av2.gct",
    "test_p100.gct",
    "all_aml_test.res",
    "pasillaGenes.expression.txt",
    "brca_male.csv",
    "featurecounts_counts.txt",
    "cbioportal_data_expression_median.txt",
    "miRNA_HiSeq_gene.gz",
    "data_set_ALL_AML_train.csv.gz",
    "CNS.arff.gz",
    "gene_expression.xlsx",
    "krumsiek11.h5ad",
]


@pytest.fixture(scope="module")
def formats_directory(shared):
    return shared / "formats"


@pytest.fixture(scope="module")
def expected(formats_directory):
    return json.loads((formats_directory / "expected.json").read_text())


@pytest.mark.parametrize("name", READABLE_FILES)
def test_real_file_matches_expected_values(formats_directory, expected, name):
    if name.endswith(".h5ad"):
        pytest.importorskip("anndata")
    case = expected[name]
    labels = case["labels"] or {}
    sheet_path = labels.get("file") and formats_directory / labels["file"]
    data = read(formats_directory / name, sheet_path, labels.get("column"))
    frame, spot_check = data.expression, case["spot"]
    assert frame.shape == (case["n_samples"], case["n_genes"])
    assert list(frame.columns[[0, -1]]) == [case["first_gene"], case["last_gene"]]
    if case["first_sample"]:
        assert list(frame.index[[0, -1]]) == [case["first_sample"], case["last_sample"]]
    assert frame.iloc[spot_check["sample_index"], spot_check["gene_index"]] == pytest.approx(
        spot_check["value"]
    )
    assert frame.isna().sum().sum() == case["n_missing"]
    assert np.nansum(frame) == pytest.approx(case["sum_of_values"], rel=1e-6, abs=1e-4)
    for dropped in case.get("dropped_rows", []) + case.get("dropped_columns", []):
        assert dropped in " ".join(data.notes)
    if labels:
        assert data.labels.value_counts().to_dict() == labels["class_counts"]
        assert data.labels.isna().sum() == labels["n_unlabelled"]
        assert data.labels.iloc[0] == labels["first_sample_label"]
    else:
        assert data.labels is None
    if sheet_path:
        pd.testing.assert_frame_equal(read(formats_directory / name).expression, frame)


def test_series_without_values_serves_only_as_sample_sheet(formats_directory, tmp_path):
    series = formats_directory / "GSE183947_series_matrix.txt.gz"
    with pytest.raises(DataError, match=r"60 samples.*no expression values.*GSE183947_fpkm"):
        read(series)
    (tmp_path / "fpkm.csv").write_text(",CA.102548,CA.104338\nA,1,2\nB,3,4\n")
    data = read(tmp_path / "fpkm.csv", series, "tissue")
    assert list(data.labels) == ["breast tumor"] * 2


def test_platform_table_serves_only_as_annotation(formats_directory, expected):
    platform, case = formats_directory / "GPL97.annot.gz", expected["GPL97.annot.gz"]
    with pytest.raises(DataError, match="probe annotation table"):
        read(platform)
    symbols = read(formats_directory / "GDS507.soft.gz", annotation=platform).symbols
    assert symbols[case["first_probe"]] == case["first_symbol"]
    assert symbols.str.contains("///").sum() == case["n_multi_symbol"]
    assert len(symbols) == case["n_probes"] - case["n_empty_symbol"]


@pytest.mark.parametrize("name", ["leukemia", "vantveer", "khan"])
def test_dataset_matches_pandas_read_csv(shared, name):
    directory = shared / "data" / name
    path = directory / "expression.tsv.gz"
    data = read(path, directory / "samples.tsv", "class", annotation=directory / "genes.tsv")
    expected_values = pd.read_csv(path, sep="\t", index_col=0, dtype={"gene": str}).T
    np.testing.assert_array_equal(data.expression, expected_values)
    assert list(data.expression.columns) == list(expected_values.columns)
    assert data.labels.notna().all()
    assert len(data.symbols) > 1000

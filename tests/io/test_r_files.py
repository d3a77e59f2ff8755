"""R data files. The fixtures in r_files/ were generated in R by r_files/make.R."""

import gzip
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdata
from hypothesis import given
from hypothesis import strategies as st

from fuzzyplug.errors import DataError
from fuzzyplug.io.dataset_reader import read
from fuzzyplug.io.parsing import limits

R_FILES = Path(__file__).parent / "r_files"
SAMPLES, GENES = ["s1", "s2", "s3", "s4"], [f"g{n}" for n in range(1, 7)]
VALUES = np.add.outer(np.arange(1, 5), 10.0 * np.arange(1, 7))
VALUES[2, 1] = 0
LABELS = ["tumour", "normal", "tumour", "normal"]
SYMBOLS = dict(zip(GENES, ["TP53", "MYC", "EGFR", "KRAS", "PTEN"], strict=False))


def assert_expression_equal(data, values=VALUES):
    assert (list(data.expression.index), list(data.expression.columns)) == (SAMPLES, GENES)
    np.testing.assert_array_equal(data.expression, values)


@pytest.mark.parametrize(
    "name",
    [
        *("matrix", "matrix_xz", "matrix_bzip2_version2", "matrix_ascii", "samples_in_rows"),
        *("sparse_columns", "sparse_rows", "sparse_triplets", "dense_s4"),
        *("frame", "frame_with_ids", "frame_with_labels", "frame_long"),
    ],
)
def test_matrix_joins_data_frame_sample_sheet(name):
    data = read(R_FILES / f"{name}.rds", R_FILES / "sheet.rds", "condition")
    assert_expression_equal(data)
    assert list(data.labels) == LABELS


@pytest.mark.parametrize(
    "name",
    [
        *("expression_set", "getgeo_list", "summarized", "ranged"),
        *("ranged_by_exons", "deseq", "dgelist", "elist"),
    ],
)
def test_container_yields_labels_and_symbols(name):
    data = read(R_FILES / f"{name}.rds", label="condition")
    assert_expression_equal(data)
    assert list(data.labels) == LABELS
    assert data.symbols.to_dict() == SYMBOLS
    assert data.scale == ("counts" if name in ("deseq", "dgelist") else None)


@pytest.mark.parametrize(
    "name", ["frame_with_labels.rds", "list_with_labels.rds", "workspace.RData", "frames.RData"]
)
def test_sibling_objects_yield_labels(name):
    data = read(R_FILES / name, label="condition")
    assert_expression_equal(data)
    assert list(data.labels) == LABELS


@pytest.mark.parametrize("name", ["summarized_old.rds", "unsupported_objects.RData"])
def test_unsupported_object_is_rejected_with_remedy(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DataError, match=r'cannot parse.*saveRDS\(as\.matrix\(x\), "matrix\.rds"\)'):
        read(R_FILES / name)
    # The .RData file contains a promise that would create a file if it were evaluated.
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name", ["expression_set.rds", "two_assays.rds", "workspace.RData", "several.RData#pheno"]
)
def test_r_file_serves_as_sample_sheet(name, write_file):
    data = read(write_file("gene,s2,s1\nA,1,2\n"), R_FILES / name, "condition")
    assert list(data.labels) == ["normal", "tumour"]


def test_metadata_columns_are_formatted_as_in_r():
    metadata = read(R_FILES / "matrix.rds", R_FILES / "sheet.rds", "condition").samples.fillna("")
    assert list(metadata["site"]) == ["Zürich", "Oslo", "Oslo", ""]
    assert list(metadata["town"])[:2] == ["Łódź", "a b"]
    assert list(metadata["age"]) == ["61", "47.5", "", "100000"]
    assert list(metadata["smoker"]) == ["TRUE", "FALSE", "", "TRUE"]
    assert list(metadata["seen"])[:2] == ["2020-02-29", "2020-03-01"]
    assert list(metadata["code"]) == ["7", "", "9", "10"]


@pytest.mark.parametrize("name", ["integer_na", "double_na"])
def test_na_is_read_as_quiet_nan(name):
    values = VALUES.copy()
    values[1, 0] = np.nan
    data = read(R_FILES / f"{name}.rds")
    assert_expression_equal(data, values)
    assert np.isnan(np.log1p(data.expression.to_numpy())).sum() == 1  # a signalling NaN would warn


def test_wide_matrix_requires_samples_in():
    np.testing.assert_array_equal(read(R_FILES / "unnamed.rds").expression, VALUES)
    with pytest.raises(DataError, match=r"samples.in"):
        read(R_FILES / "samples_in_rows.rds")
    assert_expression_equal(read(R_FILES / "samples_in_rows.rds", samples_in="rows"))


@pytest.mark.parametrize("name", ["two_assays.rds", "several.RData"])
def test_ambiguous_file_error_suggests_valid_layer(name):
    with pytest.raises(DataError, match="several") as exc_info:
        read(R_FILES / name)
    assert_expression_equal(
        read(R_FILES / name, layer=re.search(r"layer='(\w+)'", str(exc_info.value))[1])
    )


def test_layer_selects_assay_or_object():
    assert_expression_equal(read(R_FILES / "summarized.rds", layer="tpm"), VALUES / 2)
    assert_expression_equal(read(R_FILES / "several.RData", layer="doubled"), VALUES * 2)
    assert_expression_equal(read(R_FILES / "getgeo_list.rds", layer="exprs"))
    assert any("accepts: counts, tpm" in note for note in read(R_FILES / "summarized.rds").notes)
    with pytest.raises(DataError, match="Did you mean 'tpm'"):
        read(R_FILES / "summarized.rds", layer="tmp")


def test_multiple_sample_sheets_require_selection(write_file):
    with pytest.raises(DataError, match=r"several\.RData#pheno"):
        read(write_file("gene,s2,s1\nA,1,2\n"), R_FILES / "several.RData")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("model", {}, "no numeric matrix.*found lm"),
        ("delayed", {"layer": "first"}, r"DelayedMatrix.*as\.matrix"),
        ("too_many_values", {}, "more than 750,000,000 values"),
        ("long_range", {}, "1:n"),
        ("deseq", {"samples_in": "rows"}, "Omit samples_in"),
    ],
)
def test_invalid_input_error_names_cause(name, options, message):
    with pytest.raises(DataError, match=message):
        read(R_FILES / f"{name}.rds", **options)


def test_r_format_is_detected_by_content(write_file):
    assert_expression_equal(read(write_file((R_FILES / "deseq.rds").read_bytes(), "anything.txt")))


def test_truncated_r_file_is_rejected(write_file):
    serialized = gzip.decompress((R_FILES / "summarized.rds").read_bytes())
    for end in range(14, len(serialized), 41):
        with pytest.raises(DataError, match="It is damaged"):
            read(write_file(serialized[:end], "truncated.rds"))
    with pytest.raises(DataError, match="truncated"):
        read(write_file((R_FILES / "summarized.rds").read_bytes()[:-20], "truncated.rds"))


def test_decompressed_size_is_limited(write_file, monkeypatch):
    serialized = gzip.decompress((R_FILES / "matrix.rds").read_bytes())
    with pytest.raises(DataError, match="200 times"):
        read(write_file(gzip.compress(serialized + bytes(40_000_000), 6)))
    monkeypatch.setattr(limits, "MAX_R_FILE_BYTES", 100)
    with pytest.raises(DataError, match="more than 100 bytes"):
        read(R_FILES / "matrix.rds")


def test_real_expression_set_matches_expected_values(shared):
    path = shared / "formats/exports/rdata_expressionset/sample.ExpressionSet.rda"
    data = read(path, label="type")
    assert data.expression.shape == (26, 500)
    assert data.expression.to_numpy().sum() == pytest.approx(4326490.2389)
    assert data.labels.value_counts().to_dict() == {"Case": 15, "Control": 11}


def test_text_reader_does_not_import_heavy_libraries(write_file):
    code = (
        "import sys, fuzzyplug; fuzzyplug.read(sys.argv[1]);"
        "print(*{'rdata', 'xarray', 'requests', 'openpyxl'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, write_file("gene,a,b\nA,1,2\n")]
    assert subprocess.run(command, capture_output=True, check=True).stdout.strip() == b""


@given(
    genes=st.lists(st.sampled_from(["007", "NA", "a,b", 'x"y', "gène"]), min_size=2, unique=True),
    samples=st.lists(st.sampled_from(["S 3", "a-5", "Müller", "b1"]), min_size=2, unique=True),
    data=st.data(),
)
def test_data_frame_round_trips_random_values(tmp_path_factory, genes, samples, data):
    value_strategy = st.integers(-99_999, 99_999).map(lambda n: n / 16) | st.just(np.nan)
    values = np.array([[data.draw(value_strategy) for _ in genes] for _ in samples])
    path = tmp_path_factory.mktemp("r") / "frame.rds"
    frame = pd.DataFrame(values.T, pd.Index(genes, dtype=object), pd.Index(samples, dtype=object))
    rdata.write_rds(path, frame, compression=data.draw(st.sampled_from([None, "gzip", "xz"])))
    actual = read(path, samples_in="columns").expression
    assert (list(actual.index), list(actual.columns)) == (samples, genes)
    np.testing.assert_array_equal(actual, values)

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fuzzyplug.errors import DataError
from fuzzyplug.io.dataset_reader import read

SERIES = """!Series_title\t"A study"
!Sample_title\t"one\rtwo"\t"three"
!Sample_characteristics_ch1\t"age: 50"\t"Class: y"
!Sample_characteristics_ch1\t"class: x"\t""
!series_matrix_table_begin
"ID_REF"\t"a"\t"b"
"G1"\t1\t2
"G2"\t0\tnull
!series_matrix_table_end
"""
GDS = """^DATASET = GDS1
^SUBSET = GDS1_1
!subset_description = y
!subset_sample_id = GSM2
!subset_type = class
^SUBSET = GDS1_2
!subset_description = x
!subset_sample_id = GSM1
!subset_type = class
!dataset_table_begin
ID_REF\tIDENTIFIER\tGSM1\tGSM2\tGene ID
G1\tTP53\t1\t2\t7157
G2\tMYC\t0\tnull\t4609
!dataset_table_end
"""
GCT = "#1.2\n2\t2\nName\tDescription\ta\tb\nG1\t5\t1\t2\nG2\tna\t0\t\n"
GCT3 = "#1.3\n2\t2\t1\t1\nid\tsize\ta\tb\nclass\t\tx\ty\nG1\t5\t1\t2\nG2\t6\t0\tNaN\n"
RES = "Description\tAccession\ta\t\tb\n\tscale\t\tscale\n2\nd\tG1\t1\tP\t2\tA\ne\tG2\t0\tA\t\tA\n"
ARFF = """% note
@relation r
@attribute G1 real
@attribute 'G2' numeric
@attribute class {x, y}
@data
"""
CLS = "2 2 1\n# x y\n0 1\n"


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        (SERIES, None),
        (SERIES.replace("\t", ","), None),
        (GDS, None),
        (GCT, CLS),
        (GCT3, None),
        (RES, CLS),
        (ARFF + "1,0,'x'\n% note\n2, ?, y\n", None),
        (ARFF + "{0 1}\n{0 2, 1 ?, 2 y}\n", None),
    ],
)
def test_format_yields_values_and_labels(write_file, content, labels):
    data = read(write_file(content), labels and write_file(labels, "labels.cls"), "class")
    np.testing.assert_array_equal(data.expression, [[1, 0], [2, np.nan]])
    assert list(data.expression) == ["G1", "G2"]
    assert list(data.labels) == ["x", "y"]


@pytest.mark.parametrize("content", [SERIES, GCT3])
def test_format_serves_as_sample_sheet(write_file, content):
    data = read(write_file("gene,b,a\nA,1,2\n"), write_file(content, "other.txt"), "class")
    assert list(data.labels) == ["y", "x"]


@pytest.mark.parametrize(
    ("line", "labels"), [("1 0", "yx"), ("1 2", "xy"), ("y x", "yx"), ("q p", "xy")]
)
def test_cls_maps_codes_to_class_names(write_file, line, labels):
    data = read(write_file(GCT), write_file(CLS.replace("0 1", line), "labels.cls"))
    assert list(data.labels) == list(labels)


@pytest.mark.parametrize(
    ("content", "labels", "message"),
    [
        (SERIES.replace("!series_matrix_table_end", ""), None, "truncated.*line 9"),
        (SERIES[:60], None, "truncated"),
        (SERIES.replace('"G1"\t1\t2\n"G2"\t0\tnull\n', ""), None, "2 samples.*supplementary"),
        ("^PLATFORM = GPL1\n!platform_table_begin\nID\tx\n", None, "annotation="),
        (GCT.replace("2\t2", "3\t2"), None, "declares 3 genes.*has 2"),
        (GCT.replace("2\t2", "2\t3"), None, "declares 3 samples"),
        (RES.replace("\n2\n", "\n5\n"), None, "declares 5 genes"),
        (ARFF + "1,0,x\n2,1\n", None, "line 8"),
        (ARFF + "{0 1, 9 2}\n", None, "line 7"),
        (CLS, None, "samples="),
        (GCT, "3 2 1\n# x y\n0 1 1\n", "3 labels.*2 samples"),
        (GCT, "3 2 1\n# x y\n0 1\n", "declares 3 samples"),
        (GCT, "#numeric\n#age\n1.5 2\n", "continuous"),
    ],
)
def test_malformed_file_error_names_cause(write_file, content, labels, message):
    with pytest.raises(DataError, match=message):
        read(write_file(content), labels and write_file(labels, "labels.cls"))


@pytest.mark.parametrize("content", [SERIES, GDS, GCT, GCT3, RES, ARFF + "1,0,x\n", CLS])
def test_truncated_file_is_rejected(write_file, content):
    # Truncation within the last 4 characters can leave a valid final field.
    for end in range(0, len(content) - 4, 3):
        with pytest.raises(DataError, match=r"matrix\.txt"):
            read(write_file(content[:end]))


@pytest.mark.parametrize("content", [SERIES, GDS, GCT, GCT3, RES, ARFF + "1,0,x\n"])
def test_final_newline_is_optional(write_file, content):
    assert read(write_file(content.removesuffix("\n"))).expression.iloc[0, 0] == 1


@pytest.mark.parametrize("array_type", [np.array, sparse.csr_matrix])
def test_anndata_object_and_file_yield_same_data(tmp_path, array_type):
    anndata = pytest.importorskip("anndata")
    values = np.array([[1, 0], [2, 3]], np.float32)
    adata = anndata.AnnData(
        array_type(values),
        pd.DataFrame({"class": [3, 7]}, ["a", "b"]),
        pd.DataFrame({"gene_symbols": ["TP53", "MYC"]}, ["G1", "G2"]),
        layers={"counts": array_type(values * 2)},
    )
    with anndata.settings.override(allow_write_nullable_strings=True):  # pandas 3 has such ids
        adata.write_h5ad(tmp_path / "cells.h5ad")
    for source in (adata, tmp_path / "cells.h5ad"):
        data = read(source, label="class")
        np.testing.assert_array_equal(data.expression, values)
        np.testing.assert_array_equal(read(source, layer="counts").expression, values * 2)
        assert data.labels.to_dict() == {"a": "3", "b": "7"}
        assert data.symbols["G2"] == "MYC"
        with pytest.raises(DataError, match="Did you mean 'counts'"):
            read(source, layer="count")


@pytest.mark.parametrize("name", ["cells.h5ad", "book.xlsx", "table.gz"])
def test_corrupt_container_error_names_file(write_file, name):
    with pytest.raises(DataError, match=name):
        read(write_file("content that does not match the suffix", name))


@pytest.mark.parametrize(
    ("option", "value"), [("sheet", "one"), ("platform", "GPL2"), ("samples_in", "rows")]
)
def test_inapplicable_option_is_rejected(write_file, option, value):
    path = write_file("!Sample_platform_id\tGPL1\tGPL1\n" + SERIES)
    with pytest.raises(DataError, match=rf"{option}=\.$"):
        read(path, **{option: value})

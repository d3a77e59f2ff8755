"""Each vendor's format supplies its samples, controls, housekeeping genes and scale."""

import csv
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import fuzzyplug as fp
from tests.io.instruments import examples

CT_VALUES = [[30.5, 20], [np.nan, 21]]


def assert_matrix(data, expected):
    assert (list(data.expression.index), list(data.expression)) == (["a", "b"], ["IL6", "B2M"])
    np.testing.assert_array_equal(data.expression, expected)


def write_workbook(path, **text_by_title):
    workbook = openpyxl.Workbook(write_only=True)
    for title, text in text_by_title.items():
        sheet = workbook.create_sheet(title)
        for cells in csv.reader(text.splitlines()):
            sheet.append(cells)
    workbook.save(path)
    return path


@pytest.mark.parametrize("name", examples.PER_SAMPLE)
def test_per_sample_files_are_read_alone_or_together(write_file, tmp_path, name):
    text = examples.PER_SAMPLE[name]
    paths = [write_file(text.format(sample="", value=n), f"{s}.txt") for s, n in ("a7", "b8")]
    assert_matrix(fp.read(tmp_path), [[7, 500], [8, 500]])
    for format_name in (None, "sample"):
        data = fp.read(paths[0], format=format_name)
        assert data.expression.to_dict("index") == {"a": {"IL6": 7, "B2M": 500}}
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        for path in paths:
            archive.write(path, path.name)
    assert_matrix(fp.read(tmp_path / "run.zip"), [[7, 500], [8, 500]])


def test_rcc_joins_sheet_by_sample_attribute(write_file, tmp_path):
    for sample, value in ("a7", "b8"):
        write_file(examples.RCC.format(sample=sample, value=value), f"lane{value}.RCC")
    data = fp.read(tmp_path, pd.DataFrame({"id": ["b", "a"], "arm": ["y", "x"]}), "arm")
    assert (data.labels.to_dict(), data.housekeeping) == ({"a": "x", "b": "y"}, ("B2M",))


def test_rcc_probes_match_across_correction_factors(write_file, tmp_path):
    for sample, value in ("a7", "b8"):
        text = examples.RCC.format(sample="", value=value)
        write_file(text.replace("IL6", f"IL6|0.01{value}"), f"{sample}.RCC")
    assert_matrix(fp.read(tmp_path), [[7, 500], [8, 500]])


def test_rcc_with_fewer_probes_is_not_called_truncated(write_file, tmp_path):
    text = examples.RCC.format(sample="", value=7)
    write_file(text, "a.RCC")
    write_file(text.replace("Housekeeping", "Negative"), "b.RCC")
    assert_matrix(fp.read(tmp_path), [[7, 500], [7, np.nan]])


def test_agilent_reads_requested_column(write_file):
    data = fp.read(write_file(examples.ALL["feature_extraction"]), columns="gMedianSignal")
    assert data.expression.to_numpy().tolist() == [[2, 3]]


@pytest.mark.parametrize("name", examples.INTENSITIES)
def test_wide_export_yields_samples_without_controls(write_file, name):
    data = fp.read(write_file(examples.INTENSITIES[name]))
    assert_matrix(data, [[1000, 3000], [2000, 4000]])
    expected = ("counts", ("B2M",)) if name in ("nsolver", "collector") else ("intensity", ())
    assert (data.scale, data.housekeeping) == expected


def test_collector_joins_sheet_by_sample_id_row(write_file):
    sheet = pd.DataFrame({"id": ["x2", "x1"], "arm": ["y", "x"]})
    data = fp.read(write_file(examples.COLLECTOR), sheet, "arm")
    assert data.labels.to_dict() == {"x1": "x", "x2": "y"}


def test_nsolver_table_excludes_added_statistics(write_file):
    text = "Probe Name,Class Name,s1,s2,s3,Mean,p-value\n" + "".join(
        f"G{n},Endogenous,{n * 90},{n * n},{700 - n},{(n * 89 + n * n + 700) / 3},0.0{n}\n"
        for n in range(1, 20)
    )
    assert list(fp.read(write_file(text)).expression.index) == ["s1", "s2", "s3"]


def test_adat_has_labels_and_keeps_what_is_requested(write_file):
    path = write_file(examples.ADAT)
    assert fp.read(path, label="Arm").labels.to_dict() == {"a": "x", "b": "y"}
    assert "2171-12" in fp.read(path, genes=["2171-12"]).expression


def test_maxquant_reads_requested_measure(write_file):
    path = write_file(examples.MAXQUANT)
    assert_matrix(fp.read(path, columns="Intensity"), [[1, 1], [2, 2]])
    data = fp.read(path, pd.DataFrame({"id": ["Intensity a", "Intensity b"], "arm": ["x", "y"]}))
    assert data.expression["IL6"].to_dict() == {"Intensity a": 1, "Intensity b": 2}


@pytest.mark.parametrize("name", examples.OLINK)
def test_olink_export_yields_npx_without_controls(write_file, name):
    data = fp.read(write_file(examples.OLINK[name]))
    assert_matrix(data, CT_VALUES)
    assert data.scale == "log"


@pytest.mark.parametrize("order", [[6, 5, 4, 3, 2, 1, 0], [4, 0, 1, 2, 3, 5, 6]])
def test_olink_wide_columns_may_be_rearranged(write_file, order):
    rows = [line.split(",") for line in examples.OLINK_WIDE.splitlines()]
    data = fp.read(write_file("".join(",".join(row[i] for i in order) + "\n" for row in rows)))
    expected = fp.read(write_file(examples.OLINK_WIDE))
    assert data.expression[["IL6", "B2M"]].equals(expected.expression)
    assert (data.expression.shape, data.scale) == ((2, 2), "log")
    assert data.resolutions[0].value == "Olink, wide"
    assert all("override" in str(item) for item in data.resolutions)


def test_olink_samples_under_footer_are_read(write_file):
    text = examples.OLINK_WIDE + "Unknown limit,1,2\nc,3.5,4.5,1.5,p2,Pass,0.01\n"
    assert list(fp.read(write_file(text)).expression.index) == ["a", "b", "c"]


def test_export_of_only_controls_is_read(write_file):
    data = fp.read(write_file(examples.OLINK_LONG.replace("SAMPLE", "CONTROL")))
    assert list(data.expression.index) == ["a", "c", "b"]


@pytest.mark.parametrize("name", examples.QPCR)
def test_qpcr_export_yields_mean_ct_without_controls(write_file, name):
    data = fp.read(write_file(examples.QPCR[name]))
    assert_matrix(data, CT_VALUES)
    housekeeping = ("B2M",) if name in examples.QPCR_WITH_REFERENCE else ()
    assert (data.scale, data.housekeeping) == ("ct", housekeeping)


@pytest.mark.parametrize("name", examples.ALL)
def test_title_rows_do_not_hide_signature(write_file, name):
    expected = fp.read(write_file(examples.ALL[name]))
    data = fp.read(
        write_file(f"Supplementary table 2\n\nExported by A. Smith\n{examples.ALL[name]}")
    )
    pd.testing.assert_frame_equal(data.expression, expected.expression)
    assert data.resolutions == expected.resolutions


def test_workbook_is_read_from_results_sheet(tmp_path):
    setup = "Block Type,96-Well\n\nWell,Sample Name,Target Name\n1,a,IL6\n2,a,B2M\n"
    path = write_workbook(tmp_path / "run.xlsx", Setup=setup, Results=examples.QUANTSTUDIO_CSV)
    assert_matrix(fp.read(path), CT_VALUES)
    assert fp.read(path).housekeeping == ("B2M",)


def test_combined_table_keeps_its_file_column_and_well_ids(write_file):
    text = "file,Well,Sample,Target,Cq\np,plate 1:A1,S1,IL6,20\nq,NA,S1,IL6,22\n"
    data = fp.read(write_file(text), long="file+Sample,Target,Cq")
    assert data.expression["IL6"].to_dict() == {"p S1": 20, "q S1": 22}


@pytest.mark.parametrize(("name", "source"), [(None, "stated"), ("gct", "declared")])
def test_format_resolution_names_its_source(write_file, name, source):
    data = fp.read(write_file("#1.2\n1\t1\nName\tDescription\ta\nIL6\tx\t1\n"), format=name)
    assert [(r.value, r.source) for r in data.resolutions if r.fact == "format"] == [
        ("gct", source)
    ]


def test_plates_of_different_software_are_joined_by_sample(write_file, tmp_path):
    write_file("Well,Sample Name,Target Name,CT\n1,a,IL6,30.5\n2,b,IL6,Undetermined\n", "1.csv")
    write_workbook(tmp_path / "2.xlsx", Results="Well,Target,Sample,Cq\nA1,B2M,b,21\nA2,B2M,a,20")
    write_file("# Block Type: 96\nWell,Cycle Number,Target,Rn\n1,1,IL6,0.5\n", "amplification.csv")
    assert_matrix(fp.read(tmp_path), CT_VALUES)


def test_plate_is_no_default_label(write_file, tmp_path):
    for plate in "pq":
        wells = "".join(f"A{n},{plate}{n},IL6,2{n}.5\n" for n in range(4))
        write_file(f"Well,Sample,Target,Cq\n{wells}", f"{plate}.csv")
    assert fp.read(tmp_path).labels is None
    assert list(fp.read(tmp_path, label="file").labels) == [*"ppppqqqq"]


def test_plates_that_reuse_sample_names_are_ambiguous(
    write_file, tmp_path, read_with_suggested_option
):
    for name, value in (("p", 20), ("q", 22)):
        write_file(f"Well,Sample,Target,Cq\n1,S1,IL6,{value}\n2,S1,B2M,15\n", f"{name}.csv")
    separate, averaged = (
        read_with_suggested_option(tmp_path, "same sample names", option_index=index).expression
        for index in range(2)
    )
    assert separate["IL6"].to_dict() == {"p S1": 20, "q S1": 22}
    assert averaged["IL6"].to_dict() == {"S1": 21}


def test_plates_without_targets_are_named_by_file(write_file, tmp_path, read_with_suggested_option):
    for gene, value in (("B2M", 20), ("IL6", 30.5)):
        write_file(examples.LIGHTCYCLER_480.format(value=value), f"{gene}.txt")
    data = read_with_suggested_option(tmp_path, "names no target genes")
    assert data.expression.to_dict("list") == {"B2M": [20, 21], "IL6": [30.5, 21]}


@pytest.mark.parametrize(
    "text",
    [
        "Well,Sample,TP53,CP\nA1,a,1.5,2.5\nA2,b,3.5,4.5\n",
        "Sample,Position,TP53,CP\na,A1,1.5,2.5\nb,A2,3.5,4.5\n",
    ],
)
def test_matrix_with_column_named_like_ct_is_not_claimed(write_file, text):
    assert fp.read(write_file(text), samples_in="rows").expression.shape == (2, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (examples.BIOMARK[:50].replace("Table", "Heat Map") + " Results\n,,1\n", "Heat Map"),
        ("* Block Type = 96\n[Results]\nWell\tSample Name\tAllele1 Ct\n1\ta\t20\n", "genotyping"),
        (examples.MAXQUANT.replace("Peptides a", "Ratio H/L normalized a"), "SILAC"),
        ("<Header>\n</Header>\n<Code_Summary>\nRTS0020877,5\n</Code_Summary>\n", "GeoMx DCC"),
        (examples.ALL["rcc"].replace("Endogenous", "PROTEIN").replace("Housek", "SNV_"), "PROTEIN"),
    ],
    ids=["heat_map", "genotyping", "silac", "dcc", "protein"],
)
def test_unsupported_variant_is_rejected_by_name(write_file, text, cause):
    with pytest.raises(fp.DataError, match=cause) as error:
        fp.read(write_file(text))
    assert "truncated" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "end"),
    [("rcc", "500"), ("gene_view", "500"), ("adat", "2000"), ("collector", "3000")],
)
def test_truncated_export_is_rejected(write_file, name, end):
    with pytest.raises(fp.DataError, match="is truncated"):
        fp.read(write_file(examples.ALL[name].partition(end)[0] + end))


@pytest.mark.parametrize("order", [range(7, -1, -1), [1, 0, *range(2, 8)], [*range(1, 8), 0]])
@pytest.mark.parametrize("name", ["collector", "quantstudio_csv"])
def test_reordered_columns_give_the_same_data(write_file, name, order):
    rows = [line.split(",") + [""] * 8 for line in examples.ALL[name].splitlines()]
    text = "".join(",".join(row[index] for index in order) + "\n" for row in rows)
    data, expected = fp.read(write_file(text)), fp.read(write_file(examples.ALL[name], "b.txt"))
    assert data.expression.sort_index().equals(expected.expression)
    assert (data.scale, data.housekeeping) == (expected.scale, ("B2M",))


def test_maxquant_rejects_thousands_points(write_file):
    with pytest.raises(fp.DataError, match=r"such as 1\.000 may mark thousands"):
        fp.read(write_file(examples.MAXQUANT.replace("000", ".000")))


def test_agilent_excludes_every_nonzero_control_type(write_file):
    text = examples.ALL["feature_extraction"].replace("1\t1\tDarkCorner", "1\t-20000\tDarkCorner")
    assert list(fp.read(write_file(text)).expression) == ["IL6", "B2M"]


def test_agilent_rows_may_end_with_empty_cells(write_file):
    text = examples.ALL["feature_extraction"].replace("gMedianSignal", "gMedianSignal\tComment")
    assert fp.read(write_file(text)).expression.shape == (1, 2)


def test_olink_assay_that_is_not_a_gene_symbol_is_kept(write_file):
    text = examples.OLINK_WIDE.replace("Inc Ctrl 1", "TLT").replace("OID00483,", "OID00483,OID7")
    assert list(fp.read(write_file(text)).expression) == ["IL6", "B2M", "TLT"]


@pytest.mark.parametrize(
    "names", [("Class Name", "Code Class"), ("Probe Name", "Gene Name"), ("Class Name", "Kind")]
)
def test_nsolver_statistics_are_not_samples_under_other_headers(write_file, names):
    data = fp.read(write_file(examples.NSOLVER.replace(*names)))
    assert data.expression[["IL6", "B2M"]].to_dict("list") == {
        "IL6": [1000, 2000],
        "B2M": [3000, 4000],
    }


def test_qpcr_export_may_lack_the_well_column(write_file):
    text = "Block Type,96\nSample Name,Target Name,CT\na,IL6,30.5\na,B2M,20\nb,IL6,Undetermined\n"
    assert_matrix(fp.read(write_file(text + "b,B2M,21\nAnalysis Type,Singleplex\n")), CT_VALUES)

"""Properties of the joins of sample ids and gene ids, and of written ids."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fuzzyplug as fp
from fuzzyplug.data.genes import match_genes
from fuzzyplug.io.parsing import text
from fuzzyplug.io.parsing.cells import split_cells
from fuzzyplug.io.source import Source
from fuzzyplug.io.tsv import format_table


def write_inputs(directory, ids, sheet_text):
    (directory / "matrix.csv").write_text(f"gene,{','.join(ids)}\nTP53{',1' * len(ids)}\n")
    (directory / "sheet.csv").write_text(sheet_text)
    return directory / "matrix.csv", directory / "sheet.csv"


@settings(max_examples=100)
@given(
    data=st.data(),
    order=st.permutations(range(1, 13)),
    matrix_template=st.sampled_from(["{}", "{:03}", "X{}", "X{:02}"]),
    id_name=st.sampled_from(["id", "sample", "Sample ID", "patient", "tube"]),
    serial_name=st.sampled_from(["", "X", "No", "index", "Unnamed: 0"]),
    missing_count=st.integers(0, 3),
    extra_count=st.integers(0, 3),
)
def test_numbered_samples_join_on_id_column(
    tmp_path_factory, data, order, matrix_template, id_name, serial_name, missing_count, extra_count
):
    numbers = [*order[missing_count:], *range(50, 50 + extra_count)]
    serials = range(1, len(numbers) + 1)
    serials = data.draw(st.just(serials) | st.permutations(serials))
    templates = [data.draw(st.sampled_from(["{}", "{:03}"])) for _ in numbers]
    rows = zip(serials, templates, numbers, strict=True)
    sheet = f'"{serial_name}","{id_name}","class"\n' + "".join(
        f'"{serial}",{template.format(n)},"c{n % 3}"\n' for serial, template, n in rows
    )
    ids = [matrix_template.format(n) for n in range(1, 13)]
    result = fp.read(*write_inputs(tmp_path_factory.mktemp("join"), ids, sheet), "class")
    expected = {ids[n - 1]: f"c{n % 3}" for n in order[missing_count:]}
    assert result.labels.dropna().to_dict() == expected
    assert {item.fact: item.value for item in result.resolutions}["join column"] == id_name


def test_prefixed_ids_win_over_row_numbers(tmp_path):
    sheet = ",sample,class\n1,mouse_2,y\n2,mouse_1,x\n"
    assert fp.read(*write_inputs(tmp_path, "12", sheet), "class").labels.tolist() == ["x", "y"]


def test_ids_that_share_a_key_are_not_joined(tmp_path):
    paths = write_inputs(tmp_path, ["a-1", "A_1", "b"], "id,class\na.1,x\nb,y\n")
    assert fp.read(*paths, "class").labels.dropna().to_dict() == {"b": "y"}


def test_ids_that_differ_in_zeros_stay_distinct(tmp_path):
    paths = write_inputs(tmp_path, ["a.01", "a.1"], "id,class\na-1,y\na-01,x\n")
    assert fp.read(*paths, "class").labels.tolist() == ["x", "y"]


def test_sheet_saved_without_leading_zeros_labels_every_sample(shared):
    directory = shared / "cases" / "leading_zeros"
    labels = fp.read(directory / "train.tsv", directory / "sheet.tsv", "class").labels
    assert labels.tolist() == pd.read_csv(directory / "sheet.tsv", sep="\t")["class"].tolist()


@given(
    order=st.permutations(range(12)),
    id_template=st.sampled_from(["g{}", "ENSMUSG{:011}", "{}_at", "hsa-miR-{}", "PROBE{}"]),
    template=st.sampled_from(["{0}|Zq{1}x", "Zq{1}x|{0}", "{0}|0.0{1}", "{0}|0", "{0} (Zq{1}x)"]),
    reverse=st.booleans(),
)
def test_compound_gene_id_matches_its_part(order, id_template, template, reverse):
    plain = [id_template.format(n + 1) for n in range(12)]
    compound = [template.format(plain[n], n) for n in order]
    sides, expected = (
        ((compound, plain), order) if reverse else ((plain, compound), np.argsort(order))
    )
    assert match_genes(*map(pd.Index, sides)).columns == tuple((index,) for index in expected)


def test_mirna_ids_match_across_correction_factors():
    available = pd.Index(["hsa-let-7a-5p|0", "hsa-miR-21-5p|0.034"])
    assert match_genes(pd.Index(["hsa-miR-21-5p|0.012"]), available).columns == ((1,),)


@pytest.mark.parametrize(
    "dates",
    ["9-Sep 1-Mar", "09-Sep 01-Mar", "Sep-09 Mar-01", "2024-09-09 2024-03-01", "X9.Sep X1.Mar"],
)
@pytest.mark.parametrize("symbols", ["SEPT9 MARCH1", "Sept9 March1", "SEPTIN9 MARCHF1"])
def test_excel_dates_match_their_symbols(dates, symbols):
    matching = match_genes(pd.Index(symbols.split()), pd.Index(["TP53", *dates.split()]))
    assert matching.columns == ((1,), (2,))


@pytest.mark.parametrize(
    ("rows", "requested"), [("1-Mar,1\n1-Mar,2\n", ["MARCH1"]), ("1-Mar,1\n", ["MARCH1", "MARC1"])]
)
def test_ambiguous_excel_date_is_reported_and_not_matched(write_file, rows, requested):
    genes = fp.read(write_file(f"gene,S1\nTP53,5\n{rows}")).expression.columns
    matching = match_genes(pd.Index(requested), genes)
    assert not matching.matched_mask.any()
    assert "Excel converted symbols to dates" in matching.notes[0]


CELLS = st.text("-+=@'a1./ ", min_size=1, max_size=5).map(str.strip).filter(bool)


@settings(max_examples=100)
@given(cells=st.lists(CELLS, min_size=1, max_size=4), separator=st.sampled_from("\t,"))
def test_written_labels_and_ids_round_trip(tmp_path_factory, cells, separator):
    ids = [f"{cell}s{index}" for index, cell in enumerate(cells)]
    table = pd.DataFrame({"sample": ids, "call": cells, "TP53": 1.5, "MYC": 2.5})
    path = tmp_path_factory.mktemp("written") / "table.txt"
    path.write_text(format_table(table, separator))
    rows = [split_cells(row) for _, row in Source(path).rows][1:]
    assert [row[1] for row in rows] == cells
    assert fp.read(path, columns="TP53,MYC").expression.index.tolist() == ids


def test_formulas_are_escaped_and_numbers_are_not():
    cells = ["-1", "+1", "-2.5e3", "-", "+/+", "-1+A1", "=1", "@x"]
    lines = format_table(pd.DataFrame({"call": cells})).split()[1:]
    assert lines == [*cells[:5], "'-1+A1", "'=1", "'@x"]


@pytest.mark.parametrize("prefix", ["gene\ta\tb\n", "# Liver study, 2020\ngene\ta\tb\n"])
def test_text_after_ascii_prefix_is_decoded_as_strict_utf8(write_file, monkeypatch, prefix):
    monkeypatch.setattr(text, "_DETECTION_BYTES", 4096)
    content = prefix + "".join(f"G{n}\t1\t2\n" for n in range(1000)) + "class\tgrün\tgrän\n"
    assert fp.read(write_file(content), label="class").labels.tolist() == ["grün", "grän"]
    with pytest.raises(fp.DataError, match="Save it as UTF-8"):
        fp.read(write_file(content.encode("cp1252")))


def test_patient_column_joins_several_samples_except_normals(tmp_path):
    ids = ["P01_T", "P01_N", "P02_T", "P02.rep2", "P021_T"]
    labels = fp.read(*write_inputs(tmp_path, ids, "patient,k\nP01,x\nP02,y\n"), "k").labels
    assert labels.fillna("").tolist() == ["x", "", "y", "y", ""]

import bz2
import gzip
import lzma
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from xopen import xopen

from fuzzyplug.errors import DataError
from fuzzyplug.io.dataset_reader import read

BASE_CSV = "gene,S1,S2,Sü\n007,1.5,2,3\nNA,4,NA,1234.25\nTP53,-7,8,9\n"
EXPECTED = pd.DataFrame(
    [[1.5, 4, -7], [2, np.nan, 8], [3, 1234.25, 9]],
    ["S1", "S2", "Sü"],
    ["007", "NA", "TP53"],
    float,
)


def assert_expected_matrix(data):
    pd.testing.assert_frame_equal(data.expression, EXPECTED)


def build_large_table(last_line):
    return "gene\tS1\tS2\n" + "".join(f"G{i}\t{i}\t1\n" for i in range(70_000)) + last_line


FORMAT_VARIANTS = {
    "tabs": BASE_CSV.replace(",", "\t"),
    "spaces": BASE_CSV.replace(",", "   "),
    "padding": BASE_CSV.replace(",", " , "),
    "decimal commas": BASE_CSV.replace(",", ";").replace(".", ","),
    "thousands": BASE_CSV.replace("1234.25", '"1,234.25"'),
    "thousands spaces": BASE_CSV.replace("1234", "1\N{NO-BREAK SPACE}234"),
    "minus sign": BASE_CSV.replace("-", "\N{MINUS SIGN}"),
    "trailing separators": BASE_CSV.replace("\n", ",,\n"),
    "trailing separators in data rows": BASE_CSV.replace("\n", ",\n").replace("Sü,", "Sü"),
    "empty first column": "".join(f",{line}\n" for line in BASE_CSV.splitlines()),
    "titles": "Liver study, 2020\n\nExported,today,,\n" + BASE_CSV,
    "comments": "# made, by, a, tool\n" * 300 + BASE_CSV + "# done\n",
    "commented header": "#" + BASE_CSV,
    "blank rows": BASE_CSV.replace("\n", "\n,,,\n\n"),
    "units row": BASE_CSV.replace("Sü\n", "Sü\n,TPM,TPM,TPM\n"),
    "CR line endings": BASE_CSV.replace("\n", "\r"),
    "BOM": BASE_CSV.encode("utf-8-sig"),
    "UTF-16": BASE_CSV.replace("\n", "\r\n").encode("utf-16"),
    "cp1252": BASE_CSV.replace("\n", "\r\n").encode("cp1252"),
    "gzip": gzip.compress(BASE_CSV.encode(), mtime=0),
    "bzip2": bz2.compress(BASE_CSV.encode()),
    "xz": lzma.compress(BASE_CSV.encode()),
    "R with row numbers": 'gene S1 S2 Sü\n"1" "007" 1.5 2 3\n"2" "NA" 4 NA 1234.25\n3 TP53 -7 8 9',
    **{
        f"missing {token!r}": BASE_CSV.replace("4,NA", f"4,{token}")
        for token in ("", "null", "n/a", "#N/A", "nAn", "-", "?", " NA ")
    },
}


@pytest.mark.parametrize("variant", FORMAT_VARIANTS)
def test_format_variant_gives_expected_matrix(write_file, variant):
    assert_expected_matrix(read(write_file(FORMAT_VARIANTS[variant])))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BASE_CSV.replace("8,9", "8"), r"line 4 \('TP53'\) has 3 cell.*truncated"),
        (BASE_CSV.replace("2,3", "2,3,4"), r"line 2 \('007'\) has 5 cell"),
        (BASE_CSV.replace("8", "high"), r"line 4, column 3 \(S2\) has 'high'"),
        (BASE_CSV.replace("8", "1_0"), "line 4, column 3"),
        (BASE_CSV.replace("4,NA,1234.25", "a,b,c"), "line 3, column 2"),
        (BASE_CSV.replace("NA,4", '"NA,4'), "line 3 has an unclosed quote"),
        (BASE_CSV.replace(",S2", ","), "column 3 has values but no name"),
        (BASE_CSV.replace(",S2", ""), "line 2 .*has 4 cell"),
        ("gene,S1,S2\nA,<1,2\nB,<1,3\n", "line 2, column 2"),
        ("gene;S1;S2\nA;1,5;2,5\nB;1.5;3\n", "line 3, column 2"),
        ("gene\tS1\tS2\nA\t1,234\t12\nB\t5\t12,500\n", "decimals or thousands"),
        ("gene;S1;S2\nA;1.234;12\nB;5;12.500\n", "decimals or thousands"),
        ("TP53,1.5,2.5\nEGFR,2.5,3.5\n", "contains values, not names"),
        ("gene,S1,S2\n", "no rows of values"),
        ("sample,class\nS1,a\nS2,b\n", "samples="),
        ("Name\tLength\tTPM\tNumReads\nT1\t100\t1.5\t7\n", "measures of one sample"),
        ("", "empty"),
        (bytes(range(256)) * 9, "not text"),
        (gzip.compress(BASE_CSV.encode(), mtime=0)[:-12], "truncated"),
    ],
)
def test_read_error_states_file_and_cause(write_file, content, message):
    with pytest.raises(DataError, match=rf"matrix\.txt: .*({message})"):
        read(write_file(content))


def test_read_parses_later_blocks_like_first_block(write_file):
    with pytest.raises(DataError, match=r"line 70,002, column 3 \(S2\) has 'oops'"):
        read(write_file(build_large_table("Z\t1\toops\n")))
    frame = read(write_file(build_large_table("Z\t0,5\t\n"))).expression
    np.testing.assert_array_equal(frame["Z"], [0.5, np.nan])
    np.testing.assert_array_equal(frame.iloc[0, :-1], np.arange(70_000))


def test_read_rejects_missing_file_and_empty_directory(tmp_path):
    with pytest.raises(DataError, match=r"missing\.tsv: there is no such file"):
        read(tmp_path / "missing.tsv")
    with pytest.raises(DataError, match="directory"):
        read(tmp_path)


def test_read_excludes_annotation_columns_and_totals(write_file):
    data = read(
        write_file(
            "Description,Gene ID,Symbol,Start,Length,a,call,b,call,Total\n"
            "kinase,11,ABL1,5,100,1,P,2,A,3\n"
            "ligase,12,,6,200,3,M,4,P,7\n"
            ",__no_feature,,,,9,,9,,18\n"
            ",Total,,,,13,,15,,28\n"
        )
    )
    assert data.expression.to_dict() == {"11": {"a": 1, "b": 2}, "12": {"a": 3, "b": 4}}
    assert data.symbols.to_dict() == {"11": "ABL1"}
    notes = " ".join(data.notes)
    assert "2 row(s) of totals: __no_feature, Total" in notes
    assert "7 column(s) that are not samples: Description, Symbol, Start, Length, call" in notes


@pytest.mark.parametrize(
    "content",
    [
        "id,A,B,age,class\ns1,1,2,50,x\ns2,3,4,60,y\n",
        ",class,id,A,B\n0,x,s1,1,2\n1,y,s2,3,4\n",
        "id,s1,s2\nclass,x,y\nA,1,3\nB,2,4\n",
        "id,s1,s2\nA,1,3\nB,2,4\nClass,x,y\n",
    ],
)
def test_read_finds_labels_in_table(write_file, content):
    data = read(write_file(content), label="class")
    assert data.expression.to_dict("index") == {"s1": {"A": 1, "B": 2}, "s2": {"A": 3, "B": 4}}
    assert list(data.labels) == ["x", "y"]


@pytest.mark.parametrize("content", ["V1,V2,y\n1,2,3\n4,5,7\n", "id,1,2\nV1,1,4\ny,3,7\nV2,2,5\n"])
def test_read_excludes_numeric_label_from_genes(write_file, content):
    data = read(write_file(content), label="y")
    assert data.expression.to_dict("index") == {"1": {"V1": 1, "V2": 2}, "2": {"V1": 4, "V2": 5}}
    assert list(data.labels) == ["3", "7"]


def test_ambiguous_orientation_requires_hint(write_file):
    path = write_file(",a,b,c\np,1,2,3\nq,4,5,6\n")
    with pytest.raises(DataError, match="samples_in='rows'"):
        read(path)
    for options, samples in [
        ({"samples_in": "rows"}, "pq"),
        ({"samples_in": "columns"}, "abc"),
        ({"genes": ["b"]}, "pq"),
        ({"genes": ["q"]}, "abc"),
        ({"samples": pd.DataFrame({"id": ["q", "p"], "k": 1})}, "pq"),
        ({"samples": pd.DataFrame({"id": ["b", "z"], "k": 1})}, "abc"),
        ({"samples": write_file("2 2 1\n# x y\n0 1\n", "labels.cls")}, "pq"),
    ]:
        assert list(read(path, **options).expression.index) == list(samples)


def test_id_format_overrides_first_header_cell(write_file):
    data = read(write_file("gene,1007_s_at,1053_at\nGSM1,1,2\nGSM2,3,4\n"))
    assert list(data.expression.index) == ["GSM1", "GSM2"]


def test_known_genes_select_id_column(write_file):
    path = write_file("probe,symbol,S1\np1,TP53,1\np2,MYC,2\n")
    assert list(read(path).expression) == ["p1", "p2"]
    assert list(read(path, genes=["MYC"]).expression) == ["TP53", "MYC"]


def test_read_notes_duplicates_missing_ids_dates_and_infinities(write_file):
    data = read(write_file("gene,a,b\nTP53,1.5,2\n,5,6\nTP53,2.5,6\n1-Mar,-Inf,0\n"))
    assert data.expression["TP53"].tolist() == [2, 4]
    assert list(data.expression) == ["TP53", "row2", "1-Mar"]
    assert np.isnan(data.expression.loc["a", "1-Mar"])
    for fragment in ("duplicates of 1 gene id(s): TP53", "row2", "dates: 1-Mar", "1 infinite"):
        assert fragment in " ".join(data.notes)


def test_duplicate_column_names_become_replicates_and_labels(write_file):
    data = read(write_file("gene,Control,Control,Disease,Disease\nA,1,2,3,4\n"))
    assert data.labels.to_dict() == {
        "Control": "Control",
        "Control#2": "Control",
        "Disease": "Disease",
        "Disease#2": "Disease",
    }


def test_read_selects_workbook_sheet_and_skips_title(tmp_path):
    path = tmp_path / "book.xlsx"
    sheet = pd.DataFrame({"id": EXPECTED.index, "class": [1, 2, 1]})
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["A study"]}).to_excel(book, sheet_name="Cover", index=False)
        EXPECTED.T.to_excel(book, sheet_name="Values", index_label="gene", startrow=2, startcol=1)
        book.sheets["Values"]["A1"] = "Table 1"
    assert_expected_matrix(read(path))
    with pd.ExcelWriter(path, mode="a") as book:
        sheet.to_excel(book, sheet_name="Samples", index=False)
    with pytest.raises(DataError, match=r"Values, Samples.*sheet="):
        read(path)
    with pytest.raises(DataError, match="Did you mean 'Values'"):
        read(path, sheet="Value")
    data = read(path, f"{path}#Samples", "class", sheet="values")
    assert_expected_matrix(data)
    assert list(data.labels) == ["1", "2", "1"]


@pytest.mark.parametrize(
    ("header", "samples"),
    [("logFC,t,B,S1", ["S1"]), ("padj,stat,S1,S2", ["S1", "S2"]), ("A,B,F,t", [*"ABFt"])],
)
def test_short_names_are_statistics_only_with_other_statistics(write_file, header, samples):
    data = read(write_file(f"gene,{header}\nTP53,1,2,3,4\nMYC,5,6,7,8\n"))
    assert data.expression.index.tolist() == samples


@pytest.mark.parametrize("separator", "\t,;")
def test_read_rejects_ambiguous_thousands_separator(write_file, separator):
    text = "gene,S1,S2\nA,987,41.959\nB,1.204,5.001\n".replace(",", separator)
    with pytest.raises(DataError, match="decimals or thousands"):
        read(write_file(text))
    assert read(write_file(text.replace("5.001", "0.001"))).expression.iloc[1, 0] == 41.959


def test_three_decimal_places_with_zero_parse_as_decimals(write_file):
    assert (
        read(write_file("gene\ta\tb\nA\t0\t41.959\nB\t1.204\t40\n")).expression.iloc[0, 1] == 1.204
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_read_decodes_non_ascii_text_after_first_megabyte(write_file, encoding):
    rows = "".join(f"{'G' * 110_000}{n}\t1\t2\n" for n in range(10))
    content = f"gene\ta\tb\n{rows}class\tgrün\tgrän\n".encode(encoding)
    assert read(write_file(content), label="class").labels.tolist() == ["grün", "grän"]


def test_read_rejects_bytes_invalid_in_every_encoding(write_file):
    with pytest.raises(DataError, match="Save it as UTF-8"):
        read(write_file(BASE_CSV.encode("cp1252").replace(b"\xfc", b"\x81")))


def test_read_decompresses_zstd(tmp_path):
    with xopen(tmp_path / "matrix.zst", "wb", threads=0) as file:
        file.write(BASE_CSV.encode())
    assert (tmp_path / "matrix.zst").read_bytes()[:4] == b"\x28\xb5\x2f\xfd"
    assert_expected_matrix(read(tmp_path / "matrix.zst"))


def test_read_sums_counts_of_duplicate_gene(write_file):
    data = read(write_file("gene,a,b\nTP53,90,40\nMYC,5,6\nTP53,0,0\nTP53,1,0\n"))
    assert data.expression["TP53"].tolist() == [91, 40]
    assert "Summed the duplicates of 1 gene id(s): TP53." in data.notes


def test_missing_symbol_falls_back_to_other_id_or_row_number(write_file):
    text = "Hugo_Symbol,Entrez_Gene_Id,a,b\nTP53,7157,1,2\nNA,11,3,4\n,12,5,6\nNA,,7,8\nNA,NA,9,9\n"
    assert list(read(write_file(text)).expression) == ["TP53", "11", "12", "row4", "row5"]


def test_read_text_table_skips_slow_imports(write_file):
    slow_modules = "{'requests', 'openpyxl', 'pooch', 'rdata', 'anndata', 'sklearn'}"
    code = "import sys, fuzzyplug; fuzzyplug.read(sys.argv[1]); "
    code += f"print({slow_modules} & set(sys.modules))"
    assert (
        subprocess.check_output([sys.executable, "-c", code, write_file(BASE_CSV)]).strip()
        == b"set()"
    )

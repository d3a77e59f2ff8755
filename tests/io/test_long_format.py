"""Long tables, which have one row per value."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fuzzyplug as fp
from fuzzyplug.io.matrix import pivot

WIDE = pd.DataFrame(np.arange(12).reshape(4, 3) + 20.5, list("abcd"), ["TP53", "MYC", "IL6"])
LONG = WIDE.rename_axis(index="sample", columns="gene").stack().rename("value").reset_index()
LONG["arm"] = np.repeat(["x", "y"], 6)


def assert_wide(data, expected=WIDE):
    actual = data.expression.loc[expected.index, expected.columns]
    assert data.expression.shape == expected.shape
    np.testing.assert_allclose(actual, expected)


@given(
    column_names=st.sampled_from(
        [
            ("sample", "gene", "value", None),
            ("SampleID", "Assay", "NPX", "log"),
            ("Sample Name", "Target Name", "CT", "ct"),
            ("Run", "Protein.Group", "PG.MaxLFQ", "log"),
            ("patient_id", "symbol", "my own unit", None),
        ]
    ),
    rows=st.permutations(range(12)),
    columns=st.permutations(range(4)),
    number_format=st.sampled_from(["\t.", ",.", ";,"]),
    write_index=st.booleans(),
)
def test_long_table_round_trips(
    tmp_path_factory, column_names, rows, columns, number_format, write_index
):
    path = tmp_path_factory.mktemp("long") / "table.txt"
    table = LONG.set_axis([*column_names[:3], "arm"], axis=1).iloc[rows, columns]
    table.reset_index(drop=True).to_csv(
        path, sep=number_format[0], decimal=number_format[1], index=write_index
    )
    data = fp.read(path, label="arm")
    assert_wide(data)
    assert data.labels.to_dict() == {"a": "x", "b": "x", "c": "y", "d": "y"}
    assert data.scale == column_names[3]


def test_pivot_is_independent_of_block_size(write_file, monkeypatch):
    table = LONG.assign(late=["same"] * 11 + ["other"], symbol=LONG["gene"] + "x")
    monkeypatch.setattr(pivot, "_BLOCK_ROW_COUNT", 5)
    data = fp.read(write_file(table.to_csv(index=False)))
    assert_wide(data)
    assert (list(data.samples), data.symbols["MYC"]) == (["arm"], "MYCx")


WELLS = (
    "Well\tOmit\tSample Name\tTarget Name\tTask\tCT\tCt Mean\n"
    "1\tfalse\ts1\tIL6\tUNKNOWN\t30\t1\n2\tfalse\ts1\tIL6\tUNKNOWN\t31\t1\n"
    "3\ttrue\ts1\tIL6\tUNKNOWN\t12\t1\n4\tfalse\ts1\tB2M\tUNKNOWN\t20\t1\n"
    "5\tfalse\ts1\tB2M\tUNKNOWN\t999\t1\n6\tfalse\ts2\tIL6\tUNKNOWN\tUndetermined\t\n"
    "7\tfalse\ts2\tB2M\tUNKNOWN\t21\t1\n8\tfalse\twater\tB2M\tNTC\t38\t1\n"
    "9\tfalse\t\tB2M\tSTANDARD\t15\t1\n" + "".join(f"{n}\tfalse\n" for n in range(10, 97))
)
SETTINGS = "".join(f"* Setting {n} = on, or off\n" for n in range(30))


@pytest.mark.parametrize(
    "text",
    [
        WELLS,
        SETTINGS + "\n[Results]\n" + WELLS,
        "Block Type\t96-well\nChemistry\tTAQMAN\n" * 9 + WELLS + "\nAnalysis Type\tSingleplex\n",
        SETTINGS
        + "[Amplification Data]\nWell\tCycle\tTarget Name\tRn\n"
        + "1\t1\tIL6\t0.5\n" * 400
        + f"[Results]\n{WELLS}[Melt Curve Raw Data]\nWell\tA\tB\tC\tD\tE\n1\t2\t3\t4\t5\t6\n",
    ],
    ids=["table_only", "settings", "key_value_pairs", "sections"],
)
def test_pivot_averages_wells_and_excludes_controls(write_file, text):
    data = fp.read(write_file(text))
    assert_wide(data, pd.DataFrame([[30.5, 20], [np.nan, 21]], ["s1", "s2"], ["IL6", "B2M"]))
    assert data.scale == "ct"


@pytest.mark.parametrize("samples_in", [None, "rows", "columns"])
@pytest.mark.parametrize("column_names", ["Var2,Var1,value", "mouse,gene,level", "who,what,much"])
def test_unknown_column_names_error_suggests_valid_option(
    write_file, read_with_suggested_option, column_names, samples_in
):
    path = write_file(LONG.iloc[:, :3].to_csv(index=False, header=column_names.split(",")))
    assert_wide(read_with_suggested_option(path, "long table", samples_in=samples_in))


def test_long_table_with_numeric_sample_ids_is_detected(write_file, read_with_suggested_option):
    table = LONG.assign(sample=np.repeat([7, 8, 9, 11], 3)).rename(columns={"sample": "mouse"})
    data = read_with_suggested_option(
        write_file(table.iloc[:, :3].to_csv(index=False)), "long table"
    )
    assert_wide(data, WIDE.set_axis(["7", "8", "9", "11"]))


def test_pivot_averages_visits_only_on_request(write_file, read_with_suggested_option):
    table = LONG.assign(sample=list("pppqqq") * 2)
    path = write_file(table.to_csv(index=False))
    assert_wide(
        read_with_suggested_option(path, "several values"),
        WIDE.set_axis(["p x", "q x", "p y", "q y"]),
    )
    assert (
        read_with_suggested_option(path, "several values", option_index=1).expression.loc[
            "p", "TP53"
        ]
        == 23.5
    )
    assert read_with_suggested_option(path, "'arm' differs", label="arm").labels.tolist() == list(
        "xxyy"
    )


def test_read_rejects_long_table_without_sample_column(write_file):
    with pytest.raises(fp.DataError, match="no sample column: each 'gene' occurs 2 times"):
        fp.read(write_file(LONG.drop(columns="sample").to_csv(index=False)), label="arm")


def test_pivot_sums_counts_of_duplicate_symbol(write_file):
    text = "sample,gene,count\na,X,5\na,X,0\na,Y,1\na,Z,1\nb,X,7\nb,X,2\nb,Y,3\nb,Z,1\n"
    assert fp.read(write_file(text)).expression["X"].tolist() == [5, 9]


def test_wide_table_with_long_column_names_is_not_pivoted(write_file):
    path = write_file("sample,target,CP,TP53\na,x,1,2\nb,x,3,4\nc,y,5,6\nd,y,7,9\n")
    assert fp.read(path, label="target").expression.shape == (4, 2)


@pytest.mark.parametrize(
    ("long", "last_line", "message"),
    [
        ("sample,gene", "", "three columns"),
        ("sample,gene,valu", "", "Did you mean 'value'"),
        ("gene,gene,value", "", "twice"),
        (None, "e,MYC,high,y\n", r"line 14, column 3 \(value\) has 'high'"),
        (None, "e,MYC\n", "line 14.*truncated"),
    ],
)
def test_long_table_error_states_cause(write_file, long, last_line, message):
    with pytest.raises(fp.DataError, match=message):
        fp.read(write_file(LONG.to_csv(index=False) + last_line), long=long)


def test_pivot_handles_prefixed_names_and_masks_last_cycle(write_file):
    text = "Info.SampleID,Assay.Assay Name,Hole.Ct,Task\na,X,30,Target\na,X,40,Target\n"
    data = fp.read(write_file(text + "a,U6,12,Endogenous Control\nb,X,40,Target\n"))
    np.testing.assert_array_equal(data.expression, [[30, 12], [np.nan, np.nan]])
    assert (data.scale, data.housekeeping) == ("ct", ("U6",))


def test_read_rejects_wells_without_gene_column(write_file):
    with pytest.raises(fp.DataError, match="a row for each well"):
        fp.read(write_file("Pos,Name,Cp,Color\nA1,s1,20.5,255\nA2,s2,21,255\n"), samples_in="rows")


def test_read_rejects_long_table_with_many_unknown_measures(write_file):
    table = LONG.rename(columns={"sample": "who", "value": "p"}).assign(q=1.5, r=2.5, s=3.5)
    path = write_file(table.to_csv(index=False))
    with pytest.raises(fp.DataError, match="long='SAMPLE,GENE,VALUE'"):
        fp.read(path)
    assert_wide(fp.read(path, long=["who", "gene", "p"]))


def test_patient_visit_rows_with_gene_columns_are_not_pivoted(write_file):
    rows = "".join(f"p{p},v{v},1,2,3,{p + v}\n" for p in range(4) for v in range(3))
    assert fp.read(write_file("patient_id,visit,A,B,C,D\n" + rows)).expression.shape == (12, 4)


def test_pivot_merges_label_spellings(write_file):
    table = LONG.assign(arm=["X.", *LONG["arm"][1:]])
    assert fp.read(write_file(table.to_csv(index=False)), label="arm").labels.nunique() == 2


def test_cli_error_suggests_shell_quoted_option(write_file, command):
    path = write_file(LONG.iloc[:, :3].to_csv(index=False, header=["my mouse", "gene", "level"]))
    message = " ".join(command("inspect", path).output.split())
    arguments = shlex.split(message[message.index("--long") :].removesuffix("."))
    assert json.loads(command("inspect", path, "--json", *arguments).stdout)["n_samples"] == 4


def test_long_table_error_lists_candidate_value_columns(write_file):
    table = LONG.drop(columns="arm").set_axis(["who", "gene", "level"], axis=1)
    path = write_file(table.assign(peptides=[1, 2] * 6).to_csv(index=False))
    with pytest.raises(fp.DataError, match=r"level, peptides.*long='SAMPLE,GENE,VALUE'"):
        fp.read(path)

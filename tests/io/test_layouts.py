"""A matrix written in a laboratory's layout is read back equal, or rejected; never changed."""

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import fuzzyplug as fp

GENE_TEMPLATES = ["ENSG{:011}", "{}_at", "gene{}", "hsa-miR-{}"]
SAMPLE_TEMPLATES = ["{group}_{number}", "{group} rep{number}", "S{serial}", "{group}-{letter}"]
IRREGULAR_IDS = ["liver", "lung", "S1", "S2", "S3", "pool", "P7_redo", "SD_1", "SD_2", "Max"]
# Each takes the two groups' values. The first four are on the scale of the samples.
FORMULAS = {
    "mean_WT": lambda a, b: a.mean(axis=1),
    "KO median": lambda a, b: np.median(b, axis=1),
    "Average": lambda a, b: np.hstack([a, b]).mean(axis=1),
    "Total": lambda a, b: np.hstack([a, b]).sum(axis=1),
    "WT SD": lambda a, b: a.std(axis=1, ddof=1),
    "SEM_KO": lambda a, b: stats.sem(b, axis=1),
    "ratio": lambda a, b: b.mean(axis=1) / a.mean(axis=1),
    "log2FC": lambda a, b: np.log2(b.mean(axis=1) / a.mean(axis=1)),
    "diff": lambda a, b: b.mean(axis=1) - a.mean(axis=1),
}


def generate_matrix(seed, scale, gene_count, sample_count):
    rng = np.random.default_rng(seed)
    logs = rng.normal(9, 1.5, (gene_count, 1)) + rng.normal(0, 0.5, (gene_count, sample_count))
    logs += rng.normal(0, 0.5, sample_count)
    return {"log": logs.round(2), "fpkm": (2**logs).round(3), "counts": (2**logs).round() + 1}[
        scale
    ]


@attrs.frozen(repr=False)
class Layout:
    matrix: pd.DataFrame = attrs.field(repr=False)  # genes x samples
    table: pd.DataFrame = attrs.field(repr=False)
    separator: str
    title: str

    def write(self, directory, transpose=False):
        table = self.table.T if transpose else self.table
        if self.separator == "xlsx":
            table.to_excel(directory / "matrix.xlsx", startrow=2 * bool(self.title))
            return directory / "matrix.xlsx"
        text = table.to_csv(sep=self.separator, decimal="," if self.separator == ";" else ".")
        (directory / "matrix.txt").write_text(self.title + text)
        return directory / "matrix.txt"


@st.composite
def generate_layouts(draw, opaque_names=None):
    """Draw a table whose statistics have their usual names, or else ``opaque_names``."""
    size, scale = draw(st.integers(3, 5)), draw(st.sampled_from(["log", "fpkm", "counts"]))
    values = generate_matrix(draw(st.integers(0, 999)), scale, draw(st.integers(40, 90)), 2 * size)
    template, gene_template = map(draw, map(st.sampled_from, (SAMPLE_TEMPLATES, GENE_TEMPLATES)))
    ids = [
        template.format(
            group=["WT", "KO"][i // size],
            number=i % size + 1,
            serial=i + 1,
            letter="abcde"[i % size],
        )
        for i in range(2 * size)
    ]
    genes = pd.Index([gene_template.format(n + 100) for n in range(len(values))], name="gene_id")
    matrix = pd.DataFrame(values, genes, ids)
    table = matrix.copy()
    names = draw(st.lists(st.sampled_from(list(FORMULAS)), max_size=4, unique=True))
    for index, name in enumerate(names):
        column = FORMULAS[name](values[:, :size], values[:, size:]).round(
            draw(st.sampled_from([2, 4, 12]))
        )
        position = draw(st.sampled_from([0, table.shape[1]]))
        table.insert(position, opaque_names[index] if opaque_names else name, column)
    if draw(st.booleans()):
        table.insert(0, "Description", [f"protein number {n}" for n in range(len(table))])
        table["Length"] = np.arange(len(table)) * 37 + 500
    separator = draw(st.sampled_from(["\t", "\t", ",", ",", ";", "xlsx"]))
    return Layout(matrix, table, separator, draw(st.sampled_from(["", "Table S1\n\n", "# v2\n"])))


def assert_matrix(data, matrix):
    assert data.expression.index.tolist() == matrix.columns.tolist()
    assert data.expression.columns.tolist() == matrix.index.tolist()
    np.testing.assert_allclose(data.expression, matrix.T)


@settings(max_examples=40)
@given(layout=generate_layouts(), use_sheet=st.booleans())
def test_ordinary_layout_gives_the_matrix(tmp_path_factory, layout, use_sheet):
    sheet = pd.DataFrame({"sample": layout.matrix.columns}) if use_sheet else None
    assert_matrix(fp.read(layout.write(tmp_path_factory.mktemp("layout")), sheet), layout.matrix)


@given(
    layout=generate_layouts(),
    transpose=st.booleans(),
    spell_id=st.sampled_from([str, str.lower, "{}.bam".format, lambda x: x.replace("_", ".0")]),
    has_group_row=st.booleans(),
)
def test_sheet_and_header_rows_give_the_labelled_matrix(
    tmp_path_factory, layout, transpose, spell_id, has_group_row
):
    ids = layout.matrix.columns
    labels = np.repeat(["wild type", "knockout"], len(ids) // 2)
    sheet = pd.DataFrame({"id": ids.map(spell_id), "class": labels})[::-1]
    table = layout.table.drop(columns=["Description", "Length"], errors="ignore")
    if has_group_row and layout.separator != ";":  # pandas writes decimal commas only for floats
        groups = pd.DataFrame([labels], pd.Index(["group"], name=table.index.name), ids)
        table = pd.concat([groups, table])[table.columns]
    path = attrs.evolve(layout, table=table).write(tmp_path_factory.mktemp("layout"), transpose)
    data = fp.read(path, sheet, "class")
    assert_matrix(data, layout.matrix)
    assert data.labels.tolist() == labels.tolist()


@settings(max_examples=40)
@given(
    layout=st.sampled_from(
        [["Mittel", "Wert", "Ko", "Wt"], ["G1", "G2", "G3", "G4"], ["WT_9", "KO_9", "S20", "S21"]]
    ).flatmap(generate_layouts),
    transpose=st.booleans(),
)
def test_computed_columns_are_not_samples_under_any_name(tmp_path_factory, layout, transpose):
    if transpose:
        layout = attrs.evolve(
            layout, table=layout.table.drop(columns=["Description", "Length"], errors="ignore")
        )
    assert_matrix(
        fp.read(layout.write(tmp_path_factory.mktemp("layout"), transpose)), layout.matrix
    )


@settings(max_examples=30)
@given(
    seed=st.integers(0, 999),
    scale=st.sampled_from(["log", "fpkm", "counts"]),
    gene_count=st.integers(2, 80),
    ids=st.lists(
        st.sampled_from(IRREGULAR_IDS),
        min_size=2,
        unique=True,
    ),
)
def test_independent_columns_are_all_samples(tmp_path_factory, seed, scale, gene_count, ids):
    genes = pd.Index([f"ENSG{n:011}" for n in range(gene_count)], name="gene_id")
    matrix = pd.DataFrame(generate_matrix(seed, scale, gene_count, len(ids)), genes, ids)
    assert_matrix(
        fp.read(Layout(matrix, matrix, ";", "").write(tmp_path_factory.mktemp("plain"))), matrix
    )


@pytest.fixture
def counts():
    genes = pd.Index([f"ENSG{n:011}" for n in range(60)], name="gene_id")
    return pd.DataFrame(generate_matrix(0, "counts", 60, 4), genes, ["WT1", "WT2", "KO1", "KO2"])


def test_unlike_column_groups_are_listed(counts, write_file, read_with_suggested_option):
    scores = pd.DataFrame(
        np.random.default_rng(0).uniform(size=(60, 2)), counts.index, ["Q1", "Q2"]
    )
    path = write_file(counts.join(scores).to_csv())
    message = r"groups of columns \(WT1 to WT2, KO1 to KO2, Q1 to Q2\)"
    assert_matrix(read_with_suggested_option(path, message), counts)
    assert_matrix(fp.read(path, pd.DataFrame({"sample": counts.columns})), counts)


@pytest.mark.parametrize(
    "header",
    [
        "logFC AveExpr t P.Value adj.P.Val B",
        "logFC CI.L CI.R AveExpr t P.Value adj.P.Val B",
        "time1 time2 time3 AveExpr F P.Value adj.P.Val",
        "baseMean log2FoldChange lfcSE stat pvalue padj",
        "baseMean baseMeanA baseMeanB foldChange log2FoldChange pval padj",
        "logFC logCPM LR PValue FDR",
        "logFC.A logFC.B logCPM F PValue FDR",
        "p_val avg_log2FC pct.1 pct.2 p_val_adj",
        "A_vs_B_log2FC A_vs_B_padj C_vs_B_log2FC C_vs_B_padj",
        "WT KO logFC PValue",
    ],
)
@pytest.mark.parametrize(
    "sheet", [None, pd.DataFrame({"sample": ["S1", "S2"]})], ids=["alone", "sheet"]
)
def test_results_table_is_rejected(counts, write_file, header, sheet):
    values = np.random.default_rng(0).normal(size=(60, len(header.split())))
    table = pd.DataFrame(values, counts.index, header.split())
    with pytest.raises(fp.DataError, match="it is a results table"):
        fp.read(write_file(table.to_csv(index_label=False)), sheet)


def test_samples_beside_results_are_read(counts, write_file):
    noise = np.random.default_rng(0).uniform(size=(60, 4))
    names = ["A_vs_B_log2FC", "A_vs_B_padj", "C_vs_B_log2FC", "C_vs_B_padj"]
    table = counts.assign(baseMean=counts.mean(axis=1), **dict(zip(names, noise.T, strict=True)))
    assert_matrix(fp.read(write_file(table.to_csv())), counts)


def test_resolutions_state_the_layout(counts, write_file):
    path = write_file(counts.reset_index().set_axis(range(5, 125, 2)).to_csv())
    facts = {item.fact: (item.value, item.source) for item in fp.read(path).resolutions}
    assert facts["orientation"] == ("samples in columns", "verified")
    assert facts["id column"] == ("gene_id", "stated")
    assert facts["sample columns"][0].startswith("4 (WT1, WT2, KO1")
    declared = fp.read(path, samples_in="columns", columns="WT*").resolutions
    assert [item.fact for item in declared if item.source == "declared"] == [
        "orientation",
        "sample columns",
    ]


@pytest.mark.parametrize("template", ["Reporter ion {}", "Reporter intensity {}", "{}.127", "X{}N"])
def test_reporter_ion_columns_are_samples(counts, write_file, template):
    matrix = counts.set_axis([template.format(n) for n in range(126, 130)], axis=1)
    assert_matrix(fp.read(write_file(matrix.to_csv(index_label="Accession"))), matrix)


@pytest.mark.parametrize("flags", ["\t\tclass\tmeta\tmeta\n", "\t\tc\tm\ti\n"])
@pytest.mark.parametrize("types", ["c\tc\td\ts\tc", "continuous\tcontinuous\tALL AML\tstring\tc"])
def test_orange_header_rows_are_not_samples(write_file, types, flags):
    text = f"g1\tg2\tkind\tsample\tw\n{types}\n{flags}1\t2\tALL\ta\t9\n3\t4\tAML\tb\t9\n"
    data = fp.read(write_file(text, "data.tab"))
    assert data.expression.to_dict("index") == {"a": {"g1": 1, "g2": 2}, "b": {"g1": 3, "g2": 4}}
    assert data.labels.tolist() == ["ALL", "AML"]


@pytest.mark.parametrize(
    ("header", "scale"),
    [
        ("dCt,S1,S2", "ct"),
        ("gene,S1 \u0394\u0394Ct,S2 \u0394\u0394Ct", "ct"),
        ("-dCt,S1,S2", "log"),
        ("2^-ddCt,S1,S2", None),
    ],
)
def test_delta_ct_header_states_the_scale(write_file, header, scale):
    data = fp.read(write_file(f"{header}\nTP53,0,-1\nMYC,2.5,3\n"))
    assert (data.scale, data.expression["TP53"].tolist()) == (scale, [0, -1])


def test_short_row_is_called_truncated_only_at_the_end(write_file):
    with pytest.raises(fp.DataError, match=r"line 3 .* has 3\. Check its separators and quotes\.$"):
        fp.read(write_file("gene,a,b\nA,1,2\nB,1\nC,1,2\nD,1,2\n"))


@pytest.mark.parametrize("padding", ["", ",,,,"])
def test_footnotes_and_normalization_rows_are_not_genes(counts, write_file, padding):
    footer = f"Size factor,1,1.1,0.9,1\n\nValues are counts{padding}\n* p < 0.05{padding}\n"
    assert_matrix(fp.read(write_file(counts.to_csv() + footer)), counts)


def test_last_line_of_one_cell_is_not_called_truncated(counts, write_file):
    with pytest.raises(fp.DataError, match=r"has 1 cell.*delete it if it is a note\.$"):
        fp.read(write_file(counts.to_csv() + "END\n"))


def test_first_non_ascii_character_may_follow_the_detection_window(write_file):
    rows = "".join(f"ENSG{n:011}\t{n}\t1\t{'x' * 9000}\n" for n in range(1900))
    data = fp.read(write_file(f"gene\tS1\tS2\tdescription\n{rows}TNF\u03b1\t1\t2\tx\n"))
    assert data.expression.columns[-1] == "TNF\u03b1"


def test_sheet_joins_ids_with_decomposed_accents(write_file):
    sheet = pd.DataFrame({"sample": ["Z\u00fc", "\u00c9a"], "class": ["x", "y"]})
    data = fp.read(write_file("gene,E\u0301a,Zu\u0308\nTP53,1,2\nMYC,3,4\n"), sheet, "class")
    assert data.labels.tolist() == ["y", "x"]


@pytest.mark.parametrize("name", ["WBC", "LDH", "HbA1c", "eGFR", "CD4 count"])
def test_id_that_is_not_a_gene_is_metadata_among_symbols(write_file, name):
    genes = ["TP53", "MYC", "EGFR", "GAPDH", "ACTB", "IL6", "ESR1", "PTEN", "KRAS"]
    table = pd.DataFrame(generate_matrix(0, "log", 10, 12).T, columns=[*genes, name])
    data = fp.read(write_file(table.add_prefix("S", axis=0).to_csv(index_label="sample")))
    assert (list(data.expression), list(data.samples)) == (genes, [name])


def test_resolutions_state_the_columns_of_a_long_table(counts, write_file):
    table = counts.rename_axis(columns="sample").stack().rename("count")
    resolutions = map(str, fp.read(write_file(table.to_csv())).resolutions)
    expected = "sample, gene and value: sample, gene_id, count (stated; override with "
    assert any(text.startswith(expected) for text in resolutions)


@pytest.mark.parametrize(
    ("proteins", "channels"),
    [("Q9H{:02}4", ["X126", "X127", "X128", "X129"]), ("P{:05}", ["126C", "127N", "127C", "128N"])],
)
def test_accessions_or_channels_determine_orientation(counts, write_file, proteins, channels):
    matrix = pd.DataFrame(counts.to_numpy(), map(proteins.format, range(60)), channels)
    assert_matrix(fp.read(write_file(matrix.to_csv())), matrix)


def test_orange_table_may_have_genes_in_rows(counts, write_file):
    header, rows = counts.to_csv(sep="\t").split("\n", 1)
    text = f"{header}\nstring\tc\tc\tc\tc\nmeta\tarm=a\tarm=a\tarm=b\tarm=b\n{rows}"
    assert_matrix(fp.read(write_file(text, "data.tab")), counts)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<!DOCTYPE html>\n<p>a, b</p>\n", "it is an HTML page"),
        ("No.,Colour,Name,Ct,Conc\n1,,a,22.1,1\n2,,b,22.3,1\n", "a row for each well"),
        ("Well,Well Name,Assay,Ct (dR)\nA1,a,IL6,30.1\nA2,b,IL6,No Ct\n", "a row for each well"),
    ],
)
def test_file_that_is_not_a_matrix_is_rejected_by_cause(write_file, text, message):
    with pytest.raises(fp.DataError, match=message):
        fp.read(write_file(text))


@pytest.mark.parametrize("transpose", [False, True])
def test_gene_table_determines_orientation(counts, write_file, transpose):
    symbols = ["AADAC", "AAK1", "AAMP", "AANAT", "ABAT", "ABCA1", "ABCA2", "ABL1", "HBD", "IL6"]
    matrix = counts[:10].set_axis(symbols)
    assert_matrix(fp.read(write_file((matrix.T if transpose else matrix).to_csv())), matrix)


def test_truncation_after_the_previewed_rows_is_reported(write_file):
    rows = "".join(f"G{n},1,2\n" for n in range(300))
    with pytest.raises(fp.DataError, match=r"line 302 .*may be truncated"):
        fp.read(write_file(f"gene,a,b\n{rows}G300,1"))


def test_row_without_id_and_values_is_excluded(write_file):
    data = fp.read(write_file("sample,TP53,MYC,note\na,1,2,x\nb,3,4,x\n,,,checked\n"))
    assert list(data.expression.index) == ["a", "b"]
    assert "1 row(s) with neither an id nor a value" in " ".join(data.notes)


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize(
    "header",
    ["C#g1,C#g2,cD#kind,mS#sample,i#w", "g1,g2,cD#kind,m#sample,mC#w", "C#g1,C#g2,c#kind,m#id,i#w"],
)
def test_orange_one_row_header_states_roles(write_file, header, separator):
    data = fp.read(write_file(f"{header}\n1,2,ALL,a,9\n3,4,AML,b,8\n".replace(",", separator)))
    assert data.expression.to_dict("index") == {"a": {"g1": 1, "g2": 2}, "b": {"g1": 3, "g2": 4}}
    assert data.labels.tolist() == ["ALL", "AML"]


def test_numbered_sample_ids_are_not_orange_prefixes(counts, write_file):
    matrix = counts.set_axis(["C#1", "C#2", "T#1", "mT#2"], axis=1)
    assert_matrix(fp.read(write_file(matrix.to_csv())), matrix)


def test_patient_column_labels_paired_samples(counts, write_file):
    matrix = counts.set_axis(["P1_pre", "P1_post", "P2_pre", "P2_post"], axis=1)
    sheet = pd.DataFrame({"patient": ["P1", "P2"], "class": ["x", "y"]})
    assert fp.read(write_file(matrix.to_csv()), sheet, "class").labels.tolist() == list("xxyy")
    with pytest.raises(fp.DataError, match="one measure of each sample with columns="):
        fp.read(write_file(matrix.to_csv()), sheet.rename(columns={"patient": "sample"}))


def test_remedies_override_id_column_and_join_column(write_file):
    table = pd.DataFrame({"probe": ["p1", "p2"], "symbol": ["TP53", "MYC"], "a": 1, "b": 2})
    sheet = pd.DataFrame({"sample": ["a", "b"], "file": ["a.bam", "b.bam"]})
    resolutions = fp.read(write_file(table.to_csv(index=False)), sheet).resolutions
    assert all("override" in str(item) for item in resolutions)
    facts = {item.fact: item for item in resolutions}
    assert str(facts["id column"]) == "id column: probe (stated; to override, delete this column)"
    table = table.drop(columns=facts["id column"].value)
    sheet = sheet.drop(columns=facts["join column"].value)
    resolutions = fp.read(write_file(table.to_csv(index=False)), sheet).resolutions
    values = {item.fact: item.value for item in resolutions}
    assert (values["id column"], values["join column"]) == ("symbol", "file")

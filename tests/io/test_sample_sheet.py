import pandas as pd
import pytest

from fuzzyplug.errors import DataError
from fuzzyplug.io.dataset_reader import read


@pytest.fixture
def read_with_sheet(write_file):
    """Return a function that reads a one-gene matrix of ``ids`` with ``sheet``."""

    def read_with_sheet(ids, sheet=None, *args, **options):
        matrix = write_file(f"gene,{ids}\nA{',1' * len(ids.split(','))}\n")
        samples = write_file(sheet, "sheet.txt") if isinstance(sheet, str) else sheet
        return read(matrix, samples, *args, **options)

    return read_with_sheet


def test_join_matches_by_id_and_notes_unmatched_samples(read_with_sheet):
    data = read_with_sheet("a,b,c", "class,id\ny,z\ny,c\nx,a\n", "class")
    assert data.labels.dropna().to_dict() == {"a": "x", "c": "y"}
    assert "1 sample(s) have no row in the sample sheet: b." in data.notes
    assert "1 row(s) of the sample sheet have no sample in the matrix: z." in data.notes


@pytest.mark.parametrize(
    "sheet",
    [
        "Class\nb\ty\na\tx\n",
        "#sample\tclass\nb\ty\na\tx\n",
        "Samples of 2020\n\nsample; CLASS \nb ;y\n;\na; x\n",
        'sample,class,note\nb,y,"two\nlines"\na,x,\n',
        "sample,a,b\nclass,x,y\n",
        "sample,class\na,x\nb,y\na,x\n",
        pd.DataFrame({"class": ["y", "x"]}, ["b", "a"]),
        pd.DataFrame({"class": pd.Categorical(["y", "x"]), "id": ["b", "a"]}),
    ],
)
def test_read_accepts_sheet_layouts(read_with_sheet, sheet):
    assert read_with_sheet("a,b", sheet, "class").labels.to_dict() == {"a": "x", "b": "y"}


def test_headerless_sheet_keeps_its_first_sample(read_with_sheet):
    assert list(read_with_sheet("a,b,c,d", "a,x\nb,x\nc,y\nd,y\n").labels) == list("xxyy")


@pytest.mark.parametrize(
    ("matrix_id", "sheet_id"),
    [
        ("X03.212A", "03-212A"),
        ("/data/wt_1Aligned.sortedByCoord.out.bam", "WT_1"),
        ("GSM1.CEL.gz", "GSM1"),
        ("TCGA-A1-A0SD-01A-11R-A115-07", "TCGA-A1-A0SD-01"),
    ],
)
def test_join_matches_and_notes_id_variants(read_with_sheet, matrix_id, sheet_id):
    data = read_with_sheet(f"{matrix_id},b", f"id,class\nb,y\n{sheet_id},x\n", "class")
    assert data.labels.to_dict() == {matrix_id: "x", "b": "y"}
    assert f"{matrix_id} to {sheet_id}" in " ".join(data.notes)


def test_join_ignores_row_numbers_for_numeric_ids(read_with_sheet):
    data = read_with_sheet("1,2", ",patient,class\n1,2,y\n2,1,x\n", "class")
    assert list(data.labels) == ["x", "y"]


@pytest.mark.parametrize(
    ("ids", "sheet", "options", "message"),
    [
        ("07,007", "id,class\n7,x\n8,y\n", {}, r"sheet\.txt: none of its columns.*007.*7, 8"),
        ("1,2", ",sample,class\n1,p,x\n2,q,y\n", {}, "column 'sample' .* are not the matrix's"),
        ("a,b", "id,class\na,x\na,y\nb,y\n", {}, "disagree for the sample.* a"),
        ("a,a,b", "id,class\na,x\nb,y\n", {}, "more than one sample called a"),
        ("a,b", "id,class\na,x\nb\n", {}, "line 3"),
        ("a,b", "id,class\na,x\nb,y\n", {"label": "clas"}, "label=. Did you mean 'class'"),
        ("a,b", "id,class\na,\nb,NA\n", {"label": "class"}, "empty for every sample"),
        ("a,b", "id,k\na,x\nb,y\n", {"label": "k", "classes": ["z"]}, "no class 'z'.*x, y"),
        ("a,b", None, {"label": "class"}, "samples="),
        ("a,b", None, {"classes": ["x"]}, "label="),
        ("a,b", None, {"group_pattern": "("}, "not a regular expression"),
        ("a,b", None, {"group_pattern": r"\d"}, "matches none of a, b"),
        ("a,b", None, {"samples_in": "top"}, "'rows' or 'columns'"),
        ("a,b", None, {"layer": "counts"}, "does not use layer="),
    ],
)
def test_read_rejects_invalid_sheets_and_options(read_with_sheet, ids, sheet, options, message):
    with pytest.raises(DataError, match=message):
        read_with_sheet(ids, sheet, **options)


def test_read_unifies_class_spellings_and_filters_classes(read_with_sheet):
    sheet = "id,k\na,Luminal A\nb,luminal  a\nc,Luminal A\nd,none\ne,N/A\nf,basal\n"
    data = read_with_sheet("a,b,c,d,e,f", sheet, "k")
    assert data.labels.value_counts().to_dict() == {"Luminal A": 3, "none": 1, "basal": 1}
    assert "'luminal  a' as 'Luminal A'" in " ".join(data.notes)
    data = read_with_sheet("a,b,c,d,e,f", sheet, "k", classes=["luminal a", "basal"])
    assert list(data.labels.dropna().index) == list("abcf")
    assert "classes= left 1 sample(s) unlabelled: none (1)." in data.notes


def test_dash_is_a_class_only_with_a_plus_class(read_with_sheet):
    sheet = "id,er,grade\na,+,2\nb,-,-\n"
    assert list(read_with_sheet("a,b", sheet, "er").labels) == ["+", "-"]
    assert read_with_sheet("a,b", sheet, "grade").labels.count() == 1


def test_label_is_inferred_only_from_a_single_candidate(read_with_sheet):
    sheet = pd.DataFrame({"k": list("xxyy"), "age": [1, 2, 3, 4]}, list("abcd"))
    assert read_with_sheet("a,b,c,d", sheet).labels.name == "k"
    sheet["batch"] = [1, 2, 1, 2]
    assert read_with_sheet("a,b,c,d", sheet).labels is None
    assert read_with_sheet("a,b,c,d", sheet, group="batch").labels.name == "k"


def test_groups_come_from_pattern_column_or_barcodes(read_with_sheet):
    groups = read_with_sheet("03-212A,03-212B,04-1A,x", group_pattern=r"(\d+-\d+)[AB]").groups
    assert list(groups) == ["03-212", "03-212", "04-1", "x (alone)"]
    sheet = "id,tube\na,p1-T\nb,p1-N\n"
    assert list(read_with_sheet("a,b", sheet, group="tube", group_pattern=r"p\d").groups) == [
        "p1",
        "p1",
    ]
    groups = read_with_sheet("TCGA-A1-A0SD-01,TCGA-A1-A0SD-11,TCGA-B2-0001-01").groups
    assert list(groups) == ["TCGA-A1-A0SD", "TCGA-A1-A0SD", "TCGA-B2-0001"]
    assert read_with_sheet("TCGA-A1-A0SD-01,TCGA-B2-0001-01").groups is None


@pytest.mark.parametrize(
    "annotation",
    [
        "ENSG01\tTP53\nENSG02\tA///B\n",
        "name,gene\nTP53,ENSG01.2\nA /// B,ENSG02.9\n---,ENSG03.1\n",
        "#ID = id\nID\tChr\tGene Symbol\tNote\nENSG02\t1\tA///B\nENSG01\t2\tTP53\tx\nENSG03\t3\n",
        "ID\tn\tgene_assignment\nENSG01\t1\tN // TP53 // x /// M // TP53 // y\nENSG02\t1\tA///B\n",
    ],
)
def test_read_accepts_annotation_layouts(write_file, annotation):
    matrix = write_file("gene,a\nENSG01.5,1\nENSG02.1,2\nENSG03.1,3\n")
    symbols = read(matrix, annotation=write_file(annotation, "genes.txt")).symbols
    assert symbols.to_dict() == {"ENSG01.5": "TP53", "ENSG02.1": "A /// B"}


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        ("id,symbol\nB,x\n", "not those of the matrix"),
        ("id,x,y\nA,1,2\n", "contains gene symbols"),
        ("id,symbol\n", "no table of genes"),
    ],
)
def test_read_rejects_unusable_annotation(read_with_sheet, write_file, annotation, message):
    with pytest.raises(DataError, match=rf"genes\.txt: .*{message}"):
        read_with_sheet("a,b", annotation=write_file(annotation, "genes.txt"))


def test_join_ignores_rows_of_other_samples_of_the_patient(read_with_sheet):
    sheet = "PATIENT_ID,SAMPLE_ID,class\nTCGA-A1-0001,TCGA-A1-0001-01,tumour\n"
    sheet += "TCGA-A1-0002,TCGA-A1-0002-01,tumour\n"
    data = read_with_sheet("TCGA-A1-0001-01,TCGA-A1-0002-11", sheet, "class")
    assert data.labels.dropna().to_dict() == {"TCGA-A1-0001-01": "tumour"}


@pytest.mark.parametrize("header", ["No,Sample", "No,array code", "patient,sample", ",id"])
def test_join_ignores_serial_number_columns(read_with_sheet, header):
    sheet = f"{header},class\n1,3,y\n2,1,x\n3,2,x\n"
    assert read_with_sheet("1,2,3", sheet, "class").labels.tolist() == ["x", "x", "y"]


def test_join_rejects_conflicting_id_columns(read_with_sheet):
    with pytest.raises(DataError, match="'slide', 'lane' all match"):
        read_with_sheet("1,2,3", "slide,lane,class\n2,3,y\n1,1,x\n3,2,x\n", "class")


def test_gdc_missing_value_markers_are_not_classes(read_with_sheet):
    data = read_with_sheet("a,b,c", "id,class\na,'--\nb,Not Reported\nc,x\n", "class")
    assert data.labels.dropna().tolist() == ["x"]


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    "template",
    [
        "{}Aligned.sortedByCoord.out",
        "{}.markdup.sorted.bam",
        "{}.genes.results",
        "run7_{}_ReadsPerGene.out.tab",
        "results/{}/quant.sf",
    ],
)
@pytest.mark.parametrize("ids", [["a", "ab", "b"], ["S1", "S10", "S1_2"]])
def test_join_ignores_common_prefixes_and_suffixes(write_file, ids, template, reverse):
    sides = [ids, [template.format(name) for name in ids]][:: -1 if reverse else 1]
    matrix = write_file(f",{','.join(sides[1])}\nfoo,1,2,3\nbar,4,5,6\n")
    sheet = pd.DataFrame({"id": sides[0], "class": list("xyz")})[::-1]
    assert read(matrix, sheet, "class").labels.tolist() == list("xyz")


def test_join_finds_unique_id_substrings(read_with_sheet):
    data = read_with_sheet("GSM7_liver.CEL,GSM71_lung_2.CEL", "id,k\nGSM71,y\nGSM7,x\n", "k")
    assert data.labels.tolist() == ["x", "y"]
    data = read_with_sheet("run_2.out,run_1.out", "sample,k\n1,y\n2,x\n", "k")
    assert data.labels.tolist() == ["x", "y"]


@pytest.mark.parametrize(
    ("ids", "sheet"),
    [
        ("P1_T,P1_N,P2_T", "id,k\nP1,x\nP2,y\n"),
        ("P1_T,P2_T", "id,k\nP1_N,x\nP2_N,y\n"),
        ("case_1,ctrl_2", "id,k\n1,x\n2,y\n"),
        ("run_1,run_2", "no,id,k\n1,p,x\n2,q,y\n"),
    ],
)
def test_join_rejects_ambiguous_id_substrings(read_with_sheet, ids, sheet):
    with pytest.raises(DataError, match="none of its columns"):
        read_with_sheet(ids, sheet, "k")


def test_join_merges_rows_of_sequencing_lanes(read_with_sheet):
    sheet = "sample,k,lane\na,x,1\nb,y,1\na,X,2\nb,,2\n"
    assert read_with_sheet("a,b", sheet, "k").labels.to_dict() == {"a": "x", "b": "y"}
    with pytest.raises(DataError, match=r"disagree.*'lane'"):
        read_with_sheet("a,b", sheet, "k", cohort="lane")


def test_join_leaves_tcga_normal_tissue_unlabelled(read_with_sheet):
    sheet = "patient,stage\nTCGA-A1-0001,I\nTCGA-A1-0002,III\n"
    data = read_with_sheet("TCGA-A1-0001-01A,TCGA-A1-0001-11A,TCGA-A1-0002-06A", sheet, "stage")
    assert data.labels.fillna("").tolist() == ["I", "", "III"]
    assert "normal tissue are unlabelled" in " ".join(data.notes)
    assert read_with_sheet("TCGA-A1-0001-11A,TCGA-A1-0002-11A", sheet, "stage").labels.count() == 2


@pytest.fixture
def read_with_labels(read_with_sheet):
    def read_with_labels(cells, **options):
        ids = [f"s{index}" for index in range(len(cells))]
        sheet = "id,k\n" + "".join(f"{a},{b}\n" for a, b in zip(ids, cells, strict=True))
        return read_with_sheet(",".join(ids), sheet, "k", **options)

    return read_with_labels


@pytest.mark.parametrize("classes", ["WT null mutant", "++ - +++", "- 1+ 2+", "TT Tt tt", "3 7"])
def test_classes_resembling_missing_values_or_variants_are_kept(read_with_labels, classes):
    assert read_with_labels(classes.split() * 2).labels.tolist() == classes.split() * 2


@pytest.mark.parametrize("marker", ["NA", "null", "Unknown", "[Pending]", "[Discrepancy]", "#REF!"])
def test_missing_value_marker_is_a_class_only_if_listed(read_with_labels, marker):
    cells = ["EA", marker, "PGA"] * 2
    data = read_with_labels(cells)
    assert set(data.labels.dropna()) == {"EA", "PGA"}
    assert f"classes=['EA', 'PGA', {marker!r}]" in " ".join(data.notes)
    assert read_with_labels(cells, classes=["EA", "PGA", marker]).labels.tolist() == cells


def test_read_rejects_continuous_labels_and_accepts_class_codes(read_with_labels):
    for ages in ([31, 45, 52, 52, 60, 67, 71, 80], [*range(40, 70)] * 3 + [91]):
        with pytest.raises(DataError, match="'k' is numeric"):
            read_with_labels(ages)
    assert read_with_labels([*range(1, 34)] * 2 + [1]).labels.nunique() == 33


def test_cohorts_come_from_a_column(read_with_sheet):
    data = read_with_sheet(
        "a,b,c,d", "id,k,site\na,x,Rome\nb,x,rome\nc,y,Oslo\nd,y,Oslo\n", cohort="site"
    )
    assert (data.labels.name, data.groups) == ("k", None)
    assert data.cohorts.tolist() == ["Rome", "Rome", "Oslo", "Oslo"]


def test_error_messages_contain_no_escape_sequences(read_with_sheet):
    with pytest.raises(DataError, match=r"Choose from: id, red\.") as error:
        read_with_sheet("a,b", "id,\x1b[31mred\na,x\nb,y\n", "k")
    assert "\x1b" not in str(error.value)


@pytest.mark.parametrize(
    "annotation",
    [
        "probe\tsymbol\n1_AT\tABC1\n2_AT\tXYZ\n",
        "#id\tgene\tchrom\tchromStart\tstrand\n1_at\tABC1\tchr1\t5\t+\n2_at\tXYZ\tchr2\t9\t-\n",
        "Name\tDescription\tn\n1_at\tABC1\t1\n2_at\tXYZ\t2\n",
        "id\tfeature_name\tfeature_type\n1_at\tABC1\tgene\n2_at\tXYZ\tgene\n",
    ],
)
def test_read_finds_the_symbol_column(write_file, annotation):
    data = read(
        write_file("gene,a\n1_at,1\n2_at,2\n"), annotation=write_file(annotation, "genes.txt")
    )
    assert data.symbols.to_dict() == {"1_at": "ABC1", "2_at": "XYZ"}


def test_description_column_is_used_only_if_it_contains_symbols(write_file):
    text = "Name,Description,a,b\nENSG000001,{},1,2\nENSG000002,{},3,4\n"
    assert read(write_file(text.format("ABC1", "XYZ"))).symbols.tolist() == ["ABC1", "XYZ"]
    assert read(write_file(text.format("a kinase", "ligase"))).symbols is None

import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp
from fuzzyplug.data.genes import lookup_symbols, match_genes
from fuzzyplug.data.genes.table import load_human_genes

TP53, EGFR, CXCL8 = "ENSG00000141510", "ENSG00000146648", "ENSG00000169429"
ID_SYSTEMS = {
    "symbols": ["TP53", "EGFR", "CXCL8"],
    "former": ["TP53", "ERBB1", "IL8"],
    "ensembl": [f"{TP53}.4", EGFR, CXCL8],
    "entrez": [7157, 1956, 3576],
    "tcga": ["TP53|7157", "EGFR|1956", "IL8|3576"],
    "tcga through R": ["TP53.7157", "EGFR.1956", "IL8.3576"],
    "both": [f"{TP53}_TP53", f"{EGFR}_EGFR", f"{CXCL8}_IL8"],
}


def match_ids(requested, available, *symbols):
    symbols = [None if mapping is None else pd.Series(mapping) for mapping in symbols]
    columns = match_genes(pd.Index(requested), pd.Index(available), *symbols).columns
    return [[available[index] for index in indices] for indices in columns]


@pytest.fixture(scope="module")
def entrez():
    """Every tenth Entrez id below 300,000."""
    return [gene for gene in load_human_genes().symbol_by_entrez if gene < 300_000][::10]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Abc1x", "ABC1X"),
        ("ENSMUSG00000059552.3", "ENSMUSG00000059552.14"),
        ("ENSMUSG00000059552", "ENSMUSG00000059552.14_Trp53"),
        ("Trp53", "ENSMUSG00000059552_Trp53"),
        ("Trp53", "Trp53|22059"),
        ("22059", "Trp53 (22059)"),
        ("Trp53 (22059)", "Trp53..22059."),
        ("H2-Ab1", "H2.Ab1"),
        ("1007_s_at", "X1007_s_at"),
        (22059, "22059"),
        (22059.0, "X22059"),
    ],
)
def test_match_handles_spelling_variants_without_the_gene_table(first, second, monkeypatch):
    monkeypatch.setattr("fuzzyplug.data.genes.matching.resolve_identities", None)
    assert match_ids([first], ["other", second]) == [[second]]
    assert match_ids([second], ["other", first]) == [[first]]


def test_match_requires_a_unique_unused_spelling_variant():
    assert match_ids(["ab-c"], ["AB.C", "ab_c"]) == [[]]
    assert match_ids(["ab-c", "ab.c"], ["ab.c"]) == [[], ["ab.c"]]
    assert match_ids(["ab-c", "ab.c"], ["AB_C"]) == [[], []]


@pytest.mark.parametrize("requested_system", ID_SYSTEMS)
@pytest.mark.parametrize("available_system", ID_SYSTEMS)
def test_match_converts_between_id_systems(requested_system, available_system):
    available = ID_SYSTEMS[available_system]
    assert match_ids(ID_SYSTEMS[requested_system], available[::-1]) == [
        [gene] for gene in available
    ]


def test_match_handles_a_matrix_of_entrez_ids(entrez):
    symbols = lookup_symbols(pd.Index(entrez))
    assert symbols[1] == "A1BG"
    assert match_ids(symbols.tolist()[:40], entrez) == [[gene] for gene in entrez[:40]]
    assert match_ids(entrez[::50], symbols.tolist()) == [[gene] for gene in symbols[::50]]


@pytest.mark.parametrize("template", ["{}", "V{}", "row{}", "X{}", "f{}", "C{}"])
def test_match_ignores_positional_ids(template):
    positions = [template.format(k) for k in range(1, 8000)]
    for genes in (["TP53", "f2", "c3"][:: 2 if template == "f{}" else 1], ID_SYSTEMS["entrez"]):
        assert not any(match_ids(genes, positions))
        assert not any(match_ids(positions, genes))
    assert lookup_symbols(pd.Index(positions)).empty


def test_match_does_not_treat_positions_or_clones_as_entrez(entrez):
    symbols = list(load_human_genes().symbol_by_entrez.values())[:12000]
    rng = np.random.default_rng(0)
    assert not any(match_ids([2, 9, 10, 12, 13], symbols))
    assert not any(match_ids(["f2", "f3", "f40", "f77"], ["ENSG00000180210", TP53]))
    assert not any(match_ids(rng.choice(5000, 60, replace=False).tolist(), symbols))
    clones = rng.choice(60000, 3000, replace=False).tolist()
    assert not any(match_ids(symbols[:500], clones))
    assert not any(match_ids(clones, [f"name{k}x|{gene}" for k, gene in enumerate(entrez)]))
    assert lookup_symbols(pd.Index(clones)).empty


def test_match_ignores_missing_ids_and_symbols():
    assert match_ids(["row2", "TP53"], ["TP53", "row2"]) == [[], ["TP53"]]
    assert match_ids(["row2"], ["row1", "row2"]) == [["row2"]]
    assert not any(match_ids(["", "NA", np.nan, "v3"], ["NA", "", np.nan, "V3"]))
    assert not any(match_ids(["a", "b"], ["c", "d"], {"a": "NA", "b": ""}, {"c": "NA", "d": "---"}))


def test_match_ignores_ambiguous_aliases():
    assert match_ids(["CDKN2A", "NXF1"], ["p16", "TAP"]) == [[], []]  # each names several genes
    assert match_ids(["NRAS", "NAT1"], ["KRAS", "EIF4G2"]) == [[], []]  # NAT1 is an alias of EIF4G2
    assert match_ids(["CXCL8", "IL8"], ["IL8"]) == [[], ["IL8"]]
    assert match_ids([CXCL8], ["IL8", "CXCL8"]) == [["CXCL8"]]
    assert match_ids([CXCL8], ["IL8", "MDNCF"]) == [[]]


def test_match_resolves_probes_through_annotations():
    probes = {"1_at": "IL8", "2_at": "TP53", "3_at": "CXCL8", "4_at": "TP53 /// EGFR", "5": "Xy9z"}
    assert match_ids([CXCL8, "EGFR", "xy9z"], list(probes), None, probes) == [
        ["1_at", "3_at"],
        [],
        ["5"],
    ]
    assert match_ids(["1_at", "3_at"], [TP53, CXCL8], probes) == [[CXCL8], [CXCL8]]
    assert match_ids(["ILMN_1"], list(probes), {"ILMN_1": "TP53"}, probes) == [["2_at"]]


def test_match_does_not_substitute_probes_or_loci_on_the_same_platform():
    probes = {"1_at": "CXCL8", "2_at": "TP53", "3_at": "CXCL8"}
    remaining = {"2_at": "TP53", "3_at": "CXCL8"}
    assert match_ids(["1_at", "2_at"], list(remaining), probes, remaining) == [[], ["2_at"]]
    assert match_ids(["1_at"], list(remaining), probes, probes) == [[]]
    first, second, *_ = (
        k for k, gene in load_human_genes().entrez_by_ensembl.items() if gene == 3106
    )
    assert match_ids([first.upper()], [second.upper()]) == [[]]
    first, second = "ENSG00000999991", "ENSG00000999992"
    assert match_ids([first], [second], {first: "Y_RNA"}, {second: "Y_RNA"}) == [[]]


def test_matching_extracts_values_and_reports_notes():
    available, symbols = pd.Index(["p", "q", "hla.b", "MYC"]), pd.Series({"p": "TP53", "q": "TP53"})
    matching = match_genes(
        pd.Index(["MYC", "TP53", "EGFR", "HLA-B"]), available, available_symbols=symbols
    )
    X = np.array([[1, 3, 5, 6], [np.nan, 4, 7, 8], [np.nan, np.nan, 0, 0]])
    expected = [[6, 2, np.nan, 5], [8, 4, np.nan, 7], [0, np.nan, np.nan, 0]]
    np.testing.assert_array_equal(matching.extract_values(X), expected)
    np.testing.assert_array_equal(matching.extract_values(X[:1]), expected[:1])
    assert matching.matched_mask.tolist() == [True, True, False, True]
    assert matching.notes == (
        "Found 1 gene under another spelling: HLA-B as hla.b.",
        "Found 1 gene under another id or symbol: TP53 as p and q.",
        "Averaged multiple columns for TP53.",
    )
    assert np.isnan(match_genes(pd.Index(["EGFR"]), available).extract_values(X)).all()


def test_match_handles_real_ids(shared, real):
    directory = shared / "cases" / "r_mangled_genes"
    train, new = (fp.read(directory / name).expression.columns for name in ("train.tsv", "new.tsv"))
    assert match_genes(train, new).columns == tuple((k,) for k in range(len(train)))
    assert lookup_symbols(real("khan").expression.columns).empty  # IMAGE clones
    assert lookup_symbols(real("hapmap_rnaseq").expression.columns)["ENSG00000129824"] == "RPS4Y1"

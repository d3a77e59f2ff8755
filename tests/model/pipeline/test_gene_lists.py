"""Candidates, and excluded, forced and reference genes."""

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import FunctionTransformer

import fuzzyplug as fp
from tests import factories

DATA = factories.simulate_dataset(n_genes=60, effect_size=6)
MARKERS = ["g0", "g1", "g2", "g3"]


def test_excluded_and_forced_genes_apply_to_every_fold():
    result = factories.build_study(exclude=MARKERS, force=["g50"]).run(DATA)
    assert result.estimate.value < 0.8
    assert result.panel.loc["g50", "frequency"] == 1
    assert not set(MARKERS) & {*result.model.genes_, *result.model.reference_genes_}


def test_candidates_restrict_reference_genes():
    allowed = ["g0", "g2", *(f"g{k}" for k in range(30, 60))]
    model = factories.build_study(candidates=allowed).run(DATA).model
    assert model.reference_genes_
    assert {*model.genes_, *model.reference_genes_} <= set(allowed)


@pytest.mark.parametrize(
    "text",
    ["g1\ng7\nG8\n", "Gene\r\ng1\r\n\r\ng7\r\ng8", "g1,g7,g8", "gene;logFC\ng1;2\ng7;1\ng8;-1\n"],
)
def test_gene_list_is_read_from_file(tmp_path, text):
    (tmp_path / "genes.txt").write_text(text)
    study = factories.build_study(force=tmp_path / "genes.txt", n_genes=2)
    assert study.run(DATA).model.genes_ == ["g1", "g7", "g8"]


def test_candidates_accept_dataset_or_matrix_file(tmp_path):
    other = fp.Dataset(DATA.expression.iloc[:, 2:40], DATA.labels)
    path = factories.write_files(tmp_path, other)[0]
    for candidates in (other, other.expression, path, str(path)):
        assert list(fp.Study(candidates=candidates).candidates) == other.expression.columns.tolist()


def test_gene_lists_accept_symbols():
    data = attrs.evolve(DATA, symbols=pd.Series({"g40": "ESR1", "g41": "ACTB"}))
    model = factories.build_study(force="ESR1", reference_genes="ACTB,g42").run(data).model
    assert ("g40" in model.genes_, model.reference_genes_) == (True, ["g41", "g42"])


def test_housekeeping_genes_become_reference_genes():
    data = attrs.evolve(DATA, housekeeping=("g58", "g59"))
    assert factories.build_study().run(data).model.reference_genes_ == ["g58", "g59"]


def test_low_count_gene_is_excluded_from_panel():
    X, y = factories.simulate_matrix((20, 20), 300, effect_size=0)
    counts = np.random.default_rng(0).poisson(2**X)
    counts[:, 0] = y * np.random.default_rng(1).integers(1, 3, 40)
    assert 0 not in fp.SignatureClassifier(n_genes=5).fit(counts, y).genes_
    assert (
        0 in fp.SignatureClassifier(FunctionTransformer(np.log1p), n_genes=5).fit(counts, y).genes_
    )


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"force": ["g1", "nothing"]}, "does not have nothing"),
        ({"candidates": ["a", "b"]}, "none of the genes of candidates="),
        ({"force": ["g1"], "exclude": ["g1"]}, "force= and exclude= both name g1"),
        ({"candidates": ["g1"], "exclude": ["g1"]}, "leave no gene"),
        ({"exclude": "absent.txt"}, "no such file"),
    ],
)
def test_invalid_gene_list_is_rejected(lists, message):
    with pytest.raises(fp.FuzzyplugError, match=message):
        factories.build_study(**lists).run(DATA)


def test_unnamed_rows_and_spike_ins_are_excluded():
    spike_ins = pd.DataFrame(np.random.default_rng(0).normal(12, 0.01, (24, 3)), DATA.labels.index)
    X = DATA.expression.add_prefix("GENE").rename(columns={"GENEg0": "row1"})
    model = (
        factories.build_study(n_genes=10)
        .run(fp.Dataset(X.join(spike_ins.add_prefix("ERCC-0")), DATA.labels))
        .model
    )
    assert "row1" not in model.genes_
    assert not any(gene.startswith("ERCC") for gene in model.reference_genes_)

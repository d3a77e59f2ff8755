"""Published values for the real data sets."""

import numpy as np
import pytest

import fuzzyplug as fp
from tests.benchmarks.published import TABLE_3

load = fp.default_registry().load


@pytest.fixture
def leukemia(real):
    data = real("leukemia")
    return data.expression.to_numpy(), data.labels.to_numpy(), data.samples["split"] == "train"


def test_dudoit_filter_keeps_published_gene_counts(leukemia):
    X, _, train = leukemia
    assert fp.DudoitNormalizer().fit(X).kept_.sum() == 3571
    assert fp.DudoitNormalizer().fit(X[train]).kept_.sum() == 3051


def test_snr_matches_published_scores(real, leukemia):
    X, y, train = leukemia
    scores = load("filter", "snr")(X[train], y[train])
    best = np.argsort(-scores)[:3]
    assert real("leukemia").expression.columns[best].tolist() == [
        "M55150_at",
        "U50136_rna1_at",
        "X95735_at",
    ]
    assert scores[best].round(3).tolist() == [1.468, 1.422, 1.406]


def test_bw_ranks_table_3_in_published_order(leukemia):
    X, y, _ = leukemia
    ranks = np.argsort(-load("filter", "bw")(X, y)).argsort()[TABLE_3]
    assert (np.diff(ranks) > 0).all()
    assert ranks.max() < 45
    assert (ranks < 30).sum() == 21


def test_cosine_grouping_recovers_most_of_table_3(leukemia):
    X, y, _ = leukemia
    model = fp.SignatureClassifier(
        "none", redundancy={"name": "cosine", "n_groups": 1360}, filter="bw", n_genes=30
    )
    assert np.isin(model.fit(X, y).genes_, TABLE_3).sum() >= 19


def test_residual_grouping_keeps_accuracy_with_five_samples_per_class(leukemia):
    X, y, _ = leukemia
    rng, losses = np.random.default_rng(0), []
    for _ in range(20):
        train = np.concatenate(
            [rng.choice(np.flatnonzero(y == c), 5, False) for c in sorted(set(y))]
        )
        test = np.setdiff1d(np.arange(len(y)), train)
        models = [fp.SignatureClassifier(redundancy=r, n_genes=20) for r in ("none", "residual")]
        losses.append(
            np.subtract(*(m.fit(X[train], y[train]).score(X[test], y[test]) for m in models))
        )
    assert np.mean(losses) <= 0.02

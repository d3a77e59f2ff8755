import numpy as np
import pytest
from hypothesis import given
from scipy import stats
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score

import fuzzyplug as fp
from fuzzyplug.testing import labelled_matrices
from tests import factories, naive

load_component = fp.default_registry().load
SCORERS = [
    (kind, name) for kind in ("criterion", "filter") for name in fp.default_registry().names(kind)
]
ONE_VS_REST_REFERENCES = {
    ("filter", "t"): lambda x, in_class: abs(
        stats.ttest_ind(x[in_class], x[~in_class], equal_var=False)[0]
    ),
    ("filter", "wilcoxon"): lambda x, in_class: stats.kruskal(x[in_class], x[~in_class])[0] ** 0.5,
    ("filter", "snr"): naive.compute_snr,
    ("criterion", "snr"): naive.compute_snr,
    ("criterion", "kendall"): lambda x, in_class: abs(stats.kendalltau(x, in_class)[0]),
}


@pytest.fixture(params=[(9, 14), (8, 6, 11, 5)], ids=["two classes", "four classes"])
def data_with_ties(request):
    X, y = factories.simulate_matrix(request.param, 25, effect_size=2)
    return X.round(1), y


@pytest.mark.parametrize(("kind", "name"), ONE_VS_REST_REFERENCES)
def test_one_vs_rest_scores_match_reference(kind, name, data_with_ties):
    X, y = data_with_ties
    expected = np.array(
        [[ONE_VS_REST_REFERENCES[kind, name](x, y == c) for x in X.T] for c in np.unique(y)]
    )
    scores = load_component(kind, name)(X, y)
    if kind == "criterion" or len(expected) == 2:
        np.testing.assert_allclose(scores, expected.max(axis=0), atol=1e-9)
    else:  # the class rankings are interleaved
        assert set(np.argsort(-scores)[:4]) == set(expected.argmax(axis=1))


def test_bw_equals_rescaled_f_statistic(data_with_ties):
    X, y = data_with_ties
    class_count = len(set(y))
    np.testing.assert_allclose(
        load_component("filter", "bw")(X, y) * (len(y) - class_count) / (class_count - 1),
        f_classif(X, y)[0],
    )


def test_mi_matches_naive_implementation(data_with_ties):
    X, y = data_with_ties
    np.testing.assert_allclose(
        load_component("criterion", "mi")(X, y),
        [naive.compute_mutual_information(x, y) for x in X.T],
    )


def test_mi_binned_detects_non_monotone_dependence():
    X, y = factories.simulate_matrix((8, 7, 9), 10)
    X[:, 0] = np.arange(24)
    expected = [mutual_info_score(y, x.argsort().argsort() // 8) / np.log(2) for x in X.T]
    np.testing.assert_allclose(load_component("criterion", "mi-binned")(X, y), expected)
    is_middle_tertile = np.arange(24) // 8 == 1
    assert (
        load_component("criterion", "mi-binned")(X, is_middle_tertile)[0]
        > 0.9
        > 0.01
        > load_component("criterion", "mi")(X, is_middle_tertile)[0]
    )


def test_svm_rfe_order_matches_naive_implementation(data_with_ties):
    assert load_component("filter", "svm-rfe")(
        *data_with_ties
    ).argsort().tolist() == naive.run_svm_rfe(*data_with_ties)


@pytest.mark.parametrize("step", [7, 0.5])
def test_svm_rfe_with_large_step_ranks_markers_first(step):
    scores = load_component("filter", "svm-rfe")(
        *factories.simulate_matrix(n_genes=200, effect_size=5), step=step
    )
    assert sorted(scores) == list(range(1, 201))
    assert set(np.argsort(-scores)[:8]) >= {0, 1, 2, 3}


def test_lda_rfe_prefers_independent_gene_to_duplicates():
    X, y = factories.simulate_matrix((30, 30), 300, effect_size=2.5, markers=1)
    X[:, 0] += 0.3 * (y == 0)
    X[:, 2:8] = X[:, [0]] + np.random.default_rng(1).normal(0, 0.05, (60, 6))
    assert 1 not in np.argsort(-load_component("filter", "t")(X, y))[:3]
    assert 1 in np.argsort(-load_component("filter", "lda-rfe")(X, y))[:3]


def test_lda_rfe_favors_least_separated_class_pair():
    X, y = factories.simulate_matrix((20, 20, 20), 300, effect_size=0)
    X[y == 0, :40] += 4
    X[y == 1, 40:44] += 1
    assert (
        np.isin(np.argsort(-load_component("filter", "lda-rfe")(X, y))[:6], range(40, 44)).sum()
        >= 3
    )


@pytest.mark.parametrize(("kind", "name"), SCORERS)
@given(labelled_matrices())
def test_scorer_ranks_constant_gene_last(kind, name, data):
    X, y = data
    scores = load_component(kind, name)(np.column_stack([np.full(len(y), 0.1), X]), y)
    assert np.isfinite(scores).all()
    assert scores[0] < scores[1:].min()


def test_lda_rfe_skips_suppressor_gene():
    rng = np.random.default_rng(0)
    y, shared_noise = np.arange(2000) % 2, rng.normal(size=2000)
    X = rng.normal(size=(2000, 5)) * [0.2, 0.2, 1, 1, 1] + np.outer(y, [2, 0.6, 0.5, 0, 0])
    X[:, :2] += shared_noise[:, None]
    assert np.argsort(-load_component("filter", "lda-rfe")(X, y, shrinkage=0.01))[:2].tolist() == [
        0,
        2,
    ]


def test_lda_rfe_selects_markers_for_all_of_30_classes():
    X, y = factories.simulate_matrix((20,) * 30, 1500, effect_size=3, markers=4)
    assert set(np.argsort(-load_component("filter", "lda-rfe")(X, y))[:120] // 4) >= set(range(30))

import numpy as np
import pytest

import fuzzyplug as fp
from tests import factories


def make_data_with_duplicates(noise=(0.1, 0.2)):
    """Return 12 genes, then two noisy duplicates of gene 0 and a constant gene."""
    X, y = factories.simulate_matrix((20, 20), 12, effect_size=8)
    rng = np.random.default_rng(1)
    return np.column_stack([X, *(X[:, 0] + rng.normal(0, s, 40) for s in noise), np.ones(40)]), y


def test_reducer_groups_duplicates_but_not_independent_markers():
    X, y = make_data_with_duplicates()
    assert np.corrcoef(X[:, 0], X[:, 1])[0, 1] > 0.9
    reducer = fp.RedundancyReducer().fit(X, y)
    assert len(set(reducer.groups_[[0, 12, 13]])) == 1
    assert reducer.groups_[1] == 1
    assert reducer.transform(X).shape[1] == 12  # the constant gene is dropped too


def test_reducer_selects_representative_by_criterion():
    X, y = make_data_with_duplicates()
    reducer = fp.RedundancyReducer(criterion=lambda X, y: np.arange(X.shape[1])).fit(X, y)
    assert reducer.groups_[0] == 13


def test_auto_alpha_exceeds_chance_correlation_for_few_samples():
    X, y = factories.simulate_matrix((5, 5), 2000, effect_size=0)
    reducer = fp.RedundancyReducer().fit(X, y)
    assert reducer.alpha_ > 0.9
    assert reducer.get_support().sum() >= 1990


def test_reducer_keeps_uncorrelated_ends_of_a_chain():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], 100)
    angles = np.linspace(0, np.pi / 2, 7)
    X = rng.normal(size=(200, 2)) @ [np.cos(angles), np.sin(angles)] + 3 * y[:, None]
    reducer = fp.RedundancyReducer().fit(X, y)
    assert reducer.groups_[0] != reducer.groups_[-1]
    assert reducer.get_support().sum() < 7


def test_substitutes_exclude_anticorrelated_genes():
    X, y = make_data_with_duplicates()
    X[:, 13] = 20 - X[:, 13]
    model = fp.SignatureClassifier(n_genes=5, filter="t").fit(X, y)
    groups = {frozenset([gene, *others]) for gene, others in model.substitutes_.items() if others}
    assert groups == {frozenset([0, 12])}


@pytest.mark.parametrize("similarity", ["residual", "cosine"])
def test_n_groups_sets_number_of_kept_genes(similarity):
    X, y = factories.simulate_matrix(n_genes=500)
    assert fp.RedundancyReducer(similarity, n_groups=37).fit_transform(X, y).shape == (24, 37)

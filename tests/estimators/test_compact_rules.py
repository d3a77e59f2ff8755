"""The default rules describe their classes accurately, and have no unnecessary conditions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fuzzyplug as fp
from tests import factories, naive


@st.composite
def draw_cohort(draw):
    """Draw classes of varying size, mean, variance and effect size, with one latent factor."""
    sizes = draw(st.lists(st.integers(2, 25), min_size=2, max_size=5))
    n_genes, effect_size = draw(st.integers(1, 12)), draw(st.sampled_from([0, 0.5, 1, 3]))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    y, shape = np.repeat(np.arange(len(sizes)), sizes), (len(sizes), n_genes)
    X = rng.normal(effect_size * rng.normal(size=shape)[y], rng.lognormal(0, 0.5, shape)[y])
    return X + np.outer(rng.normal(size=len(y)), rng.normal(size=n_genes)), y


def average_by_class(values, y):
    return np.array([values[y == code].mean(axis=0) for code in range(y.max() + 1)])


def make_subtypes(n=30, n_genes=10, shift=4, markers=3, seed=0):
    """Simulate class 1 as two subtypes, with markers shifted up and down from class 0."""
    y, X = np.repeat([0, 1], n), np.random.default_rng(seed).normal(8, 1, (2 * n, n_genes))
    X[:, -markers:] += (shift * y * (-1) ** np.arange(2 * n))[:, None]
    return X, y


@settings(max_examples=300)
@given(draw_cohort())
def test_rule_coverage_is_highest_in_its_class(cohort):
    X, y = cohort
    rules = fp.FuzzySVC().fit_checked(X, y).rules_
    firing = rules.firing(X)
    for rule, rule_class in enumerate(rules.owners):
        coverage = average_by_class(firing.argmax(axis=1) == rule, y)
        assert coverage[rule_class] == coverage.max()


@settings(max_examples=300)
@given(draw_cohort())
def test_rule_terms_and_centres_match_class_means(cohort):
    X, y = cohort
    rules = fp.FuzzySVC(rules_per_class=1).fit_checked(X, y).rules_
    means = average_by_class(X, y)
    assert (average_by_class(rules.firing(X), y).argmax(axis=0) == rules.owners).all()
    np.testing.assert_allclose(rules.centres, means[rules.owners], atol=1e-9)
    effects = means[rules.owners] - means.mean(axis=0)
    assert (effects[rules.stated & (rules.terms == "HIGH")] > 0).all()
    assert (effects[rules.stated & (rules.terms == "LOW")] < 0).all()
    assert (rules.shares[rules.stated] > 0).all()


@pytest.mark.parametrize("sizes", [(40, 25), (40, 25, 30)])
def test_class_scores_match_naive_implementation(sizes):
    y, rng = np.repeat(np.arange(len(sizes)), sizes), np.random.default_rng(0)
    X = (rng.normal(size=(len(y), 3)) + np.eye(3)[y] * [4, 5, 6])[:, : len(sizes)]
    X *= [1, 3, 0.5][: len(sizes)]
    X_test = X[::7] * 0.9
    np.testing.assert_allclose(
        fp.FuzzySVC().fit(X, y).class_scores(X_test),
        naive.compute_compact_scores(X, y, X_test),
        atol=0.02,
    )


def test_memberships_separate_classes_with_many_genes():
    X, y = factories.simulate_matrix((40, 40), 50, effect_size=1.5, markers=25)
    rules = fp.FuzzySVC().fit(X, y).rules_
    for rule, rule_class in enumerate(rules.owners):
        memberships = average_by_class(rules.memberships(X, rule), y)[:, rules.stated[rule]]
        assert memberships[rule_class].min() > 0.6 > 0.45 > memberships[1 - rule_class].max()


def test_rules_omit_uninformative_genes():
    X, y = factories.simulate_matrix((30, 30), 24, effect_size=2)
    X[:, 4:] += (
        0.05 * y[:, None] - average_by_class(X, y)[y, 4:]
    )  # a mean difference far below the noise
    assert fp.FuzzySVC().fit(X, y).rules_.stated.nonzero()[1].tolist() == [0, 1, 2, 3] * 2


@pytest.mark.parametrize(("n_genes", "expected_count"), [(80, 80), (400, 150)])
def test_condition_count_is_capped_at_150(n_genes, expected_count):
    X, y = factories.simulate_matrix((40, 40), n_genes, effect_size=1.5, markers=n_genes // 2)
    assert fp.FuzzySVC().fit(X, y).rules_.stated.sum(axis=1).tolist() == [expected_count] * 2


def test_intermediate_class_gets_medium_term():
    y = np.repeat([0, 1, 2], 20)
    X = np.random.default_rng(0).normal(4 * y[:, None], 1, (60, 3))
    model = fp.FuzzySVC().fit(X, y)
    assert model.rules_.terms[:, 0].tolist() == ["LOW", "MEDIUM", "HIGH"]
    assert model.score(X, y) > 0.95


def test_rules_tolerate_outlying_gene_and_do_not_fire_for_outlying_sample():
    X, y = factories.simulate_matrix(n_genes=10, markers=5)
    model = fp.FuzzySVC().fit(X, y)
    assert model.score(X + 100 * (np.arange(10) == 0), y) == 1
    assert (model.rules_.deciding(model.rules_.firing(X + 100), y) == 0).all()


def test_class_weight_shifts_decision_boundary():
    X, y = factories.simulate_matrix((60, 15), 4, effect_size=0.7)
    weights = [None, "balanced", {1: 30}]
    positive_counts = [fp.FuzzySVC(class_weight=w).fit(X, y).predict(X).sum() for w in weights]
    assert positive_counts[0] < positive_counts[1] < positive_counts[2]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("n_genes", "markers", "shift"), [(1, 1, 6), (10, 3, 4), (50, 10, 2.5)])
def test_opposite_subtypes_get_separate_rules(n_genes, markers, shift, seed):
    model = fp.FuzzySVC().fit(*make_subtypes(30, n_genes, shift, markers, seed))
    rules = model.rules_
    assert rules.owners.tolist() == [0, 1, 1]
    assert sorted(rules.terms[:, -1]) == ["HIGH", "LOW", "MEDIUM"]
    assert model.score(*make_subtypes(200, n_genes, shift, markers, seed + 9)) > 0.93


def test_subtypes_are_found_in_both_classes():
    corners = np.repeat([[1, 1], [-1, -1], [1, -1], [-1, 1]], 15, axis=0)
    X, y = np.random.default_rng(0).normal(3 * corners), np.repeat([0, 1], 30)
    assert fp.FuzzySVC().fit(X, y).score(X, y) > 0.95
    assert len(fp.FuzzySVC(rules_per_class=1).fit(X, y).rules_) <= 2


def test_batch_clusters_get_no_extra_rules():
    rng = np.random.default_rng(0)
    y, batch = np.repeat([0, 1], 40), np.arange(80) % 2
    X = rng.normal(size=(80, 12))
    X[:, :6] += 1.0 * y[:, None]
    X[:, 6:] += 8 * batch[:, None]
    assert len(fp.FuzzySVC().fit(X, y).rules_) == 2


@pytest.mark.parametrize("shift", [2.5, 5])
def test_default_study_finds_opposite_subtypes_among_noise_genes(shift):
    study = fp.Study(validator=factories.ONE_ROUND, baselines=False)
    result = study.run(fp.Dataset(*make_subtypes(60, 2000, shift, 10)))
    assert result.estimate.value > 0.9
    assert len(result.model.rules_) == 3
    X, y = make_subtypes(100, 2000, shift, 10, seed=1)
    assert result.model.score(X, y) > 0.9


def test_high_term_is_not_used_below_mean_of_class_means():
    y = np.repeat(np.arange(7), 10)
    means = np.array([[0, 0], [7.5, 0], *[[10, 40 * k] for k in range(1, 6)]])
    rules = fp.FuzzySVC().fit(np.random.default_rng(0).normal(means[y], 0.5), y).rules_
    assert not (rules.stated & (rules.terms == "HIGH"))[rules.owners == 1, 0].any()

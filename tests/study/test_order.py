"""Permuting the samples or the genes changes neither the estimate nor the panel."""

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.model_selection import PredefinedSplit

import fuzzyplug as fp
from tests import factories

SEEDS = st.integers(0, 2**16)
TRANSFORMS = {
    "log": lambda X, rng: X,
    "counts": lambda X, rng: rng.poisson(2 ** (X - 4) * rng.uniform(1, 3, (len(X), 1))),
    "missing": lambda X, rng: np.where(rng.random(X.shape) < 0.05, np.nan, X),
    "quantile": lambda X, rng: np.sort(X[0])[X.argsort(axis=1).argsort(axis=1)],
}


def simulate_cohort(seed, sizes=(14, 12), n_genes=300, kind="log"):
    data, rng = factories.simulate_dataset(sizes, n_genes, seed=seed), np.random.default_rng(seed)
    X = data.expression
    X = pd.DataFrame(TRANSFORMS[kind](X.to_numpy(), rng), X.index, X.columns)
    sheet = pd.DataFrame({"age": rng.normal(60, 9, len(X)), "patient": np.arange(len(X)) // 2})
    return fp.Dataset(X, data.labels, samples=sheet.set_axis(X.index))


def shuffle_dataset(data, seed):
    X = data.expression.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    return attrs.evolve(data, expression=X)


def assert_results_equal(actual, expected):
    assert actual.estimate.value == expected.estimate.value
    assert actual.estimate.low == pytest.approx(expected.estimate.low, abs=1e-9)
    assert actual.model.genes_ == expected.model.genes_
    assert set(actual.model.reference_genes_) == set(expected.model.reference_genes_)
    assert actual.null_scores == expected.null_scores
    pd.testing.assert_frame_equal(actual.comparisons, expected.comparisons)


@settings(max_examples=3, phases=[Phase.generate])
@pytest.mark.parametrize("kind", TRANSFORMS)
@given(seed=SEEDS, sizes=st.sampled_from([(14, 12), (8, 8, 8)]), n_genes=st.integers(20, 2500))
def test_study_is_invariant_to_sample_and_gene_order(kind, seed, sizes, n_genes):
    data = simulate_cohort(seed, sizes, n_genes, kind)
    study = factories.build_study(baselines=True, permutations=1)
    shuffled = shuffle_dataset(data, seed)
    actual, expected = study.run(shuffled), study.run(data)
    assert_results_equal(actual, expected)
    assert actual.samples.index.equals(shuffled.expression.index)
    assert actual.data.expression.equals(shuffled.expression)
    columns = ["call", "probability", "folds"]
    pd.testing.assert_frame_equal(
        actual.samples[columns], expected.samples[columns], check_like=True
    )


@pytest.mark.parametrize(
    "options",
    [
        {"validator": "auto"},
        {"validator": "holdout"},
        {"validator": {"name": "bootstrap", "n_splits": 4}},
        {"covariates": "age"},
    ],
    ids=str,
)
def test_validation_design_is_invariant_to_order(options):
    data, study = simulate_cohort(0), factories.build_study(**options)
    assert_results_equal(study.run(shuffle_dataset(data, 1)), study.run(data))


def test_pooled_study_is_invariant_to_order():
    data = fp.pool({name: simulate_cohort(seed, n_genes=1500) for seed, name in enumerate("abc")})
    study = factories.build_study(validator="auto")
    assert_results_equal(study.run(shuffle_dataset(data, 1)), study.run(data))


@pytest.mark.parametrize("name", ["colon", "hapmap_rnaseq"])
def test_real_study_is_invariant_to_order(real, name):
    study = factories.build_study(n_genes=[5, 30])
    assert_results_equal(study.run(shuffle_dataset(real(name), 1)), study.run(real(name)))


@settings(max_examples=3, phases=[Phase.generate])
@given(seed=SEEDS)
def test_study_is_invariant_to_row_order_of_arrays(seed):
    X, y = factories.simulate_matrix(n_genes=200, effect_size=1, seed=seed)
    rows, study = np.random.default_rng(seed).permutation(len(y)), factories.build_study()
    assert_results_equal(study.run(fp.Dataset(X[rows], y[rows])), study.run(fp.Dataset(X, y)))


@settings(max_examples=6, phases=[Phase.generate])
@given(seed=SEEDS, kind=st.sampled_from(list(TRANSFORMS)), class_size=st.integers(6, 110))
def test_classifier_is_invariant_to_order_and_keeps_user_columns(seed, kind, class_size):
    data = simulate_cohort(seed, (class_size, class_size), 1500, kind)
    shuffled = shuffle_dataset(data, seed)
    X = shuffled.expression
    expected = fp.SignatureClassifier(n_genes=8).fit(data.expression, data.labels)
    actual = fp.SignatureClassifier(n_genes=8).fit(X, shuffled.labels)
    assert actual.genes_ == expected.genes_
    assert actual.feature_names_in_.tolist() == X.columns.tolist()
    assert set(X.columns[actual.get_support()]) == set(actual.genes_)
    np.testing.assert_allclose(
        actual.class_scores(X.to_numpy()), expected.class_scores(X), atol=1e-6
    )


def test_custom_splitter_indices_refer_to_user_order():
    folds = np.arange(24) % 3
    result = factories.build_study(validator=PredefinedSplit(folds)).run(
        factories.simulate_dataset()
    )
    assert result.samples["folds"].astype(int).tolist() == (folds + 1).tolist()


@pytest.mark.parametrize("kind", ["target", "survival"])
def test_other_outcomes_are_invariant_to_order(kind):
    X = simulate_cohort(0, (20, 20), 1500).expression
    values = (X["g0"] + X["g5"]).round(1)
    outcome = (
        {"target": values} if kind == "target" else {"time": values, "event": X["g9"].rank() > 9}
    )
    data, study = fp.Dataset(X, **outcome), factories.build_study(baselines=True)
    assert_results_equal(study.run(shuffle_dataset(data, 1)), study.run(data))

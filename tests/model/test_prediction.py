"""Properties of prediction: interface, independence, calibration and training samples."""

import zipfile
from functools import cache

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fuzzyplug as fp
from tests import factories
from tests.outcomes.simulation import simulate_cohort

GENE_COUNT = 200
SCALES = {
    "log": lambda X: X,
    "log10": lambda X: 0.3 * (X - 8),
    "counts": lambda X: (2 ** (X + 2)).round(),
    "intensity": lambda X: 2**X,
}
few_examples = settings(max_examples=10)
seeds = st.integers(1, 1000)
class_counts = st.sampled_from([2, 3])
panel_sizes = st.sampled_from([5, 20])


def simulate_samples(n_classes, seed, scale="log", offset_sd=0.0, class_size=30):
    sizes = (class_size,) * n_classes
    data = factories.simulate_dataset(sizes, GENE_COUNT, effect_size=1.5, markers=10, seed=seed)
    offsets = np.random.default_rng([seed, 1]).normal(0, offset_sd, GENE_COUNT)
    X = SCALES[scale](data.expression + offsets).add_prefix(f"c{seed}", axis=0)
    return fp.Dataset(X, data.labels.to_numpy())


@cache
def fit_model(n_classes, n_genes, scale="log", **study_settings):
    study = factories.build_study(n_genes=n_genes, **study_settings)
    return study.run(simulate_samples(n_classes, 0, scale)).model


def select_assay(model, X):
    return X[model.genes_ + model.reference_genes_]


def predict_singly(model, X):
    """Return the calls of the samples that are accepted when given one at a time."""
    return model.calls(fp.Dataset(X, cohorts=X.index.to_series())).dropna(subset="call")


@few_examples
@given(
    class_counts, st.sets(st.integers(0, 59), min_size=1, max_size=4), st.sampled_from([0, None])
)
def test_predict_raises_for_exactly_the_samples_without_call(n_classes, rows, value):
    model = fit_model(n_classes, 5, "counts")
    X = simulate_samples(n_classes, 1, "counts").expression.copy()
    X.iloc[sorted(rows)] = np.nan if value is None else value
    is_called = model.calls(X)["call"].notna()
    assert set(np.flatnonzero(~is_called)) == rows
    for method in (model.predict, model.predict_proba):
        with pytest.raises(fp.DataError, match=rf"{'.*'.join(X.index[~is_called])}.*\.calls"):
            method(X)
    assert len(model.predict(X[is_called])) == len(X) - len(rows)


@few_examples
@given(st.sampled_from([{}, {"positive": "tumour", "sensitivity": 0.99}]), panel_sizes, seeds)
def test_predict_and_predict_proba_agree_with_calls(study_settings, n_genes, seed):
    model = fit_model(2, n_genes, **study_settings)
    X = simulate_samples(2, seed).expression.copy()
    X.iloc[:5] += np.random.default_rng(seed).normal(0, 1, (5, GENE_COUNT))
    calls, predicted = model.calls(X), model.predict(X)
    assert predicted.tolist() == calls["call"].tolist()
    codes = model.classes_.searchsorted(predicted)
    np.testing.assert_array_equal(codes, model.decision_.predict(model.class_scores(X)))
    np.testing.assert_allclose(model.predict_proba(X)[np.arange(60), codes], calls["probability"])


@few_examples
@given(class_counts, panel_sizes, seeds)
def test_probabilities_are_independent_of_other_samples_and_genes(n_classes, n_genes, seed):
    model, X = fit_model(n_classes, n_genes), simulate_samples(n_classes, seed).expression.copy()
    X.iloc[0] += np.random.default_rng(seed).normal(0, 0.8, GENE_COUNT)
    alone = predict_singly(model, select_assay(model, X[:4]))  # which may withhold the first call
    assert len(alone) >= 3
    pd.testing.assert_frame_equal(alone, model.calls(X).loc[alone.index])


@few_examples
@given(class_counts, panel_sizes, st.floats(0.8, 2), seeds)
def test_confident_calls_of_foreign_samples_are_mostly_correct(n_classes, n_genes, offset_sd, seed):
    model, data = fit_model(n_classes, n_genes), simulate_samples(n_classes, seed, class_size=60)
    # Each sample is from another laboratory.
    X = data.expression + np.random.default_rng(seed).normal(0, offset_sd, data.expression.shape)
    calls = predict_singly(model, select_assay(model, X))
    is_wrong = (calls["call"] != data.labels[calls.index])[calls["probability"] > 0.9]
    assert is_wrong.sum() <= 0.1 * len(is_wrong) + 2  # the sampling error of few confident calls


@few_examples
@given(class_counts, panel_sizes, seeds)
def test_local_samples_keep_their_calls_and_probabilities(n_classes, n_genes, seed):
    model, X = fit_model(n_classes, n_genes), simulate_samples(n_classes, seed).expression
    assert len(predict_singly(model, X)) >= 0.96 * len(X)
    unshrunken = model.decision_.compute_probabilities(model.class_scores(X))
    assert np.abs(model.predict_proba(X) - unshrunken).max(axis=1).mean() < 0.01


@few_examples
@given(
    st.sampled_from(["log", "intensity"]),
    panel_sizes,
    st.sampled_from(["%.2f", "%.3f", "%.4g"]),
    st.booleans(),
    st.booleans(),
)
def test_assess_excludes_renamed_and_rounded_training_samples(
    scale, n_genes, number_format, is_assay, use_groups
):
    model = fit_model(2, n_genes, scale)
    training, new = (simulate_samples(2, seed, scale) for seed in (0, 1))
    X = pd.concat([training.expression, new.expression], ignore_index=True)
    X = (select_assay(model, X) if is_assay else X).map(lambda x: float(number_format % x))
    cohort = fp.Dataset(X, [*training.labels, *new.labels])
    assessment = fp.assess(model, cohort, use_groups=use_groups)
    assert assessment.scored_patients.index.tolist() == list(range(60, 120))


def test_saved_model_recognizes_training_samples_without_a_panel_gene(tmp_path):
    fp.save(fit_model(2, 20), tmp_path / "model.fzp")
    model, training = fp.load(tmp_path / "model.fzp"), simulate_samples(2, 0)
    X = training.expression.drop(columns=model.genes_[-1]).round(2).reset_index(drop=True)
    assert fp.assess(model, fp.Dataset(X, training.labels.to_numpy())).estimate is None


def test_model_file_holds_far_fewer_values_per_sample_than_genes(tmp_path):
    fp.save(fit_model(2, 20), tmp_path / "model.fzp")
    with zipfile.ZipFile(tmp_path / "model.fzp") as archive:
        arrays = [np.load(archive.open(name)) for name in archive.namelist() if ".npy" in name]
    [sketches] = (array for array in arrays if array.ndim == 2 and len(array) == 60)
    assert sketches.shape[1] < GENE_COUNT / 4


@settings(max_examples=6)
@given(st.lists(st.sampled_from(list(SCALES)), min_size=2, max_size=3), class_counts)
def test_pooled_model_predicts_each_training_cohort(tmp_path_factory, scales, n_classes):
    cohorts = {
        f"cohort{seed}": simulate_samples(n_classes, seed, scale, offset_sd=1, class_size=20)
        for seed, scale in enumerate(scales)
    }
    pooled, path = fp.pool(cohorts), tmp_path_factory.mktemp("pooled") / "model.fzp"
    fp.save(fp.Study(n_genes=20, baselines=False).run(pooled).model, path)
    model = fp.load(path)
    for cohort in cohorts.values():
        assert model.score(cohort.expression, cohort.labels) > 0.9
    separate = np.vstack([model.predict_proba(cohort.expression) for cohort in cohorts.values()])
    np.testing.assert_allclose(model.predict_proba(pooled), separate)
    with pytest.raises(fp.DataError, match=r"model\.adapted"):
        model.predict(simulate_samples(n_classes, 9, offset_sd=2))


@pytest.mark.parametrize("outcome", ["survival", "regression"])
def test_adapted_regressor_recovers_local_performance(outcome):
    model = factories.build_study(n_genes=5).run(simulate_cohort(outcome)).model
    local = simulate_cohort(outcome, seed=1)
    X = 0.5 * local.expression + np.random.default_rng(0).normal(0, 1.5, 60)
    external = attrs.evolve(local, expression=X)
    assessment = fp.assess(model.adapted(external), external)
    expected = fp.assess(model, local).estimate.value
    assert assessment.estimate.value > expected - 0.03
    assert (assessment.survival is not None) == (outcome == "survival")
    assert "case mix" in assessment.notes[0]
    with pytest.raises(fp.SettingError, match="Bridging samples need"):
        model.adapted(external, labels=["a"] * 120)
    with pytest.raises(fp.DataError, match="at least 10"):
        model.adapted(X[:9])


@pytest.mark.parametrize("outcome", ["survival", "regression"])
def test_assess_scores_only_new_samples_of_regressor_outcome_type(outcome):
    training = simulate_cohort(outcome)
    model = factories.build_study(n_genes=5).run(training).model
    assert fp.assess(model, training).estimate is None
    with pytest.raises(fp.DataError, match=f"model is for {outcome}"):
        fp.assess(model, fp.Dataset(training.expression, ["a", "b"] * 60))

import numpy as np
import pytest

import fuzzyplug as fp
from tests.estimators.preprocessing.simulation import simulate_log_values


def fit_references(X, **settings):
    return fp.ScaleNormalizer(**settings).fit(X).reference_


def compute_class_effects(X, y, **settings):
    values = fp.ScaleNormalizer(**settings).fit_transform(X)
    return values[y == 1].mean(axis=0) - values[y == 0].mean(axis=0)


@pytest.mark.parametrize("scale", ["log", "intensity", "ct"])
def test_references_are_stable_and_highly_expressed(scale):
    X, _ = simulate_log_values(n_genes=600)
    X[:, ::2] += np.random.default_rng(1).normal(0, 1, (40, 300))
    references = fit_references({"log": X, "intensity": 2**X, "ct": 36 - X}[scale], scale=scale)
    assert (references % 2 == 1).all()
    assert X.mean(axis=0)[references].min() > 7.5


def test_references_are_limited_to_candidates():
    candidates = np.arange(300) % 3 == 0
    assert (
        candidates[fit_references(simulate_log_values()[0], candidates=candidates)].tolist()
        == [True] * 10
    )
    assert not len(
        fit_references(simulate_log_values()[0], candidates=np.arange(300) < 5)
    )  # too few candidates


def test_references_exclude_constant_saturated_and_incomplete_genes():
    X, _ = simulate_log_values(loading=0)
    noise = np.random.default_rng(1).normal(0, 0.01, (40, 10))
    X[:, 10:20], X[:, 20:30], X[:, 30:40] = 12, np.minimum(16 + noise, 16), 12 + noise
    X[:8, 30:40] = np.nan
    assert fit_references(X).min() >= 40


def test_references_are_not_dominated_by_coexpressed_genes():
    X, _ = simulate_log_values()
    rng = np.random.default_rng(1)
    module = np.argsort(-X.mean(axis=0))[:12]
    X[:, module] = 12 + X.mean(axis=1, keepdims=True) + rng.normal(0, 0.2, (40, 1))
    X[:, module] += rng.normal(0, 0.02, (40, 12))
    assert np.isin(fit_references(X), module).sum() <= 4


@pytest.mark.parametrize(("n_genes", "n_shifted"), [(1000, 400), (60, 45), (24, 16)])
def test_references_exclude_genes_shifted_by_class(n_genes, n_shifted):
    X, y = simulate_log_values(60, n_genes)
    X[:, 10:n_shifted] += 2 * y[:, None]
    assert fit_references(X).min() >= n_shifted
    assert np.abs(compute_class_effects(X, y)[n_shifted:].mean()) < 0.15


def test_references_exclude_low_expression_controls():
    X, _ = simulate_log_values(n_genes=40)
    X[:, 30:] = np.random.default_rng(1).normal(1, 0.1, (40, 10))
    assert fit_references(X).max() < 30


@pytest.mark.parametrize("level", [0, 8])
def test_small_matrix_of_scores_is_not_centred(level):
    y = np.arange(40) % 2
    X = np.random.default_rng(0).normal(level + y[:, None], 1, (40, 30))
    np.testing.assert_array_equal(fp.ScaleNormalizer().fit_transform(X), X)


def test_small_log_matrix_is_centred_only_with_loading_effect():
    assert len(fit_references(simulate_log_values(200, 21)[0][:, 10:])) > 0
    assert len(fit_references(simulate_log_values(200, 21, loading=0)[0][:, 10:])) == 0


def test_small_marker_panel_keeps_class_effects():
    X, y = simulate_log_values(n_genes=10, loading=0)
    assert (compute_class_effects(2 ** X[:, :6], y) > 0.5).all()


def test_subsample_includes_both_alternating_classes():
    X, _ = simulate_log_values(300)
    most_expressed = np.argsort(-X.mean(axis=0))[:10]
    X[:, most_expressed] = 12 + X.mean(axis=1, keepdims=True) + 2 * (np.arange(300) % 2)[:, None]
    assert not np.isin(fit_references(X), most_expressed).any()


def test_measurable_genes_need_reads_in_many_samples_or_one_class():
    rng, y = np.random.default_rng(0), np.arange(200) % 40
    means = np.full((200, 20), 100.0)
    means[:, 0], means[:, 1], means[:, 2] = 1, 0.2 + 20 * (y % 2), 200 * (y == 7)
    counts = rng.poisson(means)
    counts[0, 0] = 500
    assert fp.ScaleNormalizer().fit(counts).measurable_.tolist() == [False] + [True] * 19
    assert fp.ScaleNormalizer("tpm").fit(counts / 20).measurable_[:3].tolist() == [0, 1, 1]


def test_top_genes_are_measurable_in_shallow_libraries():
    counts = np.random.default_rng(0).poisson(np.geomspace(0.01, 3, 200), (50, 200))
    measurable = fp.ScaleNormalizer().fit(counts).measurable_
    assert measurable[-40:].all()
    assert not measurable[:80].any()

import attrs
import numpy as np
import pytest

from fuzzyplug.evaluation.predictions import TestIndex
from fuzzyplug.evaluation.selection import resample_patients
from fuzzyplug.outcomes.classification.objective import PRIMARY_METRICS, Objective
from tests.evaluation.simulation import (
    build_sample_table,
    build_score_table,
    compute_estimate,
    cross_validate_centroids,
    generate_splits,
    get_probabilities,
    make_labels,
    make_predictions,
    select_pipeline,
    set_cross_validated,
    simulate_scores,
)


def compute_naive_weights(predictions, n_genes):
    """The correction of docs/estimate.md, for samples that are tested once."""
    y, pipelines = predictions.tests.y, range(len(n_genes))
    samples = [build_sample_table(predictions, p, Objective()) for p in pipelines]
    is_correct = np.array([item["correct"] for item in samples])
    selection_score = (
        is_correct + [get_probabilities(item)[range(len(y)), y] for item in samples]
    ) / 2
    penalty = [0.01 * min(n / 50, 2) + 0.02 * max(np.log2(10 / n), 0) for n in n_genes]
    sample_weights = 1 / (2 * np.bincount(y)[y])
    # A panel of over 50 genes must also gain one standard error over the best smaller one.
    scores = selection_score @ sample_weights - penalty
    best = max((p for p in pipelines if n_genes[p] <= 50), key=scores.__getitem__)
    for p in np.flatnonzero(n_genes > 50):
        gain = selection_score[p] - selection_score[best]
        penalty[p] += np.sqrt(sum(gain[y == k].var() / (y == k).sum() for k in (0, 1))) / 2

    def select_best(draw_counts, inflation):
        weights = sample_weights * (1 + inflation * (draw_counts - 1))
        perfect_sizes = [n_genes[p] for p in pipelines if is_correct[p, draw_counts > 0].all()]
        allowed = [p for p in pipelines if n_genes[p] <= min(perfect_sizes, default=np.inf)]
        return max(allowed, key=lambda p: selection_score[p] @ weights - penalty[p])

    error = 1 - is_correct[select_best(np.ones(len(y)), 1)] @ sample_weights
    inflation = 1 + min(error / 0.5, 1) if predictions.tests.is_cross_validated else 1
    counts = np.zeros((len(n_genes), len(y)))
    for draw_counts in resample_patients(predictions.tests):
        counts[select_best(draw_counts, inflation), draw_counts == 0] += 1
    return counts / counts.sum(axis=0), is_correct @ np.diag(sample_weights)


@pytest.mark.parametrize("is_cross_validated", [False, True])
@pytest.mark.parametrize("margin", [0.5, 2.5])
def test_pipeline_weights_match_naive_implementation(is_cross_validated, margin):
    y, n_genes = make_labels(12, 18), np.array([20, 2, 5, 50, 150.0])
    predictions = make_predictions(y, *(simulate_scores(y, margin, seed) for seed in range(5)))
    predictions = set_cross_validated(predictions, is_cross_validated)
    expected_weights, weighted_correct = compute_naive_weights(predictions, n_genes)
    actual = compute_estimate(predictions, n_genes)
    np.testing.assert_allclose(actual.scored.pipeline_weights, expected_weights)
    assert actual.value == pytest.approx((expected_weights * weighted_correct).sum())


@pytest.mark.parametrize("metric", PRIMARY_METRICS)
def test_estimate_of_best_random_pipeline_is_at_chance(metric):
    rng, y, objective = np.random.default_rng(0), make_labels(25, 25), Objective(metric)
    studies = [make_predictions(y, *rng.random((30, 50, 2))) for _ in range(25)]
    assert np.mean([build_score_table(item, objective)[metric].max() for item in studies]) > 0.62
    values = [compute_estimate(item, None, objective).value for item in studies]
    assert np.mean(values) == pytest.approx(0.5, abs=0.04)


def test_variance_inflation_removes_cross_validation_optimism():
    rng, y, values = np.random.default_rng(0), make_labels(20, 20), []
    for _ in range(40):
        X, splits = rng.normal(size=(12, 40, 50)), list(generate_splits(y, rng, n_repeats=1))
        studies = [cross_validate_centroids(item, y, splits) for item in X]
        dependent = attrs.evolve(
            studies[0],
            scores=np.array([s.scores[-1] for s in studies]),
            called=np.ones((12, 40), dtype=bool),
        )
        independent = set_cross_validated(dependent, False)
        values.append([compute_estimate(item).value for item in (dependent, independent)])
    inflated, uninflated = np.mean(values, axis=0)
    assert inflated == pytest.approx(0.5, abs=0.035)
    assert uninflated > 0.55


@pytest.mark.parametrize("metric", PRIMARY_METRICS)
@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0], [1, 2, 0]])
def test_selection_prefers_smallest_perfect_panel(metric, order):
    y = make_labels(20, 20)
    marginal = np.eye(2)[y] * np.linspace(0.01, 1, 40)[:, None]
    scores, n_genes = np.array([marginal, np.eye(2)[y], np.eye(2)[y]]), np.array([2.0, 10, 50])
    assert (
        order[
            select_pipeline(make_predictions(y, *scores[order]), n_genes[order], Objective(metric))
        ]
        == 0
    )


def test_selection_prefers_low_confidence_errors_given_equal_calls():
    y = make_labels(20, 20)
    calls = np.where(np.arange(40) % 5, y, 1 - y)
    confident, uncertain = (
        np.eye(2)[calls],
        np.eye(2)[calls] * np.where(calls == y, 1, 0.1)[:, None],
    )
    assert select_pipeline(make_predictions(y, confident, uncertain)) == 1


@pytest.mark.parametrize(
    ("n_genes", "selected"), [([50, 20], 20), ([2, 10], 10), ([np.inf, 10], 10)]
)
def test_size_penalty_disfavours_large_and_tiny_panels(n_genes, selected):
    y = make_labels(20, 20)
    assert (
        n_genes[
            select_pipeline(
                make_predictions(y, simulate_scores(y), simulate_scores(y)),
                np.array(n_genes),
                Objective(),
            )
        ]
        == selected
    )


def test_size_penalty_decreases_with_class_count():
    selected = []
    for y in (make_labels(500, 500), make_labels(*[50] * 20)):
        small, large = simulate_scores(y, margin=2), simulate_scores(y, margin=2.03)
        selected.append(
            select_pipeline(make_predictions(y, small, large), np.array([10.0, 50]), Objective())
        )
    assert selected == [0, 1]


def test_estimate_is_invariant_to_score_scale_and_offset():
    y, n_genes = make_labels(15, 20, 15), np.array([5.0, 10, 20])
    scores = np.array([simulate_scores(y, 1.5, seed) for seed in range(3)])
    rescaled = scores * np.array([1e4, 1, 1e-4])[:, None, None] + np.arange(50)[:, None]
    first, second = (
        compute_estimate(make_predictions(y, *item), n_genes, Objective())
        for item in (scores, rescaled)
    )
    np.testing.assert_allclose(first.metrics, second.metrics, atol=1e-6)


def test_selection_respects_candidates_and_skips_pipeline_without_calls():
    y = make_labels(20, 20)
    scores = [simulate_scores(y, margin) for margin in (0, 1, 5)]
    assert select_pipeline(make_predictions(y, *scores), candidates=np.array([0, 1])) == 1
    without_calls = make_predictions(
        y, *scores, called=np.arange(3)[:, None].repeat(40, axis=1) < 2
    )
    assert select_pipeline(without_calls) == 1


def test_selection_by_auc_uses_ranks():
    y = make_labels(30, 30)
    predictions = make_predictions(
        y, simulate_scores(y, margin=1), simulate_scores(y, margin=2) + np.array([9, 0])
    )
    assert [
        select_pipeline(predictions, None, Objective(m)) for m in ("balanced_accuracy", "auc")
    ] == [0, 1]


def test_resample_patients_is_clustered_and_stratified():
    y, patients = np.array([0, 0, 0, 1, 1, 0, 1, 0, 1]), np.array([7, 7, 3, 4, 5, 8, 8, 9, 9])
    draw_counts = resample_patients(TestIndex.from_cohort(y, y, patients))
    assert (draw_counts[:, [0, 5, 7]] == draw_counts[:, [1, 6, 8]]).all()
    assert (draw_counts[:, [0, 3, 5]] + draw_counts[:, [2, 4, 7]] == 2).all()
    assert (draw_counts == 0).mean() == pytest.approx(0.25, abs=0.02)

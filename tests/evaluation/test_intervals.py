import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta, binomtest

from fuzzyplug.evaluation.estimate import compare_estimates, estimate_by_cohort
from fuzzyplug.evaluation.predictions import Predictions, TestIndex
from fuzzyplug.outcomes.classification.calibration import fit_decision
from fuzzyplug.outcomes.classification.decision import Decision
from fuzzyplug.outcomes.classification.objective import Objective
from tests.evaluation.simulation import (
    PANEL_SIZES,
    build_out_of_fold,
    compute_centroid_scores,
    compute_estimate,
    cross_validate_centroids,
    generate_splits,
    make_labels,
    make_predictions,
    select_pipeline,
    set_cross_validated,
    simulate_expression,
    simulate_scores,
)


def compute_naive_interval(is_correct, y, patients, is_cross_validated):
    """The balanced accuracy and its interval, as docs/estimate.md states them."""
    classes = sorted(set(y))
    recalls = {c: is_correct[y == c].mean() for c in classes}
    value = np.mean(list(recalls.values()))
    influence = np.array(
        [(r - recalls[c]) / sum(y == c) / len(classes) for r, c in zip(is_correct, y, strict=True)]
    )
    variance = sum(influence[patients == p].sum() ** 2 for p in set(patients))
    if is_cross_validated:
        variance *= 1.5 * (1 + min((1 - value) / (1 - 1 / len(classes)), 1))
    sizes = [np.bincount(patients[y == c]) for c in classes]
    effective_size = len(classes) ** 2 / sum((m**2).sum() / m.sum() ** 2 for m in sizes)
    n = min(effective_size, value * (1 - value) / variance)
    hits, misses = value * n, (1 - value) * n
    return value, beta.ppf(0.025, hits, misses + 1), beta.ppf(0.975, hits + 1, misses)


@pytest.mark.parametrize("is_cross_validated", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_interval_matches_naive_implementation(is_cross_validated, seed):
    y, patients = make_labels(25, 40, 15), np.random.default_rng(seed).integers(50, size=80)
    scores = simulate_scores(y, margin=seed, seed=seed)
    predictions = make_predictions(y, scores, patients=patients)
    actual = compute_estimate(set_cross_validated(predictions, is_cross_validated))
    expected = compute_naive_interval(scores.argmax(axis=1) == y, y, patients, is_cross_validated)
    assert (actual.value, actual.low, actual.high) == pytest.approx(expected)


@pytest.mark.parametrize("n_correct", [0, 7, 10])
def test_interval_of_independent_proportion_is_clopper_pearson(n_correct):
    y = make_labels(10, 10)
    calls = np.where(np.arange(20) < 10 + n_correct, y, 0)
    actual = compute_estimate(make_predictions(y, np.eye(2)[calls])).metrics.loc["sensitivity"]
    assert actual.tolist() == pytest.approx(
        [n_correct / 10, *binomtest(n_correct, 10).proportion_ci()]
    )


def test_interval_of_perfect_score_has_positive_width():
    y = make_labels(5, 5)
    actual = compute_estimate(make_predictions(y, np.eye(2)[y]))
    assert actual.value == actual.high == actual.auc == 1
    assert actual.low == pytest.approx(binomtest(10, 10).proportion_ci().low)
    assert actual.metrics["low"]["auc"] == pytest.approx(binomtest(20, 20).proportion_ci().low)
    assert np.isnan(actual.metrics["value"]["calibration_slope"])
    assert compare_estimates(actual, actual).low < -0.1


def test_interval_is_unchanged_by_replicates():
    y = make_labels(15, 15)
    scores = simulate_scores(y, margin=1)
    single = compute_estimate(make_predictions(y, scores), decision=Decision())
    copies = make_predictions(
        y.repeat(8), scores.repeat(8, axis=0), patients=np.arange(30).repeat(8)
    )
    np.testing.assert_allclose(
        compute_estimate(copies, decision=Decision()).metrics, single.metrics
    )


def test_estimate_by_cohort_matches_separate_estimates():
    y = np.concatenate([make_labels(20, 20), make_labels(25, 15), np.ones(10, dtype=int)])
    fold, scores, samples = make_labels(40, 40, 10), simulate_scores(y), np.arange(90)
    tests = TestIndex(y, y, samples, samples, fold, is_cross_validated=True)
    actual = compute_estimate(Predictions(tests, scores[None]))
    assert actual.high - actual.low < 0.3
    table = estimate_by_cohort(actual, np.array(["Oslo", "Pune", "Quito"])[fold])
    assert table["metric"].tolist() == ["balanced_accuracy", "balanced_accuracy", "recall"]
    assert table["n"].to_dict() == {"Oslo": 40, "Pune": 40, "Quito": 10}
    for code, (_, row) in enumerate(table.iterrows()):
        expected = compute_estimate(make_predictions(y[fold == code], scores[fold == code]))
        assert row.iloc[1:4].tolist() == pytest.approx(
            [expected.value, expected.low, expected.high]
        )


def test_estimate_by_cohort_gives_nan_without_calls():
    y = np.tile([0, 1], 10)
    actual = compute_estimate(
        make_predictions(y, simulate_scores(y), called=np.arange(20)[None] < 16)
    )
    row = estimate_by_cohort(actual, make_labels(16, 4)).loc[1]
    assert row["n"] == 0
    assert np.isnan(row["value"])


def test_paired_interval_is_narrower_than_separate_intervals():
    y = make_labels(100, 100)
    model, baseline = (
        compute_estimate(make_predictions(y, simulate_scores(y, margin)), None, Objective("auc"))
        for margin in (0.8, 0.65)
    )
    value, difference, low, high = compare_estimates(model, baseline)
    assert (value, difference) == pytest.approx((baseline.value, model.value - baseline.value))
    assert baseline.high > model.value
    assert 0 < low < difference < high
    with pytest.raises(ValueError, match="same samples"):
        compare_estimates(model, compute_estimate(make_predictions(y[1:], simulate_scores(y[1:]))))


def test_cross_validated_intervals_cover_refitted_model_score():
    rng, y, new_y, covered = (
        np.random.default_rng(0),
        make_labels(20, 30),
        make_labels(600, 900),
        [],
    )
    new, objective = simulate_expression(new_y, 0.5, rng), Objective("auc")
    for _ in range(100):
        X = simulate_expression(y, 0.5, rng)
        predictions = cross_validate_centroids(X, y, list(generate_splits(y, rng)))
        best, scores = (
            select_pipeline(predictions, PANEL_SIZES, objective),
            compute_centroid_scores(X, y, new),
        )
        true, baseline = (
            compute_estimate(
                make_predictions(new_y, scores[p]),
                None,
                objective,
                decision=fit_decision(predictions, p, objective),
            )
            for p in (best, 0)
        )
        actual = compute_estimate(predictions, PANEL_SIZES, objective)
        paired = compare_estimates(
            actual, build_out_of_fold(predictions, PANEL_SIZES, objective).estimate(np.array([0]))
        )
        accuracy = actual.metrics.loc["balanced_accuracy"]
        covered.append(
            {
                "auc": actual.low <= true.value <= actual.high,
                "accuracy": accuracy["low"] <= true.recall.mean() <= accuracy["high"],
                "difference": paired.low <= true.value - baseline.value <= paired.high,
            }
        )
    assert pd.DataFrame(covered).mean().between(0.91, 0.99).all()


def test_brier_interval_of_perfect_calls_has_positive_width():
    y = make_labels(5, 5)
    brier = compute_estimate(
        make_predictions(y, 50 * np.eye(2)[y]), decision=Decision()
    ).metrics.loc["brier"]
    assert brier.tolist() == pytest.approx([0, *binomtest(0, 40).proportion_ci()])


def test_slope_interval_covers_one_for_calibrated_probabilities():
    y = make_labels(25, 25)
    slopes = pd.DataFrame(
        compute_estimate(
            make_predictions(y, simulate_scores(y, 2.5, seed)), decision=Decision(0.4)
        ).metrics.iloc[6]
        for seed in range(150)
    ).dropna()
    assert slopes.eval("low <= 1 <= high").mean() > 0.93


def test_cross_validated_auc_variance_is_quadrupled_at_chance():
    y = make_labels(500, 500)
    independent = make_predictions(y, simulate_scores(y, margin=0))
    dependent = set_cross_validated(independent, True)
    inflated, uninflated = (
        compute_estimate(item, None, Objective("auc")) for item in (dependent, independent)
    )
    assert (inflated.high - inflated.low) / (uninflated.high - uninflated.low) == pytest.approx(
        2, rel=0.03
    )

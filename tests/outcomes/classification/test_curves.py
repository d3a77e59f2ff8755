import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_curve

from fuzzyplug.outcomes.classification.curves import (
    compute_calibration_bins,
    compute_decision_curve,
    compute_roc_curves,
)
from fuzzyplug.outcomes.classification.decision import Decision
from tests.evaluation.simulation import (
    compute_estimate,
    make_labels,
    make_predictions,
    simulate_scores,
)


def estimate_external(y, scores, *settings):
    return compute_estimate(make_predictions(y, scores), decision=Decision(*settings))


def estimate_corrected(*sizes):
    y = make_labels(*sizes)
    return compute_estimate(
        make_predictions(y, *(simulate_scores(y, 1, seed) for seed in range(6)))
    )


@pytest.mark.parametrize("sizes", [(20, 30), (15, 20, 15)])
def test_roc_curve_matches_reported_auc_and_operating_point(sizes):
    actual = estimate_corrected(*sizes)
    curves = compute_roc_curves(actual)
    assert len(curves) == len(sizes)
    for label, curve in curves.items():
        reported = actual.by_class["value"][label]
        assert np.trapezoid(curve.tpr, curve.fpr) == pytest.approx(reported["auc"]) == curve.auc
        assert curve.point == pytest.approx((1 - reported["specificity"], reported["sensitivity"]))


def test_roc_curve_matches_scikit_learn():
    y = make_labels(20, 30)
    scores = simulate_scores(y).round()
    curve = compute_roc_curves(estimate_external(y, scores))["c1"]
    expected = roc_curve(y, scores[:, 1] - scores[:, 0], drop_intermediate=False)
    np.testing.assert_allclose([curve.fpr, curve.tpr], expected[:2])


def test_roc_band_covers_true_curve():
    y, covered = make_labels(25, 100), []
    for seed in range(100):
        band = compute_roc_curves(estimate_external(y, simulate_scores(y, 1, seed)))[
            "c1"
        ].band.iloc[[10, 30, 60]]
        expected = norm.cdf(norm.ppf(band["fpr"]) + 2**0.5)
        covered.append((band["low"] <= expected) & (expected <= band["high"]))
    assert 0.93 < np.mean(covered) < 0.995


def test_whole_confusion_preserves_class_sizes():
    actual = estimate_corrected(15, 20, 15)
    assert (actual.confusion % 1 > 0.01).any(axis=None)
    assert actual.whole_confusion.sum(axis=1).tolist() == [15, 20, 15]
    assert ((actual.whole_confusion - actual.confusion).abs() < 1).all(axis=None)


@pytest.mark.parametrize(
    ("sizes", "prevalence"),
    [((4000, 1500), None), ((3000, 3000), 0.1), ((4000, 12000, 8000), None)],
)
def test_calibration_bins_detect_overconfidence(sizes, prevalence):
    y = make_labels(*sizes)
    expected, overconfident = (
        compute_calibration_bins(estimate_external(y, simulate_scores(y, 1), t, 1, prevalence))
        for t in (1, 0.3)
    )
    np.testing.assert_allclose(expected["observed"], expected["probability"], atol=0.05)
    assert (overconfident["observed"] - overconfident["probability"]).abs().max() > 0.1
    assert expected["n"].sum() == len(y)


def test_decision_curve_matches_formula():
    y = make_labels(60, 20)
    scores = simulate_scores(y)
    curve = compute_decision_curve(estimate_external(y, scores))
    risk = Decision(1, 1, 0.25).compute_probabilities(scores)[:, 1]
    for t in (0.1, 0.25, 0.6):
        treated = y[risk >= t]
        model = (treated.sum() - (1 - treated).sum() * t / (1 - t)) / 80
        assert curve.loc[t].tolist() == pytest.approx([model, 0.25 - 0.75 * t / (1 - t), 0])
    assert compute_decision_curve(estimate_corrected(5, 5, 5)) is None

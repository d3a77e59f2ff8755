import json
import subprocess
import sys

import attrs
import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from fuzzyplug.errors import DataError
from fuzzyplug.evaluation.estimate import compare_estimates
from fuzzyplug.outcomes.classification.curves import compute_calibration_bins, compute_roc_curves
from fuzzyplug.outcomes.classification.decision import Decision
from fuzzyplug.outcomes.classification.objective import PRIMARY_METRICS, Objective
from tests.evaluation.simulation import (
    build_outcome,
    build_score_table,
    compute_estimate,
    make_labels,
    make_predictions,
    simulate_scores,
)


def estimate_external(y, scores, decision=Decision(), metric="balanced_accuracy", **options):  # noqa: B008
    return compute_estimate(
        make_predictions(y, scores, **options), None, Objective(metric), decision=decision
    )


def fit_slope(is_case, p):
    model = LogisticRegression(alpha=1e-12, tol=1e-10).fit(np.log(p / (1 - p))[:, None], is_case)
    return model.coef_.item()


def compute_reference_metrics(is_case, called, p):
    return {
        "sensitivity": sk.recall_score(is_case, called),
        "specificity": sk.recall_score(~is_case, ~called),
        "ppv": sk.precision_score(is_case, called),
        "npv": sk.precision_score(~is_case, ~called),
        "auc": sk.roc_auc_score(is_case, p),
        "brier": sk.brier_score_loss(is_case, p),
        "calibration_slope": fit_slope(is_case, p),
        "calibration_intercept": minimize_scalar(
            lambda shift: sk.log_loss(is_case, expit(logit(p) + shift)), tol=1e-10
        ).x,
    }


@pytest.mark.parametrize("positive", [0, 1])
def test_binary_metrics_match_scikit_learn(positive):
    y = make_labels(40, 25)
    scores, decision = simulate_scores(y).round(1), Decision(0.7, positive, threshold=0.3)
    p, calls = (
        decision.compute_probabilities(scores)[:, positive].round(12),
        decision.predict(scores),
    )
    expected = compute_reference_metrics(y == positive, p >= 0.3, p) | {
        "accuracy": sk.accuracy_score(y, calls),
        "balanced_accuracy": sk.balanced_accuracy_score(y, calls),
    }
    actual = estimate_external(y, scores, decision)
    assert actual.metrics["value"].to_dict() == pytest.approx(expected, abs=1e-5)
    assert actual.metrics.eval("low < value < high").all()
    assert (actual.positive, actual.prevalence) == (f"c{positive}", np.mean(y == positive))


def test_multiclass_metrics_match_scikit_learn():
    y = make_labels(30, 20, 12, 25)
    scores = simulate_scores(y)
    p, actual = Decision().compute_probabilities(scores), estimate_external(y, scores, metric="auc")
    for code in range(4):
        expected = compute_reference_metrics(y == code, scores.argmax(axis=1) == code, p[:, code])
        assert actual.by_class["value"][f"c{code}"].to_dict() == pytest.approx(expected, abs=1e-5)
    means = actual.by_class["value"].groupby("metric").mean()
    assert actual.metrics["value"][means.index].tolist() == pytest.approx(means.tolist())
    assert actual.value == actual.auc == pytest.approx(sk.roc_auc_score(y, p, multi_class="ovr"))
    assert actual.metrics.loc["auc"].tolist() == [actual.value, actual.low, actual.high]
    assert (actual.confusion == sk.confusion_matrix(y, scores.argmax(axis=1))).all(axis=None)


def test_metrics_match_proc():
    """The literals are from pROC 1.18.0 (DeLong's method) and R's glm, on the same inputs."""
    y = make_labels(40, 25)
    scores, other = simulate_scores(y, margin=1, seed=7), simulate_scores(y, margin=0.5, seed=8)
    actual = estimate_external(y, scores, metric="auc")
    assert actual.metrics["value"].iloc[:5].tolist() == pytest.approx(
        [0.88, 0.8, 0.7333333333, 0.9142857143, 0.909]
    )
    assert actual.metrics["value"]["calibration_slope"] == pytest.approx(1.899056845)
    # pROC divides by n - 1 in the variance, and its interval is symmetric.
    error = build_score_table(make_predictions(y, scores), Objective("auc"))[
        "standard_error"
    ].item()
    assert error**2 == pytest.approx(0.001293666667, rel=0.04)
    assert (actual.low, actual.high) == pytest.approx((0.8385, 0.9795), abs=0.035)
    baseline, _, *limits = compare_estimates(actual, estimate_external(y, other))
    assert (baseline, *limits) == pytest.approx((0.563, 0.1788517544, 0.5131482456), abs=0.003)


def test_prevalence_changes_probabilities_and_predictive_values_but_not_calls():
    y = make_labels(40, 40)
    scores, decision = simulate_scores(y), Decision(positive=0, prevalence=0.1)
    balanced, rare = (
        estimate_external(y, scores, Decision(positive=0)),
        estimate_external(y, scores, decision),
    )
    assert rare.confusion.equals(balanced.confusion)
    sensitivity, specificity, ppv, npv, _, brier = rare.metrics["value"].iloc[:6]
    assert ppv == pytest.approx(0.1 * sensitivity / (0.1 * sensitivity + 0.9 * (1 - specificity)))
    assert npv == pytest.approx(0.9 * specificity / (0.9 * specificity + 0.1 * (1 - sensitivity)))
    equal_priors = Decision().compute_probabilities(scores)[:, 0]
    p = 0.1 * equal_priors / (0.1 * equal_priors + 0.9 * (1 - equal_priors))
    np.testing.assert_allclose(decision.compute_probabilities(scores)[:, 0], p)
    assert brier == pytest.approx(np.average((p - (y == 0)) ** 2, weights=np.where(y, 0.9, 0.1)))
    assert rare.prevalence == 0.1
    assert rare.by_class["value"]["c1", "ppv"] == pytest.approx(npv)


def test_ppv_interval_is_wide_at_low_prevalence():
    y = make_labels(20, 20)
    ppv = estimate_external(y, np.eye(2)[y], Decision(positive=1, prevalence=0.01)).metrics.loc[
        "ppv"
    ]
    assert ppv["value"] == 1
    assert ppv["low"] < 0.1


def test_estimate_excludes_and_counts_uncalled_samples():
    y = make_labels(20, 30)
    scores, called = simulate_scores(y), np.arange(50) % 5 > 0
    actual = estimate_external(y, np.where(called[:, None], scores, np.nan), called=called[None])
    np.testing.assert_allclose(actual.metrics, estimate_external(y[called], scores[called]).metrics)
    assert actual.uncalled == 0.2
    with pytest.raises(DataError, match="No tested sample got a call"):
        compute_estimate(make_predictions(y, scores, called=np.zeros((1, 50), dtype=bool)))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("metric", ["auc", "accuracy", "balanced_accuracy"])
def test_single_class_cohort_reports_recall_only(n_classes, metric):
    actual = estimate_external(
        np.ones(4, dtype=int), np.eye(n_classes)[[1, 1, 1, 0]], metric=metric
    )
    assert actual.recall.to_dict() == {"c1": 0.75}
    assert actual.value == 0.75
    assert actual.metrics.loc[["specificity", "ppv", "npv", "auc"]].isna().all(axis=None)
    assert json.loads(json.dumps(actual.to_dict(), allow_nan=False))["auc"] is None


def test_chance_level_depends_on_metric():
    y = make_labels(12, 4, 4)
    chances = [
        estimate_external(y, simulate_scores(y), metric=m).chance
        for m in ("accuracy", "auc", Objective().metric)
    ]
    assert chances == pytest.approx([0.6, 0.5, 1 / 3])


def test_offsets_remove_leave_one_out_auc_bias():
    y = make_labels(10, 10)
    shift = -3.0 * np.eye(2)[y]
    shifted = make_predictions(y, simulate_scores(y) + shift)
    aucs = [
        compute_estimate(item).auc
        for item in (
            shifted,
            attrs.evolve(shifted, offsets=shift[None]),
            make_predictions(y, simulate_scores(y)),
        )
    ]
    assert aucs[0] < 0.5 < aucs[1] == aucs[2]


def test_metrics_modules_import_no_slow_library():
    code = (
        "import sys; from fuzzyplug.outcomes.classification import curves, estimate;"
        "print({'scipy.stats', 'sklearn', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_pooled_auc_is_unchanged_for_equally_ranking_pipelines():
    y = make_labels(20, 20)
    predictions = make_predictions(y, simulate_scores(y), simulate_scores(y) + np.array([0, 3]))
    pooled = build_outcome(predictions).score(predictions, np.full((2, 40), 0.5))
    assert pooled.compute("auc").value == pytest.approx(
        estimate_external(y, simulate_scores(y)).auc
    )


def test_calibration_slope_converges_for_rare_class():
    y = make_labels(2000, 20)
    scores = simulate_scores(y, margin=3)
    expected = fit_slope(y == 1, Decision(2).compute_probabilities(scores)[:, 1])
    actual = estimate_external(y, scores, Decision(2)).metrics["value"]["calibration_slope"]
    assert actual == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("seed", range(40))
def test_estimate_is_valid_for_tiny_tied_and_partly_called_studies(seed):
    rng = np.random.default_rng(seed)
    y = make_labels(*rng.integers(2, 6, size=rng.choice([2, 2, 4])))
    shape, settings = (3, len(y), y.max() + 1), ["sensitivity", "specificity", "prevalence"]
    called = (rng.random(shape[:2]) < rng.choice([0.5, 1])) | (np.arange(len(y)) == 0)
    scores = rng.integers(rng.choice([1, 2, 50]), size=shape)
    predictions = make_predictions(y, *scores, patients=rng.integers(5, size=len(y)), called=called)
    objective = Objective(
        PRIMARY_METRICS[seed % 3], **({rng.choice(settings): 0.9} if y.max() == 1 else {})
    )
    actual = compute_estimate(predictions, np.array([2, 10, np.inf]), objective)
    assert 0 <= actual.low <= actual.value <= actual.high <= 1
    assert actual.by_class.dropna().eval("low <= value <= high").all()
    json.dumps(actual.to_dict(), allow_nan=False)
    assert compute_calibration_bins(actual).notna().all(axis=None)
    assert all(
        curve.band.eval("low <= high").all() for curve in compute_roc_curves(actual).values()
    )
    assert len(build_score_table(predictions, objective)) == 3
    assert compare_estimates(actual, actual).difference == 0

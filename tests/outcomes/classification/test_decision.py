import attrs
import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import softmax

from fuzzyplug.errors import SettingError
from fuzzyplug.evaluation.predictions import Predictions, TestIndex
from fuzzyplug.outcomes.classification.calibration import fit_decision
from fuzzyplug.outcomes.classification.decision import Decision
from fuzzyplug.outcomes.classification.objective import Objective
from tests.evaluation.simulation import (
    build_sample_table,
    compute_estimate,
    cross_validate,
    cross_validate_centroids,
    generate_splits,
    get_probabilities,
    make_labels,
    make_predictions,
    simulate_expression,
    simulate_scores,
)


def get_codes(sample_table):
    return sample_table["call"].str.removeprefix("c").astype(int).to_numpy()


def test_decision_without_threshold_is_softmax_and_argmax():
    scores = simulate_scores(make_labels(5, 5, 5))
    p = softmax(scores / 0.3, axis=1)
    np.testing.assert_allclose(Decision(0.3).compute_probabilities(scores), p)
    np.testing.assert_allclose(Decision(0.3).compute_log_odds(scores), np.log(p / (1 - p)))
    assert (Decision(0.3).predict(scores) == scores.argmax(axis=1)).all()
    assert Decision().compute_log_odds(np.array([[0, 2000.0]])).tolist() == [[-2000, 2000]]


def test_decision_state_round_trips_and_is_validated():
    decision = Decision(0.3, 0, 0.1, 0.05)
    assert Decision.from_state(decision.get_state()) == decision
    for invalid in (
        {"temperature": 0},
        {"positive": None},
        {"prevalence": 1},
        {"threshold": np.nan},
    ):
        with pytest.raises(ValueError, match="inconsistent parameters"):
            Decision.from_state(decision.get_state() | invalid)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sensitivity": 90}, "between 0 and 1"),
        ({"prevalence": "low"}, "between 0 and 1"),
        ({"sensitivity": 0.9, "specificity": 0.9}, "Give one"),
        ({"specificity": 0.9}, "needs two classes"),
    ],
)
def test_objective_rejects_invalid_settings(settings, message):
    with pytest.raises(SettingError, match=message):
        Objective(**settings).check_class_count(3)


@pytest.mark.parametrize("margin", [1, 9])
def test_temperature_matches_formula(margin):
    y = make_labels(10, 30, 20)
    scores, weights = simulate_scores(y, margin), 1 / (3 * np.bincount(y)[y])
    target = (60 * weights @ (scores.argmax(axis=1) == y) + 1 / 3) / 61
    expected = brentq(
        lambda t: weights @ softmax(scores / t, axis=1).max(axis=1) - target, 0.01, 99
    )
    assert fit_decision(make_predictions(y, scores), 0, Objective()).temperature == pytest.approx(
        expected, rel=0.02
    )


@pytest.mark.parametrize(("n_classes", "margin"), [(2, 1), (5, 2), (25, 2.5), (25, 4)])
def test_mean_probability_equals_accuracy_on_new_samples(n_classes, margin):
    y, new_y, errors = (
        make_labels(*[200 // n_classes] * n_classes),
        make_labels(*[300] * n_classes),
        [],
    )
    new = simulate_scores(new_y, margin, seed=99)
    for seed in range(5):
        p = fit_decision(
            make_predictions(y, simulate_scores(y, margin, seed)), 0, Objective()
        ).compute_probabilities(new)
        errors.append(p.max(axis=1).mean() - np.mean(p.argmax(axis=1) == new_y))
    assert abs(np.mean(errors)) < 0.03


@pytest.mark.parametrize("setting", ["sensitivity", "specificity"])
@pytest.mark.parametrize(("positive", "prevalence"), [(0, None), (1, 0.05)])
def test_threshold_meets_target_on_new_patients(setting, positive, prevalence):
    objective = Objective(positive=positive, prevalence=prevalence, **{setting: 0.9})
    y, new_y, actual, reported = make_labels(15, 15), make_labels(2000, 2000), [], []
    new, target_class = (
        simulate_scores(new_y, 0.7, seed=999),
        positive if setting == "sensitivity" else 1 - positive,
    )
    for seed in range(150):
        predictions = make_predictions(y, simulate_scores(y, 0.7, seed))
        calls = fit_decision(predictions, 0, objective).predict(new)
        actual.append(np.mean(calls[new_y == target_class] == target_class))
        reported.append(
            build_sample_table(predictions, 0, objective).correct[y == target_class].mean()
        )
    assert np.mean(actual) == pytest.approx(0.905, abs=0.015)
    assert np.mean(reported) == pytest.approx(np.mean(actual), abs=0.02)


def test_threshold_misses_no_case_when_classes_are_separated():
    y = make_labels(50, 50)
    actual = compute_estimate(
        make_predictions(y, simulate_scores(y, margin=9)), None, Objective(sensitivity=0.8)
    )
    assert actual.recall.tolist() == [1, 1]


@pytest.mark.parametrize(("setting", "target_class"), [("sensitivity", 1), ("specificity", 0)])
def test_threshold_assigns_ties_to_target_class(setting, target_class):
    y = make_labels(20, 20)
    scores = np.eye(2)[np.where(np.arange(40) % 4, y, 1 - y)]
    assert (
        fit_decision(make_predictions(y, scores), 0, Objective(**{setting: 0.9})).predict(scores)
        == target_class
    ).all()


@pytest.mark.parametrize("unit", ["patient", "fold"])
def test_calibration_does_not_leak_labels_of_own_patient_or_cohort(unit):
    y, samples, objective = (
        np.tile([0, 1], 36),
        np.arange(72),
        Objective(positive=1, sensitivity=0.8),
    )
    fold = samples // 24 if unit == "fold" else 0 * samples
    is_changed = fold == 0 if unit == "fold" else samples < 3
    tests, scores = TestIndex(y, y, samples // 3, samples, fold), simulate_scores(y)[None]
    before, after = (
        build_sample_table(
            Predictions(attrs.evolve(tests, y=item, strata=item), scores), 0, objective
        )
        for item in (y, np.where(is_changed, 1 - y, y))
    )
    assert (get_probabilities(before)[is_changed] == get_probabilities(after)[is_changed]).all()
    assert (before.call[is_changed] == after.call[is_changed]).all()
    assert (before.probability[~is_changed] != after.probability[~is_changed]).any()


def test_sample_table_averages_called_tests():
    rng, y = np.random.default_rng(0), make_labels(10, 10)
    predictions = cross_validate_centroids(
        simulate_expression(y, 1, rng), y, list(generate_splits(y, rng))
    )
    sample, scores = predictions.tests.sample, predictions.scores[1]
    called = (sample != 0) & ~((sample == 1) & (np.arange(40) < 20))
    actual = build_sample_table(
        attrs.evolve(predictions, called=np.array([called] * 3)), 1, Objective()
    )
    mean_scores = actual.filter(like="score_").to_numpy()
    assert actual["call"].isna().tolist() == [True] + [False] * 19
    assert np.isnan([actual.probability[0], actual.correct[0], *mean_scores[0]]).all()
    np.testing.assert_allclose(mean_scores[1], scores[sample == 1][1])
    np.testing.assert_allclose(mean_scores[2], scores[sample == 2].mean(axis=0))
    np.testing.assert_allclose(actual.probability[1:], get_probabilities(actual)[1:].max(axis=1))


@pytest.mark.parametrize(("n_cases", "n_warnings"), [(28, 1), (29, 0)])
def test_estimate_warns_of_too_few_cases_for_target(n_cases, n_warnings):
    y = make_labels(40, n_cases)
    cautions = compute_estimate(
        make_predictions(y, simulate_scores(y)), None, Objective(sensitivity=0.9)
    ).cautions
    assert len(cautions) == n_warnings
    assert all("Too few c1 patients" in item and "at least 29" in item for item in cautions)


def test_sample_table_probability_is_calibrated_for_its_call():
    y, rng = make_labels(*[20] * 10), np.random.default_rng(0)
    splits = list(generate_splits(y, rng, n_repeats=3))
    predictions = cross_validate(y, splits, lambda _, test: rng.normal(np.eye(10)[y[test]])[None])
    actual = build_sample_table(predictions, 0, Objective())
    assert actual.probability.mean() == pytest.approx(np.mean(get_codes(actual) == y), abs=0.02)
    assert actual.probability.mean() > actual.correct.mean() + 0.1


def test_sample_table_uses_model_decision_for_holdout():
    y, decision = make_labels(10, 10), Decision(0.3, positive=0, threshold=0.1)
    actual = build_sample_table(
        make_predictions(y, simulate_scores(y)), 0, Objective(positive=0), decision
    )
    np.testing.assert_allclose(
        actual.probability, decision.compute_probabilities(simulate_scores(y))[:, 0]
    )
    assert (get_codes(actual) == decision.predict(simulate_scores(y))).all()
    assert (actual.correct == (get_codes(actual) == y)).all()

"""Fit a `Decision` on out-of-fold scores, by temperature scaling and a threshold."""

import attrs
import numpy as np

from fuzzyplug.arrays import Floats
from fuzzyplug.evaluation.predictions import Predictions
from fuzzyplug.outcomes.classification.decision import Decision
from fuzzyplug.outcomes.classification.objective import Objective
from fuzzyplug.outcomes.classification.threshold import fit_threshold

# The grid of log(mean margin / temperature), from uniform probabilities to nearly certain ones.
LOG_SHARPNESS_GRID = np.linspace(-4, 5, 46)


def fit_decision(
    predictions: Predictions, pipeline: int, objective: Objective, calibration_fold: int = -1
) -> Decision:
    """Fit a pipeline's decision on the samples outside ``calibration_fold``; by default on all."""
    tests = predictions.tests
    if pipeline not in predictions.cache:
        predictions.cache[pipeline] = fit_temperatures(predictions, pipeline)
    decision = Decision(
        temperature=float(predictions.cache[pipeline][calibration_fold]),
        positive=int(objective.positive_code) if predictions.scores.shape[2] == 2 else None,
        prevalence=objective.prevalence,
    )
    if objective.target is None:
        return decision
    is_used = predictions.called[pipeline] & tests.calibration_masks[calibration_fold, tests.sample]
    probabilities = decision.compute_probabilities(predictions.scores[pipeline, is_used])
    weights, positive = predictions.weights[pipeline, is_used], objective.positive_code
    threshold = fit_threshold(
        tests, tests.sample[is_used], weights, probabilities[:, positive], objective
    )
    return attrs.evolve(decision, threshold=threshold)


def cross_fit_decisions(
    predictions: Predictions, pipeline: int, objective: Objective
) -> list[Decision]:
    """Fit a decision for each calibration fold, without that fold's labels."""
    folds = range(predictions.tests.calibration_fold.max() + 1)
    return [fit_decision(predictions, pipeline, objective, fold) for fold in folds]


def fit_temperatures(predictions: Predictions, pipeline: int) -> Floats:
    """Fit a temperature for each row of `TestIndex.calibration_masks`.

    At that temperature the mean probability of the calls equals the balanced accuracy. Unlike
    maximum likelihood, this is robust to a mislabelled sample with a large margin.
    """
    tests, called = predictions.tests, predictions.called[pipeline]
    if not called.any():
        return np.ones(len(tests.calibration_masks))
    scores, sample = predictions.scores[pipeline, called], tests.sample[called]
    y, shifted = tests.y[sample], scores - scores.max(axis=1, keepdims=True)
    margin = -np.partition(shifted, -2, axis=1)[:, -2].mean() or 1.0
    by_class = np.ascontiguousarray(shifted.T / margin)
    confidence = np.array([1 / np.exp(by_class * s).sum(0) for s in np.exp(LOG_SHARPNESS_GRID)])
    is_correct, temperatures = scores.argmax(axis=1) == y, []
    for is_used in tests.calibration_masks[:, sample]:
        weights = predictions.weights[pipeline, called] * is_used
        class_weights = np.bincount(y, weights)
        weights /= np.where(class_weights > 0, class_weights * (class_weights > 0).sum(), 1)[y]
        # One pseudo-patient who is called at chance, so that a perfect score is not certainty.
        n_patients = tests.count_patients(sample[is_used])
        target = (n_patients * (weights @ is_correct) + 1 / scores.shape[1]) / (n_patients + 1)
        log_sharpness = np.interp(target, confidence @ weights, LOG_SHARPNESS_GRID)
        temperatures.append(margin / np.exp(log_sharpness))
    return np.array(temperatures)

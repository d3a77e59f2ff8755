"""The calibration slope and intercept, which are 1 and 0 for calibrated probabilities."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from fuzzyplug.arrays import Floats
from fuzzyplug.evaluation.intervals import MetricValue
from fuzzyplug.outcomes.classification.scored import ScoredCalls

MAX_ITERATIONS, TOLERANCE = 100, 1e-7


def compute_calibration_intercept(scored: ScoredCalls, code: int) -> MetricValue:
    """Return the shift of a class's log odds that makes its mean probability the observed one.

    If the prevalence is set, the log odds are first converted to the class mix of the samples.
    """
    is_class, log_odds, weights = scored.y == code, scored.log_odds[code], scored.weights
    if not 0 < (observed := weights @ is_class / weights.sum()) < 1 - 1e-12:
        return MetricValue.undefined(scored.tests)
    if (prior := scored.objective.prevalence) is not None:
        prior = prior if code == scored.objective.positive_code else 1 - prior
        log_odds = log_odds + logit(observed) - logit(prior)
    bounds = logit(observed) - log_odds.max() - 1, logit(observed) - log_odds.min() + 1
    shift = brentq(lambda shift: weights @ (is_class - expit(log_odds + shift)), *bounds)
    fitted = expit(log_odds + shift)
    information = max(weights @ (fitted * (1 - fitted)), 1e-12)
    terms = weights * (is_class - fitted) / information
    return _build_coefficient(scored, shift, terms, 1 / information)


def compute_calibration_slope(scored: ScoredCalls, code: int) -> MetricValue:
    """Return the slope of a logistic regression of a class on its log odds (Cox, 1958).

    It is undefined if the log odds separate the class from the rest.
    """
    is_class, log_odds, weights = scored.y == code, scored.log_odds[code], scored.weights
    cases, controls = log_odds[is_class & (weights > 0)], log_odds[~is_class & (weights > 0)]
    has_both = len(cases) and len(controls)
    if not (has_both and cases.min() < controls.max() and controls.min() < cases.max()):
        return MetricValue.undefined(scored.tests)
    design = np.array([np.ones(len(is_class)), log_odds])
    coefficients = np.array([np.log((weights @ is_class) / (weights @ ~is_class)), 0])
    for _ in range(MAX_ITERATIONS):  # Newton's method, from the intercept-only fit
        fitted = expit(logits := coefficients @ design)
        residuals = weights * (is_class - fitted)
        covariance = np.linalg.pinv(design * (weights * fitted * (1 - fitted)) @ design.T)
        step = covariance @ (design @ residuals)
        if np.abs(step).max() < TOLERANCE:
            terms = covariance[1] @ design * residuals
            return _build_coefficient(scored, coefficients[1], terms, covariance[1, 1])
        change, length = step @ design, 1.0
        # Halve the step until the likelihood still rises at its midpoint.
        while weights * (is_class - expit(logits + length / 2 * change)) @ change < 0:
            if (length := length / 2) <= TOLERANCE:
                break
        coefficients += step * length
    return MetricValue.undefined(scored.tests)


def _build_coefficient(
    scored: ScoredCalls, value: float, terms: Floats, model_variance: float
) -> MetricValue:
    """``terms`` has each row's influence. With few errors, the model-based variance is larger."""
    influence = scored.tests.sum_by_sample(scored.sample, terms)
    influence *= np.sqrt(max(1, model_variance / (influence @ influence or 1)))
    return MetricValue(float(value), influence, scored.compute_mean(terms).effective_size)

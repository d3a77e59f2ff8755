"""The expressions that lead from an estimator's scores to the columns of ``model.calls``."""

from typing import Any

import numpy as np

from fuzzyplug.estimators.expression import Expression, Parameter
from fuzzyplug.model.model import Model
from fuzzyplug.outcomes.classification.decision import Decision
from fuzzyplug.outcomes.survival.calibration import MAX_LOG_HAZARD, RISK_GROUPS, HazardCalibration


def express_calls(model: Model, scores: Any, inflation: Any) -> dict[str, Expression]:
    """Return the results by column. See `ModelOutput` for ``inflation``."""
    calibration = model.calibration
    if isinstance(calibration, Decision):
        classes = tuple(map(str, model.classes))
        if model.domain is not None:
            is_positive = np.arange(len(classes)) == calibration.positive
            margin = calibration.threshold_margin
            boundary = Parameter("boundary", margin * is_positive) if margin else 0
            scores = ((scores - boundary) / inflation + boundary).named(
                "shrunken", "The scores, moved towards the decision boundary by the inflation."
            )
        return _express_decision(calibration, scores, classes)
    if isinstance(calibration, HazardCalibration):
        return _express_survival(calibration, scores, inflation, model.outcome)
    prediction = (scores * calibration.slope + calibration.offset).named(
        "prediction", "The score, calibrated on out-of-fold predictions."
    )
    half_width = calibration.half_width * np.sqrt(inflation)
    return {
        "prediction": prediction,
        "low": (prediction - half_width).named("low", "The prediction interval."),
        "high": (prediction + half_width).named("high"),
    }


def _express_decision(
    decision: Decision, scores: Any, classes: tuple[str, ...]
) -> dict[str, Expression]:
    odds, positive = np.exp((scores - scores.max()) / decision.temperature), decision.positive
    description = f"The relative odds at the temperature {decision.temperature:.6g}"
    if (prevalence := decision.prevalence) is not None:
        priors = np.where(np.arange(2) == positive, prevalence, 1 - prevalence)
        odds, description = odds * Parameter("prior", priors), f"{description}, times the prior"
    odds = odds.named("odds", f"{description}.")
    probabilities = (odds / odds.sum()).named("probabilities", "The probability of each class.")
    position = scores.argmax().named("position", "The class with the highest score is the call.")
    if decision.threshold is not None and positive is not None:
        is_positive = probabilities[positive] >= decision.threshold
        position = is_positive.where(positive + 1, 2 - positive).named(
            "position", f"The call is {classes[positive]} if its probability reaches the threshold."
        )
    calls = {
        "call": Parameter("label", classes).named("classes", "The class labels.")[position],
        "probability": probabilities[position],
    }
    if positive is not None and (decision.threshold is not None or prevalence is not None):
        calls[f"probability_{classes[positive]}"] = probabilities[positive]
    return calls


def _express_survival(
    calibration: HazardCalibration, risk: Any, inflation: Any, outcome: Any
) -> dict[str, Expression]:
    (first, second), (low, intermediate, high) = calibration.cutoffs, RISK_GROUPS
    group = (risk > second).where(high, (risk > first).where(intermediate, low))
    predictor = (calibration.slope * (risk - calibration.centre)).clip(
        -MAX_LOG_HAZARD, MAX_LOG_HAZARD
    )
    predictor = (predictor / inflation).named("log_hazard", "The calibrated log relative hazard.")
    horizon = outcome.format_time(calibration.horizon)
    return {
        "risk": risk,
        "risk_group": group.named("risk_group", "The cut-offs are the training tertiles."),
        "survival": np.exp(-calibration.horizon_hazard * np.exp(predictor)).named(
            "survival", f"The probability of no event by {horizon}, from the baseline hazard."
        ),
    }

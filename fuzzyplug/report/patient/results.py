"""One sample's result and its uncertainty, for each outcome type."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from fuzzyplug.arrays import Floats
from fuzzyplug.model.prediction import ModelOutput
from fuzzyplug.outcomes.regression.calibration import COVERAGE
from fuzzyplug.results.formatting import format_significant
from fuzzyplug.results.model_card import describe_priors, describe_threshold

MAX_LISTED_CLASS_COUNT = 5


class SurvivalCurves(NamedTuple):
    """SVG paths and tick positions, in percentages of the axes."""

    sample: str
    average: str
    ticks: list[tuple[float, str]]
    horizon: float
    label: str


class SampleResult(NamedTuple):
    """``groups`` has the label of each group of training samples, by its code."""

    headline: str
    sentences: list[str]
    groups: list[str]
    contribution: str
    curves: SurvivalCurves | None = None


def describe_result(output: ModelOutput, sample: int, call: Any) -> SampleResult:
    """``call`` is the sample's row of ``model.calls``."""
    describe = {"survival": _describe_risk, "regression": _describe_prediction}
    return describe.get(output.model.outcome.name, _describe_call)(output, sample, call)


def format_probability(probability: float) -> str:
    """Return a whole percentage, but never 0% or 100%."""
    if not 0.01 <= probability <= 0.99:
        return "below 1%" if probability < 0.01 else "above 99%"
    return f"{probability:.0%}"


def _describe_call(output: ModelOutput, sample: int, call: Any) -> SampleResult:
    model, decision = output.model, output.model.calibration
    probabilities = decision.compute_probabilities(output.shrunken_scores[sample])
    codes = np.argsort(-probabilities, kind="stable")[:MAX_LISTED_CLASS_COUNT]
    listed = "; ".join(f"{model.classes[k]} {format_probability(probabilities[k])}" for k in codes)
    sentences = [f"Probabilities, {describe_priors(model)}: {listed}."]
    if decision.threshold is not None:
        sentences.append(f"Threshold: {describe_threshold(model)}.")
    return SampleResult(
        f"{call['call']} (probability {format_probability(call['probability'])})",
        sentences,
        list(map(str, model.classes)),
        "A positive effect favours the first of these classes.",
    )


def _describe_prediction(output: ModelOutput, sample: int, call: Any) -> SampleResult:
    outcome: Any = output.model.outcome
    # The interval's width determines the number of decimals.
    decimals = int(np.clip(1 - np.floor(np.log10((call["high"] - call["low"]) or 1)), 0, 12))
    value, low, high = (f"{call[key]:z,.{decimals}f}" for key in ("prediction", "low", "high"))
    return SampleResult(
        f"Predicted {outcome.target}: {value} ({COVERAGE:.0%} interval {low} to {high})",
        [
            f"The interval is expected to contain the true value for {COVERAGE:.0%} of patients "
            "like those of the training cohort."
        ],
        [f"lower {outcome.target}", f"higher {outcome.target}"],
        "A positive effect raises the prediction.",
    )


def _describe_risk(output: ModelOutput, sample: int, call: Any) -> SampleResult:
    outcome: Any = output.model.outcome
    calibration, horizon = output.model.calibration, outcome.format_time(outcome.horizon)
    times, end = np.append(0, calibration.times), calibration.max_time
    risks, inflation = np.array([call["risk"], calibration.centre]), output.inflation[sample]
    curves = calibration.compute_survival(risks, times, np.array([inflation, 1]))
    [[average]] = calibration.compute_survival(risks[1:], np.array([outcome.horizon]))
    ticks = MaxNLocator(6).tick_values(0, end)
    sample_path, average_path = (_format_steps(100 * times / end, 100 * y) for y in curves)
    return SampleResult(
        f"{call['risk_group'].capitalize()} risk: probability "
        f"{format_probability(call['survival'])} of no event by {horizon}",
        [
            f"At the mean training risk, that probability is {format_probability(average)}.",
            f"The risk score is {format_significant(call['risk'])}; "
            f"{describe_threshold(output.model)}.",
            "The curve describes patients with this score as a group, and does not predict one "
            "patient's time. It is less certain at late times, when few patients were followed.",
        ],
        ["longer survival", "shorter survival"],
        "A positive effect raises the risk.",
        SurvivalCurves(
            sample_path,
            average_path,
            [(round(100 * tick / end, 1), f"{tick:,g}") for tick in ticks if 0 <= tick <= end],
            round(100 * outcome.horizon / end, 1),
            f"Time ({outcome.time_unit})" if outcome.time_unit else "Time",
        ),
    )


def _format_steps(x: Floats, y: Floats) -> str:
    steps = (f"H{a:.1f}V{100 - b:.1f}" for a, b in zip(x.tolist(), y.tolist(), strict=True))
    return f"M0 0{''.join(dict.fromkeys(steps))}H100"

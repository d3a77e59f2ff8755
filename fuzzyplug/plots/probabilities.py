"""Plots of predicted probabilities: of a class, or of an event by the horizon."""

from matplotlib.axes import Axes

from fuzzyplug.errors import DataError
from fuzzyplug.outcomes.classification import curves
from fuzzyplug.plots import style
from fuzzyplug.plots.inputs import AnyResult, check_outcome, get_estimate
from fuzzyplug.plots.style import COLORS, REFERENCE_LINE, format_label, get_line_style

NO_FOLLOW_UP = "This plot requires samples whose follow-up extends past the horizon."


def calibration(result: AnyResult, ax: Axes | None = None) -> Axes:
    """Plot the observed frequency against the predicted probability, in bins with 95% intervals.

    For a survival outcome the frequency is the Kaplan-Meier probability of an event by the horizon.
    """
    outcome_name = check_outcome(result, "calibration", "classification", "survival")
    estimate = get_estimate(result)
    if outcome_name == "survival":
        if estimate.decision_curve is None:
            raise DataError(NO_FOLLOW_UP)
        bins, horizon = (
            estimate.calibration_bins,
            estimate.scored.outcome.format_time(estimate.horizon),
        )
        labels = f"Probability of an event by {horizon}", "Observed probability"
    elif len(estimate.recall) < 2:
        raise DataError("A calibration plot requires samples of at least two classes.")
    else:
        bins = curves.compute_calibration_bins(estimate)
        labels = "Probability of the predicted class", "Observed accuracy"
        if estimate.positive is not None:
            labels = f"Probability of {format_label(estimate.positive)}", "Observed frequency"
    ax = style.prepare_axes(ax)
    ax.plot([0, 1], [0, 1], **REFERENCE_LINE)
    ax.vlines(bins.probability, bins.low, bins.high, COLORS[0], **style.ERROR_BAR)
    ax.plot(bins.probability, bins.observed, marker="o", ms=4, clip_on=False, **get_line_style(0))
    style.set_unit_axes(ax, *labels)
    return ax


def decision_curve(result: AnyResult, ax: Axes | None = None) -> Axes:
    """Plot the net benefit of the model, and of the treat-all and treat-none strategies.

    For a survival outcome the condition to treat is an event by the horizon.
    """
    outcome_name = check_outcome(result, "decision_curve", "classification", "survival")
    estimate = get_estimate(result)
    if outcome_name == "survival":
        if (benefit := estimate.decision_curve) is None:
            raise DataError(NO_FOLLOW_UP)
        condition, max_benefit = "an event", max(benefit.to_numpy().max(), benefit.index[0])
    elif (benefit := estimate.decision_curve) is None:
        raise DataError("A decision curve requires a binary model and samples of both classes.")
    else:
        condition, max_benefit = format_label(estimate.positive, 18), estimate.prevalence or 1
    ax = style.prepare_axes(ax)
    [model] = ax.plot(benefit.index, benefit["model"], **get_line_style(0))
    [treat_all] = ax.plot(benefit.index, benefit["all"], color="0.45", linewidth=1, linestyle="--")
    [treat_none] = ax.plot(benefit.index, benefit["none"], **REFERENCE_LINE)
    ax.set_xlabel(f"Threshold probability of {condition}")
    ax.set(ylabel="Net benefit", xlim=(0, 1), ylim=(-0.15 * max_benefit, 1.25 * max_benefit))
    ax.set_xticks(style.UNIT_TICKS, style.UNIT_TICK_LABELS)
    ax.locator_params(axis="y", nbins=4)
    legend = {model: "model", treat_all: "treat all", treat_none: "none"}
    style.add_legend(ax, legend, loc="upper center", ncols=3, columnspacing=1, borderaxespad=0)
    return ax

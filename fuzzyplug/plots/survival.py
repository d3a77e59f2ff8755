"""Plots of a survival model's risk groups and discrimination over time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fuzzyplug.arrays import Floats
from fuzzyplug.errors import DataError
from fuzzyplug.evaluation.survival.kaplan_meier import KaplanMeier
from fuzzyplug.plots import style
from fuzzyplug.plots.inputs import AnyResult, check_outcome, get_estimate
from fuzzyplug.plots.style import COLORS, REFERENCE_LINE

GROUP_COLORS = {"low": COLORS[0], "intermediate": COLORS[4], "high": COLORS[1]}
MONTHS_PER_YEAR = 12
# The table of numbers at risk, in multiples of the font size below the axes.
TABLE_OFFSET, TABLE_LINE_HEIGHT = 4.3, 1.25


def kaplan_meier(result: AnyResult, ax: Axes | None = None) -> Axes:
    """Plot the Kaplan-Meier curve of each risk group, with the numbers at risk below the axes.

    Bands are 95% confidence intervals, and tick marks are censored patients. A study's groups
    come from out-of-fold risks.
    """
    check_outcome(result, "kaplan_meier", "survival")
    outcome, analysis = get_estimate(result).scored.outcome, result.survival
    assert analysis is not None
    ax, legend = style.prepare_axes(ax), {}
    for name, curve in analysis.curves.items():
        color, time = GROUP_COLORS[name], np.append(0, curve.time)
        survival, low, high = (np.append(1, y) for y in (curve.survival, curve.low, curve.high))
        ax.fill_between(time, low, high, step="post", color=color, alpha=0.12, lw=0)
        [line] = ax.step(time, survival, where="post", color=color, linewidth=1.5)
        is_censored = -np.diff(curve.at_risk, append=0) > curve.events
        ax.plot(
            curve.time[is_censored], curve.survival[is_censored], "|", color=color, ms=5, mew=0.8
        )
        legend[line] = f"{name} risk"
    ax.axvline(outcome.horizon, **REFERENCE_LINE)
    ax.set(ylabel="Event-free probability", ylim=(0, 1.02))
    ax.set_yticks(style.UNIT_TICKS, style.UNIT_TICK_LABELS)
    ticks = _format_time_axis(ax, analysis.patients["time"].max(), outcome.time_unit)
    style.add_legend(ax, legend, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
    _add_risk_table(ax, analysis.curves, ticks)
    return ax


def time_auc(result: AnyResult, ax: Axes | None = None) -> Axes:
    """Plot the cumulative/dynamic AUC against time with its 95% band. A dot marks the horizon."""
    check_outcome(result, "time_auc", "survival")
    if (curve := (estimate := get_estimate(result)).auc_curve).empty:
        raise DataError("There are too few events, or too few samples at risk, for an AUC curve.")
    ax = style.prepare_axes(ax)
    if not np.isnan(estimate.auc):
        curve = curve.copy()
        curve.loc[estimate.horizon] = estimate.metrics.loc["auc"]
        curve = curve.sort_index()
        ax.plot(estimate.horizon, estimate.auc, "o", color=COLORS[1], clip_on=False, zorder=3)
    ax.fill_between(curve.index, curve["low"], curve["high"], color=COLORS[0], alpha=0.15, lw=0)
    ax.plot(curve.index, curve["value"], **style.get_line_style(0))
    ax.axhline(0.5, **REFERENCE_LINE)
    ax.set(ylabel="Time-dependent AUC", ylim=(min(0.45, curve["low"].min()), 1))
    ax.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    _format_time_axis(ax, curve.index.max(), estimate.scored.outcome.time_unit)
    return ax


def _format_time_axis(ax: Axes, max_time: float, unit: str | None) -> Floats:
    """Set and return the ticks from 0 to ``max_time``; for months, at whole years if possible."""
    max_time = max_time or 1
    period = MONTHS_PER_YEAR if unit == "months" and max_time >= 3 * MONTHS_PER_YEAR else 1
    locator = MaxNLocator(8, steps=[1, 2, 5, 10], integer=True)
    ticks = period * np.asarray(locator.tick_values(0, max_time / period))
    ticks = ticks[(ticks >= 0) & (ticks <= max_time)]
    ax.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    ax.set(xlim=(0, 1.01 * max_time), xlabel=f"Time ({unit})" if unit else "Time")
    return np.asarray(ticks)


def _add_risk_table(ax: Axes, curves: dict[str, KaplanMeier], times: Floats) -> None:
    """Write below each of ``times`` the patients of each group whose follow-up reaches it."""

    def add_cell(text: str, time: float, row: int, indent: float = 0, **properties: Any) -> None:
        ax.annotate(
            text,
            (time, 0),
            (indent, -TABLE_OFFSET - TABLE_LINE_HEIGHT * row),
            xycoords=ax.get_xaxis_transform(),
            textcoords="offset fontsize",
            annotation_clip=False,
            va="top",
            **properties,
        )

    add_cell("Number at risk", 0, -1, -1.5, ha="right")
    for row, (name, curve) in enumerate(curves.items()):
        add_cell(name, 0, row, -1.5, ha="right", color=GROUP_COLORS[name])
        counts = np.append(curve.at_risk, 0)[curve.time.searchsorted(times)]
        for time, count in zip(times, counts, strict=True):
            add_cell(f"{count:,.0f}", time, row, ha="center")

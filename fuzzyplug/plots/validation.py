"""Forest plots of the discrimination in an external validation."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fuzzyplug.errors import DataError, SettingError
from fuzzyplug.plots import style
from fuzzyplug.results.external import ADAPTED, LOCKED, ExternalFindings
from fuzzyplug.results.external_metrics import ALL, POOLED
from fuzzyplug.results.formatting import format_estimate, format_metric_name

MODEL_COLORS = {LOCKED: style.COLORS[0], ADAPTED: style.COLORS[1]}
COMPARATOR_COLOR = "0.35"
MAX_ROW_COUNT = 60


def forest(assessment: ExternalFindings, ax: Axes | None = None) -> Axes:
    """Plot the locked and the adapted model's discrimination in each cohort, and pooled."""
    rows = select_cohort_rows(assessment)
    if not assessment.by_cohort:
        raise DataError("A forest plot requires several cohorts. For one, use plots.comparisons.")
    return _draw_intervals(assessment, rows, rows["model"] + ": " + rows["cohort"], ax)


def comparisons(assessment: ExternalFindings, ax: Axes | None = None) -> Axes:
    """Plot the discrimination of each model and comparator, and in each subgroup."""
    rows = select_comparison_rows(assessment)
    return _draw_intervals(
        assessment, rows, rows["subgroup"].mask(rows["subgroup"] == ALL, rows["model"]), ax
    )


def select_cohort_rows(assessment: ExternalFindings) -> pd.DataFrame:
    """Return the rows of the metric table that `forest` draws."""
    rows = _select_discrimination(assessment)
    rows = rows[rows["model"].isin(MODEL_COLORS) & (rows["subgroup"] == ALL)]
    return rows.sort_values("model", ascending=False, kind="stable")


def select_comparison_rows(assessment: ExternalFindings) -> pd.DataFrame:
    """Return the rows of the metric table that `comparisons` draws."""
    rows = _select_discrimination(assessment)
    rows = rows[rows["cohort"] == (POOLED if assessment.by_cohort else ALL)]
    subgroups = rows[(rows["subgroup"] != ALL) & (rows["model"] == assessment.name)]
    return pd.concat([rows[rows["subgroup"] == ALL], subgroups]).head(MAX_ROW_COUNT)


def _select_discrimination(assessment: ExternalFindings) -> pd.DataFrame:
    if not isinstance(assessment, ExternalFindings):
        raise SettingError(
            f"This plot requires the result of fp.assess, got {type(assessment).__name__}."
        )
    rows = assessment.metric_table.dropna(subset=["low"])
    return rows[rows["metric"] == assessment.discrimination]


def _draw_intervals(
    assessment: ExternalFindings, rows: pd.DataFrame, labels: pd.Series, ax: Axes | None
) -> Axes:
    if rows.empty:
        raise DataError(
            "This plot requires samples with different outcomes, which were not used for training."
        )
    ax, metric, y = style.prepare_axes(ax), assessment.discrimination, np.arange(len(rows))
    chance = 0.0 if metric == "correlation" else 0.5
    ax.axvline(chance, **style.REFERENCE_LINE)
    for index, row in enumerate(rows.itertuples()):
        color = MODEL_COLORS.get(row.model, COMPARATOR_COLOR)
        if row.cohort == POOLED:
            corners = [row.low, row.value, row.high, row.value]
            ax.fill(corners, index + np.array([0, 0.3, 0, -0.3]), color=color, linewidth=0)
        else:
            ax.plot([row.low, row.high], [index, index], color=color, linewidth=1.2, clip_on=False)
            ax.plot(row.value, index, "s", color=color, markersize=5, clip_on=False)
        text = format_estimate(row.value, row.low, row.high, metric, 0)
        ax.text(
            1.03, index, text, transform=ax.get_yaxis_transform(), va="center", fontsize="small"
        )
    ticks = [
        f"{style.format_label(label, 40)} ({n:,.0f})"
        for label, n in zip(labels, rows["n"], strict=True)
    ]
    ax.set_yticks(y, ticks)
    ax.set(xlim=(min(rows["low"].min(), chance) - 0.03, 1), ylim=(len(rows) - 0.4, -0.6))
    ax.set_xlabel(format_metric_name(metric, capitalize=True))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return ax

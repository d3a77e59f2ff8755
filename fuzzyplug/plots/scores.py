"""Plots of the primary metric by panel size and by cohort."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import PercentFormatter

from fuzzyplug.arrays import Ints
from fuzzyplug.errors import DataError, format_count
from fuzzyplug.plots import style
from fuzzyplug.plots.inputs import AnyResult, check_study_result, get_estimate
from fuzzyplug.plots.style import COLORS, REFERENCE_LINE, format_label
from fuzzyplug.results.findings import Findings
from fuzzyplug.results.formatting import DECIMAL_METRICS, format_metric_name

MAX_LABELED_LINE_COUNT, MAX_TICK_COUNT = 14, 16


def panel_sizes(result: Findings, ax: Axes | None = None) -> Axes:
    """Plot each pipeline's uncorrected score against panel size. The 14 best lines are labelled.

    The line of the selected pipeline has error bars of one standard error in each direction.
    """
    metric, legend = check_study_result(result).estimate.metric, {}
    ax, n_genes = style.prepare_axes(ax), len(result.panel)
    # A panel is smaller than requested if the classifier leaves genes unused.
    sizes = result.scores.mean_genes.mask(result.scores.chosen, n_genes)
    scores = result.scores.assign(x=sizes).sort_values("x", kind="stable")
    kind = result.model.model_.outcome.estimator_kind
    stages = scores.loc[:, :kind].drop(columns="n_genes")
    varied_stages = [stage for stage in stages if stages[stage].nunique() > 1]
    series = list(scores.groupby(varied_stages or [kind], sort=False))
    if len(series) > MAX_LABELED_LINE_COUNT:  # otherwise colours are the same for every data set
        series.sort(key=lambda item: (not item[1].chosen.any(), -item[1][metric].max()))
    for index, (choices, rows) in enumerate(series):
        if index >= MAX_LABELED_LINE_COUNT:
            ax.plot(rows.x, rows[metric], color="0.85", linewidth=0.8, zorder=1)
            continue
        [line] = ax.plot(rows.x, rows[metric], marker=".", **style.get_line_style(index))
        name = " + ".join(choice for choice in choices if choice != "none") or "none"
        legend[line] = format_label(name, 56) if varied_stages else "panel"
        if rows.chosen.any():
            low, high = (rows[metric] + sign * rows.standard_error for sign in (-1, 1))
            ax.vlines(
                rows.x,
                low.clip(_get_minimum(metric), 1),
                high.clip(upper=1),
                line.get_color(),
                **style.ERROR_BAR,
            )
    best = scores[scores.chosen]
    [marker] = ax.plot(best.x, best[metric], "o", markersize=12, color="black", fillstyle="none")
    marker.set_clip_on(False)
    legend[marker] = f"selected ({format_count(n_genes, 'gene')})"
    # With a holdout split, the baselines and these points are scored on different samples.
    baselines = {} if result.validation.n_held_out else result.baselines
    for (name, score), linestyle in zip(baselines.items(), ("--", "-."), strict=False):
        legend[ax.axhline(score, color="0.45", linewidth=1, linestyle=linestyle)] = name
    legend[ax.axhline(result.estimate.chance, **REFERENCE_LINE)] = "chance level"

    largest_sizes = scores.groupby("n_genes", sort=False).x.max().round().astype(int)
    ticks = _thin_ticks(np.unique(largest_sizes), n_genes)
    ax.set(xscale="log", xlabel="Panel size (genes)")
    ax.minorticks_off()
    ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    ax.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    _format_metric_axis(ax.yaxis, metric)
    style.add_legend(ax, legend, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def cohorts(result: AnyResult, ax: Axes | None = None) -> Axes:
    """Draw a forest plot of the score and 95% interval of each cohort or batch, and overall."""
    estimate = get_estimate(result)
    if (table := result.cohorts) is None:
        raise DataError("A plot by cohort requires samples from several cohorts or batches.")
    ax, y, overall_y = style.prepare_axes(ax), np.arange(len(table)), len(table) + 0.3
    ax.axvline(estimate.chance, **REFERENCE_LINE)
    ax.axvline(estimate.value, color=COLORS[1], linewidth=0.6)
    ax.hlines(y, table.low, table.high, COLORS[0], linewidth=1.2, clip_on=False)
    marker_areas = 15 + 60 * table.n / table.n.max()
    ax.scatter(table.value, y, marker_areas, COLORS[0], marker="s", clip_on=False)
    diamond_x = [estimate.low, estimate.value, estimate.high, estimate.value]
    ax.fill(diamond_x, overall_y + np.array([0, 0.3, 0, -0.3]), color=COLORS[1], linewidth=0)
    labels = [
        f"{format_label(name)} ({n_samples:,}{', one class' * (metric == 'recall')})"
        for name, n_samples, metric in zip(table.index, table.n, table.metric, strict=True)
    ]
    ax.set_yticks([*y, overall_y], [*labels, f"Overall ({table.n.sum():,})"])
    x_min = max(
        min(table.low.min(), estimate.low, estimate.chance) - 0.03, _get_minimum(estimate.metric)
    )
    ax.set(xlim=(x_min, 1), ylim=(overall_y + 0.7, -0.7))
    ax.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    _format_metric_axis(ax.xaxis, estimate.metric)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return ax


def _thin_ticks(sizes: Ints, selected_size: int) -> list[int]:
    """Return ``selected_size`` and the ``sizes`` whose labels do not overlap on a log axis."""
    min_distance, ticks = np.log(sizes[-1] / sizes[0]) / MAX_TICK_COUNT, [selected_size]
    for size in sizes.tolist():
        if (np.abs(np.log(np.divide(ticks, size))) > min_distance).all():
            ticks.append(size)
    return sorted(ticks)


def _get_minimum(metric: str) -> float:
    return {"r2": -np.inf, "correlation": -1.0}.get(metric, 0.0)


def _format_metric_axis(axis: Axis, metric: str) -> None:
    axis.set_label_text(format_metric_name(metric, capitalize=True))
    if metric not in DECIMAL_METRICS:
        axis.set_major_formatter(PercentFormatter(1, decimals=0))

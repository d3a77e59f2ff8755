"""Selection and sizing of the figures of a report."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fuzzyplug import plots
from fuzzyplug.estimators.capabilities import HasContributions
from fuzzyplug.estimators.explanation import Explanation, build_explanation
from fuzzyplug.plots import style
from fuzzyplug.plots.contributions import MAX_BAR_COUNT
from fuzzyplug.plots.inputs import AnyResult, get_calls
from fuzzyplug.plots.rules import find_rule_genes, has_plottable_rules
from fuzzyplug.plots.sample_groups import group_samples
from fuzzyplug.plots.validation import select_cohort_rows, select_comparison_rows
from fuzzyplug.report.rendering import (
    RenderedFigure,
    create_figure,
    render_figure,
    use_report_style,
)
from fuzzyplug.results.external import ExternalFindings
from fuzzyplug.results.findings import Findings

type SizedPlot = tuple[Callable[..., Any], tuple[float, float]]  # sizes are of the axes, in inches
FULL_WIDTH, SQUARE_SIZE = 6.0, (2.7, 2.5)
ROW_HEIGHT, FOREST_ROW_HEIGHT = 0.15, 0.24  # one line of small text; a line with a diamond
MEMBERSHIP_PLOT_COUNT, MAX_LEGEND_CLASS_COUNT = 3, 20
MEDIAN_SUBSAMPLE_SIZE = 200  # enough samples to locate the median margin


def render_figures(result: AnyResult, with_pdf: bool) -> dict[str, RenderedFigure]:
    """Render every figure that applies to ``result``, keyed by the name of its plot function."""
    with use_report_style():
        return {name: render_figure(figure, with_pdf) for name, figure in _build_figures(result)}


def _build_figures(result: AnyResult) -> Iterator[tuple[str, Figure]]:
    builders = {
        "classification": _build_classification_figures,
        "survival": _build_survival_figures,
        "regression": _build_regression_figures,
    }
    return builders[result.model.model_.outcome.name](result)


def _draw_plots(result: AnyResult, selected: Iterable[SizedPlot]) -> Iterator[tuple[str, Figure]]:
    for plot, size in selected:
        figure = create_figure(*size)
        plot(result, ax=figure.add_axes((0, 0, 1, 1)))
        yield plot.__name__, figure


def _build_survival_figures(result: AnyResult) -> Iterator[tuple[str, Figure]]:
    selected: list[SizedPlot] = []
    if (estimate := result.estimate) is not None:
        selected.append((plots.kaplan_meier, (FULL_WIDTH, 2.9)))
        if len(estimate.auc_curve):
            selected.append((plots.time_auc, (FULL_WIDTH, 1.9)))
        if estimate.decision_curve is not None:
            selected += [(plots.calibration, SQUARE_SIZE), (plots.decision_curve, SQUARE_SIZE)]
    return _draw_plots(result, [*selected, *_select_shared_plots(result)])


def _build_regression_figures(result: AnyResult) -> Iterator[tuple[str, Figure]]:
    selected = [(plots.predicted, SQUARE_SIZE), (plots.residuals, SQUARE_SIZE)]
    return _draw_plots(
        result, [*(selected if result.estimate else ()), *_select_shared_plots(result)]
    )


def _select_shared_plots(result: AnyResult) -> Iterator[SizedPlot]:
    """Yield the plots that apply to every outcome type."""
    if isinstance(result, ExternalFindings):
        if (n_rows := len(select_comparison_rows(result))) > 1:
            yield plots.comparisons, (3.2, FOREST_ROW_HEIGHT * n_rows)
        if result.by_cohort:  # each cohort's panel is in its own units, so none is drawn
            if n_rows := len(select_cohort_rows(result)):
                yield plots.forest, (3.2, FOREST_ROW_HEIGHT * n_rows)
            return
    if result.cohorts is not None:
        yield plots.cohorts, (4.2, 0.24 * (len(result.cohorts) + 1.7))
    if len(group_samples(result).codes):
        yield plots.heatmap, (FULL_WIDTH, _compute_heatmap_height(len(result.model.genes_)))
    if isinstance(result, Findings):
        yield plots.panel_sizes, (4.2, 2.1)
        if result.grouping:
            yield plots.redundancy, (4.2, 1.6)


def _build_classification_figures(result: AnyResult) -> Iterator[tuple[str, Figure]]:
    calls = get_calls(result)
    is_known_class = calls.get("class", calls["call"]).isin(result.model.classes_)
    has_calls = (is_known_class & calls["call"].notna()).any()
    has_calls &= not getattr(result, "by_cohort", None)
    yield from _draw_plots(result, _select_performance_plots(result))
    yield from _draw_plots(result, _select_shared_plots(result))
    yield from _draw_plots(result, _select_gene_plots(result) if has_calls else ())
    if has_calls and has_plottable_rules(result.model):
        yield "memberships", _build_memberships_figure(result)
    if has_calls and (explanation := _explain_median_sample(result)):
        bar_count = min(explanation.genes.shape[1], MAX_BAR_COUNT + 1)
        figure = create_figure(3.6, ROW_HEIGHT * (bar_count + 1))
        plots.contributions(explanation, ax=figure.add_axes((0, 0, 1, 1)))
        yield "contributions", figure


def _select_performance_plots(result: AnyResult) -> Iterator[SizedPlot]:
    if result.estimate is None:
        return
    n_classes = len(result.model.classes_)
    side = min(1.9 + 0.13 * n_classes, FULL_WIDTH)
    yield plots.confusion, (side, side)
    if len(result.estimate.recall) > 1:
        yield plots.roc, SQUARE_SIZE
        yield plots.calibration, SQUARE_SIZE
        if n_classes == 2:
            yield plots.decision_curve, SQUARE_SIZE


def _select_gene_plots(result: AnyResult) -> Iterator[SizedPlot]:
    yield plots.gene_values, (FULL_WIDTH + 0.6, 2.4)
    if has_plottable_rules(result.model):
        rules = result.model.rules_
        height = _compute_heatmap_height(len(find_rule_genes(rules)))
        yield plots.rule_map, (min(FULL_WIDTH, 1.4 * len(rules)), height)


def _compute_heatmap_height(n_genes: int) -> float:
    return max(0.8, ROW_HEIGHT * min(n_genes, style.MAX_GENE_COUNT))


def _build_memberships_figure(result: AnyResult) -> Figure:
    """Plot the membership functions of the first genes in a row, with a shared legend."""
    model, figure = result.model.model_, create_figure(FULL_WIDTH + 0.4, 1.7)
    rules: Any = model.rules
    columns = find_rule_genes(rules)[:MEMBERSHIP_PLOT_COUNT]
    for index, gene in enumerate(model.get_ids(model.panel[columns])):
        ax = figure.add_axes((index / MEMBERSHIP_PLOT_COUNT, 0, 0.8 / MEMBERSHIP_PLOT_COUNT, 1))
        plots.memberships(result, gene, ax).yaxis.label.set_visible(index == 0)
        ax.locator_params(axis="x", nbins=4)
    codes = np.arange(len(model.classes))
    if len(codes) > len(style.COLORS):  # list only the classes whose rules use these genes
        uses_genes = rules.stated[:, columns].any(axis=1)
        codes = np.unique(rules.owners[uses_genes])[:MAX_LEGEND_CLASS_COUNT]
    legend = {
        Line2D([], [], **style.get_line_style(code)): style.format_label(model.classes[code], 22)
        for code in map(int, codes)
    }
    style.add_legend(figure.axes[0], legend, loc="lower left", bbox_to_anchor=(0, 1), ncols=4)
    return figure


def _explain_median_sample(result: AnyResult) -> Explanation | None:
    """Explain the prediction with the median margin, if the classifier has contributions."""
    model, calls = result.model.model_, get_calls(result)
    if not isinstance(model.estimator, HasContributions):
        return None
    rows = np.flatnonzero(result.data.expression.index.isin(calls.index[calls["call"].notna()]))
    rows = rows[:: max(1, len(rows) // MEDIAN_SUBSAMPLE_SIZE)]
    scores = model.compute_scores(model.to_estimator_units(result.panel_values[rows]))
    runner_up, best = np.sort(scores, axis=1)[:, -2:].T
    median = np.argsort(best - runner_up, kind="stable")[[len(rows) // 2]]
    # panel_values is already preprocessed; in a pooled study, with the sample's cohort parameters.
    values = model.to_estimator_units(result.panel_values[rows[median]])
    first = model.calibration.predict(scores[median])
    second = np.where(np.arange(len(model.classes)) == first, -np.inf, scores[median]).argmax(1)
    table = pd.DataFrame(index=result.data.expression.index[rows[median]])
    genes, names = model.get_ids(model.panel), model.get_names(model.panel)
    return build_explanation(model.estimator, None, values, table, first, second, genes, names)

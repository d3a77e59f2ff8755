"""Plots of the rule base."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fuzzyplug.arrays import Ints
from fuzzyplug.errors import SettingError, format_suggestion
from fuzzyplug.plots import style
from fuzzyplug.plots.inputs import AnyResult, check_outcome, subsample_by_class
from fuzzyplug.plots.sample_groups import get_labeled_panel
from fuzzyplug.plots.style import format_label, get_line_style

MAX_RULE_COUNT = 36
MAX_RUG_SAMPLE_COUNT = 300  # tick marks below the membership functions


def rule_map(result: AnyResult, ax: Axes | None = None) -> Axes:
    """Plot the conditions of the 36 highest-weighted rules on the first 50 genes as a heat map.

    A cell is blank if the rule has no condition on the gene.
    """
    rules, ax = _get_rules(result, "rule_map"), style.prepare_axes(ax)
    top_rules, columns = _find_top_rules(rules), find_rule_genes(rules)[: style.MAX_GENE_COUNT]
    levels = np.where(rules.stated, rules.levels, 0)[top_rules][:, columns]
    order = np.argsort(rules.owners[top_rules][levels.argmax(axis=0)], kind="stable")
    style.draw_heatmap(ax, levels.T[order], [rules.names[k] for k in columns[order]], "LOW to HIGH")
    edges = np.flatnonzero(np.diff(rules.owners[top_rules])) + 0.5
    ax.vlines(edges, -0.5, len(order) - 0.5, "black", linewidth=0.6)
    labels = [f"{j + 1}: {format_label(rules.classes[rules.owners[j]], 22)}" for j in top_rules]
    rotation = style.choose_rotation(ax, labels, "left")
    ax.set_xticks(range(len(top_rules)), labels, fontsize="small", **rotation)
    ax.tick_params(labeltop=True, labelbottom=False)
    return ax


def memberships(result: AnyResult, gene: Hashable | None = None, ax: Axes | None = None) -> Axes:
    """Plot each rule's membership function for ``gene`` (default: the first), with a rug plot."""
    rules, needs_legend = _get_rules(result, "memberships"), ax is None
    if gene is not None and gene not in rules.genes:
        raise SettingError(f"{gene!r} is not in the panel. {format_suggestion(gene, rules.genes)}")
    k = find_rule_genes(rules)[0] if gene is None else rules.genes.index(gene)
    ax, (values, codes, _) = style.prepare_axes(ax), get_labeled_panel(result)
    grid = np.linspace(values.min(axis=0), values.max(axis=0), 60)
    top_rules = np.array([j for j in _find_top_rules(rules) if rules.stated[j, k]], dtype=np.intp)
    curves = rules.memberships(grid[:, None], top_rules)[:, :, k].T
    for curve, code in zip(curves, rules.owners[top_rules], strict=True):
        ax.plot(grid[:, k], curve, linewidth=1.3, **get_line_style(code))
    y_min = curves.min(initial=0.999) if len(top_rules) else 0.0
    rug_spacing = (1 - y_min) * min(0.09, 0.5 / len(rules.classes))
    rows = subsample_by_class(codes, MAX_RUG_SAMPLE_COUNT)
    for code, label in enumerate(rules.classes):
        x = values[rows[codes[rows] == code], k]
        y = np.full(len(x), y_min - rug_spacing * (code + 1))
        ax.scatter(x, y, 30, get_line_style(code)["color"], marker="|", label=format_label(label))
    ax.set_yticks([y_min, 1], [f"{y_min:.2f}" if y_min < 0.99 else f"{y_min:.3f}", "1"])
    ax.set(xlabel=format_label(rules.names[k]), ylabel="Membership")
    if needs_legend:
        legend = dict(zip(ax.collections, map(format_label, rules.classes), strict=True))
        style.add_legend(ax, legend, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def has_plottable_rules(model: Any) -> bool:
    """Return whether ``model`` has rules with membership functions and at least one condition."""
    rules: Any = getattr(model, "rules_", None)
    return hasattr(rules, "memberships") and bool(rules.n_conditions)


def find_rule_genes(rules: Any) -> Ints:
    """Return the panel indices of the genes that appear in a condition of any rule."""
    return np.flatnonzero(rules.stated.any(axis=0))


def _get_rules(result: AnyResult, plot_name: str) -> Any:
    check_outcome(result, plot_name, "classification")
    if not has_plottable_rules(result.model):
        raise SettingError(
            "The model has no rules to plot. Use the classifier 'fuzzy-svm' or 'short-rules'."
        )
    return result.model.rules_


def _find_top_rules(rules: Any) -> list[int]:
    return sorted(np.argsort(-rules.weights)[:MAX_RULE_COUNT].tolist())

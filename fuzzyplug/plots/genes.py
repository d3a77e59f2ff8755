"""Plots of the panel genes and their redundancy groups."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.errors import SettingError, format_suggestion
from fuzzyplug.plots import style
from fuzzyplug.plots.inputs import (
    AnyResult,
    check_outcome,
    check_study_result,
    subsample_by_class,
)
from fuzzyplug.plots.sample_groups import get_labeled_panel
from fuzzyplug.plots.style import COLORS, format_label
from fuzzyplug.results.findings import Findings

MAX_HEATMAP_SAMPLE_COUNT = 600  # about the width of the heat map in pixels
MAX_BOX_COUNT, MAX_DEFAULT_GENE_COUNT = 25, 8
MAX_POINT_COUNT = 150  # samples drawn per gene
BOX_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
# A vertex is (x in half-widths of the box, index into BOX_QUANTILES).
BOX_OUTLINE = [(-1, 1), (1, 1), (1, 3), (-1, 3), (-1, 1)]
BOX_PATHS = [BOX_OUTLINE, [(-1, 2), (1, 2)], [(0, 0), (0, 1)], [(0, 3), (0, 4)]]


def gene_values(
    result: AnyResult, genes: Sequence[Hashable] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw box plots by class of the panel genes ``genes``, by default the top-ranked ones.

    Boxes show the quartiles, and whiskers the 5th and 95th percentiles. With more than seven
    classes, the class for which a gene is a marker is compared with all other classes.
    """
    check_outcome(result, "gene_values", "classification")
    (values, codes, _), model = get_labeled_panel(result), result.model
    is_one_vs_rest = len(model.classes_) > len(COLORS)
    group_names = ["marked class", "other classes"] if is_one_vs_rest else list(model.classes_)
    n_groups = len(group_names)
    columns = _find_columns(result, genes, min(MAX_BOX_COUNT // n_groups, MAX_DEFAULT_GENE_COUNT))
    ax, rows = style.prepare_axes(ax), subsample_by_class(codes, MAX_POINT_COUNT)
    values, groups = values[:, columns], np.tile(codes[:, None], len(columns))
    gene_names, half_width = model.gene_names_, 0.36 / n_groups
    labels = [format_label(gene_names[k], 20) for k in columns]
    if is_one_vs_rest:
        present_codes, means = _compute_class_means(values, codes)
        marked_codes = present_codes[np.abs(means - means.mean(axis=0)).argmax(axis=0)]
        groups = (groups != marked_codes).astype(int)
        class_names = (format_label(model.classes_[code], 18) for code in marked_codes)
        labels = [f"{gene}: {name}" for gene, name in zip(labels, class_names, strict=True)]
    offsets = (np.arange(n_groups) - (n_groups - 1) / 2) * 2.3 * half_width
    jitter = np.random.default_rng(0).uniform(-0.7 * half_width, 0.7 * half_width, (len(rows), 1))
    x, y = np.arange(len(columns)) + offsets[groups[rows]] + jitter, values[rows]
    legend, paths = {}, []
    for group in np.unique(groups):
        in_group = groups[rows] == group
        [points] = ax.plot(x[in_group], y[in_group], "o", ms=2.4, mew=0, color=COLORS[group])
        legend[points] = format_label(group_names[group], 22)
        for k in range(len(columns)):
            paths += _build_box(values[groups[:, k] == group, k], k + offsets[group], half_width)
    ax.add_collection(LineCollection(paths, colors="0.15", linewidths=0.7, zorder=3))
    ax.set_xticks(range(len(columns)), labels, **style.choose_rotation(ax, labels, "right"))
    ax.set(ylabel="Normalised value", xlim=(-0.55, len(columns) - 0.45))
    ax.locator_params(axis="y", nbins=5)
    position = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.2}
    style.add_legend(ax, legend, ncols=4 if len(legend) > 5 else 5, markerscale=2.5, **position)
    return ax


def heatmap(result: AnyResult, ax: Axes | None = None) -> Axes:
    """Plot the first 50 panel genes in up to about 600 samples, both sorted by class.

    For a survival outcome the samples are sorted by risk, and for a continuous one by its value.
    """
    (values, codes, group_names), model = get_labeled_panel(result), result.model
    ax, columns = style.prepare_axes(ax), _find_columns(result, None, style.MAX_GENE_COUNT)
    values, rows = values[:, columns], subsample_by_class(codes, MAX_HEATMAP_SAMPLE_COUNT)
    present_codes, means = _compute_class_means(values, codes)
    z = (values[rows] - means.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)
    order, names = np.argsort(means.argmax(axis=0), kind="stable"), model.gene_names_
    style.draw_heatmap(ax, z.T[order], [names[k] for k in columns[order]], "standard deviations")

    widths, class_sizes = (np.bincount(y)[present_codes] for y in (codes[rows], codes))
    edges = np.cumsum(widths) - 0.5
    ax.vlines(edges[:-1], -0.5, len(order) - 0.5, "black", linewidth=1)
    labels = [
        f"{format_label(group_names[code], 22)} ({size:,})"
        for code, size in zip(present_codes, class_sizes, strict=True)
    ]
    rotation = style.choose_rotation(ax, labels, "left", widths / len(rows))
    font_size = style.fit_font_size(len(labels), 0.65 * style.get_size_in_points(ax)[0])
    ax.set_xticks(edges - widths / 2, labels, fontsize=font_size, **rotation)
    ax.tick_params(labeltop=True, labelbottom=False)
    return ax


def redundancy(result: Findings, ax: Axes | None = None) -> Axes:
    """Plot the number of redundancy groups against alpha, with the final model's alpha-cut."""
    if (grouping := check_study_result(result).grouping) is None:
        raise SettingError("The selected pipeline has redundancy='none', so it has no groups.")
    ax, n_genes = style.prepare_axes(ax), grouping.relation.n_genes
    levels, n_groups = np.append(1, grouping.relation.levels), grouping.labels.max() + 1
    ax.step(levels, n_genes - np.arange(n_genes), where="post", **style.get_line_style(0))
    cut_line = ax.axvline(grouping.alpha, **style.get_line_style(1))
    ax.set(xlabel="alpha", ylabel=f"Groups among {n_genes:,} genes", ylim=(0, None))
    ax.locator_params(nbins=4)
    legend = {cut_line: f"alpha-cut at {grouping.alpha:.3g}: {n_groups:,} groups"}
    style.add_legend(ax, legend, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _find_columns(result: AnyResult, genes: Sequence[Hashable] | None, default_count: int) -> Ints:
    """Return the panel indices of ``genes`` (ids or symbols), or of the first genes in use."""
    model = result.model
    if genes is None:
        return np.flatnonzero(model.model_.is_active)[:default_count]
    names = [*model.gene_names_, *model.genes_]
    indices = {gene: k % len(model.genes_) for k, gene in enumerate(names)}
    requested = [genes] if isinstance(genes, str) else list(genes)
    if not requested:
        raise SettingError("genes= is empty. Name a gene, or omit it for the top-ranked genes.")
    for gene in requested:
        if gene not in indices:
            raise SettingError(f"{gene!r} is not in the panel. {format_suggestion(gene, indices)}")
    return np.array([indices[gene] for gene in requested])


def _compute_class_means(values: Floats, codes: Ints) -> tuple[Ints, Floats]:
    present_codes = np.unique(codes)
    return present_codes, np.array([values[codes == code].mean(axis=0) for code in present_codes])


def _build_box(values: Floats, center: float, half_width: float) -> list[Floats]:
    """Return the paths of one box plot: the outline, the median and both whiskers."""
    if not len(values):
        return []
    y = np.quantile(values, BOX_QUANTILES)
    return [np.array([(center + half_width * x, y[k]) for x, k in path]) for path in BOX_PATHS]

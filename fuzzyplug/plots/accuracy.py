"""Plots of classification performance."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from fuzzyplug.arrays import Floats
from fuzzyplug.errors import DataError
from fuzzyplug.outcomes.classification import curves
from fuzzyplug.plots import style
from fuzzyplug.plots.inputs import AnyResult, check_outcome, get_estimate
from fuzzyplug.plots.style import COLORS, REFERENCE_LINE, format_label, get_line_style
from fuzzyplug.results.formatting import format_interval, format_metric

CELL_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
MAX_CLASSES_WITH_PERCENTAGES, MAX_CLASSES_WITH_COUNTS = 5, 12  # in confusion matrix cells
ROC_RESOLUTION = 0.004  # vertices closer than this are visually indistinguishable
MAX_LABELED_CURVE_COUNT = 3  # when there are more classes than colors


def confusion(result: AnyResult, ax: Axes | None = None) -> Axes:
    """Plot the confusion matrix in samples, shaded by the fraction of the true class.

    Counts are averaged over each sample's tests, as the metrics are, so they can be fractional.
    """
    check_outcome(result, "confusion", "classification")
    table = get_estimate(result).confusion.round(9)
    ax, counts = style.prepare_axes(ax), table.to_numpy()
    fractions = counts / counts.sum(axis=1, keepdims=True)
    n_rows, n_columns = counts.shape
    has_percentages = n_columns <= MAX_CLASSES_WITH_PERCENTAGES
    has_counts = n_columns <= MAX_CLASSES_WITH_COUNTS
    rows, columns = np.nonzero((counts > 0) | has_percentages)
    cells = np.column_stack([columns, rows])[:, None] + CELL_CORNERS
    colors = colormaps["Blues"](0.05 + 0.8 * fractions[rows, columns])
    ax.add_collection(PolyCollection(cells, facecolors=colors, edgecolors="white", linewidths=0.5))
    decimals = 1 + ((counts > 0) & (counts < 0.05)).any()  # so that a rare error is not shown as 0
    for row, column in zip(rows, columns, strict=True) if has_counts else ():
        count, fraction = counts[row, column], fractions[row, column]
        label = f"{round(count, decimals if count < 100 else 0):,g}"
        ax.text(
            column + 0.5,
            row + 0.5,
            f"{label}\n{format_metric(fraction, 'recall', 0)}"
            if label != "0" and has_percentages
            else label,
            color="white" if fraction > 0.6 else "black",
            fontsize="medium" if n_columns < MAX_CLASSES_WITH_PERCENTAGES else "small",
            ha="center",
            va="center",
        )
    font_size = style.fit_font_size(n_columns, style.get_size_in_points(ax)[1])
    x_labels, y_labels = ([format_label(c, 22) for c in i] for i in (table.columns, table.index))
    rotation = style.choose_rotation(ax, x_labels, "right") if has_counts else {"rotation": 90}
    ax.set_xticks(np.arange(n_columns) + 0.5, x_labels, fontsize=font_size, **rotation)
    ax.set_yticks(np.arange(n_rows) + 0.5, y_labels, fontsize=font_size)
    ax.set(xlabel="Predicted class", ylabel="True class", xlim=(0, n_columns), ylim=(n_rows, 0))
    style.hide_frame(ax)
    return ax


def roc(result: AnyResult, ax: Axes | None = None) -> Axes:
    """Plot the ROC curve with its AUC, 95% confidence band and operating point.

    With more than two classes, each class has a one-vs-rest curve. With more than seven, only the
    three curves with the lowest AUC are labelled.
    """
    check_outcome(result, "roc", "classification")
    estimate = get_estimate(result)
    if not (roc_curves := curves.compute_roc_curves(estimate)):
        raise DataError("An ROC curve requires samples of at least two classes.")
    ax, legend = style.prepare_axes(ax), {}
    ax.plot([0, 1], [0, 1], **REFERENCE_LINE)
    if estimate.positive is not None:
        curve, (_, low, high) = roc_curves[estimate.positive], estimate.metrics.loc["auc"]
        band = curve.band
        ax.fill_between(band.fpr, band.low, band.high, color=COLORS[0], alpha=0.15, lw=0)
        [line] = ax.plot(*_simplify_curve(curve).T, clip_on=False, **get_line_style(0))
        [point] = ax.plot(*curve.point, "o", color=COLORS[1], clip_on=False)
        auc = f"AUC {format_metric(curve.auc, 'auc', 0)} ({format_interval(low, high, 'auc', 0)})"
        legend = {line: auc, point: "operating point"}
    else:
        classes = list(result.model.classes_)
        vertices = {label: _simplify_curve(curve) for label, curve in roc_curves.items()}
        style_indices = {label: classes.index(label) for label in roc_curves}
        if len(classes) > len(COLORS):
            by_auc = sorted(roc_curves, key=lambda label: roc_curves[label].auc)
            style_indices = {label: i for i, label in enumerate(by_auc[:MAX_LABELED_CURVE_COUNT])}
            unlabeled = [vertices[label] for label in roc_curves if label not in style_indices]
            ax.add_collection(LineCollection(unlabeled, colors="0.75", linewidths=0.6))
        for label, index in style_indices.items():
            [line] = ax.plot(*vertices[label].T, clip_on=False, **get_line_style(index))
            legend[line] = f"{format_label(label, 18)}: AUC {roc_curves[label].auc:.2f}"
    style.set_unit_axes(ax, "1 - specificity", "Sensitivity")
    style.add_legend(ax, legend, loc="lower right")
    return ax


def _simplify_curve(curve: curves.RocCurve) -> Floats:
    """Return the curve's vertices, of shape (n_vertices, 2), thinned to `ROC_RESOLUTION`."""
    is_new_bin = np.diff(((curve.fpr + curve.tpr) / ROC_RESOLUTION).astype(int)) > 0
    is_kept = np.append(True, is_new_bin) | np.append(is_new_bin, True)
    return np.column_stack([curve.fpr[is_kept], curve.tpr[is_kept]])

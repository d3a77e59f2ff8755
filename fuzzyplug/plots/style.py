"""Colours, labels and axis formatting shared by all figures."""

from typing import Any

import numpy as np
from matplotlib import colormaps, rcParams
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

from fuzzyplug.arrays import Floats
from fuzzyplug.errors import truncate_name

# The colour-blind-safe palette of Okabe and Ito. Line styles extend it beyond seven series.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
LINE_STYLES = ("-", "--", ":", "-.")
REFERENCE_LINE: dict[str, Any] = {"color": "0.45", "linewidth": 1, "linestyle": ":"}
ERROR_BAR: dict[str, Any] = {"linewidth": 1, "alpha": 0.6}
UNIT_TICKS, UNIT_TICK_LABELS = (0, 0.25, 0.5, 0.75, 1), ("0", "0.25", "0.5", "0.75", "1")
MAX_GENE_COUNT = 50  # rows of a heat map
CHARACTER_WIDTH_EM = 0.62  # the width of a typical character, relative to the font size


def prepare_axes(ax: Axes | None) -> Axes:
    """Return ``ax``, or the axes of a new figure, without the top and right spines."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def get_line_style(index: int) -> dict[str, Any]:
    """Return the colour and line style of the class or pipeline at ``index``."""
    cycle, color_index = divmod(index, len(COLORS))
    return {"color": COLORS[color_index], "linestyle": LINE_STYLES[cycle % len(LINE_STYLES)]}


def format_label(name: object, max_length: int = 30) -> str:
    """Truncate a user-supplied name, and escape it so that it is not parsed as mathtext."""
    return truncate_name(name, max_length).replace("$", r"\$")


def add_legend(ax: Axes, labels: dict[Any, str], **options: Any) -> None:
    """Add a legend of ``{artist: label}``. Explicit labels may begin with an underscore."""
    ax.legend(list(labels), list(labels.values()), frameon=False, fontsize="small", **options)


def get_size_in_points(ax: Axes) -> Floats:
    return np.asarray(np.array(ax.bbox.size) * 72 / ax.figure.dpi)


def choose_rotation(
    ax: Axes, labels: list[str], alignment: str, fractions: ArrayLike | None = None
) -> dict[str, Any]:
    """Return text properties that rotate the x tick labels if they would overlap.

    ``fractions`` is the part of the axis width available to each label; equal by default.
    """
    widths = np.array(list(map(len, labels))) * CHARACTER_WIDTH_EM * rcParams["font.size"]
    fractions = 1 / len(labels) if fractions is None else fractions
    overlaps = (widths > get_size_in_points(ax)[0] * np.asarray(fractions)).any()
    return {"rotation": 40, "ha": alignment, "rotation_mode": "anchor"} if overlaps else {}


def fit_font_size(line_count: int, length: float) -> float:
    """Return the font size at which ``line_count`` lines of text fit into ``length`` points."""
    return min(float(rcParams["font.size"]), 0.9 * length / line_count)


def set_unit_axes(ax: Axes, xlabel: str, ylabel: str) -> None:
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    ax.set_xticks(UNIT_TICKS, UNIT_TICK_LABELS)
    ax.set_yticks(UNIT_TICKS, UNIT_TICK_LABELS)


def hide_frame(ax: Axes) -> None:
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def draw_heatmap(ax: Axes, z_scores: Floats, gene_names: list[str], key_label: str) -> None:
    """Draw ``z_scores`` (genes in rows) from blue for low to red for high, with a colour key."""
    ax.imshow(z_scores, cmap="RdBu_r", vmin=-2, vmax=2, aspect="auto", interpolation="none")
    ax.set_yticks(range(len(gene_names)), [format_label(name) for name in gene_names], fontsize=8)
    hide_frame(ax)
    # The key is a row of markers: a colorbar is a second Axes, and as slow to draw as the first.
    origin = ScaledTranslation(0, 0, ax.transAxes)  # type: ignore[arg-type]
    inches = ax.figure.dpi_scale_trans + origin
    x, y = 0.25 + 0.11 * np.arange(9), np.full(9, -0.2)
    colors = colormaps["RdBu_r"](np.linspace(0, 1, len(x)))
    key = ax.scatter(x, y, 70, colors, marker="s", lw=0, transform=inches, clip_on=False)
    key.set_in_layout(False)
    text_style: dict[str, Any] = {"transform": inches, "va": "center", "fontsize": "small"}
    ax.text(x[0] - 0.1, y[0], "-2", ha="right", **text_style)
    ax.text(x[-1] + 0.1, y[0], f"+2 ({key_label})", **text_style)

"""Fast rendering of figures to SVG and PDF, independent of the user's matplotlib settings."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import attrs
import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox

POINTS_PER_INCH = 72  # both formats use points as their unit
MARGIN_POINTS = 4  # allows for viewer fonts that are wider than the measured ones
RC_PARAMS = {
    "font.size": 9.5,
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "axes.unicode_minus": False,
    "axes.titley": 1.0,  # automatic title placement would measure the whole figure again
    "svg.fonttype": "none",
    "svg.hashsalt": "fuzzyplug",
}


@attrs.frozen
class RenderedFigure:
    """An ``<svg>`` element, and the content of a PDF file (empty unless requested)."""

    svg: str
    pdf: bytes


@contextmanager
def use_report_style() -> Iterator[None]:
    """Apply matplotlib's defaults and `RC_PARAMS`, and suppress font warnings."""
    defaults: Any = {k: v for k, v in matplotlib.rcParamsDefault.items() if k != "backend"}
    logger = logging.getLogger("matplotlib.font_manager")
    level = logger.level
    with matplotlib.rc_context(defaults | RC_PARAMS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # SVG text uses the viewer's fonts
        logger.setLevel(logging.ERROR)
        try:
            yield
        finally:
            logger.setLevel(level)


def create_figure(width: float, height: float) -> Figure:
    """Return a figure with this axes area, in inches. `render_figure` adds margins for labels."""
    return Figure((width, height), dpi=POINTS_PER_INCH)


def render_figure(figure: Figure, with_pdf: bool) -> RenderedFigure:
    _expand_to_labels(figure)
    buffer = io.StringIO()
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    FigureCanvasSVG(figure).print_svg(buffer, metadata=metadata)  # type: ignore[no-untyped-call]
    svg = "<svg" + buffer.getvalue().partition("<svg")[2]
    return RenderedFigure(svg, _render_pdf(figure, set(svg)) if with_pdf else b"")


def _expand_to_labels(figure: Figure) -> None:
    """Enlarge ``figure`` around its axes to include their labels, in one measurement pass."""
    renderer = RendererSVG(1, 1, io.StringIO())  # type: ignore[no-untyped-call]
    tight_box = figure.get_tightbbox(renderer)
    bounds = tight_box.transformed(figure.dpi_scale_trans).padded(MARGIN_POINTS)
    boxes = [ax.bbox.frozen().translated(-bounds.x0, -bounds.y0) for ax in figure.axes]
    for ax in figure.axes:
        _fix_axis_labels(ax)
    figure.set_size_inches(bounds.width / POINTS_PER_INCH, bounds.height / POINTS_PER_INCH)
    for ax, box in zip(figure.axes, boxes, strict=True):
        ax.set_position(Bbox(box.get_points() / bounds.size))


def _fix_axis_labels(ax: Axes) -> None:
    """Keep the measured label positions; otherwise each output format measures the ticks again."""
    for axis in (ax.xaxis, ax.yaxis):
        to_axes = axis.label.get_transform() - ax.transAxes
        axis.set_label_coords(*to_axes.transform(axis.label.get_position()))


def _render_pdf(figure: Figure, characters: set[str]) -> bytes:
    """Use the standard PDF font Helvetica if ``characters`` fit cp1252; otherwise embed fonts."""
    from matplotlib.backends.backend_pdf import FigureCanvasPdf  # an assessment needs no PDF

    non_western = frozenset(char for char in characters if not char.encode("cp1252", "ignore"))
    for text in figure.findobj(Text) if non_western else ():
        text.set_fontfamily(_find_font_families(non_western))
    buffer = io.BytesIO()
    with matplotlib.rc_context({"pdf.use14corefonts": not non_western, "pdf.fonttype": 42}):
        canvas: Any = FigureCanvasPdf(figure)
        canvas.print_pdf(buffer, metadata={"CreationDate": None})
    return buffer.getvalue()


@cache
def _find_font_families(characters: frozenset[str]) -> list[str]:
    """Return matplotlib's default font, followed by installed fonts for its missing glyphs."""
    families: list[str] = []
    uncovered = set(characters)
    fonts = [f for f in font_manager.fontManager.ttflist if not f.name.startswith("Last Resort")]
    for name in sorted({font.name for font in fonts}, key=lambda n: (n != "DejaVu Sans", n)):
        properties = font_manager.FontProperties(family=[name])
        font = font_manager.get_font(font_manager.findfont(properties))
        covered = {char for char in uncovered if font.get_char_index(ord(char))}
        if covered or not families:
            families.append(name)
        if not (uncovered := uncovered - covered):
            break
    return families

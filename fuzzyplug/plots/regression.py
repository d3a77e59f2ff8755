"""Plots of the predictions of a continuous target."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fuzzyplug.arrays import Floats
from fuzzyplug.plots import style
from fuzzyplug.plots.inputs import AnyResult, check_outcome, get_estimate
from fuzzyplug.plots.style import COLORS, REFERENCE_LINE, format_label
from fuzzyplug.results.findings import Findings

POINT_STYLE: dict[str, Any] = {"color": COLORS[0], "markersize": 3.6, "mew": 0, "alpha": 0.7}
BAND_STYLE: dict[str, Any] = {"color": "0.5", "alpha": 0.13, "linewidth": 0}
MARGIN_FRACTION = 0.05  # of the range of the values, on each side


def predicted(result: AnyResult, ax: Axes | None = None) -> Axes:
    """Plot predicted against observed values, with the identity and the 90% prediction interval.

    A study's predictions are out of fold.
    """
    observed, predictions = _get_values(result, "predicted")
    ax, model = style.prepare_axes(ax), result.model.model_
    values, half_width = np.append(observed, predictions), model.calibration.half_width
    margin = MARGIN_FRACTION * (np.ptp(values) or 1)
    limits = np.array([values.min() - margin, values.max() + margin])
    ax.fill_between(limits, limits - half_width, limits + half_width, **BAND_STYLE)
    ax.plot(limits, limits, **REFERENCE_LINE)
    ax.plot(observed, predictions, "o", **POINT_STYLE)
    name = format_label(model.outcome.target)
    ax.set(xlabel=f"Observed {name}", ylabel=f"Predicted {name}", xlim=limits, ylim=limits)
    ax.locator_params(nbins=5)
    return ax


def residuals(result: AnyResult, ax: Axes | None = None) -> Axes:
    """Plot observed minus predicted values against the predictions, with the 90% interval."""
    observed, predictions = _get_values(result, "residuals")
    ax, model = style.prepare_axes(ax), result.model.model_
    ax.axhspan(-model.calibration.half_width, model.calibration.half_width, **BAND_STYLE)
    ax.axhline(0, **REFERENCE_LINE)
    ax.plot(predictions, observed - predictions, "o", **POINT_STYLE)
    ax.set(xlabel=f"Predicted {format_label(model.outcome.target)}", ylabel="Observed - predicted")
    ax.locator_params(nbins=5)
    return ax


def _get_values(result: AnyResult, plot_name: str) -> tuple[Floats, Floats]:
    """Return the observed and the predicted value of each scored sample."""
    check_outcome(result, plot_name, "regression")
    scored = get_estimate(result).scored
    if not isinstance(result, Findings):
        return scored.y, scored.calls["prediction"]
    samples = result.samples.dropna(subset="prediction")
    return samples["target"].to_numpy(), samples["prediction"].to_numpy()

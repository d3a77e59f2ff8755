"""Regression metrics, each with its influence function."""

import attrs
import numpy as np

from fuzzyplug.arrays import Floats
from fuzzyplug.evaluation.intervals import Interval, MetricValue, compute_t_interval
from fuzzyplug.evaluation.scored import Metric
from fuzzyplug.outcomes.single_score import ScoredValues


def _centre(scored: ScoredValues, values: Floats) -> Floats:
    return np.asarray(values - np.average(values, weights=scored.weights))


def compute_r2(scored: ScoredValues) -> MetricValue:
    """Return 1 minus the mean squared error over the variance of the target."""
    error = scored.compute_mean((scored.y - scored.calls["prediction"]) ** 2)
    variance = scored.compute_mean(_centre(scored, scored.y) ** 2)
    if not np.ptp(scored.y):
        return MetricValue.undefined(scored.tests)
    ratio = error.value / variance.value
    influence = (ratio * variance.influence - error.influence) / variance.value
    return MetricValue(1 - ratio, influence, error.effective_size)


def compute_correlation(scored: ScoredValues) -> MetricValue:
    """Return Pearson's correlation of the predictions with the target."""
    if not np.ptp(scored.y) or not np.ptp(scored.calls["prediction"]):
        return MetricValue.undefined(scored.tests)
    x, y = (_centre(scored, values) for values in (scored.calls["prediction"], scored.y))
    x, y = (v / np.sqrt(np.average(v**2, weights=scored.weights)) for v in (x, y))
    r = float(np.average(x * y, weights=scored.weights))
    return attrs.evolve(scored.compute_mean(x * y - r * (x**2 + y**2) / 2), value=r)


def compute_calibration_slope(scored: ScoredValues) -> MetricValue:
    """Return the slope of the target on the predictions, which is 1 if they are calibrated."""
    if not np.ptp(scored.calls["prediction"]):
        return MetricValue.undefined(scored.tests)
    x, y = (_centre(scored, values) for values in (scored.calls["prediction"], scored.y))
    variance = np.average(x**2, weights=scored.weights)
    slope = float(np.average(x * y, weights=scored.weights) / variance)
    return attrs.evolve(scored.compute_mean(x * (y - slope * x) / variance), value=slope)


def _compute_r2_interval(statistic: MetricValue, variance: float) -> Interval:
    """Use a t interval for ``log(1 - R^2)``, whose distribution is nearly symmetric."""
    unexplained = max(1 - statistic.value, 1e-12)
    logged = attrs.evolve(statistic, value=np.log(unexplained))
    high, low = 1 - np.exp(compute_t_interval(logged, variance / unexplained**2))
    return float(low), float(high)


def _compute_correlation_interval(statistic: MetricValue, variance: float) -> Interval:
    """Use a t interval for Fisher's z."""
    r = np.clip(statistic.value, -1 + 1e-12, 1 - 1e-12)
    transformed = attrs.evolve(statistic, value=np.arctanh(r))
    low, high = np.tanh(compute_t_interval(transformed, variance / (1 - r**2) ** 2))
    return float(low), float(high)


METRICS = {
    "r2": Metric(compute_r2, lambda scored: 0.0, compute_interval=_compute_r2_interval),
    "mae": Metric(
        lambda scored: scored.compute_mean(np.abs(scored.y - scored.calls["prediction"])),
        perfect=0.0,
        compute_interval=compute_t_interval,
    ),
    "correlation": Metric(
        compute_correlation, lambda scored: 0.0, compute_interval=_compute_correlation_interval
    ),
    "coverage": Metric(
        lambda scored: scored.compute_mean(
            (scored.calls["low"] <= scored.y) & (scored.y <= scored.calls["high"])
        )
    ),
    "calibration_slope": Metric(compute_calibration_slope, compute_interval=compute_t_interval),
    "calibration_intercept": Metric(
        lambda scored: scored.compute_mean(scored.y - scored.calls["prediction"]),
        compute_interval=compute_t_interval,
    ),
}

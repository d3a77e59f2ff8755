"""Formatting of metric names and values."""

from math import isnan

import numpy as np

METRIC_NAMES = {
    "auc": "AUC",
    "ppv": "PPV",
    "npv": "NPV",
    "brier": "Brier score",
    "concordance": "Harrell's C",
    "r2": "R squared",
    "mae": "MAE",
    "log_hazard_ratio_unadjusted": "Log hazard ratio per SD",
    "log_hazard_ratio_adjusted": "Log hazard ratio per SD, adjusted",
}
# The other metrics are shown as percentages, except the MAE, which has the target's unit.
DECIMAL_METRICS = ("auc", "brier", "concordance", "r2", "correlation")
DECIMAL_PREFIXES = ("calibration_", "net_benefit_", "log_hazard_ratio_")


def format_metric_name(metric: str, capitalize: bool = False) -> str:
    name = metric.replace("_", " ")
    return METRIC_NAMES.get(metric) or (name.capitalize() if capitalize else name)


def format_metric(value: float, metric: str, decimals: int = 1) -> str:
    """Return a percentage with ``decimals`` decimals, or a decimal number of equal precision.

    An imperfect value that would round to 100% gets one decimal.
    """
    if isnan(value):
        return "-"
    if metric == "mae":
        return format_significant(value)
    decimals = decimals or int(round(value, 2) == 1 != round(value, 3))
    is_decimal = metric in DECIMAL_METRICS or metric.startswith(DECIMAL_PREFIXES)
    return f"{value:.{decimals + 2}f}" if is_decimal else f"{value:.{decimals}%}"


def format_interval(low: float, high: float, metric: str, decimals: int = 1) -> str:
    bounds = (format_metric(bound, metric, decimals) for bound in (low, high))
    return "-" if isnan(low) else " to ".join(bounds)


def format_estimate(value: float, low: float, high: float, metric: str, decimals: int = 1) -> str:
    """Return ``value (low to high)``, or the value alone if it has no interval."""
    interval = "" if isnan(low) else f" ({format_interval(low, high, metric, decimals)})"
    return format_metric(value, metric, decimals) + interval


def format_paired_difference(difference: float, low: float, high: float, metric: str) -> str:
    return "{} ({} to {})".format(*(format_difference(v, metric) for v in (difference, low, high)))


def format_difference(difference: float, metric: str) -> str:
    """Return a signed difference, in percentage points unless ``metric`` is a decimal metric."""
    return f"{difference:+.3f}" if metric in DECIMAL_METRICS else f"{100 * difference:+.1f}"


def format_percentage(fraction: float) -> str:
    """Return a user-supplied fraction as a percentage, with up to six significant digits."""
    return f"{100 * fraction:.6g}%"


def format_threshold(threshold: float) -> str:
    """Return three significant digits or, from 0.99 up, two digits of ``1 - threshold``."""
    return f"{threshold:.3g}" if threshold < 0.99 else f"{1 - float(f'{1 - threshold:.2g}'):.12g}"


def format_significant(value: float, digits: int = 3) -> str:
    """Return ``digits`` significant digits, without an exponent."""
    return str(np.format_float_positional(value, digits, False, False, "-"))


def format_p_value(p_value: float) -> str:
    if isnan(p_value):
        return "-"
    return (
        "<1e-99" if p_value < 1e-99 else f"{p_value:.0e}" if p_value < 0.001 else f"{p_value:.2g}"
    )

"""Random-effects meta-analysis of one statistic over several cohorts."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from fuzzyplug.arrays import Floats
from fuzzyplug.evaluation.intervals import TAIL_PROBABILITY


class PooledEstimate(NamedTuple):
    """``heterogeneity`` is I squared: the fraction of the variance that lies between cohorts."""

    value: float
    low: float
    high: float
    heterogeneity: float


def pool_proportions(values: Floats, low: Floats, high: Floats) -> PooledEstimate:
    """Like `pool_intervals`, on the arcsine scale, which stabilizes the variance."""
    *angles, heterogeneity = pool_intervals(*np.arcsin(np.sqrt([values, low, high])))
    value, lower, upper = (np.sin(np.clip(angles, 0, np.pi / 2)) ** 2).tolist()
    return PooledEstimate(value, lower, upper, heterogeneity)


def pool_intervals(values: Floats, low: Floats, high: Floats) -> PooledEstimate:
    """Pool estimates with their 95% limits, by DerSimonian and Laird (1986). NaN is skipped.

    The interval is the wider of the normal one and that of Hartung and Knapp (2001), which allows
    for the variance between few cohorts being uncertain.
    """
    z = ndtri(1 - TAIL_PROBABILITY)
    is_defined = np.isfinite(values + low + high)
    values, low, high = values[is_defined], low[is_defined], high[is_defined]
    if (dof := len(values) - 1) < 1:
        value, lower, upper = (float(np.append(v, np.nan)[0]) for v in (values, low, high))
        return PooledEstimate(value, lower, upper, np.nan)
    variances = ((high - low) / (2 * z)) ** 2 + 1e-12
    weights = 1 / variances
    q = weights @ (values - np.average(values, weights=weights)) ** 2
    between = max(q - dof, 0) / (weights.sum() - weights @ weights / weights.sum())
    weights = 1 / (variances + between)
    mean = np.average(values, weights=weights)
    scatter = weights @ (values - mean) ** 2 / dof
    half_width = max(z, stdtrit(dof, 1 - TAIL_PROBABILITY) * np.sqrt(scatter)) / np.sqrt(
        weights.sum()
    )
    return PooledEstimate(
        *map(float, (mean, mean - half_width, mean + half_width, max(1 - dof / (q or dof), 0)))
    )

"""A metric's value with each sample's influence on it, and 95% confidence intervals."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtrit

from fuzzyplug.arrays import Floats
from fuzzyplug.evaluation.predictions import TestIndex

TAIL_PROBABILITY = 0.025

type Interval = tuple[float, float]


@attrs.frozen(eq=False)
class MetricValue:
    """A statistic of the tested samples. ``value`` is NaN if it is undefined for them.

    Attributes
    ----------
    influence
        The empirical influence function: the change in ``value`` if a sample counted twice.
    effective_size
        The effective number of patients.
    """

    value: float
    influence: Floats
    effective_size: float

    @classmethod
    def undefined(cls, tests: TestIndex) -> Self:
        """Return the value of a statistic that is undefined."""
        return cls(np.nan, np.zeros(len(tests.y)), np.nan)

    @classmethod
    def average(cls, values: Sequence[Self], weights: Sequence[float] | None = None) -> Self:
        """Return the weighted mean of the ``values`` that are defined."""
        defined = [i for i, item in enumerate(values) if not np.isnan(item.value)]
        if not defined:
            return values[0]
        kept = (np.ones(len(values)) if weights is None else np.array(weights))[defined]
        terms = list(zip(kept / kept.sum(), (values[i] for i in defined), strict=True))
        return cls(
            float(sum(weight * item.value for weight, item in terms)),
            np.asarray(sum(weight * item.influence for weight, item in terms)),
            float(1 / sum(weight**2 / item.effective_size for weight, item in terms)),
        )

    def compute_variance(self, tests: TestIndex) -> float:
        """Return the sampling variance, clustered by patient."""
        return float((np.bincount(tests.patient_codes, self.influence) ** 2).sum())


def compute_clopper_pearson(proportion: ArrayLike, n_trials: float) -> tuple[Floats, Floats]:
    """Return the Clopper-Pearson limits. ``n_trials`` need not be an integer."""
    successes = np.clip(proportion, 0, 1) * n_trials
    failures, epsilon = n_trials - successes, 1e-6
    low = betaincinv(np.maximum(successes, epsilon), failures + 1, TAIL_PROBABILITY)
    high = betaincinv(successes + 1, np.maximum(failures, epsilon), 1 - TAIL_PROBABILITY)
    return np.where(successes < epsilon, 0, low), np.where(failures < epsilon, 1, high)


def compute_proportion_interval(statistic: MetricValue, variance: float) -> Interval:
    """For a value in [0, 1]: the binomial interval whose number of trials gives ``variance``.

    That number is capped at the effective size, as the variance vanishes near a perfect score.
    """
    unit_variance, size = statistic.value * (1 - statistic.value), statistic.effective_size
    n_trials = unit_variance / variance if variance * size > unit_variance > 1e-9 else size
    low, high = compute_clopper_pearson(statistic.value, n_trials)
    return float(low), float(high)


def compute_t_interval(statistic: MetricValue, variance: float) -> Interval:
    """For an unbounded value: Student's t interval."""
    quantile = stdtrit(max(statistic.effective_size - 1, 1), 1 - TAIL_PROBABILITY)
    half_width = float(quantile * np.sqrt(variance))
    return statistic.value - half_width, statistic.value + half_width

"""The Kaplan-Meier estimator, and the censoring weights that follow from it."""

from typing import Self

import attrs
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from fuzzyplug.arrays import Bools, Floats
from fuzzyplug.evaluation.intervals import TAIL_PROBABILITY


@attrs.frozen(eq=False)
class KaplanMeier:
    """A survival curve at each distinct time, with Greenwood's 95% limits on the log scale."""

    time: Floats
    at_risk: Floats
    events: Floats
    survival: Floats
    low: Floats
    high: Floats

    @classmethod
    def fit(cls, time: Floats, event: Bools, weights: Floats | None = None) -> Self:
        times, index = np.unique(time, return_inverse=True)
        weights = np.ones(len(time)) if weights is None else weights
        at_risk = np.bincount(index, weights)[::-1].cumsum()[::-1]
        events = np.bincount(index, weights * event)
        with np.errstate(divide="ignore", invalid="ignore"):  # the limits are undefined at 0
            survival = np.cumprod(np.clip(1 - np.nan_to_num(events / at_risk), 0, 1))
            error = np.sqrt(np.cumsum(events / (at_risk * (at_risk - events))))
            factor = np.where(survival > 0, np.exp(ndtri(1 - TAIL_PROBABILITY) * error), np.nan)
        return cls(
            times, at_risk, events, survival, survival / factor, np.minimum(survival * factor, 1)
        )

    def evaluate(self, times: ArrayLike, curve: str = "survival") -> Floats:
        """Return the curve ``"survival"``, ``"low"`` or ``"high"`` at ``times``."""
        steps = np.append(1.0, getattr(self, curve))
        return np.asarray(steps[self.time.searchsorted(np.asarray(times), "right")])

    @property
    def median(self) -> float:
        """The first time at which the curve is at most 0.5; NaN if it stays above."""
        return float(
            np.append(self.time, np.nan)[np.append(self.survival <= 0.5 + 1e-12, True).argmax()]
        )


def compute_censoring_weights(
    time: Floats, event: Bools, weights: Floats, horizon: float
) -> Floats:
    """Return inverse probability of censoring weights for the status at ``horizon``.

    A row that is censored by then has weight 0. At equal times, events precede censorings.
    """
    times = np.unique(np.append(time, horizon))
    order = 2.0 * times.searchsorted(time) + ~event
    uncensored = KaplanMeier.fit(order, ~event, weights)
    is_case, is_control = event & (time <= horizon), time > horizon
    probability = uncensored.evaluate(np.where(is_case, order, 2 * times.searchsorted(horizon) + 1))
    return np.divide(
        1, probability, out=np.zeros(len(time)), where=(is_case | is_control) & (probability > 0)
    )

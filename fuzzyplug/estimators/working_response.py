"""The local quadratic form of a loss, by which one solver serves regression and survival."""

import numpy as np

from fuzzyplug.arrays import Floats
from fuzzyplug.evaluation.survival.cox import compute_breslow_hazard

# The typical size of the public cohorts on which the default penalties were validated.
MAX_PENALIZED_SAMPLE_COUNT = 150


def compute_gradient(y: Floats, score: Floats | None = None) -> tuple[Floats, Floats]:
    """Return each sample's residual and weight: the log-likelihood's derivative and curvature.

    Parameters
    ----------
    y
        A continuous target, or samples x 2 with the time and the event indicator. For the
        latter, the residuals are the martingale residuals of a Cox model.
    score
        The centred linear predictor. By default it is 0.
    """
    score = np.zeros(len(y)) if score is None else score
    if y.ndim == 1:
        return y - y.mean() - score, np.ones(len(y))
    time, event = y[:, 0], y[:, 1] > 0
    times, hazard = compute_breslow_hazard(time, event, score)
    expected = hazard[times.searchsorted(time)] * np.exp(score)
    return event - expected, expected


def get_clip_limit(y: Floats) -> float:
    """Return the limit of the z-scores. A hazard is exponential in them, so outliers weigh more."""
    return 5.0 if y.ndim == 1 else 2.0


def compute_penalty(shrinkage: float, n_samples: int) -> float:
    """Return the ridge penalty on z-scores, which a large sample eventually outweighs."""
    return shrinkage * min(n_samples, MAX_PENALIZED_SAMPLE_COUNT)

"""Sparse, non-negative discriminant weights, for the compact rules and the short rules."""

import numpy as np
from scipy.linalg.lapack import dposv

from fuzzyplug.arrays import Floats, Ints

# The ridge is the trace times SAMPLE_RIDGE / n_samples + FEATURE_RIDGE / n_features: a covariance
# from few samples is mostly noise, and some shrinkage helps even with many samples.
SAMPLE_RIDGE, FEATURE_RIDGE = 4.0, 0.3
MIN_VARIANCE = 1e-3  # of a membership, so that a perfect marker still gets a finite weight
RETAINED_FRACTION = 0.7  # of the features, in each round of backward elimination


def within_groups(F: Floats, sizes: Ints) -> tuple[Floats, Floats]:
    """Return the group means and the mean within-group covariance of ``F``, sorted by group."""
    means = compute_group_means(F, sizes)
    residuals = F - means.repeat(sizes, axis=0)
    residuals /= np.sqrt(len(sizes) * sizes).repeat(sizes)[:, None]
    return means, residuals.T @ residuals


def compute_group_means(F: Floats, sizes: Ints) -> Floats:
    """Return the means of consecutive groups of rows of ``F``, with row counts ``sizes``."""
    return np.asarray(np.add.reduceat(F, sizes.cumsum() - sizes) / sizes[:, None])


def ridged(covariance: Floats, n_samples: int, slopes: Floats, strength: float = 1.0) -> Floats:
    """Return the ``covariance`` of memberships with a ridge penalty added to its diagonal.

    ``slopes`` is the change in each membership per standard deviation of its gene, up to a common
    factor. The ridge scales with it, so that widely separated class means are not penalised.
    """
    fraction = strength * (SAMPLE_RIDGE / n_samples + FEATURE_RIDGE / len(slopes))
    ridge = fraction * (covariance.diagonal() / slopes**2).sum() * slopes**2
    return np.asarray(covariance + np.diag(np.maximum(ridge, MIN_VARIANCE)))


def _solve_positive(covariance: Floats, contrast: Floats, features: Ints, max_count: int) -> Floats:
    """Return ``inv(covariance) @ contrast`` on at most ``max_count`` features, and 0 elsewhere.

    Backward elimination drops non-positive weights first, then the smallest weight x contrast.
    """
    weights = np.zeros(len(contrast))
    while len(features):
        solution = dposv(covariance.take(features, 0).take(features, 1), contrast[features])[1]
        if solution.min() <= 0:
            features = features[solution > 0]
        elif len(features) > max_count:
            order = np.argsort(-solution * contrast[features], kind="stable")
            features = features[order[: max(max_count, int(RETAINED_FRACTION * len(features)))]]
        else:
            weights[features] = solution
            break
    return weights


def true_weights(
    covariance: Floats, contrast: Floats, features: Ints, most: int, leads: Floats
) -> Floats:
    """Fit at most ``most`` positive discriminant weights, such that a rule fires most in its group.

    ``leads`` (n_competitors, n_features) is the group's mean membership minus each competitor's.
    Features that favour a competitor are dropped until every margin is positive or none is left.
    """
    while True:
        weights = _solve_positive(covariance, contrast, features, most)
        margins = leads @ weights
        if margins.min() > 0 or not weights.any():
            return weights
        features = features[leads[margins.argmin(), features] > 0]

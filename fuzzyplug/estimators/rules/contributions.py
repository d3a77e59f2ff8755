"""Attribute the margin between two classes to genes, relative to the decision boundary."""

from collections.abc import Callable

import numpy as np
from scipy.special import exprel

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.estimators.fuzzy_svm.kernel import BLOCK_VALUE_COUNT

BISECTION_COUNT = 50  # reaches float64 precision
MIN_MEMBERSHIP = 1e-30  # avoids log(0)


def find_boundary_points(margin: Callable[[Floats], Floats], start: Floats, end: Floats) -> Floats:
    """For each row, find a root of ``margin`` by bisection from ``start`` (> 0) to ``end``."""
    for _ in range(BISECTION_COUNT):
        midpoint = (start + end) / 2
        is_positive = margin(midpoint)[:, None] > 0
        start, end = np.where(is_positive, midpoint, start), np.where(is_positive, end, midpoint)
    return start


def decompose_products(
    memberships: Callable[[Floats, Ints], Floats], weights: Floats, X: Floats, baseline: Floats
) -> Floats:
    """Return each gene's contribution to the change in ``sum(weights x firing)`` from ``baseline``.

    A product changes by ``f - f0 = L * sum_k (log mu_k - log mu0_k)``, where ``L`` is the
    logarithmic mean of ``f`` and ``f0``. Gene k gets its term of that sum, from every rule.
    """
    active_rules = np.flatnonzero(weights)

    def compute_logs(values: Floats) -> Floats:
        return np.log(np.maximum(memberships(values[:, None], active_rules), MIN_MEMBERSHIP))

    base_logs, contributions = compute_logs(baseline[None]), []
    for block in np.array_split(X, min(len(X), 1 + len(X) * base_logs.size // BLOCK_VALUE_COUNT)):
        change = compute_logs(block) - base_logs
        total = change.sum(axis=2)
        log_mean = np.exp(base_logs.sum(axis=2) + np.maximum(total, 0)) * exprel(-abs(total))
        contributions.append(np.einsum("ij,ijk->ik", weights[active_rules] * log_mean, change))
    return np.vstack(contributions)

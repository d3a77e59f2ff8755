"""Fit one rule per group of samples: its membership functions and their weights.

A group is a class or a subtype. Its competitors are the groups of the other classes. Membership
functions describe the values of the group, and only their weights are fitted discriminatively.
"""

from typing import NamedTuple

import numpy as np

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.estimators.class_moments import nearness
from fuzzyplug.estimators.fuzzy_svm.kernel import Kernel
from fuzzyplug.estimators.rules.least_squares import (
    compute_group_means,
    ridged,
    true_weights,
    within_groups,
)

STD_OFFSET_FRACTION = 0.25  # of the median std, added to each: tiny stds are mostly sampling noise
EXTREME_FRACTION = 1 / 3  # of the range of the group means: LOW is the bottom third, HIGH the top
SATURATION_STDS = 1.25  # a membership reaches 1 this far past the mean, which caps outliers
MIN_Z_SCORE = 1.0  # standard errors by which a condition of a short panel must favour its group
# A larger panel is for many weak markers, whose shared variation must cancel. So its memberships
# are wider, which makes them more linear, and its ridge is weaker: both by the root of its size.
SHORT_PANEL_SIZE = 25
MAX_CONDITION_COUNT = 150  # per rule, which keeps the cost linear in the classes
DEFAULT_C = 3.0  # the C at which the ridge strength is 1


class RuleSettings(NamedTuple):
    """The parameters of `FuzzySVC`. ``widths`` has shape (n_genes,), or is ``None`` for auto."""

    kernel: Kernel
    widths: Floats | None
    C: float
    rules_per_class: int


class Conditions(NamedTuple):
    """Arrays of shape (n_rules, n_genes), except ``intercepts``. An unused gene has weight 0."""

    centres: Floats
    low: Floats
    high: Floats
    widths: Floats
    weights: Floats
    intercepts: Floats

    def compute_memberships(self, kernel: Kernel, X: Floats, rule: int, genes: Ints) -> Floats:
        """Return the membership degrees for one rule, of shape (n_samples, len(genes))."""
        shape = self.low[rule, genes], self.high[rule, genes], self.widths[rule, genes]
        return compute_degrees(kernel, X.take(genes, axis=1), *shape)

    def sum_memberships(self, kernel: Kernel, X: Floats) -> Floats:
        """Return each rule's weighted sum of memberships, of shape (n_samples, n_rules)."""
        sums = np.zeros((len(X), len(self.weights)))
        for rule, weights in enumerate(self.weights):
            genes = weights.nonzero()[0]
            sums[:, rule] = self.compute_memberships(kernel, X, rule, genes) @ weights[genes]
        return sums

    @property
    def directions(self) -> Floats:
        """1 for HIGH, -1 for LOW and 0 for MEDIUM: the side of the centre where membership is 1."""
        return np.asarray(np.sign((self.low - self.centres) + (self.high - self.centres)))


def compute_degrees(kernel: Kernel, X: Floats, low: Floats, high: Floats, width: Floats) -> Floats:
    """Return 1 between ``low`` and ``high``, and ``mu(distance / width)`` outside."""
    return kernel.mu((X - np.minimum(np.maximum(X, low), high)) / width)


def compute_breadth(n_genes: int) -> float:
    """Return the factor on the widths of a panel's memberships: 1 if it is short."""
    return float(np.sqrt(max(n_genes / SHORT_PANEL_SIZE, 1)))


def fit_conditions(X: Floats, groups: Ints, classes: Ints, settings: RuleSettings) -> Conditions:
    """Fit one rule per group, given the group of each sample and the class of each group."""
    X, sizes = X[np.argsort(groups, kind="stable")], np.bincount(groups)
    origin = X[0].copy()  # so that a constant gene has exactly the same mean in every group
    means = compute_group_means(X - origin, sizes) + origin
    std = fudged(np.sqrt(compute_group_means((X - means.repeat(sizes, 0)) ** 2, sizes).mean(0)), X)
    z_scores = (means - means.mean(axis=0)) / std
    competitors = nearness(z_scores) * (classes[:, None] != classes)
    competitors /= competitors.sum(axis=1, keepdims=True)  # weights, the nearest group's highest
    breadth = compute_breadth(X.shape[1])
    conditions = _build_membership_functions(X, means, std, competitors, settings)
    separation = _compute_separation(conditions.directions, z_scores, competitors)
    separation *= np.ptp(means, axis=0) > 0

    for rule in range(len(sizes)):
        genes = np.argsort(-separation[rule], kind="stable")[:MAX_CONDITION_COUNT]
        if not len(genes := genes[separation[rule, genes] > 0]):
            continue
        # The weights are Fisher's discriminant on the memberships: a least-squares SVM.
        memberships = conditions.compute_memberships(settings.kernel, X, rule, genes)
        mean_memberships, covariance = within_groups(memberships, sizes)
        differences = mean_memberships[rule] - mean_memberships
        contrast = competitors[rule] @ differences
        variance_factor = 1 / sizes[rule] + competitors[rule] ** 2 @ (1 / sizes)
        standard_error = np.sqrt(covariance.diagonal() * variance_factor)
        significant = np.flatnonzero(contrast > MIN_Z_SCORE / breadth**2 * standard_error)
        slopes = std[genes] / conditions.widths[rule, genes]
        covariance = ridged(covariance, len(X), slopes, DEFAULT_C / settings.C / breadth)
        margins = differences[competitors[rule] > 0]
        weights = true_weights(covariance, contrast, significant, len(genes), margins)
        conditions.weights[rule, genes] = weights
        # The rule's output is 0 midway between its group and the mean of all groups.
        midpoint = (mean_memberships[rule] + mean_memberships.mean(axis=0)) / 2
        conditions.intercepts[rule] = -weights @ midpoint
    return conditions


def fudged(deviation: Floats, X: Floats) -> Floats:
    """Return the within-group standard deviations plus a small offset: never 0, in gene units."""
    std = np.maximum(deviation, 1e-3 * np.ptp(X, axis=0))
    median = np.sort(std)[len(std) // 2]
    return np.where(std > 0, std + np.minimum(STD_OFFSET_FRACTION * median, std), 1)


def _build_membership_functions(
    X: Floats, means: Floats, std: Floats, competitors: Floats, settings: RuleSettings
) -> Conditions:
    """Return the conditions with zero weights. MEDIUM is a bell curve at the group mean.

    HIGH and LOW are 0.5 midway between the group and its competitors. They are 1 from
    ``SATURATION_STDS`` past the group mean to slightly past the training range.
    """
    below, above = means - means.min(axis=0), means.max(axis=0) - means
    band, contrast = EXTREME_FRACTION * (below + above), means - competitors @ means
    is_low, is_high = (below < band) & (contrast < 0), (above < band) & (contrast > 0)
    offset = SATURATION_STDS * std * np.where(is_low | is_high, compute_breadth(X.shape[1]), 1)
    half_width = np.where(is_low | is_high, np.abs(contrast), np.minimum(below, above)) / 2 + offset
    saturation = means + offset * is_high - offset * is_low
    low = np.where(is_low, np.minimum(X.min(axis=0), saturation) - half_width, saturation)
    high = np.where(is_high, np.maximum(X.max(axis=0), saturation) + half_width, saturation)
    widths = half_width / settings.kernel.half_width
    if settings.widths is not None:
        widths[:] = settings.widths
    return Conditions(means, low, high, widths, np.zeros(means.shape), np.zeros(len(means)))


def _compute_separation(directions: Floats, z_scores: Floats, competitors: Floats) -> Floats:
    """Return each condition's distance, in standard deviations, from a group to its competitors.

    For MEDIUM, which is two-sided, it is half their root mean square distance. It is 0 for HIGH
    in a group below the mean of all groups, and for LOW in a group above it.
    """
    competitor_mean = competitors @ z_scores
    competitor_variance = np.maximum(competitors @ z_scores**2 - competitor_mean**2, 0)
    contrast = z_scores - competitor_mean
    rms_distance = np.sqrt(contrast**2 + competitor_variance)
    return np.where(directions, np.abs(contrast) * (directions * z_scores > 0), rms_distance / 2)

"""Split classes into subtypes, each with a rule, where cross-validation shows an improvement."""

import numpy as np

from fuzzyplug.arrays import Bools, Floats, Ints
from fuzzyplug.estimators.class_moments import compute_class_means
from fuzzyplug.estimators.rules.conditions import (
    Conditions,
    RuleSettings,
    compute_breadth,
    fit_conditions,
    fudged,
)

MIN_SUBTYPE_SIZE = 5
MAX_MARGIN = 0.4  # firing margins are clipped here, where a sample is called unambiguously
MIN_MARGIN_GAIN = 0.1  # by which a split must raise its group's mean held-out margin
MIN_BETWEEN_FRACTION = 0.8  # of the variance along the axis; splitting a Gaussian gives 0.64
FOLD_COUNT = 3
POWER_ITERATION_COUNT, KMEANS_ITERATION_COUNT = 4, 3  # well-separated subtypes converge quickly

type Splits = dict[int, Ints]  # for each group to split, the samples that form the new group


def fit_group_rules(X: Floats, y: Ints, settings: RuleSettings) -> tuple[Conditions, Ints, Floats]:
    """Return the conditions, class code and firing strength on ``X`` of each group's rule."""
    groups, classes = y, np.arange(y.max() + 1)
    while True:
        conditions = fit_conditions(X, groups, classes, settings)
        firing = _compute_firing(conditions, X, settings)
        has_capacity = np.bincount(classes)[classes] < settings.rules_per_class
        margins = _average_by_group(groups, _compute_margins(firing, y, classes, X.shape[1]))
        can_improve = margins < MAX_MARGIN - MIN_MARGIN_GAIN
        splits = _propose_splits(X, groups, classes, has_capacity & can_improve)
        if not (splits := splits and _validate_splits(X, groups, classes, splits, settings)):
            return conditions, classes, firing
        groups, classes = _apply_splits(groups, classes, splits)


def _compute_firing(conditions: Conditions, X: Floats, settings: RuleSettings) -> Floats:
    """Return shape (n_samples, n_groups). A group without conditions gets the neutral 0.5."""
    sums, totals = conditions.sum_memberships(settings.kernel, X), conditions.weights.sum(axis=1)
    return np.asarray(np.divide(sums, totals, out=np.full(sums.shape, 0.5), where=totals > 0))


def _compute_margins(firing: Floats, y: Ints, classes: Ints, n_genes: int) -> Floats:
    """Return the firing of each sample's class minus the best other, at most ``MAX_MARGIN``."""
    is_true_class = classes == y[:, None]
    margins = (firing * is_true_class).max(axis=1) - (firing * ~is_true_class).max(axis=1)
    return np.asarray(np.minimum(margins * compute_breadth(n_genes), MAX_MARGIN))


def _average_by_group(groups: Ints, values: Floats) -> Floats:
    return np.bincount(groups, values) / np.bincount(groups)


def _propose_splits(X: Floats, groups: Ints, classes: Ints, is_candidate: Bools) -> Splits:
    """Find the candidate groups that consist of two clusters with another class between them."""
    sizes = np.bincount(groups)
    is_candidate = is_candidate & (sizes >= 2 * MIN_SUBTYPE_SIZE)
    if not is_candidate.any():
        return {}
    means = compute_class_means(X, groups)
    variances = compute_class_means((X - means[groups]) ** 2, groups)
    # Scale by the lower median of the variances, since subtypes would inflate the pooled one.
    scale = fudged(np.sqrt(np.sort(variances, axis=0)[(len(sizes) - 1) // 2]), X)
    splits: Splits = {}
    for group in np.flatnonzero(is_candidate).tolist():
        if classes[group] in classes[list(splits)]:  # a class gains one rule per iteration
            continue
        samples = np.flatnonzero(groups == group)
        residuals = (X[samples] - means[group]) / scale
        axis = _find_principal_axis(residuals)
        competitors = (means[classes != classes[group]] - means[group]) / scale @ axis
        if (is_upper := _find_upper_cluster(residuals @ axis, competitors)) is not None:
            splits[group] = samples[is_upper]
    return splits


def _find_principal_axis(residuals: Floats) -> Floats:
    """Return the first principal axis, by power iteration from the most variable gene."""
    projections = residuals[:, np.einsum("ij,ij->j", residuals, residuals).argmax()]
    for _ in range(POWER_ITERATION_COUNT):
        axis = projections @ residuals
        axis /= np.sqrt(axis @ axis) or 1.0
        projections = residuals @ axis
    return np.asarray(axis)


def _find_upper_cluster(x: Floats, competitors: Floats) -> Bools | None:
    """Split ``x`` by 2-means, if the clusters are separated and a competitor is midway between."""
    threshold = 0.0
    for _ in range(KMEANS_ITERATION_COUNT):
        is_upper = x > threshold
        n_upper, n_lower = is_upper.sum(), len(x) - is_upper.sum()
        if min(n_upper, n_lower) < MIN_SUBTYPE_SIZE:
            return None
        upper_mean, lower_mean = x @ is_upper / n_upper, x @ ~is_upper / n_lower
        threshold = float(upper_mean + lower_mean) / 2
    min_fraction = MIN_BETWEEN_FRACTION + 1 / len(x)  # small groups often look bimodal by chance
    is_separated = n_upper * upper_mean**2 + n_lower * lower_mean**2 > min_fraction * (x @ x)
    has_competitor = np.abs(competitors - threshold).min() < (upper_mean - lower_mean) / 4
    return is_upper if is_separated and has_competitor else None


def _apply_splits(groups: Ints, classes: Ints, splits: Splits) -> tuple[Ints, Ints]:
    groups = groups.copy()
    for new_group, samples in enumerate(splits.values(), start=len(classes)):
        groups[samples] = new_group
    return groups, np.append(classes, classes[list(splits)])


def _validate_splits(
    X: Floats, groups: Ints, classes: Ints, splits: Splits, settings: RuleSettings
) -> Splits:
    """Keep the splits that raise their group's held-out margin without lowering its accuracy."""
    subgroups, subgroup_classes = _apply_splits(groups, classes, splits)
    folds = np.argsort(np.argsort(subgroups, kind="stable")) % FOLD_COUNT
    folds[np.bincount(subgroups)[subgroups] == 1] = -1  # a class's only sample is never held out

    def cross_validate_margins(groups: Ints, classes: Ints) -> Floats:
        firing = np.zeros((len(X), len(classes)))
        for fold in range(FOLD_COUNT):
            is_test = folds == fold
            conditions = fit_conditions(X[~is_test], groups[~is_test], classes, settings)
            firing[is_test] = _compute_firing(conditions, X[is_test], settings)
        return _compute_margins(firing, classes[groups], classes, X.shape[1])

    before = cross_validate_margins(groups, classes)
    after = cross_validate_margins(subgroups, subgroup_classes)
    margin_gain = _average_by_group(groups, after - before)
    accuracy_gain = _average_by_group(groups, 1.0 * (after > 0) - (before > 0))
    is_accepted = (margin_gain > MIN_MARGIN_GAIN) & (accuracy_gain >= 0)
    return {group: samples for group, samples in splits.items() if is_accepted[group]}

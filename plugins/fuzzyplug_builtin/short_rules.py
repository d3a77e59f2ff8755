"""Short rules: a few conditions per class, with rounded cut-offs and integer points."""

from typing import Any, Self

import numpy as np

from fuzzyplug import (
    ClassMoments,
    Expression,
    Floats,
    Ints,
    Labels,
    Registry,
    ScoringClassifier,
    check_number,
    checked_samples,
    checked_training,
    fudged,
    in_turn,
    nearness,
    ridged,
    true_weights,
    within_groups,
)
from fuzzyplug_builtin.point_rules import PointRules

RAMP_MARGIN_STD = 0.75  # a ramp extends this many std beyond the outermost class means
MAX_POINTS = 10
PASS_MULTIPLIERS = (2, 1, 1)  # each pass over the classes allows this multiple of max_conditions
CANDIDATE_MULTIPLIER = 6  # the solver receives this multiple of max_conditions genes per class
# The gene pool is the larger of these two sizes; its covariance matrix is quadratic in it.
MIN_POOL_SIZE, POOL_SIZE_PER_CLASS = 200, 20
FULL_RULE_SCORE = 4.0  # the score of an average rule at its maximum points, as in FuzzySVC


class ShortRules(ScoringClassifier):
    """An integer point score with at most ``max_conditions`` conditions per class.

    Attributes
    ----------
    rules_ : PointRules
        The fitted model. Its printed table reproduces the predictions exactly.
    genes_used_
        The indices of the columns that have a condition.
    """

    rules_: PointRules
    picks_genes = True  # the panel is genes_used_, regardless of the number of input genes

    def __init__(self, max_conditions: int = 5) -> None:
        self.max_conditions = max_conditions

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the rules from ``X`` (samples x genes) and the labels ``y``."""
        self.fit_checked(*checked_training(self, X, y))
        if hasattr(self, "feature_names_in_"):
            genes = tuple(self.feature_names_in_)
            self.rules_ = self.rules_.named(genes, genes, self.rules_.units)
        return self

    def fit_checked(self, X: Floats, y: Labels) -> Self:
        """Run ``fit`` without input validation."""
        check_number("max_conditions", self.max_conditions, whole=True)
        classes, codes = np.unique(y, return_inverse=True)
        moments = ClassMoments.of(X, codes)
        std = fudged(np.sqrt((moments.squares / moments.n).mean(axis=0)), X)
        low, high = _compute_cutoffs(moments.mean, std)
        centroids = (moments.mean - moments.mean.mean(axis=0)) / std
        ranking = np.argsort(-in_turn(np.abs(centroids)), kind="stable")
        genes = ranking[: max(MIN_POOL_SIZE, POOL_SIZE_PER_CLASS * len(classes))]

        values = X[np.ix_(np.argsort(codes, kind="stable"), genes)]
        ramps = np.clip((values - low[genes]) / (high - low)[genes], 0, 1)
        means, covariance = within_groups(ramps, np.bincount(codes))
        covariance = ridged(covariance, len(X), (std / (high - low))[genes])
        proximity = nearness(centroids[:, genes])
        points, all_means = np.zeros((2, *centroids.shape))
        points[:, genes] = _round_to_points(
            _fit_weights(means, covariance, proximity, self.max_conditions)
        )
        all_means[:, genes] = means
        offsets = _fit_offsets(all_means, points, proximity)
        state = {"points": points, "start": offsets, "low": low, "high": high, "means": all_means}
        return self.set_state({"classes": classes.tolist(), **state})

    def class_scores(self, X: Any) -> Floats:
        """Return each class's point total, times a common factor, as samples x classes."""
        return self.scores_checked(checked_samples(self, X))

    def scores_checked(self, X: Floats) -> Floats:
        """Run ``class_scores`` without input validation."""
        return self.rules_.scores(X)

    def to_expression(self, x: Expression) -> list[Expression]:
        """Return each class's score of the sample ``x``, for `export`."""
        return self.rules_.to_expression(x)

    def contributions(self, X: Floats, first: Ints, second: Ints) -> Floats:
        """Return each gene's contribution to the margin of class ``first`` over ``second``."""
        weights = self.rules_.unit * (self.rules_.points[first] - self.rules_.points[second])
        midpoint = (self.means_[first] + self.means_[second]) / 2
        contributions = weights * (self.rules_.compute_ramps(X) - midpoint)
        mean_contributions = weights * (self.means_[first] - self.means_[second])
        return self.summing_to_margin(contributions, mean_contributions, X, first, second)

    def keep_genes(self, columns: Ints) -> Self:
        """Restrict the input to ``columns``, a superset of ``genes_used_``, with equal scores."""
        state = self.get_state()
        gene_arrays = {key: state[key][..., columns] for key in ("points", "low", "high", "means")}
        return self.set_state(state | gene_arrays)

    def get_state(self) -> dict[str, Any]:
        """Return the point table and each class's mean ramp values as plain data."""
        rules = self.rules_
        return {
            "classes": rules.classes.tolist(),
            "points": rules.points,
            "start": rules.bias,
            "low": rules.low,
            "high": rules.high,
            "means": self.means_,
        }

    def set_state(self, state: dict[str, Any], registry: Registry | None = None) -> Self:
        """Restore the fitted classifier from the result of `get_state`."""
        classes = np.array(state["classes"])
        points, offsets, low, high, means = (
            np.asarray(state[key], dtype=float)
            for key in ("points", "start", "low", "high", "means")
        )
        shapes = {points.shape, means.shape, offsets.shape + low.shape, classes.shape + high.shape}
        if len(shapes) > 1 or not (low < high).all():
            raise ValueError("the points, cut-offs and classes are inconsistent")
        weights = np.abs(points).sum(axis=1)
        self.classes_, self.n_features_in_, self.means_ = classes, len(low), means
        self.genes_used_ = np.flatnonzero(points.any(axis=0))
        self.rules_ = PointRules(
            classes=classes,
            bias=offsets,
            owners=np.arange(len(classes)),
            weights=weights,
            points=points,
            low=low,
            high=high,
            unit=FULL_RULE_SCORE / max(weights.mean(), 1),
            **PointRules.unnamed(len(low)),
        )
        return self


def _compute_cutoffs(means: Floats, std: Floats) -> tuple[Floats, Floats]:
    """Return each gene's ramp ends, rounded so that the width has one or two significant digits."""
    low, high = means.min(axis=0) - RAMP_MARGIN_STD * std, means.max(axis=0) + RAMP_MARGIN_STD * std
    high = np.maximum(high, low + 1e-9 * np.abs(low))  # keep them distinct at 12 printed digits
    decimals = np.ceil(-np.log10((high - low) / 5)).astype(int).tolist()
    low, high = (
        np.array(list(map(round, end.tolist(), decimals, strict=True))) + 0.0 for end in (low, high)
    )
    return low, high


def _fit_weights(
    means: Floats, covariance: Floats, proximity: Floats, max_conditions: int
) -> Floats:
    """Return classes x genes weights whose row differences approximate the pairwise discriminants.

    Each class is backfitted to the residual of the other classes' weights. A weight has the sign
    of its class's difference from the others, so that HIGH and LOW match the data.
    """
    weights, class_signs = np.zeros(means.shape), np.sign(means - means.mean(axis=0))
    neighbor_weights = proximity / proximity.sum(axis=1, keepdims=True)
    std, candidate_count = np.sqrt(covariance.diagonal()), CANDIDATE_MULTIPLIER * max_conditions
    differences = class_signs * (means - neighbor_weights @ means)
    for multiplier in PASS_MULTIPLIERS:
        for code, gene_signs in enumerate(class_signs):
            neighbor_term = covariance @ (neighbor_weights[code] @ weights)
            target = differences[code] + gene_signs * neighbor_term
            genes = np.flatnonzero((target > 0) & (differences[code] > 0))
            genes = genes[np.argsort(-(target / std)[genes], kind="stable")[:candidate_count]]
            signs = gene_signs[genes]
            signed_covariance = covariance.take(genes, 0).take(genes, 1) * signs * signs[:, None]
            margins = signs * (means[code, genes] - means[:, genes])[neighbor_weights[code] > 0]
            indices, max_count = np.arange(len(genes)), multiplier * max_conditions
            solution = true_weights(signed_covariance, target[genes], indices, max_count, margins)
            weights[code] = 0
            weights[code, genes] = signs * solution
    return weights


def _round_to_points(weights: Floats) -> Floats:
    """Round to integers up to ``MAX_POINTS``. Each class's largest weight gets at least 1."""
    magnitudes = np.abs(weights)
    points = np.round(MAX_POINTS * magnitudes / (magnitudes.max() or 1))
    is_largest = magnitudes == magnitudes.max(axis=1, keepdims=True)
    return np.asarray(np.sign(weights) * np.maximum(points, is_largest))


def _fit_offsets(means: Floats, points: Floats, proximity: Floats) -> Floats:
    """Return integer offsets that put each pairwise boundary near the midpoint of the means."""
    mean_points = means @ points.T - np.minimum(points, 0).sum(axis=1)
    margins = mean_points.diagonal()[:, None] - mean_points
    midpoints = (margins - margins.T) / 2
    laplacian = np.diag(proximity.sum(axis=1)) - proximity
    offsets = np.linalg.lstsq(laplacian, -(proximity * midpoints).sum(axis=1))[0]
    return np.asarray(np.round(offsets - offsets.min()))

"""The default filter: recursive feature elimination (RFE) by shrinkage LDA weights.

Each class has one discriminant against each of its nearest classes. The least separated pairs have
the largest weight, so that well-separated classes cannot fill the panel.
"""

import numpy as np

from fuzzyplug import ClassMoments, Floats, Ints, Labels, discriminants, nearness
from fuzzyplug_builtin.bimodal_genes import find_bimodal_genes

STD_OFFSET_FRACTION = 0.75  # of the median std, added to each std: tiny ones are mostly chance
NEIGHBOR_CLASS_COUNT = 12  # per class, which keeps the cost linear in the number of classes
BIMODAL_NEIGHBOR_COUNT = 2  # a class that is bimodal around another has nearly the same mean
# A univariate prefilter selects the pool for RFE. It is more reliable with more samples, so the
# pool shrinks as they increase, but it is at least twice the largest default panel.
POOL_VALUE_COUNT, MIN_POOL_SIZE, MAX_POOL_SIZE, POOL_SIZE_PER_CLASS = 300_000, 400, 3000, 120
DIFFERENCE_EXPONENT = 1.25  # among thousands of genes, a small mean difference is mostly noise
BASE_SAMPLE_COUNT = 100  # with fewer samples the covariance is noisier, so the ridge is scaled up
# The fraction of genes that each round keeps, above and below MIN_POOL_SIZE.
COARSE_KEEP_FRACTION, FINE_KEEP_FRACTION = 1 / 3, 0.6


def compute_lda_rfe_scores(
    X: Floats,
    y: Labels,
    shrinkage: float = 1.5,
    moments: ClassMoments | None = None,
    columns: Ints | None = None,
) -> Floats:
    """Score each gene by its elimination order; the last gene eliminated scores highest.

    ``shrinkage`` is the ridge on the within-class covariance, in units of its mean eigenvalue, for
    100 samples or more. Genes on which a class is bimodal rank first, since no linear weight
    detects them. ``moments`` are precomputed class moments, and ``columns`` the genes of ``X`` to
    score; by default all.
    """
    X = np.asarray(X, dtype=float)
    codes = np.unique(y, return_inverse=True)[1]
    columns = np.arange(X.shape[1]) if columns is None else columns
    moments = moments or ClassMoments.of(X, codes).of_genes(columns)
    std = np.sqrt((moments.squares / moments.n).mean(axis=0))
    scale = std + STD_OFFSET_FRACTION * (np.median(std) or std.mean() or 1.0)
    centroids = (moments.mean - moments.mean[0]) / scale
    pairs = _find_neighbor_pairs(centroids, NEIGHBOR_CLASS_COUNT)
    differences = centroids[pairs[:, 0]] - centroids[pairs[:, 1]]
    differences *= np.abs(differences) ** (DIFFERENCE_EXPONENT - 1)

    is_constant = (std == 0) & ~differences.any(axis=0)
    univariate_scores = _compute_importance(differences, differences) - is_constant
    order = np.argsort(-univariate_scores, kind="stable")
    pool_size = max(POOL_VALUE_COUNT // len(X), MIN_POOL_SIZE, POOL_SIZE_PER_CLASS * len(centroids))
    pool = order[: min(pool_size, MAX_POOL_SIZE, differences.any(axis=0).sum())]
    residuals = X.take(columns[pool], axis=1)
    residuals -= moments.mean.take(pool, axis=1)[codes]
    residuals *= 1 / scale[pool]
    residuals *= 1 / np.sqrt(moments.n[codes])
    shrinkage *= max(BASE_SAMPLE_COUNT / len(X), 1)
    order[: len(pool)] = pool[_rank_by_elimination(residuals, differences[:, pool], shrinkage)]

    scores = np.empty(len(order))
    scores[order] = np.arange(len(order), 0, -1)
    nearest_pairs = _find_neighbor_pairs(centroids, BIMODAL_NEIGHBOR_COUNT)
    bimodal_genes = find_bimodal_genes(X, columns, codes, moments, nearest_pairs)
    scores[bimodal_genes] = len(order) + np.arange(len(bimodal_genes), 0, -1)
    return scores


def _find_neighbor_pairs(centroids: Floats, neighbor_count: int) -> Ints:
    """Return the class pairs (pairs x 2) in which one is a nearest neighbour of the other."""
    class_count = len(centroids)
    order = np.argsort(-nearness(centroids), axis=1, kind="stable")
    is_neighbor = np.zeros((class_count, class_count), dtype=bool)
    np.put_along_axis(is_neighbor, order[:, : min(neighbor_count, class_count - 1)], True, axis=1)
    return np.argwhere(np.triu(is_neighbor | is_neighbor.T))


def _rank_by_elimination(residuals: Floats, differences: Floats, shrinkage: float) -> Ints:
    """Return the column indices, from the last eliminated to the first."""
    active_count = differences.shape[1]
    order, importance = np.arange(active_count), np.zeros(active_count)
    while active_count > 1:
        weights = discriminants(residuals, differences, shrinkage / min(residuals.shape))
        # A rule cannot use a gene against the sign of its mean difference.
        weights *= weights * differences > 0
        # Earlier rounds still contribute, since the last rounds overfit their few genes.
        importance = _normalize_sum(importance)
        importance += _normalize_sum(_compute_importance(weights, differences))
        ranking = np.argsort(-importance, kind="stable")
        order[:active_count] = order[ranking]
        keep_fraction = COARSE_KEEP_FRACTION if active_count > MIN_POOL_SIZE else FINE_KEEP_FRACTION
        active_count = int(active_count * keep_fraction)
        residuals, differences, importance = (
            array.take(ranking[:active_count], axis=-1)
            for array in (residuals, differences, importance)
        )
    return order


def _compute_importance(weights: Floats, differences: Floats) -> Floats:
    """Sum each gene's fraction of the squared weights over class pairs, weighted by distance^-3."""
    squares = weights**2
    total = squares.sum(axis=1) * np.abs((weights * differences).sum(axis=1)) ** 1.5
    return np.asarray(np.divide(1, total, out=np.zeros_like(total), where=total > 0) @ squares)


def _normalize_sum(values: Floats) -> Floats:
    return values / (float(values.sum()) or 1.0)

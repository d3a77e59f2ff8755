"""Detection of genes on which one class is bimodal around another, so their means can be equal."""

import numpy as np

from fuzzyplug import ClassMoments, Floats, Ints
from fuzzyplug_builtin.univariate_scores import divide_safely

CANDIDATE_GENE_COUNT = 10  # per pair of classes: the genes with the largest variance ratio
# Each tail of the outer class needs this many samples; fewer are treated as outliers.
MIN_TAIL_FRACTION, MIN_TAIL_SAMPLE_COUNT = 0.15, 3
# Fraction of the mean variance added to the inner class's: tiny variances are mostly chance.
VARIANCE_OFFSET_FRACTION = 0.1


def find_bimodal_genes(
    X: Floats, columns: Ints, y: Ints, moments: ClassMoments, pairs: Ints
) -> Ints:
    """Return indices of ``columns`` that separate two classes better by spread than any by mean.

    The statistic is Welch's t of the absolute deviation from the inner class's mean. It must also
    exceed ``sqrt(2 log n_genes) + 1``, which noise rarely does. The best gene comes first.
    """
    variance, best_t = moments.variance, np.zeros(len(columns))
    squared_errors, offset = variance / moments.n, VARIANCE_OFFSET_FRACTION * variance.mean()
    noise_threshold = np.sqrt(2 * np.log(len(columns))) + 1
    candidate_count = min(CANDIDATE_GENE_COUNT, len(columns))
    for pair in pairs:
        mean_difference = np.abs(moments.mean[pair[0]] - moments.mean[pair[1]])
        mean_t = divide_safely(mean_difference, np.sqrt(squared_errors[pair].sum(axis=0)))
        threshold = max(noise_threshold, mean_t.max())
        for outer, inner in (pair, pair[::-1]):
            variance_ratio = divide_safely(variance[outer], variance[inner] + offset)
            genes = np.argpartition(-variance_ratio, candidate_count - 1)[:candidate_count]
            deviations = [
                X[np.ix_(y == code, columns[genes])] - moments.mean[inner, genes]
                for code in (outer, inner)
            ]
            t = _compute_spread_t(*deviations) * _has_two_tails(*deviations)
            best_t[genes] = np.maximum(best_t[genes], np.where(t > threshold, t, 0))
    selected = np.flatnonzero(best_t)
    return selected[np.argsort(-best_t[selected], kind="stable")]


def _compute_spread_t(outer: Floats, inner: Floats) -> Floats:
    outer, inner = np.abs(outer), np.abs(inner)
    standard_error = np.sqrt(outer.var(axis=0) / len(outer) + inner.var(axis=0) / len(inner))
    return divide_safely(np.maximum(outer.mean(axis=0) - inner.mean(axis=0), 0), standard_error)


def _has_two_tails(outer: Floats, inner: Floats) -> Floats:
    """Return 1 where enough of ``outer`` is beyond 2 std of ``inner`` on each side, else 0."""
    cutoff = 2 * inner.std(axis=0)
    tail_size = np.minimum((outer > cutoff).sum(axis=0), (outer < -cutoff).sum(axis=0))
    min_tail_size = max(MIN_TAIL_SAMPLE_COUNT, MIN_TAIL_FRACTION * len(outer))
    return np.asarray(tail_size >= min_tail_size, dtype=float)

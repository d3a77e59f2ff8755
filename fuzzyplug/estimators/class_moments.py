"""Per-class statistics of every gene, from which most gene scores are computed."""

from typing import Self

import attrs
import numpy as np
from scipy.linalg.lapack import dposv

from fuzzyplug.arrays import Floats, Ints, Labels

BLOCK_VALUE_COUNT, MIN_BLOCK_ROW_COUNT = 2**17, 8  # a block of rows that fits in the CPU cache


@attrs.frozen(eq=False)
class ClassMoments:
    """Class sizes (n_classes, 1), and means and sums of squared deviations (n_classes, n_genes)."""

    n: Floats
    mean: Floats
    squares: Floats

    @classmethod
    def of(cls, X: Floats, y: Labels) -> Self:
        """Compute the moments of ``X`` (n_samples, n_genes), one row per class in sorted order."""
        X, n, mean, squares = np.asarray(X), [], [], []
        block_size = max(MIN_BLOCK_ROW_COUNT, BLOCK_VALUE_COUNT // max(X.shape[1], 1))
        for label in np.unique(y):
            rows = np.flatnonzero(y == label)
            origin = X[rows[0]].astype(float)  # so that a constant gene has exactly zero variance
            total, total_of_squares = np.zeros((2, X.shape[1]))
            for start in range(0, len(rows), block_size):
                block = np.asarray(X[rows[start : start + block_size]], dtype=float)
                block -= origin
                total += np.ones(len(block)) @ block
                total_of_squares += np.einsum("ij,ij->j", block, block)
            n.append([float(len(rows))])
            mean.append(origin + total / len(rows))
            squares.append(total_of_squares - total**2 / len(rows))
        return cls(np.array(n), np.array(mean), np.maximum(squares, 0.0))

    def of_genes(self, columns: Ints) -> Self:
        """Return a copy restricted to the genes at ``columns``."""
        mean, squares = self.mean.take(columns, axis=1), self.squares.take(columns, axis=1)
        return type(self)(self.n.copy(), mean, squares)

    @property
    def variance(self) -> Floats:
        """The unbiased (n - 1) variance of each class; 0 for a class of one sample."""
        return self.squares / np.maximum(self.n - 1, 1)

    def rest(self) -> Self:
        """Return the one-vs-rest moments: for each class, those of all other classes pooled."""
        is_other = 1 - np.eye(len(self.n))
        offset = self.mean - self.mean[0]
        n = is_other @ self.n
        shift = is_other @ (self.n * offset) / n
        between_squares = np.maximum(is_other @ (self.n * offset**2) - n * shift**2, 0)
        return type(self)(n, self.mean[0] + shift, is_other @ self.squares + between_squares)


def compute_class_means(X: Floats, y: Ints) -> Floats:
    """Return the means (n_classes, n_genes) for class codes ``y``, in one pass without copying."""
    one_hot = y == np.arange(y.max() + 1)[:, None]
    return np.asarray(one_hot / one_hot.sum(axis=1, keepdims=True) @ X)


def nearness(means: Floats) -> Floats:
    """Return the inverse squared distances between the rows of ``means``, with a zero diagonal."""
    gram = means @ means.T
    distances = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
    min_distance = 1e-9 * (distances.max() or 1)  # for classes with identical means
    return np.asarray((1 - np.eye(len(means))) / np.maximum(distances, min_distance))


def in_turn(scores: Floats) -> Floats:
    """Merge one-vs-rest ``scores`` (n_classes, n_genes) into one score per gene, round-robin.

    The result ranks the best gene of every class first, then the second best, so that an easily
    separated class cannot fill the panel. Ties are preserved. One or two rows describe a single
    contrast, whose scores are returned unchanged.
    """
    if len(scores) <= 2:
        return np.asarray(scores.max(axis=0))
    tie_breaker = _rank_scores(scores.max(axis=0)) / scores.shape[1]
    return np.asarray(np.max([_rank_scores(row) for row in scores], axis=0) + tie_breaker)


def _rank_scores(scores: Floats) -> Ints:
    """Return, for each gene, the number of genes with a strictly lower score."""
    _, inverse, counts = np.unique(scores, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts)[inverse])


def discriminants(residuals: Floats, gaps: Floats, shrinkage: float) -> Floats:
    """Return a regularised Fisher discriminant for each row of mean differences in ``gaps``.

    That is ``gaps @ inv(I + S / ridge)``, where ``S = residuals.T @ residuals`` is the within-class
    scatter and ``ridge = shrinkage * trace(S)``. The smaller of primal and dual is solved.
    """
    use_primal = residuals.shape[1] <= len(residuals)
    gram = residuals.T @ residuals if use_primal else residuals @ residuals.T
    ridge = shrinkage * gram.trace() or 1.0
    gram.flat[:: len(gram) + 1] += ridge
    if use_primal:
        return np.asarray(ridge * dposv(gram, gaps.T)[1].T)
    return np.asarray(gaps - dposv(gram, residuals @ gaps.T)[1].T @ residuals)

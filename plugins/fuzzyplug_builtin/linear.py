"""Linear classifiers that are fast enough to fit on all genes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import ssyrk
from sklearn.utils.class_weight import compute_class_weight

from fuzzyplug import ClassMoments, Floats, Ints, LinearClassifier, check_number, discriminants

type Float32s = NDArray[np.float32]

BLOCK_GENE_COUNT = 512  # a block of this many genes stays in the CPU cache
MIN_RELATIVE_STD = 1e-12  # a smaller std / |mean| is rounding error in a constant gene
STD_OFFSET_FRACTION = 0.25  # of the median std, added to each std: tiny ones are mostly chance


class LinearSVM(LinearClassifier):
    """A one-vs-rest linear SVM on standardised genes."""

    def __init__(self, C: float = 1.0, class_weight: Any = "balanced") -> None:
        self.C = C
        self.class_weight = class_weight

    def solve(self, X: Floats, y: Ints) -> tuple[Floats, Floats]:
        from fuzzyplug import svm_dual  # it imports numba, which the other classifiers do not need

        check_number("C", self.C)
        codes = np.arange(len(self.classes_))
        positive_masks = y == (codes[1:] if len(codes) == 2 else codes)[:, None]
        weights = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_[y])
        costs, mean = self.C * weights[y], np.bincount(y) @ self.means_ / len(y)
        gram, std = _compute_gram_matrix(X, mean)
        solutions = [svm_dual(gram, mask, costs) for mask in positive_masks]
        dual_coef, bias = map(np.array, zip(*solutions, strict=True))
        coef = (dual_coef @ X - np.outer(dual_coef.sum(axis=1), mean)) / std**2
        return coef, bias - coef @ mean


def _standardize_genes(X: Floats, mean: Floats) -> tuple[Float32s, Floats]:
    """Return z-scores in single precision, for speed, and each gene's std (inf if constant)."""
    Z = np.subtract(X, mean, out=np.empty(X.shape, np.float32))
    std = np.sqrt(np.einsum("ij,ij->j", Z, Z) / len(Z))
    std[std <= MIN_RELATIVE_STD * np.abs(mean)] = np.inf
    Z *= 1 / std
    return Z, std


def _compute_gram_matrix(X: Floats, mean: Floats) -> tuple[Any, Floats]:
    """Return ``Z @ Z.T`` of the z-scores ``Z``, one block of genes at a time, and the stds."""
    gram, std = np.zeros((len(X), len(X)), np.float32, order="F"), np.empty(X.shape[1])
    for start in range(0, X.shape[1], BLOCK_GENE_COUNT):
        block = slice(start, start + BLOCK_GENE_COUNT)
        Z, std[block] = _standardize_genes(X[:, block], mean[block])
        gram = ssyrk(1, Z.T, beta=1, c=gram, trans=True, overwrite_c=True)  # gram += Z @ Z.T
    for row in range(len(X)):  # ssyrk fills only the upper triangle
        gram[row:, row] = gram[row, row:]
    return gram.T, std


class ShrinkageLDA(LinearClassifier):
    """LDA whose within-class covariance gets a ridge of ``shrinkage`` times its mean eigenvalue."""

    def __init__(self, shrinkage: float = 0.5) -> None:
        self.shrinkage = shrinkage

    def solve(self, X: Floats, y: Ints) -> tuple[Floats, Floats]:
        check_number("shrinkage", self.shrinkage)
        residuals = X - self.means_[y]
        residuals *= 1 / np.sqrt(np.bincount(y))[y, None]  # each class has the same weight
        std = np.sqrt(np.einsum("ij,ij->j", residuals, residuals))
        scale = std + STD_OFFSET_FRACTION * (np.median(std) or std.mean() or 1.0)
        residuals *= 1 / scale
        center = self.means_.mean(axis=0)
        gaps = (self.means_ - center) / scale
        coef = discriminants(residuals, gaps, self.shrinkage / min(X.shape)) / scale
        return coef, -(coef * (self.means_ + center)).sum(axis=1) / 2


class DLDA(LinearClassifier):
    """Diagonal LDA: the nearest class mean, with genes scaled by their pooled within-class std."""

    def solve(self, X: Floats, y: Ints) -> tuple[Floats, Floats]:
        moments = ClassMoments.of(X, y)
        pooled_variance = moments.squares.sum(axis=0) / max(len(X) - len(self.classes_), 1)
        variance = np.maximum(pooled_variance, 1e-9 * np.ptp(moments.mean, axis=0) ** 2)
        center = moments.mean.mean(axis=0)
        coef = (moments.mean - center) / np.where(variance > 0, variance, np.inf)
        return coef, -(coef * (moments.mean + center)).sum(axis=1) / 2

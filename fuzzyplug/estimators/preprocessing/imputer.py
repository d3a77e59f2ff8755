"""Impute missing values, from the training samples and from the sample's observed genes."""

from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from fuzzyplug.arrays import Bools, Floats, Ints, append_missing, compute_gene_moments, find_indices

IMPUTATION_METHODS = ("auto", "mean", "floor", "knn")
NEIGHBOUR_COUNT = 5
BLOCK_SIZE = 256
FALSE_DISCOVERY_RATE = 0.05
MIN_RATE_DIFFERENCE = 0.5  # between the missing rates of two classes; less is not predictive
MIN_MISSING_COUNT = 3  # fewer missing (or observed) values can fall in one class by chance
# Standard deviations below a gene's minimum at which non-detects are imputed, to be separable.
DOWNSHIFT_STDS = {"auto": 3, "floor": 1}


class Imputer:
    """Impute missing values in normalised data.

    Parameters
    ----------
    method : {"auto", "mean", "floor", "knn"}
        ``"mean"`` imputes the gene's training mean. ``"floor"`` treats a missing value as not
        detected, and imputes below the gene's minimum. ``"auto"`` does so for genes whose
        missingness depends on the class, and imputes the mean otherwise. ``"knn"`` (Troyanskaya et
        al. 2001) adds to the mean the sample's average residual in the five nearest genes.

    Attributes
    ----------
    informative_ : bool array of shape (n_genes,)
        Whether a missing value of the gene means not detected, and so is informative.
    """

    def __init__(self, method: str = "auto"):
        self.method = method

    def fit_in_place(self, X: Floats, y: Ints) -> Floats:
        """Fit on training samples ``X`` and class codes ``y``, and impute ``X`` in place."""
        self.fill_ = X.mean(axis=0)
        has_missing = np.isnan(self.fill_)
        self.informative_ = np.zeros(X.shape[1], dtype=bool)
        self.knn_genes_, self.neighbours_ = np.empty(0, np.intp), np.empty((0, 0), np.intp)
        if self.method == "floor":
            self.fill_ = np.fmin.reduce(X)
        if not has_missing.any():
            return X
        mean, variance = compute_gene_moments(X)
        self.fill_ = np.nan_to_num(np.where(has_missing, mean, self.fill_))
        has_missing &= ~np.isnan(mean)
        if self.method == "floor":
            self.informative_ = has_missing
        elif self.method == "auto":
            self.informative_ = detect_informative_missingness(np.isnan(X), y)
        elif self.method == "knn" and X.shape[1] > 1:
            self.knn_genes_ = np.flatnonzero(has_missing)
            self.neighbours_ = _find_nearest_genes(X - mean, self.knn_genes_)
        if self.informative_.any():
            downshift = DOWNSHIFT_STDS[self.method] * (np.sqrt(np.nanmedian(variance)) or 1.0)
            self.fill_[self.informative_] = np.fmin.reduce(X[:, self.informative_]) - downshift
        return self._transform_in_place(X)

    def transform_checked(self, X: Floats) -> Floats:
        """Return an imputed copy of ``X``."""
        return self._transform_in_place(X.copy())

    def _transform_in_place(self, X: Floats) -> Floats:
        missing = np.isnan(X)
        if not missing.any():
            return X
        np.copyto(X, self.fill_, where=missing)
        if len(self.knn_genes_):
            residuals = X - self.fill_
            total = sum(residuals[:, genes] for genes in self.neighbours_.T)
            n_observed = (~missing)[:, self.neighbours_].sum(axis=2)
            X[:, self.knn_genes_] += missing[:, self.knn_genes_] * total / np.maximum(n_observed, 1)
        return X

    def restricted(self, columns: ArrayLike) -> tuple[Ints, Self]:
        """Return the required input columns, ``columns`` first, and an imputer for them."""
        required, imputer = np.asarray(columns, dtype=np.intp), copy(self)
        if len(self.knn_genes_):
            is_kept = np.isin(self.knn_genes_, columns)
            required = append_missing(columns, self.neighbours_[is_kept])
            imputer.knn_genes_ = find_indices(self.knn_genes_[is_kept], required)
            imputer.neighbours_ = find_indices(self.neighbours_[is_kept], required)
        imputer.fill_, imputer.informative_ = self.fill_[required], self.informative_[required]
        return required, imputer

    def get_state(self) -> dict[str, Any]:
        return {
            "fill": self.fill_,
            "informative": self.informative_,
            "gaps": self.knn_genes_,
            "neighbours": self.neighbours_,
        }

    def set_state(self, state: dict[str, Any], registry: Any = None) -> Self:
        self.fill_ = np.asarray(state["fill"], dtype=float)
        self.informative_ = np.asarray(state["informative"], dtype=bool)
        self.knn_genes_ = np.asarray(state["gaps"], dtype=np.intp)
        self.neighbours_ = np.asarray(state["neighbours"], dtype=np.intp)
        if self.fill_.shape != self.informative_.shape or not np.isfinite(self.fill_).all():
            raise ValueError("the imputer requires a finite fill value for each gene")
        indices = np.append(self.knn_genes_, self.neighbours_)
        is_out_of_range = (indices < 0) | (indices >= self.fill_.size)
        if len(self.knn_genes_) != len(self.neighbours_) or is_out_of_range.any():
            raise ValueError("the imputer's neighbour indices are inconsistent with its genes")
        return self


def detect_informative_missingness(missing: Bools, y: Ints) -> Bools:
    """Return the mask of the genes whose missing rate differs strongly between classes.

    This is Pearson's chi-square test of missingness by class, with Benjamini-Hochberg correction.
    """
    classes, sizes = np.unique(y, return_counts=True)
    counts = np.array([missing[y == code].sum(axis=0) for code in classes])
    total, min_count = counts.sum(axis=0), max(MIN_MISSING_COUNT, MIN_RATE_DIFFERENCE * sizes.min())
    is_tested = np.minimum(total, len(y) - total) >= min_count
    is_informative = np.zeros(missing.shape[1], dtype=bool)
    if len(classes) < 2 or not is_tested.any():
        return is_informative
    rates, pooled = counts[:, is_tested] / sizes[:, None], total[is_tested] / len(y)
    p = chdtrc(len(classes) - 1, sizes @ (rates - pooled) ** 2 / (pooled * (1 - pooled)))
    sorted_p, critical_values = np.sort(p), FALSE_DISCOVERY_RATE * np.arange(1, len(p) + 1) / len(p)
    max_p = sorted_p[sorted_p <= critical_values].max(initial=-1)
    is_informative[is_tested] = (p <= max_p) & (np.ptp(rates, axis=0) >= MIN_RATE_DIFFERENCE)
    return is_informative


def _find_nearest_genes(residuals: Floats, genes: Ints) -> Ints:
    """Return the nearest neighbours of each of ``genes``, over the samples where it is observed."""
    k = min(NEIGHBOUR_COUNT, residuals.shape[1] - 1)
    values = np.nan_to_num(residuals).astype(np.float32)
    distance_terms = np.vstack([values**2, -2 * values])
    nearest = np.empty((len(genes), k), dtype=np.intp)
    for start in range(0, len(genes), BLOCK_SIZE):
        block = genes[start : start + BLOCK_SIZE]
        distances = np.vstack([~np.isnan(residuals[:, block]), values[:, block]]).T @ distance_terms
        distances[np.arange(len(block)), block] = np.inf
        nearest[start : start + BLOCK_SIZE] = np.argpartition(distances, k - 1, axis=1)[:, :k]
    return nearest

"""Array type aliases and shared array operations. ``X`` is always samples x genes."""

from typing import Any, Literal

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from fuzzyplug.errors import DataError

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
Labels = NDArray[Any]

BLOCK_VALUE_COUNT = 10**6  # a large matrix is processed in blocks to avoid a full copy


@attrs.frozen(eq=False)
class ColumnView:
    """``matrix[:, columns]``, of which only the columns that are taken are copied."""

    matrix: Floats
    columns: Ints

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.matrix), len(self.columns)

    def __len__(self) -> int:
        return len(self.matrix)

    def take(self, indices: Ints, axis: Literal[1]) -> Floats:
        """Like ``ndarray.take``."""
        return self.matrix.take(self.columns[indices], axis=axis)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self.matrix.take(self.columns, axis=1), dtype)


def check_finite_matrix(X: ArrayLike) -> Floats:
    """Return ``X`` as a float64 matrix. Raise `DataError` unless it is 2-D and finite."""
    values = np.asarray(X, dtype=float)
    if values.ndim != 2 or values.size == 0:
        raise DataError(f"Expected a matrix of samples x genes, got shape {values.shape}.")
    if not np.isfinite(values).all():
        raise DataError("The matrix has missing or infinite values. Impute them first.")
    return values


def compute_gene_moments(X: Floats) -> tuple[Floats, Floats]:
    """Return each column's mean and variance, ignoring NaN; both are NaN for an all-NaN column."""
    total, count = X.sum(axis=0), np.full(X.shape[1], float(len(X)))
    if np.isnan(total).any():
        total, sum_of_squares = np.zeros((2, X.shape[1]), total.dtype)
        for block in np.array_split(X, X.size // BLOCK_VALUE_COUNT + 1):
            missing = np.isnan(block)
            filled = np.where(missing, 0, block)
            total += filled.sum(axis=0)
            sum_of_squares += np.einsum("ij,ij->j", filled, filled)
            count -= missing.sum(axis=0)
        count[count == 0] = np.nan
    else:
        sum_of_squares = np.einsum("ij,ij->j", X, X)
    mean = total / count
    return mean, np.maximum(sum_of_squares / count - mean**2, 0)


def append_missing(columns: ArrayLike, extra_columns: Ints) -> Ints:
    """Return ``columns`` followed by the sorted unique ``extra_columns`` that it lacks."""
    indices = np.asarray(columns, dtype=np.intp)
    is_new = np.zeros(max(indices.max(initial=0), extra_columns.max(initial=0)) + 1, dtype=bool)
    is_new[extra_columns], is_new[indices] = True, False  # np.setdiff1d would sort both
    return np.concatenate([indices, np.flatnonzero(is_new)])


def take_submatrix(X: Floats, rows: Ints, columns: Ints) -> Floats:
    """Return ``X[np.ix_(rows, columns)]`` faster, through the smaller intermediate copy."""
    if len(rows) * X.shape[1] < len(X) * len(columns):
        return X.take(rows, axis=0).take(columns, axis=1)
    return X.take(columns, axis=1).take(rows, axis=0)


def find_indices(columns: Ints, all_columns: Ints) -> Ints:
    """Return the index of each of ``columns`` in ``all_columns``, which must contain them."""
    order = np.argsort(all_columns, kind="stable")
    return np.asarray(order[np.searchsorted(all_columns, columns, sorter=order)])


def find_largest(scores: Floats, count: int) -> Ints:
    """Return ``np.argsort(-scores, kind="stable")[:count]``, without sorting all the scores."""
    cutoff = np.partition(scores, -min(count, len(scores)))[-min(count, len(scores))]
    candidates = np.flatnonzero(scores >= cutoff)
    return np.asarray(candidates[np.argsort(-scores[candidates], kind="stable")[:count]])


def compute_row_quantiles(X: Floats, quantiles: ArrayLike) -> Floats:
    """Return each row's nearest-rank quantiles as quantiles x samples, ignoring NaN.

    An all-NaN row gives NaN. ``np.nanquantile`` would loop over the rows and emit a warning.
    """
    max_rank = np.maximum(X.shape[1] - np.isnan(X).sum(axis=1) - 1, 0)
    ranks = np.rint(np.outer(np.asarray(quantiles), max_rank)).astype(np.intp)
    return np.asarray(np.sort(X, axis=1)[np.arange(len(X)), ranks])

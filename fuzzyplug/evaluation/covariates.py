"""Encode clinical covariates as a design matrix. The encoding is fitted on training samples."""

from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats

# A level of one sample could only be memorized, and free text must not flood the model.
MIN_LEVEL_SIZE, MAX_LEVEL_COUNT = 2, 100


@attrs.frozen
class ColumnEncoder:
    """One covariate's encoding. The field names are keys of the model file.

    A categorical column has an indicator for each of its ``levels``. A numeric one is clipped to
    its training range and standardized, with 0 for a missing value; an indicator marks those if
    the training samples had any.
    """

    name: str
    levels: list[str] | None = None
    mean: float = 0.0
    std: float = 1.0
    low: float = 0.0
    high: float = 0.0
    has_missing: bool = False

    @classmethod
    def fit(cls, column: pd.Series) -> Self:
        """A column is numeric if at least half of its entries are; the others are then missing."""
        values, name = _to_numbers(column), str(column.name)
        observed = values[np.isfinite(values)]
        if isinstance(column.dtype, pd.CategoricalDtype) or 2 * len(observed) < column.count():
            levels, counts = np.unique(_to_levels(column), return_counts=True)
            most_frequent = np.argsort(-counts, kind="stable")[:MAX_LEVEL_COUNT]
            return cls(
                name, levels[most_frequent[counts[most_frequent] >= MIN_LEVEL_SIZE]].tolist()
            )
        if not len(observed):
            return cls(name, [])
        statistics = observed.mean(), observed.std() or 1, observed.min(), observed.max()
        mean, std, low, high = map(float, statistics)
        return cls(name, None, mean, std, low, high, len(observed) < len(values))

    def transform(self, column: pd.Series) -> Floats:
        """Return samples x encoded columns."""
        if self.levels is not None:
            return np.asarray(_to_levels(column)[:, None] == np.array(self.levels, str), float)
        is_missing = ~np.isfinite(values := _to_numbers(column))
        z_scores = (np.clip(values, self.low, self.high) - self.mean) / self.std
        return np.column_stack(
            [np.where(is_missing, 0, z_scores), is_missing][: 1 + self.has_missing]
        )

    def find_unknown_values(self, column: pd.Series) -> list[str]:
        """Return the values that are present, and that this encoding would ignore."""
        is_unknown = ~np.isfinite(_to_numbers(column))
        if self.levels is not None:
            is_unknown = ~np.isin(_to_levels(column), self.levels)
        return list(column[is_unknown].dropna().astype(str).unique())


def fit_encoders(table: pd.DataFrame) -> list[ColumnEncoder]:
    return [ColumnEncoder.fit(column) for _, column in table.items()]


def encode_covariates(table: pd.DataFrame, encoders: list[ColumnEncoder] | None = None) -> Floats:
    """Return the design matrix of ``table``, by default with encoders that are fitted on it."""
    pairs = zip(encoders or fit_encoders(table), table.items(), strict=True)
    return np.hstack([encoder.transform(column) for encoder, (_, column) in pairs])


def _to_numbers(column: pd.Series) -> Floats:
    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    return np.asarray(numbers.to_numpy(float, na_value=np.nan))


def _to_levels(column: pd.Series) -> Any:
    return column.astype(str).str.strip().str.casefold().where(column.notna(), "").to_numpy(str)

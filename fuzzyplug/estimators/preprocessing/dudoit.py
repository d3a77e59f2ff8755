"""The preprocessing of Dudoit, Fridlyand and Speed (2002), as published."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fuzzyplug.arrays import Floats, Ints, append_missing, compute_gene_moments
from fuzzyplug.errors import DataError, argument
from fuzzyplug.estimators.preprocessing.base import BaseNormalizer

FLOOR, CEILING = 100, 16_000
MIN_RATIO, MIN_RANGE = 5, 500


class DudoitNormalizer(BaseNormalizer):
    """Clip, filter genes by variation, take log10, and standardise each sample over those genes.

    Attributes
    ----------
    kept_ : bool array of shape (n_genes,)
        The genes that pass the filter. The others become 0, so they are never selected.
    """

    units_ = "log10 intensities, clipped and standardised in each sample"
    formula_ = (
        f"(v - mean(v)) / sd(v), where v = log10(clip(x, {FLOOR}, {CEILING})), and the mean and "
        "the standard deviation are over the sample's reference columns"
    )

    def fit_in_place(self, X: Floats) -> Floats:
        low, high = np.clip([np.fmin.reduce(X), np.fmax.reduce(X)], FLOOR, CEILING)
        is_kept = (high / low > MIN_RATIO) & (high - low > MIN_RANGE)
        if is_kept.sum() < 2:
            raise DataError(
                "Dudoit's filter keeps fewer than two genes. It expects raw intensities of about "
                f"{FLOOR} to {CEILING:,}; use {argument('normalize', 'auto')} for other values."
            )
        return self.set_state({"kept": is_kept})._transform_in_place(X)

    def _transform_in_place(self, X: Floats) -> Floats:
        logs = np.log10(np.clip(X[:, self.kept_], FLOOR, CEILING))
        mean, variance = compute_gene_moments(logs.T)
        std = np.sqrt(np.where(variance > 0, variance, 1) / (1 - 1 / logs.shape[1]))
        X[:] = 0
        X[:, self.kept_] = (logs - mean[:, None]) / std[:, None]
        return X

    def restricted(self, columns: ArrayLike) -> tuple[Ints, Self]:
        """Return the required input columns, ``columns`` first, and a normaliser for them."""
        required = append_missing(columns, np.flatnonzero(self.kept_))
        return required, type(self)().set_state({"kept": self.kept_[required]})

    def recipe(self) -> pd.DataFrame:
        """Return an empty table indexed by the columns over which a sample is standardised."""
        return pd.DataFrame(index=pd.Index(np.flatnonzero(self.kept_), name="column"))

    def get_state(self) -> dict[str, Any]:
        """Return the fitted state for serialisation."""
        return {"kept": self.kept_}

    def set_state(self, state: dict[str, Any], registry: Any = None) -> Self:
        """Restore the fitted normaliser from the result of `get_state`."""
        self.kept_ = np.asarray(state["kept"], dtype=bool)
        if self.kept_.ndim != 1 or self.kept_.sum() < 2:
            raise ValueError("Dudoit's normaliser requires at least two kept genes")
        self.n_features_in_, self.reference_ = len(self.kept_), np.empty(0, dtype=np.intp)
        self.measurable_ = self.kept_
        return self

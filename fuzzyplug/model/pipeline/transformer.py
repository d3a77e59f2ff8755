"""Any scikit-learn transformer as a normalizer."""

from copy import copy
from typing import Any, Self

import numpy as np

from fuzzyplug.arrays import Floats, Ints, append_missing, compute_gene_moments
from fuzzyplug.errors import SettingError


class TransformerAdapter:
    """Gives a transformer the normalizer interface.

    Its inputs are unknown, so it receives every gene. Missing values are replaced by the training
    mean for the transformer, and restored afterwards for the imputer.
    """

    def __init__(self, transformer: Any, label: str) -> None:
        self.transformer, self.label = transformer, label
        self.units_ = f"as {label} gives them"

    def fit_in_place(self, X: Floats) -> Floats:
        """Fit on training samples, and return their values."""
        self.mean_, self.columns_ = np.nan_to_num(compute_gene_moments(X)[0]), np.arange(X.shape[1])
        self.transformer.fit(self._fill_missing(X))
        self.units_ = getattr(self.transformer, "units_", self.units_)
        return self.transform_checked(X)

    def transform_checked(self, X: Floats) -> Floats:
        """Transform samples whose genes are in the order of ``columns_``."""
        values = np.asarray(self.transformer.transform(self._fill_missing(X)), dtype=float)
        if values.shape != X.shape or not np.isfinite(values).all():
            raise SettingError(
                f"The normaliser {self.label} must give one finite value for each gene, since the "
                f"panel is made of genes, but it returned {values.shape[1]:,} columns of "
                f"{X.shape[1]:,}, with {(~np.isfinite(values)).sum():,} values that are not "
                "finite. Choose another."
            )
        return np.where(np.isnan(X), np.nan, values[:, self.columns_])

    def _fill_missing(self, X: Floats) -> Floats:
        ordered = X[:, np.argsort(self.columns_)]
        return np.where(np.isnan(ordered), self.mean_, ordered)

    def restricted(self, columns: Ints) -> tuple[Ints, Self]:
        """Return all the columns, with ``columns`` first."""
        needed, reordered = append_missing(columns, np.arange(len(self.columns_))), copy(self)
        reordered.columns_ = self.columns_[needed]
        return needed, reordered

    def get_state(self) -> dict[str, Any]:
        """Return the transformer's state, with the order of the genes."""
        if not hasattr(self.transformer, "get_state"):
            raise SettingError(f"its normaliser {self.label} cannot give its state as data.")
        return {"own": self.transformer.get_state(), "mean": self.mean_, "columns": self.columns_}

    def set_state(self, state: dict[str, Any], registry: Any) -> Self:
        """Restore the result of `get_state`."""
        self.transformer.set_state(state["own"], registry)
        self.mean_, self.columns_ = state["mean"], state["columns"]
        self.units_ = getattr(self.transformer, "units_", self.units_)
        return self


def as_normalizer(transformer: Any, label: str) -> Any:
    """Return ``transformer`` if it has the normalizer interface, and otherwise an adapter."""
    if all(hasattr(transformer, name) for name in ("fit_in_place", "restricted", "get_state")):
        return transformer
    return TransformerAdapter(transformer, label)

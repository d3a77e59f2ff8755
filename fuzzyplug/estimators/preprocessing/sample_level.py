"""A sample's level: its loading or sequencing depth, relative to the mean training profile."""

from typing import Any, Self

import attrs
import numpy as np

from fuzzyplug.arrays import Floats, Ints, compute_gene_moments, find_indices


@attrs.frozen(eq=False)
class SampleLevel:
    """The ``columns`` that estimate the level, their training means and their weights.

    Only a sample's observed columns are used, so a missing value does not bias its level.
    """

    columns: Ints
    profile: Floats
    weights: Floats

    @classmethod
    def from_profile(cls, columns: Ints, profile: Floats, weights: Floats, is_log: bool) -> Self:
        """Use the weighted mean of ``x - profile``, or of ``x / profile`` on a linear scale."""
        is_usable = np.isfinite(profile) & (weights > 0) & (is_log | (profile > 0))
        profile, weights = profile[is_usable], weights[is_usable]
        return cls(columns[is_usable], profile, weights if is_log else weights / profile)

    @classmethod
    def from_references(cls, X: Floats, columns: Ints, is_log: bool) -> Self:
        """Weight ``columns`` equally, excluding those that are missing in every sample."""
        profile = compute_gene_moments(X[:, columns] if is_log else np.abs(X[:, columns]))[0]
        return cls.from_profile(columns, profile, np.ones(len(columns)), is_log)

    @classmethod
    def from_all_genes(cls, X: Floats, is_log: bool) -> Self:
        profile, variance = compute_gene_moments(X if is_log else np.abs(X))
        if is_log:  # by inverse variance, which down-weights markers
            weights = 1 / (variance + (np.nanmean(variance) or 1.0))
        else:  # by abundance, capped so that genes such as the globins in blood do not dominate
            weights = np.minimum(profile, np.quantile(profile[profile > 0], 0.99))
        return cls.from_profile(np.arange(X.shape[1]), profile, weights, is_log)

    def compute_offsets(self, X: Floats) -> Floats:
        """For log values, return each sample's weighted mean of ``x - profile``; NaN if empty."""
        observed, expected, total_weight = self._compute_sums(X.take(self.columns, axis=1))
        return np.asarray((observed - expected) / np.where(total_weight > 0, total_weight, np.nan))

    def compute_size_factors(self, X: Floats) -> Floats:
        """For linear values, return each sample's weighted sum of ``|x|`` over the profile's.

        The factor is NaN if ``columns`` are all missing or zero, but 1 if the whole sample is.
        """
        observed, expected, _ = self._compute_sums(np.abs(X.take(self.columns, axis=1)))
        factors = np.divide(observed, expected, out=np.ones(len(X)), where=observed > 0)
        if (is_undetected := observed == 0).any():
            factors[is_undetected] = np.where(np.nan_to_num(X[is_undetected]).any(1), np.nan, 1)
        return factors

    def _compute_sums(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        is_observed = ~np.isnan(values)
        observed = np.where(is_observed, values, 0) @ self.weights
        return observed, is_observed @ (self.profile * self.weights), is_observed @ self.weights

    def reindex(self, columns: Ints) -> Self:
        """Return a copy that applies to the submatrix ``X[:, columns]``."""
        return attrs.evolve(self, columns=find_indices(self.columns, columns))

    def get_state(self) -> dict[str, Any]:
        return {"columns": self.columns, "profile": self.profile, "weights": self.weights}

    @classmethod
    def from_state(cls, state: dict[str, Any], n_genes: int) -> Self:
        """Validate and restore the result of `get_state`, for a matrix of ``n_genes`` columns."""
        columns = np.asarray(state["columns"], dtype=np.intp)
        profile, weights = (np.asarray(state[key], dtype=float) for key in ("profile", "weights"))
        if not columns.shape == profile.shape == weights.shape == (columns.size,):
            raise ValueError("the level's columns, profile and weights have inconsistent shapes")
        if ((columns < 0) | (columns >= n_genes)).any():
            raise ValueError(f"the level has a column index out of range for {n_genes:,} genes")
        return cls(columns, profile, weights)

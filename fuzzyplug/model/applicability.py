"""The applicability domain: how far one sample lies from the samples that a model was fitted on."""

from typing import Any, Self

import attrs
import numpy as np

from fuzzyplug.arrays import Floats, Ints

SIGNIFICANCE_LEVEL = 0.05  # nominal fraction of in-domain samples that lie beyond the cut-off
# A weight is near 1 / (sqrt(2) SD), and a normal mean absolute deviation is sqrt(2 / pi) SD.
LAPLACE_RATE = np.sqrt(np.pi)


@attrs.frozen(eq=False)
class ApplicabilityDomain:
    """A test of single samples, on the normalized panel and reference genes alone.

    A sample's distance is the mean of ``|value - mean| * weight`` over its measured genes, for the
    nearest of the group ``means`` (groups x genes). A weight is the inverse of a gene's moderated
    within-group SD, or 0 for an unused gene. ``cutoff`` is the conformal quantile of the training
    samples' leave-one-out distances.
    """

    means: Floats
    weights: Floats
    cutoff: float

    def __attrs_post_init__(self) -> None:
        is_finite = np.isfinite(self.means).all() and np.isfinite(self.weights).all()
        if self.means.shape[1:] != self.weights.shape or not is_finite or not self.cutoff > 0:
            raise ValueError("the applicability domain needs finite arrays and a positive cut-off")

    @classmethod
    def fit(cls, Z: Floats, groups: Ints) -> Self | None:
        """Fit to ``Z`` (NaN if missing). Return None if no gene varies within the ``groups``."""
        groups, is_measured = np.unique(groups, return_inverse=True)[1], np.isfinite(Z)
        membership = np.eye(groups.max() + 1)[groups]
        counts = membership.T @ is_measured
        sums = membership.T @ np.where(is_measured, Z, 0)
        overall_mean = sums.sum(axis=0) / counts.sum(axis=0).clip(1)
        means = np.where(counts > 0, sums / counts.clip(1), overall_mean)
        squares = np.where(is_measured, Z - means[groups], 0) ** 2
        dof = (counts - 1).clip(0).sum(axis=0)
        variance = squares.sum(axis=0) / dof.clip(1)
        if not (is_used := (dof > 1) & (variance > 0)).any():
            return None
        # Reference genes are selected for a low variance, which new samples do not reproduce.
        prior = np.median(variance[is_used])

        # Without sample i, its residual grows by n / (n - 1), and it leaves the sum of squares.
        growth = (counts / (counts - 1).clip(1))[groups]
        held_out_variance = (squares.sum(axis=0) - growth * squares) / (dof - 1).clip(1)
        weights = 1 / np.sqrt(held_out_variance.clip(0) + prior)
        mask = is_measured & is_used & (counts > 1)[groups]
        # A new sample is measured against the nearest group, so a training sample must be too.
        residuals = (
            np.where(mask, Z - mean, 0) * np.where((groups == group)[:, None], growth, 1)
            for group, mean in enumerate(means)
        )
        by_group = [_compute_row_means(np.abs(values) * weights, mask) for values in residuals]
        distances = np.sort(np.min(by_group, axis=0)[mask.any(axis=1)])
        rank = min(int(np.ceil((len(distances) + 1) * (1 - SIGNIFICANCE_LEVEL))), len(distances))
        if not (cutoff := float(distances[rank - 1])):
            return None
        return cls(means, is_used / np.sqrt(variance + prior), cutoff)

    def compute_inflation(self, Z: Floats) -> Floats:
        """Return the factor on the variance of each sample's score; 1 within the domain.

        Offsets in the genes add noise to the score in proportion to the squared distance. The
        distance is itself estimated from few genes, so the ratio to the cut-off is squared again.
        """
        distances = compute_distances(Z, self.means, self.weights)
        return np.asarray(np.maximum(distances / self.cutoff, 1) ** 4)

    def compute_loss(self, Z: Floats) -> Floats:
        """Return each sample's mean negative log-likelihood per gene; infinite if it has no gene.

        The residuals are Laplace-distributed, with the scale ``1 / (LAPLACE_RATE * weight)``.
        """
        mask = np.isfinite(Z) & (self.weights > 0)
        log_weights = _compute_row_means(np.log(np.where(mask, self.weights, 1)), mask)
        loss = LAPLACE_RATE * compute_distances(Z, self.means, self.weights) - log_weights
        return np.where(mask.any(axis=1), loss, np.inf)

    def get_state(self) -> dict[str, Any]:
        return attrs.asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        means, weights = (np.asarray(state[key], dtype=float) for key in ("means", "weights"))
        return cls(means, weights, float(state["cutoff"]))


def compute_distances(Z: Floats, means: Floats, weights: Floats) -> Floats:
    """Return each sample's weighted mean absolute deviation from the nearest of ``means``."""
    mask = np.isfinite(Z) & (weights > 0)
    Z = np.where(mask, Z, 0)
    by_group = [_compute_row_means(np.abs(Z - mean) * weights, mask) for mean in means]
    return np.asarray(np.min(by_group, axis=0))


def _compute_row_means(values: Floats, mask: Any) -> Floats:
    return np.asarray((values * mask).sum(axis=1) / mask.sum(axis=1).clip(1))

"""Per-gene standardization of a new cohort, which removes the platform's location and scale."""

from typing import Self

import attrs
import numpy as np

from fuzzyplug.arrays import Bools, Floats, compute_gene_moments
from fuzzyplug.model.adaptation.cohort_statistics import CohortStatistics

PRIOR_SAMPLE_COUNT = 3  # weight of the rescaled training variance in each gene's variance
MIN_BACKGROUND_GENE_COUNT = 30  # this many estimate sample loading better than the reference genes
MIN_RELATIVE_RANGE = 1e-6  # a smaller range / |maximum| is rounding error
MAX_CENTRED_DISPERSION = 0.1  # in standard errors: gene means that agree this closely were centred
CENTRED_SIGNIFICANCE_LEVEL = 1e-6  # tightens that bound for few genes: P(half agree by chance)


@attrs.frozen(eq=False)
class StandardizedCohort:
    """``values = (Z - mean) / sd`` (samples x genes), with missing values set to 0."""

    values: Floats
    mean: Floats
    sd: Floats

    @classmethod
    def fit(cls, statistics: CohortStatistics, Z: Floats) -> Self:
        """Standardize ``Z`` with moderated variances. It must have no constant gene."""
        mean, variance = compute_gene_moments(Z)
        count = (~np.isnan(Z)).sum(axis=0)
        prior = statistics.compute_total_sd() ** 2
        prior *= np.median(variance / prior)
        sd = np.sqrt((count * variance + PRIOR_SAMPLE_COUNT * prior) / (count + PRIOR_SAMPLE_COUNT))
        return cls(np.nan_to_num((Z - mean) / sd), mean, sd)

    def remove_sample_offsets(self, n_markers: int) -> Floats:
        """Return the markers less each sample's offset, fitted as ``background = offset / sd``."""
        markers, background = np.split(self.values, [n_markers], axis=1)
        marker_weights, background_weights = np.split(1 / self.sd, [n_markers])
        if len(background_weights) < MIN_BACKGROUND_GENE_COUNT:
            return markers
        offsets = background @ background_weights / (background_weights @ background_weights)
        return markers - np.outer(offsets, marker_weights)


def get_variable_mask(Z: Floats) -> Bools:
    """Return the mask of the genes whose values differ by more than rounding error."""
    low, high = np.fmin.reduce(Z, initial=np.nan), np.fmax.reduce(Z, initial=np.nan)
    return np.asarray(high - low > MIN_RELATIVE_RANGE * np.abs(high))


def is_centred(mean: Floats, sd: Floats, n_samples: int) -> bool:
    """Return whether the gene means agree beyond chance, as they do after per-gene centring."""
    if len(mean) < 2:
        return False
    mad = np.median(np.abs(mean - np.median(mean)) / sd) * np.sqrt(n_samples)  # in standard errors
    return bool(mad < min(MAX_CENTRED_DISPERSION, CENTRED_SIGNIFICANCE_LEVEL ** (2 / len(mean))))

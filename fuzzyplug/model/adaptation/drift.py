"""Detect batch effects that would change the calls of a model that has not been adapted.

Gene means are compared with the best-fitting mixture of the training classes, so a change in class
proportions is not drift. The significant residual is applied to simulated samples of each class.
"""

from typing import Self

import attrs
import numpy as np
from scipy.optimize import nnls

from fuzzyplug.arrays import Floats, compute_gene_moments
from fuzzyplug.data.scale import subsample_indices
from fuzzyplug.model.adaptation.class_balance import ScoreFunction
from fuzzyplug.model.adaptation.class_posterior import ClassPosterior
from fuzzyplug.model.adaptation.cohort_statistics import CohortStatistics
from fuzzyplug.model.adaptation.direction import correlate_mean_levels, is_inverted
from fuzzyplug.model.adaptation.standardization import (
    StandardizedCohort,
    get_variable_mask,
    is_centred,
)

MAX_SAMPLE_COUNT = 1000  # more samples would not change the estimates for a cohort
MAX_CHANGED_CALL_FRACTION = 0.1  # above this, the cohort is rejected
CRITICAL_Z = 3.0  # for the median offset or log scale over the genes
SINGLE_GENE_CRITICAL_Z = 10.0  # for one gene's offset, which is the maximum of many
MIN_SAMPLE_COUNT = 5  # to estimate one gene's mean and SD
MIN_SCALE_RATIO = 1.3  # nearer to the ratio of log2 to ln (1.44) than to 1
MIN_SAME_PLATFORM_CORRELATION = 0.9  # of gene means; above it, only the units differ
SIMULATED_SAMPLE_COUNT = 1000
NORMAL_MAD = 0.6745  # the median of |x| for a standard normal x
CENTRED_MESSAGE = "each gene has been centred or z-scored over these samples"


@attrs.frozen(eq=False)
class BatchEffect:
    """The significant batch effect: ``x -> expected + offset + scale * (x - expected)``.

    ``confounded_sd`` is the size, in within-class SDs, of further offsets that may be confounded
    with the class proportions.
    """

    expected: Floats
    offset: Floats
    scale: float
    confounded_sd: float
    is_centred: bool

    @classmethod
    def fit(cls, statistics: CohortStatistics, Z: Floats) -> Self:
        """Fit to ``Z``, the values of ``statistics.genes``, some of which may be absent."""
        mean, variance = compute_gene_moments(Z)
        count, measured = (~np.isnan(Z)).sum(axis=0), ~np.isnan(mean)
        variable, sd = get_variable_mask(Z) & (count >= MIN_SAMPLE_COUNT), np.sqrt(variance)
        proportions = _fit_proportions(statistics.select_genes(measured), mean[measured])
        expected_sd = statistics.compute_total_sd(proportions)

        # Location: z = standardized offset / its standard error, from both cohorts' sampling.
        offsets = (mean - proportions @ statistics.class_means) / statistics.within_sd
        sampling_variance = np.maximum(variance / expected_sd**2, 1) / count.clip(1)
        se = np.sqrt(sampling_variance + proportions**2 @ (1 / statistics.class_sizes))
        critical_z = CRITICAL_Z * (1 + CRITICAL_Z / measured.sum())  # a median of few is noisy
        within_sd = statistics.within_sd[measured]
        shifted = _is_shifted(offsets[measured], se[measured], within_sd, critical_z)
        confounded_sd = _estimate_robust_sd(offsets[measured]) if shifted else 0.0

        # Scale: the median over genes of log(sd / expected sd).
        log_ratios = np.log(sd[variable] / expected_sd[variable])
        log_scale = float(np.median(log_ratios)) if variable.any() else 0.0
        if abs(log_scale) < np.log(MIN_SCALE_RATIO) + critical_z / np.sqrt(len(Z)):
            log_scale = 0.0

        centred = is_centred(mean[variable], sd[variable], len(Z))
        if centred:  # the class proportions can be estimated from the samples, but not the means
            subset = statistics.select_genes(variable)
            cohort = StandardizedCohort.fit(subset, Z[:, variable])
            posterior = ClassPosterior.fit(subset, cohort, np.full(len(Z), -1))
            proportions = posterior.probabilities.mean(axis=0)
        is_outlier = (count >= MIN_SAMPLE_COUNT) & (np.abs(offsets) > SINGLE_GENE_CRITICAL_Z * se)
        expected = proportions @ statistics.class_means
        offset = np.where(measured if centred or confounded_sd else is_outlier, mean - expected, 0)
        return cls(expected, offset, np.exp(log_scale), confounded_sd, centred)


def detect_drift(statistics: CohortStatistics, Z: Floats, score: ScoreFunction) -> str | None:
    """Return why the calls would be unreliable, as a clause about "these samples", or None.

    ``Z`` has the values of ``statistics.genes`` (NaN if missing). ``score`` computes class scores
    from complete values of the model genes.
    """
    statistics, Z = statistics.adapted or statistics, Z[subsample_indices(len(Z), MAX_SAMPLE_COUNT)]
    if np.isnan(Z[:, : statistics.n_model_genes]).all():
        return None
    if is_inverted(statistics, Z):
        return "their gene means correlate negatively with the training means, as Ct values do"
    effect = BatchEffect.fit(statistics, Z)
    if not effect.offset.any() and effect.scale == 1:
        return None
    fraction = _simulate_changed_calls(statistics, effect, score)
    if fraction <= MAX_CHANGED_CALL_FRACTION:
        return None
    return f"{_describe_cause(Z, effect)}; that could change about {fraction:.0%} of the calls"


def _is_shifted(offsets: Floats, se: Floats, within_sd: Floats, critical_z: float) -> bool:
    """Return whether most genes are shifted. An error in the reference genes shifts all equally."""
    common_offset = np.median(offsets * within_sd) / within_sd
    return (
        _estimate_robust_sd((offsets - common_offset) / se) > critical_z
        or _estimate_robust_sd(offsets / se) > critical_z + SINGLE_GENE_CRITICAL_Z
    )


def _estimate_robust_sd(values: Floats) -> float:
    """Return the SD about zero from the lower median of ``|values|`` (50% breakdown point)."""
    return float(np.quantile(np.abs(values), 0.5, method="lower")) / NORMAL_MAD


def _fit_proportions(statistics: CohortStatistics, mean: Floats) -> Floats:
    """Return the class proportions p that minimize ``|(p @ class_means - mean) / within_sd|``."""
    residuals = ((statistics.class_means - mean) / statistics.within_sd).T
    # The point of a convex hull that is nearest to the origin, by non-negative least squares.
    residuals /= np.linalg.norm(residuals) or 1.0
    design = np.vstack([residuals, np.ones(residuals.shape[1])])
    weights = nnls(design, np.append(np.zeros(len(residuals)), 1))[0]
    return np.asarray(weights / weights.sum())


def _simulate_changed_calls(
    statistics: CohortStatistics, effect: BatchEffect, score: ScoreFunction
) -> float:
    """Return the fraction of simulated samples whose call the batch effect changes."""
    model_genes, rng = slice(statistics.n_model_genes), np.random.default_rng(0)
    samples = statistics.simulate_samples(SIMULATED_SAMPLE_COUNT, rng)
    expected = effect.expected[model_genes]
    shifted = expected + effect.offset[model_genes] + effect.scale * (samples - expected)
    shifted += effect.confounded_sd * statistics.simulate_noise(SIMULATED_SAMPLE_COUNT, rng)
    return float((score(samples).argmax(axis=1) != score(shifted).argmax(axis=1)).mean())


def _describe_cause(Z: Floats, effect: BatchEffect) -> str:
    if effect.is_centred:
        return CENTRED_MESSAGE
    # Offsets indicate another logarithm base only if they preserve the profile of gene means.
    scale = 1.0 if effect.confounded_sd else effect.scale
    r = correlate_mean_levels(Z, effect.expected).r
    if effect.confounded_sd and r > MIN_SAME_PLATFORM_CORRELATION:
        mean = compute_gene_moments(Z)[0]
        scale = np.nanstd(mean) / effect.expected[~np.isnan(mean)].std()
    if max(scale, 1 / scale) > MIN_SCALE_RATIO:
        return (
            f"their standard deviation is {scale:.2g} times that of the training samples, as "
            "after a logarithm to another base"
        )
    return (
        "their gene means differ from the training means, which indicates a batch effect between "
        "laboratories, platforms or units"
    )

"""Location and scale adaptation of each gene of a new cohort to the training cohort's units.

Each gene is standardized as though the cohort had the training cohort's mix of outcomes, and is
weighted by how well it still follows the outcome, which the other markers show.
"""

from typing import NamedTuple

import attrs
import numpy as np
from scipy.special import expit, softmax

from fuzzyplug.arrays import Bools, Floats, Ints
from fuzzyplug.errors import DataError, format_count, select_wording
from fuzzyplug.model.adaptation.class_balance import ScoreFunction, fit_balancing_shift
from fuzzyplug.model.adaptation.class_posterior import (
    MIN_LOG_BAYES_FACTOR,
    ClassPosterior,
    is_signature_obscured,
)
from fuzzyplug.model.adaptation.cohort_statistics import CohortStatistics
from fuzzyplug.model.adaptation.standardization import StandardizedCohort, get_variable_mask

MIN_SAMPLE_COUNT = 10  # with fewer and no labels, a gene's mean and variance are unreliable
PRIOR_WEIGHT = 3.0  # in samples, of the priors on each gene's noise and effect ratio
CLASS_PSEUDOCOUNT = 0.1  # weight of the training mean, which defines a class absent from the cohort
# The log Bayes factor of a second class overstates the evidence, as real scores are not Gaussian.
# With this divisor, under 3% of the samples of public one-class cohorts are wrong above 0.9.
LOG_BAYES_FACTOR_DIVISOR = 4.0
TEMPERATURE_GRID = np.geomspace(1e-3, 1e2, 200)  # multiples of the mean range of a sample's scores
NO_SIGNAL_MESSAGE = (
    "The model cannot be adapted to this cohort: none of its panel genes varies there as it did in "
    "training. Check the gene ids, the scale and any labels, and provide at least two samples."
)


class GeneMap(NamedTuple):
    """The fields of `Adaptation` for the measured genes, and their expected corrected means."""

    offset: Floats
    factor: Floats
    weights: Floats
    class_means: Floats


@attrs.frozen(eq=False)
class Adaptation:
    """``training value = offset + factor * new value``, for each gene of the cohort statistics.

    A gene that is absent, constant or reversed has factor 0 and the training mean as its offset.

    Attributes
    ----------
    weights
        Each gene's influence relative to training; NaN if it is absent or constant.
    statistics
        The statistics for the adapted model, with which `detect_drift` compares corrected samples.
    n_markers
        The number of markers that the cohort measures.
    posterior
        Each sample's class probabilities, or its half by the marker score if there are no classes.
    multiclass_probability
        The probability that the cohort holds several classes, so that its split is not arbitrary.
    """

    offset: Floats
    factor: Floats
    weights: Floats
    statistics: CohortStatistics
    n_markers: int
    posterior: Floats
    multiclass_probability: float = 1.0

    @property
    def class_proportions(self) -> Floats:
        """The cohort's estimated class proportions."""
        return np.asarray(self.posterior.mean(axis=0))

    def fit_temperature(self, scores: Floats) -> float:
        """Return the T at which the mean of ``max softmax(scores / T)`` is the expected accuracy.

        ``scores`` (samples x classes) are those of all the cohort's corrected samples.
        """
        agreement = self.posterior[np.arange(len(scores)), scores.argmax(axis=1)].mean()
        chance = 1 / scores.shape[1]
        certainty = max(self.posterior.max(axis=1).mean() - chance, 0) / (1 - chance)
        # Overlapping mixture components agree less with the true labels than with the calls.
        reliability = np.sqrt(certainty) * self.multiclass_probability
        accuracy = chance + (agreement - chance) * reliability
        grid = TEMPERATURE_GRID * (np.ptp(scores, axis=1).mean() or 1.0)
        confidence = np.array([softmax(scores / t, axis=1).max(axis=1).mean() for t in grid])
        return float(grid[np.abs(confidence - accuracy).argmin()])


def fit_adaptation(
    statistics: CohortStatistics,
    Z: Floats,
    y: Ints | None = None,
    score: ScoreFunction | None = None,
    *,
    strict: bool = True,
) -> Adaptation:
    """Fit the adaptation to ``Z``, a cohort's values of ``statistics.genes`` (NaN if missing).

    ``y`` has the class code of each bridging sample, and -1 for unlabelled samples. ``score``
    computes the classifier's scores from values of the model genes. A cohort with too little
    information raises `DataError` if ``strict``, and otherwise gets the best estimate.
    """
    n_samples, n_classes = len(Z), len(statistics.class_sizes)
    y = np.full(n_samples, -1) if y is None else y
    must_have_evidence = strict and (y < 0).all()
    if must_have_evidence and n_samples < MIN_SAMPLE_COUNT:
        raise _build_bridging_error(
            f"It has {format_count(n_samples, 'sample')}, and at least {MIN_SAMPLE_COUNT} are "
            "required without labels"
        )
    is_variable = get_variable_mask(Z)
    subset = statistics.select_genes(is_variable)
    offset, factor, weights = _build_neutral_map(statistics.grand_mean)
    estimate = ClassPosterior(np.full((n_samples, n_classes), 1 / n_classes), -np.inf)
    if subset.n_model_genes:
        cohort = StandardizedCohort.fit(subset, Z[:, is_variable])
        estimate = ClassPosterior.fit(subset, cohort, y)
        if must_have_evidence:
            _check_evidence(statistics, subset, cohort, estimate)
        fit = _fit_location_scale(subset, cohort, estimate.probabilities)
        offset[is_variable], factor[is_variable], weights[is_variable] = fit[:3]
        if score is not None and n_classes > 2:
            shift = _fit_shift(statistics, is_variable, cohort, estimate.probabilities, fit, score)
            offset[: len(shift)] += shift
    if strict and not factor[: statistics.n_model_genes].any():
        raise DataError(NO_SIGNAL_MESSAGE)
    # With bridging samples of one class, a cohort of that class is anchored by their labels.
    n_labelled_classes = len(np.unique(y[y >= 0]))
    log_factor = np.inf if n_labelled_classes > 1 else estimate.log_bayes_factor
    log_factor = max(log_factor, 0 if n_labelled_classes else MIN_LOG_BAYES_FACTOR)
    return Adaptation(
        offset,
        factor,
        weights,
        _add_adapted_statistics(statistics, offset + factor * Z, estimate.probabilities),
        subset.n_markers,
        estimate.probabilities,
        multiclass_probability=float(expit(log_factor / LOG_BAYES_FACTOR_DIVISOR)),
    )


def fit_standardization(
    statistics: CohortStatistics, Z: Floats, *, strict: bool = True
) -> Adaptation:
    """Map each gene to its training mean and SD, for an outcome without classes.

    This assumes a case mix like the training cohort's. The groups of ``statistics`` are the lower
    and upper halves by outcome.
    """
    if strict and len(Z) < MIN_SAMPLE_COUNT:
        raise DataError(
            f"The model cannot be adapted to this cohort. It has {format_count(len(Z), 'sample')}, "
            f"and at least {MIN_SAMPLE_COUNT} are required. Add samples from the same laboratory."
        )
    is_variable = get_variable_mask(Z)
    subset, sizes = statistics.select_genes(is_variable), statistics.class_sizes
    offset, factor, weights = _build_neutral_map(sizes @ statistics.class_means / sizes.sum())
    scores = np.zeros(len(Z))
    if subset.n_model_genes:
        cohort = StandardizedCohort.fit(subset, Z[:, is_variable])
        weights[is_variable] = _compute_marker_weights(subset, cohort)
        factor[is_variable] = weights[is_variable] * subset.compute_total_sd(sizes) / cohort.sd
        offset[is_variable] -= factor[is_variable] * cohort.mean
        scores = (cohort.values * subset.effect_sizes[-1])[:, : subset.n_markers].sum(axis=1)
    elif strict:
        raise DataError(NO_SIGNAL_MESSAGE)
    halves = np.eye(len(sizes))[(scores > np.median(scores)) * (len(sizes) - 1)]
    adapted = _add_adapted_statistics(statistics, offset + factor * Z, halves)
    return Adaptation(offset, factor, weights, adapted, subset.n_markers, halves)


def _build_neutral_map(training_mean: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the offsets, factors and weights of genes that are not measured."""
    return training_mean, np.zeros(len(training_mean)), np.full(len(training_mean), np.nan)


def _check_evidence(
    statistics: CohortStatistics,
    measured: CohortStatistics,
    cohort: StandardizedCohort,
    estimate: ClassPosterior,
) -> None:
    """Raise `DataError` unless the ``measured`` genes identify the classes without labels."""
    if estimate.log_bayes_factor < MIN_LOG_BAYES_FACTOR:
        raise _build_bridging_error(
            "Its samples show no evidence of more than one class, so the class effect is "
            "confounded with the batch effect"
        )
    has_only_panel = measured.n_markers == measured.n_model_genes < statistics.n_markers
    if has_only_panel and is_signature_obscured(measured, cohort):
        raise _build_bridging_error(
            "Its panel genes do not vary together as they did in training, and it has no other "
            "marker genes (as the whole matrix would) to show which of them to trust"
        )


def _compute_marker_weights(statistics: CohortStatistics, cohort: StandardizedCohort) -> Floats:
    """Weight each gene by its correlation with the other markers' score, relative to training.

    The ratio is shrunk towards 1 by its sampling variance, and is at least 0.
    """
    panel, effects = slice(statistics.n_model_genes), statistics.effect_sizes[-1]
    coefficients = np.where(np.arange(len(effects)) < statistics.n_markers, effects, 0)

    def correlate(loadings: Floats) -> Floats:
        """The genes have unit variances, and the covariances ``loadings.T @ loadings``."""
        covariance = loadings.T @ (loadings @ coefficients) - (loadings**2).sum(0) * coefficients
        variance = coefficients @ (covariance + coefficients)
        variance = variance - coefficients * (2 * covariance + coefficients)  # without each gene
        return np.asarray(covariance / np.sqrt(np.where(variance > 0, variance, np.inf)))

    observed = correlate(cohort.values / np.sqrt(len(cohort.values)))
    within_sd = statistics.within_sd / statistics.compute_total_sd()
    expected = correlate(np.vstack([statistics.components, effects]) * within_sd)
    expected *= expected[panel] @ observed[panel] / (expected[panel] @ expected[panel] or 1.0)
    sampling_variance = 1 / len(cohort.values) + 1 / statistics.class_sizes.sum()
    weights = 1 + (observed - expected) * expected / (expected**2 + sampling_variance)
    return np.asarray(weights.clip(0))


def _fit_location_scale(
    statistics: CohortStatistics, cohort: StandardizedCohort, posterior: Floats
) -> GeneMap:
    """Match each gene's mean and SD at equal class proportions, and multiply by its weight.

    A gene with the effect ratio r has the correlation ``r / sqrt(1 + between r²)`` with its class
    effect, up to a constant. Its weight is that correlation over the one at the panel's RMS ratio.
    """
    effects, panel = statistics.effect_sizes, slice(statistics.n_model_genes)
    mean_effect, between = posterior.mean(axis=0) @ effects, (effects**2).mean(axis=0)
    ratio, noise_sd = _fit_effect_ratios(statistics, effects - mean_effect, cohort, posterior)
    ratio, noise_sd = ratio.clip(0), noise_sd * cohort.sd
    rms_ratio = np.sqrt(between[panel] @ ratio[panel] ** 2 / (between[panel].sum() or 1.0)) or 1.0
    inflation = np.sqrt(1 + between * ratio**2)  # total SD over within-class SD
    weights = ratio / inflation * np.sqrt(1 + between * rms_ratio**2) / rms_ratio
    factor = weights * statistics.compute_total_sd() / (noise_sd * inflation)
    balanced_mean = cohort.mean - noise_sd * ratio * mean_effect
    class_means = statistics.grand_mean + factor * noise_sd * ratio * effects
    return GeneMap(statistics.grand_mean - factor * balanced_mean, factor, weights, class_means)


def _fit_shift(
    statistics: CohortStatistics,
    is_variable: Bools,
    cohort: StandardizedCohort,
    posterior: Floats,
    fit: GeneMap,
    score: ScoreFunction,
) -> Floats:
    """Return `fit_balancing_shift` for the model genes; 0 for those with a weight of 0."""
    columns = np.flatnonzero(is_variable[: statistics.n_model_genes])
    genes, neutral = slice(len(columns)), statistics.grand_mean[: statistics.n_model_genes]

    def score_measured(values: Floats) -> Floats:
        complete = np.tile(neutral, (len(values), 1))
        complete[:, columns] = values
        return score(complete)

    imputed = cohort.mean[genes] + cohort.sd[genes] * cohort.values[:, genes]
    values = fit.offset[genes] + fit.factor[genes] * imputed
    effects = (statistics.class_means[:, columns] - neutral[columns]) * (fit.factor[genes] > 0)
    shift = np.zeros(len(neutral))
    shift[columns] = fit_balancing_shift(
        values, posterior, fit.class_means[:, genes], effects, score_measured
    )
    return shift


def _fit_effect_ratios(
    statistics: CohortStatistics, effects: Floats, cohort: StandardizedCohort, posterior: Floats
) -> tuple[Floats, Floats]:
    """Fit ``value = noise_sd * (ratio * effects[class] + N(0, 1))``; return ratio and noise_sd."""
    effect_ss = posterior.sum(axis=0) @ effects**2  # ss: sum of squares
    product = (posterior.T @ cohort.values * effects).sum(axis=0)
    explained_ss = np.divide(product**2, effect_ss, out=np.zeros(len(product)), where=effect_ss > 0)
    residual_ss = np.maximum((cohort.values**2).sum(axis=0) - explained_ss, 0)
    prior_ss = PRIOR_WEIGHT * (statistics.within_sd / statistics.compute_total_sd()) ** 2
    noise_sd = np.sqrt((residual_ss + prior_ss) / (len(posterior) + PRIOR_WEIGHT))
    product /= noise_sd
    # Each gene's ratio is shrunk towards the ratio pooled over all genes.
    prior = (product.sum() + PRIOR_WEIGHT * statistics.shrinkage) / (effect_ss.sum() + PRIOR_WEIGHT)
    return (product + PRIOR_WEIGHT * prior) / (effect_ss + PRIOR_WEIGHT), noise_sd


def _add_adapted_statistics(
    statistics: CohortStatistics, corrected: Floats, posterior: Floats
) -> CohortStatistics:
    """Return ``statistics`` with the posterior-weighted moments of ``corrected`` as ``adapted``."""
    is_measured, centred = ~np.isnan(corrected), corrected - statistics.grand_mean
    prior_sums = CLASS_PSEUDOCOUNT * (statistics.class_means - statistics.grand_mean)
    counts = posterior.T @ is_measured + CLASS_PSEUDOCOUNT
    effects = (posterior.T @ np.nan_to_num(centred) + prior_sums) / counts
    residual_ss = np.nansum((centred - posterior @ effects) ** 2, axis=0)
    variance = (residual_ss + statistics.within_sd**2) / is_measured.sum(axis=0).clip(1)
    adapted = attrs.evolve(
        statistics,
        class_sizes=posterior.sum(axis=0) + CLASS_PSEUDOCOUNT,
        class_means=statistics.grand_mean + effects,
        within_sd=np.sqrt(variance),
        adapted=None,
    )
    return attrs.evolve(statistics, adapted=adapted)


def _build_bridging_error(cause: str) -> DataError:
    remedy = select_wording("model.adapted(cohort, labels=...)", "--bridge COLUMN")
    return DataError(
        f"The model cannot be adapted to this cohort. {cause}. Add bridging samples, whose classes "
        f"are known, and pass their labels: {remedy}."
    )

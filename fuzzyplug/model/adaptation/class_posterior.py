"""Class posteriors of a new cohort, from all the markers that it measures, not only the panel."""

from typing import Self

import attrs
import numpy as np

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.model.adaptation.cohort_statistics import CohortStatistics
from fuzzyplug.model.adaptation.mixture import ClassMixture, MixtureFits
from fuzzyplug.model.adaptation.standardization import StandardizedCohort, is_centred

RIDGE = 16.0  # on the marker covariance: only the strongest correlations hold across platforms
EFFECTIVE_MARKER_COUNT = 30  # marker means are correlated, and count as this many independent ones
MAX_MEAN_SQUARED_ERROR = 0.5  # of standardized marker means; more indicates another platform
# Overlapping classes look unimodal, so a cohort counts as one class only below this log Bayes
# factor (about 1 to 7). No whole public cohort is below -1.5.
MIN_LOG_BAYES_FACTOR = -2.0
IMBALANCED_VARIANCE_RATIO = 4 * 0.85 * 0.15  # between-class variance at 85:15 over that at 50:50
CRITICAL_Z = 3.0  # standard errors by which independent markers may appear correlated
# Of 280 public panels, 7 of the 58 below this lost over 10 points of accuracy without the other
# markers, and 2 of the 222 above it.
MIN_RELATIVE_DOMINANCE = 0.6


@attrs.frozen(eq=False)
class ClassPosterior:
    """Class ``probabilities`` (samples x classes), and the evidence for more than one class."""

    probabilities: Floats
    log_bayes_factor: float

    @classmethod
    def fit(cls, statistics: CohortStatistics, cohort: StandardizedCohort, y: Ints) -> Self:
        """``y`` has the class code of each bridging sample, and -1 for unlabelled samples."""
        centroids, weights = _fit_discriminant(statistics)
        markers = cohort.remove_sample_offsets(statistics.n_markers)
        mixture = ClassMixture(markers @ weights, centroids @ weights, y, statistics.shrinkage)
        multi = _weight_by_location(mixture.fit_multiclass(), statistics, cohort)
        single = _weight_by_location(mixture.fit_single_class(), statistics, cohort)
        log_factor = multi.require_several_classes().log_evidence - single.log_evidence
        if not _are_correlated(markers, weights, statistics.shrinkage * centroids):
            log_factor = -np.inf
        if log_factor < 0 and len(set(y) - {-1}) == 1:  # the bridging samples identify the class
            return cls(single.responsibilities[single.log_posterior.argmax()], log_factor)
        return cls(multi.average_responsibilities(), log_factor)


def is_signature_obscured(statistics: CohortStatistics, cohort: StandardizedCohort) -> bool:
    """Return whether the markers mainly vary along another axis than the class effects, unlike in
    training. The sign of such an axis is arbitrary, and a mixture could swap the classes.
    """
    markers = slice(statistics.n_markers)
    within_sd = (statistics.within_sd / statistics.compute_total_sd())[markers]
    centroids = statistics.effect_sizes[:, markers] * within_sd
    axes = np.linalg.svd(centroids, full_matrices=False).Vh[: len(centroids) - 1]
    between = centroids / np.sqrt(len(centroids))
    training = np.vstack([between, statistics.components[:, markers] * within_sd])
    # Dominance: the largest variance along the class effects / the largest along any axis.
    observed, expected = (
        (np.linalg.norm(values @ axes.T, 2) / np.linalg.norm(values, 2)) ** 2
        for values in (cohort.values[:, markers], training)
    )
    return bool(observed < MIN_RELATIVE_DOMINANCE * expected)


def _fit_discriminant(statistics: CohortStatistics) -> tuple[Floats, Floats]:
    """Return the standardized markers' class centroids M, and ridge LDA weights W (markers x axes).

    W spans ``inv(S + RIDGE * I) @ M.T``, and ``W.T @ S @ W = I``. The within-class covariance
    ``S = loadings.T @ loadings + diag(uniqueness)`` is never formed: a model may read every gene.
    """
    within_sd = (statistics.within_sd / statistics.compute_total_sd())[: statistics.n_markers]
    centroids = statistics.effect_sizes[:, : statistics.n_markers] * within_sd
    loadings = statistics.components[:, : statistics.n_markers] * within_sd
    uniqueness = np.maximum(within_sd**2 - (loadings**2).sum(axis=0), 0)
    diagonal_term, scaled = (centroids / (uniqueness + RIDGE)).T, loadings / (uniqueness + RIDGE)
    capacitance = np.eye(len(loadings)) + scaled @ loadings.T  # Woodbury identity
    directions = diagonal_term - scaled.T @ np.linalg.solve(capacitance, loadings @ diagonal_term)
    axes = np.linalg.svd(directions, full_matrices=False)[0][:, : len(centroids) - 1]
    axis_covariance = (loadings @ axes).T @ (loadings @ axes) + axes.T * uniqueness @ axes
    return centroids, axes @ np.linalg.cholesky(np.linalg.inv(axis_covariance))


def _weight_by_location(
    fits: MixtureFits, statistics: CohortStatistics, cohort: StandardizedCohort
) -> MixtureFits:
    """Weight each fit by ``MSE^(-dof / 2)`` of the marker means that its proportions predict."""
    if is_centred(cohort.mean, cohort.sd, len(cohort.values)):  # the means are uninformative
        return fits
    expected = fits.responsibilities.mean(axis=1) @ statistics.class_means
    errors = ((cohort.mean - expected) / statistics.compute_total_sd())[:, : statistics.n_markers]
    mse = np.minimum((errors**2).mean(axis=1), MAX_MEAN_SQUARED_ERROR)
    sampling_variance = 1 / (len(cohort.values) + statistics.class_sizes.sum())
    dof = min(EFFECTIVE_MARKER_COUNT, statistics.n_markers)
    return fits.reweight(-dof / 2 * np.log(mse + sampling_variance))


def _are_correlated(markers: Floats, weights: Floats, centroids: Floats) -> bool:
    """Return False if the markers look independent although a second class would be detectable."""
    # The statistic is var(scores) / var(scores if the markers were independent).
    squared_weights = (weights**2).sum(axis=1)
    observed = ((markers @ weights) ** 2).sum() / ((markers**2 @ squared_weights).sum() or 1.0)
    cross_terms = (((centroids @ weights) ** 2).sum(axis=1) - centroids**2 @ squared_weights).mean()
    expected = 1 + IMBALANCED_VARIANCE_RATIO * cross_terms / squared_weights.sum()
    critical = 1 + CRITICAL_Z * np.sqrt(2 / len(markers) / weights.shape[1])
    return bool(expected < critical or observed > min(np.sqrt(expected), critical))

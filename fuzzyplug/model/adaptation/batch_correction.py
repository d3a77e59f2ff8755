"""Location and scale batch correction of several labelled cohorts to one anchor cohort.

Class effects are estimated within cohorts only, so batch effects cannot confound them. A cell is
one (cohort, class) pair; ``in_cohort`` and ``in_class`` are the cells' one-hot design matrices.
"""

import attrs
import numpy as np

from fuzzyplug.arrays import Bools, Floats, Ints, compute_gene_moments
from fuzzyplug.errors import DataError

PRIOR_SAMPLE_COUNT = 10  # weight of the cohort-wide prior in each gene's variance
MIN_RELATIVE_VARIANCE = 1e-12  # a smaller variance / mean² is rounding error


@attrs.frozen(eq=False)
class BatchCorrection:
    """``offset[c] + factor[c] * value`` is cohort c's value in the units of cohort ``anchor``."""

    anchor: int
    offset: Floats
    factor: Floats


def fit_batch_correction(Z: Floats, y: Ints, cohorts: Ints) -> BatchCorrection:
    """Fit the correction to ``Z`` (NaN if missing), class codes ``y`` and 0-based cohort codes.

    The anchor is the largest of the cohorts that have the most classes.
    """
    cells, cell_index, cell_sizes = np.unique(
        np.column_stack([cohorts, y]), axis=0, return_inverse=True, return_counts=True
    )
    in_cohort, in_class = ((column[:, None] == np.unique(column)) * 1.0 for column in cells.T)
    sizes = cell_sizes.astype(float)
    contrasts = _build_contrasts(in_cohort, in_class, sizes)
    if np.linalg.matrix_rank(contrasts, 1e-6) < in_class.shape[1] - 1:
        raise DataError(
            "Class is confounded with cohort: some classes never share a cohort with the others, "
            "so any difference between them may be a batch effect. Add a cohort that contains "
            "both, or exclude those classes."
        )
    anchor = int(np.lexsort([-sizes @ in_cohort, -in_cohort.sum(axis=0)])[0])

    counts, means, variances = np.empty((3, len(cells), Z.shape[1]))
    for cell in range(len(cells)):
        values = Z[cell_index == cell]
        counts[cell] = len(values) - np.isnan(values).sum(axis=0)
        means[cell], variances[cell] = np.nan_to_num(compute_gene_moments(values))
    variances[variances < MIN_RELATIVE_VARIANCE * means**2] = 0
    dof = in_cohort.T @ np.maximum(counts - 1, 0)
    factor = _fit_scale_factors(in_cohort.T @ (counts * variances), dof, anchor)
    locations = _fit_locations(means * (in_cohort @ factor), counts > 0, in_cohort, in_class, sizes)
    # A gene that the anchor lacks takes its location from the first cohort that measures it.
    fallback = locations[np.isnan(locations).argmin(axis=0), np.arange(Z.shape[1])]
    target = np.where(np.isnan(locations[anchor]), fallback, locations[anchor])
    return BatchCorrection(anchor, np.nan_to_num(target - locations), factor)


def _fit_scale_factors(sum_squares: Floats, dof: Floats, anchor: int) -> Floats:
    """Return ``sd[anchor] / sd[cohort]``, from within-class sums of squares (cohorts x genes)."""
    variance = sum_squares / np.maximum(dof, 1)
    median_bias = (1 - 2 / (9 * np.maximum(dof, 1))) ** 3  # median / mean of χ² (Wilson-Hilferty)
    cohort_scale = np.ones((len(variance), 1))  # median over genes of variance / anchor's variance
    for cohort in range(len(variance)):
        if (genes := (variance[cohort] > 0) & (variance[anchor] > 0)).any():
            ratio = variance[cohort, genes] / variance[anchor, genes]
            correction = median_bias[anchor, genes] / median_bias[cohort, genes]
            cohort_scale[cohort] = np.median(ratio * correction)
    pooled = (sum_squares / cohort_scale).sum(axis=0) / np.maximum(dof.sum(axis=0), 1)
    prior = cohort_scale * np.where(pooled > 0, pooled, 1)
    moderated = (sum_squares + PRIOR_SAMPLE_COUNT * prior) / (dof + PRIOR_SAMPLE_COUNT)
    return np.asarray(np.sqrt(moderated[anchor] / moderated))


def _build_contrasts(in_cohort: Floats, in_class: Floats, weights: Floats) -> Floats:
    """Return ``sqrt(weight) * (class indicators - cohort's class proportions)`` for each cell."""
    proportions = _build_averaging_matrix(in_cohort, weights) @ in_class
    return np.asarray(np.sqrt(weights)[:, None] * (in_class - in_cohort @ proportions))


def _build_averaging_matrix(in_cohort: Floats, weights: Floats) -> Floats:
    """Return the matrix (cohorts x cells) that takes the weighted mean of each cohort's cells."""
    weighted = in_cohort.T * weights
    return np.asarray(weighted / np.maximum(weighted.sum(axis=1, keepdims=True), 1))


def _fit_locations(
    means: Floats, is_measured: Bools, in_cohort: Floats, in_class: Floats, sizes: Floats
) -> Floats:
    """Solve ``cell mean = location[cohort] + effect[class]`` by weighted least squares.

    Genes with the same missingness pattern are solved together. Unmeasured locations are NaN.
    """
    genes_by_pattern: dict[bytes, list[int]] = {}
    for gene, pattern in enumerate(is_measured.T):
        genes_by_pattern.setdefault(pattern.tobytes(), []).append(gene)
    locations = np.empty((in_cohort.shape[1], means.shape[1]))
    for genes in genes_by_pattern.values():
        weights = sizes * is_measured[:, genes[0]]
        contrasts = _build_contrasts(in_cohort, in_class, weights)
        effects = (np.linalg.pinv(contrasts, 1e-9) * np.sqrt(weights)) @ means[:, genes]
        residuals = means[:, genes] - in_class @ effects
        cohort_means = _build_averaging_matrix(in_cohort, weights) @ residuals
        locations[:, genes] = np.where((weights @ in_cohort)[:, None] > 0, cohort_means, np.nan)
    return locations

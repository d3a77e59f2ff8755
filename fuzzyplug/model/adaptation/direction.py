"""Detect a cohort on an inverted scale (Ct or delta Ct), whose classes adaptation would swap."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import stdtr

from fuzzyplug.arrays import Floats, Ints, compute_gene_moments
from fuzzyplug.data.scale import MIN_GENE_COUNT, is_ambiguous_ct
from fuzzyplug.errors import DataError, argument
from fuzzyplug.model.adaptation.cohort_statistics import CohortStatistics

if TYPE_CHECKING:  # these modules import this one, through `drift`
    from fuzzyplug.model.aligned_input import AlignedInput
    from fuzzyplug.model.model import Model

MIN_CORRELATION = 0.5  # |r| that shows a direction; a change of platform never gives r < -0.5
MIN_INVERSION_T = 3.0  # |t| of that correlation, to reject a cohort as inverted
MIN_LEVEL_DISPERSION = 1.25  # SD of gene means / gene SD; less may only reflect class proportions
ROUNDING_TOLERANCE = 0.01  # residue of the reference genes' mean after subtraction in a spreadsheet
MIN_BRIDGING_COUNT = 4
SIGNIFICANCE_LEVEL = 0.02


class LevelCorrelation(NamedTuple):
    """Pearson's ``r`` across genes, ``t = r * sqrt(dof / (1 - r²))`` and its two-sided p-value."""

    r: float
    t: float
    p_value: float


def correlate_mean_levels(Z: Floats, expected: Floats, min_genes: int = 5) -> LevelCorrelation:
    """Correlate the gene means of ``Z`` with ``expected``; r is 0 if too few genes are measured."""
    mean = compute_gene_moments(Z)[0]
    mean, expected = mean[~np.isnan(mean)], expected[~np.isnan(mean)]
    if len(mean) < min_genes or not np.ptp(mean) or not np.ptp(expected):
        return LevelCorrelation(0.0, 0.0, 1.0)
    r, dof = np.corrcoef(mean, expected)[0, 1], len(mean) - 2
    t = r * np.sqrt(dof / max(1 - r**2, 1e-12))
    return LevelCorrelation(float(r), float(t), float(2 * stdtr(dof, -abs(t))))


def is_inverted(statistics: CohortStatistics, Z: Floats) -> bool:
    """Return whether the genes that were high in training are low in ``Z``."""
    r, t, _ = correlate_mean_levels(Z, statistics.grand_mean)
    if not (r < -MIN_CORRELATION and t < -MIN_INVERSION_T):
        return False
    mean, variance = compute_gene_moments(Z)
    is_measured = ~np.isnan(mean)
    cohorts = (mean, np.sqrt(variance)), (statistics.grand_mean, statistics.compute_total_sd())
    return all(
        levels[is_measured].std() > MIN_LEVEL_DISPERSION * np.median(sd[is_measured])
        for levels, sd in cohorts
    )


def infer_ct_or_log_scale(model: Model, aligned: AlignedInput) -> str | None:
    """Return "ct" or "log" for values that could be either, if the gene means show which."""
    if not is_ambiguous_ct(aligned.full_matrix):
        return None
    columns, training_levels = _compute_training_levels(model)
    r, _, p_value = correlate_mean_levels(aligned.take(columns), training_levels, min_genes=4)
    if abs(r) < MIN_CORRELATION or p_value > SIGNIFICANCE_LEVEL:
        return None
    return "ct" if r < 0 else "log"  # a highly expressed gene has a low Ct value


def check_direction(model: Model, aligned: AlignedInput, Z: Floats) -> None:
    """Raise `DataError` if ``Z``, whose log scale was only inferred, may be delta Ct values."""
    assert model.cohort_reference is not None
    statistics = model.cohort_reference.statistics
    r = correlate_mean_levels(Z, statistics.grand_mean, min_genes=3).r
    if is_inverted(statistics, Z):
        cause = "The genes that were high in training are low here"
    elif _is_relative_assay(model, aligned) and r <= MIN_CORRELATION:
        cause = "These few genes appear to be expressed relative to their reference genes"
    else:
        return
    raise DataError(
        f"{cause}, as in delta Ct values, where a lower value means higher expression. Specify "
        f"the scale: {argument('scale', 'ct')} or {argument('scale', 'log')}."
    )


def check_bridging_direction(statistics: CohortStatistics, Z: Floats, y: Ints) -> None:
    """Raise `DataError` if the class effects in the bridging samples (``y >= 0``) are reversed."""
    markers, y = Z[y >= 0, : statistics.n_markers], y[y >= 0]
    if len(y) < MIN_BRIDGING_COUNT or len(set(y)) < 2:
        return
    mean, variance = compute_gene_moments(markers)
    z_scores = np.nan_to_num((markers - mean) / np.sqrt(np.where(variance > 0, variance, np.inf)))
    expected = statistics.effect_sizes[y, : statistics.n_markers]
    # One-sided t-test of each sample's inner product with its centred training class effects.
    products, dof = (z_scores * (expected - expected.mean(axis=0))).sum(axis=1), len(y) - 2
    t = np.sqrt(dof) * products.mean() / products.std() if products.std() else 0.0
    if stdtr(dof, t) < SIGNIFICANCE_LEVEL:
        raise DataError(
            f"The model cannot be adapted to this cohort: the class effects of the {len(y):,} "
            "bridging samples are opposite to those in training. Check their labels. If a lower "
            f"value means higher expression (Ct or delta Ct), specify {argument('scale', 'ct')}."
        )


def _compute_training_levels(model: Model) -> tuple[Ints, Floats]:
    """Return the columns of the summarized and reference genes, and their normalized levels."""
    assert model.cohort_reference is not None
    preprocessor, levels = (
        model.cohort_reference.preprocessor,
        model.cohort_reference.statistics.grand_mean,
    )
    if not len(reference := getattr(preprocessor.normalizer, "reference_", [])):
        return preprocessor.genes, levels
    profile = np.full((1, len(preprocessor.inputs)), np.nan)
    profile[0, reference] = preprocessor.normalizer.recipe()["usual"]
    levels = np.append(levels, preprocessor.normalizer.transform_checked(profile)[0, reference])
    return np.append(preprocessor.genes, preprocessor.inputs[reference]), levels


def _is_relative_assay(model: Model, aligned: AlignedInput) -> bool:
    """Return whether the input has few genes, and its reference genes are absent or subtracted."""
    reference = model.preprocessor.reference
    if aligned.full_matrix.shape[1] >= MIN_GENE_COUNT or not len(reference):
        return False
    values = aligned.take(reference[aligned.has(reference)])
    if not values.size:
        return True
    with_mean = np.column_stack([values, compute_gene_moments(values.T)[0]])
    return bool((np.fmax.reduce(np.abs(with_mean)) < ROUNDING_TOLERANCE).any())

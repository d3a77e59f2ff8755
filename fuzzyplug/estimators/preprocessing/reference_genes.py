"""Selection of the measurable genes, and of stable reference genes among them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fuzzyplug.arrays import Bools, Floats, Ints, compute_gene_moments, compute_row_quantiles
from fuzzyplug.data.scale import (
    LOG_SCALES,
    MAX_ASSAY_COUNT,
    MAX_MAGNITUDE_RATIO,
    MIN_GENE_COUNT,
    is_integer_valued,
    subsample_indices,
)

type AssociationTest = Callable[[Floats, Ints], Floats]

MAX_REFERENCE_COUNT = 10
BLOCK_ROW_COUNT = 32  # bounds the size of temporary arrays
SIGNIFICANCE_LEVEL = 0.01  # the rate at which a gene or panel wrongly appears to follow the outcome
SHORTLIST_SIZE, SHORTLIST_SAMPLE_COUNT = 3000, 20  # of a transcriptome; they bound the run time
MAX_SAMPLE_COUNT = 150  # sufficient to rank the genes by stability
# With fewer candidates, all may be markers. Counts and Ct values never arrive depth-normalised.
MIN_CANDIDATE_COUNT = {"counts": 4, "ct": 4, "intensity": 10, "tpm": 10, "log": 10}
STABLE_FRACTION = 0.25  # of the genes are assumed stable; the others may depend on the class
LEVEL_FRACTION = 0.7  # of an array's genes give its level; fewer may be one co-expression module
POOL_SIZE = 100  # stable genes, among which ten can be found whose errors cancel
MAX_VARIANCE_RATIO = 2.5  # to the pool's median; fewer references are better than noisier ones
LEVEL_ITERATION_COUNT = 3  # the set of stable genes barely changes after this
MAX_LEVEL_GENE_COUNT = 1000  # sufficient to estimate each sample's level
MAX_TIED_FRACTION = 0.2  # a gene with more values at one extreme is censored or saturated
MAX_VARIANCE_INFLATION = 1.2  # of the median gene, from centring a small log-scale matrix

MIN_READ_COUNT, MIN_TPM = 10, 1  # the conventional thresholds for an expressed gene
MIN_EXPRESSED_FRACTION = 0.25  # of the samples must reach the threshold,
MIN_RARE_FRACTION, RARE_THRESHOLD_FACTOR = 0.005, 5  # or a few (a rare class) a multiple of it


def select_reference_genes(
    X: Floats, scale: str, candidates: Bools, association_test: AssociationTest | None = None
) -> Ints:
    """Return up to ten stable, well-measured columns; none if ``X`` should not be corrected.

    With ``association_test``, the genes must not follow the outcome. In a transcriptome most genes
    do not, so they are tested after correction for the level. In a panel all of them may.
    """
    n_genes = int(candidates.sum())
    if n_genes < MIN_CANDIDATE_COUNT[scale] or len(X) < 2:
        return np.empty(0, dtype=np.intp)
    rows = subsample_indices(len(X), MAX_SAMPLE_COUNT)
    if n_genes > 2 * SHORTLIST_SIZE:
        shortlist = _find_shortlist(X, candidates)
        subsample = np.stack([X[row].take(shortlist) for row in rows], dtype=np.float32)
        candidates = candidates[shortlist]
    else:
        subsample = np.stack([X[row] for row in rows], dtype=np.float32)  # halves the run time
        shortlist = np.arange(X.shape[1])
    test = association_test and partial(_test_with_non_detects, association_test, rows, scale)
    return shortlist[_select_columns(subsample, scale, candidates, test)]


def _find_shortlist(X: Floats, candidates: Bools) -> Ints:
    """Return the most abundant candidates, by their minimum over a few samples."""
    floors = np.fmin.reduce(X[subsample_indices(len(X), SHORTLIST_SAMPLE_COUNT)])
    floors = np.where(candidates & ~np.isnan(floors), floors, -np.inf)
    return np.flatnonzero(
        candidates & (floors >= np.partition(floors, -SHORTLIST_SIZE)[-SHORTLIST_SIZE])
    )


def _select_columns(subsample: Any, scale: str, candidates: Bools, test: Any) -> Ints:
    n_genes, complete = int(candidates.sum()), _find_complete_genes(subsample, scale, candidates)
    if not len(complete):
        return complete
    is_targeted = n_genes < MIN_GENE_COUNT
    logs, columns = subsample, complete
    if scale not in LOG_SCALES:
        logs, columns = subsample.take(complete, axis=1), np.arange(len(complete))
        logs = np.log2(logs, out=np.full_like(logs, np.nan), where=logs > 0)
    mean, variance = (moment[columns] for moment in compute_gene_moments(logs))
    abundant = _find_abundant_genes(-mean if scale == "ct" else mean, variance, is_targeted)
    abundant = abundant[np.lexsort([variance[abundant], mean[abundant]])]  # not the file's order
    centred = logs.take(columns[abundant], axis=1)
    centred -= mean[abundant].astype(np.float32)
    levels = _estimate_levels(centred, is_targeted)
    residuals = centred - levels
    max_count = min(MAX_REFERENCE_COUNT, int(STABLE_FRACTION * n_genes))
    pool_size = max(max_count, min(POOL_SIZE, int(STABLE_FRACTION * len(abundant))))
    stable = np.argsort(compute_gene_moments(residuals)[1], kind="stable")[: 2 * POOL_SIZE]
    selected = _select_stable_set(residuals, stable[:pool_size], max_count)
    if test:
        # A panel's common shift is not loading if it was published normalised, or is too large.
        is_large_shift = np.ptp(compute_row_quantiles(levels.T, [0.25, 0.75])) > np.log2(
            MAX_MAGNITUDE_RATIO
        )
        if is_targeted or (n_genes <= MAX_ASSAY_COUNT and (scale == "log" or is_large_shift)):
            stable = stable[_get_unchanged_mask(centred[:, stable], test)]
            if not len(stable):
                return stable
            residuals = centred - _estimate_levels(centred[:, stable], is_targeted)
            stable = stable[
                np.argsort(compute_gene_moments(residuals[:, stable])[1], kind="stable")
            ]
        elif test(residuals[:, selected].mean(axis=1, keepdims=True))[0] > SIGNIFICANCE_LEVEL:
            return np.asarray(np.sort(complete[abundant[selected]]))
        stable = stable[test(residuals[:, stable]) > SIGNIFICANCE_LEVEL]
        if not len(stable):
            return np.empty(0, dtype=np.intp)
        selected = _select_stable_set(residuals, stable[:pool_size], max_count)
    references = np.sort(complete[abundant[selected]])
    if scale in LOG_SCALES and is_targeted and not _should_centre(subsample, references):
        return references[:0]
    return references


def _find_complete_genes(X: Floats, scale: str, candidates: Bools) -> Ints:
    """Return the candidates that vary, are not censored or saturated, and are rarely missing."""
    n_detected = _count_per_gene(np.isfinite(X) if scale in LOG_SCALES else X > 0)
    low, high = np.fmin.reduce(X), np.fmax.reduce(X)
    eligible = candidates & (high > low) & (n_detected > 1)
    if scale != "counts":  # ties are expected in counts
        n_tied = np.maximum(_count_per_gene(low == X), _count_per_gene(high == X))
        eligible &= n_tied <= max(2, MAX_TIED_FRACTION * len(X))
    if eligible.any():  # if most genes have missing values, keep the most complete quartile
        eligible &= n_detected >= np.quantile(n_detected[eligible], 0.75, method="lower")
    return np.flatnonzero(eligible)


def _count_per_gene(mask: Bools) -> Ints:
    """Return the column sums of ``mask``. Summing in int16 is three times faster."""
    return np.asarray(mask.sum(axis=0, dtype=np.int16), dtype=np.intp)


def _find_abundant_genes(mean: Floats, variance: Floats, is_targeted: bool) -> Ints:
    """Return the top half of the genes by expression, or the top 75% if ``is_targeted``.

    Genes are ranked by mean - std, so that high expression in one class is no advantage.
    """
    if not _has_profile(mean, variance):
        return np.arange(len(mean))
    abundance, quantile = mean - np.sqrt(variance), 0.25 if is_targeted else 0.5
    return np.flatnonzero(abundance >= np.quantile(abundance, quantile, method="lower"))


def _has_profile(mean: Floats, variance: Floats) -> bool:
    """Return whether the gene means differ, which is false for ratios and standardised values."""
    return bool(np.nanvar(mean) > np.nanmedian(variance) / 2)


def _estimate_levels(centred: Floats, is_targeted: bool) -> Floats:
    """Return each sample's median over the stable genes, which are re-selected iteratively.

    A class that shifts many genes would bias a plain mean, and make the unaffected genes appear
    unstable. In a targeted assay most genes may be markers, so the levels are initialised to 0.
    """
    subset = centred[:, subsample_indices(centred.shape[1], MAX_LEVEL_GENE_COUNT)]
    levels = np.zeros((len(subset), 1)) if is_targeted else compute_row_quantiles(subset, [0.5]).T
    n_stable = max(3, int((STABLE_FRACTION if is_targeted else LEVEL_FRACTION) * subset.shape[1]))
    for _ in range(LEVEL_ITERATION_COUNT):
        stable = np.argsort(compute_gene_moments(subset - levels)[1], kind="stable")[:n_stable]
        levels = compute_row_quantiles(subset[:, stable], [0.5]).T
    return levels


def _test_with_non_detects(test: AssociationTest, rows: Ints, scale: str, logs: Floats) -> Floats:
    """Return each column's p-value. A missing value may be a non-detect, so it counts as lowest."""
    lowest = (np.fmax if scale == "ct" else np.fmin).reduce(logs)
    return test(np.nan_to_num(np.where(np.isnan(logs), lowest, logs)).astype(float), rows)


def _get_unchanged_mask(centred: Floats, test: Callable[[Floats], Floats]) -> Bools:
    """Mark the genes of a targeted panel whose uncorrected values do not follow the outcome.

    If the panel as a whole follows it, a large p-value may only be a lack of power. A gene must
    then also differ significantly from the panel, with Bonferroni's correction.
    """
    level = compute_row_quantiles(centred, [0.5]).T
    mask = test(centred) > SIGNIFICANCE_LEVEL
    if test(level)[0] <= SIGNIFICANCE_LEVEL:
        mask &= test(centred - level) <= SIGNIFICANCE_LEVEL / centred.shape[1]
    return np.asarray(mask)


def _select_stable_set(residuals: Floats, pool: Ints, max_count: int) -> Ints:
    """Greedily select the columns of ``pool`` (most stable first) whose sum varies least.

    The most stable genes are often co-expressed, like the ribosomal genes. Their errors would
    accumulate, and in another cohort they perform worse than random genes.
    """
    variance = compute_gene_moments(residuals[:, pool])[1]
    pool = pool[variance <= MAX_VARIANCE_RATIO * variance[len(pool) // 2]]
    errors = np.nan_to_num(residuals[:, pool])
    selected: list[int] = []
    for _ in range(min(max_count, len(pool))):
        sum_variance = (errors + errors[:, selected].sum(axis=1, keepdims=True)).var(axis=0)
        sum_variance[selected] = np.inf
        selected.append(int(sum_variance.argmin()))
    return np.asarray(pool[selected])


def _should_centre(X: Floats, references: Ints) -> bool:
    """Return whether a small log-scale matrix has a loading effect, or centring adds little noise.

    Genes with equal means are already ratios or scores, whose common variation is signal.
    """
    mean, variance = compute_gene_moments(X)
    level = compute_gene_moments((X - mean)[:, references].T)[0]
    centred_variance = compute_gene_moments(X - level[:, None])[1]
    before, after = (np.nanmedian(np.delete(v, references)) for v in (variance, centred_variance))
    return _has_profile(mean, centred_variance) and bool(after <= MAX_VARIANCE_INFLATION * before)


def get_measurable_mask(X: Floats, scale: str) -> Bools:
    """Mark the genes with enough reads for an assay: in many samples, or strongly in a few."""
    if scale not in ("counts", "tpm"):
        return np.ones(X.shape[1], dtype=bool)
    rows = subsample_indices(len(X), MAX_SAMPLE_COUNT)
    subsample: Any = X if len(rows) == len(X) else np.stack([X[r] for r in rows], dtype=np.float32)
    mean = np.nan_to_num(compute_gene_moments(subsample)[0])
    if not mean.any():
        return np.ones(X.shape[1], dtype=bool)
    # FPKM and TPM sum to about a million at most; estimated counts sum to far more.
    is_reads = scale == "counts" and (mean.sum() > 3e6 or is_integer_valued(subsample[:3]))
    # Even in shallow libraries, the top quartile of the genes reaches the threshold.
    threshold = min(MIN_READ_COUNT if is_reads else MIN_TPM, np.quantile(mean[mean > 0], 0.75))
    is_measurable = _count_per_gene(subsample >= threshold) >= MIN_EXPRESSED_FRACTION * len(rows)
    others = np.flatnonzero(~is_measurable)
    n_high = np.zeros(len(others), np.intp)
    for block in np.array_split(X, len(X) // BLOCK_ROW_COUNT + 1):
        n_high += (block.take(others, axis=1) >= RARE_THRESHOLD_FACTOR * threshold).sum(axis=0)
    is_measurable[others] = n_high >= max(3, MIN_RARE_FRACTION * len(X))
    return np.asarray(is_measurable)

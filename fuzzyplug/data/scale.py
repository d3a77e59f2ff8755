"""Detection of the measurement scale of expression values, and of their non-detect code."""

import numpy as np

from fuzzyplug.arrays import Bools, Floats, Ints, compute_gene_moments, compute_row_quantiles

SCALES = {
    "intensity": "raw intensities",
    "counts": "read counts (or FPKM)",
    "tpm": "TPM or CPM",
    "log": "log-transformed or standardised values",
    "ct": "qPCR Ct values",
}
LOG_SCALES = ("log", "ct")
SUBSAMPLE_VALUE_COUNT, MIN_SUBSAMPLE_SIZE = 30_000, 12  # bound the run time only
MIN_GENE_COUNT = 100  # a smaller matrix is a targeted panel, in which every gene may be a marker
MAX_OUTLIER_FRACTION = 0.1  # more samples with one anomaly are a group, not isolated failures
MIN_GROUP_SIZE = 3  # two samples can share an anomaly by accident, even in a small cohort
MIN_Z_SCORE = 3.72  # of every test of scale and quality: a one-sided false-positive rate of 1e-4

MAX_LOG_VALUE = 30  # no transcript has 2^30 reads or fluorescence units
MAX_LOG_SKEWNESS = 5  # a log-normal variable exceeds it from a geometric SD of 2.5
MAX_MAGNITUDE_RATIO = 20  # loading stays below it; raw values exceed their logarithms by more
NEGLIGIBLE_FRACTION = 0.001  # of the values; so few zeros or extremes are artefacts, not the scale
TPM_TOLERANCE = 0.02  # of the sum of a million, for rounding and a few filtered genes
TAIL_QUANTILE = 0.95  # the upper end of a distribution, without its isolated extremes

MIN_CYCLE_COUNT, PCR_CYCLE_COUNT, MAX_CYCLE_COUNT = 35, 40, 50  # shortest, usual and longest run
MIN_CT_MEDIAN = 10  # earlier cycles are the baseline window, even after pre-amplification
# Log2 transcript levels end at 16 on a 16-bit scanner, and the highest median of 59 public cohorts
# is 13.1. Values that stay below both limits are not taken for Ct values.
MAX_LOG_MEDIAN, MAX_LOG_TAIL = 14, 16
MAX_ASSAY_COUNT = 800  # the largest common qPCR panels, for microRNAs, have about 750 assays
NO_CT_CODES = (0, -1)  # instruments that do not report the last cycle write these

# A zero is a non-detect code, and not a low level, if the non-zero values stay above these limits.
# Logged counts reach down to 1, FPKM to 0, and the counts of a gene with zeros to far below 10,000.
MIN_DETECTED_LOG, MIN_DETECTED_LINEAR, MIN_DETECTED_INTEGER = 3, 30, 10_000


def subsample_indices(n_samples: int, max_count: int) -> Ints:
    """Draw up to ``max_count`` indices with a fixed seed. A stride could select only one class."""
    if n_samples <= max_count:
        return np.arange(n_samples)
    return np.sort(np.random.default_rng(0).choice(n_samples, max_count, replace=False))


def subsample_rows(X: Floats) -> Floats:
    """Return a copy of enough rows of ``X`` to estimate the distribution of its values."""
    return X[
        subsample_indices(len(X), max(MIN_SUBSAMPLE_SIZE, SUBSAMPLE_VALUE_COUNT // X.shape[1]))
    ]


def get_max_outlier_count(n_samples: int) -> int:
    """Return how many of ``n_samples`` can share an anomaly without forming a group."""
    return min(max(MIN_GROUP_SIZE - 1, int(MAX_OUTLIER_FRACTION * n_samples)), (n_samples - 1) // 2)


def detect_scale(X: Floats) -> str:
    """Return the key of `SCALES` that best describes ``X`` (samples x genes). NaN is ignored.

    Values that could be either Ct values or log levels give ``"log"``; see `is_ambiguous_ct`.
    """
    rows = _subsample_inliers(X)
    values = rows[np.isfinite(rows)]
    nonzero = values[values != 0]  # with the zeros, low-depth counts would look log-transformed
    if len(nonzero) == 0:
        return "log"
    if _is_in_ct_range(rows):
        is_ct = _has_last_cycle(X) or _compute_missingness_trend(X) > MIN_Z_SCORE
        return "ct" if is_ct else "log"
    # One group with large values suffices: the others may be near the detection limit.
    peaks = np.sort(
        np.nan_to_num(
            compute_row_quantiles(_mask_zeros(np.abs(rows)), [1 - NEGLIGIBLE_FRACTION])[0]
        )
    )
    is_large = peaks[-1 - get_max_outlier_count(len(peaks))] > MAX_LOG_VALUE
    if nonzero.min() < 0:
        return "intensity" if is_large else "log"
    is_integer = is_integer_valued(rows)
    if (
        is_large
        and np.allclose(np.nansum(rows, axis=1), 1e6, rtol=TPM_TOLERANCE)
        and not is_integer
    ):
        return "tpm"
    has_zeros = len(nonzero) < (1 - NEGLIGIBLE_FRACTION) * len(values) and not _are_zeros_dropouts(
        rows, "intensity"
    )
    if is_integer and (has_zeros or (is_large and nonzero.min() <= 1)):
        return "counts"
    centered = nonzero - nonzero.mean()
    is_skewed = (centered * centered * centered).mean() > MAX_LOG_SKEWNESS * centered.std() ** 3 > 0
    if not (is_large or is_skewed or _are_fold_changes(rows)):
        return "log"
    return "counts" if has_zeros else "intensity"


def is_ambiguous_ct(X: Floats) -> bool:
    """Return whether ``X`` is consistent with both Ct values and log2 levels."""
    if X.shape[1] > MAX_ASSAY_COUNT:
        return False
    rows = _subsample_inliers(X)
    if not _is_in_ct_range(rows) or _has_last_cycle(X):
        return False
    if (rows == 0).any(axis=0).sum() >= MIN_GENE_COUNT:  # enough to show the trend of Ct values
        return False
    return abs(_compute_missingness_trend(X)) <= MIN_Z_SCORE


def find_undetected_value(X: Floats, scale: str) -> float | None:
    """Return the value that encodes "not detected" on the scale of ``X``, or None.

    For Ct values it is the last cycle, whether or not a sample of ``X`` reaches it. Delta Ct
    values have none.
    """
    if scale in ("counts", "tpm"):
        return None
    rows = _subsample_inliers(X)
    if scale != "ct":
        return 0.0 if _are_zeros_dropouts(rows, scale) else None
    cycles = rows[np.isfinite(rows) & ~np.isin(rows, NO_CT_CODES)]
    if not len(cycles) or cycles.min() < 0 or np.median(cycles) < MIN_CT_MEDIAN:
        return float(PCR_CYCLE_COUNT) if _find_last_cycle(rows) else None
    return float(min(_find_last_cycle(rows) or PCR_CYCLE_COUNT, PCR_CYCLE_COUNT))


def get_undetected_mask(X: Floats, scale: str, undetected: float) -> Bools:
    """Mark the non-detects, given the result of `find_undetected_value` on the training set."""
    if scale == "ct" and undetected:
        return np.asarray((undetected <= X) | np.isin(X, NO_CT_CODES))
    return np.asarray(undetected == X)


def get_integer_row_mask(X: Floats) -> Bools:
    """Mark the rows that contain only integers, as raw counts do."""
    return np.asarray(~(np.abs(X - np.rint(X)) > 0).any(axis=1))


def is_integer_valued(X: Floats) -> bool:
    """Return whether a subsample of ``X`` contains only integers."""
    return bool(get_integer_row_mask(subsample_rows(X)).all())


def _subsample_inliers(X: Floats) -> Floats:
    """Subsample the rows of ``X``, without constant rows and isolated outliers in magnitude."""
    rows = subsample_rows(X)
    minima, maxima = np.fmin.reduce(rows, axis=1), np.fmax.reduce(rows, axis=1)
    if not (is_variable := maxima > minima).any():
        return rows
    rows, magnitudes = rows[is_variable], np.log(np.maximum(-minima, maxima)[is_variable])
    is_outlier = np.abs(magnitudes - np.median(magnitudes)) > np.log(MAX_MAGNITUDE_RATIO)
    is_isolated = is_outlier.sum() <= get_max_outlier_count(len(rows))
    return np.asarray(rows[~is_outlier] if is_isolated else rows)


def _mask_zeros(X: Floats) -> Floats:
    return np.where(X == 0, np.nan, X)


def _are_fold_changes(rows: Floats) -> bool:
    """Return whether non-negative values are unlogged ratios: around 1, and log-symmetric."""
    spans_one = (np.fmin.reduce(rows) < 1) & (np.fmax.reduce(rows) > 1)
    low, median, high = np.nanquantile(rows, [1 - TAIL_QUANTILE, 0.5, TAIL_QUANTILE])
    is_log_symmetric = abs(median - np.sqrt(low * high)) < abs(median - (low + high) / 2)
    return bool(low > 0 and spans_one.mean() > 1 - MAX_OUTLIER_FRACTION and is_log_symmetric)


def _is_in_ct_range(rows: Floats) -> bool:
    """Return whether a qPCR run can give these values. An abundant assay, such as 18S, may."""
    # The maximum may be a non-detect code, such as 999.
    cycles = rows[(rows < np.fmax.reduce(rows, axis=None)) & ~np.isin(rows, NO_CT_CODES)]
    if not len(cycles) or is_integer_valued(rows):
        return False
    low, median, tail, high = np.quantile(cycles, [0, 0.5, TAIL_QUANTILE, 1])
    exceeds_log_range = median > MAX_LOG_MEDIAN or tail > MAX_LOG_TAIL
    return bool(
        low > 0 and median >= MIN_CT_MEDIAN and high <= MAX_CYCLE_COUNT and exceeds_log_range
    )


def _find_last_cycle(rows: Floats) -> float | None:
    """Return the repeated maximum, such as 40 or 999, that means no amplification."""
    maximum = float(np.fmax.reduce(rows, axis=None))
    is_code = maximum >= MIN_CYCLE_COUNT and maximum % (5 if maximum <= MAX_CYCLE_COUNT else 1) == 0
    return maximum if is_code and (rows == maximum).sum() > 1 else None


def _has_last_cycle(X: Floats) -> bool:
    """Also search the outliers, which include the samples in which nothing amplified."""
    return bool(_find_last_cycle(subsample_rows(X)) or _find_last_cycle(_subsample_inliers(X)))


def _compute_missingness_trend(X: Floats) -> float:
    """Return the z-score of the correlation between gene means and missing fractions.

    Low-abundance genes are missing most often, so it is positive for Ct values. Under permutation
    of the genes, ``r * sqrt(n - 1)`` has mean 0 and variance 1.
    """
    rows = subsample_rows(X)
    rows[np.isin(rows, NO_CT_CODES)] = np.nan
    means, missing = compute_gene_moments(rows)[0], np.isnan(rows).mean(axis=0)
    means, missing = means[missing < 1], missing[missing < 1]
    if not len(missing) or not np.ptp(missing) or not np.ptp(means):
        return 0.0
    return float(np.corrcoef(means, missing)[0, 1] * np.sqrt(len(missing) - 1))


def _are_zeros_dropouts(rows: Floats, scale: str) -> bool:
    is_zero = rows == 0
    if not is_zero.any() or (rows < 0).any():
        return False
    minima = np.fmin.reduce(_mask_zeros(rows))
    if scale in LOG_SCALES:
        return bool(np.fmin.reduce(minima) > MIN_DETECTED_LOG)
    minima = minima[is_zero.any(axis=0) & (minima > 0)]
    threshold = MIN_DETECTED_INTEGER if is_integer_valued(rows) else MIN_DETECTED_LINEAR
    return bool(len(minima) and np.median(minima) > threshold)

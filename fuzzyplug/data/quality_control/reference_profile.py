"""The reference expression profile against which quality control compares each sample.

A sample is summarised by its location and spread: the mean and standard deviation of its log
values. Loading shifts the location, and biology may change either, so neither is a failure by
itself. A scale outlier is a sample that a specific conversion, such as another log base, explains.
The limits cover every class of the training set, so a sample passes if it resembles any class.
"""

from typing import Any, NamedTuple, Self

import attrs
import numpy as np
from scipy.special import bdtrc, ndtr, ndtri

from fuzzyplug.arrays import Bools, Floats, Ints, compute_gene_moments, compute_row_quantiles
from fuzzyplug.data.scale import (
    LOG_SCALES,
    MAX_CYCLE_COUNT,
    MIN_GENE_COUNT,
    MIN_GROUP_SIZE,
    MIN_Z_SCORE,
    get_integer_row_mask,
    get_max_outlier_count,
    get_undetected_mask,
)

MIN_VALUE_COUNT = 10  # estimates a spread to 25%; fewer values cannot tell the log bases apart
MAX_EXCESS_UNDETECTED = 0.15  # over the training rate; no sample of 59 public cohorts exceeds it
MIN_MEAN_READ_COUNT = 5  # below it, Poisson noise exceeds a typical marker's 1.5-fold effect
MIN_RAW_SPREAD_RATIO = 2  # a logarithm divides the spread at level m by m ln 2, which exceeds this
PRIOR_VARIANCE_RATIO = 1 / 4  # to the median; limits a gene's weight to five times the median
MAX_DEPTH_RATIO = 10  # the libraries of one sequencing run differ by less

# The logarithms of the conversion factors between log2, ln and log10, in both directions, and 0.
LOG_BASE_SHIFTS = np.append(0, np.outer(np.log([1 / np.log(2), np.log(10), np.log2(10)]), [1, -1]))
BASE_TOLERANCE = LOG_BASE_SHIFTS[1] / 2  # half the step between log2 and ln, the closest bases

BLANK, UNDETECTED, FAILED_LIBRARY = "blank", "too many genes not detected", "too few reads"
SCALE_OUTLIER = "on another scale"


class Moments(NamedTuple):
    """Each sample's location and spread, and the profile's over the genes that the sample has."""

    location: Floats
    spread: Floats
    expected_location: Floats
    expected_spread: Floats

    @property
    def location_change(self) -> Floats:
        return compute_log_ratio(self.location, self.expected_location)

    @property
    def spread_change(self) -> Floats:
        return compute_log_ratio(self.spread, self.expected_spread)


@attrs.frozen(eq=False)
class ReferenceProfile:
    """The training distribution of the log values in ``columns``.

    Attributes
    ----------
    undetected
        The value that encodes an undetected gene.
    mean, variance
        Of each gene, corrected for loading.
    scatter
        The robust standard deviations of `Moments.location_change` and `Moments.spread_change`.
    location_range
        The range of `Moments.location_change` over the classes, without isolated outliers.
    undetected_rate
        The highest fraction of undetected genes in any group of training samples.
    is_signed
        Whether a group of training samples has negative values, as log ratios do.
    """

    scale: str
    undetected: float
    columns: Ints
    mean: Floats
    variance: Floats
    scatter: Floats = attrs.field(factory=lambda: np.zeros(2))
    location_range: Floats = attrs.field(factory=lambda: np.zeros(2))
    undetected_rate: float = 0.0
    is_signed: bool = False

    @classmethod
    def fit(
        cls, values: Floats, groups: Ints, columns: Ints, scale: str, undetected: float
    ) -> Self | None:
        """Fit to ``values`` (samples x ``columns``), which may include failed samples.

        ``groups`` has each sample's class code. Return None if no gene varies.
        """
        if not values.size:
            return None
        logs = convert_to_log(values, scale, undetected)
        inliers = logs[_find_inliers(values, logs, scale)]
        loading = compute_gene_moments((inliers - compute_gene_moments(inliers)[0]).T)[0]
        mean, variance = compute_gene_moments(inliers - loading[:, None])
        if not (mask := variance > 0).any():
            return None
        profile = cls(scale, undetected, columns[mask], mean[mask], variance[mask])
        return profile._fit_limits(values[:, mask], groups)

    def _fit_limits(self, values: Floats, groups: Ints) -> Self:
        moments = self._compute_moments(values)
        shift, spread_change = moments.location_change, moments.spread_change
        classes = [groups == code for code in np.unique(groups)]
        is_targeted, is_log = len(self.columns) < MIN_GENE_COUNT, self.scale in LOG_SCALES
        # A location is plausible if samples with the expected spread have it. In a targeted panel
        # the markers also change the spread, so there each class's own location is plausible too.
        is_typical = (np.abs(spread_change) < BASE_TOLERANCE) | (is_targeted and not is_log)
        bounds = [0.0]
        for rows in classes:
            bounds += _compute_trimmed_range(shift[rows & is_typical])
            if (is_targeted or not is_log) and np.isfinite(shift[rows]).any():
                bounds.append(float(np.nanmedian(shift[rows])))
        n_signed = (compute_row_quantiles(values, [1 / 4])[0] < 0).sum()  # by the lower quartile
        return attrs.evolve(
            self,
            scatter=np.array([_estimate_scatter(shift), _estimate_scatter(spread_change)]),
            location_range=np.array([min(bounds), max(bounds)]),
            undetected_rate=self._fit_undetected_rate(values, classes),
            is_signed=bool(n_signed > get_max_outlier_count(len(values))),
        )

    def _fit_undetected_rate(self, values: Floats, classes: list[Bools]) -> float:
        """Cover each class, and any smaller group of samples that lack the same genes."""
        mask = get_undetected_mask(values, self.scale, self.undetected)
        mask[get_constant_mask(values)] = True
        rates = mask.sum(axis=1) / np.maximum(np.isfinite(values).sum(axis=1), 1)
        if len(self.columns) >= MIN_GENE_COUNT:  # no tissue lacks most of a transcriptome
            rates[rates > 1 / 2] = 0
        rate = max(_compute_trimmed_range(rates[rows])[1] for rows in classes)
        rows = np.flatnonzero((rates > rate + MAX_EXCESS_UNDETECTED) & ~mask.all(axis=1))
        if len(rows) >= MIN_GROUP_SIZE:  # unlike a biological pattern, dropouts are independent
            is_shared = (np.corrcoef(mask[rows]) > 1 / 2).sum(axis=1) >= MIN_GROUP_SIZE
            rate = rates[rows[is_shared]].max(initial=rate)
        # Laplace's rule of succession: few training samples cannot show that the rate is 0.
        return float(min(1, rate + 1 / (len(values) + 2)))

    def find_failures(self, X: Floats) -> list[str]:
        """Return the quality control failure of each sample, or ``""`` if it passes."""
        values = X.take(self.columns, axis=1)
        n_values = np.isfinite(values).sum(axis=1)
        n_undetected = get_undetected_mask(values, self.scale, self.undetected).sum(axis=1)
        moments = self._compute_moments(values)
        if self.scale in LOG_SCALES:
            is_failed, n_unexplained = np.zeros(len(X), dtype=bool), n_undetected
            is_outlier = self._detect_other_base(values, moments) | self._detect_raw(
                values, moments
            )
        else:  # includes "intensity": deep counts without zeros are detected as that scale
            depth = 2 ** (moments.expected_location * np.exp(self.location_range[0]))
            min_depth = np.fmin(MIN_MEAN_READ_COUNT, depth / MAX_DEPTH_RATIO)
            is_integer = get_integer_row_mask(values)
            is_failed = is_integer & (compute_gene_moments(np.abs(values).T)[0] < min_depth)
            is_failed &= n_undetected < n_values
            # A shallow library lacks its rare genes by chance, but never most of the genes.
            is_shallow = is_integer & (2 * n_undetected < n_values)
            n_unexplained = n_undetected - is_shallow * self._count_sampling_zeros(values)
            is_outlier = ~is_integer & self._detect_logged(values, moments)
        max_rate = self.undetected_rate + MAX_EXCESS_UNDETECTED
        p_values = bdtrc(n_unexplained - 1, n_values, self.undetected_rate)
        masks = {
            BLANK: get_constant_mask(values) & (max_rate < 1),
            FAILED_LIBRARY: is_failed,
            SCALE_OUTLIER: is_outlier & (n_values - n_undetected >= MIN_VALUE_COUNT),
            UNDETECTED: (n_unexplained > max_rate * n_values) & (p_values < ndtr(-MIN_Z_SCORE)),
        }
        return [str(failure) for failure in np.select(list(masks.values()), list(masks), "")]

    def _count_sampling_zeros(self, values: Floats) -> Ints:
        """Count the zeros of the genes that expect only a few reads at the sample's depth."""
        profile = np.where(np.isnan(values), 0, 2**self.mean)
        total = np.nansum(np.abs(values), axis=1, keepdims=True)
        is_rare = total * profile < MIN_MEAN_READ_COUNT * profile.sum(axis=1, keepdims=True)
        return np.asarray((is_rare & (values == 0)).sum(axis=1))

    def _compute_moments(self, values: Floats) -> Moments:
        """Weight the genes by their regularised precision, so that markers count less."""
        logs = convert_to_log(values, self.scale, self.undetected)
        weights = ~np.isnan(logs) / (
            self.variance + PRIOR_VARIANCE_RATIO * np.median(self.variance)
        )
        total = weights.sum(axis=1, keepdims=True)
        weights /= np.where(total > 0, total, np.nan)

        def summarize(levels: Floats, variance: Floats | float) -> tuple[Floats, Floats]:
            location = (weights * levels).sum(axis=1)
            squares = (levels - location[:, None]) ** 2 + variance
            return location, np.sqrt((weights * squares).sum(axis=1))

        return Moments(*summarize(np.nan_to_num(logs), 0), *summarize(self.mean, self.variance))

    def _follows_profile(self, values: Floats) -> Bools:
        """Mark the samples that correlate significantly with the gene means (Fisher's z)."""
        values = np.where(get_undetected_mask(values, self.scale, self.undetected), np.nan, values)
        pair = values.T, np.where(np.isnan(values), np.nan, self.mean).T
        (x_mean, x_variance), (y_mean, y_variance) = map(compute_gene_moments, pair)
        covariance = compute_gene_moments((pair[0] - x_mean) * (pair[1] - y_mean))[0]
        min_r = np.tanh(MIN_Z_SCORE / np.sqrt(np.maximum(np.isfinite(values).sum(axis=1) - 3, 1)))
        return np.asarray(np.abs(covariance) > min_r * np.sqrt(x_variance * y_variance))

    def _detect_other_base(self, values: Floats, moments: Moments) -> Bools:
        """Flag a location and a spread that have both changed by the factor between two bases.

        Log ratios are centred on 0 in every base, so their base cannot be tested.
        """
        shift, spread_change = moments.location_change, moments.spread_change
        factors = LOG_BASE_SHIFTS[1:, None]
        matches = np.abs(shift - factors) < max(BASE_TOLERANCE, MIN_Z_SCORE * self.scatter[0])
        matches &= np.abs(spread_change - factors) < np.abs(spread_change)
        # The range already spans most samples, and the two tests must both reject.
        margin, (low, high) = MIN_Z_SCORE / 2 * self.scatter, self.location_range
        is_significant = np.maximum(low - shift, shift - high) > margin[0]
        is_significant &= np.abs(spread_change) > margin[1]
        has_location = moments.expected_location > moments.expected_spread
        is_converted = matches.any(axis=0) & self._follows_profile(values)
        return np.asarray(has_location & is_significant & is_converted)

    def _detect_raw(self, values: Floats, moments: Moments) -> Bools:
        """Flag unlogged samples: values that no logarithm reaches, or ratios among log ratios."""
        large = np.where(values > MAX_CYCLE_COUNT, values, np.nan)
        is_raw = np.fmin.reduce(large, axis=1) < np.fmax.reduce(large, axis=1)  # unlike a code
        is_raw &= ~(moments.spread < MIN_RAW_SPREAD_RATIO * moments.expected_spread)
        is_raw &= self.mean.max() < MAX_CYCLE_COUNT
        return np.asarray(is_raw | _get_raw_ratio_mask(values) if self.is_signed else is_raw)

    def _detect_logged(self, values: Floats, moments: Moments) -> Bools:
        """Flag small values that are the logarithms of the profile, or are signed log ratios."""
        is_small = np.fmax.reduce(np.abs(values), axis=1) <= MAX_CYCLE_COUNT
        has_many_genes = np.isfinite(values).sum(axis=1) >= MIN_GENE_COUNT
        is_ratio = has_many_genes & (values < 0).any(axis=1)
        if self.mean.max() < np.log2(MAX_CYCLE_COUNT):  # raw values are small too
            return np.asarray(is_small & is_ratio & (not self.is_signed))
        # A few genes near their detection limit are small and even too, but at no log's level.
        shift = compute_log_ratio(compute_gene_moments(values.T)[0], moments.expected_location)
        has_level = (np.abs(shift - LOG_BASE_SHIFTS[:, None]) < BASE_TOLERANCE).any(axis=0)
        is_compressed = moments.spread < moments.expected_spread / MIN_RAW_SPREAD_RATIO
        is_level = is_compressed & self._follows_profile(values) & (has_level | has_many_genes)
        return np.asarray(is_small & (is_level | is_ratio))

    def get_state(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        columns = np.asarray(state["columns"], dtype=np.intp)
        mean, variance, scatter, location_range = (
            np.asarray(state[key], dtype=float)
            for key in ("mean", "variance", "scatter", "location_range")
        )
        if not columns.shape == mean.shape == variance.shape:
            raise ValueError("a quality control profile needs a mean and a variance per column")
        if not scatter.shape == location_range.shape == (2,):
            raise ValueError("a quality control profile's scatter and range need two values each")
        return cls(
            str(state["scale"]),
            float(state["undetected"]),
            columns,
            mean,
            variance,
            scatter,
            location_range,
            float(state["undetected_rate"]),
            bool(state["is_signed"]),
        )


def convert_to_log(values: Floats, scale: str, undetected: float) -> Floats:
    """Return ``values`` on a log scale, with NaN for undetected genes."""
    if scale in LOG_SCALES:
        return np.where(get_undetected_mask(values, scale, undetected), np.nan, values)
    return np.log2(np.where(values > 0, values, np.nan))


def compute_log_ratio(values: Floats, reference: Floats | float) -> Floats:
    """Return ``log(values / reference)``, or NaN where either is not positive."""
    return np.asarray(np.log(np.where((values > 0) & (reference > 0), values, np.nan) / reference))


def get_constant_mask(values: Floats) -> Bools:
    """Mark the samples whose values are all equal, and are enough to exclude a coincidence."""
    is_constant = np.fmin.reduce(values, axis=1) == np.fmax.reduce(values, axis=1)
    return np.asarray(is_constant & (np.isfinite(values).sum(axis=1) >= MIN_VALUE_COUNT))


def _get_raw_ratio_mask(values: Floats) -> Bools:
    """Mark the samples of many genes that are positive, span 1, and are skewed to the right."""
    mean, variance = compute_gene_moments(values.T)
    residuals, n_values = values.T - mean, np.isfinite(values).sum(axis=1)
    third_moment = compute_gene_moments(residuals * residuals * residuals)[0]
    # The skewness of n normal values has the variance 6 / n.
    is_skewed = third_moment * np.sqrt(n_values / 6) > MIN_Z_SCORE * variance**1.5
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    return np.asarray((n_values >= MIN_GENE_COUNT) & (low > 0) & (low < 1) & (high > 1) & is_skewed)


def _find_inliers(values: Floats, logs: Floats, scale: str) -> Ints:
    """Return samples that are on one scale, even if half of the matrix is on another."""
    variance = compute_gene_moments(logs.T)[1]
    is_large = np.fmax.reduce(logs if scale == "ct" else values, axis=1) > MAX_CYCLE_COUNT
    is_on_scale = (variance > 0) & (is_large != (scale in LOG_SCALES))
    is_group = is_on_scale.sum() > max(1, get_max_outlier_count(len(values)))
    rows = np.flatnonzero(is_on_scale if is_group else variance > 0)
    if values.shape[1] < MIN_VALUE_COUNT or len(rows) < 2:
        return np.arange(len(values))
    if len(rows) < 2 * MIN_GROUP_SIZE:
        return rows
    log_spreads = np.log(variance[rows]) / 2
    half = _find_shortest_half(log_spreads)
    is_near = np.abs(log_spreads - half.mean()) < BASE_TOLERANCE
    return np.asarray(rows[is_near | ((half[0] <= log_spreads) & (log_spreads <= half[-1]))])


def _find_shortest_half(values: Floats) -> Floats:
    """Return the half of ``values`` with the smallest range (Rousseeuw's shorth), sorted."""
    ordered, size = np.sort(values), (len(values) + 1) // 2
    start = int(np.argmin(ordered[size - 1 :] - ordered[: len(values) - size + 1]))
    return ordered[start : start + size]


def _estimate_scatter(values: Floats) -> float:
    """Estimate a standard deviation from the shortest half, with its small-sample correction."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return 0.0
    # The correction is that of Rousseeuw and Leroy (1987) for the least median of squares.
    correction = 1 + 5 / (len(values) - 1)
    return float(correction * np.ptp(_find_shortest_half(values)) / (2 * ndtri(3 / 4)))


def _compute_trimmed_range(values: Floats) -> list[float]:
    """Return the minimum and maximum without the isolated outliers; empty if there is no value."""
    ordered = np.sort(values[np.isfinite(values)])
    count = get_max_outlier_count(len(ordered))
    return [float(ordered[count]), float(ordered[-1 - count])] if len(ordered) else []

"""Sample quality control: detection of blank samples, failed libraries and scale outliers."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from fuzzyplug.arrays import (
    Bools,
    Floats,
    Ints,
    append_missing,
    compute_gene_moments,
    find_indices,
    take_submatrix,
)
from fuzzyplug.data.quality_control.reference_profile import (
    BLANK,
    SCALE_OUTLIER,
    ReferenceProfile,
    convert_to_log,
    get_constant_mask,
)
from fuzzyplug.data.scale import (
    MIN_GENE_COUNT,
    SCALES,
    detect_scale,
    find_undetected_value,
    get_max_outlier_count,
    is_ambiguous_ct,
    subsample_indices,
)
from fuzzyplug.errors import DataError, argument, format_list

MAX_QC_GENE_COUNT = 400  # enough to estimate a sample's spread to about 4%
MIN_DETECTION_RATE = 0.8  # of a QC gene, relative to the best; the usual proteomics filter


def resolve_scale(
    X: Floats, hint: str | None = None, ids: Sequence[Any] | None = None, setting: str = "scale"
) -> str:
    """Return the scale as `select_scale` does, and raise DataError if ``X`` mixes two scales.

    ``ids`` name the samples in that error.
    """
    scale = select_scale(X, hint, [setting])
    check_single_scale(SampleQC.fit(X, scale).find_failures(X), ids)
    return scale


def select_scale(X: Floats, hint: str | None, settings: Sequence[str]) -> str:
    """Return ``hint`` if it is a key of `SCALES`, or else the scale detected in ``X``.

    ``hint`` is a scale or the name of a normaliser. If that normaliser depends on the scale, and
    the values fit both Ct and log2, raise a DataError that names the options ``settings``.
    """
    if hint is not None and hint in SCALES:
        return hint
    if hint in (None, "auto", "panel") and is_ambiguous_ct(X):
        raise build_ambiguity_error(
            f"values around {np.nanmedian(X):.0f} could be qPCR Ct values", settings
        )
    return detect_scale(X)


def build_ambiguity_error(cause: str, settings: Sequence[str]) -> DataError:
    """Return the error for values that fit both directions. Any of ``settings`` resolves it."""
    options = (f"{argument(name, 'ct')} or {argument(name, 'log')}" for name in settings)
    return DataError(
        f"The scale is ambiguous: {cause} (lower means more abundant) or log2 values (higher "
        f"means more abundant). Specify {'; alternatively, '.join(options)}."
    )


def check_single_scale(
    failures: Sequence[str], ids: Sequence[Any] | None = None, groups: Ints | None = None
) -> None:
    """Raise DataError if the scale outliers are not isolated, or are most of one of ``groups``."""
    is_outlier = np.array(failures) == SCALE_OUTLIER
    is_class = (
        groups is not None and (2 * np.bincount(groups, is_outlier) > np.bincount(groups)).any()
    )
    if is_outlier.sum() <= get_max_outlier_count(len(failures)) and not is_class:
        return
    rows = np.flatnonzero(is_outlier if is_outlier.mean() <= 1 / 2 else ~is_outlier)
    names = [f"row {row + 1}" for row in rows] if ids is None else np.asarray(ids)[rows]
    raise DataError(
        f"The samples are not on one scale. Of {len(failures):,}, {len(rows):,} are scale outliers "
        f"(raw versus log values, or another log base): {format_list(names, 10)}. Convert or "
        "exclude them."
    )


class ReferenceSamples(NamedTuple):
    """The training matrix, its rows that passed quality control, and their class codes."""

    X: Floats
    rows: Ints
    groups: Ints


@attrs.frozen(eq=False)
class SampleQC:
    """Quality control of individual samples against the classes of the training set.

    A sample is tested against the first of ``profiles`` for which it has enough values: that of
    the QC genes, drawn from the whole matrix, or else that of the model's input genes. Its own
    class is never read, so a sample is not excluded for resembling another class.
    `restrict` drops ``reference_samples``.
    """

    profiles: list[ReferenceProfile]
    reference_samples: ReferenceSamples | None = None

    @classmethod
    def fit(cls, X: Floats, scale: str, groups: Ints | None = None) -> Self:
        """Fit to training samples, which may include failed ones. ``groups`` are class codes."""
        groups = np.zeros(len(X), dtype=np.intp) if groups is None else groups
        undetected = find_undetected_value(X, scale) or 0.0
        # Oversample, because most genes of a count matrix may be undetected.
        columns = np.lexsort(compute_gene_moments(X))  # not the file's order
        columns = columns[subsample_indices(len(columns), 10 * MAX_QC_GENE_COUNT)]
        columns = columns[_get_detected_mask(X.take(columns, axis=1), groups, scale, undetected)]
        columns = columns[subsample_indices(len(columns), MAX_QC_GENE_COUNT)]
        values = X.take(columns, axis=1)
        profile = ReferenceProfile.fit(values, groups, columns, scale, undetected)
        if profile is None:
            return cls([])
        rows = np.flatnonzero(np.array(profile.find_failures(X)) == "")
        return cls([profile], ReferenceSamples(X, rows, groups[rows]))

    def with_matrix(self, X: Floats, rows: Ints) -> Self:
        """Refer to ``X[rows]``, which equals the fitted matrix, so that a copy can be freed."""
        if (samples := self.reference_samples) is None:
            return self
        return type(self)(self.profiles, ReferenceSamples(X, rows[samples[1]], samples[2]))

    def restrict(self, columns: ArrayLike) -> tuple[Ints, Self]:
        """Return ``columns`` followed by the optional QC genes, and a SampleQC indexed by those."""
        panel = np.asarray(columns, dtype=np.intp)
        profiles = [*self.profiles, *self._fit_panel_profile(panel)]
        inputs = append_missing(panel, np.concatenate([panel, *(p.columns for p in profiles)]))
        reindexed = [attrs.evolve(p, columns=find_indices(p.columns, inputs)) for p in profiles]
        return inputs, type(self)(reindexed)

    def _fit_panel_profile(self, columns: Ints) -> list[ReferenceProfile]:
        if self.reference_samples is None:
            return []
        scale, undetected = self.profiles[0].scale, self.profiles[0].undetected
        X, rows, groups = self.reference_samples
        values = take_submatrix(X, rows, columns)
        mask = _get_detected_mask(values, groups, scale, undetected)
        profile = ReferenceProfile.fit(values[:, mask], groups, columns[mask], scale, undetected)
        return [profile] if profile else []

    def find_failures(self, X: Floats) -> list[str]:
        """Return each sample's failure reason, or ``""``. Samples are tested independently."""
        failures = np.full(len(X), "", dtype=object)
        is_pending = np.ones(len(X), dtype=bool)
        for profile in self.profiles:
            n_values = np.isfinite(X.take(profile.columns, axis=1)).sum(axis=1)
            is_tested = is_pending & (n_values >= min(MIN_GENE_COUNT, len(profile.columns) / 2))
            failures[is_tested] = np.array(profile.find_failures(X), dtype=object)[is_tested]
            is_pending &= ~is_tested
        failures[is_pending] = np.where(np.isnan(X[is_pending]).all(axis=1), BLANK, "")
        return [str(failure) for failure in failures]

    def get_state(self) -> dict[str, Any]:
        """Serialise the profiles, without ``reference_samples``."""
        return {"profiles": [profile.get_state() for profile in self.profiles]}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls([ReferenceProfile.from_state(profile) for profile in state["profiles"]])


def _get_detected_mask(values: Floats, groups: Ints, scale: str, undetected: float) -> Bools:
    """Mark the genes that vary, and are detected in most samples of every class."""
    if not values.size:
        return np.zeros(values.shape[1], dtype=bool)
    logs = convert_to_log(values, scale, undetected)
    is_detected = np.isfinite(logs) & ~get_constant_mask(values)[:, None]
    # Failed samples lower the rate of every gene; a group that lacks a gene lowers only that rate.
    rates = is_detected.mean(axis=0)
    mask = (rates >= MIN_DETECTION_RATE * rates.max()) & (
        np.fmax.reduce(logs) > np.fmin.reduce(logs)
    )
    for code in np.unique(groups):
        mask &= is_detected[groups == code].mean(axis=0) >= 1 / 2
    return np.asarray(mask)

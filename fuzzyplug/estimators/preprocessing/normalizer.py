"""Single-sample normalisation, with constants that are fitted on the training samples."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fuzzyplug.arrays import Floats, Ints, append_missing, compute_gene_moments
from fuzzyplug.data.quality_control.sample_qc import resolve_scale
from fuzzyplug.data.scale import (
    LOG_SCALES,
    SCALES,
    find_undetected_value,
    get_undetected_mask,
    subsample_indices,
)
from fuzzyplug.errors import DataError, SettingError, argument, format_count, format_suggestion
from fuzzyplug.estimators.preprocessing.base import BaseNormalizer
from fuzzyplug.estimators.preprocessing.log_transform import LogTransform
from fuzzyplug.estimators.preprocessing.reference_genes import (
    MAX_SAMPLE_COUNT,
    AssociationTest,
    get_measurable_mask,
    select_reference_genes,
)
from fuzzyplug.estimators.preprocessing.sample_level import SampleLevel

REFERENCE_MODES = ("all", "panel", "nothing")
MAX_FLOAT64_SIZE = 10**6  # `fit_in_place` takes the logarithms of a larger matrix in float32
UNITS = {"log": "values as given", "ct": "40 - Ct", "intensity": "log2 intensities"}


class ScaleNormalizer(BaseNormalizer):
    """Correct for each sample's loading or sequencing depth, and log-transform linear scales.

    Parameters
    ----------
    scale : {"counts", "tpm", "intensity", "log", "ct"}, optional
        The scale of the values. By default it is inferred from the training data.
    reference : list of int, or {"all", "panel", "nothing"}, optional
        The columns that measure a sample's loading. By default up to ten stable, well-measured
        genes are selected. ``"all"`` uses the whole array, ``"panel"`` the columns to which the
        normaliser is later restricted, and ``"nothing"`` disables the correction.
    candidates : bool array of shape (n_genes,), optional
        The columns from which reference genes may be selected.
    association_test : callable, optional
        ``association_test(values, rows)`` returns the p-value of each column's association with the
        outcomes of the training samples ``rows``. A gene that follows the outcome is then not
        selected as a reference gene. A study supplies it in each fold.

    Attributes
    ----------
    reference_ : int array
        The columns of the reference genes.
    measurable_ : bool array of shape (n_genes,)
        Whether a gene has enough reads for a targeted assay.

    Examples
    --------
    >>> counts = [[30, 100], [240, 200]]
    >>> normalizer = ScaleNormalizer("counts", reference=[1]).fit(counts)
    >>> normalizer.formula_
    'log2(x / size + 1), where size = mean(abs(reference) / usual)'
    >>> normalizer.transform([[42, 100], [420, 1000]])[:, 0].round(2)
    array([6., 6.])
    """

    def __init__(
        self,
        scale: str | None = None,
        reference: Any = None,
        candidates: Any = None,
        association_test: AssociationTest | None = None,
    ):
        self.scale = scale
        self.reference = reference
        self.candidates = candidates
        self.association_test = association_test

    def fit_in_place(self, X: Floats) -> Floats:
        """Fit and transform a validated float64 matrix, overwriting it.

        A large matrix is accurate to six digits, which is sufficient for ranking its genes.
        """
        mode = self.reference if isinstance(self.reference, str) else None
        _check_option("scale", self.scale, SCALES)
        _check_option("reference", mode, REFERENCE_MODES)
        scale = self.scale or resolve_scale(X)
        self.n_features_in_ = X.shape[1]
        is_identity = scale == "log" and mode == "nothing"
        self.undetected_ = None if is_identity else find_undetected_value(X, scale)
        self._mask_undetected(X, scale)
        self.measurable_ = get_measurable_mask(X, scale)
        self.level_ = self._fit_level(X, scale, mode)
        self.curve_ = LogTransform.fit(X, scale, self.level_)
        self.reference_ = self.level_.columns if self.level_ and not mode else np.empty(0, np.intp)
        self._panel_stats = self._fit_panel_stats(X) if mode == "panel" else None
        dtype = np.float32 if X.size > MAX_FLOAT64_SIZE else np.float64
        return self.curve_.apply(X, self.level_, dtype)

    def _fit_level(self, X: Floats, scale: str, mode: str | None) -> SampleLevel | None:
        if mode == "nothing":
            return None
        if mode == "all":
            return SampleLevel.from_all_genes(X, scale in LOG_SCALES)
        if mode or self.reference is None:
            eligible = self.measurable_ & (True if self.candidates is None else self.candidates)
            test = None if mode else self.association_test  # "panel" requests a correction
            columns = select_reference_genes(X, scale, eligible, test)
        else:
            columns = np.unique(np.arange(X.shape[1])[list(self.reference)])
        if not len(columns):
            return None
        level = SampleLevel.from_references(X, columns, scale in LOG_SCALES)
        if not len(level.columns):
            raise DataError(
                "No reference gene was detected in the training samples. Specify others with "
                f"{argument('reference_genes')}, or omit it to select them automatically."
            )
        return level

    def _fit_panel_stats(self, X: Floats) -> tuple[Floats, Floats] | None:
        """Return each gene's training mean and precision, to estimate the level from a panel."""
        if not self.level_:
            return None
        subsample = X[subsample_indices(len(X), MAX_SAMPLE_COUNT)]
        if self.curve_.scale in LOG_SCALES:
            corrected = subsample - self.level_.compute_offsets(subsample)[:, None]
        else:
            corrected = np.abs(subsample) / self.level_.compute_size_factors(subsample)[:, None]
        profile = compute_gene_moments(corrected)[0]
        variance = compute_gene_moments(self.curve_.apply(subsample, self.level_))[1]
        return profile, np.divide(1, variance, out=np.zeros_like(variance), where=variance > 0)

    def _mask_undetected(self, X: Floats, scale: str) -> Floats:
        if self.undetected_ is not None:
            np.copyto(X, np.nan, where=get_undetected_mask(X, scale, self.undetected_))
        return X

    def _transform_in_place(self, X: Floats) -> Floats:
        return self.curve_.apply(self._mask_undetected(X, self.curve_.scale), self.level_)

    def restricted(self, columns: ArrayLike) -> tuple[Ints, Self]:
        """Return the required input columns, ``columns`` first, and a normaliser for them."""
        level, required = self.level_, np.asarray(columns, dtype=np.intp)
        if self._panel_stats:
            profile, precision = (values[required] for values in self._panel_stats)
            is_log = self.curve_.scale in LOG_SCALES
            level = SampleLevel.from_profile(required, profile, precision, is_log)
        if level:
            required = append_missing(required, level.columns)
        state = {"n_genes": len(required), "level": level and level.reindex(required).get_state()}
        restricted = type(self)(self.curve_.scale).set_state(self.get_state() | state)
        restricted.measurable_ = self.measurable_[required]
        return required, restricted

    @property
    def units_(self) -> str:
        """A description of the units of the normalised values."""
        scale = self.curve_.scale
        linear_unit = "count" if scale == "counts" else "TPM"
        units = UNITS.get(scale) or self.curve_.format_formula(linear_unit)
        if scale == "intensity":
            units += f" (asinh around {self.curve_.floor:.3g})"
        if not self.level_:
            return "as given" if scale == "log" else units
        noun = "reference gene" if self.reference_.size else "gene"
        verb = "centred on" if scale in LOG_SCALES else "scaled by"
        return f"{units}, with each sample {verb} {format_count(len(self.level_.columns), noun)}"

    @property
    def formula_(self) -> str:
        """The normalisation formula for a value ``x``, in terms of the constants in `recipe`."""
        is_log = self.curve_.scale in LOG_SCALES
        suffix = "" if self.undetected_ is None else f"; {self.undetected_:g} is missing"
        if self.curve_.scale == "ct" and self.undetected_:
            suffix += ", as are higher values, 0 and -1"
        if not self.level_:
            return self.curve_.format_formula("x") + suffix
        if self.reference_.size:
            level = "mean(reference - usual)" if is_log else "mean(abs(reference) / usual)"
        elif is_log:
            level = "sum(weight * (reference - usual)) / sum(weight)"
        else:
            level = "sum(weight * abs(reference)) / sum(weight * usual)"
        x, name = ("x - offset", "offset") if is_log else ("x / size", "size")
        return f"{self.curve_.format_formula(x)}, where {name} = {level}{suffix}"

    def recipe(self) -> pd.DataFrame:
        """Return the constants of `formula_`, with one row per reference column."""
        if not self.level_:
            return pd.DataFrame({"usual": np.empty(0)}).rename_axis("column")
        table = pd.DataFrame({"usual": self.level_.profile}, self.level_.columns)
        if not self.reference_.size:
            table["weight"] = self.level_.weights
        return table.rename_axis("column")

    def get_state(self) -> dict[str, Any]:
        """Return the fitted state for serialisation."""
        return {
            "n_genes": self.n_features_in_,
            "scale": self.curve_.scale,
            "gain": self.curve_.gain,
            "floor": self.curve_.floor,
            "undetected": self.undetected_,
            "level": self.level_ and self.level_.get_state(),
            "by_reference": bool(self.reference_.size),
        }

    def set_state(self, state: dict[str, Any], registry: Any = None) -> Self:
        """Restore the fitted normaliser from the result of `get_state`."""
        self.n_features_in_ = int(state["n_genes"])
        self.curve_ = LogTransform(state["scale"], float(state["floor"]), float(state["gain"]))
        if self.curve_.scale not in SCALES or not (self.curve_.floor > 0 and self.curve_.gain > 0):
            raise ValueError("the normaliser requires a known scale, and a positive floor and gain")
        undetected = state.get("undetected")
        self.undetected_ = None if undetected is None else float(undetected)
        self.level_ = state["level"] and SampleLevel.from_state(state["level"], self.n_features_in_)
        self.reference_ = np.empty(0, dtype=np.intp)
        if self.level_ and state.get("by_reference"):
            self.reference_ = self.level_.columns
        self.measurable_, self._panel_stats = np.ones(self.n_features_in_, dtype=bool), None
        return self


def _check_option(name: str, value: str | None, options: Collection[str]) -> None:
    if value is not None and value not in options:
        raise SettingError(f"{name} cannot be {value!r}. {format_suggestion(value, options)}")

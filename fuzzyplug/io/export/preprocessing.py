"""The expression of each preprocessing step, for a sample ``x`` in which NaN is missing."""

from functools import singledispatch
from typing import Any

import numpy as np

from fuzzyplug.data.scale import LOG_SCALES, NO_CT_CODES, PCR_CYCLE_COUNT
from fuzzyplug.estimators.expression import Expression, Parameter
from fuzzyplug.estimators.preprocessing import dudoit
from fuzzyplug.estimators.preprocessing.imputer import Imputer
from fuzzyplug.estimators.preprocessing.normalizer import ScaleNormalizer
from fuzzyplug.estimators.preprocessing.sample_level import SampleLevel
from fuzzyplug.model.pipeline.preprocessor import Rescaling


@singledispatch
def express_step(step: Any, x: Any) -> Any:
    """Return the output of a fitted ``step``. An estimator or a plugin describes itself."""
    if not hasattr(step, "to_expression"):
        raise TypeError("it has no to_expression method")
    return step.to_expression(x)


def fill_missing(x: Any, value: Any = 0) -> Any:
    """Return ``x`` with ``value`` for NaN."""
    return np.isnan(x).where(value, x)


def count_measured(x: Any) -> Any:
    """Return the number of elements of ``x`` that are not NaN."""
    return np.isnan(x).where(0, 1).named("is_measured", "1 for each measured gene.").sum()


@express_step.register
def _express_normalizer(normalizer: ScaleNormalizer, x: Any) -> Any:
    curve, level = normalizer.curve_, normalizer.level_
    if (code := normalizer.undetected_) is not None:
        is_undetected = x == code
        if curve.scale == "ct" and code:
            is_undetected = x >= code
            for value in NO_CT_CODES:
                is_undetected = is_undetected | (x == value)
        x = is_undetected.where(np.nan, x).named("detected", "An undetected value is missing.")
    if curve.scale in LOG_SCALES:
        x = x - _express_offset(level, x) if level else x
        x = PCR_CYCLE_COUNT - x if curve.scale == "ct" else x
    else:
        x = (x / _express_size_factor(level, x) if level else x) * curve.gain
        if curve.scale == "intensity":
            x = np.arcsinh(x / curve.floor) / np.log(2) + np.log2(curve.floor / 2)
        else:
            x = np.log2(np.maximum(x, 0) + curve.floor)
    return x.named("normalised", f"The normalised values: {normalizer.units_}.")


def _express_offset(level: SampleLevel, x: Any) -> Expression:
    reference, weight = x[level.columns], Parameter("weight", level.weights)
    deviations = np.isnan(reference).where(
        0, weight * (reference - Parameter("usual", level.profile))
    )
    deviations = deviations.named("deviations", "Each reference gene minus its training mean.")
    weights = np.isnan(reference).where(0, weight).named("weights", "A missing gene has weight 0.")
    offset: Expression = (weights.sum() > 0).where(deviations.sum() / weights.sum(), np.nan)
    return offset.named("offset", "The sample's loading, relative to the training samples.")


def _express_size_factor(level: SampleLevel, x: Any) -> Expression:
    reference, weight = x[level.columns], Parameter("weight", level.weights)
    observed = np.isnan(reference).where(0, weight * abs(reference))
    observed = observed.named("observed", "The weighted values of the reference genes.").sum()
    expected = np.isnan(reference).where(0, weight * Parameter("usual", level.profile))
    expected = expected.named("expected", "The same for the training means.").sum()
    total = fill_missing(abs(x)).named("magnitudes", "To recognise a sample of zeros.").sum()
    size: Expression = (observed > 0).where(observed / expected, (total > 0).where(np.nan, 1))
    return size.named("size", "The sample's depth, relative to the training samples.")


@express_step.register
def _express_dudoit(normalizer: dudoit.DudoitNormalizer, x: Any) -> Any:
    logs = np.log10(x.clip(dudoit.FLOOR, dudoit.CEILING)).named("logs", "Clipped log10 values.")
    kept = logs[normalizer.kept_]
    count = count_measured(kept).named("count", "The number of measured genes.")
    mean = (fill_missing(kept).sum() / count).named("mean", "Their mean.")
    variance = (fill_missing(np.square(kept - mean)).sum() / count).named("variance")
    sd = np.sqrt((variance > 0).where(variance, 1) / (1 - 1 / normalizer.kept_.sum()))
    values = Parameter("is_kept", normalizer.kept_).where((logs - mean) / sd.named("sd"), 0)
    return values.named("normalised", f"The normalised values: {normalizer.units_}.")


@express_step.register
def _express_imputer(imputer: Imputer, x: Any) -> Any:
    fill: Any = Parameter("fill", imputer.fill_)
    if len(imputer.knn_genes_):
        residuals = (
            np.isnan(x).where(0, x - fill).named("residuals", "Each gene minus its training mean.")
        )
        is_measured = np.isnan(x).where(0, 1).named("is_measured")
        # A gene without neighbours is its own neighbour, whose residual is 0 if it is missing.
        neighbours = np.tile(np.arange(len(imputer.fill_)), (imputer.neighbours_.shape[1], 1))
        neighbours[:, imputer.knn_genes_] = imputer.neighbours_.T
        total, count = (
            sum((vector[genes] for genes in neighbours[1:]), vector[neighbours[0]])
            for vector in (residuals, is_measured)
        )
        fill = fill + total / np.maximum(count, 1)
    return fill_missing(x, fill).named(
        "filled", f"Imputation ({imputer.method}) of missing values."
    )


@express_step.register
def _express_rescaling(rescaling: Rescaling, x: Any) -> Any:
    values = Parameter("shift", rescaling.offset) + Parameter("factor", rescaling.factor) * x
    return values.named("rescaled", "The values in the units of the training cohort.")

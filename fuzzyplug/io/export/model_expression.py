"""Translate a `Model` into a `Program`, step by step as `predict_samples` applies it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fuzzyplug.arrays import Floats, append_missing, find_indices
from fuzzyplug.data.quality_control.reference_profile import BLANK
from fuzzyplug.errors import SettingError, format_list
from fuzzyplug.estimators.expression import Expression, Input, Parameter, Stack, Variable
from fuzzyplug.io.export.calibration import express_calls
from fuzzyplug.io.export.domain import NO_FIT, express_domain
from fuzzyplug.io.export.preprocessing import count_measured, express_step, fill_missing
from fuzzyplug.io.export.program import Program
from fuzzyplug.model.model import Model
from fuzzyplug.model.pipeline.preprocessor import MAX_IMPUTED_FRACTION, FittedStep
from fuzzyplug.model.prediction import NO_REFERENCE, TOO_MANY_MISSING
from fuzzyplug.results.assay import get_gene_roles
from fuzzyplug.results.model_card import get_estimator_name

NO_PLATFORM = "too few reference genes of any training cohort"
TOLERANCE = 1e-8  # between a step and its expression; rounding errors are near 1e-15
PROBE_COUNT = 8


class PlatformReading(NamedTuple):
    """One platform's panel ``values``, with their `ApplicabilityDomain` results."""

    values: Any
    imputed: Any
    inflation: Any
    loss: Any


def build_program(model: Model) -> Program:
    """Raise `SettingError` if a step has no expression, or one that differs from the step."""
    if model.covariate_model is not None:
        raise SettingError(
            f"The model cannot be exported, because it needs the covariates "
            f"{format_list(model.covariate_model.names)}, and an export reads only genes. Export "
            "the model of the genes alone, which a run saves as model.fzp."
        )
    platforms = model.platform_models
    columns = model.preprocessor.inputs
    for platform in platforms[1:]:
        columns = append_missing(columns, platform.preprocessor.inputs)
    raw = Input(model.get_names(columns))
    readings = [
        _read_platform(platform, raw[find_indices(platform.preprocessor.inputs, columns)])
        for platform in platforms
    ]
    reading = _select_platform(readings) if model.other_platforms else readings[0]
    x = reading.values if model.rescaling is None else express_step(model.rescaling, reading.values)
    calls = express_calls(model, _express_scores(model, x), reading.inflation)
    roles = get_gene_roles(model)
    # A pooled model needs the reference genes of one cohort, whichever that is.
    required_roles = ("panel",) if model.other_platforms else ("panel", "reference")
    return Program(
        genes=list(map(str, model.get_ids(columns))),
        is_used=np.isin(columns, list(roles)),
        is_required=np.array([roles.get(column) in required_roles for column in columns]),
        input=raw,
        results={k: v if isinstance(v, Variable) else v.named(k) for k, v in calls.items()},
        imputed=reading.imputed,
        no_call=_express_failure(model, raw, reading),
    )


def _read_platform(model: Model, raw: Any) -> PlatformReading:
    x, rng = raw, np.random.default_rng(0)
    for step in model.preprocessor.steps:
        if step.kind == "imputer":
            imputed = _express_imputed_count(model, step, x)
        x = _express_transformer(step, x, 2 ** rng.uniform(0, 12, (PROBE_COUNT, len(x.labels))))
        if step.kind == "normalizer":
            inflation, loss = express_domain(model.domain, x)
        x = x[: step.width]
    if reference_count := len(model.preprocessor.reference):
        loss = (count_measured(raw[-reference_count:]) < reference_count / 2).where(NO_FIT, loss)
    return PlatformReading(x, imputed, inflation, loss)


def _select_platform(readings: list[PlatformReading]) -> PlatformReading:
    labels = tuple(f"cohort {number + 1}" for number in range(len(readings)))
    losses = Stack([reading.loss for reading in readings], labels).named(
        "losses", "The sample's negative log-likelihood in each training cohort."
    )
    cohort = (-losses).argmax().named("cohort", "The cohort whose preprocessing is applied.")

    def select(field: str) -> Variable:
        selected = getattr(readings[0], field)
        for number, reading in enumerate(readings[1:], start=2):
            selected = (cohort == number).where(getattr(reading, field), selected)
        return Variable(f"selected_{field}", selected, "The result for that cohort.")

    return PlatformReading(select("values"), select("imputed"), select("inflation"), losses.min())


def _express_transformer(step: FittedStep, x: Expression, probes: Floats) -> Any:
    transformer = getattr(step.transformer, "transformer", step.transformer)

    def express(x: Expression) -> Any:
        if transformer is not step.transformer:
            raise TypeError("it reads every gene, and not only the panel and reference genes")
        return express_step(transformer, x)

    label = f"{step.kind.replace('z', 's')} {step.name or type(transformer).__name__}"
    return _express_verified(label, express, step.transformer.transform_checked, x, probes)


def _express_scores(model: Model, x: Expression) -> Any:
    def express(x: Expression) -> Expression:
        scores = express_step(model.estimator, x)
        if not len(model.classes):
            return Variable("score", scores, "The score of the model.")
        return Stack(scores, tuple(map(str, model.classes))).named("scores", "The class scores.")

    noise = np.random.default_rng(0).normal(size=(PROBE_COUNT, len(model.panel)))
    probes = np.vstack([model.group_means, model.neutral_values + noise])
    label = f"{model.outcome.estimator_kind} {get_estimator_name(model)}"
    return _express_verified(label, express, model.compute_scores, x, probes)


def _express_verified(
    label: str,
    express: Callable[[Expression], Any],
    compute: Callable[[Floats], Floats],
    x: Expression,
    probes: Floats,
) -> Any:
    """Return ``express(x)`` if it equals ``compute`` on ``probes``; a subclass's may not."""
    try:
        expression = express(Input(x.labels or ()))
        actual = np.array([np.atleast_1d(expression.evaluate(probe)) for probe in probes])
        if not np.allclose(actual, compute(probes), TOLERANCE, TOLERANCE, equal_nan=True):
            raise ValueError("its to_expression method gives other values than it computes")
    except (TypeError, ValueError, AttributeError) as error:
        raise SettingError(
            f"The model cannot be exported, because of its {label}: {error}. Fuzzy rules, short "
            "rules and linear models can be, with any built-in normaliser. Train one of those, or "
            "predict with this model in fuzzyplug."
        ) from error
    return express(x)


def _express_imputed_count(model: Model, step: FittedStep, x: Any) -> Variable:
    size = len(model.panel)
    is_counted = ~step.transformer.informative_[:size] & model.is_active
    flags = np.isnan(x[:size]).where(1 if is_counted.all() else Parameter("counts", is_counted), 0)
    count: Expression = flags.named("is_imputed", "1 for each imputed panel gene.").sum()
    return count.named("imputed", "The number of imputed panel genes.")


def _express_failure(model: Model, raw: Any, reading: PlatformReading) -> Variable:
    max_imputed_count = MAX_IMPUTED_FRACTION * model.is_active.sum()
    failure = (reading.imputed > max_imputed_count).where(TOO_MANY_MISSING, "")
    is_given = np.isnan(raw).where(0, 1).named("is_given", "1 for each value that was given.")
    if model.other_platforms:
        failure = (reading.loss >= NO_FIT).where(NO_PLATFORM, failure)
    elif reference_count := len(model.preprocessor.reference):
        failure = (is_given[-reference_count:].sum() == 0).where(NO_REFERENCE, failure)
    count = is_given.sum()
    mean = (fill_missing(raw).named("given").sum() / np.maximum(count, 1)).named("mean_value")
    differences = (
        np.isnan(raw).where(0, abs(raw - mean)).named("differences", "0 if all are equal.")
    )
    # One or two equal values occur by chance, so they are blank only if they are 0.
    is_blank = (differences.max() <= TOLERANCE * abs(mean)) & ((count > 2) | (mean == 0))
    if len(raw.labels) < 3 and model.qc is None:
        is_blank = count == 0
    reason: Expression = is_blank.where(BLANK, failure)
    return reason.named("no_call", "Why the sample gets no call, if it gets none.")

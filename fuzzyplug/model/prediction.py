"""Predict new samples. Each is scored independently; a cohort-level check can only reject."""

import warnings
from itertools import chain
from typing import Any

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools, Floats, Ints, Labels, compute_gene_moments, find_indices
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.data.patients.detection import encode_cohorts
from fuzzyplug.data.quality_control.reference_profile import SCALE_OUTLIER
from fuzzyplug.data.scale import SCALES
from fuzzyplug.errors import DataError, FuzzyplugWarning, format_count, format_list, select_wording
from fuzzyplug.evaluation.predictions import Predictions, TestIndex
from fuzzyplug.model.adaptation.drift import CENTRED_MESSAGE, detect_drift
from fuzzyplug.model.adaptation.reference import CohortReference
from fuzzyplug.model.adaptation.standardization import get_variable_mask, is_centred
from fuzzyplug.model.aligned_input import AlignedInput
from fuzzyplug.model.missing_genes import (
    check_reference_genes,
    has_reference_genes,
    resolve_missing_genes,
)
from fuzzyplug.model.model import Model
from fuzzyplug.model.pipeline.preprocessor import PreprocessedSamples
from fuzzyplug.model.platforms import normalize_inputs
from fuzzyplug.outcomes.classification.decision import Decision

MAX_OUTLIER_FRACTION = 3 / 4  # above this, the cohort as a whole is on another scale
TOO_MANY_MISSING = "over a third of the panel is missing"
NO_REFERENCE = "no reference gene was measured"
NEEDS_ADAPTATION = "the model must be adapted to its cohort"


@attrs.frozen(eq=False)
class ModelOutput:
    """A model's scores for some samples.

    ``values`` are the panel's, in the units of the rules. ``inflation`` is the factor on each
    score's variance, above 1 outside the applicability domain. ``failures`` has the reason why a
    sample gets no call, or "". ``warnings`` say how absent genes were handled.
    """

    model: Model
    data: AlignedInput
    values: Floats
    scores: Floats
    inflation: Floats
    imputed_counts: Ints
    failures: Labels
    warnings: tuple[str, ...]

    @property
    def called(self) -> Bools:
        return np.asarray(self.failures == "")

    @property
    def shrunken_scores(self) -> Floats:
        """The scores that give a classifier's probabilities; a regressor's are unchanged."""
        if isinstance(decision := self.model.calibration, Decision):
            return decision.shrink_scores(self.scores, self.inflation)
        return self.scores

    def build_predictions(self, tests: TestIndex, rows: Ints | Bools) -> Predictions:
        """Return the samples ``rows`` as ``tests``, so that metrics agree with `build_calls`."""
        scores, called = self.shrunken_scores[None, rows], self.called[None, rows]
        return Predictions(tests, scores, called, inflation=self.inflation[rows])

    def build_calls(self) -> pd.DataFrame:
        """See `SignatureClassifier.calls`."""
        table = self.model.outcome.build_calls(self.model.calibration, self.scores, self.inflation)
        table[~self.called] = np.nan
        table = table.assign(imputed=self.imputed_counts, no_call=self.failures)
        return table.set_axis(self.data.ids)

    def describe_failures(self) -> str:
        """Return a sentence that names the samples without a call, or ""."""
        if self.called.all():
            return ""
        ids, reasons = self.data.ids[~self.called], pd.unique(self.failures[~self.called])
        return (
            f"No call for {len(ids):,} of {format_count(len(self.called), 'sample')} "
            f"({format_list(reasons)}): {format_list(ids, 20)}. Exclude them, or use "
            "model.calls(X), which calls the others and gives each reason."
        )


def predict_all_samples(model: Model, X: Any) -> ModelOutput:
    """Score ``X`` for ``predict``, which must raise `DataError` if a sample gets no call."""
    output = predict_samples(model, X)
    if message := output.describe_failures():
        raise DataError(message)
    if output.warnings:
        warnings.warn(" ".join(output.warnings), FuzzyplugWarning, stacklevel=3)
    return output


def predict_samples(model: Model, X: Any) -> ModelOutput:
    """Score ``X``. Reject a cohort that lacks too many genes, or has a large batch effect."""
    data = AlignedInput.from_data(model, X)
    platforms = _assign_platforms(model, data)
    samples, notes = _preprocess_platforms(platforms, data)
    failures = np.where(samples.is_callable, "", TOO_MANY_MISSING).astype(object)
    inflation = np.ones(len(failures))
    for variant, rows in platforms:
        subset = data.select_samples(rows)
        failures[rows] = _find_failures(variant, subset, failures[rows])
        if variant.domain is not None:
            raw = subset.take(variant.preprocessor.inputs)
            normalized = normalize_inputs(variant.preprocessor, raw)
            inflation[rows] = variant.domain.compute_inflation(normalized)
    # Each cohort is checked separately, or a familiar one would mask a foreign one.
    cohorts = encode_cohorts(X.cohorts if isinstance(X, Dataset) else None, len(failures))
    causes = []
    for in_cohort in cohorts == np.unique(cohorts)[:, None]:
        is_rejected, cause = np.zeros_like(in_cohort), None
        for variant, rows in platforms:
            rows = rows & in_cohort
            if rows.any() and (found := _find_cohort_mismatch(variant, data, rows, failures[rows])):
                is_rejected, cause = is_rejected | rows, cause or found
        # The few samples of a foreign cohort that resemble another platform go with the majority.
        is_majority = 2 * is_rejected.sum() > in_cohort.sum()
        failures[in_cohort if is_majority else is_rejected] = NEEDS_ADAPTATION
        causes.append(cause if is_majority else None)
    if all(causes):
        trained = f" The model is for {SCALES[model.scale]}." if model.scale else ""
        raise DataError(
            f"These samples are on another scale or platform than the model's: {causes[0]}."
            f"{trained} Adapt it to this cohort with "
            f"{select_wording('model.adapted(cohort)', '--adapt')}, or give it values that were "
            "measured and processed like the training data."
        )
    scores = model.compute_scores(model.to_estimator_units(samples.values))
    n_imputed = samples.imputed.sum(axis=1)
    output = ModelOutput(model, data, samples.values, scores, inflation, n_imputed, failures, notes)
    return add_covariates(output, X)


def add_covariates(output: ModelOutput, X: Any) -> ModelOutput:
    """For a model of genes and covariates, combine the genes' scores with the sample sheet."""
    if (stage := output.model.covariate_model) is None:
        return output
    covariates, notes = stage.select_covariates(X.samples if isinstance(X, Dataset) else None)
    scores = stage.compute_scores(covariates, output.scores)
    return attrs.evolve(output, scores=scores, warnings=(*output.warnings, *notes))


def preprocess_panel(
    model: Model, data: AlignedInput
) -> tuple[PreprocessedSamples, tuple[str, ...]]:
    """Return the panel in the units of the rules, with absent genes substituted or dropped."""
    return _preprocess_platforms(_assign_platforms(model, data), data)


def _assign_platforms(model: Model, data: AlignedInput) -> list[tuple[Model, Bools]]:
    """Assign each sample to the training cohort in which its values are most likely.

    Only the panel and reference genes are read, so that an assay and a whole matrix agree.
    Return the model for each platform that is used, with the mask of its samples.
    """
    variants = model.platform_models
    variants = [variant for variant in variants if has_reference_genes(variant, data)] or [model]
    if len(variants) == 1:
        return [(variants[0], np.ones(len(data.ids), dtype=bool))]
    nearest = np.argmin([_compute_platform_loss(variant, data) for variant in variants], axis=0)
    return [(variants[index], nearest == index) for index in np.unique(nearest)]


def _compute_platform_loss(model: Model, data: AlignedInput) -> Floats:
    """The loss is infinite for a sample that lacks over half of the platform's reference genes."""
    if model.domain is None:
        return np.full(len(data.ids), np.inf)
    with np.errstate(all="ignore"):  # the values are on the scale of one platform only
        normalized = normalize_inputs(model.preprocessor, data.take(model.preprocessor.inputs))
    is_missing = np.isnan(data.take(model.preprocessor.reference))
    has_reference = 2 * is_missing.sum(axis=1) <= is_missing.shape[1]
    return np.where(has_reference, model.domain.compute_loss(normalized), np.inf)


def _transform_reference_genes(reference: CohortReference, data: AlignedInput) -> Floats:
    """An absent gene is NaN, even one whose missing values otherwise mean "not detected"."""
    values = reference.transform(data.take(reference.preprocessor.inputs))
    return np.where(data.has(reference.preprocessor.genes), values, np.nan)


def _preprocess_platforms(
    platforms: list[tuple[Model, Bools]], data: AlignedInput
) -> tuple[PreprocessedSamples, tuple[str, ...]]:
    parts, notes = zip(
        *(_preprocess_samples(variant, data.select_samples(rows)) for variant, rows in platforms),
        strict=True,
    )
    order = np.concatenate([np.flatnonzero(rows) for _, rows in platforms]).argsort()
    values, imputed = (np.concatenate(arrays)[order] for arrays in zip(*parts, strict=True))
    return PreprocessedSamples(values, imputed), tuple(dict.fromkeys(chain(*notes)))


def _find_failures(model: Model, data: AlignedInput, failures: Labels) -> Labels:
    """Return ``failures`` with the samples that lack reference genes or fail quality control."""
    if len(reference := model.preprocessor.reference):
        failures = np.where(np.isnan(data.take(reference)).all(axis=1), NO_REFERENCE, failures)
    if model.qc is None:
        return failures
    qc_failures = np.array(model.qc.find_failures(data.take(model.qc_columns)), dtype=object)
    return np.where(qc_failures == "", failures, qc_failures)


def _preprocess_samples(
    model: Model, data: AlignedInput
) -> tuple[PreprocessedSamples, tuple[str, ...]]:
    substitutions, is_dropped, notes = resolve_missing_genes(model, data)
    notes = [*notes, *check_reference_genes(model, data)]
    values, imputed = model.preprocessor.transform(data.take(model.preprocessor.inputs))
    if substitutions and model.cohort_reference:
        preprocessor = model.cohort_reference.preprocessor
        others = preprocessor.transform(data.take(preprocessor.inputs))
        for gene, column, offset, factor, _ in substitutions:
            [index] = find_indices(np.array([column]), preprocessor.genes)
            values[:, gene] = offset + factor * others.values[:, index]
            imputed[:, gene] = others.imputed[:, index]
    if is_dropped.any():
        values[:, is_dropped] = model.to_rule_units(model.neutral_values)[is_dropped]
        imputed[:, is_dropped] = True
    return PreprocessedSamples(values, imputed[:, model.is_active]), tuple(notes)


def _find_cohort_mismatch(
    model: Model, data: AlignedInput, rows: Bools, failures: Labels
) -> str | None:
    """Return why the cohort in ``rows`` cannot be predicted without adaptation, or None."""
    cause = _find_batch_effect(model, data, rows, failures)
    # Normalization can hide that the genes were centred, which counts never are.
    if cause or model.scale in ("counts", "tpm"):
        values = data.values[rows]
        mean, variance = compute_gene_moments(values := values[:, get_variable_mask(values)])
        if (values < 0).any() and is_centred(mean, np.sqrt(variance), len(values)):
            return CENTRED_MESSAGE
    return cause


def _find_batch_effect(
    model: Model, data: AlignedInput, rows: Bools, failures: Labels
) -> str | None:
    if model.scale and data.scale and (model.scale == "ct") != (data.scale == "ct"):
        return f"they are {SCALES[data.scale]}"
    if (failures == SCALE_OUTLIER).mean() > MAX_OUTLIER_FRACTION:
        return "their mean and standard deviation are far from the training samples'"
    reference, passed = model.cohort_reference, failures == ""
    if reference is None or model.preprocessor.steps[0].name == "none" or not passed.any():
        return None
    panel = find_indices(
        model.panel, reference.preprocessor.genes[: reference.statistics.n_model_genes]
    )
    rescale = model.reference_to_estimator.transform_checked
    values = _transform_reference_genes(reference, data)[rows][passed]
    return detect_drift(
        reference.statistics, values, lambda Z: model.compute_group_scores(rescale(Z[:, panel]))
    )

"""Assemble a study's `Result`."""

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.data.audit import collect_data_warnings
from fuzzyplug.errors import format_count, format_list
from fuzzyplug.evaluation.estimate import estimate_by_cohort
from fuzzyplug.model.adaptation.reference import transform_test_samples
from fuzzyplug.model.pipeline.state import FitState
from fuzzyplug.model.training_summary import StudyEstimate
from fuzzyplug.results.findings import COMBINED, SHORT_PANEL, SHORT_RULES, ValidationDesign
from fuzzyplug.results.panel import build_panel_table, compute_stability
from fuzzyplug.study.cohort import StudyCohort
from fuzzyplug.study.cross_validation import CrossValidation
from fuzzyplug.study.pipelines import StudyPipelines
from fuzzyplug.study.refit import RefittedModel, fit_combined_model
from fuzzyplug.study.result import Result
from fuzzyplug.study.settings import Settings


def build_result(
    settings: Settings,
    pipelines: StudyPipelines,
    validation: CrossValidation,
    selected: int,
    models: tuple[RefittedModel, dict[str, RefittedModel]],
) -> Result:
    """``models`` are the selected pipeline's model and its alternatives, from `fit_models`."""
    cohort, folds, (model, alternatives) = validation.cohort, validation.splits.observed, models
    predictions, state = validation.predictions, model.state
    estimate, tests = predictions.estimate(), predictions.selection.tests
    panels = [
        fold.candidates[selected].panel for fold in validation.results[: len(folds.selection)]
    ]
    baselines = {
        n: validation.collect_baseline(n, selected) for n in validation.results[0].baselines
    }
    rivals = {name: baseline.estimate() for name, baseline in baselines.items() if baseline}
    if SHORT_PANEL in alternatives:
        rivals[SHORT_PANEL] = predictions.estimate(predictions.find_short_pipelines())
    estimators = {name: alternative.estimator for name, alternative in alternatives.items()}
    scores = pd.DataFrame([spec.get_labels() for spec in pipelines.specs])
    components = [*pipelines.components, validation.splits.validator.component]
    records = [component.record for component in components if component]

    batches, by_cohort, held_out_unit = _get_batches(cohort), None, None
    if batches is not None:
        by_cohort = estimate_by_cohort(estimate, batches.to_numpy()[folds.tested_samples])
        if not batches.iloc[folds.testing[0].test].isin(batches.iloc[folds.testing[0].train]).any():
            held_out_unit = str(batches.name)
    result = Result(
        study=settings,
        settings=settings.to_dict(),
        data=cohort.data,
        estimate=estimate,
        scores=scores.join(predictions.build_score_table(selected)),
        model=model.estimator,
        combined_model=fit_combined_model(model.estimator, validation, selected),
        short_model=estimators.get(SHORT_PANEL),
        short_rules=estimators.get(SHORT_RULES),
        panel=build_panel_table(model.estimator, state, panels, cohort.patients.codes[state.rows]),
        panel_values=transform_test_samples(state, np.arange(len(cohort.training.y))).values,
        stability=compute_stability(panels, state.matrix.X.shape[1]),
        rivals=rivals,
        null_scores=validation.null_scores,
        samples=model.samples,
        covariates=cohort.covariates,
        cohorts=by_cohort,
        grouping=state.grouping
        and attrs.evolve(state.grouping, pool=state.genes[state.grouping.pool]),
        predictions=predictions,
        validation=ValidationDesign(
            n_folds=len(folds.selection),
            n_rounds=len(tests.sample) / len(tests.y),
            n_patients=int(cohort.patients.codes.max()) + 1,
            n_held_out=len(folds.holdout.test) if folds.holdout else 0,
            n_trained=len(np.unique(state.rows)),
            held_out_unit=held_out_unit,
        ),
        notes=(
            *cohort.notes,
            *pipelines.notes,
            *_describe_design(validation, state, held_out_unit),
        ),
        cautions=(*estimate.cautions, *collect_data_warnings(cohort.data)),
        citations={(r.kind, r.name): r.citation for r in records if r.citation},
    )
    _record_estimates(result, len(np.unique(cohort.patients.codes[state.rows])))
    return result


def _record_estimates(result: Result, patient_count: int) -> None:
    """Store each model's estimate in the model, for its model card."""
    design, validation = result.validation, "by cross-validation"
    if design.n_held_out:
        validation = f"on {format_count(design.n_held_out, 'held-out sample')}"
    elif design.held_out_unit:
        validation += f" that held out each {design.held_out_unit}"
    for estimator, estimate in (
        (result.model, result.estimate),
        (result.short_model, result.rivals.get(SHORT_PANEL)),
        (result.short_rules, result.rivals.get(SHORT_RULES)),
        (result.combined_model, result.rivals.get(COMBINED)),
    ):
        if estimator is not None and estimate is not None:
            value, low, high = estimate.value, estimate.low, estimate.high
            margin = getattr(estimator.model_.calibration, "threshold_margin", 0.0)
            assert estimator.model_.training is not None
            training = attrs.evolve(
                estimator.model_.training,
                patient_count=patient_count,
                estimate=StudyEstimate(
                    estimate.metric, value, low, high, estimate.chance, validation, margin
                ),
            )
            estimator.model_ = attrs.evolve(estimator.model_, training=training)


def _get_batches(cohort: StudyCohort) -> pd.Series | None:
    """Return each sample's "cohort", or else its "batch", under that name; None unless several."""
    kind, names = "cohort", cohort.data.cohorts
    if names is None:
        kind, names = "batch", cohort.patients.batches
    if names is None or names.nunique(dropna=False) < 2:
        return None
    return names.astype(object).fillna("none").astype(str).rename(kind)


def _describe_design(
    validation: CrossValidation, state: FitState, held_out_unit: str | None
) -> list[str]:
    """Return notes on unused samples, a pooled model's units, and the scope of its estimate."""
    ids, tested = validation.cohort.data.expression.index, validation.splits.observed.tested_samples
    notes, cohorts = [], _get_batches(validation.cohort)
    if len(unused := ids.delete(np.union1d(state.rows, tested))):
        notes.append(
            "Neither trained on nor tested, for instance as replicates of a held-out sample: "
            f"{format_list(unused)}."
        )
    if cohorts is None or cohorts.name != "cohort":
        return notes
    notes.append(
        f"The cohorts were aligned to {cohorts[state.matrix.cohorts == state.anchor].iloc[0]}, so "
        "the model is in that cohort's units. Adapt it to any other."
    )
    if held_out_unit is None:
        notes.append(
            "No cohort was held out whole, so the estimate is for new patients of these cohorts, "
            "and not for a new cohort."
        )
    if len(untested := cohorts[~cohorts.isin(cohorts.iloc[tested])]):
        notes.append(
            "Trained on but never tested, as too small, of one class, or the only source of a "
            f"class: {format_list(untested.unique())}."
        )
    return notes

"""Refit the selected pipeline, and calibrate it on its out-of-fold scores."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.model.adaptation.reference import transform_test_samples
from fuzzyplug.model.build import build_model
from fuzzyplug.model.covariate_model import CovariateModel
from fuzzyplug.model.estimator_types import wrap_model
from fuzzyplug.model.pipeline.gene_lists import GENE_LIST_SETTINGS
from fuzzyplug.model.pipeline.runner import fit_pipelines
from fuzzyplug.model.pipeline.spec import PipelineSpec
from fuzzyplug.model.pipeline.state import FitState
from fuzzyplug.outcomes.classification.operating_point import OutOfFoldMargins
from fuzzyplug.registry import Registry
from fuzzyplug.results.findings import COMBINED, SHORT_PANEL, SHORT_RULES
from fuzzyplug.results.out_of_fold import OutOfFoldPredictions
from fuzzyplug.study.cross_validation import CrossValidation
from fuzzyplug.study.pipelines import StudyPipelines
from fuzzyplug.study.settings import Settings


@attrs.frozen(eq=False)
class RefittedModel:
    """A final model, the state that it was built from, and its out-of-fold result by sample."""

    estimator: Any
    state: FitState
    samples: pd.DataFrame


def fit_models(
    settings: Settings,
    pipelines: StudyPipelines,
    validation: CrossValidation,
    selected: int,
    registry: Registry,
) -> tuple[RefittedModel, dict[str, RefittedModel]]:
    """Fit the selected pipeline on all samples but a holdout.

    Return it with its alternatives by name: the short rules, and the best short panel.
    """
    cohort, folds, spec = validation.cohort, validation.splits.observed, pipelines.specs[selected]
    steps, candidates = {"": pipelines.candidates[selected]}, validation.predictions
    if SHORT_RULES in pipelines.baselines:
        steps[SHORT_RULES] = pipelines.baselines[SHORT_RULES][selected]
    short = candidates.find_short_pipelines()
    if settings.n_genes == ("auto",) and len(short) and selected not in short:
        steps[SHORT_PANEL] = pipelines.candidates[best_short := candidates.select_pipeline(short)]
    initial = cohort.training.build_state(folds.holdout.train if folds.holdout else None)
    fitted = dict(fit_pipelines(steps.values(), initial))
    states = {name: fitted[pipeline] for name, pipeline in steps.items()}

    def build(
        state: FitState, spec: PipelineSpec, predictions: OutOfFoldPredictions, pipeline: int
    ) -> RefittedModel:
        samples = predictions.build_sample_table(
            pipeline, _describe_samples(validation, predictions)
        )
        values = transform_test_samples(state, folds.tested_samples).values
        usage = cohort.outcome.count_rule_usage(state.estimator, values, samples)
        if usage is not None:
            samples["rule"] = usage[0]
        calibration = predictions.calibrate(pipeline)
        model = build_model(
            cohort.training, state, calibration, pipelines.components, usage[1] if usage else None
        )
        model = attrs.evolve(model, margins=_collect_margins(predictions, pipeline))
        parameters = spec.get_parameters() | {k: getattr(settings, k) for k in GENE_LIST_SETTINGS}
        parameters |= {"random_state": cohort.seed, "registry": registry}
        return RefittedModel(wrap_model(model, **parameters), state, samples)

    alternatives = {}
    if SHORT_PANEL in states:
        short_spec = pipelines.specs[best_short]
        alternatives[SHORT_PANEL] = build(states[SHORT_PANEL], short_spec, candidates, best_short)
    if SHORT_RULES in states and (rules := validation.collect_baseline(SHORT_RULES, selected)):
        assert cohort.outcome.short_rules is not None
        state = states[SHORT_RULES]
        rule_spec = attrs.evolve(
            spec, n_genes=len(state.ranking), estimator=cohort.outcome.short_rules
        )
        alternatives[SHORT_RULES] = build(state, rule_spec, rules, 0)
    return build(states[""], spec, candidates, selected), alternatives


def fit_combined_model(estimator: Any, validation: CrossValidation, selected: int) -> Any:
    """Return the model of the genes and the covariates together; None without covariates."""
    cohort, genes = validation.cohort, validation.predictions.selection
    if cohort.covariates is None or not (
        stacked := validation.collect_baseline(COMBINED, selected)
    ):
        return None
    folds, means = validation.splits.observed.selection, genes.average_by_sample(selected)
    rows, called = np.unique(np.concatenate([fold.test for fold in folds])), means.called[0]
    covariates, y = cohort.covariates.iloc[rows[called]], means.tests.y[called]
    model = attrs.evolve(
        estimator.model_,
        covariate_model=CovariateModel.fit(cohort.outcome, covariates, y, means.scores[0, called]),
        calibration=stacked.calibrate(selected),
        margins=_collect_margins(stacked, selected),
        rule_usage=None,
    )
    return wrap_model(model, **estimator.get_params(deep=False))


def _collect_margins(predictions: OutOfFoldPredictions, pipeline: int) -> OutOfFoldMargins | None:
    has_two_classes = predictions.selection.scores.shape[2] == 2
    return (
        OutOfFoldMargins.from_predictions(predictions.selection, pipeline)
        if has_two_classes
        else None
    )


def _describe_samples(
    validation: CrossValidation, predictions: OutOfFoldPredictions
) -> pd.DataFrame:
    """Return each tested sample's patient, cohort and folds."""
    data, tests = validation.cohort.data, predictions.testing.tests
    ids, rows = data.expression.index, validation.splits.observed.tested_samples
    patients = validation.cohort.patients.codes
    first_samples = np.unique(patients, return_index=True)[1]
    table = pd.DataFrame(
        {"patient": ids[first_samples[patients[rows]]]}, ids[rows].rename("sample")
    )
    if data.cohorts is not None:
        table["cohort"] = data.cohorts.to_numpy()[rows]
    folds = pd.Series(tests.fold + 1).astype(str).groupby(tests.sample).agg(" ".join)
    return table.assign(folds=folds.to_numpy())

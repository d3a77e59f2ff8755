"""The work of one fold: fit every pipeline on its training samples, and score its test samples."""

from collections.abc import Iterable

import attrs
import numpy as np

from fuzzyplug.arrays import Bools, Floats, Ints
from fuzzyplug.model.adaptation.reference import transform_test_samples
from fuzzyplug.model.covariate_model import CovariateModel
from fuzzyplug.model.pipeline.estimator_step import FitEstimator
from fuzzyplug.model.pipeline.runner import Pipeline, fit_pipelines
from fuzzyplug.model.pipeline.state import FitState, SampleMatrix
from fuzzyplug.results.findings import COMBINED, COVARIATES
from fuzzyplug.study.pipelines import StudyPipelines
from fuzzyplug.study.splits import Fold


@attrs.frozen(eq=False)
class PipelineResult:
    """One pipeline's panel and test scores in one fold. See `Predictions` for the other fields."""

    panel: Ints
    scores: Floats
    called: Bools
    offset: Floats


@attrs.frozen(eq=False)
class FoldResult:
    """The result of each candidate, and by name of each candidate's baseline."""

    candidates: list[PipelineResult]
    baselines: dict[str, list[PipelineResult]]


def run_fold(
    matrix: SampleMatrix, pipelines: StudyPipelines, fold: Fold, buffer: Floats | None = None
) -> FoldResult:
    """Run the unit of work of every executor. ``buffer`` is as in `FitState`."""
    baselines = (steps for group in pipelines.baselines.values() for steps in group)
    results = _fit_and_score(matrix, [*pipelines.candidates, *baselines], fold, buffer)
    candidates = [results[steps] for steps in pipelines.candidates]
    by_name = {name: [results[p] for p in group] for name, group in pipelines.baselines.items()}
    if pipelines.covariates is not None:
        by_name |= _score_covariates(matrix, pipelines, fold, candidates)
    return FoldResult(candidates, by_name)


def _fit_and_score(
    matrix: SampleMatrix, pipelines: Iterable[Pipeline], fold: Fold, buffer: Floats | None = None
) -> dict[Pipeline, PipelineResult]:
    results, outcome = {}, matrix.outcome
    initial = FitState(matrix, fold.train, fold.y[fold.train], buffer)
    for pipeline, state in fit_pipelines(pipelines, initial):
        last, samples = pipeline[-1], transform_test_samples(state, fold.test)
        assert isinstance(last, FitEstimator)
        with last.choice.attribute_errors():
            scores = outcome.compute_scores(state.estimator, samples.values)
            offset = np.zeros(scores.shape[1])
            if fold.needs_offsets:
                fitted = outcome.compute_scores(state.estimator, state.panel_values)
                offset = np.average(fitted, 0, 1 / np.bincount(state.groups)[state.groups])
        results[pipeline] = PipelineResult(state.panel, scores, samples.is_callable, offset)
    return results


def _score_covariates(
    matrix: SampleMatrix, pipelines: StudyPipelines, fold: Fold, candidates: list[PipelineResult]
) -> dict[str, list[PipelineResult]]:
    """Score the covariates alone, and stacked with each candidate's inner out-of-fold scores."""
    assert pipelines.covariates is not None
    outcome, covariates = matrix.outcome, pipelines.covariates
    inner = [_fit_and_score(matrix, pipelines.candidates, Fold(*s, fold.y)) for s in fold.inner]
    rows = np.concatenate([test for _, test in fold.inner])
    train, y, test = covariates.iloc[rows], fold.y[rows], covariates.iloc[fold.test]
    scores = CovariateModel.fit(outcome, train, y).compute_scores(test)
    offset = np.zeros(scores.shape[1])
    alone = PipelineResult(np.empty(0, np.intp), scores, np.ones(len(test), dtype=bool), offset)
    combined = []
    for pipeline, result in zip(pipelines.candidates, candidates, strict=True):
        gene_scores = np.vstack([results[pipeline].scores for results in inner])
        scores = CovariateModel.fit(outcome, train, y, gene_scores).compute_scores(
            test, result.scores
        )
        combined.append(attrs.evolve(result, scores=scores, offset=offset))
    return {COVARIATES: [alone] * len(candidates), COMBINED: combined}

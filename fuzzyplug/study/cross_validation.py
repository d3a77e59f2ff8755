"""Run the folds of a study, and collect their scores as out-of-fold predictions."""

from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from itertools import islice

import attrs
import numpy as np

from fuzzyplug.evaluation.predictions import Predictions, TestIndex
from fuzzyplug.results.findings import COMBINED
from fuzzyplug.results.out_of_fold import OutOfFoldPredictions
from fuzzyplug.study.cohort import StudyCohort
from fuzzyplug.study.executors import Executor
from fuzzyplug.study.fold import FoldResult, PipelineResult
from fuzzyplug.study.pipelines import StudyPipelines
from fuzzyplug.study.repeats import plan_repeats
from fuzzyplug.study.splits import Fold, Folds, StudySplits

type ResultGrid = Sequence[Sequence[PipelineResult]]  # folds x pipelines


@attrs.frozen(eq=False, slots=False)
class CrossValidation:
    """The result of each observed fold, and the estimate for each permutation of the outcomes."""

    cohort: StudyCohort
    splits: StudySplits
    results: list[FoldResult]
    null_scores: tuple[float, ...]

    @cached_property
    def predictions(self) -> OutOfFoldPredictions:
        """The predictions of the candidate pipelines."""
        grid = [result.candidates for result in self.results]
        return collect_predictions(self.cohort, self.splits.observed, grid)

    def collect_baseline(self, name: str, selected: int) -> OutOfFoldPredictions | None:
        """Return the predictions of a baseline of the ``selected`` pipeline, if it made any.

        The model that adds covariates to the genes is corrected for the selection too.
        """
        which = slice(None) if name == COMBINED else slice(selected, selected + 1)
        grid = [result.baselines[name][which] for result in self.results]
        if not any(result.called.any() for row in grid for result in row):
            return None
        return collect_predictions(self.cohort, self.splits.observed, grid)


def cross_validate(
    pipelines: StudyPipelines, cohort: StudyCohort, splits: StudySplits, executor: Executor
) -> CrossValidation:
    """Run all the folds. Permutations run without baselines.

    The default k-fold is then repeated until the estimate's Monte Carlo error is small.
    """
    candidates_only = attrs.evolve(pipelines, baselines={}, covariates=None)
    tasks = [(pipelines, fold) for fold in splits.observed.all]
    tasks += [(candidates_only, fold) for folds in splits.permuted for fold in folds.all]
    with closing(executor.run(cohort.training.matrix, tasks)) as stream:
        results, null_scores = list(islice(stream, len(splits.observed.all))), []
        for folds in splits.permuted:
            grid = [result.candidates for result in islice(stream, len(folds.all))]
            null_scores.append(collect_predictions(cohort, folds, grid).estimate().value)
        next(stream, None)  # joblib reuses its workers only if its generator is exhausted
    validation, n_done = CrossValidation(cohort, splits, results, tuple(null_scores)), len(tasks)
    while splits.is_extensible and (n_repeats := plan_repeats(validation.predictions)):
        splits = splits.with_repeats(n_repeats)
        tasks = [(pipelines, fold) for fold in splits.observed.all[len(results) :]]
        results = [*results, *_resume(executor, n_done).run(cohort.training.matrix, tasks)]
        validation = attrs.evolve(validation, splits=splits, results=results)
        n_done += len(tasks)
    return validation


def _resume(executor: Executor, n_done: int) -> Executor:
    """Return an executor whose progress continues from ``n_done`` folds."""
    if (report := executor.progress) is None:
        return executor
    return attrs.evolve(
        executor, progress=lambda n, total: n and report(n_done + n, n_done + total)
    )


def collect_predictions(
    cohort: StudyCohort, folds: Folds, grid: ResultGrid
) -> OutOfFoldPredictions:
    """``grid`` has a row for each of ``folds.all``."""
    n_selection = len(folds.selection)
    sizes = [[len(result.panel) for result in row] for row in grid[:n_selection]]
    return OutOfFoldPredictions(
        cohort.outcome,
        _stack_results(cohort, folds.selection, grid[:n_selection]),
        _stack_results(cohort, [folds.holdout], grid[n_selection:]) if folds.holdout else None,
        np.mean(sizes, axis=0),
    )


def _stack_results(cohort: StudyCohort, folds: list[Fold], grid: ResultGrid) -> Predictions:
    samples, sample = np.unique(np.concatenate([fold.test for fold in folds]), return_inverse=True)
    sizes, y = [len(fold.test) for fold in folds], folds[0].y
    tests = TestIndex(
        y=y[samples],
        strata=cohort.get_strata(y)[samples],
        patients=cohort.patients.sampling_units[samples],
        split_groups=cohort.patients.split_groups[samples],
        sample=sample,
        fold=np.repeat(np.arange(len(folds)), sizes),
        is_cross_validated=bool(np.isin(folds[0].train, samples).any()),
        seed=cohort.seed,
    )
    offsets = np.array([[result.offset for result in row] for row in grid])
    return Predictions(
        tests,
        scores=np.hstack([[result.scores for result in row] for row in grid]),
        called=np.hstack([[result.called for result in row] for row in grid]),
        offsets=offsets.swapaxes(0, 1).repeat(sizes, axis=1) if folds[0].needs_offsets else None,
    )

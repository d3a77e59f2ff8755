"""The calls, probabilities and ranks from which classification metrics are computed."""

from collections.abc import Iterator
from functools import cached_property

import attrs
import numpy as np
from scipy.special import expit

from fuzzyplug.arrays import Bools, Floats, Ints, Labels
from fuzzyplug.evaluation.intervals import MetricValue
from fuzzyplug.evaluation.scored import ScoredPredictions, compute_midranks
from fuzzyplug.outcomes.classification.calibration import cross_fit_decisions, fit_decision
from fuzzyplug.outcomes.classification.decision import Decision
from fuzzyplug.outcomes.classification.objective import Objective

TIE_DECIMALS = 10  # log odds that agree to this many decimals are ties


@attrs.frozen(eq=False, slots=False, kw_only=True)
class ScoredCalls(ScoredPredictions):
    """`ScoredPredictions` whose ``y`` are indices into ``classes``."""

    classes: Labels
    objective: Objective

    @cached_property
    def class_sizes(self) -> Floats:
        """The number of called samples in each class."""
        return np.asarray(np.bincount(self.y, self.weights, len(self.classes)), float)

    @cached_property
    def calls(self) -> Ints:
        """Each row's predicted class code."""
        if self.calibration is None and self.objective.target is None:  # no decision is needed
            scores, pipelines = self.predictions.scores, self.rows_by_pipeline
            return np.concatenate([scores[p].argmax(axis=1)[rows] for p, rows in pipelines])
        calls = np.empty(len(self.sample), dtype=np.intp)
        for rows, decision, scores in self._iterate_decisions():
            calls[rows] = decision.predict(scores)
        return calls

    @cached_property
    def log_odds(self) -> Floats:
        """Classes x rows: the log odds of each class against the rest."""
        log_odds = np.empty((len(self.classes), len(self.sample)))
        for rows, decision, scores in self._iterate_decisions():
            log_odds[:, rows] = decision.compute_log_odds(scores).T
        return log_odds

    @cached_property
    def ranks(self) -> Floats:
        """Classes x rows: the midrank of the log odds among the same pipeline's tests.

        Ranks put the pipelines on one scale. They use one decision for all of a pipeline's tests,
        since cross-fitted decisions would reorder them.
        """
        predictions, ranks = self.predictions, []
        for pipeline, rows in self.rows_by_pipeline:
            scores = predictions.scores[pipeline, rows]
            if predictions.offsets is not None:
                scores = scores - predictions.offsets[pipeline, rows]
            decision = self.calibration or fit_decision(predictions, pipeline, Objective())
            log_odds = np.round(decision.compute_log_odds(scores).T, TIE_DECIMALS)
            ranks.append([compute_midranks(values, np.ones(len(rows))) for values in log_odds])
        return np.hstack(ranks)

    def compute_balanced_mean(
        self, values: Floats | Bools, priors: list[float] | None = None
    ) -> MetricValue:
        """Average the class means of ``values`` by ``priors``, which are equal by default."""
        means = [self.compute_mean(values, self.y == code) for code in range(len(self.classes))]
        return MetricValue.average(means, priors)

    def compute_selection_score(self) -> tuple[MetricValue, Bools]:
        """Return the AUC, or the mean of the accuracy and the true class's probability."""
        if self.metric == "auc":
            return super().compute_selection_score()
        is_correct = self.calls == self.y
        smoothed = (is_correct + expit(self.log_odds[self.y, np.arange(len(self.y))])) / 2
        average = self.compute_mean if self.metric == "accuracy" else self.compute_balanced_mean
        return average(smoothed), self.tests.sum_by_sample(self.sample, ~is_correct) > 0

    def get_subset_metric(self) -> tuple[str, str]:
        """A subgroup of a single class reports that class's recall."""
        is_single_class = np.count_nonzero(self.class_sizes) < 2
        return ("recall", "accuracy") if is_single_class else (self.metric, self.metric)

    def _iterate_decisions(self) -> Iterator[tuple[Ints, Decision, Floats]]:
        """Yield the rows that share a decision, with that decision and their scores."""
        start = 0
        for pipeline, rows in self.rows_by_pipeline:
            scores = self.predictions.scores[pipeline, rows]
            if self.calibration is not None:
                yield start + np.arange(len(rows)), self.calibration, scores
            else:
                folds = self.tests.calibration_fold[self.tests.sample[rows]]
                decisions = cross_fit_decisions(self.predictions, pipeline, self.objective)
                for fold, decision in enumerate(decisions):
                    yield start + np.flatnonzero(folds == fold), decision, scores[folds == fold]
            start += len(rows)

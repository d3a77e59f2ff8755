"""Model selection, and the correction of its optimism.

The correction follows the bootstrap bias correction of Tsamardinos et al. (2018): resample the
patients, select on the in-bag ones and score on the out-of-bag ones, without refitting. Here a
resample's deviation from the full sample is also scaled by the variance inflation.
"""

from collections.abc import Callable
from typing import Self

import attrs
import numpy as np

from fuzzyplug.arrays import Bools, Floats, Ints
from fuzzyplug.errors import DataError
from fuzzyplug.evaluation.predictions import Predictions, TestIndex
from fuzzyplug.evaluation.scored import ScoredPredictions

# A panel of the outcome's `full_panel_size` must gain one point. Beyond twice that size a panel is
# not short anyway, and further genes carry no penalty.
FULL_PANEL_PENALTY, MAX_PENALIZED_PANELS = 0.01, 2
# A very small panel is fragile when a gene is missing or measured differently, so each halving
# below ten genes must gain two points.
SMALL_PANEL_SIZE, HALVING_PENALTY = 10, 0.02
MAX_SHORT_PANEL_SIZE = 30  # what a qPCR plate or a small targeted assay measures
NO_CALL_PENALTY = 0.5  # half that of an error; otherwise a pipeline could win by not calling
TIE_TOLERANCE = 1e-9
# The selection hardly varies in a large study, so fewer resamples do. Each sample is still
# out of bag in about 70.
MIN_RESAMPLE_COUNT, MAX_RESAMPLE_COUNT, MAX_DRAW_COUNT = 200, 1000, 1_000_000


def compute_size_penalty(n_genes: Floats, full_panel_size: int) -> Floats:
    """Return the selection score that a panel of each size must gain."""
    panels = np.minimum(n_genes / full_panel_size, MAX_PENALIZED_PANELS)
    halvings = np.log2(SMALL_PANEL_SIZE / np.clip(n_genes, 1, SMALL_PANEL_SIZE))
    return np.asarray(FULL_PANEL_PENALTY * panels + HALVING_PENALTY * halvings)


@attrs.frozen(eq=False)
class Selector:
    """The candidate ``pipelines``, by increasing ``n_genes``. Matrices are samples x pipelines."""

    predictions: Predictions
    scored: list[ScoredPredictions]
    pipelines: Ints
    n_genes: Floats
    penalized_scores: Floats
    influence: Floats
    errors: Bools

    @classmethod
    def from_predictions(
        cls,
        predictions: Predictions,
        score_pipeline: Callable[[int], ScoredPredictions],
        n_genes: Floats,
        full_panel_size: int,
        candidates: Ints | None = None,
    ) -> Self:
        """Score the ``candidates`` (by default all pipelines), whose panels have ``n_genes``."""
        pipelines = find_candidates(predictions, candidates)
        pipelines = pipelines[np.argsort(n_genes[pipelines], kind="stable")]
        called = predictions.called[pipelines]
        withheld = called.any(axis=0) & ~called  # calls that another pipeline could make
        scored = [score_pipeline(pipeline) for pipeline in pipelines.tolist()]
        scores, errors = zip(*(item.compute_selection_score() for item in scored), strict=True)
        penalty = compute_size_penalty(n_genes[pipelines], full_panel_size)
        penalty += NO_CALL_PENALTY * withheld.mean(axis=1)
        penalized = np.nan_to_num([score.value for score in scores]) - penalty
        influence = np.column_stack([score.influence for score in scores])
        is_large = n_genes[pipelines] > full_panel_size
        return cls(
            predictions,
            scored,
            pipelines,
            n_genes[pipelines],
            penalized - is_large * _compute_paired_errors(penalized, influence, ~is_large),
            influence,
            np.column_stack(errors) | withheld.any(axis=1),
        )

    def select(self) -> int:
        """Return the pipeline with the highest penalized score."""
        return int(self.pipelines[self._find_best(np.ones((1, len(self.influence))), 1)[0]])

    def compute_weights(self) -> Floats:
        """Return pipelines x samples: the selection frequency when a sample is out of bag."""
        tests, best = self.predictions.tests, self.select()
        scored = self.scored[self.pipelines.tolist().index(best)]
        inflation = scored.compute_variance_inflation(scored.compute().value)
        counts = resample_patients(tests)
        selected = self.pipelines[self._find_best(counts, inflation)]
        weights = np.zeros((len(self.predictions.scores), len(tests.y)))
        for pipeline in np.unique(selected):
            weights[pipeline] = (counts[selected == pipeline] == 0).sum(axis=0)
        weights[best, weights.sum(axis=0) == 0] = 1  # a stratum's only patient is always in bag
        return np.asarray(weights / weights.sum(axis=0))

    def _find_best(self, counts: Floats, inflation: float) -> Ints:
        """Return the best candidate's index for each row of ``counts`` (resamples x samples)."""
        scores = self.penalized_scores + inflation * (counts - 1) @ self.influence
        # No panel is selected over a smaller one that makes no error on the in-bag samples.
        is_perfect = counts @ self.errors == 0
        sufficient_size = np.where(is_perfect, self.n_genes, np.inf).min(axis=1, keepdims=True)
        scores[self.n_genes > sufficient_size] = -np.inf
        is_best = scores >= scores.max(axis=1, keepdims=True) - TIE_TOLERANCE
        return np.asarray(is_best.argmax(axis=1))


def _compute_paired_errors(scores: Floats, influence: Floats, is_eligible: Bools) -> Floats:
    """Return the standard error of each score's difference from the best eligible one.

    A large panel must exceed the best smaller one by this much: the one-standard-error rule.
    """
    if not is_eligible.any():
        return np.zeros(len(scores))
    best = np.where(is_eligible, scores, -np.inf).argmax()
    return np.asarray(np.linalg.norm(influence - influence[:, [best]], axis=0))


def find_candidates(predictions: Predictions, candidates: Ints | None) -> Ints:
    """Return those of the ``candidates`` (by default all pipelines) that made any call."""
    pipelines = np.arange(len(predictions.scores)) if candidates is None else np.asarray(candidates)
    pipelines = pipelines[predictions.called[pipelines].any(axis=1)]
    if not len(pipelines):
        raise DataError("No tested sample got a call, so there is nothing to score.")
    return pipelines


def resample_patients(tests: TestIndex) -> Floats:
    """Return resamples x samples: the bootstrap count of each sample's split group.

    The draw is stratified. Groups with samples in several strata form a stratum of their own.
    """
    rng = np.random.default_rng(tests.seed)
    _, first, patient = np.unique(tests.split_groups, return_index=True, return_inverse=True)
    strata = tests.strata[first]
    strata[patient[tests.strata != strata[patient]]] = -1
    n_resamples = np.clip(MAX_DRAW_COUNT // len(tests.y), MIN_RESAMPLE_COUNT, MAX_RESAMPLE_COUNT)
    counts = np.empty((n_resamples, len(first)))
    for stratum in np.unique(strata):
        size = (strata == stratum).sum()
        counts[:, strata == stratum] = rng.multinomial(size, np.full(size, 1 / size), n_resamples)
    return counts[:, patient]

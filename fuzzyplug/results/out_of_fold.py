"""The out-of-fold predictions of a study's pipelines, and the estimates that follow from them."""

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.evaluation.estimate import Estimate
from fuzzyplug.evaluation.predictions import Predictions
from fuzzyplug.evaluation.selection import MAX_SHORT_PANEL_SIZE, Selector, find_candidates
from fuzzyplug.outcomes.protocol import Calibration, Outcome


@attrs.frozen(eq=False)
class OutOfFoldPredictions:
    """Model selection and calibration use the predictions ``selection`` alone.

    ``holdout`` has those for the samples that the validator reserved for a single test.
    ``n_genes`` has each pipeline's mean panel size. ``candidates`` default to all pipelines.
    """

    outcome: Outcome
    selection: Predictions
    holdout: Predictions | None
    n_genes: Floats

    @property
    def testing(self) -> Predictions:
        """The predictions that the estimate comes from."""
        return self.holdout or self.selection

    def select_pipeline(self, candidates: Ints | None = None) -> int:
        return self._build_selector(candidates).select()

    def find_short_pipelines(self) -> Ints:
        """Return the pipelines that made calls with at most `MAX_SHORT_PANEL_SIZE` genes."""
        return np.flatnonzero((self.n_genes <= MAX_SHORT_PANEL_SIZE) & self.selection.called.any(1))

    def calibrate(self, pipeline: int) -> Calibration:
        return self.outcome.calibrate(self.selection, pipeline)

    def estimate(self, candidates: Ints | None = None) -> Estimate:
        """Estimate the performance of selecting among ``candidates``, and refitting."""
        outcome, calibration = self.outcome, None
        if self.holdout is not None:
            selected = self.select_pipeline(candidates)
            find_candidates(self.holdout, np.array([selected]))
            weights, calibration = self.holdout.get_mask(selected), self.calibrate(selected)
        elif len(pipelines := find_candidates(self.selection, candidates)) == 1:
            weights = self.selection.get_mask(int(pipelines[0]))
        else:
            weights = self._build_selector(pipelines).compute_weights()
        return outcome.estimate(outcome.score(self.testing, weights, calibration))

    def build_score_table(self, selected: int) -> pd.DataFrame:
        """Return each pipeline's uncorrected scores, and the primary metric's standard error."""
        rows = []
        for pipeline in range(len(self.n_genes)):
            scored = self.outcome.score(self.selection, self.selection.get_mask(pipeline))
            statistics = {name: scored.compute(name) for name in self.outcome.table_metrics}
            primary = statistics[self.outcome.metric]
            inflation = scored.compute_interval_inflation(primary.value)
            error = (inflation * primary.compute_variance(scored.tests)) ** 0.5
            rows.append({k: v.value for k, v in statistics.items()} | {"standard_error": error})
        table = pd.DataFrame(rows).round(12)
        return table.assign(mean_genes=self.n_genes.round(1), chosen=table.index == selected)

    def build_sample_table(self, pipeline: int, metadata: pd.DataFrame) -> pd.DataFrame:
        """Return a pipeline's result for each tested sample, around the columns ``metadata``."""
        calibration = self.calibrate(pipeline) if self.holdout else None
        tables = self.outcome.build_sample_table(self.testing, pipeline, calibration)
        leading, trailing = (table.set_axis(metadata.index) for table in tables)
        return pd.concat([leading, metadata, trailing], axis=1)

    def _build_selector(self, candidates: Ints | None) -> Selector:
        return Selector.from_predictions(
            self.selection,
            lambda pipeline: self.outcome.score_for_selection(self.selection, pipeline),
            self.n_genes,
            self.outcome.full_panel_size,
            candidates,
        )

"""Weighted predictions, and the metrics that are computed from them."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np

from fuzzyplug.arrays import Bools, Floats, Ints, Labels
from fuzzyplug.evaluation.intervals import Interval, MetricValue, compute_proportion_interval
from fuzzyplug.evaluation.predictions import Predictions, TestIndex

# The refitted model is none of the models that cross-validation tested. Without this factor on
# the variance, simulated 95% intervals covered its true score in only about 90% of studies.
REFIT_INFLATION = 1.5
# A misranked patient costs the AUC about half of what an error costs the accuracy, so its
# effective sample size is larger by this factor.
AUC_SIZE_FACTOR = 2


@attrs.frozen
class Metric:
    """A performance measure.

    Attributes
    ----------
    compute, get_chance
        Functions of `ScoredPredictions`: the value, and that of a model without information.
    perfect
        The best possible value, which also gives the metric's direction.
    inflation
        A further factor on the variance in cross-validation.
    """

    compute: Callable[[Any], MetricValue]
    get_chance: Callable[[Any], float] = lambda scored: np.nan
    perfect: float = 1.0
    compute_interval: Callable[[MetricValue, float], Interval] = compute_proportion_interval
    inflation: float = 1.0


@attrs.frozen(eq=False, slots=False)
class ScoredPredictions:
    """A weighted row for each called test of each pipeline. Each outcome type has a subclass.

    Attributes
    ----------
    pipeline_weights
        Pipelines x samples: the weight of each pipeline's prediction for a sample.
    metrics, metric
        The metrics that can be reported, and the name of the primary one.
    calibration
        The model's calibration, for an external cohort. If None, it is cross-fitted.
    """

    predictions: Predictions
    pipeline_weights: Floats
    metrics: Mapping[str, Metric]
    metric: str
    calibration: Any = None

    def subset(self, samples: Bools) -> Self:
        """Return the rows of ``samples``, under the same calibration."""
        return attrs.evolve(self, pipeline_weights=self.pipeline_weights * samples)

    @property
    def tests(self) -> TestIndex:
        return self.predictions.tests

    @cached_property
    def rows_by_pipeline(self) -> list[tuple[int, Ints]]:
        """Each pipeline that has weight, with the indices of its tests that are rows."""
        has_weight = self.pipeline_weights.sum(axis=0)[self.tests.sample] > 0
        pipelines = np.flatnonzero(self.pipeline_weights.any(axis=1)).tolist()
        return [(p, np.flatnonzero(self.predictions.called[p] & has_weight)) for p in pipelines]

    @cached_property
    def sample(self) -> Ints:
        """Each row's sample."""
        return np.concatenate([self.tests.sample[rows] for _, rows in self.rows_by_pipeline])

    @cached_property
    def y(self) -> Labels:
        """Each row's observed outcome."""
        return np.asarray(self.tests.y[self.sample])

    @cached_property
    def weights(self) -> Floats:
        """Each row's weight. A sample's rows sum to 1, unless some pipeline gives it no call."""
        of_tests, sample = self.predictions.weights, self.tests.sample
        return np.concatenate(
            [
                of_tests[pipeline, rows] * self.pipeline_weights[pipeline, sample[rows]]
                for pipeline, rows in self.rows_by_pipeline
            ]
        )

    def compute(self, metric: str | None = None) -> MetricValue:
        """Compute ``metric``, by default the primary one."""
        return self.metrics[metric or self.metric].compute(self)

    def compute_selection_score(self) -> tuple[MetricValue, Bools]:
        """Return the score that selects a pipeline, and the samples that make it imperfect."""
        score = self.compute()
        return score, np.full(len(self.tests.y), not score.value > 1 - 1e-9)

    def get_subset_metric(self) -> tuple[str, str]:
        """Return the label and the name of the metric to report for these rows as a subgroup."""
        return self.metric, self.metric

    def compute_mean(
        self, values: Floats | Bools, mask: Bools | None = None, weights: Floats | None = None
    ) -> MetricValue:
        """Average one value per row over the rows in ``mask``, by default with `weights`."""
        weights = self.weights if weights is None else weights
        rows = slice(None) if mask is None else np.flatnonzero(mask)
        sample, weights, values = self.sample[rows], weights[rows], values[rows]
        if not (total := weights.sum()):
            return MetricValue.undefined(self.tests)
        mean = float(weights @ values / total)
        influence = self.tests.sum_by_sample(sample, weights * (values - mean)) / total
        by_patient = np.bincount(self.tests.patient_codes[sample], weights)
        effective_size = np.minimum(total**2 / (by_patient @ by_patient), total)
        return MetricValue(mean, influence, float(effective_size))

    def compute_auc(self, ranks: Floats, is_case: Bools, weights: Floats) -> MetricValue:
        """Return the area under the ROC curve, with DeLong's influence function."""
        if not (weights[is_case].any() and weights[~is_case].any()):
            return MetricValue.undefined(self.tests)
        below, above = (compute_midranks(ranks, weights * mask) for mask in (~is_case, is_case))
        cases = self.compute_mean(below, is_case, weights)
        controls = self.compute_mean(1 - above, ~is_case, weights)
        size = AUC_SIZE_FACTOR * MetricValue.average([cases, controls]).effective_size
        return MetricValue(cases.value, cases.influence + controls.influence, size)

    def compute_variance_inflation(self, value: float) -> float:
        """Return the factor on a cross-validated score's variance: 2 at chance, 1 if perfect.

        Each test sample also trains the models that test the others, so the noise of a pair of
        samples counts twice. At chance, the score is all noise.
        """
        if not self.tests.is_cross_validated or np.isnan(value):
            return 1.0
        record = self.metrics[self.metric]
        return 1 + min((record.perfect - value) / (record.perfect - record.get_chance(self)), 1)

    def compute_interval_inflation(self, value: float) -> float:
        """Return the factor on the sampling variance in a confidence interval."""
        refit = REFIT_INFLATION if self.tests.is_cross_validated else 1.0
        return refit * self.compute_variance_inflation(value)

    def summarize(
        self, metric: str, inflation: float, statistic: MetricValue | None = None
    ) -> tuple[float, float, float]:
        """Return the value and confidence limits of ``metric``, or of ``statistic`` as such."""
        record, statistic = self.metrics[metric], statistic or self.compute(metric)
        inflation *= record.inflation if self.tests.is_cross_validated else 1
        variance = inflation * statistic.compute_variance(self.tests)
        low, high = record.compute_interval(statistic, variance)
        return round(statistic.value, 12), round(low, 12), round(high, 12)


def compute_midranks(values: Floats, weights: Floats) -> Floats:
    """Return the fraction of the weight below each value. A tie counts half."""
    _, level = np.unique(values, return_inverse=True)
    level_weights = np.bincount(level, weights) / weights.sum()
    return np.asarray((level_weights.cumsum() - level_weights / 2)[level])

"""Survival metrics. Those at the horizon use inverse probability of censoring weights."""

from functools import cached_property

import attrs
import numpy as np

from fuzzyplug.arrays import Bools, Floats
from fuzzyplug.evaluation.intervals import MetricValue, compute_t_interval
from fuzzyplug.evaluation.scored import Metric, compute_midranks
from fuzzyplug.evaluation.survival.concordance import count_concordant_pairs
from fuzzyplug.evaluation.survival.cox import fit_cox
from fuzzyplug.evaluation.survival.kaplan_meier import compute_censoring_weights
from fuzzyplug.outcomes.single_score import ScoredValues

# Under the null hypothesis the concordance has a variance of about 1 / (12 events), which is that
# of a proportion of this many trials per event.
TRIALS_PER_EVENT = 3


@attrs.frozen(eq=False, slots=False, kw_only=True)
class ScoredRisks(ScoredValues):
    """`ScoredPredictions` whose ``y`` has the fields ``time`` and ``event``."""

    @cached_property
    def ranks(self) -> Floats:
        """Each row's midrank among the risks of its pipeline, which puts pipelines on one scale."""
        predictions, ranks = self.predictions, []
        for pipeline, rows in self.rows_by_pipeline:
            risk = predictions.scores[pipeline, rows, 0]
            if predictions.offsets is not None:
                risk = risk - predictions.offsets[pipeline, rows, 0]
            ranks.append(compute_midranks(risk, np.ones(len(rows))))
        return np.concatenate(ranks)

    @cached_property
    def is_case(self) -> Bools:
        """The rows with an event by the horizon."""
        return np.asarray(self.y["event"] & (self.y["time"] <= self.outcome.horizon))

    @cached_property
    def horizon_weights(self) -> Floats:
        """The row weights for the status at the horizon; all 0 if nobody is followed past it."""
        time, horizon = self.y["time"], self.outcome.horizon
        weights = compute_censoring_weights(time, self.y["event"], self.weights, horizon)
        return np.asarray(self.weights * weights * (time.max() > horizon))


def compute_concordance(scored: ScoredRisks) -> MetricValue:
    """Return Harrell's C, with the influence function of the infinitesimal jackknife."""
    time, event, weights = scored.y["time"], scored.y["event"], scored.weights
    concordant, comparable = count_concordant_pairs(time, event, scored.ranks, weights)
    if (total := comparable.sum()) < 1e-9:
        return MetricValue.undefined(scored.tests)
    value = float(np.clip(concordant.sum() / total, 0, 1))
    influence = scored.tests.sum_by_sample(scored.sample, concordant - value * comparable)
    size = TRIALS_PER_EVENT * scored.compute_mean(event, event).effective_size
    return MetricValue(value, 2 * influence / total, size)


def compute_horizon_auc(scored: ScoredRisks) -> MetricValue:
    """Return the cumulative/dynamic AUC at the horizon (Uno et al., 2007)."""
    return scored.compute_auc(scored.ranks, scored.is_case, scored.horizon_weights)


def compute_brier_score(scored: ScoredRisks) -> MetricValue:
    """Return the mean squared error of the event probability at the horizon (Graf et al., 1999)."""
    errors = (1 - scored.calls["survival"] - scored.is_case) ** 2
    return scored.compute_mean(errors, weights=scored.horizon_weights)


def compute_calibration_slope(scored: ScoredRisks) -> MetricValue:
    """Return the Cox coefficient of the calibrated predictor, which is 1 if it is calibrated."""
    tests, totals = scored.tests, scored.tests.sum_by_sample(scored.sample, scored.weights)
    samples = np.flatnonzero(totals)
    sums = tests.sum_by_sample(scored.sample, scored.weights * scored.calls["predictor"])
    y, predictor = tests.y[samples], sums[samples] / totals[samples]
    coefficients, covariance = fit_cox(predictor[:, None], y["time"], y["event"])
    if not covariance[0, 0] > 0:
        return MetricValue.undefined(tests)
    # The model-based variance, spread evenly over the samples.
    influence = (totals > 0) * np.sqrt(covariance[0, 0] / len(samples))
    return MetricValue(float(coefficients[0]), influence, float(y["event"].sum()))


def compute_calibration_intercept(scored: ScoredRisks) -> MetricValue:
    """Return the log of the observed over the mean predicted event probability at the horizon."""
    observed = scored.compute_mean(scored.is_case, weights=scored.horizon_weights)
    expected = scored.compute_mean(1 - scored.calls["survival"])
    if not (observed.value > 0 and expected.value > 0):
        return MetricValue.undefined(scored.tests)
    influence = observed.influence / observed.value - expected.influence / expected.value
    return MetricValue(np.log(observed.value / expected.value), influence, observed.effective_size)


METRICS = {
    "concordance": Metric(compute_concordance, lambda scored: 0.5),
    "auc": Metric(compute_horizon_auc, lambda scored: 0.5),
    "brier": Metric(compute_brier_score, perfect=0.0, compute_interval=compute_t_interval),
    "calibration_slope": Metric(compute_calibration_slope, compute_interval=compute_t_interval),
    "calibration_intercept": Metric(
        compute_calibration_intercept, compute_interval=compute_t_interval
    ),
}

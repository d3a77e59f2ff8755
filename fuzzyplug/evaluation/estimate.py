"""A performance estimate with its confidence interval, and paired comparisons of estimates."""

from functools import cached_property
from typing import Any, NamedTuple, Self

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Labels
from fuzzyplug.evaluation.intervals import (
    MetricValue,
    compute_proportion_interval,
    compute_t_interval,
)
from fuzzyplug.evaluation.scored import REFIT_INFLATION, ScoredPredictions

INTERVAL_COLUMNS = ["value", "low", "high"]


@attrs.frozen(slots=False)
class Estimate[Scored: ScoredPredictions = Any]:
    """The expected performance on new patients, corrected for model selection.

    Attributes
    ----------
    value, low, high
        The estimate of ``metric``, and its 95% confidence interval.
    chance
        The score of a model without information.
    uncalled
        The fraction of samples that got no call, and are excluded from the metrics.
    """

    metric: str
    value: float
    low: float
    high: float
    chance: float
    uncalled: float
    interval_inflation: float = attrs.field(repr=False)
    scored: Scored = attrs.field(repr=False, eq=False)

    @classmethod
    def from_scored(cls, scored: Scored) -> Self:
        """Estimate the primary metric. Tables are computed when they are first read."""
        tests, statistic = scored.tests, scored.compute()
        inflation = scored.compute_interval_inflation(statistic.value)
        called = np.array([tests.sum_by_sample(tests.sample, c) for c in scored.predictions.called])
        call_rate = (scored.pipeline_weights * called).sum(axis=0) / np.bincount(tests.sample)
        return cls(
            scored.metric,
            *scored.summarize(scored.metric, inflation, statistic),
            chance=round(scored.metrics[scored.metric].get_chance(scored), 12),
            uncalled=abs(round(1 - float(call_rate.mean()), 12)),
            interval_inflation=inflation,
            scored=scored,
        )

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """Each metric's ``value``, ``low`` and ``high``; NaN where it is undefined."""
        scored = self.scored
        rows = {name: scored.summarize(name, self.interval_inflation) for name in scored.metrics}
        return pd.DataFrame(rows, INTERVAL_COLUMNS).T.rename_axis("metric")

    @property
    def cautions(self) -> tuple[str, ...]:
        """Warnings about the estimate."""
        return ()

    def to_dict(self) -> dict[str, Any]:
        """Return the estimate as plain data, with None for NaN."""
        names = ("value", "low", "high", "chance", "uncalled")
        values = replace_nan(pd.Series({name: getattr(self, name) for name in names}))
        metrics = replace_nan(self.metrics).to_dict("index")
        return {"metric": self.metric, **values.to_dict(), "metrics": metrics}


class Comparison(NamedTuple):
    """The baseline's ``value``, and the ``difference`` (model minus baseline) with its interval."""

    value: float
    difference: float
    low: float
    high: float


def compare_estimates(model: Estimate, baseline: Estimate, metric: str | None = None) -> Comparison:
    """Compare two estimates paired by patient, by default in the metric of ``model``."""
    scored, metric = model.scored, metric or model.metric
    if not np.array_equal(scored.tests.y, baseline.scored.tests.y):
        raise ValueError("A paired comparison needs estimates from the same samples.")
    first, second = scored.compute(metric), baseline.scored.compute(metric)
    size = min(first.effective_size, second.effective_size)
    difference = MetricValue(first.value - second.value, first.influence - second.influence, size)
    # One pseudo-patient on whom the two disagree, so that full agreement is not certainty.
    variance = difference.compute_variance(scored.tests) + 1 / size**2
    # A difference depends on the samples that the models are unsure of, like a score at chance.
    inflation = 2 * REFIT_INFLATION if scored.tests.is_cross_validated else 1
    bound = 1 if scored.metrics[metric].compute_interval is compute_proportion_interval else np.inf
    limits = np.clip(compute_t_interval(difference, inflation * variance), -bound, bound)
    return Comparison(*np.round([second.value, difference.value, *limits], 12).tolist())


def estimate_by_cohort(estimate: Estimate, cohorts: Labels) -> pd.DataFrame:
    """Return ``metric``, ``value``, ``low``, ``high`` and the called samples ``n`` by cohort."""
    tests, rows = estimate.scored.tests, {}
    codes, names = pd.factorize(np.asarray(cohorts, dtype=object), sort=True)
    for code, name in enumerate(names):
        scored = estimate.scored.subset(codes == code)
        label, metric = scored.get_subset_metric()
        # A cohort that is held out as a whole trains none of the models that test it.
        is_cross_validated = np.ptp(tests.fold[codes[tests.sample] == code]) > 0
        summary = scored.summarize(metric, estimate.interval_inflation if is_cross_validated else 1)
        rows[name] = (label, *summary, round(scored.weights.sum()))
    table = pd.DataFrame.from_dict(rows, "index", columns=["metric", *INTERVAL_COLUMNS, "n"])
    return table.rename_axis("cohort")


def replace_nan(table: Any) -> Any:
    """Return a Series or DataFrame with None for NaN, as JSON needs."""
    return table.astype(object).where(table.notna(), None)

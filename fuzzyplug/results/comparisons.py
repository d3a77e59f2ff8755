"""Paired comparisons of a model with its comparators, in a study or in a validation cohort."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from fuzzyplug.evaluation.estimate import Comparison, Estimate, compare_estimates


class Comparator(NamedTuple):
    """Without ``has_calls`` there is only a score, which can discriminate but makes no call."""

    estimate: Estimate
    has_calls: bool = True

    def get_metric_names(self, discrimination: str) -> list[str]:
        """Return the metrics that are defined for it."""
        names = self.estimate.scored.metrics
        return [name for name in names if self.has_calls or name in (discrimination, "auc")]


def build_comparison_table(
    model: Comparator, comparators: Mapping[str, Comparator], discrimination: str
) -> pd.DataFrame:
    """Return each comparator's score, and the paired difference: ``model`` minus the comparator.

    The columns ``value``, ``difference``, ``low`` and ``high`` are in the primary metric. Those
    that start with the name ``discrimination`` are in that metric.
    """
    prefixed = [discrimination, *(f"{discrimination}_{name}" for name in Comparison._fields[1:])]
    rows = [
        _compare(model, item, model.estimate.metric, discrimination)
        + _compare(model, item, discrimination, discrimination)
        for item in comparators.values()
    ]
    index = pd.Index(list(comparators), name="compared with")
    table = pd.DataFrame(rows, index, [*Comparison._fields, *prefixed], float)
    if "auc" not in table and "auc" in model.estimate.scored.metrics:
        table["auc"] = [item.estimate.scored.compute("auc").value for item in comparators.values()]
    return table


def _compare(model: Comparator, other: Comparator, metric: str, discrimination: str) -> Comparison:
    if metric not in other.get_metric_names(discrimination):
        return Comparison(*[np.nan] * 4)
    comparison = compare_estimates(model.estimate, other.estimate, metric)
    if other.estimate is model.estimate or metric not in model.get_metric_names(discrimination):
        return Comparison(comparison.value, *[np.nan] * 3)
    return comparison

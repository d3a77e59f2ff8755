"""Sentences and tables for a continuous target."""

from typing import Any

import pandas as pd

from fuzzyplug.evaluation.estimate import Estimate
from fuzzyplug.model.model import Model
from fuzzyplug.report import tables
from fuzzyplug.report.rules import build_score_rule_context
from fuzzyplug.report.views.base import AnyResult, OutcomeView
from fuzzyplug.results.findings import Findings
from fuzzyplug.results.formatting import format_significant

METRIC_DEFINITIONS = {
    "r2": "1 minus the mean squared error over the target's variance; 0 is no better than the mean",
    "mae": "mean absolute error, in the target's unit",
    "correlation": "Pearson's correlation of the predicted with the observed values",
    "coverage": "fraction of the observed values within their 90% prediction interval",
    "calibration_slope": "1 is ideal; below 1 the predictions are too extreme",
    "calibration_intercept": "mean of observed minus predicted, in the target's unit; 0 is ideal",
}
METRIC_TITLES = {
    "r2": "R squared",
    "mae": "Mean absolute error",
    "correlation": "Correlation",
    "coverage": "Interval coverage",
}
VALUE_TITLES = {"target": "observed", "prediction": "predicted", "residual": "residual"}


class RegressionView(OutcomeView):
    """See `OutcomeView`."""

    outcome_options = "its outcome with --target"

    def describe_outcome(self, model: Model) -> str:
        outcome: Any = model.outcome
        return str(outcome.target)

    def describe_distribution(self, result: Findings) -> str:
        assert result.data.target is not None
        statistics = result.data.target.agg(["mean", "std", "min", "max"])
        mean, std, low, high = map(format_significant, statistics)
        name = self.describe_outcome(result.model.model_)
        return f"{name}: mean {mean}, SD {std}, range {low} to {high}"

    def describe_metrics(self, estimate: Estimate, calibration: Any) -> list[str]:
        names = [name for name in ("r2", "mae", "correlation") if name != estimate.metric]
        return [
            f"{tables.format_metric_list(estimate, names)}.",
            _describe_intervals(estimate, calibration),
        ]

    def describe_calls(self, model: Model) -> list[str]:
        name = self.describe_outcome(model)
        return [f"The columns low and high are the 90% prediction interval of {name}."]

    def format_effects(self, panel: pd.DataFrame) -> pd.DataFrame:
        direction = panel["direction"].map({"up": "rises", "down": "falls"}) + " with the target"
        correlations = panel["correlation"].map("{:+.2f}".format)
        return pd.DataFrame({"direction": direction, "correlation": correlations})

    def build_context(self, result: AnyResult) -> dict[str, Any]:
        model, estimate = result.model.model_, result.estimate
        calls = result.samples if isinstance(result, Findings) else result.calls
        context = build_score_rule_context(model) | {"target": self.describe_outcome(model)}
        if estimate is None:
            return context
        return context | {
            "key_metrics": tables.format_key_metrics(estimate, METRIC_TITLES),
            "metrics": tables.build_metrics_table(estimate, METRIC_DEFINITIONS),
            "interpretation": _describe_intervals(estimate, model.calibration),
            "large_errors": _build_error_table(calls),
        }


def _describe_intervals(estimate: Estimate, calibration: Any) -> str:
    return (
        f"The 90% prediction interval is the prediction +/- "
        f"{format_significant(calibration.half_width)}; it covered "
        f"{estimate.metrics.loc['coverage', 'value']:.0%} of the test samples."
    )


def _build_error_table(calls: pd.DataFrame) -> pd.DataFrame:
    """Return the samples outside their prediction interval, by decreasing absolute residual."""
    errors = calls[(calls["target"] < calls["low"]) | (calls["target"] > calls["high"])]
    errors = errors.assign(residual=errors["target"] - errors["prediction"])
    errors = errors.sort_values("residual", key=abs, ascending=False, kind="stable")
    cells = errors[list(VALUE_TITLES)].map(format_significant, digits=4)
    return errors.filter(["cohort"]).join(cells.rename(columns=VALUE_TITLES)).reset_index()

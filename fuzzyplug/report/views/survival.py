"""Sentences and tables for a survival outcome."""

from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from fuzzyplug.errors import argument, format_count, format_list
from fuzzyplug.model.model import Model
from fuzzyplug.outcomes.survival.estimate import SurvivalEstimate
from fuzzyplug.report import tables
from fuzzyplug.report.rules import build_score_rule_context
from fuzzyplug.report.views.base import AnyResult, OutcomeView
from fuzzyplug.results.findings import Findings
from fuzzyplug.results.formatting import format_p_value
from fuzzyplug.results.survival import SurvivalAnalysis

METRIC_DEFINITIONS = {
    "concordance": "fraction of comparable pairs in which the higher risk has the earlier event",
    "auc": "probability that a patient with an event by {horizon} outranks one without an event",
    "brier": "mean squared error of the event probability by {horizon}; 0 is perfect",
    "calibration_slope": "1 is ideal; below 1 the predicted hazards are too extreme",
    "calibration_intercept": "log of observed over predicted events by {horizon}; 0 is ideal",
}
SIGNIFICANCE_LEVEL = 0.05  # of the test for proportional hazards
MAX_LISTED_COVARIATE_COUNT = 8


class SurvivalView(OutcomeView):
    """See `OutcomeView`."""

    outcome_options = "its outcome with --time and --event"

    def describe_outcome(self, model: Model) -> str:
        return "survival"

    def describe_distribution(self, result: Findings) -> str:
        """Count each patient once. With a holdout split, the analysis has the test set only."""
        counts = _describe_follow_up(_get_analysis(result), result.model.model_.outcome)
        return f"in the test set, {counts}" if result.validation.n_held_out else counts

    def describe_metrics(self, estimate: SurvivalEstimate, calibration: Any) -> list[str]:
        horizon = estimate.scored.outcome.format_time(estimate.horizon)
        if isnan(estimate.auc):
            return [
                f"The AUC at {horizon} is undefined: it needs events before and follow-up after."
            ]
        return [f"At {horizon}: {tables.format_metric_list(estimate, ['auc', 'brier'])}."]

    def describe_association(self, result: AnyResult) -> list[str]:
        if result.estimate is None:
            return []
        analysis = _get_analysis(result)
        ratios = analysis.hazard_ratios.dropna(subset="low")
        if ratios.empty:
            return []
        labels = _label_hazard_ratios(analysis)
        phrases = [
            f"{value:.2f} (95% CI {_format_ratio_interval(low, high)}) {labels[name]}"
            for name, value, low, high, *_ in ratios.itertuples()
        ]
        lines = [f"Hazard ratio per standard deviation of risk: {'; '.join(phrases)}."]
        if (p_value := ratios["proportional_hazards_p"].iloc[0]) < SIGNIFICANCE_LEVEL:
            lines.append(
                f"The hazards are not proportional (p = {format_p_value(p_value)}), so the hazard "
                "ratio is an average over the follow-up."
            )
        return lines

    def describe_coding(self, result: AnyResult) -> list[str]:
        lines = describe_event_coding(result)
        data, outcome = result.data, result.model.model_.outcome
        if data.time is not None and data.time_unit is None and outcome.time_unit is None:
            lines.append(f"The unit of the times is unknown; {argument('time_unit')} declares it.")
        return lines

    def describe_calls(self, model: Model) -> list[str]:
        outcome: Any = model.outcome
        return [
            "A higher risk means an earlier event. The column survival is the probability of no "
            f"event by {outcome.format_time(outcome.horizon)}."
        ]

    def format_effects(self, panel: pd.DataFrame) -> pd.DataFrame:
        direction = panel["direction"] + " in high risk"
        ratios = panel["hazard_ratio"].map("{:.2f}".format)
        return pd.DataFrame({"direction": direction, "HR per SD": ratios})

    def build_context(self, result: AnyResult) -> dict[str, Any]:
        model, estimate = result.model.model_, result.estimate
        outcome: Any = model.outcome
        calibration, horizon = model.calibration, outcome.format_time(outcome.horizon)
        centre = np.array([calibration.centre])
        context = build_score_rule_context(model) | {
            "horizon": horizon,
            "max_time": outcome.format_time(calibration.max_time),
            "hazard": calibration,
            "baseline_survival": calibration.compute_survival(centre, [outcome.horizon]).item(),
        }
        if estimate is None:
            return context
        analysis = _get_analysis(result)
        titles = {
            "concordance": "Harrell's C",
            "auc": f"AUC at {horizon}",
            "brier": "Brier score",
        }
        key_metrics = tables.format_key_metrics(estimate, titles)
        if not isnan((ratio := analysis.hazard_ratios.loc["unadjusted"])["low"]):
            interval = _format_ratio_interval(ratio["low"], ratio["high"])
            key_metrics.insert(2, ("Hazard ratio per SD", f"{ratio['value']:.2f}", interval))
        definitions = {k: text.format(horizon=horizon) for k, text in METRIC_DEFINITIONS.items()}
        return context | {
            "key_metrics": key_metrics,
            "metrics": tables.build_metrics_table(estimate, definitions),
            "association": self.describe_association(result),
            "coding": self.describe_coding(result),
            "follow_up": f"{format_count(len(analysis.patients), 'patient')}; "
            f"{_describe_follow_up(analysis, outcome)}",
            "risk_groups": _build_risk_group_table(analysis, outcome),
            "hazard_ratios": _build_hazard_ratio_table(analysis),
        }

    def build_tables(self, result: Findings) -> dict[str, pd.DataFrame]:
        ratios = _get_analysis(result).hazard_ratios.reset_index()
        return super().build_tables(result) | {"hazard-ratios": ratios}


def describe_event_coding(result: AnyResult) -> list[str]:
    """State each distinct coding of the status column; pooled cohorts may differ."""
    codings = [r.value for r in result.data.resolutions if r.fact == "event coding"]
    return [f"Event coding: {coding}." for coding in dict.fromkeys(codings)]


def _get_analysis(result: Any) -> SurvivalAnalysis:
    analysis: SurvivalAnalysis = result.survival
    return analysis


def _describe_follow_up(analysis: SurvivalAnalysis, outcome: Any) -> str:
    median = analysis.median_follow_up
    follow_up = "not reached" if isnan(median) else outcome.format_time(median)
    return f"{format_count(analysis.n_events, 'event')}, median follow-up {follow_up}"


def _label_hazard_ratios(analysis: SurvivalAnalysis) -> dict[str, str]:
    names = () if analysis.covariates is None else analysis.covariates.columns
    covariates = format_list(names, MAX_LISTED_COVARIATE_COUNT)
    return {"unadjusted": "unadjusted", "adjusted": f"adjusted for {covariates}"}


def _format_ratio_interval(low: float, high: float) -> str:
    return "-" if isnan(low) else f"{low:.2f} to {high:{'.2f' if high < 1000 else '.2g'}}"


def _build_hazard_ratio_table(analysis: SurvivalAnalysis) -> pd.DataFrame:
    labels = _label_hazard_ratios(analysis)
    rows = [
        (
            labels[name],
            f"{value:.2f}",
            _format_ratio_interval(low, high),
            *map(format_p_value, tests),
        )
        for name, value, low, high, *tests in analysis.hazard_ratios.itertuples()
    ]
    columns = ["Cox model", "hazard ratio per SD", "95% CI", "p", "proportional hazards, p"]
    return pd.DataFrame(rows, columns=columns)


def _build_risk_group_table(analysis: SurvivalAnalysis, outcome: Any) -> pd.DataFrame:
    """Return each group's Kaplan-Meier estimates. They do not extend past its follow-up."""
    rows = []
    for name, curve in analysis.curves.items():
        value, low, high = (curve.evaluate(outcome.horizon, k) for k in ("survival", "low", "high"))
        is_known = curve.time[-1] >= outcome.horizon or value == 0
        rows.append(
            (
                name,
                f"{curve.at_risk[0]:,.0f}",
                f"{curve.events.sum():,.0f}",
                "not reached" if isnan(curve.median) else outcome.format_time(curve.median),
                f"{value:.0%}" if is_known else "-",
                f"{low:.0%} to {high:.0%}" if is_known and low < high else "-",
            )
        )
    at_horizon = f"event-free at {outcome.format_time(outcome.horizon)}"
    columns = ["risk group", "patients", "events", "median time to event", at_horizon, "95% CI"]
    return pd.DataFrame(rows, columns=columns)

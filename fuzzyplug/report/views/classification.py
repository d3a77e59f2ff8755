"""Sentences and tables for class labels."""

from math import isnan
from typing import Any

import pandas as pd

from fuzzyplug.errors import format_count, format_list
from fuzzyplug.model.model import Model
from fuzzyplug.outcomes.classification.decision import Decision
from fuzzyplug.outcomes.classification.estimate import ClassificationEstimate
from fuzzyplug.report import statements, tables
from fuzzyplug.report.rules import build_rule_table, count_rule_decisions
from fuzzyplug.report.views.base import AnyResult, OutcomeView
from fuzzyplug.results.findings import SHORT_RULES, Findings
from fuzzyplug.results.formatting import (
    format_interval,
    format_metric,
    format_metric_name,
    format_percentage,
    format_significant,
    format_threshold,
)

METRIC_DEFINITIONS = {
    "sensitivity": "fraction of {positive} samples predicted as {positive}",
    "specificity": "fraction of the other samples not predicted as {positive}",
    "ppv": "fraction of {positive} predictions that are correct",
    "npv": "fraction of the other predictions whose true class is not {positive}",
    "auc": "area under the ROC curve; 1 is a perfect ranking, 0.5 is chance level",
    "brier": "mean squared error of the probabilities; 0 is perfect",
    "calibration_slope": "1 is ideal; below 1 the probabilities are overconfident",
    "calibration_intercept": "0 is ideal; above 0 the probabilities are too low for these samples",
    "accuracy": "fraction of all predictions that are correct",
    "balanced_accuracy": "recall averaged over the classes",
}
ONE_VS_REST_DEFINITIONS = {
    "sensitivity": "fraction of a class's samples that are classified correctly",
    "specificity": "fraction of the other samples not predicted as that class",
    "ppv": "fraction of the predictions of a class that are correct",
    "npv": "fraction of the other predictions whose true class is not that class",
}
BINARY_METRICS = ("sensitivity", "specificity", "ppv", "npv")
MAX_LISTED_RECALL_COUNT, MAX_LISTED_CLASS_COUNT = 8, 12


class ClassificationView(OutcomeView):
    """See `OutcomeView`."""

    outcome_options = "the label column with --label"

    def describe_outcome(self, model: Model) -> str:
        classes = model.classes
        return " vs. ".join(map(str, classes)) if len(classes) < 4 else f"{len(classes)} classes"

    def describe_task(self, model: Model) -> str:
        return f"classify {self.describe_outcome(model)}"

    def describe_distribution(self, result: Findings) -> str:
        assert result.data.labels is not None
        sizes = result.data.labels.value_counts()
        if len(sizes := sizes[sizes > 0]) > MAX_LISTED_CLASS_COUNT:
            return f"{len(sizes)} classes; the smallest has {sizes.min():,}"
        return ", ".join(f"{label}: {size:,}" for label, size in sizes.items())

    def describe_metrics(self, estimate: ClassificationEstimate, calibration: Any) -> list[str]:
        """State sensitivity, specificity, PPV and NPV (multiclass: the recalls), and the AUC."""
        if len(estimate.recall) < 2:
            return []
        auc = "" if isnan(estimate.auc) else f" AUC: {format_metric(estimate.auc, 'auc', 0)}."
        operating_point = _describe_operating_point(estimate, calibration)
        if estimate.positive is None:
            return [_describe_recall(estimate) + auc, operating_point]
        metrics = ", ".join(
            f"{format_metric_name(name)} {format_metric(value, name, 0)}"
            for name, value in estimate.metrics.loc[list(BINARY_METRICS), "value"].items()
        )
        return [f"With {estimate.positive} as the positive class: {metrics}.{auc}", operating_point]

    def describe_external_estimate(self, estimate: ClassificationEstimate) -> list[str]:
        n_correct = (estimate.recall * estimate.confusion.sum(axis=1)).sum()
        n_scored = estimate.confusion.to_numpy().sum()
        scope = f"on this cohort, with {n_correct:.0f} of {n_scored:.0f} correct"
        if len(estimate.recall) > 1:
            return statements.describe_estimate(estimate, scope)
        label, interval = estimate.recall.index[0], statements.describe_interval(estimate)
        return [
            f"Recall of {label} {scope}: {estimate.value:.1%} ({interval}).",
            "No other class was scored, so discrimination between classes cannot be assessed.",
        ]

    def format_effects(self, panel: pd.DataFrame) -> pd.DataFrame:
        """Use mean differences if the units allow no fold change."""
        effect = {"fold change": panel["fold_change"].map(_format_effect)}
        if panel["fold_change"].isna().all():
            effect = {
                "difference": ["+" * (d > 0) + _format_effect(d) for d in panel["difference"]]
            }
        direction = panel["direction"] + " in " + panel["class"].astype(str)
        return pd.DataFrame({"direction": direction, **effect})

    def build_context(self, result: AnyResult) -> dict[str, Any]:
        model, estimate = result.model.model_, result.estimate
        context: dict[str, Any] = {"n_classes": len(model.classes), "short_rules": None}
        if estimate is not None and len(estimate.recall) > 1:
            context |= _build_metrics_context(estimate, model.calibration)
        if not isinstance(result, Findings):
            return context | {
                "rules": build_rule_table(model, count_rule_decisions(model, result.calls)),
                "misclassified": _build_external_error_table(result.calls),
            }
        short = result.short_rules.model_ if result.short_rules else None
        return context | {
            "rules": build_rule_table(model, model.rule_usage),
            "short_rules": short and build_rule_table(short, short.rule_usage),
            "short_rules_performance": _describe_short_rules(result),
            "misclassified": _build_study_error_table(result),
        }

    def build_tables(self, result: Findings) -> dict[str, pd.DataFrame]:
        """With more than two classes, the one-vs-rest metrics follow the overall ones."""
        metrics, positive = result.metrics.reset_index(), result.estimate.positive
        is_global = metrics["metric"].isin(["accuracy", "balanced_accuracy"])
        metrics.insert(0, "class", pd.Series(positive, metrics.index, object).mask(is_global))
        if positive is None:
            by_class = result.estimate.by_class.reset_index().astype({"class": object})
            metrics = pd.concat([metrics, by_class], ignore_index=True)
        return {"metrics": metrics}


def _build_metrics_context(estimate: ClassificationEstimate, decision: Decision) -> dict[str, Any]:
    is_binary = estimate.positive is not None
    names = (*(BINARY_METRICS if is_binary else ("accuracy",)), "auc")
    titles = {name: format_metric_name(name, capitalize=True) for name in names}
    templates = METRIC_DEFINITIONS | ({} if is_binary else ONE_VS_REST_DEFINITIONS)
    definitions = {
        name: text.format(positive=estimate.positive) for name, text in templates.items()
    }
    return {
        "prevalence": estimate.prevalence or 0,
        "key_metrics": tables.format_key_metrics(estimate, titles),
        "interpretation": _interpret_metrics(estimate),
        "operating_point": _describe_operating_point(estimate, decision),
        "metrics": tables.build_metrics_table(estimate, definitions),
        "one_vs_rest": None if is_binary else _build_one_vs_rest_table(estimate),
    }


def _describe_recall(estimate: ClassificationEstimate) -> str:
    ascending = estimate.recall.sort_values(kind="stable")
    recalls = (
        f"{label} ({format_metric(value, 'recall', 0)})" for label, value in ascending.items()
    )
    return f"Recall by class, lowest first: {format_list(recalls, MAX_LISTED_RECALL_COUNT)}."


def _describe_operating_point(estimate: ClassificationEstimate, decision: Decision) -> str:
    """State the threshold, and the prevalence that probabilities and predictive values assume."""
    if estimate.positive is None:
        return "The most probable class is predicted. Probabilities assume equal class priors."
    objective, prevalence = estimate.scored.objective, estimate.prevalence or 0
    # Without a threshold the class with the higher score is predicted; tied scores give the prior.
    threshold = decision.prevalence or 0.5 if decision.threshold is None else decision.threshold
    metric = "sensitivity" if objective.sensitivity else "specificity"
    target = objective.target and f", set for a {metric} of {format_percentage(objective.target)}"
    assumption = f"and predictive values assume a prevalence of {format_percentage(prevalence)}"
    if decision.prevalence is None:
        observed = f"the observed prevalence, {prevalence:.0%}"
        assumption = f"assume equal class priors; predictive values assume {observed}"
    return (
        f"The probability threshold for {estimate.positive} is {format_threshold(threshold)}"
        f"{target or ''}. Probabilities {assumption}."
    )


def _interpret_metrics(estimate: ClassificationEstimate) -> str:
    """Express sensitivity and specificity as natural frequencies; multiclass: list the recalls."""
    if (positive := estimate.positive) is None:
        return _describe_recall(estimate)
    per_hundred = (100 * estimate.metrics["value"]).round()
    n_detected, n_false = per_hundred["sensitivity"], 100 - per_hundred["specificity"]
    [negative] = [label for label in estimate.recall.index if label != positive]
    detected = f"about {n_detected:.0f}" if n_detected < 100 else "almost all"
    false_positives = f"about {n_false:.0f}" if n_false > 0 else "almost none"
    return (
        f"The positive class is {positive}. Of 100 {positive} samples, {detected} "
        f"would be detected; of 100 {negative} samples, {false_positives} would be misclassified."
    )


def _describe_short_rules(result: Findings) -> str | None:
    if result.short_rules is None or SHORT_RULES not in result.rivals:
        return None
    estimate, metric = result.rivals[SHORT_RULES], result.estimate.metric
    return (
        f"{format_metric_name(metric, capitalize=True)} of this point score "
        f"({format_count(len(result.short_rules.genes_), 'gene')}): "
        f"{format_metric(estimate.value, metric)} ({statements.describe_interval(estimate)}). "
        f"Full model ({format_count(len(result.panel), 'gene')}): "
        f"{format_metric(result.estimate.value, metric)}."
    )


def _build_one_vs_rest_table(estimate: ClassificationEstimate) -> pd.DataFrame:
    """Return one row per class. The second line of each metric cell is its confidence interval."""
    sizes = estimate.whole_confusion.sum(axis=1)
    rows: dict[Any, dict[str, str]] = {}
    for (label, name), value, low, high in estimate.by_class.itertuples():
        row = rows.setdefault(label, {"class": str(label), "samples": f"{sizes[label]:,}"})
        if name in (*ONE_VS_REST_DEFINITIONS, "auc"):
            interval = format_interval(low, high, name, 0)
            row[format_metric_name(name)] = f"{format_metric(value, name, 0)}\n{interval}"
    return pd.DataFrame(list(rows.values()))


def _build_study_error_table(result: Findings) -> pd.DataFrame:
    """Return the samples that were correct in at most half of their tests, least accurate first."""
    samples = result.samples
    errors = samples[~(samples["correct"] > 0.5)].sort_values("correct", kind="stable")
    errors = errors.filter(["class", "cohort", "call", "probability", "correct", "rule"])
    errors = errors.assign(correct=errors["correct"].map("{:.0%}".format, na_action="ignore"))
    has_positive = result.settings.get("positive") is not None
    return _format_samples(errors, result.estimate.positive if has_positive else "the call")


def _build_external_error_table(calls: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of ``calls`` that are misclassified or have no call, most confident first."""
    labels, is_no_call = calls.get("class", calls["call"]), calls["call"].isna()
    errors = calls[is_no_call | (labels.notna() & (labels != calls["call"]))]
    errors = errors.sort_values("probability", ascending=False, kind="stable")
    columns = ["class", "call", "probability", "rule", "key_genes"]
    return _format_samples(errors.filter(columns + ["no_call"] * int(is_no_call.any())), "the call")


def _format_samples(table: pd.DataFrame, probability_of: object) -> pd.DataFrame:
    probabilities = table["probability"].map("{:.2f}".format, na_action="ignore")
    cells = table.assign(probability=probabilities).astype(object)
    titles = {"correct": "tests correct", "key_genes": "key genes", "no_call": "no call"}
    titles["probability"] = f"probability of {probability_of}"
    return cells.where(cells.notna(), "-").rename(columns=titles).reset_index()


def _format_effect(value: float) -> str:
    return format_significant(value, 3 if abs(value) >= 1 else 2)

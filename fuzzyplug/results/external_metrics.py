"""The long table of a validation's metrics, and their pooling over cohorts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from fuzzyplug.evaluation.covariates import ColumnEncoder
from fuzzyplug.evaluation.estimate import INTERVAL_COLUMNS, Comparison
from fuzzyplug.evaluation.meta_analysis import pool_intervals, pool_proportions
from fuzzyplug.results.characteristics import MAX_LEVEL_COUNT
from fuzzyplug.results.comparisons import Comparator

ALL, POOLED = "all", "pooled"
KEYS = ["model", "subgroup", "metric"]
COLUMNS = ["cohort", *KEYS, *INTERVAL_COLUMNS, "n", "heterogeneity"]
PROPORTIONS = frozenset(
    {"accuracy", "balanced_accuracy", "sensitivity", "specificity", "ppv", "npv", "auc"}
    | {"brier", "concordance", "coverage"}
)
CORRELATIONS = ("r2", "correlation")  # bounded above by 1
NET_BENEFIT_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5)

type Row = tuple[Any, ...]  # KEYS, INTERVAL_COLUMNS and "n"


def build_metric_table(findings: Any) -> pd.DataFrame:
    """Return the table of an `ExternalFindings`. ``heterogeneity`` is I squared of a pooled row."""
    if not findings.by_cohort:
        table = pd.DataFrame(_list_rows(findings), columns=COLUMNS[1:-1])
        return table.assign(cohort=ALL, heterogeneity=np.nan)[COLUMNS]
    parts = [part.metric_table.assign(cohort=name) for name, part in findings.by_cohort.items()]
    table = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
    groups = table.dropna(subset=INTERVAL_COLUMNS).groupby(KEYS, sort=False)
    pooled = [(POOLED, *key, *_pool_rows(key[-1], rows)) for key, rows in groups]
    return pd.DataFrame([*table.itertuples(index=False, name=None), *pooled], columns=COLUMNS)


def pool_comparisons(findings: Any) -> pd.DataFrame | None:
    """Return the pooled rows of the metric table in the layout of a comparison table."""
    tables = [part.comparisons for part in findings.by_cohort.values() if part.comparators]
    if not tables:
        return None
    table = findings.metric_table.query("cohort == @POOLED and subgroup == @ALL")
    pooled, template = table.set_index(["metric", "model"]), pd.concat(tables)
    comparisons = template[~template.index.duplicated()] * np.nan

    def lookup(metric: str, column: str) -> Any:
        return pooled[column].reindex([(metric, name) for name in comparisons.index]).to_numpy()

    discrimination, metric = findings.discrimination, findings.locked_model.model_.outcome.metric
    for column in comparisons.columns.intersection(["value", "auc", discrimination]):
        comparisons[column] = lookup(metric if column == "value" else column, "value")
    for field, column in zip(Comparison._fields[1:], INTERVAL_COLUMNS, strict=True):
        comparisons[field] = lookup(f"{metric}_difference", column)
        comparisons[f"{discrimination}_{field}"] = lookup(f"{discrimination}_difference", column)
    return comparisons


def _pool_rows(metric: str, rows: pd.DataFrame) -> tuple[float, ...]:
    pool = pool_proportions if metric in PROPORTIONS else pool_intervals
    limits = rows[INTERVAL_COLUMNS].to_numpy().T
    value, low, high, heterogeneity = pool(
        *(limits.clip(0, 1) if metric in PROPORTIONS else limits)
    )
    return (
        value,
        low,
        min(high, 1) if metric in CORRELATIONS else high,
        rows["n"].sum(),
        heterogeneity,
    )


def _list_rows(findings: Any) -> Iterator[Row]:
    for name, comparator in findings.comparators.items():
        estimate, is_model = comparator.estimate, name in ("locked", "adapted")
        rows = [*_list_metrics(comparator, findings.discrimination, is_model)]
        rows += _list_differences(findings, name)
        if is_model and comparator.has_calls:
            rows += _list_net_benefits(estimate)
        if name == findings.name:
            rows += _list_associations(findings)
        yield from ((name, ALL, *row, _count_samples(estimate.scored)) for row in rows)
        if is_model and findings.subgroup_columns is not None:
            yield from ((name, *row) for row in _list_subgroups(comparator, findings))


def _list_metrics(comparator: Comparator, discrimination: str, is_model: bool) -> Iterator[Row]:
    """List every metric of a model that makes calls, and of the others only the main ones."""
    estimate = comparator.estimate
    if is_model and comparator.has_calls:
        yield from estimate.metrics.itertuples(name=None)
        return
    for metric in comparator.get_metric_names(discrimination):
        if metric in (estimate.metric, discrimination, "auc"):
            yield metric, *estimate.scored.summarize(metric, estimate.interval_inflation)


def _list_differences(findings: Any, name: str) -> Iterator[Row]:
    primary, discrimination = findings.comparators[name].estimate.metric, findings.discrimination
    for metric, prefix in {primary: "", discrimination: f"{discrimination}_"}.items():
        limits = findings.comparisons.loc[name, [prefix + key for key in Comparison._fields[1:]]]
        if limits.notna().all():
            yield f"{metric}_difference", *limits


def _list_associations(findings: Any) -> Iterator[Row]:
    if added := findings.added_value:
        yield f"{findings.discrimination}_gain_over_covariates", *added[1:]
    if findings.survival:
        with np.errstate(divide="ignore"):
            logs = np.log(findings.survival.hazard_ratios[INTERVAL_COLUMNS])
        yield from logs.rename(index="log_hazard_ratio_{}".format).itertuples(name=None)


def _list_net_benefits(estimate: Any) -> Iterator[Row]:
    if (curve := getattr(estimate, "decision_curve", None)) is not None:
        for threshold in NET_BENEFIT_THRESHOLDS:
            yield f"net_benefit_at_{threshold}", curve.loc[threshold, "model"], np.nan, np.nan


def _list_subgroups(comparator: Comparator, findings: Any) -> Iterator[Row]:
    estimate, discrimination = comparator.estimate, findings.discrimination
    reported = dict.fromkeys([discrimination, estimate.metric, "sensitivity", "specificity"])
    metrics = [name for name in reported if name in comparator.get_metric_names(discrimination)]
    for name, column in findings.subgroup_columns.loc[findings.scored_patients.index].items():
        levels = _encode_subgroups(column)
        for level in sorted(levels.dropna().unique()):
            scored = estimate.scored.subset((levels == level).to_numpy())
            for metric in metrics if (n_samples := _count_samples(scored)) else ():
                yield f"{name} {level}", metric, *scored.summarize(metric, 1), n_samples


def _encode_subgroups(column: pd.Series) -> pd.Series:
    """Return ``"= level"`` for a category. Split a measurement at its median."""
    if column.nunique() <= MAX_LEVEL_COUNT or ColumnEncoder.fit(column).levels is not None:
        names = column.map(lambda v: f"{v:g}" if isinstance(v, float) else str(v).strip())
        spellings = names.groupby(names.str.casefold()).transform("min")
        return ("= " + spellings).where(column.notna())
    values = pd.to_numeric(column, errors="coerce")
    names = np.where(values > (median := values.median()), f"> {median:g}", f"<= {median:g}")
    return pd.Series(names, column.index).where(values.notna())


def _count_samples(scored: Any) -> int:
    return round(float((scored.pipeline_weights * scored.predictions.called).sum()))

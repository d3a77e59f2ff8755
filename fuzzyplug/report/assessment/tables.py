"""The display tables of a validation report."""

from math import isnan

import pandas as pd

from fuzzyplug.results.external import ADAPTED, LOCKED, ExternalFindings
from fuzzyplug.results.external_metrics import ALL, POOLED
from fuzzyplug.results.formatting import (
    format_estimate,
    format_metric_name,
    format_paired_difference,
)

DIFFERENCE_SUFFIX = "_difference"


def build_model_table(assessment: ExternalFindings) -> pd.DataFrame:
    """Return every metric of the locked and of the adapted model, side by side."""
    rows = _select_overall(assessment)
    is_metric = ~rows["metric"].str.endswith((DIFFERENCE_SUFFIX, "_covariates"))
    rows = rows[rows["model"].isin([LOCKED, ADAPTED]) & is_metric & rows["value"].notna()]
    order = rows.loc[rows["model"] == assessment.name, "metric"].tolist()
    table = _pivot(rows, ["metric"], "model").set_index("metric")
    table = table.loc[list(dict.fromkeys([*order, *table.index]))]
    return table.rename(index=lambda name: format_metric_name(name, True)).reset_index()


def build_comparison_table(assessment: ExternalFindings) -> pd.DataFrame:
    """Return each comparator's discrimination and its paired difference, in each cohort."""
    metric, rows = assessment.discrimination, assessment.metric_table
    titles = {
        metric: format_metric_name(metric),
        metric + DIFFERENCE_SUFFIX: f"{assessment.name} minus this",
    }
    rows = rows[(rows["subgroup"] == ALL) & rows["metric"].isin(titles)]
    table = _pivot(rows, ["cohort", "model"], "metric").rename(columns=titles)
    values = rows[rows["metric"] == metric].set_index(["cohort", "model"])
    values = values.reindex(pd.MultiIndex.from_frame(table[["cohort", "model"]]))
    table.insert(2, "samples", values["n"].map("{:,.0f}".format, "ignore").fillna("-").to_numpy())
    if not assessment.by_cohort:
        return table.drop(columns="cohort")
    heterogeneity = values["heterogeneity"].map("{:.0%}".format, "ignore").fillna("")
    return table.assign(**{"I squared": heterogeneity.to_numpy()})


def build_subgroup_table(assessment: ExternalFindings) -> pd.DataFrame:
    rows = assessment.subgroups
    rows = rows[rows["cohort"] == (POOLED if assessment.by_cohort else ALL)]
    table, metrics = _pivot(rows, ["subgroup", "model"], "metric"), list(rows["metric"].unique())
    table[metrics] = table[metrics].replace(r" \((.*)\)", r"\n\1", regex=True)
    sizes = rows.groupby(["subgroup", "model"], sort=False)["n"].max()
    table.insert(2, "samples", sizes.map("{:,.0f}".format).to_numpy())
    return table.rename(columns=format_metric_name)


def build_gene_table(assessment: ExternalFindings) -> pd.DataFrame:
    genes = assessment.genes.reset_index()
    table = genes.filter(["cohort", "gene", "symbol"]).astype(str)
    substitutes = ("no; replaced by " + genes["substitute"].astype(str)).where(
        genes["substitute"].notna(), "no"
    )
    table = table.assign(
        **{
            "measured": substitutes.mask(genes["present"], "yes"),
            "effect in": genes["effect_in"].astype(str),
            "training": genes["training_effect"].map(_format_effect),
            "this cohort": genes["cohort_effect"].map(_format_effect),
            "weight": genes["weight"].map("{:.2f}".format),
        }
    )
    return table.drop(columns="symbol") if table["symbol"].equals(table["gene"]) else table


def _select_overall(assessment: ExternalFindings) -> pd.DataFrame:
    rows = assessment.metric_table
    cohort = POOLED if assessment.by_cohort else ALL
    return rows[(rows["cohort"] == cohort) & (rows["subgroup"] == ALL)]


def _pivot(rows: pd.DataFrame, index: list[str], column: str) -> pd.DataFrame:
    """Return ``value (low to high)`` cells. Rows and columns keep their order of appearance."""
    cells: dict[tuple[str, ...], dict[str, str]] = {}
    for row in rows.to_dict("records"):
        cell = _format_cell(row["metric"], row["value"], row["low"], row["high"])
        cells.setdefault(tuple(row[name] for name in index), {})[row[column]] = cell
    records = [dict(zip(index, key, strict=True)) | values for key, values in cells.items()]
    return pd.DataFrame(records, columns=[*index, *rows[column].unique()], dtype=object).fillna("-")


def _format_cell(metric: str, value: float, low: float, high: float) -> str:
    if metric.endswith(DIFFERENCE_SUFFIX):
        return format_paired_difference(value, low, high, metric.removesuffix(DIFFERENCE_SUFFIX))
    return format_estimate(value, low, high, metric)


def _format_effect(value: float) -> str:
    return "-" if isnan(value) else f"{value:+.2f}"

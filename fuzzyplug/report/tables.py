"""Display tables, whose cells are formatted text, for the summary and the HTML report."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from fuzzyplug.data.dataset import Dataset
from fuzzyplug.errors import format_list
from fuzzyplug.evaluation.estimate import Estimate
from fuzzyplug.model.model import Model
from fuzzyplug.results.assay import build_assay_table
from fuzzyplug.results.findings import Findings
from fuzzyplug.results.formatting import (
    format_difference,
    format_interval,
    format_metric,
    format_metric_name,
    format_p_value,
)

MAX_ROW_COUNT = 400  # per table of the page; enough for 33 classes with ten genes each
MAX_SUBSTITUTE_COUNT, MAX_GROUP_COUNT = 3, 8


def build_metrics_table(estimate: Estimate, definitions: dict[str, str]) -> pd.DataFrame:
    """Return the value, confidence interval and definition of each metric that is defined."""
    rows = [
        (
            format_metric_name(name, capitalize=True),
            format_metric(value, name),
            format_interval(low, high, name),
            definitions[name],
        )
        for name, value, low, high in estimate.metrics.dropna(subset="value").itertuples()
    ]
    return pd.DataFrame(rows, columns=["metric", "value", "95% CI", "definition"])


def format_key_metrics(estimate: Estimate, titles: dict[str, str]) -> list[tuple[str, str, str]]:
    """Return the title, the value and the interval of each metric in ``titles``."""
    return [
        (titles[name], format_metric(value, name, 0), format_interval(low, high, name, 0))
        for name, value, low, high in estimate.metrics.loc[list(titles)].itertuples()
    ]


def format_metric_list(estimate: Estimate, names: list[str]) -> str:
    """Return, for example, ``AUC 0.72 (95% CI 0.57 to 0.85); Brier score 0.19 (...)``."""
    metrics = format_key_metrics(estimate, {name: format_metric_name(name) for name in names})
    return "; ".join(f"{name} {value} (95% CI {interval})" for name, value, interval in metrics)


def build_cohort_table(scores: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """Return the score of each cohort or batch; for one with a single class, its recall."""
    metric = next((name for name in scores["metric"] if name != "recall"), "recall")
    rows = [
        (
            str(name),
            f"{row.n:,}",
            format_metric(row.value, row.metric) + " (recall; one class)" * (row.metric != metric),
            format_interval(row.low, row.high, row.metric),
        )
        for name, row in zip(scores.index, scores.itertuples(), strict=True)
    ]
    unit = "batch" if data.cohorts is None else "cohort"
    return pd.DataFrame(rows, columns=[unit, "samples", format_metric_name(metric), "95% CI"])


def build_comparison_table(result: Findings) -> pd.DataFrame:
    """Return each baseline's score, and the paired difference of the model's score from it."""
    metric = result.estimate.metric
    rows = [
        (
            name,
            format_metric(value, metric),
            format_difference(difference, metric),
            f"{format_difference(low, metric)} to {format_difference(high, metric)}",
            "better" if low > 0 else "worse" if high < 0 else "not significantly different",
        )
        for name, value, difference, low, high, *_ in result.comparisons.itertuples()
    ]
    columns = ["compared with", format_metric_name(metric), "difference", "95% CI", "the model is"]
    return pd.DataFrame(rows, columns=columns)


def build_panel_table(result: Findings, effects: pd.DataFrame) -> pd.DataFrame:
    """Return the first panel genes: those for which ``effects`` has formatted rows."""
    genes = result.panel.head(len(effects))
    symbols = {} if result.data.symbols is None else result.data.symbols
    columns = {
        "gene": genes.index.astype(str),
        "symbol": genes["name"],
        **{name: effects[name] for name in effects},
        "FDR": genes["fdr"].map(format_p_value),
        "frequency": genes["frequency"].map("{:.0%}".format),
    }
    return _build_gene_table(columns, genes["substitutes"], symbols)


def format_assay_table(model: Model, max_rows: int) -> pd.DataFrame:
    """Return the first genes that an assay must measure, with their roles and substitutes."""
    genes = build_assay_table(model).head(max_rows)
    pairs = zip(model.get_ids(list(model.symbols)), model.symbols.values(), strict=True)
    symbols = {gene: symbol for gene, symbol in pairs if symbol}
    columns = {"gene": genes["gene"].map(str), "symbol": genes["name"], "role": genes["role"]}
    return _build_gene_table(columns, genes["substitutes"], symbols)


def build_redundancy_table(result: Findings) -> pd.DataFrame | None:
    """Return the largest redundancy groups, or None if the pipeline does not group genes."""
    if (grouping := result.grouping) is None:
        return None
    symbols = {} if result.data.symbols is None else result.data.symbols
    sizes, rows = np.bincount(grouping.labels), []
    for group in np.argsort(-sizes, kind="stable")[: min(MAX_GROUP_COUNT, (sizes > 1).sum())]:
        members = result.model.gene_ids_[grouping.pool[grouping.labels == group]]
        names = members.map(lambda gene: symbols.get(gene, gene))
        in_panel = format_list(names[members.isin(result.model.genes_)], 3) or "-"
        rows.append([len(members), format_list(names, 4), in_panel])
    return pd.DataFrame(rows, columns=["size", "genes", "in the panel"], dtype=object)


def _build_gene_table(
    columns: dict[str, Any], substitutes: Iterable[list[Any]], symbols: Any
) -> pd.DataFrame:
    """Add the substitutes by symbol; omit that column if empty, and symbols that equal the ids."""
    names = [[symbols.get(gene, gene) for gene in genes] for genes in substitutes]
    cells = [format_list(row, MAX_SUBSTITUTE_COUNT) or "-" for row in names]
    table = pd.DataFrame(columns | {"substitutes": cells})
    defaults = {"symbol": table["gene"], "substitutes": "-"}
    return table.drop(columns=[c for c, default in defaults.items() if (table[c] == default).all()])

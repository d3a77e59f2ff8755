"""Sentences on an external validation, for the terminal and for the report."""

from math import isnan

from fuzzyplug.errors import format_count, format_list
from fuzzyplug.report import statements
from fuzzyplug.report.summary import wrap_lines
from fuzzyplug.report.views import get_view
from fuzzyplug.results.external import ADAPTED, LOCKED, ExternalFindings
from fuzzyplug.results.external_metrics import ALL, POOLED
from fuzzyplug.results.formatting import (
    format_estimate,
    format_metric,
    format_metric_name,
    format_paired_difference,
)

MAX_LISTED_COUNT = 12  # cohorts or genes in one sentence


def format_summary(assessment: ExternalFindings) -> str:
    lines = [*describe_performance(assessment), *get_view(assessment).describe_coding(assessment)]
    return wrap_lines([*lines, *describe_genes(assessment), *assessment.cautions], "")


def describe_performance(assessment: ExternalFindings) -> list[str]:
    """Describe the assessed model, and then its comparators."""
    lines, estimate, view = [], assessment.estimate, get_view(assessment)
    if estimate is not None and not assessment.by_cohort:
        lines = [
            *describe_headline(assessment),
            *view.describe_metrics(estimate, estimate.scored.calibration),
            *view.describe_association(assessment),
            *statements.describe_no_calls(estimate),
        ]
    return [*lines, *describe_comparisons(assessment)]


def describe_headline(assessment: ExternalFindings) -> list[str]:
    """State the primary metric on all the scored samples, and the model that it is of."""
    if assessment.estimate is None:
        return []
    first, *others = get_view(assessment).describe_external_estimate(assessment.estimate)
    if assessment.by_cohort:
        first = first.replace("this cohort", "these cohorts together")
    return [f"Adapted model. {first}" if assessment.name == ADAPTED else first, *others]


def describe_comparisons(assessment: ExternalFindings, models_only: bool = False) -> list[str]:
    """State the discrimination of each model and comparator, unless that is stated already."""
    table, metric = assessment.comparisons, assessment.discrimination
    is_stated = assessment.estimate is not None and not assessment.by_cohort
    if table is None or (len(table) == 1 and is_stated):
        return []
    rows = assessment.metric_table.query("subgroup == @ALL and metric == @metric")
    overall = rows[rows["cohort"] == (POOLED if assessment.by_cohort else ALL)].set_index("model")
    overall = overall[overall.index.isin([LOCKED, ADAPTED]) | (not models_only)]
    title = format_metric_name(metric, capitalize=True)
    scope = f", pooled over {len(assessment.by_cohort):,} cohorts" * bool(assessment.by_cohort)
    lines = [f"{title} with its 95% CI{scope}:"] * bool(len(overall))
    for name, row in overall.iterrows():
        text = f"  {name}: {format_estimate(row.value, row.low, row.high, metric, 0)}"
        text += ", without calls" * (name in assessment.rejections)
        difference, low, high = table.loc[name].filter(like=f"{metric}_")
        if not isnan(difference):
            paired = format_paired_difference(difference, low, high, metric)
            text += f"; {assessment.name} minus this: {paired}"
        lines.append(text)
    for name in (LOCKED, ADAPTED) if assessment.by_cohort else ():
        parts = rows[(rows["model"] == name) & (rows["cohort"] != POOLED)]
        scores = [f"{r.cohort} {format_metric(r.value, metric, 0)}" for r in parts.itertuples()]
        lines += [f"By cohort, {name}: {format_list(scores, MAX_LISTED_COUNT)}."] * bool(scores)
    if added := assessment.added_value:
        gain = format_paired_difference(added.difference, added.low, added.high, metric)
        lines.append(f"{title} gained by adding the score to the covariates: {gain}.")
    return lines


def describe_genes(assessment: ExternalFindings) -> list[str]:
    """Name the genes of the saved panel that do not count in some cohort."""
    lines = []
    for prefix, part in assessment.parts.items():
        unused, panel = part.genes.query("weight == 0"), format_count(len(part.genes), "gene")
        for is_present, genes in unused.groupby("present"):
            status = "Measured, but with a weight of 0" if is_present else "Absent from the cohort"
            names = format_list(genes["symbol"], MAX_LISTED_COUNT)
            lines.append(f"{prefix}{status}: {len(genes):,} of the panel's {panel} ({names}).")
    return lines

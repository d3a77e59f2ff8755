"""The summary of a result for a terminal or a notebook."""

from collections.abc import Iterable
from html import escape
from textwrap import TextWrapper, indent

from fuzzyplug.errors import format_count, format_list, remove_control_sequences, truncate_name
from fuzzyplug.report import statements, tables
from fuzzyplug.report.views import get_view
from fuzzyplug.results.findings import COMBINED, COVARIATES, SHORT_PANEL, Findings
from fuzzyplug.results.formatting import format_metric

SCREEN_WIDTH, SCREEN_HEIGHT = 100, 38  # the command prints two more lines
# Warnings and notes are never truncated. The panel and the rules share the remaining lines.
MIN_GENE_COUNT, MAX_GENE_COUNT, MAX_NOTEBOOK_GENE_COUNT = 5, 10, 20
MIN_RULE_COUNT, MAX_GENES_PER_RULE = 2, 3
MAX_COHORT_COUNT = 12
MAX_CELL_WIDTH = 24


def format_text_summary(result: Findings) -> str:
    """Return the plain-text summary, fitted to `SCREEN_HEIGHT` lines where possible."""
    sections = [
        wrap_lines(_describe_performance(result), ""),
        _format_section("Warnings", wrap_lines(result.cautions)),
        _format_section("Data", wrap_lines(get_view(result).describe_data(result))),
    ]
    minimal_panel = _format_panel(result, MIN_GENE_COUNT)
    rules = _format_rules(result, SCREEN_HEIGHT - _count_lines(*sections, minimal_panel))
    free_line_count = max(SCREEN_HEIGHT - _count_lines(*sections, minimal_panel, rules), 0)
    panel = _format_panel(result, min(MIN_GENE_COUNT + free_line_count, MAX_GENE_COUNT))
    return remove_control_sequences(_join_sections(*sections, panel, rules))


def format_html_summary(result: Findings) -> str:
    """Return the summary as an HTML fragment for a notebook."""
    lines = [
        *_describe_performance(result),
        *result.cautions,
        *get_view(result).describe_data(result),
    ]
    body = "".join(f"<p>{escape(s)}</p>" for s in (*lines, statements.describe_panel(result)))
    table = get_view(result).build_panel_table(result, MAX_NOTEBOOK_GENE_COUNT).to_html(index=False)
    rules = "" if result.rules is None else result.rules._repr_html_()
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}{table}{rules}</div>'


def wrap_lines(lines: Iterable[str], prefix: str = "  ") -> str:
    """Wrap each line to `SCREEN_WIDTH` with a hanging indent, without breaking inside a name."""
    wrapper = TextWrapper(
        SCREEN_WIDTH, prefix, prefix + "    ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(map(wrapper.fill, lines))


def _describe_performance(result: Findings) -> list[str]:
    estimate, view = result.estimate, get_view(result)
    baselines = [
        f"{name} {format_metric(baseline.value, estimate.metric)}"
        for name, baseline in result.rivals.items()
        if name not in (COVARIATES, COMBINED, SHORT_PANEL)
    ]
    lines = [
        *statements.describe_study_estimate(result),
        *view.describe_metrics(estimate, result.model.model_.calibration),
        *view.describe_association(result),
        *statements.describe_no_calls(estimate),
        *statements.describe_added_value(result),
        *statements.describe_model_selection(result),
        *statements.describe_short_panel(result),
        *([f"Baselines on the same folds: {'; '.join(baselines)}."] if baselines else []),
        *statements.describe_permutation_test(result),
    ]
    if result.cohorts is not None:
        table = tables.build_cohort_table(result.cohorts, result.data)
        scores = (f"{name} {score}" for name, _, score, _ in table.to_numpy())
        lines.append(f"By {table.columns[0]}: {format_list(scores, MAX_COHORT_COUNT)}.")
    return lines


def _format_panel(result: Findings, max_genes: int) -> str:
    table = (
        get_view(result)
        .build_panel_table(result, max_genes)
        .drop(columns="substitutes", errors="ignore")
    )
    rows = [list(table.columns), *table.map(truncate_name, max_length=MAX_CELL_WIDTH).to_numpy()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
    if len(result.panel) > max_genes:
        lines.append(f"... and {len(result.panel) - max_genes:,} more; see panel.tsv")
    title = f"{statements.describe_panel(result)}, descriptive statistics"
    return _format_section(title, indent("\n".join(lines), "  "))


def _format_rules(result: Findings, max_lines: int) -> str:
    """Format as many rules as fit into ``max_lines`` lines, but at least `MIN_RULE_COUNT`."""
    if (rules := result.rules) is None:
        return ""
    *lines, default_rule = rules.lines(MAX_GENES_PER_RULE)

    def format_first(count: int) -> str:
        n_omitted = len(lines) - count
        footer = f"... and {format_count(n_omitted, 'more rule')}" if n_omitted else default_rule
        return _format_section("Rules (in full in rules.tsv)", wrap_lines([*lines[:count], footer]))

    rule_count = min(len(lines), SCREEN_HEIGHT)
    while rule_count > MIN_RULE_COUNT and _count_lines(format_first(rule_count)) >= max_lines:
        rule_count -= 1
    return format_first(rule_count)


def _format_section(title: str, body: str) -> str:
    return f"{title}\n{body}" if body else ""


def _join_sections(*sections: str) -> str:
    return "\n\n".join(filter(None, sections))


def _count_lines(*sections: str) -> int:
    return _join_sections(*sections).count("\n") + 1

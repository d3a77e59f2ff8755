"""The report: one self-contained HTML page without scripts."""

from typing import Any

import tomli_w
from markupsafe import Markup

from fuzzyplug.errors import format_count, format_list
from fuzzyplug.model.pipeline.gene_lists import GENE_LIST_SETTINGS
from fuzzyplug.plots.inputs import AnyResult
from fuzzyplug.report import statements, tables
from fuzzyplug.report.environment import environment
from fuzzyplug.report.methods import build_methods
from fuzzyplug.report.rendering import RenderedFigure
from fuzzyplug.report.rules import describe_normalization
from fuzzyplug.report.tables import MAX_ROW_COUNT
from fuzzyplug.report.views import get_view
from fuzzyplug.results.findings import Findings
from fuzzyplug.results.formatting import DECIMAL_METRICS

VISIBLE_ROW_COUNT = 12  # further rows are collapsed on screen
MAX_LISTED_GENE_COUNT = 10


def render_study_page(
    result: Findings, figures: dict[str, RenderedFigure], command: str | None
) -> str:
    model, view, methods = result.model.model_, get_view(result), build_methods(result)
    return render_page(
        result,
        figures,
        is_study=True,
        title=f"{format_count(len(result.panel), 'gene')} to {view.describe_task(model)}",
        subtitle=f"Based on {view.describe_samples(result)}.",
        headline=statements.describe_study_estimate(result),
        added_value=statements.describe_added_value(result),
        short_panel=statements.describe_short_panel(result),
        short_panel_genes=result.short_model and ", ".join(result.short_model.gene_names_),
        permutation_test=statements.describe_permutation_test(result),
        adaptation_notes=(),
        model_selection=statements.describe_model_selection(result),
        comparisons=tables.build_comparison_table(result) if result.rivals else None,
        has_combined_model=result.combined_model is not None,
        test_scope="held out" if result.validation.n_held_out else "out of fold",
        panel_title=statements.describe_panel(result),
        panel=view.build_panel_table(result, MAX_ROW_COUNT),
        n_tested_genes=result.panel.attrs["n_genes"],
        redundancy_groups=tables.build_redundancy_table(result),
        notes=view.describe_data(result),
        methods=methods.paragraphs,
        references=methods.references,
        command=command or 'fp.Study.load("study.toml").run(data)',
        settings=tomli_w.dumps(_abbreviate_gene_lists(result.settings)),
    )


def render_page(result: AnyResult, figures: dict[str, RenderedFigure], **context: Any) -> str:
    """Render the template with the variables common to both kinds of page, and ``context``."""
    model, estimate, cohorts = result.model.model_, result.estimate, result.cohorts
    return environment.get_template("report.html").render(
        context | get_view(result).build_context(result),
        outcome=model.outcome.name,
        primary_metric=estimate.metric if estimate else None,
        is_percentage=model.outcome.metric not in DECIMAL_METRICS,
        no_calls=statements.describe_no_calls(estimate) if estimate else [],
        warnings=result.cautions,
        cohorts=None if cohorts is None else tables.build_cohort_table(cohorts, result.data),
        # matplotlib has already escaped the names in each SVG.
        figures={name: Markup(figure.svg) for name, figure in figures.items()},
        panel_genes=format_list(
            model.get_names(model.panel[model.is_active]), MAX_LISTED_GENE_COUNT
        ),
        reference_genes=format_list(
            model.get_names(model.preprocessor.reference), MAX_LISTED_GENE_COUNT
        ),
        n_panel_genes=int(model.is_active.sum()),
        n_reference_genes=len(model.preprocessor.reference),
        assay=tables.format_assay_table(model, MAX_ROW_COUNT),
        units=statements.describe_units(model),
        has_scale=model.scale is not None,
        normalization=describe_normalization(model),
        versions=model.versions,
        resolutions=(result if isinstance(result, Findings) else result.data).resolutions,
        max_row_count=MAX_ROW_COUNT,
        visible_row_count=VISIBLE_ROW_COUNT,
    )


def _abbreviate_gene_lists(settings: dict[str, Any]) -> dict[str, Any]:
    def abbreviate(genes: Any) -> Any:
        is_long = isinstance(genes, list | dict) and len(genes) > MAX_LISTED_GENE_COUNT
        return f"({len(genes):,} genes, listed in study.toml)" if is_long else genes

    updates = {name: abbreviate(settings[name]) for name in GENE_LIST_SETTINGS if name in settings}
    if "signatures" in settings:
        updates["signatures"] = {k: abbreviate(v) for k, v in settings["signatures"].items()}
    return settings | updates

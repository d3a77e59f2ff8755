"""The HTML report of an external validation."""

from fuzzyplug.errors import format_count
from fuzzyplug.report import statements
from fuzzyplug.report.assessment import summary, tables, tripod
from fuzzyplug.report.assessment.methods import build_methods
from fuzzyplug.report.page import render_page
from fuzzyplug.report.rendering import RenderedFigure
from fuzzyplug.report.views import get_view
from fuzzyplug.results.external import ExternalFindings
from fuzzyplug.results.formatting import format_metric_name


def render_assessment_page(
    assessment: ExternalFindings, figures: dict[str, RenderedFigure], command: str | None
) -> str:
    model, parts = assessment.model.model_, assessment.by_cohort.values()
    n_samples, n_genes = assessment.data.expression.shape
    scope = format_count(len(parts), "cohort") if parts else format_count(n_genes, "gene")
    is_scored, characteristics = assessment.comparisons is not None, assessment.characteristics
    headline = summary.describe_headline(assessment) or [
        "The model made no calls." if is_scored else "No sample could be scored."
    ]
    adaptation_notes = model.notes[:1] if model.rescaling else ()
    notes = [note for note in assessment.notes if note not in adaptation_notes]
    return render_page(
        assessment,
        figures,
        is_study=False,
        title=f"External validation: {get_view(assessment).describe_outcome(model)}",
        subtitle=f"{format_count(n_samples, 'sample')} and {scope}.",
        headline=headline,
        summary_lines=summary.describe_comparisons(assessment, models_only=True),
        adaptation_notes=[*adaptation_notes, *summary.describe_genes(assessment)],
        test_scope="in these cohorts" if parts else "in this cohort",
        model_name=assessment.name,
        has_cohorts=bool(parts),
        discrimination=format_metric_name(assessment.discrimination),
        model_table=tables.build_model_table(assessment) if is_scored else None,
        comparisons=tables.build_comparison_table(assessment) if is_scored else None,
        subgroups=tables.build_subgroup_table(assessment) if len(assessment.subgroups) else None,
        gene_table=tables.build_gene_table(assessment),
        characteristics=None if characteristics is None else characteristics.reset_index(),
        checklist=tripod.build_checklist(assessment),
        checklist_citation=tripod.CITATION,
        notes=[f"Model input: {statements.describe_units(model)}.", *notes],
        methods=build_methods(assessment),
        command=command or "fp.assess(model, data)",
    )

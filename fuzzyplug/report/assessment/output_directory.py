"""The output directory of an external validation."""

import json
from pathlib import Path

from fuzzyplug.io.atomic import check_output_directory
from fuzzyplug.io.tsv import format_table
from fuzzyplug.report.assessment.page import render_assessment_page
from fuzzyplug.report.assessment.tripod import build_checklist
from fuzzyplug.report.figures import render_figures
from fuzzyplug.report.output_directory import write_files
from fuzzyplug.results.external import ADAPTED, ExternalFindings

TABLE_NAMES = ("metrics", "calls", "genes", "comparisons", "characteristics", "tripod-checklist")
# Every name that may be written. A directory that contains any of them is rejected.
ASSESSMENT_FILES = (
    "report.html",
    "result.json",
    "adapted.fzp",
    "figures",
    *(f"{name}.tsv" for name in TABLE_NAMES),
)


def write_assessment(assessment: ExternalFindings, directory: Path, command: str | None) -> Path:
    """See `Assessment.write`."""
    check_output_directory(directory, ASSESSMENT_FILES)
    figures = render_figures(assessment, with_pdf=True)
    indexed = assessment.calls, assessment.genes, assessment.comparisons, assessment.characteristics
    tables = [
        assessment.metric_table,
        *(None if table is None else table.reset_index() for table in indexed),
        build_checklist(assessment),
    ]
    texts = {
        "report.html": render_assessment_page(assessment, figures, command),
        "result.json": json.dumps(assessment.to_dict(), indent=2, default=str),
        **{
            f"{name}.tsv": format_table(table)
            for name, table in zip(TABLE_NAMES, tables, strict=True)
            if table is not None
        },
    }
    is_adapted = assessment.name == ADAPTED and not assessment.by_cohort
    return write_files(
        directory, texts, figures, {"adapted": assessment.model} if is_adapted else {}
    )

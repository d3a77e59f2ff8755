"""The output directory of a study. matplotlib and jinja2 are imported only when writing it."""

import gc
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from fuzzyplug.errors import SettingError
from fuzzyplug.io.atomic import check_output_directory, stage_directory
from fuzzyplug.io.model_file.persistence import save
from fuzzyplug.io.tsv import format_table
from fuzzyplug.report.views import get_view
from fuzzyplug.results.assay import build_assay_table, build_rules_table
from fuzzyplug.results.findings import Findings

# Every name that a run may write. A directory that contains any of them is rejected.
RESULT_FILES = (
    "result.json",
    "report.html",
    "model.fzp",
    "combined.fzp",
    "study.toml",
    "panel.tsv",
    "assay.tsv",
    "rules.tsv",
    "scores.tsv",
    "calls.tsv",
    "metrics.tsv",
    "comparisons.tsv",
    "cohorts.tsv",
    "hazard-ratios.tsv",
    "short-panel.fzp",
    "short-rules.tsv",
    "short-rules.fzp",
    "figures",
)


@contextmanager
def _disable_garbage_collection() -> Iterator[None]:
    """Imports and plotting allocate many objects but little garbage, so collection wastes time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_disable_garbage_collection()
def write_output_directory(
    result: Findings, study_toml: str, directory: Path, command: str | None
) -> Path:
    """Write the report, figures, tables and models to ``directory``. See `Result.write`."""
    from fuzzyplug.report.figures import render_figures
    from fuzzyplug.report.page import render_study_page

    check_output_directory(directory, RESULT_FILES)
    figures = render_figures(result, with_pdf=True)
    texts = {
        "result.json": json.dumps(result.to_dict(), indent=2, default=str),
        "report.html": render_study_page(result, figures, command),
        "study.toml": study_toml,
        **{f"{name}.tsv": format_table(table) for name, table in _build_tables(result).items()},
    }
    models = {
        "model": result.model,
        "combined": result.combined_model,
        "short-panel": result.short_model,
        "short-rules": result.short_rules,
    }
    return write_files(directory, texts, figures, models)


def write_files(
    directory: Path, texts: dict[str, str], figures: dict[str, Any], models: dict[str, Any]
) -> Path:
    """Write all the files or none. ``figures`` and ``models`` are keyed by file stem."""
    texts = texts | {f"figures/{name}.svg": figure.svg for name, figure in figures.items()}
    with stage_directory(directory) as staging_directory:
        (staging_directory / "figures").mkdir()
        for name, text in texts.items():
            (staging_directory / name).write_text(text, "utf-8", "backslashreplace")
        for name, figure in figures.items():
            (staging_directory / "figures" / f"{name}.pdf").write_bytes(figure.pdf)
        for name, model in models.items():
            if model is not None:
                with suppress(SettingError):  # not every classifier can be saved
                    save(model, staging_directory / f"{name}.fzp")
    return directory


def _build_tables(result: Findings) -> dict[str, pd.DataFrame]:
    tables = {
        "panel": result.panel.reset_index(),
        "assay": build_assay_table(
            result.model.model_, result.short_rules and result.short_rules.model_
        ),
        "scores": result.scores,
        "calls": result.samples.reset_index(),
        **get_view(result).build_tables(result),
    }
    if result.rivals:
        tables["comparisons"] = result.comparisons.reset_index()
    if result.cohorts is not None:
        tables["cohorts"] = result.cohorts.reset_index()
    for name, model in {"rules": result.model, "short-rules": result.short_rules}.items():
        if model is not None and model.model_.rules is not None:
            tables[name] = build_rules_table(model.model_)
    return tables

"""``fuzzyplug predict``."""

from pathlib import Path
from typing import Any

import click

import fuzzyplug as fp
from fuzzyplug.cli import options
from fuzzyplug.cli.cohorts import get_bridging_labels
from fuzzyplug.cli.options import ADAPTATION
from fuzzyplug.errors import format_count
from fuzzyplug.io.atomic import (
    check_output_directory,
    create_unique_directory,
    create_unique_file,
    write_atomically,
)

TARGET_COLUMNS = ("target", "prediction", "low", "high")  # not rounded: their unit is arbitrary


@click.command(cls=options.SectionedCommand)
@click.argument("model_file", metavar="MODEL")
@click.argument("expression")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A new .tsv or .csv file for the predictions. By default they are printed.",
)
@click.option(
    "--patient-reports",
    is_flag=False,
    flag_value="",
    metavar="[DIRECTORY]",
    help="Write a printable page for each sample; by default into patient-reports, next to --out.",
)
@options.add_read_options
@options.option(ADAPTATION, "--adapt", is_flag=True, help="Adapt the model before predicting.")
@options.bridge_option
@options.option(
    ADAPTATION,
    "--save",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Save the adapted model, and a table of its rules in the same directory.",
)
@click.option("--no-groups", is_flag=True, help="Treat each sample as a separate patient.")
@options.json_option
def predict(
    model_file: str,
    expression: str,
    out: Path | None,
    patient_reports: str | None,
    adapt: bool,
    bridge: str | None,
    save: Path | None,
    no_groups: bool,
    as_json: bool,
    **read_options: Any,
) -> None:
    """Apply a saved model to new samples.

    A classifier gives each sample's class and its probability. A survival model gives the risk, the
    risk group and the survival probability at the horizon. A regression model gives a value with
    its 90% prediction interval.

    If the outcome is known (--label, --time and --event, or --target), the cohort is also scored,
    and report.html is written next to --out.
    """
    import attrs

    from fuzzyplug.io.tsv import format_table
    from fuzzyplug.outcomes import get_outcome_column
    from fuzzyplug.report.summary import wrap_lines
    from fuzzyplug.report.views import get_view

    if not (adapt or bridge) and save:
        raise fp.SettingError("--save applies only to an adaptation. Add --adapt.")
    has_outcome = any(read_options[name] for name in ("samples", "label", "time", "target"))
    _check_output_paths(out, save, has_report=has_outcome)
    model = fp.load(model_file)
    progress = options.is_interactive()
    data = fp.read(expression, **read_options, genes=model.gene_ids_, progress=progress)
    is_bridge = data.labels is not None and data.labels.name == bridge
    # Labels that are embedded in the file, or detected in a sheet, may be unrelated to the model.
    is_requested = read_options["label"] or (read_options["samples"] and len(model.model_.classes))
    if is_bridge or not is_requested:
        data = attrs.evolve(data, labels=None)
    labels = get_bridging_labels(data, bridge)
    assessment = fp.assess(model, data, not no_groups, adapt=adapt, bridge=labels)
    if rejection := assessment.rejections.get("adapted" if adapt or bridge else "locked"):
        raise fp.DataError(rejection)
    if (
        assessment.by_cohort
        and assessment.name == "adapted"
        and (save or patient_reports is not None)
    ):
        raise fp.SettingError(
            "Each cohort has its own adapted model. For --save or --patient-reports, give one "
            "cohort at a time."
        )
    model = assessment.model

    separator = "," if out and out.suffix.lower() == ".csv" else "\t"
    decimals = {name: 4 for name in assessment.calls if name not in TARGET_COLUMNS}
    calls = format_table(assessment.calls.round(decimals).reset_index(), separator)
    view = get_view(assessment)
    messages = [
        *assessment.verdict(),
        *view.describe_calls(model.model_),
        *view.describe_coding(assessment),
        *assessment.cautions,
        *assessment.notes,
    ]
    if patient_reports is not None:  # first, so that a name conflict leaves no other output
        messages.append(_write_patient_reports(model, data, patient_reports, out))
    if out:
        _write_text(out, calls)
        messages.append(f"Predictions were written to {out}.")
    if save:
        messages.append(_save_adapted_model(model, save))
    if assessment.estimate:
        from fuzzyplug.report.assessment.page import render_assessment_page
        from fuzzyplug.report.figures import render_figures

        figures = render_figures(assessment, with_pdf=False)
        page = render_assessment_page(assessment, figures, options.get_command_line())
        report = create_unique_file((out.parent if out else Path()) / "report.html")
        _write_text(report, page)
        messages.append(f"The report was written to {report}.")
    elif read_options["samples"] and get_outcome_column(data) is None:
        messages.append(f"To score the cohort, specify {view.outcome_options}.")
    if as_json:
        options.print_json(assessment.to_dict())
    elif not out:
        options.echo(calls.removesuffix("\n"))
    if messages:
        options.echo(wrap_lines(messages, ""), err=as_json or not out)


def _check_output_paths(out: Path | None, save: Path | None, has_report: bool) -> None:
    if out and out.suffix.lower() in (".xlsx", ".xls", ".json", ".html", ".gz"):
        raise fp.SettingError(f"Predictions are plain text: --out must be .tsv or .csv, got {out}.")
    if out:
        check_output_directory(out.parent, [out.name])
    elif has_report:
        check_output_directory(Path(), [])
    if save:
        check_output_directory(save.parent, [save.name, _get_rules_path(save).name])


def _save_adapted_model(model: fp.SignatureClassifier, path: Path) -> str:
    from fuzzyplug.io.tsv import format_table
    from fuzzyplug.results.assay import build_rules_table

    fp.save(model, path)
    if not hasattr(model, "rules_"):
        return f"The adapted model was saved to {path}."
    _write_text(_get_rules_path(path), format_table(build_rules_table(model.model_)))
    return f"The adapted model was saved to {path}, and its rules to {_get_rules_path(path)}."


def _write_patient_reports(model: Any, data: fp.Dataset, name: str, out: Path | None) -> str:
    parent = out.parent if out else Path()
    directory = Path(name) if name else create_unique_directory(parent / "patient-reports")
    paths = fp.write_patient_reports(model, data, directory)
    return f"The directory {directory} has {format_count(len(paths), 'patient report')}."


def _get_rules_path(model_path: Path) -> Path:
    return model_path.with_name(f"{model_path.stem}-rules.tsv")


def _write_text(path: Path, text: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, "utf-8")

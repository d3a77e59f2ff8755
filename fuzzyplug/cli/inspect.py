"""``fuzzyplug inspect``."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

import fuzzyplug as fp
from fuzzyplug.cli import options
from fuzzyplug.data.resolution import Resolution
from fuzzyplug.errors import argument, format_list


@click.command(short_help="Show how a file is parsed, or describe a model.")
@click.argument("expression", metavar="EXPRESSION|MODEL")
@options.add_read_options
@options.json_option
def inspect(expression: str, as_json: bool, **read_options: Any) -> None:
    """Show how a data file is parsed and its candidate outcomes, or a model's card."""
    if Path(expression).suffix.lower() == ".fzp":
        _print_model_card(expression, as_json, read_options)
        return

    from fuzzyplug.data.outcome_columns import format_survival_options

    data = fp.read(expression, **read_options, progress=options.is_interactive())
    metadata = _collect_metadata(data)
    if as_json:
        options.print_json(metadata)
        return
    no_outcome = "none selected; use --label, --time with --event, or --target"
    outcome_row = {"Classes": _format_counts(metadata["classes"]) or no_outcome}
    if metadata["outcome"]:
        outcome_row = {"Outcome": data.describe_outcome()}
    rows = {
        "Samples": f"{metadata['n_samples']:,} ({format_list(metadata['first_samples'])}, ...)",
        "Genes": f"{metadata['n_genes']:,} ({format_list(metadata['first_genes'])}, ...)",
        "Scale": metadata["scale_description"],
        "Missing values": f"{metadata['n_missing']:,}",
        "Patients": f"{metadata['n_patients']:,}",
        **outcome_row,
        "Groups": metadata["n_groups"] or "none",
    }
    if metadata["n_split_groups"] < metadata["n_patients"]:
        rows["Split groups"] = f"{metadata['n_split_groups']:,}"
    label_columns = metadata["label_columns"].items()
    sections = {
        "Candidate --label columns": [f"{name}: {_format_counts(n)}" for name, n in label_columns],
        "Candidate survival outcomes": [
            format_survival_options(item["event"], item["time"], data.samples)
            for item in metadata["survival_columns"]
        ],
        "Candidate --target columns": metadata["target_columns"],
        "Resolutions": [str(Resolution(**item)) for item in metadata["resolutions"]],
        "Patient grouping": metadata["patient_notes"],
        "Warnings": metadata["cautions"],
        "Notes": metadata["notes"],
    }
    _print_fields(rows, sections)


def _print_model_card(path: str, as_json: bool, read_options: dict[str, Any]) -> None:
    from fuzzyplug.estimators.rules.formatting import MAX_SHOWN_GENES
    from fuzzyplug.results.model_card import build_model_card, describe_model, describe_rules

    if given := [argument(name) for name, value in read_options.items() if value]:
        raise fp.SettingError(f"{path} is a model, and not a data file. Omit {format_list(given)}.")
    model = fp.load(path).model_
    card = build_model_card(model)
    if as_json:
        options.print_json(card)
        return
    genes: dict[str, list[str]] = {}
    for row in card["assay"]:
        gene, name = str(row["gene"]), row["name"]
        genes.setdefault(row["role"], []).append(name if gene in name else f"{name} [{gene}]")
    sections = {
        "Genes to measure": [f"{role}: {', '.join(names)}" for role, names in genes.items()],
        "Rules": describe_rules(model, MAX_SHOWN_GENES),
        "Resolutions": list(map(str, model.resolutions)),
        "Notes": card["notes"],
    }
    _print_fields(describe_model(model), sections)


def _print_fields(rows: Mapping[str, Any], sections: Mapping[str, Sequence[str]]) -> None:
    for name, value in rows.items():
        options.echo(f"{name + ':':<19}{value}")
    for title, lines in sections.items():
        if lines:
            options.echo("\n  ".join([f"\n{title}", *lines]))


def _collect_metadata(data: fp.Dataset) -> dict[str, Any]:
    import attrs

    from fuzzyplug.data import audit, outcome_columns
    from fuzzyplug.data.patients.detection import Patients
    from fuzzyplug.data.scale import SCALES

    values = data.expression
    scale, scale_resolutions, scale_errors = _resolve_scale(data)
    patients = Patients.from_dataset(data)
    resolutions = [*data.resolutions, *scale_resolutions, *patients.resolutions]
    patient_samples = values.index.groupby(patients.codes).values()
    return {
        "n_samples": values.shape[0],
        "n_genes": values.shape[1],
        "first_samples": values.index[:3].tolist(),
        "first_genes": values.columns[:3].tolist(),
        "scale": scale,
        "scale_description": SCALES.get(scale, "ambiguous; see the warnings"),
        "n_missing": int(values.isna().to_numpy().sum()),
        "n_patients": len(patient_samples),
        "patients": [ids.tolist() for ids in patient_samples if len(ids) > 1],
        "n_split_groups": len(set(patients.split_groups)),
        "patient_notes": patients.notes,
        "classes": {} if data.labels is None else data.labels.value_counts().to_dict(),
        "n_groups": None if data.groups is None else data.groups.nunique(),
        "label_columns": audit.find_label_columns(data),
        "outcome": _summarize_outcome(data),
        "survival_columns": [
            {"time": times, "event": event}
            for event, times in outcome_columns.find_survival_columns(data.samples).items()
        ],
        "target_columns": outcome_columns.find_target_columns(data.samples),
        "confounders": [attrs.asdict(confounder) for confounder in audit.find_confounders(data)],
        "cautions": [*scale_errors, *audit.collect_data_warnings(data)],
        "resolutions": [attrs.asdict(item) for item in resolutions],
        "notes": data.notes,
    }


def _resolve_scale(data: fp.Dataset) -> tuple[str, tuple[Resolution, ...], list[str]]:
    """Return the scale that a default study resolves, its records, and the error if it fails."""
    import numpy as np

    from fuzzyplug.choices import Choice
    from fuzzyplug.model.pipeline.screening import screen_samples

    X = data.expression.to_numpy()
    cohorts, classes = (
        np.zeros(len(X), np.intp) if column is None else column.factorize(use_na_sentinel=False)[0]
        for column in (data.cohorts, data.labels)
    )
    try:
        screening = screen_samples(X, data, cohorts, classes, [Choice("auto")])
    except fp.DataError as error:
        return data.scale or "ambiguous", (), [str(error)]
    return str(screening.scales[0]), screening.resolutions, []


def _summarize_outcome(data: fp.Dataset) -> dict[str, Any] | None:
    if data.time is not None and data.event is not None:
        return {
            "kind": "survival",
            "n_samples": int(data.time.count()),
            "n_events": int(data.event.sum()),
            "median_time": data.time.median(),
            "time_unit": data.time_unit,
        }
    if data.target is not None:
        statistics = data.target.agg(["min", "median", "max"]).to_dict()
        return {"kind": "regression", "n_samples": int(data.target.count()), **statistics}
    return None


def _format_counts(counts: dict[str, int]) -> str:
    return format_list((f"{label} {n}" for label, n in counts.items()), 12)

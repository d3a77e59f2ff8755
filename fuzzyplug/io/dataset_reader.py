"""Reading of a matrix, a sample sheet and an annotation table into one Dataset."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd

from fuzzyplug.data.dataset import Dataset, check_outcome_arguments, check_scale, parse_values
from fuzzyplug.data.resolution import Resolution
from fuzzyplug.errors import DataError, argument, remove_control_sequences
from fuzzyplug.io.assembly import clean_expression, merge_metadata, move_annotation_columns
from fuzzyplug.io.content import Hints
from fuzzyplug.io.inputs import InputLoader
from fuzzyplug.io.parsing.vocabulary import normalize_name
from fuzzyplug.io.sample_sheet.labels import (
    mask_missing_metadata,
    select_cohorts,
    select_groups,
    select_labels,
)
from fuzzyplug.io.sample_sheet.outcomes import select_survival, select_target
from fuzzyplug.registry import Registry, default_registry

FilePath = str | os.PathLike[str]


def read(
    source: Any,
    samples: FilePath | pd.DataFrame | None = None,
    label: str | None = None,
    group: str | None = None,
    *,
    time: str | Sequence[str] | None = None,
    event: str | None = None,
    event_values: object = None,
    start_date: str | None = None,
    time_unit: str | None = None,
    target: str | None = None,
    cohort: str | None = None,
    group_pattern: str | None = None,
    classes: Sequence[str] | None = None,
    scale: str | None = None,
    annotation: FilePath | None = None,
    samples_in: str | None = None,
    columns: str | Sequence[str] | None = None,
    long: str | Sequence[str] | None = None,
    format: str | None = None,
    layer: str | None = None,
    sheet: str | None = None,
    platform: str | None = None,
    genes: Iterable[str] | None = None,
    registry: Registry | None = None,
    progress: bool = False,
) -> Dataset:
    """Read an expression matrix with its outcome. The result's ``notes`` list what was inferred.

    Parameters
    ----------
    source
        A file, a directory, a GEO accession (``"GSE14520"``, ``"GDS507"``), or an AnnData object.
    samples
        A sample sheet: a DataFrame, an accession, or any file that describes samples.
    label
        The column of classes. By default, the only candidate column, if there is exactly one.
    group
        The column of patients, whose samples are never split between training and test sets.
    time, event
        The columns of a survival outcome: the follow-up time and the status. ``time`` may list a
        column of event times and columns of last follow-up, which are combined by the status.
    event_values
        The codes of ``event`` that denote the event. All other codes are censored.
    start_date
        The column of the dates at which follow-up starts, if ``time`` has dates.
    time_unit
        ``"days"``, ``"weeks"``, ``"months"`` or ``"years"``. By default, the unit in the header.
    target
        The column of a continuous outcome, such as age.
    cohort
        The column of cohorts, sites or batches.
    group_pattern
        A regular expression for the substring of the sample id (or of ``group``) that is the group.
    classes
        The classes to keep. Other samples become unlabelled.
    scale
        The scale of the values: ``"intensity"``, ``"counts"``, ``"tpm"``, ``"log"`` or ``"ct"``.
        By default, the scale that the file states, or else the one that the values determine.
    annotation
        A platform such as ``"GPL96"``, a GPL table, or a file of gene ids and symbols.
    samples_in
        ``"rows"`` or ``"columns"``, for a table whose orientation cannot be inferred.
    columns
        The value columns: a measure such as ``"TPM"``, or their names or patterns.
    long
        The sample, gene and value columns of a long-format table.
    format
        The name of a reader. By default the format is detected from the file's content.
    layer
        An AnnData layer, an R file's object or assay, or a pattern for the files of a directory.
    sheet, platform
        The Excel sheet, or the platform of a GEO series that has several.
    genes
        Ids known to be genes, used to infer the orientation and the id column.
    registry
        The registry of readers. By default, the installed plugins.
    progress
        Show a progress bar for a download.
    """
    if samples_in not in (None, "rows", "columns"):
        option = argument("samples_in")
        raise DataError(f"{option} must be 'rows' or 'columns', not {samples_in!r}.")
    check_scale(scale)
    survival_options = {"event_values": event_values, "start_date": start_date}
    survival_options["time_unit"] = time_unit
    check_outcome_arguments(label or classes, time or None, event, target, **survival_options)
    # A header may contain a comma, so a string is tried as one name before it is split.
    time_names = [time, *_parse_names(time)] if isinstance(time, str) else _parse_names(time)
    column_names = (label, group, cohort, event, start_date, target, *time_names)
    loader = InputLoader(registry or default_registry(), platform, progress)
    with _prefix_errors(samples):
        sample_sheet = None if samples is None else loader.load_sheet(samples)
    hints = Hints(
        samples_in,
        sample_ids=sample_sheet.collect_candidate_ids() if sample_sheet else frozenset(),
        n_samples=len(sample_sheet.metadata) if sample_sheet and sample_sheet.by_position else None,
        gene_ids=frozenset(() if genes is None else map(str, genes)),
        metadata_columns=frozenset(normalize_name(name) for name in column_names if name),
        layer=layer,
        columns=_parse_names(columns),
        long=_parse_names(long),
    )
    with _prefix_errors(source):
        content = loader.load_matrix(source, hints, sheet, format, with_symbols=annotation is None)
    notes = content.notes
    if scale is not None:
        content.scale = scale
        content.resolutions = [item for item in content.resolutions if item.fact != "scale"]
        content.resolutions.append(Resolution("scale", scale, "declared", "scale"))
    with _prefix_errors(source if samples is None else samples):
        metadata = merge_metadata(content, sample_sheet, hints)
        outcome: dict[str, Any] = {}
        if event is not None:
            is_one_name = isinstance(time, str) and time in metadata
            survival = select_survival(
                metadata,
                time_names[:1] if is_one_name else _parse_names(time),
                event,
                parse_values(event_values, metadata.get(event, ())),
                start_date,
                time_unit,
                notes,
            )
            content.resolutions += survival.resolutions
            outcome = {"time": survival.time, "event": survival.event}
            outcome["time_unit"] = survival.time_unit
        elif target is not None:
            outcome["target"] = select_target(metadata, target, notes)
        else:
            label = label or (sample_sheet.label if sample_sheet else content.label)
            outcome["classes"] = class_names = _parse_names(classes)
            outcome["labels"] = select_labels(
                metadata, label, hints.metadata_columns, class_names, notes
            )
        groups = select_groups(metadata, group, group_pattern, notes)
        cohorts = None if cohort is None else select_cohorts(metadata, cohort, notes)
    expression, symbols = clean_expression(content, metadata.index), content.symbols
    if annotation is not None:
        ids = expression.columns
        with _prefix_errors(annotation):
            symbols = loader.load_symbols(annotation, ids)
        notes.append(f"The annotation has symbols for {len(symbols):,} of {len(ids):,} genes.")
    data = Dataset(
        expression,
        groups=groups,
        samples=mask_missing_metadata(metadata),
        symbols=symbols,
        notes=notes,
        cohorts=cohorts,
        scale=content.scale,
        housekeeping=content.housekeeping,
        resolutions=content.resolutions,
        **outcome,
    )
    return move_annotation_columns(data, hints)


def _parse_names(names: str | Sequence[str] | None) -> tuple[str, ...]:
    """Parse a sequence of names, or a comma-separated string from the command line."""
    if isinstance(names, str):
        names = names.split(",")
    return () if names is None else tuple(str(name).strip() for name in names)


@contextmanager
def _prefix_errors(source: object) -> Iterator[None]:
    """Prefix the message of any DataError with the path or the type of ``source``."""
    name = source if isinstance(source, str | os.PathLike) else f"The {type(source).__name__}"
    try:
        yield
    except DataError as error:
        raise DataError(remove_control_sequences(f"{name}: {error}")) from error.__cause__

"""An expression matrix with its sample metadata and gene annotation."""

from collections.abc import Hashable, Iterable
from typing import Any

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.data.categories import clean_categories, clean_labels
from fuzzyplug.data.genes.normalization import is_unnamed
from fuzzyplug.data.label_normalization import strip_control_characters
from fuzzyplug.data.measurements import clean_target
from fuzzyplug.data.resolution import Resolution
from fuzzyplug.data.scale import SCALES, detect_scale
from fuzzyplug.data.survival import clean_survival
from fuzzyplug.data.time_units import normalize_time_unit
from fuzzyplug.errors import (
    DataError,
    SettingError,
    argument,
    format_count,
    format_list,
    format_suggestion,
)

_SAMPLE_FIELDS = ("expression", "labels", "groups", "samples", "cohorts", "time", "event", "target")


def check_scale(scale: str | None) -> None:
    if scale is not None and scale not in list(SCALES):
        suggestion = format_suggestion(scale, SCALES)
        raise SettingError(f"There is no scale {scale!r} for {argument('scale')}. {suggestion}")


def check_outcome_arguments(
    labels: Any, time: Any, event: Any, target: Any, **survival: Any
) -> None:
    """Reject several kinds of outcome, and a survival outcome or option that is incomplete."""
    time_and_event = f"{argument('time')} and {argument('event')}"
    kinds = {
        "class labels": labels,
        f"a survival outcome ({time_and_event})": event if time is None else time,
        f"a continuous outcome ({argument('target')})": target,
    }
    if len(given := [kind for kind, value in kinds.items() if value is not None]) > 1:
        raise DataError(f"A data set has one outcome, but got {' and '.join(given)}. Keep one.")
    if (time is None) != (event is None):
        raise DataError(
            f"A survival outcome needs both {time_and_event}: the follow-up time and the status. "
            f"For times without censoring, use {argument('target')}."
        )
    for name, value in survival.items():
        if value is not None and time is None:
            raise DataError(
                f"{argument(name)} applies to a survival outcome. Add {time_and_event}."
            )


def parse_values(values: Any, cells: Iterable[object] = ()) -> list[Any]:
    """Parse a scalar, a sequence, or a comma-separated string that is not one of ``cells``."""
    if isinstance(values, str):
        return [values] if values in list(cells) else [part.strip() for part in values.split(",")]
    return list(values) if isinstance(values, Iterable) else [] if values is None else [values]


def build_expression_frame(values: Any, scale: str | None = None) -> pd.DataFrame:
    """Convert ``values`` to a float DataFrame of samples x genes with unique gene ids."""
    if np.ndim(values) != 2:
        raise DataError("The expression values must be a matrix of samples x genes.")
    is_sparse = hasattr(type(values), "toarray")  # scipy.sparse is slow to import
    frame = pd.DataFrame(values.toarray() if is_sparse else values, copy=False)
    if frame.columns.nlevels > 1 or frame.index.nlevels > 1:
        raise DataError("The matrix has a MultiIndex. Keep one level of ids, with droplevel().")
    if (frame.dtypes != np.float64).any():
        try:
            floats = frame.to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            text_columns = format_list(frame.select_dtypes(exclude=["number", "bool"]).columns)
            raise DataError(
                f"The expression matrix has text in the column(s) {text_columns} ({error}). "
                "Keep only the gene columns, and pass the labels separately."
            ) from error
        frame = pd.DataFrame(floats, frame.index, frame.columns, copy=False)
    frame.index, frame.columns = _sanitize_text(frame.index), _sanitize_text(frame.columns)
    return merge_duplicate_genes(frame, scale)[0]


def merge_duplicate_genes(frame: pd.DataFrame, scale: str | None) -> tuple[pd.DataFrame, list[str]]:
    """Return ``frame`` with one column per gene id, and notes on the merges.

    Counts and TPM are summed; other scales are averaged. Unnamed columns, such as ``NA``, are
    distinct genes and are named by position.
    """
    if not frame.columns.has_duplicates:
        return frame, []
    ids, notes = frame.columns.tolist(), []
    duplicates = np.flatnonzero(frame.columns.duplicated(keep=False))
    if unnamed_indices := [index for index in duplicates if is_unnamed(ids[index])]:
        for index in unnamed_indices:
            ids[index] = f"row{index + 1}"
        notes.append(f"Named {len(unnamed_indices):,} gene(s) that have no id by their position.")
    codes, genes = pd.factorize(pd.Index(ids), use_na_sentinel=False)
    values, is_duplicate = frame.to_numpy(), np.bincount(codes)[codes] > 1
    merged = values[:, np.unique(codes, return_index=True)[1]]
    if is_duplicate.any():
        is_additive = (scale or detect_scale(values)) in ("counts", "tpm")
        groups = pd.DataFrame(values[:, is_duplicate].T).groupby(codes[is_duplicate])
        aggregated = groups.sum(min_count=1) if is_additive else groups.mean()
        merged[:, aggregated.index] = aggregated.to_numpy().T
        notes.append(
            f"{'Summed' if is_additive else 'Averaged'} the duplicates of {len(aggregated):,} "
            f"gene id(s): {format_list(genes[aggregated.index])}."
        )
    return pd.DataFrame(merged, frame.index, genes.rename(frame.columns.name), copy=False), notes


def _sanitize_text(data: Any) -> Any:
    """Strip control characters from the values and labels of an Index, Series or DataFrame."""
    if isinstance(data, pd.DataFrame):
        columns = [_sanitize_text(column.reset_index(drop=True)) for _, column in data.items()]
        frame = pd.concat(columns, axis=1) if columns else data
        frame = frame.set_axis(_sanitize_text(data.index))
        return frame.set_axis(_sanitize_text(data.columns), axis=1)
    texts = (value for value in data.tolist() if isinstance(value, str))
    if data.dtype.kind == "O" and not "".join(texts).isprintable():
        data = data.map(strip_control_characters)
    if isinstance(data, pd.Series):
        data = data.set_axis(_sanitize_text(data.index))
    return data.rename(strip_control_characters(data.name)) if isinstance(data.name, str) else data


@attrs.frozen(init=False, eq=False, repr=False)
class Dataset:
    """Expression values with their labels and metadata.

    Parameters
    ----------
    expression
        A DataFrame or an array of samples x genes. NaN is a missing value.
    labels, groups
        The class and the patient of each sample. A Series is aligned by index when
        ``expression`` is a DataFrame; anything else is aligned by position. Unlabelled samples
        are kept, and a study skips them. As in `read`, markers such as ``Unknown`` are missing
        values, and spelling variants such as ``"Tumour "`` and ``"tumour"`` are unified.
    samples
        The sample sheet, indexed by sample id.
    symbols
        Gene symbols, indexed by gene id, to show in the panel and the rules.
    notes
        Messages on what was read and what was excluded.
    cohorts
        The cohort, site or batch of each sample, aligned like ``labels``.
    scale
        The scale of the values, if the file declares it: ``"ct"``, ``"counts"`` and so on.
    housekeeping
        The genes that the file marks as housekeeping controls.
    time, event
        A survival outcome, aligned like ``labels``: each sample's follow-up time, and its status
        in any coding that `read` accepts. They are stored as floats, with 1 for an event and 0 for
        censoring; both are NaN for a sample without a valid outcome.
    time_unit
        ``"days"``, ``"weeks"``, ``"months"`` or ``"years"``, if known.
    target
        A continuous outcome, aligned like ``labels``.
    classes, event_values
        The classes to keep, and the codes of ``event`` that denote the event, as in `read`.
    resolutions
        How each fact about the input was determined.
    """

    expression: pd.DataFrame
    labels: pd.Series | None
    groups: pd.Series | None
    samples: pd.DataFrame
    symbols: pd.Series | None
    notes: tuple[str, ...]
    cohorts: pd.Series | None
    scale: str | None
    housekeeping: tuple[Hashable, ...]
    time: pd.Series | None
    event: pd.Series | None
    time_unit: str | None
    target: pd.Series | None
    resolutions: tuple[Resolution, ...]

    def __init__(
        self,
        expression: Any,
        labels: Any = None,
        groups: Any = None,
        samples: pd.DataFrame | None = None,
        symbols: Any = None,
        notes: Iterable[str] = (),
        cohorts: Any = None,
        scale: str | None = None,
        housekeeping: Iterable[Hashable] = (),
        *,
        time: Any = None,
        event: Any = None,
        time_unit: str | None = None,
        target: Any = None,
        classes: Any = None,
        event_values: Any = None,
        resolutions: Iterable[Resolution] = (),
    ) -> None:
        check_scale(scale)
        frame = build_expression_frame(expression, scale)
        ids, by_id = frame.index, isinstance(expression, pd.DataFrame)
        if ids.has_duplicates:
            duplicates = format_list(ids[ids.duplicated()].unique())
            raise DataError(f"Sample ids appear more than once: {duplicates}. Make them unique.")
        check_outcome_arguments(labels, time, event, target, event_values=event_values)
        inputs = {"labels": labels, "groups": groups, "cohorts": cohorts}
        inputs |= {"time": time, "event": event, "target": target}
        columns = {
            name: None if values is None else align_column(values, ids, by_id, name)
            for name, values in inputs.items()
        }
        notes, resolutions = list(map(strip_control_characters, notes)), list(resolutions)
        time_unit = _clean_columns(
            columns, parse_values(classes), event_values, time_unit, notes, resolutions
        )
        self.__attrs_init__(
            expression=frame,
            samples=pd.DataFrame(index=ids)
            if samples is None
            else _align_to_samples(samples, ids, by_id, "sample sheet"),
            symbols=None if symbols is None else _sanitize_text(pd.Series(symbols).dropna()),
            notes=tuple(notes),
            scale=scale,
            housekeeping=tuple(map(strip_control_characters, housekeeping)),
            time_unit=time_unit,
            resolutions=tuple(resolutions),
            **columns,
        )

    def subset(self, rows: Any) -> Dataset:
        """Select samples by a list of ids, or by a mask such as ``data.samples["sex"] == "F"``."""
        try:
            ids = self.expression.index.to_series().loc[rows].index
        except (KeyError, IndexError, pd.errors.IndexingError) as error:
            raise DataError(f"rows must be sample ids or a boolean mask ({error}).") from error
        if ids.has_duplicates:
            duplicates = format_list(ids[ids.duplicated()].unique())
            raise DataError(f"rows selects {duplicates} more than once. Select each sample once.")
        # Cleaning is not repeated: whether "-" is a class depends on the other labels.
        fields = attrs.asdict(self, recurse=False)
        for name in _SAMPLE_FIELDS:
            fields[name] = None if fields[name] is None else fields[name].loc[ids]
        subset = object.__new__(type(self))
        subset.__attrs_init__(**fields)
        return subset

    def describe_outcome(self) -> str:
        """Summarise the outcome: the class sizes, the number of events, or the target's range."""
        if self.time is not None and self.event is not None:
            return (
                f"survival of {format_count(self.time.count(), 'sample')}, "
                f"{format_count(self.event.sum(), 'event')}, "
                f"median time {self.time.median():g} {self.time_unit or '(unit not stated)'}"
            )
        if self.target is not None:
            return (
                f"{self.target.name} of {format_count(self.target.count(), 'sample')}, "
                f"from {self.target.min():g} to {self.target.max():g}"
            )
        counts = {} if self.labels is None else self.labels.value_counts()
        return format_list(f"{name} {count}" for name, count in counts.items()) or "no labels"

    def __repr__(self) -> str:
        n_samples, n_genes = self.expression.shape
        return f"<Dataset: {n_samples:,} samples x {n_genes:,} genes; {self.describe_outcome()}>"


def _clean_columns(
    columns: dict[str, Any],
    classes: list[Any],
    event_values: Any,
    time_unit: str | None,
    notes: list[str],
    resolutions: list[Resolution],
) -> str | None:
    """Clean ``columns`` in place, and return the time unit.

    Cleaning is idempotent, as `attrs.evolve` repeats it: ``resolutions`` records the declarations
    that were applied, and a sample that is already NaN gets no second note.
    """
    resolved_options = {item.option for item in resolutions}
    if (labels := columns["labels"]) is not None:
        if not classes and "classes" in resolved_options:
            columns["labels"] = clean_categories(labels, notes, labels.dropna().unique().tolist())
        else:
            new_notes: list[str] = []
            columns["labels"] = clean_labels(labels, classes, new_notes)
            notes += [note for note in new_notes if note not in notes]
        if classes:
            resolutions.append(
                Resolution("classes", format_list(classes, 20), "declared", "classes")
            )
    if (groups := columns["groups"]) is not None:
        columns["groups"] = clean_categories(groups, notes)
    if (cohorts := columns["cohorts"]) is not None:  # `pool` accepts any name, such as "NA"
        columns["cohorts"] = clean_categories(cohorts, notes, cohorts.dropna().unique().tolist())
    for name in ("time", "event", "target"):
        if columns[name] is not None and columns[name].name is None:
            columns[name] = columns[name].rename(name)
    if (target := columns["target"]) is not None:
        columns["target"] = clean_target(target.dropna(), notes).reindex(target.index)
    time, event = columns["time"], columns["event"]
    if time is None:
        return normalize_time_unit(time_unit)
    is_coded = event.dtype == float and event.dropna().isin([0, 1]).all()
    is_resolved = "event_values" in resolved_options and is_coded and event_values is None
    has_cells = time.notna() | event.notna()
    survival = clean_survival(
        time[has_cells].to_frame(),
        event[has_cells].rename("event") if is_resolved else event[has_cells],
        notes,
        event_values=parse_values(event_values, event),
        time_unit=time_unit,
    )
    columns["time"] = survival.time.reindex(time.index)
    columns["event"] = survival.event.reindex(time.index).rename(event.name)
    if not is_resolved:
        facts = {item.fact for item in survival.resolutions}
        resolutions[:] = [item for item in resolutions if item.fact not in facts]
        resolutions += survival.resolutions
    return survival.time_unit


def align_column(values: Any, ids: pd.Index, by_id: bool, name: str) -> pd.Series:
    """Return one value per sample, with blank strings converted to missing values."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if np.ndim(values) != 1:
        raise DataError(f"The {name} must be a Series or a list with one value per sample.")
    column = _align_to_samples(values, ids, by_id, name)
    return column.mask([isinstance(cell, str) and not cell.strip() for cell in column])


def _align_to_samples(values: Any, ids: pd.Index, by_id: bool, name: str) -> Any:
    """Align ``values`` with ``ids``, by index or by position. Errors refer to them as ``name``."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        values, by_id = pd.Series(values), False
    values = _sanitize_text(values)
    if by_id and values.index.has_duplicates:
        duplicates = format_list(values.index[values.index.duplicated()].unique())
        raise DataError(f"The index of the {name} has {duplicates} more than once. Make it unique.")
    if by_id and not ids.isin(values.index).any():
        raise DataError(
            f"The index of the {name} ({format_list(values.index, 3)}) shares no id with the rows "
            f"of the matrix ({format_list(ids, 3)}). The matrix must be samples x genes; to align "
            "by position, pass an array."
        )
    if by_id:
        return values.reindex(ids)
    if len(values) != len(ids):
        raise DataError(
            f"The matrix has {len(ids):,} rows, but the length of the {name} is {len(values):,}. "
            "The matrix must be samples x genes: transpose it if genes are its rows."
        )
    return values.set_axis(ids)

"""Selection of class labels, groups and cohorts from the sample metadata."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fuzzyplug.data.audit import count_classes
from fuzzyplug.data.categories import clean_categories, clean_labels
from fuzzyplug.data.event_coding import split_words
from fuzzyplug.data.missing_values import mask_missing
from fuzzyplug.data.numeric_label import (
    MAX_SPARSE_CLASS_COUNT,
    check_not_numeric,
    describe_numeric_remedy,
)
from fuzzyplug.data.outcome_columns import (
    find_survival_columns,
    find_time_columns,
    format_survival_options,
    is_event_column,
    is_measurement,
    is_time_column,
)
from fuzzyplug.errors import DataError, argument, format_list, format_suggestion
from fuzzyplug.io.parsing.vocabulary import TCGA_PATIENT, normalize_name


def mask_missing_metadata(metadata: pd.DataFrame) -> pd.DataFrame:
    columns = {name: mask_missing(column) for name, column in metadata.items()}
    return pd.DataFrame(columns, metadata.index, dtype=object)


def select_labels(
    metadata: pd.DataFrame,
    label: str | None,
    used_columns: frozenset[str],
    classes: Sequence[str],
    notes: list[str],
) -> pd.Series | None:
    """Return the column ``label`` of the unmasked ``metadata``, or the only candidate column."""
    samples, option = mask_missing_metadata(metadata), argument("label")
    if label is None:
        unused = (name for name in samples if normalize_name(name) not in used_columns)
        candidates = [name for name in unused if count_classes(samples[name])]
        if len(candidates) != 1 or (
            not classes and candidates[0] in find_survival_columns(samples)
        ):
            if classes:
                raise DataError(
                    f"{argument('classes')} needs labels. Name their column with {option}."
                )
            return None
        label = candidates[0]
        notes.append(f"The labels are {label!r}, the only candidate column; {option} overrides it.")
    column = find_column(metadata, label, "label", notes)
    _check_not_empty(mask_missing(column, classes), "label")
    if len(unlabelled := column.index[mask_missing(column, classes).isna()]):
        notes.append(f"{len(unlabelled):,} sample(s) have no label: {format_list(unlabelled)}.")
    labels = clean_labels(column, classes, notes)
    if not classes:
        _check_categorical(labels, samples)
    return labels


def _check_categorical(labels: pd.Series, samples: pd.DataFrame) -> None:
    """Reject a measurement, a follow-up time, or a status whose time is in ``samples``."""
    name = labels.name
    if is_event_column(labels) and (times := find_time_columns(samples, labels)):
        raise DataError(
            f"the column {name!r} is the status of the follow-up time {times[0]!r}, and as a label "
            f"it would ignore censoring. Use {format_survival_options(str(name), times, samples)}. "
            "To classify by it regardless, list its classes: "
            f"{argument('classes', sorted(labels.dropna().unique()))}."
        )
    check_not_numeric(labels)
    # Small whole numbers pass that check as class codes, unless the header states otherwise.
    is_age = "age" in split_words(name).split() and is_measurement(labels)
    if (is_age and labels.nunique() > MAX_SPARSE_CLASS_COUNT) or (
        is_time_column(labels) and any(is_event_column(column) for _, column in samples.items())
    ):
        raise DataError(
            f"the column {name!r} has times, but labels must be categorical. "
            f"{describe_numeric_remedy()}"
        )


def select_groups(
    metadata: pd.DataFrame, group: str | None, pattern: str | None, notes: list[str]
) -> pd.Series | None:
    """Return groups from the column ``group``, ``pattern`` on it or the ids, or TCGA barcodes."""
    ids = metadata.index.to_series(name="group")
    if group is None and pattern is None:
        groups = _extract_pattern(ids, TCGA_PATIENT).rename("patient")
        if not groups.dropna().duplicated().any():
            return None
        notes.append(f"Grouped the samples into {groups.nunique():,} patients by TCGA barcode.")
    else:
        groups = ids if group is None else _get_column(metadata, group, "group", notes)
    if pattern is not None:
        column, groups = groups, _extract_pattern(groups, pattern)
        if groups.isna().all():
            raise DataError(
                f"{argument('group_pattern', pattern)} matches none of "
                f"{format_list(column.dropna(), 3)}. "
                "Pass a regular expression for the substring that the samples of a group share."
            )
    if len(ungrouped := ids[groups.isna()]):
        notes.append(
            f"{len(ungrouped):,} sample(s) have no group, and form singleton groups: "
            f"{format_list(ungrouped)}."
        )
    return groups.where(groups.notna(), ids + " (alone)")


def select_cohorts(metadata: pd.DataFrame, cohort: str, notes: list[str]) -> pd.Series:
    cohorts = _get_column(metadata, cohort, "cohort", notes)
    if len(missing := cohorts.index[cohorts.isna()]):
        notes.append(f"{len(missing):,} sample(s) have no cohort: {format_list(missing)}.")
    return cohorts


def _extract_pattern(column: pd.Series, pattern: str) -> pd.Series:
    """Return the first capture group of ``pattern`` in each cell, or else the whole match."""
    try:
        regex = re.compile(pattern)
    except re.error as error:
        option = argument("group_pattern", pattern)
        raise DataError(f"{option} is not a regular expression ({error}).") from error
    matches = (regex.search(cell) if isinstance(cell, str) else None for cell in column)
    parts = [(match and match[min(regex.groups, 1)]) or np.nan for match in matches]
    return pd.Series(parts, column.index, object, column.name)


def _get_column(metadata: pd.DataFrame, name: str, setting: str, notes: list[str]) -> pd.Series:
    """Return the column ``name`` with missing values masked and spellings unified."""
    column = clean_categories(find_column(metadata, name, setting, notes), notes)
    _check_not_empty(column, setting)
    return column


def _check_not_empty(column: pd.Series, setting: str) -> None:
    if column.isna().all():
        remedy = f"Pass another to {argument(setting)}."
        raise DataError(f"the column {column.name!r} is empty for every sample. {remedy}")


def find_column(metadata: pd.DataFrame, name: str, setting: str, notes: list[str]) -> pd.Series:
    """Return the column ``name``, ignoring case and punctuation, for the option ``setting``."""
    option = argument(setting)
    if metadata.columns.empty:
        remedy = f"Pass a sample sheet to {argument('samples')}."
        raise DataError(f"it has no column {name!r} for {option}. {remedy}")
    matches = (
        [name]
        if name in metadata
        else [c for c in metadata if normalize_name(c) == normalize_name(name)]
    )
    if len(matches) != 1:
        suggestion = format_suggestion(name, metadata)
        raise DataError(f"there is no column {name!r} for {option}. {suggestion}")
    column = metadata[matches[0]]
    if f"{column.name}#2" in metadata and not column.equals(metadata[f"{column.name}#2"]):
        notes.append(f"Several columns are named {column.name!r}; {option} used the first.")
    return column

"""Selection of a survival or continuous outcome from the sample metadata."""

import re
from collections.abc import Sequence

import attrs
import pandas as pd

from fuzzyplug.data.event_coding import split_words
from fuzzyplug.data.measurements import clean_target, describe_exclusions
from fuzzyplug.data.missing_values import mask_missing
from fuzzyplug.data.outcome_columns import find_survival_columns, format_survival_options
from fuzzyplug.data.survival import SurvivalColumns, clean_survival
from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.parsing.vocabulary import TCGA_PATIENT
from fuzzyplug.io.sample_sheet.labels import find_column, mask_missing_metadata

# TCGA's sample type codes 01 to 09 are tumours, and 10 to 29 are normal tissues and controls.
_TCGA_SAMPLE_TYPE = rf"(?i){TCGA_PATIENT}[-._]([012])\d"
_TISSUE_COLUMN = re.compile(r"tissue|sample|specimen|source|^(type|class|group|condition)$")
_NORMAL_TISSUE = re.compile(r"\b(normal(?! like)|adjacent|non ?(tumou?r|cancer|malignant))|^n$")
_TUMOUR_TISSUE = re.compile(r"tumou?r|cancer|carcinoma|primary|metasta|malignant|^t$")
_ID_SUFFIX = r"(?i)^(.*?[\d\W_])(t|tumou?r|n|normal)$"


def select_survival(
    metadata: pd.DataFrame,
    time: Sequence[str],
    event: str,
    event_values: Sequence[object],
    start_date: str | None,
    time_unit: str | None,
    notes: list[str],
) -> SurvivalColumns:
    """Return the survival outcome in the named columns of the unmasked ``metadata``."""
    times = [find_column(metadata, name, "time", notes) for name in time]
    status = find_column(metadata, event, "event", notes)
    start = None if start_date is None else find_column(metadata, start_date, "start_date", notes)
    names = pd.Index([column.name for column in (*times, status, start) if column is not None])
    if names.has_duplicates:
        raise DataError(
            f"the column {names[names.duplicated()][0]!r} is given twice. {argument('time')} and "
            f"{argument('event')} take different columns: the follow-up time and the status."
        )
    is_normal = _get_normal_tissue_mask(metadata, mask_missing(status).notna())
    notes += describe_exclusions(
        is_normal, "they are normal tissue, and the outcome is the tumour's"
    )
    survival = clean_survival(
        pd.concat(times, axis=1)[~is_normal],
        status[~is_normal],
        notes,
        event_values=event_values,
        start=None if start is None else start[~is_normal],
        time_unit=time_unit,
    )
    if survival.time.isna().all():
        raise DataError(
            f"no sample has a valid time and status in {format_list(map(repr, names))}. "
            f"{notes[-1]} Pass other columns to {argument('time')} and {argument('event')}."
        )
    ids = metadata.index
    return attrs.evolve(
        survival, time=survival.time.reindex(ids), event=survival.event.reindex(ids)
    )


def select_target(metadata: pd.DataFrame, name: str, notes: list[str]) -> pd.Series:
    """Return the continuous outcome in the column ``name`` of the unmasked ``metadata``."""
    target = clean_target(find_column(metadata, name, "target", notes), notes)
    if target.isna().all():
        option = argument("target")
        raise DataError(f"the column {name!r} is empty for every sample. Pass another to {option}.")
    samples = mask_missing_metadata(metadata)
    for event, times in find_survival_columns(samples).items():
        if target.name in times:
            notes.append(
                f"{argument('target')} ignores the censoring in {event!r}. For a survival outcome, "
                f"use {format_survival_options(event, times, samples)}."
            )
            break
    return target


def _get_normal_tissue_mask(metadata: pd.DataFrame, has_status: pd.Series) -> pd.Series:
    """Return the normal samples that repeat a patient's outcome, in a cohort of tumours.

    The tissue is stated by a TCGA barcode, by paired ids such as ``P1_T`` and ``P1_N``, or by a
    tissue column. A cohort without tumour samples keeps its normal samples.
    """
    ids = metadata.index.to_series().astype(str)
    type_codes = ids.str.extract(_TCGA_SAMPLE_TYPE)[1]
    parts = ids.str.extract(_ID_SUFFIX).fillna("")
    is_tumour_id, is_normal_id = (parts[1].str.lower().str.startswith(letter) for letter in "tn")
    masks = [(type_codes == "0", type_codes.isin(["1", "2"]))]
    has_pairs = parts[0][is_normal_id].isin(parts[0][is_tumour_id]).any()
    if has_pairs and (is_tumour_id | is_normal_id).mean() > 0.5:  # any serial id may end in T or N
        masks.append((is_tumour_id, is_normal_id))
    for name, column in metadata.items():
        if _TISSUE_COLUMN.search(split_words(name)):
            words = column.map(split_words)
            is_normal = words.map(_NORMAL_TISSUE.search).notna()
            masks.append((words.map(_TUMOUR_TISSUE.search).notna() & ~is_normal, is_normal))
    normals = [is_normal for is_tumour, is_normal in masks if (is_tumour & has_status).any()]
    return pd.concat([has_status & False, *normals], axis=1).any(axis=1)

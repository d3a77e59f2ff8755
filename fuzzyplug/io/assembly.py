"""The format-independent steps from a reader's output to a Dataset."""

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.data.annotation_columns import GENES_FACT, find_annotation_columns
from fuzzyplug.data.dataset import Dataset, merge_duplicate_genes
from fuzzyplug.data.genes.normalization import restore_date_symbol
from fuzzyplug.data.label_normalization import strip_control_characters
from fuzzyplug.data.resolution import Resolution
from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.content import Content, Hints
from fuzzyplug.io.parsing.ids import make_unique
from fuzzyplug.io.sample_sheet.join import join_sheet
from fuzzyplug.io.sample_sheet.sheet import SampleSheet, convert_to_text


def merge_metadata(content: Content, sheet: SampleSheet | None, hints: Hints) -> pd.DataFrame:
    """Concatenate the columns of ``sheet`` and ``content.samples``, with unique ids and names."""
    raw_ids, parts = content.expression.index, [content.samples]
    if sheet is not None:
        parts.insert(0, join_sheet(sheet, content, hints.metadata_columns))
    metadata = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    ids = raw_ids.map(strip_control_characters)
    if ids.has_duplicates:
        metadata.insert(0, "name", ids, allow_duplicates=True)
        duplicates = ids[ids.duplicated()].unique()
        content.notes.append(
            f"{len(duplicates):,} sample id(s) are duplicated, and were given the suffixes #2, #3 "
            f"and so on: {format_list(duplicates)}."
        )
    metadata = metadata.loc[:, [bool(name) for name in metadata.columns]].astype(object)
    column_names = make_unique(map(strip_control_characters, metadata.columns))
    return metadata.set_axis(make_unique(ids)).set_axis(column_names, axis=1)


def clean_expression(content: Content, ids: pd.Index) -> pd.DataFrame:
    """Return the matrix with duplicate genes merged and infinite values replaced by NaN."""
    values, genes, notes = content.expression.to_numpy(), content.expression.columns, content.notes
    if not values.size:
        raise DataError("The matrix has no samples or no genes.")
    is_complete = np.isfinite(values).all()
    if not is_complete and (is_infinite := np.isinf(values)).any():
        affected = format_list(genes[is_infinite.any(axis=0)])
        notes.append(f"Read {is_infinite.sum():,} infinite value(s) as missing, in {affected}.")
        values = np.where(is_infinite, np.nan, values)
    if not is_complete and len(empty := ids[np.isnan(values).all(axis=1)]):
        notes.append(f"{len(empty):,} sample(s) have only missing values: {format_list(empty)}.")
    if (is_date := np.array(list(map(restore_date_symbol, genes.tolist())), dtype=bool)).any():
        # MARC1 and MARCH1 both become 1-Mar, and must not be merged.
        names = genes.to_numpy(object, copy=True)
        names[is_date] = make_unique(names[is_date])
        genes = pd.Index(names.tolist())
        notes.append(
            f"{is_date.sum():,} gene id(s) are symbols that Excel converted to dates: "
            f"{format_list(genes[is_date])}. They match their symbols where that is unambiguous."
        )
    frame = pd.DataFrame(values, ids, genes, copy=False)
    frame, merge_notes = merge_duplicate_genes(frame, content.scale)
    notes += merge_notes
    return frame


def move_annotation_columns(data: Dataset, hints: Hints) -> Dataset:
    """Move non-gene columns to the sample sheet, except those that ``hints`` lists as genes."""
    requested = {*hints.gene_ids, *hints.columns}
    has_sample_rows = any(item.value == "samples in rows" for item in data.resolutions)
    reasons = find_annotation_columns(data, "rows" if has_sample_rows else "columns")
    reasons = {name: reason for name, reason in reasons.items() if name not in requested}
    value = f"{data.expression.shape[1] - len(reasons):,}"
    evidence = f"{len(reasons):,} column(s) of values are sample metadata"
    # --genes is the panel size, so the command line needs --columns.
    option = argument("columns", "*,NAME") if has_sample_rows else "genes=['NAME'] in Python"
    remedy = f"keep one as a gene with {option}"
    resolution = (
        Resolution(GENES_FACT, value, "verified", "", evidence, remedy)
        if reasons
        else Resolution(GENES_FACT, value, "stated", "exclude")
    )
    resolutions = [*(item for item in data.resolutions if item.fact != GENES_FACT), resolution]
    if not reasons:
        return attrs.evolve(data, resolutions=resolutions)
    moved = convert_to_text(data.expression[list(reasons)])
    samples = pd.concat([data.samples, moved.mask(moved == "")], axis=1)
    details = format_list((f"{name} ({reason})" for name, reason in reasons.items()), 10)
    return attrs.evolve(
        data,
        expression=data.expression.drop(columns=list(reasons)),
        samples=samples.set_axis(make_unique(samples.columns), axis=1),
        notes=[*data.notes, f"Moved non-gene columns to the sample sheet: {details}."],
        resolutions=resolutions,
    )

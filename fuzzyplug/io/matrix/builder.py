"""Build an expression matrix from a table: ids, orientation, metadata and totals."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats
from fuzzyplug.data.resolution import Resolution, ResolutionSource
from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.content import Content, Hints
from fuzzyplug.io.matrix import orientation
from fuzzyplug.io.matrix.controls import apply_gene_metadata
from fuzzyplug.io.matrix.grid import Grid, read_grid
from fuzzyplug.io.matrix.header import merge_header_rows
from fuzzyplug.io.matrix.long_format import check_not_long, find_long_columns
from fuzzyplug.io.matrix.measures import DELTA_CT, interpret_measure
from fuzzyplug.io.matrix.non_samples import find_non_samples
from fuzzyplug.io.matrix.pivot import pivot_table
from fuzzyplug.io.matrix.row_ids import ID_NAMES, build_row_ids, find_id_column
from fuzzyplug.io.parsing import vocabulary as names
from fuzzyplug.io.parsing.ids import normalize_id
from fuzzyplug.io.parsing.numbers import is_number
from fuzzyplug.io.parsing.table import Table

_CT_AFFIX = re.compile(r"^C[tTq][ _.][A-Za-z]|[ _.]C[tTq]$")
_GENE_HOMONYMS = ("rin", "os", "pfs")  # of metadata names; `find_annotation_columns` decides


def read_matrix(table: Table, hints: Hints) -> Content:
    if table.no_values_message:
        raise DataError(table.no_values_message)
    is_generic = table.samples_in is None
    if is_generic:
        if long_columns := find_long_columns(table, hints):
            return pivot_table(table, long_columns, hints)
        merge_header_rows(table, hints)
    grid = read_grid(table, hints)
    header, notes = table.header, table.notes
    titles = [repr(" ".join(row.split())[:40]) for _, row in table.preamble if row[0] != "#"]
    _add_note(notes, "Skipped", titles, "line(s) above the header")
    _check_header(grid, header, hints)
    if is_generic and "*" not in hints.columns:
        check_not_long(grid, header)
    id_column = find_id_column(grid, header, hints, table.id_column)
    if id_column is not None and header[id_column] == table.label:
        id_column = None
    ids = build_row_ids(grid, header, id_column, notes)
    axis, reason = table.samples_in or hints.samples_in, ""
    if axis is None:
        axis, reason = orientation.infer_orientation(grid, header, ids, hints)
    if hints.samples_in not in (None, axis):
        raise DataError(f"its format has the samples in {axis}. Omit {argument('samples_in')}.")
    frame, samples, gene_metadata = _split_metadata(grid, table, id_column, ids, axis, hints)
    content = Content(frame, samples, label=table.label, notes=notes)
    if table.samples is not None:
        selected = table.samples.index.isin(content.expression.index)
        content.samples = table.samples[selected] if hints.columns else table.samples
    is_inferred = is_generic and not hints.columns
    evidence = _drop_non_samples(content, gene_metadata, hints) if is_inferred else ""
    frame = content.expression

    source: ResolutionSource = "verified" if is_generic else "stated"
    axis_source: ResolutionSource = "declared" if hints.samples_in else source
    sample_source: ResolutionSource = "declared" if hints.columns else source
    axis_option = "samples_in" if is_generic else "format"
    id_name = "row numbers" if id_column is None else header[id_column] or f"column {id_column + 1}"
    id_source: ResolutionSource = "stated" if id_name in ID_NAMES else source
    id_remedy = "add a column named 'id'" if id_column is None else "delete this column"
    sample_ids = f"{len(frame):,} ({format_list(frame.index, 3)})"
    content.resolutions += [
        Resolution("orientation", f"samples in {axis}", axis_source, axis_option, reason),
        Resolution("id column", id_name, id_source, remedy=id_remedy),
        Resolution(f"sample {axis}", sample_ids, sample_source, "columns", evidence),
    ]
    measure = _infer_measure(grid, header[0], frame, gene_metadata)
    values, content.scale = interpret_measure(frame.to_numpy(), measure, content.notes)
    content.expression = pd.DataFrame(values, frame.index, frame.columns, copy=False)
    return apply_gene_metadata(content, gene_metadata)


def _split_metadata(
    grid: Grid, table: Table, id_column: int | None, ids: list[str], axis: str, hints: Hints
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the values (samples x genes), the sample metadata and the gene metadata."""
    header, notes = table.header, table.notes
    used = [i for i, cells in grid.text.items() if header[i] or any(cells)]
    requested = hints.metadata_columns if axis == "rows" else ()
    used = [i for i in used if i != id_column or names.normalize_name(header[i]) in requested]
    values, indices, numeric_metadata = _select_value_rows(grid, ids, axis, hints, notes)
    frame = pd.DataFrame(values, [ids[i] for i in indices], grid.columns, copy=False)
    by_row = grid.text[used].iloc[indices].set_axis(frame.index)
    by_row.columns = [header[i] for i in used]
    by_column = pd.DataFrame(grid.text_rows | numeric_metadata, grid.columns, dtype=object)
    if "" in grid.columns:
        frame, by_column = frame.drop(columns=""), by_column.drop(index="")
    samples, genes = (by_row, by_column) if axis == "rows" else (by_column, by_row)
    sample_noun, gene_noun = ("row", "column") if axis == "rows" else ("column", "row")
    _add_note(notes, "Kept", samples.columns, f"{gene_noun}(s) as sample metadata, not as genes")
    _add_note(notes, "Excluded", genes.columns, f"{sample_noun}(s) that are not samples")
    _add_note(notes, "Excluded", grid.skipped_columns, "other column(s)")
    return frame if axis == "rows" else frame.T, samples, genes


def _drop_non_samples(content: Content, gene_metadata: pd.DataFrame, hints: Hints) -> str:
    """Drop what is not a sample from ``content``, and return the reasons."""
    frame = content.expression
    reasons = pd.Series(find_non_samples(frame, gene_metadata, hints), frame.index)
    if (is_sample := reasons.to_numpy() == "").all():
        return ""
    content.expression, content.samples = frame[is_sample], content.samples[is_sample]
    groups = reasons[~is_sample].groupby(reasons[~is_sample].to_numpy())
    listing = "; ".join(f"{format_list(group.index, 20)} ({reason})" for reason, group in groups)
    content.notes.append(f"Not samples: {listing}. {argument('columns', '*')} would keep them.")
    return f"{(~is_sample).sum():,} others are not samples"


def _infer_measure(grid: Grid, corner: str, frame: pd.DataFrame, genes: pd.DataFrame) -> str:
    """Return the measure that the corner cell, the ids or the gene metadata state, or ``""``."""
    for ids in ([corner], frame.index, frame.columns):
        if len(ids) and all(map(DELTA_CT.search, ids)):
            return str(ids[0])
    if grid.measure:
        return grid.measure
    if len(genes) and all(map(_CT_AFFIX.search, genes.index)):
        return "Ct"
    if any(name in names.CODE_CLASS for name in genes):
        return "counts"
    return "NPX" if "olinkid" in map(names.normalize_name, genes) else ""


def _add_note(notes: list[str], verb: str, items: Sequence[str], description: str) -> None:
    if len(items):
        listing = format_list(dict.fromkeys(item or "(unnamed)" for item in items))
        notes.append(f"{verb} {len(items):,} {description}: {listing}.")


def _check_header(grid: Grid, header: list[str], hints: Hints) -> None:
    if not len(grid.values):
        raise DataError(f"it has no numeric rows. Pass a sample sheet with {argument('samples')}.")
    columns = grid.columns
    measures = [name for name in columns if name in names.MEASURE]
    if measures and not hints.columns:
        raise DataError(
            f"its columns ({format_list(measures)}) are measures of one sample, not samples. "
            "Pass the directory that contains all sample files, or read this file with "
            f"{argument('columns', measures[0])}."
        )
    if header[0] in names.GENE_ID | names.NamePattern("accession|name"):
        return
    if not all(map(is_number, columns)) or hints.sample_ids.issuperset(map(normalize_id, columns)):
        return
    has_row_id = names.score_gene_ids(header[:1]) > 0 or header[0] in names.TOTAL
    if has_row_id or not all(map(str.isdigit, columns)) or "0" in columns[1:]:
        raise DataError(
            f"its first row ({format_list(header, 4)}) contains values, not names. Add a header."
        )


def _select_value_rows(
    grid: Grid, ids: list[str], axis: str, hints: Hints, notes: list[str]
) -> tuple[Floats, list[int], dict[str, list[str]]]:
    """Return the values and indices of the measurement rows, and the numeric metadata rows."""
    indices, totals, empty, metadata, requested = [], [], [], {}, hints.metadata_columns
    for index, name in enumerate(ids):
        is_requested = bool(requested) and names.normalize_name(name) in requested
        # Fast path: most ids end in a digit, and no total or metadata name does.
        may_be_gene = name[-1].isdigit() or name in _GENE_HOMONYMS
        if name == f"row{index + 1}" and np.isnan(grid.values[index]).all():
            empty.append(name)
        elif name in hints.gene_ids or (may_be_gene and not is_requested):
            indices.append(index)
        elif names.is_total(name):
            totals.append(name)
        elif axis == "columns" and (is_requested or name in names.SAMPLE_METADATA):
            metadata[name] = [np.format_float_positional(x, trim="-") for x in grid.values[index]]
        else:
            indices.append(index)
    _add_note(notes, "Excluded", totals, "row(s) of totals")
    _add_note(notes, "Excluded", empty, "row(s) with neither an id nor a value")
    if not indices:
        raise DataError("it has only totals and labels, and no expression values.")
    # Excluded rows are nearly always first or last, in which case a slice avoids a copy.
    is_contiguous = indices[-1] - indices[0] + 1 == len(indices)
    values = grid.values[indices[0] : indices[-1] + 1] if is_contiguous else grid.values[indices]
    return values, indices, metadata

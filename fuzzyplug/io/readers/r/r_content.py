"""Convert an R container, matrix or data frame to `Content`, with the metadata saved with it."""

from collections.abc import Collection, Iterator

import attrs
import pandas as pd

from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.content import Content, Hints
from fuzzyplug.io.matrix import orientation
from fuzzyplug.io.matrix.builder import read_matrix
from fuzzyplug.io.matrix.grid import Grid
from fuzzyplug.io.parsing import limits
from fuzzyplug.io.parsing.cells import join_cells
from fuzzyplug.io.parsing.ids import build_serial_ids
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.parsing.text import Line
from fuzzyplug.io.parsing.vocabulary import normalize_name
from fuzzyplug.io.readers.r import r_classes
from fuzzyplug.io.readers.r.r_values import RValue
from fuzzyplug.io.sample_sheet.sheet import build_sheet_from_frame
from fuzzyplug.io.symbols import find_symbols


@attrs.frozen
class RTable:
    """A matrix or data frame in an R file, with a path-like name such as ``dds/counts``."""

    name: str
    value: RValue
    parent: RValue  # the enclosing container, list or file
    experiment: r_classes.Experiment | None = None

    @property
    def base_name(self) -> str:
        return self.name.rpartition("/")[2]

    def get_siblings(self) -> Iterator[tuple[str, RValue]]:
        return ((name, value) for name, value in self.parent.items() if name != self.base_name)


def convert_assay(table: RTable, hints: Hints, notes: list[str]) -> Content:
    assert table.experiment
    if hints.samples_in == "rows":
        raise DataError(f"its class stores samples in columns. Omit {argument('samples_in')}.")
    samples, genes = table.experiment.samples, table.experiment.genes
    values, row_names, column_names = r_classes.parse_matrix(table.value)
    gene_ids = table.experiment.gene_ids.to_strings() or row_names or r_classes.get_row_names(genes)
    gene_ids = gene_ids or build_serial_ids(len(values))
    # limma numbers the rows of its targets, so the matrix's column names take precedence there.
    sample_ids = samples.get_slot("rownames").to_strings() or column_names
    sample_ids = sample_ids or r_classes.get_row_names(samples) or build_serial_ids(values.shape[1])
    content = Content(pd.DataFrame(values.T, sample_ids, gene_ids, copy=False), notes=notes)
    if len(sample_metadata := r_classes.parse_metadata(samples)):
        content.samples = sample_metadata.set_axis(sample_ids)
    if len(gene_metadata := r_classes.parse_metadata(genes)):
        content.symbols = find_symbols(gene_metadata.set_axis(gene_ids))
    # These two classes validate that their input is counts.
    if {"DGEList", "DESeqDataSet"} & set(table.parent.classes) and table.name.endswith("counts"):
        content.scale = "counts"
    return content


def convert_matrix(table: RTable, hints: Hints, notes: list[str]) -> Content:
    values, rows, columns = r_classes.parse_matrix(table.value)
    rows, columns = (
        rows or build_serial_ids(len(values)),
        columns or build_serial_ids(values.shape[1]),
    )
    frame = pd.DataFrame(values, rows, columns, copy=False)
    if _detect_sample_axis(frame, _add_sibling_hints(table, hints), notes) == "columns":
        frame = frame.T
    return Content(frame, _join_sibling_metadata(table, frame.index, notes), notes=notes)


def convert_frame(table: RTable, hints: Hints, notes: list[str]) -> Content:
    content = read_matrix(build_text_table(table.value), _add_sibling_hints(table, hints))
    metadata = _join_sibling_metadata(table, content.expression.index, notes)
    content.samples = pd.concat([content.samples.set_axis(metadata.index), metadata], axis=1)
    content.notes += notes
    return content


def _add_sibling_hints(table: RTable, hints: Hints) -> Hints:
    """Treat a sibling object that contains a requested label column as the sample sheet."""
    for name, value in () if hints.sample_ids else table.get_siblings():
        if normalize_name(name) in hints.metadata_columns and value.is_vector:
            return attrs.evolve(hints, n_samples=len(value))
        if r_classes.is_frame(value):
            sheet = build_sheet_from_frame(r_classes.parse_metadata(value))
            if not hints.metadata_columns.isdisjoint(map(normalize_name, sheet.metadata.columns)):
                return attrs.evolve(hints, sample_ids=sheet.collect_candidate_ids())
    return hints


def _detect_sample_axis(matrix: pd.DataFrame, hints: Hints, notes: list[str]) -> str:
    if hints.samples_in or matrix.empty:
        return hints.samples_in or "columns"
    rows, columns = list(matrix.index), list(matrix.columns)
    grid = Grid(matrix.to_numpy(), columns, pd.DataFrame(), {})
    try:
        axis, reason = orientation.infer_orientation(grid, columns, rows, hints)
    except DataError:
        if len(rows) <= len(columns):
            raise
        axis, reason = "columns", "that is the R convention, and there are more rows than columns"
    notes.append(f"The samples were inferred to be the {axis} ({reason}).")
    return axis


def _join_sibling_metadata(table: RTable, ids: pd.Index, notes: list[str]) -> pd.DataFrame:
    """Join the sibling data frames that contain all ``ids``, and the vectors of equal length."""
    matches = {}
    for name, value in table.get_siblings():
        if r_classes.is_frame(value):
            metadata = r_classes.parse_metadata(value)
            keys = [metadata.index, *(pd.Index(cells) for _, cells in metadata.items())]
        elif value.is_vector and len(value) == len(ids) and not value.get_slot("dim"):
            metadata = pd.DataFrame({name: value.to_strings()}, dtype=object)
            keys = [pd.Index(value.get_slot("names").to_strings() or ids)]
        else:
            continue
        for key in keys:
            if key.is_unique and ids.isin(key).all():
                matches[name] = metadata.set_axis(key).loc[ids]
                break
    if matches:
        notes.append(f"Read sample metadata from the same file: {format_list(matches)}.")
    return pd.concat([pd.DataFrame(index=ids), *matches.values()], axis=1)


def build_text_table(frame: RValue) -> Table:
    """Format a data frame like write.csv, so that the rules for delimited tables apply to it."""
    columns, row_names = r_classes.get_columns(frame), r_classes.get_row_names(frame)
    if not columns:
        raise DataError("its data frame has no columns. Check that it is the correct file.")
    limits.check_size(len(columns) * len(columns[0][1]), limits.MAX_VALUE_COUNT, "values")
    header = [""] * bool(row_names) + [name for name, _ in columns]
    return Table(header, _format_rows(row_names, [column for _, column in columns]))


def _format_rows(row_names: list[str], columns: list[RValue]) -> Iterator[Line]:
    def escape_cells(cells: list[str]) -> list[str]:
        return [join_cells([cell]) for cell in cells]

    fields: list[Collection[object]] = [escape_cells(row_names)] if row_names else []
    formats = ["%s"] * len(fields) + ["%.15g" if c.is_numeric else "%s" for c in columns]
    fields += [c.to_floats() if c.is_numeric else escape_cells(c.to_strings()) for c in columns]
    if len(set(map(len, fields))) > 1:
        raise DataError("its data frame has columns of different lengths. Save it again.")
    template = "\t".join(formats)
    return enumerate((template % row for row in zip(*fields, strict=True)), 2)

"""Parse per-sample files and merge them into a matrix. Also the reader for one such file."""

import io
import re
from collections.abc import Iterator

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats
from fuzzyplug.data.resolution import Resolution, ResolutionSource
from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.content import Content, Hints
from fuzzyplug.io.parsing import limits
from fuzzyplug.io.parsing.text import Line
from fuzzyplug.io.parsing.vocabulary import is_total
from fuzzyplug.io.readers.directory.alignment import SampleColumn, build_content
from fuzzyplug.io.readers.directory.layouts import STRAND_COLUMNS, Layout, detect_layout
from fuzzyplug.io.readers.directory.sample_names import build_sample_metadata
from fuzzyplug.io.readers.instruments import formats
from fuzzyplug.io.readers.instruments.export import record_scale
from fuzzyplug.io.source import Source
from fuzzyplug.io.symbols import find_symbols

# One strand has about 90% of the reads in a stranded library, and 50% in an unstranded one.
_MIN_STRANDED_FRACTION = 0.8
_NA_FIELD = re.compile(rb"\tNA(?![^\t\n])")


@attrs.define(eq=False)
class Sample:
    file_name: str
    layout: Layout
    genes: np.typing.NDArray[np.object_]
    # Keyed by column index: the value column, then the dominant strand's column, if there is one.
    values: dict[int, Floats]
    symbols: pd.Series | None


def claims(source: Source) -> bool:
    """A single featureCounts file names its samples, so it is left to the table reader."""
    if not source.for_values or source.path.is_dir() or source.hints.long:
        return False
    layout = detect_layout(iter(source.first_rows))
    return layout is not None and layout.tool not in (None, "featureCounts")


def read(source: Source) -> Content:
    if export := formats.detect_export(source.name, source.head, source.lines):
        return formats.read_exports([export], source.hints)
    rows = list(source.rows)
    layout = detect_layout(iter(rows))
    if layout is None:
        raise DataError("it is not a per-sample file with one gene per line. Check the format.")
    sample = parse_sample(source.name, layout, extract_body(iter(rows), layout), source.hints, None)
    return merge_samples([sample], source.hints, source.notes)


def extract_body(rows: Iterator[Line], layout: Layout) -> bytes:
    return "\n".join(row for number, row in rows if number >= layout.first_data_line).encode()


def parse_sample(
    file_name: str, layout: Layout, body: bytes, hints: Hints, previous: Sample | None
) -> Sample:
    """Parse the unquoted TSV rows in ``body``, sharing the gene array of ``previous`` if equal."""
    value_column = layout.select_value_column(hints.columns)
    infers_strand = layout.tool == "STAR" and not hints.columns
    numeric_columns = layout.numeric_columns if infers_strand else [value_column]
    text_columns = [0] if previous or layout.symbol_column is None else [0, layout.symbol_column]
    indices = text_columns + numeric_columns
    limits.check_size(body.count(b"\n"), limits.MAX_LINE_COUNT, "lines")
    try:
        table = np.loadtxt(
            io.BytesIO(_NA_FIELD.sub(b"\tnan", body.rstrip())),
            [(str(index), object if index in text_columns else float) for index in indices],
            comments=None,
            delimiter="\t",
            usecols=indices,
            ndmin=1,
            encoding="utf-8",
        )
    except ValueError as error:
        raise DataError(
            f"a value is missing or not numeric ({str(error).rstrip('.')}; rows count from line "
            f"{layout.first_data_line}). If it is truncated or was edited, use the original file."
        ) from error
    if previous and np.array_equal(table["0"], previous.genes):
        genes = previous.genes
    else:
        genes = np.array([name.strip() for name in table["0"]], object)
    if layout.header[value_column] in STRAND_COLUMNS and (table[str(value_column)] % 1 > 0).any():
        raise DataError("its counts are not integers. Save it with no thousands separator.")
    strand_totals = {index: table[str(index)].sum() for index in numeric_columns[1:]}
    threshold = _MIN_STRANDED_FRACTION * sum(strand_totals.values())
    dominant_strands = [index for index, total in strand_totals.items() if total > threshold]
    values = {index: table[str(index)].copy() for index in [value_column, *dominant_strands]}
    symbols = pd.Series(table[str(indices[1])].copy(), genes, object) if text_columns[1:] else None
    return Sample(file_name, layout, genes, values, symbols)


def merge_samples(samples: list[Sample], hints: Hints, notes: list[str]) -> Content:
    layout = samples[0].layout
    # A stranded STAR column is used only if the same strand dominates in every sample.
    column = [i for i in samples[0].values if all(i in sample.values for sample in samples)][-1]
    column_names = [sample.layout.header[column] for sample in samples]
    metadata = build_sample_metadata([sample.file_name for sample in samples], column_names, hints)
    columns = [SampleColumn(s.file_name, s.genes, s.values.pop(column)) for s in samples]
    content = build_content(columns, metadata, hints)
    content.notes = [_describe_input(layout, len(samples), column, hints), *notes, *content.notes]
    frame = content.expression
    if summary_rows := list(filter(is_total, frame.columns)):
        is_gene = ~frame.columns.isin(summary_rows)
        if is_gene[: is_gene.sum()].all():
            is_gene = slice(is_gene.sum())  # a slice avoids copying the matrix
        content.expression = frame.iloc[:, is_gene]
        listing = format_list(summary_rows)
        content.notes.append(f"Dropped {len(summary_rows)} summary row(s): {listing}.")
    if layout.tool:
        content.resolutions.append(Resolution("format", layout.tool, "stated", "format"))
    is_inferred = layout.tool in (None, "STAR")
    source: ResolutionSource = (
        "declared" if hints.columns else "verified" if is_inferred else "stated"
    )
    if len(layout.numeric_columns) > 1 and layout.tool != "featureCounts":
        content.resolutions.append(Resolution("value column", column_names[0], source, "columns"))
    scale = "counts" if layout.tool == "HTSeq" and summary_rows else layout.infer_scale(column)
    record_scale(content, scale, column_names[0])
    if (symbols := next((s.symbols for s in samples if s.symbols is not None), None)) is not None:
        content.symbols = find_symbols(symbols.to_frame("symbol"))
    return content


def _describe_input(layout: Layout, file_count: int, column: int, hints: Hints) -> str:
    files, column_name = f"{file_count:,} per-sample file(s)", layout.header[column]
    if layout.tool in ("HTSeq", "featureCounts") or len(layout.numeric_columns) == 1:
        return f"Read {files}."
    reason = ""
    if layout.tool == "STAR" and not hints.columns:
        strand = "neither" if column_name == STRAND_COLUMNS[0] else "that"
        reason = f", because {strand} strand dominates in every sample"
    alternatives = format_list(
        [layout.header[i] for i in layout.numeric_columns if i != column], 10
    )
    return (
        f"Read {column_name!r} from {files}{reason}; {argument('columns')} accepts: {alternatives}."
    )

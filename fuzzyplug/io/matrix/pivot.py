"""Pivot a long table to a matrix. Rows are read in blocks, so that millions fit in memory."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import batched

import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.data.label_normalization import normalize_label
from fuzzyplug.data.resolution import Resolution, ResolutionSource
from fuzzyplug.errors import DataError, argument
from fuzzyplug.io.content import Content, Hints
from fuzzyplug.io.matrix.controls import apply_gene_metadata, match_rows
from fuzzyplug.io.matrix.long_format import LongColumns
from fuzzyplug.io.matrix.measures import interpret_measure, is_ct
from fuzzyplug.io.parsing import limits
from fuzzyplug.io.parsing.numbers import NumberParser
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.parsing.text import Line
from fuzzyplug.io.parsing.vocabulary import WELL, NamePattern, normalize_name

_BLOCK_ROW_COUNT = 100_000
_MAX_SPELLING_COUNT = 3  # per sample or gene; a column with more is a measurement, not metadata
# The columns, and the values in them, that mark a well as a control or as omitted.
_WELL_TYPE = NamePattern(r"task|content|(sample)?type|omit(ted)?")
_CONTROL_WELL = r"(?:ntc|nrt|std|standard|blank|true|(?:neg|pos|plate)\w*\W?(?:ctrl|control))\b"


def pivot_table(table: Table, columns: LongColumns, hints: Hints) -> Content:
    header, notes = table.header, table.notes
    sample, gene, measure = columns.get_names(header)
    text, raw_values = _read_rows(table, columns, hints)
    sample_codes, sample_ids = _factorize_ids(text[list(columns.sample)])
    gene_codes, gene_ids = _factorize_ids(text[[columns.gene]])
    shape = len(sample_ids), len(gene_ids)
    limits.check_size(math.prod(shape), limits.MAX_VALUE_COUNT, "values")
    notes.append(f"Read a long table of {measure!r} for each {sample!r} and {gene!r}.")
    values, scale = interpret_measure(raw_values, measure, notes)

    samples = _extract_metadata(text.drop(columns=columns.gene), header, sample_codes, sample_ids)
    requested = [name for name in header if normalize_name(name) in hints.metadata_columns]
    if varying := [name for name in requested if name not in samples]:
        option = argument("long", f"{sample}+{varying[0]},{gene},{measure}")
        raise DataError(
            f"it is a long table, and {varying[0]!r} differs between the rows of a {sample!r}. If "
            f"it distinguishes samples, pass {option}."
        )
    indices = sample_codes * len(gene_ids) + gene_codes
    is_observed = ~np.isnan(values)
    counts = np.bincount(indices[is_observed], minlength=math.prod(shape))
    totals = np.bincount(indices[is_observed], values[is_observed], minlength=len(counts))
    matrix = totals / np.where(counts, counts, np.nan)
    if duplicate_count := (counts > 1).sum():
        is_systematic = 2 * duplicate_count > (counts > 0).sum()
        is_replicated = is_ct(measure) or hints.long or any(name in WELL for name in header)
        is_ambiguous = is_systematic and not is_replicated
        if is_ambiguous and not np.allclose(matrix[indices], raw_values, equal_nan=True):
            raise _build_duplicates_error(text, header, columns)
        use_sum = scale == "counts" and not is_systematic
        matrix *= counts if use_sum else 1
        verb = "Summed" if use_sum else "Averaged"
        notes.append(f"{verb} the duplicates of {duplicate_count:,} sample-gene pair(s).")

    genes = _extract_metadata(text.drop(columns=list(columns.sample)), header, gene_codes, gene_ids)
    frame = pd.DataFrame(matrix.reshape(shape), sample_ids, gene_ids, copy=False)
    unused = [name for name in samples if name == sample or not any(samples[name])]
    samples = samples.drop(columns=[name for name in unused if name not in requested])
    content = Content(frame, samples, notes=notes, scale=scale)
    source: ResolutionSource = "declared" if hints.long or hints.columns else "stated"
    listing = f"{sample}, {gene}, {measure}"
    content.resolutions.append(Resolution("sample, gene and value", listing, source, "long"))
    return apply_gene_metadata(content, genes.drop(columns=gene))


def _read_rows(table: Table, columns: LongColumns, hints: Hints) -> tuple[pd.DataFrame, Floats]:
    """Return the id columns and the possible metadata columns as categoricals, and the values."""
    header, keys, value = table.header, [*columns.sample, columns.gene], columns.value
    metadata = [i for i, name in enumerate(header) if name and i not in (value, *keys)]
    well_types = [i for i in metadata if is_ct(header[value]) and header[i] in _WELL_TYPE]
    well_types = [i for i in well_types if normalize_name(header[i]) not in hints.metadata_columns]
    parser, chunks, values, excluded_count = NumberParser(table.separator), defaultdict(list), [], 0
    rows = table.iter_rows(limits.MAX_LONG_LINE_COUNT)
    for lines in batched(rows, _BLOCK_ROW_COUNT, strict=False):
        block = _parse_block(lines, len(header), [*keys, *metadata], value)
        excluded = match_rows(block, keys, r"\s*$|(?-i:NA)$")
        excluded |= match_rows(block, well_types, _CONTROL_WELL)
        excluded_count += int(excluded.sum())
        block = block[~excluded]
        values.append(parser.parse_rows(block[value].tolist(), block.index, {value: header[value]}))
        groupings = list(columns.sample), [columns.gene]
        metadata = [i for i in metadata if any(_may_be_metadata(block, i, by) for by in groupings)]
        for index in (*keys, *metadata):
            chunks[index].append(block[index].array)
        cell_count = sum(map(len, values)) * len(metadata)
        limits.check_size(cell_count, limits.MAX_VALUE_COUNT, "text cells")
    if not sum(map(len, values)):
        raise DataError(
            "it has no rows with both a sample id and a gene id. If other columns contain them, "
            f"specify those with {argument('long')}."
        )
    if excluded_count:
        table.notes.append(f"Excluded {excluded_count:,} row(s) of controls or with a missing id.")
    text = {index: pd.api.types.union_categoricals(chunks[index]) for index in (*keys, *metadata)}
    return pd.DataFrame(text), np.concatenate(values)


def _parse_block(lines: Sequence[Line], width: int, text: list[int], value: int) -> pd.DataFrame:
    """Return the ``text`` columns as categoricals and the ``value`` column, by line number."""
    frame = pd.read_csv(
        io.BytesIO("\n".join([row for _, row in lines]).replace("\0", "").encode()),
        sep="\t",
        names=range(width),
        usecols=[*text, value],
        dtype=object,  # with "category", pandas would convert the id 007 to a number
        na_filter=False,
        quoting=csv.QUOTE_NONE,
        lineterminator="\n",
        skip_blank_lines=False,
    )
    return frame.astype(dict.fromkeys(text, "category")).set_axis([number for number, _ in lines])


def _may_be_metadata(block: pd.DataFrame, column: int, by: list[int]) -> bool:
    """Return whether ``column`` may be constant, up to spelling, within each group of ``by``."""
    group_count = (~block.duplicated(by)).sum()
    return bool((~block.duplicated([*by, column])).sum() <= _MAX_SPELLING_COUNT * group_count)


def _build_duplicates_error(text: pd.DataFrame, header: list[str], key: LongColumns) -> DataError:
    """Suggest a column that separates the duplicates, such as visits."""
    sample, gene, measure = key.get_names(header)
    names = (header[i] for i in text if not text.duplicated([*key.sample, key.gene, i]).any())
    option = argument("long", f"{sample}+{next(names, 'COLUMN')},{gene},{measure}")
    return DataError(
        f"it is a long table, and each {sample!r} has several values of a gene. Specify the "
        f"columns that distinguish the samples, as in {option}. To average the values as "
        f"replicates, pass {argument('long', f'{sample},{gene},{measure}')}."
    )


def _factorize_ids(text: pd.DataFrame) -> tuple[Ints, pd.Index]:
    """Return each row's code and the unique ids, in order of first appearance."""
    codes = pd.factorize(text.groupby(list(text)).ngroup())[0]
    rows = text.drop_duplicates().to_numpy()
    merged_codes, ids = pd.factorize(pd.Index([" ".join(map(str.strip, row)) for row in rows]))
    return merged_codes[codes], ids


def _extract_metadata(
    text: pd.DataFrame, header: list[str], codes: Ints, ids: pd.Index
) -> pd.DataFrame:
    """Return the columns of ``text`` that are constant within each code, indexed by ``ids``."""
    first_rows, metadata = np.flatnonzero(~pd.Series(codes).duplicated()), {}
    for index, cells in text.items():
        categories, cell_codes = cells.cat.categories, cells.cat.codes.to_numpy()
        normalized = pd.factorize(categories.map(normalize_label))[0][cell_codes]
        if (normalized == normalized[first_rows][codes]).all():
            metadata[header[index]] = categories[cell_codes[first_rows]].str.strip()
    return pd.DataFrame(metadata, index=ids, dtype=object)

"""Split a table into numeric values and text, before its orientation is known."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import batched

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats
from fuzzyplug.errors import DataError, argument
from fuzzyplug.io.content import Hints
from fuzzyplug.io.matrix.columns import build_results_error, select_columns
from fuzzyplug.io.parsing import limits
from fuzzyplug.io.parsing import vocabulary as names
from fuzzyplug.io.parsing.cells import split_cells
from fuzzyplug.io.parsing.ids import is_row_numbering, normalize_id
from fuzzyplug.io.parsing.numbers import NumberParser, is_mostly_numeric, is_number, is_text_row
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.parsing.text import peek_lines

type _Row = tuple[int, list[str], str]  # the line number, text cells and tab-separated values

_BLOCK_CELL_COUNT = 200_000  # the parsed block stays in the CPU cache


@attrs.frozen
class Grid:
    values: Floats
    columns: list[str]  # the names of the value columns
    text: pd.DataFrame  # the text columns by table index, aligned with the rows of values
    text_rows: dict[str, list[str]]  # the non-numeric rows above or below the values, by name
    measure: str = ""  # such as "TPM", if the file states it
    skipped_columns: Sequence[str] = ()  # the names of numeric columns that were not selected


def read_grid(table: Table, hints: Hints) -> Grid:
    header = table.header
    head, table.rows = peek_lines(table.iter_rows())
    if not head:
        raise DataError(
            "it has no rows of values under a header. Check that it is the correct file, and "
            "that it is separated by tabs, commas or semicolons."
        )
    text_columns = table.text_columns
    if text_columns is None:
        text_columns = _find_text_columns(header, [split_cells(row) for _, row in head], hints)
    numeric = sorted(set(range(len(header))) - set(text_columns))
    value_columns, measure = {index: header[index] for index in numeric}, ""
    if table.text_columns is None or hints.columns:
        value_columns, measure = select_columns(header, numeric, hints, table.notes)
        text_columns = [index for index in text_columns if index not in value_columns]
    if not value_columns and any(name in names.STATISTIC for name in header):
        raise build_results_error(header)
    if not value_columns:
        raise DataError(
            f"it has no columns of expression values. Pass a sample sheet with "
            f"{argument('samples')}, and a probe annotation table with {argument('annotation')}."
        )
    parser, value_names = NumberParser(table.separator), {i: header[i] for i in value_columns}
    records: list[list[str]] = []
    text_rows: dict[str, list[str]] = {}
    buffer = array("d")  # It grows in place; np.concatenate would double the resident memory.
    rows = _split_rows(table, text_columns, list(value_columns), text_rows)
    for block in batched(rows, _BLOCK_CELL_COUNT // len(header) + 1, strict=False):
        line_numbers, text_cells, value_cells = zip(*block, strict=True)
        records += text_cells
        row_count = len(records)
        limits.check_size(row_count * len(value_columns), limits.MAX_VALUE_COUNT, "values")
        limits.check_size(row_count * len(text_columns), limits.MAX_TEXT_CELL_COUNT, "text cells")
        buffer.frombytes(parser.parse_rows(value_cells, line_numbers, value_names).tobytes())
    values = np.frombuffer(buffer).reshape(len(records), len(value_columns))
    if parser.thousands:
        table.notes.append(f"Read {parser.thousands!r} in numbers as a thousands separator.")
    for index, column in zip(value_columns, values.T, strict=True):
        if not header[index] and not np.isnan(column).all():
            raise DataError(f"column {index + 1:,} has values but no name. Name or delete it.")
    text = pd.DataFrame(records, columns=text_columns, dtype=object)
    skipped = [header[index] for index in numeric if index not in value_columns]
    measure = measure or ("Ct" if parser.has_undetermined else "")
    return Grid(values, list(value_columns.values()), text, text_rows, measure, skipped)


def _find_text_columns(header: list[str], rows: list[list[str]], hints: Hints) -> list[int]:
    rows = [row for row in rows if any(map(is_number, row[1:]))] or rows
    columns = list(zip(*rows, strict=True))
    first = next((index for index, cells in enumerate(columns) if any(cells)), 0)
    name_counts = Counter(header)
    has_statistics = any(name in names.STATISTIC for name in header)

    def is_text(index: int) -> bool:
        name, cells = header[index], columns[index]
        if not name:
            return index <= first or not any(map(is_number, cells))
        if names.normalize_name(name) in hints.metadata_columns or (
            index == first and name in names.ANY_ID
        ):
            return True
        is_known_id = name in hints.gene_ids or (
            index > first and normalize_id(name) in hints.sample_ids
        )
        # Columns with the same name are replicates, unless they are detection calls.
        if name in names.ANNOTATION and (name_counts[name] == 1 or name in names.DETECTION_CALL):
            return not (is_known_id and is_mostly_numeric(cells))
        if is_known_id:
            return False
        if has_statistics and name in names.SHORT_STATISTIC:
            return True
        if names.is_statistic(name) and re.search("[<>%*]", "".join(cells)):  # <0.001, 12%
            return True
        # Fast path: three numeric cells are sufficient, and only otherwise are all checked.
        if not (all(map(is_number, cells[:3])) or is_mostly_numeric(cells)):
            return True
        return index == first and _is_numeric_id_column(name, cells, header[-1], hints)

    return [index for index in range(len(header)) if is_text(index)]


def _is_numeric_id_column(name: str, cells: Sequence[str], last_name: str, hints: Hints) -> bool:
    """Return whether a numeric first column with an unrecognized ``name`` contains row ids."""
    if len(set(cells)) < len(cells) or not all(map(str.isdigit, cells)):
        return False
    if len(cells) > 3 and is_row_numbering(cells):
        return True
    if hints.sample_ids.issuperset(cells) or hints.gene_ids.issuperset(cells):
        return True
    if last_name in names.GENE_ID:  # the ids are in the last column
        return False
    return not re.search(r"\d", name) and not (name.isupper() and last_name.isupper())


def _split_rows(
    table: Table, text_columns: list[int], value_columns: list[int], text_rows: dict[str, list[str]]
) -> Iterator[_Row]:
    """Yield the rows of values, and add the rows above and below them to ``text_rows``."""
    # A row is split only up to `start`, where its trailing run of values begins.
    start = max(set(range(len(table.header))) - set(value_columns), default=-1) + 1
    leading = [index for index in value_columns if index < start]
    has_values, footer = False, None
    for line_number, row in table.rows:
        cells = row.split("\t", start)
        text = [cells[i].strip() for i in text_columns]
        values = "\t".join([cells[i] for i in leading] + cells[start:])
        if is_number(values.partition("\t")[0]) or not is_text_row(split_cells(values), 2):
            # A text row followed by values is not a footer: parsing it reports its location.
            yield footer or (line_number, text, values)
            has_values = True
        else:
            text_rows[next(filter(None, text), f"line {line_number}")] = split_cells(values)
            footer = footer or ((line_number, text, values) if has_values else None)

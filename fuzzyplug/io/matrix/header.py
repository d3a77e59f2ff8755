"""Merge a multi-row header into one row."""

from collections import Counter
from itertools import accumulate, chain, islice, takewhile

from fuzzyplug.io.content import Hints
from fuzzyplug.io.matrix import measures
from fuzzyplug.io.parsing.cells import join_cells, split_cells
from fuzzyplug.io.parsing.numbers import is_text_row
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.parsing.text import peek_lines
from fuzzyplug.io.parsing.vocabulary import GENE_ID, normalize_name

_MAX_ROW_COUNT = 8
_MIN_UNIQUE_FRACTION = 0.9


def merge_header_rows(table: Table, hints: Hints) -> None:
    """Merge a sample row with a measure row, or else use a row of unique names as the header."""
    head, table.rows = peek_lines(table.rows, _MAX_ROW_COUNT)
    width = len(table.header)
    rows = [[*split_cells(row), *[""] * width][:width] for _, row in head]
    below = list(takewhile(lambda cells: is_text_row(cells, min_count=3), rows[:-1]))
    above = [[*split_cells(row), *[""] * width][:width] for _, row in table.preamble[-1:]]
    if below and (header := _combine_levels(table.header, below[0], hints)):
        table.header, table.rows = header, islice(table.rows, 1, None)
    elif above and (header := _combine_levels(above[0], table.header, hints)):
        table.header, table.preamble = header, table.preamble[:-1]
    elif 2 * len(set(table.header[1:])) <= width - 1:
        for index, row in enumerate(below):
            if len(set(row[1:]) - {""}) >= _MIN_UNIQUE_FRACTION * (width - 1):
                old_header = (head[index][0], join_cells(table.header))
                table.rows = chain(head[:index], [old_header], islice(table.rows, index + 1, None))
                table.header = row
                table.notes.append(f"Read the column names from line {head[index][0]}.")
                break


def _combine_levels(upper: list[str], lower: list[str], hints: Hints) -> list[str] | None:
    """Return the combined names if each name in ``upper`` spans the same names in ``lower``."""
    # Forward-fill, because merged cells have their text in the first cell only.
    filled = list(accumulate(upper[1:], lambda previous, cell: cell or previous, initial=upper[0]))
    upper_counts, lower_counts = Counter(filled), Counter(lower)
    pairs = list(zip(filled, lower, strict=True))
    is_single_sample = len(set(filled[1:])) == 1 and upper[1:] == filled[1:]
    block = [(top, bottom) for top, bottom in pairs if top and bottom and upper_counts[top] > 1]
    block = [pair for pair in block if is_single_sample or lower_counts[pair[1]] > 1]
    unique_pairs = set(block)
    if len(unique_pairs) < max(len(block), 2):
        return None
    requested = set(map(normalize_name, hints.columns))
    has_measure = any(
        name in measures.ANY or normalize_name(name) in requested for name in {*chain(*block)}
    )
    if not has_measure and (is_single_sample or lower[0] not in GENE_ID):
        return None
    return [
        " ".join(pair) if pair in unique_pairs else pair[1] or original
        for pair, original in zip(pairs, upper, strict=True)
    ]

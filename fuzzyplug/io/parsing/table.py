"""A header and its rows: the common representation of text formats and workbooks."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from statistics import median_high

import attrs
import pandas as pd

from fuzzyplug.errors import DataError, format_list
from fuzzyplug.io.parsing import limits
from fuzzyplug.io.parsing.cells import split_cells
from fuzzyplug.io.parsing.ids import is_row_numbering
from fuzzyplug.io.parsing.numbers import is_number
from fuzzyplug.io.parsing.text import Line, peek_lines
from fuzzyplug.io.parsing.vocabulary import ANY_ID, GENE_ID


@attrs.define
class Table:
    header: list[str]
    rows: Iterator[Line]
    separator: str = "\t"
    # Whether a short row is padded with empty cells instead of being an error.
    pad_short_rows: bool = False
    # The rows that precede the header.
    preamble: list[Line] = attrs.Factory(list)
    notes: list[str] = attrs.Factory(list)

    # Declared by some formats. For a generic table they are None, and the layout is inferred.
    samples_in: str | None = None
    text_columns: list[int] | None = None
    id_column: int | None = None
    samples: pd.DataFrame | None = None
    label: str | None = None
    no_values_message: str | None = None

    def iter_rows(self, max_line_count: int | None = None) -> Iterator[Line]:
        """Yield the rows other than comments, each with as many cells as the header."""
        rows, width, comment_lines, previous_number = self.rows, len(self.header), [], 0
        max_line_count = max_line_count or limits.MAX_LINE_COUNT
        for line_number, row in rows:
            limits.check_size(line_number, max_line_count, "lines")
            cell_count = row.count("\t") + 1
            # Text under a blank line, in the first cell only, is a footnote or a section title.
            is_detached = 0 < previous_number < line_number - 1 and " " in row
            if (is_detached or row.startswith("#")) and "\t" not in row.rstrip():
                comment_lines.append(line_number)
                continue
            previous_number = line_number
            if cell_count == width:
                yield line_number, row
            elif cell_count < width and self.pad_short_rows:
                yield line_number, row + "\t" * (width - cell_count)
            elif cell_count > width and row.rstrip().count("\t") < width:
                yield line_number, row.rsplit("\t", cell_count - width)[0]
            else:
                is_cut = 1 < cell_count < width and next(rows, None) is None
                hint = "The file may be truncated" if is_cut else "Check its separators and quotes"
                hint = hint if cell_count > 1 else "Complete it, or delete it if it is a note"
                raise DataError(
                    f"line {line_number:,} ({split_cells(row)[0][:40]!r}) has "
                    f"{cell_count:,} cell(s), but the header has {width:,}. {hint}."
                )
        if comment_lines:
            self.notes.append(f"Skipped the comments on line(s) {format_list(comment_lines)}.")

    def to_frame(self) -> pd.DataFrame:
        records = []
        for _, row in self.iter_rows():
            records.append(split_cells(row))
            cell_count = len(records) * len(self.header)
            limits.check_size(cell_count, limits.MAX_TEXT_CELL_COUNT, "text cells")
        return pd.DataFrame(records, columns=self.header, dtype=object)


def find_table(rows: Iterator[Line]) -> Table:
    """Skip titles and comments, and align the header with the rows below it."""
    head, rows = peek_lines(rows)
    cells = [split_cells(row) for _, row in head]
    index = _find_header_index(cells)
    header = _align_header(cells[index], cells[index + 1 :])
    return Table(header, islice(rows, index + 1, None), preamble=head[:index])


def _find_header_index(rows: list[list[str]]) -> int:
    cell_counts = [len(row) - row.count("") for row in rows]  # non-empty cells
    median_count = median_high(cell_counts[len(rows) // 2 :])

    def is_title(index: int) -> bool:
        row, cell_count = rows[index], cell_counts[index]
        if row[0].startswith("#") or cell_count < 2 or 2 * cell_count < median_count:
            return True
        # "Exported,2024," or a row of merged cells, above a row with more column names.
        name_count = cell_count + (not row[0] or len(row) == median_count - 1)
        return any(
            cell_counts[below] > name_count and not any(map(is_number, rows[below]))
            for below in range(index + 1, min(index + 4, len(rows)))
        )

    index = next((i for i in range(len(rows) - 1) if not is_title(i)), len(rows) - 1)
    if index == 0:
        return 0
    # The header resembles a title if it starts with "#" or names a single value column.
    row, previous = rows[index], rows[index - 1]
    is_data = 2 * sum(map(is_number, row)) >= cell_counts[index]
    if re.match(r"#\w", previous[0]) and len(previous) == len(row):
        is_data |= any(map(is_number, row))
    return index - 1 if is_data and cell_counts[index - 1] >= cell_counts[index] - 1 else index


def _align_header(header: list[str], rows: list[list[str]]) -> list[str]:
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    header_width = _get_trimmed_width(header)
    data_width = max((_get_trimmed_width(row) for row in rows if len(row) == width), default=0)
    is_one_short = len(header) < width and data_width == header_width + 1 > 1
    if is_one_short and _is_r_header(header, rows, data_width):
        return ["", *header[:header_width]]
    header[0] = header[0].lstrip("# ")
    return header[: max(header_width, data_width)]


def _is_r_header(header: list[str], rows: list[list[str]], width: int) -> bool:
    """Return whether ``header`` is one cell short because R omits the cell above row names."""
    full_rows = [row for row in rows if _get_trimmed_width(row) == width]
    has_id_name = header[0] in GENE_ID | ANY_ID and is_number(full_rows[0][1])
    has_row_numbers = is_row_numbering([row[0] for row in full_rows])
    return 2 * len(full_rows) > len(rows) and (has_row_numbers or not has_id_name)


def _get_trimmed_width(row: list[str]) -> int:
    return next((width for width in range(len(row), 0, -1) if row[width - 1]), 0)


def check_row_count(rows: Iterator[Line], declared_count: int) -> Iterator[Line]:
    """Yield ``rows``, then raise DataError unless there were ``declared_count`` of them."""
    row_count = 0
    for row in rows:
        row_count += 1
        yield row
    if row_count != declared_count:
        remedy = "It may be truncated" if row_count < declared_count else "Correct the count"
        raise DataError(
            f"it declares {declared_count:,} genes above its table, but has {row_count:,}. "
            f"{remedy}."
        )

"""Convert delimited lines to tab-separated rows.

A row stays one string, instead of one string per cell, so that pandas' C parser can read it.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain

from fuzzyplug.errors import DataError
from fuzzyplug.io.parsing.text import Line
from fuzzyplug.io.tsv import unescape_cells

_QUOTED = re.compile(r'"[^"]*"')
# GEO files start with tagged free text, in which commas and spaces are not separators.
_GEO_TAG = re.compile(r'"?(?:\^\w+ *=|\^annotation|!\w+_\w+"?([,;])?)', re.IGNORECASE)


def split_cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.split("\t")]


def join_cells(cells: Iterable[str]) -> str:
    return "\t".join([cell.replace("\t", " ").replace("\n", " ") for cell in cells])


def skip_leading_comments(lines: Iterator[Line]) -> Iterator[Line]:
    """Skip leading comments except the last two, which may be a header or identify the format."""
    head: deque[Line] = deque(maxlen=3)
    for line in lines:
        head.append(line)
        if not line[1].startswith("#"):
            break
    return chain(head, lines)


def find_separator(head: list[Line]) -> str:
    """Return the separator that splits the most lines of ``head`` into equally many cells."""
    if head and (tag := _GEO_TAG.match(head[0][1])):
        return tag[1] or "\t"
    lines = [_QUOTED.sub("", line) for _, line in head if not line.startswith("#")]

    def score_separator(separator: str) -> int:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        return max(counts.values(), default=0)

    best = max("\t;,|", key=score_separator)
    return best if 2 * score_separator(best) >= score_separator(" ") else " "


def parse_rows(lines: Iterator[Line], separator: str, quote: str = '"') -> Iterator[Line]:
    """Yield the non-empty rows, unquoted and tab-separated."""
    for line_number, line in lines:
        if separator == " ":
            line = " ".join(line.split())
        elif separator != "\t":
            line = line.replace("\t", " ")
        if quote in line:
            row = _unquote_row(line_number, line, lines, separator, quote)
        else:
            row = line.replace(separator, "\t")
        if row.strip():
            yield line_number, unescape_cells(row)


def _unquote_row(
    line_number: int, line: str, next_lines: Iterator[Line], separator: str, quote: str
) -> str:
    # Often only the id is quoted, so the cells after the last quote bypass the CSV parser.
    end = line.find(separator, line.rfind(quote)) if line.count(quote) % 2 == 0 else -1
    quoted, tail = (line, "") if end < 0 else (line[:end], line[end:])
    text = chain([quoted], () if tail else (f"\n{next_line}" for _, next_line in next_lines))
    quote_error = DataError(f"line {line_number:,} has an unclosed quote ({quote}). Close it.")
    try:
        cells = next(csv.reader(text, delimiter=separator, quotechar=quote, skipinitialspace=True))
    except csv.Error as error:
        raise quote_error from error
    if any("\n" in cell and cell.count(separator) >= max(len(cells) - 1, 1) for cell in cells):
        raise quote_error
    return join_cells(cells) + tail.replace(separator, "\t")

"""An instrument's export as rows of cells, and the record that describes a vendor's format."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import dropwhile

import attrs

from fuzzyplug.data.resolution import Resolution
from fuzzyplug.errors import DataError, argument, format_count, format_list
from fuzzyplug.io.content import Content, Hints
from fuzzyplug.io.parsing.cells import join_cells, parse_rows
from fuzzyplug.io.parsing.text import Line
from fuzzyplug.io.parsing.vocabulary import NamePattern

type Row = tuple[int, list[str]]  # the line number and the cells

_SEPARATORS = "\t;,"
# SomaScan's types, and Olink's, such as PLATE_CONTROL.
_CONTROL_SAMPLE_TYPE = "buffer|blank|calibrator|qc|((sample|plate|negative)_)?control"
_ANY_SEPARATOR = re.compile(f"[{_SEPARATORS}]")


@attrs.frozen
class Format:
    """A vendor's file format.

    Parameters
    ----------
    name
        The name shown to the user.
    reader
        The name of the reader that claims it.
    find_signature
        Return the line, among the first lines of a file, that identifies the format, or None.
    read
        Read one or more exports as one matrix.
    is_multi_file
        Whether a study consists of several files: one per sample, or one per plate.
    has_quoting
        False if tab-separated files never quote a cell, and may have unbalanced quotes in text.
    """

    name: str
    reader: str
    find_signature: Callable[[Sequence[str]], str | None]
    read: Callable[[list[Export], Hints], Content]
    is_multi_file: bool = False
    has_quoting: bool = True


@attrs.frozen(slots=False, eq=False)
class Export:
    """A text file or worksheet whose format was recognized."""

    name: str
    format: Format
    signature: str
    head: Sequence[str]
    open_lines: Callable[[], Iterator[Line]]
    sheet: str | None = None

    @cached_property
    def separator(self) -> str:
        """The signature decides if it is a table's header, because settings are free text."""
        if self.sheet is not None:
            return "\t"
        is_header = len(_ANY_SEPARATOR.findall(self.signature)) > 1
        return max(_SEPARATORS, key=(self.signature if is_header else "".join(self.head)).count)

    def iter_rows(self, from_signature: bool = False) -> Iterator[Row]:
        """Yield the non-empty rows, without their trailing empty cells."""
        lines = self.open_lines()
        if from_signature:
            lines = dropwhile(lambda line: not line[1].startswith(self.signature), lines)
        is_literal = self.sheet or (self.separator == "\t" and not self.format.has_quoting)
        rows = lines if is_literal else parse_rows(lines, self.separator)
        for line_number, row in rows:
            if stripped := row.rstrip('\t "'):
                yield line_number, [cell.strip(' "') for cell in stripped.split("\t")]


def find_header(head: Sequence[str], keyword: str, *required: NamePattern) -> str | None:
    """Return the first line with a cell for each pattern. ``keyword`` is a fast regex filter."""
    for line in filter(re.compile(keyword, re.I).search, head):
        cells = _ANY_SEPARATOR.split(line)
        if all(find_column(cells, pattern) is not None for pattern in required):
            return line
    return None


def find_line(head: Sequence[str], pattern: str) -> str | None:
    """Return the first line that starts with ``pattern``, which may be quoted."""
    return next(filter(re.compile(rf'\s*"?(?:{pattern})', re.I).match, head), None)


def find_column(header: Sequence[str], *patterns: NamePattern) -> int | None:
    """Return the index of the first name that matches, trying ``patterns`` in order."""
    return next((i for names in patterns for i, name in enumerate(header) if name in names), None)


def get_cell(cells: Sequence[str], index: int | None) -> str:
    return cells[index] if index is not None and index < len(cells) else ""


def select_cells(
    rows: Iterable[Row], indices: Sequence[int], min_width: int, max_width: int
) -> Iterator[Line]:
    """Yield the cells at ``indices`` of each row, and reject a row of an invalid width.

    A short row has empty trailing cells. Only a last row shorter than all others is truncated.
    """
    line_number, last_width = 0, min_width
    for line_number, cells in rows:
        min_width, last_width = min(min_width, last_width), len(cells)
        if len(cells) > max_width:
            raise DataError(
                f"line {line_number:,} has {len(cells):,} cells, but the header has "
                f"{max_width:,}. Correct that line, or use the original export."
            )
        padded = cells + [""] * (max_width - len(cells))
        yield line_number, join_cells([padded[index] for index in indices])
    if last_width < min_width:
        cause = "it is truncated" if last_width > 1 else "it ends with a note or an incomplete row"
        raise DataError(
            f"{cause}: its last row, on line {line_number:,}, has {last_width:,} of "
            f"{min_width:,} cells. Export or copy it again."
        )


def reject_option(hints: Hints, option: str, format_name: str) -> None:
    if getattr(hints, option):
        raise DataError(f"{argument(option)} does not apply to {format_name} files. Omit it.")


def record_exclusion(content: Content, noun: str, names: Iterable[str], evidence: str) -> None:
    """Record the probes or samples that the file marks as controls, if there are any."""
    if unique_names := list(dict.fromkeys(names)):
        listing = format_list(unique_names)
        content.notes.append(
            f"Excluded {format_count(len(unique_names), noun)} ({evidence}): {listing}."
        )
        fact, remedy = f"excluded {noun}s", "save the values that you need as a plain table"
        content.resolutions.append(Resolution(fact, listing, "stated", "", evidence, remedy))


def drop_control_samples(content: Content, hints: Hints) -> None:
    """Drop the controls in the column SampleType, unless it is the label or all are controls."""
    index = find_column(list(content.samples), NamePattern("sampletype"))
    if index is None or "sampletype" in hints.metadata_columns:
        return
    mask = content.samples.iloc[:, index].str.fullmatch(_CONTROL_SAMPLE_TYPE, case=False)
    if not (mask := mask.to_numpy(bool)).all():
        record_exclusion(content, "control sample", content.samples.index[mask], "by SampleType")
        content.expression, content.samples = content.expression[~mask], content.samples[~mask]


def record_scale(content: Content, scale: str | None, column: str) -> None:
    content.scale = scale
    content.resolutions = [item for item in content.resolutions if item.fact != "scale"]
    if scale is not None:
        evidence = f"the values are {column!r}"
        content.resolutions.append(Resolution("scale", scale, "stated", "scale", evidence))


def record_housekeeping(content: Content, genes: Iterable[str], evidence: str) -> None:
    content.housekeeping = [gene for gene in dict.fromkeys(genes) if gene in content.expression]
    if content.housekeeping:
        listing = format_list(content.housekeeping)
        content.resolutions.append(
            Resolution("housekeeping genes", listing, "stated", "reference_genes", evidence)
        )

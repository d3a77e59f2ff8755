"""The input of a reader. The start of the file is cached, so all readers share one read."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from xopen import xopen

from fuzzyplug.errors import DataError
from fuzzyplug.io.content import Hints
from fuzzyplug.io.parsing import limits
from fuzzyplug.io.parsing.cells import find_separator, parse_rows, skip_leading_comments
from fuzzyplug.io.parsing.text import Line, peek_lines, read_lines, translate_read_errors
from fuzzyplug.io.parsing.workbook import read_workbook_rows

_MAGIC_BYTE_COUNT = 512  # the size of a tar header
_PREVIEW_ROW_COUNT = 20


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


class Source:
    """A file or directory to read: ``path``, and for a text file ``head`` and ``lines()``."""

    def __init__(self, path: Path, hints: Hints | None = None, sheet: str | None = None) -> None:
        self.path = Path(path)
        self.hints = hints or Hints()
        # False for a sample sheet or an annotation, which are read without hints.
        self.for_values = hints is not None
        self.name = "/".join(self.path.absolute().parts[-2:])
        self.sheet = sheet
        self.notes: list[str] = []
        # A pipe cannot be opened twice, so `lines` reuses the iterator that `head` peeked at.
        self._pending_lines: Iterator[Line] | DataError | None = None

    @cached_property
    def magic(self) -> bytes:
        """The first decompressed bytes, which identify a binary format. Empty for a pipe."""
        if not self.path.is_file():
            return b""
        with translate_read_errors(), xopen(self.path, "rb", threads=0) as file:
            return bytes(file.read(_MAGIC_BYTE_COUNT))

    @cached_property
    def head(self) -> list[str]:
        """The first non-blank lines. Empty for a directory or a binary file."""
        if self.path.is_dir() or is_workbook(self.path):
            return []
        try:
            head, self._pending_lines = peek_lines(self.lines())
        except DataError as error:
            head, self._pending_lines = [], error
        return [line for _, line in head]

    def lines(self) -> Iterator[Line]:
        """Iterate over numbered non-blank lines: decompressed, decoded and size-checked."""
        if isinstance(self._pending_lines, DataError):
            raise self._pending_lines
        pending, self._pending_lines = self._pending_lines, None
        return self._open_lines() if pending is None else pending

    def _open_lines(self) -> Iterator[Line]:
        return read_lines(self.path)

    @cached_property
    def _parsed_rows(self) -> tuple[list[Line], Iterator[Line], str]:
        if is_workbook(self.path):
            rows, separator = read_workbook_rows(self.path, self.sheet, self.notes), "\t"
        else:
            head, lines = peek_lines(skip_leading_comments(self.lines()))
            separator = find_separator(head)
            rows = parse_rows(lines, separator)
        preview, rows = peek_lines(rows, _PREVIEW_ROW_COUNT)
        if not preview:
            raise DataError("it is empty. Check the path.")
        limits.check_size(
            max(row.count("\t") + 1 for _, row in preview[:3]), limits.MAX_COLUMN_COUNT, "columns"
        )
        return preview, rows, separator

    def starts_with(self, pattern: str) -> bool:
        """Return whether the first row matches the regular expression, ignoring case."""
        return not self.path.is_dir() and bool(re.match(pattern, self.top[0], re.IGNORECASE))

    @property
    def top(self) -> list[str]:
        """The first three of `rows`."""
        return [row for _, row in self.first_rows[:3]]

    @property
    def first_rows(self) -> list[Line]:
        return self._parsed_rows[0]

    @property
    def rows(self) -> Iterator[Line]:
        """A single-use iterator over the tab-separated rows of a text file or a workbook."""
        return self._parsed_rows[1]

    @property
    def separator(self) -> str:
        return self._parsed_rows[2]

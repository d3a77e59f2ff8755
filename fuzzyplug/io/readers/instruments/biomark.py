"""Fluidigm Biomark's Table Results: settings, three header rows, then one row per chamber."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from fuzzyplug.errors import DataError
from fuzzyplug.io.readers.instruments.export import Row, find_line, get_cell


def find_signature(head: Sequence[str]) -> str | None:
    return find_line(head, "Chip Run (Info|Filename)")


def merge_header_rows(rows: Iterator[Row]) -> Iterator[Row]:
    """Yield a single header row with the column names of other qPCR exports, then the chambers."""
    export_type = "unknown"
    for line_number, cells in rows:
        if cells[0] == "Export Type":
            export_type = get_cell(cells, 1)
        elif cells[0] == "Chamber":
            pairs = zip_longest(cells, next(rows, (0, []))[1], fillvalue="")
            header = [" ".join(pair) for pair in pairs]
            # The assay's columns are named after the dye, so they are located by position.
            names = [index for index, name in enumerate(header) if name.endswith(" Name")]
            if len(names) > 1 and "Ct Value" in header:
                header[names[1]] = "Target Name"
                if get_cell(header, names[1] + 1).endswith(" Type"):
                    header[names[1] + 1] = "Assay Type"
                yield line_number, header
                yield from rows
                return
    raise DataError(
        f"it is a Biomark export of the type {export_type!r}, with no table of chambers and Ct "
        "values. Export the run again as Table Results."
    )

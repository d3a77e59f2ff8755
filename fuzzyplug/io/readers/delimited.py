"""Reader for delimited text with any separator. It is the fallback for unrecognized files."""

from fuzzyplug.errors import DataError
from fuzzyplug.io.parsing.table import Table, find_table
from fuzzyplug.io.readers.orange import find_orange_table
from fuzzyplug.io.source import Source


def claims(source: Source) -> bool:
    return source.starts_with("")


def read(source: Source) -> Table:
    if source.starts_with(r"\s*<(!doctype|html)"):
        raise DataError("it is an HTML page, not a table. Download the data file itself.")
    table = find_orange_table(source) or find_table(source.rows)
    table.separator = source.separator
    return table

"""Reader for a table on one sheet of an Excel workbook."""

from fuzzyplug.io.parsing.table import Table, find_table
from fuzzyplug.io.source import Source, is_workbook


def claims(source: Source) -> bool:
    return is_workbook(source.path)


def read(source: Source) -> Table:
    return find_table(source.rows)

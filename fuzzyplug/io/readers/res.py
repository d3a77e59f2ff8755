"""Reader for GenePattern RES files, which have a detection call after each value."""

from fuzzyplug.io.parsing.cells import split_cells
from fuzzyplug.io.parsing.table import Table, check_row_count
from fuzzyplug.io.source import Source


def claims(source: Source) -> bool:
    has_header = source.starts_with("description\taccession")
    return has_header and any(row.strip().isdecimal() for row in source.top[1:])


def read(source: Source) -> Table:
    rows = source.rows
    header = split_cells(next(rows)[1].rstrip())
    header = header[:2] + [cell for name in header[2::2] for cell in (name, "call")]
    gene_count = next((int(row) for _, row in rows if row.strip().isdigit()), 0)
    table = Table(header, check_row_count(rows, gene_count), source.separator, samples_in="columns")
    table.text_columns, table.id_column = [0, 1, *range(3, len(header), 2)], 1
    return table

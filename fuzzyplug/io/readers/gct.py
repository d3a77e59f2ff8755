"""Reader for GenePattern GCT files, versions 1.2 and 1.3."""

import re
from itertools import islice

import pandas as pd

from fuzzyplug.errors import DataError
from fuzzyplug.io.parsing.cells import split_cells
from fuzzyplug.io.parsing.table import Table, check_row_count
from fuzzyplug.io.source import Source


def claims(source: Source) -> bool:
    return source.starts_with(r"#1[.,][23]\s*$")


def read(source: Source) -> Table:
    rows = source.rows
    head = [row for _, row in islice(rows, 3)]
    if len(head) < 3 or not re.fullmatch(r"\s*\d+\s+\d+(\s+\d+\s+\d+)?\s*", head[1]):
        raise DataError("a GCT file needs the gene and sample counts on line 2, then a header.")
    dimensions = [*map(int, head[1].split()), 1, 0][:4]
    gene_count, sample_count, gene_field_count, sample_field_count = dimensions
    header, offset = split_cells(head[2].rstrip()), 1 + gene_field_count
    if len(header) != offset + sample_count:
        raise DataError(
            f"line 2 declares {sample_count:,} samples, but the header has "
            f"{len(header) - offset:,}. Fix the count or the header."
        )
    table = Table(header, rows, source.separator, samples_in="columns", id_column=0)
    table.text_columns = [*range(offset)]
    if metadata_rows := [
        split_cells(row) for _, row in islice(table.iter_rows(), sample_field_count)
    ]:
        columns = {cells[0]: cells[offset:] for cells in metadata_rows}
        # CMap writes -666 for missing metadata; in the matrix it is an ordinary value.
        table.samples = pd.DataFrame(columns, index=header[offset:], dtype=object)
        table.samples = table.samples.mask(table.samples == "-666", "")
    table.rows = check_row_count(rows, gene_count)
    return table

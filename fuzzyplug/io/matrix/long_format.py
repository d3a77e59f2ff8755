"""Detect a long table, which has one row per value, and find its sample, gene and value columns."""

from collections.abc import Sequence
from itertools import islice, product

import attrs
import pandas as pd

from fuzzyplug.errors import DataError, argument, format_list, format_suggestion
from fuzzyplug.io.content import Hints
from fuzzyplug.io.matrix import measures
from fuzzyplug.io.matrix.grid import Grid
from fuzzyplug.io.parsing import vocabulary as names
from fuzzyplug.io.parsing.cells import split_cells
from fuzzyplug.io.parsing.ids import is_row_numbering
from fuzzyplug.io.parsing.numbers import is_mostly_numeric
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.parsing.text import peek_lines
from fuzzyplug.io.parsing.vocabulary import NamePattern, normalize_name

# Column names, in order of preference.
_SAMPLE_NAMES = (
    NamePattern("samplename"),
    NamePattern("sample(id)?|run|rfilename"),
    names.SAMPLE_ID | NamePattern("subject"),
)
_GENE_NAMES = (
    NamePattern("(pg)?proteingroups?"),
    NamePattern("gene(id|name|symbol)?|assay(name)?|(target|detector)name"),
    names.GENE_ID | names.SYMBOL | NamePattern("detector|analyte"),
)
_TARGET = NamePattern("target")  # a gene column, or the label of a wide table
_WELL_FIELDS = names.SAMPLE_ID | NamePattern("sample|task|colou?r")
_MAX_COLUMN_COUNT = 150  # a DIA-NN report has about 70
_MAX_VALUE_COLUMN_COUNT = 3  # a wide table with so few is unlikely
_MAX_KEY_CANDIDATE_COUNT = 50
_MIN_PAIRS_PER_ID = 1.5  # at 1, one column determines the other


@attrs.frozen
class LongColumns:
    """Column indices. The sample id may consist of several columns."""

    sample: tuple[int, ...]
    gene: int
    value: int

    def get_names(self, header: list[str]) -> tuple[str, str, str]:
        return "+".join(header[i] for i in self.sample), header[self.gene], header[self.value]


def find_long_columns(table: Table, hints: Hints) -> LongColumns | None:
    """Return the columns in ``hints.long``, or infer them by name. None for a wide table."""
    if not hints.long:
        return _infer_columns(table, hints) if len(table.header) <= _MAX_COLUMN_COUNT else None
    if len(hints.long) != 3:
        raise DataError(f"specify three columns, as in {argument('long', 'sample,gene,value')}.")
    sample_names = [hints.long[0]] if hints.long[0] in table.header else hints.long[0].split("+")
    indices = [_get_column_index(table.header, name) for name in (*sample_names, *hints.long[1:])]
    if len(set(indices)) < len(indices):
        raise DataError(f"{argument('long')} names a column twice. Use three distinct columns.")
    return LongColumns(tuple(indices[:-2]), indices[-2], indices[-1])


def _match_columns(header: list[str], patterns: Sequence[NamePattern]) -> list[int]:
    """Return the matching indices in pattern order; if none, match suffixes, as in ``Hole.Ct``."""
    for row in (header, [name.rpartition(".")[2] for name in header]):
        if indices := [i for pattern in patterns for i, name in enumerate(row) if name in pattern]:
            return indices
    return []


def _get_column_index(header: list[str], name: str) -> int:
    if name in header:
        return header.index(name)
    if normalize_name(name) in (normalized := list(map(normalize_name, header))):
        return normalized.index(normalize_name(name))
    raise DataError(f"it has no column {name!r}. {format_suggestion(name, filter(None, header))}")


def _infer_columns(table: Table, hints: Hints) -> LongColumns | None:
    header = table.header
    samples, genes = _match_columns(header, _SAMPLE_NAMES), _match_columns(header, _GENE_NAMES)
    rows, table.rows = peek_lines(table.rows)
    if not (rows and samples and genes):
        return None
    cells = [[*split_cells(row), *[""] * len(header)] for _, row in rows]
    columns = list(zip(*cells, strict=False))[: len(header)]
    sample, gene = samples[0], max(genes, key=lambda i: len(hints.gene_ids & {*columns[i]}))
    samples_repeat = 4 * len(set(columns[sample])) <= 3 * len(rows)
    # A table sorted by gene may start with only one or two.
    is_sorted = len(set(columns[gene])) <= 2 < len(rows) and header[gene] not in _TARGET
    if not (samples_repeat or is_sorted):
        return None
    if hints.columns:
        return LongColumns((sample,), gene, _get_column_index(header, hints.columns[0]))
    numeric = [
        i
        for i, (name, cells) in enumerate(zip(header, columns, strict=True))
        if name and name not in names.ANNOTATION and any(cells) and is_mostly_numeric(cells)
        if i != sample and normalize_name(name) not in hints.metadata_columns
    ]
    values = _match_columns(header, measures.LONG) or (numeric if len(numeric) == 1 else [])
    return LongColumns((sample,), gene, values[0]) if values else None


def check_not_long(grid: Grid, header: list[str]) -> None:
    """Reject a long table with unrecognized column names: two repeating columns form its key."""
    if len(header) > _MAX_COLUMN_COUNT:
        return
    measure_names = [name for pattern in measures.LONG for name in grid.columns if name in pattern]
    value = (measure_names or grid.columns)[0]
    # Without a well column, Ct may be a control sample of a table that has a gene column.
    well_names = names.WELL | _WELL_FIELDS if value in ("Ct", "Cq") else names.WELL
    if measures.is_ct(value) and any(name in well_names for name in header):
        raise _build_long_table_error("well", header, "SAMPLE,GENE,VALUE")
    text = {header[i]: ids for i, ids in grid.text.items() if not is_row_numbering(ids.tolist())}
    if any(2 * ids.nunique() > len(ids) for ids in text.values()):
        return  # One column identifies the rows.
    genes = [name for name, ids in text.items() if _is_gene_column(name, ids.tolist())]
    # If the value column is recognized, another numeric column may contain the sample ids.
    numeric = dict(zip(grid.columns, grid.values.T, strict=True)) if measure_names else {}
    frame = pd.DataFrame(text | numeric).drop(columns=measure_names)
    pair_counts = _count_key_pairs(frame, genes or list(text))
    if not pair_counts:
        return
    gene, sample = max(pair_counts, key=pair_counts.__getitem__)
    rows_per_key = len(frame) / pair_counts[gene, sample]
    is_value_known = measure_names or len(grid.columns) == 1
    option = f"{sample},{gene},{value}" if genes and is_value_known else "SAMPLE,GENE,VALUE"
    is_narrow = len(grid.columns) <= _MAX_VALUE_COLUMN_COUNT
    if rows_per_key == 1 and (genes or measure_names or is_narrow):
        raise _build_long_table_error(f"{sample!r} and {gene!r}", header, option)
    if measure_names or (genes and is_value_known):
        raise DataError(
            f"it is a long table with no sample column: each {gene!r} occurs {rows_per_key:.2g} "
            f"times for each {sample!r}. Add a 'sample' column that distinguishes them. Only if "
            f"they are replicates of one sample, pass {argument('long', option)}."
        )


def _build_long_table_error(row_key: str, header: list[str], option: str) -> DataError:
    return DataError(
        f"it is a long table, with a row for each {row_key}. From its columns "
        f"({format_list(filter(None, header), 12)}), specify the sample, the gene and the value: "
        f"{argument('long', option)}."
    )


def _is_gene_column(name: str, ids: list[str]) -> bool:
    has_gene_name = _match_columns([name], _GENE_NAMES) and name not in _TARGET
    return bool(has_gene_name) or names.score_gene_ids(ids) > 0


def _count_key_pairs(frame: pd.DataFrame, genes: list[str]) -> dict[tuple[str, str], int]:
    """Count the distinct pairs of each gene column and each repeating column independent of it."""
    counts = {name: frame[name].nunique() for name in frame if name not in names.GENE_METADATA}
    repeating = [name for name, count in counts.items() if 2 <= count <= len(frame) / 2]
    genes, pair_counts = [name for name in repeating if name in genes], {}
    for pair in islice(product(genes, repeating), _MAX_KEY_CANDIDATE_COUNT):
        count = (~frame.duplicated(list(pair))).sum()
        if count >= _MIN_PAIRS_PER_ID * max(counts[name] for name in pair):
            pair_counts[pair] = count
    return pair_counts

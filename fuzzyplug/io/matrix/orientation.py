"""Infer whether the samples of a generic table are its rows or its columns."""

from collections.abc import Iterator

from fuzzyplug.data.genes.normalization import normalize_gene_id
from fuzzyplug.data.genes.table import load_human_genes
from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.content import Hints
from fuzzyplug.io.matrix.grid import Grid
from fuzzyplug.io.parsing import vocabulary as names
from fuzzyplug.io.parsing.ids import find_sheet_matches

_MAX_ID_COUNT = 2000
_MIN_SYMBOL_COUNT = 10  # the sample names C2, C3 and C5 to C9 are symbols too


def infer_orientation(
    grid: Grid, header: list[str], ids: list[str], hints: Hints
) -> tuple[str, str]:
    """Return ``"rows"`` or ``"columns"``, and the reason."""
    for supports_rows, supports_columns, reason in _evaluate_rules(grid, header, ids, hints):
        if supports_rows != supports_columns:
            return "rows" if supports_rows else "columns", reason
    raise DataError(
        f"it is ambiguous whether the samples are its rows ({format_list(ids, 3)}) or its columns "
        f"({format_list(grid.columns, 3)})"
        + (", because the sample sheet matches neither or both" if hints.sample_ids else "")
        + f". Pass {argument('samples_in', 'rows')} or {argument('samples_in', 'columns')}."
    )


def _evaluate_rules(
    grid: Grid, header: list[str], ids: list[str], hints: Hints
) -> Iterator[tuple[bool, bool, str]]:
    """Yield ``(supports_rows, supports_columns, reason)`` for each rule, most reliable first."""
    text_columns, axes = [header[index] for index in grid.text], (ids, grid.columns)
    subsets = [set(axis[:: len(axis) // _MAX_ID_COUNT + 1]) for axis in axes]
    matches = [find_sheet_matches(list(subset), hints.sample_ids) for subset in subsets]
    rows, columns = (len(matches[index]) / len(subsets[index]) for index in (0, 1))
    # Numeric ids match ages and counts in a sheet by chance, so a large margin is required.
    yield rows > 0.5 + columns, columns > 0.5 + rows, "the sample sheet names them"
    rows, columns = (len(hints.gene_ids.intersection(axis)) for axis in axes)
    yield columns > 2 * rows, rows > 2 * columns, "the known genes are on the other axis"
    label_count = hints.n_samples
    yield len(ids) == label_count, len(grid.columns) == label_count, "there is one label for each"
    yield (
        not hints.metadata_columns.isdisjoint(map(names.normalize_name, text_columns)),
        not hints.metadata_columns.isdisjoint(map(names.normalize_name, [*grid.text_rows, *ids])),
        "the labels are on that axis",
    )
    margin = names.score_gene_ids(grid.columns) - names.score_gene_ids(ids)
    yield margin > 0, margin < 0, "the format of the ids"
    sample_fields = names.SAMPLE_ID | names.SAMPLE_METADATA
    gene_fields = names.GENE_ID | names.SYMBOL | names.GENE_METADATA | names.DETECTION_CALL
    yield (
        any(name in sample_fields for name in text_columns)
        or any(name in names.GENE_ID for name in grid.text_rows),
        any(name in gene_fields for name in text_columns)
        or any(name in sample_fields for name in grid.text_rows),
        "the table's column names",
    )
    has_row_match, has_column_match = (not all(map(str.isdigit, found)) for found in matches)
    yield has_row_match, has_column_match, "the sample sheet names some of them"
    yield False, bool(grid.measure) and grid.measure != "Ct", "their names include a measure"
    yield _has_symbols(grid.columns), _has_symbols(ids), "the gene symbols are on the other axis"


def _has_symbols(ids: list[str]) -> bool:
    symbols = load_human_genes().symbols.intersection(map(normalize_gene_id, ids))
    return len(symbols) >= max(len(ids) / 2, _MIN_SYMBOL_COUNT)

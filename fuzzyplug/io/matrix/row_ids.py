"""Select the id column of a table, and fill in missing ids."""

from collections import Counter

from fuzzyplug.errors import format_list
from fuzzyplug.io.content import Hints
from fuzzyplug.io.matrix.grid import Grid
from fuzzyplug.io.parsing import vocabulary as names
from fuzzyplug.io.parsing.ids import build_serial_ids, is_row_numbering, normalize_id
from fuzzyplug.io.parsing.numbers import is_number

_NAMED_IDS = names.SAMPLE_ID | names.GENE_ID
ID_NAMES = _NAMED_IDS | names.SYMBOL | names.ANY_ID
_METADATA_NAMES = names.SAMPLE_METADATA | names.GENE_METADATA
_MISSING_IDS = {"", "NA", "N/A", "#N/A", "NaN", "None", "NULL", "null", "-", "---", "?", "."}


def find_id_column(grid: Grid, header: list[str], hints: Hints, declared: int | None) -> int | None:
    """Return the index of the text column that best identifies the rows; the first on ties.

    The format's ``declared`` column is used unless it contains only row numbers, as in GTEx.
    """
    if declared is not None and not _is_serial(header[declared], grid.text[declared].tolist()):
        return declared
    scores = {}
    # Integers under no name beside a named id column are the row numbers of a filtered table.
    has_id_name = any(header[i] in _NAMED_IDS and header[i] not in names.SYMBOL for i in grid.text)
    for index, column in grid.text.items():
        name, cells = header[index], column.tolist()
        distinct = set(cells)
        is_unique, is_mostly_unique = len(distinct) == len(cells), 2 * len(distinct) > len(cells)
        is_requested = names.normalize_name(name) in hints.metadata_columns
        is_metadata = name not in ID_NAMES and (name in _METADATA_NAMES or is_requested)
        if name in ID_NAMES:
            is_candidate = any(cells)
        elif is_metadata:
            is_candidate = index == 0 and is_unique and not is_number(cells[0])
        else:
            is_candidate = name not in names.ANNOTATION and (index == 0 or is_mostly_unique)
        if is_candidate:
            scores[index] = (
                not _is_serial(name, cells),
                len(hints.gene_ids & distinct),
                is_mostly_unique,
                not (has_id_name and name in names.SERIAL and "".join(cells).isdigit()),
                name in names.GENE_ID or is_unique,
                not is_metadata and name not in names.WELL,
                normalize_id(cells[0]) in hints.sample_ids and not cells[0].isdigit(),
            )
    return max(scores, key=scores.__getitem__, default=declared)


def _is_serial(name: str, cells: list[str]) -> bool:
    return name in names.ANY_ID and is_row_numbering(cells)


def build_row_ids(grid: Grid, header: list[str], column: int | None, notes: list[str]) -> list[str]:
    """Return the ids in ``column``, filling missing ones from another id or the row number."""
    if column is None:
        notes.append("The rows have no ids, so they were numbered from 1.")
        return build_serial_ids(len(grid.values))
    ids: list[str] = grid.text[column].tolist()
    missing = {index: name for index, name in enumerate(ids) if name in _MISSING_IDS}
    others = [grid.text[i].tolist() for i in grid.text if i != column and header[i] in ID_NAMES]
    others = [cells for cells in others if not is_row_numbering(cells)]
    counts = Counter(missing.values())
    for i, name in missing.items():
        # A single row named NA may be a gene, such as neuraminidase.
        fallback = name if name and counts[name] == 1 else f"row{i + 1}"
        ids[i] = next((cells[i] for cells in others if cells[i] not in _MISSING_IDS), fallback)
    if filled := [ids[i] for i in missing if ids[i] != missing[i]]:
        notes.append(
            f"Filled in {len(filled):,} missing row id(s) from another id column or the row "
            f"number: {format_list(filled)}."
        )
    return ids

"""A signature's weights, read from a table of gene ids with a weight or a direction each."""

from collections import Counter
from collections.abc import Container
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from fuzzyplug.errors import DataError, format_list
from fuzzyplug.io.parsing.cells import split_cells
from fuzzyplug.io.parsing.vocabulary import normalize_name
from fuzzyplug.io.source import Source

WEIGHT_HEADERS = {"weight", "weights", "coefficient", "coef", "beta", "direction", "sign"}
MAX_COLUMN_COUNT = 12  # a wider table is a cohort's matrix


def read_gene_weights(path: Path, directions: Container[str]) -> dict[str, str] | None:
    """Return each gene's weight or direction as text; None for a file that only lists genes.

    The weights are in the column with a weight's header, or else the second of two columns.
    """
    if not path.is_file():
        return None
    try:
        rows = [split_cells(row) for _, row in Source(path).rows]
    except DataError as error:
        raise DataError(f"{path}: {error}") from error
    if max(map(len, rows), default=0) > MAX_COLUMN_COUNT:
        return None
    rows = [row for row in rows if len(row) > 1]
    is_header = [
        sum(map(bool, row)) > 1 and not WEIGHT_HEADERS.isdisjoint(map(normalize_name, row))
        for row in rows
    ]
    is_named = any(is_header)
    table = pd.DataFrame(rows[is_header.index(True) if is_named else 0 :]).fillna("")
    table = table.loc[:, (table[1:] != "").any()]
    if table.shape[1] < 2 or not (is_named or table.shape[1] == 2):
        return None
    column = int(table.iloc[0].map(normalize_name).isin(WEIGHT_HEADERS).argmax()) if is_named else 1
    pairs = table.iloc[int(is_named) :, [int(column == 0), column]].to_numpy()
    if not (cells := [(gene, _normalize_number(weight)) for gene, weight in pairs if gene]):
        return None
    is_weight = [cell.casefold() in directions or _is_float(cell) for _, cell in cells]
    # Integers other than -1 and 1 under another header are ids or ranks, such as Entrez ids.
    is_id = all(cell.isdigit() for _, cell in cells[1:]) and any(c != "1" for _, c in cells[1:])
    if not is_named and (2 * sum(is_weight) < len(cells) or is_id):
        return None
    cells = cells if is_weight[0] or is_named else cells[1:]
    if repeated := [gene for gene, n in Counter(gene for gene, _ in cells).items() if n > 1]:
        raise DataError(f"{path} has several weights for {format_list(repeated)}. Keep one each.")
    return dict(cells)


def _normalize_number(cell: str) -> str:
    return normalize("NFKC", cell).strip().replace("\N{MINUS SIGN}", "-").replace(",", ".")


def _is_float(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True

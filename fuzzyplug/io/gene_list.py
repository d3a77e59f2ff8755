"""Gene lists, read from a list of ids, a results table or an expression matrix."""

from contextlib import suppress
from pathlib import Path

from fuzzyplug.data.dataset import Dataset
from fuzzyplug.errors import DataError
from fuzzyplug.io.dataset_reader import read
from fuzzyplug.io.parsing.cells import split_cells
from fuzzyplug.io.parsing.numbers import is_number
from fuzzyplug.io.parsing.vocabulary import normalize_name
from fuzzyplug.io.source import Source

ID_HEADERS = ("gene", "genes", "id", "geneid", "symbol", "genesymbol", "probe", "probeid", "name")


def read_gene_list(path: Path) -> list[str] | Dataset:
    """Return a Dataset for a matrix; otherwise the ids in the first column, or in the only row."""
    if not path.exists():
        raise DataError(f"{path}: there is no such file. Check the path of the gene list.")
    with suppress(DataError):
        data = read(path)
        if min(data.expression.shape) > 1:
            return data
    try:
        rows = [split_cells(row) for _, row in Source(path).rows]
    except DataError as error:
        raise DataError(f"{path}: {error}") from error
    ids = [cell for cell in (rows[0] if len(rows) == 1 else [row[0] for row in rows]) if cell]
    has_known_header = bool(ids) and normalize_name(ids[0]) in ID_HEADERS
    has_text_header = len(ids) > 1 and not is_number(ids[0]) and all(map(is_number, ids[1:]))
    return ids[1:] if has_known_header or has_text_header else ids

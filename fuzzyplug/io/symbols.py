"""Gene symbols, from an annotation table or from the annotation columns of a matrix."""

import re

import pandas as pd

from fuzzyplug.data.missing_values import MISSING_TOKENS
from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.content import Content
from fuzzyplug.io.parsing import vocabulary
from fuzzyplug.io.parsing.table import Table

_POSSIBLE_SYMBOL_COLUMNS = vocabulary.NamePattern(r"description|name|genes?")
_SYMBOL = re.compile(r"(?=.*[A-Z\d])\d*[A-Za-z][\w.@-]{0,24}(?:(?:[,;]| /// )\S+)*")
_SYMBOL_SEPARATOR = re.compile(r"\s*///\s*")


def find_symbols(annotation: pd.DataFrame) -> pd.Series | None:
    """Return the symbol column of ``annotation``, which is indexed by gene id, or None."""
    columns = [column for _, column in annotation.items()]
    candidates = [column for column in columns if column.name in vocabulary.SYMBOL]
    candidates = candidates or list(filter(_contains_symbols, columns))
    if not candidates:
        return None
    return _clean_symbols(max(candidates, key=lambda column: "symbol" in column.name.casefold()))


def _contains_symbols(column: pd.Series) -> bool:
    """Test for short, mostly distinct tokens, with a suitable column name or well-known symbols."""
    subsample = column.iloc[:: len(column) // 2000 + 1]
    tokens = [
        cell
        for gene, cell in subsample.items()
        if isinstance(cell, str) and cell not in (gene, column.name) and _parse_symbol(cell)
    ]
    if 4 * len(tokens) < len(subsample) or 3 * len(set(tokens)) <= len(tokens):
        return False
    if vocabulary.compute_match_fraction(tokens, _SYMBOL.fullmatch) < 0.9:
        return False
    return str(column.name) in _POSSIBLE_SYMBOL_COLUMNS or vocabulary.has_common_symbols(tokens)


def read_symbols(table: Table | Content, genes: pd.Index) -> pd.Series:
    """Return the symbols of ``genes``, from a table with a symbol column or with two columns."""
    option = argument("annotation")
    if isinstance(table, Content):
        if table.symbols is None:
            raise DataError(f"it has no gene symbols. Pass another file to {option}.")
        return table.symbols[table.symbols.index.isin(genes)]
    table.pad_short_rows = True
    frame = table.to_frame()
    if frame.empty:
        raise DataError(f"it has no table of genes. Pass a file of ids and symbols to {option}.")
    frame.loc[len(frame)] = table.header  # a two-column file often has no header
    frame = frame.loc[:, (frame != "").any()]
    ids = _strip_ensembl_versions(genes)
    columns = [_strip_ensembl_versions(pd.Index(column)) for _, column in frame.items()]
    uppercase = [column.str.upper() for column in columns]
    if max(_count_matches(ids.str.upper(), uppercase)) > max(_count_matches(ids, columns)):
        ids, columns = ids.str.upper(), uppercase
    counts = _count_matches(ids, columns)
    if not any(counts):
        raise DataError(
            f"its ids ({format_list(columns[0], 3)}) are not those of the matrix "
            f"({format_list(genes, 3)}). Pass the table of the matrix's platform to {option}."
        )
    id_index = counts.index(max(counts))
    rest = frame.iloc[:, [i != id_index for i in range(len(columns))]].set_axis(columns[id_index])
    symbols = _clean_symbols(rest.iloc[:, 0]) if rest.shape[1] == 1 else find_symbols(rest)
    if symbols is None:
        raise DataError(
            f"none of its columns ({format_list(table.header, 10)}) contains gene symbols. Name "
            f"one 'symbol', or pass a file with two columns, id and symbol, to {option}."
        )
    return symbols.reindex(ids).set_axis(genes).dropna()


def _strip_ensembl_versions(ids: pd.Index) -> pd.Index:
    """Remove the version suffix of Ensembl ids, which changes between releases."""
    return ids.astype(str).str.replace(r"^(ENS[A-Z]*\d+)\.\d+$", r"\1", regex=True)


def _count_matches(genes: pd.Index, columns: list[pd.Index]) -> list[int]:
    return [int(genes.isin(column).sum()) for column in columns]


def _clean_symbols(column: pd.Series) -> pd.Series:
    symbols = column.dropna().map(_parse_symbol).astype(object)
    symbols = symbols[symbols != ""]
    return symbols[~symbols.index.duplicated()].rename("symbol")


def _parse_symbol(cell: str) -> str:
    # Affymetrix writes each assignment as "accession // symbol // description".
    parts = [part.split(" // ")[" // " in part].strip() for part in _SYMBOL_SEPARATOR.split(cell)]
    symbols = [part for part in parts if part.casefold() not in MISSING_TOKENS and part != "---"]
    return " /// ".join(dict.fromkeys(symbols))

"""Resolution of ids to genes, through the bundled table or an annotation."""

import re
from collections.abc import Collection, Sequence
from typing import Literal

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.data.genes.normalization import (
    are_positional,
    find_common_prefix,
    normalize_gene_id,
    split_composite_id,
)
from fuzzyplug.data.genes.table import load_human_genes

_NUMBER = re.compile(r"[0-9]{1,10}")
_ENSEMBL = re.compile(r"ensg\d{11}")
_MAX_EXPECTED_GENE_COUNT = 1000  # a longer list could contain most of the numbers by chance


@attrs.frozen
class Identity:
    """A ``gene`` (an Entrez id, or else a normalised symbol) and the id type it came from."""

    gene: int | str
    source: Literal["ensembl", "entrez", "symbol", "alias", "annotation"]


def lookup_symbols(ids: pd.Index) -> pd.Series:
    """Return the current symbols of human Ensembl ids and of unambiguous Entrez ids.

    Other ids are omitted. Pass all ids of a matrix: a few numbers are too little evidence.

    >>> lookup_symbols(pd.Index(["ENSG00000141510.18", "GAPDH", "7"])).to_dict()
    {'ENSG00000141510.18': 'TP53'}
    """
    is_candidate = ids.astype(str).str.contains(r"^X?\d+(?:\.0)?$|ENSG\d", case=False, na=False)
    candidates, symbols = ids[is_candidate].unique(), {}
    keys = [normalize_gene_id(gene) for gene in candidates]
    is_entrez = 2 * sum(map(str.isdigit, keys)) > len(ids) and _are_entrez(keys, ())
    for gene, gene_key in zip(candidates, keys, strict=True):
        if identity := _resolve_stable_id(gene, gene_key, is_entrez):
            symbols[gene] = load_human_genes().symbol_by_entrez[int(identity.gene)]
    return pd.Series(symbols, dtype=object, name="symbol")


def resolve_identities(
    ids: pd.Index, keys: Sequence[str], symbols: pd.Series | None, expected: Collection[object] = ()
) -> list[Identity | None]:
    """Return the gene of each id, or None. Numbers that are mostly ``expected`` are Entrez ids."""
    annotation = {} if symbols is None else symbols.dropna().to_dict()
    # In a series such as g1, g2, g3 or f7, f12, f31, an id equals a gene symbol only by chance.
    is_serial = are_positional(keys) or len(find_common_prefix(keys) or "") == 1
    is_serial = is_serial and not all(
        gene_key in load_human_genes().entrez_by_symbol for gene_key in keys
    )
    is_entrez = _are_entrez(keys, expected)
    identities = []
    for gene, gene_key in zip(ids, keys, strict=True):
        identity = _resolve_stable_id(gene, gene_key, is_entrez)
        if identity is None and not is_serial:
            identity = _resolve_symbol(gene_key) or _resolve_composite_id(gene, gene_key)
        symbol = normalize_gene_id(annotation.get(gene, ""))
        if symbol and symbol != gene_key and (identity is None or identity.source == "alias"):
            resolved = _resolve_symbol(symbol)
            target = resolved.gene if resolved else symbol
            is_unlisted_locus = _ENSEMBL.fullmatch(gene_key)
            identity = Identity(target, "ensembl" if is_unlisted_locus else "annotation")
        if identity is None and gene_key and not is_serial and not gene_key.isdigit():
            identity = Identity(gene_key, "symbol")  # possibly of another species
        identities.append(identity)
    return identities


def _are_entrez(keys: Sequence[str], expected: Collection[object]) -> bool:
    numbers = list(map(int, filter(_NUMBER.fullmatch, keys)))
    if not numbers or are_positional(keys):
        return False
    is_short = len(expected) <= _MAX_EXPECTED_GENE_COUNT
    if is_short and 2 * sum(number in expected for number in numbers) > len(numbers):
        return True
    return load_human_genes().are_entrez(np.array(numbers))


def _resolve_stable_id(gene: object, gene_key: str, is_entrez: bool) -> Identity | None:
    is_entrez = is_entrez and bool(_NUMBER.fullmatch(gene_key))
    if is_entrez and int(gene_key) in load_human_genes().symbol_by_entrez:
        return Identity(int(gene_key), "entrez")
    for name in (gene_key, *split_composite_id(gene)):
        if _ENSEMBL.fullmatch(name) and name in load_human_genes().entrez_by_ensembl:
            return Identity(load_human_genes().entrez_by_ensembl[name], "ensembl")
    return None


def _resolve_symbol(name: str) -> Identity | None:
    if name in load_human_genes().entrez_by_symbol:
        return Identity(load_human_genes().entrez_by_symbol[name], "symbol")
    if name in load_human_genes().entrez_by_alias:
        return Identity(load_human_genes().entrez_by_alias[name], "alias")
    return None


def _resolve_composite_id(gene: object, gene_key: str) -> Identity | None:
    """Resolve an id whose parts name one gene, including ``TP53.7157`` (R's ``TP53|7157``)."""
    name, _, number = gene_key.rpartition(".")
    if (identity := _resolve_symbol(name)) and str(identity.gene) == number:
        return Identity(identity.gene, "entrez")
    genes = {part.gene for part in map(_resolve_symbol, split_composite_id(gene)) if part}
    return Identity(genes.pop(), "annotation") if len(genes) == 1 else None

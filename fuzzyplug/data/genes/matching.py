"""Matching of requested gene ids to the columns of a matrix."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools, Floats, compute_gene_moments
from fuzzyplug.data.genes.identity import Identity, resolve_identities
from fuzzyplug.data.genes.normalization import (
    are_positional,
    find_common_prefix,
    get_unnamed_mask,
    is_unnamed,
    normalize_gene_id,
    restore_date_symbol,
    split_composite_id,
)
from fuzzyplug.errors import format_count, format_list

_MIN_SAME_PLATFORM_FRACTION = 0.5  # if this many probes match, the others are treated as missing
_MIN_NUMBER_OVERLAP = 0.8  # of the shorter list; above the chance overlap with Entrez ids

type Matches = dict[int, list[int]]  # index of a requested id -> indices of the available ids


@attrs.frozen
class GeneMatching:
    """The indices of the ``columns`` that match each requested id, and notes on inexact matches."""

    columns: tuple[tuple[int, ...], ...]
    notes: tuple[str, ...]

    @property
    def matched_mask(self) -> Bools:
        return np.array([bool(columns) for columns in self.columns], dtype=bool)

    def extract_values(self, X: Floats) -> Floats:
        """Return a matrix of samples x requested genes, with NaN for unmatched genes.

        Multiple probes are averaged, ignoring NaN. Selecting the brightest or most variable probe
        would make a sample's value depend on the other samples.
        """
        values = np.full((len(X), len(self.columns)), np.nan)
        values[:, self.matched_mask] = X[:, [columns[0] for columns in self.columns if columns]]
        for gene, columns in enumerate(self.columns):
            if len(columns) > 1:
                values[:, gene] = compute_gene_moments(X[:, list(columns)].T)[0]
        return values


def match_genes(
    requested: pd.Index,
    available: pd.Index,
    requested_symbols: pd.Series | None = None,
    available_symbols: pd.Series | None = None,
) -> GeneMatching:
    """Match ids exactly, then by normalised spelling, then by the gene that they resolve to.

    The symbols are annotations indexed by id. Later steps skip the columns already matched.

    >>> available = pd.Index(["ENSG00000141510", "HLA.B"])
    >>> match_genes(pd.Index(["HLA-B", "TP53", "MYC"]), available).columns
    ((1,), (0,), ())
    """
    indexes = _GeneIndex(requested, requested_symbols), _GeneIndex(available, available_symbols)
    matches, notes = _match_exactly(requested, available), []
    if len(matches) < len(requested):
        notes += _mask_ambiguous_dates(*indexes)
    steps = {"another spelling": _match_by_key, "another id or symbol": _match_by_identity}
    for description, step in steps.items():
        if len(matches) < len(requested) and (new := step(*indexes, matches)):
            names = {i: " and ".join(map(str, available[new[i]])) for i in sorted(new)}
            pairs = format_list(f"{requested[i]} as {name}" for i, name in names.items())
            notes.append(f"Found {format_count(len(new), 'gene')} under {description}: {pairs}.")
            matches |= new
    if averaged := [requested[i] for i in sorted(matches) if len(matches[i]) > 1]:
        notes.append(f"Averaged multiple columns for {format_list(averaged)}.")
    columns = tuple(tuple(matches.get(i, ())) for i in range(len(requested)))
    return GeneMatching(columns, tuple(notes))


class _GeneIndex:
    """Gene ids with lazily built lookup tables from normalised keys to positions."""

    def __init__(self, ids: pd.Index, symbols: pd.Series | None) -> None:
        self.ids, self.symbols = ids, symbols

    @cached_property
    def keys(self) -> list[str]:
        return [normalize_gene_id(gene) for gene in self.ids.tolist()]

    @cached_property
    def by_key(self) -> dict[str, list[int]]:
        return _group_indices((name, index) for index, name in enumerate(self.keys) if name)

    @cached_property
    def by_part(self) -> dict[str, list[int]]:
        split_ids = enumerate(map(split_composite_id, self.ids.tolist()))
        return _group_indices((part, i) for i, parts in split_ids for part in dict.fromkeys(parts))


def _match_exactly(requested: pd.Index, available: pd.Index) -> Matches:
    shared = np.flatnonzero(available.isin(requested))
    columns = _group_indices(zip(available[shared].tolist(), shared.tolist(), strict=True))
    if any(map(is_unnamed, columns)):
        is_missing = get_unnamed_mask(available)
        columns = {gene: indices for gene, indices in columns.items() if not is_missing[indices[0]]}
    return {row: columns[gene] for row, gene in enumerate(requested.tolist()) if gene in columns}


def _mask_ambiguous_dates(requested: _GeneIndex, available: _GeneIndex) -> list[str]:
    """Clear the keys of dates that could be either of two genes, and return a note on them.

    1-Mar is MARCH1 or MARC1. It is MARCH1 unless it occurs twice or MARC1 is also unaccounted for.
    """
    keys, dates = available.keys, []
    for number in "12":
        alternatives = {f"marc{number}", f"mtarc{number}"}
        indices = [index for index, key in enumerate(keys) if key == f"march{number}"]
        is_absent = alternatives.isdisjoint(keys) and not alternatives.isdisjoint(requested.keys)
        if len(indices) > 1 or is_absent or f"marchf{number}" in keys:
            dates += [index for index in indices if restore_date_symbol(str(available.ids[index]))]
    for index in dates:
        keys[index] = ""
    note = (
        f"Excel converted symbols to dates, and {format_list(available.ids[dates])} could be MARCH "
        "or MARC genes. Restore those symbols in the file."
    )
    return [note] if dates else []


def _match_by_key(requested: _GeneIndex, available: _GeneIndex, matches: Matches) -> Matches:
    """Match equal keys, or a key and a part of a composite id, if the match is unique."""
    used_columns, new = set[int]().union(*matches.values()), {}
    for rows, columns, is_composite in (
        (requested.by_key, available.by_key, False),
        (requested.by_key, available.by_part, True),
        (requested.by_part, available.by_key, True),
    ):
        # Row numbers are not ids, but the parts of composite ids are never row numbers.
        if not is_composite and not _are_comparable(requested.keys, available.keys):
            continue
        allow_numbers = not is_composite or _have_same_numbers(rows, columns)
        for name in (name for name in rows if name in columns):
            row, column = rows[name][0], columns[name][0]
            is_unique = len(rows[name]) == len(columns[name]) == 1
            is_unused = row not in matches and row not in new and column not in used_columns
            if is_unique and is_unused and (allow_numbers or not name.isdigit()):
                new[row] = [column]
                used_columns.add(column)
    return new


def _are_comparable(requested: Sequence[str], available: Sequence[str]) -> bool:
    """Compare positional ids only with ids of the same form: 7 may be an index or an Entrez id."""
    positional = are_positional(requested), are_positional(available)
    if not any(positional):
        return True
    prefix = find_common_prefix(requested)
    return prefix == find_common_prefix(available) and (all(positional) or bool(prefix))


def _have_same_numbers(*key_lists: Iterable[str]) -> bool:
    first, second = (set(filter(str.isdigit, keys)) for keys in key_lists)
    return len(first & second) >= _MIN_NUMBER_OVERLAP * min(len(first), len(second))


def _match_by_identity(requested: _GeneIndex, available: _GeneIndex, matches: Matches) -> Matches:
    # Each side's genes are evidence for whether the numbers on the other side are Entrez ids.
    queries = _resolve_index(requested, {})
    targets = _resolve_index(available, queries)
    queries = _resolve_index(requested, targets)
    probe_hits = [row in matches for row, query in queries.items() if query.source == "annotation"]
    same_platform = bool(probe_hits) and np.mean(probe_hits) >= _MIN_SAME_PLATFORM_FRACTION
    annotated = () if available.symbols is None else available.symbols.index
    used_columns, new = set[int]().union(*matches.values()), {}
    columns_by_gene = _group_indices((target.gene, column) for column, target in targets.items())
    for row, query in queries.items():
        if row in matches or len(requested.by_key.get(requested.keys[row], ())) > 1:
            continue
        if query.source == "annotation" and (same_platform or requested.ids[row] in annotated):
            continue
        sources = {column: targets[column].source for column in columns_by_gene.get(query.gene, [])}
        if columns := [i for i in _select_columns(query, sources) if i not in used_columns]:
            new[row] = columns
    return new


def _resolve_index(index: _GeneIndex, other: Mapping[int, Identity]) -> dict[int, Identity]:
    """Return the resolved identities by position, expecting the genes of the ``other`` side."""
    expected = {identity.gene for identity in other.values()}
    identities = resolve_identities(index.ids, index.keys, index.symbols, expected)
    return {position: identity for position, identity in enumerate(identities) if identity}


def _select_columns(query: Identity, sources: Mapping[int, str]) -> list[int]:
    """Return the usable columns of a gene. ``sources`` maps its columns to their id types."""
    if query.source == "ensembl":  # a different Ensembl id is a different locus
        sources = {column: source for column, source in sources.items() if source != "ensembl"}
    sources = {column: source for column, source in sources.items() if source != "alias"} or sources
    n_symbols = sum(source in ("symbol", "alias") for source in sources.values())
    return list(sources) if n_symbols <= 1 else []


def _group_indices[Key: Hashable](pairs: Iterable[tuple[Key, int]]) -> dict[Key, list[int]]:
    groups = defaultdict(list)
    for name, index in pairs:
        groups[name].append(index)
    return dict(groups)

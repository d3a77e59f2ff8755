"""The user's gene lists, resolved to columns of the matrix."""

from collections.abc import Hashable, Sequence
from typing import Self

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools, Ints
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.data.genes import get_unnamed_mask, match_genes
from fuzzyplug.data.sample_order import sort_genes
from fuzzyplug.errors import SettingError, argument, format_count, format_list

type GeneIds = Sequence[Hashable] | None

SPIKE_IN_PATTERN = r"(?i)AFFX|ERCC-\d"  # constant by design, so they do not measure RNA input
GENE_LIST_SETTINGS = ("candidates", "exclude", "force", "reference_genes")


@attrs.frozen(eq=False)
class GeneLists:
    """The genes that a model may read.

    Attributes
    ----------
    allowed
        The columns that may enter a panel, sorted by id, so that ties do not depend on their order.
    forced
        The columns that are in every panel.
    reference, reference_candidates
        The user's reference genes, if any; and the columns from which a normalizer may select some.
    """

    allowed: Ints
    forced: Ints
    reference: Ints | None
    reference_candidates: Bools
    notes: tuple[str, ...] = ()

    @classmethod
    def from_settings(
        cls,
        data: Dataset,
        candidates: GeneIds = None,
        exclude: GeneIds = None,
        force: GeneIds = None,
        reference_genes: GeneIds = None,
    ) -> Self:
        """Resolve the lists. Reject those that conflict, or that require absent genes."""
        ids, notes = data.expression.columns, []
        allowed = np.full(len(ids), candidates is None)
        if candidates is not None:
            allowed[find_columns(data, candidates, "candidates")[0]] = True
            n_allowed = format_count(allowed.sum(), "candidate gene")
            notes.append(f"The model was restricted to the {n_allowed}.")
        excluded = np.empty(0, np.intp)
        if exclude is not None and len(exclude):
            excluded, unknown = find_columns(data, exclude, "exclude")
            absent = f"; the matrix does not have {format_list(unknown)}" if unknown else ""
            notes.append(
                f"Excluded from all models: {format_count(len(excluded), 'gene')}{absent}."
            )
        forced = _require_columns(data, force, "force")
        reference = _require_columns(data, reference_genes, "reference_genes")
        if not len(reference) and data.housekeeping:
            housekeeping = np.flatnonzero(ids.isin(data.housekeeping) & allowed)
            reference = np.setdiff1d(housekeeping, np.append(excluded, forced))
        _check_disjoint(ids, force=forced, exclude=excluded, reference_genes=reference)

        allowed &= ~get_unnamed_mask(ids)  # such a gene could not be matched in another cohort
        allowed[forced], allowed[excluded], allowed[reference] = True, False, False
        if not allowed.any():
            raise SettingError("The gene lists leave no gene for a panel. Allow more genes.")
        order = sort_genes(ids)
        eligible = allowed & ~np.asarray(ids.astype(str).str.match(SPIKE_IN_PATTERN), dtype=bool)
        eligible[forced] = False
        declared = reference if len(reference) else None
        return cls(order[allowed[order]], forced, declared, eligible, tuple(notes))

    def exclude(self, mask: Bools) -> Self:
        """Return the lists without the columns in ``mask``, unless they are forced."""
        allowed = self.allowed[~mask[self.allowed] | np.isin(self.allowed, self.forced)]
        eligible = self.reference_candidates & ~mask
        return attrs.evolve(self, allowed=allowed, reference_candidates=eligible)


def find_columns(
    data: Dataset, ids: Sequence[Hashable], setting: str
) -> tuple[Ints, list[Hashable]]:
    """Return the columns that these ids or symbols match, and the ids that match none."""
    requested = pd.Index(ids).unique()
    matches = match_genes(requested, data.expression.columns, None, data.symbols).columns
    if not any(map(len, matches)):
        raise SettingError(
            f"The matrix has none of the genes of {argument(setting)} "
            f"({format_list(requested, 3)}). It has ids such as "
            f"{format_list(data.expression.columns[:3])}. Use those, or give their symbols with "
            f"{argument('annotation')}."
        )
    unknown = [gene for gene, columns in zip(requested, matches, strict=True) if not len(columns)]
    return pd.unique(np.concatenate(matches).astype(np.intp)), unknown


def _require_columns(data: Dataset, ids: GeneIds, setting: str) -> Ints:
    if ids is None or not len(ids):
        return np.empty(0, np.intp)
    columns, unknown = find_columns(data, ids, setting)
    if unknown:
        raise SettingError(
            f"The matrix does not have {format_list(unknown)}. Remove it from {argument(setting)}."
        )
    return columns


def _check_disjoint(ids: pd.Index, **lists: Ints) -> None:
    listed = pd.Series(np.concatenate(list(lists.values())))
    if len(repeated := listed[listed.duplicated()]):
        names = " and ".join(argument(k) for k, v in lists.items() if repeated.isin(v).any())
        raise SettingError(f"{names} both name {format_list(ids[repeated])}. Choose one.")

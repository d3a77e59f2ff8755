"""The bundled table of human genes. NOTICE in this directory gives its source."""

from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from fuzzyplug.arrays import Ints
from fuzzyplug.data.genes.normalization import normalize_gene_id

_CURRENT_FRACTION = 0.9  # the expected fraction of a list of Entrez ids that are not retired
_WINDOW_RADIUS = 200  # for the local density of Entrez ids among the integers
_MIN_LIKELIHOOD_RATIO = 100  # of Entrez ids against arbitrary numbers


class HumanGenes:
    """Lazily built mappings between normalised gene ids and Entrez ids."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._table = table

    @cached_property
    def symbol_by_entrez(self) -> dict[int, str]:
        return dict(zip(self._table.index.tolist(), self._table["symbol"].tolist(), strict=True))

    @cached_property
    def entrez_by_ensembl(self) -> dict[str, int]:
        return {name.lower(): entrez for entrez, name in self._explode_column("ensembl")}

    @cached_property
    def _symbol_keys(self) -> pd.Series:
        return self._table["symbol"].astype(object).map(normalize_gene_id)

    @cached_property
    def symbols(self) -> frozenset[str]:
        """The normalised symbols, including the few that two genes share."""
        return frozenset(self._symbol_keys.tolist()) - {""}

    @cached_property
    def entrez_by_symbol(self) -> dict[str, int]:
        keys = self._symbol_keys[self._symbol_keys != ""].drop_duplicates(keep=False)
        return dict(zip(keys.tolist(), keys.index.tolist(), strict=True))

    @cached_property
    def entrez_by_alias(self) -> dict[str, int]:
        """The aliases that belong to exactly one gene and are not the symbol of any gene."""
        return {normalize_gene_id(name): entrez for entrez, name in self._explode_column("aliases")}

    def are_entrez(self, numbers: Ints) -> bool:
        """Test ``numbers`` for enrichment in Entrez ids, relative to integers of similar size.

        Most integers below 10,000 are Entrez ids, so a high fraction alone is not evidence.
        """
        ids = self._table.index.to_numpy()
        starts, stops = np.searchsorted(ids, [numbers - _WINDOW_RADIUS, numbers + _WINDOW_RADIUS])
        widths = _WINDOW_RADIUS + np.minimum(numbers, _WINDOW_RADIUS)
        density = np.clip((stops - starts) / widths, 1 / _WINDOW_RADIUS, _CURRENT_FRACTION)
        hit_ratio, miss_ratio = _CURRENT_FRACTION / density, (1 - _CURRENT_FRACTION) / (1 - density)
        ratios = np.where(np.isin(numbers, ids), hit_ratio, miss_ratio)
        return bool(np.log(ratios).sum() > np.log(_MIN_LIKELIHOOD_RATIO))

    def _explode_column(self, column: str) -> list[tuple[int, str]]:
        cells = zip(self._table.index.tolist(), self._table[column].tolist(), strict=True)
        return [(entrez, name) for entrez, cell in cells for name in cell.split()]


@cache
def load_human_genes() -> HumanGenes:
    path = Path(__file__).with_name("human.tsv.xz")
    return HumanGenes(pd.read_csv(path, sep="\t", index_col="entrez", na_filter=False))

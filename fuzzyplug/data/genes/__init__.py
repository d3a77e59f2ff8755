"""Matching of gene ids across spellings and identifier systems."""

from fuzzyplug.data.genes.identity import lookup_symbols
from fuzzyplug.data.genes.matching import GeneMatching, match_genes
from fuzzyplug.data.genes.normalization import get_unnamed_mask

__all__ = ["GeneMatching", "get_unnamed_mask", "lookup_symbols", "match_genes"]

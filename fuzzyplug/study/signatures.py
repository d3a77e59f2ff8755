"""Published signatures to compare with: lists of genes, or genes with weights or directions."""

from collections.abc import Hashable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.data.genes import match_genes
from fuzzyplug.errors import SettingError, format_count, format_list
from fuzzyplug.model.pipeline.gene_lists import find_columns
from fuzzyplug.study.gene_ids import is_file_name, parse_gene_ids

type Signature = tuple[Hashable, ...] | dict[Hashable, float]

DIRECTIONS = dict.fromkeys(["up", "+", "high", "positive", "upregulated"], 1.0) | dict.fromkeys(
    ["down", "-", "low", "negative", "downregulated"], -1.0
)


def parse_signatures(value: Any) -> dict[str, Signature]:
    """Parse the setting ``signatures``."""
    if not isinstance(value := {} if value is None else value, Mapping):
        raise SettingError(
            "Give the signatures by name, as in {'published': ['ESR1', 'PGR']} or "
            "{'published': {'GBP5': 0.5, 'KLF2': -1}}."
        )
    return {str(name): _parse_signature(str(name), genes) for name, genes in value.items()}


def _parse_signature(name: str, source: Any) -> Signature:
    if isinstance(source, PathLike) or (isinstance(source, str) and is_file_name(source)):
        from fuzzyplug.io.gene_weights import read_gene_weights

        source = read_gene_weights(Path(source), DIRECTIONS) or source
    elif isinstance(source, pd.Series) and not isinstance(source.index, pd.RangeIndex):
        is_weighted = source.dtype.kind == "f" or source.index.inferred_type == "string"
        source = source.to_dict() if is_weighted else source
    if not isinstance(source, Mapping):
        return parse_gene_ids(source) or ()
    values = pd.Series({k: DIRECTIONS.get(str(v).strip().casefold(), v) for k, v in source.items()})
    weights = pd.to_numeric(values.astype(object), errors="coerce").astype(float)
    if len(invalid := values[~np.isfinite(weights)]):
        pairs = format_list(f"{gene}: {weight!r}" for gene, weight in invalid.items())
        raise SettingError(
            f"The weights of the signature {name!r} must be numbers, 'up' or 'down', not {pairs}."
        )
    if not weights.any():
        raise SettingError(f"The signature {name!r} has no gene with a weight other than 0.")
    return dict(weights.to_dict())


def match_signature(
    data: Dataset, name: str, signature: Signature
) -> tuple[Ints, Floats | None, list[str]]:
    """Return its columns, their weights if it has any, and a note on genes that are absent.

    The probes of one gene share its weight.
    """
    columns, unknown = find_columns(data, list(signature), "signatures")
    notes = [
        f"The signature {name!r} was scored without {format_count(len(unknown), 'gene')} of its "
        f"{len(signature):,}, which the matrix does not have: {format_list(unknown)}."
    ] * bool(unknown)
    if not isinstance(signature, dict):
        return columns, None, notes
    weights = np.zeros(data.expression.shape[1])
    matching = match_genes(pd.Index(list(signature)), data.expression.columns, None, data.symbols)
    for probes, weight in zip(matching.columns, signature.values(), strict=True):
        weights[list(probes)] += weight / max(len(probes), 1)
    return columns, weights[columns], notes

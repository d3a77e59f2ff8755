"""Align the values of per-sample files by gene id."""

from collections.abc import Iterable

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats
from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.content import Content, Hints
from fuzzyplug.io.parsing import limits
from fuzzyplug.io.parsing.ids import make_unique


@attrs.define(eq=False)
class SampleColumn:
    file_name: str
    genes: np.typing.NDArray[np.object_]  # may be shared between columns
    values: Floats


def build_content(
    columns: list[SampleColumn], samples: pd.DataFrame, hints: Hints, may_be_truncated: bool = True
) -> Content:
    """Return the matrix of all genes, and release the values of ``columns``.

    ``may_be_truncated`` is False for a format whose closing tag proves that a file is complete.
    """
    if hints.samples_in == "rows":
        raise DataError(f"its rows are genes. Omit {argument('samples_in')}.")
    distinct = {id(column.genes): column for column in columns}.values()
    genes, indices = _merge_genes(distinct, may_be_truncated)
    limits.check_size(len(columns) * len(genes), limits.MAX_VALUE_COUNT, "values")
    values = np.empty((len(columns), len(genes)))
    for row, column in zip(values, columns, strict=True):
        row[:] = np.nan
        row[indices.get(id(column.genes), slice(None))] = column.values
        column.values = np.empty(0)
    frame = pd.DataFrame(values, samples.index, pd.Index(genes, dtype=object), copy=False)
    content = Content(frame, samples)
    if incomplete := {c.file_name: None for c in columns if len(c.genes) < len(genes)}:
        content.notes.append(
            f"{len(incomplete):,} file(s) lack genes that others have, and those values are "
            f"missing: {format_list(incomplete)}."
        )
    return content


def _merge_genes(
    columns: Iterable[SampleColumn], may_be_truncated: bool
) -> tuple[list[str], dict[int, list[int]]]:
    """Return all gene ids, and indices into them by ``id(genes)``. Duplicates match in order."""
    longest = max(columns, key=lambda column: len(column.genes))
    genes, indices, max_count = list(longest.genes), {}, len(longest.genes)
    if all(np.array_equal(column.genes, longest.genes) for column in columns):
        return genes, {}
    index_by_key = {key: index for index, key in enumerate(make_unique(longest.genes))}
    for column in columns:
        keys, gene_count = make_unique(column.genes), len(column.genes)
        is_prefix = gene_count < max_count and np.array_equal(column.genes, genes[:gene_count])
        if is_prefix and may_be_truncated:
            if not all(name.startswith("__") for name in longest.genes[gene_count:]):
                raise DataError(
                    f"{column.file_name} is truncated: it ends after {gene_count:,} of the "
                    f"{max_count:,} lines of {longest.file_name}. Replace or remove it."
                )
        elif 2 * sum(index_by_key.get(key, max_count) < max_count for key in keys) < gene_count:
            raise DataError(
                f"{column.file_name} has different genes ({format_list(column.genes, 2)}) from "
                f"{longest.file_name} ({format_list(longest.genes, 2)}). Remove one, or select the "
                f"files with a glob pattern in {argument('layer')}."
            )
        for key, gene in zip(keys, column.genes, strict=True):
            if index_by_key.setdefault(key, len(genes)) == len(genes):
                genes.append(gene)
        indices[id(column.genes)] = [index_by_key[key] for key in keys]
    return genes, indices

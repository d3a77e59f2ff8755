"""A canonical order of the samples, which makes results independent of the order in the file."""

import numpy as np
import pandas as pd

from fuzzyplug.arrays import Ints
from fuzzyplug.data.dataset import Dataset

BLOCK_VALUE_COUNT = 2**17  # a block of this size fits in the CPU cache


def sort_genes(ids: pd.Index) -> Ints:
    """Return the columns in the order of their ids."""
    return np.asarray(np.argsort(ids if ids.dtype.kind in "iu" else ids.astype(str)))


def sort_samples(data: Dataset) -> Ints:
    """Return the rows in an order that depends on their values, and not on their positions.

    The first key is a sum over a sample's values, so renaming samples or genes does not change it.
    Quantile-normalized samples tie on it, and are ordered by a weighted sum. Identical samples are
    ordered by id. No key depends on another sample, so a subset keeps its relative order.
    """
    X, ids = data.expression.to_numpy(), data.expression.index
    weights = np.empty(X.shape[1])
    weights[sort_genes(data.expression.columns)] = np.random.default_rng(0).random(X.shape[1])
    keys = []
    for block in np.array_split(X, min(X.size // BLOCK_VALUE_COUNT + 1, len(X))):
        roots = np.abs(block)
        np.sqrt(roots, out=roots)  # a plain sum would be constant for TPM
        if not np.isfinite(roots.sum()):
            roots[~np.isfinite(roots)] = 0
        keys.append([roots @ weights, roots.sum(axis=1)])
    # Single precision hides the rounding error, which depends on the order of the genes.
    return np.lexsort([np.asarray(ids.astype(str), dtype=str), *np.hstack(keys).astype(np.float32)])

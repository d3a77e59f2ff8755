"""Partitions of the samples, as an integer code for each sample."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fuzzyplug.arrays import Bools, Ints
from fuzzyplug.data.patients.neighbors import MAX_SMALL_GROUP_SIZE


def encode_groups(groups: pd.Series | None, n_samples: int) -> Ints:
    """Encode ``groups`` as integers from 0. A sample without a group gets a unique code."""
    codes = np.full(n_samples, -1) if groups is None else pd.factorize(groups)[0]
    return np.asarray(pd.factorize(np.where(codes < 0, -1 - np.arange(n_samples), codes))[0])


def encode_cohorts(cohorts: pd.Series | None, n_samples: int) -> Ints:
    """Encode ``cohorts`` as integers from 0, by name. Samples without a cohort share one code."""
    if cohorts is None:
        return np.zeros(n_samples, np.intp)
    return np.unique(np.array(list(map(str, cohorts))), return_inverse=True)[1]


def merge_partitions(codes: Ints, groups: Ints) -> Ints:
    """Label the components of the graph that links samples with equal ``codes`` or ``groups``."""
    size = len(codes)
    links = coo_array((np.ones(size), (codes, size + groups)), shape=(2 * size, 2 * size))
    return np.asarray(pd.factorize(connected_components(links, directed=False)[1][codes])[0])


def nest_groups(groups: pd.Series, strata: Ints) -> pd.Series:
    """Return ``groups`` with distinct values in each of ``strata``."""
    levels = pd.factorize(groups)[0]
    return pd.Series(levels * (len(strata) + 1) + strata).where(levels >= 0)


def count_distinct(values: Ints, groups: Ints) -> Ints:
    """For each sample, count the distinct ``values`` in its group."""
    return np.asarray(pd.Series(values).groupby(groups).transform("nunique"))


def get_shared_mask(codes: Ints) -> Bools:
    """Return the samples whose code another sample has too."""
    return np.asarray(np.bincount(codes)[codes] > 1)


def compute_mean_size(codes: Ints) -> float:
    """Return the size of a sample's group, averaged over the samples that share one."""
    sizes = np.bincount(codes)[codes]
    return float(sizes[sizes > 1].mean()) if sizes.max() > 1 else 1.0


def is_few_and_large(codes: Ints) -> bool:
    """Return whether a typical group is large, and has more members than there are groups."""
    return compute_mean_size(codes) > max(len(np.unique(codes)), MAX_SMALL_GROUP_SIZE)


def get_whole_class_mask(codes: Ints, classes: Ints) -> Bools:
    """Return the samples of the classes whose samples, two or more, all have the same code."""
    is_whole = (count_distinct(codes, classes) == 1) & pd.Series(classes).duplicated(keep=False)
    return np.asarray(is_whole & (classes >= 0))

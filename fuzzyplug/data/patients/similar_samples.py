"""Interpretation of significant clusters: replicates, possible replicates, or neither."""

from typing import Self

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools, Ints
from fuzzyplug.data.patients.neighbors import MAX_SMALL_GROUP_SIZE, Floats32, NeighborGraph
from fuzzyplug.data.patients.outcomes import Outcomes
from fuzzyplug.data.patients.partitions import (
    encode_groups,
    get_shared_mask,
    get_whole_class_mask,
    merge_partitions,
)
from fuzzyplug.data.patients.replicates import Cluster, find_clusters, select_significant

# The distance ratio s² / (1 + s²) of replicates whose noise s is half the SD between patients.
MAX_REPLICATE_RATIO = 0.2


@attrs.frozen(eq=False)
class SimilarSamples:
    """The codes of verified ``replicates``, and of the ``groups`` that may be replicates.

    In a replicated design, most samples are in significant clusters. ``in_homogeneous_class``
    marks the clusters that resemble replicates, and are not merged because they hold a whole class.
    """

    replicates: Ints
    groups: Ints
    is_replicated_design: bool
    in_homogeneous_class: Bools

    @classmethod
    def from_profiles(cls, Z: Floats32, graph: NeighborGraph, outcomes: Outcomes) -> Self:
        """Test the clusters of ``graph``, which links the profiles ``Z``."""
        n_samples, clusters = len(Z), find_clusters(graph)
        in_homogeneous_class, selected, tight = np.zeros(n_samples, bool), [], []
        for cluster in select_significant(clusters, Z):
            codes = _encode_clusters([cluster], n_samples)
            is_tight = cluster.distance_ratio <= MAX_REPLICATE_RATIO
            if get_whole_class_mask(codes, outcomes.classes).any():
                in_homogeneous_class[cluster.rows] |= is_tight
                continue
            selected.append(cluster)
            if is_tight and (_is_small(cluster) or outcomes.is_explained_by(codes)):
                tight.append(cluster)

        # Each sample joins its most isolated cluster; a larger one may hold several individuals.
        selected.sort(key=lambda cluster: -cluster.distance_ratio)
        groups = _encode_clusters(selected, n_samples)
        if not outcomes.may_be_individuals(groups, get_shared_mask(groups)):
            groups = _encode_clusters(list(filter(_is_small, selected)), n_samples)
        replicates = _encode_clusters(tight, n_samples)
        if is_replicated_design := _covers_majority(groups):
            usual_size = np.median(np.bincount(groups)[groups])
            is_verified = usual_size <= MAX_SMALL_GROUP_SIZE or _covers_majority(replicates)
            if is_verified and outcomes.is_explained_by(groups):
                replicates = merge_partitions(replicates, groups)
            # The other clusters up to that size are then probably replicates too.
            usual = [cluster for cluster in clusters if len(cluster.rows) <= usual_size]
            groups = merge_partitions(groups, _encode_clusters(usual, n_samples))
        groups = merge_partitions(groups, replicates)
        return cls(replicates, groups, is_replicated_design, in_homogeneous_class)


def _is_small(cluster: Cluster) -> bool:
    return len(cluster.rows) <= MAX_SMALL_GROUP_SIZE


def _covers_majority(codes: Ints) -> bool:
    return bool(2 * get_shared_mask(codes).sum() > len(codes))


def _encode_clusters(clusters: list[Cluster], n_samples: int) -> Ints:
    """Give each sample the code of the last of ``clusters`` that holds it."""
    codes = np.full(n_samples, np.nan)
    for index, cluster in enumerate(clusters):
        codes[cluster.rows] = index
    return encode_groups(pd.Series(codes), n_samples)

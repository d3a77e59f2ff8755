"""Nearest neighbours of each sample by correlation distance, for values on any scale."""

from typing import Self

import attrs
import numpy as np
from numpy.typing import NDArray

from fuzzyplug.arrays import BLOCK_VALUE_COUNT, Floats, Ints, compute_gene_moments
from fuzzyplug.data.scale import MAX_LOG_VALUE

MAX_GENE_COUNT = 1000  # gives a correlation a standard error of 1 / sqrt(1000) = 0.03
MAX_GROUP_SIZE = 20  # the most samples of one individual that are detected without a declaration
MAX_SMALL_GROUP_SIZE = 5  # a larger group may be a batch or a subtype, and needs more evidence
MAX_SUBSAMPLE_SIZE = 100  # bounds the run time of the steps that need only a subsample
TOP_QUANTILE = 0.99  # the largest values without isolated extremes, which tell raw from logged
NOISE_QUANTILE = 0.1  # the lowest decile of well-expressed genes stands for the background noise
MAX_Z_SCORE = 3  # the usual outlier limit; one outlier would dominate a sample's correlations

type Floats32 = NDArray[np.float32]


@attrs.frozen(eq=False)
class NeighborGraph:
    """The ``indices`` and ``distances`` (samples x neighbours) of the neighbours, nearest first.

    The distance is 1 - r, where r is the correlation of two profiles. It is about 1 for unrelated
    samples, and s² / (1 + s²) for two replicates with a noise of s standard deviations each.
    """

    indices: Ints
    distances: Floats

    @classmethod
    def from_profiles(cls, Z: Floats32) -> Self:
        """Find up to `MAX_GROUP_SIZE` neighbours of each row of `compute_profiles`."""
        k = min(MAX_GROUP_SIZE, len(Z) - 1)
        indices, distances = np.zeros((len(Z), k), np.intp), np.zeros((len(Z), k))
        norms = np.linalg.norm(Z, axis=1, keepdims=True)
        unit = Z / np.where(norms > 0, norms, 1)
        for rows in np.array_split(np.arange(len(Z)), len(Z) ** 2 // BLOCK_VALUE_COUNT + 1):
            pairwise = 1 - unit[rows] @ unit.T
            pairwise[np.arange(len(rows)), rows] = np.inf
            nearest = np.argpartition(pairwise, k, axis=1)[:, :k]
            order = np.take_along_axis(pairwise, nearest, axis=1).argsort(axis=1)
            indices[rows] = np.take_along_axis(nearest, order, axis=1)
            distances[rows] = np.take_along_axis(pairwise, indices[rows], axis=1)
        return cls(indices, np.maximum(distances, 0))


def subsample_rows[T: (Floats32, Ints)](rows: T) -> T:
    """Return at most `MAX_SUBSAMPLE_SIZE` evenly spaced rows."""
    return rows[:: -(-len(rows) // MAX_SUBSAMPLE_SIZE)]


def compute_undetected_fraction(X: Floats) -> Floats:
    """Return the fraction of each row's measured values that are at a detection limit.

    The limit is each gene's minimum, or for Ct values its maximum. Such values identify nobody.
    """
    limits = np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)
    n_inside = np.minimum((limits[0] < X).sum(axis=1), (limits[1] > X).sum(axis=1))
    return np.asarray(1 - n_inside / (~np.isnan(X)).sum(axis=1).clip(1))


def compute_profiles(X: Floats, rows: Ints, genes: Ints, cohorts: Ints) -> Floats32:
    """Return z-scores of ``X[rows]`` for some of ``genes``. A missing value gets the mean, 0.

    ``cohorts`` has a code for each of ``rows``. Each is standardized separately, if large enough.
    A sample in which most genes are undetected is all 0, and so has no close neighbour.
    """
    genes = genes[_select_genes(X[np.ix_(subsample_rows(rows), genes)])]
    Z = np.zeros((len(rows), len(genes)), np.float32)
    if not len(genes):
        return Z
    values = X[np.ix_(rows, genes)]
    cohorts = np.where(np.bincount(cohorts)[cohorts] > MAX_SMALL_GROUP_SIZE, cohorts, -1)
    for cohort in np.unique(cohorts):
        Z[cohorts == cohort] = _compute_z_scores(values[cohorts == cohort])
    Z[compute_undetected_fraction(values) > 1 / 2] = 0
    return Z


def _select_genes(X: Floats) -> Ints:
    """Select from the upper half by mean, among the genes that exceed their minimum in half."""
    X[np.isinf(X)] = np.nan
    n_above_minimum = (np.fmin.reduce(X, axis=0) < X).sum(axis=0)
    usable = np.flatnonzero(2 * n_above_minimum >= (~np.isnan(X)).sum(axis=0).clip(1))
    ranked = usable[np.argsort(-compute_gene_moments(X)[0][usable], kind="stable")]
    ranked = ranked[: max(len(ranked), MAX_GENE_COUNT) // 2]
    return ranked[:: len(ranked) // MAX_GENE_COUNT + 1]


def _compute_z_scores(X: Floats) -> Floats:
    """Log-transform raw values, centre each sample and standardize each gene. Modifies ``X``."""
    X[np.isinf(X)] = np.nan
    magnitudes = np.abs(X[subsample_rows(np.arange(len(X)))])
    magnitudes = magnitudes[magnitudes > 0]
    if len(magnitudes) and np.quantile(magnitudes, TOP_QUANTILE) > MAX_LOG_VALUE:
        # arcsinh is linear near zero, where a logarithm would amplify the noise.
        X = np.arcsinh(X / np.quantile(magnitudes, NOISE_QUANTILE))
    X -= compute_gene_moments(X)[0]
    X -= compute_gene_moments(X.T)[0][:, None]
    sd = np.sqrt(compute_gene_moments(X)[1])
    X /= np.where(sd > 1e-9, sd, np.inf)
    return np.nan_to_num(np.clip(X, -MAX_Z_SCORE, MAX_Z_SCORE, out=X), copy=False)

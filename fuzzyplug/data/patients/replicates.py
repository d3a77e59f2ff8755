"""Detection of duplicate samples, and of clusters of similar ones, from expression values."""

import hashlib

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.data.patients.neighbors import (
    MAX_GENE_COUNT,
    Floats32,
    NeighborGraph,
    compute_undetected_fraction,
    subsample_rows,
)
from fuzzyplug.data.patients.partitions import encode_groups

FALSE_DISCOVERY_RATE = 0.05  # the expected fraction of clustered samples that are independent
NULL_SAMPLE_COUNT = 2000  # so 1 in 2,000 independent samples is more isolated than all of these
FINGERPRINT_GENE_COUNT = 24  # saves time only: samples that agree on these are compared on more


def compute_fingerprints(X: Floats) -> list[str]:
    """Hash each row at six significant digits, a precision that text files preserve."""
    rows = (" ".join(f"{value:.6g}" for value in row) for row in X.tolist())
    return [hashlib.blake2b(row.encode(), digest_size=8).hexdigest() for row in rows]


def encode_duplicates(X: Floats, rows: Ints, genes: Ints) -> Ints:
    """Return codes that are equal for those ``rows`` that agree in the most variable ``genes``."""
    subsample = X[np.ix_(subsample_rows(rows), genes)]
    subsample[np.isinf(subsample)] = np.nan
    ranges = np.fmax.reduce(subsample, axis=0) - np.fmin.reduce(subsample, axis=0)
    genes = genes[np.argsort(-ranges, kind="stable")]
    digests = pd.Series(compute_fingerprints(X[np.ix_(rows, genes[:FINGERPRINT_GENE_COUNT])]))
    collisions = np.flatnonzero(digests.duplicated(keep=False))
    if len(collisions):
        values = X[np.ix_(rows, genes[:MAX_GENE_COUNT])]
        digests.iloc[collisions] = compute_fingerprints(values[collisions])
        digests = digests.mask(compute_undetected_fraction(values) == 1)
    return encode_groups(digests, len(rows))


@attrs.frozen(eq=False)
class Cluster:
    """A set of samples that are mutual nearest neighbours.

    ``distance_ratio`` is the mean distance to the farthest member, divided by the mean distance to
    the nearest non-member: near 0 for duplicates, and near 1 for a chance cluster.
    """

    rows: Ints
    distance_ratio: float


def select_significant(clusters: list[Cluster], Z: Floats32) -> list[Cluster]:
    """Return those ``clusters`` of the profiles ``Z`` that pass at `FALSE_DISCOVERY_RATE`.

    The limit on the distance ratio is the largest at which the fraction of clustered samples in
    the null data is at most that rate times the observed fraction.
    """
    if not clusters:
        return []
    ratios = np.sort(_compute_sample_ratios(clusters, len(Z)))
    null_ratios = np.sort(_simulate_null_ratios(subsample_rows(Z)))
    null_fractions = np.searchsorted(null_ratios, ratios, "right") / len(null_ratios)
    is_significant = null_fractions <= FALSE_DISCOVERY_RATE * np.arange(1, len(Z) + 1) / len(Z)
    limit = ratios[is_significant].max(initial=-1)
    return [cluster for cluster in clusters if cluster.distance_ratio <= limit]


def find_clusters(graph: NeighborGraph) -> list[Cluster]:
    """Return the clusters of up to a third of the samples, smallest first."""
    n_samples, n_neighbors = graph.indices.shape
    clusters = []
    for size in range(2, min(n_neighbors, n_samples // 3) + 1):
        neighborhoods = np.sort(np.c_[np.arange(n_samples), graph.indices[:, : size - 1]], axis=1)
        distinct = neighborhoods[neighborhoods[:, 0] == np.arange(n_samples)]
        for rows in distinct[(neighborhoods[distinct] == distinct[:, None]).all(axis=(1, 2))]:
            diameter, separation = graph.distances[rows, size - 2 : size].mean(axis=0)
            if separation > diameter:
                clusters.append(Cluster(rows, float(diameter / separation)))
    return clusters


def _compute_sample_ratios(clusters: list[Cluster], n_samples: int) -> Floats:
    """Return the lowest distance ratio among each sample's clusters; 1 if it has none."""
    ratios = np.ones(n_samples)
    for cluster in clusters:
        ratios[cluster.rows] = np.minimum(ratios[cluster.rows], cluster.distance_ratio)
    return ratios


def _simulate_null_ratios(Z: Floats32) -> Floats:
    """Return the ratios of independent normal samples with the gene covariance of ``Z``.

    This is a rotation test (Langsrud, 2005): multiplying by a random orthogonal matrix mixes the
    samples, which removes clusters, and keeps the covariance, with any latent factors.
    """
    centered, rng, ratios = Z - Z.mean(axis=0), np.random.default_rng(0), []
    singular_values = np.sqrt(np.linalg.eigvalsh(centered @ centered.T)[1:].clip(0))
    for _ in range(NULL_SAMPLE_COUNT // len(Z)):
        normal = rng.normal(size=(len(Z), len(Z) - 1))
        rotated = np.linalg.qr(normal - normal.mean(axis=0))[0] * singular_values
        graph = NeighborGraph.from_profiles(rotated.astype(np.float32))
        ratios.append(_compute_sample_ratios(find_clusters(graph), len(Z)))
    return np.concatenate(ratios)

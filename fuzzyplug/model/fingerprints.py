"""Digests and sketches by which a model recognizes the samples that it has learned from."""

import hashlib
from collections.abc import Iterable
from typing import Any, Self

import attrs
import numpy as np
from scipy.linalg import block_diag, null_space
from scipy.stats import false_discovery_control
from sklearn.neighbors import NearestNeighbors

from fuzzyplug.arrays import Bools, Floats, Ints, compute_gene_moments
from fuzzyplug.data.patients.replicates import compute_fingerprints

DIGEST_GENE_COUNT = 24
MIN_DISTINCT_VALUES = 3  # in a sample; with fewer, two patients may match by chance
MAX_BLOCK_GENE_COUNT = 256  # bounds the size of the projection in the model file
# A block of n genes has n / 2 dimensions within these limits, and fewer than n, so that no value is
# determined. With fewer than four, two decimals are as far from a sample as its neighbours are.
MIN_BLOCK_DIMENSION, MAX_BLOCK_DIMENSION = 4, 24
NEIGHBOR_COUNT = 3  # the last one gives the local scale, even if a sample has a replicate
MAX_INTRINSIC_DIMENSION = 10  # genes are correlated; 24 gave false matches in 5 of 43 data sets
FALSE_MATCH_RATE = 1e-5  # per new sample, for a locally uniform density
FALSE_DISCOVERY_RATE = 0.01  # among the matches of a cohort that is known to hold a copy


@attrs.frozen(eq=False)
class SampleSketches:
    """Random projections of some samples: ``points = asinh((X - mean) / sd) @ projection``.

    Rounding barely moves a point, and the values cannot be solved for. The projection is block
    diagonal, so the first block's genes are sufficient for a match.
    """

    mean: Floats
    sd: Floats
    projection: Floats
    points: Floats

    def __attrs_post_init__(self) -> None:
        if (len(self.sd), *self.points.shape[1:]) != self.projection.shape or not (
            self.mean.shape == self.sd.shape and (self.sd > 0).all()
        ):
            raise ValueError("the sample sketches do not match their gene count")

    @classmethod
    def fit(cls, blocks: list[Floats]) -> Self:
        """Sketch the samples whose raw values are ``blocks`` (each samples x genes)."""
        X, rng = np.hstack(blocks), np.random.default_rng(0)
        mean, variance = np.nan_to_num(compute_gene_moments(X))
        sd = np.sqrt(variance + np.median(variance))  # rounding dominates a near-constant gene
        sd[sd == 0] = 1
        widths = np.array([block.shape[1] for block in blocks])
        dimensions = (
            (widths // 2).clip(MIN_BLOCK_DIMENSION, MAX_BLOCK_DIMENSION).clip(0, widths - 1)
        )
        draws = map(rng.standard_normal, zip(widths, dimensions, strict=True))
        projection = block_diag(*(np.linalg.qr(draw).Q for draw in draws))
        # Sorting discards the order of the samples, and with it the order of their outcomes.
        return cls(mean, sd, projection, np.unique(_standardize(X, mean, sd) @ projection, axis=0))

    def match(self, X: Floats) -> Bools:
        """Return the samples that are far closer to one point than to the next ones.

        Around an unrelated sample in m dimensions, ``P(d[1] / d[k] < c) <= (k - 1) c^m``. Copies
        seldom come singly, so after one certain match the others need only be discoveries.
        """
        is_absent = np.isnan(X).all(axis=0)
        basis = null_space(self.projection[is_absent])  # the directions that need no absent gene
        if not basis.size or len(self.points) < NEIGHBOR_COUNT:
            return np.zeros(len(X), dtype=bool)
        queries = _standardize(X, self.mean, self.sd) @ self.projection @ basis
        index = NearestNeighbors(n_neighbors=NEIGHBOR_COUNT).fit(self.points @ basis)
        distances, neighbors = index.kneighbors(queries)
        dimension = min(basis.shape[1], MAX_INTRINSIC_DIMENSION)
        ratios = distances[:, 0] / distances[:, -1]
        p_values = np.where(_get_distinct_mask(X), (NEIGHBOR_COUNT - 1) * ratios**dimension, 1)
        is_certain = p_values <= FALSE_MATCH_RATE
        is_discovery = false_discovery_control(p_values.clip(0, 1)) <= FALSE_DISCOVERY_RATE
        order = np.argsort(distances[:, 0], kind="stable")
        best_rows = order[np.unique(neighbors[order, 0], return_index=True)[1]]
        is_discovery &= np.isin(np.arange(len(X)), best_rows)  # at most one for each point
        return np.asarray(is_certain | (is_discovery & is_certain.any()))


@attrs.frozen(eq=False)
class SampleFingerprints:
    """The digests of some samples' ``ids`` and ``values``, and their ``sketches``.

    The digests of the values cover the first ``n_digested`` ``columns``, and the sketches all.
    """

    columns: Ints
    n_digested: int
    values: tuple[str, ...]
    ids: tuple[str, ...]
    sketches: SampleSketches | None = None

    @classmethod
    def fit(
        cls, X: Floats, columns: Ints, ids: Iterable[object], n_required: int | None = None
    ) -> Self:
        """``X`` has raw values in ``columns``. An assay measures the first ``n_required``."""
        indices = np.split(np.arange(len(columns)), [n_required or len(columns)])
        blocks = [block[:MAX_BLOCK_GENE_COUNT] for block in indices if len(block)]
        X = X[_get_distinct_mask(X[:, blocks[0]])]
        digested = X[:, blocks[0][:DIGEST_GENE_COUNT]]
        return cls(
            columns[np.concatenate(blocks)],
            digested.shape[1],
            tuple(sorted(compute_fingerprints(digested))),
            tuple(sorted(_hash_ids(ids))),
            SampleSketches.fit([X[:, block] for block in blocks]) if len(X) else None,
        )

    def match_values(self, X: Floats, include_replicates: bool = True) -> Bools:
        """Return which samples are among them, even if rounded, given the values in ``columns``.

        A close match whose values have not been rounded is a technical replicate.
        """
        is_identical = np.isin(compute_fingerprints(X[:, : self.n_digested]), self.values)
        is_close = self.sketches.match(X) if self.sketches else np.zeros_like(is_identical)
        if not include_replicates:
            rounded = np.char.mod("%.10g", X[is_close]).astype(float)
            is_close[is_close] = np.isclose(rounded, X[is_close], 1e-14, 0, True).all(axis=1)
        return is_identical | is_close

    def match_ids(self, ids: Iterable[object]) -> Bools:
        return np.isin(_hash_ids(ids), self.ids)

    def get_state(self) -> dict[str, Any]:
        return {
            "columns": self.columns,
            "n_digested": self.n_digested,
            "values": list(self.values),
            "ids": list(self.ids),
            "sketches": self.sketches and attrs.asdict(self.sketches),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Formats 1 and 2 have digests of all their columns, and no sketches."""
        columns, sketches = state["columns"], state.get("sketches")
        return cls(
            columns,
            int(state.get("n_digested", len(columns))),
            tuple(state["values"]),
            tuple(state["ids"]),
            SampleSketches(**sketches) if sketches else None,
        )


def _standardize(X: Floats, mean: Floats, sd: Floats) -> Floats:
    return np.asarray(np.nan_to_num(np.arcsinh((X - mean) / sd)))


def _get_distinct_mask(X: Floats) -> Bools:
    return np.asarray((np.diff(np.sort(X), axis=1) > 0).sum(axis=1) + 1 >= MIN_DISTINCT_VALUES)


def _hash_ids(ids: Iterable[object]) -> list[str]:
    return [hashlib.blake2b(str(name).encode(), digest_size=8).hexdigest() for name in ids]

"""The exact minimum spanning tree of points on the unit sphere, by Boruvka's algorithm.

Each point keeps a short list of its nearest neighbours outside its own component. A float32
matrix product, tile by tile, gives a lower bound of every squared distance; only pairs that
could enter a list are computed, in float64. So float32 rounding never affects the tree.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fuzzyplug.arrays import Bools, Floats, Ints
from fuzzyplug.jit import compiled

type Float32s = NDArray[np.float32]

NEIGHBOUR_COUNT = 3
TILE_SIZE = 384  # a tile of bounds then fits in the L2 cache
TAIL_VARIANCE_FRACTION = 0.07  # the bounds reduce these trailing components to one norm
ZERO_TOLERANCE = 1e-16  # a smaller squared distance gives a cosine of exactly 1


def compute_spanning_tree(points: Floats) -> tuple[Ints, Floats]:
    """Return the edges, of shape (n_points - 1, 2), and their squared lengths, shortest first."""
    if len(points) < 2:
        return np.empty((0, 2), dtype=np.intp), np.empty(0)
    # Centring keeps float32 precise where cosines are close to 1. Central points are near many
    # others, so putting them first tightens every list early.
    centred = points - points.mean(axis=0)
    order = np.argsort(np.einsum("ij,ij->i", centred, centred), kind="stable")
    centred = np.ascontiguousarray(centred[order])
    # Duplicates (mainly constant genes) are now adjacent. They would tie in every list.
    is_distinct = np.append(True, (centred[1:] != centred[:-1]).any(axis=1))
    duplicates = np.flatnonzero(~is_distinct)
    edges, lengths = _run_boruvka(centred[is_distinct] if len(duplicates) else centred)
    by_length = np.argsort(lengths, kind="stable")
    duplicate_edges = order[np.column_stack([duplicates - 1, duplicates])]
    edges = np.vstack([duplicate_edges, order[is_distinct][edges[by_length]]])
    return edges, np.concatenate([np.zeros(len(duplicates)), lengths[by_length]])


def _run_boruvka(points: Floats) -> tuple[Ints, Floats]:
    n = len(points)
    left, right = _build_bound_factors(_reduce_dimensions(points))
    component = np.arange(n)
    neighbour = np.empty((n, NEIGHBOUR_COUNT), dtype=np.intp)
    distance = np.empty((n, NEIGHBOUR_COUNT))
    edges, lengths = np.empty((n - 1, 2), dtype=np.intp), np.empty(n - 1)
    stale, n_edges = np.arange(n), 0
    while n_edges < n - 1:
        neighbour[stale], distance[stale] = stale[:, None], np.inf
        _find_neighbours(stale, points, left, right, component, neighbour, distance)
        n_edges, stale = _merge_components(component, neighbour, distance, edges, lengths, n_edges)
    return edges, lengths


def _reduce_dimensions(points: Floats) -> Floats:
    """Return the leading principal components and the residual norm. No distance increases."""
    if len(points) < 20 * points.shape[1]:  # PCA would cost more than it saves
        return points
    subsample = points[:: max(1, len(points) // (20 * points.shape[1]))]
    variances, axes = np.linalg.eigh(subsample.T @ subsample)
    leading = points @ axes[:, np.cumsum(variances) > TAIL_VARIANCE_FRACTION * variances.sum()]
    residual = np.einsum("ij,ij->i", points, points) - np.einsum("ij,ij->i", leading, leading)
    return np.column_stack([leading, np.sqrt(np.maximum(residual, 0))])


def _build_bound_factors(points: Floats) -> tuple[Float32s, Float32s]:
    """Return matrices such that ``left @ right.T`` is a lower bound of the squared distances."""
    rounding = 2 * (points.shape[1] + 8) * float(np.finfo(np.float32).eps)
    norms = (1 - rounding) * np.einsum("ij,ij->i", points, points)[:, None]
    ones = np.ones_like(norms)
    return (
        np.hstack([points, norms, ones], dtype=np.float32),
        np.hstack([-2 * points, ones, norms], dtype=np.float32),
    )


def _find_neighbours(
    rows: Ints,
    points: Floats,
    left: Float32s,
    right: Float32s,
    component: Ints,
    neighbour: Ints,
    distance: Floats,
) -> None:
    """Fill the neighbour lists of ``rows``. If those are all points, each pair is visited once."""
    symmetric = len(rows) == len(points)
    radius = np.zeros(len(points), dtype=np.float32)  # the largest distance in each list
    radius[rows] = np.inf
    tile = np.empty(TILE_SIZE * TILE_SIZE, dtype=np.float32)
    for row_start in range(0, len(rows), TILE_SIZE):
        block = rows[row_start : row_start + TILE_SIZE]
        row_factors = left[block]
        stop = row_start + len(block) if symmetric else len(points)
        # Narrow tiles come first, since an empty list has an infinite radius and prunes nothing.
        for start, end in pairwise([0, 8, 32, 128, *range(TILE_SIZE, stop, TILE_SIZE), stop]):
            column_factors = right[start:end]
            bounds = tile[: len(block) * len(column_factors)]
            bounds = bounds.reshape(len(block), len(column_factors))
            np.matmul(row_factors, column_factors.T, out=bounds)
            _scan_tile(
                bounds, block, start, symmetric, points, component, radius, neighbour, distance
            )


@compiled()
def _scan_tile(
    bounds: Float32s,
    rows: Ints,
    start: int,
    symmetric: bool,
    points: Floats,
    component: Ints,
    radius: Float32s,
    neighbour: Ints,
    distance: Floats,
) -> None:
    """Compute the distance of each pair in a tile whose bound is within the radius of a list."""
    hits = np.zeros(TILE_SIZE, dtype=np.bool_)
    words = hits.view(np.uint64)
    nonzero_words, columns = np.empty(TILE_SIZE, np.intp), np.empty(TILE_SIZE, np.intp)
    lengths = np.empty(TILE_SIZE)
    radii, components = radius[start:], component[start:]
    for r in range(len(rows)):
        i = rows[r]
        row_radius, row_component, zero = radius[i], component[i], np.float32(0)
        if symmetric:  # both loops are branchless, and so compile to SIMD instructions
            width = min(bounds.shape[1], i - start)
            for c in range(width):
                hits[c] = max(bounds[r, c], zero) < max(row_radius, radii[c])
        else:
            width = bounds.shape[1]
            for c in range(width):
                hits[c] = (max(bounds[r, c], zero) < row_radius) & (components[c] != row_component)
        n_hits = _find_hits(hits, words, width, nonzero_words, columns)
        for h in range(n_hits):  # separate from the branches below, so that the CPU pipelines it
            lengths[h] = _compute_squared_distance(points, i, start + columns[h])
        for h in range(n_hits):
            j = start + columns[h]
            if lengths[h] < distance[i, -1]:
                radius[i] = _insert_neighbour(i, j, lengths[h], neighbour, distance)
            if symmetric and lengths[h] < distance[j, -1]:
                radius[j] = _insert_neighbour(j, i, lengths[h], neighbour, distance)


@compiled(inline="always")
def _find_hits(
    hits: Bools, words: NDArray[np.uint64], width: int, nonzero_words: Ints, out: Ints
) -> int:
    """Write ``flatnonzero(hits[:width])`` to ``out``, skipping zero 8-byte words, branchlessly."""
    n_nonzero = n_hits = 0
    for word in range((width + 7) // 8):
        nonzero_words[n_nonzero] = word
        n_nonzero += words[word] != 0
    for k in range(n_nonzero):
        for c in range(8 * nonzero_words[k], 8 * nonzero_words[k] + 8):
            out[n_hits] = c
            n_hits += hits[c] & (c < width)
    return n_hits


@compiled(fastmath={"reassoc", "contract"})
def _compute_squared_distance(points: Floats, i: int, j: int) -> float:
    total = 0.0
    for k in range(points.shape[1]):
        total += (points[i, k] - points[j, k]) ** 2
    return total if total > ZERO_TOLERANCE else 0.0


@compiled(inline="always")
def _insert_neighbour(i: int, j: int, length: float, neighbour: Ints, distance: Floats) -> float:
    """Insert ``j`` into the sorted list of ``i``, and return its radius, rounded up for float32."""
    k = NEIGHBOUR_COUNT - 1
    while k > 0 and distance[i, k - 1] > length:
        neighbour[i, k], distance[i, k] = neighbour[i, k - 1], distance[i, k - 1]
        k -= 1
    neighbour[i, k], distance[i, k] = j, length
    return float(distance[i, -1] * (1 + 1e-6))


@compiled()
def _merge_components(
    component: Ints, neighbour: Ints, distance: Floats, edges: Ints, lengths: Floats, n_edges: int
) -> tuple[int, Ints]:
    """Join components by their shortest edges while the neighbour lists determine those.

    Return the number of edges so far, and the points whose lists must be recomputed.
    """
    n = len(component)
    while True:
        best, source, target = np.full(n, np.inf), np.full(n, -1), np.full(n, -1)
        is_exhausted = np.ones(n, dtype=np.bool_)
        for i in range(n):
            for k in range(NEIGHBOUR_COUNT):
                if component[neighbour[i, k]] != component[i]:
                    is_exhausted[i] = False
                    if distance[i, k] < best[component[i]]:
                        c = component[i]
                        best[c], source[c], target[c] = distance[i, k], i, neighbour[i, k]
                    break
        # An exhausted list may miss an edge, but none shorter than its last entry.
        is_stale = is_exhausted & (distance[:, -1] < best[component])
        source[component[is_stale]] = -1
        if (source < 0).all():
            # The other components will connect to the largest, so its lists are not recomputed.
            largest = np.bincount(component).argmax()
            return n_edges, np.flatnonzero(is_stale & (component != largest))
        for c in np.flatnonzero(source >= 0):
            a, b = _find_root(component, source[c]), _find_root(component, target[c])
            if a != b:
                component[max(a, b)] = min(a, b)
                edges[n_edges, 0], edges[n_edges, 1] = source[c], target[c]
                lengths[n_edges] = best[c]
                n_edges += 1
        for i in range(n):
            component[i] = component[component[i]]


@compiled()
def _find_root(parent: Ints, i: int) -> int:
    while parent[i] != i:
        i = parent[i]
    return i

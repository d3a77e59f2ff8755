"""The fuzzy equivalence relation on genes: the max-min transitive closure of their similarity.

The closure of two genes is the weakest edge on the path that joins them in a maximum spanning
tree of the similarity, so the tree represents the whole n x n relation.
"""

import attrs
import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from fuzzyplug.arrays import Floats, Ints, check_finite_matrix
from fuzzyplug.errors import DataError, SettingError

ALPHA_STEP_COUNT = 20


@attrs.frozen(eq=False)
class Equivalence:
    """A fuzzy equivalence relation on n genes.

    Attributes
    ----------
    edges
        The n - 1 pairs of genes in the spanning tree, strongest first.
    levels
        The similarity of each pair: the values of alpha at which two groups merge.
    """

    edges: Ints
    levels: Floats

    @property
    def n_genes(self) -> int:
        """The number of genes that the relation covers."""
        return len(self.levels) + 1

    def cut(self, alpha: float) -> Ints:
        """Return the alpha-cut as group labels: equal for genes with equivalence >= ``alpha``."""
        if not 0 <= alpha <= 1:
            raise SettingError(f"alpha must be between 0 and 1, not {alpha!r}.")
        return self.cut_into(self.n_genes - int((self.levels >= alpha).sum()))

    def cut_into(self, n_groups: int) -> Ints:
        """Return each gene's group label, with ``min(n_groups, n_genes)`` groups."""
        edges = self.edges[: max(self.n_genes - n_groups, 0)]
        graph = coo_array((np.ones(len(edges)), edges.T), shape=(self.n_genes, self.n_genes))
        return np.asarray(connected_components(graph, directed=False)[1], dtype=np.intp)

    def jump(self) -> float:
        """Select alpha as in the paper: at the largest drop in the number of groups.

        Alpha decreases from the highest level to the lowest in 20 equal steps, and stops after the
        step that merges most groups. The last step, which leaves one group, is excluded.
        """
        if self.n_genes < 3 or self.levels[0] == self.levels[-1]:
            return 1.0
        alphas = np.linspace(self.levels[0], self.levels[-1], ALPHA_STEP_COUNT + 1)[1:-1]
        merge_counts = np.searchsorted(-self.levels, -alphas, side="right")
        return float(alphas[np.diff(merge_counts, prepend=0).argmax()])

    def matrix(self) -> Floats:
        """Return the dense n x n closure. It takes 8 n^2 bytes, and no other method requires it."""
        relation = np.eye(self.n_genes)
        group = np.arange(self.n_genes)
        for (a, b), level in zip(self.edges, self.levels, strict=True):
            left, right = np.flatnonzero(group == group[a]), np.flatnonzero(group == group[b])
            relation[np.ix_(left, right)] = relation[np.ix_(right, left)] = level
            group[right] = group[a]
        return relation


def equivalence(G: ArrayLike) -> Equivalence:
    """Return the closure of the cosine similarity of the columns of ``G`` (n_samples, n_genes).

    The result is exact and memory is linear in the genes. A negative cosine counts as 0, and a
    column of zeros is similar only to itself.

    >>> equivalence([[1.0, 2.0, 0.0], [0.0, 0.0, 1.0]]).cut(0.9)
    array([0, 0, 1])
    """
    from fuzzyplug.estimators.redundancy import spanning_tree  # numba is slow to import

    genes = check_finite_matrix(G).T
    max_abs = np.maximum(genes.max(axis=1), -genes.min(axis=1))
    nonzero, zero = np.flatnonzero(max_abs), np.flatnonzero(max_abs == 0)
    unit_vectors = genes[nonzero]
    unit_vectors /= max_abs[nonzero, None]  # so that no square overflows or underflows
    unit_vectors /= np.sqrt(np.einsum("ij,ij->i", unit_vectors, unit_vectors))[:, None]
    edges, squared_distances = spanning_tree.compute_spanning_tree(unit_vectors)
    chain = np.concatenate([nonzero[:1], zero])  # zero columns join the tree at level 0
    return Equivalence(
        np.concatenate([nonzero[edges], np.column_stack([chain[:-1], chain[1:]])]),
        np.concatenate([np.maximum(1 - squared_distances / 2, 0), np.zeros(len(chain) - 1)]),
    )


def closure(relation: ArrayLike) -> Equivalence:
    """Return the max-min closure of a tolerance ``relation``: a symmetric matrix in [0, 1]."""
    R = check_finite_matrix(relation)
    if R.shape[0] != R.shape[1] or R.min() < 0 or R.max() > 1 or np.abs(R - R.T).max() > 1e-9:
        raise DataError("A tolerance relation must be a symmetric matrix with values in [0, 1].")
    if len(R) == 1:
        return Equivalence(np.empty((0, 2), dtype=np.intp), np.empty(0))
    merges = linkage(-squareform(R, checks=False), "single")
    clusters = merges[:, :2].astype(np.intp)
    leaves = list(range(len(R)))  # one gene of each cluster
    for child in clusters[:, 0].tolist():
        leaves.append(leaves[child])
    return Equivalence(np.array(leaves)[clusters], -merges[:, 2])

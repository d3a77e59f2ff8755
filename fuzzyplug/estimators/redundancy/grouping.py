"""Group redundant genes: by cosine as in the paper, or by within-class correlation (default)."""

import attrs
import numpy as np
from scipy.special import betaincinv

from fuzzyplug.arrays import Bools, ColumnView, Floats, Ints, append_missing
from fuzzyplug.estimators.class_moments import ClassMoments, in_turn
from fuzzyplug.estimators.redundancy.closure import Equivalence, closure, equivalence
from fuzzyplug.estimators.redundancy.fuzzification import Ranges, fuzzify

POOL_SIZE = 300
MIN_CORRELATION = 0.75
EXPECTED_FALSE_PAIRS = 0.5  # pairs of independent genes in the pool that exceed alpha by chance


@attrs.frozen(eq=False)
class Grouping:
    """An alpha-cut of the fuzzy equivalence relation on a subset of the genes.

    Attributes
    ----------
    pool, labels
        The columns that the relation covers, and the group of each.
    is_substitutable : bool array of shape (len(pool), len(pool)), optional
        Which genes may represent each other; genes outside the pool are kept. With ``None``, any
        member represents its whole group, and genes outside the pool are dropped.
    """

    relation: Equivalence
    alpha: float
    pool: Ints
    labels: Ints
    is_substitutable: Bools | None = None

    def find_representatives(self, relevance: Floats, n_genes: int) -> Ints:
        """Return the column of each gene's representative, or -1. ``relevance`` scores the pool."""
        order = np.argsort(-relevance, kind="stable")
        if self.is_substitutable is None:
            representatives = np.full(n_genes, -1)
            best = order[np.unique(self.labels[order], return_index=True)[1]]
            representatives[self.pool] = self.pool[best[self.labels]]
            return representatives
        # A group may be a single-linkage chain whose ends are uncorrelated, so representatives
        # are selected greedily by relevance, and each takes only the members correlated with it.
        representatives, is_unassigned = np.arange(n_genes), np.ones(len(self.pool), dtype=bool)
        for gene in order[np.bincount(self.labels)[self.labels[order]] > 1]:
            if is_unassigned[gene]:
                members = is_unassigned & self.is_substitutable[gene]
                representatives[self.pool[members]] = self.pool[gene]
                is_unassigned[members] = is_unassigned[gene] = False
        return representatives


def group_by_cosine(
    X: Floats, alpha: float | None, n_groups: int | None, ranges: Ranges
) -> Grouping:
    """Group all genes by the cosine similarity of their fuzzy levels, as in the paper."""
    relation, pool = equivalence(fuzzify(X, ranges)), np.arange(X.shape[1])
    if n_groups:
        return _cut_into_groups(relation, pool, n_groups)
    alpha = relation.jump() if alpha is None else alpha
    return Grouping(relation, alpha, pool, relation.cut(alpha))


def group_by_residual(
    X: Floats | ColumnView,
    y: Ints,
    moments: ClassMoments,
    alpha: float | None,
    n_groups: int | None,
    min_alpha: float,
) -> Grouping:
    """Group the most relevant genes by the correlation of their within-class residuals.

    Markers of the same class are correlated through the class, which does not make them redundant.
    """
    effects = moments.mean - moments.mean.mean(axis=0)
    squares = moments.squares.sum(axis=0)
    noise = np.sqrt(squares) + 1e-9 * np.abs(effects).max(axis=0) + np.finfo(float).tiny
    relevance = in_turn(np.abs(effects) / noise)
    pool_size = min(POOL_SIZE + (n_groups or 0), len(relevance))
    pool = np.sort(np.argpartition(-relevance, pool_size - 1)[:pool_size])

    dof = len(X) - len(moments.n)
    residuals = X.take(pool, axis=1) - moments.mean[:, pool][y]
    residuals /= np.sqrt(np.where((squares[pool] > 0) & (dof > 1), squares[pool], np.inf))
    correlation = residuals.T @ residuals
    relation = closure(np.minimum(np.abs(correlation), 1))
    if n_groups:
        return _cut_into_groups(relation, pool, n_groups)
    if alpha is None:
        # Under independence, a squared correlation follows Beta(1/2, (dof - 1) / 2).
        tail = EXPECTED_FALSE_PAIRS / max(pool_size * (pool_size - 1) / 2, 1)
        alpha = max(min_alpha, float(betaincinv(0.5, max(dof - 1, 1) / 2, 1 - tail)) ** 0.5)
    effects = effects[:, pool]
    top_class = effects.argmax(axis=0)
    concordant = (top_class[:, None] == top_class) & (effects.T @ effects >= 0)
    return Grouping(relation, alpha, pool, relation.cut(alpha), concordant & (correlation >= alpha))


def find_substitutes(
    X: Floats | ColumnView, y: Ints, representatives: Ints, panel: Ints
) -> dict[int, Ints]:
    """Map each ``panel`` gene that represents others to its substitutes, most correlated first.

    A substitute has its highest mean in the same class as the panel gene, and correlates with it.
    """
    substitutes_by_gene = {}
    for gene in panel[np.bincount(representatives + 1)[panel + 1] > 1].tolist():
        group = append_missing([gene], np.flatnonzero(representatives == gene))
        values = X.take(group, axis=1)
        top_class = ClassMoments.of(values, y).mean.argmax(axis=0)
        members = group[is_concordant := top_class == top_class[0]][1:]
        correlation = np.atleast_2d(np.corrcoef(values[:, is_concordant].T))[0, 1:]
        order = np.argsort(-correlation, kind="stable")[: (correlation >= MIN_CORRELATION).sum()]
        substitutes_by_gene[gene] = members[order]
    return substitutes_by_gene


def _cut_into_groups(relation: Equivalence, pool: Ints, n_groups: int) -> Grouping:
    n_merges = len(pool) - n_groups
    alpha = float(relation.levels[n_merges - 1]) if n_merges > 0 else 1.0
    return Grouping(relation, alpha, pool, relation.cut_into(n_groups))

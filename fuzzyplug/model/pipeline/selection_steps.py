"""The steps of gene selection: group redundant genes, rank the representatives, keep the best."""

import attrs
import numpy as np

from fuzzyplug.arrays import ColumnView, Ints, find_largest
from fuzzyplug.choices import ResolvedChoice
from fuzzyplug.estimators.class_moments import in_turn
from fuzzyplug.estimators.gene_scores import compute_gene_scores
from fuzzyplug.estimators.redundancy.reducer import RedundancyReducer, select_representatives
from fuzzyplug.model.pipeline.state import FitState


@attrs.frozen(eq=False)
class GroupGenes:
    """Find the groups of redundant genes."""

    reducer: RedundancyReducer

    def fit(self, state: FitState) -> FitState:
        min_alpha = state.matrix.outcome.min_redundant_correlation
        grouping = self.reducer.group(state.values, state.groups, state.moments, min_alpha)
        return attrs.evolve(state, grouping=grouping)


@attrs.frozen(eq=False)
class Represent:
    """Select each group's representative by ``criterion``."""

    criterion: ResolvedChoice
    seed: int | None

    def fit(self, state: FitState) -> FitState:
        assert state.grouping is not None
        target = state.matrix.outcome.get_target(state.y)
        selected = select_representatives(
            state.grouping, self.criterion, state.values, target, self.seed
        )
        return attrs.evolve(state, representatives=selected)


@attrs.frozen(eq=False)
class RankGenes:
    """Rank the best ``n_genes`` representatives by ``filter``, after any forced genes."""

    filter: ResolvedChoice
    n_genes: int
    seed: int | None

    def fit(self, state: FitState) -> FitState:
        forced = state.matrix.gene_lists.forced
        is_ranked = ~np.isin(state.genes, forced)
        if state.representatives is not None:
            is_ranked &= state.representatives == np.arange(len(is_ranked))
        if not is_ranked.any():
            return attrs.evolve(state, ranking=forced)
        n_genes = min(self.n_genes, int(is_ranked.sum()))
        moments = state.moments and state.moments.of_genes(np.flatnonzero(is_ranked))
        optional = {"random_state": self.seed, "n_genes": n_genes, "moments": moments}
        X, target = (
            ColumnView(state.values.matrix, state.genes[is_ranked]),
            state.matrix.outcome.get_target(state.y),
        )
        scores = compute_gene_scores(self.filter, X, target, **optional)
        best = state.genes[is_ranked][find_largest(scores, n_genes)]
        return attrs.evolve(state, ranking=np.append(forced, best))


@attrs.frozen(eq=False)
class RankRandomly:
    """Rank the genes at random, differently for each training set."""

    seed: int

    def fit(self, state: FitState) -> FitState:
        rng = np.random.default_rng([self.seed, *state.matrix.ranks[state.rows].tolist()])
        return attrs.evolve(state, ranking=rng.permutation(state.genes))


@attrs.frozen(eq=False)
class KeepTop:
    """Use the first ``n_genes`` of the ranking as the panel."""

    n_genes: int

    def fit(self, state: FitState) -> FitState:
        size = max(self.n_genes, len(state.matrix.gene_lists.forced))
        return state.with_panel(state.ranking[:size])


@attrs.frozen(eq=False)
class KeepListed:
    """Use ``columns``, such as those of a published signature, as the panel."""

    columns: Ints

    def fit(self, state: FitState) -> FitState:
        return state.with_panel(self.columns)


@attrs.frozen(eq=False)
class KeepStrongest:
    """Use the ``n_genes`` genes whose group means differ most as the panel."""

    n_genes: int

    def fit(self, state: FitState) -> FitState:
        moments = state.moments
        assert moments is not None
        std = np.sqrt((moments.squares / moments.n).mean(axis=0))
        effects = np.abs(moments.mean - moments.mean.mean(axis=0)) / (
            std + (np.median(std) or 1) / 2
        )
        best = np.sort(find_largest(in_turn(effects), self.n_genes))
        preprocessors = state.restrict_preprocessors(state.genes[best])
        values = state.values.take(best, axis=1)
        return attrs.evolve(state, preprocessors=preprocessors, panel_values=values)

"""Genes that can replace a panel gene that a cohort lacks."""

from typing import NamedTuple

import numpy as np

from fuzzyplug.arrays import Ints
from fuzzyplug.estimators.redundancy.grouping import find_substitutes
from fuzzyplug.model.pipeline.state import FitState

MAX_SUBSTITUTIONS_PER_GENE = 3


class Substitution(NamedTuple):
    """The panel gene at index ``gene`` is about ``offset + factor *`` the value of ``column``.

    The field names are keys of the model file.
    """

    gene: int
    column: int
    offset: float
    factor: float
    correlation: float


def find_panel_substitutes(state: FitState) -> list[Ints]:
    """Return each panel gene's correlated columns in its redundancy group, closest first."""
    by_column: dict[int, Ints] = {}
    if state.representatives is not None:
        in_panel = np.flatnonzero(np.isin(state.genes, state.panel))
        by_index = find_substitutes(state.values, state.groups, state.representatives, in_panel)
        by_column = {state.genes[k]: state.genes[indices] for k, indices in by_index.items()}
    candidates = (by_column.get(gene, np.empty(0, np.intp)) for gene in state.panel)
    return [columns[~np.isin(columns, state.panel)] for columns in candidates]


def fit_substitutions(state: FitState, candidates: list[Ints]) -> tuple[Substitution, ...]:
    """Regress each panel gene on each of its closest ``candidates``."""
    pairs = [
        (gene, int(column))
        for gene, columns in enumerate(candidates)
        for column in columns[:MAX_SUBSTITUTIONS_PER_GENE]
    ]
    if not pairs:
        return ()
    columns = np.append(state.panel, [column for _, column in pairs])
    values, fits = state.transform(columns)[:, len(state.panel) :], []
    for (gene, column), x in zip(pairs, values.T, strict=True):
        y = state.panel_values[:, gene]
        covariance = float(np.mean((x - x.mean()) * y))
        factor, correlation = covariance / x.var(), covariance / (x.std() * y.std())
        fits.append(Substitution(gene, column, y.mean() - factor * x.mean(), factor, correlation))
    return tuple(fits)

"""Find the columns of a table that were computed from other columns, whatever their names.

A column is derived if a formula reproduces it to its printed precision in most rows. The rate at
which the formula's own inputs match the column bounds the rate of chance matches, and a binomial
test, corrected for all formulas, limits the probability of reporting an independent column.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain, combinations

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from fuzzyplug.arrays import Bools, Floats

_SIGNIFICANCE_LEVEL = 1e-4  # per column, corrected for the number of formulas
_ROW_COUNT = 64  # enough for that level if a tenth of the rows match by chance
_MIN_DISTINCT_COUNT = 10  # a nearly constant column matches formulas that give 0 or 1
_MAX_COLUMN_COUNT = 40  # bounds the time, which is cubic; a longer numbered series is samples
_MAX_EDGE_COUNT = 17  # up to this, adjacent runs of columns are compared too: 680 pairs
_RELATIVE_TOLERANCE = 2e-3  # inputs or results with 3 or 4 significant digits
# A mean is sqrt(2) times closer to a replicate than its inputs are, and near misses are half of
# the chance matches.
_CHANCE_FACTOR = 2 * 2**0.5


def get_stem(name: str) -> str:
    """Return a name without its replicate number or letter: ``WT_`` of ``WT_1``."""
    return re.sub(r"\d+$|(?<=[\W_])[A-Za-z]$", "", name)


def group_names(names: list[str], get_key: Callable[[str], str]) -> list[list[int]]:
    """Return the indices of the ``names`` that share each key."""
    keys = pd.Series(map(get_key, names), dtype=object)
    return [indices.tolist() for indices in keys.groupby(keys, sort=False).indices.values()]


def find_derived_columns(X: Floats, names: list[str], is_candidate: Bools) -> list[int]:
    """Return the indices of the derived candidates among the columns of ``X``. Rows are genes."""
    series = sorted(group_names(names, get_stem), key=len)
    short = [index for group in series if len(group) <= _MAX_COLUMN_COUNT for index in group]
    operands = short[:_MAX_COLUMN_COUNT]
    if len(X) < _MIN_DISTINCT_COUNT or X.shape[1] < 3 or not is_candidate[operands].any():
        return []
    sources: dict[int, set[int]] = {}
    with np.errstate(all="ignore"):
        low, center, high = np.quantile(np.nan_to_num(X), [0.25, 0.5, 0.75], axis=1)
        rows = np.lexsort([low - high, (~np.isfinite(X)).sum(axis=1)])[:_ROW_COUNT]
        X, distances = X[rows], np.nansum(abs(X[rows] - center[rows, None]), axis=0)
        inputs, results = zip(*_evaluate_formulas(X, series, operands), strict=True)
        formulas = np.array(results)
        # If c = a / b then b = a / c, so the column least like the others is explained first.
        for index in sorted(filter(is_candidate.item, operands), key=lambda i: -distances[i]):
            dependents = {index, *(other for other in sources if index in sources[other])}
            for matched_inputs in _match_formulas(X, index, formulas, inputs):
                if dependents.isdisjoint(matched_inputs):
                    sources[index] = set(matched_inputs)
                    break
    return sorted(sources)


def _match_formulas(
    X: Floats, index: int, formulas: Floats, inputs: Sequence[list[int]]
) -> Iterator[list[int]]:
    """Yield the inputs of each formula that reproduces column ``index`` more often than chance."""
    column = X[:, [index]]
    if len(np.unique(column)) < _MIN_DISTINCT_COUNT:
        return
    places = (n for n in range(6) if np.array_equal(column.round(n), column, equal_nan=True))
    unit = 10.0 ** -next(places, 6)
    tolerance = unit + _RELATIVE_TOLERANCE * abs(column)
    rates = (abs(formulas - column) <= tolerance).mean(axis=1)
    is_close = abs(X - column) <= tolerance
    # A median or a maximum is one of its inputs, which is not chance unless the value is common.
    is_unique = (column == column.T).sum(axis=1, keepdims=True) == 1
    is_selected = is_unique & (abs(X - column) < 0.51 * unit)
    miss_rates, chance_rates = (~is_close).mean(axis=0), (is_close & ~is_selected).mean(axis=0)
    for formula in np.flatnonzero(rates.max(axis=1) > 0.5).tolist():
        rate, group = rates[formula].max(), inputs[formula]
        chance = _CHANCE_FACTOR * (chance_rates[group].max() + 1 / len(X))
        p_value = rates.size * bdtrc(round(rate * len(X)) - 1, len(X), min(chance, 1))
        # A duplicate of one input is a repeated sample, not a statistic.
        if p_value < _SIGNIFICANCE_LEVEL and 2 * (1 - rate) < miss_rates[group].min():
            yield group


def _evaluate_formulas(
    X: Floats, series: list[list[int]], operands: list[int]
) -> Iterator[tuple[list[int], Floats]]:
    """Yield the inputs and the results (rows x 11) of the formulas over each group or pair."""
    series = [group for group in series if len(group) > 1][-_MAX_COLUMN_COUNT:]
    edges = sorted({0, X.shape[1], *(edge for index in operands for edge in (index, index + 1))})
    runs = [list(range(start, end)) for start, end in combinations(edges, 2) if end > start + 1]
    replicates = sorted(chain(*series))
    for group in filter(None, (*series, replicates, *runs)):
        values = np.sort(X[:, group])
        count, mean, sd = len(group), values.mean(axis=1), values.std(axis=1, ddof=1)
        median = (values[:, count // 2] + values[:, (count - 1) // 2]) / 2
        sem, population_sd = sd / count**0.5, values.std(axis=1)
        spreads = sd, population_sd, sem, sd**2, sd / mean, 100 * sd / mean
        yield group, np.stack([mean, mean * count, median, *values.T[[0, -1]], *spreads], axis=1)
    pairs = list(combinations([*([index] for index in operands), *series], 2))
    if len(edges) <= _MAX_EDGE_COUNT:
        pairs += [([*range(i, j)], [*range(j, k)]) for i, j, k in combinations(edges, 3)]
    get_mean = cache(lambda *group: X[:, group].mean(axis=1))
    for first, second in pairs:
        a, b = get_mean(*first), get_mean(*second)
        logs = np.log2(a / b), np.log2((a + 1) / (b + 1)), a - b
        ratios = a / b, b / a, 2 ** (a - b), 2 ** (b - a), (a + b) / 2
        yield first + second, np.stack([*logs, *np.negative(logs), *ratios], axis=1)

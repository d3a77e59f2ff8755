"""Contract checks for criteria and filters.

``outcomes`` are those that a named component declares, and otherwise ``["classification"]``.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from hypothesis import strategies as st

from fuzzyplug.arrays import Floats, Ints, Labels
from fuzzyplug.choices import Choice, ResolvedChoice, resolve_choice
from fuzzyplug.estimators.gene_scores import compute_gene_scores
from fuzzyplug.testing.properties import DETERMINISM_MESSAGE, assert_properties
from fuzzyplug.testing.strategies import convert_signal, get_outcomes, labelled_matrices, labels

_CASES = labelled_matrices().map(lambda pair: dict(zip("Xy", pair, strict=True)))


def check_criterion(
    criterion: str | Callable[..., Any], outcomes: Iterable[str] | None = None
) -> None:
    """Check that per-gene scores are deterministic, rank markers first and ignore sample order."""
    scorer = resolve_choice("criterion", Choice.parse(criterion))

    def is_order_invariant(outcome: str, y: Ints) -> bool:
        X, target = np.random.default_rng(0).normal(8, 1, (len(y), 3)), _convert_codes(y, outcome)
        return np.allclose(
            _compute_scores(scorer, X, target), _compute_scores(scorer, X[::-1], target[::-1])
        )

    for outcome in get_outcomes(scorer, outcomes, "classification"):
        _check_scorer(scorer, outcome)
        if "random_state" not in scorer.bind(random_state=0).keywords:
            message = "A criterion must not depend on the order of the samples (on Gaussian data)."
            assert_properties({message: partial(is_order_invariant, outcome)}, {"y": labels()})


def check_filter(filter: str | Callable[..., Any], outcomes: Iterable[str] | None = None) -> None:
    """Check that per-gene scores are deterministic, rank markers first and give nested panels."""
    scorer = resolve_choice("filter", Choice.parse(filter))

    def has_nested_panels(outcome: str, X: Floats, y: Ints) -> bool:
        partial_ranking, full_ranking = (
            np.argsort(-_compute_scores(scorer, X, _convert_codes(y, outcome), n), kind="stable")
            for n in (2, None)
        )
        return bool((partial_ranking[:2] == full_ranking[:2]).all())

    for outcome in get_outcomes(scorer, outcomes, "classification"):
        _check_scorer(scorer, outcome)
        message = "A filter's top-ranked genes must not depend on n_genes."
        assert_properties({message: partial(has_nested_panels, outcome)}, _CASES)


def _check_scorer(scorer: ResolvedChoice, outcome: str) -> None:
    def compute_scores(X: Floats, y: Ints) -> Floats:
        return _compute_scores(scorer, X, _convert_codes(y, outcome))

    def is_deterministic(X: Floats, y: Ints) -> bool:
        return np.array_equal(compute_scores(X, y), compute_scores(X, y))

    def ranks_marker_first(y: Ints, marker_class: int) -> bool:
        """A random score passes; an inverted score, or one that ignores a class, fails."""
        signal = y == marker_class % (y.max() + 1) if outcome == "classification" else y
        for seed in range(20):
            X = np.random.default_rng(seed).normal(8, 1, (len(y), 2))
            X[:, 1] += 10 * signal
            target = _convert_codes(y, outcome)
            noise, marker = compute_gene_scores(scorer, X, target, random_state=seed, n_genes=2)
            if marker > noise:
                return True
        return False

    message = f"A {scorer.kind} must return one score for each gene, never NaN, and not modify X."
    assert_properties({message: lambda X, y: len(compute_scores(X, y))}, _CASES)
    assert_properties({DETERMINISM_MESSAGE.format(scorer.kind): is_deterministic}, _CASES)
    cases = {"y": labels(), "marker_class": st.integers(0, 3)}
    message = f"A {scorer.kind} must score a strong marker of marker_class above noise."
    assert_properties({message: ranks_marker_first}, cases)


def _convert_codes(y: Ints, outcome: str) -> Labels:
    return y if outcome == "classification" else convert_signal(y.astype(float), outcome)


def _compute_scores(
    scorer: ResolvedChoice, X: Floats, y: Labels, n_genes: int | None = None
) -> Floats:
    return compute_gene_scores(
        scorer, X, y, random_state=0, n_genes=min(n_genes or 10**9, X.shape[1])
    )

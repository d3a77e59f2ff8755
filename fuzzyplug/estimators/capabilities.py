"""Optional protocols that a classifier can implement besides ``fit`` and ``predict``."""

from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats, Ints, Labels
from fuzzyplug.registry import Component, Registry


@runtime_checkable
class HasState(Protocol):
    """An estimator that can be serialised to a model file."""

    def get_state(self) -> dict[str, Any]:
        """Return the fitted state as numbers, strings, lists, dicts and numeric arrays."""

    def set_state(self, state: dict[str, Any], registry: Registry | None = None) -> Self:
        """Restore the fitted estimator from the result of `get_state`."""


@runtime_checkable
class ResolvesComponents(Protocol):
    """An estimator whose parameters name other components."""

    def look_up(self, registry: Registry | None) -> list[Component]:
        """Resolve the names to objects, before fitting, and return the components used."""


@runtime_checkable
class HasContributions(Protocol):
    """A classifier that can attribute a prediction to individual genes."""

    def contributions(self, X: Floats, first: Ints, second: Ints) -> Floats:
        """Return gene contributions, of shape (n_samples, n_genes), that sum to the margin.

        That is the score of class ``first`` minus that of ``second``: class codes, one per sample.
        """


@runtime_checkable
class Rules(Protocol):
    """The interface of a fitted classifier's ``rules_``. Rules are numbered from 1."""

    @property
    def owners(self) -> Ints:
        """The class code of each rule."""

    @property
    def units(self) -> str:
        """The units of the values in the rules."""

    @property
    def n_conditions(self) -> int:
        """The total number of conditions in the rules."""

    @property
    def legend(self) -> str:
        """A short description of how the rules are evaluated."""

    def __len__(self) -> int: ...

    def firing(self, X: Floats) -> Floats:
        """Return the firing strengths, in [0, 1], of shape (n_samples, n_rules)."""

    def votes(self, X: Floats) -> Floats:
        """Return each rule's contribution to its class score, of shape (n_samples, n_rules)."""

    def deciding(self, firing: Floats, calls: Ints) -> Ints:
        """Return the number of the rule that decides each sample's call; 0 if no rule fires."""

    def sentences(self, max_genes: int | None = ...) -> list[str]:
        """Format each rule as text, with at most ``max_genes`` conditions (``None`` for all)."""

    def lines(self, max_genes: int | None = ...) -> list[str]:
        """Format the numbered rules and their out-of-fold counts for printing."""

    def to_frame(self) -> pd.DataFrame:
        """Return all parameters needed to evaluate the rules, with one row per condition."""

    def named(self, genes: Sequence[Hashable], names: Sequence[str], units: str) -> Self:
        """Return a copy with these gene ids, display names and units."""

    def rescaled(self, offset: Floats, factor: Floats) -> Self:
        """Return the rules in new units, where old value = ``offset`` + ``factor`` x new value.

        A gene whose factor is 0 is removed from the rules. The scores are unchanged.
        """

    def with_record(self, decided: Ints, right: Ints) -> Self:
        """Return a copy with each rule's out-of-fold counts of samples and of correct calls."""

    def _repr_html_(self) -> str: ...


def get_rules(estimator: Any) -> Rules | None:
    """Return ``estimator.rules_``, or ``None`` if it is absent or does not implement `Rules`."""
    rules = getattr(estimator, "rules_", None)
    return rules if isinstance(rules, Rules) else None


def fit_validated(estimator: Any, X: Floats, y: Labels) -> Any:
    """Fit ``estimator`` in place on validated arrays, with ``fit_checked`` if it is available."""
    getattr(estimator, _select_method(estimator.__class__, "fit_checked", "fit"))(X, y)
    return estimator


def score_validated(estimator: Any, X: Floats) -> Floats:
    """Return the class scores of a validated array, with ``scores_checked`` if it is available."""
    method = _select_method(estimator.__class__, "scores_checked", "class_scores")
    return np.asarray(getattr(estimator, method)(X))


def predict_validated(estimator: Any, X: Floats) -> Any:
    """Return a regressor's predictions, with ``predict_checked`` if it is available."""
    return getattr(estimator, _select_method(estimator.__class__, "predict_checked", "predict"))(X)


@cache
def _select_method(estimator_type: type, preferred: str, fallback: str) -> str:
    """Return ``preferred``, unless it is undefined or a subclass overrides only ``fallback``."""
    for ancestor in estimator_type.__mro__:
        for method in (preferred, fallback):
            if method in vars(ancestor):
                return method
    return fallback

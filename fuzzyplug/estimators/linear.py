"""The base class of linear classifiers, which provides serialisation and explanations."""

from typing import Any, Self

import numpy as np

from fuzzyplug.arrays import Floats, Ints, Labels
from fuzzyplug.estimators.base import ScoringClassifier
from fuzzyplug.estimators.class_moments import compute_class_means
from fuzzyplug.estimators.expression import Expression, Parameter
from fuzzyplug.registry import Registry


class LinearClassifier(ScoringClassifier):
    """A classifier with scores ``X @ coef_.T + intercept_``. A subclass implements ``solve``.

    Attributes
    ----------
    coef_, means_ : ndarray of shape (n_classes, n_genes)
        The weights, and the class means of the training samples.
    intercept_ : ndarray of shape (n_classes,)
    """

    coef_: Floats
    intercept_: Floats
    means_: Floats

    def solve(self, X: Floats, y: Ints) -> tuple[Floats, Floats]:
        """Return the weights and intercepts for class codes ``y``, with ``means_`` already set.

        ``classes_`` is set too. For two classes, one row (second class minus first) is sufficient.
        """
        raise NotImplementedError

    def fit_checked(self, X: Floats, y: Labels) -> Self:
        """Like ``fit``, for arrays that are already validated."""
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.n_features_in_, self.means_ = X.shape[1], compute_class_means(X, codes)
        coef, intercept = self.solve(X, codes)
        if len(coef) == 1:
            coef, intercept = np.outer([-0.5, 0.5], coef), np.multiply([-0.5, 0.5], intercept)
        self.coef_, self.intercept_ = coef, intercept
        return self

    def scores_checked(self, X: Floats) -> Floats:
        """Like ``class_scores``, for an array that is already validated."""
        return X @ self.coef_.T + self.intercept_

    def to_expression(self, x: Expression) -> list[Expression]:
        """Return each class's score of the sample ``x``, for `export`."""
        terms = (
            (Parameter("weight", coef) * x).named("terms", f"Weight x value, for {label}.")
            for label, coef in zip(self.classes_, self.coef_, strict=True)
        )
        return [term.sum() + bias for term, bias in zip(terms, self.intercept_, strict=True)]

    def contributions(self, X: Floats, first: Ints, second: Ints) -> Floats:
        """Return weight x (value - baseline) per gene, for the margin ``first`` - ``second``.

        The baseline is the point on the line through the two class means where the scores tie.
        """
        weights = self.coef_[first] - self.coef_[second]
        contributions = weights * (X - (self.means_[first] + self.means_[second]) / 2)
        margin_slopes = weights * (self.means_[first] - self.means_[second])
        return self.summing_to_margin(contributions, margin_slopes, X, first, second)

    def get_state(self) -> dict[str, Any]:
        """Return the fitted state needed for prediction and explanation."""
        return {
            "classes": self.classes_.tolist(),
            "coef": self.coef_,
            "intercept": self.intercept_,
            "means": self.means_,
        }

    def set_state(self, state: dict[str, Any], registry: Registry | None = None) -> Self:
        """Restore the fitted classifier from the result of `get_state`."""
        self.classes_ = np.array(state["classes"])
        self.coef_, self.intercept_, self.means_ = (
            np.asarray(state[key], dtype=float) for key in ("coef", "intercept", "means")
        )
        n_classes, self.n_features_in_ = self.coef_.shape
        is_consistent = self.classes_.shape == self.intercept_.shape == (n_classes,)
        if not is_consistent or self.means_.shape != self.coef_.shape:
            raise ValueError("coef, intercept, means and classes have inconsistent shapes")
        return self

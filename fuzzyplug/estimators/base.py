"""The base classifier, and validation of estimator inputs and parameters."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fuzzyplug.arrays import Floats, Ints, Labels
from fuzzyplug.errors import DataError, SettingError
from fuzzyplug.estimators.capabilities import get_rules, score_validated

CANCELLATION_TOLERANCE = 1e-6  # dividing by a relatively smaller sum would amplify rounding errors


class ScoringClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that predicts the class with the highest score.

    A subclass implements ``fit``, which sets ``classes_``, and ``class_scores``. Alternatively it
    implements ``fit_checked`` and ``scores_checked``, and inherits the input validation.
    """

    classes_: Labels

    def fit(self, X: Any, y: Any) -> Self:
        """Fit on ``X`` (n_samples, n_genes) and the labels ``y``."""
        self.fit_checked(*checked_training(self, X, y))
        if hasattr(self, "feature_names_in_") and (rules := get_rules(self)) is not None:
            genes = tuple(self.feature_names_in_)
            self.rules_: Any = rules.named(genes, genes, rules.units)
        return self

    def class_scores(self, X: Any) -> Floats:
        """Return the class scores, of shape (n_samples, n_classes)."""
        return np.asarray(self.scores_checked(checked_samples(self, X)))

    def decision_function(self, X: Any) -> Floats:
        """Return the class scores; for two classes, the second score minus the first."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Labels:
        """Return the predicted class label of each sample."""
        class_codes = self.class_scores(X).argmax(axis=1)
        return np.asarray(self.classes_[class_codes])

    def summing_to_margin(
        self, parts: Floats, shares: Floats, X: Floats, first: Ints, second: Ints
    ) -> Floats:
        """Adjust the gene contributions ``parts`` to sum to the margin ``first`` - ``second``.

        The residual is distributed in proportion to ``shares``, or equally where they sum to 0.
        """
        scores, rows = score_validated(self, X), np.arange(len(X))
        residual = scores[rows, first] - scores[rows, second] - parts.sum(axis=1)
        cancels = np.abs(shares.sum(axis=1)) <= CANCELLATION_TOLERANCE * np.abs(shares).sum(axis=1)
        weights = np.where(cancels[:, None], 1.0, shares)
        return np.asarray(parts + weights * (residual / weights.sum(axis=1))[:, None])


def checked_training(estimator: Any, X: Any, y: Any, **checks: Any) -> tuple[Floats, Labels]:
    """Validate the input of ``fit``: return ``X`` as float64, and ``y`` of two or more classes."""
    X, y = validate_data(estimator, X, y, dtype=np.float64, **checks)
    check_classification_targets(y)
    if (y == y[0]).all():
        raise DataError(f"The samples are all of one class, {y[0]}. At least two are required.")
    return X, y


def checked_samples(estimator: Any, X: Any) -> Floats:
    """Return ``X`` as float64, after checking that ``estimator`` was fitted on the same genes."""
    check_is_fitted(estimator)
    return np.asarray(validate_data(estimator, X, dtype=np.float64, reset=False))


def check_number(name: str, value: Any, *words: str | None, whole: bool = False) -> None:
    """Require ``value`` to be a positive number (an integer if ``whole``) or one of ``words``."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (0 < value < np.inf if is_number else isinstance(value, str | None) and value in words):
        options = ["a positive integer" if whole else "a positive number", *map(repr, words)]
        raise SettingError(f"{name} must be {' or '.join(options)}, not {value!r}.")

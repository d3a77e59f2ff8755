"""A published signature's weighted sum as an estimator, whose weights and sign never change."""

from typing import Any, Self

import numpy as np

from fuzzyplug.arrays import Floats, Labels


class FixedScoreRegressor:
    """``X @ weights``: centred as a risk, or mapped to a target by a non-negative slope."""

    def __init__(self, weights: Floats) -> None:
        self.weights = weights

    def fit(self, X: Floats, y: Any) -> Self:
        score = X @ self.weights
        self.centre_, self.slope_, self.intercept_ = score.mean(), 1.0, 0.0
        if y.ndim == 1:
            self.slope_ = max((score - self.centre_) @ y / (len(y) * score.var() or 1), 0)
            self.intercept_ = y.mean()
        return self

    def predict(self, X: Floats) -> Floats:
        return np.asarray(self.intercept_ + self.slope_ * (X @ self.weights - self.centre_))


class FixedScoreClassifier:
    """``X @ weights``, higher in the class ``positive``, and cut midway between the classes."""

    def __init__(self, weights: Floats, positive: int) -> None:
        self.weights, self.positive = weights, positive

    def fit(self, X: Floats, y: Labels) -> Self:
        self.cutoff_ = np.mean([(X[y == label] @ self.weights).mean() for label in np.unique(y)])
        return self

    def class_scores(self, X: Floats) -> Floats:
        return np.outer(X @ self.weights - self.cutoff_, (np.arange(2) == self.positive) - 0.5)

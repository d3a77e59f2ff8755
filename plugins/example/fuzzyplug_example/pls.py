"""Any scikit-learn regressor serves a continuous target. With `compute_gradient`, survival too."""

from typing import Self

from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.cross_decomposition import PLSRegression

from fuzzyplug import Floats, compute_gradient


class PartialLeastSquares(RegressorMixin, BaseEstimator):
    def fit(self, X: Floats, y: Floats) -> Self:
        residuals, _ = compute_gradient(y)  # the centred target, or martingale residuals
        self.pls_ = PLSRegression(n_components=1).fit(X, residuals)
        self.mean_ = y.mean() if y.ndim == 1 else 0.0
        return self

    def predict(self, X: Floats) -> Floats:
        return self.mean_ + self.pls_.predict(X)

"""The default regressor: a sign-constrained ridge model, expressed as two fuzzy rules."""

from typing import Any, Self

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import validate_data

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.errors import DataError
from fuzzyplug.estimators.base import check_number, checked_samples
from fuzzyplug.estimators.expression import Expression
from fuzzyplug.estimators.fuzzy_regression.rules import ScoreRules
from fuzzyplug.estimators.working_response import compute_gradient, compute_penalty, get_clip_limit

COX_ITERATION_COUNT = 3  # the weights then change by less than their standard errors


class FuzzyRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Predict a continuous target or a risk with two mirrored fuzzy rules.

    It fits a ridge model, by least squares or Cox's partial likelihood, to clipped z-scores. Each
    weight has the sign of its gene's marginal association, so every condition of the rules is
    true of the gene alone. The ridge sets only the weights' proportions; their common scale is
    fitted without a penalty.

    Parameters
    ----------
    shrinkage
        The ridge penalty per sample, for up to 150 samples.
    clip
        The half-width of the membership functions, in standard deviations. ``"auto"`` is 2 for
        survival and 5 for a continuous target.

    Attributes
    ----------
    rules_
        The rules, which are the model.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 2))
    >>> rules = FuzzyRegressor().fit(X, X[:, 0] - X[:, 1]).rules_.to_frame()
    >>> sorted(rules.loc[rules["then"] == "HIGH", ["gene", "term"]].itertuples(False, None))
    [('x0', 'HIGH'), ('x1', 'LOW')]
    """

    def __init__(self, shrinkage: float = 3.0, clip: float | str = "auto") -> None:
        self.shrinkage = shrinkage
        self.clip = clip

    def fit(self, X: Any, y: Any) -> Self:
        """Fit on a target, or on samples x 2 with the time and the event indicator."""
        is_survival = np.shape(np.asarray(y))[1:] == (2,)
        X, y = validate_data(self, X, y, dtype=np.float64, multi_output=is_survival, y_numeric=True)
        if is_survival and not np.isin(y[:, 1], (0, 1)).all():
            raise DataError("The second column of y must be the event indicator, 0 or 1.")
        return self.fit_checked(X, y.astype(float))

    def fit_checked(self, X: Floats, y: Floats) -> Self:
        """Like ``fit``, for arrays that are already validated."""
        check_number("shrinkage", self.shrinkage)
        check_number("clip", self.clip, "auto")
        limit = get_clip_limit(y) if self.clip == "auto" else float(self.clip)
        mean, std = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
        Z = np.clip((X - mean) / std, -limit, limit)
        Z -= (centre := Z.mean(axis=0))
        residuals = compute_gradient(y)[0]
        signs = np.sign(Z.T @ residuals) * (
            np.sign(Z.T @ residuals) == np.sign(residuals @ (X - mean))
        )
        weights = _fit_weights(Z * signs, y, compute_penalty(self.shrinkage, len(X))) * signs
        intercept = (y.mean() if y.ndim == 1 else 0.0) - centre @ weights
        low, high = mean - limit * std, mean + limit * std
        self.rules_ = ScoreRules.from_linear(low, high, weights / std, float(intercept))
        self.n_features_in_ = X.shape[1]
        return self

    def predict(self, X: Any) -> Floats:
        """Return each sample's value, or its risk as a log relative hazard."""
        return self.predict_checked(checked_samples(self, X))

    def predict_checked(self, X: Floats) -> Floats:
        """Like ``predict``, for an array that is already validated."""
        return self.rules_.predict(X)

    def to_expression(self, x: Expression) -> Expression:
        """Return the score of the sample ``x``, for `export`."""
        return self.rules_.to_expression(x)

    @property
    def genes_used_(self) -> Ints:
        """The columns that occur in the rules."""
        return np.flatnonzero(self.rules_.effects)

    def keep_genes(self, columns: Ints) -> None:
        """Restrict the fitted model to ``columns``, which include `genes_used_`."""
        state = self.get_state()
        self.set_state(state | {key: state[key][columns] for key in ("low", "high", "slopes")})

    def get_state(self) -> dict[str, Any]:
        """Return the fitted state for serialisation."""
        rules = self.rules_
        slopes = 2 * rules.weights[0] * rules.effects / (rules.high - rules.low)
        return {"low": rules.low, "high": rules.high, "slopes": slopes, "intercept": rules.bias[0]}

    def set_state(self, state: dict[str, Any], registry: Any = None) -> Self:
        """Restore the fitted regressor from the result of `get_state`."""
        low, high, slopes = (np.asarray(state[key], float) for key in ("low", "high", "slopes"))
        if not (low.shape == high.shape == slopes.shape == (low.size,) and (low < high).all()):
            raise ValueError("the rules' ranges and slopes are inconsistent")
        self.rules_ = ScoreRules.from_linear(low, high, slopes, float(state["intercept"]))
        self.n_features_in_ = len(low)
        return self


def _fit_weights(Z: Floats, y: Floats, penalty: float) -> Floats:
    """Return non-negative weights, by iteratively reweighted least squares."""
    score = np.zeros(len(Z))
    for _ in range(1 if y.ndim == 1 else COX_ITERATION_COUNT):
        residuals, curvature = compute_gradient(y, score)
        root = np.linalg.cholesky((Z.T * curvature) @ Z + penalty * np.eye(Z.shape[1]))
        target = solve_triangular(root, Z.T @ (curvature * score + residuals), lower=True)
        score = Z @ (weights := nnls(root.T, target)[0])
    residuals, curvature = compute_gradient(y, score)
    return np.asarray(weights * (1 + score @ residuals / (curvature @ score**2 or 1)))

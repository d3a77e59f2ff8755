"""Ridge regression and ridge Cox regression, which are fast enough for all the genes."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import validate_data

from fuzzyplug.arrays import Floats, compute_gene_moments
from fuzzyplug.estimators.base import check_number, checked_samples
from fuzzyplug.estimators.distillation import fit_ridge, standardize
from fuzzyplug.estimators.expression import Expression, Parameter
from fuzzyplug.estimators.working_response import get_clip_limit

_STATE_KEYS = ("mean", "std", "coef", "intercept", "limit")


class RidgeRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A ridge model on clipped z-scores, whose penalty is ``ridge`` times the number of genes."""

    def __init__(self, ridge: float = 0.3) -> None:
        self.ridge = ridge

    def fit(self, X: Any, y: Any) -> Self:
        """Fit on a target, or on samples x 2 with the time and the event indicator."""
        is_survival = np.shape(np.asarray(y))[1:] == (2,)
        X, y = validate_data(self, X, y, dtype=np.float64, multi_output=is_survival, y_numeric=True)
        return self.fit_checked(X, y.astype(float))

    def fit_checked(self, X: Floats, y: Floats) -> Self:
        check_number("ridge", self.ridge)
        self.mean_, variance = compute_gene_moments(X)
        self.std_, self.limit_ = np.sqrt(variance), get_clip_limit(y)
        Z = standardize(X, self.mean_, self.std_, self.limit_)
        Z -= (centre := Z.mean(axis=0))
        self.coef_, self.n_features_in_ = fit_ridge(Z, y, self.ridge).astype(float), X.shape[1]
        self.intercept_ = (y.mean() if y.ndim == 1 else 0.0) - centre @ self.coef_
        return self

    def predict(self, X: Any) -> Floats:
        return self.predict_checked(checked_samples(self, X))

    def predict_checked(self, X: Floats) -> Floats:
        Z = (X - self.mean_) / np.where(self.std_ > 0, self.std_, np.inf)
        return np.asarray(
            np.clip(Z, -self.limit_, self.limit_, out=Z) @ self.coef_ + self.intercept_
        )

    def to_expression(self, x: Expression) -> Expression:
        """Return the score of the sample ``x``, for `export`."""
        genes = self.std_ > 0
        z = (x[genes] - Parameter("mean", self.mean_[genes])) / Parameter("sd", self.std_[genes])
        terms = Parameter("weight", self.coef_[genes]) * z.clip(-self.limit_, self.limit_)
        score: Expression = terms.named("terms", "Weight x z-score.").sum() + self.intercept_
        return score

    def get_state(self) -> dict[str, Any]:
        return {key: getattr(self, f"{key}_") for key in _STATE_KEYS}

    def set_state(self, state: dict[str, Any], registry: Any = None) -> Self:
        for key in _STATE_KEYS:
            setattr(self, f"{key}_", state[key])
        self.n_features_in_ = len(self.coef_)
        return self

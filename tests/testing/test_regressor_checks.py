import numpy as np
import pytest
from sklearn.linear_model import Ridge

import fuzzyplug as fp
from fuzzyplug.testing import check_regressor


class PredictsTime(Ridge):
    def fit(self, X, y):
        return super().fit(X, y[:, 0])


class CentresBatch(Ridge):
    def predict(self, X):
        return super().predict(X - X.mean(axis=0))


class LosesState(fp.FuzzyRegressor):
    def get_state(self):
        return super().get_state() | {"intercept": np.float64(1)}


def test_check_regressor_accepts_scikit_learn_regressor_for_continuous_target_only():
    check_regressor(Ridge())
    with pytest.raises(AssertionError, match="one finite number"):
        check_regressor(Ridge(), ["survival"])


@pytest.mark.parametrize(
    ("regressor", "outcome", "message"),
    [
        (PredictsTime(), "survival", "rise with the target, or with the hazard"),
        (CentresBatch(), "regression", "independently"),
        (LosesState(), "regression", "state must be"),
    ],
)
def test_check_regressor_rejects_faulty_regressor(regressor, outcome, message):
    with pytest.raises(AssertionError, match=message):
        check_regressor(regressor, [outcome])

"""What survival and regression share: a regressor gives one score, which a line calibrates."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from scipy.special import stdtr

from fuzzyplug.arrays import Bools, Floats, Ints, Labels
from fuzzyplug.estimators.capabilities import fit_validated, predict_validated
from fuzzyplug.estimators.distillation import compute_association
from fuzzyplug.estimators.fixed_score import FixedScoreRegressor
from fuzzyplug.estimators.working_response import compute_gradient
from fuzzyplug.evaluation.predictions import Predictions
from fuzzyplug.evaluation.scored import ScoredPredictions


@attrs.frozen(eq=False, slots=False, kw_only=True)
class ScoredValues(ScoredPredictions):
    """`ScoredPredictions` of a single score. ``outcome`` cross-fits the calibration."""

    outcome: Any

    @cached_property
    def calls(self) -> dict[str, Any]:
        """Each row's columns of `Outcome.build_calls`, and its linear ``predictor``."""
        parts = [
            self.outcome.cross_fit_calls(self.predictions, pipeline, rows, self.calibration)
            for pipeline, rows in self.rows_by_pipeline
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class SingleScoreOutcome:
    """The part of `Outcome` that does not depend on the loss.

    A subclass's calibration has ``predict(scores, inflation=1)``, which returns the columns of the
    calls and the linear ``predictor``, as arrays by name.
    """

    estimator_kind = "regressor"
    # Weak markers are averaged, so panels gain from their size and from correlated genes. The
    # halves also leave much of the outcome in the residuals, which inflates their correlations.
    full_panel_size, min_redundant_correlation = 200, 0.9
    short_rules = None
    metric: str
    table_metrics: tuple[str, ...]
    default_settings: Mapping[str, Any] = {
        "criterion": "correlation",
        "filter": "ridge-forward",
        "regressor": "fuzzy-rules",
    }

    def get_target(self, y: Labels) -> Floats:
        raise NotImplementedError

    def fit_calibration(self, scores: Floats, y: Labels, weights: Floats) -> Any:
        """Fit on tests with these scores, outcomes and weights."""
        raise NotImplementedError

    def score(self, predictions: Predictions, weights: Floats, calibration: Any = None) -> Any:
        raise NotImplementedError

    def with_calibration(self, calibration: Any) -> Self:
        return self

    def get_group_codes(self, y: Labels) -> Ints:
        """Split the samples into the lower and the upper half by their null-model residuals."""
        residuals = compute_gradient(self.get_target(y))[0]
        is_upper = residuals > np.median(residuals)
        return (is_upper if is_upper.any() else residuals > residuals.min()).astype(np.intp)

    def get_testable_mask(self, y: Labels, cohorts: Ints) -> Bools:
        return np.ones(len(y), dtype=bool)

    def fit_estimator(self, estimator: Any, X: Floats, y: Labels) -> Any:
        return fit_validated(estimator, X, self.get_target(y))

    def build_fixed_score(self, weights: Floats) -> FixedScoreRegressor:
        return FixedScoreRegressor(weights)

    def compute_scores(self, estimator: Any, X: Floats) -> Floats:
        return predict_scores(estimator, X)

    def score_for_selection(self, predictions: Predictions, pipeline: int) -> Any:
        return self.score(predictions, predictions.get_mask(pipeline))

    def calibrate(self, predictions: Predictions, pipeline: int, calibration_fold: int = -1) -> Any:
        """Fit on the tests outside ``calibration_fold``; by default on all."""
        if (key := (pipeline, calibration_fold)) not in predictions.cache:
            tests = predictions.tests
            rows = (
                predictions.called[pipeline]
                & tests.calibration_masks[calibration_fold, tests.sample]
            )
            scores, weights = (
                predictions.scores[pipeline, rows, 0],
                predictions.weights[pipeline, rows],
            )
            predictions.cache[key] = self.fit_calibration(
                scores, tests.y[tests.sample[rows]], weights
            )
        return predictions.cache[key]

    def cross_fit_calls(
        self, predictions: Predictions, pipeline: int, rows: Ints, calibration: Any = None
    ) -> dict[str, Any]:
        """Predict the tests ``rows`` with ``calibration``, or with one fitted without them."""
        scores, tests = predictions.scores[pipeline, rows, 0], predictions.tests
        if calibration is not None:
            inflation = 1.0 if predictions.inflation is None else predictions.inflation[rows]
            return dict(calibration.predict(scores, inflation))
        folds = tests.calibration_fold[tests.sample[rows]]
        parts = [
            self.calibrate(predictions, pipeline, fold).predict(scores[folds == fold])
            for fold in np.unique(folds).tolist()
        ]
        order = np.argsort(np.argsort(folds, kind="stable"))
        return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}

    def build_calls(self, calibration: Any, scores: Floats, inflation: Floats) -> pd.DataFrame:
        return pd.DataFrame(calibration.predict(scores[:, 0], inflation)).drop(columns="predictor")

    def build_sample_table(
        self, predictions: Predictions, pipeline: int, calibration: Any = None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        means = predictions.average_by_sample(pipeline)
        rows = np.flatnonzero(means.called[0])
        calls = pd.DataFrame(self.cross_fit_calls(means, 0, rows, calibration), rows)
        table = self.describe_samples(means.tests.y).join(calls.drop(columns="predictor"))
        return table, table[[]]

    def describe_samples(self, y: Labels) -> pd.DataFrame:
        raise NotImplementedError

    def count_rule_usage(self, estimator: Any, X: Floats, samples: pd.DataFrame) -> None:
        return None

    def compute_p_values(self, X: Floats, y: Labels) -> Floats:
        """Test each gene's correlation with the null-model residuals."""
        squared, dof = (
            np.minimum(compute_association(X, self.get_target(y)) ** 2, 1 - 1e-15),
            len(X) - 2,
        )
        return np.asarray(2 * stdtr(dof, -np.sqrt(dof * squared / (1 - squared))))


def predict_scores(estimator: Any, X: Floats) -> Floats:
    """Return any regressor's predictions, as samples x 1."""
    scores = np.asarray(predict_validated(estimator, X), dtype=float)
    if scores.shape not in ((len(X),), (len(X), 1)) or not np.isfinite(scores).all():
        raise ValueError("predict must return one finite number for each sample")
    return scores.reshape(-1, 1)

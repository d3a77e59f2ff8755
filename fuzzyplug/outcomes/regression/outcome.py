"""The `Outcome` for a continuous target. ``y`` holds its values."""

from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats, Ints, Labels
from fuzzyplug.choices import Choice
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.errors import DataError, argument, format_count
from fuzzyplug.evaluation.estimate import Estimate
from fuzzyplug.evaluation.predictions import Predictions
from fuzzyplug.outcomes.regression.calibration import ResidualCalibration
from fuzzyplug.outcomes.regression.metrics import METRICS
from fuzzyplug.outcomes.single_score import ScoredValues, SingleScoreOutcome

MIN_PATIENT_COUNT = 10  # with fewer, a 90% interval cannot be calibrated
MAX_STRATUM_COUNT, SAMPLES_PER_STRATUM = 5, 15


@attrs.frozen(eq=False)
class Regression(SingleScoreOutcome):
    """See `Outcome`. ``target`` is the name of the target."""

    target: str = "target"
    metric: str = "r2"

    name = "regression"
    discrimination = "correlation"
    table_metrics = ("r2", "correlation")
    linear_baseline = ("ridge regression on up to 1,000 genes", Choice("ridge"))
    setting_names = ("regressor",)
    panel_sizes = (3, 10, 25, 50)

    @classmethod
    def from_dataset(cls, data: Dataset) -> Self:
        name = getattr(data.target, "name", None)
        return cls() if name is None else cls(str(name))

    def encode(self, data: Dataset) -> Floats:
        return np.array(data.target, dtype=float)

    def configure(self, settings: Any) -> Self:
        return attrs.evolve(self, metric=settings.metric)

    def check_samples(self, y: Floats, patients: Ints, cohorts: Ints, data: Dataset) -> None:
        if (n_patients := len(np.unique(patients))) < MIN_PATIENT_COUNT:
            raise DataError(
                f"Too few samples to validate a regression model: there are "
                f"{format_count(n_patients, 'patient')}, and at least {MIN_PATIENT_COUNT} are "
                f"needed. Check {argument('target')} and {argument('group')}."
            )
        if (n_different := len(y) - np.unique_counts(y).counts.max()) < MIN_PATIENT_COUNT / 2:
            raise DataError(
                f"The target {self.target!r} barely varies: {format_count(n_different, 'sample')} "
                f"differ from its most frequent value. Choose another {argument('target')}."
            )

    def get_target(self, y: Floats) -> Floats:
        return y

    def get_strata(self, y: Floats) -> Ints:
        """Return quantile bins of equal size."""
        n_strata = np.clip(len(y) // SAMPLES_PER_STRATUM, 2, MAX_STRATUM_COUNT)
        return np.asarray(np.argsort(np.argsort(y, kind="stable")) * n_strata // len(y))

    def get_stratum_names(self, strata: Ints) -> Labels:
        return np.array([f"quantile bin {stratum + 1}" for stratum in strata])

    def wrap_fixed_score(self, score: Floats) -> tuple[Floats, ResidualCalibration]:
        return score[:, None], ResidualCalibration(0.0, 1.0, 0.0)

    def fit_linear_model(self, X: Floats, y: Floats) -> tuple[Floats, Floats]:
        from sklearn.linear_model import ridge_regression

        centre = X.mean(axis=0)
        coefficients = ridge_regression(X - centre, y - y.mean(), 1.0) if X.size else np.zeros(0)
        return coefficients[:, None], np.array([y.mean() - centre @ coefficients])

    def score(
        self, predictions: Predictions, weights: Floats, calibration: Any = None
    ) -> ScoredValues:
        return ScoredValues(predictions, weights, METRICS, self.metric, calibration, outcome=self)

    def estimate(self, scored: ScoredValues) -> Estimate:
        return Estimate.from_scored(scored)

    def fit_calibration(self, scores: Floats, y: Floats, weights: Floats) -> ResidualCalibration:
        return ResidualCalibration.fit(scores, y, weights)

    def adjust_rules(self, rules: Any, calibration: ResidualCalibration) -> Any:
        if not hasattr(rules, "with_output"):
            return rules
        return rules.with_output(self.target, calibration.offset, calibration.slope)

    def describe_samples(self, y: Floats) -> pd.DataFrame:
        return pd.DataFrame({"target": y})

    def describe_genes(self, X: Floats, y: Floats, is_log2: bool) -> dict[str, Any]:
        scale = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf) * y.std() * len(y)
        correlation = (y - y.mean()) @ X / scale
        return {"direction": np.where(correlation < 0, "down", "up"), "correlation": correlation}

    def get_state(self) -> dict[str, Any]:
        """The field names are keys of the model file."""
        return {"regression": attrs.asdict(self)}

    @classmethod
    def from_state(cls, document: dict[str, Any]) -> tuple[Self, ResidualCalibration]:
        return cls(**document["regression"]), ResidualCalibration(**document["decision"])

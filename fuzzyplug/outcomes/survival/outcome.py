"""The `Outcome` for right-censored times. ``y`` has the fields ``time`` and ``event``."""

from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats, Ints, Labels
from fuzzyplug.choices import Choice
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.errors import DataError, SettingError, argument, format_count
from fuzzyplug.evaluation.predictions import Predictions
from fuzzyplug.evaluation.survival.cox import fit_cox
from fuzzyplug.outcomes.single_score import SingleScoreOutcome
from fuzzyplug.outcomes.survival.calibration import HazardCalibration
from fuzzyplug.outcomes.survival.estimate import SurvivalEstimate
from fuzzyplug.outcomes.survival.metrics import METRICS, ScoredRisks

MIN_EVENT_COUNT = 10  # one in each of ten folds; also the fewest censored samples of a stratum
UNITS_PER_YEAR = {"days": 365.25, "weeks": 365.25 / 7, "months": 12.0, "years": 1.0}
HORIZON_YEARS = (1, 2, 3, 5)
HORIZON_QUANTILE = 0.75  # a quarter of the patients are still at risk at the default horizon


@attrs.frozen(eq=False)
class Survival(SingleScoreOutcome):
    """See `Outcome`. Times are in ``time_unit``, and ``max_time`` is the longest follow-up."""

    horizon: float
    max_time: float
    time_unit: str | None = None
    metric: str = "concordance"

    name = "survival"
    discrimination = "concordance"
    table_metrics = ("concordance", "auc")
    linear_baseline = ("ridge Cox on up to 1,000 genes", Choice("ridge"))
    setting_names = ("regressor", "horizon")
    panel_sizes = (3, 10, 20, 30)

    @classmethod
    def from_dataset(cls, data: Dataset) -> Self:
        """Choose the longest conventional horizon at which enough patients remain at risk."""
        assert data.time is not None
        limit = float(data.time.quantile(HORIZON_QUANTILE)) or float(data.time.max()) or 1.0
        horizons = np.outer(10 ** np.floor(np.log10(limit)), (1, 2, 3, 5))[0]
        if (year := UNITS_PER_YEAR.get(data.time_unit or "", np.inf)) <= limit:
            horizons = year * np.array(HORIZON_YEARS)
        return cls(float(horizons[horizons <= limit].max()), float(data.time.max()), data.time_unit)

    def encode(self, data: Dataset) -> Labels:
        y = np.empty(len(data.expression), [("time", float), ("event", bool)])
        y["time"], y["event"] = data.time, data.event == 1
        return y

    def configure(self, settings: Any) -> Self:
        horizon = float(settings.horizon or self.horizon)
        if settings.horizon and horizon >= self.max_time:
            raise SettingError(
                f"The horizon {horizon:g} is not within the follow-up, which ends at "
                f"{self.format_time(self.max_time)}. Give {argument('horizon')} an earlier time, "
                "in the same unit."
            )
        return attrs.evolve(self, horizon=horizon, metric=settings.metric)

    def format_time(self, time: float) -> str:
        """Return a time with its unit, such as ``"60 months"``."""
        unit = (self.time_unit or "time units").removesuffix("s" if time == 1 else "")
        return f"{time:,.{0 if time >= 100 else 3}{'f' if time >= 100 else 'g'}} {unit}"

    def check_samples(self, y: Labels, patients: Ints, cohorts: Ints, data: Dataset) -> None:
        if (n_events := len(np.unique(patients[y["event"]]))) < MIN_EVENT_COUNT:
            raise DataError(
                f"Too few events to validate a survival model: {format_count(n_events, 'patient')} "
                f"had one, and at least {MIN_EVENT_COUNT} are needed. Check {argument('event')} "
                f"and {argument('event_values')}."
            )
        if y["time"][y["event"]].min() == y["time"].max():
            raise DataError(f"No event precedes another sample's time. Check {argument('time')}.")

    def get_target(self, y: Labels) -> Floats:
        return np.column_stack([y["time"], y["event"]])

    def get_strata(self, y: Labels) -> Ints:
        """Return the event indicator. With few censored samples, split at the median time."""
        if (~y["event"]).sum() >= MIN_EVENT_COUNT:
            return np.asarray(y["event"], dtype=np.intp)
        return 2 + self.get_group_codes(y)

    def get_stratum_names(self, strata: Ints) -> Labels:
        return np.array(["censored", "event", "long survival", "short survival"])[strata]

    def wrap_fixed_score(self, score: Floats) -> tuple[Floats, HazardCalibration]:
        empty = np.empty(0)
        flat = HazardCalibration(0.0, 0.0, empty, empty, self.max_time, np.zeros(2), self.horizon)
        return score[:, None], flat

    def fit_linear_model(self, X: Floats, y: Labels) -> tuple[Floats, Floats]:
        coefficients = fit_cox(X, y["time"], y["event"], ridge=1.0).coefficients[:, None]
        return coefficients, -X.mean(axis=0) @ coefficients

    def score(
        self, predictions: Predictions, weights: Floats, calibration: Any = None
    ) -> ScoredRisks:
        return ScoredRisks(predictions, weights, METRICS, self.metric, calibration, outcome=self)

    def estimate(self, scored: ScoredRisks) -> SurvivalEstimate:
        return SurvivalEstimate.from_scored(scored)

    def fit_calibration(self, scores: Floats, y: Labels, weights: Floats) -> HazardCalibration:
        return HazardCalibration.fit(scores, y["time"], y["event"], self.horizon)

    def adjust_rules(self, rules: Any, calibration: HazardCalibration) -> Any:
        return rules.with_output("risk") if hasattr(rules, "with_output") else rules

    def describe_samples(self, y: Labels) -> pd.DataFrame:
        return pd.DataFrame({"time": y["time"], "event": y["event"].astype(int)})

    def describe_genes(self, X: Floats, y: Labels, is_log2: bool) -> dict[str, Any]:
        """Return each gene's univariate hazard ratio per standard deviation."""
        Z = (X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
        fits = [fit_cox(z[:, None], y["time"], y["event"]).coefficients[0] for z in Z.T]
        return {
            "direction": np.where(np.array(fits) < 0, "down", "up"),
            "hazard_ratio": np.exp(fits),
        }

    def get_state(self) -> dict[str, Any]:
        """The field names are keys of the model file."""
        return {"survival": attrs.asdict(self)}

    @classmethod
    def from_state(cls, document: dict[str, Any]) -> tuple[Self, HazardCalibration]:
        return cls(**document["survival"]), HazardCalibration.from_state(document["decision"])

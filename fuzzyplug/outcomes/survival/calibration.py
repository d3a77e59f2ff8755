"""From a risk score to a risk group and a survival curve. The model stores this."""

from typing import Any, Self

import attrs
import numpy as np

from fuzzyplug.arrays import Bools, Floats
from fuzzyplug.evaluation.survival.cox import compute_breslow_hazard, fit_cox

RISK_GROUPS = ("low", "intermediate", "high")
MAX_LOG_HAZARD = 30  # keeps exp() finite for a score far outside the training range


@attrs.frozen(eq=False)
class HazardCalibration:
    """``S(t) = exp(-hazard(t) * exp(slope * (risk - centre)))``, up to ``max_time``.

    Attributes
    ----------
    times, hazard
        The event times, and the cumulative baseline hazard at each.
    cutoffs
        The risks at which the intermediate and the high group begin.
    """

    slope: float
    centre: float
    times: Floats
    hazard: Floats
    max_time: float
    cutoffs: Floats
    horizon: float

    @classmethod
    def fit(cls, risk: Floats, time: Floats, event: Bools, horizon: float) -> Self:
        """Fit on out-of-fold risks. The cutoffs are their tertiles, whatever the outcomes."""
        centre, std = float(risk.mean()), float(risk.std()) or 1.0
        # The unit ridge keeps the slope finite if the risks order the events perfectly. A negative
        # slope would reverse the score, so it becomes 0: every patient gets the mean curve.
        fit = fit_cox((risk[:, None] - centre) / std, time, event, ridge=1.0)
        slope = max(float(fit.coefficients[0]), 0) / std
        predictor = np.clip(slope * (risk - centre), -MAX_LOG_HAZARD, MAX_LOG_HAZARD)
        times, hazard = compute_breslow_hazard(time, event, predictor)
        is_step, cutoffs = np.diff(hazard, prepend=0) > 0, np.quantile(risk, [1 / 3, 2 / 3])
        return cls(
            slope, centre, times[is_step], hazard[is_step], float(times[-1]), cutoffs, horizon
        )

    @property
    def horizon_hazard(self) -> float:
        """The cumulative baseline hazard at the horizon."""
        return float(self.hazard[self.times <= self.horizon].max(initial=0))

    def compute_survival(
        self, risk: Floats, times: Floats, inflation: Floats | float = 1.0
    ) -> Floats:
        """Return samples x times. ``inflation`` divides each sample's log relative hazard."""
        hazard = np.append(0, self.hazard)[self.times.searchsorted(times, "right")]
        relative_hazard = np.exp(self._compute_predictor(risk) / inflation)
        return np.asarray(np.exp(-np.outer(relative_hazard, hazard)))

    def predict(self, risk: Floats, inflation: Floats | float = 1.0) -> dict[str, Any]:
        return {
            "risk": risk,
            "risk_group": np.array(RISK_GROUPS, object)[self.cutoffs.searchsorted(risk)],
            "survival": self.compute_survival(risk, np.array([self.horizon]), inflation)[:, 0],
            "predictor": self._compute_predictor(risk) / inflation,
        }

    def get_state(self) -> dict[str, Any]:
        """Return the calibration as plain data. The field names are keys of the model file."""
        return {key: np.asarray(value).tolist() for key, value in attrs.asdict(self).items()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        arrays: dict[str, Any] = {
            key: np.array(state[key], float) for key in ("times", "hazard", "cutoffs")
        }
        if arrays["times"].shape != arrays["hazard"].shape or arrays["cutoffs"].shape != (2,):
            raise ValueError("the baseline hazard and the cutoffs are inconsistent")
        return cls(**state | arrays)

    def _compute_predictor(self, risk: Floats) -> Floats:
        return np.asarray(
            np.clip(self.slope * (risk - self.centre), -MAX_LOG_HAZARD, MAX_LOG_HAZARD)
        )

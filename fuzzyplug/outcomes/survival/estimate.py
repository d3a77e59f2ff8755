"""The performance estimate of a survival model, with its curves."""

from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.evaluation.estimate import INTERVAL_COLUMNS, Estimate
from fuzzyplug.evaluation.scored import compute_midranks
from fuzzyplug.evaluation.survival.kaplan_meier import KaplanMeier
from fuzzyplug.outcomes.survival.metrics import ScoredRisks

THRESHOLDS = np.arange(1, 100) / 100
MIN_BIN_COUNT, MAX_BIN_COUNT, EVENTS_PER_BIN = 3, 10, 15
CURVE_POINT_COUNT = 12
MIN_CURVE_PATIENT_COUNT = 5  # with an event, and without one, for an AUC to be drawn


@attrs.frozen(slots=False)
class SurvivalEstimate(Estimate[ScoredRisks]):
    """The `Estimate` of a survival model."""

    @property
    def horizon(self) -> float:
        """The time at which the AUC, the Brier score and the curves are evaluated."""
        return float(self.scored.outcome.horizon)

    @cached_property
    def auc(self) -> float:
        """The time-dependent AUC at the horizon."""
        return round(self.scored.compute("auc").value, 12)

    @cached_property
    def auc_curve(self) -> pd.DataFrame:
        """The time-dependent AUC's ``value``, ``low`` and ``high``, by ``time``."""
        scored, y, rows = self.scored, self.scored.tests.y, {}
        first = np.sort(y["time"][y["event"]])[MIN_CURVE_PATIENT_COUNT - 1 :][:1]
        last = np.sort(y["time"])[::-1][MIN_CURVE_PATIENT_COUNT:][:1]
        if len(first) and len(last) and first[0] < last[0]:
            for time in np.linspace(first[0], last[0], CURVE_POINT_COUNT).tolist():
                at_time = attrs.evolve(scored, outcome=attrs.evolve(scored.outcome, horizon=time))
                rows[time] = at_time.summarize("auc", self.interval_inflation)
        return pd.DataFrame.from_dict(rows, "index", columns=INTERVAL_COLUMNS).rename_axis("time")

    @cached_property
    def calibration_bins(self) -> pd.DataFrame:
        """The mean event ``probability`` by the horizon in bins of equal size ``n``.

        ``observed``, ``low`` and ``high`` are the Kaplan-Meier estimate in the bin.
        """
        scored, rows = self.scored, []
        y, weights, probability = scored.y, scored.weights, 1 - scored.calls["survival"]
        n_bins = np.clip(weights @ scored.is_case // EVENTS_PER_BIN, MIN_BIN_COUNT, MAX_BIN_COUNT)
        bins = np.minimum(compute_midranks(scored.ranks, weights) * n_bins, n_bins - 1).astype(int)
        for index in np.unique(bins[weights > 0]):
            mask = (bins == index) & (weights > 0)
            curve = KaplanMeier.fit(y["time"][mask], y["event"][mask], weights[mask])
            observed = (1 - curve.evaluate(self.horizon, k) for k in ("survival", "high", "low"))
            mean = np.average(probability[mask], weights=weights[mask])
            rows.append((mean, *map(float, observed), round(weights[mask].sum())))
        return pd.DataFrame(rows, columns=["probability", "observed", "low", "high", "n"])

    @cached_property
    def decision_curve(self) -> pd.DataFrame | None:
        """The net benefit at the horizon of ``model``, ``all`` and ``none``, by ``threshold``."""
        scored = self.scored
        if not (total := scored.horizon_weights.sum()):
            return None
        harm, weights = THRESHOLDS / (1 - THRESHOLDS), scored.horizon_weights / total
        cases, controls = weights * scored.is_case, weights * ~scored.is_case
        treated = 1 - scored.calls["survival"] >= THRESHOLDS[:, None]
        benefit = {
            "model": treated @ cases - harm * (treated @ controls),
            "all": cases.sum() - harm * controls.sum(),
            "none": 0.0,
        }
        return pd.DataFrame(benefit, pd.Index(THRESHOLDS, name="threshold"))

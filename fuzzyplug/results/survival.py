"""The survival analysis of a study's out-of-fold risks, or of an external cohort's risks."""

from functools import cached_property
from typing import Self

import attrs
import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from fuzzyplug.evaluation.covariates import encode_covariates
from fuzzyplug.evaluation.intervals import TAIL_PROBABILITY
from fuzzyplug.evaluation.survival.cox import check_proportional_hazards, fit_cox
from fuzzyplug.evaluation.survival.kaplan_meier import KaplanMeier
from fuzzyplug.outcomes.survival.calibration import RISK_GROUPS

HAZARD_RATIO_COLUMNS = ["value", "low", "high", "p_value", "proportional_hazards_p"]


@attrs.frozen(eq=False, slots=False)
class SurvivalAnalysis:
    """What a reviewer asks of a risk score. Each patient counts once.

    Attributes
    ----------
    patients
        Each patient's ``time``, ``event``, ``risk`` and ``risk_group``.
    covariates
        Their covariates, if any were named.
    inflation
        The factor on the variances, which is above 1 for cross-validated risks.
    """

    patients: pd.DataFrame
    covariates: pd.DataFrame | None = None
    inflation: float = 1.0

    @classmethod
    def from_samples(
        cls, samples: pd.DataFrame, covariates: pd.DataFrame | None, inflation: float
    ) -> Self:
        """Keep each ``patient``'s sample of median risk. Drop the samples without a risk."""
        samples = samples.dropna(subset=["time", "risk"]).sort_values("risk", kind="stable")
        groups = samples.groupby("patient", sort=False)["risk"]
        samples = samples[groups.cumcount() == (groups.transform("size") - 1) // 2]
        patients = samples[["time", "event", "risk", "risk_group"]].astype({"event": bool})
        return cls(
            patients, None if covariates is None else covariates.loc[samples.index], inflation
        )

    @property
    def n_events(self) -> int:
        """The number of patients with an event."""
        return int(self.patients["event"].sum())

    @property
    def median_follow_up(self) -> float:
        """The median of the reverse Kaplan-Meier curve; NaN if too few patients are censored."""
        return KaplanMeier.fit(
            self.patients["time"].to_numpy(), ~self.patients["event"].to_numpy()
        ).median

    @cached_property
    def curves(self) -> dict[str, KaplanMeier]:
        """The Kaplan-Meier curve of each risk group that has patients, from low to high risk."""
        groups = {name: self.patients[self.patients["risk_group"] == name] for name in RISK_GROUPS}
        return {
            name: KaplanMeier.fit(group["time"].to_numpy(), group["event"].to_numpy())
            for name, group in groups.items()
            if len(group)
        }

    @cached_property
    def hazard_ratios(self) -> pd.DataFrame:
        """The hazard ratio per standard deviation of risk: ``unadjusted``, and ``adjusted``.

        Its columns are ``value``, ``low``, ``high``, the Wald ``p_value``, and the p-value of the
        test for proportional hazards.
        """
        time, event, risk = (self.patients[name].to_numpy() for name in ("time", "event", "risk"))
        designs = {"unadjusted": (risk / (risk.std(ddof=1) or 1))[:, None]}
        if self.covariates is not None:
            encoded = encode_covariates(self.covariates)
            designs["adjusted"] = np.hstack([designs["unadjusted"], encoded])
        rows = {}
        for name, X in designs.items():
            fit = fit_cox(X, time, event)
            coefficient, variance = fit.coefficients[0], self.inflation * fit.covariance[0, 0]
            error = np.sqrt(variance) if variance > 0 else np.nan
            bounds = coefficient + ndtri(1 - TAIL_PROBABILITY) * error * np.array([0, -1, 1])
            with np.errstate(over="ignore"):  # the estimate is infinite if the risks separate
                ratios = np.exp(bounds)
            p_value = 2 * ndtr(-abs(coefficient) / error)
            rows[name] = (*ratios, p_value, check_proportional_hazards(X, time, event, fit))
        return pd.DataFrame.from_dict(rows, "index", columns=HAZARD_RATIO_COLUMNS).rename_axis(
            "model"
        )

    def to_dict(self) -> dict[str, object]:
        """Return the counts and the hazard ratios as plain data."""
        ratios = self.hazard_ratios
        return {
            "n_patients": len(self.patients),
            "n_events": self.n_events,
            "median_follow_up": None if np.isnan(follow_up := self.median_follow_up) else follow_up,
            "hazard_ratios": ratios.astype(object)
            .where(np.isfinite(ratios), None)
            .to_dict("index"),
        }

"""Cox's proportional hazards model for a few covariates, with Efron's correction for ties."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from fuzzyplug.arrays import Bools, Floats
from fuzzyplug.evaluation.survival.kaplan_meier import KaplanMeier

MAX_ITERATIONS, TOLERANCE = 50, 1e-10


class CoxFit(NamedTuple):
    coefficients: Floats
    covariance: Floats


class _RiskSets:
    """The partial likelihood as one term per event, in order of time."""

    def __init__(self, X: Floats, time: Floats, event: Bools) -> None:
        order = np.lexsort([~event, time])
        self.X, time = (X - X.mean(axis=0))[order], time[order]
        self.rows = np.flatnonzero(event[order])
        self.times = time[self.rows]
        # The risk set starts at the first tied event. Efron removes a growing part of the ties.
        self.start = time.searchsorted(self.times)
        tie_count = self.times.searchsorted(self.times, "right") - self.times.searchsorted(
            self.times
        )
        self.end, self.fraction = self.start + tie_count, (self.rows - self.start) / tie_count

    def _sum(self, values: Floats) -> Floats:
        """Return events x columns: the sum of ``values`` over each event's risk set."""
        tails = np.vstack([values[::-1].cumsum(axis=0)[::-1], np.zeros(values.shape[1])])
        fraction = self.fraction[:, None]
        return np.asarray((1 - fraction) * tails[self.start] + fraction * tails[self.end])

    def evaluate(self, coefficients: Floats, factor: Floats) -> tuple[float, Floats, Floats]:
        """Return the log-likelihood, gradient and information, each term times ``factor``."""
        predictor = self.X @ coefficients
        hazard = np.exp(predictor := predictor - predictor.max())[:, None]
        total = np.maximum(self._sum(hazard), 1e-300)
        means, scaled = self._sum(hazard * self.X) / total, factor / total[:, 0]
        # Each row's weight, summed over the risk sets that contain it.
        size = len(self.X) + 1
        entering = np.bincount(self.start, (1 - self.fraction) * scaled, size)
        exposure = (entering + np.bincount(self.end, self.fraction * scaled, size)).cumsum()[:-1]
        information = (self.X.T * (hazard[:, 0] * exposure)) @ self.X - (means.T * factor) @ means
        likelihood = factor @ (predictor[self.rows] - np.log(total[:, 0]))
        return float(likelihood), factor @ (self.X[self.rows] - means), information


def fit_cox(X: Floats, time: Floats, event: Bools, ridge: float = 0.0) -> CoxFit:
    """Maximize the partial likelihood minus ``ridge / 2`` times the squared coefficients."""
    risk_sets, penalty = _RiskSets(X, time, event), ridge * np.eye(X.shape[1])
    ones, coefficients = np.ones(len(risk_sets.rows)), np.zeros(X.shape[1])
    best, step, covariance = -np.inf, np.zeros(X.shape[1]), np.zeros_like(penalty)
    for _ in range(MAX_ITERATIONS):  # Newton's method with step halving
        trial = coefficients + step
        likelihood, gradient, information = risk_sets.evaluate(trial, ones)
        objective = likelihood - float(trial @ penalty @ trial) / 2
        gain = objective - best
        if not gain > -TOLERANCE:
            step /= 2
            continue
        coefficients, covariance = trial, np.linalg.pinv(information + penalty, hermitian=True)
        if gain < TOLERANCE:
            break
        best = objective
        step = covariance @ (gradient - penalty @ trial)
    return CoxFit(coefficients, covariance)


def check_proportional_hazards(X: Floats, time: Floats, event: Bools, fit: CoxFit) -> float:
    """Return the p-value for a trend over time in the first column's coefficient.

    This is the score test of Grambsch and Therneau (1994) on the Kaplan-Meier time scale.
    """
    risk_sets, curve = _RiskSets(X, time, event), KaplanMeier.fit(time, event)
    trend = 1 - curve.evaluate(np.nextafter(risk_sets.times, -np.inf))
    trend -= trend.mean()
    _, gradient, cross = risk_sets.evaluate(fit.coefficients, trend)
    information = risk_sets.evaluate(fit.coefficients, trend**2)[2][0, 0]
    variance = information - cross[0] @ fit.covariance @ cross[0]
    return float(chdtrc(1, gradient[0] ** 2 / variance)) if variance > 0 else np.nan


def compute_breslow_hazard(time: Floats, event: Bools, predictor: Floats) -> tuple[Floats, Floats]:
    """Return the distinct times, and the cumulative baseline hazard at each."""
    times, index = np.unique(time, return_inverse=True)
    at_risk = np.bincount(index, np.exp(predictor))[::-1].cumsum()[::-1]
    return times, np.cumsum(np.bincount(index, event) / at_risk)

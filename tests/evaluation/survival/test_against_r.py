"""The survival statistics equal those of R's survival package."""

import numpy as np
import pandas as pd
import pytest

from fuzzyplug.evaluation.predictions import Predictions, TestIndex
from fuzzyplug.evaluation.survival.cox import (
    check_proportional_hazards,
    compute_breslow_hazard,
    fit_cox,
)
from fuzzyplug.evaluation.survival.kaplan_meier import KaplanMeier
from fuzzyplug.outcomes.survival.outcome import Survival

# Samples, the resolution to which times are rounded, and the scale of the censoring times.
DESIGNS = {
    "no ties": (80, 1e-9, 3.0),
    "many ties": (120, 0.25, 3.0),
    "heavy censoring": (200, 0.02, 0.15),
    "no censoring": (40, 0.1, 1e9),
}
SCRIPT = """
library(survival)
d <- read.csv("data.csv")
show <- function(name, x) cat(name, format(as.vector(x), digits = 15), "\\n")
fit <- coxph(Surv(time, event) ~ a + b + c, d, control = coxph.control(eps = 1e-11))
show("coefficients", coef(fit)); show("covariance", vcov(fit))
show("zph", cox.zph(fit)$table[1, "p"])
index <- concordance(Surv(time, event) ~ c, d, reverse = TRUE)
show("concordance", c(index$concordance, index$var))
curve <- survfit(Surv(time, event) ~ 1, d)
show("time", curve$time); show("at_risk", curve$n.risk); show("survival", curve$surv)
show("low", curve$lower); show("high", curve$upper)
fixed <- coxph(Surv(time, event) ~ a, d, ties = "breslow", init = 1, iter.max = 0)
show("hazard", basehaz(fixed, centered = FALSE)$hazard)
"""


@pytest.fixture(scope="module", params=DESIGNS)
def case(request, run_r, tmp_path_factory):
    """Return the covariates, times and events, and R's statistics for them by name."""
    n_samples, resolution, censoring_scale = DESIGNS[request.param]
    rng, directory = np.random.default_rng(0), tmp_path_factory.mktemp("r")
    X = np.column_stack([rng.normal(size=(n_samples, 2)), rng.integers(0, 4, n_samples)])
    true_time = rng.exponential(np.exp(X @ [-0.7, 0.2, -0.3]) * 2)
    censoring_time = rng.exponential(censoring_scale, n_samples)
    time = (np.round(np.minimum(true_time, censoring_time) / resolution) * resolution).round(9)
    event = true_time <= censoring_time
    table = pd.DataFrame(X, columns=list("abc")).assign(time=time, event=event * 1)
    table.to_csv(directory / "data.csv", index=False)
    lines = (line.replace("NA", "nan").split() for line in run_r(SCRIPT, directory).splitlines())
    return X, time, event, {name: np.array(values, float) for name, *values in lines}


def test_fit_cox_matches_coxph(case):
    X, time, event, expected = case
    fit = fit_cox(X, time, event)
    assert fit.coefficients == pytest.approx(expected["coefficients"], abs=1e-7)
    assert fit.covariance.ravel() == pytest.approx(expected["covariance"], abs=1e-7)


def test_proportional_hazards_check_matches_cox_zph(case):
    X, time, event, expected = case
    p_value = check_proportional_hazards(X, time, event, fit_cox(X, time, event))
    assert p_value == pytest.approx(expected["zph"][0], abs=1e-6)


def test_concordance_and_its_variance_match_with_tied_risks(case):
    X, time, event, expected = case
    y = np.rec.fromarrays([time, event], names="time,event")
    tests = TestIndex.from_cohort(y, event * 1, np.arange(len(y)))
    predictions = Predictions(tests, X[None, :, 2:])
    statistic = Survival(1.0, time.max()).score(predictions, predictions.get_mask(0)).compute()
    actual = statistic.value, statistic.compute_variance(tests)
    assert actual == pytest.approx(tuple(expected["concordance"]), abs=1e-10)


@pytest.mark.parametrize("name", ["time", "at_risk", "survival", "low", "high"])
def test_kaplan_meier_matches_survfit(case, name):
    _, time, event, expected = case
    assert getattr(KaplanMeier.fit(time, event), name) == pytest.approx(expected[name], nan_ok=True)


def test_breslow_hazard_matches_basehaz(case):
    X, time, event, expected = case
    assert compute_breslow_hazard(time, event, X[:, 0])[1] == pytest.approx(expected["hazard"])

import attrs
import numpy as np
import pytest

import fuzzyplug as fp
from fuzzyplug.evaluation.predictions import Predictions, TestIndex
from fuzzyplug.evaluation.survival.kaplan_meier import KaplanMeier
from fuzzyplug.outcomes.survival.calibration import HazardCalibration
from fuzzyplug.outcomes.survival.outcome import Survival
from tests import factories
from tests.outcomes.simulation import simulate_cohort


@pytest.fixture(scope="module")
def result():
    study = factories.build_study(covariates=["stage"], horizon=36)
    return study.run(simulate_cohort("survival", 300))


def test_survival_probabilities_are_calibrated_in_each_risk_group(result):
    new = simulate_cohort("survival", 3000, seed=1)
    calls = result.model.calls(new)
    for _, group in calls.groupby("risk_group"):
        curve = KaplanMeier.fit(
            new.time[group.index].to_numpy(), new.event[group.index].to_numpy() > 0
        )
        assert group["survival"].mean() == pytest.approx(curve.evaluate(36), abs=0.08)
    assert calls["risk_group"].value_counts(normalize=True).between(0.22, 0.45).all()


def test_predict_survival_decreases_with_time_and_agrees_with_calls(result):
    curves = result.model.predict_survival(result.data, [0, 12, 36, 60])
    assert (curves[0] == 1).all()
    assert (curves.diff(axis=1).iloc[:, 1:] <= 0).all(axis=None)
    assert curves[36].tolist() == pytest.approx(
        result.model.calls(result.data)["survival"].tolist()
    )


def test_predict_survival_does_not_extrapolate(result):
    with pytest.raises(fp.DataError, match=r"from 0 to .* months"):
        result.model.predict_survival(result.data, [1825])


def test_adjusting_for_a_correlated_covariate_lowers_the_hazard_ratio(result):
    ratios = result.survival.hazard_ratios
    assert 1 < ratios.loc["adjusted", "low"] < ratios.loc["adjusted", "value"]
    assert ratios.loc["adjusted", "value"] < ratios.loc["unadjusted", "value"]


def test_kaplan_meier_curves_are_ordered_by_risk_group(result):
    low, intermediate, high = (curve.evaluate(36) for curve in result.survival.curves.values())
    assert low > intermediate > high
    assert sum(curve.at_risk[0] for curve in result.survival.curves.values()) == 300


def test_curves_agree_with_the_metrics(result):
    estimate = result.estimate
    assert estimate.auc_curve["value"].between(0.7, 1).all()
    assert estimate.calibration_bins["observed"].to_numpy() == pytest.approx(
        estimate.calibration_bins["probability"].to_numpy(), abs=0.2
    )
    benefit = estimate.decision_curve.loc[0.5]
    assert benefit["model"] > max(benefit["all"], 0)


def test_reversed_risk_is_reported_below_chance_and_never_flipped():
    time, event = np.arange(1.0, 41), np.ones(40, bool)
    y = np.rec.fromarrays([time, event], names="time,event")
    predictions = Predictions(
        TestIndex.from_cohort(y, event * 1, np.arange(40)), time[None, :, None]
    )
    outcome = Survival(20, 40)
    assert outcome.estimate(outcome.score(predictions, predictions.get_mask(0))).value == 0
    calls = HazardCalibration.fit(time, time, event, 20).predict(time)
    assert np.ptp(calls["survival"]) == 0
    assert calls["risk_group"][[0, -1]].tolist() == ["low", "high"]


@pytest.mark.parametrize("validator", ["loo", "holdout", "bootstrap", "auto"])
def test_estimate_is_defined_with_few_events(validator):
    data = simulate_cohort("survival", 50)
    event = data.event * (data.event.cumsum() <= 10)
    result = factories.build_study(validator=validator).run(attrs.evolve(data, event=event))
    assert 0 <= result.estimate.low < result.estimate.value < result.estimate.high <= 1


@pytest.mark.parametrize("n_censored", [0, 1, 9])
def test_study_runs_with_few_censored_samples(n_censored):
    data = attrs.evolve(simulate_cohort("survival", 60), event=np.arange(60) >= n_censored)
    assert factories.build_study().run(data).survival.n_events == 60 - n_censored


def test_study_rejects_too_few_events_before_any_fold():
    data = attrs.evolve(simulate_cohort("survival"), event=np.arange(120) < 9)
    with pytest.raises(fp.DataError, match="9 patients had one, and at least 10"):
        fp.Study().run(data, progress=pytest.fail)


@pytest.mark.parametrize(
    ("unit", "longest", "expected"),
    [("months", 120, 60), ("years", 4, 2), ("days", 1000, 730.5), ("days", 100, 50), (None, 9, 5)],
)
def test_default_horizon_is_conventional_and_within_follow_up(unit, longest, expected):
    time = np.linspace(0, longest * 0.99, 120)
    data = attrs.evolve(simulate_cohort("survival"), time=time, time_unit=unit)
    assert Survival.from_dataset(data).horizon == expected


def test_assessment_rejects_another_time_unit(result):
    in_days = attrs.evolve(simulate_cohort("survival", seed=1), time_unit="days")
    with pytest.raises(fp.DataError, match=r"in months, and these are in days.* by 0\.0328"):
        fp.assess(result.model, in_days)

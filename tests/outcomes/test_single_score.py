"""Survival and regression studies, from simulated data to a saved model."""

import re

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor

import fuzzyplug as fp
from tests import factories
from tests.outcomes.simulation import simulate_cohort

OUTCOMES = ["survival", "regression"]
CONDITION = re.compile(r"(\w+) is (HIGH|LOW) \(range (\S+) to (\S+), weight (\S+)\)")


@pytest.fixture(scope="module", params=OUTCOMES)
def result(request):
    study = fp.Study(validator=factories.ONE_ROUND, covariates=["age"], signatures={"x": ["g9"]})
    return study.run(simulate_cohort(request.param, 200))


def get_outcome_name(result):
    return result.model.model_.outcome.name


def test_study_recovers_planted_genes_with_their_directions(result):
    assert result.panel["direction"][["g0", "g1", "g2"]].tolist() == ["up", "up", "down"]
    conditions = result.model.rules_.to_frame().query("rule == 1").set_index("gene")["term"]
    expected = result.panel["direction"].map({"up": "HIGH", "down": "LOW"})
    assert conditions.to_dict() == expected.to_dict()


def test_estimate_matches_the_score_on_new_patients(result):
    new = simulate_cohort(get_outcome_name(result), 2000, seed=1)
    y = new.target if new.time is None else np.column_stack([new.time, new.event])
    assert result.estimate.chance < result.estimate.low < result.model.score(new, y)
    assert result.model.score(new, y) < result.estimate.high


def test_genes_improve_on_uninformative_covariate_and_signature(result):
    assert result.added_value.low > 0
    assert result.comparisons.loc["x", "low"] > 0


def test_printed_rules_reproduce_the_prediction(result):
    model, data = result.model, result.data
    values = pd.DataFrame(model.panel_values(data), columns=model.genes_)
    *rules, default_rule = model.rules_.lines(None)
    score = float(default_rule.split()[-1])
    for rule in rules:
        firing = 0
        for gene, term, low, high, weight in CONDITION.findall(rule):
            membership = ((values[gene] - float(low)) / (float(high) - float(low))).clip(0, 1)
            firing += float(weight) * (membership if term == "HIGH" else 1 - membership)
        score += firing * float(rule.rpartition("(")[2].strip(")"))
    assert score.to_numpy() == pytest.approx(model.predict(data), abs=1e-2, rel=1e-4)


def test_saved_model_gives_the_same_calls_from_its_assay_genes(result, tmp_path):
    fp.save(result.model, tmp_path / "model.fzp")
    model, X = fp.load(tmp_path / "model.fzp"), result.data.expression
    assay = X[model.genes_ + model.reference_genes_]
    pd.testing.assert_frame_equal(model.calls(assay), result.model.calls(X))
    assert str(model.rules_) == str(result.model.rules_)


def test_sample_is_predicted_independently_of_the_others(result):
    X = result.data.expression
    pd.testing.assert_frame_equal(result.model.calls(X.iloc[[7]]), result.model.calls(X).iloc[[7]])


def test_study_file_repeats_the_study(result):
    assert fp.Study.from_dict(result.settings) == result.study


def test_rescaled_rules_give_the_same_score_without_a_dropped_gene(result):
    rules, rng = result.model.rules_, np.random.default_rng(0)
    X = result.model.panel_values(result.data)
    offset, factor = X.mean(axis=0) + 0.3, rng.uniform(0.5, 2, X.shape[1])
    factor[1] = 0
    new_values = rng.normal(size=X.shape)
    rescaled = rules.rescaled(offset, factor)
    assert rescaled.predict(new_values) == pytest.approx(
        rules.predict(offset + factor * new_values)
    )
    assert rescaled.n_conditions == rules.n_conditions - 2


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_mean_estimate_is_at_chance_for_random_outcomes(outcome):
    study = fp.Study(validator={"name": "kfold", "n_repeats": 1}, baselines=False, n_genes=[5, 20])
    estimates = [
        study.run(simulate_cohort(outcome, 80, 150, 0, seed)).estimate for seed in range(12)
    ]
    assert np.mean([e.value - e.chance for e in estimates]) == pytest.approx(-0.01, abs=0.045)
    assert sum(e.low > e.chance for e in estimates) == 0


@pytest.mark.parametrize("outcome", OUTCOMES)
@settings(max_examples=5)
@given(seed=st.integers(0, 1000), n_genes=st.integers(3, 20))
def test_every_condition_has_the_marginal_direction_of_its_gene(outcome, seed, n_genes):
    data = simulate_cohort(outcome, 60, n_genes, seed=seed)
    mixing = np.random.default_rng(seed).normal(size=(n_genes, n_genes))
    X = data.expression.to_numpy() @ mixing  # correlated genes, which invite suppressor effects
    y = data.target.to_numpy() if data.time is None else np.column_stack([data.time, data.event])
    effects = fp.FuzzyRegressor(shrinkage=0.01).fit(X, y).rules_.effects
    assert effects.any()
    assert (effects * (fp.compute_gradient(y)[0] @ X) >= 0).all()


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_permutation_test_detects_signal(outcome):
    result = factories.build_study(permutations=4).run(simulate_cohort(outcome))
    assert result.p_value == pytest.approx(1 / 5)


@pytest.mark.parametrize(
    ("outcome", "setting", "message"),
    [
        ("survival", {"filter": "t"}, "'t' does not support survival.*ridge-forward"),
        ("regression", {"criterion": "mi"}, "'mi' does not support regression.*correlation"),
        ("survival", {"classifier": "knn"}, "classifier= does not apply to a survival outcome"),
        ("regression", {"horizon": 5}, "horizon= does not apply"),
        ("survival", {"horizon": 1825}, "not within the follow-up.*months"),
        ("survival", {"metric": "r2"}, "no metric 'r2'.*concordance"),
    ],
)
def test_study_rejects_setting_of_another_outcome_type(outcome, setting, message):
    with pytest.raises(fp.SettingError, match=message):
        fp.Study(**setting).run(simulate_cohort(outcome))


def test_classification_study_rejects_regressor():
    with pytest.raises(fp.SettingError, match="does not apply to a classification outcome"):
        fp.Study(regressor="ridge").run(factories.simulate_dataset())


def test_prediction_intervals_cover_new_targets():
    model = fp.SignatureRegressor(n_genes=10)
    training, new = simulate_cohort("regression", 150), simulate_cohort("regression", 2000, seed=1)
    calls = model.fit(training.expression, training.target).calls(new)
    assert 0.86 < new.target.between(calls["low"], calls["high"]).mean() < 0.95


def test_scikit_learn_regressor_serves_a_continuous_target():
    study = factories.build_study(regressor=RandomForestRegressor(20), n_genes=5)
    assert study.run(simulate_cohort("regression")).estimate.low > 0


def test_study_rejects_constant_target():
    data = attrs.evolve(simulate_cohort("regression"), target=np.ones(120))
    with pytest.raises(fp.DataError, match="barely varies"):
        fp.Study().run(data)

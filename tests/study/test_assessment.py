"""External validation through the library and the command."""

from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import fuzzyplug as fp
from fuzzyplug.evaluation.meta_analysis import pool_intervals
from tests import factories
from tests.outcomes.simulation import simulate_cohort

WEIGHTS = {"g6": 0.5, "g7": 0.5, "g0": -1.0}
REVERSED = {gene: -weight for gene, weight in WEIGHTS.items()}


def simulate(seed, sizes=(30, 30), batch_sd=0.0):
    data = factories.simulate_dataset(sizes, 300, effect_size=1.0, markers=6, seed=seed)
    rng, ids = np.random.default_rng(seed), f"c{seed}_" + data.expression.index
    sheet = {"age": rng.normal(60, 9, len(ids)), "sex": rng.choice(["F", "M"], len(ids))}
    X = data.expression.set_axis(ids) + rng.normal(0, batch_sd, 300)
    return fp.Dataset(X, data.labels.to_numpy(), samples=pd.DataFrame(sheet, ids))


@pytest.fixture(scope="module")
def model():
    return factories.build_study(n_genes=10).run(simulate(0, (50, 50))).model


@pytest.fixture(scope="module")
def foreign():
    return simulate(1, batch_sd=1.5)


@pytest.fixture(scope="module")
def assessment(model, foreign):
    signatures = {"published": WEIGHTS, "reversed": REVERSED, "listed": list(WEIGHTS)}
    options = {"covariates": ["age", "sex"], "subgroups": ["sex", "age"]}
    return fp.assess(model, foreign, adapt=True, signatures=signatures, **options)


def compute_auc(data, score):
    return roc_auc_score(data.labels == "tumour", score)


def test_locked_row_has_the_auc_of_the_unchanged_score(model, foreign, assessment):
    with pytest.raises(fp.DataError, match="another scale or platform"):
        model.calls(foreign)
    scores = model.rules_.scores(model.panel_values(foreign))
    locked = assessment.comparisons.loc["locked"]
    assert locked["auc"] == pytest.approx(compute_auc(foreign, scores[:, 1] - scores[:, 0]))
    assert np.isnan(locked["value"])
    alone = fp.assess(model, foreign)
    assert alone.estimate is None
    assert alone.calls["call"].isna().all()
    assert alone.comparisons["auc"].to_dict() == {"locked": locked["auc"]}


def test_adapted_row_equals_the_adapted_model(model, foreign, assessment):
    adapted = model.adapted(foreign.expression)
    assert assessment.calls["call"].tolist() == adapted.predict(foreign).tolist()
    expected = compute_auc(foreign, adapted.predict_proba(foreign)[:, 1])
    assert assessment.comparisons.loc["adapted", "auc"] == pytest.approx(expected)


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_adaptation_ignores_the_outcomes(model, foreign, assessment, seed):
    shuffled = attrs.evolve(foreign, labels=np.random.default_rng(seed).permutation(foreign.labels))
    calls = fp.assess(model, shuffled, adapt=True).calls
    pd.testing.assert_series_equal(calls["probability"], assessment.calls["probability"])


def test_weighted_signature_is_neither_refitted_nor_reversed(foreign, assessment):
    table = assessment.comparisons
    expected = compute_auc(foreign, foreign.expression[list(WEIGHTS)] @ pd.Series(WEIGHTS))
    assert table.loc["published", "auc"] == pytest.approx(expected)
    assert table.loc["reversed", "auc"] == pytest.approx(1 - expected)
    row = table.loc["reversed"]
    assert row["auc_difference"] == pytest.approx(table.loc["adapted", "auc"] - row["auc"])
    assert 0 < row["auc_low"] < row["auc_difference"] < row["auc_high"]
    assert table.loc["listed", "auc"] > 0.75


def test_score_adds_to_uninformative_covariates(assessment):
    assert assessment.comparisons.loc["covariates", "auc"] < 0.65
    assert assessment.added_value.low > 0


def test_subgroups_equal_the_metrics_of_their_samples(foreign, assessment):
    rows = assessment.subgroups.query("model == 'adapted' and metric == 'sensitivity'")
    calls = assessment.calls[(foreign.samples["sex"] == "F") & (foreign.labels == "tumour")]
    assert rows["subgroup"].str[:5].tolist() == ["sex =", "sex =", "age <", "age >"]
    assert rows["value"].iloc[0] == pytest.approx((calls["call"] == "tumour").mean())
    assert rows["n"].sum() == 2 * len(foreign.labels)


def test_gene_table_keeps_absent_genes(model, foreign):
    absent = model.genes_[-1]
    cohort = attrs.evolve(foreign, expression=foreign.expression.drop(columns=absent))
    assessment = fp.assess(model, cohort, adapt=True)
    genes = assessment.genes
    assert genes.index.tolist() == model.genes_
    assert genes.index[~genes["present"]].tolist() == [absent]
    assert genes.loc[absent, "weight"] == 0
    assert absent in str(assessment)
    values = foreign.expression[model.genes_[0]].groupby(foreign.labels)
    expected = values.mean().diff().iloc[1] / np.sqrt(values.var().mean())
    assert genes.loc[model.genes_[0], "cohort_effect"] == pytest.approx(expected, abs=0.2)
    assert genes.loc[model.genes_[0], "training_effect"] / expected > 0.5


def test_calibration_slope_and_intercept_equal_logistic_regression(model):
    data = simulate(2, (90, 40))
    assessment, y = fp.assess(model, data), data.labels == "tumour"
    log_odds, metrics = logit(model.predict_proba(data)[:, 1]), assessment.metrics["value"]
    fit = LogisticRegression(alpha=1e-9, tol=1e-10).fit(log_odds[:, None], y)
    assert metrics["calibration_slope"] == pytest.approx(fit.coef_.item(), abs=1e-3)
    assert expit(log_odds + metrics["calibration_intercept"]).mean() == pytest.approx(y.mean())


def test_prevalence_changes_predictive_values_and_no_call(model):
    data = simulate(2)
    plain, rare = fp.assess(model, data), fp.assess(model, data, prevalence=0.02)
    assert rare.calls["call"].equals(plain.calls["call"])
    sensitivity, specificity = plain.metrics.loc[["sensitivity", "specificity"], "value"]
    expected = 0.02 * sensitivity / (0.02 * sensitivity + 0.98 * (1 - specificity))
    assert rare.metrics.loc["ppv", "value"] == pytest.approx(expected)


@pytest.mark.parametrize("form", ["dict", "pooled"])
def test_each_cohort_is_adapted_separately_and_pooled(model, foreign, form, tmp_path):
    cohorts = {"a": foreign, "b": simulate(3, (40, 20), batch_sd=1.5)}
    data = cohorts if form == "dict" else fp.pool(cohorts)
    combined = fp.assess(model, data, adapt=True, signatures={"x": WEIGHTS}, subgroups="sex")
    alone = {name: fp.assess(model, cohort, adapt=True) for name, cohort in cohorts.items()}
    expected = {name: part.estimate.value for name, part in alone.items()}
    assert combined.cohorts["value"].to_dict() == pytest.approx(expected)
    aucs = [part.estimate.auc for part in alone.values()]
    assert min(aucs) <= combined.comparisons.loc["adapted", "auc"] <= max(aucs)
    assert combined.comparisons.loc["x", ["auc_low", "auc_high"]].notna().all()
    combined.write(tmp_path / "out")
    assert "adapted: pooled" in (tmp_path / "out/figures/forest.svg").read_text()


def test_pooled_estimate_follows_dersimonian_and_laird():
    values, errors = np.array([0.1, 0.5, 0.9]), np.array([0.1, 0.1, 0.2])
    pooled = pool_intervals(values, values - 1.959964 * errors, values + 1.959964 * errors)
    # Weights 100, 100 and 25 give Q = 16 and a variance between cohorts of 14 / (400 / 3).
    assert pooled.heterogeneity == pytest.approx(14 / 16)
    assert pooled.value == pytest.approx(np.average(values, weights=1 / (errors**2 + 0.105)))


def test_rejected_adaptation_leaves_the_locked_result(model):
    assessment = fp.assess(model, simulate(4, (2, 1)), adapt=True)
    assert assessment.comparisons.index.tolist() == ["locked"]
    assert "There is no adapted model" in str(assessment)


def test_unlabelled_foreign_cohort_is_rejected(model, foreign):
    with pytest.raises(fp.DataError, match="Adapt it"):
        fp.assess(model, fp.Dataset(foreign.expression))


def test_cohort_without_one_class_is_compared_with_covariates():
    model = factories.build_study(n_genes=12).run(simulate(0, (25, 25, 25))).model
    table = fp.assess(model, simulate(5), covariates="age").comparisons
    assert table.loc["genes and covariates", "auc"] > 0.75 > table.loc["covariates", "auc"]


@pytest.mark.parametrize("outcome", ["survival", "regression"])
def test_other_outcomes_are_validated_and_written(outcome, tmp_path):
    model = factories.build_study(n_genes=3).run(simulate_cohort(outcome, 300)).model
    cohorts = [simulate_cohort(outcome, seed=seed) for seed in (1, 2)]
    signatures = {"true": {"g0": 1, "g1": 1, "g2": -1}, "reversed": {"g0": -1, "g1": -1, "g2": 1}}
    for index, data in enumerate([cohorts[0], cohorts]):
        assessment = fp.assess(model, data, adapt=True, signatures=signatures, covariates="age")
        values = assessment.comparisons[assessment.discrimination]
        assert values[["locked", "adapted", "true"]].min() > 0.75
        assert values["reversed"] < 0.25
        metrics = pd.read_table(assessment.write(tmp_path / str(index)) / "metrics.tsv")
        assert {"calibration_slope", "calibration_intercept"} < set(metrics["metric"])


def test_output_directory_has_the_tables_of_the_assessment(assessment, tmp_path):
    directory = assessment.write(tmp_path / "out")
    pd.testing.assert_frame_equal(pd.read_table(directory / "metrics.tsv"), assessment.metric_table)
    assert pd.read_table(directory / "calls.tsv")["call"].tolist() == list(assessment.calls["call"])
    checklist = pd.read_table(directory / "tripod-checklist.tsv").set_index("item")["status"]
    assert checklist[[17, 23]].tolist() == ["to add", "supplied"]
    page = (directory / "report.html").read_text()
    assert f"saved model of {len(assessment.genes)} genes" in page
    assert "Adapted to 60 samples" in page
    assert fp.load(directory / "adapted.fzp").adaptation_.n_samples == 60
    with pytest.raises(fp.SettingError):
        assessment.write(directory)


def test_command_scores_locked_and_adapted_model(model, foreign, assessment, command, tmp_path):
    fp.save(model, "model.fzp")
    Path("published.csv").write_text("".join(f"{gene},{w}\n" for gene, w in WEIGHTS.items()))
    arguments = factories.write_files(tmp_path / "cohort", foreign)
    run = command("assess", "model.fzp", *arguments, "--signatures", "published.csv")
    assert run.exit_code == 0, run.output
    table = pd.read_table("fuzzyplug-validation/comparisons.tsv", index_col=0)["auc"]
    expected = assessment.comparisons.loc[["locked", "adapted", "published"], "auc"]
    assert table.to_dict() == pytest.approx(expected.to_dict())
    assert "--samples" in command("assess", "model.fzp", arguments[0]).output
    assert "--adapt" in command("predict", "model.fzp", *arguments).output

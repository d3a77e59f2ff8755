"""An operating point, probabilities, and comparisons on the same folds."""

import json

import numpy as np
import pytest

import fuzzyplug as fp
from tests import factories


def simulate_clinical_dataset(seed=0, n=100, effect_size=1.0):
    data = factories.simulate_dataset((n, n), 60, effect_size=effect_size, seed=seed)
    rng, is_case = np.random.default_rng(seed + 50), (data.labels == "tumour").to_numpy()
    data.samples["Age"] = np.where(
        rng.random(2 * n) < 0.1, np.nan, rng.normal(60 + 10 * is_case, 8)
    )
    data.samples["site"] = rng.choice(np.array(["x", "y", None]), 2 * n)
    return data


@pytest.mark.parametrize(
    ("target", "label"), [("sensitivity", "normal"), ("specificity", "tumour")]
)
def test_saved_threshold_reaches_target_on_new_patients(target, label, tmp_path):
    result = factories.build_study(n_genes=4, positive="Normal", **{target: 0.95}).run(
        simulate_clinical_dataset()
    )
    fp.save(result.model, tmp_path / "model.fzp")
    new = simulate_clinical_dataset(1, 1000)
    calls = fp.load(tmp_path / "model.fzp").predict(new)
    assert (calls == label)[new.labels == label].mean() == pytest.approx(0.95, abs=0.04)
    assert result.metrics.loc[target, "value"] == pytest.approx(0.95, abs=0.04)
    assert result.samples["probability"].equals(result.samples["probability_normal"])


def test_prevalence_changes_probabilities_but_not_calls():
    data = simulate_clinical_dataset()
    default, low_prevalence = (
        factories.build_study(positive="tumour", prevalence=p).run(data) for p in (None, 0.05)
    )
    assert low_prevalence.metrics.loc["ppv", "value"] < 0.4 < default.metrics.loc["ppv", "value"]
    assert low_prevalence.model.predict_proba(data)[:, 1].mean() < 0.3
    np.testing.assert_array_equal(low_prevalence.model.predict(data), default.model.predict(data))


def test_sample_table_has_scores_probabilities_and_folds():
    samples = (
        fp.Study(n_genes=4, baselines=False).run(factories.simulate_dataset((10, 10, 10))).samples
    )
    probabilities = samples.filter(like="probability_")
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_allclose(samples["probability"], probabilities.max(axis=1))
    assert samples.filter(like="score_").shape == (30, 3)
    assert (samples["folds"].str.split().map(len) == 3).all()


@pytest.mark.parametrize("names", [("normal", "cancer"), ("cancer", "healthy")])
def test_default_positive_class_is_not_the_control(names):
    assert (
        factories.build_study().run(factories.simulate_dataset(names=names)).estimate.positive
        == "cancer"
    )


def test_baselines_are_scored_on_same_folds():
    signatures = {"good": ["g0", "g1", "g2", "g3", "absent"], "poor": ["g20", "g21"]}
    study = factories.build_study(
        n_genes=4, baselines=True, signatures=signatures, covariates=["age", "site"]
    )
    result = study.run(simulate_clinical_dataset(effect_size=2))
    table = result.comparisons
    assert table.index[2:].tolist() == [
        "short rules",
        *signatures,
        "covariates",
        "genes and covariates",
    ]
    np.testing.assert_allclose(
        table["difference"], result.estimate.value - table["value"], atol=1e-9
    )
    assert table.loc["good", "low"] < 0 < table.loc["poor", "low"]
    assert table.loc["covariates", "value"] > 0.62
    assert result.added_value.low > 0
    assert any("without 1 gene of its 5" in note for note in result.notes)
    assert result.short_rules.rules_.n_conditions <= 10


def test_noise_genes_add_no_value_to_covariate():
    added = (
        factories.build_study(n_genes=30, covariates="Age")
        .run(simulate_clinical_dataset(effect_size=0))
        .added_value
    )
    assert added.low < 0 < added.high + 0.02


def test_compare_accepts_pipeline_indices_and_masks():
    result = factories.build_study(filter=["t", lambda X, y: -X.var(axis=0)], n_genes=4).run(
        simulate_clinical_dataset(effect_size=2)
    )
    assert result.compare(0, 1).low > 0
    assert result.compare(result.scores["filter"] != "t", 0).high < 0


def test_rule_table_has_out_of_fold_counts():
    result = factories.build_study(n_genes=4).run(simulate_clinical_dataset())
    record = result.rules.to_frame().query("rule > 0").groupby("rule")[["decided", "right"]].first()
    samples = result.samples.query("rule > 0")
    assert (
        record.query("decided > 0")["decided"].to_dict() == samples["rule"].value_counts().to_dict()
    )
    assert record["right"].sum() == (samples["call"] == samples["class"]).sum()


def test_run_command_accepts_study_settings_as_options(command, tmp_path):
    arguments = [
        *factories.write_files(tmp_path, simulate_clinical_dataset(n=30)),
        "--validator",
        "kfold(n_splits=3,n_repeats=1)",
    ]
    arguments += [
        "--positive",
        "tumour",
        "--specificity",
        0.9,
        "--prevalence",
        0.1,
        "--metric",
        "auc",
    ]
    arguments += ["--covariates", "Age,site", "--signatures", "known=g0,g2", "--genes", 4]
    arguments += ["--force", "g9", "--exclude", "g1", "--reference-genes", "g40,g41", "--json"]
    document = json.loads(command("run", *arguments).stdout)
    assert (document["estimate"]["metric"], document["reference_genes"]) == ("auc", ["g40", "g41"])
    assert {"known", "covariates"} < document["comparisons"].keys()
    rerun = command("run", *arguments[:5], "--study", "fuzzyplug-results/study.toml", "--json")
    assert json.loads(rerun.stdout) == document

"""Nothing learned from a test sample reaches its own prediction."""

import json

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

import fuzzyplug as fp
from tests import factories


class TwoSplits:
    def split(self, X, y, groups=None):
        for test in ([0, 1, len(y) - 2, len(y) - 1], [2, len(y) - 3]):
            yield np.setdiff1d(np.arange(len(y)), test), np.array(test)


def test_random_labels_score_chance():
    results = [
        factories.build_study().run(
            factories.simulate_dataset((15, 15), 1000, effect_size=0, seed=s)
        )
        for s in range(40)
    ]
    assert np.mean([result.estimate.value for result in results]) == pytest.approx(0.5, abs=0.05)
    assert np.mean([result.estimate.auc for result in results]) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("normalize", ["auto", "panel", "dudoit", StandardScaler()], ids=str)
def test_held_out_sample_does_not_affect_other_scores_in_its_fold(normalize):
    X, y = factories.simulate_matrix(n_genes=300, effect_size=1)
    X = 2 ** (2 * X - 7)
    X[np.random.default_rng(0).random(X.shape) < 0.03] = np.nan
    study = factories.build_study(
        normalize=normalize,
        impute=["auto", "knn", "floor"],
        redundancy=["residual", "cosine"],
        classifier=["fuzzy-svm", "svm"],
        validator=TwoSplits(),
    )
    before = study.run(fp.Dataset(X, y)).out_of_fold.scores
    X[0], y[0] = 50 * X[0] * np.random.default_rng(1).lognormal(0, 0.5, 300), 1
    after = study.run(fp.Dataset(X, y)).out_of_fold.scores
    np.testing.assert_array_equal(after[:, 1:4], before[:, 1:4])
    assert not np.allclose(after[:, 0], before[:, 0])


@pytest.mark.parametrize("kind", ["identical", "grouped", "undeclared"])
def test_replicates_stay_in_one_fold(kind):
    X, y = factories.simulate_matrix(n_genes=200, effect_size=0)
    X, y = np.tile(X, (2, 1)), np.tile(y, 2)
    if kind != "identical":
        X += np.random.default_rng(1).normal(0, 0.01, X.shape)
    data = fp.Dataset(X, y, np.tile(range(24), 2) if kind == "grouped" else None)
    study = factories.build_study(n_genes="all", classifier={"name": "knn", "n_neighbors": 1})
    assert study.run(data).estimate.value < 0.75
    if kind != "identical":  # positive control: without grouping, replicates leak
        assert attrs.evolve(study, use_groups=False).run(data).estimate.value > 0.75


def test_patient_column_groups_samples_by_default(command, tmp_path):
    X, y = factories.simulate_matrix(n_genes=200, effect_size=0)
    X = np.tile(X, (2, 1)) + np.random.default_rng(1).normal(0, 0.01, (48, 200))
    sheet = pd.DataFrame({"Patient ID": [f"p{i % 24}" for i in range(48)]})
    data = fp.Dataset(pd.DataFrame(X).add_prefix("g").add_prefix("s", axis=0), np.tile(y, 2))
    data = attrs.evolve(data, samples=sheet.set_axis(data.expression.index))
    arguments = [
        "run",
        *factories.write_files(tmp_path, data),
        "--genes",
        "all",
        "--json",
        "--no-baselines",
    ]
    arguments += ["--classifier", "knn(n_neighbors=1)"]
    kept, split = (
        json.loads(command(*arguments, *options).stdout) for options in ([], ["--no-groups"])
    )
    assert kept["estimate"]["value"] < 0.75 < split["estimate"]["value"]
    assert any("same 'Patient ID'" in note for note in kept["notes"])


def test_study_rejects_validator_with_overlapping_splits():
    class OverlappingSplitter:
        def split(self, X, y, groups=None):
            yield np.arange(len(y)), np.array([0, 20])

    with pytest.raises(fp.PluginError, match="among the training samples: s0, s20"):
        factories.build_study(validator=OverlappingSplitter).run(factories.simulate_dataset())


def build_holdout_study(**settings):
    return factories.build_study(validator={"name": "holdout", "column": "split"}, **settings)


def test_holdout_samples_affect_neither_selection_nor_model():
    data = factories.simulate_dataset((24, 24), 100, effect_size=1.5)
    is_test = np.arange(48) % 3 == 0
    data.samples["split"] = np.where(is_test, "test", "train")
    study = build_holdout_study(n_genes=[2, 5, 20], positive="tumour", sensitivity=0.8)
    result = study.run(data)
    flipped = data.labels.mask(is_test, data.labels.map({"normal": "tumour", "tumour": "normal"}))
    other = study.run(attrs.evolve(data, labels=flipped))
    assert other.scores.equals(result.scores)
    assert (other.model.genes_, other.model.decision_) == (
        result.model.genes_,
        result.model.decision_,
    )
    assert other.estimate.value == pytest.approx(1 - result.estimate.value)
    # The estimate belongs to the returned model.
    assert fp.assess(result.model, data).estimate.value == pytest.approx(result.estimate.value)
    assert (
        result.samples["call"].tolist() == result.model.predict(data.expression[is_test]).tolist()
    )


@pytest.mark.parametrize("n_genes", [40, 400])
def test_panel_normalization_removes_library_size(n_genes):
    values = []
    for seed in range(3):
        X, y = factories.simulate_matrix((20, 20), n_genes, effect_size=0, seed=seed)
        counts = np.random.default_rng(seed).poisson(2**X * np.where(y, 0.5, 1)[:, None])
        study = factories.build_study(normalize=["panel", "none"], n_genes=10)
        values.append(study.run(fp.Dataset(counts, y)).scores["balanced_accuracy"])
    normalized, unnormalized = np.mean(values, axis=0)
    assert normalized < 0.65 < 0.85 < unnormalized


def test_leave_one_batch_out_keeps_patients_together():
    data = factories.simulate_dataset((40, 40), effect_size=8)
    data.samples["patient"] = [f"p{i // 2}" for i in range(80)]
    batches = pd.Series(np.where(np.arange(80) % 8 < 3, "A", "B"), data.labels.index, name="batch")
    training_sizes = []

    def record_size(X, y):
        training_sizes.append(len(X))
        return X.std(axis=0)

    result = factories.build_study(validator="loo", filter=record_size).run(
        attrs.evolve(data, groups=batches)
    )
    assert training_sizes[:2] == [40, 20]  # without the other samples of the tested patients
    assert result.estimate.low > 0.8
    assert result.cohorts["n"].to_dict() == {"A": 30, "B": 50}


def test_holdout_drops_training_replicates_of_test_samples():
    data = factories.simulate_dataset((12, 12), 200)
    data.expression.iloc[1] = data.expression.iloc[0] + np.linspace(0, 0.01, 200)
    data.samples["split"] = np.where(np.arange(24) % 3 == 0, "test", "train")
    assert build_holdout_study().run(data).notes[-1].endswith("held-out sample: s1.")
    with pytest.raises(fp.PluginError, match="on both sides"):
        build_holdout_study().run(attrs.evolve(data, groups=np.arange(24) // 2))


def test_holdout_summary_counts_only_training_samples():
    data = factories.simulate_dataset((15, 15), 200)
    X = data.expression.copy()
    X.iloc[1] = X.iloc[0] + np.random.default_rng(0).normal(0, 0.05, 200)
    sheet = data.samples.assign(split=["test", "train", "train"] * 10)
    study = factories.build_study(validator={"name": "holdout", "column": "split"})
    summary = str(study.run(fp.Dataset(X, data.labels, samples=sheet)))
    assert "on the 19 training samples" in " ".join(summary.split())

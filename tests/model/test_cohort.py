"""Prediction and assessment of cohorts on other scales, with failed or repeated samples."""

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import scale

import fuzzyplug as fp
from tests import factories

FROM_LOGS = {
    "shifted": lambda X: X - 1,
    "unlogged": lambda X: 2**X,
    "log10": lambda X: X * np.log10(2),
    "natural log": lambda X: X * np.log(2),
    "z-scores": scale,
    "centred genes": lambda X: X - X.mean(axis=0),
}
FROM_RAW = {
    "logged": lambda X: np.log2(np.maximum(X, 1)),
    "rescaled": lambda X: X / 5,
    "z-scores": scale,
}


LOADING_TRANSFORMS = {"shifted", "rescaled"}  # normalization removes these


def assert_rejects_scale(model, X):
    with pytest.raises(fp.DataError, match="another scale"):
        model.predict(X)


@pytest.mark.parametrize("normalize", ["auto", "panel"])
@pytest.mark.parametrize("is_raw", [False, True])
def test_predict_accepts_loading_changes_and_rejects_other_scales(normalize, is_raw):
    (X, y), (new, _) = (
        factories.simulate_matrix((30, 10), 500, markers=5, seed=seed) for seed in (0, 1)
    )
    X, new, transforms = (2**X, 2**new, FROM_RAW) if is_raw else (X, new, FROM_LOGS)
    model = fp.SignatureClassifier(normalize, n_genes=10).fit(X, y)
    [loading] = transforms.keys() & LOADING_TRANSFORMS
    np.testing.assert_array_equal(model.predict(transforms[loading](new)), model.predict(new))
    for name in sorted(transforms.keys() - LOADING_TRANSFORMS):
        assert_rejects_scale(model, transforms[name](new))


@pytest.mark.parametrize(
    ("name", "transforms", "accepted"),
    [
        ("leukemia", FROM_RAW, {"rescaled"}),
        # These log ratios are near 0, so a factor of 0.69 changes under a tenth of the calls.
        ("khan", FROM_LOGS, {"shifted", "natural log"}),
    ],
)
def test_predict_rejects_real_test_samples_on_other_scales(real, name, transforms, accepted):
    data = real(name)
    X, y, train = data.expression.to_numpy(), data.labels, data.samples["split"] == "train"
    model = fp.SignatureClassifier().fit(X[train], y[train])
    expected = model.predict(X[~train])
    for key in accepted:
        assert model.score(transforms[key](X[~train]), expected) >= 0.9
    for key in transforms.keys() - accepted:
        assert_rejects_scale(model, transforms[key](X[~train]))
    single_calls = [model.predict(x[None])[0] for x in X[~train]]
    assert np.mean(single_calls == y[~train]) > 0.9


def simulate_counts(seed):
    level = np.random.default_rng(9).normal(0, 2, 500)
    X, y = factories.simulate_matrix((15, 15), 500, markers=5, seed=seed)
    return np.random.default_rng(seed).poisson(2 ** (X + level - 4)) * (level > -3), y


def test_count_model_accepts_cpm_and_rejects_tpm_and_fpkm():
    model, (new, y_new) = (
        fp.SignatureClassifier(n_genes=10).fit(*simulate_counts(0)),
        simulate_counts(1),
    )
    assert model.score(1e6 * new / new.sum(axis=1, keepdims=True), y_new) == 1
    fpkm = new / np.random.default_rng(0).lognormal(0, 0.7, 500)
    for values in (fpkm, 1e6 * fpkm / fpkm.sum(axis=1, keepdims=True)):
        with pytest.raises(fp.DataError, match=r"model\.adapted"):
            model.predict(values)


def test_blank_or_logged_sample_gets_no_call_and_is_excluded_from_training():
    model, (new, y_new) = (
        fp.SignatureClassifier(n_genes=10).fit(*simulate_counts(0)),
        simulate_counts(1),
    )
    new = np.vstack([0 * new[0], np.log2(new[1] + 1), new[2:]])
    assert model.calls(new)["call"].isna().tolist() == [True, True] + [False] * 28
    result = factories.build_study().run(fp.Dataset(new, y_new))
    assert result.samples.index.tolist() == list(range(2, 30))
    assert sum("Excluded" in note for note in result.notes) == 2


@pytest.mark.parametrize(("training_suffix", "new_suffix"), [("", ".4"), (".3", ".4"), (".3", "")])
def test_class_scores_ignore_ensembl_versions(training_suffix, new_suffix):
    data = factories.simulate_dataset()
    old, new = (
        data.expression.set_axis([f"ENSG{k:011}{version}" for k in range(30)], axis=1)
        for version in (training_suffix, new_suffix)
    )
    model = fp.SignatureClassifier(n_genes=3).fit(old, data.labels)
    np.testing.assert_array_equal(model.class_scores(new), model.class_scores(old))


def test_estimate_uncalled_fraction_matches_model_calls():
    data, new = (
        factories.simulate_dataset((100, 100), effect_size=6, markers=5, seed=seed)
        for seed in (0, 1)
    )
    X, other = (
        cohort.expression.mask(np.random.default_rng(seed).random((200, 30)) < 0.3)
        for seed, cohort in enumerate([data, new])
    )
    result = factories.build_study(n_genes=5).run(fp.Dataset(X, data.labels))
    without_call = result.model.calls(other)["call"].isna().mean()
    assert without_call > 0.3
    assert result.estimate.uncalled == pytest.approx(without_call, abs=0.12)


def test_study_uses_proteins_detected_in_one_class():
    data = factories.simulate_dataset((15, 15), 200, effect_size=0)
    data.expression.iloc[:15, :10] = np.nan
    result = fp.Study(baselines=False, validator=factories.ONE_ROUND).run(data)
    assert (result.estimate.value, result.estimate.uncalled) == (1, 0)
    assert result.model.calls(data)["call"].tolist() == data.labels.tolist()


def test_assess_resamples_patients_and_uses_study_metric():
    model = (
        factories.build_study(metric="accuracy")
        .run(factories.simulate_dataset(n_genes=200, effect_size=1.5))
        .model
    )
    new = factories.simulate_dataset((10, 10), 200, effect_size=1.5, seed=1)
    noise = np.random.default_rng(0).normal(0, 0.02, (100, 200))
    copies = pd.concat([new.expression] * 5, ignore_index=True) + noise
    once, repeated = (
        fp.assess(model, cohort).estimate
        for cohort in (new, fp.Dataset(copies, np.tile(new.labels, 5)))
    )
    assert repeated.metric == "accuracy"
    assert repeated.high - repeated.low == pytest.approx(once.high - once.low, abs=0.06)


def test_assess_excludes_training_samples():
    data, new = (
        factories.simulate_dataset(effect_size=1),
        factories.simulate_dataset(effect_size=1, seed=1),
    )
    model = factories.build_study().run(data).model
    X = pd.concat([data.expression, new.expression], ignore_index=True)
    combined = fp.assess(model, fp.Dataset(X, [*data.labels, *new.labels]))
    assert combined.estimate == fp.assess(model, new).estimate
    assert "not scored: 24 of 48" in combined.cautions[0]


def test_selection_penalizes_panel_without_calls():
    data = factories.simulate_dataset((20, 20), 100, effect_size=10, markers=15)
    X = data.expression.mask(np.random.default_rng(0).random((40, 100)) < 0.1)
    result = factories.build_study(n_genes=[2, 20]).run(fp.Dataset(X, data.labels))
    assert (result.scores["accuracy"].tolist(), len(result.panel)) == ([1, 1], 20)


def test_log_ratio_model_withholds_calls_for_raw_ratios():
    (X, y), (new, _) = (
        factories.simulate_matrix((20, 20), 500, markers=5, seed=seed) for seed in (0, 1)
    )
    baseline = 0.7 * X.mean(axis=0) + 0.3 * X.mean()
    model, new = fp.SignatureClassifier(n_genes=10).fit(X - baseline, y), new - baseline
    new[:3] = 2 ** new[:3]
    new[3:6] += 5  # positive too, but only by their loading
    assert model.calls(new)["call"].isna().tolist() == [True] * 3 + [False] * 37


@pytest.mark.parametrize("transform", [scale, FROM_LOGS["centred genes"]])
def test_predict_names_centring_as_cause(transform):
    model, (new, _) = (
        fp.SignatureClassifier(n_genes=10).fit(*simulate_counts(0)),
        simulate_counts(1),
    )
    with pytest.raises(fp.DataError, match="centred or z-scored"):
        model.predict(transform(new.astype(float)))


def test_assess_excludes_replicates_of_training_samples():
    old, new = (factories.simulate_dataset(n_genes=200, seed=seed) for seed in (0, 1))
    model = fp.SignatureClassifier(n_genes=5).fit(old.expression, old.labels)
    replicates = old.expression + np.random.default_rng(2).normal(0, 0.05, old.expression.shape)
    X = pd.concat([old.expression, replicates, new.expression], ignore_index=True)
    cohort = fp.Dataset(X, np.tile(old.labels, 3))
    assert "24 of 24 correct" in fp.assess(model, cohort).verdict()[0]
    assert "48 of 48 correct" in fp.assess(model, cohort, use_groups=False).verdict()[0]

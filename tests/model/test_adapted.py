"""Adaptation of a model to another platform, and studies of pooled cohorts."""

import json
from contextlib import suppress
from itertools import permutations

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fuzzyplug as fp
from tests import factories

TRANSFORMS = {
    "log10 ratios": (lambda X: 0.3 * (X - 8), None),
    "counts": (lambda X: (2 ** (X + 2)).round(), None),
    "Ct values": (lambda X: 36 - X, "ct"),
}


def simulate_platform(seed, sizes=(30, 30), transform=lambda X: X):
    """Return a cohort with a random offset for each gene."""
    data = factories.simulate_dataset(sizes, 300, effect_size=2, markers=15, seed=seed)
    X = transform(data.expression + np.random.default_rng(seed).normal(0, 1.5, 300))
    return fp.Dataset(X.add_prefix(f"c{seed}", axis=0), data.labels.to_numpy())


@pytest.fixture(scope="module")
def model():
    return factories.build_study(n_genes=12).run(simulate_platform(0)).model


@pytest.mark.parametrize("sizes", [(30, 30), (8, 46)])
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_predict_rejects_external_cohort_until_adapted(model, transform, sizes):
    cohort = simulate_platform(1, sizes, TRANSFORMS[transform][0])
    with pytest.raises(fp.DataError, match=r"model\.adapted"):
        model.predict(cohort)
    adapted = model.adapted(cohort, scale=TRANSFORMS[transform][1])
    assert fp.assess(adapted, cohort).estimate.value > 0.93
    assert f"normal {sizes[0] / sum(sizes):.0%}"[:-2] in adapted.notes_[0]


def test_adaptation_record_lists_every_panel_gene_and_round_trips(model, tmp_path):
    cohort, (absent, empty, negated) = simulate_platform(1), model.genes_[-3:]
    X = cohort.expression.drop(columns=[absent, *model.substitutes_[absent]])
    X[empty], X[negated] = np.nan, 16 - X[negated]
    adapted = model.adapted(X, cohort.labels[::10])
    record = adapted.adaptation_
    assert model.adaptation_ is None
    assert record.genes.index.tolist() == adapted.genes_ == model.genes_
    assert record.genes["status"].tolist() == ["used"] * 9 + ["absent", "absent", "no signal"]
    assert (record.genes["weight"] > 0).tolist() == [True] * 9 + [False] * 3
    assert (record.sample_ids, record.bridging_ids) == (tuple(X.index), tuple(X.index[::10]))
    assert "3 of the 12 panel genes got a weight of 0" in " ".join(adapted.notes_)
    fp.save(adapted, tmp_path / "adapted.fzp")
    loaded = fp.load(tmp_path / "adapted.fzp").adaptation_
    pd.testing.assert_frame_equal(loaded.genes, record.genes)
    assert (loaded.describe(), loaded.sample_ids) == (record.describe(), ())


def test_adapted_ignores_dataset_labels(model):
    cohort = simulate_platform(1)
    unlabelled, mislabelled = (
        attrs.evolve(cohort, labels=item) for item in (None, cohort.labels[::-1].values)
    )
    np.testing.assert_array_equal(
        *(model.adapted(item).class_scores(cohort) for item in (unlabelled, mislabelled))
    )


def test_adapted_model_round_trips_and_scores_single_samples(model, tmp_path):
    genes, (ct, scale) = model.genes_ + model.reference_genes_, TRANSFORMS["Ct values"]
    cohort = simulate_platform(1, (40, 40), ct)
    first, later = cohort.expression[genes][::2], cohort.expression[genes][1::2]
    fp.save(model.adapted(first, scale=scale), tmp_path / "adapted.fzp")
    adapted = fp.load(tmp_path / "adapted.fzp")
    alone = np.vstack([adapted.class_scores(later.loc[[sample]]) for sample in later.index])
    np.testing.assert_allclose(alone, adapted.class_scores(later))
    assert (adapted.predict(later) == cohort.labels[later.index]).mean() > 0.9
    # Its rules are in the new units.
    assert "Ct" in adapted.rules_.units
    np.testing.assert_allclose(adapted.rules_.scores(adapted.panel_values(later)), alone, atol=1e-9)


@pytest.mark.parametrize("sizes", [(0, 30), (2, 2)])
def test_adapted_requires_bridging_for_single_class_or_small_cohort(model, sizes):
    cohort = simulate_platform(1, (30, 30))
    rows = [*range(sizes[0]), *range(30, 30 + sizes[1])]
    subset = cohort.expression.iloc[rows]
    with pytest.raises(fp.DataError, match="labels="):
        model.adapted(subset)
    bridging = cohort.labels.iloc[[27, 28, 29, 58, 59]]
    combined = cohort.subset(subset.index.union(bridging.index))
    adapted = model.adapted(combined, bridging)
    assessment = fp.assess(adapted, cohort)
    assert assessment.estimate.value > 0.85
    assert assessment.estimate.confusion.to_numpy().sum() == 55


def test_adapted_preserves_threshold_margin(model):
    study = factories.build_study(n_genes=12, positive="tumour", sensitivity=0.99, prevalence=0.2)
    before = study.run(factories.simulate_dataset((30, 30), 300, effect_size=0.8, markers=15)).model
    after = before.adapted(simulate_platform(1))
    scores = np.outer(np.linspace(-3, 3, 601), [-1, 1])
    assert after.temperature_ != before.temperature_
    np.testing.assert_array_equal(*(item.decision_.predict(scores) for item in (before, after)))


def test_predict_command_adapts_bridges_and_saves(model, command, tmp_path):
    fp.save(model, tmp_path / "model.fzp")
    cohort = simulate_platform(1)
    cohort.samples["known"] = cohort.labels.where(np.arange(60) % 10 == 0)
    arguments = ["predict", "model.fzp", *factories.write_files(tmp_path / "new", cohort), "--json"]
    assert "--adapt" in command(*arguments).stderr
    output = json.loads(
        command(*arguments, "--adapt", "--bridge", "known", "--save", "new.fzp").stdout
    )
    assert output["estimate"]["value"] > 0.93
    assert any("Bridging samples, and so not scored: 6" in item for item in output["cautions"])
    reloaded_output = json.loads(command("predict", "new.fzp", *arguments[2:]).stdout)
    assert reloaded_output["calls"] == output["calls"]
    assert (tmp_path / "new-rules.tsv").exists()


def simulate_pool(**changes):
    transforms = [lambda X: X, TRANSFORMS["counts"][0], TRANSFORMS["log10 ratios"][0]]
    cohorts = {name: simulate_platform(k, (20, 20), transforms[k]) for k, name in enumerate("abc")}
    return fp.pool(cohorts | changes)


def test_pooled_study_holds_out_each_cohort():
    result = fp.Study(n_genes=[5, 20]).run(simulate_pool())
    assert (result.n_folds, result.validation.held_out_unit) == (3, "cohort")
    assert result.cohorts["value"].min() > 0.85
    assert result.cohorts.index.tolist() == ["a", "b", "c"]
    assert (
        fp.assess(result.model.adapted(simulate_platform(7)), simulate_platform(7)).estimate.value
        > 0.93
    )


def test_pooled_study_scores_ignore_held_out_labels():
    data, study = simulate_pool(), fp.Study(n_genes=5, baselines=False)
    labels = data.labels.copy()
    labels.iloc[:40] = np.random.default_rng(0).permutation(labels.iloc[:40])
    before, after = (
        study.run(item).out_of_fold for item in (data, attrs.evolve(data, labels=labels))
    )
    np.testing.assert_array_equal(before.scores[:, :40], after.scores[:, :40])


def test_pooled_study_excludes_batch_markers_of_single_class_cohort():
    result = fp.Study(n_genes=10, baselines=False).run(
        simulate_pool(d=simulate_platform(9, (0, 60)))
    )
    assert set(result.model.genes_) <= {f"g{k}" for k in range(30)}
    assert result.cohorts.index.tolist() == ["a", "b", "c"]
    assert any("never tested" in note for note in result.notes)


def test_run_command_pools_several_files(command, tmp_path):
    a, b = (
        factories.write_files(tmp_path / name, simulate_platform(k)) for k, name in enumerate("ab")
    )
    arguments = ["run", a[0], b[0], *a[1:3], *b[1:], "--genes", 10, "--json"]
    cohorts = pd.DataFrame(json.loads(command(*arguments).stdout)["cohorts"])
    assert (cohorts["cohort"].tolist(), cohorts["value"].min() > 0.9) == (["a", "b"], True)


def test_pooled_study_ignores_missingness_of_single_class_cohort():
    mixed, single = (
        factories.simulate_dataset(sizes, 300, effect_size=0, seed=sum(sizes))
        for sizes in [(20, 20), (0, 60)]
    )
    single.expression["g7"] = np.nan
    result = fp.Study(n_genes=10, baselines=False).run(fp.pool({"a": mixed, "b": single}))
    assert result.samples["cohort"].unique().tolist() == ["a"]
    assert result.estimate.low < 0.5
    assert "g7" not in result.model.genes_


def test_adapted_model_accepts_its_adaptation_cohort(real):
    train, test = (real(f"../transfer/aml_karyotype/{name}") for name in ("verhaak", "mile"))
    model = fp.SignatureClassifier(n_genes=10).fit(train.expression, train.labels)
    assert fp.assess(model.adapted(test), test).estimate.value > 0.9


def test_adapted_rejects_single_class_from_training_platform(real):
    data = real("prostate")
    model = fp.SignatureClassifier(n_genes=20).fit(data.expression[::2], data.labels[::2])
    others = data.expression[1::2]
    with pytest.raises(fp.DataError, match="labels="):
        model.adapted(others[model.predict(others) == "normal"])


def test_adapted_and_pool_errors_name_remedy(model):
    with pytest.raises(fp.DataError, match="one cohort at a time"):
        model.adapted(simulate_pool())
    with pytest.raises(fp.DataError, match="scale='ct'"):
        model.adapted(simulate_platform(1, transform=lambda X: X - X.mean() + 25))
    with pytest.raises(fp.DataError, match="shares no cohort with another class"):
        factories.build_study().run(
            fp.pool({"a": simulate_platform(0, (20, 0)), "b": simulate_platform(1, (0, 20))})
        )


@pytest.mark.parametrize("genes", ["all", "assay"])
def test_adapted_requires_scale_for_delta_ct_values(model, genes):
    cohort = factories.simulate_dataset((30, 30), 300, effect_size=2, markers=15, seed=1)
    X = cohort.expression + np.random.default_rng(0).normal(0, 1.5, 300)  # the training platform's
    X = X if genes == "all" else X[model.genes_ + model.reference_genes_]
    delta = (-X).add(X[model.reference_genes_].mean(axis=1), axis=0)
    with pytest.raises(fp.DataError, match="scale='ct' or scale='log'"):
        model.adapted(delta)
    assert (model.adapted(delta, scale="ct").predict(delta) == cohort.labels).mean() > 0.9
    with pytest.raises(fp.DataError, match="correlate negatively"):
        model.predict(delta[:1])


def test_adapted_rejects_contradictory_bridging_labels(model):
    cohort = simulate_platform(1)
    swapped = cohort.labels[::5].map({"normal": "tumour", "tumour": "normal"})
    with pytest.raises(fp.DataError, match="of the 12 bridging samples"):
        model.adapted(cohort, swapped)


def test_calls_checks_each_cohort_separately(model):
    combined = fp.pool(
        {"local": simulate_platform(0, (60, 60)), "external": simulate_platform(1, (6, 6))}
    )
    called = model.calls(combined)["call"].notna()
    assert called.tolist() == (combined.cohorts == "local").tolist()


@pytest.mark.parametrize("with_references", [True, False])
def test_adapted_requires_scale_for_relative_assay(model, with_references):
    cohort = simulate_platform(1)
    X = cohort.expression[model.genes_ + model.reference_genes_]
    delta = (-X).add(X[model.reference_genes_].mean(axis=1), axis=0)
    delta -= delta[:5].mean()  # delta-delta Ct, which removes the gene means
    with pytest.raises(fp.DataError, match="relative to their reference genes"):
        model.adapted(delta if with_references else delta[model.genes_])


@pytest.mark.parametrize(
    ("transform", "scale"), [(lambda X: 36 - X, "ct"), (lambda X: 16 + X, "log")]
)
def test_adapted_infers_ct_or_log_scale_from_gene_means(model, transform, scale):
    primers = np.random.default_rng(5).normal(0, 0.5, 300)
    cohort = simulate_platform(0, (31, 29), lambda X: transform(X + primers))
    assay = cohort.expression[model.genes_ + model.reference_genes_]
    adapted = model.adapted(assay)
    assert adapted.model_.scale == scale
    assert (adapted.predict(assay) == cohort.labels).mean() > 0.93


@settings(max_examples=8)
@given(st.integers(4, 7), st.floats(1, 2), st.integers(1, 100))
def test_adapted_separates_many_classes_on_noisy_platform(n_classes, noise_sd, seed):
    (X, y), (new, y_new) = (
        factories.simulate_matrix((15,) * n_classes, 200, effect_size=6, markers=8, seed=value)
        for value in (0, seed)
    )
    rng = np.random.default_rng(seed)
    new = new + rng.normal(0, 1.5, 200) + rng.normal(0, noise_sd, new.shape)
    model = fp.SignatureClassifier(n_genes=5 * n_classes).fit(X, y)
    assert model.adapted(new).score(new, y_new) > 0.85


def test_adapted_rejects_panel_that_varies_along_another_axis(model):
    cohort, rng = simulate_platform(1), np.random.default_rng(0)
    X = cohort.expression.copy()
    effects = X[model.genes_].groupby(cohort.labels).mean().diff().iloc[1]
    loadings = np.sign(effects) * np.resize([1, -1], len(effects))
    X[model.genes_] += np.outer(rng.normal(0, 1.3, len(X)), loadings)
    with pytest.raises(fp.DataError, match=r"do not vary together.*labels="):
        model.adapted(X[model.genes_ + model.reference_genes_], scale="log")
    assert model.adapted(X).score(X, cohort.labels) > 0.8


def test_adapted_preserves_signal_of_co_regulated_panel():
    X, new = (factories.simulate_dataset((30, 30), 20, effect_size=0, seed=s) for s in (0, 1))
    is_tumour = np.repeat([0, 1], 30)[:, None]
    model = fp.SignatureClassifier(n_genes=2).fit(X.expression + 2 * is_tumour, X.labels)
    shifted = new.expression + 2 * is_tumour + np.random.default_rng(0).normal(0, 1, 20)
    assert model.adapted(shifted, scale="log").score(shifted, new.labels) > 0.95


def test_adapted_rarely_makes_confident_errors_in_single_class_cohorts(real):
    families = {
        "aml_karyotype": ("balgobind", "verhaak"),
        "glioma_grade": ("freije", "phillips", "sun"),
        "breast_er_panel": ("nki", "vdx"),
        "colorectal_msi": ("jorissen", "watanabe"),
    }
    pairs = [
        [real(f"../transfer/{family}/{name}") for name in pair]
        for family, names in families.items()
        for pair in permutations(names, 2)
    ]
    error_counts, n_samples = [], 0
    for train, test in pairs:
        genes = train.expression.columns.intersection(test.expression.columns)
        model = fp.SignatureClassifier(n_genes=20).fit(train.expression[genes], train.labels)
        for label, X in test.expression[genes].groupby(test.labels):
            n_samples += len(X)
            with suppress(fp.DataError):  # a rejected cohort has no wrong call
                calls = model.adapted(X).calls(X)
                error_counts.append(((calls["call"] != label) & (calls["probability"] > 0.9)).sum())
    assert sum(error_counts) <= 0.03 * n_samples

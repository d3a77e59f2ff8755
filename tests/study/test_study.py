import attrs
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import fuzzyplug as fp
from fuzzyplug.outcomes.classification.outcome import Classification
from fuzzyplug.results.panel import compute_stability
from fuzzyplug.study.settings import SHIPPED_STUDIES
from tests import factories, naive
from tests.benchmarks.synthetic import generate_weak_markers


def test_scores_equal_cross_val_predict_of_each_pipeline():
    data, folds = factories.simulate_dataset((14, 10, 9), 150, effect_size=2), StratifiedKFold(3)
    study = factories.build_study(
        redundancy=["none", "residual", "cosine"],
        filter=["t", "lda-rfe"],
        classifier=["fuzzy-svm", "knn"],
        validator=folds,
    )
    for row in study.run(data).scores.itertuples():
        stages = {s: getattr(row, s) for s in ("redundancy", "filter", "n_genes", "classifier")}
        calls = cross_val_predict(
            fp.SignatureClassifier(**stages), data.expression, data.labels, cv=folds
        )
        assert row.balanced_accuracy == pytest.approx(balanced_accuracy_score(data.labels, calls))


def test_shared_step_runs_once_per_fold():
    calls = []

    def build_counting_scorer(name):
        return lambda X, y: calls.append(name) or X.std(axis=0)

    study = factories.build_study(
        criterion=build_counting_scorer("criterion"),
        filter=[build_counting_scorer("a"), build_counting_scorer("b")],
        n_genes=range(1, 9),
        classifier=["knn", LogisticRegression()],
    )
    assert len(study.run(factories.simulate_dataset()).scores) == 32
    assert calls.count("criterion") == 3 + 1  # three folds, and the refit
    assert calls.count("a") + calls.count("b") == 2 * 3 + 1


def test_selection_breaks_ties_by_panel_size():
    result = factories.build_study(n_genes=[20, 3, 10]).run(
        factories.simulate_dataset(effect_size=20, markers=10)
    )
    assert (result.scores["balanced_accuracy"] == 1).all()
    assert len(result.model.genes_) == 3


def test_single_sample_class_is_rejected_before_fitting():
    with pytest.raises(fp.DataError, match=r"'x' \(1 sample\).*classes=\['normal', 'tumour'\]"):
        factories.build_study(filter=pytest.fail).run(factories.simulate_dataset((6, 6, 1)))


def test_unlabelled_samples_are_excluded_and_counted():
    data = factories.simulate_dataset()
    result = factories.build_study().run(fp.Dataset(data.expression, data.labels.iloc[2:]))
    assert len(result.samples) == 22
    assert "2 unlabelled" in str(result)


def test_study_tolerates_gene_constant_within_fold():
    data = factories.simulate_dataset()
    data.expression["g9"], data.expression["g8"] = np.eye(24)[0], 3.0
    filters = ["lda-rfe", "bw", "t", "wilcoxon", "snr", "svm-rfe"]
    result = factories.build_study(filter=filters, n_genes="all", baselines=True).run(data)
    assert result.scores["auc"].min() > 0.8
    assert "g8" not in result.model.genes_


def test_panel_reports_direction_and_frequency():
    result = factories.build_study(n_genes=2).run(
        factories.simulate_dataset(effect_size=10, markers=1)
    )
    panel = result.panel.sort_index()
    assert panel[["direction", "class"]].to_numpy().tolist() == [["up", "normal"], ["up", "tumour"]]
    assert panel["frequency"].tolist() == [1, 1]
    assert result.stability == 1


def test_stability_equals_nogueira_index():
    panels = [np.array(p) for p in ([0, 1, 2], [0, 1, 5], [0, 7, 8], [1, 2, 5])]
    assert compute_stability(panels, 20) == pytest.approx(
        naive.compute_nogueira_stability(panels, 20)
    )


def test_baselines_do_not_affect_selection():
    data = factories.simulate_dataset((20, 20), 400, effect_size=5, markers=1)
    without_baselines, result = (
        factories.build_study(baselines=flag).run(data) for flag in (False, True)
    )
    assert result.scores.equals(without_baselines.scores)
    linear_model, random_panels = result.baselines.values()
    assert min(result.estimate.value, linear_model) > 0.9 > random_panels


def test_progress_reports_each_fold():
    reports = []
    factories.build_study(permutations=1).run(
        factories.simulate_dataset(), progress=lambda *n: reports.append(n)
    )
    assert reports == [(done, 6) for done in range(7)]


def test_study_round_trips_through_toml(tmp_path):
    study = fp.Study(
        redundancy=["none", {"name": "cosine", "alpha": 0.9}],
        n_genes=[3, "all"],
        classifier={"name": "fuzzy-svm", "rules_per_class": None},
        seed=4,
        force=["g1"],
        signatures={"published list": ["g2", "g3"]},
        covariates=["age"],
        positive="tumour",
        specificity=0.8,
    )
    (tmp_path / "study.toml").write_text(study.to_toml())
    assert fp.Study.load(tmp_path / "study.toml") == study


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("seed = 2.9", "seed must be an integer"),
        ("n_genes = [2.5]", "n_genes must be a positive integer"),
        ('baselines = "false"', "baselines must be true or false"),
        ('filters = "t"', "Did you mean 'filter'"),
        ('impute = "atuo"', "Did you mean 'auto'"),
        ("sensitivity = 0.9", "positive="),
        ("seed = " + "[" * 5000 + "]" * 5000, "nests far too deeply"),
        ("filter = t", "line 1"),
        ("", "no settings"),
    ],
    ids=lambda text: text[:20],
)
def test_load_rejects_invalid_study_file(tmp_path, line, message):
    (tmp_path / "study.toml").write_text(line + "\n")
    with pytest.raises(fp.SettingError, match=message):
        fp.Study.load(tmp_path / "study.toml")


@pytest.mark.parametrize("name", sorted(file.name[:-5] for file in SHIPPED_STUDIES.iterdir()))
def test_shipped_study_runs_on_small_data(name):
    study = attrs.evolve(fp.Study.load(name), validator=factories.ONE_ROUND)
    result = study.run(factories.simulate_dataset((6, 6, 6), 8, effect_size=8))
    assert result.estimate.metric == "accuracy"
    assert result.scores["accuracy"].max() > 0.6


def test_study_file_of_release_0_1_0_keeps_panel_sizes(tmp_path):
    (tmp_path / "study.toml").write_text(
        'normalize = "auto"\nimpute = "mean"\nredundancy = "residual"\ncriterion = "mi"\n'
        'filter = "lda-rfe"\nn_genes = [2, 5, 10, 20, 30, 50, 150]\nclassifier = "fuzzy-svm"\n'
        'validator = "kfold"\nmetric = "balanced_accuracy"\nbaselines = true\npermutations = 0\n'
        "use_groups = true\nseed = 0\n"
    )
    result = fp.Study.load(tmp_path / "study.toml").run(factories.simulate_dataset((5, 5), 200))
    assert result.scores["n_genes"].tolist() == [2, 5, 10, 20, 30, 50, 150]


@pytest.mark.parametrize(("n_classes", "largest"), [(2, 120), (4, 240), (10, 480), (33, 960)])
def test_default_panel_size_limit_grows_with_the_classes(n_classes, largest):
    assert max(Classification(np.arange(n_classes)).panel_sizes) == largest


def test_default_repeat_count_depends_on_sample_count():
    study = fp.Study(n_genes=2, baselines=False)
    datasets = (factories.simulate_dataset((n, n), effect_size=8) for n in (20, 250))
    assert [study.run(data).n_folds for data in datasets] == [30, 10]


def test_default_panel_contains_only_genes_used_by_rules():
    data = factories.simulate_dataset((30, 30), 120, effect_size=1.2, markers=8)
    result = factories.build_study(n_genes="auto").run(data)
    size = result.chosen["n_genes"]
    assert set(result.rules.to_frame()["gene"].dropna()) == set(result.model.genes_)
    assert result.scores["mean_genes"].iloc[-1] < 0.9 * result.scores["n_genes"].iloc[-1]
    unpruned = factories.build_study(n_genes=size).run(data).model
    assert len(unpruned.genes_) == size
    np.testing.assert_allclose(unpruned.class_scores(data), result.model.class_scores(data))


def test_study_rejects_continuous_labels():
    X = factories.simulate_dataset((20, 20)).expression
    with pytest.raises(fp.DataError, match=r"is numeric \(40 values from 30\.5"):
        factories.build_study().run(fp.Dataset(X, np.arange(40) + 30.5))


def test_weak_markers_get_a_large_panel_and_the_best_short_one(tmp_path):
    X, y = generate_weak_markers(3, 70, 0.9, n_test=600, seed=0)
    result = fp.Study(validator=factories.ONE_ROUND, baselines=False).run(
        fp.Dataset(X[:210], y[:210])
    )
    large, short = (
        (model.calls(X[210:])["call"] == y[210:]).mean()
        for model in (result.model, result.short_model)
    )
    assert len(result.panel) > 30 >= len(result.short_model.genes_)
    assert large > 0.95
    assert large > short + 0.03
    assert result.comparisons.loc["best short panel", "difference"] > 0
    assert "The best short panel" in (result.write(tmp_path / "out") / "report.html").read_text()
    assert fp.load(tmp_path / "out/short-panel.fzp").genes_ == result.short_model.genes_


def test_strong_markers_get_a_short_panel():
    result = fp.Study(baselines=False).run(factories.simulate_dataset((30, 30), 500, markers=5))
    assert len(result.panel) <= 10
    assert result.short_model is None

"""Inputs from scripts: custom components, containers and masks."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

import fuzzyplug as fp
from tests import factories

DATA = factories.simulate_dataset(effect_size=1)


def test_estimate_among_aligns_mask_by_index():
    result = factories.build_study(filter=["t", lambda X, y: -X.var(axis=0)]).run(
        factories.simulate_dataset()
    )
    mask = result.scores["filter"] == "t"
    assert result.estimate_among(mask[::-1]) == result.estimate_among(mask)
    assert result.estimate_among(mask).value > result.estimate_among(~mask).value
    for invalid in ([1, 0, 2, 3], mask & ~mask, mask[:2]):
        with pytest.raises(fp.SettingError, match="true or false"):
            result.estimate_among(invalid)


@pytest.mark.parametrize("splitter", [StratifiedKFold, StratifiedKFold(3, shuffle=True)])
def test_sklearn_splitter_is_reproducible(splitter):
    first, second = (
        factories.build_study(validator=splitter).run(DATA).out_of_fold for _ in range(2)
    )
    np.testing.assert_array_equal(first.scores, second.scores)


def test_dataset_accepts_single_column_labels_with_blanks():
    labels = DATA.labels.mask(np.arange(24) % 6 == 0, " ").to_frame()
    result = factories.build_study().run(fp.Dataset(DATA.expression, labels))
    assert (result.model.classes_.tolist(), len(result.samples)) == (["normal", "tumour"], 20)


def test_dataset_accepts_sparse_matrix_and_interval_labels():
    data = fp.Dataset(csr_array(DATA.expression), pd.cut(np.arange(24), 2))
    assert set(factories.build_study().run(data).model.predict(data)) == {
        "(-0.023, 11.5]",
        "(11.5, 23.0]",
    }


def test_assess_accepts_model_without_rules():
    model = (
        factories.build_study(classifier="knn").run(factories.simulate_dataset(effect_size=6)).model
    )
    assert fp.assess(model, factories.simulate_dataset(effect_size=6, seed=1)).estimate.value == 1


def test_study_file_preserves_integer_class_weight_keys(tmp_path):
    data = fp.Dataset(*factories.simulate_matrix(effect_size=1))
    study = factories.build_study(classifier={"name": "fuzzy-svm", "class_weight": {0: 5}})
    (tmp_path / "study.toml").write_text(study.to_toml())
    assert fp.Study.load(tmp_path / "study.toml").run(data).estimate == study.run(data).estimate


def test_study_file_comments_on_unserializable_objects():
    assert (
        factories.build_study(classifier=fp.FuzzySVC(C=1))
        .to_toml()
        .startswith("# FuzzySVC(C=1) was a")
    )


def test_register_replaces_plugin_of_same_name():
    registry = fp.default_registry()
    for target in (min, max):
        registry.register(factories.build_plugin("mine", filters=[fp.Filter("edited", target, "")]))
    assert registry.load("filter", "edited") is max


@pytest.mark.parametrize("returned", [None, fp.Filter("bare", max, "")])
def test_register_rejects_hook_that_returns_no_iterable(returned):
    with pytest.raises(fp.PluginError, match="fuzzyplug_filters must yield"):
        fp.Registry().register(factories.build_plugin("mine", filters=returned))


def test_assess_reports_recall_for_single_class_cohort():
    model = factories.build_study().run(DATA).model
    new = factories.simulate_dataset(effect_size=1, seed=1)
    verdict = fp.assess(model, new.subset(new.labels == "tumour")).verdict()
    assert verdict[0].startswith("Recall of tumour")


@pytest.mark.parametrize("container", [list, tuple, np.array])
def test_study_rejects_multiple_validators(container):
    with pytest.raises(fp.SettingError, match="one validator"):
        fp.Study(validator=container(["kfold", "loo"]))


def test_label_copy_enters_panel_only_if_forced():
    data = fp.Dataset(DATA.expression.assign(code=(DATA.labels == "tumour") * 1.0), DATA.labels)
    result = factories.build_study().run(data)
    assert "code" not in result.model.genes_
    assert any("code" in note for note in result.notes)
    assert "code" in factories.build_study(force="code").run(data).model.genes_


class UnseededSplitter:
    def __init__(self, source):
        self.source, self.random_state = source, None

    def split(self, X, y, groups=None):
        rng = np.random.default_rng(self.random_state) if self.source == "own" else np.random
        for test in np.array_split(rng.permutation(len(y)), 3):
            yield np.setdiff1d(np.arange(len(y)), test), test


@pytest.mark.parametrize("source", ["own", "global"])
def test_unseeded_custom_splitter_is_seeded(source):
    first, second = (
        factories.build_study(validator=UnseededSplitter(source)).run(DATA) for _ in range(2)
    )
    np.testing.assert_array_equal(first.out_of_fold.scores, second.out_of_fold.scores)


def test_errors_name_python_arguments_or_command_options(command, tmp_path):
    with pytest.raises(fp.SettingError, match="positive="):
        fp.Study(sensitivity=0.9)
    assert (
        "--positive"
        in command("run", *factories.write_files(tmp_path, DATA), "--sensitivity", 0.9).stderr
    )


def test_study_ignores_unrelated_rules_attribute():
    class ClassifierWithRules(LogisticRegression):
        rules_ = ("x0 > 1",)

    result = factories.build_study(classifier=ClassifierWithRules()).run(DATA)
    assert (result.rules, "rule" in result.samples) == (None, False)

"""A model's expression tree equals ``model.calls``, and other models are rejected with a reason."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

import fuzzyplug as fp
from fuzzyplug.model.prediction import predict_samples
from tests import factories
from tests.io.export.random_models import (
    BATCH_SEEDS,
    assert_calls_equal,
    build_case,
    build_special_cases,
)
from tests.io.export.targets import evaluate_program

MODEL_FILES = sorted((Path(__file__).parents[1] / "model_file").glob("format-[12]/*.fzp"))


@given(st.integers(0, 10**6))
def test_program_equals_calls_from_assay_and_from_whole_matrix(seed):
    try:
        case = build_case(seed)
        expected = [case.model.calls(X) for X in (case.assay, case.X)]
    except fp.DataError:  # an adaptation or a cohort that fuzzyplug itself rejects
        reject()
    for calls in expected:
        assert_calls_equal(evaluate_program(case.model, case.assay), calls, 1e-9)


def test_batch_covers_shrinkage_imputation_thresholds_and_dropped_genes():
    outputs = [predict_samples(model.model_, X) for model, X in map(build_case, BATCH_SEEDS)]
    classifiers = [output for output in outputs if len(output.model.classes)]
    assert any((o.inflation[o.called] > 2).any() for o in classifiers)
    assert any((o.inflation[o.called] > 2).any() for o in outputs if not len(o.model.classes))
    assert any(o.model.calibration.threshold for o in classifiers)
    assert any(o.imputed_counts[o.called].any() for o in outputs)
    assert any(o.model.other_platforms for o in outputs)
    assert not all(o.model.is_active.all() for o in outputs)


def test_program_equals_calls_in_special_cases():
    for model, X in build_special_cases():
        assert_calls_equal(evaluate_program(model, X), model.calls(X), 1e-9)


@pytest.mark.parametrize("path", MODEL_FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_models_of_earlier_formats_are_exported(path, tmp_path):
    model = fp.load(path)
    if model.model_.estimator_name == "knn":
        with pytest.raises(fp.SettingError, match="classifier knn"):
            fp.export(model, tmp_path / "model.R")
        return
    fp.export(model, tmp_path / "model.R")
    assert "Estimate: not recorded" in (tmp_path / "model.R").read_text("utf-8")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"classifier": "knn"}, "classifier knn: it has no to_expression"),
        ({"classifier": "cart"}, "classifier cart"),
        ({"normalize": StandardScaler()}, "normaliser StandardScaler: it reads every gene"),
    ],
)
def test_export_names_the_step_that_cannot_be_exported(settings, cause, tmp_path):
    data = factories.simulate_dataset()
    model = fp.SignatureClassifier(n_genes=4, **settings).fit(data.expression, data.labels)
    with pytest.raises(fp.SettingError, match=cause):
        fp.export(model, tmp_path / "model.R")
    assert list(tmp_path.iterdir()) == []


def test_export_rejects_model_with_covariates(tmp_path):
    data = factories.simulate_dataset()
    ages = pd.DataFrame({"age": np.arange(24) % 7}, data.expression.index)
    result = factories.build_study(covariates=["age"]).run(
        fp.Dataset(data.expression, data.labels, samples=ages)
    )
    with pytest.raises(fp.SettingError, match="needs the covariates age"):
        fp.export(result.combined_model, tmp_path / "model.R")


class NearestMean(fp.ScoringClassifier):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def class_scores(self, X):
        return -np.abs(X[:, None] - self.means_).sum(axis=2)

    def to_expression(self, x):
        return [-np.abs(x - fp.Parameter("mean", mean)).sum() for mean in self.means_]


class SquaredNearestMean(NearestMean):
    def class_scores(self, X):
        return -np.square(X[:, None] - self.means_).sum(axis=2)


def test_plugin_classifier_opts_in_and_a_stale_expression_is_rejected(tmp_path):
    data = factories.simulate_dataset()
    model, subclass = (
        fp.SignatureClassifier(n_genes=4, classifier=classifier).fit(data.expression, data.labels)
        for classifier in (NearestMean(), SquaredNearestMean())
    )
    assert_calls_equal(evaluate_program(model, data.expression), model.calls(data))
    with pytest.raises(fp.SettingError, match="gives other values"):
        fp.export(subclass, tmp_path / "model.R")

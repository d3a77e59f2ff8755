"""Preprocessing, tested end to end through a study and its model."""

import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp
from tests import factories
from tests.estimators.preprocessing.simulation import convert_log_values, simulate_log_values

LOG_VALUES, Y = simulate_log_values(60)
CLASSES = np.array(["normal", "tumour"])[Y]


def build_frame(X):
    return pd.DataFrame(X).rename(index="s{}".format, columns="g{}".format)


def fit_model(X, **settings):
    """Return a model fitted on the first 40 samples, and the 20 held-out samples."""
    result = factories.build_study(**{"n_genes": 5} | settings).run(
        fp.Dataset(build_frame(X)[:40], CLASSES[:40])
    )
    return result.model, build_frame(X)[40:]


@pytest.mark.filterwarnings("ignore:Do not rely on the calls")
@pytest.mark.parametrize("data_type", ["logged", "intensities", "counts", "ct", "lfq"])
def test_model_requires_only_panel_and_reference_genes(data_type):
    model, X_test = fit_model(convert_log_values(data_type, LOG_VALUES))
    assay = X_test[[*model.genes_, *model.reference_genes_]]
    assert assay.shape[1] == 15
    X_shifted = assay + 1 if data_type in ("logged", "ct") else assay * 2
    np.testing.assert_allclose(model.class_scores(X_shifted), model.class_scores(X_test), atol=1e-9)
    assert (model.calls(assay)["call"] == CLASSES[40:]).mean() >= 0.9


def test_panel_normalization_removes_depth_confounding():
    counts = convert_log_values(
        "counts", simulate_log_values(100, loading=0)[0][:, 10:] + 3 - np.arange(100)[:, None] % 2
    )
    data = fp.Dataset(build_frame(counts), np.arange(100) % 2)
    assert factories.build_study(normalize="panel").run(data).estimate.value < 0.65
    assert factories.build_study(normalize="none").run(data).estimate.value > 0.8


def test_proteins_undetected_in_one_class_are_selected():
    X = 2 ** (LOG_VALUES[:, 10:] + 15)
    X[Y == 0, :10] = 0
    model, X_test = fit_model(X)
    assert set(model.genes_) <= {f"g{k}" for k in range(10)}
    assert model.calls(X_test)["call"].tolist() == CLASSES[40:].tolist()


def test_sample_without_reference_genes_gets_no_call():
    X = 2 ** (LOG_VALUES[:, 10:] + 15)
    X[Y == 0, :10] = 0
    model, X_test = fit_model(X)
    X_test.loc["s41", model.reference_genes_] = np.nan
    assert model.calls(X_test)["call"].isna().tolist() == [False, True] + [False] * 18


def test_failed_samples_and_scale_outliers_get_no_call():
    model, X_test = fit_model(LOG_VALUES)
    X_test.iloc[:3], X_test.iloc[3:6], X_test.iloc[6] = (
        X_test[:3] * np.log10(2),
        2 ** X_test[3:6],
        0,
    )
    assert model.calls(X_test)["call"].isna().tolist() == [True] * 7 + [False] * 13


def test_ct_values_require_explicit_scale_and_rules_use_expression_units():
    with pytest.raises(fp.DataError, match=r"normalize='ct' or normalize='log'"):
        fit_model(36 - LOG_VALUES)
    (ct_model, _), (log_model, _) = (
        fit_model(36 - LOG_VALUES, normalize="ct", reference_genes=["g20", "g21"]),
        fit_model(LOG_VALUES, reference_genes=["g20", "g21"]),
    )
    assert ct_model.genes_ == log_model.genes_
    np.testing.assert_allclose(ct_model.rules_.centres, log_model.rules_.centres + 4, atol=1e-6)


def test_all_genes_can_be_used_as_reference():
    model, X_test = fit_model(LOG_VALUES, normalize={"name": "auto", "reference": "all"})
    assert len(model.genes_) + len(model.reference_genes_) == 300
    assert (model.predict(X_test) == CLASSES[40:]).all()

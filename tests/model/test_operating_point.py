"""Resetting a saved model's threshold."""

import numpy as np
import pytest

import fuzzyplug as fp
from tests import factories


@pytest.fixture(scope="module")
def data():
    return factories.simulate_dataset((70, 70), effect_size=0.8)


@pytest.fixture(scope="module")
def model(data):
    return factories.build_study().run(data).model


@pytest.mark.parametrize(
    "settings",
    [
        {"positive": "tumour", "sensitivity": 0.95},
        {"positive": "normal", "sensitivity": 0.9, "prevalence": 0.1},
        {"positive": "tumour", "specificity": 0.9},
    ],
)
def test_reset_threshold_equals_that_of_a_new_study(data, model, settings, tmp_path):
    fp.save(model, tmp_path / "model.fzp")
    reset = fp.load(tmp_path / "model.fzp").with_threshold(**settings)
    expected = factories.build_study(**settings).run(data).model
    assert reset.decision_.threshold == pytest.approx(expected.decision_.threshold)
    assert reset.decision_.positive == expected.decision_.positive
    assert any("threshold was reset" in note for note in reset.notes_)
    assert model.decision_.threshold is None


def test_prevalence_changes_probabilities_and_no_call(data, model):
    sensitive = model.with_threshold(sensitivity=0.95)
    rare = sensitive.with_threshold(prevalence=0.02)
    assert np.array_equal(rare.predict(data), sensitive.predict(data))
    assert (rare.predict_proba(data)[:, 1] < sensitive.predict_proba(data)[:, 1]).all()


def test_model_without_out_of_fold_scores_is_rejected(data):
    model = fp.SignatureClassifier(n_genes=3).fit(data.expression, data.labels)
    with pytest.raises(fp.SettingError, match="Run the study again"):
        model.with_threshold(sensitivity=0.9)


def test_command_saves_a_new_model_and_never_overwrites(model, command, tmp_path):
    fp.save(model, tmp_path / "model.fzp")
    assert (
        "sensitivity of 0.9"
        in command("threshold", "model.fzp", "new.fzp", "--sensitivity", 0.9).stdout
    )
    assert fp.load(tmp_path / "new.fzp").decision_.threshold < 0.5
    assert command("threshold", "new.fzp", "model.fzp", "--prevalence", 0.1).exit_code == 1

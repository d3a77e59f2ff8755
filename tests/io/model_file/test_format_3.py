"""Models that release 0.3.0 saved, with the calls that it gave for them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp
from tests import factories
from tests.outcomes.simulation import simulate_cohort

MODEL_DIRECTORY = Path(__file__).parent / "format-3"
MODEL_NAMES = ["threshold", "adapted", "combined", "survival", "regression"]


def simulate_samples(name, seed):
    """Samples in the units that the model of this name reads."""
    if name in ("survival", "regression"):
        return simulate_cohort(name, seed=seed)
    data = factories.simulate_dataset((20, 20), 120, effect_size=1.5, markers=6, seed=seed)
    X, rng = data.expression.add_prefix(f"c{seed}", axis=0), np.random.default_rng(seed)
    if name == "adapted":
        X = 0.3 * X + np.random.default_rng(0).normal(0, 1, 120)
    sheet = pd.DataFrame({"age": rng.normal(60, 9, 40), "sex": rng.choice(["F", "M"], 40)}, X.index)
    return fp.Dataset(X, data.labels.to_numpy(), samples=sheet)


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_format_3_calls_are_unchanged_after_load_and_save(name, tmp_path):
    expected = pd.read_table(MODEL_DIRECTORY / f"{name}.tsv", index_col=0)
    model = fp.load(MODEL_DIRECTORY / f"{name}.fzp")
    fp.save(model, tmp_path / "again.fzp")
    for loaded in (model, fp.load(tmp_path / "again.fzp")):
        calls = loaded.calls(simulate_samples(name, seed=9)).loc[expected.index, expected.columns]
        pd.testing.assert_frame_equal(calls, expected, check_dtype=False, rtol=1e-9)


def test_format_3_model_keeps_its_records():
    assert fp.load(MODEL_DIRECTORY / "adapted.fzp").adaptation_.n_samples == 40
    model = fp.load(MODEL_DIRECTORY / "threshold.fzp")
    assert model.with_threshold(specificity=0.9).decision_.threshold != model.decision_.threshold

"""Models that release 0.1.0 saved, with the probabilities that it gave for them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp
from tests import factories

MODEL_DIRECTORY = Path(__file__).parent / "format-1"
EXPECTED = pd.read_csv(MODEL_DIRECTORY / "probabilities.tsv", sep="\t", index_col="sample")


def simulate_samples(name):
    """Samples like those that the model of this name was trained on."""
    X = factories.simulate_dataset((15, 15, 15), 120, seed=1).expression
    if "counts" in name:
        X = (2**X / 20).round()
        X.iloc[:, 118:] = 0
    elif name.startswith(("intensity", "tpm", "dudoit")):
        X = 4**X / 200
    return X.mask(np.random.default_rng(1).random(X.shape) < 0.01).iloc[::5]


@pytest.mark.parametrize("name", EXPECTED["model"].unique())
def test_format_1_probabilities_are_unchanged_after_load_and_save(name, tmp_path):
    expected = EXPECTED[EXPECTED["model"] == name].drop(columns="model")
    model = fp.load(MODEL_DIRECTORY / f"{name}.fzp")
    fp.save(model, tmp_path / "again.fzp")
    for loaded in (model, fp.load(tmp_path / "again.fzp")):
        np.testing.assert_allclose(
            loaded.predict_proba(simulate_samples(name)), expected, atol=1e-10
        )


def test_format_1_model_rejects_other_scale_and_adaptation():
    model = fp.load(MODEL_DIRECTORY / "log.fzp")
    for rescaled in (2 ** simulate_samples("log"), simulate_samples("log") * np.log10(2)):
        with pytest.raises(fp.DataError, match="another scale"):
            model.predict(rescaled)
    with pytest.raises(fp.DataError, match="Run its study again"):
        model.adapted(simulate_samples("log"))

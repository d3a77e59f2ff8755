"""Models that release 0.2.0 saved, with the probabilities that it gave for them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp
from tests import factories

MODEL_DIRECTORY = Path(__file__).parent / "format-2"
EXPECTED = pd.read_csv(MODEL_DIRECTORY / "probabilities.tsv", sep="\t", index_col="sample")


def simulate_cohort(name, seed):
    """Samples in the units that the model of this name reads."""
    data = factories.simulate_dataset((15, 15, 15), 120, markers=6, seed=seed)
    X = data.expression
    if name == "counts":
        X = (2**X).round()
    elif name == "adapted":
        X = 0.3 * X + np.random.default_rng(0).normal(0, 1, 120)
    return fp.Dataset(X.add_prefix(f"c{seed}", axis=0), data.labels.to_numpy())


@pytest.mark.parametrize("name", EXPECTED["model"].unique())
def test_format_2_probabilities_are_unchanged_after_load_and_save(name, tmp_path):
    expected = EXPECTED[EXPECTED["model"] == name].drop(columns="model")
    samples = simulate_cohort(name, seed=9).expression.loc[expected.index]
    model = fp.load(MODEL_DIRECTORY / f"{name}.fzp")
    fp.save(model, tmp_path / "again.fzp")
    for loaded in (model, fp.load(tmp_path / "again.fzp")):
        np.testing.assert_allclose(loaded.predict_proba(samples), expected, atol=1e-10)


def test_format_2_model_can_be_adapted():
    external = simulate_cohort("adapted", seed=9)
    adapted = fp.load(MODEL_DIRECTORY / "log.fzp").adapted(external)
    assert (adapted.predict(external) == external.labels).mean() > 0.9

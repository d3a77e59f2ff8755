"""A saved model of genes and covariates together."""

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import fuzzyplug as fp
from tests import factories
from tests.outcomes.simulation import simulate_cohort


def simulate_dataset(size, seed):
    """Return two classes that differ independently in their genes and in their age."""
    data = factories.simulate_dataset((size, size), effect_size=0.6, seed=seed)
    age = np.random.default_rng(seed + 100).normal(55 + 14 * (data.labels == "tumour"), 10)
    return attrs.evolve(data, samples=pd.DataFrame({"age": age}, data.expression.index))


@pytest.fixture(scope="module")
def result():
    return factories.build_study(covariates=["age"]).run(simulate_dataset(80, 0))


def test_saved_combined_model_is_better_than_the_genes_on_new_patients(result, tmp_path):
    fp.save(result.combined_model, tmp_path / "combined.fzp")
    new = simulate_dataset(500, 1)
    genes, combined = (
        roc_auc_score(new.labels == "tumour", model.predict_proba(new)[:, 1])
        for model in (result.model, fp.load(tmp_path / "combined.fzp"))
    )
    assert combined > genes + 0.05
    assert combined == pytest.approx(result.rivals["genes and covariates"].auc, abs=0.06)


def test_combined_model_names_the_covariates_that_it_lacks(result):
    with pytest.raises(fp.DataError, match="needs the covariates age"):
        result.combined_model.calls(result.data.expression)


@pytest.mark.parametrize("outcome", ["survival", "regression"])
def test_combined_model_uses_the_covariate_for_other_outcomes(outcome):
    data = simulate_cohort(outcome)
    model = (
        factories.build_study(covariates=["stage"], candidates=["g0", "g7"])
        .run(data)
        .combined_model
    )
    early, late = (attrs.evolve(data, samples=data.samples.assign(stage=s)) for s in (False, True))
    assert (model.predict(late) > model.predict(early)).all()

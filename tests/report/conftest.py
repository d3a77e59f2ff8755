import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import fuzzyplug as fp
from tests import factories


@pytest.fixture(scope="module")
def browser(skip_or_fail):
    if not (chromium := shutil.which("chromium")):
        skip_or_fail("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def clinical_result():
    """A binary study with a threshold, a prevalence, a covariate, a signature and baselines."""
    data = factories.simulate_dataset((40, 30), 60, effect_size=1.5, markers=4)
    age = np.random.default_rng(0).normal(60, 8, 70)
    sheet = pd.DataFrame({"age": age}, data.expression.index)
    study = factories.build_study(
        n_genes=[20, 30],
        baselines=True,
        positive="tumour",
        sensitivity=0.95,
        prevalence=0.1,
        covariates="age",
        signatures={"published": [f"g{k}" for k in range(20, 50)]},
        candidates=[f"g{k}" for k in range(59)],
    )
    return study.run(fp.Dataset(data.expression, data.labels, samples=sheet))


@pytest.fixture(scope="session")
def site_datasets():
    """Three cohorts with cohort-specific gene offsets."""
    cohorts = {}
    for seed, name in enumerate(["north", "south", "west"]):
        data = factories.simulate_dataset((15, 15), 120, markers=10, seed=seed)
        offsets = np.random.default_rng(seed).normal(0, 1, 120)
        cohorts[name] = fp.Dataset(data.expression + offsets, data.labels)
    return cohorts


@pytest.fixture(scope="session")
def pooled_result(site_datasets):
    return factories.build_study(n_genes=10, validator="auto").run(fp.pool(site_datasets))

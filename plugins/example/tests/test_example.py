from pathlib import Path

import numpy as np
import pytest

import fuzzyplug as fp
from fuzzyplug.testing import check_component

REGISTRY = fp.default_registry()
EXAMPLE_COMPONENTS = [c for c in REGISTRY.components() if c.provider == "fuzzyplug-example"]


@pytest.mark.parametrize(
    "component", EXAMPLE_COMPONENTS, ids=lambda component: component.record.name
)
def test_component_satisfies_contract(component):
    check_component(component)


def test_mrmr_skips_duplicate_gene():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], 50)
    strong, weak = rng.normal(1.5 * y), rng.normal(1.2 * y)
    scores = REGISTRY.load("filter", "mrmr")(np.column_stack([strong, strong, weak]), y, n_genes=2)
    assert scores.tolist() == [2, 0, 1]


def test_ranks_are_invariant_to_monotone_transform():
    ranks = REGISTRY.load("normalizer", "ranks")()
    X = np.array([[8.0, 2.0, np.nan], [1.0, 3.0, 4.0]])
    np.testing.assert_allclose(ranks.transform(2**X), [[1, 0.5, np.nan], [1 / 3, 2 / 3, 1]])


def test_study_file_uses_example_components():
    assert len({component.record.kind for component in EXAMPLE_COMPONENTS}) >= 6
    result = fp.Study.load(Path(__file__).parents[1] / "study.toml").run(fp.golub())
    assert result.estimate.value > 0.8
    assert "fuzzyplug-example" in result.model.versions_


def test_regression_study_uses_example_components():
    X = fp.golub().expression
    data = fp.Dataset(X.drop(columns="M27891_at"), target=X["M27891_at"])
    result = fp.Study(criterion="spearman", filter="spearman", regressor="pls").run(data)
    assert result.estimate.low > 0

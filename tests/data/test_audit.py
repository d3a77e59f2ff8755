import numpy as np
import pandas as pd
import pytest

from fuzzyplug.data.audit import collect_data_warnings, find_confounders, find_label_columns
from fuzzyplug.data.dataset import Dataset

CLASSES = np.repeat(["x", "y"], 20)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def log_values(rng):
    return rng.normal(6, 2, 600) + rng.normal(0, 0.5, (40, 600))


@pytest.fixture
def sheet(rng):
    return pd.DataFrame(
        {
            "class": CLASSES,
            "batch": ["a"] * 18 + ["b"] * 21 + [None],
            "sex": ["M", "F", "m ", "F"] * 5 + ["M", "F"] * 10,
            "id": [f"s{i}" for i in range(40)],
            "patient": np.repeat(range(10), 4),
            "age": rng.normal(size=40),
            "organism": "human",
            "empty": np.nan,
        }
    )


def test_find_label_columns_returns_class_sizes(log_values, sheet):
    assert find_label_columns(Dataset(log_values, samples=sheet)) == {
        "class": {"x": 20, "y": 20},
        "batch": {"b": 21, "a": 18},
        "sex": {"M": 20, "F": 20},
    }


def test_find_confounders_reports_only_the_batch(log_values, sheet):
    data = Dataset(log_values, CLASSES, samples=sheet)
    (confounder,) = find_confounders(data)
    assert confounder.column == "batch"
    assert 0.6 < confounder.strength < 1
    assert "'batch'" in collect_data_warnings(data)[0]
    assert find_confounders(Dataset(log_values, samples=sheet)) == []


def test_find_confounders_ignores_chance_associations(log_values, rng):
    sheet = pd.DataFrame({i: rng.integers(2 + i % 10, size=40) for i in range(200)})
    assert find_confounders(Dataset(log_values, CLASSES, samples=sheet)) == []


def test_warnings_report_singleton_groups(log_values):
    assert "group_pattern=" in collect_data_warnings(Dataset(log_values, CLASSES, np.arange(40)))[0]


@pytest.mark.parametrize("values", [np.zeros((4, 100)), np.full((4, 3), np.nan), np.ones((1, 1))])
def test_warnings_are_empty_for_degenerate_data(values):
    assert collect_data_warnings(Dataset(values, CLASSES[18 : 18 + len(values)])) == []


@pytest.mark.parametrize(
    ("name", "columns"), [("leukemia", ["batch"]), ("colon", []), ("lymphoma", ["fine_class"])]
)
def test_find_confounders_matches_real_data(real, name, columns):
    assert [confounder.column for confounder in find_confounders(real(name))] == columns

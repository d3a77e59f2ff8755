from collections import Counter

import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp
from tests import factories

REGISTRY = fp.default_registry()
Y = np.repeat([0, 1, 2], [20, 10, 10])


def build_splits(name, y=Y, groups=None, **settings):
    return list(REGISTRY.load("validator", name)(**settings).split(y[:, None], y, groups))


@pytest.mark.parametrize("name", REGISTRY.names("validator"))
@pytest.mark.parametrize("y", [np.tile([0, 1], 8), np.repeat([0, 1], 8)], ids=["paired", "nested"])
def test_validator_keeps_patients_disjoint(name, y):
    patients = np.repeat(list("abcdefgh"), 2)
    for train, test in build_splits(name, y, patients):
        assert set(y[train]) == {0, 1}
        assert len(test)
        assert set(patients[train]).isdisjoint(patients[test])


def test_kfold_is_stratified_and_tests_each_sample_once_per_repeat():
    test_sets = [test for _, test in build_splits("kfold", n_splits=5, n_repeats=2)]
    assert all(np.bincount(Y[test]).tolist() == [4, 2, 2] for test in test_sets)
    assert (
        sorted(np.concatenate(test_sets[:5]))
        == sorted(np.concatenate(test_sets[5:]))
        == list(range(40))
    )
    assert test_sets[0].tolist() != test_sets[5].tolist()


def test_kfold_rejects_class_smaller_than_n_splits():
    with pytest.raises(fp.SettingError, match="'1' has 10 independent samples, too few for 12"):
        build_splits("kfold", n_splits=12)


def test_loo_leaves_out_each_sample_or_group():
    assert [test.tolist() for _, test in build_splits("loo")] == [[i] for i in range(40)]
    assert [len(test) for _, test in build_splits("loo", groups=np.arange(40) % 4)] == [10] * 4


def test_subsample_and_holdout_are_stratified():
    splits = build_splits("subsample", n_splits=4, test_size=0.2) + build_splits(
        "holdout", test_size=0.2
    )
    assert [np.bincount(Y[test]).tolist() for _, test in splits] == [[4, 2, 2]] * 5


def test_bootstrap_tests_out_of_bag_samples():
    for train, test in build_splits("bootstrap", n_splits=5):
        assert np.bincount(Y[train]).tolist() == [20, 10, 10]
        assert max(Counter(train).values()) > 1
        assert set(test) == set(range(40)) - set(train)


def test_holdout_uses_sample_sheet_column():
    data = factories.simulate_dataset()
    sheet = pd.DataFrame({"part": ["Train", "train ", "TEST"] * 8}, data.expression.index)
    data = fp.Dataset(data.expression, data.labels, samples=sheet)
    result = factories.build_study(validator={"name": "holdout", "column": "part"}).run(data)
    assert result.samples.index.tolist() == sheet.index[2::3].tolist()
    with pytest.raises(fp.SettingError, match="no column 'split'"):
        factories.build_study(validator={"name": "holdout", "column": "split"}).run(data)

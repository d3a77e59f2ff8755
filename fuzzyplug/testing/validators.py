"""Contract checks for validators (cross-validation splitters)."""

from typing import Any

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from fuzzyplug.arrays import Ints
from fuzzyplug.choices import Choice, resolve_choice
from fuzzyplug.testing.properties import DETERMINISM_MESSAGE, assert_properties
from fuzzyplug.testing.strategies import CLASS_NAMES, labels


def check_validator(validator: Any) -> None:
    """Check that splits are deterministic, train on every class, and leak no sample or group."""
    choice = resolve_choice("validator", Choice.parse(validator))

    def build_splits(y: Ints, group_size: int) -> list[tuple[Ints, Ints]]:
        groups = None if group_size == 1 else np.arange(len(y)) // group_size
        splitter = choice.build("split", random_state=0, samples=pd.DataFrame(index=range(len(y))))
        return list(splitter.split(np.arange(len(y), dtype=float)[:, None], CLASS_NAMES[y], groups))

    def yields_valid_indices(y: Ints, group_size: int) -> bool:
        subsets = [np.asarray(rows) for split in build_splits(y, group_size) for rows in split]
        return bool(subsets) and all(
            len(rows) and rows.dtype.kind in "iu" and np.isin(rows, range(len(y))).all()
            for rows in subsets
        )

    def has_disjoint_groups(y: Ints, group_size: int) -> bool:
        return not any(
            np.isin(np.floor_divide(test, group_size), np.floor_divide(train, group_size)).any()
            for train, test in build_splits(y, group_size)
        )

    def trains_on_every_class(y: Ints, group_size: int) -> bool:
        return all(set(y[train]) == set(y) for train, _ in build_splits(y, group_size))

    def is_deterministic(y: Ints, group_size: int) -> bool:
        first, second = ([np.hstack(s) for s in build_splits(y, group_size)] for _ in range(2))
        return np.array_equal(np.hstack(first), np.hstack(second))

    properties = {
        "A validator must yield pairs of non-empty arrays of sample indices.": yields_valid_indices,
        "A validator must not put a sample or group in both the training and the test set.": (
            has_disjoint_groups
        ),
        "A validator must include every class in each training set.": trains_on_every_class,
        DETERMINISM_MESSAGE.format("validator"): is_deterministic,
    }
    assert_properties(properties, {"y": labels(3, 20, 24), "group_size": st.integers(1, 2)}, 15)

"""A validator for classifiers that take no class weights."""

from collections.abc import Iterator

import numpy as np

import fuzzyplug as fp


class Downsampled:
    """k-fold, with every class of a training set downsampled to the size of the smallest."""

    def __init__(self, n_splits: int | None = None, random_state: int | None = 0) -> None:
        kfold = fp.default_registry().load("validator", "kfold")
        self.kfold = kfold(n_splits=n_splits, random_state=random_state)
        self.random_state = random_state

    def split(
        self, X: fp.Floats, y: fp.Labels, groups: fp.Ints | None = None
    ) -> Iterator[tuple[fp.Ints, fp.Ints]]:
        rng = np.random.default_rng(self.random_state)
        for train, test in self.kfold.split(X, y, groups):
            class_rows = [train[y[train] == label] for label in np.unique(y[train])]
            size = min(map(len, class_rows))
            yield (
                np.concatenate([rng.choice(rows, size, replace=False) for rows in class_rows]),
                test,
            )

"""Learning vector quantisation: Kohonen's LVQ1."""

from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.utils import check_random_state

from fuzzyplug import (
    Floats,
    Ints,
    Registry,
    ScoringClassifier,
    SettingError,
    checked_samples,
    checked_training,
    compiled,
)


class LVQ(ScoringClassifier):
    """A nearest-prototype classifier on standardised genes.

    Prototypes are initialised to the means of random subsets of each class. Each sample attracts
    its nearest prototype if their classes match, and repels it otherwise. The rate decays linearly
    from ``learning_rate`` to 0.
    """

    def __init__(
        self,
        prototypes_per_class: int = 2,
        learning_rate: float = 0.02,
        epochs: int = 200,
        random_state: int | None = 0,
    ) -> None:
        self.prototypes_per_class = prototypes_per_class
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if min(self.prototypes_per_class, self.epochs) < 1 or not 0 < self.learning_rate < 1:
            raise SettingError(
                "lvq needs prototypes_per_class >= 1, epochs >= 1 and 0 < learning_rate < 1."
            )
        X, y = checked_training(self, X, y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.mean_, self.scale_ = X.mean(axis=0), np.where(np.ptp(X, axis=0), X.std(axis=0), 1)
        order = check_random_state(self.random_state).permutation(len(X))
        X, codes = np.ascontiguousarray((X[order] - self.mean_) / self.scale_), codes[order]
        subsets = [
            rows
            for code in range(len(self.classes_))
            for rows in np.array_split(np.flatnonzero(codes == code), self.prototypes_per_class)
            if len(rows)
        ]
        self.prototypes_ = np.array([X[rows].mean(axis=0) for rows in subsets])
        self.owners_ = np.array([codes[rows[0]] for rows in subsets])
        _train_prototypes(X, codes, self.prototypes_, self.owners_, self.learning_rate, self.epochs)
        return self

    def get_state(self) -> dict[str, Any]:
        return {
            "mean": self.mean_,
            "scale": self.scale_,
            "prototypes": self.prototypes_,
            "labels": self.classes_[self.owners_].tolist(),
        }

    def set_state(self, state: dict[str, Any], registry: Registry | None = None) -> Self:
        self.mean_, self.scale_, self.prototypes_ = (
            np.asarray(state[key], dtype=float) for key in ("mean", "scale", "prototypes")
        )
        self.classes_, self.owners_ = np.unique(state["labels"], return_inverse=True)
        self.n_features_in_ = len(self.mean_)
        shapes = {(len(self.owners_), *array.shape) for array in (self.mean_, self.scale_)}
        if shapes != {self.prototypes_.shape} or (np.diff(self.owners_) < 0).any():
            raise ValueError("the prototypes, labels, mean and scale are inconsistent")
        return self

    def class_scores(self, X: Any) -> Floats:
        distances = cdist((checked_samples(self, X) - self.mean_) / self.scale_, self.prototypes_)
        class_offsets = np.searchsorted(self.owners_, np.arange(len(self.classes_)))
        return np.asarray(-np.minimum.reduceat(distances, class_offsets, axis=1))


@compiled(fastmath={"reassoc", "contract"})
def _train_prototypes(
    X: Floats, codes: Ints, prototypes: Floats, prototype_codes: Ints, rate: float, epochs: int
) -> None:
    for epoch in range(epochs):
        for i in range(len(X)):
            nearest, min_distance = 0, np.inf
            for j in range(len(prototypes)):
                distance = 0.0
                for k in range(X.shape[1]):
                    distance += (X[i, k] - prototypes[j, k]) ** 2
                if distance < min_distance:
                    nearest, min_distance = j, distance
            step = rate * (1 - epoch / epochs) * (1 if prototype_codes[nearest] == codes[i] else -1)
            for k in range(X.shape[1]):
                prototypes[nearest, k] += step * (X[i, k] - prototypes[nearest, k])

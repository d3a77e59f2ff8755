"""Brute-force k-nearest neighbours. On a gene panel, a search index is much slower."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist

from fuzzyplug import (
    Floats,
    Ints,
    Labels,
    Registry,
    ScoringClassifier,
    SettingError,
    checked_samples,
    checked_training,
)


class KNN(ScoringClassifier):
    """Majority vote of the nearest training samples, on unscaled genes.

    ``metric`` is any metric of scipy's ``cdist``, such as ``"correlation"``.
    """

    samples_: Floats
    codes_: Ints

    def __init__(self, n_neighbors: int = 5, metric: str = "euclidean") -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric

    def fit(self, X: Any, y: Any) -> Self:
        return self.fit_checked(*checked_training(self, X, y))

    def fit_checked(self, X: Floats, y: Labels) -> Self:
        if not isinstance(self.n_neighbors, Integral) or not 1 <= self.n_neighbors <= len(X):
            raise SettingError(
                f"n_neighbors must be an integer from 1 to the {len(X)} training samples, "
                f"not {self.n_neighbors!r}."
            )
        self.samples_, self.n_features_in_ = X, X.shape[1]
        self.classes_, self.codes_ = np.unique(y, return_inverse=True)
        return self

    def get_state(self) -> dict[str, Any]:
        if not isinstance(self.metric, str):
            raise SettingError(
                "the metric of knn is a function, and only a metric name can be saved."
            )
        return {
            "n_neighbors": int(self.n_neighbors),
            "metric": self.metric,
            "samples": self.samples_,
            "labels": self.classes_[self.codes_].tolist(),
        }

    def set_state(self, state: dict[str, Any], registry: Registry | None = None) -> Self:
        self.n_neighbors, self.metric = state["n_neighbors"], str(state["metric"])
        return self.fit(state["samples"], np.array(state["labels"]))

    def class_scores(self, X: Any) -> Floats:
        return self.scores_checked(checked_samples(self, X))

    def scores_checked(self, X: Floats) -> Floats:
        distances = cdist(X, self.samples_, self.metric)
        nearest = np.argsort(distances, axis=1, kind="stable")[:, : self.n_neighbors]
        return np.asarray(np.eye(len(self.classes_))[self.codes_[nearest]].mean(axis=1))

    def predict_proba(self, X: Any) -> Floats:
        return self.class_scores(X)

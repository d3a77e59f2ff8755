"""Class scores from any scikit-learn classifier."""

from typing import Any

import numpy as np

from fuzzyplug.arrays import Floats, Labels
from fuzzyplug.estimators.capabilities import score_validated


def compute_class_scores(estimator: Any, X: Floats, classes: Labels) -> Floats:
    """Return samples x classes. The highest score is the classifier's prediction."""
    if hasattr(estimator, "class_scores"):
        scores = score_validated(estimator, X)
    else:
        scores = _infer_scores(estimator, X, classes)
    if scores.shape != (len(X), len(classes)) or not np.isfinite(scores).all():
        raise ValueError("it must give a finite score for each sample and class")
    return scores


def _infer_scores(estimator: Any, X: Floats, classes: Labels) -> Floats:
    predicted = np.asarray(estimator.predict(X))
    if predicted.shape != (len(X),) or not np.isin(predicted, classes).all():
        raise ValueError("predict must return one of the training labels for each sample")
    is_predicted = predicted[:, None] == classes
    scores: Floats = is_predicted.astype(float)
    if hasattr(estimator, "decision_function"):
        scores = np.asarray(estimator.decision_function(X), dtype=float)
    elif hasattr(estimator, "predict_proba"):
        scores = np.asarray(estimator.predict_proba(X), dtype=float)
    if scores.ndim == 1:
        scores = np.outer(scores, [-0.5, 0.5])
    if scores.shape != is_predicted.shape:
        return np.asarray(is_predicted, dtype=float)
    # predict may break ties differently, or follow another rule than the scores.
    best = scores.max(axis=1, keepdims=True)
    disagrees = is_predicted & (scores.argmax(axis=1) != is_predicted.argmax(axis=1))[:, None]
    return np.asarray(np.where(disagrees, best + 1e-6 * (1 + np.abs(best)), scores))

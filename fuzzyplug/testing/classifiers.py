"""Contract checks for classifiers."""

from copy import deepcopy
from typing import Any

import numpy as np
from hypothesis import strategies as st

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.choices import Choice, resolve_choice
from fuzzyplug.estimators.capabilities import HasContributions, HasState, fit_validated
from fuzzyplug.model.pipeline.estimator_step import FitEstimator
from fuzzyplug.outcomes.classification.class_scores import compute_class_scores
from fuzzyplug.testing.properties import DETERMINISM_MESSAGE, assert_properties, restore_state
from fuzzyplug.testing.strategies import CLASS_NAMES, labels


def check_classifier(classifier: Any) -> None:
    """Check that a classifier is deterministic, learns separable classes and scores row by row.

    If it has a state, the state alone must reproduce its scores. If it has contributions, they
    must sum to its margin.
    """
    choice = resolve_choice("classifier", Choice.parse(classifier))
    step = FitEstimator.from_choice(choice, 0, None)

    def fit_model(y: Ints, n_genes: int, effect_size: float = 1) -> tuple[Any, Floats]:
        """Fit on Gaussian data in which class k is higher by ``effect_size`` in gene k."""
        X = np.random.default_rng(0).normal(8, 1, (len(y), n_genes))
        X += effect_size * (y[:, None] == np.arange(n_genes))
        with choice.attribute_errors():
            return fit_validated(deepcopy(step.template), X.copy(), CLASS_NAMES[y]), X

    def compute_scores(model: Any, X: Floats, y: Ints) -> Floats:
        return compute_class_scores(model, X.copy(), CLASS_NAMES[: y.max() + 1])

    def predicts_labels(y: Ints, n_genes: int) -> bool:
        model, X = fit_model(y, n_genes)
        is_known = np.isin(model.predict(X), CLASS_NAMES[y])
        return bool(is_known.all() and compute_scores(model, X, y).size)

    def is_deterministic(y: Ints, n_genes: int) -> bool:
        first, second = (compute_scores(*fit_model(y, n_genes), y) for _ in range(2))
        return np.allclose(first, second)

    def is_row_wise(y: Ints, n_genes: int) -> bool:
        model, X = fit_model(y, n_genes)
        row_scores = [compute_scores(model, x[None], y)[0] for x in X]
        return np.allclose(compute_scores(model, X, y), row_scores)

    def learns_separable_classes(y: Ints) -> bool:
        model, X = fit_model(y, int(y.max()) + 1, effect_size=20)
        return bool((model.predict(X) == CLASS_NAMES[y]).mean() >= 0.9)

    def restores_state(y: Ints, n_genes: int) -> bool:
        model, X = fit_model(y, n_genes)
        restored = restore_state(model, step.template)
        return np.allclose(compute_scores(restored, X, y), compute_scores(model, X, y))

    def has_additive_contributions(y: Ints, n_genes: int) -> bool:
        model, X = fit_model(y, n_genes)
        other_class, rows = (y + 1) % (y.max() + 1), np.arange(len(y))
        scores, contributions = compute_scores(model, X, y), model.contributions(X, y, other_class)
        margins = scores[rows, y] - scores[rows, other_class]
        return contributions.shape == X.shape and np.allclose(contributions.sum(axis=1), margins)

    properties: dict[str, Any] = {
        "A classifier must predict one of the training labels for each sample.": predicts_labels,
        DETERMINISM_MESSAGE.format("classifier"): is_deterministic,
        "A sample's score must not depend on the other samples being predicted.": is_row_wise,
    }
    cases = {"y": labels(), "n_genes": st.integers(1, 20)}
    assert_properties(properties, cases, 15)
    message = "A classifier must learn well-separated classes."
    assert_properties({message: learns_separable_classes}, {"y": labels(4, 6, 9)}, 8)
    if isinstance(step.template, HasState):
        message = "A classifier's state must be plain data that reproduces its scores."
        assert_properties({message: restores_state}, cases, 8)
    if isinstance(step.template, HasContributions):
        message = "A sample's contributions must sum to its margin."
        assert_properties({message: has_additive_contributions}, cases, 8)

"""Contract checks for regressors."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

import numpy as np
from hypothesis import strategies as st

from fuzzyplug.arrays import Floats
from fuzzyplug.choices import Choice, resolve_choice
from fuzzyplug.estimators.capabilities import HasState, fit_validated
from fuzzyplug.model.pipeline.estimator_step import FitEstimator
from fuzzyplug.outcomes.single_score import predict_scores
from fuzzyplug.testing.properties import DETERMINISM_MESSAGE, assert_properties, restore_state
from fuzzyplug.testing.strategies import convert_signal, get_outcomes


def check_regressor(regressor: Any, outcomes: Iterable[str] | None = None) -> None:
    """Check that a regressor is deterministic, learns a strong gene and predicts row by row.

    If it has a state, the state alone must reproduce its predictions. ``outcomes`` are those that
    a named regressor declares, and otherwise ``["regression"]``.
    """
    choice = resolve_choice("regressor", Choice.parse(regressor))
    template = FitEstimator.from_choice(choice, 0, None).template

    def fit_model(outcome: str, n_samples: int, n_genes: int) -> tuple[Any, Floats]:
        """Fit on Gaussian data in which the first gene determines the outcome."""
        X = np.random.default_rng(0).normal(8, 1, (n_samples, n_genes))
        with choice.attribute_errors():
            return fit_validated(deepcopy(template), X.copy(), convert_signal(X[:, 0], outcome)), X

    def predicts_numbers(**case: Any) -> bool:
        return bool(predict_scores(*fit_model(**case)).size)

    def is_deterministic(**case: Any) -> bool:
        return np.allclose(predict_scores(*fit_model(**case)), predict_scores(*fit_model(**case)))

    def is_row_wise(**case: Any) -> bool:
        model, X = fit_model(**case)
        return np.allclose(predict_scores(model, X), [predict_scores(model, x[None])[0] for x in X])

    def learns_direction(**case: Any) -> bool:
        model, X = fit_model(**case)
        return bool(np.corrcoef(predict_scores(model, X)[:, 0], X[:, 0])[0, 1] > 0.5)

    def restores_state(**case: Any) -> bool:
        model, X = fit_model(**case)
        return np.allclose(
            predict_scores(restore_state(model, template), X), predict_scores(model, X)
        )

    properties = {
        "A regressor must predict one finite number for each sample.": predicts_numbers,
        DETERMINISM_MESSAGE.format("regressor"): is_deterministic,
        "A regressor must predict each sample independently of the others.": is_row_wise,
        "A regressor's prediction must rise with the target, or with the hazard.": learns_direction,
    }
    if isinstance(template, HasState):
        properties["A regressor's state must be plain data that reproduces it."] = restores_state
    cases = {
        "outcome": st.sampled_from(get_outcomes(choice, outcomes, "regression")),
        "n_samples": st.integers(20, 50),
        "n_genes": st.integers(1, 5),
    }
    assert_properties(properties, cases, max_examples=10)

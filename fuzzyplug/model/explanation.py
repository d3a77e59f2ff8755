"""Explain a model's calls, if its classifier supports that."""

import numpy as np

from fuzzyplug.estimators.capabilities import HasContributions, get_rules
from fuzzyplug.estimators.explanation import Explanation, build_explanation
from fuzzyplug.model.prediction import ModelOutput


def explain_output(output: ModelOutput) -> Explanation | None:
    """Explain each call against the runner-up class."""
    model = output.model
    if not isinstance(model.estimator, HasContributions) or model.covariate_model:
        return None
    first = model.calibration.predict(output.scores)
    is_called = np.arange(len(model.classes)) == first[:, None]
    return build_explanation(
        model.estimator,
        get_rules(model.estimator),
        model.to_estimator_units(output.values),
        output.build_calls(),
        first,
        np.where(is_called, -np.inf, output.scores).argmax(axis=1),
        model.get_ids(model.panel),
        model.get_names(model.panel),
    )

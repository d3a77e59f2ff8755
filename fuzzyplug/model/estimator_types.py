"""The scikit-learn estimator that wraps a model of each kind."""

from typing import Any

from fuzzyplug.model.model import Model
from fuzzyplug.model.signature import SignatureClassifier
from fuzzyplug.model.signature_regressor import SignatureRegressor


def wrap_model(model: Model, **parameters: Any) -> Any:
    """Return the fitted `SignatureClassifier` or `SignatureRegressor` of ``model``."""
    is_classifier = model.outcome.estimator_kind == "classifier"
    estimator_type = SignatureClassifier if is_classifier else SignatureRegressor
    return estimator_type.from_model(model, **parameters)

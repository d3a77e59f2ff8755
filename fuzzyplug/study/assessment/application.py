"""Apply a saved model to one cohort, locked and adapted. Neither reads the cohort's outcomes."""

from typing import Any

import attrs
import numpy as np

from fuzzyplug.data.dataset import Dataset
from fuzzyplug.errors import DataError
from fuzzyplug.model.aligned_input import AlignedInput
from fuzzyplug.model.base import BaseSignature
from fuzzyplug.model.model import Model
from fuzzyplug.model.prediction import (
    NEEDS_ADAPTATION,
    ModelOutput,
    add_covariates,
    predict_samples,
    preprocess_panel,
)
from fuzzyplug.results.external import ADAPTED, LOCKED


@attrs.frozen(eq=False)
class Application:
    """The ``outputs`` of the locked model and, if there is one, of the adapted model.

    ``model`` is the last of those two. ``rejections`` says why either cannot call the cohort.
    """

    model: BaseSignature
    outputs: dict[str, ModelOutput]
    rejections: dict[str, str]

    @property
    def name(self) -> str:
        """The name of ``model``."""
        return ADAPTED if ADAPTED in self.outputs else LOCKED

    @property
    def output(self) -> ModelOutput:
        return self.outputs[self.name]


def apply_model(model: BaseSignature, data: Dataset, adapt: bool, bridge: Any) -> Application:
    """``bridge`` has the labels of bridging samples, as in `BaseSignature.adapted`."""
    outputs, rejections = {}, {}
    try:
        outputs[LOCKED] = predict_samples(model.model_, data)
    except DataError as error:
        outputs[LOCKED], rejections[LOCKED] = _score_unchecked(model.model_, data), str(error)
    if adapt:
        try:
            adapted = model.adapted(data, bridge)
            outputs[ADAPTED], model = predict_samples(adapted.model_, data), adapted
        except DataError as error:
            rejections[ADAPTED] = str(error)
    return Application(model, outputs, rejections)


def _score_unchecked(model: Model, X: Dataset) -> ModelOutput:
    """Compute the unchanged score of a cohort that the model rejects. No sample gets a call."""
    data = AlignedInput.from_data(model, X)
    try:
        values = preprocess_panel(model, data)[0].values
    except DataError:  # too many absent genes, which then favour no group
        values = model.preprocessor.transform(data.take(model.preprocessor.inputs)).values
        values = np.where(data.has(model.panel), values, model.to_rule_units(model.neutral_values))
    scores, n_samples = model.compute_scores(model.to_estimator_units(values)), len(values)
    failures = np.full(n_samples, NEEDS_ADAPTATION, dtype=object)
    n_imputed = np.isnan(data.take(model.panel)).sum(axis=1)
    output = ModelOutput(model, data, values, scores, np.ones(n_samples), n_imputed, failures, ())
    return add_covariates(output, X)

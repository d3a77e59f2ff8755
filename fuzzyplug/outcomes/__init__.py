"""Outcome types. Each is a package that implements `protocol.Outcome`."""

from typing import Any

import pandas as pd

from fuzzyplug.arrays import Labels
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.outcomes.protocol import Calibration, Outcome


def get_outcome_column(data: Dataset) -> pd.Series | None:
    """Return the column of ``data`` that is NaN where a sample has no outcome."""
    return next((c for c in (data.time, data.target, data.labels) if c is not None), None)


def get_outcome_type(data: Dataset) -> Any:
    """Return the class of the outcome of ``data``."""
    if data.time is not None:
        return _load_outcome_type("survival")
    return _load_outcome_type("classification" if data.target is None else "regression")


def encode_outcome(data: Dataset) -> tuple[Outcome, Labels]:
    """Return the outcome of ``data`` with default settings, and each sample's encoded outcome."""
    outcome: Outcome = get_outcome_type(data).from_dataset(data)
    return outcome, outcome.encode(data)


def restore_outcome(document: dict[str, Any]) -> tuple[Outcome, Calibration]:
    """Return the outcome and the calibration in a model file's document."""
    outcome, calibration = _load_outcome_type(document["outcome"]).from_state(document)
    return outcome, calibration


def get_outcome_types() -> tuple[Any, ...]:
    """Return the outcome classes, which are imported late as they import this package."""
    from fuzzyplug.outcomes.classification.outcome import Classification
    from fuzzyplug.outcomes.regression.outcome import Regression
    from fuzzyplug.outcomes.survival.outcome import Survival

    return Classification, Survival, Regression


def _load_outcome_type(name: str) -> Any:
    return {outcome_type.name: outcome_type for outcome_type in get_outcome_types()}[name]

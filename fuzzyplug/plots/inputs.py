"""Validation of the plot functions' arguments, and extraction of the data to plot."""

from typing import Any

import numpy as np
import pandas as pd

from fuzzyplug.arrays import Ints
from fuzzyplug.errors import DataError, SettingError
from fuzzyplug.results.external import ExternalFindings
from fuzzyplug.results.findings import Findings

type AnyResult = Findings | ExternalFindings

OUTCOME_PLOTS = {
    "classification": "plots.roc or plots.confusion",
    "survival": "plots.kaplan_meier or plots.time_auc",
    "regression": "plots.predicted or plots.residuals",
}


def check_result(result: AnyResult) -> AnyResult:
    """Return ``result``; raise `SettingError` unless it is a study result or an assessment."""
    if not isinstance(result, Findings | ExternalFindings):
        raise SettingError(
            f"A plot requires samples and their predictions, got {type(result).__name__}. "
            "Pass the result of Study.run or, for a model, fp.assess(model, data)."
        )
    return result


def check_study_result(result: AnyResult) -> Findings:
    """Return ``result``; raise `SettingError` unless it is a study result."""
    if not isinstance(result, Findings):
        raise SettingError(
            f"This plot requires the result of Study.run, got {type(result).__name__}."
        )
    return result


def check_outcome(result: AnyResult, plot_name: str, *supported: str) -> str:
    """Return the outcome type of ``result``; raise `SettingError` unless it is ``supported``."""
    name: str = check_result(result).model.model_.outcome.name
    if name not in supported:
        raise SettingError(
            f"plots.{plot_name} requires a {' or '.join(supported)} outcome, got {name}. "
            f"Use {OUTCOME_PLOTS[name]}."
        )
    return name


def get_estimate(result: AnyResult) -> Any:
    """Return ``result.estimate``; raise `DataError` if no sample could be scored."""
    if (estimate := check_result(result).estimate) is None:
        raise DataError("This plot requires labelled samples that were not used for training.")
    return estimate


def get_calls(result: AnyResult) -> pd.DataFrame:
    """Return a study's out-of-fold predictions, or those for an external cohort."""
    return result.samples if isinstance(result, Findings) else result.calls


def subsample_by_class(codes: Ints, max_count: int) -> Ints:
    """Return at most about ``max_count`` row indices, sorted by class and evenly spaced in each."""
    step = max(1, -(-len(codes) // max_count))
    return np.concatenate([np.flatnonzero(codes == code)[::step] for code in np.unique(codes)])

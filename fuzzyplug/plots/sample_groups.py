"""The groups by which the gene plots arrange samples: classes, risk groups or tertiles."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.errors import DataError
from fuzzyplug.outcomes.survival.calibration import RISK_GROUPS
from fuzzyplug.plots.inputs import AnyResult, check_result, get_calls
from fuzzyplug.results.findings import Findings

TERTILE_NAMES = ("lowest third", "middle third", "highest third")


class SampleGroups(NamedTuple):
    """The panel ``values`` of the samples that are in a group, and ``codes`` into ``names``."""

    values: Floats
    codes: Ints
    names: list[Any]


def group_samples(result: AnyResult) -> SampleGroups:
    """Group the samples by their outcome or, for a risk or without outcomes, by prediction."""
    groupers = {
        "classification": _group_by_class,
        "survival": _group_by_risk,
        "regression": _group_by_tertile,
    }
    return groupers[check_result(result).model.model_.outcome.name](result)


def get_labeled_panel(result: AnyResult) -> SampleGroups:
    """Return `group_samples`; raise `DataError` if it is empty."""
    if not len((groups := group_samples(result)).codes):
        raise DataError("No sample received a call, so there is nothing to plot.")
    return groups


def _group_by_class(result: AnyResult) -> SampleGroups:
    """Exclude samples of unknown classes, and external samples without a call."""
    if isinstance(result, Findings):
        labels = result.data.labels
    else:
        labels = result.calls.get("class", result.calls["call"]).where(result.calls["call"].notna())
    classes = pd.Index(result.model.classes_.astype(str))
    codes = classes.get_indexer(np.asarray(labels, dtype=object).astype(str))
    names = list(result.model.classes_)
    return SampleGroups(result.panel_values[codes >= 0], codes[codes >= 0], names)


def _group_by_risk(result: AnyResult) -> SampleGroups:
    calls = get_calls(result).dropna(subset="risk").sort_values("risk", kind="stable")
    codes = pd.Index(RISK_GROUPS).get_indexer(calls["risk_group"])
    return SampleGroups(_get_values(result, calls), codes, [f"{name} risk" for name in RISK_GROUPS])


def _group_by_tertile(result: AnyResult) -> SampleGroups:
    calls = get_calls(result)
    column = "target" if "target" in calls else "prediction"
    calls = calls.dropna(subset=[column, "prediction"]).sort_values(column, kind="stable")
    codes = np.arange(len(calls)) * len(TERTILE_NAMES) // max(len(calls), 1)
    return SampleGroups(_get_values(result, calls), codes, list(TERTILE_NAMES))


def _get_values(result: AnyResult, calls: pd.DataFrame) -> Floats:
    return np.asarray(result.panel_values[result.data.expression.index.get_indexer(calls.index)])

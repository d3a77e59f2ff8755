"""Class labels: their encoding, the positive class, and the checks before a study."""

import re
from typing import Any

import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools, Ints, Labels
from fuzzyplug.data.label_normalization import normalize_label
from fuzzyplug.data.numeric_label import check_not_numeric
from fuzzyplug.errors import (
    DataError,
    SettingError,
    argument,
    format_count,
    format_list,
    format_suggestion,
    select_wording,
)
from fuzzyplug.outcomes.classification.objective import check_two_classes

MIN_CLASS_SIZE = 3
_CONTROL = re.compile(r"(?i)normal|control|healthy|benign|neg|^(no|non|not)([\W_]|$)|^(ctrl|wt)$")


def find_classes(labels: pd.Series) -> Labels:
    """Return the sorted classes."""
    values = labels.infer_objects().to_numpy()
    if values.dtype == object and not all(isinstance(label, str) for label in values):
        values = values.astype(str)
    return np.unique(values)


def match_classes(labels: pd.Series, classes: Labels) -> Ints:
    """Return each label's index in ``classes``, in any spelling; -1 if it has none."""
    exact = {label: code for code, label in enumerate(classes.tolist())}
    normalized = {normalize_label(label): code for label, code in exact.items()}
    codes = labels.astype(object).map(
        lambda label: exact.get(label, normalized.get(normalize_label(label), -1)),
        na_action="ignore",
    )
    return np.asarray(codes.astype(float).fillna(-1), dtype=np.intp)


def find_positive_class(classes: Labels, positive: Any) -> int | None:
    """Return the code of ``positive``. By default it is the class that is not a control."""
    if positive is None:
        is_control = [bool(_CONTROL.search(str(label))) for label in classes]
        return int(is_control != [False, True]) if len(classes) == 2 else None
    check_two_classes("positive", len(classes))
    if (code := int(match_classes(pd.Series([positive]), classes)[0])) < 0:
        hint = format_suggestion(positive, classes)
        raise SettingError(f"There is no class {positive!r} to be positive. {hint}")
    return code


def get_mixed_cohort_mask(y: Ints, cohorts: Ints) -> Bools:
    """Return the samples whose cohort holds more than one class."""
    return np.asarray(pd.Series(y).groupby(cohorts).transform("nunique") > 1)


def check_classes(classes: Labels, y: Ints, patients: Ints, cohorts: Ints, name: Any) -> None:
    """Reject classes that cannot be cross-validated. ``name`` is the label column."""
    if len(classes) < 2:
        raise DataError(
            f"Every labelled sample is {classes[0]}, and a study needs two classes or more. "
            f"Choose another column with {argument('label')}."
        )
    if len(confounded := np.setdiff1d(y, y[get_mixed_cohort_mask(y, cohorts)])):
        raise DataError(
            f"The class {format_list(classes[confounded])} shares no cohort with another class, "
            "so it is confounded with a batch effect. Add a cohort that holds it beside another "
            f"class, or exclude it with {argument('classes')}."
        )
    sizes, patient_counts = np.bincount(y), pd.Series(patients).groupby(y).nunique().to_numpy()
    if not (is_small := (sizes < MIN_CLASS_SIZE) | (patient_counts < 2)).any():
        return
    check_not_numeric(pd.Series(classes[y], name=name))
    small = format_list(
        f"{str(label)!r} ({format_count(size, 'sample')}{', all of one patient' * (size > 2)})"
        for label, size in zip(classes[is_small], sizes[is_small].tolist(), strict=True)
    )
    remedy = f"Check {argument('label')} and {argument('group')}"
    if (~is_small).sum() > 1:
        kept = argument("classes", classes[~is_small].tolist())
        remedy = f"Exclude the small classes with {kept}{select_wording(' in fp.read', '')}"
    raise DataError(
        f"Too few samples to validate the class {small}: a class needs at least "
        f"{MIN_CLASS_SIZE}, from at least two patients. {remedy}."
    )

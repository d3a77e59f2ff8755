"""Checks of the sample metadata: candidate label columns, and confounders such as batch."""

import re
from collections import Counter

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Ints
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.data.label_normalization import unify_spellings
from fuzzyplug.data.outcome_columns import (
    find_survival_columns,
    find_target_columns,
    format_survival_options,
)
from fuzzyplug.data.patients.candidate_columns import is_patient_column
from fuzzyplug.errors import argument, format_list

_MAX_CLASS_COUNT = 40
_TECHNICAL_COLUMN = re.compile(r"(?i)(^|[\W_])(date|protocol|processing|row_count)([\W_]|$)")
_SIGNIFICANCE_LEVEL = 0.01  # after Bonferroni correction
_MIN_STRENGTH = 0.25


@attrs.frozen
class Confounder:
    """A metadata column that is associated with the class.

    ``strength`` is the chance-corrected fraction of the label entropy that the column explains:
    1 if it determines the class.
    """

    column: str
    strength: float


def count_classes(column: pd.Series) -> dict[str, int]:
    """Return the class sizes, or ``{}`` for a constant, id, date or continuous ``column``."""
    counts = Counter(unify_spellings(column).dropna()).most_common()
    name, n_classes, n_samples = str(column.name), len(counts), column.count()
    if not 2 <= n_classes <= _MAX_CLASS_COUNT or counts[1][1] < 2:
        return {}
    is_numeric = all(re.fullmatch(r"[-\d.]+", str(value)) for value, _ in counts)
    if (is_numeric and n_classes > 10) or n_classes > max(2, n_samples / 2.5):
        return {}
    if is_patient_column(name) or _TECHNICAL_COLUMN.search(name):
        return {}
    return {str(value): count for value, count in counts}


def find_label_columns(data: Dataset) -> dict[str, dict[str, int]]:
    """Return the class sizes of each metadata column that could be the label."""
    columns = {str(name): count_classes(column) for name, column in data.samples.items()}
    statuses = find_survival_columns(data.samples)
    return {name: counts for name, counts in columns.items() if counts and name not in statuses}


def describe_outcome_candidates(data: Dataset) -> list[str]:
    """Return the options that select each candidate outcome in the sample sheet."""
    lines = [
        f"{argument('label', name)}: {format_list(f'{label} {n}' for label, n in counts.items())}"
        for name, counts in find_label_columns(data).items()
    ]
    for event, times in find_survival_columns(data.samples).items():
        lines.append(format_survival_options(event, times, data.samples))
    return lines + [argument("target", name) for name in find_target_columns(data.samples)]


def find_confounders(data: Dataset) -> list[Confounder]:
    """Return the columns with a strong, significant association with the class, strongest first."""
    if data.labels is None:
        return []
    classes = pd.factorize(data.labels)[0]
    results = {}
    for name, column in data.samples.items():
        if name != data.labels.name and not is_patient_column(name):
            levels = pd.factorize(column)[0]
            complete = (classes >= 0) & (levels >= 0)
            is_label = np.array_equal(column.to_numpy()[complete], data.labels.to_numpy()[complete])
            if not is_label and (result := _test_association(levels[complete], classes[complete])):
                results[str(name)] = result
    significant = [
        Confounder(name, strength)
        for name, (strength, p_value) in results.items()
        if strength >= _MIN_STRENGTH and p_value * len(results) < _SIGNIFICANCE_LEVEL
    ]
    return sorted(significant, key=lambda confounder: -confounder.strength)


def _test_association(levels: Ints, classes: Ints) -> tuple[float, float] | None:
    """Return chance-corrected Theil's U and the G-test p-value; None for a constant or an id."""
    from scipy.special import chdtrc, entr

    rows, columns = (np.unique(codes, return_inverse=True)[1] for codes in (levels, classes))
    n = len(rows)
    if not n or not columns.max() or not 2 <= rows.max() + 1 <= n / 3:
        return None
    joint = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(joint, (rows, columns), 1 / n)
    level_entropy, class_entropy = entr(joint.sum(axis=1)).sum(), entr(joint.sum(axis=0)).sum()
    mutual_information = max(level_entropy + class_entropy - entr(joint).sum(), 0)
    g, max_g, dof = 2 * n * mutual_information, 2 * n * class_entropy, rows.max() * columns.max()
    if max_g <= dof:
        return None
    return min(float((g - dof) / (max_g - dof)), 1.0), float(chdtrc(dof, g))


def collect_data_warnings(data: Dataset) -> list[str]:
    """Return a warning for each property of ``data`` that could bias an accuracy estimate."""
    messages = []
    if columns := [f"{item.column!r} ({item.strength:.0%})" for item in find_confounders(data)]:
        messages.append(
            f"The class is confounded with {format_list(columns)}; percentages are of the label "
            "entropy explained. The panel may detect the confounder instead of the class, which "
            "is harmless only if it is part of the class definition."
        )
    if data.groups is not None and data.groups.dropna().is_unique:
        messages.append(
            "No two samples share a group, so grouping has no effect. If the sample ids contain "
            f"the patient id, extract it with {argument('group_pattern')}."
        )
    return messages

"""The rules that fired for each sample. They omit rule centres, which may be training samples."""

from typing import NamedTuple, Self

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.errors import format_count, truncate_name
from fuzzyplug.estimators.rules.formatting import MIN_FIRING_STRENGTH
from fuzzyplug.model.prediction import ModelOutput

MAX_RULE_COUNT, MAX_CONDITION_COUNT = 4, 3  # so that the page fits one sheet


class FiredRule(NamedTuple):
    number: int
    text: str
    firing: float
    is_deciding: bool


@attrs.frozen(eq=False)
class RuleFiring:
    """``firing`` is samples x rules, and ``deciding`` has each sample's rule number, or 0."""

    texts: dict[int, str]
    firing: Floats
    deciding: Ints

    @classmethod
    def from_output(cls, output: ModelOutput) -> Self | None:
        """Return None if the model has no rules."""
        if (rules := (model := output.model).rules) is None:
            return None
        firing, deciding = rules.firing(output.values), np.zeros(len(output.values), np.intp)
        if len(model.classes):
            deciding = rules.deciding(firing, model.calibration.predict(output.scores))
        subject = f"{rules.output} is " if hasattr(rules, "output") else ""
        groups = rules.to_frame().groupby("rule")
        return cls({n: _format_rule(rows, subject) for n, rows in groups if n}, firing, deciding)

    def list_rules(self, sample: int) -> list[FiredRule]:
        """Return the deciding rule, and then the others that fire, from the strongest."""
        fired = [
            FiredRule(number, self.texts.get(number, ""), firing, number == self.deciding[sample])
            for number, firing in enumerate(self.firing[sample].tolist(), start=1)
            if firing >= MIN_FIRING_STRENGTH
        ]
        return sorted(fired, key=lambda rule: (not rule.is_deciding, -rule.firing))


def _format_rule(conditions: pd.DataFrame, subject: str) -> str:
    if not {"name", "term", "weight"} <= set(conditions):  # a plugin's rules may have other columns
        return ""
    importance = "share" if "share" in conditions else "weight"
    shown = conditions.sort_values(importance, ascending=False, kind="stable")[:MAX_CONDITION_COUNT]
    parts = [f"{truncate_name(name)} is {term}" for name, term in shown[["name", "term"]].values]
    if omitted_count := len(conditions) - len(shown):
        parts.append(f"... ({format_count(omitted_count, 'more gene')})")
    consequent = conditions["then" if "then" in conditions else "class"].iloc[0]
    return f"IF {' AND '.join(parts)} THEN {subject}{consequent}"

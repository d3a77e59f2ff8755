"""The plugin test kit: Hypothesis strategies, and a contract check for each kind of component.

A check takes a component's name or its target. It raises ``AssertionError`` with the violated
property and the smallest counterexample. The examples are the same on every run.
"""

from collections.abc import Callable

from fuzzyplug.registry import Component
from fuzzyplug.testing.classifiers import check_classifier
from fuzzyplug.testing.fuzzy import check_equivalence, check_mercer, check_reference_function
from fuzzyplug.testing.normalizers import check_normalizer
from fuzzyplug.testing.readers import check_reader
from fuzzyplug.testing.regressors import check_regressor
from fuzzyplug.testing.scorers import check_criterion, check_filter
from fuzzyplug.testing.strategies import (
    expression_matrices,
    labelled_matrices,
    labels,
    tolerance_relations,
)
from fuzzyplug.testing.validators import check_validator

__all__ = [
    "check_classifier",
    "check_component",
    "check_criterion",
    "check_equivalence",
    "check_filter",
    "check_mercer",
    "check_normalizer",
    "check_reader",
    "check_reference_function",
    "check_regressor",
    "check_validator",
    "expression_matrices",
    "labelled_matrices",
    "labels",
    "tolerance_relations",
]


def check_component(component: Component) -> None:
    """Run the matching contract check on an item of ``registry.components()``."""
    if component.record.kind == "reference":
        check_reference_function(component.load(), component.load("transform"))
        return
    if component.record.kind == "reader":
        check_reader(component)
        return
    checks: dict[str, Callable[..., None]] = {
        "normalizer": check_normalizer,
        "criterion": check_criterion,
        "filter": check_filter,
        "classifier": check_classifier,
        "regressor": check_regressor,
        "validator": check_validator,
    }
    outcomes = [component.record.outcomes] if hasattr(component.record, "outcomes") else []
    checks[component.record.kind](component.load(), *outcomes)

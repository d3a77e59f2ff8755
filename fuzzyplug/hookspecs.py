"""Hook specifications. Hooks take no arguments and only declare components."""

from collections.abc import Iterable

import pluggy

from fuzzyplug.components import (
    Classifier,
    Criterion,
    Filter,
    Normalizer,
    Reader,
    Record,
    ReferenceFunction,
    Regressor,
    Validator,
)

hookspec = pluggy.HookspecMarker("fuzzyplug")
hookimpl = pluggy.HookimplMarker("fuzzyplug")


@hookspec
def fuzzyplug_readers() -> Iterable[Reader]:
    """Yield readers, each of which detects and reads the files or directories of one format."""
    return ()


@hookspec
def fuzzyplug_normalizers() -> Iterable[Normalizer]:
    """Yield normalisers, which transform input values to the scale that a model uses."""
    return ()


@hookspec
def fuzzyplug_reference_functions() -> Iterable[ReferenceFunction]:
    """Yield reference functions, which define the membership functions of a fuzzy SVM."""
    return ()


@hookspec
def fuzzyplug_criteria() -> Iterable[Criterion]:
    """Yield relevance criteria, which select the representative of a redundancy group."""
    return ()


@hookspec
def fuzzyplug_filters() -> Iterable[Filter]:
    """Yield filters, which rank the genes."""
    return ()


@hookspec
def fuzzyplug_classifiers() -> Iterable[Classifier]:
    """Yield classifiers, which are fitted on a panel."""
    return ()


@hookspec
def fuzzyplug_regressors() -> Iterable[Regressor]:
    """Yield regressors, which are fitted on a panel for a survival or a continuous outcome."""
    return ()


@hookspec
def fuzzyplug_validators() -> Iterable[Validator]:
    """Yield validators, which split the samples into training and test sets."""
    return ()


RECORD_TYPES_BY_HOOK: dict[str, type[Record]] = {
    "fuzzyplug_readers": Reader,
    "fuzzyplug_normalizers": Normalizer,
    "fuzzyplug_reference_functions": ReferenceFunction,
    "fuzzyplug_criteria": Criterion,
    "fuzzyplug_filters": Filter,
    "fuzzyplug_classifiers": Classifier,
    "fuzzyplug_regressors": Regressor,
    "fuzzyplug_validators": Validator,
}
COMPONENT_KINDS = tuple(record.kind for record in RECORD_TYPES_BY_HOOK.values())

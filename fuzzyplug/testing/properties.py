"""Counterexample search and failure messages for property-based checks."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

import numpy as np
from hypothesis import HealthCheck, Phase, find, settings
from hypothesis import strategies as st
from hypothesis.errors import Flaky, NoSuchExample

from fuzzyplug.io.model_file.archive import read_document, write_document
from fuzzyplug.registry import default_registry

DETERMINISM_MESSAGE = "A {} must be deterministic; if it is random, it must take random_state."
_SEARCH_SETTINGS = settings(
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate, Phase.shrink],
    suppress_health_check=list(HealthCheck),
)


def assert_properties(
    properties: Mapping[str, Callable[..., Any]], cases: Any, max_examples: int = 40
) -> None:
    """Raise ``AssertionError`` with the message of the first predicate that is false for a case.

    ``cases`` is a strategy for the predicates' keyword arguments, or a dict with one for each.
    """
    strategy = st.fixed_dictionaries(cases) if isinstance(cases, dict) else cases
    search_settings = settings(_SEARCH_SETTINGS, max_examples=max_examples)
    failures: list[tuple[dict[str, Any], str]] = []

    def is_counterexample(predicate: Callable[..., Any], case: dict[str, Any]) -> bool:
        try:
            with warnings.catch_warnings(action="ignore"):
                if predicate(**{name: np.copy(v) if np.ndim(v) else v for name, v in case.items()}):
                    return False
            failures.append((case, ""))
        except Exception as error:
            failures.append((case, f"\nIt raised {type(error).__name__}: {error}"))
        return True

    # A non-deterministic component makes find() raise Flaky, so failures are recorded separately.
    for message, predicate in properties.items():
        with suppress(NoSuchExample, Flaky):
            find(strategy, partial(is_counterexample, predicate), settings=search_settings)
        if failures:
            raise build_failure(message, *failures[-1])


def build_failure(message: str, case: dict[str, Any], error_text: str = "") -> AssertionError:
    """Return the error that reports ``case`` as the counterexample to a property."""
    arguments = "".join(f"\n  {name} = {np.asarray(v).tolist()}" for name, v in case.items())
    return AssertionError(f"{message}\nSmallest counterexample:{arguments}{error_text}")


def restore_state(model: Any, template: Any) -> Any:
    """Return a copy of the unfitted ``template`` with the state of ``model``, through a file."""
    with TemporaryDirectory() as directory:
        write_document(model.get_state(), path := Path(directory) / "state.zip")
        with ZipFile(path) as archive:
            return deepcopy(template).set_state(read_document(archive), default_registry())

"""Contract checks for normalisers."""

from copy import deepcopy
from typing import Any

import numpy as np
from hypothesis import strategies as st

from fuzzyplug.arrays import Floats
from fuzzyplug.choices import Choice, resolve_choice
from fuzzyplug.testing.properties import assert_properties

_CASES = {"n_samples": st.integers(8, 20), "n_genes": st.integers(10, 40) | st.just(300)}


def _generate_values(scale: Any, n_samples: int, n_genes: int) -> Floats:
    """Return log-normal intensities, or their Ct values for that scale, with one missing value."""
    logs = np.random.default_rng(0).normal(9, 2, (n_samples, n_genes))
    X = 35 - logs if scale == "ct" else 2**logs
    X[0, 1] = np.nan
    return X


def _is_close(expected: Floats, actual: Any) -> bool:
    return expected.shape == np.shape(actual) and np.allclose(expected, actual, equal_nan=True)


def check_normalizer(normalizer: Any) -> None:
    """Check that a normaliser keeps every column, accepts NaN and transforms samples independently.

    ``restricted`` and ``get_state`` are checked too, if it has them.
    """
    choice = resolve_choice("normalizer", Choice.parse(normalizer))

    def build_normalizer() -> Any:
        return deepcopy(choice.build("fit"))

    def fit_normalizer(X: Floats) -> Any:
        return build_normalizer().fit(X.copy())

    def keeps_columns(X: Floats) -> bool:
        values = np.asarray(fit_normalizer(X).transform(X.copy()))
        return values.shape == X.shape and bool(np.isfinite(values[~np.isnan(X)]).all())

    def preserves_input(X: Floats) -> bool:
        X_copy = X.copy()
        build_normalizer().fit(X_copy).transform(X_copy)
        return _is_close(X, X_copy)

    def is_batch_independent(X: Floats) -> bool:
        model = fit_normalizer(X)
        return _is_close(np.vstack([model.transform(x[None]) for x in X]), model.transform(X))

    def is_deterministic(X: Floats) -> bool:
        return _is_close(np.asarray(fit_normalizer(X).transform(X)), fit_normalizer(X).transform(X))

    def restricts_columns(X: Floats) -> bool:
        columns, restricted = fit_normalizer(X).restricted(np.array([4, 2]))
        shape = np.shape(restricted.transform(X[:, columns]))
        return list(columns[:2]) == [4, 2] and shape == (len(X), len(set(columns)))

    def restores_state(X: Floats) -> bool:
        model = fit_normalizer(X)
        restored = build_normalizer().set_state(model.get_state(), None)
        return _is_close(np.asarray(model.transform(X)), restored.transform(X))

    properties = {
        keeps_columns: "A normaliser must accept NaN, and map finite values to finite values.",
        preserves_input: "A normaliser must not modify its input matrix.",
        is_batch_independent: "A sample's values must not depend on the other samples.",
        is_deterministic: "A normaliser must be deterministic.",
    }
    if hasattr(build_normalizer(), "restricted"):
        properties[restricts_columns] = (
            "restricted must return the required columns, with the requested ones first, "
            "and a normaliser for them."
        )
    if hasattr(build_normalizer(), "get_state"):
        properties[restores_state] = "A normaliser's state must reproduce its transform."
    scale = getattr(build_normalizer(), "scale", None)
    for predicate, message in properties.items():
        check = {message: lambda holds=predicate, **shape: holds(_generate_values(scale, **shape))}
        assert_properties(check, _CASES, 8)

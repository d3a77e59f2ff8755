"""Contract checks for reference functions and fuzzy equivalence relations."""

from collections.abc import Callable
from typing import Any

import numpy as np
from hypothesis import strategies as st

from fuzzyplug.arrays import Floats
from fuzzyplug.choices import Choice, resolve_choice
from fuzzyplug.errors import PluginError
from fuzzyplug.estimators.fuzzy_svm.kernel import MembershipFunction, build_mercer_kernel
from fuzzyplug.estimators.redundancy.closure import Equivalence, closure
from fuzzyplug.testing.properties import assert_properties, build_failure
from fuzzyplug.testing.strategies import tolerance_relations

_ARGUMENTS = st.integers(-24, 24).map(lambda n: n / 8) | st.floats(-1e3, 1e3)


def check_reference_function(
    reference: str | MembershipFunction, transform: MembershipFunction | None = None
) -> None:
    """Check that ``reference`` is even, 1 at 0, within [0, 1] and a Mercer kernel.

    If ``transform`` is given, it must be the Fourier transform of ``reference``.
    """
    mu = resolve_choice("reference", Choice.parse(reference)).bind()
    properties = {
        "keep the shape of its argument": lambda t: mu(T := np.tile(t, (2, 3, 1))).shape == T.shape,
        "be 1 at 0": lambda t: np.isclose(mu(np.zeros(1)), 1),
        "be even": lambda t: np.allclose(mu(t), mu(-t)),
        "stay within [0, 1]": lambda t: ((mu(t) >= 0) & (mu(t) <= 1 + 1e-12)).all(),
    }
    cases = {"t": st.lists(_ARGUMENTS, min_size=1, max_size=4)}
    assert_properties({f"A reference function must {k}.": v for k, v in properties.items()}, cases)
    check_mercer(mu)
    if transform is None:
        return
    t = np.linspace(0, 2000, 200_001)
    values = mu(t)

    def is_fourier_transform(w: Floats) -> bool:
        return np.allclose(transform(w), 2 * np.trapezoid(values * np.cos(w * t), t), atol=0.01)

    message = "The transform at w must be the integral of mu(t) cos(w t)."
    frequencies = st.integers(0, 12).map(lambda n: [n / 4])
    assert_properties({message: is_fourier_transform}, {"w": frequencies})


def check_mercer(reference: str | MembershipFunction) -> None:
    """Check that the Gram matrices of ``reference`` are positive semi-definite, as an SVM needs."""
    choice = resolve_choice("reference", Choice.parse(reference))
    mu = choice.bind()
    grids = st.builds(
        lambda n, step: np.arange(n) * step / 8, st.integers(2, 12), st.integers(1, 24)
    )
    message = (
        "The Gram matrix mu(x - z) of any points must be positive semi-definite (a Mercer kernel)."
    )
    cases = {"points": grids | st.lists(_ARGUMENTS, min_size=2, max_size=12)}
    assert_properties({message: lambda points: _is_psd(mu(points[:, None] - points))}, cases, 100)
    try:
        kernel = build_mercer_kernel(choice.label, mu)
    except PluginError as error:
        raise AssertionError(str(error)) from None
    message = "The product kernel of samples with several genes must be positive semi-definite."
    cases = {"X": st.builds(_build_grid, st.integers(2, 3), st.integers(2, 4), st.integers(1, 16))}
    assert_properties({message: lambda X: _is_psd(kernel(X, X, np.ones(X.shape[1])))}, cases)


def _is_psd(gram: Floats) -> bool:
    return bool(np.linalg.eigvalsh(gram)[0] > -1e-8)


def _build_grid(n_genes: int, points_per_axis: int, step_eighths: int) -> Floats:
    """Return samples on a regular grid, where an invalid product kernel is easiest to detect."""
    return np.indices([points_per_axis] * n_genes).reshape(n_genes, -1).T * step_eighths / 8


def check_equivalence(subject: Equivalence | Floats | Callable[[Floats], Any] = closure) -> None:
    """Check that ``subject`` is a fuzzy equivalence relation, or computes the max-min closure.

    ``subject`` is an `Equivalence`, a matrix, or a function of a tolerance relation.
    """
    properties: dict[str, Callable[[Floats, Floats], Any]] = {
        "be reflexive": lambda R, E: np.allclose(E.diagonal(), 1),
        "be symmetric": lambda R, E: np.allclose(E, E.T),
        "be max-min transitive": lambda R, E: (_compose_max_min(E) <= E + 1e-9).all(),
        "equal the repeated max-min composition": lambda R, E: np.allclose(
            E, _compute_naive_closure(R)
        ),
    }
    for requirement, predicate in properties.items():
        message = f"A fuzzy equivalence must {requirement}."
        if callable(subject):
            check = {message: lambda R, holds=predicate: holds(R.copy(), _to_matrix(subject(R)))}
            assert_properties(check, {"R": tolerance_relations()})
        elif not predicate(E := _to_matrix(subject), E):
            raise build_failure(message, {"R": _shrink_relation(E, predicate)})


def _shrink_relation(E: Floats, predicate: Callable[[Floats, Floats], Any]) -> Floats:
    """Remove genes from the relation ``E`` while it still violates ``predicate``."""
    for gene in reversed(range(len(E))):
        submatrix = np.delete(np.delete(E, gene, axis=0), gene, axis=1)
        if len(submatrix) and not predicate(submatrix, submatrix):
            E = submatrix
    return E


def _to_matrix(relation: Any) -> Floats:
    return relation.matrix() if isinstance(relation, Equivalence) else np.asarray(relation, float)


def _compose_max_min(R: Floats) -> Floats:
    return np.array([np.minimum(row[:, None], R).max(axis=0) for row in R])


def _compute_naive_closure(R: Floats) -> Floats:
    for _ in range(len(R).bit_length()):
        R = _compose_max_min(R)
    return R

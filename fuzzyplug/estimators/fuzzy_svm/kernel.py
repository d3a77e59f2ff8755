"""The product kernel of a reference function: equations 7 and 8 of Hajiloo et al. (2013)."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import attrs
import numpy as np
from scipy.linalg import toeplitz
from scipy.optimize import brentq
from scipy.special import ndtri

from fuzzyplug.arrays import Floats
from fuzzyplug.choices import Choice, resolve_choice
from fuzzyplug.errors import PluginError
from fuzzyplug.registry import Registry, default_registry

type MembershipFunction = Callable[[Floats], Floats]

TARGET_KERNEL_VALUE = 0.7
BLOCK_VALUE_COUNT = 2**16  # memberships evaluated at once


@attrs.frozen(slots=False)
class Kernel:
    """A reference function ``mu``, with its name and its registry component ``source``, if any."""

    name: str
    mu: MembershipFunction
    source: Any = attrs.field(default=None, eq=False, repr=False)
    _width_cache: dict[int, float] = attrs.field(factory=dict, init=False, eq=False, repr=False)

    def __call__(self, X: Floats, centres: Floats, widths: Floats) -> Floats:
        """Return the product over genes of ``mu((x - centre) / width)``: (n_samples, n_centres)."""
        if self._is_gaussian:  # then the product is one matrix product and an exponential
            origin = centres[:1] if len(centres) else 0.0
            U, V = (X - origin) / widths, (centres - origin) / widths
            squared_norms = np.einsum("ij,ij->i", U, U)[:, None] + np.einsum("ij,ij->i", V, V)
            return np.asarray(np.exp(np.minimum(2 * U @ V.T - squared_norms, 0)))
        step = max(1, BLOCK_VALUE_COUNT // max(1, centres.size))
        blocks = (X[start : start + step, None] for start in range(0, len(X) or 1, step))
        return np.vstack([self.mu((block - centres) / widths).prod(axis=2) for block in blocks])

    def compute_auto_width(self, n_genes: int) -> float:
        """Return the width that gives standard normal samples a mean kernel value of 0.7."""
        if n_genes not in self._width_cache:
            differences = np.sqrt(2) * ndtri((np.arange(32) + 32.5) / 64)
            per_gene = TARGET_KERNEL_VALUE ** (1 / n_genes)
            log_width = brentq(
                lambda w: self.mu(differences / np.exp(w)).mean() - per_gene, -30, 40, xtol=1e-4
            )
            self._width_cache[n_genes] = float(np.exp(log_width))
        return self._width_cache[n_genes]

    @cached_property
    def half_width(self) -> float:
        """The smallest argument at which ``mu`` is halfway from 1 to its minimum, to within 1%."""
        t = np.geomspace(1e-4, 1e4, 2001)
        values = self.mu(t)
        return float(t[np.argmax(values <= (1 + values.min()) / 2)])

    @cached_property
    def _is_gaussian(self) -> bool:
        t = np.linspace(0, 25, 251)
        return bool(np.allclose(self.mu(t), np.exp(-(t**2)), rtol=1e-12, atol=0))

    def __deepcopy__(self, memo: object) -> Kernel:
        return self


def resolve_kernel(reference: Any, registry: Registry | None = None) -> Kernel:
    """Return the kernel of ``reference``: a component name, a callable or a `Kernel`."""
    if isinstance(reference, Kernel):
        return reference
    choice = resolve_choice("reference", Choice.parse(reference), registry)
    source = choice.component
    if source is None:  # a registered function may have been passed instead of its name
        known = (registry or default_registry()).components("reference")
        matches = (c for c in known if c.record.name == choice.label and c.load() is choice.target)
        source = next(matches, None)
    return build_mercer_kernel(
        choice.label, choice.bind() if choice.settings else choice.target, source
    )


@lru_cache(maxsize=64)
def build_mercer_kernel(name: str, mu: MembershipFunction, source: Any = None) -> Kernel:
    """Return the kernel of ``mu``. Raise `PluginError` unless an SVM can be trained on it."""
    try:
        violation = _find_violation(mu)
    except Exception as error:
        violation = f"it fails on an array ({type(error).__name__}: {error})"
    if violation:
        raise PluginError(
            f"The reference function {name!r} does not give a Mercer kernel: {violation}. "
            "Choose another, such as 'gaussian'."
        )
    return Kernel(name, mu, source)


def _find_violation(mu: MembershipFunction) -> str | None:
    grids = np.geomspace(0.002, 50, 24)[:, None] * np.arange(96)
    values = np.asarray(mu(grids), dtype=float)
    if values.shape != grids.shape:
        return "its output must have the shape of its input"
    if not ((values >= 0) & (values <= 1 + 1e-12)).all():
        return "its values must lie in [0, 1], and never be NaN"
    if not np.isclose(values[0, 0], 1):
        return "it must be 1 at 0"
    if not np.allclose(mu(-grids), values):
        return "it must be even"
    if values[-1].min() > TARGET_KERNEL_VALUE:
        return f"it must decay to {TARGET_KERNEL_VALUE} or less away from 0"
    for grid, row in zip(grids, values, strict=True):
        if (min_eigenvalue := np.linalg.eigvalsh(toeplitz(row))[0]) < -1e-8:
            return (
                f"its Gram matrix on points {grid[1]:.2g} apart is not positive semi-definite "
                f"(its smallest eigenvalue is {min_eigenvalue:.2g})"
            )
    return None

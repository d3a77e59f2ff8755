"""JIT compilation with numba. Importing this module imports numba, which is slow."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit


def compiled[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """Return numba's ``njit`` decorator with ``options``, ``nogil=True`` and a disk cache.

    If no cache directory is writable, the function is recompiled in each process.
    """

    def decorate(function: F) -> F:
        try:
            return cast(F, njit(cache=True, nogil=True, **options)(function))
        except RuntimeError:  # numba found no writable cache directory
            return cast(F, njit(nogil=True, **options)(function))

    return decorate

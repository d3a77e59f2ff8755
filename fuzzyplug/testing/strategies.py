"""Hypothesis strategies for component inputs. They shrink towards small arrays of round values."""

from collections.abc import Iterable

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.choices import ResolvedChoice

CLASS_NAMES = np.array(["ALL", "AML", "CLL", "normal"])  # indexed by the codes of labels()
_VALUES = st.integers(-3, 3).map(float) | st.integers(-2_000, 16_000).map(lambda n: n / 8)


@st.composite
def expression_matrices(
    draw: st.DrawFn,
    n_samples: int | None = None,
    max_genes: int = 8,
    flat: bool = True,
    missing: bool = False,
) -> Floats:
    """Generate samples x genes matrices with ties and duplicated genes.

    ``flat`` allows constant genes, and ``missing`` allows NaN.
    """
    n_samples = n_samples or draw(st.integers(2, 10))
    genes = draw(
        st.lists(arrays(float, n_samples, elements=_VALUES), min_size=1, max_size=max_genes)
    )
    if len(genes) > 1 and draw(st.booleans()):
        genes[-1] = genes[0]
    X = np.column_stack(genes)
    if not flat:
        X[-1] += np.ptp(X, axis=0) == 0
    if missing:
        X[draw(arrays(bool, X.shape, fill=st.just(False)))] = np.nan
    return X


@st.composite
def labels(
    draw: st.DrawFn, max_classes: int = 4, min_per_class: int = 3, max_per_class: int = 6
) -> Ints:
    """Generate shuffled class codes 0, 1, ... for at least two classes."""
    size = st.integers(min_per_class, max(min_per_class, max_per_class))
    sizes = draw(st.lists(size, min_size=2, max_size=max_classes))
    return np.array(draw(st.permutations(np.repeat(range(len(sizes)), sizes).tolist())))


@st.composite
def labelled_matrices(
    draw: st.DrawFn, max_genes: int = 8, flat: bool = False
) -> tuple[Floats, Ints]:
    """Generate ``X`` and ``y`` as a study passes them to a criterion or a filter."""
    y = draw(labels())
    return draw(expression_matrices(len(y), max_genes, flat)), y


@st.composite
def tolerance_relations(draw: st.DrawFn, max_size: int = 8) -> Floats:
    """Generate reflexive, symmetric matrices in [0, 1], with ties."""
    n = draw(st.integers(1, max_size))
    degrees = st.sampled_from([0.0, 0.5, 1.0]) | st.floats(0, 1)
    upper = np.triu(draw(arrays(float, (n, n), elements=degrees, fill=st.nothing())), 1)
    return np.asarray(upper + upper.T + np.eye(n))


def convert_signal(signal: Floats, outcome: str) -> Floats:
    """Return a target that rises with ``signal``, or censored times whose hazard does."""
    if outcome == "regression":
        return 3 * signal
    return np.column_stack([np.exp(-signal), np.arange(len(signal)) % 4 < 3])


def get_outcomes(choice: ResolvedChoice, outcomes: Iterable[str] | None, default: str) -> list[str]:
    """Return the outcome types to check: those requested, or declared, or else ``default``."""
    record = choice.component and choice.component.record
    return list(outcomes or getattr(record, "outcomes", [default]))

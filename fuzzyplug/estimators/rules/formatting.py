"""The base class of rule bases: gene names, out-of-fold counts, and text and table output."""

from collections.abc import Hashable, Sequence
from html import escape
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats, Ints, Labels
from fuzzyplug.errors import format_count, truncate_name

MAX_SHOWN_GENES = 5  # per printed rule
MIN_FIRING_STRENGTH = 0.01  # below this, a rule is reported as not firing


@attrs.frozen(eq=False, repr=False, kw_only=True)
class WordedRules:
    """A base class for `Rules`. A subclass implements ``sentences``, ``legend`` and evaluation.

    Attributes
    ----------
    classes, bias
        Each class's label, and the constant term of its score (rule 0).
    owners, weights
        For each rule: its class code, and its contribution to that class at firing strength 1.
    genes, names, units
        The gene ids, their display names, and the units of their values.
    decided, right
        For each rule: the number of samples that it decides out of fold, and the number of those
        calls that are correct. Both are empty unless the model was fitted by a study.
    """

    classes: Labels
    bias: Floats
    owners: Ints
    weights: Floats
    genes: tuple[Hashable, ...]
    names: tuple[str, ...]
    units: str = "as given"
    decided: Ints = attrs.field(factory=lambda: np.zeros(0, dtype=np.intp))
    right: Ints = attrs.field(factory=lambda: np.zeros(0, dtype=np.intp))

    @staticmethod
    def unnamed(n_genes: int) -> dict[str, Any]:
        """Return the default ``genes`` and ``names`` for an unlabelled array: x0, x1, ..."""
        return dict.fromkeys(["genes", "names"], tuple(f"x{k}" for k in range(n_genes)))

    def __len__(self) -> int:
        return len(self.owners)

    @property
    def legend(self) -> str:
        """A short description of how the rules are evaluated."""
        raise NotImplementedError

    def sentences(self, max_genes: int | None = MAX_SHOWN_GENES) -> list[str]:
        """Format each rule with its ``max_genes`` most important conditions (``None`` for all)."""
        raise NotImplementedError

    def named(self, genes: Sequence[Hashable], names: Sequence[str], units: str) -> Self:
        """Return a copy with these gene ids, display names and units."""
        return attrs.evolve(self, genes=tuple(genes), names=tuple(map(str, names)), units=units)

    def with_record(self, decided: Ints, right: Ints) -> Self:
        """Return a copy with each rule's out-of-fold counts of samples and of correct calls."""
        return attrs.evolve(self, decided=np.asarray(decided), right=np.asarray(right))

    def lines(self, max_genes: int | None = MAX_SHOWN_GENES) -> list[str]:
        """Format one numbered line per rule, with its out-of-fold counts, then one for rule 0."""
        lines = [f"Rule {j}: {text}" for j, text in enumerate(self.sentences(max_genes), start=1)]
        for j, (total, correct) in enumerate(zip(self.decided, self.right, strict=True)):
            lines[j] += f"; out of fold: {format_count(total, 'sample')}, {correct:,} correct"
        biases = map(self.start, self.classes, self.bias, strict=True)
        return [*lines, "Rule 0 (default): ALWAYS " + ", ".join(biases)]

    def start(self, label: Any, bias: float) -> str:
        """Format one class's term of rule 0."""
        return f"{label} {bias:+.2f}"

    def shown_names(self, max_genes: int | None) -> Sequence[str]:
        """Return the display names, truncated unless ``max_genes`` is ``None``."""
        return self.names if max_genes is None else [truncate_name(name) for name in self.names]

    def table(self, rule: Ints, gene: Ints, columns: dict[str, Any]) -> pd.DataFrame:
        """Build a table with one row per (``rule``, ``gene``) index pair, then those of rule 0."""
        columns = {
            "rule": rule + 1,
            "class": self.classes[self.owners[rule]],
            "gene": np.array(self.genes, dtype=object)[gene],
            "name": np.array(self.names, dtype=object)[gene],
            **columns,
            "units": self.units,
        }
        if len(self.decided):
            columns["decided"] = pd.array(self.decided[rule], dtype="Int64")
            columns["right"] = pd.array(self.right[rule], dtype="Int64")
        default = pd.DataFrame({"rule": 0, "class": self.classes, "weight": self.bias})
        return pd.concat([pd.DataFrame(columns), default], ignore_index=True)

    def __str__(self) -> str:
        return "\n".join([f"Units: {self.units}.", *self.lines(), self.legend])

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        # The two CSS classes stop MathJax in notebooks from typesetting names such as $x$.
        items = "".join(f"<li>{escape(line)}</li>" for line in self.lines())
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p>Units: {escape(self.units)}.</p><ul>{items}</ul>"
            f"<p>{escape(self.legend)}</p></div>"
        )

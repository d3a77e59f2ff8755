"""A pair of mirrored rules whose weighted memberships give one score."""

from typing import Self

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.errors import format_count
from fuzzyplug.estimators.expression import Expression, Parameter
from fuzzyplug.estimators.rules.formatting import MAX_SHOWN_GENES, MIN_FIRING_STRENGTH, WordedRules


@attrs.frozen(eq=False, repr=False, kw_only=True)
class ScoreRules(WordedRules):
    """Rule 1 raises the score and rule 2, with the opposite conditions, lowers it.

    Attributes
    ----------
    low, high
        For each gene, the values at which its membership in HIGH is 0 and 1.
    effects
        Each gene's weight in the rules, negative if LOW raises the score. The absolute values sum
        to 1, unless all are 0.
    output
        The name of the score.
    """

    low: Floats
    high: Floats
    effects: Floats
    output: str = "score"

    @classmethod
    def from_linear(cls, low: Floats, high: Floats, slopes: Floats, intercept: float) -> Self:
        """Build the rules of ``intercept + slopes @ (clip(x, low, high) - (low + high) / 2)``."""
        ranges = slopes * (high - low)
        total = float(np.abs(ranges).sum())
        return cls(
            classes=np.array(["HIGH", "LOW"]),
            bias=np.array([intercept]),
            owners=np.arange(2),
            weights=np.array([total, -total]) / 2,
            low=low,
            high=high,
            effects=ranges / (total or 1),
            **cls.unnamed(len(low)),
        )

    def with_output(self, name: str, offset: float = 0.0, factor: float = 1.0) -> Self:
        """Return the rules of ``offset + factor * score``, under another name."""
        bias, weights = offset + factor * self.bias, factor * self.weights
        return attrs.evolve(self, output=name, bias=bias, weights=weights)

    def rescaled(self, offset: Floats, factor: Floats) -> Self:
        """Return the same rules in new units, where old value = offset + factor x new value."""
        is_kept = factor != 0
        constant = self.compute_contributions(offset[None])[0, ~is_kept].sum()
        low, high = ((end - offset) / np.where(is_kept, factor, 1) for end in (self.low, self.high))
        slopes = 2 * self.weights[0] * self.effects * is_kept / (high - low)
        rules = self.from_linear(
            np.minimum(low, high), np.maximum(low, high), slopes, self.bias[0] + constant
        )
        return attrs.evolve(rules, output=self.output).named(self.genes, self.names, self.units)

    def compute_memberships(self, X: Floats) -> Floats:
        """Return samples x genes: the membership in HIGH."""
        return np.asarray(np.clip((X - self.low) / (self.high - self.low), 0, 1))

    def compute_contributions(self, X: Floats) -> Floats:
        """Return samples x genes. Each row sums to the score minus rule 0."""
        return np.asarray(2 * self.weights[0] * self.effects * (self.compute_memberships(X) - 0.5))

    def predict(self, X: Floats) -> Floats:
        return np.asarray(self.bias[0] + self.compute_contributions(X).sum(axis=1))

    def to_expression(self, x: Expression) -> Expression:
        """Return `predict` of the sample ``x``."""
        low, high = Parameter("low", self.low), Parameter("high", self.high)
        in_high = ((x - low) / (high - low)).clip(0, 1).named("membership", "Membership in HIGH.")
        terms = (Parameter("share", self.effects) * (in_high - 0.5)).named(
            "conditions", "The conditions of rule 1. A negative share is a condition on LOW."
        )
        firing = (terms.sum() + 0.5).named("firing", "Rule 1 fires this much, and rule 2 the rest.")
        score: Expression = self.bias[0] + self.weights[0] * firing + self.weights[1] * (1 - firing)
        return score

    def firing(self, X: Floats) -> Floats:
        first = 0.5 + (self.compute_memberships(X) - 0.5) @ self.effects
        return np.column_stack([first, 1 - first])

    def votes(self, X: Floats) -> Floats:
        return self.firing(X) * self.weights

    def deciding(self, firing: Floats, calls: Ints) -> Ints:
        return np.where(firing[np.arange(len(calls)), calls] < MIN_FIRING_STRENGTH, 0, calls + 1)

    @property
    def n_conditions(self) -> int:
        return 2 * int(np.count_nonzero(self.effects))

    @property
    def legend(self) -> str:
        return (
            "A gene's membership in HIGH rises linearly from 0 to 1 over its range, and LOW is 1 "
            "minus HIGH. A rule fires by the weighted mean of its memberships. The "
            f"{self.output} is rule 0 plus each rule's output times its firing strength."
        )

    def sentences(self, max_genes: int | None = MAX_SHOWN_GENES) -> list[str]:
        genes, names = self._rank_genes(), self.shown_names(max_genes)
        digits = ".3g" if max_genes and len(genes) > max_genes else ".6g"
        sentences = []
        for rule, sign in enumerate((1, -1)):
            conditions = [
                f"{names[k]} is {'HIGH' if sign * self.effects[k] > 0 else 'LOW'} (range "
                f"{self.low[k]:{digits}} to {self.high[k]:{digits}}, weight "
                f"{abs(self.effects[k]):{digits}})"
                for k in genes[:max_genes]
            ]
            if n_omitted := len(genes) - len(conditions):
                conditions.append(f"... ({format_count(n_omitted, 'more gene')})")
            consequent = f"{self.output} is {self.classes[rule]} ({self.weights[rule]:+{digits}})"
            sentences.append(f"IF {' AND '.join(conditions) or 'TRUE'} THEN {consequent}")
        return sentences

    def lines(self, max_genes: int | None = MAX_SHOWN_GENES) -> list[str]:
        numbered = [f"Rule {j}: {text}" for j, text in enumerate(self.sentences(max_genes), 1)]
        return [*numbered, f"Rule 0 (default): ALWAYS {self.output} {self.bias[0]:+.6g}"]

    def to_frame(self) -> pd.DataFrame:
        """Return a row per condition, with its ``share`` of a rule whose output is ``weight``."""
        rule, gene = np.repeat([0, 1], len(ranked := self._rank_genes())), np.tile(ranked, 2)
        conditions = {
            "rule": rule + 1,
            "then": self.classes[rule],
            "gene": np.array(self.genes, dtype=object)[gene],
            "name": np.array(self.names, dtype=object)[gene],
            "term": np.where((self.effects[gene] > 0) == (rule == 0), "HIGH", "LOW"),
            "low": self.low[gene],
            "high": self.high[gene],
            "share": np.abs(self.effects[gene]),
            "weight": self.weights[rule],
            "units": self.units,
        }
        default = pd.DataFrame({"rule": 0, "weight": self.bias})
        return pd.concat([pd.DataFrame(conditions), default], ignore_index=True)

    def _rank_genes(self) -> Ints:
        return np.argsort(-np.abs(self.effects), kind="stable")[: self.n_conditions // 2]

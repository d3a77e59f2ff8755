"""Rules as an integer point score that can be evaluated by hand."""

from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

from fuzzyplug import Bools, Expression, Floats, Ints, Parameter, WordedRules

SCORE_DECIMALS = 9  # totals are rounded so that floating-point error cannot break a tie


@attrs.frozen(eq=False, repr=False, kw_only=True)
class PointRules(WordedRules):
    """One rule per class. A class's total is its ``bias`` plus the points of its conditions.

    Attributes
    ----------
    points
        Rules x genes: integer points, positive for HIGH, negative for LOW and 0 for no condition.
    low, high
        Each gene's cut-offs. A HIGH condition scores 0 at ``low`` and its full points at ``high``;
        a LOW condition is the reverse.
    unit
        The score of one point.
    """

    points: Floats
    low: Floats
    high: Floats
    unit: float

    @property
    def legend(self) -> str:
        """How to evaluate the rules."""
        return (
            "A condition scores 0 at or beyond its first cut-off and its full points at or beyond "
            "its second, with linear interpolation in between. Add each class's points to its "
            "intercept in rule 0. The class with the highest total is predicted; a tie goes to the "
            "class listed first."
        )

    @property
    def n_conditions(self) -> int:
        """The number of conditions in all the rules."""
        return int(np.count_nonzero(self.points))

    @property
    def stated(self) -> Bools:
        """The rules x genes mask of conditions."""
        return np.asarray(self.points != 0)

    @property
    def levels(self) -> Floats:
        """The points on a scale from -2 (LOW) to 2 (HIGH), as rules x genes."""
        return 2 * self.points / max(np.abs(self.points).max(), 1)

    def memberships(self, X: Floats, rules: Ints) -> Floats:
        """Return the membership of ``X`` in the conditions of ``rules``, with broadcasting."""
        return np.where(self.points[rules] > 0, self.compute_ramps(X), 1 - self.compute_ramps(X))

    def compute_ramps(self, X: Floats) -> Floats:
        """Scale each gene linearly from 0 at ``low`` to 1 at ``high``, clipped to [0, 1]."""
        return np.asarray(
            np.clip((np.asarray(X, dtype=float) - self.low) / (self.high - self.low), 0, 1)
        )

    def compute_points(self, X: Floats) -> Floats:
        """Return the points that each rule scores, as samples x rules."""
        return np.asarray(
            self.compute_ramps(X) @ self.points.T - np.minimum(self.points, 0).sum(axis=1)
        )

    def firing(self, X: Floats) -> Floats:
        """Return the fraction of its maximum points that each rule scores, as samples x rules."""
        return np.asarray(self.compute_points(X) / np.maximum(self.weights, 1))

    def votes(self, X: Floats) -> Floats:
        """Return each rule's contribution to the score of its class, as samples x rules."""
        return self.unit * self.compute_points(X)

    def scores(self, X: Floats) -> Floats:
        """Return each class's total times ``unit``, as samples x classes."""
        return self.unit * np.round(self.compute_points(X) + self.bias, SCORE_DECIMALS)

    def to_expression(self, x: Expression) -> list[Expression]:
        """Return `scores` of the sample ``x``."""
        rules, genes, _, points, none_at, full_at = self._list_conditions()
        scores = []
        for rule, label in enumerate(self.classes):
            rows = rules == rule
            start, end = Parameter("none_at", none_at[rows]), Parameter("full_at", full_at[rows])
            ramps = ((x[genes[rows]] - start) / (end - start)).clip(0, 1)
            terms = (Parameter("points", points[rows]) * ramps).named(
                f"rule_{rule + 1}", f"The points of each condition for {label}."
            )
            scores.append(self.unit * np.round(terms.sum() + self.bias[rule], SCORE_DECIMALS))
        return scores

    def deciding(self, firing: Floats, calls: Ints) -> Ints:
        """Return the rule number of each predicted class, or 0 if that rule scores no points."""
        return np.where(firing[np.arange(len(calls)), calls] > 0, calls + 1, 0)

    def rescaled(self, offset: Floats, factor: Floats) -> Self:
        """Return the rules in new units, where old value = offset + factor x new value.

        The constant points of a gene whose factor is 0 are added to rule 0.
        """
        is_constant = factor == 0
        constant_points = self.points * self.compute_ramps(offset) - np.minimum(self.points, 0)
        cutoffs = (np.array([self.low, self.high]) - offset) / np.where(is_constant, 1, factor)
        points = self.points * np.sign(factor)
        return attrs.evolve(
            self,
            points=points,
            weights=np.abs(points).sum(axis=1),
            low=cutoffs.min(axis=0),
            high=cutoffs.max(axis=0),
            bias=self.bias + constant_points[:, is_constant].sum(axis=1),
        )

    def sentences(self, max_genes: int | None = None) -> list[str]:
        """Format the rules as text. Every condition is included, since a prediction needs all."""
        names, conditions = self.shown_names(max_genes), self._list_conditions()
        clauses_by_rule: list[list[str]] = [[] for _ in self.classes]
        for rule, gene, term, points, none_at, full_at in zip(*conditions, strict=True):
            clauses_by_rule[rule].append(
                f"{names[gene]} is {term} ({points:.0f} point{'s' * int(points > 1)}, "
                f"from {none_at:.12g} to {full_at:.12g})"
            )
        return [
            f"IF {' AND '.join(clauses) or 'anything'} THEN {label}"
            for clauses, label in zip(clauses_by_rule, self.classes, strict=True)
        ]

    def start(self, label: Any, bias: float) -> str:
        """Format a class's offset in rule 0."""
        return f"{label} {bias:+.12g}"

    def to_frame(self) -> pd.DataFrame:
        """Return one row per condition, worth 0 to ``weight`` from ``none_at`` to ``full_at``.

        Rule 0 has a row for each class, without a gene; its weight is the class's offset.
        """
        rule, gene, *columns = self._list_conditions()
        names = ("term", "weight", "none_at", "full_at")
        return self.table(rule, gene, dict(zip(names, columns, strict=True)))

    def _list_conditions(self) -> tuple[Any, ...]:
        """Return each condition's rule, gene, term, points and cut-offs, by descending points."""
        rule, gene = np.nonzero(self.points)
        order = np.lexsort([-np.abs(self.points[rule, gene]), rule])
        rule, gene = rule[order], gene[order]
        points, cutoffs = self.points[rule, gene], np.array([self.low[gene], self.high[gene]])
        terms = np.where(points > 0, "HIGH", "LOW")
        return rule, gene, terms, np.abs(points), *np.where(points > 0, cutoffs, cutoffs[::-1])

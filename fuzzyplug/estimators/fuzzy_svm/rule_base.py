"""The IF-THEN form of a fuzzy SVM, and its evaluation: equations 2 to 6 of Hajiloo et al."""

from typing import Any, ClassVar, Self

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools, Floats, Ints, Labels
from fuzzyplug.errors import format_count
from fuzzyplug.estimators.expression import Expression, Parameter, Stack
from fuzzyplug.estimators.fuzzy_svm.kernel import Kernel
from fuzzyplug.estimators.rules.contributions import decompose_products, find_boundary_points
from fuzzyplug.estimators.rules.formatting import MAX_SHOWN_GENES, MIN_FIRING_STRENGTH, WordedRules

TERMS = np.array(["LOW", "MEDIUM", "HIGH"])
MEDIUM_HALF_WIDTH = 0.35  # in standard deviations, on either side of RuleBase.middle


@attrs.frozen(eq=False, repr=False, kw_only=True)
class RuleBase(WordedRules):
    """Fuzzy rules as Hajiloo et al. define them, numbered from 1. Rule 0 is each class's bias.

    Rule j fires with strength ``prod_k mu((x_k - centres[j, k]) / widths[k])``. A class's score
    is its bias plus the sum of its rules' weight x firing strength; the highest score is the call.

    Attributes
    ----------
    centres, coverage
        For each rule: its centre, and the number of training samples for which it fires most.
    widths
        The membership function width of each gene. A gene of infinite width has no condition.
    middle, deviation
        For each gene: the mean of its class means, and its standard deviation. LOW and HIGH are
        more than 0.35 standard deviations from ``middle``.
    """

    BY_GENE: ClassVar[tuple[str, ...]] = ("centres", "widths", "middle", "deviation")

    kernel: Kernel
    centres: Floats
    coverage: Ints
    widths: Floats
    middle: Floats
    deviation: Floats

    @property
    def legend(self) -> str:
        return (
            "A rule's firing strength is the product of its memberships. A class's score is rule 0 "
            "plus weight x firing strength for each of its rules, and the class with the highest "
            "score is predicted."
        )

    @property
    def stated(self) -> Bools:
        """The mask of the genes on which each rule has a condition, of shape (n_rules, n_genes)."""
        return np.isfinite(self._rule_widths)

    @property
    def n_conditions(self) -> int:
        """The total number of conditions in the rules."""
        return int(self.stated.sum())

    @property
    def levels(self) -> Floats:
        """The centres in standard deviations from ``middle``, of shape (n_rules, n_genes)."""
        return (self.centres - self.middle) / self.deviation

    @property
    def terms(self) -> Labels:
        """The linguistic terms, LOW, MEDIUM or HIGH, of shape (n_rules, n_genes)."""
        return TERMS[np.digitize(self.levels, [-MEDIUM_HALF_WIDTH, MEDIUM_HALF_WIDTH])]

    def memberships(self, X: Floats, rules: Ints) -> Floats:
        """Return the membership degrees of ``X`` for the indices ``rules``, with broadcasting."""
        return self.kernel.mu((X - self.centres[rules]) / self._rule_widths[rules])

    def firing(self, X: Floats) -> Floats:
        """Return the firing strengths (n_samples, n_rules) of ``X``, in the units of the rules."""
        return self.kernel(np.asarray(X, dtype=float), self.centres, self.widths)

    def votes(self, X: Floats) -> Floats:
        """Return each rule's contribution to its class score, of shape (n_samples, n_rules)."""
        return self._compute_votes(self.firing(X))

    def vote(self, firing: Floats) -> Floats:
        """Aggregate firing strengths into class scores (n_samples, n_classes): equation 6."""
        return self._compute_votes(firing) @ np.eye(len(self.classes))[self.owners] + self.bias

    def scores(self, X: Floats) -> Floats:
        """Return the class scores, of shape (n_samples, n_classes)."""
        return self.vote(self.firing(X))

    def to_expression(self, x: Expression) -> list[Expression]:
        """Return `scores` of the sample ``x``. The reference function is applied to the tree."""
        scores = []
        for code, label in enumerate(self.classes):
            rules = np.flatnonzero(self.owners == code).tolist()
            outputs = Stack(
                [self._express_output(x, rule) for rule in rules],
                tuple(f"rule {rule + 1}" for rule in rules),
            ).named("outputs", f"The output of each rule for {label}.")
            scores.append(self._express_vote(outputs) + self.bias[code])
        return scores

    def deciding(self, firing: Floats, calls: Ints) -> Ints:
        """Return the number of the rule that contributes most to each call; 0 if no rule fires."""
        rule_index = self._find_best_rules(firing, calls)
        return np.where(firing.max(axis=1, initial=0) < MIN_FIRING_STRENGTH, 0, rule_index + 1)

    def defuzzified(self, X: Floats) -> Floats:
        """Return the scores divided by the total firing strength, including rule 0: equation 5."""
        firing = self.firing(X)
        return np.asarray(self.vote(firing) / (1 + firing.sum(axis=1, keepdims=True)))

    def parts(self, X: Floats, first: Ints, second: Ints) -> Floats:
        """Return the gene contributions to the margin ``first`` - ``second``, from a baseline.

        The baseline is where the scores tie, between the mean centres predicted as each class.
        """
        one_hot = np.eye(len(self.classes))
        is_predicted = self.scores(self.centres).argmax(axis=1) == np.arange(len(one_hot))[:, None]
        counts = np.maximum(is_predicted.sum(axis=1, keepdims=True), 1)
        means = self.middle + is_predicted @ (self.centres - self.middle) / counts
        (a, b), pair_indices = np.unique([first, second], axis=1, return_inverse=True)
        signs = one_hot[a] - one_hot[b]
        ties = find_boundary_points(lambda x: (self.scores(x) * signs).sum(1), means[a], means[b])
        contributions = np.zeros(X.shape)
        for pair, baseline in enumerate(ties):
            weights, rows = signs[pair, self.owners] * self.weights, pair_indices.ravel() == pair
            contributions[rows] = decompose_products(self.memberships, weights, X[rows], baseline)
        return contributions

    def of_genes(self, columns: Ints) -> Self:
        """Return a copy restricted to ``columns``, which include every gene with a condition."""
        gene_fields = {name: getattr(self, name)[..., columns] for name in self.BY_GENE}
        return attrs.evolve(self, **gene_fields, **self.unnamed(len(columns)))

    def rescaled(self, offset: Floats, factor: Floats) -> Self:
        """Return the rules in new units, where old value = ``offset`` + ``factor`` x new value.

        A gene whose factor is 0 is removed from the rules. The scores are unchanged.
        """
        is_removed = factor == 0
        constant_memberships = self.memberships(offset, np.arange(len(self)))[:, is_removed]
        factor = np.where(is_removed, 1, factor)
        return attrs.evolve(
            self,
            centres=(self.centres - offset) / factor,
            widths=np.where(is_removed, np.inf, self.widths / np.abs(factor)),
            middle=(self.middle - offset) / factor,
            deviation=self.deviation / np.abs(factor),
            **self._rescale_fields(offset, factor, is_removed, constant_memberships),
        )

    def sentences(self, max_genes: int | None = MAX_SHOWN_GENES) -> list[str]:
        names, terms, sentences = self.shown_names(max_genes), self.terms, []
        orders = np.argsort(-self._importances, axis=1, kind="stable")
        for j, (order, has_condition) in enumerate(zip(orders, self.stated, strict=True)):
            conditions = [
                f"{names[k]} is {terms[j, k]} (about {_format_number(self.centres[j, k])})"
                for k in order[has_condition[order]][:max_genes]
            ]
            if omitted_count := int(has_condition.sum()) - len(conditions):
                conditions.append(f"... ({format_count(omitted_count, 'more gene')})")
            sentences.append(
                f"IF {' AND '.join(conditions) or 'TRUE'} THEN {self.classes[self.owners[j]]} "
                f"(weight {_format_number(self.weights[j], 2)})"
            )
        return sentences

    def lines(self, max_genes: int | None = MAX_SHOWN_GENES) -> list[str]:
        """Format each rule with its out-of-fold counts or else its coverage, then rule 0."""
        lines = super().lines(max_genes)
        for j, count in enumerate([] if len(self.decided) else self.coverage.tolist()):
            lines[j] += f"; covers {format_count(count, 'sample')}"
        return lines

    def to_frame(self) -> pd.DataFrame:
        """Return all parameters needed to evaluate the rules, with one row per condition.

        Rule 0 has one row per class, without a gene; its weight is the class's bias.
        """
        has_row = self.stated.copy()
        has_row[~has_row.any(axis=1), 0] = True  # a rule without conditions still gets a row
        rule, gene = np.nonzero(has_row)
        return self.table(rule, gene, self._build_columns(rule, gene))

    @property
    def _rule_widths(self) -> Floats:
        return np.broadcast_to(self.widths, self.centres.shape)

    @property
    def _importances(self) -> Floats:
        return np.abs(self.centres - self.middle) / self.widths

    def _compute_outputs(self, firing: Floats) -> Floats:
        return firing * self.weights

    def _compute_votes(self, firing: Floats) -> Floats:
        return self._compute_outputs(firing)

    def _express_output(self, x: Expression, rule: int) -> Any:
        genes = self.stated[rule]
        distances = x[genes] - Parameter("centre", self.centres[rule, genes])
        memberships: Any = self.kernel.mu(
            distances / Parameter("width", self._rule_widths[rule, genes])
        )
        description = f"The memberships of rule {rule + 1}, which fires by their product."
        return memberships.named(f"rule_{rule + 1}", description).prod() * self.weights[rule]

    def _express_vote(self, outputs: Expression) -> Expression:
        return outputs.sum()

    def _find_best_rules(self, firing: Floats, classes: Ints) -> Ints:
        """Return the index of the highest-output rule of each sample's class; -1 if it has none."""
        outputs = np.where(self.owners == classes[:, None], self._compute_outputs(firing), -np.inf)
        no_rule = np.full(len(firing), -np.inf)
        return np.asarray(np.column_stack([no_rule, outputs]).argmax(axis=1) - 1)

    def _rescale_fields(
        self, offset: Floats, factor: Floats, is_removed: Bools, constant_memberships: Floats
    ) -> dict[str, Any]:
        return {"weights": self.weights * constant_memberships.prod(axis=1)}

    def _build_columns(self, rule: Ints, gene: Ints) -> dict[str, Any]:
        return {
            "weight": self.weights[rule],
            "coverage": pd.array(self.coverage[rule], dtype="Int64"),
            "term": self.terms[rule, gene],
            "centre": self.centres[rule, gene],
            "width": self._rule_widths[rule, gene],
            "reference": self.kernel.name,
        }


def count_coverage(firing: Floats) -> Ints:
    """Return, for each rule, the number of samples for which it has the highest ``firing``."""
    strongest = firing.argmax(axis=1) if firing.size else np.zeros(0, dtype=np.intp)
    return np.bincount(strongest, minlength=firing.shape[1])


def _format_number(value: float, digits: int = 3) -> str:
    return f"{value:.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"

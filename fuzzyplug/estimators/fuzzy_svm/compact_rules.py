"""The default rule base: one rule per class or subtype, firing by a mean of memberships."""

from typing import Any

import attrs
import numpy as np

from fuzzyplug.arrays import Bools, Floats, Ints, Labels
from fuzzyplug.estimators.expression import Expression, Parameter
from fuzzyplug.estimators.fuzzy_svm.rule_base import TERMS, RuleBase, count_coverage
from fuzzyplug.estimators.rules.conditions import Conditions, RuleSettings, compute_degrees
from fuzzyplug.estimators.rules.contributions import find_boundary_points
from fuzzyplug.estimators.rules.subtypes import fit_group_rules

MEAN_RULE_WEIGHT = 4.0  # a difference of 0.25 in firing strength is then an SVM margin of 1


@attrs.frozen(eq=False, repr=False, kw_only=True)
class MeanRuleBase(RuleBase):
    """Rules that describe their classes, with membership functions as narrow as the classes.

    A product of many narrow memberships is near 0 for every sample, and one outlying gene would
    zero it. So firing is ``sum_k shares[j, k] * membership[j, k]``, and a rule's output is
    ``intercept + weight x firing``. A class's score is its bias plus its rules' highest output.

    Attributes
    ----------
    centres
        The means of the training samples that each rule describes.
    low, high, widths : ndarray of shape (n_rules, n_genes)
        A membership is 1 between ``low`` and ``high``, and ``mu(distance / width)`` outside.
    shares : ndarray of shape (n_rules, n_genes)
        The weights of the conditions. Each row sums to 1.
    intercepts : ndarray of shape (n_rules,)
    """

    BY_GENE = (*RuleBase.BY_GENE, "low", "high", "shares")

    low: Floats
    high: Floats
    shares: Floats
    intercepts: Floats

    @property
    def legend(self) -> str:
        return (
            "A rule's firing strength is the weighted mean of its memberships, and its output is "
            "intercept + weight x firing strength. A class's score is rule 0 plus the highest "
            "output of its rules, and the class with the highest score is predicted."
        )

    @property
    def terms(self) -> Labels:
        return np.asarray(TERMS[self._conditions.directions.astype(int) + 1])

    def memberships(self, X: Floats, rules: Ints) -> Floats:
        low, high, widths = self.low[rules], self.high[rules], self.widths[rules]
        return compute_degrees(self.kernel, X, low, high, widths)

    def firing(self, X: Floats) -> Floats:
        return self._conditions.sum_memberships(self.kernel, np.asarray(X, dtype=float))

    def parts(self, X: Floats, first: Ints, second: Ints) -> Floats:
        """Like `RuleBase.parts`, with the baseline between the centres of the two best rules."""
        if not len(self):
            return np.zeros(X.shape)
        firing = self.firing(X)
        best_rules = [self._find_best_rules(firing, codes) for codes in (first, second)]
        # Index -1, for a class without rules, selects an appended rule whose output is 0.
        weights = np.vstack([self.weights[:, None] * self.shares, 0 * self.middle])
        centres, intercepts = np.vstack([self.centres, self.middle]), np.append(self.intercepts, 0)
        pairs, pair_indices = np.unique([*best_rules, first, second], axis=1, return_inverse=True)
        a, b, class_a, class_b = pairs
        bias = intercepts[a] + self.bias[class_a] - intercepts[b] - self.bias[class_b]

        def compute_terms(X: Floats, a: Ints, b: Ints) -> Floats:
            return weights[a] * self.memberships(X, a) - weights[b] * self.memberships(X, b)

        start, end = centres[a], centres[b]
        ties = find_boundary_points(lambda x: bias + compute_terms(x, a, b).sum(1), start, end)
        baselines = compute_terms(ties, a, b)[pair_indices.ravel()]
        return np.asarray(compute_terms(X, *best_rules) - baselines)

    @property
    def _conditions(self) -> Conditions:
        shapes = self.centres, self.low, self.high, self.widths
        return Conditions(*shapes, self.shares, self.intercepts)

    @property
    def _importances(self) -> Floats:
        return self.shares

    def _compute_outputs(self, firing: Floats) -> Floats:
        return self.intercepts + self.weights * firing

    def _compute_votes(self, firing: Floats) -> Floats:
        votes = self._compute_outputs(firing)
        for code in np.flatnonzero(np.bincount(self.owners) > 1):
            best_rules = self._find_best_rules(firing, np.full(len(firing), code))
            votes[(self.owners == code) & (np.arange(len(self)) != best_rules[:, None])] = 0
        return votes

    def _express_output(self, x: Expression, rule: int) -> Any:
        genes = self.shares[rule] != 0
        fields = {"low": self.low, "high": self.high, "width": self.widths, "share": self.shares}
        low, high, width, share = (Parameter(k, v[rule, genes]) for k, v in fields.items())
        values = x[genes]
        terms = share * self.kernel.mu((values - values.clip(low, high)) / width)
        description = (
            f"Share x membership in each condition of rule {rule + 1}. It fires by the sum."
        )
        firing = terms.named(f"rule_{rule + 1}", description).sum()
        return firing * self.weights[rule] + self.intercepts[rule]

    def _express_vote(self, outputs: Expression) -> Expression:
        return outputs.max() if outputs.labels else outputs.sum()

    def _rescale_fields(
        self, offset: Floats, factor: Floats, is_removed: Bools, constant_memberships: Floats
    ) -> dict[str, Any]:
        bounds = (self.low - offset) / factor, (self.high - offset) / factor
        constant_firing = (self.shares[:, is_removed] * constant_memberships).sum(axis=1)
        condition_weights = self.shares * ~is_removed
        totals = condition_weights.sum(axis=1)
        return {
            "low": np.minimum(*bounds),
            "high": np.maximum(*bounds),
            "shares": condition_weights / np.where(totals, totals, 1)[:, None],
            "weights": self.weights * totals,
            "intercepts": self._compute_outputs(constant_firing),
        }

    def _build_columns(self, rule: Ints, gene: Ints) -> dict[str, Any]:
        return super()._build_columns(rule, gene) | {
            "low": self.low[rule, gene],
            "high": self.high[rule, gene],
            "share": self.shares[rule, gene],
            "intercept": self.intercepts[rule],
        }


def fit_compact_rules(X: Floats, y: Ints, settings: RuleSettings) -> dict[str, Any]:
    """Fit the rules of every class, and return the fields of a `MeanRuleBase` except the bias."""
    conditions, rule_classes, firing = fit_group_rules(X, y, settings)
    weights = conditions.weights.sum(axis=1)
    order = np.lexsort([-weights, rule_classes])
    order = order[_prune_rules(firing, y, rule_classes, weights > 0)[order]]
    # The fitted scale is overfitted and varies between folds, so it is replaced by a fixed one.
    scale = MEAN_RULE_WEIGHT / (weights.mean() or 1.0)
    return {
        "centres": conditions.centres[order],
        "owners": rule_classes[order],
        "weights": scale * weights[order],
        "coverage": count_coverage(firing[:, order]),
        "widths": np.where(conditions.weights > 0, conditions.widths, np.inf)[order],
        "low": conditions.low[order],
        "high": conditions.high[order],
        "shares": conditions.weights[order] / weights[order, None],
        "intercepts": scale * conditions.intercepts[order],
    }


def _prune_rules(firing: Floats, y: Ints, rule_classes: Ints, is_kept: Bools) -> Bools:
    """Clear ``is_kept`` for rules that cover a larger fraction of another class than of theirs.

    They are removed one at a time, worst first, since their samples then pass to other rules.
    """
    class_sizes, n_rules = np.bincount(y), len(rule_classes)
    while is_kept.any():
        strongest = np.where(is_kept, firing, -1).argmax(axis=1)
        counts = np.bincount(strongest * len(class_sizes) + y, minlength=n_rules * len(class_sizes))
        fractions = counts.reshape(n_rules, -1) / class_sizes
        excess = fractions.max(axis=1) - fractions[np.arange(n_rules), rule_classes]
        if not excess.any():
            break
        is_kept[excess.argmax()] = False
    return is_kept

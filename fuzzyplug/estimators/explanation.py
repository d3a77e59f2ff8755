"""Per-sample explanations of a classifier's calls: margins, rules and gene contributions."""

from collections.abc import Hashable, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.estimators.capabilities import Rules, score_validated
from fuzzyplug.estimators.rules.formatting import MIN_FIRING_STRENGTH

KEY_GENE_COUNT = 3


@attrs.frozen(eq=False, repr=False)
class Explanation:
    """The explanation of a set of calls, as tables with one row per sample.

    Attributes
    ----------
    calls
        The calls, with the ``margin`` (the call's score minus the runner-up's) and the
        ``key_genes`` that contribute most to it. With rules, also the deciding ``rule``, that
        rule's ``firing``, and ``default_only``, which is true where no rule fires.
    firing
        Each rule's firing strength. It has no columns if there are no rules.
    contributions
        Columns (class, rule): each rule's contribution to its class score. Rule 0 is the remainder.
    scores
        Each class's score.
    genes
        Each gene's contribution to the margin. A row sums to the sample's ``margin``.
    names
        The display names of those genes.
    contest
        The two classes that each margin compares: ``first`` and ``second``.
    """

    calls: pd.DataFrame
    firing: pd.DataFrame
    contributions: pd.DataFrame
    scores: pd.DataFrame
    genes: pd.DataFrame
    names: tuple[str, ...]
    contest: pd.DataFrame

    def to_frame(self) -> pd.DataFrame:
        """Return ``calls`` with columns for each rule's firing strength and contribution."""
        columns = [f"contribution_{rule}_{label}" for label, rule in self.contributions]
        contributions = self.contributions.set_axis(columns, axis=1)
        return pd.concat([self.calls, self.firing.add_prefix("firing_"), contributions], axis=1)

    def __repr__(self) -> str:
        return repr(self.calls)


def build_explanation(
    classifier: Any,
    rules: Rules | None,
    X: Floats,
    calls: pd.DataFrame,
    first: Ints,
    second: Ints,
    genes: Sequence[Hashable],
    names: Sequence[str],
) -> Explanation:
    """Explain each sample's margin of the called class ``first`` over the runner-up ``second``.

    ``classifier`` implements `HasContributions`. ``X`` and ``rules`` are in its input units.
    """
    index, classes, samples = calls.index, classifier.classes_, np.arange(len(X))
    scores = score_validated(classifier, X)
    contributions = classifier.contributions(X, first, second)
    calls = calls.assign(margin=scores[samples, first] - scores[samples, second])
    firing = votes = np.zeros((len(X), 0))
    rule_classes = np.zeros(0, dtype=np.intp)
    if rules is not None:
        firing, votes, rule_classes = rules.firing(X), rules.votes(X), rules.owners
        rule = rules.deciding(firing, first)
        calls = calls.assign(
            rule=rule,
            firing=np.column_stack([np.ones(len(X)), firing])[samples, rule],  # rule 0 fires fully
            default_only=firing.max(axis=1, initial=0) < MIN_FIRING_STRENGTH,
        )
    rule_numbers = np.arange(1, len(rule_classes) + 1)
    default_votes = scores - votes @ np.eye(len(classes))[rule_classes]
    levels = [[*classes, *classes[rule_classes]], [*[0] * len(classes), *rule_numbers]]
    columns = pd.MultiIndex.from_arrays(levels, names=["class", "rule"])
    return Explanation(
        calls.assign(key_genes=_format_key_genes(contributions, names)),
        pd.DataFrame(firing, index, pd.Index(rule_numbers, name="rule")),
        pd.DataFrame(np.hstack([default_votes, votes]), index, columns).sort_index(axis=1),
        pd.DataFrame(scores, index, classes),
        pd.DataFrame(contributions, index, list(genes)),
        tuple(names),
        pd.DataFrame({"first": classes[first], "second": classes[second]}, index),
    )


def _format_key_genes(contributions: Floats, names: Sequence[str]) -> list[str]:
    top_genes = np.argsort(-contributions, axis=1, kind="stable")[:, :KEY_GENE_COUNT]
    return [
        ", ".join(names[k] for k in genes if row[k] > 0)
        for row, genes in zip(contributions, top_genes.tolist(), strict=True)
    ]

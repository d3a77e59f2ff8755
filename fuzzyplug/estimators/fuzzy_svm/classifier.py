"""The fuzzy support vector machine of Hajiloo et al. (2013), as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax

from fuzzyplug.arrays import Floats, Ints, Labels
from fuzzyplug.errors import SettingError, format_list
from fuzzyplug.estimators.base import ScoringClassifier, check_number
from fuzzyplug.estimators.class_moments import compute_class_means
from fuzzyplug.estimators.expression import Expression
from fuzzyplug.estimators.fuzzy_svm.compact_rules import MeanRuleBase, fit_compact_rules
from fuzzyplug.estimators.fuzzy_svm.kernel import Kernel, MembershipFunction, resolve_kernel
from fuzzyplug.estimators.fuzzy_svm.rule_base import RuleBase
from fuzzyplug.estimators.fuzzy_svm.serialization import deserialize_rules, serialize_rules
from fuzzyplug.estimators.fuzzy_svm.support_vectors import fit_support_vector_rules
from fuzzyplug.estimators.rules.conditions import RuleSettings
from fuzzyplug.registry import Component, Registry

TEMPERATURE = 0.4  # of the softmax: a sample on the SVM margin gets a probability of 0.92


class FuzzySVC(ScoringClassifier):
    """A support vector machine on membership functions, which is equivalent to a fuzzy rule base.

    Parameters
    ----------
    reference
        The name of a reference function, or a vectorised ``mu(t)``.
    width
        The width of the membership functions, in each gene's standard deviations. ``"auto"``
        makes HIGH and LOW cross midway between the classes. In the paper's model it gives
        typical pairs of samples a kernel value near 0.7, for any number of genes.
    C
        The misclassification penalty. A smaller value regularises the weights more strongly.
    rules_per_class
        The maximum number of rules per class. A class gets one, at its mean, unless subtypes are
        confirmed by cross-validation. A least-squares SVM weights the conditions. ``None`` is the
        paper's model, with one rule per support vector.
    class_weight
        ``"balanced"``, ``None``, or a dict that maps class labels to multipliers of ``C``.

    Attributes
    ----------
    rules_ : RuleBase
        The fitted model.

    Examples
    --------
    >>> model = FuzzySVC().fit([[1.0], [2.0], [8.0], [9.0]], ["ALL", "ALL", "AML", "AML"])
    >>> model.rules_.sentences()[1]  # doctest: +ELLIPSIS
    'IF x0 is HIGH (about 8.5) THEN AML (weight ...)'
    """

    rules_: RuleBase

    def __init__(
        self,
        reference: str | MembershipFunction | Kernel = "gaussian",
        width: float | str = "auto",
        C: float = 3.0,
        rules_per_class: int | None = 3,
        class_weight: str | dict[Any, float] | None = "balanced",
    ) -> None:
        self.reference = reference
        self.width = width
        self.C = C
        self.rules_per_class = rules_per_class
        self.class_weight = class_weight

    def fit_checked(self, X: Floats, y: Labels) -> Self:
        """Like ``fit``, for arrays that are already validated, as in the folds of a study."""
        check_number("width", self.width, "auto")
        check_number("C", self.C)
        check_number("rules_per_class", self.rules_per_class, None, whole=True)
        kernel = resolve_kernel(self.reference)
        self.classes_, codes, class_sizes = np.unique(y, return_inverse=True, return_counts=True)
        self.n_features_in_ = X.shape[1]
        class_weights = self._compute_class_weights(class_sizes)
        is_constant = np.ptp(X, axis=0) == 0
        std = np.where(is_constant, 1, X.std(axis=0))
        widths = None if self.width == "auto" else float(self.width) * std
        fields = {
            "kernel": kernel,
            "classes": self.classes_,
            "middle": compute_class_means(X, codes).mean(axis=0),
            "deviation": std,
            **RuleBase.unnamed(X.shape[1]),
        }
        if self.rules_per_class is None:
            if widths is None:
                widths = kernel.compute_auto_width(max((~is_constant).sum(), 1)) * std
            widths = np.where(is_constant, np.inf, widths)
            fields |= fit_support_vector_rules(X, codes, kernel, widths, self.C * class_weights)
            self.rules_ = RuleBase(**fields)
        else:
            settings = RuleSettings(kernel, widths, self.C, self.rules_per_class)
            log_priors = np.log(class_sizes * class_weights)
            bias = TEMPERATURE * (log_priors - log_priors.mean()).round(12) + 0.0  # never -0.0
            self.rules_ = MeanRuleBase(bias=bias, **fields, **fit_compact_rules(X, codes, settings))
        return self

    def scores_checked(self, X: Floats) -> Floats:
        """Like ``class_scores``, for an array that is already validated."""
        return self.rules_.scores(X)

    def to_expression(self, x: Expression) -> list[Expression]:
        """Return each class's score of the sample ``x``, for `export`."""
        return self.rules_.to_expression(x)

    def contributions(self, X: Floats, first: Ints, second: Ints) -> Floats:
        """Return gene contributions (n_samples, n_genes) to the margin ``first`` - ``second``."""
        contributions = self.rules_.parts(X, first, second)
        return self.summing_to_margin(contributions, np.abs(contributions), X, first, second)

    @property
    def genes_used_(self) -> Ints:
        """The indices of the columns that have a condition."""
        return np.flatnonzero(self.rules_.stated.any(axis=0))

    def keep_genes(self, columns: Ints) -> Self:
        """Restrict the input to ``columns``, a superset of ``genes_used_``. No score changes."""
        self.rules_, self.n_features_in_ = self.rules_.of_genes(columns), len(columns)
        return self

    def look_up(self, registry: Registry | None) -> list[Component]:
        """Resolve ``reference`` to a kernel in place, and return its component."""
        self.reference = resolve_kernel(self.reference, registry)
        return [self.reference.source] if self.reference.source else []

    def get_state(self) -> dict[str, Any]:
        """Return the serialised rules, without the gene names."""
        return serialize_rules(self.rules_)

    def set_state(self, state: dict[str, Any], registry: Registry | None = None) -> Self:
        """Restore the fitted classifier from the result of `get_state`."""
        self.rules_ = deserialize_rules(state, registry)
        self.reference, self.classes_ = self.rules_.kernel, self.rules_.classes
        self.n_features_in_ = len(self.rules_.genes)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the softmax of the scores. Only a study calibrates it, on out-of-fold scores."""
        return np.asarray(softmax(self.class_scores(X) / TEMPERATURE, axis=1))

    def _compute_class_weights(self, class_sizes: Ints) -> Floats:
        if self.class_weight == "balanced":
            return np.asarray(class_sizes.mean() / class_sizes)
        requested = {} if self.class_weight is None else self.class_weight
        labels = [str(label) for label in self.classes_]  # the keys in a study file are strings
        if not isinstance(requested, dict) or not set(map(str, requested)) <= set(labels):
            raise SettingError(
                "class_weight must be 'balanced', None or a dict keyed by class "
                f"({format_list(labels)}), not {requested!r}."
            )
        for weight in requested.values():
            check_number("A class weight", weight)
        weights = {str(label): float(weight) for label, weight in requested.items()}
        return np.array([weights.get(label, 1.0) for label in labels])

"""Rule extraction, with one rule per support vector: Figure 1 of Hajiloo et al. (2013)."""

from typing import Any

import numpy as np

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.estimators.fuzzy_svm.kernel import Kernel
from fuzzyplug.estimators.fuzzy_svm.rule_base import count_coverage


def fit_support_vector_rules(
    X: Floats, y: Ints, kernel: Kernel, widths: Floats, C: Floats
) -> dict[str, Any]:
    """Solve the SVM dual with per-class penalties ``C``, and return the fields of a `RuleBase`.

    More than two classes are fitted one-vs-rest. Adding a constant to the consequents of all
    classes changes no prediction, so their minimum is subtracted to make every weight positive.
    """
    from fuzzyplug.estimators.fuzzy_svm.dual import svm_dual  # numba is slow to import

    gram = kernel(X, X, widths)
    consequents, bias = np.zeros((len(C), len(X))), np.zeros(len(C))  # b_j = y_j alpha_j, and b_0
    for code in [1] if len(C) == 2 else range(len(C)):
        consequents[code], bias[code] = svm_dual(gram, y == code, C[y])
    consequents -= consequents.min(axis=0)
    rule_classes, support = np.nonzero(consequents)
    weights = consequents[rule_classes, support]
    order = np.lexsort([-weights, rule_classes])
    return {
        "bias": bias,
        "centres": X[support[order]],
        "owners": rule_classes[order],
        "weights": weights[order],
        "coverage": count_coverage(gram[:, support[order]]),
        "widths": widths,
    }

"""The dual of a binary SVM, by sequential minimal optimisation (Fan, Chen and Lin 2005).

This is the algorithm and tolerance of scikit-learn's ``SVC``, whose input validation takes
twenty times as long as solving a problem of 100 samples. A study solves thousands of them.
"""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fuzzyplug.arrays import Bools, Floats
from fuzzyplug.jit import compiled

TOLERANCE = 1e-3
MAX_ITERATION_COUNT = 10**7


def svm_dual(gram: Floats, positive: Bools, costs: Floats) -> tuple[Floats, float]:
    """Return the dual coefficients ``y * alpha`` and the bias, where ``0 <= alpha <= costs``.

    ``gram @ coefficients + bias`` is the decision value, above 0 for the ``positive`` class.
    """
    coefficients, bias, converged = _run_smo(gram, positive, costs, MAX_ITERATION_COUNT)
    if not converged:
        message = (
            f"The SVM dual solver did not converge in {MAX_ITERATION_COUNT:,} iterations, so the "
            "fit is approximate. A smaller C converges faster."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return coefficients, bias


@compiled()
def _run_smo(gram: Floats, positive: Bools, C: Floats, max_iter: int) -> tuple[Floats, float, bool]:
    lower, upper = np.where(positive, 0, -C), np.where(positive, C, 0)
    coefficients, diagonal = np.zeros(len(gram)), np.diag(gram)
    gradient = np.where(positive, 1.0, -1.0)  # also the bias that puts each sample on its margin
    min_gradient = max_gradient = 0.0
    for _ in range(max_iter):
        # Working set: i can decrease and has the least gradient; j can increase and gains most.
        i, j, min_gradient, max_gradient, gain, step = 0, 0, np.inf, -np.inf, 0.0, 0.0
        for k in range(len(gram)):
            if coefficients[k] > lower[k] and gradient[k] <= min_gradient:
                i, min_gradient = k, gradient[k]
        for k in range(len(gram)):
            if coefficients[k] < upper[k]:
                max_gradient, slope = max(max_gradient, gradient[k]), gradient[k] - min_gradient
                curvature = max(diagonal[i] + diagonal[k] - 2 * gram[i, k], 1e-12)
                if slope > 0 and slope * slope / curvature >= gain:
                    j, gain, step = k, slope * slope / curvature, slope / curvature
        if max_gradient - min_gradient < TOLERANCE:
            break
        max_decrease, max_increase = coefficients[i] - lower[i], upper[j] - coefficients[j]
        step = min(step, max_decrease, max_increase)
        coefficients[i] = lower[i] if step == max_decrease else coefficients[i] - step
        coefficients[j] = upper[j] if step == max_increase else coefficients[j] + step
        for k in range(len(gram)):
            gradient[k] += step * (gram[i, k] - gram[j, k])
    is_free = (coefficients > lower) & (coefficients < upper)
    bias = float(gradient[is_free].mean()) if is_free.any() else (min_gradient + max_gradient) / 2
    return coefficients, bias, max_gradient - min_gradient < TOLERANCE

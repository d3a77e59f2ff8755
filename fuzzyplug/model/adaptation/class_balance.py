"""Shift the adapted genes so that a classifier of several classes favours none of them.

Platform noise lowers the memberships of narrow rules more than those of wide ones, and a class
whose markers transfer badly loses its samples to the others. Two classes need no such shift,
because the midpoint between them is mapped onto the decision boundary.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from fuzzyplug.arrays import Floats, Ints

type ScoreFunction = Callable[[Floats], Floats]

SIMULATED_CLASS_SIZE = 100  # a class's fraction of the calls then has a standard error under 0.05
BORROWED_SAMPLE_COUNT = 3  # weight of the whole cohort's residuals among a class's own
SHIFT_PENALTY = 2.0  # on the mean squared shift, in multiples of the class effects
STEP = 0.25  # of the central differences, in the same units: wide enough for a k-NN's steps
LOG_SCALE_BOUNDS = (-4, 4)  # of the inverse temperature, which separable classes leave unbounded


def fit_balancing_shift(
    values: Floats, posterior: Floats, class_means: Floats, effects: Floats, score: ScoreFunction
) -> Floats:
    """Return the shift ``b @ effects`` that minimizes the log loss on equally frequent classes.

    ``values`` (samples x genes) are the corrected cohort, with the class probabilities
    ``posterior`` and the expected ``class_means``. ``effects`` (classes x genes) are the training
    class effects. The scores are linearized in ``b``, so ``score`` may be any classifier.
    """
    samples, y = _simulate_balanced_cohort(values, posterior, class_means)
    scores = score(samples)
    differences = [score(samples + step) - score(samples - step) for step in STEP * effects]
    # The unit of the scores is arbitrary, and is divided out.
    unit = scores.std(axis=1).mean() or 1.0
    scores, slopes = scores / unit, np.array(differences) / (2 * STEP * unit)
    targets, penalty = np.eye(len(effects))[y], SHIFT_PENALTY / len(effects)

    def compute_loss(parameters: Floats) -> tuple[float, Floats]:
        """Return the penalized log loss and its gradient, in the log scale and ``b``."""
        scale, b = np.exp(parameters[0]), parameters[1:]
        logits = scale * (scores + np.tensordot(b, slopes, 1))
        log_probabilities = log_softmax(logits, axis=1)
        errors = (np.exp(log_probabilities) - targets) / len(y)
        loss = -(targets * log_probabilities).sum() / len(y) + penalty * b @ b
        gradient = scale * np.tensordot(slopes, errors, 2) + 2 * penalty * b
        return loss, np.append((errors * logits).sum(), gradient)

    bounds = [LOG_SCALE_BOUNDS, *[(None, None)] * len(effects)]
    fit = minimize(compute_loss, np.zeros(len(bounds)), jac=True, bounds=bounds)
    return np.asarray(fit.x[1:] @ effects)


def _simulate_balanced_cohort(
    values: Floats, posterior: Floats, class_means: Floats
) -> tuple[Floats, Ints]:
    """Resample each class. A rare or absent one borrows the residuals of the others."""
    (n_samples, n_classes), rng = posterior.shape, np.random.default_rng(0)
    order = values.sum(axis=1).argsort()  # so that the order of the samples has no effect
    samples = []
    for code, is_own_class in enumerate(np.eye(n_classes)):
        weights = posterior[order] * (is_own_class + BORROWED_SAMPLE_COUNT / n_samples)
        draws = rng.choice(weights.size, SIMULATED_CLASS_SIZE, p=weights.ravel() / weights.sum())
        rows, classes = np.divmod(draws, n_classes)
        samples.append(values[order[rows]] - class_means[classes] + class_means[code])
    return np.vstack(samples), np.arange(n_classes).repeat(SIMULATED_CLASS_SIZE)

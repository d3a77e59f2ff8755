"""The probability threshold that gives a requested sensitivity or specificity on new patients."""

from math import ceil, log

import numpy as np

from fuzzyplug.arrays import Bools, Floats, Ints, Labels
from fuzzyplug.evaluation.predictions import TestIndex
from fuzzyplug.outcomes.classification.objective import Objective

SIGNIFICANCE_LEVEL = 0.05


def fit_threshold(
    tests: TestIndex, sample: Ints, weights: Floats, probability: Floats, objective: Objective
) -> float | None:
    """Return the lowest ``probability`` of the positive class at which it is called."""
    is_target, target = tests.y[sample] == _get_target_class(objective), objective.target
    if target is None or not is_target.any():
        return None
    n_patients, neutral = tests.count_patients(sample[is_target]), objective.prevalence or 0.5
    if objective.sensitivity:
        return _find_cutoff(probability, is_target, weights, n_patients, target, neutral)
    mirrored = _find_cutoff(-probability, is_target, weights, n_patients, target, -neutral)
    return float(np.nextafter(-mirrored, np.inf))  # a control at the cutoff stays negative


def check_sample_size(tests: TestIndex, objective: Objective, classes: Labels) -> tuple[str, ...]:
    """Return a warning if even a perfect result could not show that the target is met."""
    if objective.target is None:
        return ()
    code = _get_target_class(objective)
    n_patients = tests.count_patients(tests.y == code)
    if n_patients >= (required := ceil(log(SIGNIFICANCE_LEVEL) / log(objective.target))):
        return ()
    return (
        f"Too few {classes[code]} patients to support a "
        f"{'sensitivity' if objective.sensitivity else 'specificity'} of "
        f"{100 * objective.target:g}%: there are {n_patients:,}, and showing it with "
        f"{1 - SIGNIFICANCE_LEVEL:.0%} confidence takes at least {required:,}.",
    )


def _get_target_class(objective: Objective) -> int:
    return objective.positive_code if objective.sensitivity else 1 - objective.positive_code


def _find_cutoff(
    values: Floats, is_target: Bools, weights: Floats, n: int, target: float, neutral: float
) -> float:
    """Return the value that the target class, of ``n`` patients, reaches at the rate ``target``."""
    order = np.argsort(values[is_target])
    ordered, mass = values[is_target][order], weights[is_target][order] / weights[is_target].sum()
    # A new patient falls below the k-th lowest of n with probability k / (n + 1).
    k = (n + 1) * (1 - target)
    cutoff = float(np.interp((k - 0.5) / n, mass.cumsum() - mass / 2, ordered))
    # If the classes are separated, missing patients gains nothing. The cutoff then moves towards
    # ``neutral``, at most halfway to the nearest sample of the other class.
    nearest = values[~is_target & (values < cutoff)].max(initial=-np.inf)
    return min(cutoff, max(neutral, float(cutoff + nearest) / 2))

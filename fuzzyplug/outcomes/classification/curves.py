"""ROC, calibration and decision curves, from the same predictions as an estimate's metrics."""

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd
from scipy.special import expit, logit

from fuzzyplug.arrays import Floats
from fuzzyplug.evaluation.intervals import compute_clopper_pearson
from fuzzyplug.evaluation.scored import compute_midranks
from fuzzyplug.outcomes.classification.metrics import compute_sensitivity, compute_specificity
from fuzzyplug.outcomes.classification.scored import ScoredCalls

if TYPE_CHECKING:
    from fuzzyplug.outcomes.classification.estimate import ClassificationEstimate

FPR_GRID = np.linspace(0, 1, 101)
THRESHOLDS = np.arange(1, 100) / 100
MIN_BIN_COUNT, MAX_BIN_COUNT, SAMPLES_PER_BIN = 3, 10, 15


@attrs.frozen(eq=False)
class RocCurve:
    """The ROC curve of one class against the rest.

    Attributes
    ----------
    band
        The pointwise 95% band: ``low`` and ``high`` true positive rates at each ``fpr``.
    point
        The operating point, as the false and the true positive rate.
    """

    fpr: Floats
    tpr: Floats
    auc: float
    band: pd.DataFrame
    point: tuple[float, float]


def compute_roc_curves(estimate: ClassificationEstimate) -> dict[Any, RocCurve]:
    """Return the curve of each class that was tested beside another."""
    sizes, classes = estimate.scored.class_sizes, estimate.scored.classes
    codes = np.flatnonzero((sizes > 0) & (sizes < sizes.sum())).tolist()
    return {classes[code]: _compute_roc_curve(estimate, code) for code in codes}


def compute_calibration_bins(estimate: ClassificationEstimate) -> pd.DataFrame:
    """Return bins of equal weight: ``probability``, ``observed`` (``low``, ``high``) and ``n``.

    The probability is that of the positive class; with more than two classes, that of the call.
    The classes are weighted to the priors that the probabilities assume.
    """
    scored, objective, codes = estimate.scored, estimate.scored.objective, estimate.scored.calls
    if estimate.positive is not None:
        codes = np.full_like(codes, objective.positive_code)
    probability = expit(scored.log_odds[codes, np.arange(len(codes))])
    weights = _reweight_classes(scored, objective.prevalence)
    n_bins = np.clip(scored.class_sizes.sum() // SAMPLES_PER_BIN, MIN_BIN_COUNT, MAX_BIN_COUNT)
    bins = np.minimum(compute_midranks(probability, weights) * n_bins, n_bins - 1).astype(int)
    rows = []
    for index in np.unique(bins[weights > 0]):
        bin_weights = weights * (bins == index)
        observed = scored.compute_mean(scored.y == codes, weights=bin_weights)
        summary = scored.summarize("accuracy", estimate.interval_inflation, observed)
        size = round(scored.weights[bins == index].sum())
        rows.append((np.average(probability, weights=bin_weights), *summary, size))
    return pd.DataFrame(rows, columns=["probability", "observed", "low", "high", "n"])


def compute_decision_curve(estimate: ClassificationEstimate) -> pd.DataFrame | None:
    """Return the net benefit (Vickers and Elkin, 2006) of ``model``, ``all`` and ``none``.

    It is at the estimate's prevalence, by ``threshold``, and needs both of two classes.
    """
    scored, prevalence = estimate.scored, estimate.prevalence
    if prevalence is None or not scored.class_sizes.all():
        return None
    positive, prior = scored.objective.positive_code, scored.objective.prevalence or 0.5
    risk = expit(scored.log_odds[positive] - logit(prior) + logit(prevalence))
    weights, is_case = _reweight_classes(scored, prevalence), scored.y == positive
    weights = weights / weights.sum()
    treated, harm = risk >= THRESHOLDS[:, None], THRESHOLDS / (1 - THRESHOLDS)
    benefit = {
        "model": treated @ (weights * is_case) - harm * (treated @ (weights * ~is_case)),
        "all": prevalence - harm * (1 - prevalence),
        "none": 0.0,
    }
    return pd.DataFrame(benefit, pd.Index(THRESHOLDS, name="threshold"))


def _reweight_classes(scored: ScoredCalls, prevalence: float | None) -> Floats:
    """Return row weights for ``prevalence``, or for equal priors, with an unchanged sum."""
    sizes = scored.class_sizes
    weights = scored.weights / np.where(sizes > 0, sizes, 1)[scored.y]
    if prevalence is not None:
        weights *= np.where(scored.y == scored.objective.positive_code, prevalence, 1 - prevalence)
    return np.asarray(weights * sizes.sum() / weights.sum())


def _compute_roc_curve(estimate: ClassificationEstimate, code: int) -> RocCurve:
    scored, inflation = estimate.scored, estimate.interval_inflation
    is_class = scored.y == code
    _, level = np.unique(-scored.ranks[code], return_inverse=True)
    sums = (np.bincount(level, scored.weights * mask).cumsum() for mask in (~is_class, is_class))
    fpr, tpr = (np.append(0, cumulative / cumulative[-1]) for cumulative in sums)
    sensitivity, specificity = compute_sensitivity(scored, code), compute_specificity(scored, code)

    # The cases give a vertical and the controls a horizontal binomial interval. Their distances
    # from the curve add in quadrature (Newcombe, 1998).
    height = np.interp(FPR_GRID, fpr, tpr)
    below, above = compute_clopper_pearson(height, sensitivity.effective_size / inflation)
    left, right = compute_clopper_pearson(FPR_GRID, specificity.effective_size / inflation)
    low = height - np.hypot(height - below, height - np.interp(left, fpr, tpr))
    high = height + np.hypot(above - height, np.interp(right, fpr, tpr) - height)
    band = pd.DataFrame({"fpr": FPR_GRID, "low": low, "high": high}).clip(0, 1)
    area = round(float(np.trapezoid(tpr, fpr)), 12)
    return RocCurve(fpr, tpr, area, band, (1 - specificity.value, sensitivity.value))

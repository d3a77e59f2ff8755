"""Classification metrics. Those that take a class ``code`` compare that class with the rest."""

from collections.abc import Callable

import attrs
import numpy as np
from scipy.special import expit

from fuzzyplug.evaluation.intervals import MetricValue, compute_t_interval
from fuzzyplug.evaluation.scored import AUC_SIZE_FACTOR, Metric
from fuzzyplug.outcomes.classification.scored import ScoredCalls
from fuzzyplug.outcomes.classification.slope import (
    compute_calibration_intercept,
    compute_calibration_slope,
)

# A marginal error costs the Brier score a quarter of what it costs the accuracy, so its effective
# sample size is larger by this factor.
BRIER_SIZE_FACTOR = 4
# The AUC follows every shift in a refitted model's scores, not only those that change a call.
# Without this factor on the variance, its intervals covered 91% of simulated default studies.
AUC_REFIT_INFLATION = 4 / 3


def compute_sensitivity(scored: ScoredCalls, code: int) -> MetricValue:
    return scored.compute_mean(scored.calls == code, scored.y == code)


def compute_specificity(scored: ScoredCalls, code: int) -> MetricValue:
    return scored.compute_mean(scored.calls != code, scored.y != code)


def compute_predictive_value(scored: ScoredCalls, code: int, is_positive: bool) -> MetricValue:
    """Return the PPV or the NPV at the tested samples' prevalence."""
    if not 0 < scored.class_sizes[code] < scored.class_sizes.sum():  # 0 or 1 for any model
        return MetricValue.undefined(scored.tests)
    is_class, is_called = scored.y == code, scored.calls == code
    return scored.compute_mean(is_class == is_positive, is_called == is_positive)


def compute_class_auc(scored: ScoredCalls, code: int) -> MetricValue:
    return scored.compute_auc(scored.ranks[code], scored.y == code, scored.weights)


def compute_auc(scored: ScoredCalls) -> MetricValue:
    """With more than two classes, return the mean AUC. Its terms share the same patients."""
    if len(scored.classes) == 2:
        return compute_class_auc(scored, 1)
    aucs = [compute_class_auc(scored, code) for code in range(len(scored.classes))]
    size = AUC_SIZE_FACTOR * scored.compute("balanced_accuracy").effective_size
    return attrs.evolve(MetricValue.average(aucs), effective_size=size)


def compute_brier_score(scored: ScoredCalls, code: int) -> MetricValue:
    """Return the mean squared error of a class's probability, at the prevalence if one is set."""
    errors = (expit(scored.log_odds[code]) - (scored.y == code)) ** 2
    if (prevalence := scored.objective.prevalence) is None:
        score = scored.compute_mean(errors)
    else:
        priors = [1 - prevalence, prevalence][:: 1 if scored.objective.positive_code else -1]
        score = scored.compute_balanced_mean(errors, priors)
    return attrs.evolve(score, effective_size=BRIER_SIZE_FACTOR * score.effective_size)


CLASS_METRICS: dict[str, Callable[[ScoredCalls, int], MetricValue]] = {
    "sensitivity": compute_sensitivity,
    "specificity": compute_specificity,
    "ppv": lambda scored, code: compute_predictive_value(scored, code, True),
    "npv": lambda scored, code: compute_predictive_value(scored, code, False),
    "auc": compute_class_auc,
    "brier": compute_brier_score,
    "calibration_slope": compute_calibration_slope,
    "calibration_intercept": compute_calibration_intercept,
}


def _average_classes(name: str) -> Callable[[ScoredCalls], MetricValue]:
    """Return the metric of the positive class; with more than two classes, the macro average."""

    def compute(scored: ScoredCalls) -> MetricValue:
        if len(scored.classes) == 2:
            return CLASS_METRICS[name](scored, scored.objective.positive_code)
        codes = np.flatnonzero(scored.class_sizes).tolist()
        return MetricValue.average([CLASS_METRICS[name](scored, code) for code in codes])

    return compute


def _get_chance_accuracy(scored: ScoredCalls, is_balanced: bool) -> float:
    sizes = scored.class_sizes
    if np.count_nonzero(sizes) < 2:
        return 1 / len(sizes)
    return float(1 / np.count_nonzero(sizes) if is_balanced else sizes.max() / sizes.sum())


METRICS = {name: Metric(_average_classes(name)) for name in CLASS_METRICS} | {
    "auc": Metric(compute_auc, lambda scored: 0.5, inflation=AUC_REFIT_INFLATION),
    **{
        name: Metric(_average_classes(name), compute_interval=compute_t_interval)
        for name in ("calibration_slope", "calibration_intercept")
    },
    "accuracy": Metric(
        lambda scored: scored.compute_mean(scored.calls == scored.y),
        lambda scored: _get_chance_accuracy(scored, False),
    ),
    "balanced_accuracy": Metric(
        lambda scored: scored.compute_balanced_mean(scored.calls == scored.y),
        lambda scored: _get_chance_accuracy(scored, True),
    ),
}

"""The figures of the report. Each function draws on ``ax``, or on new axes, and returns the axes.

`contributions` takes an `Explanation`. The other functions take the `Result` of a study or, except
for `panel_sizes` and `redundancy`, an `Assessment`; `forest` and `comparisons` take only that. A
plot that does not apply to the outcome type raises `SettingError`.
"""

from fuzzyplug.plots.accuracy import confusion, roc
from fuzzyplug.plots.contributions import contributions
from fuzzyplug.plots.genes import gene_values, heatmap, redundancy
from fuzzyplug.plots.probabilities import calibration, decision_curve
from fuzzyplug.plots.regression import predicted, residuals
from fuzzyplug.plots.rules import memberships, rule_map
from fuzzyplug.plots.scores import cohorts, panel_sizes
from fuzzyplug.plots.survival import kaplan_meier, time_auc
from fuzzyplug.plots.validation import comparisons, forest

__all__ = [
    "calibration",
    "cohorts",
    "comparisons",
    "confusion",
    "contributions",
    "decision_curve",
    "forest",
    "gene_values",
    "heatmap",
    "kaplan_meier",
    "memberships",
    "panel_sizes",
    "predicted",
    "redundancy",
    "residuals",
    "roc",
    "rule_map",
    "time_auc",
]

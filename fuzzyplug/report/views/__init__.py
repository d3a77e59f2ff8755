"""The parts of the summary and the report that depend on the outcome type."""

from fuzzyplug.report.views.base import AnyResult, OutcomeView
from fuzzyplug.report.views.classification import ClassificationView
from fuzzyplug.report.views.regression import RegressionView
from fuzzyplug.report.views.survival import SurvivalView

VIEWS: dict[str, OutcomeView] = {
    "classification": ClassificationView(),
    "survival": SurvivalView(),
    "regression": RegressionView(),
}


def get_view(result: AnyResult) -> OutcomeView:
    """Return the view for the outcome type of ``result``."""
    return VIEWS[result.model.model_.outcome.name]

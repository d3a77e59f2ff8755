"""The methods text of a report, written for use in a paper."""

from fuzzyplug.report.methods.classification import ClassificationMethods
from fuzzyplug.report.methods.section import MethodsSection
from fuzzyplug.report.methods.single_score import RegressionMethods, SurvivalMethods
from fuzzyplug.results.findings import Findings

SECTION_TYPES: dict[str, type[MethodsSection]] = {
    "classification": ClassificationMethods,
    "survival": SurvivalMethods,
    "regression": RegressionMethods,
}


def build_methods(result: Findings) -> MethodsSection:
    """Return the methods section for the outcome type of ``result``."""
    return SECTION_TYPES[result.model.model_.outcome.name](result)

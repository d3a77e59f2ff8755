"""Descriptions of pipeline components for the methods section."""

from typing import Any

from fuzzyplug.choices import Choice
from fuzzyplug.registry import BUILTIN_PROVIDER, Registry
from fuzzyplug.report.citations import Bibliography

BUILT_IN_DESCRIPTIONS = {
    "criterion": {
        "mi": "mutual information with the class",
        "mi-binned": "mutual information with the class, after discretisation into three bins",
        "kendall": "Kendall's rank correlation with the class",
        "correlation": "the strength of the association with the outcome",
        "snr": "the signal-to-noise ratio",
        "random": "random sampling",
    },
    "filter": {
        "lda-rfe": "recursive feature elimination with shrinkage linear discriminant analysis",
        "bw": "the ratio of the between-class to the within-class sum of squares",
        "t": "Welch's t statistic",
        "wilcoxon": "the Wilcoxon rank-sum statistic",
        "snr": "the signal-to-noise ratio",
        "svm-rfe": "recursive feature elimination with a linear support vector machine",
        "ridge-forward": "forward selection to reproduce the predictions of a ridge model",
        "correlation": "the strength of the association with the outcome",
    },
    "classifier": {
        "fuzzy-svm": "a fuzzy rule-based classifier",
        "short-rules": "an integer point score with a few genes per class",
        "svm": "a support vector machine with a Gaussian kernel",
        "linear-svm": "a linear support vector machine",
        "knn": "a k-nearest-neighbours classifier",
        "lvq": "a learning vector quantisation classifier",
        "shrinkage-lda": "a shrinkage linear discriminant",
        "dlda": "a diagonal linear discriminant",
        "cart": "a decision tree",
        "ann": "a neural network with one hidden layer",
    },
    "regressor": {
        "fuzzy-rules": "a pair of zero-order Takagi-Sugeno fuzzy rules, equivalent to a ridge "
        "model of clipped z-scores in which each weight has the sign of its gene's marginal "
        "association",
        "ridge": "a ridge model",
    },
    "normalizer": {
        "dudoit": "clipping, filtering, log10 transformation and per-sample standardisation",
    },
}
GENERIC_DESCRIPTIONS = {
    "criterion": "a score",
    "filter": "a score",
    "classifier": "a classifier",
    "regressor": "a regression model",
    "normalizer": "a transformation",
    "validator": "a procedure",
}


def describe_component(kind: str, spec: Any, registry: Registry, bibliography: Bibliography) -> str:
    """Return a noun phrase with a citation. A plugin's component is described by its summary."""
    choice = Choice.parse(spec)
    suffix = " with the settings in the study file" if choice.settings else ""
    if not isinstance(choice.name, str):
        return f"{GENERIC_DESCRIPTIONS[kind]} supplied by the authors{suffix}"
    component = registry.get(kind, choice.name)
    record = component.record
    phrase = BUILT_IN_DESCRIPTIONS.get(kind, {}).get(record.name)
    if phrase is None or component.provider != BUILTIN_PROVIDER:
        provider = " ".join(filter(None, [component.provider, component.version]))
        summary = f', "{record.summary.rstrip(".")}"' if record.summary else ""
        phrase = f"{GENERIC_DESCRIPTIONS[kind]} from the package {provider}{summary}"
    return f"{phrase}{bibliography.cite(record.citation)}{suffix}"


def is_built_in(kind: str, spec: Any, registry: Registry) -> bool:
    name = Choice.parse(spec).name
    return isinstance(name, str) and registry.get(kind, name).provider == BUILTIN_PROVIDER

"""Hooks only declare components. A "module:attr" target is imported when a study uses it."""

from collections.abc import Iterator

import fuzzyplug as fp


@fp.hookimpl
def fuzzyplug_reference_functions() -> Iterator[fp.ReferenceFunction]:
    yield fp.ReferenceFunction(
        "matern",
        "fuzzyplug_example.matern:matern",
        "(1 + |t|) exp(-|t|)",
        transform="fuzzyplug_example.matern:transform",
    )


@fp.hookimpl
def fuzzyplug_filters() -> Iterator[fp.Filter]:
    yield fp.Filter(
        "mrmr",
        "fuzzyplug_example.mrmr:mrmr",
        "Minimum redundancy, maximum relevance",
        citation="Ding C, Peng H (2005). J Bioinform Comput Biol 3:185-205.",
    )


@fp.hookimpl
def fuzzyplug_classifiers() -> Iterator[fp.Classifier]:
    yield fp.Classifier(
        "shrunken-lda", "fuzzyplug_example.lda:ShrunkenLDA", "LDA with a shrunken covariance"
    )


@fp.hookimpl
def fuzzyplug_regressors() -> Iterator[fp.Regressor]:
    yield fp.Regressor(
        "pls",
        "fuzzyplug_example.pls:PartialLeastSquares",
        "One partial least squares component",
        outcomes=("regression", "survival"),
    )


@fp.hookimpl
def fuzzyplug_validators() -> Iterator[fp.Validator]:
    yield fp.Validator(
        "downsampled",
        "fuzzyplug_example.downsampled:Downsampled",
        "k-fold that trains on classes of equal size",
    )

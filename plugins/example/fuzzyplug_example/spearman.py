"""One scoring function serves as a criterion and as a filter. Each declares its outcomes."""

import fuzzyplug as fp

SUMMARY = "Absolute Spearman correlation"


def spearman(X: fp.Floats, y: fp.Floats) -> fp.Floats:
    from scipy.stats import rankdata  # imported lazily, so that listing the plugins stays fast

    return fp.compute_association(rankdata(X, axis=0), rankdata(y))


@fp.hookimpl
def fuzzyplug_criteria() -> list[fp.Criterion]:
    return [fp.Criterion("spearman", spearman, SUMMARY, outcomes=("regression",))]


@fp.hookimpl
def fuzzyplug_filters() -> list[fp.Filter]:
    return [fp.Filter("spearman", spearman, SUMMARY, outcomes=("regression",))]

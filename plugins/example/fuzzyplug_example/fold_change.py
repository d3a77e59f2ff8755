import fuzzyplug as fp


def fold_change(X: fp.Floats, y: fp.Ints) -> fp.Floats:
    means = fp.ClassMoments.of(X, y).mean
    mean_range: fp.Floats = means.max(axis=0) - means.min(axis=0)
    return mean_range


@fp.hookimpl
def fuzzyplug_criteria() -> list[fp.Criterion]:
    return [fp.Criterion("fold-change", fold_change, "Range of the class means")]

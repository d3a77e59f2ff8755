"""The expressions of an `ApplicabilityDomain`."""

from typing import Any

import numpy as np

from fuzzyplug.estimators.expression import Parameter, Stack
from fuzzyplug.io.export.preprocessing import count_measured
from fuzzyplug.model.applicability import LAPLACE_RATE, ApplicabilityDomain

NO_FIT = 1e99  # stands for an infinite loss, which a spreadsheet cannot hold


def express_domain(domain: ApplicabilityDomain | None, normalized: Any) -> tuple[Any, Any]:
    """Return the sample's inflation and its loss, from its normalised values."""
    if domain is None:
        return 1, NO_FIT
    genes = domain.weights > 0
    values, weight = normalized[genes], Parameter("weight", domain.weights[genes])
    count = count_measured(values).named("measured", "The number of measured genes.")
    totals = [
        np.isnan(values)
        .where(0, weight * abs(values - Parameter("mean", means[genes])))
        .named("distances", f"Each gene's distance from the training mean of group {number}.")
        .sum()
        for number, means in enumerate(domain.means, start=1)
    ]
    labels = tuple(f"group {number + 1}" for number in range(len(totals)))
    nearest = Stack(totals, labels).named("totals", "The total distance from each group.").min()
    distance = (nearest / np.maximum(count, 1)).named(
        "distance", "The mean distance from the nearest group."
    )
    inflation = (np.maximum(distance / domain.cutoff, 1) ** 4).named(
        "inflation", "1 within the applicability domain, and more for an atypical sample."
    )
    log_weights = np.isnan(values).where(0, np.log(weight)).named("log_weights").sum()
    return inflation, (count > 0).where(LAPLACE_RATE * distance - log_weights / count, NO_FIT)

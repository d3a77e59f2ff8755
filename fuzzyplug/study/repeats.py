"""The number of repeats of k-fold at which the estimate hardly depends on the seed."""

from math import ceil

import numpy as np
import pandas as pd
from scipy.special import chdtri

from fuzzyplug.results.out_of_fold import OutOfFoldPredictions

# The estimate's standard deviation over seeds must be at most 0.015. The target is lower because
# it omits the variation in the selected pipeline, and is itself estimated from few repeats.
TARGET_STANDARD_ERROR = 0.01
INITIAL_REPEAT_COUNT = 3
CONFIDENCE_LEVEL = 0.75  # of the upper limit on the variance; a higher one mostly adds run time
MAX_REPEAT_COUNT = 30  # bounds the run time, at ten times that of the default three repeats


def plan_repeats(predictions: OutOfFoldPredictions) -> int | None:
    """Return the number of repeats that reaches `TARGET_STANDARD_ERROR`; None if none is missing.

    The variance of one repeat's score is estimated twice, and the larger value counts: from the
    scores, and as the sum of the variances of the samples' influences. The second ignores the
    covariance between samples, but is already precise with three repeats.

    A study that has needed more repeats stops on an upper confidence limit of the first estimate.
    It would otherwise stop as soon as its scores happened to agree.
    """
    selection = predictions.selection
    repeat = pd.Series(selection.tests.sample).groupby(selection.tests.sample).cumcount().to_numpy()
    n_repeats, weights = int(repeat.max()) + 1, selection.get_mask(predictions.select_pipeline())
    scored = [
        predictions.outcome.score(selection.select_tests(repeat == index), weights)
        for index in range(n_repeats)
    ]
    scores = [item.compute() for item in scored]
    dof = n_repeats - 1
    limit_factor = dof / chdtri(dof, CONFIDENCE_LEVEL) if n_repeats > INITIAL_REPEAT_COUNT else 1
    variance = max(
        limit_factor * np.var([score.value for score in scores], ddof=1),
        np.var([score.influence for score in scores], axis=0, ddof=1).sum(),
    )
    metric = scored[0].metrics[scored[0].metric]
    unit = metric.perfect or metric.get_chance(scored[0])  # an error is relative to that of chance
    required = min(
        ceil(np.nan_to_num(variance / (unit * TARGET_STANDARD_ERROR) ** 2)), MAX_REPEAT_COUNT
    )
    # At most doubling corrects an overestimated variance before it has cost much time.
    return min(required, 2 * n_repeats) if required > n_repeats else None

"""The Matern 3/2 function: smooth at 0 like the Gaussian, but more robust to outliers."""

import numpy as np

from fuzzyplug import Floats


def matern(t: Floats) -> Floats:
    return (1 + np.abs(t)) * np.exp(-np.abs(t))


def transform(w: Floats) -> Floats:
    return 4 / np.square(1 + w * w)

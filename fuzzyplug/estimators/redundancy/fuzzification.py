"""Fuzzification, inference and defuzzification: Figure 5 of Bonilla Huerta et al. (2008)."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from fuzzyplug.arrays import Floats, check_finite_matrix
from fuzzyplug.errors import SettingError

type Ranges = Literal["gene", "global"]


def fuzzify(X: ArrayLike, ranges: Ranges = "gene") -> Floats:
    """Return the fuzzy expression level of every value in ``X`` (n_samples, n_genes).

    LOW, MEDIUM and HIGH are triangles that peak at the minimum, midpoint and maximum of a range:
    each gene's, or with ``ranges="global"`` that of the whole matrix. Three Mamdani rules clip the
    same three triangles on [0, 1], and the level is the centroid of their union. It rises from
    1/6 to 5/6, and is 1/2 where the range has zero width.

    >>> fuzzify([[0.0], [5.0], [10.0]]).ravel().round(3)
    array([0.167, 0.5  , 0.833])
    """
    if ranges not in ("gene", "global"):
        raise SettingError(f"ranges must be 'gene' or 'global', not {ranges!r}.")
    values = check_finite_matrix(X)
    axis = 0 if ranges == "gene" else None
    low, high = values.min(axis=axis), values.max(axis=axis)
    position = (2 * values - (low + high)) / np.where(high > low, high - low, np.inf)
    medium = 1 - np.abs(position)
    # Below the middle only LOW (to degree 1 - medium) and MEDIUM fire, and the centroid of their
    # union has this closed form. Above the middle it is the mirror image.
    centroid = (1 + medium * (9 - medium * (3 + medium))) / (6 + 6 * medium * (2 - medium))
    return np.asarray(0.5 + np.copysign(0.5 - centroid, position))

"""The base class of the built-in normalisers: scikit-learn's API over two in-place methods."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fuzzyplug.arrays import Floats

VALIDATION: dict[str, Any] = {"dtype": np.float64, "order": "C", "ensure_all_finite": "allow-nan"}


class BaseNormalizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A transformer that keeps every column, and propagates missing values."""

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Fit the normalisation constants on the training samples ``X``. ``y`` is ignored."""
        self.fit_in_place(validate_data(self, X, copy=True, **VALIDATION))
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Return the normalised values. Each sample is transformed independently of the others."""
        check_is_fitted(self)
        return self.transform_checked(validate_data(self, X, reset=False, **VALIDATION))

    def transform_checked(self, X: Floats) -> Floats:
        """Like `transform`, for a validated float64 matrix. ``X`` is not modified."""
        return self._transform_in_place(np.array(X, dtype=float, order="C"))

    def fit_in_place(self, X: Floats) -> Floats:
        """Fit and transform a validated float64 matrix, overwriting it."""
        raise NotImplementedError

    def _transform_in_place(self, X: Floats) -> Floats:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

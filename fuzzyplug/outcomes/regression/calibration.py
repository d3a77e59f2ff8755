"""From a regressor's score to a prediction with its interval. The model stores this."""

from typing import Any, Self

import attrs
import numpy as np

from fuzzyplug.arrays import Floats

COVERAGE = 0.9


@attrs.frozen
class ResidualCalibration:
    """The prediction is ``offset + slope * score``, and its 90% interval is ``+/- half_width``."""

    offset: float
    slope: float
    half_width: float

    @classmethod
    def fit(cls, scores: Floats, y: Floats, weights: Floats) -> Self:
        """Fit on out-of-fold scores, whose ``weights`` sum to 1 for each sample.

        Gene selection makes the scores too extreme, by a factor that only new samples show. That
        slope is shrunk towards 1 by its standard error (positive-part James-Stein), and cannot
        reverse the score. The interval is cross-conformal (Vovk, 2015).
        """
        n_samples, mean = weights.sum(), float(np.average(y, weights=weights))
        x, slope = scores - mean, 1.0
        if (squares := weights @ x**2) > 0:
            fitted = weights @ (x * (y - mean)) / squares
            variance = weights @ (x * (y - mean - fitted * x)) ** 2 / squares**2
            if (fitted - 1) ** 2 > variance:
                slope = max(float(fitted + variance / (1 - fitted)), 0.0)
        level = min(COVERAGE * (n_samples + 1) / n_samples, 1)
        errors = np.abs(y - mean - slope * x)
        half_width = np.quantile(errors, level, weights=weights, method="inverted_cdf")
        return cls((1 - slope) * mean, slope, float(half_width))

    def predict(self, scores: Floats, inflation: Floats | float = 1.0) -> dict[str, Any]:
        """``inflation`` multiplies each sample's error variance, and so widens its interval."""
        value, half_width = self.offset + self.slope * scores, self.half_width * np.sqrt(inflation)
        low, high = value - half_width, value + half_width
        return {"prediction": value, "low": low, "high": high, "predictor": value}

    def get_state(self) -> dict[str, Any]:
        """Return the calibration as plain data. The field names are keys of the model file."""
        return attrs.asdict(self)

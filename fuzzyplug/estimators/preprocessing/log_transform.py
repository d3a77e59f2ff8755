"""The variance-stabilising log transform for each expression scale."""

from typing import Self

import attrs
import numpy as np

from fuzzyplug.arrays import Floats
from fuzzyplug.data.scale import LOG_SCALES, PCR_CYCLE_COUNT, subsample_rows
from fuzzyplug.estimators.preprocessing.sample_level import SampleLevel

BLOCK_VALUE_COUNT = 2**15  # a block of this size fits in the CPU cache


@attrs.frozen
class LogTransform:
    """The transform of a value ``x``, after correction for its sample's level.

    Counts and TPM become ``log2(gain * x + floor)``. Intensities, which may be negative, become
    ``log2((x + sqrt(x^2 + floor^2)) / 2)``: an asinh that equals log2 far above ``floor``.
    Ct values become ``40 - Ct``, which increases with expression like the other scales.
    """

    scale: str
    floor: float = 1.0
    gain: float = 1.0

    @classmethod
    def fit(cls, X: Floats, scale: str, level: SampleLevel | None) -> Self:
        """Set ``floor`` to the noise level, rounded so that the printed formula is exact."""
        if scale in LOG_SCALES:
            return cls(scale)
        values = subsample_rows(X)
        if level:
            values /= level.compute_size_factors(values)[:, None]
        estimate_floor = _estimate_background if scale == "intensity" else _estimate_pseudocount
        return cls(scale, float(f"{estimate_floor(values):.2g}"))

    def apply(self, X: Floats, level: SampleLevel | None, dtype: type = np.float64) -> Floats:
        """Normalise ``X`` in place. Logarithms are computed in ``dtype``."""
        if self.scale in LOG_SCALES:
            if level:
                X -= level.compute_offsets(X)[:, None]
            return np.subtract(PCR_CYCLE_COUNT, X, out=X) if self.scale == "ct" else X
        factors = self.gain / level.compute_size_factors(X) if level else np.full(len(X), self.gain)
        step = max(1, BLOCK_VALUE_COUNT // X.shape[1])
        for start in range(0, len(X), step):
            rows = slice(start, start + step)
            X[rows] = self._compute_logs(np.multiply(X[rows], factors[rows, None], dtype=dtype))
        return X

    def _compute_logs(self, x: Floats) -> Floats:
        if self.scale == "intensity":  # uses odd symmetry to avoid cancellation for negative x
            x /= self.floor
            logs = np.copysign(np.log2(np.abs(x) + np.sqrt(x * x + 1)), x, out=x)
            return np.asarray(logs + float(np.log2(self.floor / 2)))
        np.maximum(x, 0, out=x)
        x += self.floor
        return np.log2(x, out=x)

    def format_formula(self, x: str) -> str:
        """Return the formula of the transform, applied to the expression ``x``."""
        if self.scale in LOG_SCALES:
            return f"{PCR_CYCLE_COUNT} - ({x})" if self.scale == "ct" else x
        if self.scale == "intensity":
            return f"log2(({x} + sqrt(({x})^2 + {self.floor:.12g}^2)) / 2)"
        gain = "" if self.gain == 1 else f"{self.gain:.12g} * "
        return f"log2({gain}{x} + {self.floor:.12g})"


def _estimate_pseudocount(values: Floats) -> float:
    """Return one read, or one millionth of the mean sample total if that is larger."""
    positive = values[values > 0]
    one_read = min(1.0, float(np.median(positive))) if len(positive) else 1.0
    return max(one_read, float(positive.sum()) / len(values) / 1e6)


def _estimate_background(values: Floats) -> float:
    """Return three times the noise, estimated from negative values or the lowest positive ones."""
    positive, negative = values[values > 0], -values[values < 0]
    if len(negative) > 0.01 * values.size:
        return 3 * 2 * float(np.median(negative))
    return 3 * (float(np.quantile(positive, 0.05)) if len(positive) else 1.0)

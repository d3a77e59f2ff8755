"""The decision rule that maps class scores to probabilities and calls. The model stores it."""

from collections.abc import Mapping
from typing import Any, Self

import attrs
import numpy as np
from scipy.special import expit, logit

from fuzzyplug.arrays import Floats, Ints


@attrs.frozen
class Decision:
    """A classifier's calibration and threshold. ``scores`` are samples x classes.

    Attributes
    ----------
    temperature
        Probabilities are ``softmax(scores / temperature)``, for equal class priors.
    positive
        With two classes, the code of the positive one.
    prevalence
        The prior of the positive class. It changes the probabilities, and not the calls.
    threshold
        A sample is called positive if its probability of that class is at least this. Without
        one, the highest score is the call.
    """

    temperature: float = 1.0
    positive: int | None = None
    prevalence: float | None = None
    threshold: float | None = None

    def __attrs_post_init__(self) -> None:
        needs_positive = self.prevalence is not None or self.threshold is not None
        if (
            not 0 < self.temperature < np.inf
            or not (self.prevalence is None or 0 < self.prevalence < 1)
            or not (self.threshold is None or np.isfinite(self.threshold))
            or (needs_positive and self.positive not in (0, 1))
        ):
            raise ValueError(f"{self} has inconsistent parameters")

    def divide_margins(self, scores: Floats, divisor: Floats | float) -> Floats:
        """Divide each sample's margin over the decision boundary, which keeps its call."""
        boundary = self.threshold_margin * (np.arange(scores.shape[-1]) == self.positive)
        return np.asarray(boundary + (scores - boundary) / divisor)

    def shrink_scores(self, scores: Floats, inflation: Floats) -> Floats:
        """Divide the margins by ``inflation``, for the samples in which it exceeds 1."""
        divisor = inflation[:, None]
        return np.where(divisor > 1, self.divide_margins(scores, divisor), scores)

    def compute_probabilities(self, scores: Floats) -> Floats:
        """Return each class's probability."""
        odds = np.exp(self._compute_logits(scores))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))

    def compute_log_odds(self, scores: Floats) -> Floats:
        """Return ``log(p / (1 - p))`` for each class, exact even where ``p`` rounds to 1."""
        logits = self._compute_logits(scores)
        if logits.shape[-1] == 2:
            return logits - logits[..., ::-1]
        top = np.arange(logits.shape[-1]) == logits.argmax(axis=-1, keepdims=True)
        others = np.where(top, -np.inf, logits)
        second = others.max(axis=-1, keepdims=True)
        against_top = second + np.log(np.exp(others - second).sum(axis=-1, keepdims=True))
        odds = np.exp(logits)
        against_other = np.log(odds.sum(axis=-1, keepdims=True) - odds * ~top)
        return np.asarray(logits - np.where(top, against_top, against_other))

    def predict(self, scores: Floats) -> Ints:
        """Return each sample's class code."""
        if self.threshold is None or self.positive is None:
            return np.asarray(scores.argmax(axis=-1))
        is_positive = self.compute_probabilities(scores)[..., self.positive] >= self.threshold
        return np.where(is_positive, self.positive, 1 - self.positive)

    @property
    def threshold_margin(self) -> float:
        """The score margin of the positive class at which the threshold is reached."""
        if self.threshold is None:
            return 0.0
        return float(self.temperature * (logit(self.threshold) - logit(self.prevalence or 0.5)))

    def with_temperature(self, temperature: float) -> Self:
        """Return the decision with another temperature and the same `threshold_margin`."""
        rescaled = float(expit(self.threshold_margin / temperature + logit(self.prevalence or 0.5)))
        threshold = None if self.threshold is None else rescaled
        return attrs.evolve(self, temperature=temperature, threshold=threshold)

    def get_state(self) -> dict[str, Any]:
        """Return the decision as plain data."""
        return {
            "temperature": self.temperature,
            "positive": self.positive,
            "prevalence": self.prevalence,
            "threshold": self.threshold,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Restore a decision from `get_state`."""
        return cls(state["temperature"], state["positive"], state["prevalence"], state["threshold"])

    def _compute_logits(self, scores: Floats) -> Floats:
        """Return log probabilities, shifted so that a sample's highest is 0."""
        logits = (scores - scores.max(axis=-1, keepdims=True)) / self.temperature
        if self.prevalence is None:
            return np.asarray(logits)
        logits += np.log(
            np.where(np.arange(2) == self.positive, self.prevalence, 1 - self.prevalence)
        )
        return np.asarray(logits - logits.max(axis=-1, keepdims=True))

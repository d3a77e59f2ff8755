"""Fitted preprocessing: the steps from raw values to the values that an estimator reads."""

from typing import Any, NamedTuple, Self

import attrs
import numpy as np

from fuzzyplug.arrays import Bools, Floats, Ints

MAX_IMPUTED_FRACTION = 1 / 3  # of the panel; above this, a sample gets no call


@attrs.frozen(eq=False)
class FittedStep:
    """A fitted normalizer, imputer or rescaling, with the name that its state is saved under.

    It outputs the first ``width`` of its input columns. The others, such as reference genes, only
    serve to compute those.
    """

    kind: str
    name: str
    transformer: Any
    width: int

    def transform(self, X: Floats) -> Floats:
        """Transform each sample independently."""
        return np.asarray(self.transformer.transform_checked(X)[:, : self.width])

    def restrict(self, columns: Ints) -> tuple[Ints, Self]:
        """Return the inputs that the outputs ``columns`` need, and the step for those alone."""
        inputs, transformer = self.transformer.restricted(columns)
        return inputs, type(self)(self.kind, self.name, transformer, len(columns))


@attrs.frozen(eq=False)
class Rescaling:
    """``offset + factor * x`` for each gene, from one cohort's units to another's."""

    offset: Floats
    factor: Floats

    def transform_checked(self, X: Floats) -> Floats:
        return self.offset + self.factor * X

    def restricted(self, columns: Ints) -> tuple[Ints, Self]:
        return columns, type(self)(self.offset[columns], self.factor[columns])

    def get_state(self) -> dict[str, Any]:
        return {"offset": self.offset, "factor": self.factor}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(np.asarray(state["offset"], float), np.asarray(state["factor"], float))


class PreprocessedSamples(NamedTuple):
    """Preprocessed values, and the mask of those that were imputed."""

    values: Floats
    imputed: Bools

    @property
    def is_callable(self) -> Bools:
        """The samples in which few enough values were imputed."""
        return np.asarray(self.imputed.sum(axis=1) <= MAX_IMPUTED_FRACTION * self.imputed.shape[1])

    @property
    def measured(self) -> Floats:
        """The values, with NaN for the imputed ones."""
        return np.where(self.imputed, np.nan, self.values)


@attrs.frozen(eq=False)
class Preprocessor:
    """A normalizer and then an imputer, with a rescaling wherever the units change.

    ``inputs`` are the columns of the training matrix that it reads. It outputs the first of them.
    """

    inputs: Ints
    steps: tuple[FittedStep, ...]

    @property
    def genes(self) -> Ints:
        """The columns of the training matrix that it outputs."""
        return self.inputs[: self.steps[-1].width]

    @property
    def normalizer(self) -> Any:
        return self.steps[0].transformer

    @property
    def imputer(self) -> Any:
        return next(step.transformer for step in self.steps if step.kind == "imputer")

    @property
    def reference(self) -> Ints:
        """The columns that the normalizer reads and does not output."""
        return self.inputs[self.steps[0].width :]

    def transform(self, X: Floats) -> PreprocessedSamples:
        """Preprocess ``X``, whose columns are ``inputs``."""
        for step in self.steps:
            if step.kind == "imputer":
                imputed = np.isnan(X) & ~step.transformer.informative_
            X = step.transform(X)
        return PreprocessedSamples(X, imputed[:, : X.shape[1]])

    def restrict(self, columns: Ints) -> Self:
        """Return the preprocessor of the outputs ``columns``, which reads only what they need."""
        steps: list[FittedStep] = []
        for step in reversed(self.steps):
            columns, restricted = step.restrict(columns)
            steps.insert(0, restricted)
        return type(self)(self.inputs[columns], tuple(steps))

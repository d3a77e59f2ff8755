"""A linear model of clinical covariates, alone or stacked on the genes' scores."""

from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats, Labels
from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.evaluation.covariates import ColumnEncoder, encode_covariates, fit_encoders
from fuzzyplug.outcomes.protocol import Outcome


@attrs.frozen(eq=False)
class CovariateModel:
    """Scores are ``design @ coefficients + intercept``.

    The design has the encoded covariates, and then the genes' scores if there are
    ``score_encoders``.
    """

    encoders: list[ColumnEncoder]
    score_encoders: list[ColumnEncoder]
    coefficients: Floats
    intercept: Floats

    @classmethod
    def fit(
        cls, outcome: Outcome, covariates: pd.DataFrame, y: Labels, scores: Floats | None = None
    ) -> Self:
        """``scores`` must be out of fold, since in-sample scores would outweigh the covariates."""
        score_encoders = [] if scores is None else fit_encoders(_to_table(scores))
        unfitted = cls(fit_encoders(covariates), score_encoders, np.empty(0), np.empty(0))
        coefficients, intercept = outcome.fit_linear_model(unfitted._encode(covariates, scores), y)
        return attrs.evolve(unfitted, coefficients=coefficients, intercept=intercept)

    @property
    def names(self) -> list[str]:
        return [encoder.name for encoder in self.encoders]

    def compute_scores(self, covariates: pd.DataFrame, scores: Floats | None = None) -> Floats:
        """Return samples x score columns. ``covariates`` has the columns `names`, in order."""
        return np.asarray(self._encode(covariates, scores) @ self.coefficients + self.intercept)

    def select_covariates(self, samples: pd.DataFrame | None) -> tuple[pd.DataFrame, list[str]]:
        """Return the columns `names` of a sample sheet, and warnings about their values."""
        columns = {str(name).casefold(): name for name in (() if samples is None else samples)}
        if samples is None or (absent := [n for n in self.names if n.casefold() not in columns]):
            raise DataError(
                f"This model needs the covariates {format_list(self.names)}"
                f"{'' if samples is None else f', and the samples lack {format_list(absent)}'}. "
                f"Give a Dataset that has them, from a sample sheet ({argument('samples')})."
            )
        table, warnings = samples[[columns[name.casefold()] for name in self.names]], []
        for encoder, (_, column) in zip(self.encoders, table.items(), strict=True):
            if unknown := encoder.find_unknown_values(column):
                warnings.append(
                    f"The covariate {encoder.name!r} has values that were not seen in training, "
                    f"and count as missing: {format_list(unknown)}."
                )
        return table, warnings

    def get_state(self) -> dict[str, Any]:
        """Return the model as plain data. The field names are keys of the model file."""
        return attrs.asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        encoders, score_encoders = (
            [ColumnEncoder(**item) for item in state[key]] for key in ("encoders", "score_encoders")
        )
        return cls(encoders, score_encoders, state["coefficients"], state["intercept"])

    def _encode(self, covariates: pd.DataFrame, scores: Floats | None) -> Floats:
        design = encode_covariates(covariates, self.encoders)
        if scores is None:
            return design
        return np.hstack([design, encode_covariates(_to_table(scores), self.score_encoders)])


def _to_table(scores: Floats) -> pd.DataFrame:
    """Class scores are defined only up to a constant for each sample, which is removed."""
    return pd.DataFrame(scores - scores.mean(axis=1, keepdims=True) * (scores.shape[1] > 1))

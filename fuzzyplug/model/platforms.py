"""What a model needs to read the raw values of one of its training cohorts."""

from typing import Self

import attrs
import numpy as np

from fuzzyplug.arrays import Floats, Ints, take_submatrix
from fuzzyplug.data.quality_control.sample_qc import SampleQC
from fuzzyplug.model.applicability import ApplicabilityDomain
from fuzzyplug.model.pipeline.preprocessor import Preprocessor
from fuzzyplug.model.pipeline.state import FitState
from fuzzyplug.model.pipeline.training_set import TrainingSet


@attrs.frozen(eq=False)
class Platform:
    """The fields of a `Model` that are specific to a cohort.

    Both preprocessors give the anchor cohort's units: ``preprocessor`` for the panel, and
    ``reference_preprocessor`` for the genes of the `CohortReference`.
    """

    scale: str | None
    preprocessor: Preprocessor
    reference_preprocessor: Preprocessor
    qc: SampleQC | None
    qc_columns: Ints
    domain: ApplicabilityDomain | None

    @classmethod
    def fit(cls, training: TrainingSet, state: FitState, cohort: int, genes: Ints) -> Self:
        """``genes`` are the columns of the `CohortReference`."""
        preprocessor = state.preprocessors[cohort]
        reference = state.full_preprocessors[cohort].restrict(genes)
        in_cohort = state.matrix.cohorts[state.rows] == cohort
        X = take_submatrix(state.matrix.X, state.rows[in_cohort], preprocessor.inputs)
        domain = ApplicabilityDomain.fit(normalize_inputs(preprocessor, X), state.groups[in_cohort])
        if not training.qc or preprocessor.steps[0].name == "none":
            domain = domain if len(state.preprocessors) > 1 else None  # it identifies the platform
            return cls(None, preprocessor, reference, None, preprocessor.inputs, domain)
        qc_columns, qc = training.qc[cohort].restrict(preprocessor.inputs)
        return cls(state.matrix.scales[cohort], preprocessor, reference, qc, qc_columns, domain)

    @property
    def columns(self) -> Ints:
        """The columns that it reads."""
        inputs = self.preprocessor.inputs, self.reference_preprocessor.inputs
        return np.concatenate([*inputs, self.qc_columns])


def normalize_inputs(preprocessor: Preprocessor, X: Floats) -> Floats:
    """Return the normalized panel and reference genes, before any rescaling; NaN if missing."""
    return np.where(np.isnan(X), np.nan, preprocessor.normalizer.transform_checked(X))

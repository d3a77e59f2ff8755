"""The training cohort's statistics, with the preprocessing of the genes that they describe."""

from functools import partial
from typing import NamedTuple, Self

import attrs
import numpy as np

from fuzzyplug.arrays import Floats, Ints, append_missing, take_submatrix
from fuzzyplug.data.scale import MAX_ASSAY_COUNT
from fuzzyplug.estimators.preprocessing.imputer import Imputer
from fuzzyplug.estimators.preprocessing.normalizer import ScaleNormalizer
from fuzzyplug.model.adaptation.class_balance import ScoreFunction
from fuzzyplug.model.adaptation.cohort_statistics import CohortStatistics, select_summary_genes
from fuzzyplug.model.adaptation.location_scale import (
    Adaptation,
    fit_adaptation,
    fit_standardization,
)
from fuzzyplug.model.pipeline.preprocessor import (
    FittedStep,
    PreprocessedSamples,
    Preprocessor,
    Rescaling,
)
from fuzzyplug.model.pipeline.state import FitState


@attrs.frozen(eq=False)
class CohortReference:
    """What a new cohort is compared with and adapted to. Only the panel genes are required.

    After an adaptation ``preprocessor`` gives the new cohort's units, and ``rescaling`` maps those
    to the units of ``statistics``.
    """

    preprocessor: Preprocessor
    statistics: CohortStatistics
    rescaling: Rescaling | None = None

    @classmethod
    def fit(cls, state: FitState, leading: Ints) -> Self:
        """Fit the reference whose genes begin with the columns ``leading``."""
        assert state.moments is not None
        selected, _ = select_summary_genes(
            state.moments, np.flatnonzero(np.isin(state.genes, leading))
        )
        columns = append_missing(leading, state.genes[selected])
        # They are normalized as in a new sample: by the reference genes.
        is_panel = np.array_equal(columns, state.panel)  # as for a model of many genes
        values = state.panel_values if is_panel else state.transform(columns)
        statistics = CohortStatistics.fit(values, state.groups, np.arange(len(leading)))
        preprocessor = state.full_preprocessors[state.anchor].restrict(columns[statistics.genes])
        return cls(preprocessor, statistics)

    def transform(self, X: Floats) -> Floats:
        """Map the preprocessor's inputs to the units of ``statistics``; NaN where missing."""
        measured = self.preprocessor.transform(X).measured
        if self.rescaling is None:
            return measured
        rescaled = self.rescaling.transform_checked(measured)
        return np.where(self.rescaling.factor == 0, np.nan, rescaled)

    def adapt(
        self, X: Floats, scale: str | None, known: Ints | None, score: ScoreFunction, strict: bool
    ) -> Adapted:
        """Adapt to a cohort. ``X`` has the preprocessor's inputs, and then its other genes.

        ``known`` has the class code of each bridging sample, and -1 for the others; it is None if
        the outcome has no classes. ``score`` computes the estimator's scores from the model genes.
        Unless ``strict``, an unsuitable cohort gets the best available estimate and no error.
        """
        normalizer, imputer, width = self._build_normalizer(X, scale), Imputer("mean"), X.shape[1]
        imputer.fit_in_place(normalizer.fit_in_place(X.copy()), np.zeros(len(X), dtype=np.intp))
        name = "panel" if self.preprocessor.steps[0].name == "panel" else "auto"
        steps = (
            FittedStep("normalizer", name, normalizer, width),
            FittedStep("imputer", "mean", imputer, width),
        )
        outputs = np.arange(len(self.preprocessor.genes))
        by_index = Preprocessor(np.arange(width), steps).restrict(outputs)
        measured = by_index.transform(X[:, by_index.inputs]).measured
        if known is None:
            adaptation = fit_standardization(self.statistics, measured, strict=strict)
        else:
            adaptation = fit_adaptation(self.statistics, measured, known, score, strict=strict)
        full = Preprocessor(self.preprocessor.inputs, steps)  # these include the reference genes
        rescaling = Rescaling(adaptation.offset, adaptation.factor)
        reference = CohortReference(full.restrict(outputs), adaptation.statistics, rescaling)
        return Adapted(reference, full, adaptation)

    def _build_normalizer(self, X: Floats, scale: str | None) -> ScaleNormalizer:
        """Keep the model's reference genes if the cohort has most of them."""
        if self.preprocessor.steps[0].name == "panel":
            return ScaleNormalizer(scale, "panel")
        # Without outcomes, reference genes chosen from a targeted panel could cancel its signal.
        has_no_level = getattr(self.preprocessor.normalizer, "level_", True) is None
        if has_no_level and X.shape[1] <= MAX_ASSAY_COUNT:
            return ScaleNormalizer(scale, "nothing")
        reference = getattr(self.preprocessor.normalizer, "reference_", np.empty(0, np.intp))
        present = reference[~np.isnan(X[:, reference]).all(axis=0)]
        if 2 * len(present) > len(reference):
            return ScaleNormalizer(scale, present)
        index = np.arange(X.shape[1])
        is_candidate = (index >= self.statistics.n_model_genes) & (
            index < len(self.preprocessor.inputs)
        )
        return ScaleNormalizer(scale, None, is_candidate)


class Adapted(NamedTuple):
    """The adapted reference, the preprocessor that it was restricted from, and the estimates."""

    reference: CohortReference
    full_preprocessor: Preprocessor
    adaptation: Adaptation


def transform_test_samples(state: FitState, rows: Ints) -> PreprocessedSamples:
    """Return the panel's values. A cohort outside the training set is adapted to, unlabelled."""
    matrix, preprocessors, panel = state.matrix, dict(state.preprocessors), state.panel
    for cohort in set(matrix.cohorts[rows].tolist()) - preprocessors.keys():
        reference = CohortReference.fit(state, panel)
        cohort_rows = rows[matrix.cohorts[rows] == cohort]
        X = take_submatrix(matrix.X, cohort_rows, reference.preprocessor.inputs)
        known = np.full(len(X), -1) if matrix.outcome.estimator_kind == "classifier" else None
        score = partial(matrix.outcome.compute_scores, state.estimator)
        _, full, adaptation = reference.adapt(X, matrix.scales[cohort], known, score, strict=False)
        rescaling = Rescaling(adaptation.offset[: len(panel)], adaptation.factor[: len(panel)])
        restricted = full.restrict(np.arange(len(panel)))
        last = FittedStep("rescaling", "adaptation", rescaling, len(panel))
        preprocessors[cohort] = attrs.evolve(restricted, steps=(*restricted.steps, last))
    return matrix.transform(rows, preprocessors)

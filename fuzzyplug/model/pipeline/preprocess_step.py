"""The first step: normalize each cohort, correct the batch effects between cohorts, and impute."""

from copy import deepcopy
from functools import partial
from typing import Any

import attrs
import numpy as np

from fuzzyplug.arrays import Bools, ColumnView, Floats, Ints, Labels
from fuzzyplug.choices import ResolvedChoice
from fuzzyplug.data.annotation_columns import get_variable_mask
from fuzzyplug.errors import DataError
from fuzzyplug.estimators.class_moments import ClassMoments
from fuzzyplug.estimators.preprocessing.imputer import Imputer
from fuzzyplug.model.adaptation.batch_correction import fit_batch_correction
from fuzzyplug.model.pipeline.preprocessor import FittedStep, Preprocessor, Rescaling
from fuzzyplug.model.pipeline.state import FitState, SampleMatrix
from fuzzyplug.model.pipeline.transformer import as_normalizer
from fuzzyplug.outcomes.protocol import Outcome


@attrs.frozen(eq=False)
class Preprocess:
    """This step also determines the genes that may enter a panel."""

    normalizer: ResolvedChoice
    impute: str
    seed: int | None

    def fit(self, state: FitState) -> FitState:
        matrix, groups = state.matrix, state.groups
        buffer = None if state.buffer is None else state.buffer[: len(groups)]
        X = matrix.X.take(state.rows, axis=0, out=buffer, mode="wrap")  # "raise" copies twice
        width = X.shape[1]
        cohorts, codes = np.unique(matrix.cohorts[state.rows], return_inverse=True)
        is_variable = _find_variable_genes(X)  # before normalization gives a constant gene variance
        is_missing = np.isnan(X[:, ~is_variable])
        if not is_variable.any() and not (is_missing.any(axis=0) & ~is_missing.all(axis=0)).any():
            raise _build_constant_error(X)

        if len(cohorts) == 1:
            normalization, X = self._normalize(X, state.y, matrix, cohorts[0])
            steps, anchor = [[normalization]], 0
        else:
            steps, anchor = self._align(X, state, codes, cohorts)
        imputer = Imputer(self.impute)
        X = imputer.fit_in_place(X, groups)
        imputation = FittedStep("imputer", self.impute, imputer, width)
        preprocessors = [Preprocessor(np.arange(width), (*chain, imputation)) for chain in steps]

        is_variable = (is_variable | imputer.informative_) & _find_variable_genes(X)
        genes = _find_eligible_genes(matrix, is_variable, [p.normalizer for p in preprocessors])
        if not len(genes):
            raise _build_constant_error(X)
        return attrs.evolve(
            state,
            full_preprocessors=dict(zip(cohorts.tolist(), preprocessors, strict=True)),
            anchor=int(cohorts[anchor]),
            genes=genes,
            values=ColumnView(X, genes),
            moments=ClassMoments.of(X, groups).of_genes(genes),
        )

    def _normalize(
        self, X: Floats, y: Labels, matrix: SampleMatrix, cohort: int
    ) -> tuple[FittedStep, Floats]:
        built = self.normalizer.build(
            "fit",
            scale=matrix.scales[cohort],
            reference=matrix.gene_lists.reference,
            candidates=matrix.gene_lists.reference_candidates,
            association_test=partial(_test_association, matrix.outcome, y),
            random_state=self.seed,
        )
        normalizer = as_normalizer(deepcopy(built), self.normalizer.label)
        with self.normalizer.attribute_errors():
            values = normalizer.fit_in_place(X)
        return FittedStep("normalizer", self.normalizer.name, normalizer, X.shape[1]), values

    def _align(
        self, X: Floats, state: FitState, codes: Ints, cohorts: Ints
    ) -> tuple[list[list[FittedStep]], int]:
        """Overwrite ``X`` in one cohort's units. Return each cohort's steps, and that anchor."""
        steps = []
        for code, cohort in enumerate(cohorts):
            rows = codes == code
            step, X[rows] = self._normalize(X[rows], state.y[rows], state.matrix, cohort)
            steps.append([step])
        alignment = fit_batch_correction(X, state.groups, codes)
        for code in set(range(len(cohorts))) - {alignment.anchor}:
            rescaling = Rescaling(alignment.offset[code], alignment.factor[code])
            for row in np.flatnonzero(codes == code):  # by row, which needs no copy
                X[row] = rescaling.transform_checked(X[row])
            steps[code].append(FittedStep("rescaling", "alignment", rescaling, X.shape[1]))
        return steps, alignment.anchor


def _test_association(outcome: Outcome, y: Labels, values: Floats, rows: Ints) -> Floats:
    """An `AssociationTest` for the training outcomes ``y``."""
    return outcome.compute_p_values(values, y[rows])


def _find_variable_genes(X: Floats) -> Bools:
    """Return the columns that are not constant. Comparing two rows settles most of them."""
    is_variable = np.abs(X[0] - X[-1]) > 0
    is_variable[~is_variable] = get_variable_mask(X[:, ~is_variable])
    return np.asarray(is_variable)


def _find_eligible_genes(matrix: SampleMatrix, is_variable: Bools, normalizers: list[Any]) -> Ints:
    """Return the allowed genes that vary, can be assayed, and are no cohort's reference gene."""
    allowed, is_eligible = matrix.gene_lists.allowed, is_variable.copy()
    for normalizer in normalizers:
        is_eligible &= getattr(normalizer, "measurable_", True)
        is_eligible[getattr(normalizer, "reference_", [])] = False
    if not is_eligible[allowed].any():
        is_eligible = is_variable.copy()
    is_eligible[matrix.gene_lists.forced] = True
    return np.asarray(allowed[is_eligible[allowed]])


def _build_constant_error(X: Floats) -> DataError:
    return DataError(f"No gene varies among the {len(X)} training samples. Check the matrix.")

"""The data that a pipeline is fitted on, and the state that its steps pass along."""

from typing import Any, Self

import attrs
import numpy as np

from fuzzyplug.arrays import ColumnView, Floats, Ints, Labels, take_submatrix
from fuzzyplug.estimators.class_moments import ClassMoments
from fuzzyplug.estimators.redundancy.grouping import Grouping
from fuzzyplug.model.pipeline.gene_lists import GeneLists
from fuzzyplug.model.pipeline.preprocessor import PreprocessedSamples, Preprocessor
from fuzzyplug.outcomes.protocol import Outcome


@attrs.frozen(eq=False)
class SampleMatrix:
    """The raw values of all the samples. It holds no sample's outcome.

    ``cohorts`` has each sample's cohort code, and ``scales`` each cohort's scale. ``ranks`` has
    each sample's index in the order of `sort_samples`. Every step gets its rows in that order.
    """

    X: Floats
    outcome: Outcome
    cohorts: Ints
    scales: tuple[str | None, ...]
    gene_lists: GeneLists
    ranks: Ints = attrs.field()

    @ranks.default
    def _get_default_ranks(self) -> Ints:
        return np.arange(len(self.X))

    def sort_rows(self, rows: Ints) -> Ints:
        """Return ``rows`` in the canonical order."""
        return np.asarray(rows[np.argsort(self.ranks[rows])])

    def transform(self, rows: Ints, preprocessors: dict[int, Preprocessor]) -> PreprocessedSamples:
        """Preprocess ``rows``, each with the preprocessor of its cohort."""
        shape = len(rows), len(next(iter(preprocessors.values())).genes)
        cohorts, values, imputed = self.cohorts[rows], np.empty(shape), np.empty(shape, bool)
        for cohort in set(cohorts.tolist()):
            preprocessor, mask = preprocessors[cohort], cohorts == cohort
            X = take_submatrix(self.X, rows[mask], preprocessor.inputs)
            values[mask], imputed[mask] = preprocessor.transform(X)
        return PreprocessedSamples(values, imputed)


@attrs.frozen(eq=False)
class FitState:
    """The training samples, with what the steps so far have learned from them.

    Attributes
    ----------
    rows, y
        The training samples, and their outcomes.
    buffer
        Memory that `Preprocess` overwrites with their values. Allocation takes longer than
        filling, so consecutive folds share it.
    full_preprocessors
        For each cohort, the preprocessor of all genes, into the units of the cohort ``anchor``.
        ``preprocessors`` are the same for the panel alone.
    genes, values, moments
        The columns that may enter a panel, their preprocessed values, and their moments by group.
    representatives
        For each of ``genes``, the index of its representative; -1 if it has none.
    ranking
        The best columns, best first.
    """

    matrix: SampleMatrix
    rows: Ints
    y: Labels
    buffer: Floats | None = None
    full_preprocessors: dict[int, Preprocessor] = attrs.field(factory=dict)
    anchor: int = 0
    genes: Ints = attrs.field(factory=lambda: np.empty(0, np.intp))
    values: ColumnView = ColumnView(np.empty((0, 0)), np.empty(0, np.intp))  # noqa: RUF009
    moments: ClassMoments | None = None
    grouping: Grouping | None = None
    representatives: Ints | None = None
    ranking: Ints = attrs.field(factory=lambda: np.empty(0, np.intp))
    preprocessors: dict[int, Preprocessor] = attrs.field(factory=dict)
    panel_values: Floats = attrs.field(factory=lambda: np.empty((0, 0)))
    estimator: Any = None
    estimator_name: str = ""

    @property
    def groups(self) -> Ints:
        """Each training sample's code from `Outcome.get_group_codes`."""
        return self.matrix.outcome.get_group_codes(self.y)

    @property
    def preprocessor(self) -> Preprocessor:
        """The anchor cohort's preprocessor of the panel."""
        return self.preprocessors[self.anchor]

    @property
    def panel(self) -> Ints:
        """The panel's columns."""
        return self.preprocessor.genes

    def restrict_preprocessors(self, columns: Ints) -> dict[int, Preprocessor]:
        """Return each cohort's preprocessor of ``columns`` alone."""
        return {cohort: p.restrict(columns) for cohort, p in self.full_preprocessors.items()}

    def transform(self, columns: Ints) -> Floats:
        """Return the training samples' values of ``columns``, preprocessed as a panel."""
        return self.matrix.transform(self.rows, self.restrict_preprocessors(columns)).values

    def with_panel(self, panel: Ints) -> Self:
        """Set the panel. Its values come from its own columns, as those of a new sample will."""
        preprocessors = self.restrict_preprocessors(panel)
        values = self.matrix.transform(self.rows, preprocessors).values
        return attrs.evolve(self, preprocessors=preprocessors, panel_values=values)

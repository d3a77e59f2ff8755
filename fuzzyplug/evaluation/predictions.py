"""The out-of-fold scores of every pipeline, and the index of the samples that they belong to."""

from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np

from fuzzyplug.arrays import Bools, Floats, Ints, Labels

CALIBRATION_FOLD_COUNT = 10  # each is then calibrated on nearly as many patients as the model


@attrs.frozen(eq=False, slots=False)
class TestIndex:
    """The tested samples. A test is one sample in one fold, so a sample may have several.

    Attributes
    ----------
    y, strata, patients
        Each sample's outcome, resampling stratum and patient, the unit of an interval.
    sample, fold
        Each test's sample and fold.
    is_cross_validated
        Whether the test samples of one fold are training samples in another.
    split_groups
        Each sample's group that no split divides; by default its patient.
    """

    __test__ = False  # pytest collects classes whose name starts with "Test"

    y: Labels
    strata: Ints
    patients: Ints
    sample: Ints
    fold: Ints
    is_cross_validated: bool = False
    seed: int = 0
    split_groups: Ints = attrs.field(default=attrs.Factory(lambda self: self.patients, True))

    @classmethod
    def from_cohort(cls, y: Labels, strata: Ints, patients: Ints) -> Self:
        """Index an external cohort, in which one model tests each sample once."""
        return cls(y, strata, patients, np.arange(len(y)), np.zeros(len(y), np.intp))

    @cached_property
    def patient_codes(self) -> Ints:
        """Each sample's patient, numbered from 0."""
        return np.unique(self.patients, return_inverse=True)[1]

    @cached_property
    def calibration_fold(self) -> Ints:
        """Each sample's calibration fold, whose calibration is fitted on the other ones.

        A split group is in one calibration fold. If no group is tested twice, so is a test fold: a
        held-out cohort then does not influence its own threshold.
        """
        groups = np.unique(self.split_groups, return_inverse=True)[1]
        fold = np.empty(groups.max() + 1, dtype=np.intp)
        fold[groups[self.sample]] = self.fold
        if np.ptp(self.fold) and (fold[groups[self.sample]] == self.fold).all():
            groups = np.unique(fold, return_inverse=True)[1][groups]
        return groups % CALIBRATION_FOLD_COUNT

    @cached_property
    def calibration_masks(self) -> Bools:
        """(Calibration folds + 1) x samples: the samples that fit each; last, all samples."""
        fold = self.calibration_fold
        return np.asarray(fold != np.arange(fold.max() + 2)[:, None])

    def count_patients(self, samples: Ints | Bools) -> int:
        """Return the number of patients among ``samples``."""
        return int(np.count_nonzero(np.bincount(self.patient_codes[samples])))

    def sum_by_sample(self, sample: Ints, values: Floats | Bools) -> Floats:
        """Sum ``values`` by their ``sample`` index."""
        return np.asarray(np.bincount(sample, values, len(self.y)), dtype=float)


@attrs.frozen(eq=False, slots=False)
class Predictions:
    """Every pipeline's scores in every test.

    Attributes
    ----------
    scores
        Pipelines x tests x score columns. A classifier has a column for each class.
    called
        Pipelines x tests: whether the model made a prediction. Other tests are not scored.
    offsets
        Shaped like ``scores``: the mean training score of each test's model. Subtracting it makes
        folds comparable, which is needed when a fold holds a single stratum.
    inflation
        For each test of a fitted regressor, the factor on the variance of its score.
    cache
        Calibration parameters, which the outcome fits once for all the estimates that need them.
    """

    tests: TestIndex
    scores: Floats
    called: Bools = attrs.field()
    offsets: Floats | None = None
    inflation: Floats | None = None
    cache: dict[Any, Any] = attrs.field(factory=dict, init=False, repr=False)

    @called.default
    def _get_default_called(self) -> Bools:
        return np.ones(self.scores.shape[:2], dtype=bool)

    @cached_property
    def weights(self) -> Floats:
        """Pipelines x tests. The weights of a sample's called tests sum to 1."""
        sample = self.tests.sample
        counts = np.array([self.tests.sum_by_sample(sample, called) for called in self.called])
        return np.asarray(self.called / np.maximum(counts, 1)[:, sample])

    def get_mask(self, pipeline: int) -> Floats:
        """Return pipeline weights (pipelines x samples) under which only ``pipeline`` counts."""
        is_selected = np.arange(len(self.scores))[:, None] == pipeline
        return np.broadcast_to(is_selected.astype(float), (len(self.scores), len(self.tests.y)))

    def select_tests(self, mask: Bools) -> Self:
        """Return the tests in ``mask``, which must hold a test of every sample."""
        tests = attrs.evolve(self.tests, sample=self.tests.sample[mask], fold=self.tests.fold[mask])
        offsets = None if self.offsets is None else self.offsets[:, mask]
        return type(self)(tests, self.scores[:, mask], self.called[:, mask], offsets)

    def average_by_sample(self, pipeline: int) -> Self:
        """Return one pipeline's mean score for each sample; NaN where no test was called."""
        tests, called = self.tests, self.called[pipeline]
        weighted = self.scores[pipeline, called].T * self.weights[pipeline, called]
        means = np.column_stack([tests.sum_by_sample(tests.sample[called], w) for w in weighted])
        has_call = tests.sum_by_sample(tests.sample, called) > 0
        means[~has_call] = np.nan
        index = attrs.evolve(tests, sample=np.arange(len(means)), fold=tests.calibration_fold)
        return type(self)(index, means[None], has_call[None])

"""Cross-validation splitters that are stratified by class and never split a group."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd
from attrs import validators

from fuzzyplug import Floats, Ints, Labels, SettingError, argument

type Split = tuple[Ints, Ints]

MIN_SINGLE_REPEAT_GROUP_COUNT = 500  # with this many patients, repeats add no precision
MIN_TEST_COHORT_SIZE = 10  # adaptation needs at least this many samples

_POSITIVE_INTEGER = [validators.instance_of(int), validators.ge(1)]
_FRACTION: list[Any] = [validators.instance_of(float), validators.gt(0), validators.lt(1)]


class _Splitter:
    """Base class that splits by group. Without ``groups``, each sample is its own group."""

    def split(self, X: Floats, y: Labels, groups: Labels | None = None) -> Iterator[Split]:
        """Yield the indices of each training set and test set."""
        rows = np.arange(len(y))
        group_ids = rows if groups is None else pd.factorize(np.asarray(groups))[0]
        for train_counts in self._generate_train_counts(group_ids, np.asarray(y)):
            sample_counts = train_counts[group_ids]
            yield np.repeat(rows, sample_counts), np.flatnonzero(sample_counts == 0)

    def get_n_splits(self, X: Floats, y: Labels, groups: Labels | None = None) -> int:
        """Return the number of splits."""
        return sum(1 for _ in self.split(X, y, groups))

    def _generate_train_counts(self, group_ids: Ints, y: Labels) -> Iterator[Ints]:
        """Yield, for each split, each group's multiplicity in the training set; 0 means test."""
        raise NotImplementedError


def _build_strata(group_ids: Ints, y: Labels) -> list[Ints]:
    """Partition the groups into strata that contain the same set of classes."""
    classes, codes = np.unique(y, return_inverse=True)
    has_class = np.zeros((group_ids.max() + 1, len(classes)), dtype=bool)
    has_class[group_ids, codes] = True
    stratum_ids = np.unique(has_class, axis=0, return_inverse=True)[1].ravel()
    return [np.flatnonzero(stratum_ids == index) for index in range(stratum_ids.max() + 1)]


@attrs.frozen
class KFold(_Splitter):
    """Stratified k-fold with ``n_splits`` folds, repeated ``n_repeats`` times.

    ``n_splits`` defaults to ``most_splits``, or the size of the largest class if that is smaller.
    ``n_repeats`` defaults to 3, or 1 with 500 groups or more. A study then adds repeats until its
    estimate hardly depends on the seed.
    """

    n_splits: int | None = attrs.field(
        default=None, validator=validators.optional([*_POSITIVE_INTEGER, validators.ge(2)])
    )
    n_repeats: int | None = attrs.field(
        default=None, validator=validators.optional(_POSITIVE_INTEGER)
    )
    most_splits: int = attrs.field(default=10, validator=[*_POSITIVE_INTEGER, validators.ge(2)])
    random_state: int | None = 0

    def _generate_train_counts(self, group_ids: Ints, y: Labels) -> Iterator[Ints]:
        class_sizes = pd.Series(group_ids).groupby(y).nunique()
        n_splits = self.n_splits or int(np.clip(class_sizes.max(), 2, self.most_splits))
        if self.n_splits and class_sizes.min() < n_splits:
            raise SettingError(
                f"The class {str(class_sizes.idxmin())!r} has {class_sizes.min()} independent "
                f"samples, too few for {n_splits} folds. Lower n_splits, or leave the class out "
                f"with {argument('classes')}."
            )
        rng, strata = np.random.default_rng(self.random_state), _build_strata(group_ids, y)
        default_repeats = 1 if group_ids.max() + 1 >= MIN_SINGLE_REPEAT_GROUP_COUNT else 3
        for _ in range(self.n_repeats or default_repeats):
            shuffled_groups = np.concatenate([rng.permutation(stratum) for stratum in strata])
            fold = shuffled_groups.argsort() % n_splits
            for test in range(n_splits):
                yield (fold != test).astype(np.intp)


@attrs.frozen
class Auto(_Splitter):
    """Leave-one-cohort-out cross-validation, which falls back to `KFold`.

    A cohort is a test set if it has at least ten samples and two classes, and the other cohorts
    have at least two samples of every class. Any other cohort is used only for training.
    """

    cohorts: Ints | None = attrs.field(default=None, eq=False, repr=False)
    random_state: int | None = 0

    def _generate_train_counts(self, group_ids: Ints, y: Labels) -> Iterator[Ints]:
        cohorts = np.zeros(len(y)) if self.cohorts is None else self.cohorts
        group_cohorts = pd.Series(cohorts).groupby(group_ids).first().to_numpy()
        counts = pd.crosstab(group_cohorts[group_ids], y)
        is_testable = (
            (counts.sum(axis=1) >= MIN_TEST_COHORT_SIZE)
            & ((counts > 0).sum(axis=1) > 1)
            & (counts.sum() - counts > 1).all(axis=1)
        )
        if not counts[is_testable].sum().all():
            yield from KFold(random_state=self.random_state)._generate_train_counts(group_ids, y)
            return
        for cohort in counts.index[is_testable]:
            yield (group_cohorts != cohort).astype(np.intp)


@attrs.frozen
class LeaveOneOut(_Splitter):
    """Each sample, or each group, is the test set once."""

    def _generate_train_counts(self, group_ids: Ints, y: Labels) -> Iterator[Ints]:
        yield from 1 - np.eye(group_ids.max() + 1, dtype=np.intp)


@attrs.frozen
class Subsample(_Splitter):
    """``n_splits`` random splits, each testing about ``test_size`` of every class."""

    n_splits: int = attrs.field(default=30, validator=_POSITIVE_INTEGER)
    test_size: float = attrs.field(default=1 / 3, validator=_FRACTION)
    random_state: int | None = 0

    def _generate_train_counts(self, group_ids: Ints, y: Labels) -> Iterator[Ints]:
        rng, strata = np.random.default_rng(self.random_state), _build_strata(group_ids, y)
        for _ in range(self.n_splits):
            train_counts = np.ones(group_ids.max() + 1, dtype=np.intp)
            for stratum in strata:
                n_test = min(max(round(self.test_size * len(stratum)), 1), len(stratum) - 1)
                train_counts[rng.permutation(stratum)[:n_test]] = 0
            yield train_counts


@attrs.frozen
class Holdout(_Splitter):
    """One split: ``test_size`` at random, or as given by a ``column`` of the sample sheet.

    The column contains ``train`` or ``test`` for every sample, in any letter case.
    """

    test_size: float = attrs.field(default=1 / 3, validator=_FRACTION)
    column: str | None = None
    samples: pd.DataFrame | None = attrs.field(default=None, eq=False, repr=False)
    random_state: int | None = 0

    def split(self, X: Floats, y: Labels, groups: Labels | None = None) -> Iterator[Split]:
        """Yield the single split. ``groups`` is ignored if ``column`` is set."""
        if self.column is None:
            yield from Subsample(1, self.test_size, self.random_state).split(X, y, groups)
            return
        if self.samples is None or self.column not in self.samples:
            columns = [] if self.samples is None else list(self.samples)
            raise SettingError(f"The sample sheet has no column {self.column!r}. It has {columns}.")
        assignment = self.samples[self.column].astype(str).str.strip().str.lower()
        if set(assignment) != {"train", "test"}:
            raise SettingError(
                f"The column {self.column!r} must be train or test for each sample, and both "
                f"must occur. It contains {sorted(map(str, set(assignment)))[:5]}."
            )
        yield np.flatnonzero(assignment == "train"), np.flatnonzero(assignment == "test")


@attrs.frozen
class Bootstrap(_Splitter):
    """``n_splits`` stratified bootstrap resamples, each tested on its out-of-bag samples."""

    n_splits: int = attrs.field(default=50, validator=_POSITIVE_INTEGER)
    random_state: int | None = 0

    def _generate_train_counts(self, group_ids: Ints, y: Labels) -> Iterator[Ints]:
        rng, strata = np.random.default_rng(self.random_state), _build_strata(group_ids, y)
        if max(map(len, strata)) < 2:
            raise SettingError("There are too few groups for a bootstrap. Use the validator loo.")
        split_count = 0
        while split_count < self.n_splits:
            resample = np.concatenate([rng.choice(stratum, len(stratum)) for stratum in strata])
            train_counts = np.bincount(resample, minlength=len(resample))
            if not train_counts.all():
                split_count += 1
                yield train_counts

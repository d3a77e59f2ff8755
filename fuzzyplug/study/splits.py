"""The folds of a study: a validator's splits, checked against its contract."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any, Self

import attrs
import numpy as np

from fuzzyplug.arrays import Ints, Labels
from fuzzyplug.choices import Choice, ResolvedChoice, resolve_choice
from fuzzyplug.data.patients.partitions import encode_groups
from fuzzyplug.errors import DataError, SettingError, argument, format_list
from fuzzyplug.registry import BUILTIN_PROVIDER, Registry
from fuzzyplug.study.cohort import StudyCohort
from fuzzyplug.study.settings import Settings

type Split = tuple[Ints, Ints]

SELECTION_VALIDATOR = Choice("kfold")  # within the training samples of a single split
# Covariates are combined with gene scores that are cross-validated within the training samples.
# Few folds suffice for that one coefficient.
STACKING_VALIDATOR = Choice("kfold", {"n_repeats": 1, "most_splits": 4})


@attrs.frozen(eq=False)
class Fold:
    """Training and test samples, with all samples' outcomes ``y``, which may be permuted.

    ``needs_offsets`` requests `Predictions.offsets`. ``inner`` has splits of the training samples
    if there are covariates.
    """

    train: Ints
    test: Ints
    y: Labels
    needs_offsets: bool = False
    inner: tuple[Split, ...] = ()


@attrs.frozen(eq=False)
class Folds:
    """The folds on which a pipeline is selected, and any single holdout that then tests it."""

    selection: list[Fold]
    holdout: Fold | None

    @property
    def all(self) -> list[Fold]:
        return [*self.selection, self.holdout] if self.holdout else self.selection

    @property
    def testing(self) -> list[Fold]:
        """The folds that the estimate comes from."""
        return [self.holdout] if self.holdout else self.selection

    @property
    def tested_samples(self) -> Ints:
        return np.unique(np.concatenate([fold.test for fold in self.testing]))


@attrs.frozen(eq=False)
class StudySplits:
    """The folds for the observed outcomes, and for each permutation of them."""

    splitter: _Splitter
    observed: Folds
    permuted: list[Folds]

    @property
    def validator(self) -> ResolvedChoice:
        return self.splitter.validator

    @property
    def is_extensible(self) -> bool:
        """Whether the folds are repeated k-fold, and the user left the number of repeats open."""
        folds, validator = self.observed, self.validator
        return (
            _is_builtin(validator)
            and validator.name in ("auto", "kfold")
            and validator.settings.get("n_repeats") is None
            and sum(len(fold.test) for fold in folds.selection) > len(folds.tested_samples)
        )

    def with_repeats(self, n_repeats: int) -> Self:
        """Return the splits with ``n_repeats`` repeats of k-fold. The first ones are unchanged."""
        choice = Choice("kfold", self.validator.settings | {"n_repeats": n_repeats})
        validator = resolve_choice("validator", choice, self.splitter.registry)
        observed = attrs.evolve(self.splitter, validator=validator).build_observed_folds()
        return attrs.evolve(self, observed=observed)


def build_splits(settings: Settings, cohort: StudyCohort, registry: Registry) -> StudySplits:
    """Split the cohort with the study's validator."""
    validator = resolve_choice("validator", settings.validator, registry)
    splitter, rng = _Splitter(cohort, validator, registry), np.random.default_rng(cohort.seed)
    observed = splitter.build_observed_folds()
    permutations = (cohort.permute_outcomes(rng) for _ in range(settings.permutations))
    return StudySplits(splitter, observed, [splitter.build_folds(y) for y in permutations])


def _is_builtin(validator: ResolvedChoice) -> bool:
    return validator.component is not None and validator.component.provider == BUILTIN_PROVIDER


@attrs.frozen(eq=False)
class _Splitter:
    cohort: StudyCohort
    validator: ResolvedChoice
    registry: Registry

    def build_observed_folds(self) -> Folds:
        return self.build_folds(self.cohort.training.y, self.cohort.covariates is not None)

    def build_folds(self, y: Labels, with_inner: bool = False) -> Folds:
        splits, holdout = self._split(None, np.arange(len(y)), y), None
        strata = self.cohort.get_strata(y)
        if len(untested := np.setdiff1d(strata, np.concatenate([strata[t] for _, t in splits]))):
            names = format_list(self.cohort.outcome.get_stratum_names(untested))
            raise self.validator.build_error(f"never tests the class {names}")

        def build_fold(train: Ints, test: Ints, needs_offsets: bool = False) -> Fold:
            inner = self._split(STACKING_VALIDATOR, np.unique(train), y) if with_inner else []
            return Fold(train, test, y, needs_offsets, tuple(inner))

        if len(splits) == 1:
            holdout = build_fold(*splits[0])
            splits = self._split(SELECTION_VALIDATOR, np.unique(holdout.train), y)
        needs_offsets = any(len(set(strata[test])) == 1 for _, test in splits)
        return Folds([build_fold(*split, needs_offsets) for split in splits], holdout)

    def _split(self, inner: Choice | None, rows: Ints, y: Labels) -> list[Split]:
        """Split ``rows``. Only the study's own validator keeps batches and cohorts whole.

        A built-in validator gets the rows in the canonical order. Any other gets them in the
        user's order, to which its indices may refer.
        """
        cohort, matrix, patients = self.cohort, self.cohort.training.matrix, self.cohort.patients
        validator, X, units = self.validator, matrix.X, patients.split_groups
        if inner is not None:
            validator = resolve_choice("validator", inner, self.registry)
        if inner is not None or _is_builtin(validator):
            rows, X = matrix.sort_rows(rows), np.empty((len(rows), 0))
        optional = {"samples": cohort.data.samples.iloc[rows], "cohorts": matrix.cohorts[rows]}
        splitter = _build_seeded_splitter(validator, cohort.seed, optional if inner is None else {})
        strata = cohort.get_strata(y)

        def split_units(units: Ints) -> list[Any]:
            groups = units[rows] if len(set(units[rows])) < len(rows) else None
            return list(splitter.split(X, cohort.outcome.get_stratum_names(strata[rows]), groups))

        with validator.attribute_errors(), warnings.catch_warnings(), _seed_numpy(cohort.seed):
            # _check_split keeps split groups together even if the splitter does not.
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            if inner is None and patients.can_hold_out_batches:
                pairs = split_units(encode_groups(patients.batches, len(units)))
            else:
                try:
                    pairs = split_units(units)
                except SettingError:  # too few split groups for n_splits; patients may suffice
                    pairs = split_units(patients.codes)
            splits = [
                self._check_split(validator, rows, strata, *map(np.asarray, p)) for p in pairs
            ]
        testable = cohort.outcome.get_testable_mask(y, matrix.cohorts)
        return [(train, test[testable[test]]) for train, test in splits if testable[test].any()]

    def _check_split(
        self, validator: ResolvedChoice, rows: Ints, strata: Ints, train: Ints, test: Ints
    ) -> Split:
        for side in (train, test):
            is_index = side.ndim == 1 and len(side) and side.dtype.kind in "iu"
            if not is_index or side.min() < 0 or side.max() >= len(rows):
                raise validator.build_error(
                    f"must yield pairs of non-empty arrays of indices into the {len(rows)} samples "
                    "of the study"
                )
        train, test = rows[train], rows[test]
        ids, patients = self.cohort.data.expression.index, self.cohort.patients
        if len(overlap := np.intersect1d(train, test)):
            names = format_list(ids[overlap])
            raise validator.build_error(f"put test samples among the training samples: {names}")
        if (
            is_split := np.isin(patients.declared_codes[test], patients.declared_codes[train])
        ).any():
            names = format_list(ids[test[is_split]])
            raise validator.build_error(f"put the group of {names} on both sides")
        train = train[~np.isin(patients.split_groups[train], patients.split_groups[test])]
        if len(missing := np.setdiff1d(strata, strata[train])):
            names = format_list(self.cohort.outcome.get_stratum_names(missing))
            if patients.batches is not None and _is_builtin(validator):
                raise DataError(
                    f"No {names} sample is left to train on when whole groups of "
                    f"{str(patients.batches.name or 'group')!r} are held out, with all the samples "
                    f"of their patients. Give the patient column to {argument('group')}."
                )
            raise validator.build_error(f"left no {names} sample to train on")
        return self.cohort.training.matrix.sort_rows(train), test


def _build_seeded_splitter(validator: ResolvedChoice, seed: int, optional: dict[str, Any]) -> Any:
    """scikit-learn's splitters reject a seed unless they shuffle, so theirs is set afterwards."""
    if not hasattr(validator.target, "get_metadata_routing"):
        optional = optional | {"random_state": seed}
    splitter = validator.build("split", **optional)
    if getattr(splitter, "random_state", seed) is None:
        splitter = copy(splitter)
        object.__setattr__(splitter, "random_state", seed)  # it may be frozen
    return splitter


@contextmanager
def _seed_numpy(seed: int) -> Iterator[None]:
    """Seed numpy's global generator, which a splitter may draw from, and restore it afterwards."""
    previous = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(previous)  # noqa: NPY002

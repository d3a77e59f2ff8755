"""The samples of a study: their outcomes, quality control and patients."""

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Ints, Labels
from fuzzyplug.data.audit import describe_outcome_candidates
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.data.patients.detection import Patients
from fuzzyplug.errors import (
    DataError,
    SettingError,
    argument,
    format_count,
    format_suggestion,
)
from fuzzyplug.model.pipeline.gene_lists import GENE_LIST_SETTINGS
from fuzzyplug.model.pipeline.training_set import TrainingSet
from fuzzyplug.outcomes import get_outcome_column
from fuzzyplug.outcomes.protocol import Outcome
from fuzzyplug.study.settings import Settings


@attrs.frozen(eq=False)
class StudyCohort:
    """The usable samples, their patients, and the covariates to compare the genes with."""

    training: TrainingSet
    patients: Patients
    covariates: pd.DataFrame | None
    seed: int
    notes: tuple[str, ...]

    @property
    def data(self) -> Dataset:
        return self.training.data

    @property
    def outcome(self) -> Outcome:
        return self.training.matrix.outcome

    def get_strata(self, y: Labels) -> Ints:
        """Return each sample's stratum, with ties in ``y`` broken in the canonical order."""
        ranks = self.training.matrix.ranks
        return self.outcome.get_strata(y[np.argsort(ranks)])[ranks]

    def permute_outcomes(self, rng: np.random.Generator) -> Labels:
        """Permute outcomes among a cohort's split groups, or within one whose samples differ."""
        ranks = self.training.matrix.ranks
        order = np.argsort(ranks)
        y, groups = self.training.y[order], self.patients.split_groups[order]
        source: Ints = np.unique(groups, return_index=True)[1]  # each group's first sample
        is_uniform = np.bincount(groups, y != y[source[groups]]) == 0
        cohorts = self.training.matrix.cohorts[order[source]]
        for cohort in np.unique(cohorts):
            mask = is_uniform & (cohorts == cohort)
            source[mask] = rng.permutation(source[mask])
        permuted = y[source[groups]]
        for group in np.flatnonzero(~is_uniform):
            permuted[groups == group] = rng.permutation(y[groups == group])
        return np.asarray(permuted[ranks])


def prepare_cohort(data: Dataset, settings: Settings) -> StudyCohort:
    """Keep the samples that have an outcome and pass quality control, and find their patients."""
    labelled, notes = _select_labelled(data), list(data.notes)
    if n_unlabelled := len(data.expression) - len(labelled.expression):
        notes.append(f"Excluded {format_count(n_unlabelled, 'unlabelled sample')}.")
    gene_lists = {name: getattr(settings, name) for name in GENE_LIST_SETTINGS}
    training = TrainingSet.from_dataset(labelled, settings.normalize, **gene_lists)
    patients, matrix = Patients.from_dataset(training.data, settings.use_groups), training.matrix
    try:
        matrix.outcome.check_samples(training.y, patients.codes, matrix.cohorts, training.data)
    except DataError as error:  # the exclusions may be the cause
        raise DataError(" ".join([str(error), *training.notes])) from None
    training = attrs.evolve(training, resolutions=(*training.resolutions, *patients.resolutions))
    return StudyCohort(
        training.with_outcome(matrix.outcome.configure(settings)),
        patients,
        select_columns(training.data, settings.covariates),
        settings.component_seed,
        (*notes, *training.notes, *patients.notes),
    )


def _select_labelled(data: Dataset) -> Dataset:
    if (column := get_outcome_column(data)) is None or column.isna().all():
        options = "".join(f"\n  {line}" for line in describe_outcome_candidates(data))
        raise DataError(
            f"Name the column of the outcome. The candidates are:{options}"
            if options
            else f"The samples have no labels. Give a sample sheet with {argument('samples')}, and "
            f"{argument('label')}, {argument('target')}, or {argument('time')} and "
            f"{argument('event')}."
        )
    return data.subset(column.notna()) if column.isna().any() else data


def select_columns(data: Dataset, names: tuple[str, ...]) -> pd.DataFrame | None:
    """Return the columns ``names`` of the sample sheet, in any letter case; None for no names."""
    by_lowercase, selected = {str(name).casefold(): name for name in data.samples}, []
    for name in names:
        column = name if name in data.samples else by_lowercase.get(str(name).casefold())
        if column is None:
            hint = format_suggestion(name, data.samples)
            raise SettingError(f"The sample sheet has no column {name!r}. {hint}")
        if column in (getattr(c, "name", None) for c in (get_outcome_column(data), data.event)):
            raise SettingError(f"{name!r} is the outcome. Remove it from the covariates.")
        selected.append(column)
    return data.samples[list(dict.fromkeys(selected))] if selected else None

"""The samples and genes of a data set that pass quality control, and can be trained on."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools, Floats, Ints, Labels
from fuzzyplug.choices import Choice
from fuzzyplug.data.annotation_columns import find_annotation_columns
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.data.patients.partitions import encode_cohorts
from fuzzyplug.data.quality_control.sample_qc import SampleQC
from fuzzyplug.data.resolution import Resolution
from fuzzyplug.data.sample_order import sort_samples
from fuzzyplug.errors import DataError, argument, format_count, format_list
from fuzzyplug.model.pipeline.gene_lists import GeneIds, GeneLists
from fuzzyplug.model.pipeline.screening import Screening, screen_samples
from fuzzyplug.model.pipeline.state import FitState, SampleMatrix
from fuzzyplug.outcomes import encode_outcome
from fuzzyplug.outcomes.protocol import Outcome


@attrs.frozen(eq=False)
class TrainingSet:
    """The samples that passed quality control, with their encoded outcomes ``y``.

    ``qc`` has each cohort's quality control. It is empty if the user has taken charge of the scale,
    with no normalizer or with a Python object.
    """

    data: Dataset
    matrix: SampleMatrix
    y: Labels
    qc: tuple[SampleQC, ...]
    notes: tuple[str, ...]
    resolutions: tuple[Resolution, ...]

    @classmethod
    def from_dataset(cls, data: Dataset, normalize: Sequence[Choice], **lists: GeneIds) -> Self:
        """Every sample must have an outcome. ``lists`` go to `GeneLists.from_settings`."""
        gene_lists = GeneLists.from_settings(data, **lists)
        order, cohorts = sort_samples(data), encode_cohorts(data.cohorts, len(data.expression))
        annotations, screening = _screen_sorted(data, order, gene_lists, normalize)
        scales, qc, failures, resolutions = screening
        failures, notes = failures[np.argsort(order)], _describe_annotations(annotations)
        X = np.ascontiguousarray(data.expression.to_numpy())
        if len(annotations):
            X = np.where(data.expression.columns.isin(annotations.index), np.nan, X)
        qc = tuple(q.with_matrix(X, order[cohorts[order] == code]) for code, q in enumerate(qc))
        if not (passed := failures == "").any():
            raise DataError(f"No sample passes quality control: {failures[0]}. Check the matrix.")
        if not passed.all():
            notes += _describe_exclusions(
                data.expression.index[~passed], failures[~passed], "sample"
            )
            data, X, cohorts = data.subset(passed), X[passed], cohorts[passed]
        if cohorts.any():
            gene_lists = gene_lists.exclude(_find_cohort_specific_genes(X, cohorts))
        outcome, y = encode_outcome(data)
        ranks = np.argsort(np.argsort(np.argsort(order)[passed]))
        matrix = SampleMatrix(X, outcome, cohorts, scales, gene_lists, ranks)
        return cls(
            data, matrix, y, qc, (*gene_lists.notes, *notes), (*data.resolutions, *resolutions)
        )

    def with_outcome(self, outcome: Outcome) -> Self:
        """Return the training set with a study's settings for its outcome."""
        return attrs.evolve(self, matrix=attrs.evolve(self.matrix, outcome=outcome))

    def build_state(self, rows: Ints | None = None) -> FitState:
        """Return the input of a pipeline's first step for ``rows``; by default all, sorted."""
        rows = np.argsort(self.matrix.ranks) if rows is None else rows
        return FitState(self.matrix, rows, self.y[rows])


def _find_cohort_specific_genes(X: Floats, cohorts: Ints) -> Bools:
    """Return the genes that some cohort mostly lacks. Their missingness would encode the cohort."""
    missing = np.isnan(X)
    fractions = [missing[cohorts == cohort].mean(axis=0) for cohort in np.unique(cohorts)]
    return np.asarray(np.max(fractions, axis=0) > 1 / 2)


def _screen_sorted(
    data: Dataset, order: Ints, lists: GeneLists, normalize: Sequence[Choice]
) -> tuple[pd.Series, Screening]:
    """Find the columns that are not genes, and screen the samples, on a copy in ``order``."""
    frame, ids = data.expression, data.expression.columns
    X = np.ascontiguousarray(frame.to_numpy()[order])
    if np.isinf(X).any():
        row, column = np.argwhere(np.isinf(frame.to_numpy()))[0]
        raise DataError(
            f"{ids[column]} is infinite in the sample {frame.index[row]}. "
            "If that is log(0), give the values unlogged."
        )
    data = attrs.evolve(data, expression=pd.DataFrame(X, frame.index[order], ids, copy=False))
    reasons = pd.Series(find_annotation_columns(data), dtype=object)
    reasons = reasons.drop(ids[lists.forced], errors="ignore")
    X[:, ids.isin(reasons.index)] = np.nan
    outcome, y = encode_outcome(data)
    cohorts = encode_cohorts(data.cohorts, len(X))
    return reasons, screen_samples(X, data, cohorts, outcome.get_group_codes(y), normalize)


def _describe_annotations(reasons: pd.Series) -> list[str]:
    notes = _describe_exclusions(reasons.index, reasons.to_numpy(), "column")
    if notes:
        notes[-1] += f" {argument('force')} puts a column into the panel regardless."
    return notes


def _describe_exclusions(ids: pd.Index, reasons: Labels, noun: str) -> list[str]:
    return [
        f"Excluded {format_count(len(excluded), noun)} ({reason}): {format_list(excluded, 20)}."
        for reason, excluded in pd.Series(ids).groupby(reasons, sort=False)
    ]

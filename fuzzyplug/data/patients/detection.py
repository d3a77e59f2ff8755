"""The patient of each sample, and the groups of samples that cross-validation must not split."""

from typing import Self

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools, Ints
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.data.patients.candidate_columns import (
    CandidateGrouping,
    find_candidates,
    is_confirmed,
    is_patient_column,
    mask_placeholders,
)
from fuzzyplug.data.patients.neighbors import (
    NeighborGraph,
    compute_profiles,
)
from fuzzyplug.data.patients.outcomes import Outcomes
from fuzzyplug.data.patients.partitions import (
    count_distinct,
    encode_cohorts,
    encode_groups,
    get_whole_class_mask,
    is_few_and_large,
    merge_partitions,
    nest_groups,
)
from fuzzyplug.data.patients.replicates import encode_duplicates
from fuzzyplug.data.patients.similar_samples import SimilarSamples
from fuzzyplug.data.resolution import Resolution, ResolutionSource
from fuzzyplug.data.sample_order import sort_genes, sort_samples
from fuzzyplug.errors import format_count, format_list, select_wording

__all__ = ["Patients", "encode_cohorts"]


def _renumber(codes: Ints) -> Ints:
    return np.asarray(pd.factorize(codes)[0])


@attrs.frozen(eq=False)
class Patients:
    """Partitions of the samples, each at least as coarse as the one before it.

    Codes start at 0. Patients are numbered in order of appearance, and the coarser partitions in
    the order of `sort_samples`, so that resampling does not depend on the order of the rows.

    Attributes
    ----------
    declared_codes
        ``Dataset.groups`` alone; unique if the groups are absent or are batches.
    codes
        The patients: declared, stated by a header, or verified as replicates.
    sampling_units
        The independent units of an interval: the patients, merged by any column whose groups a
        test shows to be dependent.
    split_groups
        The samples that stay in one fold because they may be of one individual.
    batches
        ``Dataset.groups``, if they are batches and not patients.
    can_hold_out_batches
        Whether enough samples remain for training without a batch and its split groups.
    notes, resolutions
        Which samples were merged, and why.
    """

    declared_codes: Ints = attrs.field(converter=_renumber)
    codes: Ints = attrs.field(converter=_renumber)
    sampling_units: Ints
    split_groups: Ints
    batches: pd.Series | None = None
    can_hold_out_batches: bool = False
    notes: tuple[str, ...] = ()
    resolutions: tuple[Resolution, ...] = ()

    @classmethod
    def from_dataset(cls, data: Dataset, use_groups: bool = True) -> Self:
        """Find the partitions. If ``use_groups`` is false, only identical samples are merged."""
        X, order = data.expression.to_numpy(), sort_samples(data)
        genes, rank = sort_genes(data.expression.columns), np.argsort(order)
        metadata, outcomes = data.samples.iloc[order], Outcomes.from_dataset(data, order)
        partition = _Partition(metadata.index, order, outcomes.classes, np.arange(len(X)))
        duplicates = encode_duplicates(X, order, genes)
        if not use_groups:
            partition.merge_patients(duplicates, "identical values", "verified")
            codes = partition.codes[rank]
            record = Resolution("patients", partition.count(), "declared", "use_groups")
            return cls(rank, codes, codes, codes, None, False, tuple(partition.notes), (record,))

        stated = {
            str(name): mask_placeholders(column, outcomes.classes)
            for name, column in metadata.items()
            if is_patient_column(name)
        }
        groups = None if data.groups is None else data.groups.iloc[order]
        has_batches = groups is not None and _are_batches(groups, stated, outcomes)
        batches, is_identified = data.groups if has_batches else None, np.zeros(len(X), bool)
        if groups is not None and not has_batches:
            partition.declare(groups)
            is_identified |= groups.notna().to_numpy()
        declared_codes = partition.codes

        cohorts = encode_cohorts(data.cohorts, len(X))[order]
        blocks = encode_cohorts(batches, len(X))[order] if data.cohorts is None else cohorts
        Z = compute_profiles(X, order, genes, blocks)
        graph = NeighborGraph.from_profiles(Z)
        for name, column in stated.items():
            partition.merge_stated(name, column, cohorts, graph)
            is_identified |= column.notna().to_numpy()

        # Similar values never overrule ids that state different patients.
        partition.merge_replicates(duplicates, is_identified, "identical values")
        similar = SimilarSamples.from_profiles(Z, graph, outcomes)
        partition.merge_replicates(
            similar.replicates, is_identified, "values as similar as technical replicates"
        )
        codes, patient_record = partition.codes, partition.build_patient_record()

        names = [c.name for c in (data.labels, data.time, data.event, data.target) if c is not None]
        metadata = metadata.loc[:, ~metadata.columns.isin(names)]
        candidates = find_candidates(metadata, ~is_identified, outcomes)
        for candidate in candidates:
            if candidate.is_animal_id:
                partition.merge_split_groups(candidate.codes, candidate.description)
            elif is_confirmed(candidate, partition.codes, graph, outcomes.strata, len(candidates)):
                merged = merge_partitions(partition.codes, candidate.codes)
                if outcomes.has_many_groups(merged, ~is_identified):
                    partition.merge_split_groups(
                        merged, f"{candidate.description} and similar values"
                    )
        sampling_units = partition.codes
        partition.merge_split_groups(duplicates, "identical values")
        partition.merge_split_groups(similar.groups, "similar values")
        if similar.is_replicated_design and not is_identified.all():
            sampling_units = partition.codes

        notes = partition.notes
        if notes:
            option = select_wording("use_groups=False", "--no-groups")
            notes[-1] += f" {option} groups only identical samples."
        if len(rows := np.sort(order[similar.in_homogeneous_class])):
            notes.append(
                "Some classes are as homogeneous as technical replicates "
                f"({format_list(data.expression.index[rows])}). Their samples count as separate "
                "patients; if they are replicates, the accuracy is overestimated."
            )
        can_hold_out = False
        if batches is not None:
            batch_codes = encode_groups(batches.iloc[order], len(X))
            can_hold_out = _can_hold_out(batch_codes, partition.codes, outcomes.classes)
            notes.append(_describe_batches(batches, can_hold_out))
        return cls(
            declared_codes[rank],
            codes[rank],
            sampling_units[rank],
            partition.codes[rank],
            batches,
            can_hold_out,
            tuple(notes),
            (patient_record, *partition.build_split_records()),
        )


@attrs.define
class _Partition:
    """The current codes of the sorted samples, with the reasons for the merges so far.

    ``order`` has each sample's row in the user's data, in whose order the notes list them.
    """

    ids: pd.Index
    order: Ints
    classes: Ints
    codes: Ints
    notes: list[str] = attrs.Factory(list)
    patient_reasons: list[tuple[ResolutionSource, str]] = attrs.Factory(list)
    split_reasons: list[str] = attrs.Factory(list)

    def count(self) -> str:
        return f"{self.codes.max() + 1:,}"

    def declare(self, groups: pd.Series) -> None:
        self.codes = encode_groups(groups, len(groups))
        if groups.name == "patient" and groups.astype(str).str.startswith("TCGA").any():
            self.patient_reasons.append(("stated", "the same TCGA barcode"))
        else:
            self.patient_reasons.append(("declared", f"the same {str(groups.name or 'group')!r}"))

    def merge_stated(self, name: str, ids: pd.Series, cohorts: Ints, graph: NeighborGraph) -> None:
        """Ids are per cohort, unless the values confirm that cohorts share their patients."""
        codes = encode_groups(nest_groups(ids, cohorts), len(ids))
        shared = CandidateGrouping(name, encode_groups(ids, len(ids)))
        # Ids are distinct within a cohort, and must stay so in the permutations.
        strata = encode_groups(nest_groups(pd.Series(cohorts), self.classes), len(ids))
        if shared.codes.max() < codes.max() and is_confirmed(shared, codes, graph, strata, 1):
            codes = shared.codes
        self.merge_patients(codes, f"the same {name!r}", "stated")

    def merge_replicates(self, groups: Ints, is_identified: Bools, reason: str) -> None:
        """Merge those ``groups`` that hold at most one identified patient."""
        identified = pd.Series(self.codes).where(is_identified)
        is_consistent = identified.groupby(groups).transform("nunique") <= 1
        codes = encode_groups(pd.Series(groups).where(is_consistent), len(groups))
        self.merge_patients(codes, reason, "verified")

    def merge_patients(self, groups: Ints, reason: str, source: ResolutionSource) -> None:
        n_samples, members = self._merge(groups)
        if n_samples or source == "stated":
            self.patient_reasons.append((source, reason))
        if n_samples:
            self.notes.append(
                f"{n_samples:,} samples count as {format_count(len(members), 'patient')}, since "
                f"they have {reason}: {format_list(map(' = '.join, members), 3)}."
            )

    def merge_split_groups(self, groups: Ints, reason: str) -> None:
        """Merge those ``groups`` that do not put a whole class into one fold."""
        merged = merge_partitions(self.codes, groups)
        is_collapsed = np.isin(merged, merged[get_whole_class_mask(merged, self.classes)])
        groups = encode_groups(pd.Series(groups).mask(is_collapsed), len(groups))
        n_samples, members = self._merge(groups)
        if n_samples:
            self.split_reasons.append(reason)
            self.notes.append(
                f"{n_samples:,} samples form {format_count(len(members), 'split group')}, each "
                f"kept in one fold, since they have {reason}: "
                f"{format_list(map(' + '.join, members), 3)}."
            )

    def build_patient_record(self) -> Resolution:
        if not self.patient_reasons:
            evidence = "no patient ids and no replicates, so one for each sample"
            return Resolution("patients", self.count(), "verified", "group", evidence)
        evidence = "samples with " + ", or ".join(reason for _, reason in self.patient_reasons)
        return Resolution("patients", self.count(), self.patient_reasons[0][0], "group", evidence)

    def build_split_records(self) -> list[Resolution]:
        evidence = "samples with " + ", or ".join(self.split_reasons)
        record = Resolution("split groups", self.count(), "conservative", "use_groups", evidence)
        return [record] if self.split_reasons else []

    def _merge(self, groups: Ints) -> tuple[int, list[list[str]]]:
        """Return the number of samples in the ``groups`` that changed the codes, and their ids."""
        rows = np.flatnonzero(count_distinct(self.codes, groups) > 1)
        rows = rows[np.argsort(self.order[rows])]
        self.codes = merge_partitions(self.codes, groups)
        members = pd.Series(self.ids[rows].astype(str)).groupby(groups[rows], sort=False)
        return len(rows), [ids.tolist() for _, ids in members]


def _are_batches(groups: pd.Series, stated: dict[str, pd.Series], outcomes: Outcomes) -> bool:
    """Batches cross the stated patients, or are few and large and cross the outcome.

    Groups with one outcome each stay patients: a class difference then rests on those few groups.
    """
    if is_patient_column(groups.name):
        return False
    codes = encode_groups(groups, len(groups))
    for column in stated.values():
        patients = encode_groups(column, len(column))
        if min(count_distinct(codes, patients).max(), count_distinct(patients, codes).max()) > 1:
            return True
    has_outcome = outcomes.features.notna().to_numpy().any()
    return is_few_and_large(codes) and not (has_outcome and outcomes.is_explained_by(codes))


def _can_hold_out(batches: Ints, split_groups: Ints, classes: Ints) -> bool:
    """Return whether at least half of each class outside any batch is of other split groups."""
    for batch in np.unique(batches):
        is_outside = batches != batch
        is_usable = pd.Series(~np.isin(split_groups[is_outside], split_groups[~is_outside]))
        if not is_outside.any() or is_usable.groupby(classes[is_outside]).mean().min() < 1 / 2:
            return False
    return True


def _describe_batches(batches: pd.Series, can_hold_out: bool) -> str:
    note = f"The {batches.nunique()} groups count as batches and not as patients."
    if can_hold_out:
        return note
    return (
        f"{note} Too many patients have samples in several of them to hold out a whole "
        f"{str(batches.name or 'batch')!r}, so the folds are by patient."
    )

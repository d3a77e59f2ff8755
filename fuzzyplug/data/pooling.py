"""Pooling of several cohorts into one Dataset."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import compress

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.data.genes import GeneMatching, match_genes
from fuzzyplug.data.label_normalization import format_replacements, unify_spellings
from fuzzyplug.data.resolution import Resolution
from fuzzyplug.data.time_units import DAYS_PER_UNIT
from fuzzyplug.errors import DataError, argument, format_list

type Cohorts = Mapping[str, Dataset]


def pool(cohorts: Mapping[str, Dataset]) -> Dataset:
    """Concatenate ``cohorts`` on their shared genes, and record the cohort of each sample.

    Values are not rescaled, and genes keep the ids of the first cohort. Patient ids get the prefix
    ``cohort:``, as do sample ids if any occurs in two cohorts.
    """
    if not isinstance(cohorts, Mapping) or not cohorts:
        raise DataError('Pass the cohorts by name, as in pool({"a": data_a, "b": data_b}).')
    if invalid := [name for name, data in cohorts.items() if not isinstance(data, Dataset)]:
        raise DataError(f"Cohort(s) {format_list(invalid)} are not Datasets. Use fuzzyplug.read.")
    datasets = list(cohorts.values())
    is_shared, matchings = _match_shared_genes(cohorts)
    gene_ids = pd.DataFrame(index=datasets[0].expression.columns[is_shared])  # genes x cohorts
    ids, notes = _pool_sample_ids(cohorts)
    blocks = []
    for name, data in cohorts.items():
        columns = tuple(compress(matchings[name].columns, is_shared))
        blocks.append(GeneMatching(columns, ()).extract_values(data.expression.to_numpy()))
        gene_ids[name] = data.expression.columns[[indices[0] for indices in columns]]
    cohort = pd.Series(np.repeat(list(cohorts), list(map(len, blocks))), ids, object, "cohort")
    samples = pd.concat([data.samples for data in datasets]).set_axis(ids)
    scales = {name: data.scale for name, data in cohorts.items()}
    has_one_scale = len(set(scales.values())) == 1
    if not has_one_scale:
        samples["scale"] = cohort.map(scales)
    sizes = [f"{name} has {data.expression.shape[1]:,}" for name, data in cohorts.items()]
    notes.append(f"Pooled the cohorts on {len(gene_ids):,} shared genes ({format_list(sizes)}).")
    housekeeping_masks = [gene_ids[name].isin(data.housekeeping) for name, data in cohorts.items()]
    time, time_unit = _pool_times(cohorts, ids, notes)
    return Dataset(
        pd.DataFrame(np.vstack(blocks), ids, gene_ids.index, copy=False),
        labels=_pool_labels(cohorts, ids, notes),
        groups=_pool_groups(cohorts),
        samples=samples,
        symbols=_pool_symbols(cohorts, gene_ids),
        notes=[*_pool_notes(cohorts, matchings), *notes],
        cohorts=cohort,
        scale=datasets[0].scale if has_one_scale else None,
        housekeeping=gene_ids.index[np.any(housekeeping_masks, axis=0)],
        time=time,
        event=_pool_column(cohorts, {name: data.event for name, data in cohorts.items()}, ids),
        time_unit=time_unit,
        target=_pool_column(cohorts, {name: data.target for name, data in cohorts.items()}, ids),
        resolutions=_pool_resolutions(cohorts),
    )


def _match_shared_genes(cohorts: Cohorts) -> tuple[Bools, dict[str, GeneMatching]]:
    """Return a mask of the first cohort's genes that all cohorts have, and each one's matching."""
    first = next(iter(cohorts.values()))
    genes, matchings = first.expression.columns, {}
    is_shared = np.ones(len(genes), dtype=bool)
    for name, data in cohorts.items():
        matchings[name] = match_genes(genes, data.expression.columns, first.symbols, data.symbols)
        if not (is_shared & matchings[name].matched_mask).any():
            raise DataError(
                f"The cohort {name!r} ({format_list(data.expression.columns, 3)}) shares no gene "
                f"with the preceding cohorts ({format_list(genes[is_shared], 3)}). Read each "
                "cohort with annotation=, so that genes can be matched by symbol."
            )
        is_shared &= matchings[name].matched_mask
    return is_shared, matchings


def _pool_notes(cohorts: Cohorts, matchings: Mapping[str, GeneMatching]) -> list[str]:
    """Return each distinct note, prefixed with the cohorts that it applies to."""
    cohorts_by_note = defaultdict(list)
    for name, data in cohorts.items():
        for note in dict.fromkeys([*data.notes, *matchings[name].notes]):
            cohorts_by_note[note].append(str(name))
    return [f"{', '.join(names)}: {note}" for note, names in cohorts_by_note.items()]


def _pool_sample_ids(cohorts: Cohorts) -> tuple[pd.Index, list[str]]:
    pairs = [(name, sample) for name, data in cohorts.items() for sample in data.expression.index]
    ids = pd.Index([sample for _, sample in pairs])
    if not ids.has_duplicates:
        return ids, []
    duplicates = format_list(ids[ids.duplicated()].unique(), 3)
    note = f"The cohorts share sample ids ({duplicates}), so each id is prefixed with its cohort."
    return pd.Index([f"{name}:{sample}" for name, sample in pairs]), [note]


def _pool_resolutions(cohorts: Cohorts) -> list[Resolution]:
    """Return each distinct record. One that some cohort lacks names its cohorts in the evidence."""
    pooled = []
    for record in dict.fromkeys(item for data in cohorts.values() for item in data.resolutions):
        names = [name for name, data in cohorts.items() if record in data.resolutions]
        evidence = f"{record.evidence} in {format_list(names)}".strip()
        is_shared = len(names) == len(cohorts)
        pooled.append(record if is_shared else attrs.evolve(record, evidence=evidence))
    return pooled


def _pool_column(
    cohorts: Cohorts, columns: Mapping[str, pd.Series | None], ids: pd.Index
) -> pd.Series | None:
    """Concatenate ``columns`` under the first one's name, with NaN for a cohort without one."""
    if not (present := [column for column in columns.values() if column is not None]):
        return None
    parts = [
        pd.Series(np.nan, cohorts[name].expression.index) if column is None else column
        for name, column in columns.items()
    ]
    return pd.concat(parts).set_axis(ids).rename(present[0].name)


def _pool_times(
    cohorts: Cohorts, ids: pd.Index, notes: list[str]
) -> tuple[pd.Series | None, str | None]:
    """Return the follow-up times in the unit of the first cohort that has any, and that unit."""
    units = {name: data.time_unit for name, data in cohorts.items() if data.time is not None}
    unit, times = next(iter(units.values()), None), {n: data.time for n, data in cohorts.items()}
    for name, source in units.items():
        if source == unit:
            continue
        if source is None or unit is None:
            unknown = format_list(name for name, value in units.items() if value is None)
            raise DataError(
                f"The times of the cohort(s) {unknown} have no unit, and others are in "
                f"{source or unit}. Give the unit with {argument('time_unit')}."
            )
        times[name] = times[name] * DAYS_PER_UNIT[source] / DAYS_PER_UNIT[unit]  # type: ignore[operator]
        notes.append(f"Converted the times of {name} from {source} to {unit}.")
    return _pool_column(cohorts, times, ids), unit


def _pool_labels(cohorts: Cohorts, ids: pd.Index, notes: list[str]) -> pd.Series | None:
    labelled = {
        n: data.labels.astype(object) for n, data in cohorts.items() if data.labels is not None
    }
    raw_labels = _pool_column(cohorts, {name: labelled.get(name) for name in cohorts}, ids)
    if raw_labels is None:
        return None
    if unlabelled := [name for name in cohorts if name not in labelled]:
        notes.append(f"The cohort(s) {format_list(unlabelled)} have no labels.")
    labels = unify_spellings(raw_labels)
    if replacements := format_replacements(raw_labels, labels):
        notes.append(f"Read {replacements}.")
    cohort = np.repeat(list(cohorts), [len(data.expression) for data in cohorts.values()])
    has_class = pd.crosstab(labels.to_numpy(), cohort) > 0  # classes x cohorts
    if len(labelled) > 1 and (has_class.sum(axis=1) == 1).all() and (has_class.sum() > 1).any():
        lists = [f"{name} has {format_list(mask.index[mask])}" for name, mask in has_class.items()]
        raise DataError(
            f"No class is in two cohorts: {'; '.join(lists)}. Use the same class names, as in "
            "attrs.evolve(data, labels=data.labels.replace({'old': 'new'}))."
        )
    return labels.infer_objects()


def _pool_groups(cohorts: Cohorts) -> list[str] | None:
    """Return the patient id of each sample. A sample without one forms a singleton group."""
    if all(data.groups is None for data in cohorts.values()):
        return None
    patients = []
    for name, data in cohorts.items():
        groups = {} if data.groups is None else data.groups.dropna().to_dict()
        for sample in data.expression.index:
            patients.append(f"{name}:{groups.get(sample, f'{sample} (alone)')}")
    return patients


def _pool_symbols(cohorts: Cohorts, gene_ids: pd.DataFrame) -> pd.Series | None:
    """Take each gene's symbol from the first cohort that has one."""
    symbols = [
        gene_ids[name].map(data.symbols.to_dict()).dropna()
        for name, data in cohorts.items()
        if data.symbols is not None
    ]
    return pd.concat(symbols).groupby(level=0, sort=False).first() if symbols else None

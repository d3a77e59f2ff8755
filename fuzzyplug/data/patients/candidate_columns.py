"""Ids of individuals in the metadata: stated by a header, or confirmed by a permutation test."""

import re
from collections.abc import Iterator

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools, Ints
from fuzzyplug.data.label_normalization import unify_spellings
from fuzzyplug.data.missing_values import mask_missing
from fuzzyplug.data.patients.neighbors import (
    NeighborGraph,
)
from fuzzyplug.data.patients.outcomes import Outcomes
from fuzzyplug.data.patients.partitions import (
    encode_groups,
    get_whole_class_mask,
    nest_groups,
)

SIGNIFICANCE_LEVEL = 0.01  # the probability that any of a sheet's unrelated columns is confirmed

_PATIENT = re.compile(
    r"(?i)(patient|donor|subject|individual|participant)[\W_]*(id|no|number)?(:ch1)?"
    r"|_patient|bcr_patient_barcode|cases?[\W_]*(submitter_)?id"  # Xena, TCGA and the GDC
)
_ANIMAL = re.compile(r"(?i)(mouse|rat|animal)[\W_]*(id|no|number)?(:ch1)?")
_PHENOTYPE = re.compile(r"(?i)subtype|class|histolog|diagnos|stage|grade|lineage|tissue|sex|gender")
_TOKEN = re.compile(r"\d+|[^\W\d_]+")


def is_patient_column(name: object) -> bool:
    return bool(_PATIENT.fullmatch(str(name)))


def mask_placeholders(column: pd.Series, classes: Ints) -> pd.Series:
    """Return the ids in ``column``, with NaN for the values that identify no individual.

    Those are missing value markers, words among numbered ids (``control`` among ``P1``, ``P2``),
    and a value that covers a whole class, if it is a word or the most frequent value.
    """
    ids = unify_spellings(mask_missing(column))
    counts = ids.value_counts()
    is_word = pd.Series([not re.search(r"\d", str(value)) for value in counts.index], counts.index)
    is_mode = counts > (counts.iloc[1] if len(counts) > 1 else 0)
    in_whole_class = get_whole_class_mask(encode_groups(ids, len(ids)), classes)
    covers_class = counts.index.isin(ids[in_whole_class])
    is_placeholder = is_word & (2 * is_word.sum() < len(counts)) | covers_class & (
        is_word | is_mode
    )
    return ids.mask(ids.isin(counts.index[is_placeholder.to_numpy(bool)]))


@attrs.frozen(eq=False)
class CandidateGrouping:
    """A partition of the samples into groups that may be individuals.

    ``levels`` is set for ids that restart in each class, and has the codes without that nesting.
    """

    description: str
    codes: Ints
    levels: Ints | None = None
    is_animal_id: bool = False


def find_candidates(
    metadata: pd.DataFrame, is_unidentified: Bools, outcomes: Outcomes
) -> list[CandidateGrouping]:
    """Return groupings of the samples ``is_unidentified`` by columns and ids, finest first."""
    columns = [(n, column) for n, column in metadata.items() if not _PHENOTYPE.search(str(n))]
    substrings = [(None, part) for part in _iter_id_substrings(metadata.index)]
    candidates = []
    for name, column in columns + substrings:
        if not (column := column.where(is_unidentified)).dropna().duplicated().any():
            continue
        ids = mask_placeholders(column, outcomes.classes)
        description = "a common id substring" if name is None else f"the same {str(name)!r}"
        codes, is_animal_id = encode_groups(ids, len(ids)), bool(_ANIMAL.fullmatch(str(name)))
        if is_animal_id or outcomes.may_be_individuals(codes, ids.notna().to_numpy()):
            candidates.append(CandidateGrouping(description, codes, None, is_animal_id))
        elif name is not None:
            nested = encode_groups(nest_groups(ids, outcomes.classes), len(ids))
            if outcomes.may_be_individuals(nested, ids.notna().to_numpy()):
                candidates.append(CandidateGrouping(f"{description} within a class", nested, codes))
    distinct: dict[bytes, CandidateGrouping] = {}
    for candidate in sorted(candidates, key=lambda c: (-c.codes.max(), c.levels is not None)):
        distinct.setdefault(candidate.codes.tobytes(), candidate)
    return list(distinct.values())


def is_confirmed(
    candidate: CandidateGrouping, units: Ints, graph: NeighborGraph, strata: Ints, n_tests: int
) -> bool:
    """Test whether neighbours share a group more often than by chance, in one of ``n_tests``.

    Neighbours in the same one of ``units`` are ignored: replicates also share their age, which
    must not merge all patients of one age. Ids that restart in each class must not predict the
    neighbours in other classes, as a batch would.
    """
    is_counted = units[graph.indices] != units[:, None]
    if not _is_significant(candidate.codes, units, graph, is_counted, strata, n_tests):
        return False
    is_counted &= strata[graph.indices] != strata[:, None]
    return candidate.levels is None or not _is_significant(
        candidate.levels, units, graph, is_counted, strata, 1
    )


def _is_significant(
    codes: Ints, units: Ints, graph: NeighborGraph, is_counted: Bools, strata: Ints, n_tests: int
) -> bool:
    """Run a permutation test at `SIGNIFICANCE_LEVEL`, with Bonferroni's correction.

    The statistic sums 1 / rank over the neighbours with the same code. Codes are permuted among
    the units of a stratum, so that a proxy for the outcome is not significant.
    """
    first = np.unique(units, return_index=True)[1]
    first_strata, neighbors = strata[first], units[graph.indices]
    weights = is_counted / np.arange(1, is_counted.shape[1] + 1)

    def compute_statistic(unit_codes: Ints) -> float:
        return float(weights[unit_codes[neighbors] == unit_codes[units, None]].sum())

    observed, rng = compute_statistic(codes[first]), np.random.default_rng(0)
    by_stratum, permuted = np.argsort(first_strata, kind="stable"), codes[first]
    for _ in range(round(n_tests / SIGNIFICANCE_LEVEL) - 1):
        permuted[by_stratum] = codes[first[np.lexsort([rng.random(len(first)), first_strata])]]
        if compute_statistic(permuted) >= observed - 1e-9:
            return False
    return True


def _iter_id_substrings(ids: pd.Index) -> Iterator[pd.Series]:
    """Yield the ids' token prefixes, suffixes and single tokens, and the ids without one token."""
    tokenized = [_TOKEN.findall(str(sample_id)) for sample_id in ids]
    for k in range(1, int(np.median([len(tokens) for tokens in tokenized]))):
        for part in (slice(k), slice(-k), slice(k, None), slice(k, k + 1)):
            yield pd.Series([" ".join(tokens[part]) or None for tokens in tokenized], ids)
        yield pd.Series([" ".join(tokens[:k] + tokens[k + 1 :]) for tokens in tokenized], ids)

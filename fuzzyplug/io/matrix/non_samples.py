"""Find the numeric columns (or rows) of a generic table that are not samples."""

import re
from collections.abc import Callable
from itertools import compress

import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools, Floats
from fuzzyplug.data.annotation_columns import (
    MAGNITUDE_REASON,
    describe_differences,
    get_variable_mask,
)
from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.content import Hints
from fuzzyplug.io.matrix import measures
from fuzzyplug.io.matrix.columns import (
    build_results_error,
    find_column_groups,
    find_parallel_groups,
)
from fuzzyplug.io.matrix.derived import find_derived_columns, get_stem, group_names
from fuzzyplug.io.parsing.ids import find_sheet_matches, make_unique
from fuzzyplug.io.parsing.vocabulary import MEAN_LEVEL, P_VALUE, is_statistic

_MAX_GENE_COUNT = 1000  # bounds the time, as do the next two
_MAX_REFERENCE_COUNT = 200
_MAX_GROUP_COUNT = 30
_MIN_GENE_COUNT = 20  # for a correlation or a quantile
_MAX_DEPTH_RATIO = 30  # usable libraries or injections of one study differ by less
_MIN_SERIES_LENGTH = 3  # names with the same template


def find_non_samples(frame: pd.DataFrame, gene_metadata: pd.DataFrame, hints: Hints) -> list[str]:
    """Return why each row of ``frame`` (candidates x genes) is not a sample; ``""`` if it is one.

    Raises DataError for a results table, and if several groups of columns could be the samples.
    """
    ids, step = frame.index.tolist(), frame.shape[1] // _MAX_GENE_COUNT + 1
    sheet_matches = find_sheet_matches(ids, hints.sample_ids)
    is_listed = np.array([name in sheet_matches for name in ids])
    reasons = np.full(len(ids), "", dtype=object)
    if is_listed.all() and len(set(ids)) == len(ids):
        return list(reasons)
    X = frame.to_numpy().T[::step]

    def exclude(mask: Bools, reason: str) -> None:
        reasons[mask & ~is_listed & (reasons == "")] = reason

    # If all names are statistics, as in S1_mean and S2_mean, they name the measure of each sample.
    is_named = np.array([is_statistic(name) for name in ids])
    if (~is_named & get_variable_mask(X)).any():
        exclude(np.array([is_statistic(name, strict=True) for name in ids]), "named as a statistic")
    has_p_values = any(map(P_VALUE.search, [*gene_metadata, *ids])) and not is_listed.any()
    if has_p_values and is_named.all():
        raise build_results_error([*gene_metadata, *ids])
    kept = np.flatnonzero(reasons == "")
    repeats = _find_other_measures(X[:, kept], [ids[i] for i in kept], is_listed[kept])
    reasons[kept[repeats]] = "another measure of the samples"
    derived = find_derived_columns(X, ids, ~is_listed & (reasons == ""))
    reasons[derived] = "computed from other columns"

    has_sheet, is_kept = is_listed.sum() > 1, reasons == ""
    is_typical = is_listed if has_sheet else _find_series(ids, is_kept & ~is_named) & ~is_named
    candidates, samples = is_kept & ~is_typical, is_kept & is_typical
    if candidates.any() and samples.any():
        candidates[candidates] = _compare_with_samples(X[:, candidates], X[:, samples])
        exclude(candidates, "unlike the samples in name and values")
    if has_sheet:
        # An unlisted column is an unlabelled sample only if it is named like a listed one.
        shapes = [(bool(re.search(r"\d", name)), re.sub(r"[^\W_]", "", name)) for name in ids]
        listed_shapes = set(compress(shapes, is_listed))
        exclude(np.array([shape not in listed_shapes for shape in shapes]), "not in the sheet")
        return list(reasons)
    X, names = X[:, reasons == ""], list(compress(ids, reasons == ""))
    if has_p_values and not _has_expression_values(X, names, gene_metadata[::step]):
        raise build_results_error([*gene_metadata, *ids])
    for get_key in (get_stem, _get_template):
        _check_single_measure(X, names, get_key)
    return list(reasons)


def _get_template(name: str) -> str:
    """Return the form of a name. ``WT_1`` and ``KO_12`` have the template ``a_0``."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d_]+", "a", name))


def _find_series(ids: list[str], is_eligible: Bools) -> Bools:
    """Mark the names whose template is frequent."""
    templates = pd.Series(map(_get_template, ids))
    counts = templates[is_eligible].value_counts()
    numbered = counts[["0" in template for template in counts.index]]
    lengths = templates.map(numbered if numbered.sum() > 1 else counts).fillna(0)
    return np.asarray(lengths >= min(_MIN_SERIES_LENGTH, lengths.max()))


def _has_expression_values(X: Floats, names: list[str], gene_metadata: pd.DataFrame) -> bool:
    """Test the columns beside p-values. Group means and model coefficients are not samples."""
    if len(names) <= 2 and not re.search(r"\d", "".join(names)):
        return False
    levels = [cells for name, cells in gene_metadata.items() if name in MEAN_LEVEL]
    level = pd.to_numeric(levels[0], errors="coerce").to_numpy(float) if levels else np.empty(0)
    if np.isfinite(level).sum() < _MIN_GENE_COUNT:
        return True
    return bool(np.median(_correlate_ranks(X, level[:, None])) > 0.5)


def _check_single_measure(X: Floats, names: list[str], get_key: Callable[[str], str]) -> None:
    """Reject groups of names whose values are of different types, such as counts and p-values."""
    groups = [group for group in group_names(names, get_key) if len(group) > 1][:_MAX_GROUP_COUNT]
    largest = max(groups, key=len, default=[])
    alike = [g for g in groups if g is largest or not _are_unlike(X[:, g], X[:, largest])]
    if len(alike) < len(groups):
        listing = format_list((f"{names[group[0]]} to {names[group[-1]]}" for group in groups), 8)
        example = ",".join(names[index] for group in alike for index in group)
        raise DataError(
            f"its groups of columns ({listing}) hold different kinds of values. Pass a sample "
            f"sheet, or select the samples by name or pattern, as in {argument('columns', example)}"
            f"; if each column is a sample, pass {argument('columns', '*')}."
        )


def _are_unlike(candidates: Floats, samples: Floats) -> bool:
    differences = set(_describe_columns(candidates, samples))
    return differences.isdisjoint(["", MAGNITUDE_REASON]) or _is_rescaled(candidates, samples)


def _find_other_measures(X: Floats, ids: list[str], is_listed: Bools) -> list[int]:
    """Return the second block of ``S1, S2, S1_tpm, S2_tpm``, or of ``S1_a, S2_a, S1_b, S2_b``."""
    excluded, id_set = [], set(ids)
    groups = find_column_groups(make_unique(ids))
    for group in groups:
        block = [index for index, name in group.samples.items() if name in id_set]
        if len(block) >= max(2, len(ids) / _MAX_GROUP_COUNT):
            samples = [ids.index(group.samples[index]) for index in block]
            if group.measure in measures.ANY or _is_other_measure(X[:, block], X[:, samples]):
                excluded += block
    # WT_1, WT_2, KO_1, KO_2 are numbered replicates, whether grouped by prefix or by suffix.
    groups = [group for group in groups if not group.measure[-1].isdigit()]
    groups = [group for group in groups if not "".join(group.samples.values()).isdigit()]
    groups.sort(key=lambda g: (-is_listed[list(g.samples)].sum(), -len(g.samples), len(g.measure)))
    groups = [group for group in groups if len(group.samples) > 1][:_MAX_GROUP_COUNT]
    while groups and not excluded:
        group = groups.pop(0)
        samples, others = list(group.samples), find_parallel_groups(group, groups)
        for other in others:
            groups.remove(other)
            block = [index for index in other.samples if not is_listed[index]]
            if block and _is_other_measure(X[:, block], X[:, samples]):
                excluded += block
        if excluded and not is_listed[samples].any():
            choices = format_list(item.measure for item in (group, *others))
            raise DataError(
                f"it has several measures of each sample ({choices}). Select one, as in "
                f"{argument('columns', group.measure)}; if each column is a sample, pass "
                f"{argument('columns', '*')}."
            )
    return excluded


def _is_other_measure(candidates: Floats, samples: Floats) -> bool:
    if _is_rescaled(candidates, samples) or all(_describe_columns(candidates, samples)):
        return True
    return bool(_compare_with_samples(candidates, samples).all())


def _is_rescaled(candidates: Floats, samples: Floats) -> bool:
    """Return whether each candidate ranks the genes as its sample does, on another scale."""
    if candidates.shape != samples.shape:
        return False
    candidates, samples = np.nan_to_num(candidates), np.nan_to_num(samples)
    for pair in zip(candidates.T, samples.T, strict=True):
        distinct_count = min(len(np.unique(values)) for values in pair)
        if distinct_count < _MIN_GENE_COUNT or (np.diff(pair[0][np.lexsort(pair)]) < 0).any():
            return False
    return not np.allclose(candidates - samples, candidates[0, 0] - samples[0, 0])


def _describe_columns(candidates: Floats, samples: Floats) -> list[str]:
    X = np.hstack([candidates, samples[:, :: samples.shape[1] // _MAX_REFERENCE_COUNT + 1]])
    is_candidate = np.arange(X.shape[1]) < candidates.shape[1]
    differences = describe_differences(X, is_candidate, ~is_candidate)
    if len(X) < _MIN_GENE_COUNT:
        return list(differences.values())
    levels = np.quantile(abs(np.nan_to_num(X, posinf=0, neginf=0)), 0.9, axis=0)
    low, high = levels[~is_candidate].min(), levels[~is_candidate].max()
    is_distant = (levels * _MAX_DEPTH_RATIO > 0) & (levels * _MAX_DEPTH_RATIO < low)
    is_distant |= (levels > _MAX_DEPTH_RATIO * high) & (high > 0)
    return ["level" if is_distant[index] else text for index, text in differences.items()]


def _compare_with_samples(candidates: Floats, samples: Floats) -> Bools:
    """Return which candidates hold another type of value, or rank the genes unlike the samples."""
    differences = np.array(_describe_columns(candidates, samples))
    differs, is_variable = differences != "", get_variable_mask(candidates)
    if len(samples) < _MIN_GENE_COUNT:
        return np.asarray(differs & is_variable)
    samples = samples[:, :: samples.shape[1] // _MAX_REFERENCE_COUNT + 1]
    median = np.median(_correlate_ranks(samples, samples))
    # Each of n samples contributes to the profile, so its null correlation is 1 / sqrt(n).
    if median > (1 + samples.shape[1] ** -0.5) / 2:
        differs &= differences != MAGNITUDE_REASON  # libraries differ in depth
        differs |= _correlate_ranks(candidates, samples) < median / 2
    # A constant column is a parameter, unless it is the zeros of a blank sample.
    return np.asarray(np.where(is_variable, differs, (candidates != 0).any(axis=0)))


def _correlate_ranks(X: Floats, reference: Floats) -> Floats:
    """Return the correlation of each column's ranks with the mean ranks of ``reference``."""
    ranks, profile = (pd.DataFrame(part).rank(pct=True).fillna(0.5) for part in (X, reference))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(ranks.corrwith(profile.mean(axis=1)).fillna(0))

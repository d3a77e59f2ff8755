"""Select the value columns of a wide table by name: one measure per sample."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

import attrs

from fuzzyplug.errors import DataError, argument, format_list, format_suggestion
from fuzzyplug.io.content import Hints
from fuzzyplug.io.matrix import measures
from fuzzyplug.io.parsing.ids import normalize_id
from fuzzyplug.io.parsing.vocabulary import compute_match_fraction, is_statistic, normalize_name

type Selection = tuple[dict[int, str], str]  # the ids by column index, and their measure

_DELIMITER = re.compile(r"[-_.:#|\s]+")
_PARENTHESIZED = re.compile(r"(.+?) ?\(([^()]+)\)")
_MAX_COLUMN_COUNT = 15_000  # with more, the columns are genes


@attrs.frozen
class ColumnGroup:
    """Columns whose names have a common prefix or suffix, ``measure``."""

    measure: str
    samples: dict[int, str]  # the remainder of each name, by column index
    is_prefix: bool


def select_columns(
    header: list[str], numeric: list[int], hints: Hints, notes: list[str]
) -> Selection:
    """Select from ``numeric`` the requested columns, or one measure of each sample."""
    groups = find_column_groups(header)
    if hints.columns:
        return _select_requested(header, numeric, groups, hints)

    def rank_group(group: ColumnGroup) -> tuple[int, int, int]:
        match_count = _count_sheet_matches(header, group.samples, hints)
        return -match_count, measures.rank_measure(group.measure), -len(group.samples)

    numeric_set = set(numeric)
    candidates = [
        group
        for group in groups
        if group.measure in measures.ANY and numeric_set.issuperset(group.samples)
        if compute_match_fraction(list(group.samples.values()), is_statistic) < 0.5
    ]
    total_match_count = _count_sheet_matches(header, numeric, hints)
    for group in sorted(candidates, key=rank_group):
        match_count = _count_sheet_matches(header, group.samples, hints)
        others = [other.measure for other in find_parallel_groups(group, groups)]
        if others and total_match_count <= 1.5 * match_count:
            notes.append(
                f"Read the measure {group.measure!r} of each sample; {argument('columns')} can "
                f"select another: {format_list(others, 8)}."
            )
            return _select_group(group, header, hints)
    columns = {index: header[index] for index in numeric}
    common = [group.measure for group in candidates if 2 * len(group.samples) > len(columns)]
    return columns, max(common, key=len, default="")


def find_column_groups(header: list[str]) -> list[ColumnGroup]:
    samples_by_affix: dict[tuple[bool, str], dict[int, str]] = defaultdict(dict)
    for index, name in enumerate(header if len(header) <= _MAX_COLUMN_COUNT else ()):
        for is_prefix, measure, sample in _split_name(name):
            samples_by_affix[is_prefix, measure][index] = sample
    return [
        ColumnGroup(measure, samples, is_prefix)
        for (is_prefix, measure), samples in samples_by_affix.items()
        if len(set(samples.values())) == len(samples)
        # A single column is a group only if its sample is numbered and its measure is known.
        if len(samples) > 1 or (measure in measures.ANY and re.search(r"\d", min(samples.values())))
    ]


def find_parallel_groups(group: ColumnGroup, groups: list[ColumnGroup]) -> list[ColumnGroup]:
    """Return the groups with most samples of ``group``; a total may exist for one measure only."""
    ids = set(group.samples.values())
    return [
        other
        for other in groups
        if other.is_prefix == group.is_prefix and other.samples.keys().isdisjoint(group.samples)
        if 2 * len(ids.intersection(other.samples.values())) > len(ids)
    ]


def _split_name(name: str) -> Iterator[tuple[bool, str, str]]:
    """Yield each possible split of a column name as ``(is_prefix, measure, sample)``."""
    if match := _PARENTHESIZED.fullmatch(name):
        yield False, match[2], match[1]
        if match[2] in measures.ANY:
            return
    spans = [m.span() for m in _DELIMITER.finditer(name) if m.start() and m.end() < len(name)]
    for is_prefix in (True, False):
        for start, end in reversed(spans) if is_prefix else spans:
            prefix, suffix = name[:start], name[end:]
            measure, sample = (prefix, suffix) if is_prefix else (suffix, prefix)
            yield is_prefix, measure, sample
            # The longest known measure wins: S1_norm_count is the norm_count of S1.
            if measure in measures.ANY:
                break


def _count_sheet_matches(header: list[str], indices: Iterable[int], hints: Hints) -> int:
    return sum(normalize_id(header[i]) in hints.sample_ids for i in indices if hints.sample_ids)


def _select_group(group: ColumnGroup, header: list[str], hints: Hints) -> Selection:
    """Strip the measure from the sample ids, unless the sheet lists the full column names."""
    use_full_names = _count_sheet_matches(header, group.samples, hints)
    columns = {index: header[index] for index in group.samples} if use_full_names else group.samples
    return columns, group.measure


def _select_requested(
    header: list[str], numeric: list[int], groups: list[ColumnGroup], hints: Hints
) -> Selection:
    patterns = list(map(normalize_name, hints.columns))
    if requested := [group for group in groups if [normalize_name(group.measure)] == patterns]:
        return _select_group(max(requested, key=lambda group: len(group.samples)), header, hints)
    selected: set[int] = set()
    for pattern in hints.columns:
        matches = [index for index, name in enumerate(header) if name == pattern] or [
            index for index in numeric if fnmatchcase(header[index].casefold(), pattern.casefold())
        ]
        if not matches:
            choices = [group.measure for group in groups if group.measure in measures.ANY]
            raise DataError(
                f"it has no measure or column {pattern!r} for {argument('columns')}. "
                f"{format_suggestion(pattern, choices + [header[index] for index in numeric])}"
            )
        selected.update(matches)
    common = [group.measure for group in groups if selected <= set(group.samples)]
    measure = next((name for name in common if name in measures.ANY), "")
    return {index: header[index] for index in sorted(selected)}, measure


def build_results_error(header: list[str]) -> DataError:
    return DataError(
        f"it is a results table: its columns ({format_list(filter(None, header), 8)}) are "
        "statistics, not samples. Pass the expression matrix from which they were computed, or "
        f"name any sample columns with {argument('columns')}."
    )

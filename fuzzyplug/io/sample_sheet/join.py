"""Joining of a sample sheet to the samples of a matrix."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate, chain

import pandas as pd

from fuzzyplug.data.label_normalization import normalize_label
from fuzzyplug.data.missing_values import MISSING_TOKENS, is_missing_marker
from fuzzyplug.data.resolution import Resolution
from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.content import Content
from fuzzyplug.io.parsing.ids import (
    find_embedded_ids,
    get_id_variants,
    is_row_numbering,
    normalize_id,
)
from fuzzyplug.io.parsing.vocabulary import TCGA_PATIENT, NamePattern, normalize_name
from fuzzyplug.io.sample_sheet.sheet import SampleSheet, score_id_column

_PATIENT_COLUMN = NamePattern(r"(patient|subject|case|donor|participant|individual)(id)?")
_NORMAL_SUFFIX = re.compile(r"\.(n|nt|nat|norm|normal|adj|adjacent)\d?(\.|$)")

type Matches = dict[str, list[int]]  # sample id -> row indices in the sheet


def join_sheet(sheet: SampleSheet, content: Content, used_columns: frozenset[str]) -> pd.DataFrame:
    """Return one row of ``sheet`` per sample. A sample's rows must agree in ``used_columns``."""
    ids, notes = list(content.expression.index), content.notes
    notes += sheet.notes
    frame = sheet.metadata
    if sheet.by_position:
        if len(frame) != len(ids):
            raise DataError(
                f"it has {len(frame):,} labels, but the matrix has {len(ids):,} samples. A CLS "
                f"file is joined by position, so pass this matrix's file to {argument('samples')}."
            )
        return frame
    header_match_count = len(_match_ids(list(frame.columns), ids))
    id_index, matches = _find_id_column(frame, ids)
    if header_match_count > max(len(matches), 1):  # samples are in columns
        header, *records = zip(frame.columns, *frame.to_numpy(), strict=True)
        frame = pd.DataFrame(records, columns=list(header), dtype=object)
        id_index, matches = _find_id_column(frame, ids)
    elif frame.columns[id_index] in ids:
        frame = _convert_header_to_row(frame, sheet.fallback_header)
        id_index, matches = _find_id_column(frame, ids)
    keys = frame.iloc[:, id_index].tolist()
    if not matches:
        raise DataError(
            f"none of its columns contains the matrix's sample ids ({format_list(ids, 3)}); the "
            f"first has {format_list(frame.iloc[:, 0], 3) or 'no rows'}. Pass a sheet with those "
            f"ids to {argument('samples')}, transpose the matrix with {argument('samples_in')}, or "
            f"select one measure of each sample with {argument('columns')}."
        )
    frame = _merge_duplicate_rows(frame, id_index, matches, used_columns, notes)
    _check_duplicate_ids(frame, matches, ids, used_columns)
    evidence = f"it matches {len(matches):,} of {len(ids):,} sample ids"
    column_name = frame.columns[id_index] or f"column {id_index + 1}"
    remedy = "delete this column from the sheet"
    resolution = Resolution("join column", column_name, "verified", "", evidence, remedy)
    content.resolutions.append(resolution)
    matched_rows = {row for rows in matches.values() for row in rows}
    for message, items in {
        "sample(s) have no row in the sample sheet": [name for name in ids if name not in matches],
        "row(s) of the sample sheet have no sample in the matrix": [
            name or "(no id)" for row, name in enumerate(keys) if row not in matched_rows
        ],
        "sample(s) were matched to an id that the sheet spells differently": [
            f"{name} to {keys[rows[0]]}" for name, rows in matches.items() if name != keys[rows[0]]
        ],
        "sample(s) have several rows in the sample sheet": [
            name for name, rows in matches.items() if len(rows) > 1
        ],
    }.items():
        if items:
            notes.append(f"{len(items):,} {message}: {format_list(items)}.")
    _unmatch_normals(matches, keys, notes)
    return frame.reindex([matches.get(name, [-1])[0] for name in ids], fill_value="")


def _match_ids(cells: list[str], ids: list[str]) -> Matches:
    """Match ids to rows of ``cells``, exactly or else by a key that one id and one cell share.

    Leading zeros are ignored last, so that ``A-01`` and ``A-1`` match ``A.01`` and ``A.1``.
    """
    rows: Matches = defaultdict(list)
    for row, cell in enumerate(cells):
        rows[cell].append(row)
    matches = {name: rows.pop(name) for name in ids if name in rows}
    for get_key in (partial(normalize_id, keep_zeros=True), normalize_id):
        if id_by_key := _index_by_unique_key(set(ids) - set(matches), get_key):
            for key, cell in _index_by_unique_key(rows, get_key).items():
                if key in id_by_key:
                    matches[id_by_key[key]] = rows.pop(cell)
    # A TCGA barcode states its vial, sample and patient, which several samples may share.
    if barcodes := [name for name in ids if name not in matches and re.match(TCGA_PATIENT, name)]:
        cell_by_key = _index_by_unique_key(rows, normalize_id)
        for name in barcodes:
            if keys := [key for key in get_id_variants(name) if key in cell_by_key]:
                matches[name] = rows[cell_by_key[keys[0]]]
    return {name: matches[name] for name in ids if name in matches}


def _index_by_unique_key(names: Iterable[str], get_key: Callable[[str], str]) -> dict[str, str]:
    pairs = [(get_key(name), name) for name in names]
    counts = Counter(key for key, _ in pairs)
    return {key: name for key, name in pairs if counts[key] == 1}


def _match_substrings(column_name: str, cells: list[str], ids: list[str]) -> Matches:
    """Match ids when a tool has added a prefix or suffix to all ids of the matrix or the sheet."""
    rows: Matches = defaultdict(list)
    for row, cell in enumerate(cells):
        rows[cell].append(row)
    allow_numbers = bool(cells) and score_id_column(column_name, cells) > 0
    cell_by_key = _index_by_unique_key(rows, normalize_id)
    key_by_id = find_embedded_ids(ids, cell_by_key, allow_numbers)
    matches = {name: rows[cell_by_key[key]] for name, key in key_by_id.items()}
    if not matches:
        id_by_key = _index_by_unique_key(set(ids), normalize_id)
        key_by_cell = find_embedded_ids(list(rows), id_by_key, allow_numbers)
        matches = {id_by_key[key]: rows[cell] for cell, key in key_by_cell.items()}
    if not matches and column_name in _PATIENT_COLUMN:
        # A column that is stated to hold patients may match several samples: P1 for P1_T and P1_N.
        for name in ids:
            prefixes = accumulate(normalize_id(name).split("."), "{}.{}".format)
            if keys := [key for key in prefixes if key in cell_by_key]:
                matches[name] = rows[cell_by_key[keys[-1]]]
    return matches if 2 * len(matches) >= min(len(ids), len(rows)) else {}


def _find_id_column(frame: pd.DataFrame, ids: list[str]) -> tuple[int, Matches]:
    """Return the index of the column that best matches ``ids``, and its matches."""
    columns = [(name, column.tolist()) for name, column in frame.items()]
    name_scores = [score_id_column(name, cells) for name, cells in columns]
    matches = [_match_ids(cells, ids) for _, cells in columns]
    # Row numbers match any numbered samples, as do ages and codes in part.
    is_id_column = [
        score >= 0
        and 2 * len(match) > min(len(ids), len(frame))
        and (score > 1 or all(len(rows) == 1 for rows in match.values()))
        for score, match in zip(name_scores, matches, strict=True)
    ]
    if not any(is_id_column) and (not any(matches) or "".join(chain(*matches)).isdigit()):
        for index, (name, cells) in enumerate(columns):
            if len(match := _match_substrings(name, cells, ids)) > len(matches[index]):
                matches[index], is_id_column[index] = match, name_scores[index] >= 0
    if any(is_id_column):
        matches = [
            match if score >= 0 else {} for score, match in zip(name_scores, matches, strict=True)
        ]

    def score_column(index: int) -> tuple[bool, int, int, int]:
        row_lists, name_score = matches[index].values(), name_scores[index]
        # A patient id column scores lower, because it matches on several rows.
        match_count = len({rows[0] for rows in row_lists})
        exact_count = len(set(ids).intersection(columns[index][1]).difference(numbers))
        is_stated = is_id_column[index] and name_score > 1 and bool(numbers)
        return is_stated, match_count + exact_count, -sum(map(len, row_lists)), name_score

    numbers = set(filter(str.isdigit, ids))
    scores = [score_column(index) for index in range(len(matches))]
    best_score = max(scores)
    best, *tied = (index for index, score in enumerate(scores) if score == best_score)
    conflicting = [frame.columns[index] for index in tied if matches[index] != matches[best]]
    if name_scores[best] < 0 and max(name_scores) > 1 and is_row_numbering(columns[best][1]):
        name, cells = columns[name_scores.index(max(name_scores))]
        raise DataError(
            f"the ids in its column {name!r} ({format_list(cells, 3)}) are not the matrix's "
            f"({format_list(ids, 3)}). Put the matrix's ids in that column."
        )
    if conflicting and 2 * len(matches[best]) > min(len(ids), len(frame)):
        raise DataError(
            f"its columns {format_list(map(repr, [frame.columns[best], *conflicting]))} all match "
            "the matrix's sample ids, on different rows. Rename the id column to 'sample'."
        )
    return best, matches[best]


def _convert_header_to_row(frame: pd.DataFrame, fallback_header: list[str]) -> pd.DataFrame:
    width = frame.shape[1]
    header = ["", *fallback_header][-width:] if width - len(fallback_header) in (0, 1) else []
    header = header or [f"column{index + 1}" for index in range(width)]
    return pd.DataFrame([list(frame.columns), *frame.to_numpy()], columns=header, dtype=object)


def _merge_duplicate_rows(
    frame: pd.DataFrame,
    id_index: int,
    matches: Matches,
    used_columns: frozenset[str],
    notes: list[str],
) -> pd.DataFrame:
    """Write the consensus of a sample's rows, such as one per sequencing lane, to its first row."""
    duplicates = {name: rows for name, rows in matches.items() if len(rows) > 1}
    if not duplicates:
        return frame
    cells, conflicts = frame.to_numpy(copy=True), defaultdict(list)
    for name, rows in duplicates.items():
        for index in set(range(frame.shape[1])) - {id_index}:
            # A missing-value marker is kept only if it is all there is, as NA may be a class.
            present = [cell for cell in cells[rows, index] if cell]
            present = [cell for cell in present if not is_missing_marker(cell)] or present[:1]
            values = {normalize_label(cell): cell for cell in reversed(present)}
            if len(values) > 1:
                conflicts[index].append(name)
            cells[rows[0], index] = next(iter(values.values())) if len(values) == 1 else ""
    for index, samples in conflicts.items():
        if (
            normalize_name(frame.columns[index]) in used_columns
            or len(conflicts) == frame.shape[1] - 1
        ):
            raise DataError(
                f"it has rows that disagree for the sample(s) {format_list(samples)}, in the "
                f"column {frame.columns[index]!r}. Keep one row per sample."
            )
    if conflicts:
        columns = format_list(frame.columns[sorted(conflicts)])
        notes.append(f"Values that differ between a sample's rows were set to missing: {columns}.")
    return pd.DataFrame(cells, columns=frame.columns, dtype=object)


def _unmatch_normals(matches: Matches, keys: list[str], notes: list[str]) -> None:
    """Unmatch normal tissue from patient-level rows, which describe the tumour."""

    def is_normal(name: str, key: str) -> bool:
        if re.fullmatch(TCGA_PATIENT, key.upper()):
            return bool(re.match(rf"{TCGA_PATIENT}[-._][12]\d", name))
        return name != key and bool(
            _NORMAL_SUFFIX.match(normalize_id(name).removeprefix(normalize_id(key)))
        )

    normals = [name for name, rows in matches.items() if is_normal(name, keys[rows[0]])]
    if 0 < len(normals) < len(matches):
        matches |= {name: [-1] for name in normals}
        notes.append(
            f"{len(normals):,} sample(s) of normal tissue are unlabelled, because the sheet has "
            f"one row per patient: {format_list(normals)}. To label them, add one row per sample."
        )


def _check_duplicate_ids(
    frame: pd.DataFrame, matches: Matches, ids: list[str], used_columns: frozenset[str]
) -> None:
    """Reject duplicate ids in the matrix, unless their metadata is missing, as for controls."""
    is_used = [normalize_name(name) in used_columns or not used_columns for name in frame.columns]
    duplicates = [
        name
        for name, count in Counter(ids).items()
        if count > 1 and name in matches
        if MISSING_TOKENS.isdisjoint(map(str.casefold, frame.iloc[matches[name][0], is_used]))
    ]
    if duplicates:
        raise DataError(
            f"the matrix has more than one sample called {format_list(duplicates)}, so the join "
            "is ambiguous. Make the sample ids unique in both files."
        )

"""MaxQuant's proteinGroups.txt: one row per protein group, and several measures of each sample."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

import attrs
import pandas as pd

from fuzzyplug.data.resolution import Resolution, ResolutionSource
from fuzzyplug.errors import DataError, argument, format_list, format_suggestion
from fuzzyplug.io.content import Content, Hints
from fuzzyplug.io.matrix.builder import read_matrix
from fuzzyplug.io.matrix.measures import interpret_measure
from fuzzyplug.io.parsing.ids import normalize_id
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.parsing.text import Line, peek_lines
from fuzzyplug.io.parsing.vocabulary import NamePattern, normalize_name
from fuzzyplug.io.readers.instruments.export import (
    Export,
    Format,
    Row,
    find_column,
    find_header,
    get_cell,
    record_exclusion,
    record_scale,
    reject_option,
    select_cells,
)

_ID_COLUMNS = NamePattern("proteinids"), NamePattern("majorityproteinids")
_FLAG_COLUMNS = NamePattern("reverse|decoy|(potential)?contaminant|onlyidentifiedbysite")
# In order of preference. With isobaric labels, "Intensity" is the total of a multiplexed run.
_INTENSITIES = (
    "Reporter intensity corrected",
    "Reporter intensity",
    "LFQ intensity",
    "Intensity",
    "iBAQ",
)
_OTHER_MEASURES = (
    "Reporter intensity count",
    "iBAQ peptides",
    "MS/MS count",
    "Peptides",
    "Unique peptides",
    "Razor + unique peptides",
    "Top3",
    *(f"Ratio {pair}{kind}" for pair in ("H/L", "H/M", "M/L") for kind in ("", " normalized")),
    *(f"Ratio {pair} {statistic}" for pair in ("H/L", "H/M", "M/L") for statistic in
      ("variability", "count", "iso-count", "type")),
)  # fmt: skip
# R's make.names, and other programs, replace the punctuation in column names.
_PATTERN_BY_MEASURE = {
    measure: re.compile(r"[\W_]+".join(re.findall(r"\w+", measure)) + r"(?:$|[ ._](.*))", re.I)
    for measure in sorted(_INTENSITIES + _OTHER_MEASURES, key=len, reverse=True)
}


def _find_signature(head: Sequence[str]) -> str | None:
    measure = NamePattern("(reporterintensity|lfqintensity|intensity|ibaq).+|peptidecountsall")
    return find_header(head, "protein.?ids", _ID_COLUMNS[0] | _ID_COLUMNS[1], measure)


def _read_protein_groups(exports: list[Export], hints: Hints) -> Content:
    reject_option(hints, "long", PROTEIN_GROUPS.name)
    rows = exports[0].iter_rows(from_signature=True)
    header = next(rows, (0, []))[1]
    if (id_index := find_column(header, *_ID_COLUMNS)) is None:
        raise DataError("it has no column 'Protein IDs'. Use the original proteinGroups.txt.")
    measure, samples = _select_samples(header, hints)
    if any(normalize_id(header[index]) in hints.sample_ids for index in samples):
        samples = {index: header[index] for index in samples}
    symbol_index = find_column(header, NamePattern("genenames?"))
    text_indices = [id_index] if symbol_index is None else [id_index, symbol_index]
    flag_indices = [index for index, name in enumerate(header) if name in _FLAG_COLUMNS]
    excluded_ids = []

    def iter_proteins() -> Iterator[Row]:
        for line_number, cells in rows:
            protein = get_cell(cells, id_index)
            is_flagged = any(get_cell(cells, index) == "+" for index in flag_indices)
            if (is_flagged or protein.startswith(("REV__", "CON__"))) and (
                protein not in hints.gene_ids
            ):
                excluded_ids.append(protein)
            elif not cells[0].startswith("#!"):  # Perseus' annotation rows
                yield line_number, cells

    lines = select_cells(iter_proteins(), [*text_indices, *samples], max(samples) + 1, len(header))
    head, lines = peek_lines(lines)
    names = [*["gene", "symbol"][: len(text_indices)], *samples.values()]
    table = Table(names, lines, exports[0].separator, samples_in="columns")
    table.text_columns, table.id_column = [*range(len(text_indices))], 0
    content = read_matrix(table, attrs.evolve(hints, columns=()))
    frame = content.expression
    values, scale = interpret_measure(frame.to_numpy(), measure, content.notes)
    if scale is None and measure in _INTENSITIES:
        _check_thousands_points(head, len(text_indices))
    content.expression = pd.DataFrame(values, frame.index, frame.columns, copy=False)
    source: ResolutionSource = "declared" if hints.columns else "stated"
    content.resolutions.append(Resolution("value columns", measure, source, "columns"))
    record_scale(content, scale, measure)
    evidence = "reverse hits, contaminants, or only identified by site"
    record_exclusion(content, "protein group", excluded_ids, evidence)
    return content


def _check_thousands_points(head: list[Line], text_count: int) -> None:
    """Reject values that are too low for intensities, unless 1.250 means 1,250."""
    cells = [cell for _, row in head for cell in row.split("\t")[text_count:] if "." in cell]
    if cells and all(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell) for cell in cells):
        raise DataError(
            f"the '.' in intensities such as {cells[0]} may mark thousands. Save it with no "
            f"thousands separator; if they are decimals, pass {argument('format', 'table')}."
        )


def _group_columns(header: list[str]) -> dict[str, dict[int, str]]:
    """Return the sample id of each column by measure, without the totals over experiments."""
    groups: dict[str, dict[int, str]] = {}
    for index, name in enumerate(header):
        matches = ((key, pattern.match(name)) for key, pattern in _PATTERN_BY_MEASURE.items())
        measure, match = next((pair for pair in matches if pair[1]), ("", None))
        if match and match[1]:
            groups.setdefault(measure, {})[index] = match[1]
    for measure, samples in groups.items():
        if measure.startswith("Reporter"):
            # "1 A" is channel 1 of the experiment A, and "1" is its sum over all experiments.
            groups[measure] = {
                i: name for i, name in samples.items() if not name.isdigit()
            } or samples
    return groups


def _select_samples(header: list[str], hints: Hints) -> tuple[str, dict[int, str]]:
    """Return the measure and the sample id of each of its columns."""
    groups = _group_columns(header)
    if hints.columns:
        return _select_requested(header, groups, hints.columns)
    if ratios := [measure for measure in groups if re.fullmatch(r"Ratio \S+ normalized", measure)]:
        raise DataError(
            "it is a SILAC experiment, whose intensities sum several labels. Select the values, "
            f"as in {argument('columns', ratios[0])} or {argument('columns', 'Intensity L *')}."
        )
    if not (measures := [measure for measure in _INTENSITIES if measure in groups]):
        raise DataError(
            "it has no intensity column for each sample. Assign experiments in MaxQuant; or if "
            f"the columns were renamed, list them with {argument('columns')}."
        )
    measure = max(
        measures, key=lambda m: sum(normalize_id(header[i]) in hints.sample_ids for i in groups[m])
    )
    return measure, groups[measure]


def _select_requested(
    header: list[str], groups: dict[str, dict[int, str]], patterns: Sequence[str]
) -> tuple[str, dict[int, str]]:
    for measure, samples in groups.items():
        if [normalize_name(measure)] == list(map(normalize_name, patterns)):
            return measure, samples
    selected = set()
    for pattern in patterns:
        matches = {
            index
            for index, name in enumerate(header)
            if name == pattern or fnmatchcase(name.casefold(), pattern.casefold())
        }
        if not matches:
            raise DataError(
                f"it has no measure or column {pattern!r} for {argument('columns')}. "
                f"{format_suggestion(pattern, groups)}"
            )
        selected |= matches
    measures = [measure for measure, samples in groups.items() if selected <= set(samples)]
    return (measures or [format_list(patterns)])[0], {i: header[i] for i in sorted(selected)}


PROTEIN_GROUPS = Format("MaxQuant proteinGroups", "maxquant", _find_signature, _read_protein_groups)

"""NanoString nCounter: RCC files, and the tables of nSolver and the RCC Collector."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fuzzyplug.errors import DataError, format_list
from fuzzyplug.io.content import Content, Hints
from fuzzyplug.io.matrix.builder import read_matrix
from fuzzyplug.io.matrix.measures import interpret_measure
from fuzzyplug.io.parsing.ids import find_sheet_matches
from fuzzyplug.io.parsing.numbers import NumberParser
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.parsing.vocabulary import NamePattern, normalize_name
from fuzzyplug.io.readers.directory.alignment import SampleColumn, build_content
from fuzzyplug.io.readers.directory.sample_names import build_sample_metadata
from fuzzyplug.io.readers.error_context import prefix_errors
from fuzzyplug.io.readers.instruments.export import (
    Export,
    Format,
    Row,
    find_column,
    find_header,
    find_line,
    get_cell,
    record_exclusion,
    record_housekeeping,
    record_scale,
    reject_option,
    select_cells,
)

_CODE_CLASS = NamePattern("codeclass|classname")
_PROBE_NAME = NamePattern("(probe|gene)?name")
# A PlexSet lane holds eight samples, whose classes end in 1s to 8s. miRNA panels use Endogenous1.
_GENE_CLASS = re.compile(r"(?:Endogenous|Housekeeping|Control|Invariant)(?:(\d)s|\d*)", re.I)
_HOUSEKEEPING_CLASS = re.compile("Housekeeping|Control|Invariant", re.I)
_CONTROL_CLASS = re.compile(r"Pos|Neg|Spike|Ligation|Binding|Purification|.*_(POS|NEG|CTL)", re.I)
# miRNA panels append a background correction factor, which differs between lots: hsa-miR-21|0.014.
_CORRECTION_SUFFIX = re.compile(r"\|\d+(\.\d+)?$")
# The probe attributes and statistics that nSolver writes before the samples.
_PROBE_COLUMNS = NamePattern(
    r"""annotation | accession | nsprobeid | analytetype | targetsequence | species(name)? | cv
    | samplesabovethreshold | (positive|negative)flag | (avg|min|max)count | stddev | comments?"""
)


def _find_rcc_signature(head: Sequence[str]) -> str | None:
    return find_line(head, r"(?-i:<Header>)\W*$")


def _read_rcc_files(exports: list[Export], hints: Hints) -> Content:
    reject_option(hints, "long", RCC.name)
    if hints.columns and not re.fullmatch("counts?", normalize_name(",".join(hints.columns))):
        reject_option(hints, "columns", RCC.name)
    lanes = []
    for export in exports:
        with prefix_errors(export.name if len(exports) > 1 else None):
            lanes.append(_Lane(export))
    skipped_names = [lane.file_name for lane in lanes if not lane.columns]
    if len(skipped_names) == len(lanes):
        raise DataError(
            "it has no gene expression probes, only the code classes "
            f"{format_list(dict.fromkeys(lanes[0].excluded.values()), 10)}, which are not "
            "supported. Pass the RCC files of an mRNA or miRNA panel."
        )
    lanes = [lane for lane in lanes if lane.columns]
    files = build_sample_metadata(
        [lane.file_name for lane in lanes], [lane.sample_id for lane in lanes], hints
    )
    samples = files.iloc[[index for index, lane in enumerate(lanes) for _ in lane.columns]]
    suffixes = [f"_S{number}" if number else "" for lane in lanes for number in lane.columns]
    samples = samples.set_axis([f"{a}{b}" for a, b in zip(samples.index, suffixes, strict=True)])
    if any(suffixes) and "file" not in hints.metadata_columns:  # it could become the default label
        samples = samples.drop(columns="file", errors="ignore")
    columns = [column for lane in lanes for column in lane.columns.values()]
    content = build_content(columns, samples, hints, may_be_truncated=False)
    content.notes.insert(0, f"Read {len(samples):,} sample(s) from {len(lanes):,} RCC file(s).")
    record_scale(content, "counts", "Count")
    record_exclusion(content, "file", skipped_names, "no gene expression probes")
    excluded = [name for lane in lanes for name in lane.excluded]
    record_exclusion(content, "probe", excluded, "by code class")
    housekeeping = [name for lane in lanes for name in lane.housekeeping]
    record_housekeeping(content, housekeeping, "by code class")
    return content


class _Lane:
    """The contents of one RCC file."""

    def __init__(self, export: Export) -> None:
        self.file_name = export.name
        sections = _split_sections(export)
        attributes = {cells[0]: get_cell(cells, 1) for _, cells in sections["Sample_Attributes"]}
        self.sample_id = attributes.get("ID", "")
        header = sections["Code_Summary"][0][1] if sections["Code_Summary"] else []
        indices = [find_column(header, n) for n in (_CODE_CLASS, _PROBE_NAME, NamePattern("count"))]
        if None in indices:
            raise DataError(
                "it has no <Code_Summary> with the columns CodeClass, Name and Count. Of "
                "NanoString's files, RCC is supported, and GeoMx DCC is not."
            )
        self.excluded: dict[str, str] = {}  # the code class of each probe
        self.housekeeping: list[str] = []
        probes_by_set = defaultdict(list)
        for line_number, cells in sections["Code_Summary"][1:]:
            code_class, name, count = (get_cell(cells, index) for index in indices)
            name = _CORRECTION_SUFFIX.sub("", name)
            if not (match := _GENE_CLASS.fullmatch(code_class)):
                self.excluded[name] = code_class
                continue
            if not name or not count:
                raise DataError(f"line {line_number:,} lacks a name or a count. Use the original.")
            probes_by_set[match[1] or ""].append((line_number, name, count))
            if _HOUSEKEEPING_CLASS.match(code_class):
                self.housekeeping.append(name)
        if "" in probes_by_set and len(probes_by_set) > 1:
            raise DataError("it mixes PlexSet and ordinary code classes. Use the original file.")
        self.columns: dict[str, SampleColumn] = {}  # by PlexSet number, or "" for a single sample
        for number, probes in sorted(probes_by_set.items()):
            line_numbers, names, counts = zip(*probes, strict=True)
            parser, count_index = NumberParser(export.separator), indices[2] or 0
            values = parser.parse_rows(counts, line_numbers, {count_index: "Count"})
            self.columns[number] = SampleColumn(export.name, np.array(names, object), values)


def _split_sections(export: Export) -> dict[str, list[Row]]:
    sections: dict[str, list[Row]] = defaultdict(list)
    open_tag = None
    for line_number, cells in export.iter_rows():
        if tag := re.fullmatch(r"<(/?)(\w+)>", cells[0]):
            open_tag = None if tag[1] else tag[2]
        elif open_tag:
            sections[open_tag].append((line_number, cells))
    if open_tag not in (None, "Messages"):
        raise DataError(f"it is truncated: its <{open_tag}> has no closing tag. Copy it again.")
    return sections


def _find_table_signature(head: Sequence[str]) -> str | None:
    """Without nSolver's names or the Collector's rows, a code class column is a generic table."""
    if find_line(head, r"(.*[\t,;]\"?)?(File ?name|Sample ID)\b"):
        return find_header(head, "class", _CODE_CLASS, _PROBE_NAME)
    nsolver_names = NamePattern("classname|nsprobeid|analytetype|samplesabovethreshold")
    return find_header(head, "class", _CODE_CLASS, _PROBE_NAME, nsolver_names)


def _read_table(exports: list[Export], hints: Hints) -> Content:
    reject_option(hints, "long", TABLE.name)
    rows, preamble = exports[0].iter_rows(), []
    for _, header in rows:
        class_index, name_index = find_column(header, _CODE_CLASS), find_column(header, _PROBE_NAME)
        if class_index is not None and name_index is not None:
            break
        preamble.append(header)
    else:
        raise DataError("it has no header with a code class and a probe name. Export it again.")
    # The Collector names the samples above the header, which holds sums of positive controls.
    name_rows = [
        ["" if cell in label else cell for cell in row]
        for label in (NamePattern("filename"), NamePattern("sampleid"))
        for row in preamble
        if find_column(row, label) is not None
    ]
    width = max(map(len, [header, *name_rows]))
    indices = [
        index
        for index in range(width)
        if index not in (class_index, name_index) and get_cell(header, index) not in _PROBE_COLUMNS
        if get_cell((name_rows or [header])[0], index)
    ]
    if not indices:
        raise DataError("it has no sample columns. Export it again with the samples' counts.")
    candidates = [[get_cell(row, index) for index in indices] for row in name_rows or [header]]
    ids = max(candidates, key=lambda names: len(find_sheet_matches(names, hints.sample_ids)))
    # nSolver's rows of sample descriptions and flags have no probe name or no code class.
    probes = [row for row in rows if get_cell(row[1], name_index) and get_cell(row[1], class_index)]
    classes = {cells[name_index]: cells[class_index] for _, cells in probes}
    controls = [name for name, code_class in classes.items() if _CONTROL_CLASS.match(code_class)]
    lines = list(select_cells(probes, [name_index, *indices], indices[-1] + 1, width))
    genes = (line for line in lines if line[1].partition("\t")[0] not in controls)
    table = Table(["gene", *ids], genes, exports[0].separator)
    # Without rows that name the samples, a laboratory's added statistics are found by evidence.
    if name_rows:
        table.samples_in, table.text_columns, table.id_column = "columns", [0], 0
    content = read_matrix(table, hints)
    record_scale(
        content, interpret_measure(content.expression.to_numpy(), "counts", [])[1], "Count"
    )
    record_exclusion(content, "probe", controls, "by code class")
    housekeeping = [name for name in classes if _HOUSEKEEPING_CLASS.match(classes[name])]
    record_housekeeping(content, housekeeping, "by code class")
    return content


RCC = Format("NanoString RCC", "nanostring", _find_rcc_signature, _read_rcc_files, True)
TABLE = Format(
    "NanoString nSolver or RCC Collector", "nanostring", _find_table_signature, _read_table
)

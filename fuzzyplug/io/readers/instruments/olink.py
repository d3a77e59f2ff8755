"""Olink NPX exports: the wide layout of NPX Manager and NPX Signature, and the long layout."""

import re
from collections.abc import Iterator, Sequence

from fuzzyplug.errors import DataError
from fuzzyplug.io.content import Content, Hints
from fuzzyplug.io.matrix.builder import read_matrix
from fuzzyplug.io.matrix.long_format import LongColumns, find_long_columns
from fuzzyplug.io.matrix.pivot import pivot_table
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.parsing.vocabulary import NamePattern, normalize_name
from fuzzyplug.io.readers.instruments.export import (
    Export,
    Format,
    Row,
    drop_control_samples,
    find_column,
    find_header,
    get_cell,
    record_exclusion,
    record_scale,
    reject_option,
    select_cells,
)

_OLINK_ID = re.compile(r"OID\d+")
_CONTROL_ASSAY = re.compile(r"(Inc|Det|Ext|Amp)\w* (Ctrl|control)", re.I)
# The rows of assay attributes, above and below the samples of the wide layout.
_ATTRIBUTE_ROWS = NamePattern(
    r"""units? | (max|plate)?lod | [lu]loq | missing(data)?freq | normali[sz]ation | assaywarning
    | (lowest|highest)quantifiablelevel | (plate)?[lu]ql | belowlod"""
)
_SCALE_BY_DATA_TYPE = {"npx": "log", "npxdata": "log", "ct": "ct", "ctdata": "ct"}
_SAMPLE_ID, _ASSAY_ID = NamePattern("sampleid"), NamePattern("olinkid")
_VALUE_COLUMNS = NamePattern("npx"), NamePattern("quantifiedvalue"), NamePattern("ct")


def _find_wide_signature(head: Sequence[str]) -> str | None:
    line = find_header(head, "Olink", _ASSAY_ID, NamePattern(r"oid\d+"))
    return line if line and find_header(head, "Assay", NamePattern("assay")) else None


def _iter_labelled_rows(export: Export) -> Iterator[Row]:
    """Yield each row with its label first, even if the columns were rearranged."""
    index = find_column(export.signature.split(export.separator), _ASSAY_ID) or 0
    for line_number, cells in export.iter_rows():
        yield line_number, [get_cell(cells, index), *cells[:index], *cells[index + 1 :]]


def _read_wide(exports: list[Export], hints: Hints) -> Content:
    reject_option(hints, "long", WIDE.name)
    rows, attributes = _iter_labelled_rows(exports[0]), {}
    for _, cells in rows:
        attributes[normalize_name(cells[0])] = cells
        if cells[0] in _ASSAY_ID:
            break
    header, olink_ids = attributes.get("assay", []), attributes.get("olinkid", [])
    named = [index for index, name in enumerate(header) if index and name]
    controls = [index for index in named if _CONTROL_ASSAY.match(header[index])]
    assays = [i for i in named if _OLINK_ID.match(get_cell(olink_ids, i)) and i not in controls]
    if not assays:
        raise DataError("it has no assays with an OlinkID. Export it again.")
    # The remaining columns are plate ids and QC warnings, and any that a laboratory has added.
    fields = sorted(set(named) - {*assays, *controls})
    samples = _iter_sample_rows(rows, fields)
    lines = select_cells(samples, [0, *fields, *assays], assays[-1] + 1, len(header))
    table = Table(["SampleID", *(header[i] for i in fields + assays)], lines, exports[0].separator)
    table.samples_in, table.text_columns, table.id_column = "rows", [*range(len(fields) + 1)], 0
    content = read_matrix(table, hints)
    data_type = next((key for key in attributes if key in _SCALE_BY_DATA_TYPE), None)
    if data_type is not None:
        record_scale(content, _SCALE_BY_DATA_TYPE[data_type], attributes[data_type][0])
    record_exclusion(content, "assay", (header[i] for i in controls), "internal controls")
    return content


def _iter_sample_rows(rows: Iterator[Row], fields: list[int]) -> Iterator[Row]:
    """Skip assay attributes. Under the first footer, only a row with a plate id is a sample."""
    has_samples = is_footer = False
    for line_number, cells in rows:
        if cells[0] in _ATTRIBUTE_ROWS:
            is_footer = has_samples
        elif not is_footer or any(get_cell(cells, index) for index in fields):
            has_samples = True
            yield line_number, ["" if cell == "No Data" else cell for cell in cells]


def _find_long_signature(head: Sequence[str]) -> str | None:
    values = _VALUE_COLUMNS[0] | _VALUE_COLUMNS[1] | _VALUE_COLUMNS[2]
    return find_header(head, "Olink", _SAMPLE_ID, _ASSAY_ID, values)


def _read_long(exports: list[Export], hints: Hints) -> Content:
    rows = exports[0].iter_rows(from_signature=True)
    header = next(rows, (0, []))[1]
    uses_olink_ids = any(map(_OLINK_ID.fullmatch, hints.gene_ids))
    sample = find_column(header, _SAMPLE_ID)
    assay = find_column(header, *([] if uses_olink_ids else [NamePattern("assay")]), _ASSAY_ID)
    requested = [NamePattern(re.escape(normalize_name(name))) for name in hints.columns]
    value = find_column(header, *(requested or _VALUE_COLUMNS))
    if sample is None or assay is None or value is None or value in (sample, assay):
        raise DataError(f"it has no value column {','.join(hints.columns) or 'NPX'!r}.")
    assay_type = find_column(header, NamePattern("assaytype"))
    control_assays: dict[str, None] = {}

    def iter_measurements() -> Iterator[Row]:
        for line_number, cells in rows:
            name = get_cell(cells, assay)
            if get_cell(cells, assay_type).endswith("ctrl") or _CONTROL_ASSAY.match(name):
                control_assays[name] = None
            else:
                yield line_number, cells

    lines = select_cells(iter_measurements(), range(len(header)), value, len(header))
    table = Table(header, lines, exports[0].separator)
    declared = find_long_columns(table, hints) if hints.long else None
    columns = declared or LongColumns((sample,), assay, value)
    content = pivot_table(table, columns, hints)
    record_scale(content, content.scale, header[columns.value])
    drop_control_samples(content, hints)
    record_exclusion(content, "assay", control_assays, "internal controls")
    return content


WIDE = Format("Olink, wide", "olink", _find_wide_signature, _read_wide)
LONG = Format("Olink, long", "olink", _find_long_signature, _read_long)

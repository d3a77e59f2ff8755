"""Recognize an export by its signature, and read it. Also the instrument readers' entry points."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

from fuzzyplug.data.annotation_columns import GENES_FACT
from fuzzyplug.data.resolution import Resolution
from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.content import Content, Hints
from fuzzyplug.io.parsing.text import Line
from fuzzyplug.io.parsing.workbook import read_sheet_heads, read_workbook_rows
from fuzzyplug.io.readers.instruments import adat, agilent, maxquant, nanostring, olink, qpcr
from fuzzyplug.io.readers.instruments.export import Export
from fuzzyplug.io.source import Source, is_workbook

# If a directory has several formats of one reader, the first of them is read.
FORMATS = (
    nanostring.RCC,
    nanostring.TABLE,
    agilent.FEATURE_EXTRACTION,
    agilent.GENE_VIEW,
    adat.ADAT,
    olink.WIDE,
    olink.LONG,
    maxquant.PROTEIN_GROUPS,
    qpcr.BIOMARK,
    qpcr.WELLS,
)
_HEAD_ROW_COUNT = 100  # QuantStudio writes the longest preamble, of about 50 rows
_HEAD_LINE_LENGTH = 20_000  # bounds the time spent on a wide matrix; signatures start a line
# QuantStudio repeats its settings on every sheet, and lists the wells on one of these.
_RESULT_SHEETS = ("results", "primary_result")


def detect_export(
    name: str,
    head: Sequence[str],
    open_lines: Callable[[], Iterator[Line]],
    sheet: str | None = None,
) -> Export | None:
    """Return the export that starts with the lines ``head``, or None for an unknown format."""
    head = [line[:_HEAD_LINE_LENGTH] for line in head[:_HEAD_ROW_COUNT]]
    for file_format in FORMATS:
        if (signature := file_format.find_signature(head)) is not None:
            return Export(name, file_format, signature, head, open_lines, sheet)
    return None


def detect_sheets(name: str, path: Path, sheet: str | None = None) -> list[Export]:
    """Return the exports in a workbook: that of ``sheet``, of the results, or of every sheet."""
    heads = read_sheet_heads(path, _HEAD_ROW_COUNT)
    exports = [
        detect_export(name, head, partial(read_workbook_rows, path, title, []), title)
        for title, head in heads.items()
        if sheet is None or sheet.casefold() == title.casefold()
    ]
    recognized = [export for export in exports if export]
    return [e for e in recognized if str(e.sheet).casefold() in _RESULT_SHEETS] or recognized


def read_exports(exports: list[Export], hints: Hints) -> Content:
    """Read exports of one format as one matrix."""
    file_format, sheet = exports[0].format, exports[0].sheet
    content = file_format.read(exports, hints)
    evidence = "its signature" if sheet is None else f"the signature of the sheet {sheet!r}"
    resolution = Resolution("format", file_format.name, "stated", "format", evidence)
    content.resolutions.insert(0, resolution)
    # An export lists its assays, so a name that is not in the gene table is still an assay.
    gene_count = f"{content.expression.shape[1]:,}"
    content.resolutions.append(Resolution(GENES_FACT, gene_count, "stated", "exclude"))
    return content


@lru_cache(maxsize=1)  # every instrument reader inspects the same source in turn
def _detect_source(source: Source) -> list[Export]:
    if is_workbook(source.path):
        return detect_sheets(source.name, source.path, source.sheet)
    export = detect_export(source.name, source.head, source.lines)
    return [export] if export else []


def _claim_source(reader: str, source: Source) -> bool:
    # Of these formats, only ADAT has sample metadata and can serve as a sample sheet.
    if not source.for_values and reader != "adat":
        return False
    return any(export.format.reader == reader for export in _detect_source(source))


def _read_source(reader: str, source: Source) -> Content:
    exports = [export for export in _detect_source(source) if export.format.reader == reader]
    if not exports:
        names = " or ".join(item.name for item in FORMATS if item.reader == reader)
        raise DataError(f"it lacks the signature of {names}. Omit {argument('format')}.")
    if len(exports) > 1:
        titles = format_list(export.sheet for export in exports)
        raise DataError(f"it has several sheets ({titles}). Select one with {argument('sheet')}.")
    return read_exports(exports, source.hints)


claims_adat = partial(_claim_source, "adat")
read_adat = partial(_read_source, "adat")
claims_agilent = partial(_claim_source, "agilent")
read_agilent = partial(_read_source, "agilent")
claims_biomark = partial(_claim_source, "biomark")
read_biomark = partial(_read_source, "biomark")
claims_maxquant = partial(_claim_source, "maxquant")
read_maxquant = partial(_read_source, "maxquant")
claims_nanostring = partial(_claim_source, "nanostring")
read_nanostring = partial(_read_source, "nanostring")
claims_olink = partial(_claim_source, "olink")
read_olink = partial(_read_source, "olink")
claims_quantstudio = partial(_claim_source, "quantstudio")
read_quantstudio = partial(_read_source, "quantstudio")

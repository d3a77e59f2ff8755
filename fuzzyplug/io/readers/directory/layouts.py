"""Detect the quantification tool and the column layout of a per-sample file."""

from collections.abc import Iterator
from itertools import islice

import attrs

from fuzzyplug.errors import DataError, argument, format_list, format_suggestion
from fuzzyplug.io.parsing.cells import split_cells
from fuzzyplug.io.parsing.numbers import is_number
from fuzzyplug.io.parsing.text import Line
from fuzzyplug.io.parsing.vocabulary import (
    GENE_ID,
    SYMBOL,
    NamePattern,
    normalize_name,
    score_gene_ids,
)

STRAND_COLUMNS = ["unstranded", "stranded_first", "stranded_second"]
_STRAND_ALIASES = {"forward": "strandedfirst", "reverse": "strandedsecond"}
# The column names that identify each tool. The first one contains the counts.
_TOOL_COLUMNS = {
    "salmon": ("NumReads", "EffectiveLength"),
    "kallisto": ("est_counts", "eff_length"),
    "RSEM": ("expected_count", "effective_length"),
    "GDC": tuple(STRAND_COLUMNS),
}
_FEATURECOUNTS_COLUMNS = ["Geneid", "Chr", "Start", "End", "Strand", "Length"]
_STAR_SUMMARY_ROWS = {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}
_COUNT_NAMES = NamePattern(
    r"(raw|read|est|expected)?counts?|numreads|unstranded|stranded(first|second)"
)
_ID_COLUMN_NAMES = GENE_ID | SYMBOL | NamePattern(r"|ids?|names?|sample")
_HEAD_ROW_COUNT = 20


@attrs.frozen
class Layout:
    # None for a generic table, which is a sample only if other files have the same signature.
    tool: str | None
    header: list[str]
    first_data_line: int
    numeric_columns: list[int]
    first_ids: list[str]

    @property
    def signature(self) -> tuple[object, ...]:
        """The key shared by the files of one run, without a column named after the sample."""
        if self.tool == "featureCounts" or len(self.header) == 2:
            return self.tool, *self.header[:-1]
        return self.tool, *self.header

    @property
    def is_tool_output(self) -> bool:
        """HTSeq's layout, an id and a number, is also that of many unrelated files."""
        return self.tool not in (None, "HTSeq")

    @property
    def is_mostly_numeric(self) -> bool:
        return 2 * len(self.numeric_columns) > len(self.header)

    @property
    def symbol_column(self) -> int | None:
        return next((i for i, name in enumerate(self.header) if i and name in SYMBOL), None)

    def select_value_column(self, columns: tuple[str, ...]) -> int:
        """Return the index of the column named in ``columns``, by default that of the counts."""
        names = {index: self.header[index] for index in self.numeric_columns}
        count_columns = [index for index, name in names.items() if name in _COUNT_NAMES]
        if columns:
            requested = _STRAND_ALIASES.get(normalize_name(columns[0]), normalize_name(columns[0]))
            matches = [index for index, name in names.items() if normalize_name(name) == requested]
            matches += [
                index for index, name in names.items() if normalize_name(name).startswith(requested)
            ]
            if not matches and requested in _COUNT_NAMES:
                matches = count_columns
            if len(columns) > 1 or not matches:
                raise DataError(
                    f"{argument('columns')} must be one numeric column of the file, not "
                    f"{format_list(columns)}. {format_suggestion(columns[0], names.values())}"
                )
            return matches[0]
        if self.tool == "featureCounts" or len(names) == 1:
            return self.numeric_columns[-1]
        if (len(count_columns) > 1 and not self.tool) or not count_columns:
            example = argument("columns", names[self.numeric_columns[-1]])
            raise DataError(
                f"it has several numeric columns ({format_list(names.values(), 10)}). If each file "
                f"is one sample, select the column, as in {example}; if each is a matrix, select "
                f"the file with {argument('layer')}."
            )
        return count_columns[0]

    def infer_scale(self, column: int) -> str | None:
        is_featurecounts = self.tool == "featureCounts" and column == self.numeric_columns[-1]
        if is_featurecounts or self.header[column] in _COUNT_NAMES:
            return "counts"
        return "tpm" if normalize_name(self.header[column]).startswith("tpm") else None


def detect_layout(rows: Iterator[Line]) -> Layout | None:
    """Return the layout, or None unless ``rows`` have an id column followed by numeric columns."""
    head = [(number, split_cells(row.rstrip())) for number, row in islice(rows, _HEAD_ROW_COUNT)]
    start = next((i for i, (_, cells) in enumerate(head) if _is_gene_row(cells)), len(head))
    gene_rows = [(n, cells) for n, cells in head[start:] if cells[0] not in _STAR_SUMMARY_ROWS]
    if not gene_rows:
        return None
    line_number, first_row = gene_rows[0]
    if header := _find_header([cells for _, cells in head[:start]], len(first_row)):
        tool = _detect_tool(header)
    elif head[start][1][0] in _STAR_SUMMARY_ROWS and len(first_row) == 1 + len(STRAND_COLUMNS):
        tool, header = "STAR", ["gene", *STRAND_COLUMNS]
    elif _is_htseq([cells for _, cells in gene_rows]):
        tool, header = "HTSeq", [*["gene", "symbol"][: len(first_row) - 1], "value"]
    else:
        return None
    ids = [cells[0] for _, cells in gene_rows]
    # Without a tool-specific header, require mostly unique ids, to exclude long-format tables.
    if tool in (None, "HTSeq") and 2 * len(set(ids)) <= max(len(ids), 2):
        return None
    columns = [i for i, c in enumerate(first_row) if i and _is_value(c) and header[i] not in SYMBOL]
    has_ids = header[0] not in _COUNT_NAMES and not normalize_name(header[0]).startswith(
        ("tpm", "fpkm")
    )
    return Layout(tool, header, line_number, columns, ids) if columns and has_ids else None


def _is_value(cell: str) -> bool:
    return is_number(cell) or cell in ("NA", "NaN", "nan")


def _is_gene_row(cells: list[str]) -> bool:
    """Check the id too: a header may have a numeric sample id, and a gene a non-numeric value."""
    if cells[0].startswith("#") or cells[0] in _ID_COLUMN_NAMES:
        return False
    return any(map(_is_value, cells[1:])) or (" " not in cells[0] and score_gene_ids(cells[:1]) > 0)


def _find_header(preamble: list[list[str]], column_count: int) -> list[str]:
    """Return a known tool's header, else the last ``preamble`` row; empty if its width differs."""
    header = next((row for row in preamble if _detect_tool(row)), preamble[-1] if preamble else [])
    if len(header) == column_count - 1 > 0 and not header[0].startswith("#"):
        return ["", *header]  # R omits the header cell of the row names.
    return [header[0].lstrip("# "), *header[1:]] if len(header) == column_count else []


def _is_htseq(rows: list[list[str]]) -> bool:
    """Return whether every row is an id, an optional symbol and a number."""
    width = len(rows[0])
    is_valid_width = width == 2 or (width == 3 and not is_number(rows[0][1]))
    return is_valid_width and all(len(cells) == width and _is_value(cells[-1]) for cells in rows)


def _detect_tool(header: list[str]) -> str | None:
    if header[:-1] == _FEATURECOUNTS_COLUMNS:
        return "featureCounts"
    # A long-format table of many samples can also have a tool's column names.
    if any("sample" in name.casefold() for name in header):
        return None
    names = set(map(normalize_name, header))
    tools = (
        tool
        for tool, required in _TOOL_COLUMNS.items()
        if names >= set(map(normalize_name, required))
    )
    return next(tools, None)

"""Construction of a sample sheet from a parsed table or a DataFrame."""

import re

import attrs
import pandas as pd

from fuzzyplug.io.parsing import vocabulary
from fuzzyplug.io.parsing.cells import split_cells
from fuzzyplug.io.parsing.ids import normalize_id, strip_common_affixes
from fuzzyplug.io.parsing.table import Table

_ROW_NUMBER = re.compile(r"0|[1-9]\d*")


@attrs.define
class SampleSheet:
    """Sample metadata as strings, before the column of sample ids has been identified."""

    metadata: pd.DataFrame
    by_position: bool = False
    label: str | None = None
    # The row above the header. It becomes the header if the parsed header is a sample's row.
    fallback_header: list[str] = attrs.Factory(list)
    notes: list[str] = attrs.Factory(list)

    def collect_candidate_ids(self) -> frozenset[str]:
        if self.by_position:
            return frozenset()
        columns = [(name, set(column)) for name, column in self.metadata.items()]
        max_distinct_count = max(len(values) for _, values in columns)
        candidates: set[str] = set()
        # With one row per sequencing lane, file names outnumber sample ids.
        for name, values in columns:
            if 2 * len(values) > max_distinct_count or score_id_column(name, [*values, ""]) > 0:
                keys = [normalize_id(value) for value in values if value]
                candidates.update(keys, strip_common_affixes(keys))
        return frozenset(candidates)


def convert_to_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert the cells and labels of ``frame`` to strings, with ``""`` for missing cells."""
    cells = frame.astype(object).where(frame.notna(), "").map(_format_cell).astype(object)
    cells = cells.set_axis(map(_format_cell, frame.index))
    return cells.set_axis(map(_format_cell, frame.columns), axis=1)


def _format_cell(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()


def build_sheet_from_frame(frame: pd.DataFrame) -> SampleSheet:
    """Build a sheet in which the index is a candidate id column, unless it only numbers rows."""
    metadata = convert_to_text(frame)
    if not isinstance(frame.index, pd.RangeIndex) or frame.shape[1] == 1:
        metadata.insert(0, str(frame.index.name or ""), metadata.index, allow_duplicates=True)
    return SampleSheet(metadata.reset_index(drop=True))


def build_sheet_from_table(table: Table) -> SampleSheet:
    if table.samples is None:
        header = split_cells(table.preamble[-1][1].lstrip("# ").rstrip()) if table.preamble else []
        return SampleSheet(table.to_frame(), fallback_header=header, notes=table.notes)
    if table.header:
        return build_sheet_from_frame(table.samples)
    return SampleSheet(table.samples, by_position=True, label=table.label, notes=table.notes)


def score_id_column(name: str, cells: list[str]) -> int:
    """Score a column as the sample id. Row numbers, even sorted or filtered, get -1."""
    if name in vocabulary.SERIAL and all(map(_ROW_NUMBER.fullmatch, cells)):
        return -1
    is_id_name = name in vocabulary.SAMPLE_ID or name in vocabulary.ANY_ID
    return ("sample" in name.casefold()) + is_id_name

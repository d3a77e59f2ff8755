"""Parse one qPCR export: the table with a row per well, and the settings around it."""

import re
from collections.abc import Iterable, Sequence

import attrs
import pandas as pd

from fuzzyplug.io.parsing.ids import make_unique
from fuzzyplug.io.parsing.numbers import is_missing
from fuzzyplug.io.parsing.vocabulary import NamePattern
from fuzzyplug.io.readers.instruments.export import (
    Row,
    find_column,
    find_header,
    find_line,
    get_cell,
)

# The names that Applied Biosystems, Bio-Rad, Roche and Fluidigm use, in order of preference.
WELL = NamePattern("well(position|id|number)?|pos(ition)?|chamberid|throughholeaddress")
SAMPLE = NamePattern("samplename"), NamePattern("(sampleinfo)?sample(id)?"), NamePattern("name")
TARGET = (
    NamePattern("(target|detector|gene)name|assayassayname"),
    NamePattern("target|detector|gene(symbol|id)?|assay(name)?|primers?"),
)
CT = (
    NamePattern("c[tqp\u0442](value)?|crt|throughholect"),
    NamePattern("(mean|avg)c[tqp]|c[tqp\u0442]mean"),
)
# StepOne and 7500 software write Ct with a Cyrillic te, which a wrong encoding changes.
_MISENCODED_CT = re.compile(r"C(\?|Ñ\u201a)")
_CT_KEYWORD = r"\bC(?:[tqp\u0442]|rt)(?![a-z])"
_MIN_COLUMN_COUNT = 3  # a well, a sample and a Ct; a setting is a key and a value
_SECTION = re.compile(r"\[[A-Z][\w ]+\]")
_SETTINGS_START = (
    r"[*#]? ?Block Type\b|SDS \d.*Results|\[(Results|Sample Setup|[A-Z][\w ]+ Data)\]\W*$"
)
_REFERENCE_SETTING = re.compile(r"Endogenous Controls?(?:\(s\))?\s*(?:[=:\t]\s*(.+)|$)", re.I)


@attrs.frozen
class Plate:
    """``wells`` holds text and is indexed by line number. It is None without a table of Ct."""

    wells: pd.DataFrame | None
    reference_genes: list[str]
    has_sections: bool


def find_signature(head: Sequence[str]) -> str | None:
    """Return the header of the wells, or of another table under an instrument's settings."""
    head = [_MISENCODED_CT.sub("Ct", line) for line in head]
    # In a matrix, CP is ceruloplasmin, CT a control sample, and Name and Position describe a gene.
    for keyword, required in (
        (_CT_KEYWORD, [SAMPLE[0] | SAMPLE[1], TARGET[0] | TARGET[1]]),
        (r"(?-i:\bC[tTqp]\b)", [SAMPLE[0] | SAMPLE[1]]),
        (r"(?-i:\bPos\b)", [SAMPLE[2]]),
    ):
        if header := find_header(head, keyword, WELL, *required, CT[0] | CT[1]):
            return header
    settings = find_line(head, _SETTINGS_START)
    return settings and (find_line(head, r"Well\W") or settings)


def parse_plate(rows: Iterable[Row]) -> Plate:
    """Collect the rows under each header that has a well, a sample and a Ct column.

    SDS repeats the header for each detector. Any other header, or a section, ends the table.
    """
    tables: list[tuple[list[str], dict[int, list[str]]]] = []
    well_index, references, has_sections = None, [], False
    for line_number, cells in rows:
        well = get_cell(cells, well_index)
        has_well = well_index is not None and (is_missing(well) or re.search(r"\d", well))
        # A setting is a key and a value, in either order if the columns were moved.
        text = "\t".join(filter(None, cells))
        match = _REFERENCE_SETTING.search(text)
        if match and not (has_well and text.count("\t") > 1):
            value = match[1] or text[: match.start()].strip()
            references += [value, *map(str.strip, re.split("[,;\t]", value))]
        elif has_well and len(cells) >= _MIN_COLUMN_COUNT:
            tables[-1][1][line_number] = cells
        elif _SECTION.fullmatch(cells[0]):
            well_index, has_sections = None, True
        elif len(cells) >= _MIN_COLUMN_COUNT and find_column(cells, *SAMPLE, WELL) is not None:
            cells = [_MISENCODED_CT.sub("Ct", cell) for cell in cells]
            is_results = all(find_column(cells, *names) is not None for names in (SAMPLE, CT))
            # If the well column was not exported, a Ct or its absence marks a row instead.
            well_index = find_column(cells, WELL, *CT) if is_results else None
            if well_index is not None:
                tables.append((cells, {}))
    frames = [
        pd.DataFrame(
            [(cells + [""] * len(header))[: len(header)] for cells in records.values()],
            list(records),
            make_unique(header),
            dtype=object,
        )
        for header, records in tables
        if header == tables[0][0]
    ]
    return Plate(pd.concat(frames) if frames else None, references, has_sections)

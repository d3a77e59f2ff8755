"""SomaScan ADAT: a header, rows of aptamer attributes, then one row per sample."""

from collections.abc import Iterator, Sequence
from itertools import dropwhile

import pandas as pd

from fuzzyplug.errors import DataError
from fuzzyplug.io.content import Content, Hints
from fuzzyplug.io.matrix.builder import read_matrix
from fuzzyplug.io.matrix.measures import interpret_measure
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.readers.instruments.export import (
    Export,
    Format,
    Row,
    drop_control_samples,
    find_line,
    get_cell,
    record_exclusion,
    record_scale,
    select_cells,
)
from fuzzyplug.io.symbols import find_symbols


def _find_signature(head: Sequence[str]) -> str | None:
    return find_line(head, r"\^HEADER")


def _read_adat(exports: list[Export], hints: Hints) -> Content:
    rows = dropwhile(lambda row: row[1][0] != "^TABLE_BEGIN", exports[0].iter_rows())
    aptamers, fields, offset = _read_attributes(rows)
    ids = aptamers["SeqId"]
    # SomaDataIO's preProcessAdat keeps this type. The others are hybridization and other controls.
    types = aptamers.get("Type", [])
    is_control = [get_cell(types, index) not in ("", "Protein") for index in range(len(ids))]
    kept = [i for i, name in enumerate(ids) if not is_control[i] or name in hints.gene_ids]
    indices = [*range(len(fields)), *(offset + index for index in kept)]
    lines = select_cells(rows, indices, offset + len(ids), offset + len(ids))
    table = Table([*fields, *(ids[index] for index in kept)], lines, exports[0].separator)
    table.samples_in, table.text_columns = "rows", [*range(len(fields))]
    table.id_column = fields.index("SampleId")
    content = read_matrix(table, hints)
    excluded_ids = sorted(set(ids) - set(table.header))
    record_exclusion(content, "aptamer", excluded_ids, "their Type is not Protein")
    drop_control_samples(content, hints)
    if symbols := aptamers.get("EntrezGeneSymbol"):
        column = [get_cell(symbols, index) for index in kept]
        content.symbols = find_symbols(pd.DataFrame({"symbol": column}, [ids[i] for i in kept]))
    scale = interpret_measure(content.expression.to_numpy(), "intensity", [])[1]
    record_scale(content, scale, "RFU")
    return content


def _read_attributes(rows: Iterator[Row]) -> tuple[dict[str, list[str]], list[str], int]:
    """Return the aptamer attributes by name, the sample fields, and the first value's index."""
    aptamers, offset = {}, 0
    for _, cells in rows:
        if not cells[0]:
            name_index = next(index for index, cell in enumerate([*cells, "end"]) if cell)
            aptamers[get_cell(cells, name_index)] = cells[name_index + 1 :]
            offset = offset or name_index + 1
        elif aptamers.get("SeqId") and "SampleId" in cells[: offset - 1]:
            return aptamers, cells[: offset - 1], offset
    raise DataError("it has no table with SeqId and SampleId. Export or copy it again.")


ADAT = Format("SomaScan ADAT", "adat", _find_signature, _read_adat, has_quoting=False)

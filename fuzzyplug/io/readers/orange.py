"""Orange's tables: a header of names, types and flags, in three rows or in one."""

import re
from collections.abc import Iterator
from itertools import islice, zip_longest

from fuzzyplug.io.parsing.cells import split_cells
from fuzzyplug.io.parsing.numbers import is_mostly_numeric
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.parsing.text import Line
from fuzzyplug.io.parsing.vocabulary import GENE_ID
from fuzzyplug.io.source import Source

# The second and third rows. A discrete type may also list its values.
_NUMERIC = ("c", "continuous")
_TYPES = {*_NUMERIC, "d", "discrete", "s", "string", "text", "t", "time"}
_FLAGS = re.compile(r"((class|meta|ignore|weight|[cmiw]|\S.*=.*)( |$))*")
# In one row, a name has a prefix of a flag and a type, either of them optional: C#TP53, mS#sample.
_PREFIXED_NAME = re.compile(r"(?:([cmiw][CDST]?|[CDST][cmiw]?)#)?(.*)", re.DOTALL)


def find_orange_table(source: Source) -> Table | None:
    return _find_three_row_header(source) or _find_one_row_header(source)


def _find_one_row_header(source: Source) -> Table | None:
    """Return None unless a name has both a flag and a type, or most names have a prefix."""
    if "#" not in source.top[0]:
        return None
    header, *rows = (split_cells(row) for _, row in source.first_rows)
    matches = [match.groups("") for match in map(_PREFIXED_NAME.match, header) if match]
    # C#1 and T#1 may be the ids of a control and a tumour.
    prefixes = [prefix for prefix, name in matches if prefix and not name[:1].isdigit()]
    if 2 * len(prefixes) <= len(header) and all(len(prefix) < 2 for prefix in prefixes):
        return None
    types, flags = [], []
    for index, (prefix, _) in enumerate(matches):
        is_numeric = is_mostly_numeric([row[index] for row in rows if index < len(row)])
        default_type = "c" if is_numeric else "d" if "c" in prefix else "s"
        types.append("".join(filter(str.isupper, prefix)).lower() or default_type)
        flags.append("".join(filter(str.islower, prefix)))
    return _build_table([name for _, name in matches], types, flags, islice(source.rows, 1, None))


def _find_three_row_header(source: Source) -> Table | None:
    """Return None if ``source`` has no row of types. The row of flags may be blank."""
    header, types, flags = ([*map(split_cells, source.top), [], []])[:3]
    numeric_count = sum(cell in _NUMERIC for cell in types)
    has_flags = all(map(_FLAGS.fullmatch, flags))
    is_typed = all(cell in _TYPES or not cell or " " in cell for cell in types)
    if (
        not is_typed
        or 2 * numeric_count <= len(types)
        or not (has_flags or source.path.suffix == ".tab")
    ):
        return None
    rows = islice(source.rows, 2 + has_flags, None)
    return _build_table(header, types, flags if has_flags else [], rows)


def _build_table(
    header: list[str], types: list[str], flags: list[str], rows: Iterator[Line]
) -> Table:
    table = Table(header, rows, samples_in="rows")
    table.text_columns = []
    columns = zip_longest(header, types, flags, fillvalue="")
    for index, (name, kind, flag) in enumerate(islice(columns, len(header))):
        roles = {word for word in flag.split()[:1] if "=" not in flag}
        if roles or kind not in _NUMERIC:
            table.text_columns.append(index)
        if roles & {"class", "c"} and kind not in _NUMERIC:
            table.label = name
        elif kind in ("s", "string") and table.id_column is None:
            table.id_column = index
    # Orange's bioinformatics add-on also writes tables with a row for each gene.
    if table.label is None and table.id_column is not None and header[table.id_column] in GENE_ID:
        table.samples_in = "columns"
    return table

"""Reader for GEO text formats: series matrix, DataSet (GDS) and platform (GPL) tables."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, compress, islice

import pandas as pd

from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.parsing import limits
from fuzzyplug.io.parsing.cells import split_cells
from fuzzyplug.io.parsing.ids import make_unique
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.parsing.text import Line
from fuzzyplug.io.source import Source

_TABLE_BEGIN = re.compile(r"!(series_matrix|dataset|platform)_table_begin", re.IGNORECASE)
_CHARACTERISTIC = re.compile(r"([^:]{1,80}):\s*(?!//)(.*)")


def claims(source: Source) -> bool:
    return source.starts_with(
        r"\^(database|dataset|platform|annotation|series)|!(series|sample)_\w"
    )


def read(source: Source) -> Table:
    rows = source.rows
    preamble: list[list[str]] = []
    cell_count = 0
    for _, row in rows:
        if begin_marker := _TABLE_BEGIN.match(row):
            break
        preamble.append(split_cells(row))
        cell_count += len(preamble[-1])
        limits.check_size(cell_count, limits.MAX_TEXT_CELL_COUNT, "text cells")
    else:
        raise DataError(
            "it is a GEO file with no table. Download it again if it is truncated; for a series, "
            "use the series matrix file."
        )
    body = _iterate_table_rows(rows)
    header = split_cells(next(body, (0, ""))[1].rstrip())
    table = Table(header, body, source.separator, samples_in="columns", id_column=0)
    if begin_marker[1].lower() == "platform":
        table.no_values_message = (
            "it is a probe annotation table, not an expression matrix. Pass it to "
            f"{argument('annotation')}, along with the series matrix."
        )
        return table
    is_series = begin_marker[1].lower() != "dataset"
    is_sample = [i > 0 and (is_series or name.startswith("GSM")) for i, name in enumerate(header)]
    table.text_columns = [index for index in range(len(header)) if not is_sample[index]]
    ids = list(compress(header, is_sample))
    table.samples = (_parse_sample_fields if is_series else _parse_subsets)(preamble, ids)
    first_rows = list(islice(body, 1))
    table.rows = chain(first_rows, body)
    if not first_rows:
        urls = [row[-1] for row in _select_fields(preamble, "!series_supplementary_file")]
        table.no_values_message = (
            f"it describes {len(ids):,} samples but contains no expression values. Download them "
            f"from the supplementary file{f' ({format_list(urls, 3)})' if urls else 's'} of the "
            f"series, and pass this file to {argument('samples')} for the labels."
        )
    return table


def _iterate_table_rows(rows: Iterator[Line]) -> Iterator[Line]:
    number = 0
    for number, row in rows:
        if row.startswith("!") and "_table_end" in row.lower():
            return
        yield number, row
    raise DataError(
        f"it is truncated: the table stops{f' at line {number:,}' if number else ''} without its "
        "end marker. Download it again."
    )


def _select_fields(preamble: list[list[str]], prefix: str) -> list[list[str]]:
    return [row for row in preamble if row[0].lower().startswith(prefix)]


def _parse_sample_fields(preamble: list[list[str]], ids: list[str]) -> pd.DataFrame:
    """Return one column per ``key: value`` characteristic, parsed per cell, then other fields."""
    characteristics: dict[str, dict[int, str]] = defaultdict(dict)
    canonical_keys: dict[str, str] = {}
    fields: list[tuple[str, dict[int, str]]] = []
    for name, *cells in _select_fields(preamble, "!sample_"):
        name = name[len("!sample_") :]
        values = {index: cell for index, cell in enumerate(cells[: len(ids)]) if cell}
        if name.startswith("characteristics"):
            for index, cell in list(values.items()):
                if match := _CHARACTERISTIC.fullmatch(cell):
                    key = match[1].strip() + ("_ch2" if name.endswith("ch2") else "")
                    column = characteristics[canonical_keys.setdefault(key.casefold(), key)]
                    column[index] = f"{column[index]}; {match[2]}" if index in column else match[2]
                    del values[index]
        if values and not name.startswith("contact_"):
            fields.append((name, values))
    columns = [*characteristics.items(), *fields]
    records = [[values.get(index, "") for _, values in columns] for index in range(len(ids))]
    return pd.DataFrame(records, ids, make_unique(name for name, _ in columns), dtype=object)


def _parse_subsets(preamble: list[list[str]], ids: list[str]) -> pd.DataFrame:
    """Return one column per subset type of a DataSet."""
    subsets: list[dict[str, str]] = []
    for row in preamble:
        key, _, value = (part.strip() for part in row[0].partition("="))
        if key.upper() == "^SUBSET":
            subsets.append(defaultdict(str))
        elif subsets:
            subsets[-1][key.lower()] = value
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for subset in subsets:
        members = re.findall(r"GSM\d+", subset["!subset_sample_id"])
        columns[subset["!subset_type"]] |= dict.fromkeys(members, subset["!subset_description"])
    return pd.DataFrame(columns, index=ids, dtype=object).fillna("")

"""Reader for Weka ARFF files, dense or sparse."""

import re
from collections.abc import Iterator
from itertools import chain

from fuzzyplug.errors import DataError
from fuzzyplug.io.parsing import limits
from fuzzyplug.io.parsing.cells import join_cells
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.parsing.text import Line
from fuzzyplug.io.source import Source

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# A quote character is a delimiter only at the start of a value, so 5'UTR needs no quoting.
_QUOTED_OR_COMMENT = re.compile(rf"""(?=['"%])((?<![^\s,{{])(?:{_QUOTED})|%.*)""")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-7]{1,3}|.)")
_CONTROL_ESCAPES = dict.fromkeys("tnrbf", " ")
_INSTANCE_WEIGHT = re.compile(r"\{\s*[\d.eE+-]+\s*\}")
_NUMERIC_TYPES = ("real", "numeric", "integer")


def claims(source: Source) -> bool:
    lines = (line.strip().lower() for line in source.head)
    first_line = next((line for line in lines if not line.startswith(("%", "#"))), None)
    if first_line is None:
        return any(line.lstrip().startswith("%") for line in source.head)
    return first_line.startswith("@relation")


def read(source: Source) -> Table:
    stripped_lines = ((number, line.strip()) for number, line in source.lines())
    lines = (line for line in stripped_lines if not line[1].startswith(("%", "#")))
    names, types = [], []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if attribute := _ATTRIBUTE.match(line):
            names.append(_unquote_value(attribute[1]))
            types.append(attribute[2])
            limits.check_size(len(names), limits.MAX_COLUMN_COUNT, "columns")
        elif not line.lower().startswith("@relation"):
            raise DataError(f"line {number:,} is neither an @attribute nor @data. Fix that line.")
    text_columns = [
        i for i, spec in enumerate(types) if not spec.lower().startswith(_NUMERIC_TYPES)
    ]
    nominal_names = [names[i] for i in text_columns if types[i].startswith("{")]
    label = next((name for name in names if name.lower() == "class"), [None, *nominal_names][-1])
    text_columns = sorted({*text_columns, *(i for i, name in enumerate(names) if name == label)})
    # A sparse row omits zeros and the first level of a nominal attribute.
    defaults = [_get_first_level(spec) if spec[0] == "{" else "0" for spec in types]
    table = Table(names, iter(()), ",", samples_in="rows", text_columns=text_columns, label=label)
    table.rows = _parse_rows(_limit_sparse_rows(lines, len(names)), defaults, table)
    return table


def _get_first_level(nominal_spec: str) -> str:
    return _convert_to_tsv(nominal_spec[1:]).split("\t")[0].removesuffix("}").strip()


def _unquote_value(value: str) -> str:
    def decode_escape(escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0] in "01234567":
            return chr(int(code, 8))
        return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROL_ESCAPES.get(code, code)

    if value[0] not in "'\"":
        return value
    # Java escapes a code point above U+FFFF as a surrogate pair; a UTF-16 round trip joins it.
    encoded = _ESCAPE.sub(decode_escape, value[1:-1]).encode("utf-16", "surrogatepass")
    return join_cells([encoded.decode("utf-16", "replace")])


def _convert_to_tsv(line: str, is_sparse: bool = False) -> str:
    """Return the values of ``line`` unquoted and tab-separated, without a trailing comment."""
    parts = _QUOTED_OR_COMMENT.split(line)
    if len(parts) > 1 and parts[-2].startswith("%"):
        del parts[-2:]
    parts[-1] = parts[-1].rstrip()
    unquoted_parts = parts[::2]
    if is_sparse or any("," in part for part in unquoted_parts):
        parts[::2] = [part.replace("\t", " ").replace(",", "\t") for part in unquoted_parts]
    else:
        parts[::2] = [re.sub(r"\s+", "\t", part) for part in unquoted_parts]
    parts[1::2] = map(_unquote_value, parts[1::2])
    return "".join(parts)


def _limit_sparse_rows(lines: Iterator[Line], column_count: int) -> Iterator[Line]:
    """Yield ``lines``, checking the dense size of all sparse rows before any is expanded."""
    for first_line in lines:
        if not first_line[1].startswith("{"):
            yield first_line
            continue
        buffer, text_size, value_count = [], 0, 0
        for line in chain([first_line], lines):
            buffer.append(line)
            text_size += len(line[1])
            value_count += column_count
            limits.check_size(value_count, limits.MAX_VALUE_COUNT, "values")
        if value_count > max(limits.MAX_UNCHECKED_BYTES, limits.MAX_COMPRESSION_RATIO * text_size):
            raise DataError(
                f"its sparse rows expand to {value_count:,} values, nearly all of which are zeros. "
                "Check that it contains expression values, or keep only the genes in use."
            )
        yield from buffer


def _parse_rows(lines: Iterator[Line], defaults: list[str], table: Table) -> Iterator[Line]:
    weighted_count = 0
    for number, line in lines:
        is_sparse = line.startswith("{")
        row = _convert_to_tsv(line, is_sparse)
        values, brace, weight = row.rpartition("{")
        may_have_weight = is_sparse or values.count("\t") >= len(defaults)
        if values and may_have_weight and _INSTANCE_WEIGHT.fullmatch(brace + weight):
            row, weighted_count = values.rstrip(" ").removesuffix("\t"), weighted_count + 1
        yield number, _expand_sparse_row(number, row.rstrip(), defaults) if is_sparse else row
    if weighted_count:
        table.notes.append(f"Ignored the weights of {weighted_count:,} sample(s).")


def _expand_sparse_row(line_number: int, row: str, defaults: list[str]) -> str:
    cells = defaults.copy()
    entries = [entry.strip().partition(" ") for entry in row[1:-1].split("\t") if entry.strip()]
    is_valid = all(i.isdecimal() and len(i) < 10 and int(i) < len(cells) for i, _, _ in entries)
    if not (is_valid and row.endswith("}")):
        raise DataError(f"line {line_number:,} is truncated or has an invalid index. Fix it.")
    for index, _, value in entries:
        cells[int(index)] = value
    return "\t".join(cells)

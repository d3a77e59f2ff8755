"""Reader for GenePattern CLS files: class labels, matched to another file's samples by position."""

import pandas as pd

from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.source import Source


def claims(source: Source) -> bool:
    has_counts = source.starts_with(r"\s*\d+\s+\d+\s+1\s*$")
    return source.starts_with(r"\s*#numeric\s*$") or (has_counts and len(source.top) > 1)


def read(source: Source) -> Table:
    if not claims(source):
        raise DataError("it has no CLS header. Check the format.")
    header, *lines = (row.strip() for _, row in source.rows)
    option = argument("samples")
    if header.startswith("#"):
        raise DataError(f"it is a continuous CLS file. Pass a categorical one to {option}.")
    sample_count, class_count, _ = map(int, header.split())
    names = [name for line in lines if line.startswith("#") for name in line[1:].split()]
    codes = [code for line in lines if not line.startswith("#") for code in line.split()]
    levels = list(dict.fromkeys(codes))
    if (
        len(codes) != sample_count
        or len(levels) > class_count
        or len(names) not in (0, class_count)
    ):
        raise DataError(
            f"line 1 declares {sample_count:,} samples in {class_count} classes, but there are "
            f"{len(codes):,} labels ({len(levels)} distinct) and {len(names)} class names. Fix it."
        )
    table = Table([], iter(()), label="class")
    table.no_values_message = (
        f"it is a CLS file of labels. Pass it to {option}, along with the matrix."
    )
    name_by_code = _map_codes_to_names(levels, names)
    if any(code != name for code, name in name_by_code.items()):
        pairs = format_list((f"{code} as {name}" for code, name in name_by_code.items()), 10)
        table.notes.append(f"Read the CLS labels {pairs}.")
        if list(name_by_code.values()) != names[: len(levels)]:
            table.notes.append("GSEA would name them in order of appearance: check the mapping.")
    table.samples = pd.DataFrame({"class": [name_by_code[code] for code in codes]}, dtype=object)
    return table


def _map_codes_to_names(codes: list[str], names: list[str]) -> dict[str, str]:
    """Interpret ``codes`` as class names, else as indices into ``names``, else in their order."""
    if not names or {code.casefold() for code in codes} <= {name.casefold() for name in names}:
        return {code: code for code in codes}
    for start in (0, 1):
        name_by_index = {str(index): name for index, name in enumerate(names, start)}
        if set(codes) <= set(name_by_index):
            return {code: name_by_index[code] for code in codes}
    return dict(zip(codes, names, strict=False))

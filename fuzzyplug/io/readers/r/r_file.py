"""Reader for R .rds and .RData files: select one matrix or data frame and convert it."""

import re
from collections.abc import Iterator

from fuzzyplug.errors import DataError, argument, format_list, format_suggestion
from fuzzyplug.io.content import Content
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.parsing.text import translate_read_errors
from fuzzyplug.io.readers.r import r_classes, r_content, r_values
from fuzzyplug.io.readers.r.r_content import RTable
from fuzzyplug.io.readers.r.r_values import RValue
from fuzzyplug.io.source import Source

# The assays that the R accessors counts() and exprs() return.
_DEFAULT_ASSAYS = ("counts", "exprs")
_MAX_LIST_DEPTH = 3


def claims(source: Source) -> bool:
    return bool(re.match(r_values.MAGIC, source.magic))


def read(source: Source) -> Content | Table:
    root, hints = r_values.load_file(source.path), source.hints
    with translate_read_errors():
        tables = list(_find_tables(root, "", RValue(), _MAX_LIST_DEPTH))
        if not tables:
            objects = [value for _, value in root.items()] if root.type_name == "LIST" else [root]
            classes = dict.fromkeys((value.classes or ["no class"])[0] for value in objects)
            raise DataError(
                "it contains no numeric matrix, data frame, ExpressionSet, SummarizedExperiment or "
                f"DGEList (found {format_list(classes)}). {r_values.SAVE_MATRIX_REMEDY}"
            )
        table, notes = _select_table(tables, source), []
        if len(tables) > 1:
            choices = format_list((candidate.name for candidate in tables), 10)
            notes.append(f"Read {table.name!r}; {argument('layer')} accepts: {choices}.")
        if r_classes.is_frame(table.value) and not table.experiment:
            if source.for_values:
                return r_content.convert_frame(table, hints, notes)
            return r_content.build_text_table(table.value)
        if hints.columns or hints.long:
            option = argument("columns" if hints.columns else "long")
            raise DataError(f"{option} applies only to a data frame, and this is not one. Omit it.")
        if table.experiment:
            return r_content.convert_assay(table, hints, notes)
        return r_content.convert_matrix(table, hints, notes)


def _find_tables(value: RValue, name: str, parent: RValue, max_depth: int) -> Iterator[RTable]:
    if experiment := r_classes.parse_experiment(value):
        for assay_name, assay in experiment.assays.items():
            yield RTable(f"{name}/{assay_name}".lstrip("/"), assay, value, experiment)
    elif r_classes.is_matrix(value) or r_classes.is_frame(value):
        yield RTable(name, value, parent)
    elif max_depth and value.type_name in ("VEC", "LIST"):
        for key, child in value.items():
            yield from _find_tables(child, f"{name}/{key}".lstrip("/"), value, max_depth - 1)


def _select_table(tables: list[RTable], source: Source) -> RTable:
    if requested := source.hints.layer or source.sheet:
        names = [table.name for table in tables]
        exact_matches = [table for table in tables if table.name == requested]
        tables = exact_matches or [t for t in tables if f"/{requested}/" in f"/{t.name}/"]
        if not tables:
            hint = format_suggestion(requested, names) if any(names) else "Its object is unnamed."
            raise DataError(f"it has no object {requested!r} for {argument('layer')}. {hint}")
    if source.for_values:
        tables = [table for table in tables if _is_expression(table)] or tables
    else:
        tables = [t for t in tables if t.experiment or not _is_expression(t)] or tables
    if tables[0].experiment and all(table.parent is tables[0].parent for table in tables):
        default_assays = [table for table in tables if table.base_name in _DEFAULT_ASSAYS]
        tables = default_assays or (tables if source.for_values else tables[:1])
    if len(tables) > 1:
        name, choices = tables[0].name, format_list((table.name for table in tables), 20)
        example = argument("layer", name) if source.for_values else f"{source.path.name}#{name}"
        raise DataError(f"it contains several tables ({choices}). Select one, as in {example}.")
    return tables[0]


def _is_expression(table: RTable) -> bool:
    """Return False for a mostly non-numeric data frame, which is sample or gene metadata."""
    if not r_classes.is_frame(table.value):
        return True
    is_numeric = [column.is_numeric for _, column in r_classes.get_columns(table.value)]
    return 2 * sum(is_numeric) > len(is_numeric) and sum(is_numeric) > 1

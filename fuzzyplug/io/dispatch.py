"""Reader selection. Built-in readers come first, so a plugin cannot change how a file is read."""

from collections.abc import Iterator
from contextlib import contextmanager

import attrs
import pandas as pd

from fuzzyplug.components import Reader
from fuzzyplug.data.resolution import Resolution
from fuzzyplug.errors import DataError, PluginError, argument, format_list, select_wording
from fuzzyplug.io.content import Content
from fuzzyplug.io.matrix.builder import read_matrix
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.sample_sheet.sheet import convert_to_text
from fuzzyplug.io.source import Source, is_workbook
from fuzzyplug.registry import BUILTIN_PROVIDER, Component, Registry

_GENERIC_READERS = ("table", "xlsx", "folder")  # their files have no signature


def read_source(source: Source, registry: Registry, name: str | None = None) -> Content | Table:
    """Run the reader ``name``, a built-in reader, or the plugin that claims ``source``.

    A Table is parsed as a matrix if ``source.for_values`` is set, and otherwise returned.
    """
    if name is not None:
        return _run_reader(registry.get("reader", name), source, declared_name=name)
    try:
        return _run_reader(_find_builtin_reader(source, registry), source)
    except DataError as builtin_error:
        return _run_reader(_find_plugin_reader(source, registry, builtin_error), source)


def _find_builtin_reader(source: Source, registry: Registry) -> Component:
    for reader in registry.components("reader"):
        if reader.provider == BUILTIN_PROVIDER and reader.load("claims")(source):
            return reader
    if source.path.is_dir():
        raise DataError("it is a directory that no reader recognises. Pass the path of a file.")
    remedy = select_wording(" Start from fuzzyplug.default_registry().", "")
    raise DataError(f"no reader recognises its format.{remedy}")


def _find_plugin_reader(source: Source, registry: Registry, builtin_error: DataError) -> Component:
    candidates, failures = [], []
    for reader in registry.components("reader"):
        try:
            with _wrap_plugin_errors(reader):
                if reader.provider != BUILTIN_PROVIDER and reader.load("claims")(source):
                    candidates.append(reader)
        except (DataError, PluginError) as error:
            failures.append(f"\nThe reader {reader.full_name!r} could not inspect it: {error}")
    if len(candidates) > 1:
        names = list(map(registry.name_of, candidates))
        raise DataError(
            f"several readers claim it ({format_list(names)}). Choose one, "
            f"as in {argument('format', names[0])}."
        )
    if not candidates:
        raise DataError("".join([str(builtin_error), *failures])) from builtin_error.__cause__
    return candidates[0]


def _run_reader(reader: Component, source: Source, declared_name: str = "") -> Content | Table:
    assert isinstance(reader.record, Reader)
    name = reader.record.name
    for option in ("layer", "columns", "long"):
        if getattr(source.hints, option) and option not in reader.record.options:
            raise DataError(f"the reader {name!r} does not use {argument(option)}. Omit it.")
    with _wrap_plugin_errors(reader):
        output = validate_output(reader.load()(source), source)
    if not source.for_values:
        return output
    content = read_matrix(output, source.hints) if isinstance(output, Table) else output
    others = [item for item in content.resolutions if item.fact != "format"]
    if declared_name:
        content.resolutions = [Resolution("format", declared_name, "declared", "format"), *others]
    elif others == content.resolutions and name not in _GENERIC_READERS:
        resolution = Resolution("format", name, "stated", "format", "its signature")
        content.resolutions = [resolution, *others]
    return content


def validate_output(output: object, source: Source) -> Content | Table:
    """Convert ids and metadata to strings and values to floats, and align the metadata rows."""
    if isinstance(output, Table):
        output.pad_short_rows |= is_workbook(source.path)
        output.notes += source.notes
        return output
    if not isinstance(output, Content) or not isinstance(output.expression, pd.DataFrame):
        raise TypeError("a reader must return a fuzzyplug.Content that holds a DataFrame")
    values, samples, ids = output.expression, output.samples, output.expression.index
    if len(samples) != len(ids) or (samples.index.is_unique and ids.isin(samples.index).all()):
        samples = samples.reindex(ids)
    values = pd.DataFrame(values.to_numpy(float), ids.map(str), values.columns.map(str), copy=False)
    symbols = None if output.symbols is None else pd.Series(output.symbols).rename(index=str)
    samples, notes = convert_to_text(samples).set_axis(values.index), list(output.notes)
    return attrs.evolve(output, expression=values, samples=samples, symbols=symbols, notes=notes)


@contextmanager
def _wrap_plugin_errors(reader: Component) -> Iterator[None]:
    """Convert an unexpected exception in a plugin's reader to a PluginError that names it."""
    try:
        yield
    except DataError, PluginError, MemoryError:
        raise
    except (Exception, SystemExit) as error:
        if reader.provider == BUILTIN_PROVIDER:
            raise
        raise PluginError(
            f"The reader {reader.full_name!r} failed ({type(error).__name__}: {error}). Check "
            f"the file, or fix {reader.provider}."
        ) from error

"""Loading of a path, a GEO accession or an object as a matrix, a sample sheet or symbols."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Any

import attrs
import pandas as pd

from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.content import Content, Hints
from fuzzyplug.io.dispatch import read_source
from fuzzyplug.io.matrix.builder import read_matrix
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.parsing.text import translate_read_errors
from fuzzyplug.io.readers.directory.reader import has_sample_files
from fuzzyplug.io.readers.h5ad import convert_anndata
from fuzzyplug.io.sample_sheet.sheet import (
    SampleSheet,
    build_sheet_from_frame,
    build_sheet_from_table,
)
from fuzzyplug.io.source import Source, is_workbook
from fuzzyplug.io.symbols import read_symbols
from fuzzyplug.registry import Registry

_ACCESSION = re.compile(r"(GSE|GDS)\d+(-GPL\d+)?|GPL\d+", re.IGNORECASE)


@attrs.frozen
class InputLoader:
    registry: Registry
    platform: str | None  # selects one platform of a multi-platform GEO series
    progress: bool

    def load_matrix(
        self, source: Any, hints: Hints, sheet: str | None, format: str | None, with_symbols: bool
    ) -> Content:
        if hasattr(source, "obs_names"):
            return convert_anndata(source, hints.layer)
        read_file = partial(self._read_file, hints=hints, sheet=sheet, format=format)
        if not _is_accession(source):
            return read_file(source)
        # Deferred, because requests is slow to import.
        from fuzzyplug.io.readers.geo.accession import read_accession

        return read_accession(
            str(source), self.platform, read_file, with_symbols=with_symbols, progress=self.progress
        )

    def load_sheet(self, source: object) -> SampleSheet:
        if isinstance(source, pd.DataFrame | pd.Series):
            return build_sheet_from_frame(pd.DataFrame(source))
        table = self._load_metadata(source, self.platform)
        if isinstance(table, Content):
            return build_sheet_from_frame(table.samples)
        if table.samples is None and table.samples_in:
            table.samples = read_matrix(table, Hints()).samples
        return build_sheet_from_table(table)

    def load_symbols(self, source: object, genes: pd.Index) -> pd.Series:
        return read_symbols(self._load_metadata(source, None), genes)

    def _load_metadata(self, source: object, platform: str | None) -> Content | Table:
        if _is_accession(source):
            from fuzzyplug.io.readers.geo.accession import fetch_geo_file

            source = fetch_geo_file(str(source), platform, self.progress)
        return read_source(_resolve_source(source), self.registry)

    def _read_file(
        self, source: object, hints: Hints, sheet: str | None, format: str | None
    ) -> Content:
        file = _resolve_source(source, hints)
        if sheet is not None and not is_workbook(file.path):
            raise DataError(f"it is not an .xlsx workbook. Omit {argument('sheet')}.")
        file.sheet = sheet or file.sheet
        content = read_source(file, self.registry, format)
        assert isinstance(content, Content)
        if self.platform and "platform_id" in content.samples:
            platforms = content.samples["platform_id"].unique()
            if self.platform.upper() not in platforms:
                option = argument("platform")
                raise DataError(f"its platform is {format_list(platforms)}. Omit {option}.")
        return content


def _is_accession(source: object) -> bool:
    """A file or a sample directory of that name takes precedence; a results directory does not."""
    if not isinstance(source, str | os.PathLike) or not _ACCESSION.fullmatch(str(source)):
        return False
    path = Path(source)
    return not (has_sample_files(path) if path.is_dir() else path.exists())


def _resolve_source(source: object, hints: Hints | None = None) -> Source:
    """Return the Source for a path, which may select a worksheet as in ``book.xlsx#sheet``."""
    if not isinstance(source, str | os.PathLike):
        raise DataError("it is not a path. For a matrix in memory, use fuzzyplug.Dataset.")
    name, sheet = os.fspath(source), None
    file_name, _, fragment = name.rpartition("#")
    if is_workbook(Path(file_name)) or file_name.lower().endswith((".rds", ".rda", ".rdata")):
        name, sheet = file_name, fragment
    with translate_read_errors():
        path = Path(name).expanduser() if name.startswith("~/") else Path(name)
        if not path.exists():
            raise DataError("there is no such file. Pass the path of a file or a directory.")
    return Source(path, hints, sheet)

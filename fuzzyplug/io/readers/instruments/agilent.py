"""Agilent Feature Extraction: one file per array, with a row per feature or per gene."""

from collections.abc import Sequence
from itertools import dropwhile

import numpy as np
import pandas as pd

from fuzzyplug.data.resolution import Resolution, ResolutionSource
from fuzzyplug.errors import DataError, argument, format_suggestion
from fuzzyplug.io.content import Content, Hints
from fuzzyplug.io.parsing.numbers import NumberParser
from fuzzyplug.io.parsing.vocabulary import NamePattern, normalize_name
from fuzzyplug.io.readers.directory.alignment import SampleColumn, build_content
from fuzzyplug.io.readers.directory.sample_names import build_sample_metadata
from fuzzyplug.io.readers.error_context import prefix_errors
from fuzzyplug.io.readers.instruments.export import (
    Export,
    Format,
    find_column,
    find_header,
    find_line,
    record_exclusion,
    record_scale,
    reject_option,
    select_cells,
)
from fuzzyplug.io.symbols import find_symbols

# In order of preference. A two-colour array measures the sample relative to a reference channel.
_VALUE_COLUMNS = ("LogRatio", "gProcessedSignal", "gTotalGeneSignal")
_ID_COLUMNS = NamePattern("probename"), NamePattern("systematicname"), NamePattern("genename")


def _find_features_signature(head: Sequence[str]) -> str | None:
    return find_line(head, r"(?-i:FEPARAMS)\b|FEATURES\W+FeatureNum")


def _find_gene_view_signature(head: Sequence[str]) -> str | None:
    required = NamePattern("controltype"), NamePattern("gtotalgenesignal")
    return find_header(head, "gTotalGeneSignal", *required)


def _read_files(exports: list[Export], hints: Hints) -> Content:
    reject_option(hints, "long", exports[0].format.name)
    columns: list[SampleColumn] = []
    files_by_measure = {}
    for export in exports:
        with prefix_errors(export.name if len(exports) > 1 else None):
            features, measure = _read_features(export, hints)
        is_control = ~features["control"].isin(["0", "false", ""])
        controls, features = features["id"][is_control], features[~is_control]
        genes = features["id"].to_numpy(object)
        if columns and np.array_equal(genes, columns[-1].genes):
            genes = columns[-1].genes  # shared, so that memory holds one copy of the ids
        columns.append(SampleColumn(export.name, genes, features["value"].to_numpy()))
        files_by_measure[measure] = export.name
    if len(files_by_measure) > 1:
        summary = " and ".join(f"{name} has {key}" for key, name in files_by_measure.items())
        raise DataError(
            f"it mixes one-colour and two-colour arrays: {summary}. Select one type of file with "
            f"{argument('layer')}."
        )
    names = [export.name for export in exports]
    content = build_content(columns, build_sample_metadata(names, [], hints), hints)
    content.notes.insert(0, f"Read {measure!r} from {len(names):,} per-sample file(s).")
    content.symbols = find_symbols(features.set_index("id")[["symbol"]])
    source: ResolutionSource = "declared" if hints.columns else "stated"
    content.resolutions.append(Resolution("value column", measure, source, "columns"))
    scale = "log" if measure == "LogRatio" else "intensity" if "Signal" in measure else None
    record_scale(content, scale, measure)
    record_exclusion(content, "probe", controls, "by ControlType")
    return content


def _read_features(export: Export, hints: Hints) -> tuple[pd.DataFrame, str]:
    """Return the id, control type, symbol and value of each row, and the value column's name."""
    rows = dropwhile(lambda row: "ControlType" not in row[1], export.iter_rows())
    header = next(rows, (0, []))[1]
    if (id_index := find_column(header, *_ID_COLUMNS)) is None:
        raise DataError(
            "it has no FEATURES table with ControlType and ProbeName. Export it again from "
            "Feature Extraction, as full or compact text."
        )
    requested = [",".join(hints.columns)] if hints.columns else _VALUE_COLUMNS
    index_by_name = {normalize_name(name): index for index, name in enumerate(header)}
    matches = [index_by_name[key] for key in map(normalize_name, requested) if key in index_by_name]
    if not matches:
        signals = [name for name in header if name.endswith(("Signal", "Ratio"))]
        raise DataError(
            f"it has no column {' or '.join(requested)}. Name one with {argument('columns')}. "
            f"{format_suggestion(requested[0], signals)}"
        )
    symbol_index = index_by_name.get("genename")
    indices = [id_index, header.index("ControlType"), symbol_index or id_index, matches[0]]
    lines = list(select_cells(rows, indices, len(header), len(header)))
    if not lines:
        raise DataError("it is truncated: it has no rows under its header. Copy it again.")
    cells = [line.split("\t") for _, line in lines]
    features = pd.DataFrame(cells, columns=["id", "control", "symbol", "value"], dtype=object)
    features["value"] = NumberParser(export.separator).parse_rows(
        features["value"].tolist(), [n for n, _ in lines], {matches[0]: header[matches[0]]}
    )
    if symbol_index is None:
        features["symbol"] = ""
    return features, header[matches[0]]


FEATURE_EXTRACTION = Format(
    "Agilent Feature Extraction",
    "agilent",
    _find_features_signature,
    _read_files,
    is_multi_file=True,
    has_quoting=False,
)
GENE_VIEW = Format("Agilent GeneView", "agilent", _find_gene_view_signature, _read_files, True)

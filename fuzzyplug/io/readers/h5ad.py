"""Reader for AnnData objects and .h5ad files."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fuzzyplug.errors import DataError, argument, format_suggestion
from fuzzyplug.io.content import Content
from fuzzyplug.io.parsing import limits
from fuzzyplug.io.parsing.text import translate_read_errors
from fuzzyplug.io.sample_sheet.sheet import convert_to_text
from fuzzyplug.io.source import Source
from fuzzyplug.io.symbols import find_symbols


def claims(source: Source) -> bool:
    return source.path.suffix.lower() == ".h5ad"


def read(source: Source) -> Content:
    return convert_anndata(_load_anndata(source.path), source.hints.layer)


def _load_anndata(path: Path) -> Any:
    try:
        import anndata
        import h5py  # type: ignore[import-untyped]
    except ImportError as error:
        raise DataError("reading it needs anndata: pip install 'fuzzyplug[anndata]'.") from error

    def check_size(_: str, item: Any) -> None:
        limits.check_size(
            math.prod(getattr(item, "shape", None) or ()), limits.MAX_VALUE_COUNT, "values"
        )

    # anndata warns about legacy encodings, which it still reads, and about duplicate ids.
    with translate_read_errors(), warnings.catch_warnings(action="ignore"):
        with h5py.File(path) as file:
            file.visititems(check_size)
        return anndata.read_h5ad(path)


def convert_anndata(data: Any, layer: str | None) -> Content:
    layers = [name for name in data.layers if name] + ["raw"] * (data.raw is not None)
    if layer is not None and layer not in layers:
        raise DataError(
            f"it has no layer {layer!r} for {argument('layer')}. {format_suggestion(layer, layers)}"
        )
    container = data.raw if layer == "raw" and layer not in data.layers else data
    values = container.X if layer is None or container is not data else data.layers[layer]
    if values is None:
        suggestion = format_suggestion("X", layers)
        raise DataError(f"it has no X. Select a layer with {argument('layer')}. {suggestion}")
    limits.check_size(math.prod(values.shape), limits.MAX_VALUE_COUNT, "values")
    if hasattr(values, "to_memory"):
        values = values.to_memory()
    values = (
        values.astype(float).toarray() if hasattr(values, "toarray") else np.array(values, float)
    )
    samples, genes = convert_to_text(data.obs), convert_to_text(container.var)
    expression = pd.DataFrame(values, samples.index, genes.index, copy=False)
    content = Content(expression, samples, find_symbols(genes))
    if layer is None and layers:
        content.notes.append(f"Read X; {argument('layer')} accepts: {', '.join(layers)}.")
    return content

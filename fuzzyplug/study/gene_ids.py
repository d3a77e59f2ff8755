"""Parse a setting that lists genes."""

from collections.abc import Hashable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fuzzyplug.data.dataset import Dataset
from fuzzyplug.errors import SettingError


def parse_gene_ids(source: Any) -> tuple[Hashable, ...] | None:
    """Accept ids, comma-separated text, a file that lists them, or a cohort's matrix."""
    if source is None:
        return None
    if isinstance(source, str) and not is_file_name(source):
        source = [name.strip() for name in source.split(",") if name.strip()]
    elif isinstance(source, str | PathLike):
        from fuzzyplug.io.gene_list import read_gene_list

        source = read_gene_list(Path(source))
    if isinstance(source, Dataset):
        source = [*source.expression.columns, *(() if source.symbols is None else source.symbols)]
    elif isinstance(source, pd.DataFrame):
        source = source.columns
    elif isinstance(source, set | frozenset):
        source = sorted(source, key=str)
    if np.ndim(ids := np.array(list(source) if np.iterable(source) else source, object)) != 1:
        raise SettingError(f"Give genes as a list of ids, a file or a Dataset, not {source!r}.")
    return tuple(dict.fromkeys(id.item() if isinstance(id, np.generic) else id for id in ids))


def is_file_name(text: str) -> bool:
    """Return whether ``text`` is an existing path, or has a file extension."""
    extensions = (".txt", ".tsv", ".csv", ".xlsx", ".gz")
    return "," not in text and (text.lower().endswith(extensions) or Path(text).exists())

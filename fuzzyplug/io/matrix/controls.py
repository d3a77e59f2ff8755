"""Identify controls, decoys and housekeeping genes from a file's gene metadata."""

import re

import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools
from fuzzyplug.errors import format_list
from fuzzyplug.io.content import Content
from fuzzyplug.io.parsing.vocabulary import CODE_CLASS, FLAG, NamePattern
from fuzzyplug.io.symbols import find_symbols

# NanoString control probes, proteomics decoys and contaminants, and Olink internal controls.
_CONTROL_IDS = re.compile(
    r"(?:POS|NEG)_[A-H](?:\(.*\))?$|(?:REV|CON)__|(?:Incubation|Amplification|Extension) control"
)
_CONTROL_CLASSES = r"positive|negative|spike|ligation|binding|purification"


def apply_gene_metadata(content: Content, metadata: pd.DataFrame) -> Content:
    """Drop controls, and set symbols and housekeeping genes. ``metadata`` has one row per gene."""
    is_control = np.array(list(map(_CONTROL_IDS.match, metadata.index.tolist())), bool)
    is_control |= match_rows(metadata, CODE_CLASS, _CONTROL_CLASSES)
    is_control |= match_rows(metadata, FLAG, r"(\+|-?1|true)$")
    if is_control.any() and not is_control.all():
        listing = format_list(metadata.index[is_control].unique())
        content.notes.append(f"Excluded {is_control.sum():,} control(s) or decoy(s): {listing}.")
        content.expression, metadata = content.expression.loc[:, ~is_control], metadata[~is_control]
    content.symbols = find_symbols(metadata)
    mask = match_rows(metadata, CODE_CLASS | NamePattern("task"), "housekeeping|endogenous control")
    content.housekeeping = list(metadata.index[mask].unique())
    return content


def match_rows(frame: pd.DataFrame, columns: NamePattern | list[int], pattern: str) -> Bools:
    """Mark the rows in which a cell of ``columns`` starts with ``pattern``, ignoring case."""
    mask = np.zeros(len(frame), dtype=bool)
    for name, cells in frame.items():
        if name in columns:
            mask |= cells.str.match(pattern, case=False).to_numpy(bool)
    return mask

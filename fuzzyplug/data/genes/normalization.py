"""Normalisation of gene ids that tools have reformatted, versioned or concatenated."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools

_PUNCTUATION = re.compile(r"[\W_]+")
# An Ensembl or RefSeq version, the ".0" of a number parsed as a float, or R's X before a digit.
_AFFIXED_ID = re.compile(r"^(?:(ens[a-z]*\d+|[nx][mr]\.\d+)\.\d+|x?(\d+)\.0|x(\d.*))$")
_PLACEHOLDER_KEY = re.compile(r"|x|nan?|n\.a|null|none|(na|unnamed|row|v)\.?\d+")
_MISSING_ID = re.compile(r"|NA|nan|None|<NA>|---|row\d+")  # `read` names a blank id row12
_ENSEMBL = r"ENS[A-Z]*\d{6,}(?:\.\d+)?"
_COMPOSITE_ID = re.compile(
    rf"({_ENSEMBL})[-_:. ]+(?!PAR_Y|\d+$)(.+)|(.+?)[-_:. ]+({_ENSEMBL})|(.+?) ?\((.+)\)",
    re.IGNORECASE,
)
_NUMBERED_KEY = re.compile(r"([a-z]*)\.?(\d+)")
_MIN_NUMBERED_FRACTION = 0.9
# NanoString appends a background correction factor to miRNA ids. It varies between lots.
_BACKGROUND_SUFFIX = re.compile(r"\|0(\.\d+)?$")
_PREFIX_BY_MONTH = {
    month: prefix
    for prefix, months in {
        "feb": "02 feb",
        "march": "03 mar mär mrz",
        "apr": "04 apr",
        "sept": "09 sep set",
        "oct": "10 oct okt",
        "nov": "11 nov",
        "dec": "12 dec dez dic",
    }.items()
    for month in months.split()
}
_MONTH = "|".join(filter(str.isalpha, _PREFIX_BY_MONTH))
# 2009-09-01 is excluded: it is SEPT1, or SEPT9 read as September 2009. #2 marks a duplicate.
_DATE = re.compile(
    rf"(?:x?(\d\d?)[-. ]+({_MONTH})(?:[-.]\d\d)?|({_MONTH})[-. ](\d\d)"
    r"|(?!20(?:0\d|1[0-5]).\d\d.01)20\d\d[-.](0[2349]|1[012])[-.](\d\d))(?:[#.]\d)?",
    re.IGNORECASE,
)


def normalize_gene_id(gene: object) -> str:
    """Return a key that ignores case, punctuation, version and type; empty for a placeholder."""
    text = _BACKGROUND_SUFFIX.sub("", str(gene).casefold())
    text = _PUNCTUATION.sub(".", text).strip(".")
    text = restore_date_symbol(text) or text
    if match := _AFFIXED_ID.match(text):
        text = match[match.lastindex or 0]
    return "" if _PLACEHOLDER_KEY.fullmatch(text) else text


def restore_date_symbol(gene: str) -> str | None:
    """Return the key of the symbol that a spreadsheet converted to the date ``gene``, or None.

    >>> [restore_date_symbol(gene) for gene in ("9-Sep", "Mar-05", "2023-09-02", "SEPT9")]
    ['sept9', 'march5', 'sept2', None]
    """
    if gene.isalnum() or not (match := _DATE.fullmatch(gene)):
        return None
    first, second = (part.casefold() for part in match.groups() if part)
    month, day = (first, second) if second.isdigit() else (second, first)
    return f"{_PREFIX_BY_MONTH[month]}{int(day)}"


def is_unnamed(gene: object) -> bool:
    return bool(_MISSING_ID.fullmatch(str(gene)))


def get_unnamed_mask(ids: pd.Index) -> Bools:
    """Flag the missing ids, which cannot be matched and so must not enter a panel.

    If all ids are missing, genes are identified by position and none is flagged.
    """
    if ids.dtype.kind in "iu":
        return np.zeros(len(ids), dtype=bool)
    mask = np.array(list(map(is_unnamed, ids.tolist())), dtype=bool)
    return np.zeros_like(mask) if mask.all() else mask


def split_composite_id(gene: object) -> list[str]:
    """Return the keys in ``TP53|7157``, ``TP53 (7157)`` or ``ENSG00000141510_TP53``, else none."""
    text = _BACKGROUND_SUFFIX.sub("", str(gene))
    if "|" in text:
        parts = text.split("|")
    elif match := _COMPOSITE_ID.fullmatch(text):
        parts = [part for part in match.groups() if part]
    else:
        return []
    return list(filter(None, map(normalize_gene_id, parts)))


def find_common_prefix(keys: Sequence[str]) -> str | None:
    """Return the prefix before the number in nearly all ``keys``: ``g`` for g7, g12, g31."""
    counts = Counter(match[1] for match in map(_NUMBERED_KEY.fullmatch, keys) if match)
    min_count = _MIN_NUMBERED_FRACTION * len(keys)
    return next((prefix for prefix, count in counts.items() if count >= min_count), None)


def are_positional(keys: Sequence[str]) -> bool:
    """Return whether ``keys`` are column numbers, such as 0, 1, 2 or f1, f2, f3."""
    if find_common_prefix(keys) is None:
        return False
    numbers = {int(match[2]) for match in map(_NUMBERED_KEY.fullmatch, keys) if match}
    return len(numbers) >= _MIN_NUMBERED_FRACTION * max(numbers)

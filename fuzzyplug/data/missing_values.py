"""Text that marks a missing value in sample metadata."""

import re
from collections.abc import Iterable

import pandas as pd

from fuzzyplug.data.label_normalization import normalize_label, strip_control_characters

MISSING_TOKENS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a", "#nv", "?", ".", "--", "missing"}
)
_DASHES = {"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"}
# Missing value markers of clinical forms, databases and spreadsheets.
_MISSING_MARKER = re.compile(
    r"'--|\[[a-z ]+\]|#[a-z/0]+[!?]|unk(nown)?|pending|tbd|undetermined|unspecified|no data"
    r"|not[ _](available|applicable|reported|known|done|evaluated|assessed|determined|specified)"
)
_GENOTYPE_TERM = re.compile(r"\b(wt|wild|mut|het|hom|ko\b|knock|flox)|\+/")


def is_missing_marker(cell: str) -> bool:
    """Return whether ``cell`` is blank or a marker such as ``NA``, ``'--`` or ``[Pending]``."""
    text = cell.strip().casefold()
    return text in MISSING_TOKENS or bool(_MISSING_MARKER.fullmatch(text))


def mask_missing(column: pd.Series, classes: Iterable[object] = ()) -> pd.Series:
    """Replace missing value markers with NaN, except those listed in ``classes``."""
    folded = {
        cell: strip_control_characters(cell).strip().casefold()
        for cell in set(column)
        if isinstance(cell, str)
    }
    texts = set(folded.values())
    markers = _DASHES | set(filter(is_missing_marker, texts))
    if any(text.endswith("+") for text in texts):
        markers -= _DASHES  # a negative stain
    if any(map(_GENOTYPE_TERM.search, texts if "null" in texts else ())):
        markers.remove("null")  # a null allele
    class_keys = set(map(normalize_label, classes))
    missing = [
        cell
        for cell, text in folded.items()
        if text in markers and not (text and normalize_label(cell) in class_keys)
    ]
    return column.mask(column.isin(missing))

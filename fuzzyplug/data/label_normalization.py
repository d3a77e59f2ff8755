"""Normalisation of spelling variants in class labels and patient ids."""

import re
import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from fuzzyplug.errors import format_list, remove_control_sequences

# Allele pairs, such as Tt or AaBb, are case-sensitive. II is a tumour stage.
GENOTYPE = re.compile(r"(?!ii$)(?:([a-z])/?\1){1,3}", re.IGNORECASE)
_INSIGNIFICANT_SPACE = re.compile(r"(?<!\d) | (?!\d)")
_TAB_OR_NEWLINE = re.compile(r"[\t-\r\u2028\u2029]+")


def strip_control_characters(value: Any) -> Any:
    """Return a string as one line without terminal control sequences; other types unchanged."""
    if not isinstance(value, str) or value.isprintable():
        return value
    return remove_control_sequences(_TAB_OR_NEWLINE.sub(" ", value))


def normalize_label(label: object) -> str:
    """Return a comparison key that ignores case, spaces and a trailing ``.`` or ``.0``."""
    text = " ".join(unicodedata.normalize("NFKC", strip_control_characters(str(label))).split())
    key = "".join(filter(str.isprintable, _INSIGNIFICANT_SPACE.sub("", text)))
    key = re.sub(r"^(-?\d+)\.0+$", r"\1", key).removesuffix(".")
    return key if GENOTYPE.fullmatch(key) else key.casefold()


def unify_spellings(column: pd.Series) -> pd.Series:
    """Replace each value with its most frequent spelling variant."""
    spelling_by_key: dict[str, Any] = {}
    # Ties are broken by the text, so that the result does not depend on the order of the samples.
    counts = sorted(Counter(column.dropna()).items(), key=lambda item: (-item[1], str(item[0])))
    canonical = {
        value: spelling_by_key.setdefault(normalize_label(value), value) for value, _ in counts
    }
    values = [canonical.get(value, np.nan) for value in column]
    return pd.Series(values, column.index, object, column.name)


def format_replacements(original: pd.Series, unified: pd.Series) -> str:
    """List the changes of `unify_spellings` as ``'old' as 'new'``; empty if there are none."""
    is_changed = original.notna() & (original != unified)
    replacements = dict(zip(original[is_changed], unified[is_changed], strict=True))
    return format_list(f"{old!r} as {new!r}" for old, new in replacements.items())

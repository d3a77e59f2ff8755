"""Cleaning of class labels and other categorical columns, shared by `read` and `Dataset`."""

from collections.abc import Sequence

import pandas as pd

from fuzzyplug.data.label_normalization import (
    GENOTYPE,
    format_replacements,
    normalize_label,
    unify_spellings,
)
from fuzzyplug.data.missing_values import MISSING_TOKENS, mask_missing
from fuzzyplug.errors import DataError, argument, format_list, format_suggestion


def clean_categories(
    column: pd.Series, notes: list[str], classes: Sequence[object] = ()
) -> pd.Series:
    """Mask the missing value markers that are not in ``classes``, and unify spellings.

    A column that needs no change, such as a numeric or boolean one, keeps its dtype.
    """
    if not any(isinstance(cell, str) for cell in column):
        return column
    cells = [cell.strip() if isinstance(cell, str) else cell for cell in column]
    masked = mask_missing(pd.Series(cells, column.index, object, column.name), classes)
    unified = unify_spellings(masked)
    if changes := format_replacements(masked, unified):
        count = (masked.notna() & (masked != unified)).sum()
        subject = "" if column.name is None else f" of {column.name!r}"
        notes.append(f"Unified the spelling of {count:,} value(s){subject}: {changes}.")
    return column if unified.dropna().tolist() == column.dropna().tolist() else unified


def clean_labels(raw: pd.Series, classes: Sequence[object], notes: list[str]) -> pd.Series:
    """Return the class of each sample. With ``classes``, all other samples are unlabelled."""
    labels = clean_categories(raw, notes, classes)
    names = labels.dropna().unique().tolist()
    masked = (str(cell).strip() for cell in raw[labels.isna()].dropna().unique())
    if markers := [
        text for text in masked if text.isalpha() or text.casefold() not in MISSING_TOKENS
    ]:
        subject = "the labels" if raw.name is None else repr(raw.name)
        notes.append(
            f"{format_list(map(repr, markers))} in {subject} was read as a missing value. If it "
            f"is a class, list it with the others: {argument('classes', [*names, markers[0]])}."
        )
    genotypes = [name for name in names if GENOTYPE.fullmatch(str(name))]
    if len({name.casefold() for name in genotypes}) < len(genotypes):
        notes.append(f"Read {format_list(genotypes)} as distinct, case-sensitive genotypes.")
    return _filter_classes(labels, classes, notes) if classes else labels


def _filter_classes(labels: pd.Series, classes: Sequence[object], notes: list[str]) -> pd.Series:
    option = argument("classes")
    class_by_key = {normalize_label(name): name for name in labels.dropna().unique()}
    for name in map(str, classes):
        if normalize_label(name) not in class_by_key:
            suggestion = format_suggestion(name, class_by_key.values())
            raise DataError(f"there is no class {name!r} for {option}. {suggestion}")
    is_selected = labels.isin([class_by_key[normalize_label(name)] for name in classes])
    if not len(excluded := labels[~is_selected].astype(object).value_counts()):
        return labels
    counts = format_list(f"{name} ({count})" for name, count in excluded.items())
    notes.append(f"{option} left {excluded.sum():,} sample(s) unlabelled: {counts}.")
    return labels.astype(object).where(is_selected)

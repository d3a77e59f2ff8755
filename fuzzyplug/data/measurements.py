"""Parsing of a metadata column of numbers, such as follow-up times or ages."""

import re
import unicodedata

import numpy as np
import pandas as pd

from fuzzyplug.data.missing_values import mask_missing
from fuzzyplug.errors import DataError, argument, format_list

_MEASUREMENT = re.compile(
    r"(?P<number>[-+]?(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?)\s*(?P<unit>%|[^\W\d_][^\d]*)?", re.I
)
_GROUP_SPACE = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))")
# A number in each notation, keyed by its decimal mark. The other mark separates thousands.
_NOTATIONS = {
    decimal: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}(\{thousands}\d{{3}})+)(\{decimal}\d*)?(e[-+]?\d+)?", re.I
    )
    for decimal, thousands in (".,", ",.")
}


def parse_measurements(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return the finite number in each cell, or NaN, and the unit that follows it, or ``""``."""
    if column.dtype.kind in "biuf":
        numbers = column.astype(float)
        return numbers.where(np.isfinite(numbers)), pd.Series("", column.index, object)
    texts = (
        _GROUP_SPACE.sub("", unicodedata.normalize("NFKC", str(cell)).strip()) for cell in column
    )
    matches = [_MEASUREMENT.fullmatch(text.replace("\N{MINUS SIGN}", "-")) for text in texts]
    texts_by_row = [match["number"] if match else "" for match in matches]
    number_by_text = _parse_numbers(set(texts_by_row) - {""}, column.name)
    numbers = pd.Series(list(map(number_by_text.get, texts_by_row)), column.index, float)
    units = [(match["unit"] or "").casefold() if match else "" for match in matches]
    numbers = numbers.where(np.isfinite(numbers)).rename(column.name)
    return numbers, pd.Series(units, column.index, object)


def _parse_numbers(texts: set[str], name: object) -> dict[str, float]:
    """Parse ``texts``. One that fits both notations, such as ``1,234``, follows the others."""
    point, comma = (set(filter(pattern.fullmatch, texts)) for pattern in _NOTATIONS.values())
    by_point = {text: float(text.replace(",", "")) for text in point}
    by_comma = {text: float(text.replace(".", "").replace(",", ".")) for text in comma}
    ambiguous = sorted(text for text in point & comma if by_point[text] != by_comma[text])
    if ambiguous and bool(point - comma) == bool(comma - point):
        # A separator that appears only from 1000 up, as in 987 and 1,204, may mark thousands. That
        # is accepted for a comma; a point is also what rounding to three decimals gives.
        hundreds = [text for text in texts if re.fullmatch(r"\d{3}", text)]
        is_grouped = hundreds and all(re.fullmatch(r"\d\d?\W\d+", text) for text in ambiguous)
        has_comma = ["," in text for text in ambiguous]
        if comma - point or not (all(has_comma) if is_grouped else not any(has_comma)):
            raise DataError(
                f"the separator in {ambiguous[0]!r}, in the column {name!r}, may mark decimals or "
                "thousands. Write the column with decimal points and no thousands separator."
            )
    return by_point | by_comma if comma - point else by_comma | by_point


def check_mostly_parsed(raw: pd.Series, parsed: pd.Series, kind: str, remedy: str) -> None:
    """Reject a column in which most of the non-missing cells are not of the expected ``kind``."""
    unparsed = raw[parsed.isna() & mask_missing(raw).notna()]
    if len(unparsed) > parsed.count():
        examples = format_list(map(repr, unparsed.astype(str).unique()), 3)
        raise DataError(f"the column {raw.name!r} has {examples}, which are not {kind}. {remedy}")


def describe_exclusions(mask: pd.Series, reason: str, raw: pd.Series | None = None) -> list[str]:
    """Return a note that counts and names the samples of ``mask``, with their ``raw`` cells."""
    names = mask.index[mask]
    items = names if raw is None else [f"{name} ({raw[name]})" for name in names]
    note = f"{len(names):,} sample(s) have no outcome, because {reason}: {format_list(items)}."
    return [note] if len(names) else []


def clean_target(raw: pd.Series, notes: list[str]) -> pd.Series:
    """Return a continuous outcome as floats, with NaN for each sample that has no valid value."""
    target, units = parse_measurements(raw)
    remedy = f"Pass a numeric column to {argument('target')}, or this one to {argument('label')}."
    check_mostly_parsed(raw, target, "numbers", remedy)
    if len({unit.removesuffix("s") for unit in units} - {""}) > 1:
        raise DataError(
            f"the column {raw.name!r} has several units ({format_list(sorted(set(units) - {''}))})."
            f" Convert it to one unit for {argument('target')}."
        )
    is_missing = mask_missing(raw).isna()
    notes += describe_exclusions(is_missing, f"{raw.name!r} is missing")
    notes += describe_exclusions(target.isna() & ~is_missing, f"{raw.name!r} is not a number", raw)
    return target

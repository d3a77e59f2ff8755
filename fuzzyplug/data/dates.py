"""Parsing of the date columns of a clinical table."""

import datetime
import re

import numpy as np
import pandas as pd

from fuzzyplug.errors import DataError, format_list

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_TIME_OF_DAY = re.compile(r"[t\s,]+\d{1,2}:\d\d.*")
_IGNORED_WORDS = re.compile(
    r"(?<=\d)(st|nd|rd|th)\b|\bof\b|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|[年月日]"
)
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d)([01]\d)([0-3]\d)")


def is_date(cell: object) -> bool:
    return not np.isnan([_parse_date(cell, order) for order in (True, False)]).all()


def parse_dates(cells: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return each date as a day number (NaN if it is none), and the order of day and month.

    All columns share one order: the one in which every date is valid. The order is ``""`` if no
    date depends on it.
    """
    day_first = cells.map(_parse_date, is_day_first=True).astype(float)
    month_first = cells.map(_parse_date, is_day_first=False).astype(float)
    if day_first.equals(month_first):
        return day_first, ""
    texts, columns = cells.to_numpy(), format_list(map(repr, cells.columns))
    only_day_first = texts[day_first.notna() & month_first.isna()]
    only_month_first = texts[month_first.notna() & day_first.isna()]
    remedy = "Write the dates as year-month-day, such as 2024-01-31."
    if len(only_day_first) and len(only_month_first):
        raise DataError(
            f"the dates in {columns} mix day-first ({only_day_first[0]!r}) and month-first "
            f"({only_month_first[0]!r}) order. {remedy}"
        )
    if not len(only_day_first) and not len(only_month_first):
        example = texts[day_first.notna() & (day_first != month_first)][0]
        raise DataError(
            f"the order of day and month in {columns} is ambiguous: {example!r} is valid in both "
            f"orders, and no date has a day above 12. {remedy}"
        )
    return (day_first, "day first") if len(only_day_first) else (month_first, "month first")


def _parse_date(cell: object, is_day_first: bool) -> float:
    """Return the ordinal of a date, or NaN. ``is_day_first`` applies only to ``01/02/2024``."""
    text = _IGNORED_WORDS.sub(" ", _TIME_OF_DAY.sub("", str(cell).strip().casefold()))
    compact = _COMPACT_DATE.fullmatch(text)
    fields = list(compact.groups()) if compact else re.findall(r"\d+|[^\W\d_]+", text)
    if len(fields) != 3:
        return np.nan
    if fields[0].isdecimal() and len(fields[0]) == 4:
        year, month, day = fields
    elif fields[1].isalpha() or (is_day_first and fields[0].isdecimal()):
        day, month, year = fields
    else:
        month, day, year = fields
    try:
        return datetime.date(_parse_year(year), _parse_month(month), int(day)).toordinal()
    except ValueError, OverflowError:
        return np.nan


def _parse_month(text: str) -> int:
    months = [
        number for number, name in enumerate(_MONTH_NAMES.split(), 1) if name.startswith(text)
    ]
    return months[0] if len(months) == 1 else int(text)


def _parse_year(text: str) -> int:
    """A two-digit year is the latest such year that is not in the future."""
    if len(text) not in (2, 4):
        raise ValueError(text)
    current_year = datetime.date.today().year
    return int(text) if len(text) == 4 else current_year - (current_year - int(text)) % 100

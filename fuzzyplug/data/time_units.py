"""The units of follow-up times."""

import re

from fuzzyplug.data.event_coding import split_words
from fuzzyplug.errors import SettingError, argument, format_suggestion

DAYS_PER_UNIT = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
_UNIT_TERMS = {
    "days": re.compile(r"days|\bday\b|\bd$"),
    "weeks": re.compile(r"weeks|\b(week|wks?)\b|\bw$"),
    "months": re.compile(r"months|\b(month|mon?s?|mn?ths?)\b|\bm$"),
    "years": re.compile(r"years|\b(year|yrs?)\b|\by$"),
}
_HORIZON = re.compile(r"\d+ ?[a-z]+")  # in "os_5_year", the year is not the unit


def find_time_unit(text: object) -> str | None:
    """Return the only unit that a header or a cell's suffix states, as in ``OS_MONTHS``."""
    words = _HORIZON.sub("", split_words(text))
    units = [unit for unit, pattern in _UNIT_TERMS.items() if pattern.search(words)]
    return units[0] if len(units) == 1 else None


def normalize_time_unit(time_unit: str | None) -> str | None:
    """Return the key of `DAYS_PER_UNIT` for a declared ``time_unit``, such as ``"Month"``."""
    if time_unit is None:
        return None
    if (unit := f"{str(time_unit).casefold().removesuffix('s')}s") not in DAYS_PER_UNIT:
        suggestion = format_suggestion(time_unit, DAYS_PER_UNIT)
        raise SettingError(
            f"There is no unit {time_unit!r} for {argument('time_unit')}. {suggestion}"
        )
    return unit

"""Recognition of the time, event and measurement columns of a sample sheet."""

import re

import pandas as pd

from fuzzyplug.data.event_coding import interpret_codes, interpret_term, remove_legend, split_words
from fuzzyplug.data.follow_up import has_dates
from fuzzyplug.data.measurements import parse_measurements
from fuzzyplug.data.numeric_label import MAX_CODE_COUNT
from fuzzyplug.data.time_units import find_time_unit
from fuzzyplug.errors import DataError, argument, select_wording

# The first match is a column's endpoint, so "relapse-free survival" is not overall survival.
_ENDPOINTS = {
    "disease-specific": re.compile(r"\b(dss|css|bcss)|specific"),
    "disease-free": re.compile(r"\bdf[si]|disease ?free"),
    "relapse": re.compile(r"\b(rf[si]|ttr|bcr\b)|relaps|recur"),
    "progression": re.compile(r"\b(pf[si]|ttp)|progress"),
    "metastasis": re.compile(r"\b(d?mfs|drfs|tdm)|metasta"),
    "event-free": re.compile(r"\befs|event ?free"),
    "overall": re.compile(
        r"\bos(\b|time|stat|event|month|day)|death|dead|died|deceased|vital|alive"
    ),
}
_FOLLOW_UP = re.compile(r"follow|\bfu(\b|time)|last (contact|seen|known|visit)")
_GENERIC_TIME = re.compile(
    r"surv|event|^(t|tte|stime|(time ?)?(in )?(time|days|weeks|months|years))$"
)
_GENERIC_EVENT = re.compile(r"event|cens|cnsr|surv|^(e|delta|outcome|(fu ?|patient )?stat(us)?)$")
_ID_NAME = re.compile(r"\b(id|code|date|patient|sample|subject|row ?names?|batch)$")


def _find_endpoint(name: object) -> str | None:
    words = split_words(name)
    return next((key for key, pattern in _ENDPOINTS.items() if pattern.search(words)), None)


def is_measurement(column: pd.Series) -> bool:
    """Return whether ``column`` is numeric, with more distinct values than a set of codes has."""
    try:
        numbers, suffixes = parse_measurements(column)
    except DataError:  # numbers, in an ambiguous notation
        return True
    numbers = numbers[(suffixes == "") | suffixes.map(find_time_unit).notna()]
    return bool(numbers.nunique() > MAX_CODE_COUNT and 2 * numbers.count() > column.count())


def is_time_column(column: pd.Series) -> bool:
    """Return whether the name and the values of ``column`` are those of follow-up times."""
    words = split_words(column.name)
    is_named = _find_endpoint(words) or _FOLLOW_UP.search(words) or _GENERIC_TIME.search(words)
    if not is_named or re.search(r"\b(age|score|size|count|number)\b", words):
        return False
    return is_measurement(column) or has_dates(column)


def is_event_column(column: pd.Series) -> bool:
    """Return whether the name and the values of ``column`` are those of a survival status."""
    words, codes = split_words(remove_legend(column.name)), column.dropna().unique().tolist()
    if not (_find_endpoint(words) or _GENERIC_EVENT.search(words) or _FOLLOW_UP.search(words)):
        return False
    if not 2 <= len(codes) <= MAX_CODE_COUNT:
        return False
    are_digits = all(re.fullmatch(r"\d(\.0)?", str(code)) for code in codes)
    has_both_terms = {True, False} <= set(map(interpret_term, codes))
    return are_digits or has_both_terms or set(interpret_codes(codes)) == {True, False}


def find_time_columns(samples: pd.DataFrame, event: pd.Series) -> list[str]:
    """Return the time columns for ``event``: one, or an event time and a follow-up time."""
    endpoint = _find_endpoint(event.name)
    columns = [column for _, column in samples.items() if is_time_column(column)]
    follow_ups = [column for column in columns if _FOLLOW_UP.search(split_words(column.name))]
    matches = [column for column in columns if _find_endpoint(column.name) == endpoint]
    if endpoint is None:
        matches += [column for column in columns if _find_endpoint(column.name) == "overall"]
    elif not matches:
        matches = [column for column in columns if _find_endpoint(column.name) is None]
    if not matches:
        return []
    # Prefer durations to dates, and then the column that covers the most events.
    is_event = event.isin([code for code in event.dropna().unique() if interpret_codes([code])[0]])
    best = max(matches, key=lambda c: (not has_dates(c), c[is_event].count(), c.count()))
    is_uncovered = best.isna() & event.notna() & ~is_event
    if 2 * is_uncovered.sum() > (event.notna() & ~is_event).sum():
        partners = [c for c in follow_ups if has_dates(c) == has_dates(best)]
        partner = max(partners, key=lambda column: column[is_uncovered].count(), default=best)
        return list(dict.fromkeys([str(best.name), str(partner.name)]))
    return [str(best.name)]


def find_survival_columns(samples: pd.DataFrame) -> dict[str, list[str]]:
    """Return the time columns of each event column that has some."""
    events = [column for _, column in samples.items() if is_event_column(column)]
    return {str(e.name): times for e in events if (times := find_time_columns(samples, e))}


def format_survival_options(event: str, times: list[str], samples: pd.DataFrame) -> str:
    """Format the options that read a survival outcome, for the active interface."""
    options = [argument("time", times if len(times) > 1 else times[0]), argument("event", event)]
    if has_dates(samples[times[0]]):
        options.append(argument("start_date", "COLUMN"))
    return select_wording(", ", " ").join(options)


def find_target_columns(samples: pd.DataFrame) -> list[str]:
    """Return the columns of measurements, other than follow-up times, ids and row numbers."""
    has_survival = bool(find_survival_columns(samples))
    return [
        str(name)
        for name, column in samples.items()
        if not _ID_NAME.search(split_words(name)) and is_measurement(column)
        if not (has_survival and is_time_column(column))
    ]

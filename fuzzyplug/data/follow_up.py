"""Conversion of columns of durations or dates to follow-up times in one unit."""

import numpy as np
import pandas as pd

from fuzzyplug.data.dates import is_date, parse_dates
from fuzzyplug.data.measurements import check_mostly_parsed, parse_measurements
from fuzzyplug.data.resolution import Resolution
from fuzzyplug.data.time_units import DAYS_PER_UNIT, find_time_unit
from fuzzyplug.errors import DataError, argument, format_list


def parse_follow_up(
    columns: pd.DataFrame, start: pd.Series | None, declared_unit: str | None
) -> tuple[pd.DataFrame, str | None, list[Resolution]]:
    """Return the times in ``columns`` as floats, their unit, and the resolutions.

    With ``start``, the times are the differences from it. A column that states another unit than
    the first column is converted.
    """
    resolutions = []
    if start is not None and any(map(has_dates, [start, *(c for _, c in columns.items())])):
        days, order = _subtract_dates(columns, start)
        unit: str | None = declared_unit or "days"
        times, evidence = days / DAYS_PER_UNIT[unit or ""], "differences of dates"
        if order:
            reason, remedy = "a day above 12", "write the dates as YYYY-MM-DD"
            resolutions.append(Resolution("date order", order, "verified", "", reason, remedy))
    else:
        times, unit = _parse_durations(columns, start, declared_unit)
        evidence = f"the column {format_list(map(repr, columns.columns))}"
    if declared_unit:
        resolutions.append(Resolution("time unit", declared_unit, "declared", "time_unit"))
    elif unit:
        resolutions.append(Resolution("time unit", unit, "stated", "time_unit", evidence))
    return times, unit, resolutions


def has_dates(column: pd.Series) -> bool:
    """Return whether most of the distinct cells that contain a digit are dates."""
    cells = [cell for cell in column.dropna().unique() if any(map(str.isdigit, str(cell)))]
    return 2 * sum(map(is_date, cells)) > len(cells)


def _subtract_dates(columns: pd.DataFrame, start: pd.Series) -> tuple[pd.DataFrame, str]:
    cells = pd.concat([columns, start], axis=1).astype(object)
    days, order = parse_dates(cells)
    remedy = f"With {argument('start_date')}, both it and {argument('time')} must be dates."
    for index in range(cells.shape[1]):
        check_mostly_parsed(cells.iloc[:, index], days.iloc[:, index], "dates", remedy)
    return days.iloc[:, :-1].sub(days.iloc[:, -1], axis=0), order


def _parse_durations(
    columns: pd.DataFrame, start: pd.Series | None, declared_unit: str | None
) -> tuple[pd.DataFrame, str | None]:
    parsed, unit = [], declared_unit
    for column in [*(c for _, c in columns.items()), *([] if start is None else [start])]:
        numbers, units = _parse_duration_column(column, declared_unit)
        unit = unit or next(iter(units.dropna().mode()), None)
        if unit:
            numbers *= (units.map(DAYS_PER_UNIT).astype(float) / DAYS_PER_UNIT[unit]).fillna(1)
        parsed.append(numbers)
    origin = 0 if start is None else parsed.pop()
    return pd.concat([numbers - origin for numbers in parsed], axis=1), unit


def _parse_duration_column(
    column: pd.Series, declared_unit: str | None
) -> tuple[pd.Series, pd.Series]:
    """Return each cell's number, and its unit: its suffix, or else that of the whole column."""
    if column.dtype.kind == "m":
        return column.dt.total_seconds() / 86_400, pd.Series("days", column.index, object)
    if has_dates(column):
        raise DataError(
            f"the column {column.name!r} has dates, not durations. Name the column of the dates "
            f"at which follow-up starts with {argument('start_date')}."
        )
    numbers, suffixes = parse_measurements(column)
    units = suffixes.map({suffix: find_time_unit(suffix) for suffix in set(suffixes)}).astype(
        object
    )
    numbers = numbers.where((suffixes == "") | units.notna())
    remedy = f"Pass a column of follow-up times to {argument('time')}."
    check_mostly_parsed(column, numbers, "numbers", remedy)
    return numbers, units.where(
        units.notna(), declared_unit or find_time_unit(column.name) or np.nan
    )

"""Validation of a survival outcome, shared by `read` and `Dataset`."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.data.categories import clean_categories
from fuzzyplug.data.event_coding import interpret_codes, resolve_events
from fuzzyplug.data.follow_up import parse_follow_up
from fuzzyplug.data.measurements import describe_exclusions
from fuzzyplug.data.missing_values import mask_missing
from fuzzyplug.data.resolution import Resolution
from fuzzyplug.data.time_units import DAYS_PER_UNIT, normalize_time_unit
from fuzzyplug.errors import DataError, argument, format_list

__all__ = ["DAYS_PER_UNIT", "SurvivalColumns", "clean_survival"]

_SIGNIFICANCE_LEVEL = 0.001  # the rate at which times that are missing at random are rejected


@attrs.frozen(eq=False)
class SurvivalColumns:
    """Follow-up times and event indicators, both NaN for a sample without a valid outcome."""

    time: pd.Series
    event: pd.Series
    time_unit: str | None
    resolutions: list[Resolution]


def clean_survival(
    time_columns: pd.DataFrame,
    status: pd.Series,
    notes: list[str],
    *,
    event_values: Sequence[object] = (),
    start: pd.Series | None = None,
    time_unit: str | None = None,
) -> SurvivalColumns:
    """Parse and combine the columns of a clinical table; ``notes`` names the excluded samples."""
    status = clean_categories(status, [], event_values)
    event, coding = resolve_events(status, event_values, notes)
    times, unit, resolutions = parse_follow_up(time_columns, start, normalize_time_unit(time_unit))
    time, is_conflict = _combine_times(times, event, status, resolutions)
    _check_missing_times(time[~is_conflict], event[~is_conflict], times.columns)
    is_unparsed = times.isna() & time_columns.apply(mask_missing).notna()
    exclusions = [
        (event.isna(), f"{status.name!r} is missing", None),
        (is_conflict, f"they are censored but have an event time in {time.name!r}", None),
        (time < 0, "their time is negative", time.map("{:g}".format)),
        (
            time.isna() & is_unparsed.any(axis=1),
            "their time is not a number" if start is None else "a date is invalid or missing",
            time_columns.astype(object).where(is_unparsed).bfill(axis=1).iloc[:, 0],
        ),
        (time.isna(), "their time is missing", None),
    ]
    is_valid = pd.Series(True, time.index)
    for mask, reason, cells in exclusions:
        notes += describe_exclusions(mask & is_valid, reason, cells)
        is_valid &= ~mask
    return SurvivalColumns(
        time.where(is_valid), event.where(is_valid), unit, [coding, *resolutions]
    )


def _combine_times(
    times: pd.DataFrame, event: pd.Series, status: pd.Series, resolutions: list[Resolution]
) -> tuple[pd.Series, pd.Series]:
    """Return each sample's time, and a mask of the censored samples that have an event time.

    The event times are the column that is filled most for events and least for censored samples.
    A censored sample takes its latest time.
    """
    if times.shape[1] == 1:
        return times.iloc[:, 0], pd.Series(False, times.index)
    is_filled = times.notna()
    contrast = is_filled[event == 1].mean().fillna(0) - is_filled[event == 0].mean().fillna(0)
    event_time = times.iloc[:, contrast.argmax()]
    others = format_list(repr(name) for name in times if name != event_time.name)
    value = f"{event_time.name!r} for events; {others} for censored samples"
    resolutions.append(Resolution("time columns", value, "verified", "time", "the filled cells"))
    has_event_time = event_time > 0
    # A competing event, such as death from another cause, is censored at its own event time.
    codes = status.dropna().unique().tolist()
    censoring_codes = [
        code
        for code, meaning in zip(codes, interpret_codes(codes), strict=True)
        if (meaning is False and len(codes) == 2) or has_event_time[status == code].mean() <= 0.5
    ]
    is_conflict = (event == 0) & has_event_time & status.isin(censoring_codes)
    return event_time.where(event == 1, times.max(axis=1)), is_conflict


def _check_missing_times(time: pd.Series, event: pd.Series, names: pd.Index) -> None:
    """Reject times that are recorded for one status only: excluding the other biases the study."""
    # Rows: censored, event. Columns: time missing, time present.
    counts = np.array(
        [[time[event == code].isna().sum(), time[event == code].count()] for code in (0, 1)]
    )
    is_mostly_missing = counts[:, 0] > counts[:, 1]
    if is_mostly_missing.sum() != 1 or not counts[:, 1].any():
        return
    from scipy.stats import fisher_exact  # slow to import

    missing_count, present_count = counts[is_mostly_missing][0]
    is_unrecorded = missing_count > 1 and not present_count
    if is_unrecorded or fisher_exact(counts).pvalue < _SIGNIFICANCE_LEVEL:
        subject = "samples with an event" if is_mostly_missing[1] else "censored samples"
        raise DataError(
            f"{missing_count:,} of the {missing_count + present_count:,} {subject} have no time in "
            f"{format_list(map(repr, names))}, and excluding them would bias the study. Pass both "
            "the time of the event and the time of the last follow-up, as in "
            f"{argument('time', ['days_to_death', 'days_to_last_followup'])}."
        )

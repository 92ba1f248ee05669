"""The change notice: has a person's performance shifted beyond their own day-to-day variation?"""

from collections.abc import Iterator, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from wildpoint.analysis.changes.drift import Trend
from wildpoint.analysis.changes.equipment import mix_ratio, read_circumstances, what_coincides
from wildpoint.analysis.changes.series import Series, series_of
from wildpoint.analysis.changes.wording import worded
from wildpoint.analysis.judging import Analysis, AnalysisOptions
from wildpoint.analysis.measures.table import group_measures
from wildpoint.analysis.measures.valid_days import is_everyday, is_valid
from wildpoint.features.registry import columns_for_summaries
from wildpoint.io.scope import Data
from wildpoint.recordings.periods import UNDATED, period_of

_SLOPE = {f"slope_per_month{end}": "float64" for end in ("", "_low", "_high")}
_TRENDS = dict.fromkeys(["participant", "device", "measure", "unit"], "string")
_TRENDS |= {"first_day": "string", "last_day": "string", "n_days": "int64", "level": "float64"}
_TRENDS |= _SLOPE
_COLUMNS = {
    **dict.fromkeys(["participant", "device", "device_before", "measure"], "string"),
    **dict.fromkeys(["kind", "notice", "unit", "onset", "noticed", "until", "direction"], "string"),
    **dict.fromkeys(["change", "change_low", "change_high", "change_unfiltered"], "float64"),
    **dict.fromkeys(["before", "after", "day_to_day_sd"], "float64"),
    **_SLOPE,
    **dict.fromkeys(["share_dropped_before", "share_dropped_after"], "float64"),
    **dict.fromkeys(["n_days_before", "n_days_after"], "int64"),
    **dict.fromkeys(["device_changed", "display_changed", "settings_changed"], "boolean"),
    **dict.fromkeys(["coincides", "baseline_from"], "string"),
}
_AROUND_DAYS = 5  # measured days either side of an onset, whose equipment is compared


def changes(
    db: Data = None, *, trends: bool = False, **options: Unpack[AnalysisOptions]
) -> pd.DataFrame:
    """Find lasting shifts and slow drifts in a person's everyday pointing, and what coincides.

    A notice is a measurement, never a diagnosis, and the lack of one does not prove that nothing
    changed.

    Parameters
    ----------
    db, approach, model, participant, timezone
        What to read and how to judge it, as in `movements`.
    start, end
        No day after `end` is read. Days before `start` still serve as the baseline.
    min_movements, min_hours, plan
        The valid-day rule, as in `measure`.
    trends
        Return a row for each series that was tested, with its slope per month, whether or not that
        gave a notice.

    Returns
    -------
    A row per change. `attrs["checked"]` names the participants who were checked,
    `attrs["too_short"]` those with too few days, and `attrs["tested"]` the measures.

    Examples
    --------
    >>> wildpoint.changes("study.db", participant="P01")
    """
    analysis, first_day = Analysis(db, **options), None
    if not trends:
        first_day, analysis.start = analysis.start, None
    tables = []
    with analysis.open() as store:
        setups = read_circumstances(store, analysis.participants).setups
        for group in analysis.groups(columns_for_summaries() | {"sample_ms"}, store):
            daily = group_measures(analysis, group, "day")
            daily["valid"] = is_valid(daily, analysis.rule.days(group.found, analysis.timezone))
            if trends:
                tables.append(_trends_of(daily))
            else:
                tables.append(changes_of(daily, group.found.movements, setups, analysis.timezone))
            del group  # before the next is read
    if trends:
        table = pd.concat(tables).sort_values("participant", kind="stable", ignore_index=True)
        return analysis.stamped(table)
    table = analysis.stamped(joined_changes(tables))
    if first_day is None:
        return table
    dates = table["onset"].where(table["kind"] == "shift", table["until"])
    return table[dates >= str(first_day)].reset_index(drop=True)


def joined_changes(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join the `changes_of` several groups of participants."""
    table = pd.concat(tables).sort_values(["participant", "onset"], ignore_index=True)
    for name in ("checked", "too_short", "tested"):
        table.attrs[name] = sorted({one for part in tables for one in part.attrs[name]})
    return table


def changes_of(
    daily: pd.DataFrame, movements: pd.DataFrame, setups: pd.DataFrame, timezone: str
) -> pd.DataFrame:
    """Return the notices for some participants' measures by day, which say if they are `valid`.

    `movements` are all of theirs.
    """
    rows, checked, tested = [], set(), set()
    rows_of = movements.groupby("participant").indices
    for participant, days in _valid_days(daily).groupby("participant"):
        own = None
        for series, across_devices in series_of(days):
            checked.add(participant)
            tested.add(series.measure.name)
            for row, *near in _findings(series):
                was, now = (part["device"].mode()[0] for part in near)
                if across_devices and was == now:
                    continue  # that device's own series is the judge of this
                if own is None:
                    own = movements.take(np.asarray(rows_of[participant]))
                    own = own[own["context"] == "natural"]
                    own = own.assign(period=period_of(own, "day", timezone))
                before, after = (own.merge(part[["device", "period"]]) for part in near)
                # The adjustment for distance and size suits most people. It can be this far off.
                ratio = mix_ratio(before, after) if any(series.measure.exponents) else 1.0
                if row["before"] / ratio < row["after"] < row["before"] * ratio:
                    continue
                row |= {"participant": participant, "device": now, "device_before": was}
                row |= what_coincides(before, after, setups)
                rows.append(row | worded(series, row, other_targets=ratio > 1))
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
    table.attrs["checked"] = sorted(map(str, checked))
    table.attrs["too_short"] = sorted(set(daily["participant"]) - checked)
    table.attrs["tested"] = sorted(tested)
    return table


def _trends_of(daily: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each series that is tested, with the line through all of its days."""
    rows = []
    for participant, days in _valid_days(daily).groupby("participant"):
        for series in (one for one, across_devices in series_of(days) if not across_devices):
            line, dates = series.line(), series.days["period"]
            rows.append(
                {
                    "participant": participant,
                    "device": series.days["device"].iat[0],
                    "measure": series.measure.name,
                    "unit": series.measure.unit,
                    "first_day": dates.iat[0],
                    "last_day": dates.iat[-1],
                    "n_days": len(dates),
                    "level": series.in_units((line.start + line.end) / 2),
                    **_slope(series, line),
                }
            )
    return pd.DataFrame(rows, columns=list(_TRENDS)).astype(_TRENDS)


def _valid_days(daily: pd.DataFrame) -> pd.DataFrame:
    """Keep the valid days of everyday use that have a date."""
    return daily[daily["valid"] & is_everyday(daily) & (daily["period"] != UNDATED)]


def _findings(series: Series) -> Iterator[tuple[dict[str, Any], pd.DataFrame, pd.DataFrame]]:
    """Yield each shift and drift, with the earlier and later days whose equipment is compared."""
    shifts = series.shifts()
    for shift in shifts:
        before = series.days[shift.first : shift.onset]
        after = series.days[shift.onset : shift.stop]
        row: dict[str, Any] = {"kind": "shift", "day_to_day_sd": shift.day_sd}
        row |= _dated(series, shift.first, shift.onset, shift.noticed, shift.stop)
        row |= _sized(series, shift.before, shift.after, shift.margin)
        row |= _either_side(series, before, after)
        if series.is_standard_time:
            was, now = (np.log(one[f"{series.measure.name}_unfiltered"]) for one in (before, after))
            row["change_unfiltered"] = np.expm1(now.mean() - was.mean())
        yield row, before.tail(_AROUND_DAYS), after.head(_AROUND_DAYS)
    for first, noticed, stop, line in series.drifts(shifts):
        days = series.days[first:stop]
        before, after = days.head(len(days) // 3), days.tail(len(days) // 3)
        n_months = (line.end - line.start) / line.slope
        row = {"kind": "drift", "day_to_day_sd": line.day_sd, **_slope(series, line)}
        row |= _dated(series, first, first, noticed, stop) | _either_side(series, before, after)
        yield row | _sized(series, line.start, line.end, line.margin * n_months), before, after


def _dated(series: Series, first: int, onset: int, noticed: int, stop: int) -> dict[str, Any]:
    """Return the dates of these positions in the series."""
    places = {"baseline_from": first, "onset": onset, "noticed": noticed, "until": stop - 1}
    return {name: series.days["period"].iat[place] for name, place in places.items()}


def _sized(series: Series, before: float, after: float, margin: float) -> dict[str, float]:
    """Return two levels in the measure's unit, and their ratio unless the first is 0."""
    was, now = series.in_units(before), series.in_units(after)
    ends = sorted(series.in_units(after + side * margin) for side in (-1, 1))
    change, low, high = np.array([now, *ends]) / (was if was > 1e-9 else np.nan) - 1
    return {"before": was, "after": now, "change": change, "change_low": low, "change_high": high}


def _slope(series: Series, line: Trend) -> dict[str, float]:
    """Return the measure's change over the month in the line's middle, with its interval."""
    middle = (line.start + line.end) / 2
    slope, *ends = (
        series.in_units(middle + rise / 2) - series.in_units(middle - rise / 2)
        for rise in line.slope + np.array([0, -line.margin, line.margin])
    )
    return dict(zip(_SLOPE, (slope, *sorted(ends)), strict=True))


def _either_side(series: Series, before: pd.DataFrame, after: pd.DataFrame) -> dict[str, Any]:
    return {
        "measure": series.measure.name,
        "unit": series.measure.unit,
        "share_dropped_before": before["share_dropped"].mean(),
        "share_dropped_after": after["share_dropped"].mean(),
        "n_days_before": len(before),
        "n_days_after": len(after),
    }

"""Plots of the rows of `measure`: by person, by day and by hour."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.special import stdtrit

from wildpoint.classifier.personal import STANDARD_TIMES, WITH_TARGET
from wildpoint.errors import WildpointError
from wildpoint.features.registry import registered
from wildpoint.plots.style import ALERT, ALL, KEPT_COLOUR, labelled_axes, legend_above
from wildpoint.recordings.periods import UNDATED

MIN_PEOPLE_DRAWN = 3


def people(
    measures: pd.DataFrame, measure: str = WITH_TARGET.standard, *, ax: Axes | None = None
) -> Axes:
    """Plot each row's measure in rising order, with its interval and the unfiltered value."""
    ax = labelled_axes(ax, "People, lowest first", _title(measures, measure))
    rows = measures.dropna(subset=measure).sort_values(measure)
    rank = np.arange(1, len(rows) + 1)
    _draw_measure(ax, rank, rows, measure)
    ax.set_xlim(0.5 - len(rows) / 50, max(len(rows), 1) * 1.02 + 0.5)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    legend_above(ax)
    return ax


def over_days(
    days: pd.DataFrame,
    measure: str = WITH_TARGET.standard,
    changes: pd.DataFrame | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Plot one person's rows of `measure(by="day")`, and mark their rows of `changes`.

    Examples
    --------
    >>> days = wildpoint.measure("study.db", by="day", participant="P01")
    >>> changes = wildpoint.changes("study.db", participant="P01")
    >>> plots.over_days(days.query("context == 'natural'"), changes=changes)
    """
    days = _one_per_day(days)
    ax = labelled_axes(ax, "", _title(days, measure))
    _draw_measure(ax, _date_axis(ax, days["period"]), days, measure)
    notices = [] if changes is None else changes.to_dict("records")
    # Both standard times tell of the same thing, so each shows the other's notices.
    shown = STANDARD_TIMES if measure in STANDARD_TIMES else (measure,)
    for number, notice in enumerate(one for one in notices if one["measure"] in shown):
        first, onset, last = (np.datetime64(notice[k]) for k in ("baseline_from", "onset", "until"))
        label = "" if number else "change"
        edge = onset - np.timedelta64(12, "h")
        dates, levels = [first, last], np.array([notice["before"], notice["after"]])
        if notice["kind"] == "shift":
            ax.plot([edge, edge], [0, 1], "--", c=ALERT, transform=ax.get_xaxis_transform())
            dates, levels = [first, edge, edge, last], levels.repeat(2)
        if notice["measure"] == measure and notice["device"] == notice["device_before"]:
            ax.plot(np.array(dates), levels, c=ALERT, lw=1, label=label)
    legend_above(ax)
    return ax


def dropped_over_days(days: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot the share that the filter dropped, from one person's rows of `measure(by="day")`."""
    days = _one_per_day(days)
    ax = labelled_axes(ax, "", "Movements dropped")
    ax.plot(_date_axis(ax, days["period"]), days["share_dropped"], "o", color=ALERT, ms=3)
    ax.set_ylim(0, 1.03)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax


def by_hour(
    hours: pd.DataFrame, measure: str = WITH_TARGET.standard, *, ax: Axes | None = None
) -> Axes:
    """Plot rows of `measure(by="hour")` against the hour of the day."""
    ax = labelled_axes(ax, "", _title(hours, measure))
    starts = pd.to_datetime(hours["period"], format="%Y-%m-%dT%H:00", errors="coerce")
    if len(hours) and starts.isna().all():
        raise WildpointError('This plot needs dated hours. Take them from measure(by="hour").')
    _draw_measure(ax, starts.dt.hour.to_numpy(), hours, measure)
    _hour_axis(ax)
    legend_above(ax)
    return ax


def against_own_level(
    at: pd.Series, log_ratio: pd.Series, *, hours: bool = False, ax: Axes | None = None
) -> Axes:
    """Plot the mean over people, with its 95% interval, wherever there are at least three.

    `log_ratio` is the log of a measure over the person's own level, and `at` is the day of their
    log or, with `hours`, the hour of the day. Give one value for each person at each `at`.

    Examples
    --------
    >>> days = wildpoint.measure("study.db", by="study_day").query("context == 'natural'")
    >>> log_ms = np.log(days["standard_mt_ms"])
    >>> log_ratio = log_ms - log_ms.groupby(days["participant"]).transform("mean")
    >>> plots.against_own_level(days["period"].astype(int), log_ratio)
    """
    ax = labelled_axes(ax, "Day of each person's log", "Slower than own level")
    summary = log_ratio.groupby(at).agg(["mean", "sem", "count"])
    summary = summary[summary["count"] >= MIN_PEOPLE_DRAWN]
    mean, margin = summary["mean"], stdtrit(summary["count"] - 1, 0.975) * summary["sem"]
    ax.axhline(0, color=ALL, lw=0.8)
    middle, below, above = np.expm1([mean, mean - margin, mean + margin])
    _draw_intervals(ax, summary.index.to_numpy(), middle, below, above, "")
    low, high = ax.get_ylim()
    ax.set_ylim(min(low, -0.1), max(high, 0.1))  # or noise would fill the panel
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5]))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if hours:
        _hour_axis(ax)
    else:
        ax.set_xlim(left=0)
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return ax


def _title(rows: pd.DataFrame, measure: str) -> str:
    if measure not in rows:
        raise WildpointError(f"The table has no column {measure!r}. Name one that `measure` gave.")
    known = registered().get(measure)
    return f"{known.title} ({known.unit})" if known and known.unit else measure


def _one_per_day(days: pd.DataFrame) -> pd.DataFrame:
    dated = days[days["period"] != UNDATED]
    is_daily = len(dated) and dated["period"].str.fullmatch(r"\d+-\d+-\d+").all()
    if not is_daily or dated["period"].duplicated().any():
        raise WildpointError(
            'This plot needs one row for each day. Take them from measure(by="day"), for one '
            "participant, device and context."
        )
    return dated


def _draw_measure(ax: Axes, at: np.ndarray, rows: pd.DataFrame, measure: str) -> None:
    """Draw a measure with its interval and its unfiltered twin, if it has them."""
    names = [measure + end for end in ("", "_low", "_high", "_unfiltered")]
    value, low, high, unfiltered = rows.reindex(columns=names).to_numpy(np.float64).T
    is_filtered = names[-1] in rows
    size = _draw_intervals(ax, at, value, low, high, "deliberate" if is_filtered else "")
    if is_filtered:
        ax.plot(at, unfiltered, "x", color=ALL, ms=size, label="unfiltered")


def _draw_intervals(
    ax: Axes, at: np.ndarray, value: np.ndarray, low: np.ndarray, high: np.ndarray, label: str
) -> float:
    size = 4.0 if len(at) < 40 else 2.5
    ax.vlines(at, low, high, color=KEPT_COLOUR, lw=size / 3.5, alpha=0.55)
    ax.plot(at, value, "o", color=KEPT_COLOUR, ms=size, label=label)
    return size


def _hour_axis(ax: Axes) -> None:
    ax.set(xlim=(-0.7, 23.7), xticks=range(0, 24, 3), xlabel="Hour of day")


def _date_axis(ax: Axes, periods: pd.Series) -> np.ndarray:
    dates: np.ndarray = periods.to_numpy("datetime64[D]")
    first, n_days = dates.min(), int(np.ptp(dates).astype(int)) + 1
    margin = np.timedelta64(12 + n_days, "h")
    ax.set_xlim(first - margin, dates.max() + margin)
    ticks = first + np.arange(0, n_days, int(np.ceil(n_days / 4)))
    ax.set_xticks(ticks, pd.DatetimeIndex(ticks).strftime("%d %b" if n_days < 365 else "%Y-%m"))
    ax.set_xlabel(" to ".join(dict.fromkeys(str(date)[:4] for date in (first, dates.max()))))
    return dates

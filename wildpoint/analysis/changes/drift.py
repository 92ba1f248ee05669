"""Finding slow drift in a series of daily values, as someone watching day by day would."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from wildpoint.analysis.changes.shifts import FASTER_EXTRA_Z, Shift
from wildpoint.arrays import Floats

MONTH_DAYS = 30.0
MIN_SPAN_DAYS, MIN_MEASURED_DAYS = 42, 20
DRIFT_Z = 3.0  # from `python -m benchmarks.changes calibrate`

_MAX_SPAN_DAYS = 365
_SHIFT_COST = 10.0  # in daily variances: an onset is chosen to fit, which favours the shift
_CARRY_OVER = (0.25, 0.7)  # the least and the most correlation of neighbouring days allowed for


class Trend(NamedTuple):
    """A weighted least-squares line through daily values."""

    start: float  # on the first day
    end: float  # on the last
    slope: float  # per month
    error: float  # of the slope
    df: float
    squares: float  # the weighted sum of squared residuals
    day_sd: float

    @property
    def margin(self) -> float:
        """Half the 95% interval of the slope."""
        return float(stdtrit(self.df, 0.975)) * self.error


class Drift(NamedTuple):
    """Days `first:stop` follow `line`. All three are positions in the series."""

    first: int
    noticed: int
    stop: int
    line: Trend


def fit_line(day: Floats, values: Floats, errors: Floats) -> Trend:
    """Fit four or more days. The error allows for days that resemble their neighbours."""
    weights, n = 1 / errors**2, len(day)
    months = (day - day @ weights / weights.sum()) / MONTH_DAYS
    mean, spread = values @ weights / weights.sum(), months**2 @ weights
    slope = (months * values) @ weights / spread
    residuals = (values - mean - slope * months) / errors
    squares = residuals @ residuals
    carry_over = np.clip(residuals[1:] @ residuals[:-1] / max(squares, 1e-12), *_CARRY_OVER)
    error = np.sqrt(squares / (n - 2) / spread * (1 + carry_over) / (1 - carry_over))
    day_sd = np.sqrt(squares / (n - 2) * n / weights.sum())
    start, end = mean + slope * months[[0, -1]]
    return Trend(start, end, slope, error, n - 2, squares, day_sd)


def find_drifts(
    day: Floats,
    values: Floats,
    errors: Floats,
    shifts: Sequence[Shift],
    least: float,
    threshold_z: float = DRIFT_Z,
) -> list[Drift]:
    """Return the drifts that add up to `least` or more, and that no known shift explains better.

    Higher is worse. Whether a notice is given never depends on later days.
    """
    drifts, began, rises = [], 0, _rises_since_first_day(day, values, errors)
    for today in range(MIN_MEASURED_DAYS - 1, len(day)):
        first = max(began, int(day.searchsorted(day[today] - _MAX_SPAN_DAYS)))
        if today + 1 - first < MIN_MEASURED_DAYS or day[today] - day[first] < MIN_SPAN_DAYS:
            continue
        if first == 0 and abs(rises[today]) < 0.99 * least:  # as on most days, so spare the fit
            continue
        days = slice(first, today + 1)
        line = fit_line(day[days], values[days], errors[days])
        if abs(line.end - line.start) < least:
            continue
        least_z = threshold_z + FASTER_EXTRA_Z * (line.slope < 0)
        if abs(line.slope) < stdtrit(line.df, float(ndtr(least_z))) * line.error:
            continue
        onsets = [one.onset - first for one in shifts if first < one.onset and one.noticed <= today]
        allowance = _SHIFT_COST * len(onsets) * line.squares / line.df
        if _squares_about_levels(values[days], errors[days], onsets) + allowance > line.squares:
            began = int(day.searchsorted(day[first] + _MAX_SPAN_DAYS, "right"))
            days = slice(first, began)
            drifts.append(
                Drift(first, today, began, fit_line(day[days], values[days], errors[days]))
            )
    return drifts


def _rises_since_first_day(day: Floats, values: Floats, errors: Floats) -> Floats:
    """Return, for each day, how far the line through the days up to it rises in all."""
    x, y = day - day[:1], values - values[:1]
    n, sum_x, sum_y, sum_xx, sum_xy = np.cumsum([x**0, x, y, x * x, x * y] / errors**2, axis=1)
    with np.errstate(invalid="ignore"):  # one day has no line
        return np.asarray(x * (n * sum_xy - sum_x * sum_y) / (n * sum_xx - sum_x**2))


def _squares_about_levels(values: Floats, errors: Floats, onsets: list[int]) -> float:
    levels = zip(np.split(values, onsets), np.split(1 / errors**2, onsets), strict=True)
    return float(sum((own - np.average(own, weights=w)) ** 2 @ w for own, w in levels))

"""The daily series that notices watch, each on a scale on which its days vary evenly."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from wildpoint.analysis.changes.drift import DRIFT_Z, Drift, Trend, find_drifts, fit_line
from wildpoint.analysis.changes.shifts import (
    MIN_BEFORE,
    MIN_DAYS,
    SOUGHT,
    THRESHOLD_Z,
    Shift,
    find_shifts,
)
from wildpoint.analysis.measures.statistics import MIN_DELIBERATE
from wildpoint.arrays import Floats
from wildpoint.classifier.personal import STANDARD_TIMES
from wildpoint.features.measure import Measure
from wildpoint.features.registry import registered

TIME_WITH_TARGET, TIME_NO_TARGET = STANDARD_TIMES
# The standard time gets most of the allowance for false notices, and the other measures share the
# rest. From `python -m benchmarks.changes calibrate`.
OTHERS_EXTRA_Z = 0.8

_ENOUGH_TARGETS = 0.8
_LATELY_DAYS = 10
_DAY_SD_PER_NOTABLE = 0.25  # assumed until the person's own days say otherwise
_FULL_DAY_MOVEMENTS = 100  # with which a day's sampling error is about that large too

_UNFILTERED_TIME = Measure(
    f"{TIME_NO_TARGET}_unfiltered", "ms", "", label="Unfiltered time", notable=0.3
)
_DROPPED = Measure("share_dropped", "fraction", "", label="The dropped share", notable=0.2)


def watched() -> list[Measure]:
    """Return what is watched besides the standard time, each named as its column of `measure`."""
    chosen = [one for one in registered().values() if one.worse and one.name not in STANDARD_TIMES]
    # A symptom shows in the movements that the filter drops, too.
    unfiltered = [
        one._replace(name=f"{one.name}_unfiltered", label=one.title)
        if one.over == "deliberate"
        else one
        for one in chosen
        if one.notable or one.version
    ]
    of_filter = (_UNFILTERED_TIME, _DROPPED)
    return unfiltered + [
        one._replace(worse="higher", moved_by_distraction=True) for one in of_filter
    ]


def headline(measures: pd.DataFrame) -> str:
    """The standard time to lead with: that with targets, unless it would cost too many rows."""
    n_with, n_free = measures[TIME_WITH_TARGET].count(), measures[TIME_NO_TARGET].count()
    return TIME_WITH_TARGET if n_with and n_with >= _ENOUGH_TARGETS * n_free else TIME_NO_TARGET


class _Scaled(NamedTuple):
    values: Floats  # higher is worse
    errors: Floats
    sought: float


@dataclass
class Series:
    """Rows of the daily measures, one a day, in which `measure` is known."""

    days: pd.DataFrame
    measure: Measure

    @classmethod
    def of(cls, days: pd.DataFrame, measure: Measure) -> "Series":
        known = days[measure.name].notna() & (days["n_movements"] >= MIN_DELIBERATE)
        return cls(days[known].sort_values("period"), measure)

    @classmethod
    def of_standard_time(cls, days: pd.DataFrame) -> "Series":
        """With targets, unless that is often missing, or missing lately."""
        free = cls.of(days, registered()[TIME_NO_TARGET])
        if TIME_NO_TARGET in (headline(days), headline(free.days.tail(_LATELY_DAYS))):
            return free
        return cls.of(days, registered()[TIME_WITH_TARGET])

    @property
    def is_standard_time(self) -> bool:
        return self.measure.name in STANDARD_TIMES

    @property
    def day(self) -> Floats:
        return self.days["period"].to_numpy(str).astype("datetime64[D]").astype(np.float64)

    def shifts(self, threshold_z: float = THRESHOLD_Z) -> list[Shift]:
        values, errors, sought = self._scaled()
        return find_shifts(values, errors, threshold_z + self._extra_z, sought)

    def drifts(self, shifts: list[Shift], threshold_z: float = DRIFT_Z) -> list[Drift]:
        values, errors, sought = self._scaled()
        least = sought / 2 if self.is_standard_time else sought
        return find_drifts(self.day, values, errors, shifts, least, threshold_z + self._extra_z)

    def line(self) -> Trend:
        """Return the line through all the days."""
        return fit_line(self.day, *self._scaled()[:2])

    def in_units(self, scaled: float) -> float:
        """Turn a level on the series' own scale back into the measure's unit."""
        value = self._sign * scaled
        if not self.is_standard_time and not self.measure.notable:
            return value
        return float(np.exp(value)) if self._in_logs else max(value, 0.0) ** 2

    @property
    def _extra_z(self) -> float:
        return 0.0 if self.is_standard_time else OTHERS_EXTRA_Z

    @property
    def _in_logs(self) -> bool:
        return self.measure.unit == "ms" and self.measure.summary != "mean"

    @property
    def _sign(self) -> int:
        return -1 if self.measure.worse == "lower" else 1

    def _scaled(self) -> _Scaled:
        """Typical times go by their log. Other built-in measures can be 0, and go by their root."""
        name, sought = self.measure.name, self.measure.notable
        values = self.days[name].to_numpy(np.float64)
        if self.is_standard_time:
            errors = np.log(self.days[f"{name}_high"].to_numpy(np.float64) / values) / 1.96
            return _Scaled(np.log(values), errors, np.log1p(SOUGHT))
        if not sought:  # a user's measure, of which only its first days tell what is notable
            first = values[:MIN_BEFORE]
            sought = max(SOUGHT * abs(first.mean()), 2 * first.std(), 1e-9)
        elif self._in_logs:
            values = np.log(np.maximum(values, 1.0))
        else:
            values = np.sqrt(values)
        n = self.days["n_movements"].to_numpy(np.float64)
        errors = _DAY_SD_PER_NOTABLE * sought * np.sqrt(1 + _FULL_DAY_MOVEMENTS / n)
        return _Scaled(self._sign * values, errors, sought)


def series_of(days: pd.DataFrame) -> Iterator[tuple[Series, bool]]:
    """Yield each of a person's series that is long enough, and whether it runs across devices.

    Each device has a series for each measure. With several devices, the standard time on each
    day's main device is one more, in which a switch shows as a shift.
    """
    devices = [own for _, own in days.groupby("device") if len(own) >= MIN_DAYS]
    found = [(Series.of_standard_time(own), False) for own in devices]
    found += [(Series.of(own, measure), False) for own in devices for measure in watched()]
    if days["device"].nunique() > 1:
        main = days.sort_values("n_movements").drop_duplicates("period", keep="last")
        found.append((Series.of_standard_time(main), True))
    return (one for one in found if len(one[0].days) >= MIN_DAYS)

"""A column of times, as numbers in some unit or as dates, in milliseconds."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wildpoint.arrays import Floats
from wildpoint.io.tables.arrow import matches
from wildpoint.io.tables.cells import Table

if TYPE_CHECKING:
    import pandas as pd

UNITS_MS = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}

_DATE = (
    r"^\s*(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[./-]\d\d?[./-]\d{2,4})($|[T\s,])"
    r"|(?i)\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"  # only to say what is wrong
)
# This only cuts a cell in three. pandas reads the parts by formats, as its guesses can be wrong.
_PARTS = (
    r"^\s*(?P<day>[^\sT,]*)(?:(?:T|,?\s+)(?P<clock>\d\d?(?::[0-5]\d)+[^:]*?)\s*"
    r"(?P<zone>Z|UTC|GMT|[+-][01]\d(?::?\d\d)?)?)?\s*$"
)
_CLEAR_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y")
_CLOCKS = ("%H:%M:%S.%f", "%H:%M:%S", "%H:%M", "%I:%M:%S.%f%p", "%I:%M:%S%p", "%I:%M%p")
_FIRST_DAY_MS, _LAST_DAY_MS = 1.2623e11, 6.9741e12  # of 1974 and 2190
_ZONED = r"(?i):\d\d[^+-]*(Z|UTC|GMT|[+-][\d:]+)\s*$"
_OFFSET = r":\d\d[^+-]*[+-][0:]*[1-9][\d:]*\s*$"  # other than zero
_OVER_12 = r"(1[3-9]|[23]\d)[-/]"
_USE_ISO = "Write dates as 2024-03-15 08:30, with the year first."


class Dates(NamedTuple):
    t_ms: Floats  # since 1970 UTC
    offset_min: Floats  # of local time; NaN throughout if the column does not show it
    assumed_utc: bool


def in_ms(values: Floats, unit: str) -> Floats:
    """Convert times to ms, rounded to a microsecond so that 0.094 s is exactly 94 ms."""
    if unit == "ms":
        return values
    return np.round(np.clip(values, -1e30, 1e30) * UNITS_MS[unit], 3)


def offsets_min(t_ms: Floats, timezone: str) -> Floats:
    """Local time minus UTC at each time since 1970."""
    import pandas as pd

    utc = pd.DatetimeIndex((t_ms // 1000).astype("datetime64[s]"))
    wall = utc.tz_localize("UTC").tz_convert(timezone).tz_localize(None)
    return np.asarray((wall - utc).total_seconds() / 60)


def holds_dates(table: Table, name: str) -> bool:
    """Say whether a column's first cells look like dates, and not like numbers."""
    if pa.types.is_floating(table.cells[name].type):
        return False
    return bool(matches(table.only(np.arange(len(table)) < 10, [name]).text(name), _DATE).any())


def read_dates(table: Table, name: str, timezone: str | None) -> Dates:
    """Read a column of ISO 8601 dates, or of a spreadsheet's if day and month can be told apart.

    A time with no UTC offset is in `timezone`, or else UTC.
    """
    import pandas as pd

    parts = pc.extract_regex(pc.utf8_upper(table.text(name)), _PARTS)
    day, clock, zone = (pc.struct_field(parts, at).to_pandas().fillna("") for at in range(3))
    clock = clock.str.replace(",", ".").str.replace("[ \u202f]?([AP]M)", r"\1", regex=True)
    clock = "1970-01-01 " + clock.replace("", "0:00")
    clock_ms = _parse_ms(clock, [f"%Y-%m-%d {spelling}" for spelling in _CLOCKS])
    zone_ms = _parse_ms("1970-01-01 0:00" + zone.replace(["UTC", "GMT"], "Z"), ["ISO8601"])
    day_ms, offset_min = _day_ms(table, name, day), 0 - zone_ms / 60_000
    wall_ms = day_ms + clock_ms
    problem = f", which is no real date or is spelled in an unknown way. {_USE_ISO}"
    table.refuse(np.isnan(wall_ms + offset_min), name, problem)
    naive = np.asarray(zone == "")
    if timezone is not None and naive.any():
        wall = pd.DatetimeIndex((wall_ms[naive] // 1000).astype("datetime64[s]"))
        utc = wall.tz_localize(timezone, ambiguous="NaT", nonexistent="NaT").tz_convert(None)
        offset_min[naive] = (wall - utc).total_seconds() / 60
        problem = f", which the clocks of {timezone} skip or show twice. Add its UTC offset."
        table.refuse(np.isnan(offset_min), name, problem)
    elif naive.any() and table.anywhere(name, _ZONED):
        problem = ", with no UTC offset where other rows have one. Add it, or give --timezone."
        table.refuse(naive, name, problem)
    t_ms = ((day_ms - offset_min * 60_000) * 1000 + np.round(clock_ms * 1000)) / 1000
    # Z hides the local time.
    local = offset_min.any() or table.anywhere(name, _OFFSET)
    local = local or (timezone is not None and table.anywhere(name, r"\d", unless=_ZONED))
    shown_min = offset_min if local else np.full(len(table), np.nan)
    return Dates(t_ms, shown_min, timezone is None and bool(naive.all()))


def _day_ms(table: Table, name: str, day: "pd.Series") -> Floats:
    """Return midnight of each date, or NaN. The whole column must be day first or month first."""
    day_first = _parse_ms(day, [*_CLEAR_DAYS, "%d/%m/%Y", "%d-%m-%Y"])
    month_first = _parse_ms(day, [*_CLEAR_DAYS, "%m/%d/%Y", "%m-%d-%Y"])
    day_ms = np.fmax(day_first, month_first)
    problem = ", outside the years 1974 to 2190. Correct it, or give times as numbers."
    table.refuse((day_ms < _FIRST_DAY_MS) | (day_ms > _LAST_DAY_MS), name, problem)
    unclear = (day_first != month_first) & ~np.isnan(day_ms)
    if unclear.any() and table.anywhere(name, rf"^\s*{_OVER_12}"):
        problem = f", but other rows put the day first. {_USE_ISO}"
        table.refuse(unclear & np.isnan(day_first), name, problem)
        return day_first
    if unclear.any() and not table.anywhere(name, rf"^\s*\d\d?[-/]{_OVER_12}"):
        table.refuse(unclear, name, f", which may have the day or the month first. {_USE_ISO}")
    return month_first


def _parse_ms(texts: "pd.Series", formats: Iterable[str]) -> Floats:
    """Return milliseconds since 1970 UTC, by the first format that fits each text, or else NaN."""
    import pandas as pd

    codes, distinct = pd.factorize(texts)
    t_ms = np.full(len(distinct), np.nan)
    for spelling in formats:
        left = np.isnan(t_ms)
        times = pd.to_datetime(distinct[left], format=spelling, errors="coerce", utc=True)
        since_1970 = times.tz_convert(None).to_numpy() - np.datetime64(0, "s")
        t_ms[left] = since_1970 / np.timedelta64(1, "ms")
    return t_ms[codes]

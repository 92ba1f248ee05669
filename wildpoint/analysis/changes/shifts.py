"""Finding lasting shifts in a series of daily values, as someone watching day by day would."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from wildpoint.arrays import Floats, Ints

MIN_BEFORE, MIN_AFTER = 7, 3  # measured days
MIN_DAYS = MIN_BEFORE + MIN_AFTER
SOUGHT = 0.15  # the slowing that the test is most sensitive to
THRESHOLD_Z = 3.5  # from `python -m benchmarks.changes calibrate`
FASTER_EXTRA_Z = 1.0  # most of the allowance for false notices is spent on finding slowing early
SHORT_DAYS, SHORT_EXTRA_Z = 14, 0.5  # a shorter baseline may have been calm by chance

_LOG_SOUGHT = float(np.log1p(SOUGHT))
_MAX_BEFORE, _MAX_AFTER = 90, 21
_PRIOR_DAYS = 4  # for which the errors are taken at their word, which steadies the first weeks
_LASTING_SHARE = 0.4
_CARRY_OVER = 0.2  # assumed correlation of neighbouring days


class Shift(NamedTuple):
    """Days `first:onset` differ from days `onset:stop`. All four are positions in the series."""

    first: int
    onset: int
    noticed: int
    stop: int
    before: float
    after: float
    margin: float  # half the 95% interval of the difference
    day_sd: float


class _Splits(NamedTuple):
    """An entry for each way of splitting some days into an earlier and a later part."""

    before: Floats
    after: Floats
    error: Floats
    day_sd: Floats
    df: Ints

    def z(self, sought: float) -> Floats:
        """The root of twice the log likelihood ratio of a shift of `sought` or more, to none.

        Unlike a t-test, it ignores shifts under half that size, however steady the person.
        """
        size = np.abs(self.after - self.before)
        none, some = (
            np.log1p((miss / self.error) ** 2 / self.df)
            for miss in (size, np.maximum(sought - size, 0))
        )
        z: Floats = np.sqrt((self.df + 1) * np.maximum(none - some, 0))
        return z


def find_shifts(
    values: Floats, errors: Floats, threshold_z: float = THRESHOLD_Z, sought: float = _LOG_SOUGHT
) -> list[Shift]:
    """The shifts in `values`, whose `errors` include the usual variation between days.

    Higher is worse, and the test is most sensitive to a shift of `sought`.
    Each day, the latest days are compared with those before them, at every split. Whether a notice
    is given never depends on later days; its onset and size do, as these grow surer.
    """
    if not len(values) or np.ptp(values) < sought / 2:  # such as the tremor of most people
        return []
    weights = 1 / errors**2
    found: list[tuple[int, int, int]] = []
    while latest := _next_shift(values, weights, found, threshold_z, sought):
        found.append(latest)
    shifts = []
    for number, (first, onset, noticed) in enumerate(found):
        following = found[number + 1][1] if number + 1 < len(found) else len(values)
        stop = min(following, onset + _MAX_AFTER)
        split = _splits(values, weights, *np.array([first, onset, stop]))
        before, after, error, day_sd, df = map(float, split)
        margin = float(stdtrit(df, 0.975)) * error
        shifts.append(Shift(first, onset, noticed, stop, before, after, margin, day_sd))
    return shifts


def _next_shift(
    values: Floats,
    weights: Floats,
    found: list[tuple[int, int, int]],
    threshold_z: float,
    sought: float,
) -> tuple[int, int, int] | None:
    """Return `first`, `onset` and `noticed` of the first shift to be noticed after those found."""
    _, level_began, last_noticed = found[-1] if found else (0, 0, -1)
    # A row for each day of watching, and a column for each onset that is tried on that day.
    stops = np.arange(max(level_began + MIN_DAYS, last_noticed + 2), len(values) + 1)[:, None]
    firsts = np.maximum(level_began, stops - _MAX_BEFORE - _MAX_AFTER)
    onsets = np.maximum(stops + np.arange(-_MAX_AFTER, 1 - MIN_AFTER), firsts + MIN_BEFORE)
    splits = _splits(values, weights, firsts, onsets, stops)
    z = splits.z(sought)
    for row in np.flatnonzero(z.max(axis=1) >= threshold_z):
        best = row, z[row].argmax()
        first, onset, stop = int(firsts[row, 0]), int(onsets[best]), int(stops[row, 0])
        shift = splits.after[best] - splits.before[best]
        extra_z = FASTER_EXTRA_Z * (shift < 0) + SHORT_EXTRA_Z * (onset - first < SHORT_DAYS)
        # It must hold without its two most extreme days: a bad day or two is not a lasting shift.
        moved = np.sort((values[onset:stop] - splits.before[best]) * np.sign(shift))
        if z[best] >= threshold_z + extra_z and moved[:-2].mean() >= _LASTING_SHARE * abs(shift):
            return first, onset, stop - 1
    return None


def _splits(values: Floats, weights: Floats, first: Ints, onset: Ints, stop: Ints) -> _Splits:
    """Weighted two-sample t statistics, scaled by the person's own scatter within each part."""
    centred = values - values[0]
    sums = np.zeros((3, len(values) + 1))
    sums[:, 1:] = np.cumsum([weights, weights * centred, weights * centred**2], axis=1)
    total, summed, squares = sums[:, stop] - sums[:, first]
    early, early_sum, _ = sums[:, onset] - sums[:, first]
    n, late, mean = stop - first, total - early, summed / total
    moment = early_sum - mean * early
    spread = 1 / early + 1 / late
    df = n - 2 + _PRIOR_DAYS
    scale = (squares - mean * summed - moment**2 * spread + _PRIOR_DAYS) / df
    # Days that resemble their neighbours say less than as many independent ones.
    inflation = 1 + 2 * _CARRY_OVER / (1 - _CARRY_OVER) * (1 - 1 / (stop - onset))
    error, day_sd = np.sqrt(scale * spread * inflation), np.sqrt(scale * n / total)
    level = values[0] + mean
    return _Splits(level + moment / early, level - moment / late, error, day_sd, df)

"""The peaks and sign changes of each movement's speed, acceleration or jerk."""

import numpy as np

from wildpoint.arrays import Bools, Floats, Ints, Records, float_records
from wildpoint.compiled import compiled, helper
from wildpoint.features.filters import STEP_MS

_TIE = 1e-7  # heights this close are equal, and the earlier peak wins, whatever the rounding
_SEPARATING_DIP = 0.75  # of a peak's height
_FIELDS = ("n_peaks", "n_separate", "n_stops", "n_sign_changes", "first_ms", "last_ms", "max_ms")


def describe_peaks(signals: Floats, bounds: Ints, share: float, least: float) -> Records:
    """Count and time the peaks of each movement, whose samples lie between two `bounds`.

    The *floor* is the `share` of the movement's highest peak, and at least `least`. A peak's
    height and prominence must reach it. The first and last samples can be peaks, and the highest
    always counts.

    `n_separate` counts the peaks that a dip of a quarter of their height sets apart, and `n_stops`
    the falls below the floor between two peaks. A sign counts only beyond the floor.
    """
    found = float_records(len(bounds) - 1, _FIELDS)
    _describe_peaks(signals, bounds, share, least, found)
    return found


@compiled
def _describe_peaks(
    signals: Floats, bounds: Ints, share: float, least: float, found: Records
) -> None:
    for at in range(len(found)):
        signal, row = signals[bounds[at] : bounds[at + 1]], found[at]
        top = -np.inf
        for value in signal:
            top = max(top, value)
        floor, tied_with_top = max(share * abs(top), least), top - _TIE * abs(top)
        is_peak = _find_peaks(signal, min(floor, tied_with_top), floor)
        first = highest = -1
        last = sign = 0
        has_stopped = False
        for i in range(len(signal)):
            if abs(signal[i]) > floor:
                row["n_sign_changes"] += signal[i] * sign < 0
                sign = 1 if signal[i] > 0 else -1
            has_stopped |= signal[i] < floor
            if is_peak[i]:
                row["n_peaks"] += 1
                row["n_separate"] += _stands_alone(signal, is_peak, i, _SEPARATING_DIP * signal[i])
                row["n_stops"] += has_stopped and first >= 0
                first, last, has_stopped = i if first < 0 else first, i, False
                if highest < 0 and signal[i] >= tied_with_top:
                    highest = i
        row["first_ms"] = _time_ms(signal, first)
        row["last_ms"] = _time_ms(signal, last)
        row["max_ms"] = _time_ms(signal, highest)


@helper
def _find_peaks(signal: Floats, height: float, prominence: float) -> Bools:
    """Mark the local maxima that have at least this height and prominence."""
    last = len(signal) - 1
    is_maximum, is_peak = np.zeros(len(signal), np.bool_), np.zeros(len(signal), np.bool_)
    for i in range(len(signal)):
        rises = i == 0 or signal[i] > signal[i - 1]
        is_maximum[i] = signal[i] >= height and rises and (i == last or signal[i + 1] <= signal[i])
    for i in range(len(signal)):
        is_peak[i] = is_maximum[i] and _stands_alone(signal, is_maximum, i, signal[i] - prominence)
    return is_peak


@helper
def _stands_alone(signal: Floats, is_peak: Bools, at: int, base: float) -> bool:
    """Say whether the signal falls to `base` on both sides of a peak before any higher peak."""
    i = at - 1
    while i >= 0 and signal[i] > base:
        if is_peak[i] and signal[at] <= signal[i] + _TIE * abs(signal[i]):
            return False
        i -= 1
    i = at + 1
    while i < len(signal) and signal[i] > base:
        if is_peak[i] and signal[i] > signal[at] + _TIE * abs(signal[at]):
            return False
        i += 1
    return True


@helper
def _time_ms(signal: Floats, at: int) -> float:
    """Return the time of a peak, from a parabola through it and its neighbours."""
    if 0 < at < len(signal) - 1:
        bend = signal[at - 1] + signal[at + 1] - 2 * signal[at]
        if bend < 0:
            return float(STEP_MS * (at + (signal[at - 1] - signal[at + 1]) / (2 * bend)))
    return STEP_MS * at

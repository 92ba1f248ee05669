"""Position, speed, acceleration and jerk at 100 Hz (Gajos 2012, "Filtering Trajectories").

Each movement is turned onto its own task axis, and filtered as if the pointer had been still
before and after it.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from wildpoint.arrays import Bools, Floats, Ints, offsets
from wildpoint.compiled import compiled, helper
from wildpoint.features.filters import DERIVATIVE, SMOOTH_7, SMOOTH_30, STEP_MS, low_pass
from wildpoint.features.paths import Paths

_LONGEST_STEP_MS = 4096.0
_TAPS_AT_ONCE = 16


def _kernel(*filters: Floats) -> Floats:
    """Return the weights with which `_filter` does the same as these filters in a row."""
    weights = reduce(np.convolve, filters)[::-1]
    # Zeros fill up the last pass. Their number is odd, and `_filter` expects the spare one last.
    n_zeros = -len(weights) % _TAPS_AT_ONCE
    return np.pad(weights, (n_zeros // 2, n_zeros // 2 + 1))


_TO_POSITION = _kernel(SMOOTH_30, SMOOTH_7)
_TO_VELOCITY = _kernel(SMOOTH_30, DERIVATIVE)
_TO_SLOW_VELOCITY = _kernel(low_pass(2.5, 3.0, 30.0), np.array([0.5, 0, -0.5]))
_TO_TREMOR = _kernel(low_pass(8.0, 3.0, 40.0) - low_pass(3.0, 3.0, 40.0))
# These three are for the speed.
_TO_SMOOTH_SPEED = _kernel(SMOOTH_7)
_TO_ACCELERATION = _kernel(DERIVATIVE, SMOOTH_7)
_TO_JERK = _kernel(DERIVATIVE, DERIVATIVE, SMOOTH_7)
# How many samples the filters read on either side of a movement.
_SPEED_REACH = len(_TO_JERK) // 2
_POSITION_REACH = max(_SPEED_REACH + len(_TO_VELOCITY) // 2, len(_TO_TREMOR) // 2)


class Profiles(NamedTuple):
    """Signals in pixels and samples. Movement i is samples `bounds[i]:bounds[i + 1]` of each."""

    bounds: Ints
    # A value for each movement:
    mt_ms: Floats
    distance_px: Floats
    sample_ms: Floats  # the logger's median interval
    # Resampled only:
    along: Floats  # from the start towards the click
    across: Floats  # to the side of the task axis
    # Low-passed at 7 Hz:
    smooth_along: Floats
    smooth_across: Floats
    speed: Floats
    acceleration: Floats
    jerk: Floats
    # In other bands:
    slow_speed: Floats  # below 2.5 Hz, and so without tremor
    tremor: Floats  # `across`, from 3 to 8 Hz

    def spread(self, values: Floats) -> Floats:
        """Repeat each movement's value at each of its samples."""
        return values.repeat(np.diff(self.bounds))

    def total(self, values: Floats | Bools) -> Floats:
        """Sum the values of each movement's samples."""
        return np.add.reduceat(values.astype(np.float64, copy=False), self.bounds[:-1])


def samples_in(mt_ms: Floats) -> Ints:
    """Return enough samples to reach the click. The margin keeps rounding from adding one."""
    steps: Ints = np.ceil(mt_ms / STEP_MS - 1e-3).astype(np.int64)
    return np.maximum(steps, 1) + 1


def profiles_of(paths: Paths) -> Profiles:
    """Resample and filter the paths."""
    mt_ms = paths.mt_ms()
    bounds = offsets(samples_in(mt_ms))
    per_movement = bounds, mt_ms, paths.distance_px(), _median_steps_ms(paths)
    signals = np.empty((len(Profiles._fields) - len(per_movement), bounds[-1]))
    profiles = Profiles(*per_movement, *signals)
    _fill(profiles, paths.t_ms, paths.x, paths.y, paths.bounds)
    return profiles


def _median_steps_ms(paths: Paths) -> Floats:
    """Return the lower median of each movement's positive steps, from one sort of them all."""
    # Each movement's steps are raised by its own base, which keeps them together in the sort.
    base_ms = np.arange(len(paths)) * 2 * _LONGEST_STEP_MS
    ordered = np.minimum(paths.steps_ms(), _LONGEST_STEP_MS) + base_ms.repeat(paths.lengths)
    ordered.sort()
    median_ms: Floats = ordered[(ordered.searchsorted(base_ms, "right") + paths.last) // 2]
    return median_ms - base_ms


@compiled
def _fill(profiles: Profiles, t_ms: Floats, x: Floats, y: Floats, bounds: Ints) -> None:
    """Compute the signals of `profiles` from the paths' logged samples."""
    for at in range(len(bounds) - 1):
        start, stop = profiles.bounds[at], profiles.bounds[at + 1]
        n, logged = stop - start, slice(bounds[at], bounds[at + 1])
        along, across = _resampled(t_ms[logged], x[logged], y[logged], profiles.sample_ms[at], n)
        for i in range(n):
            profiles.along[start + i] = along[_POSITION_REACH + i]
            profiles.across[start + i] = across[_POSITION_REACH + i]
        _filter(along, _TO_POSITION, profiles.smooth_along[start:stop])
        _filter(across, _TO_POSITION, profiles.smooth_across[start:stop])
        # Smoothing must not move the ends, or a path could be shorter than its distance.
        profiles.smooth_along[start] = profiles.smooth_across[start] = 0.0
        profiles.smooth_along[stop - 1] = profiles.distance_px[at]
        profiles.smooth_across[stop - 1] = 0.0
        _filter(across, _TO_TREMOR, profiles.tremor[start:stop])
        _filter_speed(along, across, _TO_SLOW_VELOCITY, profiles.slow_speed[start:stop])
        speed = np.empty(n + 2 * _SPEED_REACH)
        _filter_speed(along, across, _TO_VELOCITY, speed)
        _filter(speed, _TO_SMOOTH_SPEED, profiles.speed[start:stop])
        _filter(speed, _TO_ACCELERATION, profiles.acceleration[start:stop])
        _filter(speed, _TO_JERK, profiles.jerk[start:stop])


@helper
def _resampled(
    t_ms: Floats, x: Floats, y: Floats, sample_ms: float, n: int
) -> tuple[Floats, Floats]:
    """Return `n` samples along and across the task axis, with a rest before and after them."""
    along, across = np.zeros(n + 2 * _POSITION_REACH), np.zeros(n + 2 * _POSITION_REACH)
    last = len(t_ms) - 1
    distance_px = math.hypot(x[last] - x[0], y[last] - y[0])
    cos, sin = (x[last] - x[0]) / distance_px, (y[last] - y[0]) / distance_px
    i = before = 0
    for after in range(1, last + 1):
        # Of the samples that share a time, the last is where the pointer then was.
        if after < last and t_ms[after + 1] == t_ms[after]:
            continue
        arrives_ms = t_ms[after] - t_ms[0]
        # Loggers are silent while the pointer rests, so a step takes at most two intervals.
        takes_ms = min(t_ms[after] - t_ms[before], 2 * sample_ms)
        while i < n and i * STEP_MS < arrives_ms:
            still_to_go = min((arrives_ms - i * STEP_MS) / takes_ms, 1.0)
            dx = x[after] - x[0] - still_to_go * (x[after] - x[before])
            dy = y[after] - y[0] - still_to_go * (y[after] - y[before])
            along[_POSITION_REACH + i] = dx * cos + dy * sin
            across[_POSITION_REACH + i] = dy * cos - dx * sin
            i += 1
        before = after
    for resting in range(_POSITION_REACH + i, len(along)):
        along[resting] = distance_px
    return along, across


@helper
def _filter(signal: Floats, weights: Floats, out: Floats) -> None:
    """Filter a signal with a `_kernel`, and write the middle of the result to `out`."""
    oldest = (len(signal) - len(out) - len(weights)) // 2 + 1
    for i in range(len(out)):
        out[i] = 0.0
    for first in range(0, len(weights), _TAPS_AT_ONCE):  # several taps in a pass are faster
        window, some = signal[oldest + first :], weights[first:]
        for i in range(len(out)):
            total = out[i]
            for tap in range(_TAPS_AT_ONCE):
                total += some[tap] * window[i + tap]
            out[i] = total


@helper
def _filter_speed(along: Floats, across: Floats, weights: Floats, out: Floats) -> None:
    """Do as `_filter` for both axes, with weights that give a velocity, and write its length."""
    sideways = np.empty(len(out))
    _filter(along, weights, out)
    _filter(across, weights, sideways)
    for i in range(len(out)):
        out[i] = math.sqrt(out[i] * out[i] + sideways[i] * sideways[i])

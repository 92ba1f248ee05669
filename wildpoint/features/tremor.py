"""Finding tremor in all of the pointer's motion, as a spectral peak that keeps its frequency.

Time is cut into windows. A window *has a peak* if one frequency stands well above those on both
sides of it. Voluntary strokes do that now and then, at any frequency. A period *has tremor* if many
of its windows have a peak at the same frequency.
"""

import math
from typing import NamedTuple

import numpy as np

from wildpoint.arrays import Bools, Floats, Ints, Records, indices_of
from wildpoint.compiled import compiled, helper

LOWEST_HZ, HIGHEST_HZ = 2.5, 12.0
SLOWEST_STEP_MS = 1000 / (2 * HIGHEST_HZ)
WINDOW_MS = 1280.0
LEAST_WINDOWS = 10  # with fewer, a period's tremor is unknown
LEAST_PEAKS = 5

_SAMPLE_MS = 20.0
_LEAST_MOVES = 4  # in a window that counts as active
_WAKING_MS = 16.0  # loggers are silent at rest, so a step after a silence began only this long ago
_BRISK_PX, _REST_MS = 1.5, 250.0  # the wait for a longer step, if not a rest, is the logger's own
_ROUNDING_PX = 0.15  # whole pixels alone make waves of this size
_LEAST_PX = 0.6
_CALM_PX = 10.0  # the most that a hovering pointer drifts in a window
_LEAST_CONTRAST, _LEAST_ON_EITHER_SIDE = 3.5, 1.5

_SAME_HZ = 0.75  # peaks this close to a frequency belong to it
_LEAST_SHARE = 0.03  # of the active windows
_LEAST_EXCESS = 3.0  # over the peaks in the bands on either side

_TIMES_MS = np.arange(-WINDOW_MS, 1.0, _SAMPLE_MS)
_N_STEPS = len(_TIMES_MS) - 1
_BIN_HZ = 500 / WINDOW_MS
_HZ: Floats = np.arange(1, 41, dtype=np.float64) * _BIN_HZ
_FIRST_BIN, _LAST_BIN = 5, 30  # 2.3 to 12.1 Hz
_FLANK_FROM, _FLANK_TO = 4, 7  # bins from a peak: past the taper's main lobe


def _tapered(wave: np.ufunc) -> Floats:
    """Return a row of a wave for each of `_HZ`, under a Hann taper and blind to a steady speed."""
    t_ms = _TIMES_MS[1:] - _SAMPLE_MS / 2
    taper = np.sin(np.pi * t_ms / WINDOW_MS) ** 2
    taper /= taper.sum()
    waves = wave(2 * np.pi * _HZ[:, None] * t_ms / 1000)
    return np.asarray(2 * taper * (waves - (taper * waves).sum(axis=1, keepdims=True)))


@helper
def _px_per_step(hz: float) -> float:
    """Return the amplitude of a wave over that of its steps from sample to sample."""
    return 1 / (2 * math.sin(math.pi * hz * _SAMPLE_MS / 1000))


_COSINES, _SINES = _tapered(np.cos), _tapered(np.sin)
_PX_PER_STEP = np.array([_px_per_step(hz) for hz in _HZ])


class Windows(NamedTuple):
    """The windows in which the pointer moved."""

    last: Ints  # the first event at or after the window's end
    coarse: Bools  # logged too slowly to carry `HIGHEST_HZ`
    calm: Bools  # with so little voluntary motion that any tremor would show
    peak_hz: Floats  # NaN without a peak
    peak_px: Floats


_WINDOW = np.dtype(list(zip(Windows._fields, ("i8", "?", "?", "f8", "f8"), strict=True)), True)


class Tremor(NamedTuple):
    amplitude_px: float
    frequency_hz: float
    share: float
    peaks: Ints  # those that belong to it


def find_windows(t_ms: Floats, x: Floats, y: Floats, after_ms: float) -> Windows:
    """Return the active windows that end after `after_ms` and by the last event.

    Windows lie on a fixed grid of the clock, so they are the same wherever a log is cut.
    """
    found = np.empty(len(t_ms) // _LEAST_MOVES, _WINDOW)
    found = found[: _find_windows(t_ms, x, y, after_ms, found)]
    return Windows(*(found[name] for name in Windows._fields))


@compiled
def _find_windows(t_ms: Floats, x: Floats, y: Floats, after_ms: float, found: Records) -> int:
    """Write the active windows to `found`, and return their number."""
    n_found, stop = 0, 1
    while stop < len(t_ms):
        # The events `first:stop` are those of one window. Count its steps of each kind.
        first, end_ms = stop, math.ceil(t_ms[stop] / WINDOW_MS) * WINDOW_MS
        n_moves, n_brisk, n_quick, quick_ms = 0, 0, 0, 0.0
        while stop == first or (stop < len(t_ms) and t_ms[stop] <= end_ms):
            square_px2 = (x[stop] - x[stop - 1]) ** 2 + (y[stop] - y[stop - 1]) ** 2
            wait_ms = t_ms[stop] - t_ms[stop - 1]
            is_brisk = square_px2 > _BRISK_PX**2 and 0 < wait_ms <= _REST_MS
            is_quick = is_brisk and wait_ms <= SLOWEST_STEP_MS
            n_moves, n_brisk = n_moves + (square_px2 > 0), n_brisk + is_brisk
            n_quick, quick_ms = n_quick + is_quick, quick_ms + wait_ms * is_quick
            stop += 1
        if n_moves < _LEAST_MOVES or not after_ms < end_ms <= t_ms[-1]:
            continue
        xs, ys = _sampled(t_ms, x, first, end_ms), _sampled(t_ms, y, first, end_ms)
        hz, px = _peak(_step_spectrum_px(xs, ys))
        # Drawing straight lines between the logged points flattens a wave.
        phase = math.pi * hz * quick_ms / max(n_quick, 1) / 1000
        px *= (phase / math.sin(phase)) ** 2 if n_quick else 1.0
        last = first
        while t_ms[last] < end_ms:
            last += 1
        window = found[n_found]
        window["last"], window["coarse"] = last, 2 * n_quick < n_brisk
        window["calm"] = not window["coarse"] and _drift_px(xs, ys) <= _CALM_PX
        window["peak_hz"] = hz if px >= _LEAST_PX and not window["coarse"] else np.nan
        window["peak_px"] = px
        n_found += 1
    return n_found


@helper
def _sampled(t_ms: Floats, positions: Floats, after: int, end_ms: float) -> Floats:
    """Sample one axis evenly through a window. `after` is the window's first event."""
    samples = np.empty(len(_TIMES_MS))
    for at in range(len(samples)):
        now_ms = end_ms + _TIMES_MS[at]
        while after < len(t_ms) - 1 and t_ms[after] <= now_ms:
            after += 1
        wait_ms = t_ms[after] - t_ms[after - 1]
        takes_ms = wait_ms if wait_ms <= SLOWEST_STEP_MS else _WAKING_MS
        to_go = min((t_ms[after] - now_ms) / takes_ms, 1.0) if t_ms[after] > now_ms else 0.0
        samples[at] = positions[after] - to_go * (positions[after] - positions[after - 1])
    return samples


@helper
def _drift_px(xs: Floats, ys: Floats) -> float:
    """Return the length of the path through the mean positions of a window's four quarters."""
    n, drift_px = _N_STEPS // 4, 0.0
    for quarter in range(1, 4):
        dx = dy = 0.0
        for at in range(1 + quarter * n, 1 + (quarter + 1) * n):
            dx, dy = dx + xs[at] - xs[at - n], dy + ys[at] - ys[at - n]
        drift_px += math.hypot(dx, dy) / n
    return drift_px


@helper
def _step_spectrum_px(xs: Floats, ys: Floats) -> Floats:
    """Return the amplitude of the steps between the samples, at each of `_HZ`."""
    dx, dy, step_px = np.empty(_N_STEPS), np.empty(_N_STEPS), np.empty(len(_HZ))
    for at in range(_N_STEPS):
        dx[at], dy[at] = xs[at + 1] - xs[at], ys[at + 1] - ys[at]
    for wave in range(len(_HZ)):
        x_cos = x_sin = y_cos = y_sin = 0.0
        for at in range(_N_STEPS):
            cos, sin = _COSINES[wave, at], _SINES[wave, at]
            x_cos, x_sin = x_cos + dx[at] * cos, x_sin + dx[at] * sin
            y_cos, y_sin = y_cos + dy[at] * cos, y_sin + dy[at] * sin
        # At each frequency the pointer runs round an ellipse. That is the sum of two circles run
        # in opposite directions, and their radii add up to its longer half axis.
        one_way = math.sqrt((x_cos + y_sin) ** 2 + (y_cos - x_sin) ** 2)
        other_way = math.sqrt((x_cos - y_sin) ** 2 + (y_cos + x_sin) ** 2)
        step_px[wave] = (one_way + other_way) / 2 + 1e-9
    return step_px


@helper
def _peak(step_px: Floats) -> tuple[float, float]:
    """Return the frequency and amplitude of a spectrum's peak, or NaN if it has none."""
    # Voluntary motion fades with frequency. In acceleration it is nearly level.
    level = np.empty(len(_HZ))
    for at in range(len(_HZ)):
        level[at] = max(step_px[at] * _PX_PER_STEP[at] - _ROUNDING_PX, 0.0) * _HZ[at] ** 2
    top, top_px = 0, 0.0
    for at in range(_FIRST_BIN, _LAST_BIN + 1):
        # The largest of several peaks is the tremor itself, and the others are its harmonics.
        size_px = step_px[at] * _PX_PER_STEP[at]
        if size_px <= top_px or step_px[at] < max(step_px[at - 1], step_px[at + 1]):
            continue
        below = above = 0.0
        for apart in range(_FLANK_FROM, _FLANK_TO + 1):
            below, above = max(below, level[max(at - apart, 0)]), max(above, level[at + apart])
        has_contrast = level[at] ** 2 > _LEAST_CONTRAST**2 * below * above
        if has_contrast and level[at] > _LEAST_ON_EITHER_SIDE * max(below, above):
            top, top_px = at, size_px
    if not top:
        return np.nan, np.nan
    left, right = (
        math.log(step_px[top - 1] / step_px[top]),
        math.log(step_px[top + 1] / step_px[top]),
    )
    shift = (right - left) / (2 * max(-left - right, 1e-9))  # by a parabola
    hz = _HZ[top] + _BIN_HZ * shift
    return hz, step_px[top] * math.exp((right - left) * shift / 4) * _px_per_step(hz)


def tremor_of(peak_hz: Floats, peak_px: Floats, calm: Bools, n_windows: int, n_calm: int) -> Tremor:
    """Return a period's tremor, from its peaks and its numbers of active and of calm windows."""
    centres_hz, ordered = np.arange(LOWEST_HZ, HIGHEST_HZ + 0.1, 0.25), np.sort(peak_hz)
    edges_hz = centres_hz + _SAME_HZ * np.array([[-4], [-2], [-1], [1], [2], [4]])
    n_below, _, n_at, _, n_above = np.diff(ordered.searchsorted(edges_hz), axis=0)
    best = n_at.argmax()
    by_chance = max(n_below[best], n_above[best])
    if n_at[best] < max(LEAST_PEAKS, _LEAST_SHARE * n_windows, _LEAST_EXCESS * by_chance):
        return Tremor(0.0, np.nan, 0.0, np.zeros(0, np.int64))
    middle_hz = np.median(peak_hz[np.abs(peak_hz - centres_hz[best]) <= _SAME_HZ])
    own = indices_of(np.abs(peak_hz - middle_hz) <= 2 * _SAME_HZ)
    # A stroke can drown a small tremor, so the calm windows tell its share better.
    share = max(len(own) / n_windows, calm[own].sum() / max(n_calm, 2 * LEAST_WINDOWS))
    return Tremor(float(np.median(peak_px[own])), float(np.median(peak_hz[own])), share, own)

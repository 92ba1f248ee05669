"""Laying many movements on one 100 Hz time line, each turned onto its own task axis.

Every movement begins where the one before it ended, with a stretch of rest between them. So one
pass of a filter over the line treats each as if the pointer had been still before and after it.
"""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from wildpoint.arrays import Bools, Floats, Ints, indices_of, interleave, offsets
from wildpoint.features.filters import BLOCK, STEP_MS
from wildpoint.features.paths import Paths

_LONGEST_STEP_MS = 4096.0
_Item = TypeVar("_Item", bound=np.generic)


class Line(NamedTuple):
    """Resampled positions. Movement i is the `n[i]` samples from `start[i]` on."""

    position: Floats  # rows of `along` and `across`
    start: Ints
    n: Ints
    edges: Ints  # the start and the stop of each movement in turn
    owned: Ints  # how many samples each has, with the rest after it
    inside: Bools  # False in the rest between movements
    origin_px: Floats
    distance_px: Floats
    mt_ms: Floats
    sample_ms: Floats  # the logger's median interval

    @property
    def along(self) -> Floats:
        """Pixels towards the click, from `origin_px` at the movement's start."""
        return self.position[0, :]

    @property
    def across(self) -> Floats:
        """Pixels to the side of the task axis."""
        return self.position[1, :]

    def spread(self, values: NDArray[_Item]) -> NDArray[_Item]:
        """Each movement's value at each of its samples, row by row."""
        return values.repeat(self.owned, axis=-1)

    def total(self, values: Floats | Bools) -> Floats:
        """Each movement's sum of per-sample values."""
        sums: Floats = np.add.reduceat(values.astype(np.float64, copy=False), self.edges)[::2]
        return sums

    def starts(self, n_rows: int) -> Ints:
        """Where the movements start when rows of signals on this line are laid end to end."""
        size = len(self.inside)
        return (np.arange(0, n_rows * size, size)[:, None] + self.start).ravel()


def samples_in(mt_ms: Floats) -> Ints:
    """Enough samples to reach the click. The margin keeps rounding from adding one."""
    steps: Ints = np.ceil(mt_ms / STEP_MS - 1e-3).astype(np.int64)
    return np.maximum(steps, 1) + 1


def resample(paths: Paths, rest: int) -> Line:
    """Resample one or more paths, with `rest` still samples around each."""
    first, last, lengths = paths.first, paths.last, paths.lengths
    mt_ms, distance_px = paths.mt_ms(), paths.distance_px()
    n = samples_in(mt_ms)
    owned = n + rest
    bounds = offsets(owned) + rest
    start, end = bounds[:-1], int(bounds[-1])
    size = -(-end // BLOCK) * BLOCK
    owned[0] += rest
    owned[-1] += size - end
    origin_px = np.add.accumulate(distance_px) - distance_px

    points = np.empty(len(paths.x), np.complex128)
    points.real, points.imag = paths.x, paths.y
    points -= points[first].repeat(lengths)
    points *= (points[last].conj() / distance_px).repeat(lengths)
    points.real += origin_px.repeat(lengths)
    ticks = (paths.t_ms - paths.t_ms[first].repeat(lengths)) / STEP_MS + start.repeat(lengths)

    # Loggers are silent while the pointer rests, so a step never takes more than two intervals.
    steps_ms = paths.steps_ms()
    sample_ms = _median_steps(steps_ms, paths)
    longest_ms = (2.0 * sample_ms).repeat(lengths)
    late = indices_of(steps_ms > longest_ms)
    wakes = ticks[late] - longest_ms[late] / STEP_MS

    # Of the samples that share a time, the last is where the pointer then was.
    copies = np.empty(len(points), np.int64)
    copies[:-1] = steps_ms[1:] > 0.0
    copies[first] = copies[last] = 1
    copies[late - 1] += 1
    source = np.arange(len(copies)).repeat(copies)
    knots = ticks[source]
    knots[source.searchsorted(late) - 1] = wakes
    samples = np.arange(size)
    position = np.interp(samples, knots, points[source])

    stop = start + n
    inside = samples < stop.repeat(owned)
    inside[:rest] = False
    rows, edges = np.array((position.real, position.imag)), interleave(start, stop)
    return Line(rows, start, n, edges, owned, inside, origin_px, distance_px, mt_ms, sample_ms)


def _median_steps(steps_ms: Floats, paths: Paths) -> Floats:
    """The lower median of each movement's positive steps, from one sort of them all."""
    apart_ms = 2 * _LONGEST_STEP_MS
    base = np.arange(0.0, len(paths) * apart_ms, apart_ms)
    ordered = np.minimum(steps_ms, _LONGEST_STEP_MS) + base.repeat(paths.lengths)
    ordered.sort()
    median: Floats = ordered[(ordered.searchsorted(base, "right") + paths.last) // 2] - base
    return median

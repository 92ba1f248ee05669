"""Position, speed, acceleration and jerk (Gajos 2012, "Filtering Trajectories")."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from wildpoint.arrays import Floats
from wildpoint.features.filters import DERIVATIVE, SMOOTH_7, SMOOTH_30, Filters
from wildpoint.features.paths import Paths
from wildpoint.features.resampling import Line, resample


def _chain(*taps: Floats) -> Floats:
    """Filters in a row are one filter."""
    return reduce(np.convolve, taps)


_OF_POSITION = Filters(_chain(SMOOTH_30, SMOOTH_7), _chain(SMOOTH_30, DERIVATIVE))
_OF_SPEED = Filters(
    SMOOTH_7, _chain(DERIVATIVE, SMOOTH_7), _chain(DERIVATIVE, DERIVATIVE, SMOOTH_7)
)
# Far enough apart that no sample of one movement depends on another.
REST_SAMPLES = len(_chain(SMOOTH_30, DERIVATIVE)) // 2 + _OF_SPEED.reach


class Profiles(NamedTuple):
    """Signals on `line`, low-passed at 7 Hz, in pixels and samples."""

    line: Line
    position: Floats  # rows of along and across
    rates: Floats  # rows of speed, acceleration and jerk

    @property
    def speed(self) -> Floats:
        return self.rates[0, :]

    def ahead_px(self) -> Floats:
        """How far the click still is along the task axis."""
        line = self.line
        return line.spread(line.origin_px + line.distance_px) - self.position[0, :]


def length(vectors: Floats) -> Floats:
    """Of vectors given as two rows; `np.hypot` takes several times as long."""
    squares = vectors * vectors
    lengths: Floats = np.sqrt(squares[0] + squares[1])
    return lengths


def profiles_of(paths: Paths) -> Profiles:
    line = resample(paths, REST_SAMPLES)
    filtered = _OF_POSITION(line.position)
    position, velocity = filtered[0], filtered[1]
    # Smoothing must not move the ends, or a path could be shorter than its distance.
    along, across, last = position[0], position[1], line.edges[1::2] - 1
    along[line.start], along[last] = line.origin_px, line.origin_px + line.distance_px
    across[line.start] = across[last] = 0
    return Profiles(line, position, _OF_SPEED(length(velocity)))

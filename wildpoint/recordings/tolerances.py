"""How much a person shakes and how long they wait, learnt from their last few clicks.

Segmentation widens its tolerances by these. Each click's evidence comes from the events since the
release before it, and only earlier clicks are consulted, so later events change nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from wildpoint.arrays import Bools, Floats, Ints
from wildpoint.compiled import compiled, helper
from wildpoint.recordings.events import CLICK, DOWN, Events, Kinds
from wildpoint.recordings.travel import PAUSE_MS

N_CLICKS = 15
_LOOKBACK_EVENTS = 1 << 15  # clicks further back are forgotten
EARLIER_EVENTS = _LOOKBACK_EVENTS + 2  # the most that must be read before a piece of a session

LONGEST_PAUSE_MS = 10_000.0
_PAUSE_PER_WAIT = 2.5
_LEAST_WAITS = 2  # one long wait is no habit
_SWING_SAMPLES, _SWING_STEP_MS = 41, 10.0  # before a release; over a cycle of a 3 Hz tremor
_LARGEST_SWING_PX = 100.0
_MOST_LOPSIDED = 4.0


class Tolerances(NamedTuple):
    """An entry for the events up to each release, and one for those after the last."""

    releases: Ints
    swing_px: Floats  # from one side of the tremor to the other
    pause_ms: Floats  # the shortest rest that ends a movement

    def swing_at(self, at: Ints) -> Floats:
        return self.swing_px[self.releases.searchsorted(at)]

    def pause_at(self, at: Ints) -> Floats:
        """Return the pause at each of these events, which are in time order."""
        stops = np.concatenate(([0], at.searchsorted(self.releases, "right"), [len(at)]))
        return self.pause_ms.repeat(stops[1:] - stops[:-1])


def find_tolerances(events: Events, travel: Bools) -> Tolerances:
    """Find the tolerances throughout these events. `travel` marks those that travel reaches."""
    releases = events.releases()
    return Tolerances(
        releases, *_learn(events.t_ms, events.x, events.y, events.kind, travel, releases)
    )


def lookback_start(events: Events) -> int:
    """The first of these events that can bear on the tolerances of the events after them."""
    releases = events.releases()
    by_clicks = int(releases[-N_CLICKS - 1]) if len(releases) > N_CLICKS else 0
    return max(by_clicks, len(events) - EARLIER_EVENTS)


@compiled
def _learn(
    t_ms: Floats, x: Floats, y: Floats, kind: Kinds, travel: Bools, releases: Ints
) -> tuple[Floats, Floats]:
    """Return the `swing_px` and `pause_ms` of `Tolerances`."""
    n = len(releases) + 1
    opens = np.zeros(n, np.int64)  # the release before each click
    own_swing_px, own_wait_ms = np.empty(n), np.empty(n)
    swing_px, pause_ms = np.empty(n), np.empty(n)
    oldest = 0
    for click in range(n):
        own_swing_px[click] = own_wait_ms[click] = np.nan
        if click < len(releases):
            opens[click + 1] = releases[click]
            own = slice(opens[click], releases[click] + 1)
            own_swing_px[click] = _swing_px(t_ms[own], x[own], y[own])
            own_wait_ms[click] = _wait_ms(t_ms[own], kind[own], travel[own])
        while oldest < click - N_CLICKS or opens[oldest] < opens[click] - _LOOKBACK_EVENTS:
            oldest += 1
        swing_px[click] = min(_median(own_swing_px[oldest : click + 1], 1), _LARGEST_SWING_PX)
        wait_ms = _median(own_wait_ms[oldest:click], _LEAST_WAITS)
        pause_ms[click] = min(max(_PAUSE_PER_WAIT * wait_ms, PAUSE_MS), LONGEST_PAUSE_MS)
    return swing_px, pause_ms


@helper
def _swing_px(t_ms: Floats, x: Floats, y: Floats) -> float:
    """Return the furthest that the pointer went out and back just before the last event.

    It is NaN if the events begin too late to tell, as in a double click.
    """
    if t_ms[-1] - _SWING_STEP_MS * (_SWING_SAMPLES - 1) < t_ms[0]:
        return np.nan
    xs, ys, at = np.empty(_SWING_SAMPLES), np.empty(_SWING_SAMPLES), len(t_ms) - 1
    for back in range(_SWING_SAMPLES):
        while t_ms[at] > t_ms[-1] - _SWING_STEP_MS * back:
            at -= 1
        xs[back], ys[back] = x[at], y[at]
    return math.hypot(_swing_along(xs), _swing_along(ys))


@helper
def _swing_along(positions: Floats) -> float:
    """Return the swing along one axis. It must turn back on both sides, as a tremor does."""
    one_side, other_side = _highest_hump(positions, 1.0), _highest_hump(positions, -1.0)
    return min(max(one_side, other_side), _MOST_LOPSIDED * min(one_side, other_side))


@helper
def _highest_hump(values: Floats, sign: float) -> float:
    """Return the most that any of `sign * values` stands above an earlier and a later one."""
    lowest, rise, highest = np.inf, np.empty(len(values)), 0.0
    for at in range(len(values)):
        lowest = min(lowest, sign * values[at])
        rise[at] = sign * values[at] - lowest
    lowest = np.inf
    for at in range(len(values) - 1, -1, -1):
        lowest = min(lowest, sign * values[at])
        highest = max(highest, min(rise[at], sign * values[at] - lowest))
    return highest


@helper
def _wait_ms(t_ms: Floats, kind: Kinds, travel: Bools) -> float:
    """Return the time from the last travel to the last press, or NaN if nothing led up to it."""
    press = len(t_ms) - 1
    while press > 0 and kind[press] != DOWN and kind[press] != CLICK:
        press -= 1
    for arrival in range(press, 0, -1):
        if travel[arrival]:
            return float(t_ms[press] - t_ms[arrival])
    return np.nan


@helper
def _median(values: Floats, least: int) -> float:
    """Return the lower median of a few values, or 0 if fewer than `least` of them are known."""
    n_known = 0
    for value in values:
        n_known += not math.isnan(value)
    median = np.inf  # the least value that half the known ones do not exceed; NaN compares false
    for value in values:
        n_up_to = 0
        for at in range(len(values)):
            n_up_to += values[at] <= value
        if 2 * n_up_to >= n_known and value < median:
            median = value
    return median if n_known >= least else 0.0

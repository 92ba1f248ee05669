"""Telling a pointer that is going somewhere from one that only trembles or slips.

Each axis is cut into runs of steps in one direction. A run is travel when it covers more than the
rest tolerance. Nothing here looks across a button event, so a log can be cut at any of them.
"""

import math

import numpy as np

from wildpoint.arrays import Bools, Floats, Ints
from wildpoint.compiled import compiled, helper

PAUSE_MS = 1000.0
REST_PX = 5.0  # a 2 px tremor swings 4 px, and rounding adds one
BREAK_MS = 100.0  # a longer silence ends a run

_SWING_MS = 200.0  # half a cycle of a 3 Hz tremor, and a sample or two
_CYCLE_MS = 1000 / 3
_SWING_PX = 60.0
_JUST_OVER_HALF = (1 + 1e-6) / 2
_CREEP_PX = 2**0.5 - 0.01  # more than one pixel, however the sums round
_TREMOR_LEAK = 0.02  # of the path that a large tremor covers, what shows in the mean position
_LONGEST_CREEP_MS = 5000.0


@compiled
def find_travel(t_ms: Floats, dx: Floats, dy: Floats, opens: Bools) -> Bools:
    """Mark the events that are reached by travel. No run reaches back past one that `opens`."""
    travel = np.zeros(len(t_ms), np.bool_)
    burst = np.empty(len(t_ms), np.int64)  # the events that step along an axis with no break
    for steps in (dx, dy):
        n = 0
        for at in range(len(t_ms)):
            if n and (opens[at] or t_ms[at] - t_ms[burst[n - 1]] > BREAK_MS):
                _mark_travel(t_ms, steps, burst[:n], travel)
                n = 0
            burst[n] = at
            n += steps[at] != 0
        _mark_travel(t_ms, steps, burst[:n], travel)
    return travel


@helper
def _mark_travel(t_ms: Floats, steps: Floats, burst: Ints, travel: Bools) -> None:
    """Cut a burst of steps along one axis into runs, and mark those that are travel."""
    first, lead_px = 0, 0.0
    while first < len(burst):
        forwards, stop, run_px = steps[burst[first]] > 0, first, 0.0
        while stop < len(burst) and (steps[burst[stop]] > 0) == forwards:
            run_px += abs(steps[burst[stop]])
            stop += 1
        # A larger tremor is quick swings back and forth, and only what a swing gains is travel.
        gained_px = run_px
        quick = t_ms[burst[stop - 1]] - t_ms[burst[first]] <= _SWING_MS
        if quick and REST_PX < run_px <= _SWING_PX:
            just_covered_px = _opposed_px(t_ms, steps, burst, first, -1)
            gained_px -= max(just_covered_px, _opposed_px(t_ms, steps, burst, stop - 1, 1))
        if gained_px > REST_PX:
            # A stroke that grows out of a tremor starts at the tremor's middle, not its far edge.
            covered_px = 0.0
            for at in range(first, stop):
                covered_px += abs(steps[burst[at]])
                travel[burst[at]] |= covered_px > lead_px
        first, lead_px = stop, 0.0 if gained_px > REST_PX else run_px * _JUST_OVER_HALF


@helper
def _opposed_px(t_ms: Floats, steps: Floats, burst: Ints, end: int, way: int) -> float:
    """Return how far the pointer went against a swing, within a cycle of the swing's `end`.

    `way` is -1 to look before its first step, and 1 to look after its last. Looking a cycle away,
    and not only at the next run, keeps a pixel of noise from hiding the swing back. A stroke that
    is longer than any swing counts as none.
    """
    against = -1.0 if steps[burst[end]] > 0 else 1.0
    at, gone_px, furthest_px = end + way, 0.0, 0.0
    while 0 <= at < len(burst) and abs(t_ms[burst[at]] - t_ms[burst[end]]) <= _CYCLE_MS:
        gone_px += against * steps[burst[at]]
        furthest_px = max(furthest_px, gone_px)
        at += way
    return furthest_px if furthest_px <= _SWING_PX else 0.0


@compiled
def find_pauses(t_ms: Floats, x: Floats, y: Floats, active: Ints, pause_ms: Floats) -> Bools:
    """Mark the `active` events before which the pointer rested for their `pause_ms`.

    Slow hands home in by nudges too small to be travel. Unlike a tremor, nudges shift the
    pointer's mean position, so a second in which it shifts is not rest.
    """
    follows_pause = np.zeros(len(active), np.bool_)
    for at in range(1, len(active)):
        between = slice(active[at - 1], active[at] + 1)
        lasts_ms = t_ms[active[at]] - t_ms[active[at - 1]]
        if lasts_ms >= pause_ms[at]:
            too_long = lasts_ms > _LONGEST_CREEP_MS
            follows_pause[at] = too_long or _rests(t_ms[between], x[between], y[between])
    return follows_pause


@helper
def _rests(t_ms: Floats, x: Floats, y: Floats) -> bool:
    """Say whether the mean position holds for any one second of these events."""
    for at in range(1, len(t_ms)):
        if t_ms[at] - t_ms[at - 1] >= PAUSE_MS:
            return True
    for window in range(int((t_ms[-1] - t_ms[0] - PAUSE_MS) // BREAK_MS) + 1):
        opens_ms = t_ms[0] + BREAK_MS * window
        shift_x = shift_y = path_px = 0.0
        for at in range(1, len(t_ms)):
            since_ms = t_ms[at] - opens_ms
            if 0 < since_ms <= PAUSE_MS:
                # The shift is from the mean of the second's first fifth to that of its last, so a
                # step within either counts in part.
                share = min(since_ms, _SWING_MS, PAUSE_MS - since_ms) / _SWING_MS
                dx, dy = x[at] - x[at - 1], y[at] - y[at - 1]
                shift_x, shift_y = shift_x + share * dx, shift_y + share * dy
                path_px += math.sqrt(dx * dx + dy * dy)
        if math.hypot(shift_x, shift_y) < max(_CREEP_PX, _TREMOR_LEAK * path_px):
            return True
    return False

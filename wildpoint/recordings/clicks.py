"""Telling which presses seem to have failed."""

import numpy as np

from wildpoint.arrays import Bools, previous
from wildpoint.recordings.events import Events
from wildpoint.recordings.segmentation import DOUBLE_CLICK_MS, DRAG, NO_CLICK, Segments

_SLID_PX, _SLID_MS = 40.0, 500.0  # a longer or slower drag was probably meant
_AGAIN_PX, _AGAIN_MS = 20.0, 2000.0


def failed_presses(events: Events, segments: Segments) -> tuple[np.ndarray, Bools]:
    """Return the index of each press, and whether it slid off or repeats the press before it.

    A repeat comes too late for a double click. Only the first of a series counts, since people
    also click one button many times on purpose.
    """
    pressed = segments.reason != NO_CLICK
    _, press, release, reason, swing_px, slip_px = (column[pressed] for column in segments)
    t_ms, points = events.t_ms, events.x[press] + 1j * events.y[press]
    slid = (reason == DRAG) & (t_ms[release] - t_ms[press] <= _SLID_MS)
    slid &= slip_px <= _SLID_PX + swing_px
    since_ms = t_ms[press] - previous(t_ms[release], -np.inf)
    again = (since_ms <= _AGAIN_MS) & (np.abs(points - previous(points, 0)) <= _AGAIN_PX)
    return press, slid | (again & (since_ms > DOUBLE_CLICK_MS) & ~previous(again, False))

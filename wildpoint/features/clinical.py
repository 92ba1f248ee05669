"""Measures that clinicians ask for, outside the paper's 34."""

import numpy as np

from wildpoint.arrays import Columns, Floats, changes, indices_of, steps_within
from wildpoint.features.filters import Filters, low_pass
from wildpoint.features.paths import Paths
from wildpoint.features.profiles import Profiles
from wildpoint.recordings.travel import BREAK_MS, find_travel

CLINICAL = (
    "n_pauses",
    "longest_pause_ms",
    "time_in_target_ms",
    "click_duration_ms",
    "click_slip_px",
    "normalised_jerk",
    "tremor_power_px2",
)
COARSE_MS = 1000 / (2 * 7)  # a log sampled less often cannot carry a 7 Hz signal

_TREMOR_BAND = Filters(low_pass(8.0, 3.0, 40.0) - low_pass(3.0, 3.0, 40.0))


def signal_measures(profiles: Profiles) -> Columns:
    line = profiles.line
    # The stroke's own 3 to 8 Hz power would drown a small tremor. Least of it lies across the task
    # axis, and after the pointer has nearly arrived.
    tremor_px = _TREMOR_BAND(line.across)[0]
    homing = np.abs(profiles.ahead_px()) < line.spread(0.05 * line.distance_px)
    duration = line.n - 1.0
    jerk_integral = line.total(profiles.rates[2] ** 2)
    return {
        "normalised_jerk": np.sqrt(jerk_integral / 2 * duration**5) / line.distance_px,
        "tremor_power_px2": line.total(tremor_px**2 * homing) / line.total(homing),
        "sample_ms": line.sample_ms,
    }


def pauses(paths: Paths) -> Columns:
    """Spells of over 100 ms without travel. The wait before the click is no pause, but is still."""
    first, last = paths.first, paths.last
    dx, dy = steps_within(paths.x, first), steps_within(paths.y, first)
    moving = find_travel(paths.t_ms, dx, dy, paths.owner())
    moving[first] = True
    at = indices_of(moving)
    starts = at.searchsorted(first)
    still_ms = steps_within(paths.t_ms[at], starts)
    still_ms[still_ms <= BREAK_MS] = 0
    longest_ms = np.maximum.reduceat(still_ms, starts)
    wait_ms = paths.t_ms[last] - paths.t_ms[at[at.searchsorted(last, "right") - 1]]
    return {
        "n_pauses": np.add.reduceat(still_ms > 0, starts, dtype=np.float64),
        "longest_pause_ms": longest_ms,
        "still_share": np.maximum(longest_ms, wait_ms) / paths.mt_ms(),
    }


def time_in_target_ms(paths: Paths, boxes: Floats) -> Floats:
    """From the last entry into the box to the click; NaN for a miss or an unknown box."""
    sides, last = boxes.T.repeat(paths.lengths, axis=1), paths.last
    from_corner, size = np.array((paths.x, paths.y)) - sides[:2], sides[2:]
    slack_px = 1.0  # boxes and positions are rounded apart
    within = (from_corner >= -slack_px) & (from_corner <= size + slack_px)
    inside = within[0] & within[1]
    crosses = changes(inside)
    crosses[paths.first] = True
    at = indices_of(crosses)
    entered = at[at.searchsorted(last, "right") - 1]
    return np.where(inside[last], paths.t_ms[last] - paths.t_ms[entered], np.nan)

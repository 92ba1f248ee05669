"""Measures that clinicians ask for, outside the paper's 34."""

import math
from functools import partial

import numpy as np

from wildpoint.arrays import (
    Bools,
    Columns,
    Floats,
    Ints,
    Records,
    columns_of,
    float_records,
    steps_within,
)
from wildpoint.compiled import compiled
from wildpoint.features.measure import Batch, Measure
from wildpoint.recordings.travel import BREAK_MS, PAUSE_MS, find_travel

_STALL_MS, _ARRIVED_PX = 250.0, 20.0  # lifting a finger off a trackpad takes about this long
_HOMING = 0.05  # of the distance
_SLACK_PX = 1.0  # boxes and positions are rounded apart


def signal_measures(batch: Batch) -> Columns:
    profiles, distance_px = batch.profiles, batch.profiles.distance_px
    # The stroke's own 3 to 8 Hz power would drown a small tremor. Least of it lies across the task
    # axis, and after the pointer has nearly arrived.
    homing = np.abs(profiles.smooth_along / profiles.spread(distance_px) - 1) < _HOMING
    duration = np.diff(profiles.bounds) - 1.0
    jerk_integral = profiles.total(profiles.jerk**2)
    return {
        "normalised_jerk": np.sqrt(jerk_integral / 2 * duration**5) / distance_px,
        "tremor_power_px2": profiles.total(profiles.tremor**2 * homing) / profiles.total(homing),
    }


def pauses(batch: Batch) -> Columns:
    """Spells of over 100 ms without travel. The wait before the click is no pause, but is still."""
    paths = batch.paths
    opens = np.zeros(len(paths.t_ms), np.bool_)
    opens[paths.first] = True
    dx, dy = steps_within(paths.x, paths.first), steps_within(paths.y, paths.first)
    travel = find_travel(paths.t_ms, dx, dy, opens)
    names = ("n_pauses", "longest_pause_ms", "pause_share", "press_wait_ms")
    found = float_records(len(paths), names)
    _find_pauses(paths.t_ms, paths.x, paths.y, paths.bounds, travel, found)
    longest_ms = found["longest_pause_ms"]
    return columns_of(found) | {
        "pause_ms": np.clip(longest_ms, _STALL_MS, PAUSE_MS) - _STALL_MS,
        "still_share": np.maximum(longest_ms, found["press_wait_ms"]) / paths.mt_ms(),
    }


@compiled
def _find_pauses(
    t_ms: Floats, x: Floats, y: Floats, bounds: Ints, travel: Bools, found: Records
) -> None:
    for at in range(len(found)):
        press, row = bounds[at + 1] - 1, found[at]
        moved_ms = t_ms[bounds[at]]
        for i in range(bounds[at] + 1, press + 1):
            if not travel[i]:
                continue
            still_ms, moved_ms = t_ms[i] - moved_ms, t_ms[i]
            if still_ms > BREAK_MS:
                row["n_pauses"] += 1
                row["longest_pause_ms"] = max(row["longest_pause_ms"], still_ms)
                left_px = math.hypot(x[i] - x[press], y[i] - y[press])
                if still_ms > _STALL_MS and left_px > _ARRIVED_PX:
                    row["pause_share"] = 1
        row["press_wait_ms"] = t_ms[press] - moved_ms


def target_measures(batch: Batch) -> Columns:
    """Whether the press missed the target's box, and if not, its entries into the box."""
    paths, boxes, hit = batch.paths, batch.columns["box"], batch.columns["hit"]
    n_entries, entered = _find_entries(paths.x, paths.y, paths.bounds, boxes)
    on_target = (entered > -1) & (hit != 0)  # the corners of a round target's box miss it
    inside_ms = paths.t_ms[paths.last] - paths.t_ms[entered]
    return {
        "n_reentries": np.where(on_target, n_entries - 1, np.nan),
        "time_in_target_ms": np.where(on_target, inside_ms, np.nan),
        "missed": ~on_target & ~np.isnan(boxes.sum(axis=1)) & (hit != 1.0),
    }


@compiled
def _find_entries(x: Floats, y: Floats, bounds: Ints, boxes: Floats) -> tuple[Ints, Ints]:
    """Count each path's entries into its box, and find the last, or -1 if it ends outside."""
    n_entries, entered = np.zeros(len(boxes), np.int64), np.zeros(len(boxes), np.int64)
    for at in range(len(boxes)):
        left, top, width, height = boxes[at, 0], boxes[at, 1], boxes[at, 2], boxes[at, 3]
        entered[at] = -1
        for i in range(bounds[at], bounds[at + 1]):
            in_x = -_SLACK_PX <= x[i] - left <= width + _SLACK_PX
            in_y = -_SLACK_PX <= y[i] - top <= height + _SLACK_PX
            if not (in_x and in_y):
                entered[at] = -1
            elif entered[at] < 0:
                entered[at] = i
                n_entries[at] += 1
    return n_entries, entered


_pause = partial(Measure, function=pauses, summary="mean", needs_fine_log=True)
_signal = partial(Measure, function=signal_measures, summary="median", needs_fine_log=True)
_target = partial(Measure, function=target_measures, needs_target=True)
CLINICAL = (
    _pause("n_pauses", "count", "Spells of over 100 ms without travel, other than the final wait"),
    _pause("longest_pause_ms", "ms", "The longest pause, or 0"),
    Measure("still_share", "fraction", "The longest pause or final wait, over mt_ms", pauses),
    _target("time_in_target_ms", "ms", "From the last entry to the press", summary="mean"),
    _target("missed", "true/false", "The press fell outside a known target"),
    Measure(
        "click_duration_ms",
        "ms",
        "From press to release, if logged",
        summary="median",
        worse="higher",
        label="Click duration",
        notable=0.3,
    ),
    Measure(
        "click_slip_px",
        "px",
        "The furthest move while the button was down",
        summary="mean",
        worse="higher",
        label="Click slip",
        notable=0.6,
    ),
    _signal("normalised_jerk", "ratio", "Jerk freed of time and distance; 19 at the smoothest"),
    _signal("tremor_power_px2", "px^2", "Mean square of 3 to 8 Hz sideways motion near the target"),
)

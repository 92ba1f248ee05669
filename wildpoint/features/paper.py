"""The 34 features of Gajos 2012 ("Computing Movement Features" and Table 3)."""

import math
from functools import partial

import numpy as np

from wildpoint.arrays import Columns, Records, columns_of, float_records
from wildpoint.compiled import compiled, helper
from wildpoint.features.measure import Batch, Measure
from wildpoint.features.peaks import describe_peaks
from wildpoint.features.profiles import Profiles

PROFILES = ("speed", "acceleration", "jerk")
_PER_PROFILE = {
    "n_peaks": ("count", "Peaks of {}"),
    "n_crossings": ("count", "Sign changes of {} (speed has no sign: its stops between two peaks)"),
    "first_peak_ms": ("ms", "Time to the first peak of {}"),
    "first_peak_rel": ("fraction", "Time to the first peak of {}, over mt_ms"),
    "last_peak_per_id_ms": ("ms/bit", "Time to the last peak of {}, over id_bits"),
    "last_peak_rel": ("fraction", "Time to the last peak of {}, over mt_ms"),
    "max_peak_ms": ("ms", "Time to the highest peak of {}"),
    "max_peak_rel": ("fraction", "Time to the highest peak of {}, over mt_ms"),
}

STILL_PX_PER_SAMPLE = 0.2  # 20 px/s: a lone one-pixel step peaks at 14 px/s after the filter
_SPEED_SHARE = 0.02
_RINGING_SHARE = 0.1  # the filter's false peak of acceleration is 8% after a 150 ms stroke
_ON_AXIS_PX = 0.75  # whole pixels lie up to 0.71 px off a diagonal
_ROUNDING_PX = 1e-6
# A peak must reach this share of the highest one, and this height.
_FLOORS = {
    "speed": (_SPEED_SHARE, STILL_PX_PER_SAMPLE),
    "acceleration": (_RINGING_SHARE, _ROUNDING_PX),
    "jerk": (_RINGING_SHARE, _ROUNDING_PX),
}
_OF_PATH = (
    "length_ratio",
    "n_axis_crossings",
    "n_direction_changes",
    "n_orthogonal_changes",
    "movement_error_px",
    "movement_variability_px",
)


def paper_features(batch: Batch) -> Columns:
    """Compute the 34 features. Those that need a target are NaN where `id_bits` is."""
    profiles, id_bits = batch.profiles, batch.columns["id_bits"]
    mt_ms, distance_px = profiles.mt_ms, profiles.distance_px
    of_path = float_records(len(mt_ms), _OF_PATH)
    _describe_paths(profiles, of_path)
    columns = columns_of(of_path) | {
        "mt_per_id_ms": mt_ms / id_bits,
        "mt_per_distance_ms": mt_ms / distance_px,
        "mt_per_log_distance_ms": mt_ms / np.log2(distance_px),
    }
    for name in PROFILES:
        peaks = describe_peaks(getattr(profiles, name), profiles.bounds, *_FLOORS[name])
        first_ms, last_ms, max_ms = (
            np.minimum(peaks[time], mt_ms) for time in ("first_ms", "last_ms", "max_ms")
        )
        columns |= {
            f"{name}_n_peaks": peaks["n_peaks"],
            f"{name}_n_crossings": peaks["n_stops" if name == "speed" else "n_sign_changes"],
            f"{name}_first_peak_ms": first_ms,
            f"{name}_first_peak_rel": first_ms / mt_ms,
            f"{name}_last_peak_per_id_ms": last_ms / id_bits,
            f"{name}_last_peak_rel": last_ms / mt_ms,
            f"{name}_max_peak_ms": max_ms,
            f"{name}_max_peak_rel": max_ms / mt_ms,
        }
        if name == "speed":
            columns["n_submovements"] = peaks["n_separate"]
    return columns | {name: columns[name].astype(np.int64) for name in _COUNTS}


_feature = partial(Measure, function=paper_features)
_mean = partial(_feature, summary="mean")
PAPER = (
    _mean(
        "mt_per_id_ms",
        "ms/bit",
        "Movement time over the index of difficulty",
        label="MT/ID",
        needs_target=True,
        has_interval=True,
    ),
    _feature("mt_per_distance_ms", "ms/px", "Movement time over distance"),
    _mean("mt_per_log_distance_ms", "ms/log2(px)", "Time over log2 of distance", has_interval=True),
    _feature("length_ratio", "ratio", "Path length over distance", summary="median"),
    _feature("n_axis_crossings", "count", "Crossings of the task axis, from start to press"),
    _feature("n_direction_changes", "count", "Reversals across the task axis"),
    _feature("n_orthogonal_changes", "count", "Reversals along the task axis"),
    _mean("movement_error_px", "px", "Mean absolute distance from the task axis"),
    _feature("movement_variability_px", "px", "SD of the signed distance from the task axis"),
    _mean("n_submovements", "count", "Speed peaks set apart by a dip of a quarter of their height"),
    *(
        _feature(f"{profile}_{name}", unit, meaning.format(profile))
        for profile in PROFILES
        for name, (unit, meaning) in _PER_PROFILE.items()
    ),
)
PAPER_NAMES = tuple(one.name for one in PAPER)
_COUNTS = [one.name for one in PAPER if one.unit == "count"]


@compiled
def _describe_paths(profiles: Profiles, found: Records) -> None:
    """Fill in a row of `_OF_PATH` for each movement."""
    along, across = profiles.smooth_along, profiles.smooth_across
    for at in range(len(found)):
        start, stop, row = profiles.bounds[at], profiles.bounds[at + 1], found[at]
        length_px = total_px = absolute_px = squares_px2 = 0.0
        side = sideways = forwards = (0, 0)  # each a last sign and a number of changes
        for i in range(start + 1, stop):
            ahead_px, aside_px = along[i] - along[i - 1], across[i] - across[i - 1]
            raw_ahead_px = profiles.along[i] - profiles.along[i - 1]
            raw_aside_px = profiles.across[i] - profiles.across[i - 1]
            side = _follow_sign(side, across[i], profiles.across[i], _ON_AXIS_PX)
            sideways = _follow_sign(sideways, aside_px, raw_aside_px, STILL_PX_PER_SAMPLE)
            forwards = _follow_sign(forwards, ahead_px, raw_ahead_px, STILL_PX_PER_SAMPLE)
            length_px += math.sqrt(ahead_px * ahead_px + aside_px * aside_px)
            total_px += across[i]
            absolute_px += abs(across[i])
            squares_px2 += across[i] * across[i]
        n = stop - start
        variance_px2 = max(squares_px2 - total_px * total_px / n, 0.0) / (n - 1)
        row["length_ratio"] = length_px / profiles.distance_px[at]
        row["n_axis_crossings"] = side[1]
        row["n_direction_changes"] = sideways[1]
        row["n_orthogonal_changes"] = forwards[1]
        row["movement_error_px"] = absolute_px / n
        row["movement_variability_px"] = math.sqrt(variance_px2)


@helper
def _follow_sign(
    before: tuple[int, int], smooth: float, raw: float, dead_band: float
) -> tuple[int, int]:
    """Update a signal's last clear sign, and its number of changes, with one more sample.

    The unfiltered path must confirm a sign, so that the filter's ringing is never a reversal.
    """
    sign, n_changes = before
    if smooth > dead_band and raw > _ROUNDING_PX:
        return 1, n_changes + (sign < 0)
    if smooth < -dead_band and raw < -_ROUNDING_PX:
        return -1, n_changes + (sign > 0)
    return before

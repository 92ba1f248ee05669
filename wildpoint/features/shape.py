"""The shape of a movement, in shares and ratios that neither slowness nor tremor changes much."""

import math
from functools import partial

import numpy as np

from wildpoint.arrays import Columns, Records, columns_of, float_records
from wildpoint.compiled import compiled
from wildpoint.features.measure import Batch, Measure
from wildpoint.features.profiles import Profiles
from wildpoint.recordings.travel import REST_PX

_STALLED, _RESTING = 0.3, 0.03  # of distance over movement time
_STROKE_PX = 0.4  # in a sample, which is 40 px/s
_NEAR = 0.25  # of the distance
_RINGS = 20  # round the click, each a tenth of the distance wide
_MARGIN = 1e-6  # keeps a pointer that rests exactly on a ring's edge on one side of it


def shape_features(batch: Batch) -> Columns:
    found = float_records(len(batch.paths), ("n_corrections", *(one.name for one in SHAPE)))
    _describe_shapes(batch.profiles, found)
    return columns_of(found)


@compiled
def _describe_shapes(profiles: Profiles, found: Records) -> None:
    for at in range(len(found)):
        start, stop, row = profiles.bounds[at], profiles.bounds[at + 1], found[at]
        distance_px, n = profiles.distance_px[at], stop - start
        direct_px = distance_px / n  # in a sample
        n_in_ring = np.zeros(_RINGS, np.int64)
        n_far = n_settled = n_stalled = n_resting = n_corrections = most_in_ring = 0
        length_px = peak_px = 0.0
        has_arrived = was_stroke = False
        for i in range(start, stop):
            ahead_px, aside_px = distance_px - profiles.smooth_along[i], profiles.smooth_across[i]
            left_px = math.sqrt(ahead_px * ahead_px + aside_px * aside_px)
            ring = int(min(10 * left_px / distance_px + _MARGIN, _RINGS - 1.0))
            if ring > 0:
                n_in_ring[ring] += 1
                most_in_ring = max(most_in_ring, n_in_ring[ring])
            step_px = profiles.slow_speed[i]
            is_far, is_stroke = left_px > _NEAR * distance_px, step_px > _STROKE_PX
            has_arrived |= not is_far
            n_corrections += has_arrived and is_stroke and not was_stroke
            was_stroke = is_stroke
            n_far += is_far
            n_settled += left_px < REST_PX - _MARGIN
            n_stalled += ring > 0 and step_px < _STALLED * direct_px
            n_resting += step_px < _RESTING * direct_px
            length_px += step_px
            peak_px = max(peak_px, profiles.speed[i])
        row["n_corrections"] = n_corrections
        # Smoothing shortens a direct path, which is no reason to prefer one to another.
        row["detour"] = math.log(max(length_px / distance_px, 1.0))
        row["approach_share"] = n_far / n
        row["dwell_share"] = most_in_ring / n
        row["settle_share"] = n_settled / n
        row["stall_share"] = n_stalled / n
        row["rest_share"] = n_resting / n
        row["peakiness"] = math.log(max(peak_px / direct_px, 1.0))


_shape = partial(Measure, function=shape_features)
SHAPE = (
    _shape("detour", "log ratio", "Log of the path's length below 2.5 Hz over distance, or 0"),
    _shape("approach_share", "fraction", "Of the time, over a quarter of the way from the press"),
    _shape("dwell_share", "fraction", "Of the time, the most in any tenth of the way but the last"),
    _shape("settle_share", "fraction", "Of the time, within 5 px of the press"),
    _shape("stall_share", "fraction", "Of the time, under 30% of the direct speed, until near"),
    _shape("rest_share", "fraction", "Of the time, under 3% of the mean direct speed"),
    _shape("peakiness", "log ratio", "Log of peak speed over mean direct speed"),
)

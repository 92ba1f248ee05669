"""The shape of a movement, in shares and ratios that neither slowness nor tremor changes much."""

import numpy as np

from wildpoint.arrays import Columns
from wildpoint.features.filters import Filters, low_pass
from wildpoint.features.profiles import Profiles, length
from wildpoint.recordings.travel import REST_PX

SHAPE = (
    "detour",
    "approach_share",
    "dwell_share",
    "settle_share",
    "still_share",  # from the events, beside the pauses
    "stall_share",
    "rest_share",
    "peakiness",
)

_VELOCITY_BELOW_TREMOR = Filters(np.convolve(low_pass(2.5, 3.0, 30.0), [0.5, 0, -0.5]))
_STALLED, _RESTING = 0.3, 0.03  # of distance over movement time
_BANDS = 20  # rings round the click, each a tenth of the distance wide
_MARGIN = 1e-6  # keeps a pointer that rests exactly on a ring's edge on one side of it


def shape_features(profiles: Profiles) -> Columns:
    line = profiles.line
    distance_px, n = line.distance_px, line.n.astype(np.float64)
    left_px = np.sqrt(profiles.ahead_px() ** 2 + profiles.position[1] ** 2)
    left = left_px / line.spread(distance_px)
    band = np.minimum(left * 10.0 + _MARGIN, _BANDS - 1.0).astype(np.int64)
    n_bands = len(n) * _BANDS
    bands = line.spread(np.arange(0, n_bands, _BANDS)) + band
    in_band = np.bincount(bands[line.inside], minlength=n_bands)

    step_px = length(_VELOCITY_BELOW_TREMOR(line.position)[0])
    speed = step_px * line.spread(n / distance_px)
    peak_px = np.maximum.reduceat(profiles.speed, line.edges)[::2]
    return {
        # Smoothing shortens a direct path, which is no reason to prefer one to another.
        "detour": np.log(np.maximum(line.total(step_px) / distance_px, 1.0)),
        "approach_share": line.total(left > 0.25) / n,
        "dwell_share": in_band.reshape(-1, _BANDS)[:, 1:].max(axis=1) / n,
        "settle_share": line.total(left_px < REST_PX - _MARGIN) / n,
        "stall_share": line.total((band > 0) & (speed < _STALLED)) / n,
        "rest_share": line.total(speed < _RESTING) / n,
        "peakiness": np.log(np.maximum(peak_px * n / distance_px, 1.0)),
    }

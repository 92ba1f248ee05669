"""Noticing that one log mixes a mouse and a trackpad.

A trackpad takes nearly twice as long, but so may a person who is unwell. What sets the device
apart is the shape: its movements reach their top speed far earlier in their course, and sooner by
the clock too. A wait or an overshoot at the end does only the first.
"""

import math
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd

from wildpoint.arrays import Columns, Floats

TELLTALES = ["mt_per_log_distance_ms", "speed_max_peak_rel", "distance_px"]
MIN_MOVEMENTS = 100
_MIN_DISTANCE_PX = 50
_BLOCK = (25, 100)  # people keep a device for many movements in a row
_PACE_QUANTILE = 0.15  # low enough to be a deliberate movement in everyday use
_MIN_SHARE = 0.1
_MIN_SLOWDOWN = 1.35
_MIN_SEPARATION = 3.0  # between the two groups of blocks, in their standard deviations
_MAX_PEAK_RATIO = 0.65  # of the share of a movement that comes before its top speed
_MAX_PEAK_TIME_RATIO = 0.9  # of the time before it


class TwoDevices(NamedTuple):
    slowdown: float  # the slower part's pace over the faster part's
    slow_share: float  # of the movements


def two_devices(movements: pd.DataFrame | Columns) -> TwoDevices | None:
    """How a log splits, if it looks like two devices; None if not, or if it is too short to say.

    Give it all the movements, deliberate or not, of one participant, device label and context,
    in the order recorded. It needs no target sizes.
    """
    paces, peaks, distance_px = (np.asarray(movements[name], np.float64) for name in TELLTALES)
    usable = (distance_px >= _MIN_DISTANCE_PX) & ~np.isnan(paces + peaks)
    paces, peaks = paces[usable], peaks[usable]
    if len(paces) < MIN_MOVEMENTS:
        return None
    n = len(paces) // min(max(len(paces) // 10, _BLOCK[0]), _BLOCK[1])
    pace = np.log(np.concatenate([_low_quantile(rows) for rows in _blocks(paces, n)]))
    order = pace.argsort()
    pace = pace[order]

    # The split of the sorted blocks that leaves the least squared scatter within its two groups.
    fewest, centred = max(2, int(_MIN_SHARE * n)), pace - pace.sum() / n
    sizes = np.arange(fewest, n - fewest + 1)
    within = centred @ centred - centred.cumsum()[sizes - 1] ** 2 * n / (sizes * (n - sizes))
    squares, n_fast = max(within.min(), 0), int(sizes[within.argmin()])
    step = median(pace[n_fast:].tolist()) - median(pace[:n_fast].tolist())
    if step < max(math.log(_MIN_SLOWDOWN), _MIN_SEPARATION * math.sqrt(squares / (n - 2))):
        return None
    peak = np.concatenate([*map(_peak_of_faster_half, _blocks(paces, n), _blocks(peaks, n))])[order]
    max_ratio = min(_MAX_PEAK_RATIO, _MAX_PEAK_TIME_RATIO / math.exp(step))
    if median(peak[n_fast:].tolist()) <= max_ratio * median(peak[:n_fast].tolist()):
        return TwoDevices(math.exp(step), 1 - n_fast / n)
    return None


def _blocks(values: Floats, n: int) -> tuple[Floats, Floats]:
    """Cut values into `n` blocks. Return rows of the first, which are one longer, and the rest."""
    size, n_longer = divmod(len(values), n)
    edge = n_longer * (size + 1)
    return values[:edge].reshape(-1, size + 1), values[edge:].reshape(-1, size)


def _low_quantile(rows: Floats) -> Floats:
    """Return each row's `_PACE_QUANTILE`, several times as fast as `np.quantile`."""
    rank, ordered = _PACE_QUANTILE * (rows.shape[1] - 1), np.sort(rows)
    low, high = ordered[:, int(rank)], ordered[:, int(rank) + 1]
    return np.asarray(low + (high - low) * (rank % 1))


def _peak_of_faster_half(paces: Floats, peaks: Floats) -> Floats:
    """Return for each row the median peak of the half of its movements with the lowest pace."""
    n = (paces.shape[1] + 1) // 2
    ordered = np.sort(peaks[np.arange(len(peaks))[:, None], paces.argsort()[:, :n]])
    return (ordered[:, (n - 1) // 2] + ordered[:, n // 2]) / 2

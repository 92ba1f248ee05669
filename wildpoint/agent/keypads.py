"""Telling from a run of clicks that they were made on a PIN pad or a keyboard in a page.

Lengths are in logical pixels, so that the rules hold at any display scale.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wildpoint.agent.lookup.answers import Box

MIN_CLICKS = 4  # the shortest PIN

# Where the controls are known
_KEY_PX = (18, 160)
_KEY_ASPECT = 2.5
_SAME_PX = 2.5  # accessibility rounds each edge of a box
_KEYBOARD_KEYS = (16, 6)  # across and down
_KEYBOARD_CLICKS = 6  # rows alone are weaker evidence than a grid
_KEYBOARD_KEY_PX = 70
_PITCH_PER_KEY = 1.7  # at most, from one row to the next

# Where only the positions are. Looser limits would erase ordinary work: see docs/measurements.md.
_PITCHES_PX = np.geomspace(48, 130, 24)
_PITCH_RATIO = (0.85, 1.6)  # across to down
_USUAL_PITCH_PX, _USUAL_RATIO = 105, (0.95, 1.3)
_PAD_KEYS = (3, 4)
# The most by which clicks may miss the keys' middles, as a root mean square in pitches, indexed by
# the number of different keys. One row or column is also what menus, forms and toolbars give.
_MISS_IN_GRID = np.array([0, 0, 0, 0.125, 0.16])
_MISS_IN_LINE = np.array([0, 0, 0, 0.05, 0.1])
_IF_DOUBTFUL = 0.45  # the share of those limits for an unusual pad, or with a double click
_IF_UNLIKE_A_PIN = 0.25
_DOUBLE_CLICK_MS = 300
_NEARBY_PX = (350, 400)
_MOST_NEARBY = 2  # earlier clicks of the run, such as on the fields of a login
_EVEN_PACE = 3.5  # the longest wait between two keys, over the shortest


class Click(NamedTuple):
    t_ms: float
    x: float
    y: float
    box: Box | None = None
    dragged: bool = False


class Area(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom


def keypad_under(clicks: Sequence[Click]) -> Area | None:
    """Return the area of the pad under the last click, if the clicks look like typing."""
    if len(clicks) < MIN_CLICKS:
        return None
    if pad := _equal_keys(clicks):
        return pad
    _, xs, ys, *_ = zip(*clicks[-MIN_CLICKS:], strict=True)
    across, down = (n_keys * _PITCHES_PX[-1] for n_keys in _PAD_KEYS)
    if max(xs) - min(xs) > across or max(ys) - min(ys) > down:
        return None
    return _even_grid(clicks[-MIN_CLICKS:], _leniency(clicks))


def _equal_keys(clicks: Sequence[Click]) -> Area | None:
    """Find a pad of small controls of one size, on a grid or in a keyboard's staggered rows."""
    if not (last := clicks[-1].box):
        return None
    size = np.array(last[2:])
    if not (_KEY_PX[0] <= size.min() and size.max() <= min(_KEY_PX[1], _KEY_ASPECT * size.min())):
        return None
    boxes = np.array([click.box for click in clicks if click.box])
    alike = (np.abs(boxes[:, 2:] - size) <= _SAME_PX).all(axis=1)
    near = (np.abs(boxes[:, :2] - last[:2]) <= size * _KEYBOARD_KEYS).all(axis=1)
    corners = boxes[alike & near, :2]
    if len(corners) < MIN_CLICKS or np.ptp(corners, axis=0).max() <= _SAME_PX:
        return None  # one button, clicked again and again, spells nothing
    lefts, tops = corners.T
    in_columns = _lined_up(lefts[-MIN_CLICKS:], size[0], most_lines=6)
    is_pad = in_columns and _lined_up(tops[-MIN_CLICKS:], size[1], most_lines=5)
    is_keyboard = len(tops) >= _KEYBOARD_CLICKS and _lined_up(tops[-_KEYBOARD_CLICKS:], size[1], 4)
    if not (is_pad or (is_keyboard and size.max() <= _KEYBOARD_KEY_PX)):
        return None
    return _pad_around(corners + size / 2, size * _PITCH_PER_KEY)


def _lined_up(edges: np.ndarray, key_px: float, most_lines: int) -> bool:
    """Whether these edges of keys lie on a few evenly spaced lines, little over a key apart."""
    pitches = np.arange(key_px - _SAME_PX, key_px * _PITCH_PER_KEY, 0.25)
    apart = edges[:, None] - edges[-1]
    lines = np.round(apart / pitches)
    on_lines = (np.abs(apart - lines * pitches) <= _SAME_PX).all(axis=0)
    return bool((on_lines & (np.ptp(lines, axis=0) < most_lines)).any())


def _leniency(clicks: Sequence[Click]) -> float:
    """Return the share of the limits on misses that applies to the last clicks.

    A PIN's clicks are about the first in their place, come at an even pace, and drag nothing.
    """
    earlier, last = np.split(np.array([click[:3] for click in clicks]), [-MIN_CLICKS])
    nearby = (np.abs(earlier[:, 1:] - last[:, 1:].mean(axis=0)) < _NEARBY_PX).all(axis=1)
    steps = np.abs(np.diff(last, axis=0))
    waits_ms = steps[steps[:, 1:].max(axis=1) > _PITCHES_PX[0] / 2, 0]  # a repeated key is quick
    is_even = len(waits_ms) and waits_ms.max() <= _EVEN_PACE * waits_ms.min()
    if (
        not is_even
        or nearby.sum() > _MOST_NEARBY
        or any(click.dragged for click in clicks[-MIN_CLICKS:])
    ):
        return _IF_UNLIKE_A_PIN
    return _IF_DOUBTFUL if steps[:, 0].min() < _DOUBLE_CLICK_MS else 1.0


def _even_grid(clicks: Sequence[Click], leniency: float) -> Area | None:
    """Find a pad, 3 keys across and 4 down, with clicks near the middles of three or more keys."""
    points = np.array([(click.x, click.y) for click in clicks])
    (columns, off_x), (rows, off_y) = (_nearest_lines(values) for values in points.T)
    # Each of these has a row for every pitch across, and a column for every pitch down.
    n_across, n_down = np.ptp(columns, axis=1)[:, None] + 1, np.ptp(rows, axis=1)[None, :] + 1
    miss = np.sqrt(np.add.outer(off_x, off_y) / 2)
    ratio = np.divide.outer(_PITCHES_PX, _PITCHES_PX)
    # One number for each key, sorted so that the different keys can be counted.
    keys = np.sort(columns[:, None] * 100 + rows[None, :], axis=2)
    n_keys = 1 + np.count_nonzero(np.diff(keys, axis=2), axis=2)
    limit = np.where((n_across > 1) & (n_down > 1), _MISS_IN_GRID[n_keys], _MISS_IN_LINE[n_keys])
    is_usual = _is_within(ratio, _USUAL_RATIO) & (_PITCHES_PX[:, None] <= _USUAL_PITCH_PX)
    fits = (
        (miss < limit * np.where(is_usual, leniency, min(leniency, _IF_DOUBTFUL)))
        & ((n_across <= _PAD_KEYS[0]) & (n_down <= _PAD_KEYS[1]))
        & _is_within(ratio, _PITCH_RATIO)
    )
    if not fits.any():
        return None
    best = np.unravel_index(np.where(fits, miss, np.inf).argmin(), fits.shape)
    return _pad_around(points, _PITCHES_PX[list(best)])


def _is_within(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return (limits[0] < values) & (values < limits[1])


def _nearest_lines(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each pitch, each value's grid line and the mean square miss in pitches."""
    steps = values / _PITCHES_PX[:, None]
    # The circular mean of the values' places within a pitch.
    origin = np.angle(np.exp(2j * np.pi * steps).sum(axis=1, keepdims=True)) / (2 * np.pi)
    lines = np.round(steps - origin)
    return lines, np.var(steps - lines, axis=1)


def _pad_around(points: np.ndarray, pitch: np.ndarray) -> Area:
    """Return the area that a pad with keys at these points can cover."""
    unseen = np.maximum((np.array(_PAD_KEYS) - 1) * pitch - np.ptp(points, axis=0), 0)
    margin = unseen + pitch / 2
    return Area(*(points.min(axis=0) - margin).tolist(), *(points.max(axis=0) + margin).tolist())

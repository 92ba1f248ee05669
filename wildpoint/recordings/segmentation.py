"""Cutting events into pointing movements (Gajos 2012, "Extracting Individual Mouse Movements").

A movement starts at the first move after a click or a pause, and ends at the button press.
docs/method.md gives the tolerances, and the dictionary the reasons for discarding one.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wildpoint.arrays import Bools, Floats, Ints, Records
from wildpoint.compiled import compiled, helper
from wildpoint.recordings.events import CLICK, DOWN, MOVE, SCROLL, UP, Events, Kinds
from wildpoint.recordings.tolerances import find_tolerances, lookback_start
from wildpoint.recordings.travel import BREAK_MS, REST_PX, find_pauses, find_travel

DOUBLE_CLICK_MS = 500.0
SLIP_PX = 10.0
QUICK_SLIP_PX = 25.0  # a press shorter than QUICK_MS may slip this far, as shaky hands do
QUICK_MS = 300.0
ECHO_MS = 20.0
_WARP_PX, _WARP_RATIO, _FINE_MS = 150.0, 5.0, 50.0
_LONGEST_LEAVING_MS = 150.0  # for a stroke to outgrow a tremor
_LEAVING_PER_DOUBLING = 3.0  # 2.4 at a constant acceleration, and 3.8 at a constant jerk

# The first reason that applies is the one counted.
REASONS = ("no_click", "drag", "double_click", "no_motion", "gap", "scroll", "warp", "too_short")
NO_CLICK, DRAG, _DOUBLE_CLICK, _NO_MOTION, _GAP, _SCROLL, _WARP, _TOO_SHORT, KEPT = range(9)


class Segments(NamedTuple):
    """Every would-be movement in time order, as indices of events."""

    first: Ints
    last: Ints  # the press, where there is one
    release: Ints  # the press itself, where no release was logged
    reason: Ints  # into REASONS, or KEPT
    swing_px: Floats  # of the person's tremor at the time
    slip_px: Floats  # how far the pointer strayed from the press while the button was down


_SEGMENT = np.dtype(list(zip(Segments._fields, ["i8"] * 4 + ["f8"] * 2, strict=True)))


def segment(events: Events, gaps_ms: Sequence[tuple[float, float]] = ()) -> Segments:
    """Find the movements in a session or a piece of one. Nothing was recorded in `gaps_ms`."""
    t_ms, x, y, kind = events.t_ms, events.x, events.y, events.kind
    dx, dy, is_warp, opens = _steps(t_ms, x, y, kind)
    travel = find_travel(t_ms, dx, dy, opens)
    active = _active_events(t_ms, kind, travel)
    tolerances = find_tolerances(events, travel)
    follows_pause = find_pauses(t_ms, x, y, active, tolerances.pause_at(active))
    found = np.zeros(len(active), _SEGMENT)
    found = found[: _cut(t_ms, kind, opens, active, follows_pause, found)]
    found["swing_px"] = tolerances.swing_at(found["last"])
    _judge(t_ms, x, y, kind, is_warp, found)
    segments = Segments(*(found[name] for name in Segments._fields))
    if len(gaps_ms):
        in_gap = overlaps(t_ms[segments.first], t_ms[segments.last], gaps_ms)
        segments.reason[in_gap & (segments.reason > _GAP)] = _GAP
    return segments


@helper
def _is_button(kind: int) -> bool:
    return kind != MOVE and kind != SCROLL


@compiled
def _steps(t_ms: Floats, x: Floats, y: Floats, kind: Kinds) -> tuple[Floats, Floats, Bools, Bools]:
    """Return the step to each event, whether it is a warp, and whether it opens a new motion.

    A warp is a jump that no hand makes: long, and far longer than the steps beside it.
    """
    n = len(t_ms)
    dx, dy = np.zeros(n), np.zeros(n)
    is_warp, opens = np.zeros(n, np.bool_), np.zeros(n, np.bool_)
    for at in range(1, n):
        dx[at], dy[at] = x[at] - x[at - 1], y[at] - y[at - 1]
    for at in range(n):
        square_px2 = dx[at] * dx[at] + dy[at] * dy[at]
        if square_px2 > _WARP_PX**2:
            beside_px2 = 0.0 if _is_button(kind[at - 1]) else dx[at - 1] ** 2 + dy[at - 1] ** 2
            is_fine = True  # in a coarse log, one honest step can hold a whole stroke
            if at + 1 < n and not _is_button(kind[at]):
                beside_px2 = max(beside_px2, dx[at + 1] ** 2 + dy[at + 1] ** 2)
                is_fine = min(t_ms[at] - t_ms[at - 1], t_ms[at + 1] - t_ms[at]) <= _FINE_MS
            is_warp[at] = is_fine and square_px2 > _WARP_RATIO**2 * beside_px2
        opens[at] = at == 0 or is_warp[at] or _is_button(kind[at - 1])
    return dx, dy, is_warp, opens


@compiled
def _active_events(t_ms: Floats, kind: Kinds, travel: Bools) -> Ints:
    """Return the presses and the events that travel reaches. Clears `travel` during each click."""
    active, n, button = np.empty(len(kind), np.int64), 0, -1
    for at in range(len(kind)):
        is_active = travel[at] or kind[at] == DOWN or kind[at] == CLICK
        if _is_button(kind[at]):
            if button >= 0 and kind[button] == DOWN and kind[at] == UP:
                for held in range(button + 1, at + 1):
                    travel[held] = False
                while active[n - 1] > button:
                    n -= 1
                is_active = False
            # Browsers log a click that only repeats the release before it.
            if button >= 0 and kind[button] == UP and kind[at] == CLICK:
                is_active = t_ms[at] - t_ms[button] > ECHO_MS
            button = at
        active[n] = at
        n += is_active
    return active[:n]


@compiled
def _cut(
    t_ms: Floats, kind: Kinds, opens: Bools, active: Ints, follows_pause: Bools, found: Records
) -> int:
    """Write the first and last of each run of active events with no pause or button inside it.

    Returns how many there are.
    """
    n = 0
    for at in range(len(active)):
        begins = at == 0 or follows_pause[at]
        for between in range(active[at - 1], active[at] if at else 0):
            begins |= _is_button(kind[between])
        if begins:
            found[n]["first"] = active[at]
            n += 1
        found[n - 1]["last"] = active[at]
    # As in the paper, start at the first move of a burst, if travel follows it at once.
    for at in range(n):
        first = burst = found[at]["first"]
        while t_ms[first] - t_ms[burst] <= BREAK_MS and first < found[at]["last"]:
            if (
                opens[burst]
                or t_ms[burst] - t_ms[burst - 1] > BREAK_MS
                or kind[burst - 1] == SCROLL
            ):
                found[at]["first"] = burst
                break
            burst -= 1
    return n


@compiled
def _judge(t_ms: Floats, x: Floats, y: Floats, kind: Kinds, is_warp: Bools, found: Records) -> None:
    """Fill in each segment's release, slip and reason, and move a shaky one's start."""
    button, seen = -1, 0  # the latest button event before the segment's last
    for at in range(len(found)):
        row = found[at]
        first, last, swing_px = row["first"], row["last"], row["swing_px"]
        is_still = first == last
        if swing_px > REST_PX and not is_still:
            first = row["first"] = _after_trembling(t_ms, x, y, first, last, swing_px + REST_PX)
        for earlier in range(seen, last):
            button = earlier if _is_button(kind[earlier]) else button
        seen, release, slip_px = last, _release_of(kind, last), 0.0
        for held in range(last + 1, release + 1):
            slip_px = max(slip_px, _apart_px(x, y, last, held))
        row["release"], row["slip_px"] = release, slip_px
        has_scroll = has_warp = False
        for inside in range(first, last + 1):
            has_scroll |= kind[inside] == SCROLL
            has_warp |= is_warp[inside] and inside > first  # landing and then pointing is whole
        most_slip_px = QUICK_SLIP_PX if t_ms[release] - t_ms[last] <= QUICK_MS else SLIP_PX
        comes_soon = button >= 0 and t_ms[last] - t_ms[button] <= DOUBLE_CLICK_MS
        if kind[last] != DOWN and kind[last] != CLICK:
            row["reason"] = NO_CLICK
        elif slip_px > most_slip_px + swing_px:
            row["reason"] = DRAG
        elif comes_soon and _apart_px(x, y, button, last) <= SLIP_PX + swing_px:
            row["reason"] = _DOUBLE_CLICK
        elif is_still:
            row["reason"] = _NO_MOTION
        elif has_scroll:
            row["reason"] = _SCROLL
        elif has_warp:
            row["reason"] = _WARP
        elif _apart_px(x, y, first, last) <= REST_PX or t_ms[last] == t_ms[first]:
            row["reason"] = _TOO_SHORT
        else:
            row["reason"] = KEPT


@helper
def _release_of(kind: Kinds, press: int) -> int:
    """Return the release that is the next button event after a press, or else the press itself."""
    if kind[press] == DOWN:
        for at in range(press + 1, len(kind)):
            if _is_button(kind[at]):
                return at if kind[at] == UP else press
    return press


@helper
def _after_trembling(
    t_ms: Floats, x: Floats, y: Floats, first: int, last: int, reach_px: float
) -> int:
    """Start a shaky hand's movement no earlier than shortly before it leaves the tremor's reach.

    The tremor hides the start of the stroke. How long that took is judged by how soon the pointer
    then gets twice as far, so that a brisk stroke is not charged for the rest before it.
    """
    left = first
    while left <= last and _apart_px(x, y, first, left) <= reach_px:
        left += 1
    if left > last:
        return first
    leaving_ms = _LONGEST_LEAVING_MS
    for doubled in range(left, last + 1):
        if _apart_px(x, y, first, doubled) > 2 * reach_px:
            # Both can fall in one step, which is then the best that the log can tell.
            doubling_ms = max(t_ms[doubled] - t_ms[left], t_ms[left] - t_ms[left - 1])
            leaving_ms = min(_LEAVING_PER_DOUBLING * doubling_ms, leaving_ms)
            break
    while t_ms[first] < t_ms[left] - leaving_ms:
        first += 1
    return first


@helper
def _apart_px(x: Floats, y: Floats, one: int, other: int) -> float:
    return math.hypot(x[other] - x[one], y[other] - y[one])


class PieceJoiner:
    """Regroups a session's chunks into pieces that segment as the whole session would.

    A piece ends with a released button. The next begins with the events up to that release that
    its tolerances rest on.
    """

    def __init__(self) -> None:
        self._waiting: list[Events] = []
        self._n_earlier = 0

    def add(self, chunk: Events) -> Iterator[tuple[Events, int]]:
        """Yield the piece that this chunk completes, if any, and how many events it repeats."""
        releases = chunk.releases()
        if not len(releases):
            self._waiting.append(chunk)
            return
        stop = releases[-1] + 1
        piece, n_earlier = Events.concatenate([*self._waiting, chunk[:stop]]), self._n_earlier
        earlier = piece[lookback_start(piece) :]
        self._waiting, self._n_earlier = [earlier, chunk[stop:]], len(earlier)
        yield piece, n_earlier


class Spans:
    """Spans of time, which may overlap, ready to be asked about many times."""

    def __init__(self, spans_ms: Sequence[tuple[float, float]]) -> None:
        self._starts_ms = np.array(sorted([start_ms for start_ms, _ in spans_ms]))
        self._ends_ms = np.array(sorted([end_ms for _, end_ms in spans_ms]))

    def touch(self, start_ms: Floats, end_ms: Floats) -> Bools:
        """Which intervals touch any of the spans."""
        if not len(self._starts_ms):
            return np.zeros(len(start_ms), np.bool_)
        return self._starts_ms.searchsorted(end_ms, "right") > self._ends_ms.searchsorted(start_ms)


def overlaps(start_ms: Floats, end_ms: Floats, spans_ms: Sequence[tuple[float, float]]) -> Bools:
    """Which intervals touch any of the spans."""
    return Spans(spans_ms).touch(start_ms, end_ms)

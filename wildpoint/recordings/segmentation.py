"""Cutting events into pointing movements (Gajos 2012, "Extracting Individual Mouse Movements").

A movement starts at the first move after a click or a pause, and ends at the button press.
docs/method.md gives the tolerances, and the dictionary the reasons for discarding one.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wildpoint.arrays import Bools, Floats, Ints, indices_of, offsets, previous, ranges, steps_of
from wildpoint.recordings.events import CLICK, DOWN, MOVE, SCROLL, UP, Events
from wildpoint.recordings.tolerances import Tolerances, find_tolerances, lookback_start
from wildpoint.recordings.travel import BREAK_MS, REST_PX, find_pauses, find_travel, find_warps

DOUBLE_CLICK_MS = 500.0
SLIP_PX = 10.0
QUICK_SLIP_PX = 25.0  # a press shorter than QUICK_MS may slip this far, as shaky hands do
QUICK_MS = 300.0
ECHO_MS = 20.0
_LONGEST_LEAVING_MS = 150.0  # for a stroke to outgrow a tremor
_LEAVING_PER_DOUBLING = 3.0  # 2.4 at a constant acceleration, and 3.8 at a constant jerk

# The first reason that applies is the one counted.
REASONS = ("no_click", "drag", "double_click", "no_motion", "gap", "scroll", "warp", "too_short")
KEPT = len(REASONS)


class Segments(NamedTuple):
    """Every would-be movement in time order, as indices of events."""

    first: Ints
    last: Ints  # the press, where there is one
    release: Ints  # the press itself, where no release was logged
    reason: Ints  # into REASONS, or KEPT
    swing_px: Floats  # of the person's tremor at the time
    slip_px: Floats  # how far the pointer strayed from the press while the button was down


def segment(events: Events, gaps_ms: Sequence[tuple[float, float]] = ()) -> Segments:
    """Find the movements in a session or a piece of one. Nothing was recorded in `gaps_ms`."""
    t_ms, kind = events.t_ms, events.kind
    is_scroll = kind == SCROLL
    is_button = (kind != MOVE) & ~is_scroll
    is_press = (kind == DOWN) | (kind == CLICK)
    buttons = indices_of(is_button)
    dx, dy = steps_of(events.x), steps_of(events.y)
    warps = find_warps(t_ms, dx, dy, is_button)
    opens = previous(is_button, True)
    opens[warps] = True
    active = find_travel(t_ms, dx, dy, opens)

    before, after = buttons[:-1], buttons[1:]
    clicks = (kind[before] == DOWN) & (kind[after] == UP)
    downs, ups = before[clicks], after[clicks]
    active[ranges(downs, ups) + 1] = False
    tolerances = find_tolerances(events, is_press, active)
    active |= is_press
    active[after[_is_echo(events, before, after)]] = False
    first, last = _stretches(events, indices_of(active), buttons, tolerances)
    still = first == last
    first = np.where(still, first, _with_lead_in(events, first, opens, is_scroll))
    swing_px = tolerances.swing_at(last)
    first = _after_trembling(events, first, last, swing_px)

    release = last.copy()
    release[last.searchsorted(downs)] = ups
    start_ms, end_ms = t_ms[first], t_ms[last]
    slip_px = _slip_px(events, last, release)
    quick = t_ms[release] - end_ms <= QUICK_MS
    applies = {
        "no_click": ~is_press[last],
        "drag": slip_px > np.where(quick, QUICK_SLIP_PX, SLIP_PX) + swing_px,
        "double_click": _is_second_click(events, last, buttons, swing_px),
        "no_motion": still,
        "gap": overlaps(start_ms, end_ms, gaps_ms),
        "scroll": _holds(indices_of(is_scroll), first, last),
        "warp": _holds(warps, first + 1, last),  # landing and then pointing is a whole movement
        "too_short": (_apart_px(events, first, last) <= REST_PX) | (end_ms == start_ms),
    }
    otherwise = np.ones(len(last), np.bool_)
    reason = np.array([*(applies[name] for name in REASONS), otherwise]).argmax(axis=0)
    return Segments(first, last, release, reason, swing_px, slip_px)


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


def _is_echo(events: Events, before: Ints, after: Ints) -> Bools:
    """Which button events are clicks that only repeat the release before them, as browsers log."""
    soon = events.t_ms[after] - events.t_ms[before] <= ECHO_MS
    echoes: Bools = soon & (events.kind[before] == UP) & (events.kind[after] == CLICK)
    return echoes


def _stretches(
    events: Events, active: Ints, buttons: Ints, tolerances: Tolerances
) -> tuple[Ints, Ints]:
    """The first and last of each run of active events with no pause or button inside it."""
    cuts = np.empty(len(active) + 1, np.bool_)  # before each, and after the last
    cuts[:-1] = find_pauses(events.t_ms, events.x, events.y, active, tolerances.pause_at(active))
    cuts[0] = cuts[-1] = cuts[active.searchsorted(buttons, "right")] = True
    return active[cuts[:-1]], active[cuts[1:]]


def _with_lead_in(events: Events, first: Ints, opens: Bools, is_scroll: Bools) -> Ints:
    """Start at the first move of a burst when travel follows it at once, as in the paper."""
    t_ms = events.t_ms
    bursts = indices_of(opens | (steps_of(t_ms) > BREAK_MS) | previous(is_scroll, False))
    burst = bursts[bursts[1:].searchsorted(first, "right")]
    return np.where(t_ms[first] - t_ms[burst] <= BREAK_MS, burst, first)


def _after_trembling(events: Events, first: Ints, last: Ints, swing_px: Floats) -> Ints:
    """Start a shaky hand's movement no earlier than shortly before it leaves the tremor's reach.

    The tremor hides the start of the stroke. How long that took is judged by how soon the pointer
    then gets twice as far, so that a brisk stroke is not charged for the rest before it.
    """
    shaky = indices_of((swing_px > REST_PX) & (last > first))
    if not len(shaky):
        return first
    t_ms, begin, stop = events.t_ms, first[shaky], last[shaky] + 1
    at, lengths = ranges(begin, stop), stop - begin
    reach_px = swing_px[shaky] + REST_PX
    reaches = _apart_px(events, begin.repeat(lengths), at) / reach_px.repeat(lengths)
    left, doubled = (
        np.minimum.reduceat(np.where(reaches > n, at, len(events)), offsets(lengths)[:-1])
        for n in (1, 2)
    )
    left = np.where(left < stop, left, begin)
    # Both can fall in one step, which is then the best that the log can tell.
    doubling_ms = np.maximum(np.append(t_ms, np.inf)[doubled] - t_ms[left], steps_of(t_ms)[left])
    leaving_ms = np.minimum(_LEAVING_PER_DOUBLING * doubling_ms, _LONGEST_LEAVING_MS)
    later = first.copy()
    later[shaky] = np.maximum(begin, t_ms.searchsorted(t_ms[left] - leaving_ms))
    return later


def _is_second_click(events: Events, last: Ints, buttons: Ints, swing_px: Floats) -> Bools:
    before = np.concatenate(([-1], buttons))[buttons.searchsorted(last)]
    soon = events.t_ms[last] - events.t_ms[before] <= DOUBLE_CLICK_MS
    near = _apart_px(events, before, last) <= SLIP_PX + swing_px
    second: Bools = (before >= 0) & soon & near
    return second


def _apart_px(events: Events, one: Ints, other: Ints) -> Floats:
    return np.hypot(events.x[other] - events.x[one], events.y[other] - events.y[one])


def _slip_px(events: Events, press: Ints, release: Ints) -> Floats:
    stop = release + 1
    n_held = stop - press
    away_px = _apart_px(events, press.repeat(n_held), ranges(press, stop))
    return np.maximum.reduceat(away_px, offsets(n_held)[:-1])


def _holds(marks: Ints, first: Ints, last: Ints) -> Bools:
    return marks.searchsorted(last, "right") > marks.searchsorted(first)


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

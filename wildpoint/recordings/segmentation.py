"""Cutting events into pointing movements (Gajos 2012, "Extracting Individual Mouse Movements").

A movement starts at the first move after a click or a pause, and ends at the button press.
docs/method.md gives the tolerances, and the dictionary the reasons for discarding one.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wildpoint.arrays import Bools, Floats, Ints, indices_of, offsets, previous, ranges, steps_of
from wildpoint.recordings.events import CLICK, DOWN, MOVE, SCROLL, UP, Events
from wildpoint.recordings.travel import (
    BREAK_MS,
    REST_PX,
    find_travel,
    find_warps,
    is_pause,
    tremor_swing_px,
)

DOUBLE_CLICK_MS = 500.0
SLIP_PX = 10.0
QUICK_SLIP_PX = 25.0  # a press shorter than QUICK_MS may slip this far, as shaky hands do
QUICK_MS = 300.0
ECHO_MS = 20.0

# The first reason that applies is the one counted.
REASONS = ("no_click", "drag", "double_click", "no_motion", "gap", "scroll", "warp", "too_short")
KEPT = len(REASONS)


class Segments(NamedTuple):
    """Every would-be movement in time order, as indices of events."""

    first: Ints
    last: Ints  # the press, where there is one
    release: Ints  # the press itself, where no release was logged
    reason: Ints  # into REASONS, or KEPT


def segment(
    events: Events, gaps_ms: Sequence[tuple[float, float]] = (), *, resumed: bool = False
) -> Segments:
    """Find the movements in one session, or in one of its `pieces`.

    `gaps_ms` are spans in which nothing was recorded. `resumed` says that the first event ended
    the previous piece and was counted there.
    """
    t_ms, kind = events.t_ms, events.kind
    is_scroll = kind == SCROLL
    is_button = (kind != MOVE) & ~is_scroll
    is_press = (kind == DOWN) | (kind == CLICK)
    buttons = indices_of(is_button)
    dx, dy = steps_of(events.x), steps_of(events.y)
    warps = find_warps(t_ms, dx, dy, is_button)
    opens = previous(is_button, True)
    opens[warps] = True
    active = find_travel(t_ms, dx, dy, opens.cumsum())

    before, after = buttons[:-1], buttons[1:]
    clicks = (kind[before] == DOWN) & (kind[after] == UP)
    downs, ups = before[clicks], after[clicks]
    active[ranges(downs, ups) + 1] = False
    active |= is_press
    active[after[_is_echo(events, before, after)]] = False
    active[: int(resumed)] = False
    first, last = _stretches(events, indices_of(active), buttons)
    still = first == last
    first = np.where(still, first, _with_lead_in(events, first, opens, is_scroll))

    release = last.copy()
    release[last.searchsorted(downs)] = ups
    start_ms, end_ms = t_ms[first], t_ms[last]
    applies = {
        "no_click": ~is_press[last],
        "drag": _is_drag(events, first, last, release),
        "double_click": _is_second_click(events, last, buttons),
        "no_motion": still,
        "gap": overlaps(start_ms, end_ms, gaps_ms),
        "scroll": _holds(indices_of(is_scroll), first, last),
        "warp": _holds(warps, first + 1, last),  # landing and then pointing is a whole movement
        "too_short": (_apart_px(events, first, last) <= REST_PX) | (end_ms == start_ms),
    }
    otherwise = np.ones(len(last), np.bool_)
    reason = np.array([*(applies[name] for name in REASONS), otherwise]).argmax(axis=0)
    return Segments(first, last, release, reason)


class Pieces:
    """Regroups a session's chunks into pieces that segment as the whole session would.

    A piece ends with a released button, and the next begins with that same event.
    """

    def __init__(self) -> None:
        self._waiting: list[Events] = []
        self._resumed = False

    def add(self, chunk: Events) -> Iterator[tuple[Events, bool]]:
        """The piece that this chunk completes, if any, and whether it is `resumed`."""
        releases = chunk.releases()
        if not len(releases):
            self._waiting.append(chunk)
            return
        piece = Events.concatenate([*self._waiting, chunk[: releases[-1] + 1]]), self._resumed
        self._waiting, self._resumed = [chunk[releases[-1] :]], True
        yield piece


def _is_echo(events: Events, before: Ints, after: Ints) -> Bools:
    """Which button events are clicks that only repeat the release before them, as browsers log."""
    soon = events.t_ms[after] - events.t_ms[before] <= ECHO_MS
    echoes: Bools = soon & (events.kind[before] == UP) & (events.kind[after] == CLICK)
    return echoes


def _stretches(events: Events, active: Ints, buttons: Ints) -> tuple[Ints, Ints]:
    """The first and last of each run of active events with no pause or button inside it."""
    cuts = np.empty(len(active) + 1, np.bool_)  # before each, and after the last
    cuts[1:-1] = is_pause(events, active[:-1], active[1:])
    cuts[0] = cuts[-1] = cuts[active.searchsorted(buttons, "right")] = True
    return active[cuts[:-1]], active[cuts[1:]]


def _with_lead_in(events: Events, first: Ints, opens: Bools, is_scroll: Bools) -> Ints:
    """Start at the first move of a burst when travel follows it at once, as in the paper."""
    t_ms = events.t_ms
    bursts = indices_of(opens | (steps_of(t_ms) > BREAK_MS) | previous(is_scroll, False))
    burst = bursts[bursts[1:].searchsorted(first, "right")]
    return np.where(t_ms[first] - t_ms[burst] <= BREAK_MS, burst, first)


def _is_second_click(events: Events, last: Ints, buttons: Ints) -> Bools:
    before = np.concatenate(([-1], buttons))[buttons.searchsorted(last)]
    soon = events.t_ms[last] - events.t_ms[before] <= DOUBLE_CLICK_MS
    second: Bools = (before >= 0) & soon & (_apart_px(events, before, last) <= SLIP_PX)
    return second


def _apart_px(events: Events, one: Ints, other: Ints) -> Floats:
    return np.hypot(events.x[other] - events.x[one], events.y[other] - events.y[one])


def slip_px(events: Events, press: Ints, release: Ints) -> Floats:
    """How far the pointer strayed from each press while the button was down."""
    stop = release + 1
    n_held = stop - press
    away_px = _apart_px(events, press.repeat(n_held), ranges(press, stop))
    return np.maximum.reduceat(away_px, offsets(n_held)[:-1])


def _is_drag(events: Events, first: Ints, press: Ints, release: Ints) -> Bools:
    slipped_px = slip_px(events, press, release)
    drag = slipped_px > SLIP_PX
    if len(far := indices_of(drag)):
        quick = events.t_ms[release[far]] - events.t_ms[press[far]] <= QUICK_MS
        swing_px = tremor_swing_px(events, first[far], press[far])
        drag[far] = slipped_px[far] > np.where(quick, QUICK_SLIP_PX, SLIP_PX) + swing_px
    return drag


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

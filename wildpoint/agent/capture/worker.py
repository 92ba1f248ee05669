"""The capture process: reads a source, checks that it still hears, and passes events on.

It sends ("setup", body, since_ms), ("events", rows, typing) at least once a second even if there
are none, and ("gap", from_ms, to_ms, reason). `typing` is the reason that these rows must not be
stored, if there is one. Its last words are ("finished",), ("failed", reason, since_ms) or
("refused", message).
"""

import sys
import threading
from collections.abc import Callable
from functools import partial
from operator import itemgetter

from wildpoint.agent.children import listen_to_parent, send
from wildpoint.agent.clock import steady_ms, utc_offset_min
from wildpoint.agent.source import SEND_S, CaptureLost, Row, Source
from wildpoint.agent.wayland import is_wayland
from wildpoint.errors import WildpointError

_CATCH_UP_MS = 100
_WAIT_S = 0.5
_ON_ITS_WAY_S = 0.05  # for input that was made before the stop, but that the OS has yet to handle
_CHECK_MS = 900
_MONITORS_MS = 2500
_SETTINGS_MS = 30_000


def capture() -> None:
    """Run the capture process until its parent closes the pipe."""
    tell = partial(send, sys.stdout.buffer)
    stopping = threading.Event()
    try:
        source = _open_source()
        listen_to_parent(lambda message: None, stopping.set)
        relay(source, tell, stopping)
    except WildpointError as error:
        tell("refused", str(error))
    except CaptureLost as error:
        tell("failed", str(error), steady_ms() - 1000 * _WAIT_S)  # when that read began


def _open_source() -> Source:
    if sys.platform == "win32":
        from wildpoint.agent.capture.windows import WindowsSource

        return WindowsSource()
    if sys.platform == "darwin":
        from wildpoint.agent.capture.macos import MacSource

        return MacSource()
    if is_wayland():
        from wildpoint.agent.capture.gnome import GnomeSource

        return GnomeSource()
    from wildpoint.agent.capture.x11 import X11Source

    return X11Source()


def relay(source: Source, tell: Callable[..., None], stopping: threading.Event) -> None:
    """Read the source and `tell` its events in batches, until `stopping` or until it goes deaf."""
    setup, deafness, blindness = _Setup(source, tell), _DeafnessCheck(source), _Blindness(tell)
    rows: list[Row] = []
    sent_ms = checked_ms = heard_ms = steady_ms()

    def pass_on() -> None:
        nonlocal rows
        batch, rows = rows, []
        tell("events", batch, _typing(source, batch))

    try:
        while not stopping.is_set():
            left_s = max(SEND_S - (steady_ms() - sent_ms) / 1000, 0)
            new = source.read(left_s if rows else _WAIT_S)
            rows += new
            now_ms = steady_ms()
            if blindness.follow(source.blind(), now_ms):
                heard_ms = now_ms
                deafness.heard()
            if new:
                heard_ms = new[-1][0]
                deafness.heard()
                if source.behind:
                    pass_on()
                    tell("gap", new[0][0], now_ms + _CATCH_UP_MS, "fell behind")
            due = now_ms - checked_ms >= _CHECK_MS
            # A press goes at once, because its target may be gone by the release.
            pressed = "down" in map(itemgetter(3), new)
            if due or pressed or (rows and now_ms - sent_ms >= 1000 * SEND_S):
                pass_on()
                sent_ms = now_ms
            if due:
                checked_ms = now_ms
                if deafness.is_deaf():
                    tell("failed", "listener deaf", heard_ms)
                    return
                setup.check()
        rows += source.read(_ON_ITS_WAY_S)
        rows += source.finish()
    finally:
        pass_on()
        blindness.follow("", steady_ms())
    tell("finished")


def _typing(source: Source, rows: list[Row]) -> str:
    """Return why a batch is typing, or "". Its ends count too: some keyboards work by hovering."""
    asked = [*rows[:1], *rows[-1:], *(row for row in rows if row[3] == "down")]
    reasons = (source.typing_at(x, y) for x, y in {row[1:3] for row in asked})
    return next(filter(None, reasons), "")


class _Blindness:
    """Reports a gap for each span in which the OS hid the pointer from every listener."""

    def __init__(self, tell: Callable[..., None]) -> None:
        self._tell, self._reason, self._since_ms = tell, "", steady_ms()

    def follow(self, reason: str, now_ms: float) -> bool:
        """Take the present reason, if any. Return whether the pointer is or just was hidden."""
        before, self._reason = self._reason, reason
        if before and before != reason:
            self._tell("gap", self._since_ms, now_ms + _CATCH_UP_MS, before)
        if not reason or (before and before != reason):
            self._since_ms = now_ms
        return bool(before or reason)


class _DeafnessCheck:
    """Notices a listener that the OS has dropped: the pointer moves, but no events come."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._position = source.position()
        self._n_unheard = 0

    def heard(self) -> None:
        self._n_unheard = -1  # the next change of position is accounted for

    def is_deaf(self) -> bool:
        before, self._position = self._position, self._source.position()
        moved = before and self._position and before != self._position
        self._n_unheard = self._n_unheard + 1 if moved else 0
        return self._n_unheard >= 3  # a program may warp the pointer, unheard, now and then


class _Setup:
    """Reports the monitors, pointer settings and UTC offset at first, and when they change."""

    def __init__(self, source: Source, tell: Callable[..., None]) -> None:
        self._source, self._tell = source, tell
        self._body: dict[str, object] = {}
        self._monitors_ms = self._settings_ms = -float("inf")
        self.check()

    def check(self) -> None:
        now_ms = steady_ms()
        if now_ms - self._monitors_ms < _MONITORS_MS:
            return
        body = self._body | {"monitors": self._source.monitors()}
        if now_ms - self._settings_ms >= _SETTINGS_MS:
            body |= {"pointer": self._source.settings(), "utc_offset_min": utc_offset_min()}
            self._settings_ms = now_ms
        if body != self._body:
            self._tell("setup", body, self._monitors_ms)
        self._body, self._monitors_ms = body, now_ms

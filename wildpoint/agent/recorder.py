"""Sorts captured rows into sessions, and writes the notes that belong with them."""

import math
import secrets
import sys
from datetime import UTC, datetime
from typing import Any, NamedTuple, Protocol

from wildpoint import __version__
from wildpoint.agent.clock import Anchor, steady_ms
from wildpoint.agent.source import Row
from wildpoint.agent.uptime import boot_fields
from wildpoint.recordings.events import (
    DOWN,
    KINDS,
    MOVE,
    EventRow,
    Events,
    Note,
    Recording,
    Session,
)
from wildpoint.recordings.store.upkeep import gap_note

_KIND = {name: kind for kind, name in enumerate(KINDS)}
_BATCH_MS = 1000
_MOVING_MS = 100  # a session that opens this soon after the last event begins in mid-movement
_TOGETHER_MS = 500  # devices that take turns faster than this are in use together


class Press(NamedTuple):
    """A stored button press. `nth` tells apart presses that have the same time."""

    session: Session
    t_ms: float
    nth: int
    x: float
    y: float
    steady_ms: float


class Sink(Protocol):
    """Where a recorder's work goes. `Writer` explains the methods."""

    def save(self, recording: Recording) -> None: ...

    def erase_since(self, session: Session, from_ms: float) -> None: ...

    def hold_back(self, from_ms: float | None, now_ms: float) -> None: ...


class Recorder:
    """Collects rows and notes, and hands `sink` about a second's worth at a time.

    A session opens with its first event. Notes before then go to `latest`.
    """

    def __init__(self, participant: str, sink: Sink, latest: Session | None = None) -> None:
        self.anchor = Anchor.now()
        self._participant, self._sink = participant, sink
        # The steady time of each session's last event that was handed over, and its anchor
        self._saved: dict[Session, tuple[float, Anchor]] = {}
        self._held_ms: float | None = None
        self._session = latest
        self._open = False
        self._rows: list[EventRow] = []
        self._notes: list[Note] = []
        self._oldest_ms = math.inf  # steady time of the oldest thing not yet handed over
        self._setup: dict[str, Any] = {}
        self._name = self._device = self._mover = ""
        self._switched_ms = self._last_steady_ms = self._last_ms = -math.inf
        self._last_press = (-math.inf, 0)

    def now_ms(self) -> float:
        return self.anchor.stored_ms(steady_ms())

    def add(self, rows: list[Row]) -> list[Press]:
        """Add captured rows, and return the presses among them."""
        presses = []
        stored_ms = self.anchor.stored_ms
        for steady, x, y, name, button, injected, device in rows:
            kind = _KIND[name]
            # Only motion tells the device: people move with one and click with another.
            known = device == self._mover == self._device
            if not known and device and kind == MOVE and not injected:
                self._follow(device, steady)
            if not self._open:
                self._open_session(steady)
            self._last_steady_ms = steady
            if (t_ms := stored_ms(steady)) < self._last_ms:
                t_ms = self._last_ms
            self._last_ms = t_ms
            if not self._rows:
                self._oldest_ms = min(self._oldest_ms, steady)
            self._rows.append((t_ms, x, y, kind, button, injected))
            if kind == DOWN:
                assert self._session
                nth = self._last_press[1] + 1 if self._last_press[0] == t_ms else 0
                self._last_press = (t_ms, nth)
                presses.append(Press(self._session, t_ms, nth, x, y, steady))
        return presses

    def _follow(self, mover: str, steady: float) -> None:
        """End the session if another device has begun to move the pointer."""
        recently = steady - self._switched_ms < _TOGETHER_MS
        if mover != self._mover:
            self._switched_ms = steady if self._mover else -math.inf
            self._mover = mover
        device = "mixed" if recently else mover  # or else every event might open a session
        if device != self._device:
            self._device, self._open = device, False

    def _open_session(self, steady: float) -> None:
        self.flush()
        t_ms = self.anchor.stored_ms(steady)
        start = datetime.fromtimestamp(t_ms / 1000, UTC)
        label = f"{start:%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"  # a clock can repeat itself
        # A given name never replaces what the OS tells, so it cannot hide a change of device.
        both = self._name and self._device
        device = f"{self._name} ({self._device})" if both else self._name or self._device
        self._session, self._open = Session(self._participant, label, device), True
        self._last_ms, self._last_press = -math.inf, (-math.inf, 0)
        self._note_setup(t_ms)
        if steady - self._last_steady_ms < _MOVING_MS:
            self.note(gap_note(t_ms, t_ms + 1, "cut movement"))

    def name_device(self, name: str) -> None:
        if name != self._name:
            self._name, self._open = name, False

    def set_setup(self, body: dict[str, Any], since_ms: float) -> None:
        """Take a new setup. The old one was last seen at the steady time `since_ms`."""
        if self._open and body["monitors"] != self._setup["monitors"]:
            self.note_gap(since_ms, steady_ms(), "display change")
        self._setup = body
        if self._open:
            self._note_setup(self.now_ms())

    def _note_setup(self, t_ms: float) -> None:
        machine = {"platform": sys.platform, "version": __version__}
        body = self._setup | machine | {"clock_offset_ms": self.anchor.offset_ms}
        self.note(Note(t_ms, t_ms, "setup", body | boot_fields(self.now_ms())))

    def note(self, note: Note, session: Session | None = None) -> None:
        """Add a note to `session`, or to the latest one, or else to the next one."""
        if session in (None, self._session):
            self._notes.append(note)
            self._oldest_ms = min(self._oldest_ms, steady_ms())
        elif session:
            self._sink.save(Recording(session, Events.from_rows([]), [note]))

    def note_gap(self, from_steady_ms: float, to_steady_ms: float, reason: str) -> None:
        stored_ms = self.anchor.stored_ms
        self.note(gap_note(stored_ms(from_steady_ms), stored_ms(to_steady_ms), reason))

    def erase_since(self, from_steady_ms: float) -> float:
        """Take back the events and targets from then on. Returns the last event's steady time."""
        from_ms = self.anchor.stored_ms(from_steady_ms)
        self._rows = [row for row in self._rows if row[0] < from_ms]
        self._notes = [n for n in self._notes if n.kind != "target" or n.start_ms < from_ms]
        for session, (saved_ms, anchor) in self._saved.items():
            if saved_ms >= from_steady_ms:
                self._sink.erase_since(session, anchor.stored_ms(from_steady_ms))
        return self._last_steady_ms

    def hold_back(self, from_steady_ms: float | None) -> None:
        """Keep the events from then on out of uploads, as they may yet be erased; or none."""
        if from_steady_ms != self._held_ms:
            self._held_ms = from_steady_ms
            from_ms = None if from_steady_ms is None else self.anchor.stored_ms(from_steady_ms)
            self._sink.hold_back(from_ms, self.now_ms())

    def end_session(self, *, for_good: bool = False) -> None:
        """Have the next event open a new session. `for_good` keeps later notes out too."""
        self.flush()
        self._open = False
        if for_good:
            self._session, self._notes = None, []

    def resumed(self) -> None:
        """Note that capture is back, perhaps in the middle of a movement."""
        self._last_steady_ms = steady_ms() - _MOVING_MS / 2

    def covered_ms(self) -> float:
        """Return the stored time up to which everything has been handed over."""
        return self.anchor.stored_ms(min(self._oldest_ms, steady_ms()))

    def holds_notes(self) -> bool:
        return bool(self._notes)

    def due_in_s(self) -> float:
        """Return the time until the next `flush` is due."""
        return (self._oldest_ms + _BATCH_MS - steady_ms()) / 1000

    def flush(self) -> None:
        self._oldest_ms = math.inf
        if self._session and (self._rows or self._notes):
            if self._rows:
                self._saved[self._session] = self._last_steady_ms, self.anchor
            self._sink.save(Recording(self._session, Events.from_rows(self._rows), self._notes))
            self._rows, self._notes = [], []

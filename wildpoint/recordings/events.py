"""The data model of a recording: sessions, their events and their notes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wildpoint.arrays import Bools, Floats, Ints

KINDS = ("move", "down", "up", "scroll", "click")
MOVE, DOWN, UP, SCROLL, CLICK = range(len(KINDS))
BUTTONS = ("", "left", "right", "middle")
MAX_BUTTONS = 256
CONTEXTS = ("natural", "task")

Kinds = NDArray[np.uint8]  # places in KINDS
# t_ms, x, y, kind, button, injected
EventRow = tuple[float, float, float, int, str, bool]


@dataclass(frozen=True, slots=True)
class Events:
    """Pointer events in time order, one array per column.

    `kind` indexes `KINDS`, and `button` indexes `button_names`, whose first entry is "".
    """

    t_ms: Floats
    x: Floats
    y: Floats
    kind: Kinds
    button: NDArray[np.uint8]
    injected: Bools
    button_names: tuple[str, ...] = BUTTONS

    @classmethod
    def from_rows(cls, rows: Sequence[EventRow]) -> Self:
        t_ms, x, y, kind, buttons, injected = zip(*rows, strict=True) if rows else [()] * 6
        names = with_standard_buttons(buttons)
        return cls(
            np.array(t_ms, np.float64),
            np.array(x, np.float64),
            np.array(y, np.float64),
            np.array(kind, np.uint8),
            np.array([names.index(name) for name in buttons], np.uint8),
            np.array(injected, np.bool_),
            names,
        )

    @classmethod
    def concatenate(cls, parts: Sequence["Events"]) -> Self:
        if not parts:
            return cls.from_rows([])
        names = with_standard_buttons(name for part in parts for name in part.button_names)
        return cls(
            np.concatenate([part.t_ms for part in parts]),
            np.concatenate([part.x for part in parts]),
            np.concatenate([part.y for part in parts]),
            np.concatenate([part.kind for part in parts]),
            np.concatenate([part._buttons_among(names) for part in parts]),
            np.concatenate([part.injected for part in parts]),
            names,
        )

    def __len__(self) -> int:
        return len(self.t_ms)

    def __getitem__(self, rows: slice | Ints | Bools) -> "Events":
        columns = (self.kind[rows], self.button[rows], self.injected[rows], self.button_names)
        return Events(self.t_ms[rows], self.x[rows], self.y[rows], *columns)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Events):
            return NotImplemented
        names = with_standard_buttons(self.button_names + other.button_names)
        return np.array_equal(self._buttons_among(names), other._buttons_among(names)) and all(
            np.array_equal(getattr(self, column), getattr(other, column))
            for column in ("t_ms", "x", "y", "kind", "injected")
        )

    def presses(self) -> Ints:
        """Indices of the events that can end a movement and carry a target."""
        return np.flatnonzero((self.kind == DOWN) | (self.kind == CLICK))

    def releases(self) -> Ints:
        """Indices of the events at which a session can be cut without changing its movements."""
        return np.flatnonzero((self.kind == UP) | (self.kind == CLICK))

    def _buttons_among(self, names: tuple[str, ...]) -> NDArray[np.uint8]:
        if names[: len(self.button_names)] == self.button_names:
            return self.button
        return np.array([names.index(name) for name in self.button_names], np.uint8)[self.button]


def with_standard_buttons(names: Iterable[str]) -> tuple[str, ...]:
    """`BUTTONS`, then the other names in order of appearance."""
    return tuple(dict.fromkeys((*BUTTONS, *names)))


class Session(NamedTuple):
    """Labels of an unbroken stretch of events from one person, device and clock."""

    participant: str
    label: str
    device: str = ""
    context: str = "natural"
    has_calendar: bool = True


class Note(NamedTuple):
    """Something known about a span of a session. docs/data.md lists the kinds and their bodies."""

    start_ms: float
    end_ms: float
    kind: str
    body: dict[str, Any]


class Recording(NamedTuple):
    """A whole session in memory, as readers and the simulator make it."""

    session: Session
    events: Events
    notes: list[Note]

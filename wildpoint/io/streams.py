"""Sessions that may be too long for memory, and are read a piece at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np

from wildpoint.arrays import Floats
from wildpoint.errors import WildpointError
from wildpoint.recordings.events import Events, Note, Recording, Session
from wildpoint.recordings.store.chunks import MAX_EVENTS
from wildpoint.recordings.store.damage import Damage
from wildpoint.recordings.store.database import Store

PieceSource = Callable[[], Iterator[Events]]  # each call starts again
NO_TARGETS = np.empty((0, 5))


class LoggedSession(NamedTuple):
    """One session of a log that is being imported."""

    session: Session
    n_events: int
    first_ms: float
    last_ms: float
    events: PieceSource  # in pieces of `MAX_EVENTS`, and then the rest
    notes: list[Note]
    targets: Floats = NO_TARGETS  # each press's time and box, in place of a great many notes

    @classmethod
    def of(cls, recording: Recording) -> Self:
        session, events, notes = recording
        first_ms, last_ms = events.t_ms[[0, -1]].tolist()
        return cls(session, len(events), first_ms, last_ms, lambda: regrouped([events]), notes)


def stored_events(store: Store, session_id: int) -> PieceSource:
    """Return a stored session's events, to compare with a new log.

    Damage is refused, since it would make the same log look like another.
    """

    def refuse(damage: Damage) -> None:
        raise WildpointError(
            f"{store.path}: cannot tell whether this log is already stored, because of {damage}. "
            "Restore the database from a copy, or import all logs into a new one."
        )

    return lambda: (events for _, events in store.chunks(session_id, on_damage=refuse))


def regrouped(pieces: Iterable[Events], size: int = MAX_EVENTS) -> Iterator[Events]:
    """The same events in pieces of `size`, and then the rest."""
    held: list[Events] = []
    n_held = 0
    for piece in pieces:
        while n_held + len(piece) >= size:
            yield _joined([*held, piece[: size - n_held]])
            piece, held, n_held = piece[size - n_held :], [], 0
        if len(piece):
            held.append(piece)
            n_held += len(piece)
    if held:
        yield _joined(held)


def _joined(pieces: list[Events]) -> Events:
    return pieces[0] if len(pieces) == 1 else Events.concatenate(pieces)


def after(n_events: int, pieces: Iterable[Events]) -> Iterator[Events]:
    """All but the first `n_events`."""
    for piece in pieces:
        if len(piece) > n_events:
            yield piece[n_events:]
        n_events = max(n_events - len(piece), 0)


def shared_start(one: Iterable[Events], other: Iterable[Events]) -> tuple[int, bool] | None:
    """How many events the shorter has, and whether `other` has more. None if they differ."""
    n_shared, ones = 0, regrouped(one)
    for piece in regrouped(other):
        twin = next(ones, piece[:0])
        n = min(len(piece), len(twin))
        if piece[:n] != twin[:n]:
            return None
        n_shared += n
        if n < len(piece):
            return n_shared, True
    return n_shared, False

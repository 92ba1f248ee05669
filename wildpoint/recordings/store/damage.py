"""Finding stored chunks and notes that cannot be read, and saying whose they are.

Damage costs only its own span of time, which every reader treats as a gap.
"""

import warnings
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from wildpoint.errors import DamageWarning
from wildpoint.recordings.events import Note, Session

if TYPE_CHECKING:
    from wildpoint.recordings.store.database import Store

CUT_MS = 100  # a moving pointer reports at least this often
_LATEST_MS = 7e12


class Damage(NamedTuple):
    """A span of a session whose events, or one of whose notes, cannot be read."""

    session_id: int
    session: Session
    start_ms: float
    end_ms: float
    kind: str  # "events" for a chunk, or else the note's kind

    @classmethod
    def at(cls, store: "Store", session_id: int, start_ms: Any, end_ms: Any, kind: str) -> "Damage":
        """Describe damage from its stored times, leaving out any that is itself impossible."""
        times_ms = [t for t in (start_ms, end_ms) if isinstance(t, float) and abs(t) < _LATEST_MS]
        if kind in ("target", "setup"):  # which last no time
            times_ms = times_ms[:1]
        span_ms = min(times_ms, default=0.0), max(times_ms, default=0.0)
        return cls(session_id, store.session(session_id), *span_ms, kind)

    def gap(self) -> Note:
        """Return the gap note that stands for this damage.

        It ends a little after missing events, or a movement that began in them would seem short.
        """
        end_ms = self.end_ms + CUT_MS if self.kind == "events" else self.end_ms
        return Note(self.start_ms, end_ms, "gap", {"reason": "damaged"})

    def __str__(self) -> str:
        start, end = map(self._time, (self.start_ms, self.end_ms))
        return (
            f"damaged {'events' if self.kind == 'events' else 'note'} of "
            f"{self.session.participant!r} in session {self.session.label!r}, "
            + (f"at {start}" if start == end else f"from {start} to {end}")
        )

    def _time(self, t_ms: float) -> str:
        if self.session.has_calendar and t_ms >= 0:
            return f"{datetime.fromtimestamp(t_ms / 1000, UTC):%Y-%m-%d %H:%M:%S} UTC"
        return f"{t_ms / 1000:.1f} s"


def damaged_chunks(store: "Store", session_id: int) -> list[Damage]:
    """Find a session's damaged chunks, by unpacking them all."""
    found: list[Damage] = []
    for _ in store.chunks(session_id, on_damage=found.append):
        pass
    return found


def damaged_notes(store: "Store", session_id: int, after_id: int = 0) -> list[Damage]:
    return _damaged_where(store, "session = ? AND id > ?", session_id, after_id)


def damaged_targets(store: "Store", session_id: int, from_ms: float, to_ms: float) -> list[Damage]:
    where = "session = ? AND kind = 'target' AND start_ms >= ? AND start_ms < ?"
    return _damaged_where(store, where, session_id, from_ms, to_ms)


def damaged_besides_targets(store: "Store", participant: str) -> list[Damage]:
    """Find a participant's damaged notes that `damaged_targets` would find in no span."""
    where = (
        "session IN (SELECT id FROM sessions WHERE participant = ?) "
        "AND (kind IS NOT 'target' OR NOT ifnull(start_ms < 1e999, 0))"
    )
    return _damaged_where(store, where, participant)


def _damaged_where(store: "Store", where: str, *parameters: object) -> list[Damage]:
    select = "SELECT session, start_ms, end_ms, CAST(kind AS BLOB) FROM damaged_notes"
    return [
        Damage.at(store, session_id, start_ms, end_ms, (kind or b"").decode(errors="replace"))
        for session_id, start_ms, end_ms, kind in store.query(
            f"{select} WHERE {where}", *parameters
        )
    ]


def damage_in(store: "Store", session_ids: Iterable[int]) -> list[Damage]:
    return [
        one for at in session_ids for one in damaged_chunks(store, at) + damaged_notes(store, at)
    ]


def damage_gaps(store: "Store", session_ids: Iterable[int]) -> list[Note]:
    """Warn of the damage in these sessions, and return the gap notes that stand for it."""
    found = damage_in(store, session_ids)
    warn(store, found)
    return [damage.gap() for damage in found]


def warn(store: "Store", found: Iterable[Damage]) -> None:
    """Issue a `DamageWarning` for each damaged span."""
    for damage in found:
        message = f"{store.path}: {damage}. That span is treated as a gap."
        warnings.warn(message, DamageWarning, stacklevel=2)

"""A piece of a session as it travels: the events and notes that follow a cursor."""

import base64
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wildpoint.recordings.events import CONTEXTS, Events, Note, Session
from wildpoint.recordings.segmentation import overlaps
from wildpoint.recordings.store import chunks
from wildpoint.recordings.store.upkeep import hole_note, is_erased_with
from wildpoint.recordings.times import DAY_MS
from wildpoint.study import protocol, vetting
from wildpoint.study.protocol import Cursor, count, hex_id, listed, of_type

NO_EVENTS = Events.from_rows([])


class Piece(NamedTuple):
    uid: str
    session: Session
    events: Events
    notes: list[Note]
    after: Cursor  # the server takes the piece only if this is exactly where it stands
    last_note: tuple[int, str]  # the id and digest that the cursor has afterwards

    def cursor(self) -> Cursor:
        """Return where the session stands once this piece is stored."""
        return Cursor(*advanced(self.after, self.events)[:2], *self.last_note)


def advanced(cursor: Cursor, events: Events) -> Cursor:
    """Return a cursor moved past the events that follow it."""
    if not len(events):
        return cursor
    end_ms = float(events.t_ms[-1])
    n_before = cursor.n_at_last if end_ms == cursor.last_ms else 0
    return cursor._replace(last_ms=end_ms, n_at_last=n_before + int((events.t_ms == end_ms).sum()))


def write_piece(piece: Piece) -> dict[str, Any]:
    """Return a piece in the form that JSON can hold."""
    packed = chunks.pack(piece.events) if len(piece.events) else b""
    return {
        "uid": piece.uid,
        **piece.session._asdict(),
        "n": len(piece.events),
        "events": base64.b64encode(packed).decode(),
        "notes": piece.notes,
        "after": piece.after,
        "last_note": piece.last_note,
    }


def read_pieces(given: Any) -> list[Piece]:
    """Decode and vet a request's pieces. Sizes are checked before anything is unpacked."""
    pieces = [of_type(one, dict) for one in listed(given, protocol.MAX_PIECES, "sessions")]
    if sum(count(one["n"]) for one in pieces) > protocol.MAX_SENT_EVENTS:
        raise protocol.too_large(f"{protocol.MAX_SENT_EVENTS:,} events")
    if sum(len(of_type(one["notes"], list)) for one in pieces) > protocol.MAX_NOTES:
        raise protocol.too_large(f"{protocol.MAX_NOTES:,} notes")
    return [_read_piece(one) for one in pieces]


def _read_piece(given: dict[str, Any]) -> Piece:
    labels = [of_type(given[name], str) for name in Session._fields[:4]]
    session = Session._make([*labels, of_type(given["has_calendar"], bool)])
    if labels != [vetting.plain_label(label) for label in labels] or not session.label:
        raise ValueError("a label is empty, too long or not plain text")
    if session.context not in CONTEXTS:
        raise ValueError("a context is unknown")
    events = NO_EVENTS
    if n := given["n"]:
        packed = base64.b64decode(of_type(given["events"], str), validate=True)
        events = chunks.unpack(packed, n, max_bytes=26 * n + 2048)
        if vetting.plain_events(events, session.has_calendar).button_names != events.button_names:
            raise ValueError("a button's name is unknown")
    notes = [Note(*of_type(note, list)) for note in given["notes"]]
    if notes != [vetting.plain_note(note) for note in notes]:
        raise ValueError("a note has an unknown field, or text that is not plain")
    after = Cursor.read(given["after"])
    if n and events.t_ms[0] < after.last_ms:
        raise ValueError("the time runs backwards")
    last_note = Cursor.read([0, 0, *of_type(given["last_note"], list)])[2:]
    return Piece(hex_id(given["uid"]), session, events, notes, after, last_note)


def stand_in_gap(from_ms: float, to_ms: float, first_ms: float) -> Note:
    """Return a gap note that marks a hole until the participant's own note of it arrives."""
    start_ms = max(from_ms, first_ms // DAY_MS * DAY_MS)
    note = hole_note(start_ms, min(to_ms, protocol.UNLIMITED_MS - DAY_MS))
    return note._replace(body=note.body | {"by_study": True})


def outside_holes(piece: Piece, holes_ms: Sequence[tuple[float, float]]) -> Piece:
    """Return the piece without the events and notes that lie in erased periods."""
    if not holes_ms:
        return piece
    if (-protocol.UNLIMITED_MS, protocol.UNLIMITED_MS) in holes_ms:
        return piece._replace(events=NO_EVENTS, notes=[])
    t_ms = piece.events.t_ms
    # `forget` moves a period's last setup to its end, for the events that follow.
    notes = [
        note
        for note in piece.notes
        if not any(
            is_erased_with(note, *hole) and (note.kind, note.start_ms) != ("setup", hole[1])
            for hole in holes_ms
        )
    ]
    for from_ms, to_ms in holes_ms:
        first = np.searchsorted(t_ms, from_ms)
        if first < len(t_ms) and t_ms[first] <= to_ms:
            notes.append(stand_in_gap(from_ms, to_ms, float(t_ms[first])))
    return piece._replace(events=piece.events[~overlaps(t_ms, t_ms, holes_ms)], notes=notes)

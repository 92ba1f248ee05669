"""Selecting the data that the consent covers and the study does not have yet.

No read transaction stays open between two pieces, so a slow network never holds up `forget`.
"""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from wildpoint.recordings.events import Events, Note, Session
from wildpoint.recordings.store.damage import Damage, damaged_notes
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.store.unsettled import unsettled_ms
from wildpoint.recordings.store.upkeep import gap_note
from wildpoint.study import protocol, vetting
from wildpoint.study.client.ledger import Link
from wildpoint.study.pieces import NO_EVENTS, Piece, advanced, outside_holes
from wildpoint.study.protocol import DATED, UNDATED_PERIOD, UNLIMITED_MS, Cursor, Hole

_NOTE_BYTES = 1 << 17  # in a piece, and again in a request; events take the rest of the limit
BARRED = "events, which lie in a period that was forgotten"
FUTURE = "sessions, which are dated in the future: check the clock"


class Offer(NamedTuple):
    """A local session, and the period of it that the consent covers."""

    id: int
    uid: str
    session: Session
    from_ms: float
    to_ms: float
    first_ms: float  # of its events; NaN if it has none
    last_ms: float


def offers(store: Store, link: Link) -> list[Offer]:
    """Return the sessions that the consent covers.

    Those with only notes come first, or a task's movements would pass for everyday use.
    """
    found = []
    with store.transaction(write=False):
        uids = dict(store.query("SELECT id, uid FROM sessions"))
        for at, session in store.sessions(link.participant).items():
            _, first_ms, last_ms = store.span(at)
            from_ms = max(link.from_ms, link.stored_ahead_ms.get(uids[at], -UNLIMITED_MS))
            to_ms = (link.terms.ends_ms or UNLIMITED_MS) if session.has_calendar else UNLIMITED_MS
            noted = "SELECT 1 FROM notes WHERE session = ? AND start_ms >= ? LIMIT 1"
            if link.includes_past() or (
                session.has_calendar and (last_ms >= from_ms or store.query(noted, at, from_ms))
            ):
                found.append(Offer(at, uids[at], session, from_ms, to_ms, first_ms, last_ms))
    return sorted(found, key=lambda offer: not math.isnan(offer.first_ms))


def holes_for(
    store: Store | None, link: Link, from_ms: float, to_ms: float, shifts_ms: Mapping[int, float]
) -> list[Hole]:
    """Return the holes to send for a period that is about to be forgotten.

    The study hears of every membership that the period touches, and of no time outside them.
    `store` is None if the database is lost. `shifts_ms` is as for `upkeep.erase_period`.
    """
    former = [
        replace(link, from_ms=start_ms, left_ms=end_ms, stored_ahead_ms={})
        for start_ms, end_ms in link.earlier_ms
    ]
    holes = (
        hole
        for one in (*former, link)
        for hole in _holes(offers(store, one) if store else [], one, from_ms, to_ms, shifts_ms)
    )
    return [hole for hole in dict.fromkeys(holes) if hole.from_ms <= hole.to_ms]


def _holes(
    offered: list[Offer], link: Link, from_ms: float, to_ms: float, shifts_ms: Mapping[int, float]
) -> Iterator[Hole]:
    """Yield one membership's holes. They end now at the latest, so later recording is kept."""
    now_ms, everything = protocol.now_ms(), from_ms == -to_ms == -math.inf
    # A session whose clock ran ahead may hold these times, and yet be from before the period.
    if not any(shifts_ms.get(one.id, 0) > 0 and one.last_ms >= from_ms for one in offered):
        yield Hole(DATED, max(from_ms, link.from_ms), min(to_ms, link.left_ms, now_ms))
    if everything and link.includes_past():
        yield Hole(UNDATED_PERIOD, -UNLIMITED_MS, now_ms)
    # Named too, since a copy of this database may have sent them from another computer.
    for offer in offered:
        shift_ms = shifts_ms.get(offer.id, 0.0)
        start_ms = max(from_ms + shift_ms, link.from_ms)
        end_ms = min(to_ms + shift_ms, link.left_ms)
        if offer.first_ms > end_ms:
            continue
        if everything:
            yield Hole(offer.uid, -UNLIMITED_MS, UNLIMITED_MS)
        elif offer.session.has_calendar and not offer.last_ms < start_ms:
            yield Hole(offer.uid, start_ms, min(end_ms, max(now_ms + shift_ms, offer.last_ms)))


class Outbox:
    """Cuts sessions into pieces. `held_back` counts, by reason, what cannot be sent."""

    def __init__(self, store: Store, link: Link, server_ms: float) -> None:
        self.held_back: Counter[str] = Counter()
        self.damage: list[Damage] = []  # damaged spans, which are sent as gap notes
        self._store, self._link = store, link
        self._latest_ms = server_ms + protocol.AHEAD_MS

    def pieces(self, offer: Offer, cursor: Cursor) -> Iterator[Piece]:
        """Yield a session's pieces after a cursor: notes first, so gaps precede their events."""
        labels = offer.session._replace(participant=self._link.terms.code)
        if offer.first_ms < offer.from_ms:  # its label tells when it began
            labels = labels._replace(label=f"joined-{offer.uid[:6]}")
        session = Session._make([*map(vetting.plain_label, labels[:4]), labels.has_calendar])
        mine = (offer.uid, DATED) if session.has_calendar else (offer.uid,)
        holes_ms = [hole[1:] for hole in self._link.holes if hole.uid in mine]
        for notes, last_note in self._notes(offer, cursor):
            piece = Piece(offer.uid, session, NO_EVENTS, notes, cursor, last_note)
            yield outside_holes(piece, holes_ms)
            cursor = piece.cursor()
        for events, gaps in self._events(offer, cursor):
            piece = outside_holes(
                Piece(offer.uid, session, events, gaps, cursor, cursor[2:]), holes_ms
            )
            if n_barred := len(events) - len(piece.events):
                self.held_back[BARRED] += n_barred
            yield piece
            cursor = piece.cursor()

    def _notes(self, offer: Offer, cursor: Cursor) -> Iterator[tuple[list[Note], tuple[int, str]]]:
        """Yield runs of notes after a cursor, each with the id and digest of its last.

        If the cursor's note has changed here, all are sent again, and the study skips repeats.
        """
        select = (
            "SELECT id, start_ms, end_ms, kind, body FROM intact_notes WHERE session = ? AND id"
        )
        last = self._store.query(f"{select} = ?", offer.id, cursor.note_id)
        after_id = cursor.note_id if last and _digest(last[0], offer) == cursor.note_digest else 0
        if gaps := self._gaps(damaged_notes(self._store, offer.id, after_id), offer):
            yield gaps, cursor[2:]
        notes = [] if after_id else self._opening(offer)
        while rows := self._settled(f"{select} > ? ORDER BY id LIMIT 1000", offer.id, after_id):
            n_bytes = 0
            for row in rows:
                if note := _within(Note._make([*row[1:4], json.loads(row[4])]), offer):
                    try:
                        notes.append(vetting.plain_note(note))
                    except ValueError as error:
                        self.held_back[f"notes, since {error}"] += 1
                if (n_bytes := n_bytes + len(row[4])) > _NOTE_BYTES:
                    break
            after_id = row[0]
            yield notes, (after_id, _digest(row, offer))
            notes = []
        if notes and not cursor.note_digest:
            yield notes, (0, _digest((), offer))

    def _gaps(self, found: list[Damage], offer: Offer) -> list[Note]:
        """Return the gap notes that are sent in place of what is damaged."""
        gaps = {one: gap for one in found if (gap := _within(one.gap(), offer))}
        self.damage += gaps
        return list({gap[:2]: gap for gap in gaps.values()}.values())[: protocol.MAX_NOTES]

    def _settled(self, select: str, *parameters: object) -> list[Any]:
        """Return the selected notes, up to the first target that the agent may yet erase."""
        with self._store.transaction(write=False):
            from_ms, rows = unsettled_ms(self._store), self._store.query(select, *parameters)
        return list(takewhile(lambda row: row[3] != "target" or row[1] < from_ms, rows))

    def _opening(self, offer: Offer) -> list[Note]:
        """Return notes of the cut and the lasting setup, for a session begun before the consent."""
        at_ms = offer.from_ms
        if not (at_ms <= offer.last_ms and at_ms <= offer.to_ms):
            return []
        lasting = {
            key: value
            for note in self._store.notes(offer.id, "setup")
            for key, value in note.body.items()
            if note.start_ms < at_ms and key in ("utc_offset_min", "simulated", "scale")
        }
        cut = [gap_note(at_ms, at_ms + 100, "cut movement")] if offer.first_ms < at_ms else []
        return [*cut, Note(at_ms, at_ms, "setup", lasting)] if lasting else cut

    def _events(self, offer: Offer, cursor: Cursor) -> Iterator[tuple[Events, list[Note]]]:
        """Yield runs of events, each with the gaps for the damaged chunks in it."""
        at_ms, n_sent = cursor[:2] if cursor.last_ms >= offer.from_ms else (offer.from_ms, 0)
        dated = offer.session.has_calendar
        while at_ms <= offer.last_ms:
            events, found = self._read(offer.id, at_ms, n_sent)
            unsent = [one for one in found if one.end_ms > at_ms or not n_sent]
            gaps = self._gaps(unsent, offer._replace(from_ms=at_ms))
            if not len(events):
                return
            wanted = events[events.t_ms <= offer.to_ms]
            due = wanted[wanted.t_ms <= self._latest_ms] if dated else wanted
            if len(due) < len(wanted):
                self.held_back[FUTURE] += 1
            try:
                if len(due):
                    yield vetting.plain_events(due, dated), gaps
            except ValueError as error:
                self.held_back[f"sessions, in which {error}"] += 1
                return
            if len(due) < len(events):
                return
            at_ms, n_sent = advanced(Cursor(at_ms, n_sent), due)[:2]

    def _read(self, session_id: int, at_ms: float, n_sent: int) -> tuple[Events, list[Damage]]:
        """Read one request's events from `at_ms` on, without the first `n_sent` at that time."""
        parts: list[Events] = []
        found: list[Damage] = []
        n_read = 0
        with self._store.transaction(write=False):
            settled_ms = unsettled_ms(self._store)
            [(first_seq,)] = self._store.query(
                "SELECT min(first_seq) FROM chunks WHERE session = ? AND end_ms >= ?",
                *(session_id, at_ms),
            )
            chunks = self._store.chunks(session_id, first_seq, found.append)
            for _, chunk in [] if first_seq is None else chunks:
                start, stop = np.searchsorted(chunk.t_ms, [at_ms, math.nextafter(at_ms, math.inf)])
                skipped = min(n_sent, int(stop - start))
                n_sent -= skipped
                parts.append(chunk[start + skipped :])
                if (n_read := n_read + len(parts[-1])) >= protocol.MAX_SENT_EVENTS:
                    break
        events = Events.concatenate(parts)[: protocol.MAX_SENT_EVENTS]
        return events[events.t_ms < settled_ms], found


def _digest(row: tuple[object, ...], offer: Offer) -> str:
    """Return a digest of a note and the consent's period. If either changes, notes go again."""
    return hashlib.sha256(repr((row, offer.from_ms, offer.to_ms)).encode()).hexdigest()[:8]


def _within(note: Note, offer: Offer) -> Note | None:
    """Return the note if it lies in the offered period. Gaps and task spans are cut to fit."""
    start_ms, end_ms = max(note.start_ms, offer.from_ms), min(note.end_ms, offer.to_ms)
    can_be_cut = note.kind == "gap" or (note.kind == "task" and "visit" in note.body)
    if (start_ms, end_ms) == note[:2] or (can_be_cut and start_ms <= end_ms):
        return note._replace(start_ms=start_ms, end_ms=end_ms)
    return None


def batches(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    """Group pieces into requests that keep to the limits."""
    limits = (protocol.MAX_PIECES, protocol.MAX_SENT_EVENTS, protocol.MAX_NOTES, _NOTE_BYTES)
    batch: list[Piece] = []
    used = np.zeros(len(limits))
    for piece in pieces:
        size = (1, len(piece.events), len(piece.notes), len(json.dumps(piece.notes)))
        if batch and (used + size > limits).any():
            yield batch
            batch, used = [], np.zeros(len(limits))
        batch.append(piece)
        used += size
    if batch:
        yield batch

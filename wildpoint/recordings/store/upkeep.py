"""Rewriting what is stored: merging small chunks, and forgetting a period for good."""

import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import TypeVar

import numpy as np

from wildpoint.errors import WildpointError
from wildpoint.recordings.events import Events, Note
from wildpoint.recordings.segmentation import overlaps
from wildpoint.recordings.store.damage import CUT_MS, Damage
from wildpoint.recordings.store.database import Store, StoreError
from wildpoint.recordings.store.location import cache_path, drop_cache
from wildpoint.recordings.times import DAY_MS

_MERGED_EVENTS = 1 << 14  # larger chunks pack hardly any better, and cost the agent memory
_SMALL_EVENTS = _MERGED_EVENTS // 2
_T = TypeVar("_T")


class TracesRemain(WildpointError):
    """The rows are deleted, but the file could not be rewritten without their bytes."""

    def __init__(self, message: str, n_events: int) -> None:
        super().__init__(message)
        self.n_events = n_events


def gap_note(start_ms: float, end_ms: float, reason: str) -> Note:
    """The note for a span in which events may be missing."""
    return Note(min(start_ms, end_ms), end_ms, "gap", {"reason": reason})


def merge_chunks(store: Store, session_id: int) -> None:
    """Join neighbouring small chunks, which take about three times the room of large ones."""
    with store.transaction():
        small = store.query(
            "SELECT first_seq, n FROM chunks WHERE session = ? AND n < ? ORDER BY first_seq",
            *(session_id, _SMALL_EVENTS),
        )
        for first_seq, count in _runs(small):
            # A damaged chunk comes empty. It stays as it is, for analyses to report.
            read = islice(store.chunks(session_id, first_seq, lambda damage: None), count)
            intact = {seq: events for seq, events in read if len(events)}
            for start, n_chunks in _runs([(seq, len(events)) for seq, events in intact.items()]):
                merged = Events.concatenate([intact[s] for s in intact if s >= start][:n_chunks])
                _delete_chunks(store, session_id, start, len(merged))
                store.put_chunks(session_id, start, merged)


def _runs(small: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """The first number and chunk count of each run that has no hole and fits in one chunk."""
    start = stop = count = 0
    for first_seq, n in [*small, (-1, 0)]:
        if first_seq != stop or first_seq + n - start > _MERGED_EVENTS:
            if count > 1:
                yield start, count
            start, count = first_seq, 0
        stop, count = first_seq + n, count + 1


def _delete_chunks(store: Store, session_id: int, first_seq: int, n: int) -> None:
    store.query(
        "DELETE FROM chunks WHERE session = ? AND first_seq >= ? AND first_seq < ?",
        *(session_id, first_seq, first_seq + n),
    )


def erase_period(
    store: Store,
    from_ms: float = -math.inf,
    to_ms: float = math.inf,
    participant: str | None = None,
    shifts_ms: Mapping[int, float] | None = None,
    also: Callable[[], None] = lambda: None,
) -> int:
    """Erase the events and notes of a period so that no byte of them stays in the file.

    An endless period also takes sessions with no calendar, attributes and annotations.
    `shifts_ms` moves the period for sessions whose clock ran that far ahead. `also` deletes more
    in the same transaction. Returns the events erased.
    """
    digest = participant and cache_path(store.path, participant).name

    def delete() -> int:
        with store.transaction():
            # A row lasts until the bytes are gone too, so that a repeat is not taken for a typo.
            store.query("CREATE TABLE IF NOT EXISTS forgetting (digest TEXT PRIMARY KEY)")
            if participant is not None:
                store.query("INSERT OR IGNORE INTO forgetting VALUES (?)", digest)
            erased = _delete(store, from_ms, to_ms, participant, shifts_ms or {})
            also()
        return erased

    erased = despite_damaged_index(store, delete)
    try:
        _scrub(store, participant)
        store.query("DELETE FROM forgetting WHERE digest = coalesce(?, digest)", digest)
        empty_log(store)
    except WildpointError as error:
        advice = "Then run `forget` again, since traces of what was erased may still be there."
        raise TracesRemain(f"{error} {advice}", erased) from error
    return erased


def despite_damaged_index(store: Store, change: Callable[[], _T]) -> _T:
    """Run a transaction and, if a damaged index stops it, rebuild the indexes and run it again."""
    try:
        return change()
    except StoreError as error:
        if error.code != sqlite3.SQLITE_CORRUPT:
            raise
    except sqlite3.IntegrityError:  # the row's session is what differs
        pass
    store.query("REINDEX")
    return change()


def knows(store: Store, participant: str) -> bool:
    """Whether anything of theirs is stored, or an erasure of theirs is unfinished."""
    digest = cache_path(store.path, participant).name
    return participant in store.people() or bool(
        store.query("SELECT 1 FROM sqlite_master WHERE name = 'forgetting'")
        and store.query("SELECT 1 FROM forgetting WHERE digest = ?", digest)
    )


def _delete(
    store: Store,
    from_ms: float,
    to_ms: float,
    participant: str | None,
    shifts_ms: Mapping[int, float],
) -> int:
    everything = (from_ms, to_ms) == (-math.inf, math.inf)
    # A period with no start is noted from the day of the first event that it could hold.
    [(first_ms,)] = store.query(
        "SELECT min(start_ms) FROM chunks JOIN sessions ON session = id WHERE has_calendar"
    )
    noted_ms = from_ms if from_ms > -math.inf else (first_ms or 0) // DAY_MS * DAY_MS
    erased, touched = 0, defaultdict(list)
    for at, session in store.sessions(participant).items():
        period_ms = from_ms + shifts_ms.get(at, 0.0), to_ms + shifts_ms.get(at, 0.0)
        if (everything or session.has_calendar) and (n := forget_in_session(store, at, *period_ms)):
            touched[session.participant].append(at)
            erased += n
    for person, session_ids in touched.items():
        _note_hole(store, session_ids, person, noted_ms, to_ms, shifts_ms)
    if everything:
        delete_study_rows(store, participant)
        for table in ("chunks", "notes"):  # rows that damage has parted from their session
            store.query(f"DELETE FROM {table} WHERE session NOT IN (SELECT id FROM sessions)")
    return erased


def delete_study_rows(store: Store, participant: str | None) -> None:
    """Delete the attributes and annotations of one person, or of everybody."""
    for table in ("participants", "annotations"):
        store.query(
            f"DELETE FROM {table} WHERE participant = coalesce(?, participant)", participant
        )


def delete_scale_notes(store: Store, session_id: int) -> None:
    """Delete a session's setup notes that state nothing but a display scale."""
    store.query(
        "DELETE FROM notes WHERE id IN (SELECT id FROM intact_notes WHERE session = ? "
        "AND kind = 'setup' AND json_remove(body, '$.scale') = '{}')",
        session_id,
    )


def _scrub(store: Store, participant: str | None) -> None:
    """Remove every trace of deleted rows from the file, its log and the cache."""
    drop_cache(store.path, participant)
    _require_empty_log(store)  # first, as it overwrites the rows even where a rewrite has no room
    store.query("VACUUM")  # pages that were once split can hold stale copies of rows
    _require_empty_log(store)
    drop_cache(store.path, participant)  # an analysis of the old rows may have refilled it


def _require_empty_log(store: Store) -> None:
    if not empty_log(store):
        raise WildpointError(f"{store.path}: another program reads the file. Close it.")


def empty_log(store: Store) -> bool:
    """Move SQLite's log into the file. False while anybody still reads an older state."""
    [(timeout_ms,)] = store.query("PRAGMA busy_timeout")
    deadline_s = time.monotonic() + timeout_ms / 1000
    # SQLite waits for readers, but not for another checkpoint, such as a study server's.
    while store.query("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
        if time.monotonic() > deadline_s:
            return False
        time.sleep(0.01)
    return True


def forget_in_session(store: Store, session_id: int, from_ms: float, to_ms: float) -> int:
    """Delete a session's rows in a period, and count the events.

    The caller must note the hole, and rewrite the file if no bytes may remain.
    """
    total, first_ms, last_ms = store.span(session_id)
    if (from_ms <= first_ms and last_ms <= to_ms) or (not total and from_ms == -to_ms == -math.inf):
        store.query("DELETE FROM sessions WHERE id = ?", session_id)  # with its chunks and notes
        return total
    touched = store.query(
        "SELECT first_seq, n FROM chunks WHERE session = ? AND end_ms >= ? AND start_ms <= ?",
        *(session_id, from_ms, to_ms),
    )
    erased = 0
    unreadable: list[Damage] = []
    for first_seq, n in touched:
        [(_, events)] = islice(store.chunks(session_id, first_seq, unreadable.append), 1)
        if not len(events):  # it cannot be cut, so all of it goes
            _delete_chunks(store, session_id, first_seq, 1)
            erased += n
            continue
        start = int(np.searchsorted(events.t_ms, from_ms, "left"))
        stop = int(np.searchsorted(events.t_ms, to_ms, "right"))
        _delete_chunks(store, session_id, first_seq, len(events))
        store.put_chunks(session_id, first_seq, events[:start])
        store.put_chunks(session_id, first_seq + stop, events[stop:])  # numbers are never reused
        erased += stop - start
    setups = [n for n in store.notes(session_id, "setup", from_ms) if n.start_ms <= to_ms]
    only_notes = not total and store.notes(session_id)
    store.query(
        "DELETE FROM notes WHERE id IN (SELECT id FROM damaged_notes WHERE session = ?1 "
        "AND (start_ms BETWEEN ?2 AND ?3 OR end_ms BETWEEN ?2 AND ?3))",
        *(session_id, from_ms, to_ms),
    )
    for note_id, *fields in store.query(
        "SELECT id, start_ms, end_ms, kind FROM notes WHERE session = ? AND end_ms BETWEEN ? AND ?",
        *(session_id, from_ms, to_ms),
    ):
        if is_erased_with(Note._make([*fields, {}]), from_ms, to_ms):
            store.query("DELETE FROM notes WHERE id = ?", note_id)
    if setups and last_ms > to_ms:
        body = {key: value for note in setups for key, value in note.body.items()}
        store.add_notes(session_id, [Note(to_ms, to_ms, "setup", body)])
    if only_notes and not store.notes(session_id):
        store.query("DELETE FROM sessions WHERE id = ?", session_id)  # a task's, wholly erased
    for gap in map(Damage.gap, unreadable):  # its parts outside the period stay explained
        outside = gap._replace(end_ms=from_ms), gap._replace(start_ms=to_ms)
        store.add_notes(session_id, [part for part in outside if part.start_ms < part.end_ms])
    return erased


def _note_hole(
    store: Store,
    touched: list[int],
    participant: str,
    from_ms: float,
    to_ms: float,
    shifts_ms: Mapping[int, float],
) -> None:
    """Mark the period in the sessions that lost events or, if those are gone, in the nearest."""
    left = [at for at, session in store.sessions(participant).items() if session.has_calendar]
    nearest = sorted(left, key=lambda at: abs(at - touched[0]))[:1]
    # The hole's ends are those asked for: the times of the erased events are theirs too.
    end_ms = to_ms if to_ms < math.inf else max(time.time() * 1000, from_ms)
    for session_id in [at for at in touched if at in left] or nearest:
        shift_ms = shifts_ms.get(session_id, 0.0)
        store.add_notes(session_id, [hole_note(from_ms + shift_ms, end_ms + shift_ms)])


def hole_note(from_ms: float, to_ms: float) -> Note:
    """Return the gap note for a forgotten period.

    It ends a little later, or a movement that began inside the period would seem short.
    """
    return gap_note(from_ms, to_ms + CUT_MS, "forgotten")


def is_erased_with(note: Note, from_ms: float, to_ms: float) -> bool:
    """Whether a note goes with a forgotten period.

    One that reaches outside it still describes what is kept, but a trial's holds the time and
    place of its click.
    """
    return from_ms <= note.end_ms <= to_ms and (note.start_ms >= from_ms or note.kind == "trial")


def unforgotten(events: Events, notes: Iterable[Note]) -> Events:
    """The events outside the periods that these notes say were forgotten."""
    holes = [
        note for note in notes if note.kind == "gap" and note.body.get("reason") == "forgotten"
    ]
    spans_ms = [(note.start_ms, note.end_ms - CUT_MS) for note in holes]
    return events[~overlaps(events.t_ms, events.t_ms, spans_ms)]

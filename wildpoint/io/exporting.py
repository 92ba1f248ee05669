"""The store as an event table, a piece at a time."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from wildpoint.arrays import offsets
from wildpoint.io.batches import batched
from wildpoint.io.options import BOX_COLUMNS
from wildpoint.io.scope import Data, Day, Participants, Scope
from wildpoint.io.streams import regrouped
from wildpoint.io.study_tables import STUDY_NOTES, as_notes
from wildpoint.io.tables.arrow import text_column
from wildpoint.io.writing import as_arrow, write_table
from wildpoint.progress import track
from wildpoint.recordings.events import KINDS, Events, Note, Recording, Session
from wildpoint.recordings.store import queries
from wildpoint.recordings.store.chunks import MAX_EVENTS
from wildpoint.recordings.store.damage import damage_gaps
from wildpoint.recordings.store.database import PathLike, Store
from wildpoint.recordings.targets import boxes_at


def events(
    db: Data = None,
    *,
    participant: Participants = None,
    start: Day = None,
    end: Day = None,
    timezone: str = "UTC",
) -> pd.DataFrame:
    """Return the stored events as one table, which `import_events` and the analyses can read.

    Parameters
    ----------
    db, participant, start, end, timezone
        What to read, as in `movements`.

    Returns
    -------
    A row per event. docs/importing.md describes the columns.

    Examples
    --------
    >>> wildpoint.events("study.db", participant="P01", start="2024-03-01", end="2024-03-07")
    """
    scope = Scope(db, participant=participant, start=start, end=end, timezone=timezone)
    with scope.open() as store:
        table = pa.concat_tables(map(as_arrow, _tables(scope, store)))
    frame: pd.DataFrame = table.to_pandas(types_mapper={pa.string(): pd.StringDtype()}.get)
    return frame


def export_events(
    out: PathLike,
    db: Data = None,
    *,
    participant: Participants = None,
    start: Day = None,
    end: Day = None,
    timezone: str = "UTC",
) -> None:
    """Write the table of `events` to a file, without holding it all in memory.

    Parameters
    ----------
    out
        A .csv, .csv.gz or .parquet file.
    db, participant, start, end, timezone
        What to read, as in `movements`.

    Examples
    --------
    >>> wildpoint.export_events("events.parquet", "study.db")
    """
    scope = Scope(db, participant=participant, start=start, end=end, timezone=timezone)
    with scope.open() as store:
        write_table(_tables(scope, store), Path(out), "events")


def _tables(scope: Scope, store: Store) -> Iterator[pa.Table]:
    """Yield the event table in one or more parts. Short sessions share a part, which is faster."""
    unplaced = as_notes(store)
    if scope.participants:
        unplaced = {who: own for who, own in unplaced.items() if who in scope.participants}
    pieces, table = _pieces(scope, store, unplaced), None
    # Times with and without a calendar are best written with different decimals.
    for _, alike in groupby(pieces, lambda piece: piece.session.has_calendar):
        for batch in batched(alike, lambda piece: len(piece.events), MAX_EVENTS):
            yield (table := _table(batch))
    if table is None:
        yield (table := _table([Recording(Session("", ""), Events.from_rows([]), [])]))
    if unplaced:
        yield _rows_without_events(unplaced, as_arrow(table).schema)


def _pieces(scope: Scope, store: Store, unplaced: dict[str, list[Note]]) -> Iterator[Recording]:
    """Yield each session in pieces, each with the notes that start after the piece before.

    A person's `unplaced` notes go with their first session. Notes of people who have no events are
    left in `unplaced`, or added to it.
    """
    sessions = scope.sessions(store)
    # A gap must be known before the rows that it lies among are written.
    gaps = {at: damage_gaps(store, [at]) for at in sessions}
    with_events = [at for at in sessions if any(map(len, _intact_events(scope, store, at)))]
    if scope.has_dates:  # the notes of other days' sessions must not ride on these
        other_days = {at for at in sessions.keys() - with_events if store.span(at)[0]}
        sessions = {at: one for at, one in sessions.items() if at not in other_days}
    carriers = _carriers(with_events, sessions)
    kinds = queries.note_kinds(store)
    for at, owners in track(carriers.items(), "Exporting", len(carriers)):
        others = unplaced.pop(sessions[at].participant, [])
        others += [gap for owner in owners for gap in gaps[owner]]
        from_ms = -math.inf
        for events, to_ms in _between_times(regrouped(_intact_events(scope, store, at))):
            rows = queries.note_rows(store, owners, kinds, from_ms, to_ms)
            notes = queries.parse_note_rows(sorted(rows, key=lambda row: row[0]))
            notes += [note for note in others if from_ms <= note.start_ms <= to_ms]
            if scope.has_dates:
                first_ms = events.t_ms[0] if from_ms == -math.inf else from_ms
                notes = _bearing_on(first_ms, events.t_ms[-1], notes)
            yield Recording(sessions[at], events, notes)
            from_ms = math.nextafter(to_ms, math.inf)
    for at in sorted(sessions.keys() - {at for owners in carriers.values() for at in owners}):
        if not scope.has_dates and (notes := store.notes(at) + gaps[at]):
            unplaced.setdefault(sessions[at].participant, []).extend(notes)


def _intact_events(scope: Scope, store: Store, session_id: int) -> Iterator[Events]:
    """Yield a session's undamaged events that lie within the dates."""
    session = {session_id: store.session(session_id)}
    for _, events in store.chunks(session_id, on_damage=lambda damage: None):
        yield events[scope.covers_times(store, session, events.t_ms)] if scope.has_dates else events


def _bearing_on(first_ms: float, last_ms: float, notes: list[Note]) -> list[Note]:
    """Leave out the notes of other times, except earlier setups and the study's own tables."""
    return [
        note
        for note in notes
        if note.kind in STUDY_NOTES
        or (note.start_ms <= last_ms and (note.end_ms >= first_ms or note.kind == "setup"))
    ]


def _rows_without_events(notes: dict[str, list[Note]], schema: pa.Schema) -> pa.Table:
    """A row for each person who has no events, with nothing but their label and their notes."""
    rows = [
        {"participant": who, "injected": 0, "notes": json.dumps([note._asdict() for note in own])}
        for who, own in notes.items()
    ]
    return pa.Table.from_pylist(rows, schema)


def _between_times(pieces: Iterator[Events]) -> Iterator[tuple[Events, float]]:
    """Regroup pieces so that events with the same time stay together, and yield each one's end.

    The last piece's end is infinite.
    """
    held = next(pieces)
    for piece in pieces:
        cut = int(np.searchsorted(held.t_ms, piece.t_ms[0]))
        if cut:
            yield held[:cut], float(held.t_ms[cut - 1])
        held = Events.concatenate([held[cut:], piece])
    yield held, math.inf


def _carriers(with_events: list[int], sessions: dict[int, Session]) -> dict[int, list[int]]:
    """For each session that has events, the sessions whose notes its rows carry.

    A session with no events has no rows, so its notes ride on the participant's nearest one.
    """
    carriers = {at: [at] for at in with_events}
    hosts = defaultdict(list)
    for at in carriers:
        hosts[sessions[at].participant].append(at)
    for at in sessions.keys() - carriers.keys():
        if own := hosts[sessions[at].participant]:
            carriers[min(own, key=lambda other: abs(other - at))].append(at)
    return carriers


def _table(pieces: Sequence[Recording]) -> pa.Table:
    events = Events.concatenate([piece.events for piece in pieces])
    sizes = np.array([len(piece.events) for piece in pieces])
    boxes = np.full((4, len(events)), np.nan)
    notes_at = defaultdict(list)
    for start, (_, own, notes) in zip(offsets(sizes).tolist(), pieces, strict=False):
        presses = own.presses()
        boxes[:, start + presses] = boxes_at(own.t_ms[presses], notes).T
        # The target columns say all that a plain target's note does.
        told = [n for n in notes if n.kind != "target" or n.body.keys() - {"box", "nth"}]
        rows = np.searchsorted(own.t_ms, [note.start_ms for note in told]).clip(max=len(own) - 1)
        for row, note in zip(rows.tolist(), told, strict=True):
            notes_at[start + row].append(note._asdict())
    note_code = np.zeros(len(events), np.int32)
    note_code[list(notes_at)] = np.arange(len(notes_at)) + 1
    piece_code = np.repeat(np.arange(len(pieces)), sizes)
    participants, labels, devices, contexts, _ = zip(*(p.session for p in pieces), strict=True)
    return pa.table(
        {
            "participant": _labels(piece_code, participants),
            "session": _labels(piece_code, labels),
            "context": _labels(piece_code, contexts),
            "device": _labels(piece_code, devices),
            "t_ms": events.t_ms,
            "event": _labels(events.kind, KINDS),
            "x": events.x,
            "y": events.y,
            "button": _labels(events.button, events.button_names),
            **{n: pa.array(v, from_pandas=True) for n, v in zip(BOX_COLUMNS, boxes, strict=True)},
            "injected": events.injected.astype(np.int8),
            "notes": _labels(note_code, ["", *map(json.dumps, notes_at.values())]),
        }
    )


def _labels(codes: np.ndarray, names: Sequence[str]) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(codes, text_column(names))

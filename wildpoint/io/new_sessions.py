"""Storing sessions that are wholly new, many at a time."""

from collections.abc import Iterable, Iterator

from wildpoint.io.batches import batched, map_ahead
from wildpoint.io.event_tables.column_notes import target_rows
from wildpoint.io.streams import LoggedSession
from wildpoint.recordings.events import Events, Session
from wildpoint.recordings.store.chunks import pack_all
from wildpoint.recordings.store.database import ChunkRow, Store, note_row

_BATCH_EVENTS = 1 << 16
_EVENTS_PER_OBJECT = 32  # a session or a note takes about the memory of this many events

_Chunk = tuple[int, int, Events]  # its session's id, its first sequence number and its events


def store_sessions(store: Store, sessions: Iterable[LoggedSession]) -> dict[int, Session]:
    """Add sessions with their events and notes, and return them by their ids.

    Other threads pack the events while this one writes.
    """
    added = {}

    def chunks() -> Iterator[_Chunk]:
        for batch in batched(sessions, _size, _BATCH_EVENTS):
            for at, one in _add_without_events(store, batch).items():
                added[at], first_seq = one.session, 0
                for piece in one.events():
                    yield at, first_seq, piece
                    first_seq += len(piece)

    batches = batched(chunks(), lambda chunk: len(chunk[2]) + _EVENTS_PER_OBJECT, _BATCH_EVENTS)
    for rows in map_ahead(_packed, batches, n_threads=2, n_ahead=4):
        store.add_chunk_rows(rows)
    return added


def _add_without_events(store: Store, batch: list[LoggedSession]) -> dict[int, LoggedSession]:
    ids = store.add_sessions((one.session, one.n_events) for one in batch)
    by_id = dict(zip(ids, batch, strict=True))
    store.add_note_rows(note_row(at, note) for at, one in by_id.items() for note in one.notes)
    store.add_note_rows(target_rows({at: one.targets for at, one in by_id.items()}))
    return by_id


def _size(one: LoggedSession) -> int:
    return one.n_events + _EVENTS_PER_OBJECT * (1 + len(one.notes))


def _packed(chunks: list[_Chunk]) -> list[ChunkRow]:
    packed = pack_all([piece for _, _, piece in chunks])
    return [
        (at, first_seq, len(piece), piece.t_ms.item(0), piece.t_ms.item(-1), data)
        for (at, first_seq, piece), data in zip(chunks, packed, strict=True)
    ]

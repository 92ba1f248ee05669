"""Sorting out what is damaged in a participant's sessions, before any of it is analysed."""

from itertools import pairwise
from typing import NamedTuple

from wildpoint.analysis.extract.cache import Cache
from wildpoint.recordings.segmentation import ECHO_MS
from wildpoint.recordings.store import queries
from wildpoint.recordings.store.damage import Damage, damaged_besides_targets, damaged_targets
from wildpoint.recordings.store.database import Store


class Chunk(NamedTuple):
    first_seq: int
    n: int
    start_ms: float
    end_ms: float
    checksum: int  # of its packed bytes
    targets_checksum: int  # of the target notes of its time
    last_release: int  # its sequence number, or -1


ChunksBySession = dict[tuple[int, str], list[Chunk]]  # by the session's id and uid


def intact_chunks(
    store: Store, participant: str, cache: Cache
) -> tuple[ChunksBySession, list[Damage]]:
    """Return the chunks that can be read, and all damage to chunks and notes.

    Checking a chunk means unpacking it and reading its target notes. So the cache remembers those
    that passed, by their checksums, each with its last release.
    """
    known, passed = cache.get_numbers("intact"), {}
    sessions: ChunksBySession = {}
    damage = damaged_besides_targets(store, participant)
    for session_id, uid, from_ms, to_ms, *stored in queries.checksums(store, participant, ECHO_MS):
        name, first_seq = hash(tuple(stored)), stored[0]
        release, found = known.get(name), []
        if release is None:
            found = damaged_targets(store, session_id, from_ms, to_ms)
            _, events = next(store.chunks(session_id, first_seq, found.append))
            damage += found
            if not len(events):
                continue
            releases = events.releases()
            release = first_seq + int(releases[-1]) if len(releases) else -1
        if not found:
            passed[name] = release
        sessions.setdefault((session_id, uid), []).append(Chunk._make((*stored, release)))
    if passed != known:
        cache.put_numbers("intact", passed)
    for (session_id, _), chunks in sessions.items():
        for chunk in _out_of_order(chunks):
            chunks.remove(chunk)
            damage.append(Damage.at(store, session_id, chunk.start_ms, chunk.end_ms, "events"))
    return {key: own for key, own in sessions.items() if own}, list(dict.fromkeys(damage))


def _out_of_order(chunks: list[Chunk]) -> list[Chunk]:
    """Return the neighbours that overlap or are out of time order. One has a damaged number."""
    clashing = [
        chunk
        for one, later in pairwise(chunks)
        if later.first_seq < one.first_seq + one.n or later.start_ms < one.start_ms
        for chunk in (one, later)
    ]
    return list(dict.fromkeys(clashing))

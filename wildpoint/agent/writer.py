"""The thread that writes to the store, and holds on to what cannot be written yet."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from wildpoint.agent import destruction
from wildpoint.errors import WildpointError
from wildpoint.recordings.events import Events, Note, Recording, Session
from wildpoint.recordings.store import chunks, unsettled, upkeep
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.store.location import cache_path, drop_cache
from wildpoint.recordings.store.upkeep import gap_note, merge_chunks

MAX_BACKLOG_BYTES = 12 << 20  # hours of unbroken movement at 125 Hz
_OBJECT_BYTES = 500
_MAX_UNPACKED = 3  # steps; the events of a longer backlog are compressed
_RETRY_S = 1.0
_MERGE_S = 300.0
_PER_COMMIT = 100
_IDLE_S = 2.0  # longer than the time between two batches of a moving pointer
_CHECKPOINT_S = 10.0


class _Packed(NamedTuple):
    data: bytes
    n_events: int


class _Step(NamedTuple):
    """One change to the store. Steps are made in order, and again if their transaction fails."""

    apply: Callable[[Store], None]
    start_ms: float
    size_bytes: int = _OBJECT_BYTES


class Writer:
    """Writes to the store on a thread of its own, so that no method waits for the disk.

    `problem` says why the last write failed, or is empty.
    """

    def __init__(self, db: Path) -> None:
        self.problem = ""
        self._has_replaced_file = False
        self.may_checkpoint = True  # two checkpoints at once fail, and `forget` needs its own
        self._db = db
        self._logged_since_ms = math.inf  # the oldest thing that only the write-ahead log holds
        self._log_holds_erased = False
        self._file_gap: tuple[float, str] | None = None  # why this file does not go on from before
        self._setup: tuple[Session, Note] | None = None
        self._store: Store | None = None
        self._inode = 0
        self._stamp: tuple[int, ...] | None = None
        self._backlog: deque[_Step] = deque()
        self._backlog_bytes = 0
        self._lost: dict[Session, tuple[float, float]] = {}
        self._lock = threading.Lock()
        self._unmerged: set[int] | None = None
        self._wake, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def save(self, recording: Recording) -> None:
        """Queue events and notes. If the backlog is full, they are dropped and leave a gap."""
        session, events, notes = recording
        times = [*events.t_ms[:1], *events.t_ms[-1:], *(note.end_ms for note in notes)]
        with self._lock:
            if self._backlog_bytes > MAX_BACKLOG_BYTES:
                times += self._lost.get(session, ())
                self._lost[session] = (float(min(times)), float(max(times)))
                setups = [note for note in notes if note.kind == "setup"]
                if setups:  # later events of the session need them
                    self._queue_rows(session, setups, setups[0].start_ms)
                return
            self._note_losses()
            self._queue_rows(session, notes, float(min(times)), events)

    def erase_since(self, session: Session, from_ms: float) -> None:
        """Erase the end of a session, from the file and from its log."""
        with self._lock:
            self._queue(_Step(partial(self._erase, session, from_ms), from_ms))

    def hold_back(self, from_ms: float | None, now_ms: float) -> None:
        """Keep what is stored from `from_ms` on out of uploads; None lets everything go."""
        with self._lock:
            self._queue(_Step(partial(unsettled.mark_unsettled, from_ms=from_ms), now_ms))

    def _queue(self, step: _Step) -> None:
        self._backlog_bytes += step.size_bytes
        self._backlog.append(step)
        self._wake.set()

    def _queue_rows(
        self, session: Session, notes: list[Note], start_ms: float, events: Events | None = None
    ) -> None:
        size_bytes = _OBJECT_BYTES * (1 + len(notes))
        held: Events | _Packed | None = events
        if events and len(self._backlog) >= _MAX_UNPACKED:
            held = _Packed(chunks.pack(events), len(events))
            size_bytes += len(held.data)
        append = partial(self._append, session, held, notes, start_ms)
        self._queue(_Step(append, start_ms, size_bytes))

    def _note_losses(self) -> None:
        for session, span in self._lost.items():
            self._queue_rows(session, [gap_note(*span, "lost events")], span[0])
        self._lost.clear()

    def unsaved_since_ms(self) -> float:
        """Return the time of the oldest thing that is only in memory, or infinity."""
        with self._lock:
            return min((step.start_ms for step in islice(self._backlog, 10)), default=math.inf)

    def notice(self) -> str:
        """Return the message about a file that this writer set aside, while that file exists."""
        return destruction.notice(self._db) if self._has_replaced_file else ""

    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def close(self, patience_s: float) -> None:
        """Write what is left, waiting at most `patience_s`."""
        self._closing.set()
        self._wake.set()
        self._thread.join(patience_s)

    def _run(self) -> None:
        merged_s = checkpointed_s = time.monotonic()
        idle = False
        while True:
            closing = self._closing.is_set()
            try:
                while self._backlog:
                    self._commit()
                    self.problem = ""
                if closing and destruction.is_destroyed(self._db, in_use=bool(self._store)):
                    self._replace_file()
                if self._store and (closing or time.monotonic() - merged_s > _MERGE_S):
                    merged_s = time.monotonic()
                    self._merge(self._store)
            except (WildpointError, OSError) as error:
                if self._backlog:  # merging can wait
                    self.problem = str(error)
                    time.sleep(_RETRY_S)
                    continue
            if closing:
                break
            is_overdue = time.monotonic() - checkpointed_s > _CHECKPOINT_S
            if self.may_checkpoint and (idle or is_overdue or self._log_holds_erased):
                checkpointed_s = time.monotonic()
                self._checkpoint(empty_log=self._log_holds_erased)
            idle = not self._wake.wait(_IDLE_S if self._logged_since_ms < math.inf else None)
            self._wake.clear()
        self._close_store()

    def _checkpoint(self, empty_log: bool) -> None:
        """Bring the database file itself up to date, since people copy it without its log."""
        if not self._store:
            return
        with suppress(WildpointError):  # the log still holds it all
            if upkeep.empty_log(self._store) if empty_log else self._store.checkpoint():
                self._logged_since_ms, self._log_holds_erased = math.inf, False

    def _close_store(self) -> None:
        if self._store:
            # SQLite skips this for a file that has been moved, or that others have open.
            self._checkpoint(empty_log=self._has_moved() or self._log_holds_erased)
            self._store.close()
        self._store = self._unmerged = None

    def _has_moved(self) -> bool:
        try:
            return self._db.stat().st_ino != self._inode
        except OSError:
            return True

    def _has_changed(self) -> bool:
        """Whether the file was written since the last call. A commit writes only to its log."""
        before, self._stamp = self._stamp, None
        with suppress(OSError):
            stat = self._db.stat()
            self._stamp = stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
        return self._stamp != before

    def _opened(self) -> Store:
        """Return the store, opened anew if its file has been moved or destroyed."""
        # Writes to a file that has been moved, deleted or overwritten would succeed, and be lost.
        if self._store and self._has_moved():
            # A move to another disk is a copy, which no later checkpoint reaches.
            self._file_gap = self._logged_since_ms, "database moved"
            self._close_store()
        if self._has_changed() and destruction.is_destroyed(self._db, in_use=bool(self._store)):
            self._replace_file()
        if not self._store:
            self._store = Store(self._db, create=True, timeout_s=1.0)
            self._inode = self._db.stat().st_ino
            # With a write-ahead log this is safe against crashes, and lets a disk rest.
            self._store.query("PRAGMA synchronous = NORMAL")
        return self._store

    def _replace_file(self) -> None:
        self._file_gap = self._logged_since_ms, "database damaged"
        self._close_store()
        destruction.set_aside(self._db)
        self._has_replaced_file = True
        Store(self._db, create=True).close()

    def _commit(self) -> None:
        """Apply the oldest steps of the backlog in one transaction."""
        store = self._opened()
        with self._lock:
            steps = list(islice(self._backlog, _PER_COMMIT))
        file_gap = self._file_gap
        try:
            with store.transaction():
                for step in steps:
                    step.apply(store)
        except WildpointError as error:
            self._file_gap = file_gap
            if not destruction.is_corruption(error):
                raise
            self._replace_file()
            return
        self._logged_since_ms = min(self._logged_since_ms, steps[0].start_ms)
        with self._lock:
            for _ in steps:
                self._backlog_bytes -= self._backlog.popleft().size_bytes
            if not self._backlog:
                self._note_losses()

    def _append(
        self,
        session: Session,
        events: Events | _Packed | None,
        notes: list[Note],
        start_ms: float,
        store: Store,
    ) -> None:
        if self._unmerged is None:  # an agent that was killed has left small chunks behind
            self._unmerged = set(store.sessions(session.participant))
        setups = [note for note in notes if note.kind == "setup"]
        if not (session_id := _session_id(store, session)):
            session_id = store.add_session(session)
            if not setups and self._setup and self._setup[0] == session:  # it is in the old file
                notes = [self._setup[1], *notes]
        if setups:
            self._setup = session, setups[-1]
        if self._file_gap:
            notes = [gap_note(self._file_gap[0], start_ms, self._file_gap[1]), *notes]
            self._file_gap = None
        if isinstance(events, _Packed):
            events = chunks.unpack(*events)
        if events:
            store.append(session_id, events)
        store.add_notes(session_id, notes)
        self._unmerged.add(session_id)

    def _erase(self, session: Session, from_ms: float, store: Store) -> None:
        if session_id := _session_id(store, session):
            unsettled.erase_tail(store, session_id, from_ms)
            self._log_holds_erased = True
        with suppress(OSError, WildpointError):  # no cache, or an analysis that will renew it
            if cache_path(self._db, session.participant).stat().st_mtime * 1000 >= from_ms:
                drop_cache(self._db, session.participant)

    def _merge(self, store: Store) -> None:
        while self._unmerged and not self._backlog:
            merge_chunks(store, self._unmerged.pop())


def _session_id(store: Store, session: Session) -> int | None:
    select = "SELECT id FROM sessions WHERE participant = ? AND label = ?"
    found = store.query(select, session.participant, session.label)
    return found[0][0] if found else None

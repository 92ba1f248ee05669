"""The SQLite store. It needs only sqlite3 and NumPy, so the agent can hold it open."""

import json
import math
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from wildpoint.errors import WildpointError
from wildpoint.recordings import chunks, schema
from wildpoint.recordings.events import Events, Note, Session
from wildpoint.recordings.location import store_path

PathLike = str | os.PathLike[str]

_FIXES = {
    sqlite3.SQLITE_NOTADB: "Give --db a wildpoint database; event tables come in by `import`",
    sqlite3.SQLITE_CORRUPT: "The file is damaged or cut short: restore it from a copy",
    sqlite3.SQLITE_BUSY: "Another program is writing to it: try again when that is done",
    sqlite3.SQLITE_FULL: "Free some disk space",
}


class StoreError(WildpointError):
    """SQLite failed: the file is locked, damaged, out of reach or on a full disk."""


class Store:
    """Sessions, their events and their notes, in one file that only its owner can read.

    Sessions are named by their row id. Use it as a context manager, from one thread.
    """

    def __init__(
        self, path: PathLike | None = None, *, create: bool = False, timeout_s: float = 30.0
    ) -> None:
        self.path = store_path(path)
        if create and not self.path.exists():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)  # SQLite gives its side files the same mode
        if not self.path.is_file():
            raise WildpointError(
                f"{self.path}: no such database. Make one with `wildpoint record` or "
                "`wildpoint import`, or name another with --db."
            )
        with self._explained():
            self._connection = sqlite3.connect(self.path, timeout=timeout_s, isolation_level=None)
        try:
            self._prepare(create)
        except BaseException:
            self.close()
            raise

    def _prepare(self, create: bool) -> None:
        with self._explained():
            if create and schema.is_blank(self._connection):
                self.path.chmod(0o600)
                self.query("PRAGMA journal_mode = WAL")
                with self.transaction():
                    if schema.is_blank(self._connection):  # another process may have been faster
                        schema.create(self._connection)
            schema.check(self._connection, self.path)
        self.query("PRAGMA foreign_keys = ON")
        self.query("PRAGMA secure_delete = ON")  # merged chunks must leave no copies behind

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def query(self, sql: str, *parameters: object) -> list[Any]:
        """Run one statement and return its rows."""
        with self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing; for readers, one consistent view. Inner blocks join the outer one."""
        if self._connection.in_transaction:
            yield
            return
        self.query("BEGIN IMMEDIATE" if write else "BEGIN")
        with self._explained(), self._connection:
            yield

    def add_session(self, session: Session) -> int:
        with self._explained():
            cursor = self._connection.execute(
                "INSERT INTO sessions (participant, label, device, context, has_calendar) "
                "VALUES (?, ?, ?, ?, ?)",
                (*session[:4], bool(session.has_calendar)),  # sqlite3 stores NumPy's as a blob
            )
        return cursor.lastrowid or 0

    def sessions(self, participant: str | None = None) -> dict[int, Session]:
        """Sessions by id, oldest first: everybody's, or one participant's."""
        select = "SELECT id, participant, label, device, context, has_calendar FROM sessions"
        if participant is None:
            rows = self.query(f"{select} ORDER BY id")
        else:
            rows = self.query(f"{select} WHERE participant = ? ORDER BY id", participant)
        return {row[0]: Session._make((*row[1:5], bool(row[5]))) for row in rows}

    def append(self, session_id: int, events: Events) -> None:
        """Add events to the end of a session. They must not be older than those in it."""
        with self.transaction():
            [(seq,)] = self.query("SELECT next_seq FROM sessions WHERE id = ?", session_id)
            self.put_chunks(session_id, seq, events)
            self.query(
                "UPDATE sessions SET next_seq = ? WHERE id = ?", seq + len(events), session_id
            )

    def put_chunks(self, session_id: int, first_seq: int, events: Events) -> None:
        """Write events under sequence numbers that the caller has made free."""
        for at in range(0, len(events), chunks.MAX_EVENTS):
            part = events[at : at + chunks.MAX_EVENTS]
            row = (first_seq + at, len(part), part.t_ms[0], part.t_ms[-1], chunks.pack(part))
            self.query("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?)", session_id, *row)

    def chunks(self, session_id: int, from_seq: int = 0) -> Iterator[tuple[int, Events]]:
        """Each chunk's first sequence number and events, from event number `from_seq` on."""
        with self._explained():
            rows = self._connection.execute(
                "SELECT first_seq, n, data FROM chunks WHERE session = ?1 AND first_seq > ?2 - ?3 "
                "AND first_seq + n > ?2 ORDER BY first_seq",
                (session_id, from_seq, chunks.MAX_EVENTS),
            )
            for first_seq, n, data in rows:
                try:
                    events = chunks.unpack(data, n)
                except ValueError as error:
                    raise self.damaged(error) from error
                skipped = max(from_seq - first_seq, 0)
                yield first_seq + skipped, events[skipped:]

    def damaged(self, error: ValueError) -> StoreError:
        """What to tell of a chunk that `chunks.unpack` refused."""
        fix = _FIXES[sqlite3.SQLITE_CORRUPT]
        return StoreError(f"{self.path}: unreadable events ({error}). {fix}.")

    def events(self, session_id: int) -> Events:
        return Events.concatenate([events for _, events in self.chunks(session_id)])

    def span(self, session_id: int) -> tuple[int, float, float]:
        """A session's number of events, and the times of its first and last (NaN if none)."""
        [(n, start_ms, end_ms)] = self.query(
            "SELECT sum(n), min(start_ms), max(end_ms) FROM chunks WHERE session = ?", session_id
        )
        return (n, start_ms, end_ms) if n else (0, math.nan, math.nan)

    def add_notes(self, session_id: int, notes: Iterable[Note]) -> None:
        encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode
        with self.transaction():
            self._connection.executemany(
                "INSERT INTO notes (session, start_ms, end_ms, kind, body) VALUES (?, ?, ?, ?, ?)",
                (
                    (session_id, float(a), float(b), kind, encode(body))
                    for a, b, kind, body in notes
                ),
            )

    def notes(
        self, session_id: int, kind: str | None = None, from_ms: float = -math.inf
    ) -> list[Note]:
        """A session's notes that start at `from_ms` or later, in the order they were written."""
        select = (
            "SELECT start_ms, end_ms, kind, body FROM notes WHERE session = ? AND start_ms >= ?"
        )
        if kind is None:
            rows = self.query(f"{select} ORDER BY id", session_id, from_ms)
        else:
            rows = self.query(f"{select} AND kind = ? ORDER BY id", session_id, from_ms, kind)
        return [Note(start, end, name, json.loads(body)) for start, end, name, body in rows]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise  # a bug in the caller, not something a user can fix
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            fix = _FIXES.get(code, "Check that you may write to it and its folder")
            raise StoreError(f"{self.path}: {error}. {fix}.") from error

"""Carrying out one `forget` on this computer, and the account of what it really erased."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from wildpoint.agent import destruction, membership
from wildpoint.agent.files import AgentFiles
from wildpoint.agent.uptime import clock_shifts_ms
from wildpoint.errors import Problem, WildpointError
from wildpoint.recordings.store import upkeep
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.store.location import drop_cache
from wildpoint.study.client.ledger import Ledger, Link


class NobodyOfThatName(WildpointError):
    """The participant to be erased is unknown."""


class Request(NamedTuple):
    """What one `forget` is to erase. No participant means everybody."""

    period_ms: tuple[float, float]
    participant: str | None
    in_real_time: bool  # the period is by today's clock, even for sessions recorded by another

    @property
    def is_for_everything(self) -> bool:
        return self.period_ms == (-math.inf, math.inf)


class Erased(NamedTuple):
    """What one `forget` really did."""

    db: Path
    n_events: int = 0
    n_sessions: int = 0  # that went whole
    n_study_rows: int = 0  # attributes and annotations
    problem: str = ""  # why the erasure on this computer is unfinished
    was_lost: bool = False  # the database no longer existed
    servers: tuple[tuple[str, int], ...] = ()  # each study that confirmed, and the events it erased
    asked: tuple[str, ...] = ()  # each study that was sent the request in a parcel
    waiting: str = ""  # what a server has yet to be told
    n_damaged_files: int = 0  # that had been set aside, and were deleted whole

    @property
    def has_deleted_here(self) -> bool:
        return bool(self.n_events or self.n_sessions or self.n_study_rows or self.n_damaged_files)

    @property
    def n_events_on_servers(self) -> int:
        return sum(n_events for _, n_events in self.servers)

    def sentences(self) -> list[str]:
        """Return the account as sentences for the command line."""
        rows = f" and {self.n_study_rows:,} attributes and annotations" if self.n_study_rows else ""
        here = f"Erased {self.n_events:,} events{rows} from {self.db}."
        if self.was_lost:
            here = f"{self.db} no longer exists."
        damaged = "Deleted the damaged files beside it." if self.n_damaged_files else ""
        servers = [
            f"The server of {study!r} has erased {n_events:,} events."
            if n_events
            else f"The server of {study!r} holds none of that from this computer."
            for study, n_events in self.servers
        ]
        servers += [
            f"{study!r} has been sent the request. It keeps its copy until the researcher next "
            "collects, and sends no confirmation."
            for study in self.asked
        ]
        return [text for text in (here, damaged, self.problem, *servers, self.waiting) if text]


def erase_here(files: AgentFiles, request: Request) -> tuple[Erased, list[Link]]:
    """Erase from the database, and queue the request for studies. Return their links too."""
    period_ms, participant, in_real_time = request
    is_member = membership.has_sent(files.db, participant)
    try:
        store = Store(files.db)
    except WildpointError as error:
        if not is_member:
            raise
        # The server must not keep what this computer can no longer read.
        told = membership.queue_erasure(files, None, period_ms, participant, {})
        if files.db.exists():
            return Erased(files.db, problem=str(error)), told
        _drop_remains(files, request)
        return Erased(files.db, was_lost=True), told
    with store:
        may_be_elsewhere = is_member or destruction.files_set_aside(files.db)
        if participant is not None and not (may_be_elsewhere or upkeep.knows(store, participant)):
            raise NobodyOfThatName(f"{store.path}: no participant {participant!r}. Check the ID.")
        shifts_ms = clock_shifts_ms(store, participant) if in_real_time else {}
        told = membership.queue_erasure(files, store, period_ms, participant, shifts_ms)
        return _erase(store, request, shifts_ms), told


def erase_damaged_files(erased: Erased, request: Request) -> Erased:
    """Delete the files that were set aside as damaged, or else report the erasure as unfinished.

    Nothing can be cut out of such a file. It may be the only copy of other people and periods, so
    it is deleted only when everything is to go.
    """
    from_ms = request.period_ms[0]
    set_aside = destruction.files_set_aside(erased.db)
    if request.is_for_everything and request.participant is None:
        for path in set_aside:
            path.unlink()
        return erased._replace(n_damaged_files=len(set_aside))
    if names := [path.name for path in set_aside if path.stat().st_mtime * 1000 >= from_ms]:
        problem = (
            "Some of it may remain in damaged files, which cannot be erased in part. To finish, "
            f"delete {', '.join(names)} in {erased.db.parent}. {erased.problem}"
        )
        return erased._replace(problem=Problem(problem.strip(), "damaged_file_kept"))
    return erased


def _drop_remains(files: AgentFiles, request: Request) -> None:
    """Delete what a deleted database has left beside it."""
    drop_cache(files.db, request.participant)
    if request.is_for_everything and not files.is_running():
        for suffix in ("-wal", "-shm"):
            Path(f"{files.db}{suffix}").unlink(missing_ok=True)


def _erase(store: Store, request: Request, shifts_ms: Mapping[int, float]) -> Erased:
    from wildpoint.study.server import enrolment, erasing

    def bar() -> None:
        if enrolment.is_study(store):
            erasing.bar(store, *request.period_ms, request.participant)

    before, problem = _counts(store, request.participant), ""
    try:
        n_events = upkeep.erase_period(
            store, *request.period_ms, request.participant, shifts_ms, bar
        )
    except upkeep.TracesRemain as error:
        n_events, problem = error.n_events, Problem(str(error), error.error_code or "file_in_use")
    after = _counts(store, request.participant)
    n_sessions, n_study_rows = (max(a - b, 0) for a, b in zip(before, after, strict=True))
    return Erased(store.path, n_events, n_sessions, n_study_rows, problem)


def _counts(store: Store, participant: str | None) -> tuple[int, int]:
    """Count the sessions, and the attributes and annotations together."""
    select = "SELECT count(*) FROM {} WHERE participant = coalesce(?, participant)"
    n_sessions, n_attributes, n_annotations = (
        store.query(select.format(table), participant)[0][0]
        for table in ("sessions", "participants", "annotations")
    )
    return n_sessions, n_attributes + n_annotations


def with_answers(
    erased: Erased, files: AgentFiles, told: list[Link], n_erased: Mapping[str, int]
) -> Erased:
    """Add to the account which studies have confirmed, and what is still to be sent."""
    unheard = {link.token for link in Ledger(files.folder).links() if link.is_waiting()}
    sent = [link for link in told if link.token not in unheard]
    servers = tuple(
        (link.terms.study, n_erased.get(link.token, 0))
        for link in sent
        if not link.terms.in_parcels
    )
    asked = tuple(link.terms.study for link in sent if link.terms.in_parcels)
    return erased._replace(servers=servers, asked=asked, waiting=membership.waiting(files.db))

"""How the agent of a database is doing. Plain SQL spares the time to load NumPy."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wildpoint.agent import destruction, membership, roster
from wildpoint.agent.files import AgentFiles
from wildpoint.errors import Problem, WildpointError, error_code_of
from wildpoint.recordings.store import note_checks, schema
from wildpoint.recordings.times import DAY_MS

if TYPE_CHECKING:
    from wildpoint.recordings.store.database import PathLike

LOW_DISK_BYTES = 100 << 20
_HELD = Problem("`wildpoint forget` is erasing. Recording goes on when it ends.", "erasing")
_SILENT = Problem("The agent does not respond. `wildpoint start` replaces it.", "agent_silent")
_KILLED = Problem("The agent ended without being asked to. Run `wildpoint start`.", "agent_stopped")
_WEEK_MS = 7 * DAY_MS
# Going through the sessions lets SQLite use its index of notes.
_NOTES = (
    "FROM intact_notes WHERE session IN (SELECT id FROM sessions WHERE participant = ?) "
    "AND kind = ?"
)


@dataclass(frozen=True)
class Gap:
    start_ms: float
    end_ms: float
    reason: str


@dataclass(frozen=True)
class Status:
    """The state of an agent.

    Times are in ms since 1970 UTC. Counts are those of the participant being recorded.
    """

    db: Path
    participant: str
    state: str  # starting, recording, paused, broken, stopped, or killed
    problem: str
    pid: int | None
    paused: bool
    someone_else: bool  # the pause is because another person has the pointer
    pause_ends_ms: float | None
    device: str
    last_event_ms: float | None
    clicks_today: int
    sized_today: int
    unsized_reasons: dict[str, int]
    gaps: list[Gap]  # of the last week, oldest first
    used_bytes: int
    free_bytes: int
    clock_offset_ms: float  # add it to `clock.steady_ms()` to get a stored time
    other_agents: dict[str, str]  # the state of each other one that runs, by its database
    study: membership.Membership | None = None
    study_problem: str = ""  # the membership's, and anything that a server has yet to be told


class _Stored(NamedTuple):
    device: str
    last_event_ms: float | None
    clicks: dict[str | None, int]  # today's, by the reason that they have no size
    gaps: list[Gap]


def _state_of(files: AgentFiles) -> tuple[str, str]:
    """Return the agent's state and its problem, if any."""
    running, report = files.is_running(), files.report()
    if running and report.is_stale():
        return "broken", _SILENT
    if running and report.state == "paused" and files.control().held and not report.problem:
        return "paused", "" if files.control().is_paused() else _HELD
    if running:
        return "starting" if report.state == "stopped" else report.state, report.problem
    if report.state == "stopped":
        return "stopped", report.problem
    return "killed", _KILLED


def status(db: "PathLike | None" = None) -> Status:
    """Return the agent's state and what it has recorded today.

    Parameters
    ----------
    db
        The database. The default is a running agent's, or the usual one.

    Returns
    -------
    Status
        The state, any problem, today's clicks, recent gaps, disk use and the study.

    Examples
    --------
    >>> wildpoint.status().clicks_today
    """
    files = roster.meant(db)[0]
    state, problem = _state_of(files)
    problem = problem or destruction.notice(files.db)
    control, report = files.control(), files.report()
    ended = state in ("stopped", "killed")
    participant = ("" if ended else control.task_participant) or control.participant
    stored = _Stored("", None, {}, [])
    try:
        if files.db.exists():
            stored = _read_store(files.db, participant)
    except sqlite3.DatabaseError as error:
        unreadable = f"{files.db}: {error}. Check --db, and that the disk is not full."
        if ended:
            raise WildpointError(unreadable) from error
        problem = problem or Problem(unreadable, error_code_of(error))  # the agent's comes first
    try:
        study = membership.membership(files.db)
        study_problem = f"{study.problem if study else ''} {membership.waiting(files.db)}".strip()
    except WildpointError as error:
        study, study_problem = None, str(error)
    parts = [Path(f"{files.db}{end}") for end in ("", "-wal")]
    return Status(
        db=files.db,
        participant=participant,
        state=state,
        problem=problem,
        pid=None if ended else report.pid,
        paused=control.is_paused(),
        someone_else=control.is_paused() and control.someone_else,
        pause_ends_ms=control.pause_ends_ms if control.is_paused() else None,
        device=stored.device or control.device,
        last_event_ms=stored.last_event_ms,
        clicks_today=sum(stored.clicks.values()),
        sized_today=stored.clicks.get(None, 0),
        unsized_reasons={why: n for why, n in stored.clicks.items() if why},
        gaps=[gap for gap in stored.gaps if gap.reason != "cut movement"],
        used_bytes=sum(part.stat().st_size for part in parts if part.exists()),
        free_bytes=_free_bytes(files.db),
        clock_offset_ms=report.clock_offset_ms,
        other_agents={str(other.db): _state_of(other)[0] for other in roster.others(files)},
        study=study,
        study_problem=study_problem,
    )


def _read_store(db: Path, participant: str) -> _Stored:
    """Read the latest event, today's clicks and the week's gaps.

    Clicks are counted from their target notes, so no chunk need be unpacked.
    """
    midnight_ms = datetime.combine(datetime.now(), time()).timestamp() * 1000
    with closing(sqlite3.connect(db, timeout=2.0)) as connection:
        schema.check(connection, db)
        note_checks.add_views(connection)
        device, last_ms = connection.execute(
            "SELECT device, end_ms FROM sessions CROSS JOIN chunks ON session = id "
            "WHERE participant = ? AND abs(end_ms) < 7e12 "  # any other time is damaged
            "ORDER BY id DESC, first_seq DESC LIMIT 1",
            (participant,),
        ).fetchone() or ("", None)
        clicks = connection.execute(
            f"SELECT json_extract(body, '$.reason') AS why, count(*) {_NOTES} "
            "AND start_ms >= ? GROUP BY why ORDER BY 2 DESC",
            (participant, "target", midnight_ms),
        ).fetchall()
        gaps = connection.execute(
            f"SELECT start_ms, end_ms, json_extract(body, '$.reason') {_NOTES} "
            "AND end_ms >= ? ORDER BY id",
            (participant, "gap", midnight_ms - _WEEK_MS),
        ).fetchall()
    return _Stored(device, last_ms, dict(clicks), [Gap(*row) for row in gaps])


def _free_bytes(db: Path) -> int:
    return shutil.disk_usage(next(folder for folder in db.parents if folder.exists())).free

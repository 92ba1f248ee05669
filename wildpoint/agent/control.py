"""What the commands and the participant's window do to the agent of a database.

With no database named, all but `start` and `forget` act on every agent that this user runs.
"""

import math
import os
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from wildpoint.agent import forgetting, membership, roster
from wildpoint.agent.clock import steady_ms, wait_until, wall_ms
from wildpoint.agent.files import AgentFiles, Report, checked_label
from wildpoint.agent.forgetting import Erased
from wildpoint.agent.wayland import prepare_desktop
from wildpoint.errors import WildpointError, error_code_of
from wildpoint.recordings.store.database import PathLike

_START_S = 45.0
_HOLD_S = 15.0
_STOP_S = 20.0
_HEAR_S = _SAVE_S = 5.0
# The OS times an event when it gets to it, and rounds. So a pause begins in the middle of the
# call: input from before the call then lies clearly before it, and later input clearly after.
_PAUSE_BEGINS_MS = 100
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # on Windows, SIGTERM kills


def start(db: PathLike | None = None, participant: str | None = None) -> bool:
    """Start recording in the background, and return once the agent listens or is paused.

    An agent that hangs or has lost its desktop is replaced.

    Parameters
    ----------
    db
        The database. The default is the usual one.
    participant
        Whose pointer it is. The default is the same as before, or a new random code.

    Returns
    -------
    bool
        False if the agent was already running.

    Examples
    --------
    >>> wildpoint.start(participant="P01")
    """
    files = AgentFiles(db)
    if files.is_running():
        report = files.report()
        if files.control().task_participant and not report.is_stale():
            raise WildpointError(
                f"{files.db}: a task is recording, and that ends with the task. "
                "Run `wildpoint start` again afterwards.",
                "task_open",
            )
        if report.is_stale() or (report.state == "broken" and not report.listening):
            _stop(files, force=report.is_stale())
        elif participant in (None, files.control().participant):
            return False
        else:
            raise WildpointError(
                f"{files.db}: the agent has another participant. Run `wildpoint stop` first."
            )
    files.create()
    roster.enrol(files)  # as the daemon will, but here the person sees why it cannot
    files.choose_participant(participant)
    prepare_desktop()
    before = files.report().run
    daemon = files.spawn("daemon")

    def is_up() -> bool:
        report = files.report()
        return report.run != before and (report.listening or report.state == "paused")

    wait_until(lambda: is_up() or daemon.poll() is not None, _START_S)
    if not is_up():
        daemon.kill()
        daemon.wait()
        report = files.report()
        problem = report.problem if report.run != before else ""
        raise WildpointError(problem or f"The agent did not start. See {files.log}.")
    return True


def stop(db: PathLike | None = None, force: bool = False) -> bool:
    """Stop the agent once it has saved its events.

    Parameters
    ----------
    db
        The database. The default is every agent that you run, or else the usual database.
    force
        Stop even if it cannot save, which loses those events. Otherwise that is an error.

    Returns
    -------
    bool
        False if no agent was running.

    Examples
    --------
    >>> wildpoint.stop()
    """
    return any(_for_each_agent(db, lambda files: _stop(files, force)))


def _stop(files: AgentFiles, force: bool) -> bool:
    """Stop one agent, and kill it if it does not respond. Return whether it was running."""
    if not files.is_running():
        return False
    if not (force or files.report().is_stale()):
        _check_saved(files)
    run = files.control().run

    def has_stopped() -> bool:
        if files.control().run:  # again each time, in case the agent was only just starting
            files.change(run="")
        return not files.is_running()

    if not wait_until(has_stopped, _STOP_S):
        _kill(files, run)
        wait_until(has_stopped, _STOP_S)
        if not force:
            raise WildpointError(
                "The agent did not respond and was killed, so its last events may be lost. "
                "See `wildpoint status`.",
                "agent_silent",
            )
    if (report := files.report()).unsaved and not force:  # saving failed only at the very end
        raise WildpointError(
            f"The agent has stopped. {report.problem}", error_code_of(report.problem)
        )
    return True


def _kill(files: AgentFiles, run: str) -> None:
    """Kill the agent, unless its report is missing or is that of an earlier run."""
    report = files.report()
    if report.state == "stopped" or run not in ("", report.run):
        raise WildpointError(
            "The agent does not respond, and its process is not known. Log out and in again.",
            "agent_silent",
        )
    with suppress(ProcessLookupError):  # it has ended just now
        os.kill(report.pid, _KILL)


def _check_saved(files: AgentFiles) -> None:
    """Have the agent save, and raise if it cannot."""
    asked = files.change()  # any new revision makes the agent save
    wait_until(lambda: files.has_obeyed(asked), _HEAR_S)
    has_saved = wait_until(lambda: files.has_obeyed(asked, lambda now: not now.unsaved), _SAVE_S)
    if not has_saved and (report := files.report()).unsaved and report.problem:
        raise WildpointError(
            f"Not stopped: the agent holds events that it cannot save. {report.problem} "
            "Meanwhile `wildpoint pause` keeps them, and `wildpoint stop --force` loses them.",
            error_code_of(report.problem),
        )


def pause(
    db: PathLike | None = None, duration: timedelta | None = None, *, someone_else: bool = False
) -> None:
    """Stop listening to the pointer. A pause outlasts a restart.

    Parameters
    ----------
    db
        The database. The default is every agent that you run, or else the usual database.
    duration
        How long to pause. The default is until `resume`.
    someone_else
        Store as the gap's reason that another person has the pointer.

    Examples
    --------
    >>> wildpoint.pause(duration=timedelta(minutes=30))
    """
    begins_ms = steady_ms() + _PAUSE_BEGINS_MS
    ends_ms = None if duration is None else wall_ms() + duration.total_seconds() * 1000

    def ask(files: AgentFiles) -> None:
        _check_exists(files)
        earlier_ms = files.control().pause_steady_ms
        # A suspended agent may have missed an earlier pause. That one's start then counts.
        unheard = files.is_running() and files.report().pause_steady_ms != earlier_ms
        since_ms = earlier_ms if unheard and earlier_ms else begins_ms
        asked = files.change(
            paused=True, someone_else=someone_else, pause_ends_ms=ends_ms, pause_steady_ms=since_ms
        )
        time.sleep(max(begins_ms + _PAUSE_BEGINS_MS / 10 - steady_ms(), 0) / 1000)
        files.await_agent(asked)

    _for_each_agent(db, ask)


def resume(db: PathLike | None = None) -> None:
    """End a pause.

    Parameters
    ----------
    db
        The database. The default is every agent that you run, or else the usual database.

    Examples
    --------
    >>> wildpoint.resume()
    """

    def ask(files: AgentFiles) -> None:
        _check_exists(files)
        files.await_agent(files.change(paused=False), lambda report: report.state != "starting")

    _for_each_agent(db, ask)


def name_device(db: PathLike | None = None, name: str = "") -> None:
    """Name the pointing device that is in use from now on.

    Parameters
    ----------
    db
        The database. The default is every agent that you run, or else the usual database.
    name
        The name for new sessions. The empty name removes it.

    Examples
    --------
    >>> wildpoint.name_device(name="trackball")
    """
    device = name and checked_label(name, "device's name")
    _for_each_agent(db, lambda files: files.await_agent(files.change(device=device)))


def wake_browsers(db: PathLike | None = None, allowed: bool = True) -> None:
    """Allow target sizes to be looked up in web pages, which can slow a browser.

    Parameters
    ----------
    db
        The database. The default is every agent that you run, or else the usual database.
    allowed
        Whether the agent may turn on browsers' accessibility support.

    Examples
    --------
    >>> wildpoint.wake_browsers(allowed=True)
    """
    _for_each_agent(db, lambda files: files.await_agent(files.change(wake_browsers=allowed)))


def file_to_erase(db: PathLike | None) -> Path:
    """Return the database that `forget` means. Raise if that is ambiguous."""
    files = AgentFiles(db)
    if db is None and (others := roster.others(files)):
        paths = " and ".join(str(other.db) for other in others)
        raise WildpointError(f"An agent records to {paths}. Name the file to erase with --db.")
    return files.db


def forget(
    db: PathLike | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    participant: str | None = None,
    *,
    last: timedelta | None = None,
) -> int:
    """Erase a period, or everything if none is given, here and from the person's study.

    A study that is out of reach is told later. If anything may remain on this computer, the call
    raises an error that says what was erased and how to finish.

    Parameters
    ----------
    db
        The database. The default is the usual one.
    since, until
        The period's ends. Times without a zone are local.
    participant
        Erase only this person's data.
    last
        Erase this much time up to now, however the clock has been set meanwhile.

    Returns
    -------
    int
        The number of events erased from the database.

    Examples
    --------
    >>> wildpoint.forget(last=timedelta(hours=1))
    """
    erased = erase(db, since, until, participant, last=last)
    if erased.problem:
        raise WildpointError(" ".join(erased.sentences()), error_code_of(erased.problem))
    return erased.n_events


def erase(
    db: PathLike | None,
    since: datetime | None,
    until: datetime | None,
    participant: str | None,
    *,
    last: timedelta | None = None,
) -> Erased:
    """Do what `forget` does, and return an account of what happened here and in each study."""
    files = AgentFiles(file_to_erase(db))
    if last is not None and (since or until):
        raise WildpointError("Give the last stretch of time, or a period's ends, but not both.")
    if last is not None:
        since = datetime.fromtimestamp(wall_ms() / 1000, UTC) - last
    from_ms = _epoch_ms(since) if since else -math.inf
    to_ms = _epoch_ms(until) if until else math.inf
    if from_ms > to_ms:
        raise WildpointError("The period ends before it starts. Swap the two times.")
    request = forgetting.Request((from_ms, to_ms), participant, in_real_time=last is not None)
    has_had_agent, n_erased = files.folder.is_dir(), Counter[str]()
    try:
        with _agent_held(files) if has_had_agent else nullcontext():
            erased, told = forgetting.erase_here(files, request)
            erased = forgetting.erase_damaged_files(erased, request)
    finally:  # whatever failed here, what was queued goes to the server
        with suppress(OSError):  # on a full disk it stays queued, as the account will say
            n_erased = membership.deliver_erasures(files)
    if has_had_agent:
        if request.is_for_everything and participant is None:
            files.log.write_bytes(b"")
            if not files.is_running():
                files.publish(Report())
        with suppress(WildpointError):  # the agent's trouble must not hide what was erased
            files.await_agent(files.control(), lambda report: report.state != "starting")
    return forgetting.with_answers(erased, files, told, n_erased)


def _epoch_ms(moment: datetime) -> float:
    """Return a time in ms since 1970, and at least 0. A far-off year is taken as UTC."""
    try:
        seconds = moment.timestamp()
    except (ValueError, OverflowError, OSError):
        seconds = moment.replace(tzinfo=UTC).timestamp()
    return max(seconds * 1000, 0.0)


@contextmanager
def _agent_held(files: AgentFiles) -> Iterator[None]:
    """Have the agent save and wait during the block, so that it rewrites nothing that is erased."""
    with files.hold("hold", _HOLD_S, "another `forget` is at work. Wait for it.", "erasing"):
        try:
            files.await_agent(files.change(held=True), lambda report: not report.unsaved)
            yield
        finally:
            files.change(held=False)


def _for_each_agent(db: PathLike | None, act: Callable[[AgentFiles], Any]) -> list[Any]:
    """Act on each agent that `db` means. Failures are raised after all have been tried."""
    results, problems, error_code = [], [], ""
    for files in roster.meant(db):
        try:
            results.append(act(files))
        except (WildpointError, OSError) as error:
            problems.append(str(error) if str(files.db) in str(error) else f"{files.db}: {error}")
            error_code = error_code or error_code_of(error)
    if problems:
        raise WildpointError(" ".join(problems), error_code)
    return results


def _check_exists(files: AgentFiles) -> None:
    if not (files.db.exists() or files.folder.is_dir()):
        raise WildpointError(
            f"{files.db}: no such database, and no agent records to it. See `wildpoint status`."
        )

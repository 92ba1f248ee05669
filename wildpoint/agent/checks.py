"""`doctor`: whether this machine can record, and what to do if not."""

import os
import sys
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

from wildpoint.agent import health, roster
from wildpoint.agent.autostart import starts_at_login, temporary_place
from wildpoint.agent.clock import Anchor, wall_ms
from wildpoint.agent.files import AgentFiles
from wildpoint.agent.finder import lookup_role
from wildpoint.agent.lookup.answers import NO_PERMISSION, NO_SERVICE, ON_WAYLAND
from wildpoint.agent.probes import probing
from wildpoint.agent.source import monitors_text
from wildpoint.errors import Problem, WildpointError, as_problem
from wildpoint.progress import track
from wildpoint.recordings.store.damage import damage_in
from wildpoint.recordings.store.database import PathLike, Store

_LOOKUP_FIXES = {
    NO_PERMISSION: "Allow wildpoint under System Settings > Privacy & Security > Accessibility. "
    "If it is on the list already, remove it and add it again.",
    NO_SERVICE: "Install wildpoint again; UI Automation needs Windows 8 or later."
    if sys.platform == "win32"
    else "Install the at-spi2-core package, then log out and in.",
    "lookup not running": "Install wildpoint again.",
    ON_WAYLAND: "Movements are measured by their distance instead.",
}
_SET_CLOCK = "Turn on the automatic date and time in the system's settings."

Result = Literal["ok", "warning", "failed"]


class Check(NamedTuple):
    """One of `doctor`'s findings. `text` ends with the fix.

    A failure stops recording. A warning makes it less complete.
    """

    name: str
    result: Result
    text: str


def doctor(db: PathLike | None = None) -> list[Check]:
    """Check that this computer can record, and that the store is intact. Nothing is changed.

    Parameters
    ----------
    db
        The database. The default is a running agent's, or the usual one.

    Returns
    -------
    list of Check
        Each check's name, result and text.

    Examples
    --------
    >>> [check.text for check in wildpoint.doctor() if check.result != "ok"]
    """
    files = roster.meant(db)[0]
    checks = [*_desktop(files), _permissions(files)]
    if problem := temporary_place():
        checks.append(Check("location", "failed", problem))
    try:
        status = health.status(files.db)
    except (WildpointError, OSError) as error:
        return [*checks, Check("database", "failed", as_problem(error)), *_store(files)]
    machine = _disk(status), _clock(status), _agent(status), _autostart(files)
    return [*checks, *machine, *_store(files)]


def _fault(name: str, result: Result, text: str, error_code: str) -> Check:
    return Check(name, result, Problem(text, error_code))


def _store(files: AgentFiles) -> Iterator[Check]:
    """Read every page, chunk and note. Each piece of damage is a check of its own."""
    if not files.db.exists():
        return
    try:
        with Store(files.db) as store, store.transaction(write=False):
            sessions = store.sessions()
            found = damage_in(store, track(sessions, "Verifying", len(sessions)))
            for damage in found:
                yield Check("store", "failed", f"Found {damage}. Results leave that span out.")
            [(verdict,)] = store.query("PRAGMA integrity_check(1)")
    except WildpointError as error:
        yield Check("store", "failed", str(error))
        return
    if verdict != "ok":
        fix = "Restore it from a copy, or `export` it and import that into a new database."
        text = f"The file is damaged: {' '.join(verdict.split())}. {fix}"
        yield _fault("store", "failed", text, "file_damaged")
    elif not found:
        yield Check("store", "ok", "Every stored event and note is intact.")


def _desktop(files: AgentFiles) -> Iterator[Check]:
    try:
        with probing("capture") as capture:
            monitors = monitors_text(capture.greeting[1]["monitors"])
    except WildpointError as error:
        yield Check("session", "failed", str(error))
        return
    yield Check("session", "ok", f"The pointer can be recorded. Monitors: {monitors}.")
    wake = files.control().wake_browsers
    try:
        with probing(*lookup_role(wake), "prompt") as lookup:
            reason = lookup.ask(100, 100).get("reason")
    except WildpointError:
        reason = "lookup not running"
    # A permission belongs to whichever program started a process, so the agent's may differ.
    own = files.report().lookup_problem if files.is_running() else ""
    if reason in _LOOKUP_FIXES:
        text = f"No target sizes: {reason}. {_LOOKUP_FIXES[reason]}"
    elif own:
        reason = own
        again = "If that is done already, run `wildpoint stop`, then `wildpoint start`."
        text = f"No target sizes in the running agent: {own}. {_LOOKUP_FIXES[own]} {again}"
    else:
        browsers = "" if wake else " Web pages need `wildpoint browser-targets on`."
        yield Check("targets", "ok", f"Target sizes can be looked up.{browsers}")
        return
    error_code = "mac_accessibility" if reason == NO_PERMISSION else "no_target_sizes"
    yield _fault("targets", "warning", text, error_code)


def _permissions(files: AgentFiles) -> Check:
    nearest = next(path for path in (files.db, *files.db.parents) if path.exists())
    if not os.access(nearest, os.W_OK):
        text = f"You may not write to {nearest}. Use another --db."
        return _fault("permissions", "failed", text, "no_permission")
    for path in (files.db, files.folder):
        if sys.platform != "win32" and path.exists() and path.stat().st_mode & 0o077:
            text = f"Other users can read the recording. Run `chmod go-rwx {path}`."
            return _fault("permissions", "warning", text, "not_private")
    return Check("permissions", "ok", f"You can write to {files.db}.")


def _disk(status: health.Status) -> Check:
    free = f"{status.free_bytes / 1e6:,.0f} MB free."
    if status.free_bytes < health.LOW_DISK_BYTES:
        return _fault("disk", "warning", f"Only {free} Free some disk space.", "disk_full")
    return Check("disk", "ok", free)


def _clock(status: health.Status) -> Check:
    step_ms = time.get_clock_info("perf_counter").resolution * 1000
    if step_ms > 1:
        fix = "Turn on the high-precision timer in the firmware's settings."
        text = f"The clock moves in steps of {step_ms:g} ms. {fix}"
        return _fault("clock", "failed", text, "clock_coarse")
    before = Anchor.now()
    time.sleep(0.25)
    drift_ms = Anchor.now().offset_ms - before.offset_ms
    if abs(drift_ms) > 50:
        text = f"The clock jumped by {drift_ms:.0f} ms. {_SET_CLOCK}"
        return _fault("clock", "warning", text, "clock_wrong")
    if (status.last_event_ms or 0) > wall_ms() + 5000:
        text = f"The last event lies in the future. {_SET_CLOCK}"
        return _fault("clock", "warning", text, "clock_wrong")
    return Check("clock", "ok", f"Steady, and the time is {time.strftime('%Y-%m-%d %H:%M %z')}.")


def _agent(status: health.Status) -> Check:
    if status.state in ("broken", "killed"):
        return Check("agent", "failed", status.problem)
    if status.state == "stopped":
        return Check("agent", "warning", "Not running. Run `wildpoint start`.")
    if status.paused:
        return Check("agent", "warning", "Paused. Run `wildpoint resume`.")
    if status.problem:
        return Check("agent", "warning", status.problem)
    return Check("agent", "ok", "Running.")


def _autostart(files: AgentFiles) -> Check:
    if starts_at_login(files.db):
        return Check("autostart", "ok", "The agent starts at login.")
    return Check("autostart", "warning", "No start at login. Run `wildpoint autostart on`.")

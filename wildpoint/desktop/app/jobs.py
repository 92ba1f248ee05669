"""What the buttons do that takes more than one library call. All of it can block."""

import subprocess

from wildpoint.agent import children, control, membership
from wildpoint.agent.autostart import set_autostart
from wildpoint.agent.checks import Check, doctor
from wildpoint.agent.clock import wall_ms
from wildpoint.agent.files import AgentFiles
from wildpoint.desktop.app.glance import last_task_ms, set_stage
from wildpoint.errors import WildpointError
from wildpoint.recordings.store import Store

_NOT_YET = ("agent", "autostart")  # which the window sees to itself


def missing(files: AgentFiles) -> list[Check]:
    """What `doctor` finds wrong with this computer."""
    return [c for c in doctor(files.db) if c.result != "ok" and c.name not in _NOT_YET]


def join(files: AgentFiles, invitation: str, terms: membership.Terms, include_past: bool) -> None:
    version = terms.consent_version
    membership.join(invitation, files.db, consent_version=version, include_past=include_past)
    set_stage(files, "agreed")


def record(files: AgentFiles) -> None:
    """Also if a pause was left over from the last time."""
    control.start(files.db)
    control.resume(files.db)


def finish(files: AgentFiles, at_login: bool) -> None:
    record(files)
    set_autostart(files.db, at_login, tray=True)
    set_stage(files, "ready")


def leave(files: AgentFiles, delete: bool) -> None:
    """Recording ends first, since that must not depend on reaching the study."""
    set_autostart(files.db, on=False)
    control.stop(files.db, force=True)
    set_stage(files, "")
    if delete or membership.membership(files.db):
        try:
            membership.leave(files.db, delete=delete)
        except WildpointError:
            if membership.membership(files.db) or not membership.waiting(files.db):
                raise  # or else only the study has yet to hear, which the next page says


def do_task(files: AgentFiles, task: str, short: bool) -> bool:
    """Whether it was finished. In a process of its own, nothing here can disturb its timing."""
    began_ms = wall_ms()
    arguments = "task", task, "--db", files.db, *["--short"] * short
    command = children.module_command("wildpoint", *arguments)
    child = children.spawn(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    _, said = child.communicate()
    if child.returncode:
        raise WildpointError(said.decode(errors="replace") or f"Exit code {child.returncode}.")
    with Store(files.db) as store:
        return last_task_ms(store, files.control().participant) > began_ms

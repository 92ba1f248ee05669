"""Making sure that the agent records during a task: the daemon if it runs, or else a child."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from wildpoint.agent.clock import wait_until, wall_ms
from wildpoint.agent.files import TASK_AGENT, AgentFiles
from wildpoint.agent.health import status
from wildpoint.errors import Problem, WildpointError

_START_S = 45.0
_STOP_S = 20.0
_SAVE_S = 5.0
_PROBLEMS = {
    "paused": Problem("The agent is paused. Run `wildpoint resume`.", "agent_paused"),
    "starting": Problem("The agent is starting. Wait a moment.", "agent_starting"),
    "stopped": Problem("The agent has stopped. Start the task again.", "agent_stopped"),
}


def problem_of(files: AgentFiles) -> str:
    """Return why the agent is not recording, or "" if it is."""
    report = files.report()
    if report.state == "recording" and not report.is_stale() and files.is_running():
        return ""  # without `status`, whose queries would hold up the window
    now = status(files.db)
    return "" if now.state == "recording" else now.problem or _PROBLEMS.get(now.state, now.state)


def claim(files: AgentFiles, participant: str | None) -> tuple[str, bool]:
    """Return whose task it is, and whether an agent is already running for them."""
    with suppress(TimeoutError), files.lock(TASK_AGENT).acquire(timeout=_STOP_S):
        pass  # the child of a task that was just killed is no agent to rely on
    control = files.control()
    if control.is_paused():
        raise WildpointError(f"{files.db}: {_PROBLEMS['paused']}", "agent_paused")
    if not files.is_running():
        return files.participant_for(participant), False
    if participant not in (None, control.participant):
        raise WildpointError(
            f"{files.db}: the agent is recording {control.participant}, not {participant}. "
            "Run `wildpoint stop` first, or leave out --participant."
        )
    return control.participant, True


@contextmanager
def running_agent(files: AgentFiles) -> Iterator[None]:
    """Use the agent that is running, and afterwards wait until it has saved the task."""
    _wait_until_recording(files, "", None)
    yield
    # So that a command that follows sees the whole task.
    end_ms = wall_ms()
    wait_until(lambda: files.report().covered_ms >= end_ms or problem_of(files), _SAVE_S)


@contextmanager
def own_agent(files: AgentFiles, participant: str) -> Iterator[None]:
    """Run an agent during the block. If this process is killed, the agent saves and ends."""
    before = files.report().run
    child = files.spawn("task", participant, stdin=subprocess.PIPE)
    try:
        _wait_until_recording(files, before, child)
        if not files.control().participant:  # or the next task would be somebody else's
            files.choose_participant(participant)
        yield
    finally:
        try:
            child.communicate(timeout=_STOP_S)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
    if child.returncode:
        raise WildpointError(f"The recorder failed, and events may be lost. See {files.log}.")


def _wait_until_recording(
    files: AgentFiles, earlier_run: str, child: "subprocess.Popen[bytes] | None"
) -> None:
    def has_started() -> bool:
        return files.report().run != earlier_run and status(files.db).state != "starting"

    wait_until(lambda: has_started() or (child and child.poll() is not None), _START_S)
    if files.report().run == earlier_run:
        raise WildpointError(f"The recorder did not start. See {files.log}.")
    if problem := problem_of(files):
        raise WildpointError(problem)

"""Running the agent in this process: in the foreground, or as the daemon."""

import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from wildpoint.agent import control, roster
from wildpoint.agent.children import listen_to_parent, on_stop_signal
from wildpoint.agent.files import TASK_AGENT, AgentFiles, Report
from wildpoint.agent.supervisor import Supervisor
from wildpoint.agent.wayland import prepare_desktop
from wildpoint.errors import WildpointError
from wildpoint.recordings.store.database import PathLike

_AFTER_CRASH_S = 5.0


def record(
    db: PathLike | None = None,
    participant: str | None = None,
    announce: Callable[[Report], None] = lambda report: None,
) -> None:
    """Record in this process until Ctrl+C, SIGTERM or `stop`.

    Parameters
    ----------
    db
        The database. The default is the usual one.
    participant
        Whose pointer it is. The default is the same as before, or a new random code.
    announce
        Called with the agent's report whenever its state or problem changes.

    Examples
    --------
    >>> wildpoint.record("pointer.db", participant="P01")
    """
    with _sole_agent(db) as files:
        files.choose_participant(participant)
        prepare_desktop()
        _run(Supervisor(files, announce))


def record_for_task(db: str, participant: str) -> None:
    """Record for a formal task until its process closes our input. The saved participant stays."""
    try:
        with AgentFiles(db).lock(TASK_AGENT), _sole_agent(db) as files:
            supervisor = Supervisor(files, task_participant=participant)
            listen_to_parent(lambda message: None, supervisor.stop)
            _run(supervisor)
    except WildpointError as error:
        sys.exit(str(error))


def run_daemon(db: str, at_login: bool) -> None:
    """Record in the background. A bug is logged, and the agent starts again.

    At login it takes over from an agent of an earlier desktop, and waits until it can capture.
    """
    if at_login:
        control.stop(db, force=True)  # nobody is there to ask, and this desktop needs an agent
        with suppress(WildpointError, OSError):  # capture will say what is wrong
            prepare_desktop(asked=False)
    with _sole_agent(db) as files:
        files.choose_participant(None)
        patient = at_login
        while True:
            try:
                return _run(Supervisor(files, patient=patient))
            except WildpointError as error:
                return files.write_log(str(error))
            except Exception:
                files.write_log(traceback.format_exc())
                time.sleep(_AFTER_CRASH_S)
                patient = True
                if not files.control().run:
                    return None


@contextmanager
def _sole_agent(db: PathLike | None) -> Iterator[AgentFiles]:
    """Hold the lock that allows one agent for each database."""
    files = AgentFiles(db)
    files.create()
    refusal = (
        "an agent is already recording here. See `wildpoint status`, or end it with "
        "`wildpoint stop`."
    )
    with files.hold("agent", 1.0, refusal):  # `status` holds it for an instant
        roster.enrol(files)
        yield files


def _run(supervisor: Supervisor) -> None:
    """Run the supervisor, and stop it on a signal or at logoff."""
    with ExitStack() as stack, on_stop_signal(supervisor.stop):
        if sys.platform == "win32":
            from wildpoint.agent.win32_logoff import stopping_at_logoff

            stack.enter_context(stopping_at_logoff(supervisor.stop))
        supervisor.run()

"""Everything that the main page shows, read in one go. Reading changes nothing."""

from contextlib import suppress
from typing import Literal, NamedTuple

from wildpoint.agent import courier, health
from wildpoint.agent.autostart import starts_at_login
from wildpoint.agent.clock import wall_ms
from wildpoint.agent.files import AgentFiles
from wildpoint.agent.membership import Membership, membership, sends_parcels, waiting
from wildpoint.desktop.tasks.plans import Step
from wildpoint.desktop.tasks.run import Progress
from wildpoint.errors import WildpointError, as_problem
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.task_notes import read_task_notes
from wildpoint.recordings.times import DAY_MS
from wildpoint.study.client.ledger import LEFT, Ledger

Stage = Literal["", "agreed", "ready"]  # how far the person is through the first run


class Glance(NamedTuple):
    """The state of the agent and the study at one moment."""

    now_ms: float
    state: str  # one of `Status.state`, or "unknown"
    problem: str = ""
    stage: str = ""
    someone_else: bool = False
    pause_ends_ms: float | None = None
    has_events: bool = False
    clicks_today: int = 0
    device: str = ""
    wake_browsers: bool = False
    at_login: bool = False
    member: Membership | None = None
    owed: bool = False  # a study has yet to hear of a deletion, or of leaving
    will_retry: bool = False  # what is owed goes out by itself, after a restart too
    former_problem: str = ""
    in_parcels: bool = False  # the latest study has no server, and so confirms nothing
    participant: str = ""  # whom the agent records
    last_task_ms: float = 0.0

    @property
    def has_agreed(self) -> bool:
        """Whether the person has agreed to recording, in this window or by a command."""
        return bool(self.stage or self.member or self.state not in ("stopped", "unknown"))

    @property
    def records_another(self) -> bool:
        """Whether the study holds other recordings than those that this window would delete."""
        return bool(self.member and self.participant not in ("", self.member.participant))

    @property
    def study_over(self) -> bool:
        ends_ms = self.member and self.member.terms.ends_ms
        return bool(ends_ms and ends_ms <= self.now_ms)

    @property
    def task_due(self) -> bool:
        """Whether to remind the person of the task. Tasks from before joining do not count."""
        if not (self.member and (days := self.member.terms.task_every_days)) or self.study_over:
            return False
        since_joining = self.last_task_ms >= self.member.joined_ms
        return not since_joining or self.now_ms - self.last_task_ms >= days * DAY_MS


class Observer:
    """Reads a `Glance` from the files. Use it from one thread at a time."""

    def __init__(self, files: AgentFiles) -> None:
        self._files = files
        self._task: tuple[object, float] = (None, 0.0)
        self._last = Glance(0.0, "unknown")

    def look(self) -> Glance:
        try:
            self._last = self._read()
        except (WildpointError, OSError) as error:
            return self._last._replace(now_ms=wall_ms(), state="unknown", problem=as_problem(error))
        return self._last

    def _read(self) -> Glance:
        files = self._files
        status, control, member = health.status(files.db), files.control(), membership(files.db)
        if member and member.terms.task_every_days:
            with suppress(WildpointError):  # a reminder must not hide the agent's state
                self._read_tasks(member.participant)
        resuming = status.state == "paused" and not status.paused  # such as during a deletion
        owed = bool(waiting(files.db))
        return Glance(
            wall_ms(),
            "starting" if resuming else status.state,
            status.problem,
            stage=_stage(files),
            someone_else=status.someone_else,
            pause_ends_ms=status.pause_ends_ms,
            has_events=status.last_event_ms is not None,
            clicks_today=status.clicks_today,
            device=control.device,
            wake_browsers=control.wake_browsers,
            at_login=starts_at_login(files.db),
            member=member,
            owed=owed,
            will_retry=owed and courier.is_arranged(files),
            participant=control.participant,
            former_problem=former_problem(files),
            in_parcels=sends_parcels(files.db),
            last_task_ms=self._task[1],
        )

    def _read_tasks(self, participant: str) -> None:
        """Update the time of the last task, if there are new trials and no task is open."""
        if self._files.is_locked("task"):
            return
        with Store(self._files.db, timeout_s=2.0) as store:
            counts = store.query(
                "SELECT count(*), max(id) FROM notes WHERE kind = 'trial' AND session IN "
                "(SELECT id FROM sessions WHERE participant = ? AND context = 'task')",
                participant,
            )
            if counts != self._task[0]:
                self._task = counts, last_task_ms(store, participant)


def last_task_ms(store: Store, participant: str) -> float:
    """Return when the participant last finished a task, or 0."""
    notes = read_task_notes(store, store.sessions(participant))
    for plan in reversed(notes.plans):
        if Progress(plan, [Step(**step) for step in plan.steps], notes.trials).finished:
            return max(trial.end_ms for trial in notes.trials if trial.run == plan.run)
    return 0.0


def former_problem(files: AgentFiles) -> str:
    """Return what went wrong with the study last left, such as a deletion in part, if anything."""
    left = [link for link in Ledger(files.folder).links() if link.state == LEFT]
    return left[-1].problem if left else ""


def _stage(files: AgentFiles) -> str:
    return next((s for s in ("ready", "agreed") if (files.folder / f"app.{s}").exists()), "")


def set_stage(files: AgentFiles, stage: Stage) -> None:
    """Save how far the first run has got, as empty files, which cannot be half written."""
    if stage:
        files.create()
        (files.folder / f"app.{stage}").touch(mode=0o600)
    else:
        for reached in "ready", "agreed":
            (files.folder / f"app.{reached}").unlink(missing_ok=True)

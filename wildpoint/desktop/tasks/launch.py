"""Running a formal task: its conditions, the recorder, the notes and the window together."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wildpoint.agent.files import AgentFiles, checked_label
from wildpoint.desktop.tasks import recorder
from wildpoint.desktop.tasks.calibration import Calibration, is_plausible
from wildpoint.desktop.tasks.journal import Journal
from wildpoint.desktop.tasks.plans import (
    ORDERS,
    Screen,
    Step,
    order_for,
    pointing_steps,
    steering_steps,
)
from wildpoint.desktop.tasks.run import Progress, TaskRun
from wildpoint.desktop.tasks.settings import PointingSettings, SteeringSettings, settings_for
from wildpoint.desktop.toolkit import start_qt
from wildpoint.errors import WildpointError
from wildpoint.recordings.store.database import PathLike, Store
from wildpoint.recordings.task_notes import Plan, TaskNotes, read_task_notes

if TYPE_CHECKING:
    from wildpoint.desktop.tasks.window import TaskWindow

_SEEDS = 1 << 31


class Outcome(NamedTuple):
    """How many conditions were done, without practice. Skipped ones count as done."""

    participant: str
    n_done: int
    n_skipped: int
    n_conditions: int


def run_task(
    task: str,
    db: PathLike | None = None,
    *,
    participant: str | None = None,
    device: str = "",
    condition: str = "",
    short: bool = False,
    config: PathLike | None = None,
    seed: int | None = None,
    restart: bool = False,
    order: int | None = None,
    calibrate: bool = False,
    screen_width_mm: float | None = None,
) -> Outcome:
    """Show a formal task until it is finished or left. Call it on the main thread.

    Parameters
    ----------
    task
        "pointing" or "steering".
    db, participant
        Where to record, and whom. The defaults are the agent's.
    device, condition
        Labels that are stored with each trial.
    short, config
        Use the short form, or the conditions in a TOML file.
    seed, restart
        The order of conditions, and whether to begin anew. Otherwise the latest unfinished run with
        these labels and conditions on this screen is resumed.
    order, calibrate, screen_width_mm
        For steering: which order of tunnels (1 to 6), and how to find the screen's real size.

    Returns
    -------
    Outcome
        How many conditions were done and skipped.

    Examples
    --------
    >>> wildpoint.run_task("pointing", participant="P01", short=True)
    """
    settings = settings_for(task, short, None if config is None else Path(config))
    device = device and checked_label(device, "device's name")
    condition = condition and checked_label(condition, "condition's name")
    if not (0 <= (seed or 0) < _SEEDS and order in (None, *range(1, len(ORDERS) + 1))):
        raise WildpointError(f"The seed runs from 0 to {_SEEDS - 1}, and the order from 1 to 6.")
    files = AgentFiles(db)
    with _window() as window, ExitStack() as stack:
        files.create()
        refusal = "a task is already open. Finish or leave it."
        stack.enter_context(files.hold("task", 1.0, refusal, "task_open"))
        store = stack.enter_context(Store(files.db))
        screen = window.area
        participant, shared_agent = recorder.claim(files, participant)
        earlier = read_task_notes(store, store.sessions(participant))
        px_per_mm, calibrated = _px_per_mm(store, screen, screen_width_mm)
        layout = _Layout(settings, screen, order or order_for(participant), str(config or task))
        card = Calibration(screen, px_per_mm)
        layout.steps(card.px_per_mm, 0)  # refuse bad conditions before anything is recorded

        journal = Journal(store, files, participant, device, shared_agent)
        stack.callback(journal.close)
        journal.keep()
        if shared_agent:
            stack.enter_context(recorder.running_agent(files))
            stack.callback(journal.close)  # the person is back at work while the agent saves
        else:
            stack.enter_context(recorder.own_agent(files, participant))
        stack.callback(window.hide)
        journal.follow_clock()

        if task == "steering" and (calibrate or not is_plausible(px_per_mm)):
            window.play(card, journal)
            if not card.accepted:
                total = sum(not step.practice for step in layout.steps(card.px_per_mm, 0))
                return Outcome(participant, 0, 0, total)
            calibrated = True
        plan = Plan(
            *(0.0, 0.0, task, secrets.token_hex(4), device, condition),
            seed=secrets.randbelow(_SEEDS) if seed is None else seed,
            screen=screen.label,
            px_per_mm=round(card.px_per_mm, 5),
            calibrated=calibrated,
            steps=[],
        )
        resumed = None if restart else _unfinished(plan, layout, earlier, seed)
        progress = resumed or layout.begin(plan)
        window.play(TaskRun(progress, journal.save, lambda: recorder.problem_of(files)), journal)
    n_skipped = sum(not progress.steps[at].practice for at in progress.skipped)
    done, total = progress.n_conditions(progress.at), progress.n_conditions()
    return Outcome(participant, done, n_skipped, total)


class _Layout(NamedTuple):
    settings: PointingSettings | SteeringSettings
    screen: Screen
    order: int
    source: str

    def steps(self, px_per_mm: float, seed: int) -> list[Step]:
        try:
            if isinstance(self.settings, PointingSettings):
                return pointing_steps(self.settings, self.screen, seed)
            return steering_steps(self.settings, self.screen, px_per_mm, seed, self.order)
        except WildpointError as error:
            raise WildpointError(f"{self.source}: {error}") from None

    def begin(self, plan: Plan) -> Progress:
        steps = self.steps(plan.px_per_mm, plan.seed)
        return Progress(plan._replace(steps=[step._asdict() for step in steps]), steps)


def _unfinished(
    new: Plan, layout: _Layout, earlier: TaskNotes, seed: int | None
) -> Progress | None:
    """Return the progress of the latest run with the same conditions, if it is unfinished."""
    for plan in reversed(earlier.plans):
        alike = (plan.task, plan.device, plan.condition) == (new.task, new.device, new.condition)
        if alike and seed in (None, plan.seed):
            again = layout.begin(new._replace(seed=plan.seed))
            if again.plan.steps == plan.steps:
                progress = Progress(plan, again.steps, earlier.trials)
                return None if progress.finished else progress
    return None


def _px_per_mm(store: Store, screen: Screen, width_mm: float | None) -> tuple[float, bool]:
    """Return the screen's pixels per millimetre, and whether a person measured that."""
    if width_mm is not None:
        if not (width_mm > 0 and is_plausible(screen.width / width_mm)):
            raise WildpointError(
                f"No screen of {screen.width:.0f} pixels is {width_mm:g} mm wide. Give "
                "--screen-width-mm the width of the picture in millimetres."
            )
        return screen.width / width_mm, True
    rows = store.query(
        "SELECT json_extract(body, '$.px_per_mm') FROM intact_notes "
        "WHERE kind = 'task' AND session IN "
        "(SELECT id FROM sessions WHERE context = 'task' AND next_seq = 0) "  # not imported ones
        "AND json_extract(body, '$.calibrated') AND json_extract(body, '$.screen') = ? "
        "ORDER BY id DESC LIMIT 1",
        screen.label,
    )
    return (rows[0][0], True) if rows else (screen.px_per_mm, False)


@contextmanager
def _window() -> Iterator["TaskWindow"]:
    start_qt()
    from wildpoint.desktop.tasks.window import TaskWindow

    window = TaskWindow()
    try:
        yield window
    finally:
        window.destroy()

"""The formal tasks' trials as tables: what the task asked for, timed by the recorded events."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from wildpoint.analysis.extract.extraction import INJECTED_DEVICE
from wildpoint.analysis.tasks.boxed_trials import POINTS, UNLINKED, boxed_trials
from wildpoint.analysis.tasks.task_index import TaskIndex
from wildpoint.analysis.tasks.task_join import SAME_MS, Tasks
from wildpoint.analysis.tasks.tunnels import Steering, Tunnel
from wildpoint.errors import WildpointError
from wildpoint.io.scope import Data, Day, Participants, Scope
from wildpoint.laws.steering import steering_id
from wildpoint.recordings.events import Events, Note, Session
from wildpoint.recordings.loggers import PAGE, logger_of
from wildpoint.recordings.segmentation import Spans
from wildpoint.recordings.store import queries
from wildpoint.recordings.store.damage import Damage, damaged_notes, warn
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.store.session_reader import SessionReader
from wildpoint.recordings.task_notes import OUTCOMES, SCORED, Trial

_LABELS = ["participant", "device", "condition", "session", "run", "step", "practice", "outcome"]
_TIMES = ["start_ms", "end_ms", "mt_ms", "success"]
_COLUMNS = {
    "pointing": [*_LABELS, "amplitude", "width", *_TIMES, *POINTS],
    "steering": [*_LABELS, "tunnel", "amplitude", "width", "end_width", "id", *_TIMES, "px_per_mm"],
}
_GROUP_TRIALS = 50_000
_SITTING_BREAK_MS = 60_000.0
_Sitting = list[Trial]  # trials with no long break between them, whose events are read together
# For a trial: the first and last of its events, and the cells that they give its row.
_Timed = Iterator[tuple[Trial, int, int, dict[str, Any]]]


def trials(
    db: Data = None,
    *,
    task: str = "steering",
    participant: Participants = None,
    start: Day = None,
    end: Day = None,
    timezone: str = "UTC",
    everything: bool = False,
) -> pd.DataFrame:
    """List the trials of a formal task, as the table that `fit` reads.

    Parameters
    ----------
    db, participant, start, end, timezone
        What to read, as in `movements`.
    task
        "steering", whose sizes are in mm, or "pointing", whose sizes are in pixels.
    everything
        Also list practice, skipped conditions and all else that has no score.

    Returns
    -------
    A row per trial. Without `everything`, `attrs["left_out"]` counts skipped conditions, and trials
    whose events were not recorded.

    Examples
    --------
    >>> wildpoint.trials("study.db", task="pointing")
    """
    scope = Scope(db, participant=participant, start=start, end=end, timezone=timezone)
    return trials_in(scope, task, everything)


def trials_in(scope: Scope, task: str = "steering", everything: bool = False) -> pd.DataFrame:
    if task not in OUTCOMES:
        raise WildpointError(f"There is no task {task!r}. Use {' or '.join(OUTCOMES)}.")
    with scope.open() as store:
        table = pd.concat(trial_groups(scope, store, task), ignore_index=True)
    return table if everything else scored(table)


def scored(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the scored trials, and count the others in `attrs["left_out"]`."""
    real = table[~table["practice"]]
    due, timed = real["outcome"].isin(SCORED), real["mt_ms"].notna()
    kept = real[due & timed].drop(columns="practice").reset_index(drop=True)
    outcomes = Counter(real["outcome"])
    kept.attrs["left_out"] = {
        "skipped conditions": outcomes["skipped"],
        "trials without recorded events": int((due & ~timed).sum()),
        "imported clicks that begin a sequence or belong to none": outcomes[UNLINKED],
    }
    return kept


def trial_groups(scope: Scope, store: Store, task: str) -> Iterator[pd.DataFrame]:
    """Yield all trials of a task, in one or more groups of whole participants, in order."""
    asked = {session.participant for session in scope.sessions(store).values()}
    with_notes = queries.people_with_tasks(store)
    index = TaskIndex(store)
    rows: list[dict[str, Any]] = []
    for who in sorted(asked):
        own = _rows_of(store, index, task, who) if who in with_notes else []
        if task == "pointing":
            own += boxed_trials(store, index, who)
        if scope.has_dates:
            own = _within(scope, store, who, own)
        if own and len(rows) >= _GROUP_TRIALS:
            yield _table(rows, task)
            rows, index = [], TaskIndex(store)
        rows += own
    yield _table(rows, task)


def _within(
    scope: Scope, store: Store, participant: str, rows: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Keep the trials that end within the dates, by the local time of the session that has them."""
    sessions, kept = store.sessions(participant), np.zeros(len(rows), np.bool_)
    table = pd.DataFrame(rows, columns=["session", "end_ms"])
    for label, own in table.groupby("session"):
        labelled = {at: one for at, one in sessions.items() if one.label == label}
        kept[own.index] = scope.covers_times(store, labelled or sessions, own["end_ms"].to_numpy())
    return list(compress(rows, kept))


def _rows_of(store: Store, index: TaskIndex, task: str, participant: str) -> list[dict[str, Any]]:
    """Return a row for each of a participant's trials, timed by the events where there are any."""
    rows: dict[Trial, dict[str, Any]] = {}
    unheard = {"participant": participant, "session": ""}  # until a session has the trial's events
    sittings: dict[Tasks, list[_Sitting]] = {}
    for session_id, session in store.sessions(participant).items():
        warn(store, damaged_notes(store, session_id))
        tasks = index.tasks(session_id)
        if tasks not in sittings:
            own = [trial for trial in tasks.trials if trial.task == task]
            sittings[tasks] = _sittings(own)
            rows |= {trial: trial._asdict() | unheard for trial in own if trial not in rows}
        if sittings[tasks]:
            is_page = logger_of(store.notes(session_id, "setup")) == PAGE
            for trial, cells in _timed(store, session_id, session, tasks, sittings[tasks]):
                if trial.in_page == is_page:  # other loggers' positions have another origin
                    rows[trial] |= cells
    return list(rows.values())


def _sittings(trials: list[Trial]) -> list[_Sitting]:
    sittings: list[_Sitting] = []
    busy_until_ms = -np.inf
    for trial in sorted(trials, key=lambda trial: trial.start_ms):
        if trial.start_ms > busy_until_ms + _SITTING_BREAK_MS:
            sittings.append([])
        sittings[-1].append(trial)
        busy_until_ms = max(busy_until_ms, trial.end_ms)
    return sittings


def _timed(
    store: Store, session_id: int, session: Session, tasks: Tasks, sittings: list[_Sitting]
) -> Iterator[tuple[Trial, dict[str, Any]]]:
    """Yield the cells that this session's events give to the rows of trials."""
    reader = SessionReader(store, session_id)
    gaps: list[Note] | None = None
    for trials in sittings:
        from_ms, to_ms = trials[0].start_ms - SAME_MS, max(one.end_ms for one in trials) + SAME_MS
        if not reader.may_hold(from_ms, to_ms):
            continue
        if trials[0].task == "pointing":
            events = reader.between(from_ms, to_ms)
            timed = _timed_clicks(tasks, events)
        else:
            if gaps is None:
                gaps = store.notes(session_id, "gap")
                gaps += map(Damage.gap, damaged_notes(store, session_id))
            events = reader.moves_across(from_ms, to_ms)
            spans = Spans([note[:2] for note in (*gaps, *map(Damage.gap, reader.damage))])
            timed = _timed_strokes(trials, events, spans)
        for trial, first, last, cells in timed:
            heard = INJECTED_DEVICE if events.injected[first : last + 1].any() else session.device
            yield trial, cells | {"session": session.label, "device": trial.device or heard}


def _timed_clicks(tasks: Tasks, events: Events) -> _Timed:
    """Time each trial from the press that selected the target before it to its own press."""
    presses = events.presses()
    clicks = tasks.click_at(events, presses)
    pressed: dict[tuple[str, float], tuple[Trial, int]] = {}
    for click, at in zip(clicks[clicks >= 0], presses[clicks >= 0], strict=True):
        trial = tasks.clicks[click]
        pressed.setdefault((trial.run, trial.end_ms), (trial, at))
    for trial, at in pressed.values():
        cells = {"end_ms": events.t_ms[at], "click_x": events.x[at], "click_y": events.y[at]}
        before, first = pressed.get((trial.run, trial.start_ms), (trial, at))
        cells["start_ms"] = events.t_ms[first]
        if trial.outcome in SCORED and (before.x, before.y) != (trial.x, trial.y):
            mt_ms = events.t_ms[at] - events.t_ms[first]
            cells |= {"mt_ms": mt_ms, "from_x": before.x, "from_y": before.y}
        yield trial, first, at, cells


def _timed_strokes(trials: list[Trial], moves: Events, gaps: Spans) -> _Timed:
    """Steer each tunnel again with the recorded moves, which can be finer than a window's."""
    for trial in trials:
        if trial.outcome not in SCORED:
            continue
        first, stop = np.searchsorted(
            moves.t_ms, [trial.start_ms - SAME_MS, trial.end_ms + SAME_MS]
        )
        if first == stop or gaps.touch(np.array([trial.start_ms]), np.array([trial.end_ms]))[0]:
            continue
        part = moves[max(first - 1, 0) : stop + 1]
        sizes = trial.amplitude_px, trial.width_px, trial.end_width_px
        steering = Steering(Tunnel(trial.tunnel, complex(trial.x, trial.y), *sizes))
        ended = map(steering.move, part.t_ms.tolist(), (part.x + 1j * part.y).tolist())
        strokes = [stroke for stroke in ended if stroke and stroke.outcome in SCORED]
        stroke = min(strokes, key=lambda s: abs(s.start_ms - trial.start_ms), default=None)
        if stroke and abs(stroke.start_ms - trial.start_ms) <= SAME_MS:
            cells = stroke._asdict() | {"mt_ms": stroke.end_ms - stroke.start_ms}
            if trial.outcome == "wall":  # the person saw it fail
                cells["outcome"] = "wall"
            yield trial, int(first), int(stop) - 1, cells


def _table(rows: list[dict[str, Any]], task: str) -> pd.DataFrame:
    numbers = ["mt_ms", "amplitude_px", "width_px", "end_width_px", "px_per_mm", *POINTS]
    columns = dict.fromkeys(["participant", "session", *Trial._fields, *numbers])
    table = pd.DataFrame(rows, columns=list(columns))
    table = table.astype(dict.fromkeys(numbers, "float64") | {"practice": "bool"})
    table["mt_ms"] = table["mt_ms"].round(2)
    table["success"] = table["outcome"].isin(["hit", "success"]).astype(np.int64)
    unit_px = table["px_per_mm"] if task == "steering" else 1.0
    for name in ("amplitude", "width", "end_width"):
        table[name] = (table[f"{name}_px"] / unit_px).round(2)
    if task == "steering":
        sizes = (table[f"{name}_px"].to_numpy() for name in ("amplitude", "width", "end_width"))
        table["id"] = steering_id(*sizes)
    else:
        table.loc[table["outcome"] == "skipped", POINTS] = np.nan
    # Other loggers' sessions may each have their own clock, so those stay in their order.
    table["order"] = table["end_ms"].where(table["run"] != "")
    return table.sort_values(["participant", "order"], ignore_index=True)[_COLUMNS[task]]

"""From a store to tables of movements, a few participants at a time, computing only what is new."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, tee
from typing import NamedTuple

import numpy as np
import pandas as pd

from wildpoint.analysis.extract.cache import Cache, keep_caches
from wildpoint.analysis.extract.cores import end_worker_processes, spread
from wildpoint.analysis.extract.cutting import SessionNotes, cut_piece
from wildpoint.analysis.extract.identifiers import session_digest
from wildpoint.analysis.extract.intact import intact_chunks
from wildpoint.analysis.extract.nearby_notes import NearbyNotes
from wildpoint.analysis.extract.parts import PART_EVENTS, Part, parts_of, work_of
from wildpoint.analysis.extract.records import (
    ALL_REASONS,
    Gatherer,
    Work,
    cut_part,
    describe_parts,
    layouts,
)
from wildpoint.analysis.tasks.task_index import TaskIndex
from wildpoint.arrays import Columns
from wildpoint.features.paths import Paths
from wildpoint.features.registry import USER_MEASURES
from wildpoint.io.batches import batched
from wildpoint.io.scope import Scope
from wildpoint.progress import track
from wildpoint.recordings.events import Events, Session
from wildpoint.recordings.store.damage import Damage, warn
from wildpoint.recordings.store.database import Store

INJECTED_DEVICE = "injected"
GROUP_MOVEMENTS = 60_000

_LABELS = ("session_id", "end_ms", "injected", "utc_offset_min", "in_task")
_SESSION_NAMES = {"session", "session_digest"}  # labels that must be asked for, like features
_PART_COST_EVENTS = 1000  # a part takes as long as this many events, however short it is
_LONG_EVENTS = 1_000_000  # about a third of a second
_PROCESS_EVENTS = 10_000_000  # a job this long repays the start of worker processes


class Extract(NamedTuple):
    """Three tables with the same labels: participant, session, device, context and end_ms."""

    movements: pd.DataFrame
    discards: pd.DataFrame  # a row per discarded movement, with its reason
    activity: pd.DataFrame  # recorded_ms in each minute, timed by its start; see `with_symptoms`

    def within(self, scope: Scope) -> "Extract":
        """Keep the rows that end within the scope's dates, under the index that they had."""
        return Extract(*(rows[scope.covers(rows)] for rows in self)) if scope.has_dates else self


class _Plan(NamedTuple):
    participant: str
    parts: list[Part]
    cached: set[bytes]
    damage: list[Damage]


def extracts(
    store: Store, participants: Collection[str] | None, features: Collection[str] | None
) -> Iterator[Extract]:
    """Yield one or more groups of whole participants: of those named, or else of everybody.

    Besides their labels, movements have the named `features`, or else all their columns.
    """
    sessions = store.sessions(participants)
    if participants is None:
        keep_caches(store.path, {session.participant for session in sessions.values()})
    people = dict.fromkeys(session.participant for session in sessions.values())
    # Later people are planned while the workers describe the earlier ones.
    plans, to_cost, to_describe = tee((_plan(store, one) for one in people), 3)
    names = [list(layout.names or ()) for layout in layouts(*USER_MEASURES)]
    names[0] = [one for one in names[0] if features is None or one in (*_LABELS, *features)]
    cost = _new_cost(to_cost)
    del to_cost  # or it would keep every later plan in memory
    # Threads wait for each other in Python code, but processes take a second to start.
    threads = cost <= _PROCESS_EVENTS and not USER_MEASURES
    jobs = batched(_works(store, to_describe), _cost, PART_EVENTS)
    results = spread(describe_parts, jobs, long=cost > _LONG_EVENTS, threads=threads)
    fresh = (described for result in results for described in result)
    unwanted = set() if features is None else _SESSION_NAMES.difference(features)

    def extract(gatherer: Gatherer) -> Extract:
        index = TaskIndex(store)
        return Extract(*(labelled(rows, sessions, index, unwanted) for rows in gatherer.tables()))

    gatherer = Gatherer(names)
    for plan in track(plans, "Finding movements", len(people)):
        if gatherer.n_movements >= GROUP_MOVEMENTS:
            yield extract(gatherer)
            gatherer = Gatherer(names)
        for described in _described(store, plan, fresh):
            gatherer.add(described)
    next(fresh, None)  # lets the workers finish
    if cost > _PROCESS_EVENTS:  # what follows may need their memory
        end_worker_processes()
    yield extract(gatherer)


def labelled_paths(
    store: Store, participants: Collection[str] | None
) -> Iterator[tuple[pd.DataFrame, Paths]]:
    """Yield the movements' labels and samples, in the order of `extracts`. None is cached."""
    sessions, index = store.sessions(participants), TaskIndex(store)
    people = dict.fromkeys(session.participant for session in sessions.values())
    plans = [_plan(store, one)._replace(cached=set()) for one in people]
    cuts = map(cut_part, _works(store, plans))
    empty = cut_piece(0, Events.from_rows([]), 0, SessionNotes([]))  # so that there is always one
    for cut in chain([empty], cuts):
        yield labelled({name: cut.movements[name] for name in _LABELS}, sessions, index), cut.paths


def _plan(store: Store, participant: str) -> _Plan:
    with Cache(store.path, participant) as cache:
        sessions, damage = intact_chunks(store, participant, cache)
        warn(store, damage)
        parts = parts_of(sessions, NearbyNotes(store, participant, damage), cache)
        cached = cache.keep_only(_shelf(), (part.key for part in parts))
        return _Plan(participant, parts, cached, damage)


def _shelf() -> str:
    """Parts with a user's measures are kept apart, so that they do not displace the usual ones."""
    return "own parts" if USER_MEASURES else "parts"


def _cost(part: Part | Work) -> int:
    return part.n_events + _PART_COST_EVENTS


def _new_cost(plans: Iterable[_Plan]) -> int:
    """Add up the cost of the parts that are not cached, until it is plain that they are many."""
    cost = 0
    for plan in plans:
        cost += sum(_cost(part) for part in plan.parts if part.key not in plan.cached)
        if cost > _PROCESS_EVENTS:
            break
    return cost


def _works(store: Store, plans: Iterable[_Plan]) -> Iterator[Work]:
    """Yield the work for each part that is not in the cache."""
    for participant, parts, cached, damage in plans:
        if new := [part for part in parts if part.key not in cached]:
            nearby = NearbyNotes(store, participant, damage)
            yield from (work_of(store, nearby, part) for part in new)


def _described(store: Store, plan: _Plan, fresh: Iterator[bytes]) -> Iterator[bytes]:
    with Cache(store.path, plan.participant) as cache:
        nearby = None
        for part in plan.parts:
            if part.key not in plan.cached:
                described = next(fresh)
            elif found := cache.get(_shelf(), part.key):
                yield found
                continue
            else:  # damaged, or deleted since the plan was made
                nearby = nearby or NearbyNotes(store, plan.participant, plan.damage)
                [described] = describe_parts([work_of(store, nearby, part)])
            cache.put(_shelf(), part.key, described)
            yield described


def labelled(
    columns: Columns, sessions: dict[int, Session], index: TaskIndex, unwanted: Collection[str] = ()
) -> pd.DataFrame:
    """The table, with its codes and flags turned into labels."""
    in_task, injected = columns.pop("in_task"), columns.pop("injected")
    # Rows come in long runs with the same labels, so each run is labelled once. One number holds
    # all three, with the two flags in its lowest bits.
    kind = 4 * columns["session_id"].astype(np.int64) + 2 * in_task + injected
    starts = np.flatnonzero(np.diff(kind, prepend=-1))
    rows = [
        label(sessions[code // 4], bool(code & 2), bool(code & 1)) for code in kind[starts].tolist()
    ]
    runs = pd.DataFrame(rows, columns=list(Session._fields)).rename(columns={"label": "session"})
    runs = runs.astype(dict.fromkeys(runs.columns, str) | {"has_calendar": bool})
    if "session_digest" not in unwanted:
        digests = [session_digest(sessions[at]) for at in columns["session_id"][starts].tolist()]
        runs["session_digest"] = np.array(digests, np.int64)
    runs = runs[[name for name in runs if name not in unwanted]]
    labels = runs.take(np.repeat(np.arange(len(starts)), np.diff(starts, append=len(kind))))
    labels = labels.reset_index(drop=True)
    for session_id in np.unique(columns["session_id"][in_task]).tolist():
        if index.needs_names(session_id):
            at = in_task & (columns["session_id"] == session_id)
            names = index.tasks(session_id).device_names(columns["end_ms"][at])
            labels.loc[at, "device"] = list(map(named_device, names, labels["device"][at]))
    table = pd.concat([labels, pd.DataFrame(columns, copy=False)], axis=1)
    if "reason" in columns:
        table["reason"] = pd.Index(ALL_REASONS).take(columns["reason"])
    return table


def label(session: Session, in_task: bool, injected: bool) -> Session:
    """The labels of a movement in this session."""
    device = INJECTED_DEVICE if injected else session.device
    return session._replace(device=device, context="task" if in_task else session.context)


def named_device(name: str, device: str) -> str:
    """A task's name for the device, where the session's label stands for several."""
    return f"{name} ({device})" if name else device

"""From stored events to movements with their features, and an account of what was left out."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from wildpoint.analysis.cutting import Cut, SessionNotes, cut_piece, described
from wildpoint.analysis.task_index import TaskIndex
from wildpoint.arrays import Columns, stack
from wildpoint.errors import WildpointError
from wildpoint.features.paths import Paths
from wildpoint.progress import track
from wildpoint.recordings.events import Events, Session
from wildpoint.recordings.segmentation import (
    Pieces,
)
from wildpoint.recordings.store import PathLike, Store

INJECTED_DEVICE = "injected"

_BATCH_SAMPLES = 1 << 17


class Extract(NamedTuple):
    """Three tables with the same labels: participant, session, device, context and end_ms."""

    movements: pd.DataFrame
    discards: pd.DataFrame  # a row per discarded movement, with its reason
    activity: pd.DataFrame  # recorded_ms in each quarter of an hour


def extract(db: PathLike | None = None, participant: str | None = None) -> Extract:
    """Segment and describe everything in the store, or one participant's part of it."""
    with Store(db) as store, store.transaction(write=False):
        sessions = store.sessions(participant)
        if participant is not None and not sessions:
            raise WildpointError(
                f"{store.path}: has no participant {participant!r}. Check the label."
            )
        index = TaskIndex(store)
        cuts = (
            cut_piece(session_id, piece, resumed, notes)
            for session_id in track(sessions, "Finding movements", len(sessions))
            for notes in [notes_of(store, session_id, index)]
            for piece, resumed in Pieces().of(events for _, events in store.chunks(session_id))
        )
        return assemble(cuts, sessions)


def notes_of(store: Store, session_id: int, index: TaskIndex) -> SessionNotes:
    return SessionNotes(
        store.notes(session_id), index.tasks(session_id), index.needs_names(session_id)
    )


def assemble(cuts: Iterable[Cut], sessions: dict[int, Session]) -> Extract:
    """Compute the features of `cuts`, a batch at a time, and label every row."""
    movements, discards, activity = [], [], []
    for batch in _batches(cuts):
        paths = Paths.concatenate([cut.paths for cut in batch])
        movements.append(described(paths, stack([cut.movements for cut in batch])))
        discards.append(stack([cut.discards for cut in batch]))
        activity.append(stack([cut.activity for cut in batch]))
    return Extract(
        *(_labelled(stack(parts), sessions) for parts in (movements, discards, activity))
    )


def _batches(cuts: Iterable[Cut]) -> Iterator[Sequence[Cut]]:
    """Short sessions share a batch. An empty cut gives even an empty store its columns."""
    batch, n_samples = [cut_piece(0, Events.from_rows([]), False, SessionNotes([]))], 0
    for cut in cuts:
        if n_samples > _BATCH_SAMPLES:
            yield batch
            batch, n_samples = [], 0
        batch.append(cut)
        n_samples += len(cut.paths.t_ms)
    yield batch


def _labelled(columns: Columns, sessions: dict[int, Session]) -> pd.DataFrame:
    known = pd.DataFrame(sessions.values(), list(sessions), list(Session._fields))
    labels = known.loc[columns["session_id"]].reset_index(drop=True)
    labels = labels.rename(columns={"label": "session"}).astype({"has_calendar": bool})
    labels["context"] = labels["context"].mask(columns.pop("in_task"), "task")
    labels["device"] = labels["device"].mask(columns.pop("injected"), INJECTED_DEVICE)
    names = columns.pop("device_name")
    if (named := names != "").any():
        labels.loc[named, "device"] = names[named] + " (" + labels["device"][named] + ")"
    return pd.concat([labels, pd.DataFrame(columns)], axis=1)

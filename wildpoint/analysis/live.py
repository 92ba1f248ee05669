"""Classifying movements as they end, by following a store that another process writes."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from wildpoint.analysis.cutting import Cut, cut_piece
from wildpoint.analysis.extraction import assemble, notes_of
from wildpoint.analysis.movements import COLUMNS, classified
from wildpoint.analysis.task_index import TaskIndex
from wildpoint.classifier.inputs import PERSON
from wildpoint.classifier.model import Model, load_model
from wildpoint.recordings.events import Events
from wildpoint.recordings.segmentation import Pieces
from wildpoint.recordings.store import PathLike, Store

_POLL_S = 0.1
_PATIENCE_S = 2.0  # for a target note, which may be written after its press


@dataclass
class _Tail:
    """How far a session has been read, and the pieces that wait for their target notes."""

    next_seq: int = 0
    pieces: Pieces = field(default_factory=Pieces)
    waiting: deque[tuple[float, Events, bool]] = field(default_factory=deque)


def follow(
    db: PathLike | None = None,
    *,
    approach: str | int | None = None,
    model: PathLike | None = None,
    participant: str | None = None,
    idle_s: float | None = None,
) -> Iterator[pd.DataFrame]:
    """Each movement that is stored from now on, as a one-row table, once its button is released.

    The row is the last one that `movements` would return if the store ended there. It goes on
    for ever, or until no movement has come for `idle_s`.
    """
    loaded = load_model(model)
    approaches = loaded.chain(approach)
    tails: dict[int, _Tail] = {}
    with Store(db) as store, store.transaction(write=False):
        history = assemble(_cuts(store, participant, tails, 0.0), store.sessions()).movements
    return _verdicts(db, participant, tails, history, loaded, approaches, idle_s)


def _verdicts(
    db: PathLike | None,
    participant: str | None,
    tails: dict[int, _Tail],
    history: pd.DataFrame,
    model: Model,
    approaches: list[str],
    idle_s: float | None,
) -> Iterator[pd.DataFrame]:
    with Store(db) as store:
        latest_s = time.monotonic()
        while idle_s is None or time.monotonic() - latest_s < idle_s:
            with store.transaction(write=False):
                cuts = list(_cuts(store, participant, tails, _PATIENCE_S))
            if not any(len(cut.paths) for cut in cuts):
                time.sleep(_POLL_S)
                continue
            n_known = len(history)
            new = assemble(cuts, store.sessions(participant)).movements
            history = pd.concat([history, new] if n_known else [new], ignore_index=True)
            for at in range(n_known, len(history)):
                so_far = history[: at + 1]
                own = so_far[(so_far[PERSON] == so_far[PERSON].iloc[-1]).all(axis=1)]
                yield classified(own, model, approaches).tail(1)[list(COLUMNS)]
            latest_s = time.monotonic()


def _cuts(
    store: Store, participant: str | None, tails: dict[int, _Tail], patience_s: float
) -> Iterator[Cut]:
    """Cut what has been stored since the last call."""
    index = TaskIndex(store)
    for session_id in store.sessions(participant):
        tail, notes = tails.setdefault(session_id, _Tail()), None
        chunks = store.chunks(session_id, tail.next_seq)
        while True:
            while tail.waiting:
                read_s, piece, resumed = tail.waiting[0]
                notes = notes or notes_of(store, session_id, index)
                if time.monotonic() - read_s < patience_s and not notes.cover(piece):
                    break
                tail.waiting.popleft()
                yield cut_piece(session_id, piece, resumed, notes)
            first_seq, chunk = next(chunks, (0, None))
            if chunk is None:
                break
            tail.next_seq = first_seq + len(chunk)
            tail.waiting.extend((time.monotonic(), *piece) for piece in tail.pieces.add(chunk))

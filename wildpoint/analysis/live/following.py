"""Classifying movements as they end, by following a store that another process writes."""

import math
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from wildpoint.analysis.extract.cutting import SessionNotes, cut_piece, described
from wildpoint.analysis.extract.extraction import extracts, label, named_device
from wildpoint.analysis.extract.identifiers import movement_ids, session_digest
from wildpoint.analysis.extract.nearby_notes import NearbyNotes
from wildpoint.analysis.extract.parts import last_release
from wildpoint.analysis.judging import Analysis
from wildpoint.analysis.live.verdicts import Judge
from wildpoint.analysis.measures.movements import movement_columns
from wildpoint.analysis.tasks.task_index import TaskIndex
from wildpoint.classifier.inputs import features_behind
from wildpoint.features.registry import USER_MEASURES
from wildpoint.io.scope import Participants
from wildpoint.recordings.events import Events, Session
from wildpoint.recordings.segmentation import PieceJoiner
from wildpoint.recordings.store import queries
from wildpoint.recordings.store.database import PathLike, Store
from wildpoint.recordings.tolerances import EARLIER_EVENTS

LiveRow = dict[str, Any]

_POLL_S = 0.1
_PATIENCE_S = 2.0  # for a target note, which may be written after its press


def follow(
    db: PathLike | None = None,
    *,
    approach: str | int | None = None,
    model: PathLike | None = None,
    participant: Participants = None,
    idle_s: float | None = None,
) -> Iterator[pd.DataFrame]:
    """Judge each movement that is stored from now on, as soon as its button is released.

    Parameters
    ----------
    db, approach, model, participant
        What to follow and how to judge it, as in `movements`.
    idle_s
        End when no movement has come for this long. By default, go on for ever.

    Yields
    ------
    A one-row table: the last row that `movements` would return if the store ended there.

    Examples
    --------
    >>> for row in wildpoint.follow():
    ...     print(row["p_deliberate"].item())
    """
    rows = follow_rows(
        Analysis(db, approach=approach, model=model, participant=participant), idle_s
    )
    index = pd.RangeIndex(1)
    return (
        pd.DataFrame({name: np.array([value]) for name, value in row.items()}, index, copy=False)
        for row in rows
    )


def follow_rows(analysis: Analysis, idle_s: float | None = None) -> Iterator[LiveRow]:
    """Do as `follow`, with each row as a dictionary, which is far quicker to make than a table."""
    # Not `analysis.open`, which would refuse a participant who has yet to be recorded.
    with Store(analysis.db) as store, store.transaction(write=False):
        return _Follower(store, analysis).rows(idle_s)


def classify_piece(
    judge: Judge,
    session_id: int,
    session: Session,
    piece: tuple[Events, int],
    notes: SessionNotes,
    needs_names: bool = False,
) -> Iterator[LiveRow]:
    """From the events between two clicks to the rows of their movements."""
    cut = cut_piece(session_id, *piece, notes)
    columns = (
        described(cut.paths, cut.movements, [*USER_MEASURES.values()]) if len(cut.paths) else {}
    )
    for at in range(len(cut.paths)):
        row: dict[str, Any] = {
            name: np.float64(column[at]) if column.dtype == np.float32 else column[at]
            for name, column in columns.items()
        }
        labels = label(session, row["in_task"], row["injected"])
        if row["in_task"] and needs_names:
            name = notes.tasks.device_names(row["end_ms"])
            labels = labels._replace(device=named_device(str(name), labels.device))
        row |= judge.verdict(labels, {name: own[at : at + 1] for name, own in columns.items()})
        row |= labels._asdict() | {"session": session.label}
        [row["movement_id"]] = movement_ids([session_digest(session)], [row["end_ms"]])
        yield {name: row[name] for name in movement_columns()}


def _ends(store: Store, participants: list[str] | None) -> dict[int, int]:
    """Return each session's next sequence number."""
    rows = queries.session_ends(store)
    return {at: seq for at, who, seq in rows if participants is None or who in participants}


@dataclass
class _Tail:
    """How far a session has been read, and the pieces that wait for their target notes."""

    session: Session
    next_seq: int = 0
    judged_ms: float = -math.inf  # its later movements are yet to come
    pieces: PieceJoiner = field(default_factory=PieceJoiner)
    waiting: deque[tuple[float, Events, int]] = field(default_factory=deque)


class _Follower:
    def __init__(self, store: Store, analysis: Analysis) -> None:
        self._analysis, self._participants = analysis, analysis.participants
        self._judge, self._ends = self._judge_of(store), _ends(store, self._participants)
        self._tails: dict[int, _Tail] = {}
        self._nearby: dict[str, NearbyNotes] = {}
        self._named: set[tuple[str, str]] = set()  # participants' device labels that tasks divide
        self._version, self._last_note = -1, queries.last_note_id(store)

    def _judge_of(self, store: Store) -> Judge:
        groups = extracts(store, self._participants, features_behind(self._analysis.input_names))
        history = pd.concat([found.movements for found in groups], ignore_index=True)
        return Judge(self._analysis, history)

    def rows(self, idle_s: float | None) -> Iterator[LiveRow]:
        with Store(self._analysis.db) as store:
            latest_s = time.monotonic()
            while idle_s is None or time.monotonic() - latest_s < idle_s:
                with store.transaction(write=False):
                    self._read(store)
                    rows = list(self._classify(store))
                yield from rows
                if rows:
                    latest_s = time.monotonic()
                else:
                    time.sleep(_POLL_S)

    def _read(self, store: Store) -> None:
        """Take in what has been stored since the last call."""
        version = queries.data_version(store)
        if version == self._version:
            return
        self._version = version
        ends = _ends(store, self._participants)
        reasons = queries.reasons_after(store, self._last_note)
        self._last_note = queries.last_note_id(store)
        if reasons or ends.keys() != self._ends.keys():
            self._nearby.clear()
        if "forgotten" in reasons or self._ends.keys() - ends.keys():
            self._read_history_again(store)
        for session_id, end in ends.items() - self._ends.items():
            tail = self._tails.get(session_id) or self._open(store, session_id)
            for _, chunk in store.chunks(session_id, tail.next_seq):
                tail.waiting.extend((time.monotonic(), *piece) for piece in tail.pieces.add(chunk))
            tail.next_seq = end
        self._ends = ends
        self._tails = {at: self._tails[at] for at in sorted(self._tails) if at in ends}

    def _open(self, store: Store, session_id: int) -> _Tail:
        """Go on from the last click that the history holds."""
        tail = self._tails[session_id] = _Tail(store.sessions(self._participants)[session_id])
        release = last_release(store, session_id, self._ends.get(session_id, 0))
        if release is not None:
            chunks = store.chunks(session_id, max(release + 1 - EARLIER_EVENTS, 0))
            earlier = Events.concatenate([own[: max(release + 1 - seq, 0)] for seq, own in chunks])
            list(tail.pieces.add(earlier))
            tail.next_seq, tail.judged_ms = release + 1, earlier.t_ms[-1]
        self._judge.retract(session_id, tail.judged_ms)
        return tail

    def _read_history_again(self, store: Store) -> None:
        self._judge = self._judge_of(store)
        for session_id, tail in self._tails.items():
            self._judge.retract(session_id, tail.judged_ms)

    def _classify(self, store: Store) -> Iterator[LiveRow]:
        index = TaskIndex(store)
        for session_id, tail in self._tails.items():
            while tail.waiting:
                read_s, piece, n_earlier = tail.waiting[0]
                new = piece[max(n_earlier - 1, 0) :]
                who = tail.session.participant
                nearby = self._nearby[who] = self._nearby.get(who) or NearbyNotes(store, who)
                context = nearby.of(session_id, new.t_ms[0], new.t_ms[-1])
                notes = context.notes()
                if time.monotonic() - read_s < _PATIENCE_S and not notes.cover(new):
                    break
                tail.waiting.popleft()
                named = bool(context.tasks.trials) and index.needs_names(session_id)
                if named and (who, tail.session.device) not in self._named:
                    self._named.add((who, tail.session.device))  # so earlier runs have new labels
                    self._read_history_again(store)
                tail.judged_ms = piece.t_ms[-1]
                yield from classify_piece(
                    self._judge, session_id, tail.session, (piece, n_earlier), notes, named
                )

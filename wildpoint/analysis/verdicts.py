"""Verdicts on movements one at a time, each as the batch would give it for the same history."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wildpoint.arrays import Columns, stack
from wildpoint.classifier.approaches import NORMALISED
from wildpoint.classifier.inputs import (
    PERSON,
    features_behind,
    inputs_of,
    one_clock_ms,
    prefixes_in,
)
from wildpoint.classifier.model import NO_APPROACH, THRESHOLD, Model
from wildpoint.classifier.running import RunningPace
from wildpoint.recordings.events import Session


class Judge:
    """Keeps each person's history, which begins as `movements`."""

    def __init__(self, model: Model, approaches: list[str], movements: pd.DataFrame) -> None:
        self._model, self._approaches = model, approaches
        self._names = list(dict.fromkeys(model.inputs(approaches)))
        self._features = ["session_id", "end_ms", *features_behind(self._names)]
        self._history = movements[[*PERSON, "context", "has_calendar", *self._features]]
        self._added: list[tuple[Session, Columns]] = []
        self._running: dict[tuple[str, ...], _Running] = {}

    def retract(self, session_id: int, after_ms: float) -> None:
        """Take back a session's last movements, which are about to come again."""
        rows = self._whole()
        again = (rows["session_id"] == session_id) & (rows["end_ms"] > after_ms)
        if again.any():
            self._history, self._running = rows[~again], {}

    def verdict(self, labels: Session, movement: Columns) -> dict[str, Any]:
        """`p_deliberate`, `deliberate` and `approach` of one described movement."""
        row = {name: movement[name] for name in self._features}
        self._added.append((labels, row))
        key = labels.participant, labels.device, labels.context
        running = self._running.get(key)
        if not (running and running.continues_with(labels, row)):
            running = self._start(labels, row)
        if running:
            running.add(row)

        def derive(name: str) -> Columns:
            if running and not name.endswith(NORMALISED):
                return running.paces[name.partition("_")[0]].inputs(row)
            inputs = inputs_of(self._of_person(labels), self._names)
            return {name: inputs[name].to_numpy()[-1:] for name in self._names}

        p, used = self._model.judge(_OnDemand(row, derive), self._approaches)
        approach = [*self._approaches, NO_APPROACH][used[0]]
        return {"p_deliberate": p[0], "deliberate": p[0] > THRESHOLD, "approach": approach}

    def _start(self, labels: Session, row: Columns) -> "_Running | None":
        """None for a movement that is not the person's latest."""
        # A movement out of turn can shift the person's undated sessions in every context.
        for key in [key for key in self._running if key[:2] == (labels[0], labels.device)]:
            del self._running[key]
        own = self._of_person(labels)
        clock_ms, same = one_clock_ms(own), (own["context"] == labels.context).to_numpy()
        if clock_ms[-1] < clock_ms[same].max():
            return None
        before = np.flatnonzero(same[:-1])
        earlier = own[self._features].take(before), clock_ms[before]
        paces = {
            one: RunningPace(one, labels.context, *earlier) for one in prefixes_in(self._names)
        }
        running = _Running(paces, _clock(labels, row), clock_ms[-1] - row["end_ms"][0])
        self._running[labels.participant, labels.device, labels.context] = running
        return running

    def _of_person(self, labels: Session) -> pd.DataFrame:
        rows = self._whole()
        return rows[(rows["participant"] == labels.participant) & (rows["device"] == labels.device)]

    def _whole(self) -> pd.DataFrame:
        if self._added:
            labels, rows = zip(*self._added, strict=True)
            added = pd.DataFrame(labels).assign(**stack(rows))[self._history.columns]
            parts = [self._history, added] if len(self._history) else [added]
            self._history, self._added = pd.concat(parts, ignore_index=True), []
        return self._history


class _OnDemand(dict[str, Any]):
    """A movement's columns, and inputs that are derived only if an approach that is tried asks."""

    def __init__(self, row: Columns, derive: Callable[[str], Columns]) -> None:
        super().__init__(row)
        self._derive = derive

    def __missing__(self, name: str) -> Any:
        self.update(derived := self._derive(name))
        return derived[name]


@dataclass
class _Running:
    """A person's paces in one context, for as long as their movements come in time order."""

    paces: dict[str, RunningPace]  # by prefix
    clock: int
    shift_ms: float
    latest_ms: float = -np.inf

    def continues_with(self, labels: Session, row: Columns) -> bool:
        return _clock(labels, row) == self.clock and row["end_ms"][0] >= self.latest_ms

    def add(self, row: Columns) -> None:
        self.latest_ms = row["end_ms"][0]
        for pace in self.paces.values():
            pace.add(row, row["end_ms"] + self.shift_ms)


def _clock(labels: Session, row: Columns) -> int:
    return 0 if labels.has_calendar else int(row["session_id"][0])

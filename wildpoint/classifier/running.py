"""The inputs of one more movement, without going over the person's history again."""

import numpy as np
import pandas as pd

from wildpoint.arrays import Columns, Floats
from wildpoint.classifier.inputs import (
    MIN_HISTORY,
    PACES,
    PERSONAL,
    history_of,
    oddness_of,
    paced,
    typical,
)
from wildpoint.classifier.pace import Tracker, estimate_paces, settled


class RunningPace:
    """One pace of one person in one context. Its inputs are those that `inputs_of` would give."""

    def __init__(
        self, prefix: str, context: str, movements: pd.DataFrame, clock_ms: Floats
    ) -> None:
        """`movements` are theirs so far, at the times that `one_clock_ms` gives."""
        self._prefix, self._context, self._tracker = prefix, context, Tracker()
        self._rows = np.empty((3 + len(PERSONAL), 0))
        self._n = self._n_settled = 0
        self._final: Floats = np.empty((3, 0))
        self._usual = [np.nan] * len(PERSONAL)
        order = np.argsort(clock_ms, kind="stable")
        self.add({str(k): v.to_numpy()[order] for k, v in movements.items()}, clock_ms[order])

    def inputs(self, movement: Columns) -> Columns:
        """Those of the movement that was added last. It need not be asked for every one."""
        pace, log_ms = np.full(3, np.nan), np.log(movement[PACES[self._prefix][0]])
        if self._n >= MIN_HISTORY and np.isfinite(log_ms[0]):
            rows = self._rows[:, : self._n]
            history = history_of(self._prefix, self._context, rows[0], rows[1], rows[2])
            if (n := settled(self._n)) != self._n_settled:
                head = history_of(self._prefix, self._context, *rows[:3, :n])
                [estimate] = estimate_paces([head], [self._final])
                self._n_settled, self._final = n, estimate.final
                self._usual = typical(head, estimate, rows[3:])
            pace = self._tracker.latest(history)
        personal = [movement[name] for name in PERSONAL]
        return paced(self._prefix, log_ms, personal, pace[:, None], self._usual)

    def add(self, movements: Columns, clock_ms: Floats) -> None:
        """They must be later than all the others."""
        log_ms = np.log(movements[PACES[self._prefix][0]])
        rows = np.array([log_ms, oddness_of(movements), clock_ms, *map(movements.get, PERSONAL)])
        rows = rows[:, np.isfinite(log_ms)]
        n = self._n + rows.shape[1]
        if n > self._rows.shape[1]:
            self._rows = np.pad(self._rows, ((0, 0), (0, n)))
        self._rows[:, self._n : n] = rows
        self._n = n

"""Finding which of a participant's events are already stored, under any label."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from wildpoint.arrays import Bools
from wildpoint.io.streams import PieceSource
from wildpoint.recordings.events import Events
from wildpoint.recordings.store import queries
from wildpoint.recordings.store.database import Store

BEYOND_CHANCE = 20  # events alike in time, place and kind

Extent = tuple[int, float, float]  # as `Store.span` gives it


class Timeline:
    """Some of one participant's sessions, as they were stored when their `spans` were taken."""

    def __init__(self, store: Store, spans: Mapping[int, Extent]) -> None:
        self._store = store
        in_order = sorted((first, last, at) for at, (n, first, last) in spans.items() if n)
        self._periods = {at: (first_ms, last_ms) for first_ms, last_ms, at in in_order}

    def count_repeats(self, events: PieceSource, *, dated: bool = True) -> dict[int, int]:
        """The sessions that repeat some of `events`, earliest first, and how many each has."""
        n_events = 0
        n_held, n_old, n_new = Counter[int](), Counter[int](), Counter[int]()
        for piece in filter(len, events()) if self._periods else ():
            n_events += len(piece)
            for at, period in self._periods.items():
                held, n_stored = self._held(at, piece)
                n_held[at] += int(held.sum())
                n_old[at] += n_stored
                n_new[at] += len(_during(piece, *period))
        # Two computers can agree on an event by chance, and logs can share their boundary row.
        most = {at: max(2, min(n_old[at], n_new[at]) / 2) for at in n_held}
        if not dated:  # two trials can begin with a long rest at the same place
            return {at: n for at, n in n_held.items() if n >= max(BEYOND_CHANCE, most[at])}
        return {at: n for at, n in n_held.items() if n >= min(BEYOND_CHANCE, most[at], n_events)}

    def repeats(self, events: Events, copies: Sequence[int] = ()) -> dict[int, Bools]:
        """For events in memory, return the sessions that repeat some, and mark which each has.

        `copies` are sessions known to be of the same recording, where no match is by chance.
        """
        found = *self.count_repeats(lambda: iter([events])), *copies
        return {at: self._held(at, events)[0] for at in dict.fromkeys(found)}

    def hold_all(self, session_ids: Sequence[int], events: PieceSource) -> bool:
        """Whether these sessions between them have every one of `events`."""
        return all(
            np.logical_or.reduce([self._held(at, piece)[0] for at in session_ids]).all()
            for piece in events()
        )

    def _held(self, session_id: int, events: Events) -> tuple[Bools, int]:
        """Which of `events` a session has, and how many events it has in their period."""
        held, n_stored = np.zeros(len(events), np.bool_), 0
        first_ms, last_ms = self._periods[session_id]
        period = max(first_ms, events.t_ms[0]), min(last_ms, events.t_ms[-1])
        # Only the chunks of the period are unpacked: one long session may meet many short ones.
        touched = queries.chunk_spans(self._store, session_id, *period)
        for first_seq, _, _ in touched if period[0] <= period[1] else ():
            old = _during(next(self._store.chunks(session_id, first_seq))[1], *period)
            rows = np.flatnonzero(np.isin(events.t_ms, old.t_ms))  # far faster than whole keys
            if len(rows):
                held[rows] |= np.isin(keys(events[rows]), keys(old))
            n_stored += len(old)
        return held, n_stored


def _during(events: Events, from_ms: float, to_ms: float) -> Events:
    t_ms = events.t_ms
    return events[np.searchsorted(t_ms, from_ms) : np.searchsorted(t_ms, to_ms, "right")]


def keys(events: Events) -> np.ndarray:
    """A value per event that is equal for those alike in time, place and kind."""
    rows = np.column_stack([events.t_ms, events.x, events.y, events.kind]) + 0.0  # -0.0 is 0.0
    return np.ravel(rows.view("V32"))

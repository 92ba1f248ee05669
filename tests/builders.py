"""Small recordings whose right answers are known."""

import numpy as np
import pandas as pd

from wildpoint.analysis.extract.extraction import Extract, extracts
from wildpoint.io.importing import add_recordings
from wildpoint.recordings.events import CLICK, DOWN, MOVE, SCROLL, UP, Events, Recording, Session
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.targets import target_note


def extract(db, participant=None):
    """All of a store's `extracts` at once."""
    with Store(db) as store:
        groups = zip(*extracts(store, participant and [participant], None), strict=True)
    return Extract(*(pd.concat(tables, ignore_index=True) for tables in groups))


def minimum_jerk(tau):
    tau = np.clip(tau, 0, 1)
    return 10 * tau**3 - 15 * tau**4 + 6 * tau**5


class Script:
    """A pointer that does as it is told, a sample every `step_ms`."""

    def __init__(self, start_ms=0.0, step_ms=10.0):
        self.t_ms, self.step_ms, self.x, self.y = start_ms, step_ms, 100.0, 100.0
        self.rows, self.notes = [], []

    def emit(self, kind, button=""):
        self.rows.append((self.t_ms, self.x, self.y, kind, button, False))
        return self

    def wait(self, ms):
        self.t_ms += ms
        return self

    def jump(self, dx, dy=0):
        self.x, self.y = self.x + dx, self.y + dy
        return self.emit(MOVE)

    def _trace(self, ms, offset):
        start_ms, x, y = self.t_ms, self.x, self.y
        for elapsed_ms in np.arange(0, ms + 1e-6, self.step_ms):
            dx, dy = offset(elapsed_ms)
            self.t_ms, self.x, self.y = start_ms + elapsed_ms, x + dx, y + dy
            self.emit(MOVE)
        return self

    def stroke(self, dx=400, dy=0, ms=500):
        return self._trace(ms, lambda t: np.round(minimum_jerk(t / ms) * np.array([dx, dy])))

    def tremble(self, ms, px=2, hz=5):
        x, y = self.x, self.y
        self._trace(
            ms, lambda t: np.round(px * np.sin(2 * np.pi * hz * t / 1000 + np.array([0, 1])))
        )
        self.x, self.y = x, y
        return self

    def press(self, target_px=None, kind=DOWN):
        if target_px:
            box = (self.x - target_px / 2, self.y - target_px / 2, target_px * 3, target_px)
            self.notes.append(target_note(self.t_ms, box))
        return self.emit(kind, "left")

    def release(self):
        return self.emit(UP, "left")

    def click(self, target_px=None):
        return self.press(target_px).wait(80).release()

    def tap(self, target_px=None):
        return self.press(target_px, CLICK)

    def scroll(self):
        return self.emit(SCROLL)

    @property
    def events(self):
        return Events.from_rows(self.rows)

    def recording(self, participant="p", label="1", device="", context="natural"):
        session = Session(participant, label, device, context, self.rows[0][0] > 1e11)
        return Recording(session, self.events, self.notes)


def stored(path, *recordings):
    with Store(path, create=True) as store:
        add_recordings(store, recordings, "the test")
    return path

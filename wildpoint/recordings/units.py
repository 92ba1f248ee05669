"""Noticing times or positions in another unit, or rounded: they give plausible-looking nonsense."""

import math

import numpy as np

from wildpoint.arrays import Bools
from wildpoint.recordings.events import MOVE, Events
from wildpoint.recordings.sources import Source

_FASTEST_STEP_MS = 0.12  # an 8 kHz mouse reports every 0.125 ms
_SLOWEST_STEP_MS = 900.0  # microseconds from a 1 kHz mouse advance by about 1000
_FASTEST_PX_PER_MS = 40.0
_ENOUGH_TO_JUDGE = 20
_SAMPLE_STEPS = 1 << 16


class Steps:
    """A file's steps from one event to the next: all of them, or a fair sample of a long file's."""

    def __init__(self) -> None:
        self._rng, self._share = np.random.default_rng(0), 1.0
        self._sample = np.empty((3, 0))  # milliseconds, pixels, and whether between two moves

    def add(self, events: Events, in_session: Bools) -> None:
        """`in_session` says of each step whether both its events are in one session."""
        n = len(in_session)
        while self._sample.shape[1] + self._share * n > _SAMPLE_STEPS:
            self._share /= 2
            self._sample = self._sample[:, self._rng.random(self._sample.shape[1]) < 0.5]
        at = np.arange(n) if self._share == 1 else self._some(n)
        at = at[in_session[at]]
        a, b = events[at], events[at + 1]
        new = b.t_ms - a.t_ms, np.hypot(b.x - a.x, b.y - a.y), (a.kind == MOVE) & (b.kind == MOVE)
        self._sample = np.hstack([self._sample, new])

    def _some(self, n: int) -> np.ndarray:
        # Not every k-th step: loggers repeat their timestamps in a rhythm.
        return self._rng.integers(n, size=math.ceil(n * self._share))

    def check(self, source: Source, first_ms: float, *, exported: bool) -> None:
        steps_ms, steps_px, between_moves = self._sample
        if len(steps_ms) < _ENOUGH_TO_JUDGE:
            return
        ticks = steps_ms[steps_ms > 0]
        few_ticks = len(ticks) < 0.2 * len(steps_ms)
        if few_ticks and (not len(ticks) or ticks.min() >= 1000):
            source.fail(
                "most rows have the same time, so the times were rounded (a spreadsheet writes "
                "1.64E+12). Import the original, or save the column with all its digits."
            )
        if exported:  # the store holds milliseconds and pixels, however odd its events are
            return
        moves = (between_moves > 0) & (steps_ms > 0)
        moves_ms, moves_px = steps_ms[moves], steps_px[moves]
        typical_ms = float(np.median(ticks))
        advances = f"the time typically advances by {typical_ms:.4g} ms"
        enough = len(moves_ms) >= _ENOUGH_TO_JUDGE
        too_fast = enough and np.mean(moves_px > _FASTEST_PX_PER_MS * moves_ms) > 0.5
        whole_s = typical_ms == 1 and few_ticks and 1e9 < first_ms < 3e9  # since 1970
        if typical_ms < _FASTEST_STEP_MS or (typical_ms < 1 and too_fast) or whole_s:
            source.fail(f"{advances}, which looks like seconds. Give the unit with --time-unit s.")
        if enough and np.median(moves_ms) >= _SLOWEST_STEP_MS:
            source.fail(
                f"{advances}, too slowly for a moving pointer. The times are rounded or in a finer "
                "unit: give the right one with --time-unit."
            )
        if enough and 0 < np.median(moves_px) < 0.1 and steps_px.max() < 3:
            source.fail(
                "x and y look like shares of the screen. Multiply them by its size in pixels."
            )

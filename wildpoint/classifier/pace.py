"""A person's pace: how long their deliberate movements take, as it changes over time.

A history is estimated a stretch at a time, about a day each, from that stretch and the past alone.
So a new day leaves the earlier ones as they are, and costs no more than the first one did.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wildpoint.arrays import Floats
from wildpoint.classifier.markov import Beliefs, Run, Scale, advance, smooth

_BREAK_MS = 6 * 3_600_000.0  # after which the pace has most likely jumped
_LONGEST_STRETCH = 2000
_LEAD_IN, _LEAD_IN_AFTER_BREAK = 200, 25  # movements, from which a stretch takes its prior
_SCALE_MOVEMENTS = 20_000
_SETTLE_EVERY = 64
_UNKNOWN = np.empty((3, 0))


class History(NamedTuple):
    """The movements of one person on one device, in time order."""

    log_ms: Floats  # movement time per unit of difficulty
    oddness: Floats  # the log odds against a movement that its shape alone gives
    t_ms: Floats
    spread: float  # the SD of `log_ms` among deliberate movements
    least_share: float = 0.0


class Pace(NamedTuple):
    log_ms: Floats  # at each movement
    sd: Floats  # of `log_ms`
    share_log_odds: Floats  # of the movements that seem deliberate


class Estimate(NamedTuple):
    pace: Pace
    settled_log_ms: Floats  # the pace of the `settled` movements, had the history ended with them
    final: Floats  # the first columns of `pace`, which no later movement will change


def settled(n: int) -> int:
    """How many of `n` movements say what is typical: all but the last eighth, or 63, at most.

    That seldom changes, so a live verdict is seldom more than one step of the chain.
    """
    return n - n % min(max((1 << n.bit_length()) // 16, 1), _SETTLE_EVERY)


def estimate_paces(
    histories: Sequence[History],
    known: Sequence[Floats] = (),
    smoother: Callable[[list[Run]], list[Floats]] = smooth,
) -> list[Estimate]:
    """`known` holds, for each history, the `final` of an estimate of its beginning."""
    plans, runs = [], []
    for history, final in zip(histories, known or [_UNKNOWN] * len(histories), strict=True):
        n, starts = len(history.t_ms), _stretch_starts(history.t_ms)
        last = max(start for start in starts if start < settled(n))
        kept = max(start for start in starts if start <= min(final.shape[1], last))
        spans = [span for span in pairwise([*starts, n]) if span[0] >= kept]
        unique = list(dict.fromkeys([*spans, (last, settled(n))]))
        plans.append((final[:, :kept], spans, unique, (last, settled(n))))
        runs += [
            _run(history, _scale(history, stop), _lead(history, start), stop)
            for start, stop in unique
        ]
    smoothed, estimates = iter(smoother(runs)), []
    for final, spans, unique, (last, stop) in plans:
        paces = {(a, b): next(smoothed)[:, a - b :] for a, b in unique}
        pace = np.hstack([final, *map(paces.__getitem__, spans)])
        settled_log_ms = np.append(pace[0, :last], paces[last, stop][0])
        estimates.append(Estimate(Pace(*pace), settled_log_ms, pace[:, :last]))
    return estimates


class Tracker:
    """The pace at the end of a history that grows, as `estimate_paces` would give it."""

    def __init__(self) -> None:
        self._start = self._n_settled = self._last_bin = 0
        self._scale: Scale | None = None
        self._prior: Beliefs | None = None  # ahead of the last bin

    def latest(self, history: History) -> Floats:
        n = len(history.t_ms)
        start = self._start + _stretch_starts(history.t_ms[self._start :])[-1]
        if self._scale is None or (start, settled(n)) != (self._start, self._n_settled):
            self._start, self._n_settled, self._scale = start, settled(n), _scale(history, n)
            self._last_bin, self._prior = _lead(history, start), None
        run = _run(history, self._scale, self._last_bin, n)
        pace, self._prior = advance(run, self._prior)
        self._last_bin += int(run.first[-1])
        return pace


def _stretch_starts(t_ms: Floats) -> list[int]:
    breaks = (t_ms[1:] - t_ms[:-1] >= _BREAK_MS).nonzero()[0] + 1
    edges = pairwise([0, *breaks.tolist(), len(t_ms)])
    return [start for first, stop in edges for start in range(first, stop, _LONGEST_STRETCH)]


def _lead(history: History, start: int) -> int:
    rested = history.t_ms[start] - history.t_ms[start - 1] >= _BREAK_MS
    return max(start - (_LEAD_IN_AFTER_BREAK if rested else _LEAD_IN), 0)


def _scale(history: History, stop: int) -> Scale:
    rows = slice(max(settled(stop) - _SCALE_MOVEMENTS, 0), settled(stop))
    return Scale.of(history.log_ms[rows], history.oddness[rows], *history[3:])


def _run(history: History, scale: Scale, first: int, stop: int) -> Run:
    return Run.of(scale, *(column[first:stop] for column in history[:3]))

"""A person's pace: the standard time of their deliberate movements, as it changes over time.

Each day is estimated from that day and the past alone. So a new day leaves the earlier ones as
they are, and costs no more than the first one did.
"""

from collections.abc import Callable, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from wildpoint.arrays import Floats, Ints, indices_of, run_starts
from wildpoint.classifier.pace.markov import Paces, Run, Scale, levels_of, smooth
from wildpoint.recordings.times import HOUR_MS

NOTHING_KNOWN: Paces = np.empty((3, 0), np.float32)

_BREAK_MS = 6 * HOUR_MS  # after which the pace has most likely jumped
_LONGEST_RUN = 2000  # movements
_LEAD_IN, _LEAD_IN_AFTER_BREAK = 200, 25  # movements, from which a run takes its prior
_SCALE_MOVEMENTS = 4000


class History(NamedTuple):
    """The movements of one person on one device, in time order."""

    log_ms: Floats  # of the standard time
    oddness: Floats  # the log odds against a movement that its shape alone gives
    t_ms: Floats
    day: Ints
    spread: float  # the SD of `log_ms` among deliberate movements
    least_share: float = 0.0

    @property
    def n_closed(self) -> int:
        """How many movements come before the last day. Their pace is final."""
        return int(self.day.searchsorted(self.day[-1]))


def estimate_paces(
    histories: Sequence[History],
    known: Sequence[Paces] = (),
    smoother: Callable[[list[Run]], list[Paces]] = smooth,
) -> list[Paces]:
    """Return each history's paces, with a column for each movement.

    `known` holds the columns of each history's first whole days, if an earlier call gave them.
    """
    known = known or [NOTHING_KNOWN] * len(histories)
    runs = [_runs(one, head.shape[1]) for one, head in zip(histories, known, strict=True)]
    smoothed = iter(smoother([run for own in runs for run in own]))
    return [
        np.hstack([head, *islice(smoothed, len(own))])
        for head, own in zip(known, runs, strict=True)
    ]


def _runs(history: History, n_known: int) -> list[Run]:
    """Divide the movements after the first `n_known` into runs: a day each, unless it is long."""
    log_ms, t_ms, n = history.log_ms, history.t_ms, len(history.day)
    days = pairwise([*(n_known + indices_of(run_starts(history.day[n_known:]))).tolist(), n])
    starts = [start for first, stop in days for start in range(first, stop, _LONGEST_RUN)]
    levels, runs = levels_of(history.oddness), []
    for start, stop in pairwise([*starts, n]):
        recent = slice(max(stop - _SCALE_MOVEMENTS, 0), stop)
        scale = Scale.of(log_ms[recent], levels[recent], history.spread, history.least_share)
        rested = t_ms[start] - t_ms[start - 1] >= _BREAK_MS
        n_lead_in = min(start, _LEAD_IN_AFTER_BREAK if rested else _LEAD_IN)
        rows = slice(start - n_lead_in, stop)
        runs.append(Run(scale, log_ms[rows], levels[rows], t_ms[rows], n_lead_in))
    return runs

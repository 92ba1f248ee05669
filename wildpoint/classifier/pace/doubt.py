"""Finding the days and hours that cannot be told from distracted ones.

With hardly a deliberate movement, the least distracted ones pass for a slower pace. Against the
person's earlier days, such a period shows all of these:

- The pace is slower, but the strokes are not. Real slowing would slow both.
- The usual shape is as it was. A lasting symptom would change it.
- Fewer movements have that usual shape.
"""

from statistics import median

import numpy as np

from wildpoint.arrays import Bools, Floats, Ints, indices_of, run_starts
from wildpoint.classifier.pace.estimation import History
from wildpoint.classifier.pace.markov import usualness
from wildpoint.recordings.times import HOUR_MS

_LEAST_MOVEMENTS = 20
_REFERENCE_DAYS = 28  # after so many doubtful days in a row, they are taken to be the new normal
_LEAST_SLOWING = 0.1  # of log time
_LEAST_SHAPE_LOSS = 0.15  # of the log share of movements that have the usual shape
_NEW_HABIT = 2.5  # a rise in the oddness of the usual shape
_CHANCE_SHAPE_LOSS = 2.0  # over the root of a period's count, about two standard errors
_SPEED_EXPONENT = 0.75  # peak speed grows as this power of distance: 0.69 to 0.85 in real logs


def stroke_slowness(log_ms: Floats, distance_px: Floats, peakiness: Floats) -> Floats:
    """How slow each movement's peak speed is for its distance, in units of log time."""
    slowness: Floats = log_ms - peakiness - (1 - _SPEED_EXPONENT) * np.log(distance_px)
    return slowness


def find_doubtful(history: History, log_pace: Floats, slowness: Floats, habit: Floats) -> Bools:
    """Which movements of a history lie in a doubtful day or hour.

    `slowness` is their `stroke_slowness`, and `habit` the oddness of the usual shape itself.
    """
    values = [log_pace, slowness, habit, usualness(history.oddness)]
    day, t_ms = history.day, history.t_ms
    days, n_by_day = _means(values, run_starts(day))
    hours, n_by_hour = _means(values, run_starts(day) | run_starts(t_ms // HOUR_MS))

    references, is_doubtful = np.full(days.shape, np.nan), np.zeros(len(n_by_day), np.bool_)
    sound: list[list[float] | None] = []  # the means of each full day, or None if it is doubtful
    for at, today in enumerate(days.T.tolist()):
        if earlier := [one for one in sound[-_REFERENCE_DAYS:] if one]:
            references[:, at] = [median(column) for column in zip(*earlier, strict=True)]
        if n_by_day[at] >= _LEAST_MOVEMENTS:
            is_doubtful[at] = _looks_distracted(today - references[:, at], n_by_day[at])
            sound.append(None if is_doubtful[at] else today)

    day_of_hour = n_by_day.cumsum().searchsorted(n_by_hour.cumsum())
    by_hour = _looks_distracted(hours - references[:, day_of_hour], n_by_hour)
    by_hour &= n_by_hour >= _LEAST_MOVEMENTS
    return is_doubtful.repeat(n_by_day) | by_hour.repeat(n_by_hour)


def _means(values: list[Floats], opens: Bools) -> tuple[Floats, Ints]:
    """Each period's mean of each row, the last one as a log; and its count."""
    first = indices_of(opens)
    n = np.diff(first, append=len(opens))
    means = np.array([np.add.reduceat(row, first, dtype=np.float64) for row in values]) / n
    means[-1] = np.log(means[-1])
    return means, n


def _looks_distracted(change: Floats, n: int | Ints) -> Bools:
    pace, strokes, habit, shape = change
    least_shape_loss = np.maximum(_CHANCE_SHAPE_LOSS / np.sqrt(n), _LEAST_SHAPE_LOSS)
    slower = (pace > _LEAST_SLOWING) & (pace - strokes > _LEAST_SLOWING)
    distracted: Bools = slower & (habit < _NEW_HABIT) & (shape < -least_shape_loss)
    return distracted

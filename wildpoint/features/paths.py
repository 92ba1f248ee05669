"""Many movements of unequal length in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from wildpoint.arrays import Floats, Ints, offsets, steps_within
from wildpoint.errors import WildpointError
from wildpoint.recordings.times import HOUR_MS


@dataclass(slots=True)
class Paths:
    """Movement i is samples `bounds[i]:bounds[i + 1]`. Each takes time and gets somewhere."""

    t_ms: Floats
    x: Floats
    y: Floats
    bounds: Ints
    first: Ints = field(init=False)
    last: Ints = field(init=False)
    lengths: Ints = field(init=False)

    def __post_init__(self) -> None:
        self.first, stop = self.bounds[:-1], self.bounds[1:]
        self.last, self.lengths = stop - 1, stop - self.first

    @classmethod
    def from_arrays(cls, movements: Sequence[ArrayLike]) -> Self:
        """Check and join movements that each have a row of t_ms, x and y per sample."""
        arrays = [np.asarray(movement, np.float64) for movement in movements]
        _refuse([a.ndim != 2 or a.shape[1] != 3 for a in arrays], "is not rows of t_ms, x and y")
        lengths = np.array([len(a) for a in arrays], np.int64)
        _refuse(lengths < 2, "has fewer than two samples")
        columns = np.concatenate([np.empty((0, 3)), *arrays]).T.copy()
        paths = cls(columns[0], columns[1], columns[2], offsets(lengths))
        first = paths.first
        finite = np.logical_and.reduceat(np.isfinite(columns).all(axis=0), first)
        _refuse(~finite, "holds a value that is not a finite number")
        _refuse(np.logical_or.reduceat(paths.steps_ms() < 0, first), "has times that run backwards")
        _refuse(paths.mt_ms() == 0, "takes no time")
        _refuse(paths.mt_ms() > HOUR_MS, "takes over an hour (are its times in ms?)")
        _refuse(paths.distance_px() <= 1, "ends within a pixel of where it starts")
        return paths

    @classmethod
    def concatenate(cls, parts: Sequence["Paths"]) -> Self:
        return cls(
            np.concatenate([part.t_ms for part in parts]),
            np.concatenate([part.x for part in parts]),
            np.concatenate([part.y for part in parts]),
            offsets(np.concatenate([part.lengths for part in parts])),
        )

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, movements: slice) -> "Paths":
        bounds = self.bounds[movements.start : movements.stop + 1]
        samples = slice(bounds[0], bounds[-1])
        return Paths(self.t_ms[samples], self.x[samples], self.y[samples], bounds - bounds[0])

    def owner(self) -> Ints:
        """The movement of each sample."""
        return np.arange(len(self)).repeat(self.lengths)

    def change(self, values: Floats) -> Floats:
        """Each movement's last value less its first."""
        return values[self.last] - values[self.first]

    def mt_ms(self) -> Floats:
        return self.change(self.t_ms)

    def distance_px(self) -> Floats:
        return np.hypot(self.change(self.x), self.change(self.y))

    def steps_ms(self) -> Floats:
        """Time since the previous sample, 0 at the start of a movement."""
        return steps_within(self.t_ms, self.first)


def _refuse(bad: ArrayLike, problem: str) -> None:
    for index in np.flatnonzero(bad)[:1]:
        raise WildpointError(f"Movement {index} {problem}. Correct it or leave it out.")

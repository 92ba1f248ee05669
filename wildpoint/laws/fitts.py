"""Fitts' law in Shannon's form: MT = a + b log2(A / W + 1)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wildpoint.arrays import Bools, Floats, Ints


class Lines(NamedTuple):
    """One entry per group. The line is NaN unless the group's IDs differ."""

    a_ms: Floats
    b_ms: Floats  # per bit
    r: Floats
    n: Ints

    def rise_clearly(self) -> Bools:
        """Mark the slopes that are two standard errors above zero. Only those give a usable IP."""
        return (self.r > 0) & (self.r**2 * (self.n - 2) > 4 * (1 - self.r**2))


def index_of_difficulty_bits(distance: ArrayLike, width: ArrayLike) -> Floats:
    bits: Floats = np.log2(np.divide(distance, width) + 1)
    return bits


def lines_by_group(id_bits: Floats, mt_ms: Floats, group: Ints, n_groups: int) -> Lines:
    """The least-squares line of each group of movements."""
    n = np.bincount(group, minlength=n_groups)

    def mean(values: Floats) -> Floats:
        return np.bincount(group, values, n_groups) / np.where(n, n, np.nan)

    mean_bits, mean_ms = mean(id_bits), mean(mt_ms)
    bits, ms = id_bits - mean_bits[group], mt_ms - mean_ms[group]
    sd_bits, sd_ms = np.sqrt(mean(bits * bits)), np.sqrt(mean(ms * ms))
    b_ms = mean(bits * ms) / np.where(sd_bits > 1e-9, sd_bits**2, np.nan)
    r = np.clip(b_ms * sd_bits / np.where(sd_ms > 0, sd_ms, np.nan), -1, 1)
    return Lines(mean_ms - b_ms * mean_bits, b_ms, r, n)


def fitts_line(id_bits: Floats, mt_ms: Floats) -> tuple[float, float]:
    """Least-squares a in ms and b in ms per bit; NaN unless the IDs differ."""
    lines = lines_by_group(id_bits, mt_ms, np.zeros(len(id_bits), np.int64), 1)
    return float(lines.a_ms[0]), float(lines.b_ms[0])

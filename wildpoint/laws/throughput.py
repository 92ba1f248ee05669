"""ISO 9241-9's effective measures, as MacKenzie's GoFitts computes them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wildpoint.laws.fitts import index_of_difficulty_bits

MIN_TRIALS = 3
_SD_TO_WIDTH = 4.133  # the width that holds 96% of normally scattered clicks


class Effective(NamedTuple):
    ae_px: float
    we_px: float
    ide_bits: float
    mt_ms: float
    throughput_bits_per_s: float


def effective_measures(
    origins: ArrayLike,
    targets: ArrayLike,
    clicks: ArrayLike,
    mt_ms: ArrayLike,
    follows: ArrayLike = True,
) -> Effective:
    """The measures of one sequence, from all of its trials, misses included.

    The first three arguments have a row of x and y per trial: the centre of the target before,
    that of the trial's own, and the click. A trial that `follows` the one before it began at that
    one's click, whose overshoot adds to its amplitude. The older FittsTaskTwo never adds it.
    What needs a scatter is NaN with fewer than `MIN_TRIALS` trials, or with no scatter at all.
    """
    axes, errors = np.subtract(targets, origins), np.subtract(clicks, targets)
    distance_px = np.hypot(*axes.T)
    overshoot_px = (errors * axes).sum(axis=1) / distance_px
    carried_px = np.append(0, overshoot_px[:-1]) * np.asarray(follows)
    ae_px = float(np.mean(distance_px + overshoot_px + carried_px))
    mean_ms = float(np.mean(np.asarray(mt_ms, np.float64)))
    enough = len(axes) >= MIN_TRIALS
    we_px = _SD_TO_WIDTH * float(np.std(overshoot_px, ddof=1)) if enough else math.nan
    if not (we_px > 1e-9 and ae_px > 0 and mean_ms > 0):
        return Effective(ae_px, we_px, math.nan, mean_ms, math.nan)
    ide_bits = float(index_of_difficulty_bits(ae_px, we_px))
    return Effective(ae_px, we_px, ide_bits, mean_ms, 1000 * ide_bits / mean_ms)

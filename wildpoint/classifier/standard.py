"""The standard time: what a movement would have taken had it been the reference movement.

The reference movement is 300 px to a target of 24 px. A movement's *difficulty* is the log of how
many times as long as that one it takes for most people, by Fitts' law with an intercept. It has a
part for the distance and, where that is known, a part for the target's size. A person's
*steepness* in each part says how much more or less than others they are slowed by it:

    log standard time = log movement time - sum(steepness * difficulty)
"""

import numpy as np

from wildpoint.arrays import Floats, Ints, indices_of, run_starts
from wildpoint.laws.fitts import index_of_difficulty_bits

REFERENCE_DISTANCE_PX, REFERENCE_TARGET_PX = 300.0, 24.0

# Fitts' a over b. Without sizes it is larger, because short movements tend to go to small things.
_INTERCEPT_BITS, _INTERCEPT_BITS_NO_TARGET = 0.9, 1.5
_SIZE_EXPONENT = 0.04  # a small target costs slightly more than a long distance of the same ID
_QUANTILE = 0.25  # the line follows quick movements, since distraction only adds time
_ROUNDS = 6
_LEAST_RESIDUAL = 0.1  # of log time; keeps the weights finite
# The prior for the steepness in distance and in size is centred on 1, and is as strong as some 200
# everyday movements. People differ more in size, and whoever is high in one tends to be in both.
_PRIOR_COVARIANCE = np.array([[1.0, 1.2], [1.2, 4.0]]) / 20
_MEMORY_MOVEMENTS = 3000
_STEEPNESS_RANGE = (0.0, 2.0)


def difficulty_with_target(distance_px: Floats, target_px: Floats) -> Floats:
    """A row for the distance's part of the difficulty, and one for the size's."""
    by_distance = _log_ratio(distance_px, np.asarray(REFERENCE_TARGET_PX), _INTERCEPT_BITS)
    by_size = _log_ratio(distance_px, target_px, _INTERCEPT_BITS) - by_distance
    return np.array(
        [by_distance, by_size + _SIZE_EXPONENT * np.log(REFERENCE_TARGET_PX / target_px)]
    )


def difficulty_no_target(distance_px: Floats) -> Floats:
    """The difficulty by distance alone, as one row."""
    return _log_ratio(distance_px, np.asarray(REFERENCE_TARGET_PX), _INTERCEPT_BITS_NO_TARGET)[None]


def _log_ratio(distance_px: Floats, target_px: Floats, intercept_bits: float) -> Floats:
    id_bits = index_of_difficulty_bits(distance_px, target_px)
    reference_bits = np.log2(REFERENCE_DISTANCE_PX / REFERENCE_TARGET_PX + 1)
    ratio: Floats = np.log((intercept_bits + id_bits) / (intercept_bits + reference_bits))
    return ratio


def steepness_of(log_ms: Floats, difficulty: Floats, trust: Floats, day: Ints) -> Floats:
    """One person's steepness in each row of `difficulty`, at each movement in time order.

    These are the slopes of a quantile regression with an intercept for each day. A day's slopes
    come from that day and the days just before it. Each movement counts by its `trust`.
    """
    opens = run_starts(day)
    first, number = indices_of(opens), opens.cumsum() - 1
    oldest = number[np.maximum(first - _MEMORY_MOVEMENTS, 0)]
    n_by_day = np.diff(first, append=len(day))

    def daily(values: Floats) -> Floats:
        return np.add.reduceat(values, first)

    def recent(values: Floats) -> Floats:
        """Sum over each day and its recent past."""
        sums = daily(values)
        totals = sums.cumsum()
        since_oldest: Floats = totals - totals[oldest] + sums[oldest]
        return since_oldest

    weights = trust
    prior = np.linalg.inv(_PRIOR_COVARIANCE[: len(difficulty), : len(difficulty)])
    towards_one = prior.sum(axis=1, keepdims=True)
    for _ in range(_ROUNDS):  # iteratively reweighted least squares
        *xs, residuals = (
            values - (daily(weights * values) / daily(weights)).repeat(n_by_day)
            for values in (*difficulty, log_ms)
        )
        sums = [[recent(weights * x * other) for other in (*xs, residuals)] for x in xs]
        products = np.moveaxis(np.array(sums), -1, 0)  # a matrix for each day
        slopes = np.linalg.solve(products[..., :-1] + prior, products[..., -1:] + towards_one)
        by_day = np.clip(slopes[..., 0].T, *_STEEPNESS_RANGE)
        for slope, x in zip(by_day, xs, strict=True):
            residuals -= slope.repeat(n_by_day) * x
        sides = np.where(residuals > 0, _QUANTILE, 1 - _QUANTILE)
        weights = trust * sides / np.maximum(np.abs(residuals), _LEAST_RESIDUAL)
    steepness: Floats = by_day.repeat(n_by_day, axis=1)
    return steepness

"""Keeping a classifier from learning which logger made a movement, in place of how it was aimed.

A browser's paths differ a little from the agent's, and from another browser's. If one logger gave
more of the task movements, those differences would pass for signs of a deliberate movement.
"""

import numpy as np
import pandas as pd

from wildpoint.arrays import Bools, Ints
from wildpoint.classifier.training import TooLittleData

_DEGRADED = -1


def logger_groups(movements: pd.DataFrame) -> Ints:
    """Return 0 for each movement that no browser recorded, and else a number for its browser.

    The task page and the extension record alike, so they share their browser's number.
    """
    browser = movements["browser"].to_numpy(np.int64)
    return np.where((browser > 0) & movements["coarse"], _DEGRADED, browser)


def without_logger_bias(rows: pd.DataFrame, inputs: pd.DataFrame) -> Bools:
    """Choose examples so that each logger has the same share of task movements.

    Only those with all `inputs` count. A logger with one context alone is left out, and so are
    degraded movements.
    """
    logger, is_task = rows["logger"].to_numpy(), (rows["context"] == "task").to_numpy()
    counted = inputs.notna().all(axis=1).to_numpy() & (logger != _DEGRADED)
    groups = [
        [np.flatnonzero(counted & (logger == one) & side) for side in (is_task, ~is_task)]
        for one in np.unique(logger[counted])
    ]
    if len(groups) < 2:
        return np.asarray(counted)
    groups = [sides for sides in groups if all(map(len, sides))]
    if not groups:
        raise TooLittleData(
            "no logger has both task and natural movements, so a model would only learn to tell "
            "the loggers apart. Pair the web task with the extension or a running agent"
        )
    counts = np.array([[len(own) for own in sides] for sides in groups])
    # Each logger's own share is tried, and the one that leaves most to learn from is taken.
    options = [np.round((counts / own).min(axis=1)[:, None] * own) for own in counts]
    best = max(options, key=lambda option: option.sum(axis=0).prod() / option.sum())
    kept = np.zeros(len(rows), np.bool_)
    for sides, sizes in zip(groups, best.astype(np.int64), strict=True):
        for own, n in zip(sides, sizes, strict=True):
            kept[own[np.arange(n) * len(own) // max(n, 1)]] = True
    return kept

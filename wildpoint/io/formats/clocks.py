"""Mending times that step back in another tool's log."""

import numpy as np

from wildpoint.arrays import Floats, Ints
from wildpoint.io.tables.cells import Table
from wildpoint.io.tables.sources import InputFile

JITTER_MS = 100.0  # events from two queues can be stamped this far out of order
_MAX_RESET_SHARE = 0.02


def mend_clock(source: InputFile, table: Table, t_ms: Floats) -> tuple[Floats, Ints]:
    """Return times that never fall, and each row's session number. A clock's reset begins one."""
    steps_ms = np.diff(t_ms, prepend=t_ms[:1])
    resets = np.flatnonzero(steps_ms < -JITTER_MS)
    parts = [np.maximum.accumulate(part) for part in np.split(t_ms, resets)]
    mended = np.concatenate(parts)
    astray = np.flatnonzero(mended - t_ms > JITTER_MS)
    if len(astray) or len(resets) > 1 + _MAX_RESET_SHARE * len(t_ms):
        problem = "the time keeps running backwards. Put the rows in the order they were logged."
        table.fail(int(np.append(resets, astray).min()), problem)
    if len(resets):
        source.remarks.append(f"{len(resets):,} resets of the clock each began a new session")
    remark_on_jitter(source, int((mended != t_ms).sum()))
    return mended, np.cumsum(steps_ms < -JITTER_MS)


def remark_on_jitter(source: InputFile, n_mended: int) -> None:
    if n_mended:
        source.remarks.append(f"{n_mended:,} times slightly out of order took their neighbour's")

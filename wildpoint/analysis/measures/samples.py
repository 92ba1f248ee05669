"""The samples of each movement's path, for plotting and clustering."""

from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wildpoint.analysis.extract.extraction import labelled_paths
from wildpoint.analysis.extract.identifiers import movement_ids
from wildpoint.arrays import offsets
from wildpoint.errors import WildpointError
from wildpoint.features.filters import STEP_MS
from wildpoint.features.paths import Paths
from wildpoint.features.profiles import profiles_of
from wildpoint.io.scope import Data, Day, Participants, Scope

_MOST_STEPS = 10_000


def paths(
    db: Data = None,
    *,
    aligned: bool = False,
    n_steps: int | None = None,
    participant: Participants = None,
    start: Day = None,
    end: Day = None,
    timezone: str = "UTC",
) -> pd.DataFrame:
    """Return the pointer's samples in each movement, from its first move to its press.

    Parameters
    ----------
    db, participant, start, end, timezone
        What to read, as in `movements`.
    aligned
        Turn and scale each path so that it starts at (0, 0) and its press is at (1, 0). The
        columns `along` and `across` then replace `x` and `y`, which are in logical pixels.
    n_steps
        Give each movement this many samples, evenly spaced in time, in place of the recorded ones.

    Returns
    -------
    A row per sample: `movement_id`, `participant`, `step` (from 0), `t_ms` and the position.

    Examples
    --------
    >>> samples = wildpoint.paths("study.db", aligned=True, n_steps=21)
    >>> shapes = samples.pivot(index="movement_id", columns="step", values=["along", "across"])
    """
    if n_steps is not None and not (isinstance(n_steps, Integral) and 2 <= n_steps <= _MOST_STEPS):
        raise WildpointError(f"n_steps is {n_steps!r}. Use a whole number, 2 to {_MOST_STEPS:,}.")
    scope = Scope(db, participant=participant, start=start, end=end, timezone=timezone)
    tables = []
    with scope.open() as store:
        for labels, recorded in labelled_paths(store, scope.participants):
            own = recorded if n_steps is None else _evenly_timed(recorded, n_steps)
            tables.append(_table(labels, own, aligned)[scope.covers(labels)[own.owner()]])
    return pd.concat(tables, ignore_index=True)


def _table(labels: pd.DataFrame, samples: Paths, aligned: bool) -> pd.DataFrame:
    owner = samples.owner()
    position = {"x": samples.x, "y": samples.y}
    if aligned:
        start, to_press = _task_axes(samples)
        turned = (samples.x + 1j * samples.y - start[owner]) / to_press[owner]
        position = {"along": turned.real, "across": turned.imag}
    columns = {
        "movement_id": movement_ids(labels["session_digest"], labels["end_ms"]).take(owner),
        "participant": labels["participant"].array.take(owner),
        "step": np.arange(len(owner)) - samples.first[owner],
        "t_ms": samples.t_ms,
    }
    return pd.DataFrame(columns | position)


def _task_axes(samples: Paths) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
    """Return each movement's start, and the step from there to its press, as x + iy."""
    points = (samples.x + 1j * samples.y).astype(np.complex128)
    return points[samples.first], points[samples.last] - points[samples.first]


def _evenly_timed(samples: Paths, n_steps: int) -> Paths:
    """Interpolate the 100 Hz signal that the features use, in which a pause stays a pause."""
    if not len(samples):
        return samples
    profiles, share = profiles_of(samples), np.linspace(0, 1, n_steps)[:, None]
    elapsed_ms = share * profiles.mt_ms
    ticks = profiles.bounds[:-1] + elapsed_ms / STEP_MS
    ticks[-1] = profiles.bounds[1:] - 1  # the press itself
    on_axis = profiles.along + 1j * profiles.across
    on_axis = np.interp(ticks, np.arange(len(on_axis)), on_axis)
    start, to_press = _task_axes(samples)
    points = (start + on_axis * to_press / profiles.distance_px).T.ravel()
    t_ms = (samples.t_ms[samples.first] + elapsed_ms).T.ravel()
    return Paths(t_ms, points.real, points.imag, offsets(np.full(len(samples), n_steps)))

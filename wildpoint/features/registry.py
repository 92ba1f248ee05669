"""The registry of measures, from which the tables, the dictionary and the report take columns."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from wildpoint.arrays import Floats
from wildpoint.errors import WildpointError
from wildpoint.features.clinical import CLINICAL
from wildpoint.features.measure import Batch, Measure
from wildpoint.features.paper import PAPER
from wildpoint.features.shape import SHAPE
from wildpoint.features.symptoms import SYMPTOMS

_time = partial(Measure, worse="higher", summary="geometric mean", has_interval=True)
BUILT_IN = (
    Measure("mt_ms", "ms", "Movement time, from the first move to the press", summary="mean"),
    Measure("distance_px", "px", "From the start to the press. All lengths are in logical pixels"),
    Measure("target_px", "px", "The smaller side of the target's box; empty if unknown"),
    Measure("id_bits", "bit", "Index of difficulty, log2(distance_px / target_px + 1)"),
    _time(
        "standard_mt_ms",
        "ms",
        "Standard time: the movement time, converted to that of 300 px to a 24 px target",
        label="Standard time",
        needs_target=True,
    ),
    _time(
        "standard_mt_no_target_ms",
        "ms",
        "Standard time by distance alone: the movement time, converted to that of 300 px",
        label="Standard time, no target",
    ),
    *PAPER,
    *CLINICAL,
    *SHAPE,
    *SYMPTOMS,
    Measure("display_scale", "ratio", "Pixels of the log per logical pixel, at the press"),
    Measure("sample_ms", "ms", "Median interval between the movement's events"),
    Measure(
        "coarse", "true/false", "Too few samples for 7 Hz, or a browser lost some or blurred times"
    ),
)
USER_MEASURES: dict[str, Measure] = {}  # those that the user has registered in this process

# What summaries read besides the measures that they sum up.
_CONDITIONS = {"distance_px", "target_px", "id_bits", "speed_max_peak_rel", "coarse"}


def registered() -> dict[str, Measure]:
    """Return every measure by name."""
    return {one.name: one for one in BUILT_IN} | USER_MEASURES


def per_movement() -> list[str]:
    """Return the names of the measures that each movement has, in the order of `movements`."""
    return [one.name for one in registered().values() if one.over != "period"]


def profiled() -> list[Measure]:
    """Return the symptom profile: the figures of `measure` that no filter stands behind."""
    return [one for one in registered().values() if one.over != "deliberate"]


def summarised() -> list[Measure]:
    """Return the measures with a filtered and an unfiltered figure, those with intervals first."""
    chosen = (one for one in registered().values() if one.summary and one.over == "deliberate")
    return sorted(chosen, key=lambda one: not one.has_interval)


def columns_for_summaries() -> set[str]:
    """Return the columns of a movement that summaries read. Others take no memory."""
    return {one.name for one in registered().values() if one.summary} | _CONDITIONS


def for_each_path(name: str, function: Callable[[Floats], float], batch: Batch) -> Floats:
    """Call the function of the measure `name` with each movement's rows of t_ms, x and y."""
    paths = batch.paths
    samples = np.column_stack((paths.t_ms, paths.x, paths.y))
    try:
        values = np.array([float(function(samples[a:b])) for a, b in pairwise(paths.bounds)])
    except Exception as error:
        raise WildpointError(
            f"The measure {name!r} failed with {error!r}. Its function must take rows of t_ms, x "
            "and y, and return one number, or NaN where it has none."
        ) from error
    return np.where(np.isfinite(values), values, np.nan)

"""Measures that a user adds from a notebook or a script."""

from collections.abc import Callable
from functools import partial
from typing import get_args
from uuid import uuid4

from wildpoint.analysis.measures.dictionary import dictionary
from wildpoint.arrays import Floats
from wildpoint.errors import WildpointError
from wildpoint.features.measure import Direction, Measure, Summary
from wildpoint.features.registry import USER_MEASURES, for_each_path

_INTERNAL = {"session_id", "session_digest", "injected", "utc_offset_min", "in_task", "browser"}
_INTERNAL |= {"has_calendar", "box", "hit", "swing_px"}
_RESERVED_ENDS = ("_low", "_high", "_unfiltered", "_norm")


def register_measure(
    name: str,
    function: Callable[[Floats], float],
    *,
    unit: str = "",
    meaning: str = "",
    summary: Summary = "median",
    worse: Direction | None = None,
) -> None:
    """Add a measure to `movements`, `measure`, the dictionary and the report, in this process.

    Parameters
    ----------
    name
        The column's name. Registering it again replaces the measure.
    function
        Takes one movement as an array with rows of t_ms, x and y, in logical pixels. Returns a
        number, or NaN where it has none.
    unit, meaning
        What the dictionary says of it.
    summary
        How `measure` sums up a period's movements: "mean", "median" or "geometric mean".
    worse
        "higher" or "lower". If it is given, `changes` watches the measure.

    Examples
    --------
    >>> register_measure("height_px", lambda path: np.ptp(path[:, 2]), unit="px")
    """
    taken = {*dictionary("movements", "shared", "measures", "pooled")["column"], *_INTERNAL}
    if (
        not name.isidentifier()
        or name.endswith(_RESERVED_ENDS)
        or name in taken - USER_MEASURES.keys()
    ):
        raise WildpointError(f"{name!r} is taken, or is no column name. Use one such as my_px.")
    if not callable(function):
        raise WildpointError(f"The measure {name!r} needs a function of one movement.")
    if summary not in get_args(Summary):
        raise WildpointError(f"summary must be one of {', '.join(get_args(Summary))}.")
    if worse not in (None, *get_args(Direction)):
        raise WildpointError('worse must be "higher", "lower" or None.')
    compute = partial(for_each_path, name, function)
    # The function may call code or read files that the cache cannot see, so each registration
    # counts as a new version.
    meaning = meaning or "A measure of your own"
    USER_MEASURES[name] = Measure(name, unit, meaning, compute, summary, worse, version=uuid4().hex)


def unregister_measure(name: str) -> None:
    """Remove a measure that `register_measure` added.

    Examples
    --------
    >>> unregister_measure("height_px")
    """
    if USER_MEASURES.pop(name, None) is None:
        raise WildpointError(f"You have registered no measure {name!r}. Check the name.")

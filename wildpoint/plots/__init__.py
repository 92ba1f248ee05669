"""Figures like the report's, as functions that draw a result on a Matplotlib axis.

Each takes a table from another call and an optional `ax`, and returns the axis.

>>> from wildpoint import plots
>>> plots.people(wildpoint.measure("study.db").query("context == 'natural'"))
"""

from wildpoint.plots.laws import fitts, fitts_lines, mean_time
from wildpoint.plots.measures import (
    against_own_level,
    by_hour,
    dropped_over_days,
    over_days,
    people,
)
from wildpoint.plots.samples import heat_map, overlaid_paths, speeds

__all__ = [
    "against_own_level",
    "by_hour",
    "dropped_over_days",
    "fitts",
    "fitts_lines",
    "heat_map",
    "mean_time",
    "over_days",
    "overlaid_paths",
    "people",
    "speeds",
]

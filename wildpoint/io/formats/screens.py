"""Which columns hold the paths of a table that has a row per trial, and how its tool wrote them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wildpoint.io.options import Options
from wildpoint.io.tables.headers import HeaderRow, key_of
from wildpoint.io.tables.sources import InputFile

MOUSETRAP, PSYCHOPY, JSPSYCH, NAMED = "mousetrap", "PsychoPy", "jsPsych", "lists in cells"
_IN_LISTS = ("t_ms", "x", "y", "event", "pressed", "response")
_PSYCHOPY_ENDS = {
    "x": "x",
    "y": "y",
    "pressed": "leftbutton",
    "t_ms": "time",
    "right": "rightbutton",
    "middle": "midbutton",
}


class TrackedScreen(NamedTuple):
    """One tracked part of each trial: a mousetrap item, or a PsychoPy mouse component."""

    tool: str
    name: str
    columns: dict[str, str]  # the file's key for each of our names

    @property
    def lead(self) -> str:
        """The column that shows whether a row has samples."""
        return self.columns.get("x") or self.columns["samples"]


def find_screens(source: InputFile, options: Options) -> list[TrackedScreen]:
    """The screens of a known tool or, if --column names other columns, a screen of those."""
    found = next(filter(None, (list(_known(row)) for row in source.first_rows)), [])
    named = {ours: key_of(name) for ours, name in options.columns.items() if ours in _IN_LISTS}
    if any(is_chosen(screen, options) for screen in found):
        return [
            screen._replace(columns=screen.columns | named)
            if is_chosen(screen, options)
            else screen
            for screen in found
        ]
    columns = {ours: ours for ours in ("t_ms", "x", "y")} | named
    return [TrackedScreen(NAMED, "", columns)] if source.has_columns(*columns.values()) else []


def is_chosen(screen: TrackedScreen, options: Options) -> bool:
    """Whether --column names this screen's path, or names none."""
    return all(
        screen.columns.get(ours) == key_of(options.columns[ours])
        for ours in {"t_ms", "x", "y"}.intersection(options.columns)
    )


def _known(row: HeaderRow) -> Iterator[TrackedScreen]:
    keys = set(row.keys)
    for key in dict.fromkeys(row.keys):
        if key.startswith("timestamps"):
            end = key.removeprefix("timestamps")
            columns = {"t_ms": key, "x": f"xpos{end}", "y": f"ypos{end}"}
            if keys.issuperset(columns.values()):
                response = {"response": f"response{end}"} if f"response{end}" in keys else {}
                yield TrackedScreen(MOUSETRAP, end.strip("_"), columns | response)
        elif found := re.fullmatch(r"(.+)_left_?button", key):
            name = found[1]
            usual = {ours: row.key_for([f"{name}_{end}"]) for ours, end in _PSYCHOPY_ENDS.items()}
            columns = {ours: own for ours, own in usual.items() if own in keys}
            if {"x", "y"} <= set(columns):
                yield TrackedScreen(PSYCHOPY, name, columns)
        elif key == "mouse_tracking_data":
            yield TrackedScreen(JSPSYCH, "", {"samples": key})

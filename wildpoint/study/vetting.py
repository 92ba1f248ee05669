"""The only forms of labels, notes and events that a study takes.

The client sends what these functions return, and the server refuses anything that they would
change. So one rule serves both, and nothing is sent that the consent does not describe.
"""

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np

from wildpoint.recordings import task_notes
from wildpoint.recordings.events import BUTTONS, Events, Note, with_standard_buttons
from wildpoint.recordings.validation import (
    CALENDAR_FROM_MS,
    MAX_PX,
    check_note,
    impossible_positions,
    impossible_times,
)
from wildpoint.study.protocol import bounded, count, moment, of_type

MAX_NOTE_BYTES = 1 << 16
_LEAST_PX = 1e-3
_MAX_LABEL = 200
_MAX_DEPTH = 5
# A closed list, since one session can hold no more than 256 names.
_BUTTON = re.compile(r"button[0-9]{1,2}|x1|x2|back|forward|other")
_KEYS = {
    "target": {"box", "role", "reason", "nth", "press"},
    "gap": {"reason", "by_study"},
    "setup": {
        *("monitors", "pointer", "utc_offset_min", "clock_offset_ms", "platform", "version"),
        *("simulated", "scale", "logger", "browser", "clock_step_ms", "consent_version"),
    },
    "task": {*task_notes.Plan._fields, *task_notes.Span._fields} - {"start_ms", "end_ms"},
    "trial": set(task_notes.Trial._fields) - {"start_ms", "end_ms"},
}


def plain_label(text: str) -> str:
    """Return the text made harmless as a formula, markup, escape code or plot label."""
    safe = "".join(c if c.isprintable() and c not in "<>$\\" else "_" for c in text[:_MAX_LABEL])
    return f"_{safe}"[:_MAX_LABEL] if safe.lstrip().startswith(tuple("=+-@")) else safe


def plain_note(note: Note) -> Note:
    """Return the note with only its known fields. Raises ValueError if it is unsound."""
    if of_type(note.kind, str) not in _KEYS:
        raise ValueError("a note is of an unknown kind")
    known = {k: v for k, v in of_type(note.body, dict).items() if k in _KEYS[note.kind]}
    note = Note(moment(note.start_ms), moment(note.end_ms), note.kind, _plain(known, _MAX_DEPTH))
    check_note(note)
    if note.end_ms < note.start_ms:
        raise ValueError("a note ends before it starts")
    if note.kind in ("target", "gap"):
        _check_target_or_gap(note.body)
        return note
    if len(json.dumps(note.body)) > MAX_NOTE_BYTES:
        raise ValueError("a note is too long")
    if note.kind == "setup":
        of_type(note.body.get("simulated", False), bool)
    elif isinstance(record := task_notes.from_note(note), task_notes.Trial):
        for name in ("x", "y", "click_x", "click_y", "amplitude_px", "width_px", "end_width_px"):
            bounded(getattr(record, name), -MAX_PX, MAX_PX)
    return note


def _plain(value: Any, depth: int) -> Any:
    if depth < 0:
        raise ValueError("a note is nested too deeply")
    if isinstance(value, dict):
        return {plain_label(key): _plain(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, depth - 1) for item in value]
    if isinstance(value, str):
        return plain_label(value)
    if not (value is None or isinstance(value, bool)):
        bounded(value, -1e15, 1e15)
    return value


def _check_target_or_gap(body: dict[str, Any]) -> None:
    for key in ("role", "reason"):
        of_type(body.get(key, ""), str)
    of_type(body.get("by_study", False), bool)
    count(body.get("nth", 0))
    left, top, width, height = of_type(body.get("box", [0] * 4), list)
    for px, least in ((left, -MAX_PX), (top, -MAX_PX), (width, _LEAST_PX), (height, _LEAST_PX)):
        if not (px is None or (px == 0 and px is not False)):
            bounded(px, least, MAX_PX)


def plain_events(events: Events, has_calendar: bool) -> Events:
    """Return the events with only known names of buttons. Raises ValueError if unsound."""
    t_ms = events.t_ms
    if impossible_times(t_ms).any() or (has_calendar and (t_ms < CALENDAR_FROM_MS).any()):
        raise ValueError("a time is missing or out of range")
    if (t_ms[1:] < t_ms[:-1]).any():
        raise ValueError("the time runs backwards")
    if impossible_positions(events.x).any() or impossible_positions(events.y).any():
        raise ValueError("a position is missing or beyond any screen")
    given = [
        name if name in BUTTONS or _BUTTON.fullmatch(name) else "other"
        for name in events.button_names
    ]
    names = with_standard_buttons(given)
    codes = np.array([names.index(name) for name in given], np.uint8)
    return replace(events, button=codes[events.button], button_names=names)

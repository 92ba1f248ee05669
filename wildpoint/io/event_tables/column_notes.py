"""The notes that an event table holds: in its notes, target and UTC offset columns."""

import io
import json
from collections.abc import Iterator, Mapping
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.csv

from wildpoint.arrays import Floats, latest_true, run_starts
from wildpoint.io.streams import LoggedSession
from wildpoint.io.study_tables import STUDY_NOTES, is_study_note
from wildpoint.io.tables.arrow import to_arrow
from wildpoint.recordings.events import Note
from wildpoint.recordings.store.database import NoteRow
from wildpoint.recordings.targets import boxes_at
from wildpoint.recordings.validation import check_note

_BATCH_NOTES = 1 << 12  # as Python objects, a long session's would take gigabytes
_strict_json = json.JSONEncoder(allow_nan=False).encode


def parse_notes(cell: str) -> list[Note] | None:
    """The notes in a cell, or None unless it is as `export` writes it."""
    try:
        notes = [Note(**fields) for fields in json.loads(cell)]
        _strict_json(notes)
        for note in notes:
            check_note(note)
        return notes if all(is_study_note(n) for n in notes if n.kind in STUDY_NOTES) else None
    except (ValueError, TypeError, AttributeError, RecursionError, OverflowError):
        return None


def without_noted(targets: Floats, notes: list[Note]) -> Floats:
    """Blank the boxes of `targets` that `notes` already has."""
    press_ms, boxes = targets[:, 0], targets[:, 1:]
    noted = ((boxes == boxes_at(press_ms, notes)) | np.isnan(boxes)).all(axis=1, keepdims=True)
    return np.column_stack([press_ms, np.where(noted, np.nan, boxes)])


def target_rows(targets: Mapping[int, Floats]) -> Iterator[NoteRow]:
    """Encode the note that `target_note` gives each press with a box, for sessions by their ids."""
    session = np.repeat(list(targets), [len(own) for own in targets.values()])
    presses = np.concatenate(list(targets.values()))
    nth = np.arange(len(session)) - latest_true(run_starts(session) | run_starts(presses[:, 0]))
    boxed = np.flatnonzero(~np.isnan(presses[:, 1:]).all(axis=1))
    for start in range(0, len(boxed), _BATCH_NOTES):
        rows = boxed[start : start + _BATCH_NOTES]
        bodies = [
            f'{{"box":[{box}],"nth":{n}}}' if n else f'{{"box":[{box}]}}'
            for box, n in zip(_as_json(presses[rows, 1:]), nth[rows].tolist(), strict=True)
        ]
        press_ms = presses[rows, 0].tolist()
        yield from zip(session[rows].tolist(), press_ms, press_ms, repeat("target"), bodies)


def all_notes(one: LoggedSession) -> Iterator[Note]:
    """Yield a session's notes, and then those of its target columns."""
    yield from one.notes
    for _, start_ms, end_ms, kind, body in target_rows({0: one.targets}):
        yield Note(start_ms, end_ms, kind, json.loads(body))


def _as_json(numbers: Floats) -> list[str]:
    """Spell each row as the items of a JSON list. Arrow does so far faster than `json`."""
    columns = {str(at): to_arrow(column + 0.0) for at, column in enumerate(numbers.T)}  # no -0
    text = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(columns), text, pyarrow.csv.WriteOptions(include_header=False))
    return text.getvalue().decode().replace("nan", "null").splitlines()


def gives_zone(note: Note) -> bool:
    return note.kind == "setup" and "utc_offset_min" in note.body


def zone_notes(t_ms: Floats, offset_min: Floats, before: list[Note]) -> list[Note]:
    """A note wherever the UTC offset changes, following on from the zone notes `before`."""
    known = np.flatnonzero(~np.isnan(offset_min))
    last_min = before[-1].body["utc_offset_min"] if before else np.inf
    changes = known[np.diff(offset_min[known], prepend=last_min) != 0]
    return [
        Note(at_ms, at_ms, "setup", {"utc_offset_min": int(minutes)})
        for at_ms, minutes in zip(t_ms[changes].tolist(), offset_min[changes], strict=True)
    ]

"""The values in the columns of an event table, checked."""

import numpy as np

from wildpoint.arrays import Floats, Ints
from wildpoint.errors import WildpointError
from wildpoint.io.event_tables.column_notes import parse_notes
from wildpoint.io.options import BOX_COLUMNS
from wildpoint.io.tables.cells import Table, recoded
from wildpoint.recordings.events import (
    BUTTONS,
    KINDS,
    MAX_BUTTONS,
    Events,
    Note,
    with_standard_buttons,
)
from wildpoint.recordings.validation import impossible_positions, impossible_times


def events_of(table: Table, buttons: tuple[str, ...]) -> Events:
    """Return the rows as checked events. Their button names begin with the known `buttons`."""
    t_ms, x, y = (table.numbers(name, required=True) for name in ("t_ms", "x", "y"))
    problem = ", too large for milliseconds. Give the unit with --time-unit."
    table.refuse(impossible_times(t_ms), "t_ms", problem)
    for name, pixels in (("x", x), ("y", y)):
        problem = ", beyond any screen. Give it in pixels."
        table.refuse(impossible_positions(pixels), name, problem)
    codes, texts = table.labels("button")
    texts = [text.lower() if text.lower() in BUTTONS else text for text in texts]
    names = with_standard_buttons([*buttons, *texts])
    if len(names) > MAX_BUTTONS:
        raise WildpointError(
            f"{table.path}: over {MAX_BUTTONS - 1} different buttons. Check the button column."
        )
    button = recoded(codes, [names.index(text) for text in texts])
    kind = table.choices("event", KINDS).astype(np.uint8)
    return Events(t_ms, x, y, kind, button.astype(np.uint8), table.flags("injected"), names)


def boxes_of(table: Table, rows: Ints) -> Floats:
    """The target boxes of `rows`. Those of other rows are checked too, but few rows have any."""
    filled = table.filled(BOX_COLUMNS).copy()
    filled[rows] = True
    table = table.only(filled, BOX_COLUMNS)
    boxes = np.column_stack([table.numbers(name) for name in BOX_COLUMNS])
    for name, sizes in zip(BOX_COLUMNS[2:], boxes[:, 2:].T, strict=True):
        table.refuse(sizes < 0, name, ". Leave the cell empty where the size is unknown.")
    return boxes[np.searchsorted(np.flatnonzero(filled), rows)]


def notes_of(table: Table, row: int, cell: str) -> list[Note]:
    notes = parse_notes(cell)
    if notes is None:
        table.fail(row, "notes is not as `wildpoint export` writes it. Empty or rename the column.")
    return notes

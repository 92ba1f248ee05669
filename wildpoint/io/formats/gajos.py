"""The raw logs of Gajos, Reinecke and Herrmann 2012, in the layout on the authors' site.

m,x,y,epoch_ms
code,target type,button,width,height,left,top,x,y,epoch_ms
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from wildpoint.arrays import Bools, Floats, Ints
from wildpoint.io.formats.clocks import mend_clock
from wildpoint.io.options import BOX_COLUMNS, Options
from wildpoint.io.tables.cells import Table
from wildpoint.io.tables.reading import joined
from wildpoint.io.tables.sources import InputFile
from wildpoint.recordings.events import CLICK, CONTEXTS, DOWN, KINDS, MOVE, UP

_CODES = {"m": MOVE} | {
    f"{context}-{letter}": kind
    for context in "se"
    for letter, kind in (("d", DOWN), ("u", UP), ("c", CLICK))
}
_FIELDS = ("button", "target_width", "target_height", "target_left", "target_top", "x", "y", "t_ms")
_BUTTONS = {"1": "left", "2": "right"}
_KINDS_NAMED = 8
_BATCH_ROWS = 1 << 16  # as Python objects, a long log would take gigabytes
_ECHO_MS = 100.0


def is_gajos(source: InputFile) -> bool:
    return _delimiter(source) is not None


def _delimiter(source: InputFile) -> str | None:
    for row in source.first_rows:
        cells = [cell.strip() for cell in row.cells if cell.strip()]
        if len(cells) >= 4 and cells[0].lower() in _CODES and cells[-1][0].isdigit():
            return row.delimiter
    return None


def read_gajos(source: InputFile, options: Options) -> pd.DataFrame:
    given = {theirs.strip().lower(): ours for theirs, ours in options.events.items()}
    kinds = _CODES | {code: KINDS.index(ours) for code, ours in given.items() if ours in KINDS}
    records = _read_records(source, kinds)
    codes = records.strings("code")
    kind = np.array([kinds[code] for code in codes])
    times, x, y = records.numbers("t_ms", required=True), records.numbers("x"), records.numbers("y")
    t_ms, part = mend_clock(source, records, times)
    in_task = np.array([code[0] == "e" for code in codes])
    boxes = np.column_stack([records.numbers(name) for name in BOX_COLUMNS])
    boxes[in_task, :2] -= boxes[in_task, 2:] / 2  # the task logs the target's centre
    boxes[~(boxes[:, 2:] > 0).all(axis=1)] = np.nan

    # Moves have no code of their own: they belong to the press that they lead to.
    buttons = np.flatnonzero(kind != MOVE)
    if len(buttons):
        following = np.searchsorted(buttons, np.arange(len(kind)))
        in_task = in_task[buttons[np.minimum(following, len(buttons) - 1)]]
    echoes = _fold_clicks(kind, t_ms, boxes, buttons)
    source.skipped["clicks repeating a down and an up"] += int(echoes.sum())
    stretch = part + np.cumsum(np.diff(in_task, prepend=in_task[0]))
    button, names = records.labels("button")
    columns = {
        "session": (stretch + 1).astype(str),
        "context": np.array(CONTEXTS, object)[in_task.astype(int)],
        "t_ms": t_ms,
        "event": [code if code in given else KINDS[kinds[code]] for code in codes],
        "x": x,
        "y": y,
        "button": np.array([_button(name) for name in names], object)[button],
        **dict(zip(BOX_COLUMNS, boxes.T, strict=True)),
    }
    return pd.DataFrame(columns, records.lines)[~echoes]


def _button(cell: str) -> str:
    """Name a button from its number, which a spreadsheet may have saved as 1.0 or 1,00E+00."""
    return _BUTTONS.get(re.sub(r"(?i)([.,]0+)?(e\+0+)?$", "", cell), cell)


def _read_records(source: InputFile, kinds: dict[str, int]) -> Table:
    """Read the records of known `kinds` as a table of their code and `_FIELDS`."""
    delimiter, parts = _delimiter(source) or ",", []
    records = _records(source, delimiter, kinds)
    while batch := list(islice(records, _BATCH_ROWS)):
        lines, *cells = zip(*batch, strict=True)
        columns = dict(zip(("code", *_FIELDS), cells, strict=True))
        parts.append(Table.from_text(source.path, lines, delimiter, columns))
    if not parts:
        source.fail("its records are all in a layout that is not documented. Convert them to CSV.")
    return joined(parts)


def _records(source: InputFile, delimiter: str, kinds: dict[str, int]) -> Iterator[tuple[Any, ...]]:
    """Yield each known record's line, code and `_FIELDS`, and count the others as skipped."""
    others = Counter[str]()
    for line, cells in source.rows(delimiter):
        code = cells[0].lower()
        if code not in kinds:
            others[code[:12]] += 1
        elif len(cells) != (4 if kinds[code] == MOVE else 10):
            source.skipped[f"{code!r} records in another layout"] += 1
        else:
            fields = [""] * 5 + cells[1:] if kinds[code] == MOVE else cells[2:]
            yield line, code, *["" if cell == "undefined" else cell for cell in fields]
    for rank, (code, n) in enumerate(others.most_common()):
        kind = f"the unknown kind {code!r}" if rank < _KINDS_NAMED else "further unknown kinds"
        source.skipped[f"records of {kind}"] += n


def _fold_clicks(kind: Ints, t_ms: Floats, boxes: Floats, buttons: Ints) -> Bools:
    """Find the clicks that a browser sends after down and up, and give the down their box.

    The segmenter ignores such a click as a press, but still starts the next movement after it,
    which would shorten one that began before the click was logged.
    """
    down, up, click = buttons[:-2], buttons[1:-1], buttons[2:]
    echoed = (kind[down] == DOWN) & (kind[up] == UP) & (kind[click] == CLICK)
    echoed &= t_ms[click] - t_ms[up] <= _ECHO_MS
    down, click = down[echoed], click[echoed]
    boxes[down] = np.where(np.isnan(boxes[down]), boxes[click], boxes[down])
    return np.isin(np.arange(len(kind)), click)

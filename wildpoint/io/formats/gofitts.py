"""The .sd3 traces of MacKenzie's GoFitts and FittsTaskTwo: rows of t, x and y for each trial."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wildpoint.arrays import Floats
from wildpoint.io.formats.trial_logs import LoggedTrial, trial_table
from wildpoint.io.options import Options
from wildpoint.io.tables.cells import Table
from wildpoint.io.tables.headers import HeaderRow
from wildpoint.io.tables.reading import find_columns
from wildpoint.io.tables.sources import InputFile

_NUMBERS = ("sequence", "a", "w", "trial", "from_x", "from_y", "to_x", "to_y")
_LABELS = ("app", "participant", "condition", "session", "block", "tasktype")
_AXES = ("t=", "x=", "y=")
_MARKER = "t_x_y"
_USE_ORIGINAL = "If the file is cut short or was edited, use the original."


def is_gofitts(source: InputFile) -> bool:
    return source.has_columns(*_NUMBERS, _MARKER)


def read_gofitts(source: InputFile, options: Options) -> pd.DataFrame:
    table, paths = _trials(source, source.header([*_NUMBERS, _MARKER]))
    numbers = zip(*(table.numbers(name, required=True).tolist() for name in _NUMBERS), strict=True)
    labels = zip(*(table.strings(name) for name in _LABELS), strict=True)
    # The older tool does not log the task type, but only bars always lie side by side.
    all_level = np.array_equal(table.numbers("from_y"), table.numbers("to_y"))
    trials, sequence, last_key, last_number = [], 0, None, 0.0
    for line, samples, values, texts in zip(table.lines, paths, numbers, labels, strict=True):
        logged_sequence, amplitude_px, width_px, number, from_x, from_y, to_x, to_y = values
        app, who, condition, session, block, task_type = texts
        key = texts, logged_sequence, amplitude_px, width_px
        sequence += key != last_key or number <= last_number
        last_key, last_number = key, number
        if not len(samples):
            source.skipped["trials with no samples"] += 1
            continue
        error_x, error_y = samples[-1, 1] - to_x, samples[-1, 2] - to_y
        is_bar = task_type.upper() == "1D" if task_type else all_level
        trials.append(
            LoggedTrial(
                int(line),
                who,
                "-".join(filter(None, (condition, session, block))) or "1",
                condition,
                sequence,
                amplitude_px,
                width_px,
                complex(from_x, from_y),
                complex(to_x, to_y),
                samples,
                hit=bool(np.hypot(error_x, 0 if is_bar else error_y) <= width_px / 2),
                carries=app.lower() == "fittstask",
            )
        )
    return trial_table(source, trials)


def _trials(source: InputFile, header: HeaderRow) -> tuple[Table, list[Floats]]:
    """The leading cells of each trial, and its samples."""
    keys = {name: name for name in (*_NUMBERS, *_LABELS, _MARKER)}
    found = find_columns(source, header, keys, [*_NUMBERS, _MARKER])
    marker = found.pop(_MARKER)
    heading = [cell.strip() for cell in header.cells[: marker + 1]]
    rows = [
        (line, cells)
        for line, cells in source.rows(header.delimiter)
        # Files that were joined repeat the title and the header.
        if line > header.line and cells not in (heading, ["TRACE DATA"])
    ]
    for at, (line, cells) in enumerate(rows):
        axis, first = _AXES[at % 3], rows[at - at % 3][1]
        if len(cells) <= marker or cells[marker].lower() != axis:
            source.fail(f"a trial's {axis} row should be here. {_USE_ORIGINAL}", line)
        if len(cells) != len(first) or cells[:marker] != first[:marker]:
            source.fail(f"this {axis} row does not match its t= row. {_USE_ORIGINAL}", line)
    if not rows:
        source.fail("holds no trials: the block was left before its first one ended.")
    if len(rows) % 3 or max(found.values()) > marker:
        source.fail(f"does not end with a whole trial. {_USE_ORIGINAL}")

    def table(lines: ArrayLike, **columns: list[str]) -> Table:
        return Table.from_text(source.path, lines, header.delimiter, columns)

    sizes = [len(cells) - marker - 1 for _, cells in rows[::3]]
    axes = []
    for at, name in enumerate("txy"):
        lines = np.repeat([line for line, _ in rows[at::3]], sizes)
        values = [cell for _, cells in rows[at::3] for cell in cells[marker + 1 :]]
        axes.append(table(lines, **{name: values}).numbers(name, required=True))
    leading = {name: [cells[at] for _, cells in rows[::3]] for name, at in found.items()}
    paths = np.split(np.column_stack(axes), np.cumsum(sizes)[:-1])
    return table([line for line, _ in rows[::3]], **leading), paths

"""The `client timestamp, button, state, x, y` logs of Balabit (seconds) and SapiMouse (ms)."""

import re

import numpy as np

from wildpoint.recordings.arrow import coded
from wildpoint.recordings.cells import Table
from wildpoint.recordings.events import DOWN, KINDS, MOVE, SCROLL, UP
from wildpoint.recordings.formats.clocks import mend_clock
from wildpoint.recordings.options import Options
from wildpoint.recordings.sources import Source
from wildpoint.recordings.tables import read_table
from wildpoint.recordings.times import in_ms

_COLUMNS = ("client_timestamp", "button", "state", "x", "y")
_STATES = {
    "move": MOVE,
    "drag": MOVE,
    "pressed": DOWN,
    "released": UP,
    "up": SCROLL,
    "down": SCROLL,
}
_OFF_SCREEN = 65535


def recognises(source: Source) -> bool:
    return source.has_columns(*_COLUMNS)


def read(source: Source, options: Options) -> Table:
    table = read_table(source, _COLUMNS, ["record_timestamp"])
    unit = options.time_unit or ("s" if "record_timestamp" in table else "ms")
    times, x, y = (table.numbers(name, required=True) for name in ("client_timestamp", "x", "y"))
    t_ms, part = mend_clock(source, table, in_ms(times, unit))
    kind = np.array(list(_STATES.values()))[table.choices("state", list(_STATES))]
    button, names = table.labels("button")
    is_wheel = np.array([name.lower() == "scroll" for name in names])[button]
    problem = ", which only the Scroll button has. Use Pressed or Released."
    table.refuse((kind == SCROLL) & ~is_wheel, "state", problem)
    kind[is_wheel] = SCROLL

    # Balabit logs every scroll at 0, 0. It happens where the pointer last was.
    off_screen = (x == _OFF_SCREEN) | (y == _OFF_SCREEN)
    placed = np.maximum.accumulate(np.where(off_screen | is_wheel, -1, np.arange(len(table))))
    source.skipped["rows off the screen (65535)"] += int(off_screen.sum())
    source.skipped["scrolls before any position"] += int(((placed < 0) & ~off_screen).sum())

    # Both data sets keep a folder for each person: user12/session_0123.
    folder = source.path.absolute().parent.name
    in_folder = re.fullmatch(r"(?i)user\d+", folder) and source.stem.lower().startswith("session")
    who, label = (folder, source.stem) if in_folder else ("", "1")
    sessions = [f"{label}.{number + 1}" if number else label for number in range(part[-1] + 1)]
    return Table.of(
        source.path,
        table.lines,
        participant=coded(0 * part, [who]),
        session=coded(part, sessions),
        t_ms=t_ms,
        event=coded(kind, KINDS),
        x=x[placed],
        y=y[placed],
        button=coded(
            np.where((kind == DOWN) | (kind == UP), button.astype(int), len(names)), [*names, ""]
        ),
    ).only(~off_screen & (placed >= 0))

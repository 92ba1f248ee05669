"""The `client timestamp, button, state, x, y` logs of Balabit, SapiMouse, DFL and Boğaziçi."""

import numpy as np
import pandas as pd

from wildpoint.io.event_tables.columns import read_log
from wildpoint.io.event_tables.meanings import meanings
from wildpoint.io.event_tables.units import time_unit
from wildpoint.io.formats.clocks import mend_clock
from wildpoint.io.options import Options
from wildpoint.io.tables.reading import joined
from wildpoint.io.tables.sources import InputFile
from wildpoint.io.tables.times import in_ms
from wildpoint.recordings.events import DOWN, SCROLL, UP

_COLUMNS = {"t_ms": "client_timestamp", "button": "button", "event": "state", "x": "x", "y": "y"}
_OFF_SCREEN = 65535


def is_state_log(source: InputFile) -> bool:
    return source.has_columns(*_COLUMNS.values())


def read_state_log(source: InputFile, options: Options) -> pd.DataFrame:
    names = {**_COLUMNS, **options.columns}
    table = joined(read_log(source, options, list(names), ["participant"], names))
    times, x, y = table.numbers("t_ms", required=True), table.numbers("x"), table.numbers("y")
    usual = "s" if source.has_columns("record_timestamp") else "ms"  # only Balabit has both clocks
    unit = time_unit(source, options, names["t_ms"], times, usual)
    t_ms, part = mend_clock(source, table, in_ms(times, unit))
    (button, buttons), (state, states) = table.labels("button"), table.labels("event")
    kind = meanings(table, options)
    # Balabit gives the wheel's direction as Up or Down.
    is_wheel = np.array([name.lower() == "scroll" for name in buttons])[button]
    is_scroll = (kind == SCROLL) | (is_wheel & np.isin(kind, (DOWN, UP)))
    off_screen = (x == _OFF_SCREEN) | (y == _OFF_SCREEN)
    source.skip("rows off the screen (65535)", off_screen)
    label = source.session
    sessions = [f"{label}.{number + 1}" if number else label for number in range(part[-1] + 1)]
    labels = {name: table.strings(name) for name in ("participant", "device") if name in table}
    columns = {
        "session": pd.Categorical.from_codes(part, pd.Index(sessions)),
        "t_ms": t_ms,
        "event": np.array([*states, "scroll"], object)[np.where(is_scroll, -1, state)],
        # A scroll's position is 0, 0 in Balabit and has x for y in DFL, so it is worked out later.
        "x": np.where(is_scroll, np.nan, x),
        "y": y,
        "button": np.array([*buttons, ""], object)[
            np.where(np.isin(kind, (DOWN, UP)) & ~is_scroll, button, -1)
        ],
    }
    return pd.DataFrame({**labels, **columns}, table.lines).iloc[np.flatnonzero(~off_screen)]

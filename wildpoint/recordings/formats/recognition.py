"""Telling the formats apart by their content."""

from collections.abc import Callable, Iterable

from wildpoint.recordings.cells import Table
from wildpoint.recordings.columns import event_cells, is_event_table
from wildpoint.recordings.formats import fittsstudy, gajos, gofitts, mousetrap, state_logs
from wildpoint.recordings.options import Options
from wildpoint.recordings.sources import Source

Format = tuple[str, Callable[[Source, Options], Iterable[Table]]]

EVENT_TABLE: Format = ("event table", event_cells)
_OTHERS = {
    "FittsStudy": fittsstudy,
    "GoFitts": gofitts,
    "state log": state_logs,
    "mousetrap": mousetrap,
    "Gajos 2012": gajos,
}


def recognise(source: Source, options: Options) -> Format | None:
    """The format's name, and a reader of its parts. Columns that the user named come first."""
    if is_event_table(source, options):
        return EVENT_TABLE
    name = next((name for name, module in _OTHERS.items() if module.recognises(source)), None)
    return None if name is None else (name, lambda *given: [_OTHERS[name].read(*given)])


def is_summary(source: Source) -> bool:
    """GoFitts' .sd1 and .sd2 files, which hold its results and no paths."""
    return source.has_columns("app", "participant", "a", "w", "ae", "mt_ms")

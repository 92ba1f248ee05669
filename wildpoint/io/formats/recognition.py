"""Telling the formats apart by their content."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from wildpoint.io.event_tables.columns import event_cells, is_event_table
from wildpoint.io.event_tables.meanings import with_our_events
from wildpoint.io.formats.list_cells import IS_LIST
from wildpoint.io.formats.screens import NAMED, find_screens
from wildpoint.io.options import Options
from wildpoint.io.tables.arrow import matches
from wildpoint.io.tables.cells import Table
from wildpoint.io.tables.headers import key_of
from wildpoint.io.tables.reading import read_parts
from wildpoint.io.tables.sources import InputFile

if TYPE_CHECKING:
    import pandas as pd

Format = tuple[str, Callable[[InputFile, Options], Iterable[Table]]]

EVENT_TABLE: Format = ("event table", event_cells)


def recognise(source: InputFile, options: Options) -> Format | None:
    """Return the format's name and a reader of its parts. Columns that the user named win."""
    if is_event_table(source, options) and not _holds_lists(source, options):
        return EVENT_TABLE
    # These load pandas, which an event table need not wait for.
    from wildpoint.io.formats import fittsstudy, gajos, gofitts, lists, state_logs

    screens = find_screens(source, options)
    if screens and (screens[0].tool != NAMED or _holds_lists(source, options)):
        return screens[0].tool, partial(_parts, lists.read_lists)
    for name, fits, read in (
        ("FittsStudy", fittsstudy.is_fittsstudy, fittsstudy.read_fittsstudy),
        ("GoFitts", gofitts.is_gofitts, gofitts.read_gofitts),
        ("state log", state_logs.is_state_log, state_logs.read_state_log),
        ("Gajos 2012", gajos.is_gajos, gajos.read_gajos),
    ):
        if fits(source):
            return name, partial(_parts, read)
    return None


def is_summary(source: InputFile) -> bool:
    """GoFitts' .sd1 and .sd2 files, which hold its results and no paths."""
    return source.has_columns("app", "participant", "a", "w", "ae", "mt_ms")


def _parts(
    read: "Callable[[InputFile, Options], pd.DataFrame]", source: InputFile, options: Options
) -> Iterable[Table]:
    frame = read(source, options)
    cells = pa.Table.from_pandas(frame, preserve_index=False)
    table = Table(source.path, cells, frame.index.to_numpy("int64"), "")
    return with_our_events([table], source, options)


def _holds_lists(source: InputFile, options: Options) -> bool:
    """Whether the cells of the x column are lists."""
    names = {ours: key_of(options.columns.get(ours, ours)) for ours in ("t_ms", "x", "y")}
    header = source.header(list(names.values()))
    at = header.place_of(names["x"])
    is_export = source.has_columns("injected", "notes")
    if source.is_parquet or at is None or is_export:
        return False
    for row in source.first_rows:  # most logs show a plain number at once
        is_below = row.line > header.line and row.delimiter == header.delimiter
        if is_below and len(row.cells) == len(header.cells):
            if re.fullmatch(r"\s*-?[\d.]+\s*", row.cells[at]):
                return False
            break
    probe = InputFile(source.path, source.encoding) if source.grid is None else source
    part = next(read_parts(probe, list(names), [], names, {}, short_rows=True))
    return bool(matches(part.text("x"), IS_LIST).any())

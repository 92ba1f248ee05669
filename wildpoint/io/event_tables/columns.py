"""Our own event table, and any other whose columns, events and time unit the user names."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from wildpoint.arrays import Bools, latest_true
from wildpoint.io.event_tables.meanings import meanings, with_our_events, with_positions
from wildpoint.io.event_tables.units import NO_PATHS, time_unit
from wildpoint.io.event_tables.values import notes_of
from wildpoint.io.options import BOX_COLUMNS, LABELS, OPTIONAL, Options
from wildpoint.io.people import PERSON_LABEL
from wildpoint.io.refusals import FileRefusal, paired_flags
from wildpoint.io.tables.arrow import coded
from wildpoint.io.tables.blocks import LABEL, NUMBER
from wildpoint.io.tables.cells import MISSING, Table
from wildpoint.io.tables.headers import key_of
from wildpoint.io.tables.reading import PARTICIPANT_NAMES, MissingColumns, joined, read_parts
from wildpoint.io.tables.sources import InputFile
from wildpoint.io.tables.times import holds_dates, in_ms, read_dates
from wildpoint.recordings.events import CLICK, DOWN, KINDS, MOVE, UP

_TYPES = {
    **dict.fromkeys((*LABELS, "event", "injected", "notes"), LABEL),
    **dict.fromkeys(("t_ms", "x", "y", *BOX_COLUMNS), NUMBER),
}
# Only for the command that a refusal suggests. Nothing is read by these.
_LIKELY = {
    "t_ms": r"time|stamp|^t$|^ts$|^t_|^ttraj|^start$",
    "x": r"^x|(_|mouse|pos|client|page|screen|cursor)x(_|$)",
    "y": r"^y|(_|mouse|pos|client|page|screen|cursor)y(_|$)",
    "event": r"^(event_?)?(type|name|action|state|kind)$",
    "pressed": r"pressed|^left|click|down",
}


def is_event_table(source: InputFile, options: Options) -> bool:
    names = (key_of(options.columns.get(name, name)) for name in options.required)
    return source.has_columns(*names)


def event_cells(source: InputFile, options: Options) -> Iterator[Table]:
    """The file's rows under our column names, in milliseconds and pixels, with our event names."""
    unit = None  # of the times, which the first part decides
    try:
        for table in with_our_events(_with_events(source, options), source, options):
            unit = unit or _unit(table, source, options)
            if options.unit_px:
                sizes = zip(("x", "y", *BOX_COLUMNS), options.unit_px * 3, strict=True)
                scaled = {name: table.numbers(name) * px for name, px in sizes if name in table}
                table = table.with_columns(**scaled)
            if unit == "date":
                yield _with_dates(table, source, options)
            else:
                yield table.with_columns(t_ms=in_ms(table.numbers("t_ms", required=True), unit))
    except MissingColumns as error:
        raise _asking_for_columns(error) from None


def _without_bare_notes(table: Table, source: InputFile) -> Table:
    """Set aside the rows in which `export` carries the notes of people who have no events."""
    if not all(name in table for name in ("participant", "event", "notes")):
        return table
    bare = table.blank("event") & table.filled(["notes"])
    if bare.any():  # a row with a time is an event that lacks its kind
        bare[bare] = [not text for text in table.only(bare).strings("t_ms")]
    if not bare.any():
        return table
    rows = table.only(bare)
    for row, (who, cell) in enumerate(
        zip(*map(rows.strings, ("participant", "notes")), strict=True)
    ):
        source.bare_notes.setdefault(who, []).extend(notes_of(rows, row, cell))
    return table.only(~bare)


def read_log(
    source: InputFile,
    options: Options,
    required: Sequence[str],
    optional: Sequence[str],
    names: Mapping[str, str],
    types: Mapping[str, pa.DataType] = _TYPES,
) -> Iterator[Table]:
    """Read a log in parts. Optional columns that `names` lacks are found by their usual names."""
    header = source.header([key_of(names.get(name, name)) for name in required])
    # In a log, `id` may as well number the rows or the targets, so it yields to the options.
    stated = bool(options.participant) or options.participant_folder is not None
    people = [name for name in PARTICIPANT_NAMES if name != "id" or not stated]
    usual = {n: header.key_for(people if n == "participant" else [n]) for n in optional}
    taken = set(map(key_of, names.values()))
    optional = [name for name in optional if name in names or usual[name] not in taken]
    parts = read_parts(source, required, optional, {**usual, **names}, types, short_rows=True)
    by_id = (
        "participant" not in names and "participant" in optional and usual["participant"] == "id"
    )
    return _judging_id(parts, source) if by_id else parts


def _judging_id(parts: Iterator[Table], source: InputFile) -> Iterator[Table]:
    """Take a column `id` for the participant only if it can hardly be anything else."""
    labels, last = set[str](), None
    n_rows, n_runs, is_measure = 0, 0, None
    for table in parts:
        codes, texts = table.labels("participant")
        if is_measure is None:
            is_measure = any(re.fullmatch(r"\d*[.,]\d*[1-9]\d*", text) for text in texts)
        if is_measure:
            source.remark("its id column holds fractions, so it does not name people")
            yield table.only(None, [n for n in table.cells.column_names if n != "participant"])
            continue
        n_runs += int(np.count_nonzero(np.diff(codes))) + (texts[codes[0]] != last)
        n_rows, last = n_rows + len(table), texts[codes[-1]]
        labels.update(texts)
        in_turn = len(labels) == n_runs and not any(re.fullmatch(r"[\d.,]+", t) for t in labels)
        are_people = in_turn or all(map(PERSON_LABEL.fullmatch, labels))
        if len(labels) > 1 and not (are_people and len(labels) <= n_rows / 2):
            source.fail(
                "its id column may number rows or people, or hold indexes of difficulty. For "
                "people, add --column participant=id. For one person's log, say whose it is.",
                flags=["--participant", "NAME"],
            )
        yield table


def _asking_for_columns(error: MissingColumns) -> FileRefusal:
    """Word a refusal that suggests --column options for the missing columns."""
    header = error.header

    def places(ours: str) -> list[int]:
        return [at for at, key in enumerate(header.keys) if re.search(_LIKELY.get(ours, "$."), key)]

    def likely(ours: str) -> str | None:
        """Guess the file's name for a column. Of several, take the one nearest to x."""
        x_at = min(places("x"), default=0)
        at = min(places(ours), key=lambda at: abs(at - x_at), default=None)
        return None if at is None else header.cells[at].strip()

    blank = "POSITION" if header.made_up else "NAME"
    columns = {ours: likely(ours) or blank for ours in error.missing}
    advice = "Name its columns with --column, by name or by position counted from 1."
    others = []
    if "event" in columns:
        advice += (
            " In place of event, pressed can name a button's state, or --click-at-end can end "
            "each session or list in a click."
        )
        if columns["event"] == "NAME":
            del columns["event"]
            pressed = likely("pressed")
            others = ["--column", f"pressed={pressed}"] if pressed else ["--click-at-end"]
    return FileRefusal(f"{error} {advice}", [*paired_flags("--column", columns), *others])


def _with_events(source: InputFile, options: Options) -> Iterator[Table]:
    """The file's parts, each with an event column: its own, or one that a button's state gives."""
    sampled = "pressed" in options.columns
    extra = ["event"] if sampled else ["pressed"] if "event" in options.required else []
    parts = read_log(source, options, options.required, [*OPTIONAL, *extra], options.columns)
    for part in parts:
        if not len(table := _without_bare_notes(part, source)):
            continue
        if "pressed" in table or "event" not in table:  # then rows depend on distant ones
            table = joined([table, *parts])
        paired = _with_paired_clicks(table, options)
        if paired is not None:
            source.remark("its clicks were read as downs and ups, by whether they are pressed")
            yield paired
        elif sampled or "event" not in table:
            if "event" in table:
                source.ignored.append("event")
            if len(table := with_positions(table, source)):
                yield _with_implied_kinds(table, source)
        else:
            if "pressed" in table:
                source.ignored.append("pressed")
            yield table


def _unit(table: Table, source: InputFile, options: Options) -> str:
    if holds_dates(table, "t_ms"):
        return "date"
    times = table.numbers("t_ms", required=True)
    try:
        return time_unit(source, options, source.used["t_ms"], times)
    except FileRefusal:
        if "move" not in table.strings("event"):  # then no unit would help
            source.fail(NO_PATHS)
        raise


def _with_dates(table: Table, source: InputFile, options: Options) -> Table:
    dates = read_dates(table, "t_ms", options.timezone)
    if dates.assumed_utc:
        source.remark("its times name no zone and were taken as UTC (see --timezone)")
    return table.with_columns(t_ms=dates.t_ms, utc_offset_min=dates.offset_min)


def _with_paired_clicks(table: Table, options: Options) -> Table | None:
    """Turn clicks into downs and ups by `pressed`, as pynput logs them. None for other logs."""
    if "event" not in table or "pressed" not in table:
        return None
    kind = meanings(table, options)
    if np.isin(kind, (DOWN, UP)).any():
        return None
    clicks = table.only(kind == CLICK)
    pressed = clicks.flags("pressed")
    if pressed.all() or not pressed.any():
        return None
    clicks.refuse(~_states_button(clicks), "pressed", " on a click. Put True or False there.")
    codes, texts = table.labels("event")
    codes = codes.astype(np.int32)
    codes[kind == CLICK] = len(texts) + ~pressed
    return table.with_columns(event=coded(codes, [*texts, "down", "up"]))


def _states_button(table: Table) -> Bools:
    codes, texts = table.labels("pressed")
    return np.array([text not in MISSING for text in texts])[codes]


def _with_implied_kinds(table: Table, source: InputFile) -> Table:
    """Add events: down and up where `pressed` changes, or else a click at each session's end."""
    order, first = table.session_order()
    kind = np.empty_like(order)
    if "pressed" in table:
        pressed, stated = table.flags("pressed")[order], _states_button(table)[order]
        if (stated & ~pressed).any():  # releases are spelled out, so a blank is no change
            pressed = pressed[latest_true(stated | first)]
        if _only_at_clicks(table, pressed):
            source.fail(NO_PATHS)
        change = np.diff(pressed.astype(np.int64), prepend=0) * ~first
        kind[order] = np.select([change > 0, change < 0], [DOWN, UP], MOVE)
    else:
        kind[order] = np.where(np.roll(first, -1), CLICK, MOVE)
    return table.with_columns(event=coded(kind, KINDS))


def _only_at_clicks(table: Table, pressed: Bools) -> bool:
    """Whether the button is always down, or mostly so in rows that jump about the screen."""
    if len(table) < 10 or pressed.mean() <= 0.5:
        return False
    points = table.numbers("x") + 1j * table.numbers("y")
    reach = np.abs(points - points[0]).max()
    return bool(pressed.all() or np.mean(np.abs(np.diff(points)) > 0.2 * reach) > 0.25)

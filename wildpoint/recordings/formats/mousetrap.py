"""Mouse-tracking tables (Kieslich and Henninger 2017): a row per trial, with lists in its cells."""

from collections import Counter

import numpy as np
import pyarrow.compute as pc

from wildpoint.arrays import Floats, Ints
from wildpoint.recordings.arrow import coded, matches
from wildpoint.recordings.cells import MISSING, Table
from wildpoint.recordings.columns import read_log
from wildpoint.recordings.events import CLICK, KINDS, MOVE
from wildpoint.recordings.options import Options
from wildpoint.recordings.sources import Source, key_of
from wildpoint.recordings.tables import joined
from wildpoint.recordings.times import in_ms

_PREFIXES = {"t_ms": "timestamps", "x": "xpos", "y": "ypos"}


def recognises(source: Source) -> bool:
    return bool(_suffixes(source))


def _suffixes(source: Source) -> list[str]:
    """Each tracked screen has three columns that end in its name."""
    keys = (key for row in source.first_rows for key in row.keys if key.startswith("timestamps"))
    found = dict.fromkeys(key.removeprefix("timestamps") for key in keys)
    return [end for end in found if source.has_columns(*(p + end for p in _PREFIXES.values()))]


def read(source: Source, options: Options) -> Table:
    """Each trial is a session that ends in a click, since nothing is logged between trials."""
    chosen = key_of(options.columns.get("t_ms", ""))
    suffixes = [end for end in _suffixes(source) if chosen in ("", f"timestamps{end}")]
    if len(suffixes) != 1:
        choices = " or ".join(f"t_ms=timestamps{end}" for end in _suffixes(source))
        source.fail(f"say which tracked screen to read, with --column {choices}.")
    names = {name: prefix + suffixes[0] for name, prefix in _PREFIXES.items()}
    if "participant" in options.columns or source.has_columns("subject_nr"):
        names["participant"] = options.columns.get("participant", "subject_nr")
    required = [*_PREFIXES, *{"participant"} & set(options.columns)]
    table = joined(read_log(source, options, required, ["participant", "mt_id"], names))
    tracked = ~np.isin(np.array(table.strings("t_ms"), object), (*MISSING, "[]"))
    source.skipped["trials with no samples"] += int((~tracked).sum())
    trial, labels = _trials(table)
    table, trial = table.only(tracked), trial[tracked]
    if not len(table):
        return table

    (times, row), (x, x_row), (y, y_row) = (_samples(table, name) for name in _PREFIXES)
    for name, other in ("x", x_row), ("y", y_row):
        unequal = np.bincount(row) != np.bincount(other)
        table.refuse(unequal, name, ", which has not one value for each time. Use the original.")
    participant, participants = table.owners()
    owner = (participant.astype(np.int64) * len(labels) + trial)[row]
    first, last = np.diff(owner, prepend=-1) != 0, np.diff(owner, append=-1) != 0
    # The tool polls. Without its repeats, rest is a silence, as in every other log.
    moved = (np.diff(x, prepend=np.nan) != 0) | (np.diff(y, prepend=np.nan) != 0) | first
    source.skipped["samples of a pointer at rest"] += int((~moved & ~last).sum())
    return Table.of(
        source.path,
        table.lines[row],
        participant=coded(participant[row], participants),
        session=coded(trial[row], labels),
        t_ms=in_ms(times, options.time_unit or "ms"),
        event=coded(np.where(last, CLICK, MOVE), KINDS),
        x=x,
        y=y,
    ).only(moved | last)


def _trials(table: Table) -> tuple[Ints, list[str]]:
    """The R package's long tables have a row per sample, and name its trial in `mt_id`."""
    if "mt_id" in table:
        return table.labels("mt_id")
    seen: Counter[str] = Counter()
    numbers = []
    for who in table.strings("participant"):
        numbers.append(seen[who])
        seen[who] += 1
    return np.array(numbers), [f"trial {number + 1}" for number in range(max(numbers) + 1)]


def _samples(table: Table, name: str) -> tuple[Floats, Ints]:
    """Every number in a column's lists, and the row of each."""
    text = pc.utf8_trim_whitespace(table.text(name))
    if "mt_id" in table and not matches(text, r"^\[").any():
        return table.numbers(name, required=True), np.arange(len(table))
    problem = (
        ", not a whole list in brackets. A spreadsheet cuts cells at 32,767 characters: use the "
        "original. For a row per sample, use --column and --click-at-end."
    )
    table.refuse(~matches(text, r"(?s)^\[.*\]$"), name, problem)
    lists = pc.split_pattern(pc.utf8_trim(text, "[]"), ",").combine_chunks()
    row = np.asarray(pc.list_parent_indices(lists), np.int64)
    cells = Table.of(table.path, table.lines[row], **{name: pc.list_flatten(lists)})
    return cells.numbers(name, required=True), row

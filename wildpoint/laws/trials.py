"""The trials table: checked once here, whether it comes as a file or as a DataFrame."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from wildpoint.arrays import Floats
from wildpoint.errors import WildpointError, check_choices
from wildpoint.io.refusals import FileRefusal, paired_flags, with_command
from wildpoint.io.tables.cells import Table
from wildpoint.io.tables.headers import HeaderRow, key_of
from wildpoint.io.tables.reading import PARTICIPANT_NAMES, MissingColumns, read_table
from wildpoint.io.tables.sources import InputFile
from wildpoint.io.tables.times import UNITS_MS, in_ms
from wildpoint.laws.fitts import index_of_difficulty_bits
from wildpoint.laws.steering import steering_id

LAWS = ("steering", "fitts")
GROUP_LABELS = ("participant", "device", "context", "tunnel")
GEOMETRY = ("amplitude", "width", "end_width")

_REQUIRED = ("amplitude", "width", "mt_ms")
_OPTIONAL = (*GROUP_LABELS, "end_width", "success")
_USUAL: dict[str, Sequence[str]] = {
    "amplitude": ("amplitude", "a", "distance"),
    "width": ("width", "w"),
    "mt_ms": ("mt_ms", "mt", "movement_time_ms", "movement_time"),
    "participant": [name for name in PARTICIPANT_NAMES if name != "id"],  # which is the difficulty
}
_LARGEST = 1e9  # keeps fourth powers of times and IDs within a float; also catches timestamps
_SECONDS_BELOW_MS = 30


def index_of_difficulty(law: str, amplitude: Floats, width: Floats, end_width: Floats) -> Floats:
    if law == "fitts":
        return index_of_difficulty_bits(amplitude, width)
    return steering_id(amplitude, width, end_width)


def read_trials(
    source: str | Path | pd.DataFrame,
    law: str,
    columns: Mapping[str, str | int] | None = None,
    time_unit: str = "ms",
) -> pd.DataFrame:
    """Every label and geometry column, `mt_ms`, `success` and `id`, with defaults filled in.

    `columns` maps our column names to the table's own names, or to positions counted from 1.
    """
    named = {ours: str(theirs) for ours, theirs in (columns or {}).items()}
    check_choices("column", named, (*_REQUIRED, *_OPTIONAL))
    check_choices("time unit", [time_unit], UNITS_MS)
    if isinstance(source, pd.DataFrame):
        return _checked(_as_table(source, named), law, time_unit)
    try:
        return _checked(_read(InputFile(Path(source)), named), law, time_unit)
    except WildpointError as error:
        flags = paired_flags("--column", named)
        if time_unit != "ms":
            flags += ["--time-unit", time_unit]
        raise WildpointError(
            with_command(error, ["fit", str(source), "--law", law, *flags])
        ) from None


def _names(header: HeaderRow, named: Mapping[str, str]) -> dict[str, str]:
    """The key of each of our columns: as the user named it, or else by its usual names."""
    usual = {ours: header.key_for(_USUAL.get(ours, [ours])) for ours in (*_REQUIRED, *_OPTIONAL)}
    given = {ours: key_of(theirs) for ours, theirs in named.items()}
    return {ours: ours if key in given.values() else key for ours, key in usual.items()} | given


def _read(source: InputFile, named: Mapping[str, str]) -> Table:
    wanted = [key for ours in _REQUIRED for key in _USUAL[ours] if ours not in named]
    header = source.header([*wanted, *map(key_of, named.values())])
    try:
        required = list(dict.fromkeys([*_REQUIRED, *named]))
        return read_table(source, required, _OPTIONAL, _names(header, named))
    except MissingColumns as error:
        blanks = dict.fromkeys(error.missing, "POSITION" if error.header.made_up else "NAME")
        advice = "Name its columns with --column, by name or by position counted from 1."
        raise FileRefusal(f"{error} {advice}", paired_flags("--column", blanks)) from None


def _checked(table: Table, law: str, time_unit: str) -> pd.DataFrame:
    trials = pd.DataFrame({name: table.strings(name) for name in GROUP_LABELS})
    amplitude, width = (table.numbers(name, required=True) for name in ("amplitude", "width"))
    end_width = table.numbers("end_width")
    end_width = np.where(np.isnan(end_width), width, end_width)
    for name, size in zip(GEOMETRY, (amplitude, width, end_width), strict=True):
        table.refuse(size <= 0, name, ", but sizes must be above zero. Correct or delete the row.")
        absurd = (size > _LARGEST) | (size < 1 / _LARGEST)
        table.refuse(absurd, name, ", which is no real size. Correct or delete the row.")
        trials[name] = size
    trials["tunnel"] = _tunnels(table, trials, law)
    trials["success"] = success = table.flags("success", default=True)
    trials["mt_ms"] = mt_ms = in_ms(table.numbers("mt_ms"), time_unit)
    fix = "Correct it, delete the row, or mark the trial as failed with success 0."
    table.refuse(success & ~(mt_ms > 0), "mt_ms", f", but times must be above zero. {fix}")
    absurd = success & ((mt_ms > _LARGEST) | (mt_ms < 1 / _LARGEST))
    table.refuse(absurd, "mt_ms", f", which is no real duration. {fix}")
    if success.any() and np.median(mt_ms[success]) < _SECONDS_BELOW_MS:
        raise FileRefusal(
            f"{table.path}: most of mt_ms is below {_SECONDS_BELOW_MS}, so it looks like seconds. "
            "Give times in milliseconds, or name their unit.",
            ["--time-unit", "s"],
        )
    trials["id"] = index_of_difficulty(law, amplitude, width, end_width)
    return trials


def _as_table(frame: pd.DataFrame, named: Mapping[str, str]) -> Table:
    header = HeaderRow(0, "", list(map(str, frame.columns)))
    places = {ours: header.place_of(key) for ours, key in _names(header, named).items()}
    if frame.empty or any(places[name] is None for name in (*_REQUIRED, *named)):
        needed = ", ".join(named.get(name, name) for name in dict.fromkeys([*_REQUIRED, *named]))
        raise WildpointError(f"trials: needs rows, and columns named {needed}.")
    known = pd.DataFrame({n: frame.iloc[:, at].array for n, at in places.items() if at is not None})
    cells = pa.Table.from_pandas(known.astype("string"), preserve_index=False)
    return Table(Path("trials"), cells, np.arange(len(frame)) + 1, None)


def _tunnels(table: Table, trials: pd.DataFrame, law: str) -> pd.Series:
    """Names in lower case, checked against the widths, which also name the unnamed."""
    names = trials["tunnel"].str.lower()
    change = (trials["end_width"] - trials["width"]).to_numpy()
    if law == "fitts":
        table.refuse(change != 0, "end_width", ", but a target has one width. Use --law steering.")
        return names
    constant = names.isin(["straight", "circular"]).to_numpy()
    problem = ", but this kind of tunnel has one width. Empty the cell, or rename the tunnel."
    table.refuse(constant & (change != 0), "end_width", problem)
    for name, side, fits in ("narrowing", "below", change < 0), ("widening", "above", change > 0):
        problem = f", so end_width must be {side} width. Give the width at the tunnel's end."
        table.refuse((names == name).to_numpy() & ~fits, "tunnel", problem)
        names = names.mask((names == "") & fits, name)
    return names

"""The paths of one screen, with a click only where the table shows that there was one."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildpoint.arrays import Bools, Floats, Ints
from wildpoint.io.event_tables.meanings import meanings
from wildpoint.io.event_tables.units import pixels_per_unit, time_unit
from wildpoint.io.formats.clocks import JITTER_MS
from wildpoint.io.formats.list_cells import split_lists, split_objects
from wildpoint.io.formats.screens import JSPSYCH, MOUSETRAP, PSYCHOPY, TrackedScreen
from wildpoint.io.options import Options
from wildpoint.io.tables.arrow import matches
from wildpoint.io.tables.cells import MISSING, Table
from wildpoint.io.tables.sources import InputFile
from wildpoint.io.tables.times import in_ms
from wildpoint.recordings.events import CLICK, DOWN

ANSWERS = ("response", "button_pressed", "rt")  # the columns that a time-out leaves empty
_NO_VALUE = {*map(str.lower, MISSING), "undefined", "timeout", "[]"}
_BUTTONS = {"pressed": "left", "right": "right", "middle": "middle"}
_MOST_DAMAGED = 0.1  # of the trials, beyond which the fault is the file's


class ScreenPath(NamedTuple):
    """The samples of one screen in one trial."""

    row: int
    screen: TrackedScreen
    samples: Floats  # rows of t_ms, x and y
    events: NDArray[Any]
    buttons: NDArray[Any]
    answered: bool | None  # whether it ends in a click that `events` lacks. None if nothing says


def paths_of(
    table: Table, trial: Ints, screen: TrackedScreen, source: InputFile, options: Options
) -> Iterator[ScreenPath]:
    """Yield one screen's paths. Neighbouring rows with the same `trial` are one path."""
    lists = {ours: key for ours, key in screen.columns.items() if ours != "response"}
    rows = _fresh_rows(table, screen, list(lists.values()), source)
    if not len(rows):
        return
    table = table.only(np.isin(np.arange(len(table)), rows))
    cells, at = _samples(table, lists, source)
    x, y = (cells.numbers(name).clip(-1e30, 1e30) for name in "xy")  # scaling must not overflow
    placed = ~(np.isnan(x) | np.isnan(y))
    source.skip("samples with no position", ~placed)
    cells, at, x, y = cells.only(placed), at[placed], x[placed], y[placed]
    first = np.diff(trial[rows[at]], prepend=-1) != 0
    events, buttons, all_pressed = _events(cells, first)
    if first.all() or all_pressed or "t_ms" not in cells:
        source.skipped["trials with clicks but no paths"] += int(first.sum())
        return
    times = cells.numbers("t_ms", required=True)
    usual = {PSYCHOPY: "s", MOUSETRAP: "ms", JSPSYCH: "ms"}.get(screen.tool)
    unit = time_unit(source, options, lists.get("t_ms", ""), times, usual)
    x_px, y_px = pixels_per_unit(source, options, x, y, centred=screen.tool == PSYCHOPY)
    if (x_px, y_px) != (1, 1):
        x, y = np.round(x * x_px, 3), np.round(y * y_px, 3)
    y = 0 - y if screen.tool == PSYCHOPY else y  # its y points up
    samples = np.column_stack([in_ms(times, unit), x, y])
    answered = _answered(table, screen, cells, source, options)
    rt_ms = table.numbers("rt") if screen.tool == JSPSYCH else np.full(len(table), np.nan)
    starts = np.flatnonzero(first).tolist()
    for a, b in zip(starts, [*starts[1:], len(at)], strict=True):
        own, row = samples[a:b], at[b - 1]
        in_order = np.maximum.accumulate(own[:, 0])
        if (in_order - own[:, 0]).max() > JITTER_MS:
            source.skipped["trials whose times run backwards"] += 1
            continue
        own[:, 0] = in_order
        path = ScreenPath(int(rows[row]), screen, own, events[a:b], buttons[a:b], answered[row])
        yield _clicked_at(path, rt_ms[row]) if path.answered and rt_ms[row] >= 0 else path


def has_value(table: Table, key: str) -> Bools:
    return np.array([text.lower() not in _NO_VALUE for text in table.strings(key)])


def _fresh_rows(table: Table, screen: TrackedScreen, keys: list[str], source: InputFile) -> Ints:
    """Find the rows with new samples. OpenSesame repeats a screen's lists until it shows again."""
    rows = np.flatnonzero(has_value(table, screen.lead))
    stale = matches(table.text(screen.lead), r"[,; ]")[rows]  # a single sample may well repeat
    for key in (*keys, "participant"):
        stale &= np.diff(table.labels(key)[0][rows], prepend=-1) == 0
    source.skip("rows repeating the lists before them", stale)
    return rows[~stale]


def _samples(table: Table, lists: dict[str, str], source: InputFile) -> tuple[Table, Ints]:
    """A row for each sample, under our names, and the row of `table` that each comes from."""
    split = split_objects if "samples" in lists else split_lists
    columns = {ours: split(table, key) for ours, key in lists.items()}
    lengths = next(iter(columns.values()))[1]
    damaged = np.zeros(len(table), np.bool_)
    for key, (_, own_lengths, cut_short) in zip(lists.values(), columns.values(), strict=True):
        damaged |= cut_short | (own_lengths != lengths)
        if damaged.mean() > _MOST_DAMAGED:
            problem = ", not a whole list. A spreadsheet cuts cells at 32,767 characters."
            table.refuse(cut_short, key, f"{problem} Use the original.")
            table.refuse(damaged, key, ", which has not one value for each time. Use the original.")
    source.skip("trials whose lists are cut short or unequal", damaged)
    whole = {ours: cells.only(~damaged.repeat(n)) for ours, (cells, n, _) in columns.items()}
    cells = next(iter(whole.values()))
    if "samples" not in lists:
        cells = cells.with_columns(**{ours: one.cells[0] for ours, one in whole.items()})
    return cells, np.flatnonzero(~damaged).repeat(lengths[~damaged])


def _events(cells: Table, first: Bools) -> tuple[NDArray[Any], NDArray[Any], bool]:
    """Each sample's event and button, and whether samples were taken only at clicks."""
    events = np.array(cells.strings("event", "move"), object)
    buttons, any_pressed = np.full(len(cells), "", object), np.zeros(len(cells), np.bool_)
    for name, button in reversed(_BUTTONS.items()):
        pressed = cells.flags(name)
        # A button that is down from the start belongs to the click before.
        change = np.diff(pressed.astype(np.int8), prepend=0) * ~first
        events[change > 0], events[change < 0], buttons[change != 0] = "down", "up", button
        any_pressed |= pressed
    return events, buttons, bool(any_pressed.all())


def _answered(
    table: Table, screen: TrackedScreen, cells: Table, source: InputFile, options: Options
) -> list[bool | None]:
    """For each row, whether its path ends in a click that is not among its samples."""
    given = partial(has_value, table)
    logs_presses = "event" in cells and np.isin(meanings(cells, options), (DOWN, CLICK)).any()
    if "pressed" in cells or logs_presses:
        return [False] * len(table)
    if "response" in screen.columns:
        answered = given(screen.columns["response"])
    elif screen.tool == JSPSYCH:  # which logs presses only if it is asked to
        by_button = np.array(["button" in text for text in table.strings("trial_type")])
        answered = given("rt") & by_button if "rt" in table else np.zeros(len(table), np.bool_)
        if options.click_at_end:
            answered = given("rt") | ("rt" not in table)
    elif "event" in cells and not options.click_at_end:
        return [False] * len(table)
    elif options.click_at_end:
        used = [key for key in ANSWERS if given(key).any()]  # an empty one is some other task's
        if not used:
            return [None] * len(table)
        source.remark(f"a trial ends in a click unless its {' or '.join(used)} is empty")
        answered = np.all([given(key) for key in used], axis=0)
    elif screen.tool == MOUSETRAP:
        # The column is shared by all screens, so it cannot vouch for one that another follows.
        return [None if one else False for one in given("response") | ("response" not in table)]
    else:
        source.fail(
            "nothing says where its clicks are. Name the lists of button states with --column "
            "pressed=NAME, the column that a time-out leaves empty with --column response=NAME, "
            "or say that every list ends in a click.",
            flags=["--click-at-end"],
        )
    return list(answered.tolist())


def _clicked_at(path: ScreenPath, t_ms: float) -> ScreenPath:
    """Return the path with a click added at `t_ms`, where the pointer then was."""
    at = int(path.samples[:, 0].searchsorted(t_ms, "right"))
    if not at:
        return path._replace(answered=False)
    return path._replace(
        samples=np.insert(path.samples, at, [t_ms, *path.samples[at - 1, 1:]], axis=0),
        events=np.insert(path.events, at, "click"),
        buttons=np.insert(path.buttons, at, ""),
        answered=False,
    )

"""Tables with a row per trial and lists in their cells: mousetrap, PsychoPy, jsPsych and others.

Each trial is a session, since nothing is logged between trials.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

import numpy as np
import pandas as pd

from wildpoint.arrays import Ints
from wildpoint.io.event_tables.columns import read_log
from wildpoint.io.event_tables.units import NO_PATHS
from wildpoint.io.formats.list_paths import ANSWERS, ScreenPath, has_value, paths_of
from wildpoint.io.formats.screens import MOUSETRAP, TrackedScreen, find_screens, is_chosen
from wildpoint.io.options import Options
from wildpoint.io.tables.cells import Table
from wildpoint.io.tables.reading import joined
from wildpoint.io.tables.sources import InputFile

_LABELS = ("participant", "device", "context")
_RUNS_ON_MS = 250.0  # from one screen's last sample to the next one's first
_IN_FLIGHT_PX_PER_MS = 0.2


def read_lists(source: InputFile, options: Options) -> pd.DataFrame:
    screens = find_screens(source, options)
    table = _table(source, options, screens)
    trial, labels = _trials(table)
    paths = [path for one in screens for path in paths_of(table, trial, one, source, options)]
    if not paths:
        if source.skipped["trials with clicks but no paths"]:
            source.fail(
                f"{NO_PATHS} In PsychoPy, set Save mouse state to every frame. If a row is a "
                "sample and not a trial, name its columns with --column."
            )
        source.fail("holds no trials with a path. Check that the tracking was switched on.")
    tracked = np.any([has_value(table, screen.lead) for screen in screens], axis=0)
    source.skip("trials with no samples", ~tracked)
    paths.sort(key=lambda path: (path.row, path.samples[0, 0]))
    sessions = [
        chain
        for _, own in groupby(paths, lambda path: path.row)
        for chain in _joined(list(own))
        if any(is_chosen(path.screen, options) for path in chain)
    ]
    if not sessions:
        source.fail("holds no trials with a path in the columns that --column names.")
    return _events(source, table, sessions, [labels[number] for number in trial])


def _table(source: InputFile, options: Options, screens: list[TrackedScreen]) -> Table:
    """The screens' columns under their own keys, and the labels and answers under ours."""
    keys = list(dict.fromkeys(key for screen in screens for key in screen.columns.values()))
    named = {
        ours: options.columns[ours] for ours in (*_LABELS, "session") if ours in options.columns
    }
    optional = [*_LABELS, "mt_id", "trial_type", *ANSWERS]
    optional = [name for name in optional if name not in (*keys, *named)]
    table = joined(read_log(source, options, [*keys, *named], optional, named, types={}))
    if unread := set(options.columns) - set(named) - {o for s in screens for o in s.columns}:
        source.remark(f"--column {min(unread)} is not used with lists")
    return table


def _trials(table: Table) -> tuple[Ints, list[str]]:
    """A number for each row's trial, and the labels. With `mt_id`, a row may be one sample."""
    people, sessions = table.strings("participant"), table.strings("session")
    if "mt_id" in table:
        keys = list(zip(people, table.strings("mt_id"), strict=True))
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        return np.array([numbers[key] for key in keys]), [label for _, label in numbers]
    seen, labels = Counter[tuple[str, str]](), []
    for key in zip(people, sessions, strict=True):
        seen[key] += 1
        labels.append(f"{key[1]} trial {seen[key]}".strip())
    return np.arange(len(table)), labels


def _joined(paths: list[ScreenPath]) -> Iterator[list[ScreenPath]]:
    """One trial's paths in time order, together where one movement goes on into the next screen."""
    chain, seen = paths[:1], [paths[0].samples[:, 1:]]
    for path in paths[1:]:
        if any(np.array_equal(path.samples[:, 1:], other) for other in seen):
            continue  # two components that tracked the same mouse
        seen.append(path.samples[:, 1:])
        last = chain[-1]
        runs_on = 0 <= path.samples[0, 0] - last.samples[-1, 0] <= _RUNS_ON_MS
        if runs_on and not (last.answered and _ends_at_rest(last)):
            chain[-1:] = last._replace(answered=False), path
        else:
            yield chain
            chain = [path]
    yield chain


def _ends_at_rest(path: ScreenPath) -> bool:
    """Say whether the pointer had stopped. mousetrap can take a mere hover for an answer."""
    t_ms, dx, dy = path.samples[-1] - path.samples[-4:][0]
    return bool(np.hypot(dx, dy) <= _IN_FLIGHT_PX_PER_MS * t_ms)


def _events(
    source: InputFile, table: Table, sessions: list[list[ScreenPath]], labels: list[str]
) -> pd.DataFrame:
    paths = [path for chain in sessions for path in chain]
    t_ms, x, y = np.concatenate([path.samples for path in paths]).T
    events = np.concatenate([path.events for path in paths])
    sizes = [sum(len(path.samples) for path in chain) for chain in sessions]
    ends, rows = np.cumsum(sizes) - 1, [chain[0].row for chain in sessions]
    answered = [chain[-1].answered for chain in sessions]
    events[ends[[one is not False for one in answered]]] = "click"
    if None in answered and "response" not in table and paths[0].screen.tool == MOUSETRAP:
        source.remark("it has no response column, so each list was taken to end in a click")
    codes, names = pd.factorize(events)
    is_move = np.array([bool(re.search("(?i)move", name)) for name in names])[codes]
    if n_unanswered := int(np.logical_and.reduceat(is_move, ends - sizes + 1).sum()):
        source.remark(f"{n_unanswered:,} trials have no click, and give no movement")
    # Most tools poll. Without their repeats, rest is a silence, as in every other log.
    at_rest = is_move & (np.diff(x, prepend=np.nan) == 0) & (np.diff(y, prepend=np.nan) == 0)
    at_rest[ends[:-1] + 1] = False
    source.skip("samples of a pointer at rest", at_rest)
    per_row = Counter(rows)
    session_labels = [
        f"{labels[row]} {chain[-1].screen.name}" if per_row[row] > 1 else labels[row]
        for row, chain in zip(rows, sessions, strict=True)
    ]
    given = {name: np.array(table.strings(name), object)[rows] for name in _LABELS if name in table}
    if "participant" in given:  # pandas saves subject 1 as 1.0 if any row has none
        people = [re.sub(r"^(\d+)(\.0+|(\.0+)?E\+00)$", r"\1", who) for who in given["participant"]]
        given["participant"] = np.array(people, object)
    columns = given | {"session": np.array(session_labels, object)}
    return pd.DataFrame(
        {name: values.repeat(sizes) for name, values in columns.items()}
        | {"t_ms": t_ms, "event": events, "x": x, "y": y}
        | {"button": np.concatenate([path.buttons for path in paths])},
        table.lines[rows].repeat(sizes),
    ).iloc[np.flatnonzero(~at_rest)]

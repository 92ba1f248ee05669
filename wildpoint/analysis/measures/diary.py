"""A study's annotations, sorted into visits, which hold around a date, and diary entries.

A visit's scores describe the days on both sides of it. A diary entry, such as a dose or "off",
describes only the time after it.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from wildpoint.arrays import Floats, Ints
from wildpoint.errors import WildpointError
from wildpoint.io import study_tables
from wildpoint.io.study_tables import VISIT, typed
from wildpoint.io.tables.headers import key_of
from wildpoint.recordings.periods import local_time
from wildpoint.recordings.store.database import PathLike
from wildpoint.recordings.store.study_rows import VISIT_PREFIX
from wildpoint.recordings.times import DAY_MS, HOUR_MS

WINDOW_DAYS = 7
VISIT_VALUE = "visit_value"
_SAME_VISIT_MS = 20 * HOUR_MS
_RARE_MS = 3 * DAY_MS  # numbers that are never noted closer together than this are scores
_DAILY_MS = 30 * HOUR_MS  # a label whose entries are usually closer than this is a daily diary


class Diary(NamedTuple):
    visits: pd.DataFrame  # participant, t_ms, visit, and a column for each score
    entries: dict[str, pd.DataFrame]  # by label: participant, t_ms and value, in time order

    @classmethod
    def read(cls, db: PathLike | None, never_a_score: str = "") -> "Diary":
        notes = study_tables.annotations(db)
        from_table = notes["label"].str.startswith(VISIT_PREFIX)
        notes["label"] = notes["label"].str.removeprefix(VISIT_PREFIX).map(key_of)
        labels = set(notes["label"][from_table]) - {VISIT}
        entries = {}
        for label, own in notes[~from_table].groupby("label"):
            if label in labels:
                raise WildpointError(
                    f"{label!r} is both a column of the visits and an annotation's label. Rename "
                    "one, and import its table again with --replace."
                )
            if label != VISIT and (label == never_a_score or not _is_score(own)):
                entries[str(label)] = own.assign(value=_values(own, own["value"]))
        return cls(_wide(notes[~notes["label"].isin(entries)]), entries)

    @property
    def scores(self) -> list[str]:
        """What is known of each visit, its name first."""
        return list(self.visits.columns[2:]) if len(self.visits) else []

    def times_of(self, label: str) -> pd.DataFrame:
        """The participant and t_ms of each entry with this label, or of each visit that has it."""
        return self.entries[label] if label in self.entries else self.visits.dropna(subset=label)


def visits(db: PathLike | None = None) -> pd.DataFrame:
    """Return the study's visits: a row each, with `participant`, `t_ms`, `visit` and its scores.

    A visit from a visits table is placed at 12:00 UTC on its date.

    Examples
    --------
    >>> wildpoint.visits("study.db").groupby("participant")["updrs"].last()
    """
    return Diary.read(db).visits


def _is_score(notes: pd.DataFrame) -> bool:
    values = notes["value"][notes["value"] != ""]
    numeric = len(values) > 0 and pd.api.types.is_numeric_dtype(typed(values))
    return numeric and not (_gaps_ms(notes) < _RARE_MS).any()


def _gaps_ms(notes: pd.DataFrame) -> pd.Series:
    return notes.groupby("participant")["t_ms"].diff()


def _values(notes: pd.DataFrame, texts: pd.Series) -> pd.Series:
    """Return the texts as numbers if they are. With no text at all, number each person's rows."""
    texts = texts[texts.notna() & (texts != "")]
    return typed(texts) if len(texts) else notes.groupby("participant").cumcount() + 1.0


def _wide(notes: pd.DataFrame) -> pd.DataFrame:
    notes = notes.sort_values(["participant", "t_ms"])
    notes = notes.assign(row=(~(_gaps_ms(notes) < _SAME_VISIT_MS)).cumsum())
    table = notes.groupby("row")[["participant", "t_ms"]].first()
    texts = notes[notes["value"] != ""].groupby(["label", "row"])["value"].last()
    by_label = {str(label): own.droplevel(0) for label, own in texts.groupby("label")}
    table[VISIT] = _values(table, by_label.pop(VISIT, pd.Series(dtype=str)))
    if table[VISIT].isna().any() or table.duplicated(["participant", VISIT]).any():
        # These values cannot tell a person's visits apart, so numbers do.
        table[VISIT_VALUE] = table[VISIT]
        table[VISIT] = table.groupby("participant").cumcount() + 1.0
    scores = {label: typed(own) for label, own in by_label.items() if label not in table}
    return table.assign(**scores).reset_index(drop=True)


def visit_days(t_ms: Floats, offset_ms: float) -> Floats:
    """Return each visit's local day, counted from 1970, for a person with this UTC offset."""
    # Noon UTC stands for a date alone. Two hours keep midnight on its date when the clocks change.
    local_ms = np.where(t_ms % DAY_MS == DAY_MS / 2, t_ms, t_ms + offset_ms + 2 * HOUR_MS)
    return np.asarray(local_ms // DAY_MS)


def nearest_visit(
    rows: pd.DataFrame, visits: pd.DataFrame, window_days: int, timezone: str
) -> pd.DataFrame:
    """Return, for each row, its participant's nearest visit within `window_days` calendar days."""
    found, t_ms = np.full(len(rows), -1), visits["t_ms"].to_numpy()
    local_ms = local_time(rows, timezone).to_numpy("datetime64[ms]").view(np.int64)
    offset_ms = np.round((local_ms - rows["end_ms"].to_numpy()) / 60_000) * 60_000
    for at, own in _by_participant(rows, visits):
        days = visit_days(t_ms[own], np.median(offset_ms[at]))
        day = local_ms[at] // DAY_MS
        nearest = np.searchsorted((days[1:] + days[:-1]) / 2, day)
        found[at] = np.where(np.abs(days[nearest] - day) <= window_days, own[nearest], -1)
    return visits.reindex(found).set_axis(rows.index)


def latest_entry(rows: pd.DataFrame, entries: pd.DataFrame) -> pd.DataFrame:
    """Return, for each row, its participant's last entry, if that still holds: see `lasting`."""
    found, end_ms = np.full(len(rows), -1), rows["end_ms"].to_numpy()
    t_ms, lasts_ms = entries["t_ms"].to_numpy(), entries["lasts_ms"].to_numpy()
    for at, own in _by_participant(rows, entries):
        last = np.append(-1, own)[np.searchsorted(t_ms[own], end_ms[at], "right")]
        found[at] = np.where(end_ms[at] - t_ms[last] < lasts_ms[last], last, -1)
    return entries.reset_index(drop=True).reindex(found).set_axis(rows.index)


def lasting(entries: pd.DataFrame, max_hours: float | None, most_ms: float) -> pd.DataFrame:
    """Add `lasts_ms`: how long each entry holds if no other follows.

    In a daily diary that is the person's usual time between entries, since a longer silence more
    likely means a forgotten entry. Other entries hold for `most_ms`. `max_hours` overrides both.
    """
    if max_hours is not None:
        return entries.assign(lasts_ms=max_hours * HOUR_MS)
    gaps_ms = -entries.groupby("participant")["t_ms"].diff(-1)
    if not gaps_ms.dropna().median() < _DAILY_MS:
        return entries.assign(lasts_ms=most_ms)
    keys = [entries["participant"]]
    if "value" in entries and not pd.api.types.is_numeric_dtype(entries["value"]):
        keys.append(entries["value"])  # "on" may usually last longer than "off"
    # The lower median, as twice-daily doses have as many night-long gaps as short ones.
    own_ms = gaps_ms.groupby(keys, dropna=False).transform("quantile", 0.5, interpolation="lower")
    own_ms = own_ms.where(own_ms < _DAILY_MS, gaps_ms.median())
    hours = np.ceil((own_ms / HOUR_MS).round(1))
    return entries.assign(lasts_ms=np.minimum(np.maximum(hours, 1) * HOUR_MS, most_ms))


def _by_participant(rows: pd.DataFrame, notes: pd.DataFrame) -> list[tuple[Ints, Ints]]:
    """Return the places of each participant's dated rows, and of their notes."""
    dated, places = rows["has_calendar"].to_numpy(), rows.groupby("participant").indices
    pairs = [
        (np.asarray(places[who])[dated[places[who]]], np.asarray(own))
        for who, own in notes.groupby("participant").indices.items()
        if who in places
    ]
    return [(at, own) for at, own in pairs if len(at)]

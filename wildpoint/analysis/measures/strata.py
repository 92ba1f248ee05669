"""Labelling movements by the study's own tables: group, visit, time since a dose."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from wildpoint.analysis.measures.diary import (
    VISIT_VALUE,
    WINDOW_DAYS,
    Diary,
    lasting,
    latest_entry,
    nearest_visit,
)
from wildpoint.analysis.measures.dictionary import dictionary
from wildpoint.arrays import Ints
from wildpoint.errors import WildpointError
from wildpoint.io import study_tables
from wildpoint.io.study_tables import VISIT
from wildpoint.io.tables.headers import key_of
from wildpoint.recordings.store.database import PathLike
from wildpoint.recordings.store.location import store_path
from wildpoint.recordings.times import DAY_MS, HOUR_MS

SINCE = "hours_since"


@dataclass(frozen=True)
class Strata:
    """What to split by. Where a table says nothing of a row, that row's label is missing."""

    attributes: dict[str, pd.Series] = field(default_factory=dict)  # by participant
    entries: dict[str, pd.DataFrame] = field(default_factory=dict)
    visits: pd.DataFrame | None = None  # participant, t_ms, and the columns to split by
    since: pd.DataFrame | None = None
    bin_hours: float | None = None
    window_days: int = WINDOW_DAYS
    timezone: str = "UTC"

    @classmethod
    def read(
        cls,
        db: PathLike | None,
        split: str | Iterable[str],
        since: str | None,
        bin_hours: float | None = None,
        *,
        max_hours: float | None = None,
        window_days: int = WINDOW_DAYS,
        timezone: str = "UTC",
    ) -> "Strata":
        """Splitting by a visit's score also splits by `visit`, so that no two visits merge."""
        _check_spans(bin_hours, max_hours, window_days)
        names = list(map(key_of, [split] if isinstance(split, str) else split))
        if not names and since is None:
            return cls()
        people = study_tables.participants(db).set_index("participant")
        diary = Diary.read(db, never_a_score=key_of(since or ""))
        timed = [*diary.entries, *diary.scores]

        def require(name: str, known: Sequence[str], what: str, options: str) -> None:
            if name not in known:
                raise WildpointError(
                    f"{store_path(db)}: has no {what} {name!r} (it has "
                    f"{', '.join(known) or 'none'}). Add it with `wildpoint import {options}`."
                )

        attributes, entries = {}, {}
        scores: dict[str, pd.Series] = {}
        ours = set(dictionary("measures", "shared", "pooled")["column"]) - {VISIT}
        for name in names:
            what = "participants' column, visits' column or annotation"
            require(name, [*people, *timed], what, "--participants F --visits F --annotations F")
            if name in people and name in timed:
                raise WildpointError(
                    f"{store_path(db)}: {name!r} is both a participants' column and a visits' "
                    "column or annotation. Rename one, and import its table again with --replace."
                )
            column = f"study_{name}" if name in ours else name
            if name in people:
                attributes[column] = people[name]
            elif name in diary.entries:
                entries[column] = lasting(diary.entries[name], max_hours, np.inf)
            else:
                scores |= {VISIT: diary.visits[VISIT], column: diary.visits[name]}
                if name == VISIT and VISIT_VALUE in diary.visits:
                    scores[VISIT_VALUE] = diary.visits[VISIT_VALUE]
        visits = diary.visits[["participant", "t_ms"]].assign(**scores) if scores else None
        counted = None
        if since is not None:
            require(key_of(since), timed, "annotation", "--annotations F")
            most_ms = np.inf if (bin_hours or 0) >= 24 else DAY_MS
            counted = lasting(diary.times_of(key_of(since)), max_hours, most_ms)
        return cls(attributes, entries, visits, counted, bin_hours, window_days, timezone)

    @property
    def dtypes(self) -> dict[str, Any]:
        """The type of each column of labels, which a few people's rows may be too few to show."""
        types = {name: own.dtype for name, own in self.attributes.items()}
        types |= {name: own["value"].dtype for name, own in self.entries.items()}
        if self.visits is not None:
            types |= {name: self.visits[name].dtype for name in self.visits.columns[2:]}
        return types if self.since is None else types | {SINCE: np.dtype(np.float64)}

    @property
    def columns(self) -> list[str]:
        return list(self.dtypes)

    def of(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The `columns` for rows that have a participant, an `end_ms` and `has_calendar`."""
        labels = {name: rows["participant"].map(own) for name, own in self.attributes.items()}
        labels |= {name: latest_entry(rows, own)["value"] for name, own in self.entries.items()}
        if self.visits is not None:
            nearest = nearest_visit(rows, self.visits, self.window_days, self.timezone)
            labels |= {name: nearest[name] for name in self.visits.columns[2:]}
        if self.since is not None:
            elapsed_ms = rows["end_ms"] - latest_entry(rows, self.since)["t_ms"]
            if self.bin_hours:
                bin_ms = round(self.bin_hours * HOUR_MS)
                elapsed_ms = elapsed_ms // bin_ms * bin_ms
            labels[SINCE] = elapsed_ms / HOUR_MS
        return pd.DataFrame(labels, rows.index).astype(self.dtypes)

    def coded(self, tables: Sequence[pd.DataFrame]) -> tuple[pd.DataFrame, list[Ints]]:
        """The distinct rows of labels, in order, and for each table its rows' places among them."""
        if not self.columns:
            return pd.DataFrame(index=[0]), [np.zeros(len(rows), np.int64) for rows in tables]
        labels = pd.concat(map(self.of, tables), ignore_index=True)
        codes = labels.groupby(self.columns, dropna=False).ngroup().to_numpy()
        levels = labels.iloc[np.unique(codes, return_index=True)[1]]
        return levels, np.split(codes, np.cumsum([len(rows) for rows in tables[:-1]]))


def _check_spans(bin_hours: float | None, max_hours: float | None, window_days: int) -> None:
    if bin_hours is not None and not 1 / 60 <= bin_hours <= 1e6:
        raise WildpointError(f"Cannot count in steps of {bin_hours} hours. Use one such as 0.5.")
    if max_hours is not None and not max_hours > 0:
        raise WildpointError(f"An entry cannot hold for {max_hours} hours. Use a limit such as 6.")
    if not window_days >= 0:
        raise WildpointError(f"A window cannot be {window_days} days. Use one such as 7.")

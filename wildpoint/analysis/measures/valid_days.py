"""The rule that says which days hold enough everyday use to count."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wildpoint.analysis.extract.extraction import INJECTED_DEVICE, Extract
from wildpoint.arrays import Bools
from wildpoint.errors import WildpointError
from wildpoint.recordings.periods import period_of
from wildpoint.recordings.times import HOUR_MS

NOTHING = "nothing recorded"


@dataclass(frozen=True)
class ValidDayRule:
    """It asks only how much was recorded, never how well the person pointed.

    A rule that dropped slow or distracted days would drop the days with the worst symptoms.
    """

    min_movements: int = 30
    min_hours: float = 0.0

    def __post_init__(self) -> None:
        if not (self.min_movements >= 1 and 0 <= self.min_hours <= 24):
            raise WildpointError(
                f"No day can be judged by {self.min_movements} movements and {self.min_hours} "
                "hours. Ask for at least 1 movement, and for 0 to 24 hours."
            )

    def __str__(self) -> str:
        hours = f" in at least {self.min_hours:g} active hours" if self.min_hours else ""
        return f"A day is valid if it has at least {self.min_movements} everyday movements{hours}."

    def days(self, found: Extract, timezone: str) -> pd.DataFrame:
        """Return a row per participant and recorded day, with `valid` and `why_not`.

        All of a person's devices count together. Their undated logs count as one day.
        """
        totals = {
            "n_movements": _by_day(found.movements, "end_ms", timezone).size(),
            "hours_recorded": _by_day(found.activity, "recorded_ms", timezone).sum() / HOUR_MS,
        }
        days = pd.DataFrame(totals).fillna(0).astype({"n_movements": np.int64}).sort_index()
        why_not = np.select(
            [days["n_movements"] < self.min_movements, days["hours_recorded"] < self.min_hours],
            [
                f"fewer than {self.min_movements} movements",
                f"fewer than {self.min_hours:g} active hours",
            ],
            "",
        )
        return days.assign(valid=why_not == "", why_not=why_not).reset_index()


def is_everyday(rows: pd.DataFrame) -> pd.Series:
    """Mark the rows that are neither a formal task nor a program moving the pointer."""
    return (rows["context"] == "natural") & (rows["device"] != INJECTED_DEVICE)


def is_valid(table: pd.DataFrame, days: pd.DataFrame) -> Bools:
    """Mark the rows whose participant and `period`, a day, are valid in `days`."""
    valid = pd.MultiIndex.from_frame(days.loc[days["valid"], ["participant", "day"]])
    return pd.MultiIndex.from_frame(table[["participant", "period"]]).isin(valid)


def on_valid_days(found: Extract, days: pd.DataFrame, timezone: str) -> Extract:
    """Leave out the everyday use of days that are not valid. Formal tasks stay."""

    def kept(rows: pd.DataFrame) -> pd.DataFrame:
        labels = rows[["participant"]].assign(period=period_of(rows, "day", timezone))
        return rows[is_valid(labels, days) | (rows["context"] == "task")]

    return Extract(*map(kept, found))


def _by_day(
    rows: pd.DataFrame, column: str, timezone: str
) -> "pd.api.typing.SeriesGroupBy[Any, Any]":
    who = rows["participant"].where(is_everyday(rows))  # a missing key leaves its row out
    return rows[column].groupby([who, period_of(rows, "day", timezone).rename("day")])

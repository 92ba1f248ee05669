"""Who recorded on which days, and whose recording is slipping."""

from datetime import date

import numpy as np
import pandas as pd

from wildpoint.analysis.measures.valid_days import NOTHING
from wildpoint.classifier.personal import STANDARD_TIMES
from wildpoint.recordings.periods import UNDATED

LATELY_DAYS = 7
_KEYS = {"participant": str, "day": str}


def calendar_of(
    days: pd.DataFrame,
    daily: pd.DataFrame,
    people: list[str],
    start: date | None = None,
    end: date | None = None,
) -> pd.DataFrame:
    """Add the empty days to the rule's `days`, and say which days have a standard time.

    A person's calendar runs from their first recorded day to their last, or from `start` to `end`.
    One of `people` who recorded nothing gets a single row with no day. `daily` is the measures of
    everyday use by day.
    """
    dated = days[days["day"] != UNDATED]
    spans = dated.groupby("participant")["day"].agg(["min", "max"])
    if start and len(spans):
        spans["min"] = spans["min"].min()  # nobody can have missed a day before the study began
    if end and len(spans):
        spans["max"] = max(str(min(end, date.today())), spans["max"].max())
    keys = [
        (who, day)
        for who, first, last in spans.itertuples()
        for day in pd.date_range(first, last).strftime("%Y-%m-%d")
    ]
    keys += [(who, UNDATED) for who in days["participant"][days["day"] == UNDATED]]
    keys += [(who, "") for who in set(people) - set(days["participant"])]
    table = pd.DataFrame(sorted(keys), columns=list(_KEYS), dtype=str)
    table = table.merge(days.astype(_KEYS), how="left")
    table = table.merge(_measured(daily), how="left")
    empty = {"n_movements": 0, "hours_recorded": 0.0, "why_not": NOTHING, "reason": ""}
    table = table.fillna(empty).astype({"n_movements": np.int64})
    return table.assign(valid=table["why_not"] == "", measured=table["measured"].eq(True))


def _measured(daily: pd.DataFrame) -> pd.DataFrame:
    """Return, for each person's day, whether any device has a standard time, and if not, why."""
    rows = daily.assign(measured=daily[list(STANDARD_TIMES)].notna().any(axis=1))
    rows = rows.sort_values(["measured", "n_movements"]).rename(columns={"period": "day"})
    rows = rows.drop_duplicates(list(_KEYS), keep="last")
    rows = rows.assign(reason=rows["reason"].mask(rows["measured"], ""))
    return rows[[*_KEYS, "measured", "reason"]].astype(_KEYS)


def per_person(calendar: pd.DataFrame) -> pd.DataFrame:
    """Sum up each person's calendar. `n_valid_lately` counts the last week of the whole study."""
    day = pd.to_datetime(calendar["day"], format="%Y-%m-%d", errors="coerce")
    lately = day > day.max() - pd.Timedelta(days=LATELY_DAYS)
    recorded = calendar["day"].where(day.notna() & (calendar["why_not"] != NOTHING))
    who = calendar["participant"]
    n_days = (calendar["day"] != "").groupby(who).sum()
    n_valid = calendar["valid"].groupby(who).sum()
    table = {
        "first_day": recorded.groupby(who).first(),
        "last_day": recorded.groupby(who).last(),
        "n_days": n_days,
        "n_valid_days": n_valid,
        "share_valid": n_valid / n_days.where(n_days > 0),
        "n_valid_lately": (calendar["valid"] & lately).groupby(who).sum(),
        "hours_recorded": calendar["hours_recorded"].groupby(who).sum(),
        "n_movements": calendar["n_movements"].groupby(who).sum(),
    }
    return pd.DataFrame(table).reset_index()

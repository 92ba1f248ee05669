"""How well each measure repeats between days, and how large a study must be."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wildpoint.analysis.inference.icc import MIN_PEOPLE_FOR_ICC, one_way_icc, people_needed
from wildpoint.analysis.inference.scales import in_logs, scaled_values
from wildpoint.errors import WildpointError
from wildpoint.features.measure import Measure
from wildpoint.recordings.periods import UNDATED

DAYS = (1, 2, 3, 5, 7, 14)
FIRST_DAYS = 28  # of each person's valid days; over longer, real change would count as error

_LEAST_CHANGE = 1e-4
_COLUMNS = ["measure", "days", "n_people", "mean", "icc", "icc_low", "icc_high", "sem", "mdc95"]
_COLUMNS += ["mdc95_share"]
_PLANNING = ["days_needed", "n_paired", "n_per_arm", "n_per_group"]


def parse_change(change: str | float) -> float:
    """Read "10%" or 0.1 as a fraction."""
    text = str(change).replace(",", ".").strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = np.nan
    if not _LEAST_CHANGE <= share < (100 if text.endswith("%") else 1):
        raise WildpointError(f"{change!r} is not a change to look for. Write it as 10% or 0.1.")
    return share


def reliability_of(
    daily: pd.DataFrame,
    measures: Sequence[Measure],
    days: Sequence[int] = DAYS,
    change: float | None = None,
) -> pd.DataFrame:
    """Return a row per measure and number of days averaged, from one row per person and day."""
    dated = daily[daily["period"] != UNDATED].sort_values("period", kind="stable")
    tables = [_table(one, scaled_values(one, dated), days, change) for one in measures]
    planning = [] if change is None else _PLANNING
    table = pd.concat(tables, ignore_index=True).reindex(columns=[*_COLUMNS, *planning, "reason"])
    return table.astype(dict.fromkeys(planning, "Int64"))


def _table(
    measure: Measure, rows: pd.DataFrame, days: Sequence[int], change: float | None
) -> pd.DataFrame:
    table = pd.DataFrame([_row(measure, rows, n_days, change) for n_days in days])
    if "days_needed" in table:  # the fewest that were enough, or else projected from the most
        seen = table.dropna(subset="days_needed")
        enough = seen["days"][seen["days_needed"] <= seen["days"]]
        table["days_needed"] = enough.min() if len(enough) else seen["days_needed"].iloc[-1]
    return table.assign(measure=measure.name)


def _row(
    measure: Measure, rows: pd.DataFrame, n_days: int, change: float | None
) -> dict[str, object]:
    """Return the figures for means of `n_days`, from the people who have two or more of them."""
    rows = rows.groupby("participant").head(max(FIRST_DAYS, 2 * n_days))
    block = rows.groupby("participant").cumcount() // n_days
    blocks = rows["y"].groupby([rows["participant"], block])
    means = blocks.mean()[blocks.size() == n_days].droplevel(1)
    means = means[means.index.duplicated(keep=False)]
    row: dict[str, object] = {"days": n_days, "n_people": means.index.nunique()}
    if means.index.nunique() < MIN_PEOPLE_FOR_ICC:
        return row | {
            "reason": f"fewer than {MIN_PEOPLE_FOR_ICC} people have {2 * n_days} such days"
        }
    if means.nunique() < 2:
        return row | {"reason": "the measure does not vary"}
    return row | _figures(measure, means, n_days, change) | {"reason": ""}


def _figures(
    measure: Measure, means: pd.Series, n_days: int, change: float | None
) -> dict[str, float]:
    icc = one_way_icc(means.reset_index(drop=True), pd.Series(means.index))
    mean = means.groupby(level=0).mean().mean()
    difference_sd = np.sqrt(2) * icc.within_sd  # of two values of an unchanged person
    detectable = 1.96 * difference_sd
    if in_logs(measure):
        mean = np.exp(mean)
        sem, mdc95 = mean * np.expm1([icc.within_sd, detectable])
    else:
        sem, mdc95 = icc.within_sd, detectable
    size = abs(mean) or np.nan
    figures = {"mean": mean, "icc": icc.icc, "icc_low": icc.low, "icc_high": icc.high}
    figures |= {"sem": sem, "mdc95": mdc95, "mdc95_share": mdc95 / size}
    if change is not None and size > 0:
        sought = np.log1p(change) if in_logs(measure) else change * size
        # Averaging more days than were seen is assumed to help as if the days were independent.
        figures["days_needed"] = np.ceil(n_days * (detectable / sought) ** 2)
        figures["n_paired"] = people_needed(sought, difference_sd, two_groups=False)
        figures["n_per_arm"] = people_needed(sought, difference_sd, two_groups=True)
        figures["n_per_group"] = people_needed(sought, icc.total_sd, two_groups=True)
    return figures

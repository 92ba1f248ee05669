"""Pointing performance per participant, device, context and period."""

from collections.abc import Iterable
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from wildpoint.analysis.extract.extraction import Extract
from wildpoint.analysis.judging import Analysis, Group
from wildpoint.analysis.measures import devices
from wildpoint.analysis.measures.diary import WINDOW_DAYS
from wildpoint.analysis.measures.profile import profile_of
from wildpoint.analysis.measures.statistics import (
    MIN_DELIBERATE,
    Cells,
    Verdicts,
    figures,
    pooled,
)
from wildpoint.analysis.measures.strata import Strata
from wildpoint.arrays import Bools, Ints, rows_of
from wildpoint.classifier.approaches import APPROACHES
from wildpoint.classifier.model import NO_APPROACH, THRESHOLD, Model
from wildpoint.classifier.personal import (
    NO_TARGET,
    STANDARD_TIMES,
    TAP_COST,
    TIME_KINDS,
    WITH_TARGET,
)
from wildpoint.features import PIPELINE_VERSION
from wildpoint.features.registry import columns_for_summaries
from wildpoint.io.scope import Data, Day, Participants
from wildpoint.recordings.periods import check_periods, day_number, first_days, period_of
from wildpoint.recordings.store.database import PathLike
from wildpoint.recordings.times import HOUR_MS

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

KEYS = ["participant", "device", "context", "period"]

_LOG = KEYS[:-1]
_CELL = [*KEYS, "stratum"]
_EARLIER_MOVEMENTS = 2000  # with which a period is compared, to notice a second device
_NOTABLE_SHARE = 0.1


def measure(
    db: Data = None,
    *,
    by: str = "all",
    approach: str | int | None = None,
    model: PathLike | None = None,
    estimator: "BaseEstimator | None" = None,
    participant: Participants = None,
    start: Day = None,
    end: Day = None,
    timezone: str = "UTC",
    split: str | Iterable[str] = (),
    since: str | None = None,
    bin_hours: float = 1.0,
    max_hours: float | None = None,
    window_days: int = WINDOW_DAYS,
    pool: bool = False,
    valid_days: bool = False,
    min_movements: int | None = None,
    min_hours: float | None = None,
    plan: PathLike | None = None,
) -> pd.DataFrame:
    """Summarise each person's deliberate movements by period, beside the unfiltered figures.

    Parameters
    ----------
    db, approach, model, estimator, participant, start, end, timezone
        What to read and how to judge it, as in `movements`.
    by
        "all", "session", "hour", "day", "week", "month" or "study_day", in local time.
    split, window_days
        Columns of the participants or visits, and annotations' labels, to split by. A visit holds
        for `window_days` on either side.
    since, bin_hours, max_hours
        An annotation from which to count time, in steps of `bin_hours` and for at most `max_hours`.
    pool
        Average over people.
    valid_days, min_movements, min_hours, plan
        `valid_days` keeps only the days that pass the valid-day rule. So does giving that rule's
        `min_movements` or `min_hours`, or a `plan` from `write_plan`.

    Returns
    -------
    A row per participant, device, context and period. A figure that rests on too few movements is
    NaN, and `reason` says so.

    Examples
    --------
    >>> wildpoint.measure("study.db", by="day", split="group")
    """
    by = by.replace("-", "_")
    check_periods(by, timezone)
    analysis = Analysis(
        db,
        approach=approach,
        model=model,
        estimator=estimator,
        participant=participant,
        start=start,
        end=end,
        timezone=timezone,
        min_movements=min_movements,
        min_hours=min_hours,
        plan=plan,
    )
    valid_days = valid_days or any(one is not None for one in (min_movements, min_hours, plan))
    strata = Strata.read(
        analysis.db,
        split,
        since,
        bin_hours,
        max_hours=max_hours,
        window_days=window_days,
        timezone=analysis.timezone,
    )
    tables = []
    for group in analysis.groups(columns_for_summaries() | {by}):  # by="session" needs that label
        if valid_days:
            group = analysis.on_valid_days(group)
        tables.append(group_measures(analysis, group, by, strata))
        del group  # before the next group is read
    table = (
        pd.concat(tables)
        .infer_objects()
        .sort_values("participant", kind="stable", ignore_index=True)
    )
    return analysis.stamped(pooled(table, [*KEYS[1:], *strata.columns]) if pool else table)


def group_measures(
    analysis: Analysis, group: Group, by: str, strata: Strata | None = None
) -> pd.DataFrame:
    """Return the rows of `measure` for one group of participants."""
    (found, inputs, history), timezone = group, analysis.timezone
    model, approaches = analysis.model, analysis.approaches
    movements = found.movements.assign(**{name: inputs[name] for name in STANDARD_TIMES})
    levels, codes = (strata or Strata()).coded(found)
    first = first_days(history, timezone) if by == "study_day" else None
    table, (cell, discarded, active) = _cells(found, codes, by, timezone, first)
    n = len(table)
    cells = Cells(cell, n, day_number(movements, timezone))
    # Movements with and without a target meet different classifiers, which would shift a figure
    # with the share that has one. So the figures that need no target have a verdict of their own.
    target_free = [name for name in approaches if not APPROACHES[name].needs_target]
    verdicts, free_verdicts = (_verdicts(model, inputs, some) for some in (approaches, target_free))

    table["hours_recorded"] = np.bincount(active, found.activity["recorded_ms"], n) / HOUR_MS
    counted = {
        "n_discarded": discarded,
        "n_movements": cell,
        "n_coarse": cell[movements["coarse"].to_numpy()],
        "n_deliberate": cell[verdicts.deliberate],
    }
    table = table.assign(**{name: np.bincount(at, minlength=n) for name, at in counted.items()})
    table["share_dropped"] = 1 - table["n_deliberate"] / table["n_movements"]
    targeted = movements["id_bits"].notna().to_numpy()
    families = (
        figures(movements, cells, verdicts, targeted, "target"),
        figures(movements, cells, free_verdicts, np.ones_like(targeted), "no_target"),
    )
    profile, remarks = profile_of(movements, cells, found.activity, active)
    table = pd.concat([table, *families, profile], axis=1)
    table = table.rename(columns={"approach_target": "approach"})
    table["approach"] = table["approach"].fillna(table["approach_no_target"])
    table["two_devices"] = _mixed(table, pd.Series(cell, movements.index), history)
    n_doubtful = cells.tally(verdicts.doubtful | free_verdicts.doubtful)
    n_tap_costs = cells.tally(inputs[TAP_COST].to_numpy() != 0)
    table["reason"] = _reasons(table, n_doubtful, n_tap_costs, remarks)
    table = table.assign(model=model.name, pipeline_version=PIPELINE_VERSION)
    own = levels.iloc[table.pop("stratum").to_numpy(np.int64)].reset_index(drop=True)
    return pd.concat([table[KEYS], own, table.drop(columns=KEYS)], axis=1)


def _cells(
    found: Extract, strata: list[Ints], by: str, timezone: str, first: pd.Series | None
) -> tuple[pd.DataFrame, list[Ints]]:
    """The labels of the result's rows, in order, and for each table its rows' places among them."""
    heads, lengths = [], []
    for rows, stratum in zip(found, strata, strict=True):
        labels = rows[_LOG].assign(period=period_of(rows, by, timezone, first), stratum=stratum)
        # Neighbours mostly share their labels, so only the first of each run is grouped.
        opens = np.ones(len(rows), np.bool_)
        opens[1:] = np.any([labels[key].array[1:] != labels[key].array[:-1] for key in _CELL], 0)
        heads.append(labels[opens])
        lengths.append(np.diff(np.flatnonzero(opens), append=len(rows)))
    cells = pd.concat(heads, ignore_index=True).groupby(_CELL)
    places = cells.ngroup().to_numpy(np.int64).repeat(np.concatenate(lengths))
    table = cells.size().index.to_frame(index=False)
    return table, np.split(places, np.cumsum([len(rows) for rows in found[:-1]]))


def _verdicts(model: Model, inputs: pd.DataFrame, approaches: list[str]) -> Verdicts:
    p, used = model.judge({str(name): own.to_numpy() for name, own in inputs.items()}, approaches)
    pace_sd, doubtful = np.zeros(len(p), np.float32), np.zeros(len(p), np.bool_)
    for at, name in enumerate(approaches):
        if kind := TIME_KINDS.get(name):
            np.copyto(pace_sd, inputs[kind.pace_sd].to_numpy(), where=used == at)
            doubtful |= (used == at) & (inputs[kind.doubtful].to_numpy() == 1)
    return Verdicts(
        p > THRESHOLD, used.astype(np.int8), [*approaches, NO_APPROACH], pace_sd, doubtful
    )


def _mixed(table: pd.DataFrame, cells: pd.Series, history: pd.DataFrame) -> Bools:
    """Mark the rows with no device label whose movements, with those just before, look like two.

    `cells` gives the row of each measured movement. `history` also has those of other dates.
    """
    mixed = np.zeros(len(table), np.bool_)
    cell = cells.reindex(history.index, fill_value=-1).to_numpy()
    t_ms = history["end_ms"].where(history["has_calendar"], -np.inf).to_numpy()
    for places in map(np.asarray, history.groupby(_LOG).indices.values()):
        if history["device"].iat[places[0]]:
            continue
        rows = places[np.argsort(t_ms[places], kind="stable")]
        own = {name: history[name].to_numpy()[rows] for name in devices.TELLTALES}
        for at in pd.Series(rows).groupby(cell[rows]).indices.values():
            if (row := cell[rows[at[0]]]) >= 0:
                span = slice(max(at[0] - _EARLIER_MOVEMENTS, 0), at[-1] + 1)
                mixed[row] = devices.two_devices(rows_of(own, span)) is not None
    return mixed


def _reasons(
    table: pd.DataFrame, n_doubtful: Ints, n_tap_costs: Ints, remarks: dict[str, Bools]
) -> list[str]:
    """Why figures are empty or less sure, in words."""
    few = f"fewer than {MIN_DELIBERATE} deliberate movements"
    free, sized = (table[kind.standard].notna() for kind in (NO_TARGET, WITH_TARGET))
    no_targets = table["n_movements_target"] == 0
    notable = _NOTABLE_SHARE * table["n_movements"]
    doubtful, empty = n_doubtful > notable, ~free | (~sized & ~no_targets)
    applies = pd.DataFrame(
        {
            "cannot be told from a distracted period": doubtful & empty,
            "leaves out hours or days that cannot be told from distracted ones": doubtful & ~empty,
            few: ~free & ~sized & ~doubtful,
            f"{few} by the approach that needs no target": ~free & sized & ~doubtful,
            "no target sizes": free & no_targets,
            f"{few} with a target size": free & ~sized & ~no_targets & ~doubtful,
            "time does not clearly rise with ID": sized & table["fitts_b_ms"].isna(),
            "the log looks like two devices: label them": table["two_devices"],
            "the standard time allows for a switch between taps and buttons": n_tap_costs > notable,
            "sampled too coarsely for 7 Hz": table["n_coarse"] > table["n_movements"] / 2,
            **remarks,
        }
    )
    words = list(applies.columns)
    return ["; ".join(compress(words, row)) for row in applies.to_numpy(np.bool_).tolist()]

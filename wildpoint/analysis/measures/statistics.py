"""The figures in a row of measures: filtered and unfiltered, with intervals, and pooled."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from wildpoint.arrays import Bools, Columns, Floats, Ints
from wildpoint.features.registry import profiled, summarised
from wildpoint.laws.fitts import lines_by_group

MIN_DELIBERATE = 10
DAY_SD = 0.065  # of the log standard time between one person's days, in real desktop logs
_FILTER_SD = 0.025  # of a mean, against a perfect filter, between simulated people


class Verdicts(NamedTuple):
    deliberate: Bools
    used: np.ndarray  # each movement's place in `approaches`
    approaches: list[str]
    pace_sd: np.ndarray  # of the log pace by which it was judged, or 0
    doubtful: Bools  # in a period that cannot be told from a distracted one


class Cells(NamedTuple):
    """Where each movement belongs in a table of measures."""

    row: Ints
    n_rows: int
    day: Ints

    def tally(self, movements: Ints | Bools) -> Ints:
        return np.bincount(self.row[movements], minlength=self.n_rows)


def figures(
    movements: pd.DataFrame, cells: Cells, verdicts: Verdicts, judged: Bools, family: str
) -> pd.DataFrame:
    """One family of figures for each row, from the movements that are `judged`."""
    statistics = _statistics(family)
    everything, kept = np.flatnonzero(judged), np.flatnonzero(judged & verdicts.deliberate)
    filtered, spreads = _summary(movements, kept, cells, statistics)
    unfiltered, _ = _summary(movements, everything, cells, statistics)
    by_approach = [
        cells.tally(judged & (verdicts.used == at)) for at in range(len(verdicts.approaches))
    ]
    n_judged, n = cells.tally(everything), cells.tally(kept)
    main_approach = np.where(n_judged > 0, np.argmax(by_approach, axis=0), len(by_approach))
    columns = {
        f"approach_{family}": pd.Index([*verdicts.approaches, None]).take(main_approach),
        f"n_movements_{family}": n_judged,
        f"n_deliberate_{family}": n,
    }
    # Besides the scatter of the movements, there is doubt about the pace by which they were chosen,
    # the luck of the days, and an error of the filter itself that no amount of data removes.
    counted = np.where(n > 0, n, np.nan)
    pace_sd = np.bincount(cells.row[kept], verdicts.pace_sd[kept], cells.n_rows) / counted
    shared = pace_sd**2 + DAY_SD**2 / _effective_days(cells, kept) + _FILTER_SD**2
    for name, values in filtered.items():
        columns[name] = values
        if name in spreads:
            margin = np.exp(_student_95(n) * np.sqrt(spreads[name] ** 2 / counted + shared))
            columns |= {f"{name}_low": values / margin, f"{name}_high": values * margin}
        columns[f"{name}_unfiltered"] = unfiltered[name]
    return pd.DataFrame(columns)


def _statistics(family: str) -> dict[str, str]:
    """Each measure's summary. The first is the standard time, and the first two have intervals."""
    own = (one for one in summarised() if one.needs_target == (family == "target"))
    return {one.name: str(one.summary) for one in own}


def _effective_days(cells: Cells, kept: Ints) -> Floats:
    """How many equally full days would say as much as each row's days do."""
    sizes = pd.DataFrame({"row": cells.row[kept], "day": cells.day[kept]}).value_counts(sort=False)
    rows, n = sizes.index.get_level_values("row"), sizes.to_numpy()
    total, squares = (np.bincount(rows, values, cells.n_rows) for values in (n, n**2))
    return np.maximum(total**2 / np.maximum(squares, 1), 1.0)


def _summary(
    movements: pd.DataFrame, rows: Ints, cells: Cells, statistics: dict[str, str]
) -> tuple[Columns, Columns]:
    """The figures from these rows of `movements`, and the relative SD of the first two."""

    def column(name: str) -> Floats:
        return movements[name].to_numpy(np.float64)[rows]

    row = cells.row[rows]
    groups = pd.Series(pd.Categorical.from_codes(row, pd.RangeIndex(cells.n_rows)))
    standard, per_unit = list(statistics)[:2]
    summary, spreads = {}, {}
    for name, statistic in statistics.items():
        in_logs = statistic == "geometric mean"
        values = pd.Series(column(name), copy=False)
        if in_logs:
            values = pd.Series(np.log(values.where(values > 0)))
        grouped = values.groupby(groups, observed=False)
        figure = grouped.agg(statistic.removeprefix("geometric "))
        figure = figure.where(grouped.count() >= MIN_DELIBERATE)
        summary[name] = np.exp(figure.to_numpy()) if in_logs else figure.to_numpy()
        if name in (standard, per_unit):
            spreads[name] = grouped.std().to_numpy() / (1.0 if in_logs else summary[name])
    summary[_cv(per_unit)] = spreads[per_unit]
    if per_unit == "mt_per_id_ms":
        a_ms, b_ms, r, n = lines = lines_by_group(
            column("id_bits"), column("mt_ms"), row, cells.n_rows
        )
        sloped = (n >= MIN_DELIBERATE) & lines.rise_clearly()
        summary["fitts_a_ms"] = np.where(sloped, a_ms, np.nan)
        summary["fitts_b_ms"] = np.where(sloped, b_ms, np.nan)
        summary["ip_bits_per_s"] = 1000 / summary["fitts_b_ms"]
        summary["fitts_r"] = np.where(n >= MIN_DELIBERATE, r, np.nan)
    return summary, spreads


def _cv(name: str) -> str:
    return name.removesuffix("ms") + "cv"


def _student_95(n: Ints) -> Floats:
    """How many standard errors either side of a mean of `n` span its 95% interval."""
    sizes, places = np.unique(n, return_inverse=True)
    return np.asarray(stdtrit(sizes - 1, 0.975), np.float64)[places]


def pooled(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Means over participants, who count equally, with Student's interval between them.

    A figure and its unfiltered twin come from the same people, all judged by one approach. Logs
    that look like two devices are counted, but give no figures.
    """
    groups = [table[key] for key in keys]
    rows = table.groupby(groups, dropna=False)
    columns: dict[str, pd.Series] = {"n_participants": rows.size()}
    columns |= {
        name: rows[name].sum() for name in ("hours_recorded", "n_movements", "n_deliberate")
    }
    columns["share_dropped"] = rows["share_dropped"].mean()
    for family in ("target", "no_target"):
        statistics = _statistics(family)
        headline = next(iter(statistics))
        label = "approach" if family == "target" else "approach_no_target"
        approach = table[label].where(table[headline].notna() & ~table["two_devices"].astype(bool))
        approach = approach.where(approach.isin(approach.mode()[:1]))
        columns[label] = approach.groupby(groups, dropna=False).first()
        columns[f"n_participants_{family}"] = n = approach.groupby(groups, dropna=False).count()
        for name in [*statistics, *(("fitts_a_ms", "fitts_b_ms") if family == "target" else ())]:
            twins = table[[name, f"{name}_unfiltered"]]
            people = twins.where(approach.notna() & table[name].notna(), axis=0).groupby(
                groups, dropna=False
            )
            columns[name] = mean = people[name].mean()
            if name in list(statistics)[:2]:
                # As a factor, so that the interval of a few people's times cannot go below zero.
                factor = np.exp(_student_95(np.asarray(n, np.int64)) * people[name].sem() / mean)
                columns |= {f"{name}_low": mean / factor, f"{name}_high": mean * factor}
            columns[f"{name}_unfiltered"] = people[f"{name}_unfiltered"].mean()
    for end in ("", "_unfiltered"):
        columns[f"ip_bits_per_s{end}"] = 1000 / columns[f"fitts_b_ms{end}"]
    columns |= {one.name: rows[one.name].mean() for one in profiled()}
    columns |= {name: rows[name].first() for name in ("model", "pipeline_version")}
    return pd.DataFrame(columns).reset_index()

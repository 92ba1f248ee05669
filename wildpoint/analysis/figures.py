"""The figures in a row of measures: filtered and unfiltered, with intervals, and pooled."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from wildpoint.arrays import Bools, Columns, Floats, Ints
from wildpoint.laws.fitts import fitts_lines

MIN_DELIBERATE = 10
# Each figure is the mean of a movement's column, or the median where that has a long tail. The
# first of a family is its headline.
STATISTICS = {
    "target": {"mt_per_id_ms": "mean", "time_in_target_ms": "mean"},
    "no_target": {
        "mt_per_log_distance_ms": "mean",
        "mt_ms": "mean",
        "n_submovements": "mean",
        "length_ratio": "median",
        "movement_error_px": "mean",
        "n_pauses": "mean",
        "longest_pause_ms": "mean",
        "click_duration_ms": "median",
        "click_slip_px": "mean",
        "normalised_jerk": "median",
        "tremor_power_px2": "median",
    },
}

_FILTER_SD = 0.025  # of a mean, against a perfect filter, between simulated people


class Verdicts(NamedTuple):
    deliberate: Bools
    used: Ints  # each movement's place in `approaches`
    approaches: list[str]
    pace_sd: Floats  # of the log pace by which it was judged, or 0


def figures(
    movements: pd.DataFrame,
    cell: Ints,
    n_cells: int,
    verdicts: Verdicts,
    judged: Bools,
    family: str,
) -> pd.DataFrame:
    """One family of figures for each cell, from the movements that are `judged`."""
    statistics = STATISTICS[family]
    headline = next(iter(statistics))
    everything, kept = np.flatnonzero(judged), np.flatnonzero(judged & verdicts.deliberate)
    filtered, unfiltered = (
        _summary(movements, rows, cell[rows], n_cells, statistics) for rows in (kept, everything)
    )
    first = np.full(n_cells, len(cell))
    np.minimum.at(first, cell[everything], everything)
    used = np.append(verdicts.used, len(verdicts.approaches))[first]
    n = np.bincount(cell[kept], minlength=n_cells)
    columns = {
        f"approach_{family}": pd.Index([*verdicts.approaches, None]).take(used),
        f"n_movements_{family}": np.bincount(cell[everything], minlength=n_cells),
        f"n_deliberate_{family}": n,
    }
    # Besides the scatter of the movements, there is doubt about the pace by which they were chosen,
    # and an error of the filter itself that no amount of data removes.
    counted = np.where(n > 0, n, np.nan)
    pace_sd = np.bincount(cell[kept], verdicts.pace_sd[kept], n_cells) / counted
    scatter = filtered[_cv(headline)] / np.sqrt(counted)
    margin = np.exp(_student_95(n) * np.sqrt(scatter**2 + pace_sd**2 + _FILTER_SD**2))
    for name, values in filtered.items():
        columns[name] = values
        if name == headline:
            columns |= {f"{name}_low": values / margin, f"{name}_high": values * margin}
        columns[f"{name}_unfiltered"] = unfiltered[name]
    return pd.DataFrame(columns)


def _summary(
    movements: pd.DataFrame, rows: Ints, cell: Ints, n_cells: int, statistics: dict[str, str]
) -> Columns:
    def column(name: str) -> Floats:
        return movements[name].to_numpy(np.float64)[rows]

    cells = pd.Series(pd.Categorical.from_codes(cell, pd.RangeIndex(n_cells)))
    summary, headline = {}, next(iter(statistics))
    for name, statistic in statistics.items():
        values = pd.Series(column(name), copy=False).groupby(cells, observed=False)
        summary[name] = values.agg(statistic).where(values.count() >= MIN_DELIBERATE).to_numpy()
        if name == headline:
            sd = values.std().to_numpy()
    summary[_cv(headline)] = sd / summary[headline]
    if headline == "mt_per_id_ms":
        a_ms, b_ms, r, n = lines = fitts_lines(column("id_bits"), column("mt_ms"), cell, n_cells)
        sloped = (n >= MIN_DELIBERATE) & lines.rise_clearly()
        summary["fitts_a_ms"] = np.where(sloped, a_ms, np.nan)
        summary["fitts_b_ms"] = np.where(sloped, b_ms, np.nan)
        summary["ip_bits_per_s"] = 1000 / summary["fitts_b_ms"]
        summary["fitts_r"] = np.where(n >= MIN_DELIBERATE, r, np.nan)
    return summary


def _cv(name: str) -> str:
    return name.removesuffix("ms") + "cv"


def _student_95(n: Ints) -> Floats:
    """How many standard errors either side of a mean of `n` span its 95% interval."""
    sizes, places = np.unique(n, return_inverse=True)
    return np.asarray(stdtrit(sizes - 1, 0.975), np.float64)[places]


def pooled(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Means over participants, who count equally, with Student's interval between them.

    A figure and its unfiltered twin come from the same people, all judged by one approach.
    """
    groups = [table[key] for key in keys]
    rows = table.groupby(groups, dropna=False)
    columns = {"n_participants": rows.size()}
    columns |= {
        name: rows[name].sum() for name in ("hours_recorded", "n_movements", "n_deliberate")
    }
    columns["share_dropped"] = rows["share_dropped"].mean()
    for family, statistics in STATISTICS.items():
        headline = next(iter(statistics))
        label = "approach" if family == "target" else "approach_no_target"
        approach = table[label].where(table[headline].notna())
        approach = approach.where(approach.isin(approach.mode()[:1]))
        columns[label] = approach.groupby(groups, dropna=False).first()
        columns[f"n_participants_{family}"] = n = approach.groupby(groups, dropna=False).count()
        for name in statistics:
            twins = table[[name, f"{name}_unfiltered"]]
            people = twins.where(approach.notna() & table[name].notna(), axis=0).groupby(
                groups, dropna=False
            )
            columns[name] = mean = people[name].mean()
            if name == headline:
                margin = _student_95(np.asarray(n, np.int64)) * people[name].sem()
                columns |= {f"{name}_low": mean - margin, f"{name}_high": mean + margin}
            columns[f"{name}_unfiltered"] = people[f"{name}_unfiltered"].mean()
    columns |= {name: rows[name].first() for name in ("model", "pipeline_version")}
    return pd.DataFrame(columns).reset_index()

"""The symptom profile of each row of measures, from all movements and all motion."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from wildpoint.analysis.measures.statistics import MIN_DELIBERATE, Cells
from wildpoint.arrays import Bools, Columns, Floats, Ints
from wildpoint.classifier.personal import NO_TARGET
from wildpoint.classifier.standard import REFERENCE_DISTANCE_PX, REFERENCE_TARGET_PX
from wildpoint.features.measure import Measure
from wildpoint.features.registry import profiled
from wildpoint.features.tremor import LEAST_PEAKS, LEAST_WINDOWS, tremor_of

_ROUNDS = 4


def profile_of(
    movements: pd.DataFrame, cells: Cells, activity: pd.DataFrame, active: Ints
) -> tuple[pd.DataFrame, dict[str, Bools]]:
    """Return the profile for each row, and the rows to which each remark on it applies.

    `active` is the row to which each row of `activity` belongs.
    """
    log_distance = np.log(movements["distance_px"].to_numpy() / REFERENCE_DISTANCE_PX)
    # An unknown target counts as the reference.
    log_size = np.nan_to_num(np.log(movements["target_px"].to_numpy() / REFERENCE_TARGET_PX))
    columns, remarks = _tremor(activity, active, cells.n_rows)
    for one in profiled():
        if one.over == "all":
            values = movements[one.name].to_numpy(np.float64)
            known = ~np.isnan(values)
            effect = one.exponents[0] * log_distance[known] + one.exponents[1] * log_size[known]
            columns[one.name] = _adjusted(
                one, values[known], effect, cells.row[known], cells.n_rows
            )
    log_ms = pd.Series(np.log(movements[NO_TARGET.standard].to_numpy())).groupby(cells.row)
    spread = log_ms.std().where(log_ms.count() >= MIN_DELIBERATE)
    columns["standard_mt_sd"] = spread.reindex(range(cells.n_rows)).to_numpy()
    n_failed, n_presses = (
        np.bincount(active, activity[name], cells.n_rows) for name in ("n_failed", "n_presses")
    )
    columns["failed_click_share"] = n_failed / _if_enough(n_presses)
    return pd.DataFrame({one.name: columns[one.name] for one in profiled()}), remarks


def _if_enough(n: Floats | Ints) -> Floats:
    return np.where(n >= MIN_DELIBERATE, n, np.nan)


def _adjusted(measure: Measure, values: Floats, effect: Floats, row: Ints, n_rows: int) -> Floats:
    """Each row's summary, as it would be had every movement been the reference movement.

    `effect` is what a movement's distance and target add to the log of the measure, or to the log
    odds of a fraction.
    """

    def total(each: Floats) -> Floats:
        return np.bincount(row, each, n_rows).astype(np.float64)

    n = _if_enough(np.bincount(row, minlength=n_rows))
    if measure.summary == "median":
        medians = pd.Series(values / np.exp(effect)).groupby(row).median().reindex(range(n_rows))
        return np.where(n > 0, medians, np.nan)
    plain = total(values) / n
    if measure.unit != "fraction":
        return np.asarray(plain / (total(np.exp(effect)) / n))
    # Find the log odds at which these movements would give the fraction that was seen.
    seen = logit(np.clip(plain, 1e-9, 1 - 1e-9))
    log_odds = seen.copy()
    for _ in range(_ROUNDS):
        log_odds += seen - logit(total(expit(log_odds[row] + effect)) / n)
    return np.where((plain > 0) & (plain < 1), expit(log_odds), plain)


def _tremor(activity: pd.DataFrame, active: Ints, n_rows: int) -> tuple[Columns, dict[str, Bools]]:
    n_windows, n_calm, n_coarse = (
        np.bincount(active, activity[name], n_rows).astype(np.int64)
        for name in ("n_windows", "n_calm_windows", "n_coarse_windows")
    )
    too_slow = n_coarse > n_windows
    known = (n_windows >= LEAST_WINDOWS) & ~too_slow
    px, mm, share = np.tile(np.where(known, 0.0, np.nan), (3, 1))
    hz = np.full(n_rows, np.nan)
    at = np.flatnonzero(activity["peak_hz"].notna().to_numpy() & known[active])
    peaks = activity[["peak_hz", "peak_px", "peak_mm", "peak_is_calm"]].take(at).to_numpy(float)
    rows = pd.Series(at).groupby(active[at]).indices
    for row in np.flatnonzero(np.bincount(active[at]) >= LEAST_PEAKS).tolist():
        peak_hz, peak_px, peak_mm, calm = peaks[rows[row]].T
        px[row], hz[row], share[row], own = tremor_of(
            peak_hz, peak_px, calm > 0, n_windows[row], n_calm[row]
        )
        mm[row] = pd.Series(peak_mm[own]).dropna().median() if len(own) else 0.0
    columns = {"tremor_amplitude_px": px, "tremor_amplitude_mm": mm}
    return columns | {"tremor_frequency_hz": hz, "tremor_share": share}, {
        "sampled too slowly to show tremor": too_slow,
        "too little hovering to rule out a small tremor": (px == 0) & (n_calm < LEAST_PEAKS),
    }

"""Throughput per sequence of a pointing task, and paired comparisons of devices or conditions."""

from collections import Counter
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from wildpoint.analysis.inference.regression import Estimate
from wildpoint.analysis.tasks.trials import scored, trial_groups
from wildpoint.arrays import Columns, rows_of
from wildpoint.errors import WildpointError
from wildpoint.io.scope import Data, Day, Participants, Scope
from wildpoint.laws.throughput import effective_measures

_COLUMNS = [
    *("participant", "device", "condition", "session", "amplitude_px", "width_px", "n_trials"),
    *("ae_px", "we_px", "ide_bits", "mt_ms", "error_rate", "throughput_bits_per_s"),
    *("run", "start_ms"),
]
_FACTORS = ("device", "condition")
_COMPARED = ["throughput_bits_per_s", "mt_ms", "error_rate"]
_GEOMETRY = ["amplitude_px", "width_px"]


def throughput(
    db: Data = None,
    *,
    compare: str | None = None,
    participant: Participants = None,
    start: Day = None,
    end: Day = None,
    timezone: str = "UTC",
) -> pd.DataFrame:
    """Compute ISO 9241-9's effective measures and throughput from a pointing task.

    Parameters
    ----------
    db, participant, start, end, timezone
        What to read, as in `movements`.
    compare
        "device" or "condition", for the paired difference b - a of each pair, with its 95%
        interval.

    Returns
    -------
    A row per sequence of trials or, with `compare`, per pair and measure. `attrs["left_out"]`
    counts what is missing.

    Examples
    --------
    >>> wildpoint.throughput("study.db", compare="device")
    """
    if compare not in (None, *_FACTORS):
        raise WildpointError(f"Cannot compare by {compare!r}. Use {' or '.join(_FACTORS)}.")
    rows: list[dict[str, Any]] = []
    left_out = Counter[str]()
    scope = Scope(db, participant=participant, start=start, end=end, timezone=timezone)
    with scope.open() as store:
        for own in map(scored, trial_groups(scope, store, "pointing")):
            left_out.update(own.attrs.pop("left_out"))
            rows += map(_row, _sequences(own))
    if not rows:
        raise WildpointError(
            f"{store.path}: holds no pointing sequences. Run `wildpoint task pointing`, or import "
            "events that have `task` in their context column and target boxes."
        )
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table = table.sort_values("participant", kind="stable", ignore_index=True)
    result = table if compare is None else _comparison(table, compare, str(store.path))
    result.attrs["left_out"] = dict(left_out)
    return result


def _sequences(trials: pd.DataFrame) -> list[Columns]:
    """Split some participants' trials into sequences, in the order in which they were done."""
    # Many loggers keep only the hits, so a person's imported clicks must show that they can miss.
    misses = (trials["success"] == 0) & (trials["run"] == "")
    can_miss = misses.groupby([trials["participant"], trials["device"]]).transform("any")
    trials = trials.assign(shows_misses=can_miss | (trials["run"] != ""))
    columns = {name: trials[name].to_numpy() for name in trials.columns}
    steps = trials.groupby(["participant", "run", "step", "device"]).indices.values()
    sequences = (rows_of(columns, np.asarray(rows)) for rows in steps)
    return sorted(sequences, key=lambda own: (own["session"][0], own["start_ms"][0]))


def _row(trials: Columns) -> dict[str, Any]:
    origins, targets, clicks = (
        np.column_stack([trials[f"{point}x"], trials[f"{point}y"]])
        for point in ("from_", "", "click_")
    )
    follows = trials["start_ms"] == np.roll(trials["end_ms"], 1)
    return {
        **{name: trials[name][0] for name in _COLUMNS if name in trials},
        "amplitude_px": round(trials["amplitude"].mean(), 1),
        "width_px": trials["width"][0],
        "n_trials": len(follows),
        "error_rate": np.mean(trials["success"] == 0) if trials["shows_misses"][0] else np.nan,
        **effective_measures(origins, targets, clicks, trials["mt_ms"], follows)._asdict(),
    }


def _comparison(table: pd.DataFrame, factor: str, source: str) -> pd.DataFrame:
    """Compare each pair of labels within participants or, with only one, within geometries."""
    [other] = set(_FACTORS) - {factor}
    usable = table.dropna(subset="throughput_bits_per_s").round(dict.fromkeys(_GEOMETRY, 0))
    cells = usable.groupby([factor, "participant", other, *_GEOMETRY])[_COMPARED].mean()
    rows = []
    for a, b in combinations(sorted(usable[factor].unique()), 2):
        sides = {"a": cells.xs(a), "b": cells.xs(b)}
        pairs = pd.concat(sides, axis=1, join="inner")
        if pairs.empty:
            continue
        people = pairs.groupby("participant").mean()
        pairs, unit = (people, "participant") if len(people) > 1 else (pairs, "amplitude and width")
        for name in _COMPARED:
            known = pairs[pairs["a", name].notna() & pairs["b", name].notna()]
            if known.empty:
                continue
            in_a, in_b = known["a", name], known["b", name]
            labels = {"measure": name, "a": a, "b": b, "paired_by": unit, "n_pairs": len(known)}
            means = {"mean_a": in_a.mean(), "mean_b": in_b.mean()}
            rows.append(labels | means | _paired_test(in_b - in_a))
    if not rows:
        raise WildpointError(
            f"{source}: nobody has done the same targets under two {factor} labels and one "
            f"{other} label. Run the task again on the same screen with another --{factor}."
        )
    return pd.DataFrame(rows)


def _paired_test(differences: pd.Series) -> dict[str, float]:
    """Return the mean with Student's 95% interval and two-sided test, if the differences vary."""
    n = len(differences)
    estimate = Estimate(differences.mean(), differences.std() / np.sqrt(n) or np.nan, n - 1)
    names = "difference", "difference_low", "difference_high", "p_value"
    return dict(zip(names, (estimate.value, *estimate.interval, estimate.p), strict=True))

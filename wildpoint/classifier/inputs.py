"""A classifier's inputs: features as they are, normalised per person, or relative to their pace.

An input is NaN where it cannot be had, for want of a target or of history. A person's task
movements never shape the inputs of their natural ones.
"""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from wildpoint.arrays import Columns, Floats, Ints
from wildpoint.classifier.approaches import NORMALISED
from wildpoint.classifier.markov import MAX_ODDNESS
from wildpoint.classifier.pace import Estimate, History, estimate_paces
from wildpoint.features.threads import one_blas_thread

PERSON = ["participant", "device"]  # the same hand is another person on another device
MIN_HISTORY = 20

# Prefix of the inputs: the feature that the pace is of, and its log SD in deliberate movements.
PACES = {"id": ("mt_per_id_ms", 0.13), "distance": ("mt_per_log_distance_ms", 0.17)}
# These differ so much between people that they are taken against the person's typical value.
PERSONAL = ("peakiness", "settle_share")
_PACE_INPUTS = ("_lag", "_pace_sd", "_share_log_odds", *(f"_{name}" for name in PERSONAL))
_ODDNESS = {"detour": 18.0, "stall_share": 22.0, "rest_share": 14.0, "settle_share": 3.0}
_LEAST_TASK_SHARE = 0.85  # or the slower half of an uneven but attentive person looks distracted
_BETWEEN_UNDATED_MS = 3_600_000.0

# Histories are named by participant, device, context and prefix.
Estimator = Callable[[dict[tuple[str, ...], History]], list[Estimate]]


def afresh(histories: dict[tuple[str, ...], History]) -> list[Estimate]:
    return estimate_paces(list(histories.values()))


def prefixes_in(names: Iterable[str]) -> list[str]:
    """The paces that these inputs rest on."""
    wanted = set(names)
    return [one for one in PACES if any(one + suffix in wanted for suffix in _PACE_INPUTS)]


def features_behind(names: Iterable[str]) -> set[str]:
    """The columns of a movement that these inputs are made of."""
    features = {name.removesuffix(NORMALISED) for name in names}
    for prefix in prefixes_in(features):
        features -= {prefix + suffix for suffix in _PACE_INPUTS}
        features |= {PACES[prefix][0], *PERSONAL, *_ODDNESS}
    return features


@one_blas_thread()
def inputs_of(
    movements: pd.DataFrame,
    names: Iterable[str],
    *,
    paired: bool = False,
    estimator: Estimator = afresh,
) -> pd.DataFrame:
    """The named inputs for each row of `movements`.

    A formal task has its own pace. Training and evaluation want it `paired` instead: judged by the
    pace of the person's natural movements, where there are enough of those.
    """
    wanted = list(dict.fromkeys(names))
    columns = _normalised(movements, [name for name in wanted if name.endswith(NORMALISED)])
    if prefixes_in(wanted):
        columns |= _relative_to_pace(movements, wanted, paired, estimator)
    columns |= {name: movements[name].to_numpy(np.float64) for name in wanted if name in movements}
    return pd.DataFrame({name: columns[name] for name in wanted}, movements.index, copy=False)


def _normalised(movements: pd.DataFrame, names: list[str]) -> Columns:
    """Z-scores by the mean and SD of the person's natural movements (the paper's Approach 2)."""
    if not names:
        return {}
    values = movements[[name.removesuffix(NORMALISED) for name in names]].astype(np.float64)
    history = values.where(movements["context"] == "natural", axis=0)
    people = history.groupby([movements[key] for key in PERSON])
    sd = people.transform("std")
    scores = (values - people.transform("mean")) / sd.where(sd > 1e-9, np.inf)
    scores = scores.where(people.transform("count") >= MIN_HISTORY)
    return dict(zip(names, scores.to_numpy().T, strict=True))


def _relative_to_pace(
    movements: pd.DataFrame, wanted: list[str], paired: bool, estimator: Estimator
) -> Columns:
    prefixes = prefixes_in(wanted)
    needed = features_behind(f"{prefix}_lag" for prefix in prefixes)
    features = {name: movements[name].to_numpy(np.float64) for name in needed}
    log_ms = {prefix: np.log(features[PACES[prefix][0]]) for prefix in prefixes}
    oddness, clock_ms = oddness_of(features), one_clock_ms(movements)
    natural = (movements["context"] == "natural").to_numpy()
    dated = movements["has_calendar"].to_numpy()
    histories: dict[tuple[str, ...], History] = {}
    places: list[tuple[str, Ints, Ints]] = []
    people = movements.groupby(PERSON if paired else [*PERSON, "context"], sort=False)
    for person in map(np.asarray, people.indices.values()):
        rows = person[np.argsort(clock_ms[person], kind="stable")]
        for prefix in prefixes:
            judged = rows[np.isfinite(log_ms[prefix][rows])]
            own = judged[natural[judged]]
            if len(own) < MIN_HISTORY:
                judged = own = judged[~natural[judged]]
            if len(own) >= MIN_HISTORY:
                labels = [movements[key].iat[own[0]] for key in (*PERSON, "context")]
                values = log_ms[prefix][own], oddness[own], clock_ms[own]
                histories[(*map(str, labels), prefix)] = history_of(prefix, str(labels[2]), *values)
                places.append((prefix, own, judged))

    estimated = zip(places, histories.values(), estimator(histories), strict=True)
    columns: Columns = {
        name: np.full(len(movements), np.nan) for name in wanted if prefixes_in([name])
    }
    for (prefix, own, judged), history, estimate in estimated:
        pace = list(estimate.pace)
        if len(judged) > len(own):
            # A task has the pace of the natural movements around it, if a calendar says which.
            placed = natural[judged] | (dated[judged] & dated[own].any())
            pace = [
                np.where(placed, np.interp(clock_ms[judged], history.t_ms, part), np.median(part))
                for part in pace
            ]
        usual = typical(history, estimate, [features[name][own] for name in PERSONAL])
        personal = [features[name][judged] for name in PERSONAL]
        for name, part in paced(prefix, log_ms[prefix][judged], personal, pace, usual).items():
            if name in columns:
                columns[name][judged] = part
    return columns


def oddness_of(features: Columns) -> Floats:
    total = sum(weight * features[name] for name, weight in _ODDNESS.items())
    return np.minimum(np.maximum(total, 0), MAX_ODDNESS)


def history_of(prefix: str, context: str, log_ms: Floats, oddness: Floats, t_ms: Floats) -> History:
    least_share = 0.0 if context == "natural" else _LEAST_TASK_SHARE
    return History(log_ms, oddness, t_ms, PACES[prefix][1], least_share)


def typical(history: History, estimate: Estimate, personal: Iterable[Floats]) -> list[float]:
    """The means of the `PERSONAL` features, over the movements that seem deliberate."""
    n = len(estimate.settled_log_ms)
    lag = (history.log_ms[:n] - estimate.settled_log_ms) / history.spread
    weights = np.exp(-0.5 * lag**2 - history.oddness[:n]) + 1e-12
    return [float(weights @ values[:n] / weights.sum()) for values in personal]


def paced(
    prefix: str,
    log_ms: Floats,
    personal: Iterable[Floats],
    pace: Iterable[Floats],
    usual: Iterable[float],
) -> Columns:
    """The lag (log time over the pace), and the other inputs with this prefix."""
    log_pace, sd, share_log_odds = pace
    own = (values - mean for values, mean in zip(personal, usual, strict=True))
    inputs = (log_ms - log_pace, sd, share_log_odds, *own)
    return {prefix + suffix: values for suffix, values in zip(_PACE_INPUTS, inputs, strict=True)}


def one_clock_ms(movements: pd.DataFrame) -> Floats:
    """Calendar time, with each person's undated sessions laid one after another long before it."""
    t_ms = movements["end_ms"].to_numpy(np.float64, copy=True)
    rows = ~movements["has_calendar"].to_numpy()
    keys = [*PERSON, "session_id"]
    undated = movements.loc[rows, [*keys, "end_ms"]].groupby(keys)["end_ms"]
    lasts_ms = undated.max() - undated.min() + _BETWEEN_UNDATED_MS
    shift_ms = lasts_ms.groupby(PERSON).cumsum() - lasts_ms - undated.min()
    t_ms[rows] += shift_ms.to_numpy()[undated.ngroup()]
    return t_ms

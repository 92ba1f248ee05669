"""Why the filter dropped a movement, and typical movements of each kind."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from wildpoint.arrays import Floats
from wildpoint.classifier.approaches import OWN
from wildpoint.classifier.model import Model
from wildpoint.classifier.personal import TIME_KINDS
from wildpoint.features.filters import STEP_MS
from wildpoint.features.paths import Paths
from wildpoint.features.profiles import profiles_of
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.store.session_reader import SessionReader

KEPT_REASON = "kept"
DOUBTFUL = "in a period that cannot be told from a distracted one"
_TELLING_COST = 1.0  # in log odds
# By a part of the input's name; the first that fits. "Unusual" holds whichever way a model leans.
_WORDS = {
    "_lag": "slow for this person's pace",
    "mt_per": "slow for its distance",
    "detour": "took a detour",
    "dwell_share": "lingered on the way",
    "still_share": "stood still, on the way or before the click",
    "settle_share": "unusual time on the target before the click",
    "approach_share": "unusual share of its time far from the target",
    "movement_": "unusual distance from the straight line",
    "submovements": "unusual number of submovements",
    "peak": "unusual speed profile",
}
_CLEAR_PX = (150, 900)  # distances at which a path is easy to read


class Example(NamedTuple):
    movement: pd.Series
    along_px: Floats
    across_px: Floats
    t_ms: Floats
    speed_px_per_s: Floats


def drop_reasons(movements: pd.DataFrame, model: Model) -> pd.Series:
    """Return `KEPT_REASON`, or in words the input that counted most against each movement.

    The movements come with their verdicts and the classifiers' inputs.
    """
    reasons = pd.Series("could not be judged", movements.index)
    for approach, classifier in model.classifiers.items():
        judged = movements["approach"] == approach
        if not judged.any():
            continue
        weights = pd.Series(classifier.coefficients)
        weights = weights[~weights.index.str.endswith("_share_log_odds")]  # the person's, not its
        own = movements.loc[judged, weights.index]
        kept = own[movements["deliberate"][judged]]
        costs = ((kept if len(kept) else own).median() - own) * weights
        # Whatever is odd about a movement also makes it slow, so its shape is the better reason.
        shape = costs.loc[:, costs.columns.str.startswith(OWN)]
        worst = costs.idxmax(axis=1)
        if len(shape.columns):
            worst = worst.mask(shape.max(axis=1) >= _TELLING_COST, shape.idxmax(axis=1))
        reasons[judged] = worst.map({name: _in_words(name) for name in weights.index})
        if kind := TIME_KINDS.get(approach):
            reasons[judged & (movements[kind.doubtful] == 1)] = DOUBTFUL
    return reasons.mask(movements["deliberate"], KEPT_REASON)


def _in_words(name: str) -> str:
    return next((words for part, words in _WORDS.items() if part in name), f"unusual {name}")


def typical_examples(store: Store, movements: pd.DataFrame, n_each: int = 3) -> list[Example]:
    """Kept movements at evenly spaced ranks of time, and the median one of each main `reason`."""
    clear = movements[movements["distance_px"].between(*_CLEAR_PX) & ~movements["coarse"]]
    ranked = (clear if len(clear) >= 20 else movements).sort_values("mt_ms")
    kept, chosen = ranked[ranked["reason"] == KEPT_REASON], []
    if len(kept):
        ranks = np.unique(np.arange(1, n_each + 1) * len(kept) // (n_each + 1))
        chosen += [kept.iloc[rank] for rank in ranks]
    for reason in (
        movements["reason"].value_counts().index.drop(KEPT_REASON, errors="ignore")[:n_each]
    ):
        alike = ranked[ranked["reason"] == reason]
        chosen += [alike.iloc[len(alike) // 2]] if len(alike) else []
    return [example for movement in chosen if (example := _traced(store, movement))]


def _traced(store: Store, movement: pd.Series) -> Example | None:
    """None if its path has no length or takes no time."""
    reader = SessionReader(store, int(movement["session_id"]))
    events = reader.between(movement["start_ms"], movement["end_ms"])
    x, y = events.x / movement["display_scale"], events.y / movement["display_scale"]
    paths = Paths(events.t_ms, x, y, np.array([0, len(events)]))
    if len(events) < 2 or not (paths.distance_px()[0] and paths.mt_ms()[0]):
        return None
    profiles = profiles_of(paths)
    t_ms = np.arange(len(profiles.speed), dtype=np.float64) * STEP_MS
    return Example(movement, profiles.along, profiles.across, t_ms, profiles.speed * 1000 / STEP_MS)

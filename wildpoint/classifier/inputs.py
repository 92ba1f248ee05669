"""A classifier's inputs: features as they are, as z-scores, or against what is usual for a person.

An input is NaN where it cannot be had, for want of a target or of history. A person's task
movements never shape the inputs of their natural ones.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from wildpoint.arrays import Columns, Floats
from wildpoint.classifier.approaches import NORMALISED
from wildpoint.classifier.pace.estimation import History, estimate_paces
from wildpoint.classifier.personal import (
    BEHIND_PERSONAL,
    MIN_HISTORY,
    PERSON,
    PERSONAL_INPUTS,
    PaceFinder,
    personal_inputs,
)
from wildpoint.features.threads import one_blas_thread


def fresh_paces(histories: dict[tuple[str, ...], History]) -> list[Floats]:
    """Estimate the histories' paces without any cache."""
    return estimate_paces(list(histories.values()))


def features_behind(names: Iterable[str]) -> set[str]:
    """The columns of a movement that these inputs are made of."""
    features = {name.removesuffix(NORMALISED) for name in names}
    return (features - PERSONAL_INPUTS) | set(BEHIND_PERSONAL if features & PERSONAL_INPUTS else ())


@one_blas_thread()
def inputs_of(
    movements: pd.DataFrame,
    names: Iterable[str],
    *,
    paired: bool = False,
    find_paces: PaceFinder = fresh_paces,
    timezone: str = "UTC",
) -> pd.DataFrame:
    """The named inputs for each row of `movements`.

    A formal task has its own pace and habits. Training and evaluation want it `paired` instead:
    judged by those of the person's natural movements, where there are enough of them. `timezone`
    says when a day ends in logs that do not.
    """
    wanted = list(dict.fromkeys(names))
    columns = _normalised(movements, [name for name in wanted if name.endswith(NORMALISED)])
    if personal := PERSONAL_INPUTS.intersection(wanted):
        columns |= personal_inputs(movements, personal, paired, find_paces, timezone)
    columns |= {name: movements[name].to_numpy() for name in wanted - columns.keys()}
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

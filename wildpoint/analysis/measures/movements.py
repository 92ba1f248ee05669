"""The tables of movements: those found in a store, those discarded, and any that a caller has."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wildpoint.analysis.extract.extraction import extracts
from wildpoint.analysis.extract.identifiers import movement_ids
from wildpoint.analysis.extract.records import ALL_REASONS
from wildpoint.analysis.judging import Analysis
from wildpoint.errors import WildpointError
from wildpoint.features.batch import describe
from wildpoint.features.paper import PAPER, PAPER_NAMES
from wildpoint.features.paths import Paths
from wildpoint.features.registry import per_movement
from wildpoint.io.scope import Data, Day, Participants, Scope
from wildpoint.laws.fitts import index_of_difficulty_bits
from wildpoint.recordings.store.database import PathLike

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def movement_columns() -> list[str]:
    """Return the columns of `movements`: labels, the registry's measures and the verdict."""
    labels = ["movement_id", "participant", "session", "device", "context", "start_ms", "end_ms"]
    return [*labels, *per_movement(), "p_deliberate", "deliberate", "approach"]


def movements(
    db: Data = None,
    *,
    approach: str | int | None = None,
    model: PathLike | None = None,
    estimator: "BaseEstimator | None" = None,
    participant: Participants = None,
    start: Day = None,
    end: Day = None,
    timezone: str = "UTC",
) -> pd.DataFrame:
    """List each movement with its features, and whether it was deliberate.

    Parameters
    ----------
    db
        A database, or a DataFrame of events. By default, the database in your data folder.
    approach
        Which inputs the classifier looks at: "relative", "relative_no_target", or the paper's 1 to
        4. By default, the model's own.
    model
        A file from `train`. By default, the shipped model.
    estimator
        A scikit-learn classifier to use in place of a model. A copy is trained on all the task and
        natural movements in `db`, and no movement is judged by a fit that saw it.
    participant
        One label or a list of them. By default, everybody.
    start, end
        The first and last local date to include, such as "2024-03-15". Other days still inform the
        verdicts, so these rows are the same as without the dates.
    timezone
        The local time of logs that hold no UTC offset.

    Returns
    -------
    A row per movement. `attrs["discarded"]` counts what was not pointing, by reason.

    Examples
    --------
    >>> wildpoint.movements("study.db", participant=["P01", "P02"], start="2024-03-01")
    """
    analysis = Analysis(
        db,
        approach=approach,
        model=model,
        estimator=estimator,
        participant=participant,
        start=start,
        end=end,
        timezone=timezone,
    )
    groups = list(movement_groups(analysis))
    discarded = sum((Counter(group.attrs.pop("discarded")) for group in groups), Counter[str]())
    table = pd.concat(groups, ignore_index=True)
    table.attrs["discarded"] = dict(discarded.most_common())
    return table


def movement_groups(analysis: Analysis) -> Iterator[pd.DataFrame]:
    """Yield the rows of `movements` a few participants at a time."""
    for found, inputs, _ in analysis.groups():
        table = analysis.judged(found.movements, inputs)
        table["movement_id"] = movement_ids(table["session_digest"], table["end_ms"])
        table = table[movement_columns()]
        table.attrs["discarded"] = found.discards["reason"].value_counts().to_dict()
        yield table


def discards(
    db: Data = None,
    *,
    participant: Participants = None,
    start: Day = None,
    end: Day = None,
    timezone: str = "UTC",
) -> pd.DataFrame:
    """Count the movements that were kept, and those discarded for each reason.

    Parameters
    ----------
    db, participant, start, end, timezone
        What to read, as in `movements`.

    Returns
    -------
    A row per participant, device and context, with a column per reason.

    Examples
    --------
    >>> wildpoint.discards("study.db")
    """
    scope = Scope(db, participant=participant, start=start, end=end, timezone=timezone)
    keys, sizes = ["participant", "device", "context", "reason"], []
    with scope.open() as store:
        for whole in extracts(store, scope.participants, features=()):
            kept, discarded, _ = whole.within(scope)
            sizes.append(kept.assign(reason="n_movements").groupby(keys).size())
            sizes.append(discarded.groupby(keys).size())
    counts = pd.concat(sizes).sort_index().unstack(fill_value=0)
    counts = counts.reindex(columns=["n_movements", *ALL_REASONS], fill_value=0)
    return counts.rename_axis(columns=None).reset_index()


def kinematics(paths: Sequence[ArrayLike], target_px: ArrayLike = np.nan) -> pd.DataFrame:
    """Compute the paper's 34 features for movements that you have cut yourself.

    Parameters
    ----------
    paths
        For each movement, rows of t_ms, x and y.
    target_px
        The smaller side of the target: one for all or one each, NaN where unknown.

    Returns
    -------
    A row per movement.

    Examples
    --------
    >>> wildpoint.kinematics([[(0, 0, 0), (200, 250, 10), (450, 300, 0)]], target_px=20)
    """
    joined, sizes = Paths.from_arrays(paths), np.asarray(target_px, np.float64)
    if sizes.shape not in ((), (len(joined),)) or (sizes <= 0).any() or np.isinf(sizes).any():
        raise WildpointError("target_px must be one positive size or NaN, or one per movement.")
    known = {"id_bits": index_of_difficulty_bits(joined.distance_px(), sizes)}
    return pd.DataFrame(describe(joined, known, PAPER), columns=list(PAPER_NAMES))

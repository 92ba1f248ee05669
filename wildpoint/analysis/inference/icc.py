"""The intraclass correlation, and the study sizes that follow from its variances."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtri

MIN_PEOPLE_FOR_ICC = 3
POWER, ALPHA = 0.8, 0.05
_MOST_PEOPLE = 100_000


class Icc(NamedTuple):
    icc: float
    low: float
    high: float
    within_sd: float  # of one person's repeated values: the standard error of measurement
    total_sd: float  # of one value from a random person


def one_way_icc(values: pd.Series, person: pd.Series) -> Icc:
    """Return ICC(1,1) of Shrout and Fleiss (1979) with its 95% interval.

    The one-way form fits because one person's first day has nothing in common with another's.
    People may have different numbers of values. All is NaN where the values do not vary.
    """
    people = values.groupby(person)
    sizes, means = people.size().to_numpy(), people.mean().to_numpy()
    df_between, df_within = len(sizes) - 1, len(values) - len(sizes)
    if len(sizes) < MIN_PEOPLE_FOR_ICC or not df_within or values.nunique() < 2:
        return Icc(*[np.nan] * 5)
    between = sizes @ (means - values.mean()) ** 2 / df_between
    within = ((values - people.transform("mean")) ** 2).sum() / df_within
    size = (len(values) - sizes @ sizes / len(values)) / df_between  # the common one, if balanced
    bounds = between / fdtri(df_between, df_within, [0.975, 0.025])
    icc, low, high = ((one - within) / (one + (size - 1) * within) for one in (between, *bounds))
    return Icc(icc, low, high, np.sqrt(within), np.sqrt(within + max(between - within, 0) / size))


def people_needed(change: float, sd: float, *, two_groups: bool) -> float:
    """Return how many people, in each group, a two-sided t test needs to find `change`."""
    from statsmodels.stats.power import TTestIndPower, TTestPower

    if not sd > 0:
        return np.nan
    test = TTestIndPower() if two_groups else TTestPower()
    # One tail at half of alpha: the far tail adds nothing, and SciPy gives NaN for it.
    enough = bisect_left(
        range(_MOST_PEOPLE),
        True,
        lo=MIN_PEOPLE_FOR_ICC,
        key=lambda n: not test.power(change / sd, n, ALPHA / 2, alternative="larger") < POWER,
    )
    return enough if enough < _MOST_PEOPLE else np.nan

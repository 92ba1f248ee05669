"""What a fitted model says about movement time at a new index of difficulty."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wildpoint.errors import WildpointError
from wildpoint.laws.distributions import ExGaussian, TruncatedGaussian
from wildpoint.laws.fits import INTERVAL
from wildpoint.laws.models import TimeModel
from wildpoint.laws.saved import SavedGroup


def predict_at(
    group: SavedGroup,
    model: TimeModel,
    at_id: float,
    quantiles: Sequence[float],
    within_ms: Sequence[float],
) -> pd.DataFrame:
    """Return a row per quantity, with its posterior mean and 95% credible interval.

    A few draws may have no positive variance at this ID, and are left out. Once they reach into
    the interval, the model has nothing to say.
    """
    ids, draws = np.array([at_id]), group.draws[model]
    # A Gaussian may have a negative mean, but no movement does.
    moving = (model.mean(ids, draws)[0] > 0) | (model.family is TruncatedGaussian)
    spreading = model.spread(ids, draws)[0] > 0
    usable = moving & spreading
    if usable.mean() < 1 - INTERVAL[0]:
        has_tail = model.family is ExGaussian
        variance = "the variance of its Gaussian part" if has_tail else "the variance"
        reason = "the mean time" if moving.sum() < spreading.sum() else variance
        raise WildpointError(
            f"{model} cannot predict at ID {at_id:.3g}: {reason} is not positive there in "
            f"{1 - usable.mean():.0%} of the draws. Stay nearer the fitted IDs, "
            f"{group.id_range[0]:.3g} to {group.id_range[1]:.3g}, or choose another model."
        )
    distribution = model.at(ids, draws[usable])
    mean_s, sd_s = distribution.moments()
    values = {"mean_ms": 1000 * mean_s, "sd_ms": 1000 * sd_s}
    for p in quantiles:
        values[f"q{100 * p:.10g}_ms"] = 1000 * distribution.quantile(p)
    for ms in within_ms:
        values[f"p_within_{ms:.10g}_ms"] = distribution.cdf(np.array(ms / 1000))
    by_quantity = np.concatenate(list(values.values()))
    low, high = np.quantile(by_quantity, INTERVAL, axis=1)
    return pd.DataFrame(
        {"quantity": list(values), "mean": by_quantity.mean(axis=1), "low": low, "high": high}
    )

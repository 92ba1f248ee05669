"""Plots of movement time against difficulty."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from wildpoint.laws.fits import Fit
from wildpoint.plots.style import KEPT_COLOUR, labelled_axes

MAX_POINTS = 1500


def fitts(
    movements: pd.DataFrame,
    line: tuple[float, float] | None = None,
    *,
    ax: Axes | None = None,
    color: str = KEPT_COLOUR,
) -> Axes:
    """Plot the time of `movements` against their ID, as in Gajos 2012, Figure 1.

    At most 1,500 random ones are drawn. `line` is an intercept and a slope in ms, such as
    `fitts_a_ms` and `fitts_b_ms` from `measure`.

    Examples
    --------
    >>> plots.fitts(wildpoint.movements("study.db").query("deliberate"))
    """
    ax = labelled_axes(ax, "ID (bits)", "Movement time (s)")
    aimed = movements.dropna(subset="id_bits")
    shown = aimed.take(np.random.default_rng(0).permutation(len(aimed))[:MAX_POINTS])
    alpha = 0.6 if len(shown) < 300 else 0.3
    points = shown["id_bits"].to_numpy(), shown["mt_ms"].to_numpy() / 1000
    ax.plot(*points, ".", color=color, ms=4.5, mew=0, alpha=alpha, rasterized=True)
    if line is not None and np.isfinite(line).all():
        ends = np.array([aimed["id_bits"].min(), aimed["id_bits"].max()])
        ax.plot(ends, (line[0] + line[1] * ends) / 1000, color="black")
    return ax


def fitts_lines(
    measures: pd.DataFrame, *, ax: Axes | None = None, color: str = KEPT_COLOUR
) -> Axes:
    """Plot the Fitts line of each row of `measure` from 1 to 7 bits, and their median in black."""
    ax = labelled_axes(ax, "ID (bits)", "Movement time (s)")
    lines, ends = measures[["fitts_a_ms", "fitts_b_ms"]].dropna().to_numpy(), np.array([1, 7])
    if len(lines):
        times_s = (lines[:, :1] + lines[:, 1:] * ends) / 1000
        ax.plot(ends, times_s.T, color=color, lw=0.9, alpha=np.clip(10 / len(lines), 0.15, 0.8))
        ax.plot(ends, np.median(times_s, axis=0), color="black")
    return ax


def mean_time(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """Plot the law's line through each condition's mean, for one of `fit_groups(...).groups`."""
    ax = labelled_axes(ax, id_label(fit), "Movement time (s)")
    conditions = fit.sample.conditions
    a, b, r2 = fit.sample.line()
    ends = conditions["id"].iloc[[0, -1]]
    ax.plot(ends, a + b * ends, color=KEPT_COLOUR, label=f"{a:.3g} + {b:.3g} ID, R² = {r2:.3f}")
    errors = np.sqrt(conditions["variance_s2"] / conditions["n_trials"])
    ax.errorbar(conditions["id"], conditions["mean_s"], errors, fmt="ko", label="observed ± SE")
    ax.legend(loc="upper left", frameon=False)
    return ax


def id_label(fit: Fit) -> str:
    return "ID (bits)" if fit.law == "fitts" else "ID"

"""Plots of the samples that `wildpoint.paths` returns."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm

from wildpoint.errors import WildpointError
from wildpoint.plots.style import KEPT_COLOUR, labelled_axes

_SHOWN_QUANTILES = (0.005, 0.995)  # a few long detours would squeeze the rest into a corner


def overlaid_paths(
    samples: pd.DataFrame, *, ax: Axes | None = None, color: str = KEPT_COLOUR
) -> Axes:
    """Draw every movement's path on one plot, to scale.

    Examples
    --------
    >>> plots.overlaid_paths(wildpoint.paths("study.db", participant="P01", aligned=True))
    """
    ax, points = _plane(ax, samples)
    _draw_lines(ax, _by_movement(samples, points), color)
    return ax


def heat_map(samples: pd.DataFrame, *, ax: Axes | None = None, bins: int = 100) -> Axes:
    """Shade each place by how many samples lie there, on a logarithmic scale.

    Samples from `paths(n_steps=...)` give every movement the same weight.
    """
    ax, points = _plane(ax, samples)
    limits = [sorted(ax.get_xlim()), sorted(ax.get_ylim())]
    counts, x, y = np.histogram2d(points[:, 0], points[:, 1], bins, limits)
    shaded = ax.pcolormesh(x, y, counts.T, norm=LogNorm(), cmap="viridis", rasterized=True)
    ax.figure.colorbar(shaded, ax=ax, label="Samples", shrink=0.7)
    return ax


def speeds(samples: pd.DataFrame, *, ax: Axes | None = None, color: str = KEPT_COLOUR) -> Axes:
    """Draw every movement's unsmoothed speed against the time since it began."""
    unit = "distances" if "along" in samples else "px"
    ax = labelled_axes(ax, "Time (s)", f"Speed ({unit}/s)")
    lines = []
    for own in _by_movement(samples, np.column_stack([samples["t_ms"] / 1000, _points(samples)])):
        t_s, first_at_time = np.unique(own[:, 0] - own[0, 0], return_index=True)
        steps = np.linalg.norm(np.diff(own[first_at_time, 1:], axis=0), axis=1)
        lines.append(np.column_stack([t_s[1:], steps / np.diff(t_s)]))
    _draw_lines(ax, lines, color)
    ax.autoscale()
    return ax


def _points(samples: pd.DataFrame) -> np.ndarray:
    if samples.empty:
        raise WildpointError("There are no samples to draw. Choose other movements.")
    return samples[["along", "across"] if "along" in samples else ["x", "y"]].to_numpy()


def _plane(ax: Axes | None, samples: pd.DataFrame) -> tuple[Axes, np.ndarray]:
    """Return an axis that shows the samples as a screen would, y downwards, and their points."""
    points = _points(samples)
    aligned = "along" in samples
    labels = ("Along (distances)", "Across (distances)") if aligned else ("x (px)", "y (px)")
    ax = labelled_axes(ax, *labels)
    low, high = np.quantile(points, _SHOWN_QUANTILES if aligned else (0, 1), axis=0)
    margin = 0.05 * (high - low).max()
    ax.set_xlim(low[0] - margin, high[0] + margin)
    ax.set_ylim(high[1] + margin, low[1] - margin)
    ax.set_aspect("equal")
    return ax, points


def _by_movement(samples: pd.DataFrame, values: np.ndarray) -> list[np.ndarray]:
    return [values[rows] for rows in samples.groupby("movement_id").indices.values()]


def _draw_lines(ax: Axes, lines: list[np.ndarray], color: str) -> None:
    alpha = float(np.clip(30 / len(lines), 0.03, 0.8))
    ax.add_collection(LineCollection(lines, color=color, lw=0.8, alpha=alpha, rasterized=True))

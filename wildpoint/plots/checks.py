"""Figures that check models of movement time against the trials (Wang 2021, Figures 1 to 9)."""

import math
import re
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wildpoint.arrays import Floats
from wildpoint.io.writing import replacing
from wildpoint.laws.distributions import FAMILIES
from wildpoint.laws.fits import INTERVAL, Fit, group_name
from wildpoint.laws.posterior import Posterior
from wildpoint.laws.variance import CANDIDATES
from wildpoint.plots.laws import id_label, mean_time
from wildpoint.plots.style import KEPT_COLOUR
from wildpoint.progress import track

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = dict(
    zip(FAMILIES, ("#999999", "#56B4E9", "#009E73", "#CC79A7", "#E69F00", "#D55E00"), strict=True)
)
_CURVES = 100  # posterior draws behind each band, as in the paper
_MAX_PANELS = 48


def save_checks(fits: list[Fit], folder: Path) -> list[Path]:
    """Write each group's four figures as PNG files, and return their paths."""
    paths = []
    for number, fit in enumerate(track(fits, "Drawing", len(fits)), 1):
        # The number keeps groups apart whose labels differ only in case or punctuation.
        words = re.findall(r"\w+", " ".join(fit.labels.values()))
        prefix = f"{number}-{'-'.join(words)[:60]}-" if len(fits) > 1 else ""
        figures = {
            "mean": _mean_figure(fit),
            "variance": _variance_figure(fit),
            "density": predictive_figure(fit),
            "cdf": predictive_figure(fit, cumulative=True),
        }
        for name, figure in figures.items():
            paths.append(folder / f"{prefix}{name}.png")
            with replacing(paths[-1]) as temporary:
                figure.savefig(temporary, dpi=110)
    return paths


def _mean_figure(fit: Fit) -> Figure:
    figure, (axes,) = _panels(fit, 1, "Mean movement time", size=(6, 4))
    mean_time(fit, ax=axes)
    return figure


def _variance_figure(fit: Fit) -> Figure:
    """Plot each variance model against the variance of each condition."""
    figure, panels = _panels(fit, len(fit.variances), "Variance of movement time")
    for axes, model in zip(panels, fit.variances, strict=True):
        column = CANDIDATES[model.name][1]
        x = fit.sample.conditions[column]
        grid = np.linspace(x.min(), x.max(), 100)
        axes.plot(grid, model.form.variance(grid, model.estimate[None]), color=KEPT_COLOUR)
        axes.plot(x, fit.sample.conditions["variance_s2"], "ko", markersize=4)
        number = f"{model.name}: " if column == "id" else ""
        axes.set_title(f"{number}{model.form.formula}, R² = {model.r2:.3f}", fontsize="medium")
        axes.set_xlabel(id_label(fit) if column == "id" else column.capitalize())
    figure.supylabel("Variance (s²)", fontsize="medium")
    return figure


def predictive_figure(fit: Fit, *, cumulative: bool = False) -> Figure:
    """Plot each condition's times against the best converged model of each distribution."""
    sample = fit.sample
    total = len(sample.conditions)
    shown = np.unique(np.linspace(0, total - 1, min(total, _MAX_PANELS)).round().astype(int))
    title = "Observed and predicted times, with 95% credible bands"
    if len(shown) < total:
        title += f", in {len(shown)} of {total} conditions"
    figure, panels = _panels(fit, len(shown), title)
    best: dict[str, Posterior] = {}
    for posterior in fit.ranked:
        best.setdefault(posterior.model.distribution, posterior)
    for axes, condition in zip(panels, shown, strict=True):
        inside = sample.condition == condition
        times = sample.times_s[inside]
        margin = max(0.15 * np.ptp(times), 0.02 * times.max())
        grid = np.linspace(max(times.min() - margin, times.min() / 20), times.max() + margin, 120)
        if cumulative:
            axes.ecdf(times, color="black", label="observed", zorder=3, linewidth=1)
        else:
            bins = min(math.ceil(1.5 * math.sqrt(len(times))), 40)
            axes.hist(times, bins, density=True, color="#DDE3EA", label="observed")
        for rank, (name, posterior) in enumerate(best.items()):
            curves = _curves(posterior, sample.ids[inside], grid, cumulative)
            low, high = np.quantile(curves, INTERVAL, axis=1)
            colour, label = _COLOURS[name], str(posterior.model)
            axes.fill_between(grid, low, high, color=colour, alpha=0.2, linewidth=0)
            width, layer = (2, 2.5) if rank == 0 else (1, 2)
            axes.plot(grid, curves.mean(axis=1), color=colour, label=label, lw=width, zorder=layer)
        axes.set_title(_condition_title(fit, condition), fontsize="medium")
        axes.set_xlabel("Movement time (s)")
    figure.supylabel("Share finished" if cumulative else "Density (1/s)", fontsize="medium")
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)
    return figure


def _curves(posterior: Posterior, ids: Floats, grid: Floats, cumulative: bool) -> Floats:
    """Return a curve over `grid` for each draw. That of a bin is the mixture of its IDs' curves."""
    levels, counts = np.unique(ids, return_counts=True)
    draws = posterior.draws[:: len(posterior.draws) // _CURVES]
    distribution, times = posterior.model.at(levels, draws), grid[:, None, None]
    values = distribution.cdf(times) if cumulative else np.exp(distribution.log_density(times))
    mixed: Floats = np.average(values, axis=1, weights=counts)
    return mixed


def _panels(
    fit: Fit, n: int, title: str, size: tuple[float, float] = (3.4, 2.6)
) -> tuple[Figure, list[Axes]]:
    columns = min(n, 3 if n in (5, 6, 9) else 4)
    rows = math.ceil(n / columns)
    figure = Figure((size[0] * columns, size[1] * rows + 0.8), layout="constrained")
    figure.suptitle(f"{title}\n{group_name(fit.labels)}" if fit.labels else title, parse_math=False)
    panels = [figure.add_subplot(rows, columns, at + 1) for at in range(n)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _condition_title(fit: Fit, condition: int) -> str:
    row = fit.sample.conditions.iloc[condition]
    ids = fit.sample.ids[fit.sample.condition == condition]
    if fit.sample.binned:
        span = " to ".join(dict.fromkeys(f"{end:.3g}" for end in (ids.min(), ids.max())))
        return f"ID {span}, n = {len(ids)}"
    end = f"→{row['end_width']:.4g}" if row["end_width"] != row["width"] else ""
    return f"A {row['amplitude']:.4g}, W {row['width']:.4g}{end}, ID {ids[0]:.3g}, n = {len(ids)}"

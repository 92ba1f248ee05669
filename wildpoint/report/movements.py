"""Figures of single movements: examples, time against difficulty, and steering."""

from collections.abc import Iterator, Sequence

import numpy as np

from wildpoint.analysis.measures.examples import KEPT_REASON, Example
from wildpoint.analysis.measures.statistics import MIN_DELIBERATE
from wildpoint.arrays import Columns
from wildpoint.laws.fits import Fit
from wildpoint.report import charts
from wildpoint.report.blocks import PageRow
from wildpoint.report.charts import Chart, layer, numbers, plot
from wildpoint.report.wording import MINUS

_MOST_POINTS = 80  # of an example's path


def example_charts(examples: Sequence[Example]) -> list[Chart]:
    if not examples:
        return []
    paths, speeds, dropped = [], [], iter((charts.RED, charts.ORANGE, charts.PURPLE))
    for one in examples:
        reason = one.movement["reason"]
        name, colour = (
            ("deliberate", charts.BLUE)
            if reason == KEPT_REASON
            else (f"dropped: {reason}", next(dropped))
        )
        at = np.unique(np.linspace(0, len(one.t_ms) - 1, _MOST_POINTS).round().astype(int))
        along, across, t_ms, speed = (numbers(values[at], 0) for values in one[1:])
        paths.append(layer("line", name, colour, x=along, y=across))
        speeds.append(layer("line", name, colour, x=t_ms, y=speed))
    return [
        Chart(
            "Their paths",
            "To scale, and turned so that each runs from left to right.",
            plot(
                {"label": "Towards the click (px)"}, {"label": "Aside (px)"}, paths, to_scale=True
            ),
        ),
        Chart(
            "Their speed",
            "Each line ends at the click.",
            plot({"label": "Time (ms)"}, {"label": "Speed (px/s)"}, speeds),
        ),
    ]


def fitts_charts(sample: Columns, overall: dict[str, PageRow]) -> Iterator[Chart]:
    """Draw time against difficulty for one device. `overall` has its measures by context."""
    for context, title in (("natural", "Everyday use"), ("task", "Formal task")):
        own = sample["context"] == context
        if not own.any():
            continue
        with_target = np.isfinite(sample["id_bits"][own]).sum() >= min(MIN_DELIBERATE, own.sum())
        x = sample["id_bits"] if with_target else np.log2(np.maximum(sample["distance_px"], 1))
        own &= np.isfinite(x)
        mt_ms, row = sample["mt_ms"], overall[context]
        top_ms = float(np.ceil(1.1 * np.quantile(mt_ms[own], 0.98)))
        kept = sample["deliberate" if with_target else "deliberate_no_target"]
        kinds = [("dropped", charts.GREY, ~kept), ("deliberate", charts.BLUE, kept)]
        kinds = kinds if context == "natural" else [("task", charts.GREEN, own)]
        layers = [
            layer("dots", name, colour, faint=True, x=x[own & chosen], y=mt_ms[own & chosen])
            for name, colour, chosen in kinds
        ]
        caption = f"{own.sum():,} of {row['n_movements']:,} movements"
        caption += ", all with a known target" if with_target else ""
        n_above = (mt_ms[own] > top_ms).sum()
        caption += f"; {n_above:,} lie above the axis. " if n_above else ". "
        end = "" if context == "natural" else "_unfiltered"
        a_ms, b_ms = row[f"fitts_a_ms{end}"], row[f"fitts_b_ms{end}"]
        if not with_target:
            caption += "Too few target sizes are known, so time is shown against distance alone."
        elif np.isfinite(b_ms):
            ends = np.array([x[own].min(), x[own].max()])
            layers.append(layer("line", "Fitts line", "#000", x=ends, y=a_ms + b_ms * ends))
            line = f"{a_ms:.0f} + {b_ms:.0f}".replace("-", MINUS)
            caption += f"Time in ms = {line} \u00d7 difficulty."
        else:
            caption += "No line: too few movements, or no clear rise."
        x_axis = {"label": "Difficulty (bits)" if with_target else "log₂ distance (px)"}
        y_axis = {"label": "Movement time (ms)", "min": 0, "max": top_ms or 1}
        yield Chart(title, caption, plot(x_axis, y_axis, layers))


def steering_chart(fit: Fit) -> Chart:
    conditions, (a, b, _) = fit.sample.conditions, fit.sample.line()
    ids, mean_s = conditions["id"].to_numpy(), conditions["mean_s"].to_numpy()
    error = np.sqrt(conditions["variance_s2"] / conditions["n_trials"]).to_numpy()
    layers = [
        layer("line", "steering law", charts.BLUE, x=ids[[0, -1]], y=a + b * ids[[0, -1]]),
        layer("dots", "observed", "#000", x=ids, y=mean_s, low=mean_s - error, high=mean_s + error),
    ]
    data = plot({"label": "Difficulty (length over width)"}, {"label": "Time (s)"}, layers)
    return Chart("Mean time in each condition", "Bars are standard errors.", data)

"""One person's measures over time, on one device, each against their own usual range."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from wildpoint.analysis.inference.scales import in_logs
from wildpoint.arrays import Columns, Floats
from wildpoint.features.measure import Measure
from wildpoint.phrases import counted
from wildpoint.report import charts, wording
from wildpoint.report.blocks import PageRow, PageTable, table
from wildpoint.report.charts import Chart, Json, layer, plot

USUAL_DAYS, LEAST_USUAL_DAYS, RECENT_DAYS = 14, 5, 7


class Course(NamedTuple):
    """A measure's values on one log's dated, valid days."""

    measure: Measure
    day: Floats  # since 1970
    values: Floats
    notices: list[PageRow]  # about this measure

    def usual(self) -> tuple[float, float]:
        """Return the 95% prediction interval from the first days, up to any sudden change."""
        onsets = [day_of(one["onset"]) for one in self.notices if one["kind"] == "shift"]
        first = self._scaled(self.day < min(onsets, default=np.inf))[:USUAL_DAYS]
        if len(first) < LEAST_USUAL_DAYS:
            return np.nan, np.nan
        margin = stdtrit(len(first) - 1, 0.975) * first.std(ddof=1) * np.sqrt(1 + 1 / len(first))
        ends = first.mean() + np.array([-margin, margin])
        if in_logs(self.measure):
            ends = np.exp(ends)
        most = 1 if self.measure.unit == "fraction" else np.inf
        low, high = np.clip(ends, 0 if first.min() >= 0 else -np.inf, most)
        return low, high

    def lately(self) -> float:
        """Return the mean of the last days, leaving out those that set the usual range."""
        last = self._scaled(np.isfinite(self.day))[USUAL_DAYS:][-RECENT_DAYS:]
        if not len(last):
            return np.nan
        return float(np.exp(last.mean()) if in_logs(self.measure) else last.mean())

    def _scaled(self, chosen: np.ndarray) -> Floats:
        values: Floats = self.values[chosen & np.isfinite(self.values)]
        return np.log(values[values > 0]) if in_logs(self.measure) else values


def day_of(date: str) -> float:
    return float(np.datetime64(date, "D").astype(np.int64))


def summary(courses: Sequence[Course], overall: PageRow) -> PageTable:
    """Explain each measure that the log has, beside its level."""
    rows = [
        {
            "title": one.measure.title,
            "meaning": wording.explained(one.measure),
            "overall": wording.amount(one.measure, overall[one.measure.name]),
            "usual": wording.amount(one.measure, *one.usual()),
            "lately": wording.amount(one.measure, one.lately()),
            "changed": "yes" if one.notices else "",
        }
        for one in courses
        if np.isfinite(overall[one.measure.name])
    ]
    columns = {
        "Measure": "{title}",
        "What it is": "{meaning}",
        "All days": "{overall:s}",
        "Usual range": "{usual:s}",
        "Lately": "{lately:s}",
        "Change found": "{changed}",
    }
    return table(rows, columns)


def course_chart(
    course: Course, days: Columns, axis: Json, events: str, warnings: Sequence[str]
) -> Chart:
    """Draw a measure by day. `days` has the daily measures, and `events` the doses and visits."""
    measure, factor = course.measure, wording.factor_of(course.measure)
    layers, caption = [], f"{measure.worse.capitalize()} is worse." if measure.worse else ""
    if np.isfinite(usual := np.array(course.usual()) * factor).all():
        layers.append(layer("band", "usual range", charts.PALE_BLUE, low=usual[:1], high=usual[1:]))
    is_lead = f"{measure.name}_low" in days
    if is_lead:
        layers.append(
            layer("crosses", "all movements", charts.GREY, y=days[f"{measure.name}_unfiltered"])
        )
        low, high = days[f"{measure.name}_low"], days[f"{measure.name}_high"]
        layers.append(layer("dots", "deliberate", charts.BLUE, y=course.values, low=low, high=high))
        caption += " The true value of a day most likely lies within its bar (95% interval)."
    else:
        layers.append(layer("dots", "one day", charts.BLUE, y=course.values * factor))
    for number, notice in enumerate(course.notices):
        first, onset, last = (day_of(notice[key]) for key in ("baseline_from", "onset", "until"))
        was, now = notice["before"] * factor, notice["after"] * factor
        x, y = [first, onset - 0.5, onset - 0.5, last], np.array([was, was, now, now])
        if notice["kind"] != "shift":
            x, y = [first, last], np.array([was, now])
        layers.append(layer("line", "" if number else "change", charts.RED, x=x, y=y))
    if n_missing := int(np.isnan(course.values).sum()):
        caption += f" {counted(n_missing, 'valid day')} had no value."
    # From zero, or noise would fill the panel and look like a change.
    y_axis = {"label": wording.unit_of(measure) or measure.title, "include": [] if is_lead else [0]}
    data = plot(axis, y_axis, layers, at=charts.numbers(course.day, 0), events=events)
    shown = [*(one["notice"] for one in course.notices), *warnings]
    return Chart(measure.title, caption, data, shown, broad=is_lead)

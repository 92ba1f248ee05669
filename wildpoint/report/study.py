"""The study's page: who is usable, who changed, and the figures that pool people."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from wildpoint.analysis.inference.reliability import reliability_of
from wildpoint.analysis.inference.scales import measure_named, profile_measures
from wildpoint.analysis.measures.valid_days import NOTHING
from wildpoint.recordings.periods import UNDATED
from wildpoint.report import charts, tables, wording
from wildpoint.report.blocks import link_to
from wildpoint.report.charts import Chart, Json, layer, plot
from wildpoint.report.findings import Findings
from wildpoint.report.rhythms import (
    LEAST_REPEATS,
    SLOWER_AXIS,
    over_repeats,
    rhythm_chart,
    slower_percent,
)

_MOST_NAMED_ROWS = 30
_GRID_ROWS = 50  # as many as fit on a sheet of paper
_STATES = (
    ("valid", charts.BLUE),
    ("valid, but no standard time", "#8EC6E8"),
    ("too little", charts.ORANGE),
    ("nothing recorded", charts.PALE_GREY),
)


def study_page(findings: Findings) -> dict[str, Any]:
    """Return what `study.html` shows."""
    cohort = findings.cohort
    people = cohort.people.sort_index(key=wording.natural_order)
    reliability = reliability_of(cohort.usable_days, profile_measures(findings.lead))
    of_lead = reliability["measure"] == findings.lead
    usable, checked = people[people["usable"]], findings.changes.attrs["checked"]
    silent = usable.index[usable["last_day"].notna() & (usable["n_valid_lately"] == 0)]
    unusable = people[~people["usable"]].groupby("why_not")
    undated = cohort.calendar[cohort.calendar["day"] == UNDATED]
    changed = findings.changes.groupby("participant")
    figures = (_levels(findings), _score(findings), _over_study(findings), *_rhythms(findings))
    return {
        "n_people": len(people),
        "n_usable": len(usable),
        "unusable": {why: list(map(link_to, own.index)) for why, own in unusable},
        "silent": list(map(link_to, silent)),
        "n_checked": len(checked),
        "changed": {link_to(str(who)): _changed(own) for who, own in changed},
        "found": list(_found(findings)),
        "grid": list(_grids(findings)),
        "n_undated": undated["participant"].nunique(),
        "people": tables.people_table(findings),
        "figures": [one for one in figures if one],
        "answers": [
            {
                "title": answer.title,
                "options": answer.options,
                "lead": tables.effects_table(
                    answer.table[answer.table["measure"] == findings.lead]
                ),
                "others": tables.effects_table(
                    answer.table[answer.table["measure"] != findings.lead]
                ),
            }
            for answer in findings.answers
        ],
        "reliability": tables.reliability_table(reliability[of_lead]),
        "other_reliability": tables.reliability_table(
            reliability[~of_lead & reliability["days"].isin([1, 7])]
        ),
        "fitts": [one for one in [_fitts_lines(findings)] if one],
    }


def _changed(notices: pd.DataFrame) -> str:
    """Give a person's first notice, and name the other measures that changed."""
    titles = dict.fromkeys(measure_named(name).title.lower() for name in notices["measure"])
    others = ", ".join(list(titles)[1:])
    return str(notices["notice"].iat[0]) + (f" Also: {others}." if others else "")


def _found(findings: Findings) -> Iterator[tuple[str, int, str]]:
    """Say in a line what each comparison found, after adjusting for its number of tests."""
    for number, (title, _, table) in enumerate(findings.answers):
        clear = table[table["p_holm"] < 0.05]
        of_lead = clear[clear["measure"] == findings.lead].sort_values("p")
        said = [
            f"{measure_named(findings.lead).title} {wording.effect(row)}, {row['contrast']}."
            for row in of_lead.head(1).to_dict("records")
        ]
        others = [name for name in clear["measure"].unique() if name != findings.lead]
        if others:
            titles = ", ".join(measure_named(name).title.lower() for name in others)
            said.append(f"{'Also in' if said else 'In'}: {titles}.")
        nothing = "No clear effect." if table["p"].count() else "Too little data."
        yield title, number, " ".join(said) or nothing


def _grids(findings: Findings) -> Iterator[Chart]:
    """Draw a row for each person, with each day coloured by its place in `_STATES`."""
    calendar = findings.cohort.calendar
    days = calendar[~calendar["day"].isin([UNDATED, ""])]
    if days.empty:
        return
    state = np.select(
        [days["valid"] & days["measured"], days["valid"], days["why_not"] != NOTHING], [*"012"], "3"
    )
    rows = pd.Series(state, days.index).groupby(days["participant"]).agg("".join)
    rows = rows.sort_index(key=wording.natural_order)
    states = [{"name": name, "colour": colour} for name, colour in _STATES]
    x_axis = {"label": "Day of the person's recording", "whole": True, "min": 0.5}
    x_axis["max"] = int(rows.str.len().max()) + 0.5
    caption = f"{findings.cohort.analysis.rule} A row ends with the person's last recorded day."
    for first in range(0, len(rows), _GRID_ROWS):
        part = rows.iloc[first : first + _GRID_ROWS]
        grid: Json = {"mark": "grid", "rows": part.tolist(), "x": [], "states": states}
        y_axis = {"label": "", **_identified(part.reset_index())}
        which = f", people {first + 1} to {first + len(part)}" if len(part) < len(rows) else ""
        yield Chart(f"Valid days{which}", caption, plot(x_axis, y_axis, [grid]), broad=True)


def _by_group(findings: Findings, rows: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Yield each group's name, colour and rows. Without groups, everybody is in one."""
    unknown = "no group" if len(findings.groups) else "one person"
    levels = [*sorted(set(findings.groups)), unknown]
    groups = rows["participant"].map(findings.groups).astype(object).fillna(unknown)
    for name, own in rows.groupby(groups):
        colours = charts.GROUP_COLOURS
        yield str(name), colours[levels.index(name) % len(colours)], own


def _identified(rows: pd.DataFrame) -> dict[str, Any]:
    names = rows["participant"].tolist()
    return {"names": names, "links": [link_to(name).href for name in names]}


def _coverage(findings: Findings, rows: pd.DataFrame) -> str:
    n_shown, n_people = rows["participant"].nunique(), len(findings.cohort.people)
    others = "" if n_shown == n_people else "; the others are not usable or lack this figure"
    return f"{n_shown:,} of {n_people:,} people{others}."


def _levels(findings: Findings) -> Chart | None:
    """Draw each person's standard time: in a row of their own or, if many, in their group's."""
    lead = measure_named(findings.lead)
    rows = findings.cohort.usable(findings.cohort.overall).dropna(subset=lead.name)
    if rows.empty:
        return None
    rows, layers = rows.sort_values(lead.name, ignore_index=True), []
    groups, named = list(_by_group(findings, rows)), len(rows) <= _MOST_NAMED_ROWS
    for number, (name, colour, own) in enumerate(groups):
        values: Json = {"x": own[lead.name].to_numpy()}
        if named:
            values |= {"y": own.index.tolist(), "low": own[f"{lead.name}_low"].to_numpy()}
            values["high"] = own[f"{lead.name}_high"].to_numpy()
        else:  # spread evenly across the group's row
            values["y"] = charts.numbers(number + 0.8 * (own.index * 0.618 % 1 - 0.5), 2)
        layers.append(layer("ranges", name, colour, **_identified(own), **values))
    y_axis: Json = {"names": [name for name, *_ in groups], "row_px": max(160 // len(groups), 40)}
    if len(findings.groups) == 0:
        y_axis["names"] = ["all"]
    caption = f"{_coverage(findings, rows)} Each dot links to its person."
    if named:
        y_axis, caption = _identified(rows), f"{caption} Bars are 95% intervals."
    data = plot({"label": f"{lead.title} (ms)"}, y_axis | {"label": "Who"}, layers)
    return Chart("Person by person", caption, data)


def _score(findings: Findings) -> Chart | None:
    if not findings.question.score:
        return None
    lead, column = measure_named(findings.lead), findings.cohort.splits["score"].columns[-1]
    rows = findings.cohort.split("score").dropna(subset=[lead.name, column])
    if rows.empty:
        return None
    layers = [
        layer("dots", name, colour, **_identified(own), x=own[column].tolist(), y=own[lead.name])
        for name, colour, own in _by_group(findings, rows)
    ]
    caption = (
        f"A dot for each visit, from the valid days within {findings.question.window_days} days of "
        f"it. {_coverage(findings, rows)} Each dot links to its person."
    )
    data = plot({"label": findings.question.score}, {"label": "Standard time (ms)"}, layers)
    return Chart(f"Against {findings.question.score}", caption, data)


def _over_study(findings: Findings) -> Chart | None:
    days = findings.cohort.usable_days
    days = days[days["period"] != UNDATED].dropna(subset=findings.lead)
    who, dates = days["participant"], pd.to_datetime(days["period"])
    week = (dates - dates.groupby(who).transform("min")).dt.days // 7 + 1
    weekly = np.log(days[findings.lead]).groupby([who, week.rename("week")]).mean()
    change = (weekly - weekly.groupby("participant").transform("first")).rename("change")
    rows, layers = change.reset_index().query("week > 1"), []
    for number, (name, colour, own) in enumerate(_by_group(findings, rows)):
        weeks = own.groupby("week")["change"].agg(["mean", "sem", "count"])
        if len(weeks := weeks[weeks["count"] >= LEAST_REPEATS]):
            x = charts.numbers(weeks.index + 0.08 * number, 2)  # so that the groups do not overlap
            label = name if len(findings.groups) else "mean"
            layers.append(layer("dots", label, colour, x=x, **slower_percent(weeks)))
    if not layers:
        return None
    caption = (
        "Standard time against each person's first week: the mean over people, with its 95% "
        f"interval. Weeks with fewer than {LEAST_REPEATS} people are left out."
    )
    x_axis = {"label": "Week of the person's recording", "whole": True, "include": [1]}
    return Chart("Over the weeks", caption, plot(x_axis, SLOWER_AXIS, layers))


def _rhythms(findings: Findings) -> Iterator[Chart | None]:
    rows = findings.cohort.usable(findings.rhythms.assign(context="natural"))
    for by, dose in (("dose", findings.question.since), ("hour", None)):
        own = rows[rows["by"] == by].dropna(subset="mean")
        if chart := rhythm_chart(over_repeats(own, ["at"]), dose, "people"):
            yield chart._replace(caption=f"{chart.caption} {_coverage(findings, own)}")


def _fitts_lines(findings: Findings) -> Chart | None:
    rows = findings.cohort.usable(findings.cohort.overall).dropna(subset="fitts_b_ms")
    if rows.empty:
        return None
    layers = []
    for name, colour, own in _by_group(findings, rows):
        low, high = (own["fitts_a_ms"] + bits * own["fitts_b_ms"] for bits in (2, 6))
        layers.append(
            layer("lines", name, colour, **_identified(own), x=[2, 6], low=low, high=high)
        )
    caption = (
        f"From deliberate movements. {_coverage(findings, rows)} Each line links to its person."
    )
    y_axis = {"label": "Movement time (ms)", "include": [0]}
    return Chart("Fitts lines", caption, plot({"label": "Difficulty (bits)"}, y_axis, layers))

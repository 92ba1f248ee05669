"""The page of each person, for them or their clinician."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wildpoint.analysis.changes.series import TIME_NO_TARGET, TIME_WITH_TARGET
from wildpoint.analysis.extract.extraction import INJECTED_DEVICE
from wildpoint.analysis.inference.cohort import TWO_DEVICES
from wildpoint.analysis.inference.scales import profile_measures
from wildpoint.analysis.measures.diary import visit_days
from wildpoint.arrays import Columns, Floats, rows_of
from wildpoint.classifier.personal import PERSON, STANDARD_TIMES
from wildpoint.features.measure import Measure
from wildpoint.progress import track
from wildpoint.recordings.times import DAY_MS
from wildpoint.report import charts, movements, profile, tables, wording
from wildpoint.report.blocks import PageRow, PageTable, link_to
from wildpoint.report.charts import Chart, Json, layer, plot
from wildpoint.report.findings import Findings
from wildpoint.report.rhythms import rhythm_chart

_ENOUGH_TARGETS = 0.8  # of the days that have the standard time with no target


class DeviceSection(NamedTuple):
    name: str
    doubt: str  # why it is not in the study's figures
    warnings: list[str]  # those that stand beside no figure
    summary: PageTable
    absent: list[str]  # the measures that were zero on every day
    courses: list[Chart]
    rhythms: list[Chart]
    examples: list[Chart]
    fitts: list[Chart]
    all_measures: PageTable


class _Parts:
    """A table's columns as arrays, by key. For 200 people that is far quicker than DataFrames."""

    def __init__(self, table: pd.DataFrame, keys: list[str]) -> None:
        self._columns = {str(name): values.to_numpy() for name, values in table.items()}
        self._places = table.groupby(keys).indices

    def __getitem__(self, key: Any) -> Columns:
        return rows_of(self._columns, np.asarray(self._places.get(key, []), np.int64))


def _records(table: pd.DataFrame) -> dict[str, list[PageRow]]:
    found: dict[str, list[PageRow]] = defaultdict(list)
    for row in table.to_dict("records"):
        found[row["participant"]].append(row)
    return found


def _numbered(table: pd.DataFrame, dates: str) -> pd.DataFrame:
    """Keep the dated rows, and add their day's number since 1970 as `number`."""
    day = pd.to_datetime(table[dates], format="%Y-%m-%d", errors="coerce")
    return table.assign(number=(day - pd.Timestamp(0)).dt.days).dropna(subset="number")


class People:
    """The findings by person, from which each one's page is made."""

    def __init__(self, findings: Findings) -> None:
        self._findings, cohort = findings, findings.cohort
        self._profiles = {lead: profile_measures(lead) for lead in STANDARD_TIMES}
        self._days = _Parts(_numbered(cohort.daily[cohort.daily["valid"]], "period"), PERSON)
        self._calendar = _Parts(_numbered(cohort.calendar, "day"), ["participant"])
        self._rhythms = _Parts(findings.rhythms, [*PERSON, "by"])
        self._sample = _Parts(findings.sample, PERSON)
        self._overall, self._quality = _records(cohort.overall), _records(findings.quality)
        self._notices, self._visits = _records(findings.changes), _records(findings.diary.visits)
        self._gaps = _records(findings.circumstances.gaps)
        self._offsets_ms = findings.sample.groupby("participant")["offset_ms"].median().fillna(0)
        self._dose = findings.question.since
        no_doses = pd.DataFrame({"participant": [], "t_ms": []})
        doses = findings.diary.times_of(self._dose) if self._dose else no_doses
        self._doses = _Parts(doses, ["participant"])

    def pages(self) -> Iterator[dict[str, Any]]:
        """Yield what `person.html` shows, for each person."""
        people = self._findings.cohort.people.reset_index().to_dict("records")
        for number, row in enumerate(track(people, "Writing pages", len(people))):
            yield self._page(row, f"events-{number}")

    def _page(self, row: PageRow, events: str) -> dict[str, Any]:
        findings, who = self._findings, row["participant"]
        calendar = self._calendar[who]
        axis = _date_axis(days) if len(days := calendar["number"]) else {}
        names = dict.fromkeys(one["device"] for one in self._overall[who])
        ranked = sorted(names, key=lambda name: name != row["device"])
        notices = self._notices[who]
        return {
            **row,
            "name": who,
            "anchor": link_to(who).href.removeprefix("#"),
            "group": findings.groups.get(who, ""),
            "checked": who in findings.changes.attrs["checked"],
            "notices": [(one, wording.notice_details(one)) for one in notices],
            "damage": [str(one) for one in findings.damage if one.session.participant == who],
            "events_id": events,
            "events": self._events(who, axis),
            "visits": tables.visits_table(
                self._visits[who], findings.diary.scores, self._visit_days(who)
            ),
            "devices": [self._device(row, name, axis, events) for name in ranked],
            "recording": [self._recording(calendar, axis, events)] if len(days) > 1 else [],
            "quality": tables.quality_table(self._quality[who]),
            "gaps": tables.gaps_table(self._gaps[who]),
        }

    def _visit_days(self, who: str) -> np.ndarray:
        t_ms = np.array([visit["t_ms"] for visit in self._visits[who]], np.float64)
        return visit_days(t_ms, self._offsets_ms.get(who, 0.0))

    def _events(self, who: str, axis: Json) -> list[Json]:
        """Return the doses and visits within the axis, on which a whole number is noon."""
        layers = []
        doses = (self._doses[who]["t_ms"] + self._offsets_ms.get(who, 0.0)) / DAY_MS - 0.5
        if axis and len(doses := doses[(doses > axis["min"]) & (doses < axis["max"])]):
            layers.append(layer("rug", str(self._dose), charts.GREEN, x=charts.numbers(doses, 3)))
        days = self._visit_days(who)
        if axis and (inside := (days >= axis["min"]) & (days <= axis["max"])).any():
            names = [tables.visit_name(visit["visit"]) for visit in self._visits[who]]
            names = [name for name, shown in zip(names, inside, strict=True) if shown]
            layers.append(layer("rules", "visit", charts.PURPLE, names=names, x=days[inside]))
        return layers

    def _recording(self, calendar: Columns, axis: Json, events: str) -> Chart:
        day, n, valid = calendar["number"], calendar["n_movements"], calendar["valid"]
        kinds = (("valid day", charts.BLUE, valid), ("too little", charts.ORANGE, ~valid & (n > 0)))
        layers = [
            layer("bars", name, colour, x=day[chosen], y=n[chosen].tolist())
            for name, colour, chosen in kinds
            if chosen.any()
        ]
        data = plot(axis, {"label": "Movements", "min": 0, "whole": True}, layers, events=events)
        rule = str(self._findings.cohort.analysis.rule)
        return Chart("Movements recorded each day", rule, data, broad=True)

    def _device(self, person: PageRow, name: str, axis: Json, events: str) -> DeviceSection:
        who = person["participant"]
        overall = {row["context"]: row for row in self._overall[who] if row["device"] == name}
        days, natural = self._days[who, name], overall.get("natural")
        notices = [one for one in self._notices[who] if one["device"] == name]
        measures = self._profiles[_lead(days, natural, notices)] if natural else []
        courses = [
            profile.Course(
                one,
                days["number"].astype(np.float64),
                days[one.name].astype(np.float64),
                [notice for notice in notices if notice["measure"] == one.name],
            )
            for one in measures
        ]
        enough = [one for one in courses if np.isfinite(one.values).sum() > 1]
        drawn = [one for one in enough if np.nansum(np.abs(one.values))]
        warnings = defaultdict(list)
        for reason in filter(None, natural["reason"].split("; ") if natural else ()):
            concerned = _concerned(reason, measures)
            beside = concerned if any(one.measure.name == concerned for one in drawn) else ""
            warnings[beside].append(f"{reason[0].upper()}{reason[1:]}.")
        rhythms = [rhythm_chart(self._rhythms[who, name, "hour"], None)]
        rhythms.append(rhythm_chart(self._rhythms[who, name, "dose"], self._dose))
        return DeviceSection(
            name,
            _doubt(person, name, natural),
            warnings[""],
            profile.summary(courses, natural or {}),
            [one.measure.title for one in enough if not np.nansum(np.abs(one.values))],
            [
                profile.course_chart(one, days, axis, events, warnings[one.measure.name])
                for one in drawn
            ],
            [one for one in rhythms if one],
            movements.example_charts(self._findings.examples.get((who, name), [])),
            list(movements.fitts_charts(self._sample[who, name], overall)),
            tables.all_measures(overall),
        )


def _date_axis(days: Floats) -> Json:
    first, last = float(days.min()), float(days.max())
    years = dict.fromkeys(str(np.datetime64(int(day), "D"))[:4] for day in (first, last))
    label = f"Date ({' to '.join(years)})"
    return {"label": label, "dates": True, "min": first - 1, "max": last + 1}


def _lead(days: Columns, overall: PageRow, notices: list[PageRow]) -> str:
    """Choose the standard time that a notice names, or else that with targets if most have it."""
    named = [one["measure"] for one in notices if one["measure"] in STANDARD_TIMES]
    n_with, n_free = (np.isfinite(days[name].astype(np.float64)).sum() for name in STANDARD_TIMES)
    with_target = np.isfinite(overall[TIME_WITH_TARGET]) and n_with >= _ENOUGH_TARGETS * n_free
    return named[0] if named else TIME_WITH_TARGET if with_target else TIME_NO_TARGET


def _concerned(reason: str, measures: list[Measure]) -> str:
    """Return the measure beside whose figure one of a log's reasons belongs."""
    named = (one.name for one in measures if one.title.lower() in reason)
    return next(named, measures[0].name)


def _doubt(person: PageRow, device: str, overall: PageRow | None) -> str:
    """Say why a device's log is not in the study's figures, or return "" if it is."""
    if device == INJECTED_DEVICE:
        return "a program moved the pointer, not a hand"
    if overall is None:
        return ""
    if overall["two_devices"]:
        return TWO_DEVICES
    if person["usable"] and device != person["device"]:
        return "each person counts on their main device only"
    return str(person["why_not"])

"""A simulated study of patients and controls, start to finish, through the same code as real data.

Planted in it: patients are slower and tremble, each dose relieves them for a while, they worsen
over the weeks, and their visits' score follows their slowness. One control begins to tremble,
one stops recording, and one records too little.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from wildpoint.analysis.judging import Analysis
from wildpoint.analysis.training.models import train
from wildpoint.errors import WildpointError
from wildpoint.io.exporting import export_events
from wildpoint.io.importing import add_recordings, import_events
from wildpoint.io.writing import replacing, write_table
from wildpoint.progress import track
from wildpoint.recordings.events import Recording
from wildpoint.recordings.store.database import PathLike, Store
from wildpoint.recordings.times import DAY_MS, HOUR_MS
from wildpoint.report.findings import gather
from wildpoint.report.page import flags_for, render
from wildpoint.simulation.people import (
    FIRST_MORNING_MS,
    Person,
    daily_paces,
    simulate_task,
    simulate_use,
)

REPORT = "simulated-report.html"
OFF_SLOWING = 1.25  # of a patient whose dose has worn off, against one whose dose works
WORSENING_PER_MONTH = 1.4  # far faster than any real disease, so that three weeks show it
TREMBLES, TREMBLES_FROM_DAY = "simulated-1", 13

_N_DAYS, _VISIT_DAYS = 21, (2, 18)
_HOURS, _DOSE_HOURS = 8.0, 4.0
_N_TASKS = 4  # the first people, who also do the formal task


class _Member(NamedTuple):
    name: str
    is_patient: bool
    slowness: float  # on the first day, and for a patient while a dose works
    n_days: int = _N_DAYS
    per_day: int = 56

    def slowness_on(self, day: int) -> float:
        return self.slowness * float(WORSENING_PER_MONTH ** (day / 30 * self.is_patient))


_MEMBERS = (
    *(_Member(f"simulated-{1 + n}", False, 0.92 + 0.05 * n) for n in range(4)),
    *(_Member(f"simulated-{5 + n}", True, 1.15 + 0.07 * n) for n in range(5)),
    _Member("simulated-10", False, 1.0, n_days=9),
    _Member("simulated-11", False, 1.0, n_days=3, per_day=12),
)


def run_demo(out: PathLike = "wildpoint-demo") -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulate a small study in a folder, then train, evaluate, measure, compare and report.

    Parameters
    ----------
    out
        The folder. It is refused if its database holds other data than the demo's.

    Returns
    -------
    The tables of `evaluate` and `measure`.

    Examples
    --------
    >>> evaluation, measures = wildpoint.run_demo("demo")
    """
    folder = Path(out)
    db, model = folder / "simulated.db", folder / "simulated-model.json"
    rng = np.random.default_rng(0)
    with Store(db, create=True) as store, store.transaction():
        if set(store.people()) - {member.name for member in _MEMBERS}:
            raise WildpointError(f"{db}: holds other data than the demo's. Choose another --out.")
        store.query("DELETE FROM sessions")
        for number, member in enumerate(track(_MEMBERS, "Simulating", len(_MEMBERS))):
            recordings = _recordings(member, rng, with_task=number < _N_TASKS)
            add_recordings(store, list(recordings), "the simulation")
    files = {kind: folder / f"simulated-{kind}.csv" for kind in ("participants", "visits", "doses")}
    for file, table in zip(files.values(), _study_tables(rng), strict=True):
        write_table([table], file)
    people, visits, doses = files.values()
    import_events(db=db, participants=people, visits=visits, annotations=doses)
    export_events(folder / "simulated-events.csv.gz", db)
    train(model, db)

    findings = gather(Analysis(db))
    assert findings.evaluation is not None, "some simulated people have a task"
    results = {
        "evaluation": findings.evaluation,
        "measures": findings.cohort.overall,
        "comparisons": pd.concat(answer.table for answer in findings.answers),
    }
    for name, table in results.items():
        write_table([table], folder / f"simulated-{name}.csv")
    with replacing(folder / REPORT) as temporary:
        temporary.write_text(render(findings, flags_for(db, {})), encoding="utf-8")
    return findings.evaluation, findings.cohort.overall


def _recordings(member: _Member, rng: np.random.Generator, with_task: bool) -> Iterator[Recording]:
    person = Person(member.name, pace=member.slowness, deliberate_share=0.6)
    if with_task:
        yield simulate_task(person, rng).recording
    # The simulator lets a person's own pace and symptoms fade after each dose.
    person = replace(person, pace=1.0)
    if member.is_patient:
        person = replace(person, pace=OFF_SLOWING, tremor_px=4.0, dose_hours=_DOSE_HOURS)
    for day, luck in enumerate(daily_paces(rng, member.n_days)):
        if member.name == TREMBLES and day >= TREMBLES_FROM_DAY:
            person = replace(person, tremor_px=4.0)
        if member.name != TREMBLES and rng.random() < 0.1:
            continue  # a day away from the computer
        yield simulate_use(
            person,
            rng,
            hours=_HOURS,
            per_hour=member.per_day / _HOURS,
            start_ms=FIRST_MORNING_MS + day * DAY_MS,
            slowing=partial(_all_day, luck * member.slowness_on(day)),
        ).recording


def _all_day(factor: float, hour: float) -> float:
    return factor


def _study_tables(rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the participants, the visits and the dose diary."""

    def time(day: int, hours: float = 0.0) -> str:
        t_ms = FIRST_MORNING_MS + day * DAY_MS + hours * HOUR_MS
        return pd.Timestamp(t_ms, unit="ms", tz="UTC").isoformat()

    patients = [member for member in _MEMBERS if member.is_patient]
    people = [(one.name, "patient" if one.is_patient else "control") for one in _MEMBERS]
    visits = [
        (one.name, time(day)[:10], round(80 * (one.slowness_on(day) - 1) + rng.normal(0, 1)))
        for one in patients
        for day in _VISIT_DAYS
    ]
    doses = [
        (one.name, time(day, hours), "dose")
        for one in patients
        for day in range(one.n_days)
        for hours in np.arange(0, _HOURS + 1, _DOSE_HOURS)
    ]
    return (
        pd.DataFrame(people, columns=["participant", "group"]),
        pd.DataFrame(visits, columns=["participant", "date", "motor_score"]),
        pd.DataFrame(doses, columns=["participant", "time", "label"]),
    )

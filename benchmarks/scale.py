"""A million movements from stored events to `measure`, and then one more day."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

from benchmarks.disturb import retimed
from benchmarks.harness import Bench
from wildpoint.recordings.events import Recording
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.times import DAY_MS
from wildpoint.simulation.people import FIRST_MORNING_MS, random_person, simulate_use


class Shape(NamedTuple):
    name: str
    n_people: int
    n_days: int
    per_day: int
    one_session: bool = False
    sessions_a_day: int = 1


SHAPES = (
    Shape("10 people, 90 days", 10, 90, 1140),
    Shape("200 people, 90 light days", 200, 90, 58),
    Shape("1 person, 1 session of 900 days", 1, 900, 1140, one_session=True),
    Shape("10 people, 22,500 short sessions", 10, 90, 1140, sessions_a_day=25),
)


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float  # of all its processes together


def simulated_days(per_day: int, n: int = 12) -> list[Recording]:
    rng = np.random.default_rng(0)
    people = [random_person(rng, "") for _ in range(n)]
    return [simulate_use(one, rng, hours=8, per_hour=per_day / 8).recording for one in people]


def add_days(db: Path, shape: Shape, days: list[Recording], numbers: range) -> None:
    """Repeat the days, which start on the first simulated morning, for everybody."""
    with Store(db, create=True) as store, store.transaction():
        for number, person in product(numbers, range(shape.n_people)):
            day = retimed(days[(number + person) % len(days)], shift_ms=number * DAY_MS)
            for at, (session, events, notes) in enumerate(_divided(day, shape.sessions_a_day)):
                who, label = f"P{person}", f"{number}-{at}"
                session = session._replace(participant=who, label=label, device="")
                earlier = list(store.sessions(who)) if shape.one_session else []
                session_id = earlier[0] if earlier else store.add_session(session)
                store.append(session_id, events)
                store.add_notes(session_id, notes)


def _divided(day: Recording, n_sessions: int) -> Iterator[Recording]:
    """Divide a day into sessions with about equally many clicks."""
    ends = [int(own[-1]) + 1 for own in np.array_split(day.events.releases(), n_sessions)]
    for start, stop in pairwise([0, *ends[:-1], len(day.events)]):
        events = day.events[start:stop]
        from_ms, to_ms = events.t_ms[[0, -1]].tolist()
        notes = [
            one for one in day.notes if one.kind == "setup" or from_ms <= one.start_ms <= to_ms
        ]
        yield Recording(day.session, events, notes)


def cost_of(*arguments: object) -> Cost:
    """Run a command. Memory is the largest sum of resident sets, sampled four times a second."""
    start_s, peak_bytes, before_s = time.perf_counter(), 0, sum(os.times()[2:4])
    command = [sys.executable, "-m", "wildpoint", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    while True:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(one.memory_info().rss for one in family))
        with suppress(subprocess.TimeoutExpired):
            _, errors = process.communicate(timeout=0.25)
            break
    if process.returncode:
        raise RuntimeError(errors.decode())
    return Cost(time.perf_counter() - start_s, sum(os.times()[2:4]) - before_s, peak_bytes / 1e6)


def _measure(run: Bench, db: Path) -> tuple[Cost, int]:
    out = run.scratch / "measures.parquet"
    cost = cost_of("measure", "--db", db, "--by", "day", "--out", out)
    return cost, pd.read_parquet(out)["n_movements"].sum()


def _grow(run: Bench, shape: Shape, days: list[Recording]) -> None:
    db, tenth = (run.scratch / f"{shape.name} {size}.db" for size in ("whole", "tenth"))
    add_days(tenth, shape, days, range(shape.n_days // 10))
    add_days(db, shape, days, range(shape.n_days))
    (small, n_small), (first, n) = _measure(run, tenth), _measure(run, db)
    add_days(db, shape, days, range(shape.n_days, shape.n_days + 1))
    again, _ = _measure(run, db)
    run.report(f"{shape.name}: movements", n, low=1e6)
    run.report(f"{shape.name}: first `measure`, seconds", first.wall_s, high=30)
    run.report(f"{shape.name}: its CPU seconds", first.cpu_s)
    run.report(f"{shape.name}: its peak MB, all processes", first.peak_mb, high=1000)
    growth = (first.wall_s / n) / (small.wall_s / n_small)
    run.report(f"{shape.name}: time per movement, over that at a tenth the size", growth, high=1)
    run.report(f"{shape.name}: after one more day, seconds", again.wall_s)
    run.report(f"{shape.name}: its CPU seconds", again.cpu_s)
    run.report(f"{shape.name}: as a share of the first", again.wall_s / first.wall_s, high=0.1)
    run.discard(db, tenth)


def million(run: Bench) -> None:
    for shape in SHAPES:
        _grow(run, shape, simulated_days(shape.per_day))


def million_real(run: Bench) -> None:
    """One real office day, repeated."""
    day = max(run.recordings("desk"), key=lambda recording: len(recording.events))
    day = day._replace(session=day.session._replace(has_calendar=True))
    day = retimed(day, shift_ms=FIRST_MORNING_MS - day.events.t_ms[0])
    _grow(run, Shape("16 people, 90 `desk` days", 16, 90, 0), [day])

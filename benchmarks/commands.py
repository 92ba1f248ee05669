"""Every analysis command on a simulated study with formal tasks, and on one ten times as large."""

from pathlib import Path

import numpy as np

from benchmarks.harness import Bench
from benchmarks.scale import Cost, Shape, add_days, cost_of, simulated_days
from tests.desktop.simulated import RING, Sitting
from wildpoint.io.importing import add_recordings
from wildpoint.recordings.events import Recording
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.times import DAY_MS
from wildpoint.simulation.people import FIRST_MORNING_MS, Person, simulate_task

SHAPES = (Shape("3 people", 3, 12, 600), Shape("30 people", 30, 12, 600))
# The first computes the features and paces, which the others find in the cache.
_COMMANDS = (
    "measure --out first.csv",
    "movements --out movements.parquet",
    "discards --out discards.csv",
    "changes --out changes.csv",
    "screen --out screen.csv",
    "report --out report.html",
    "train --out model.json",
    "evaluate --out evaluation.csv",
    "export --share --out shared.parquet",
    "throughput --out throughput.csv",
    "trials --task pointing --out trials.csv",
    "fit --law fitts --out fit.csv",
)
_MOST_SECONDS = {("`fit --law fitts`", "3 people"): 5}


def make_study(db: Path, shape: Shape, days: list[Recording]) -> None:
    """Each person has their days, another logger's pointing task, and a ring of our own."""
    add_days(db, shape, days, range(shape.n_days))
    rng, names = np.random.default_rng(0), [f"P{number}" for number in range(shape.n_people)]
    with Store(db) as store:
        tasks = [simulate_task(Person(name), rng).recording for name in names]
        unlabelled = [one._replace(session=one.session._replace(device="")) for one in tasks]
        add_recordings(store, unlabelled, "the benchmark")
    for name in names:
        sitting = Sitting(db, name)
        sitting.t_ms = FIRST_MORNING_MS + shape.n_days * DAY_MS
        sitting.begin(RING)
        sitting.ring()
        sitting.end()
        sitting.save(device="")


def _cost(run: Bench, command: str, db: Path) -> Cost:
    *arguments, out = command.split()
    return cost_of(*arguments, run.scratch / out, "--db", db)


def commands(run: Bench) -> None:
    days, dbs = simulated_days(SHAPES[0].per_day), [run.scratch / f"{s.name}.db" for s in SHAPES]
    for db, shape in zip(dbs, SHAPES, strict=True):
        make_study(db, shape, days)
    for command in _COMMANDS:
        name = f"`{command.partition(' --out')[0]}`"
        small, large = costs = [_cost(run, command, db) for db in dbs]
        for shape, cost in zip(SHAPES, costs, strict=True):
            most_s = _MOST_SECONDS.get((name, shape.name))
            run.report(f"{name}, {shape.name}: seconds", cost.wall_s, high=most_s)
            run.report(f"{name}, {shape.name}: CPU seconds", cost.cpu_s)
            run.report(f"{name}, {shape.name}: peak MB, all processes", cost.peak_mb, high=1000)
        growth = large.wall_s / small.wall_s
        run.report(f"{name}: time at ten times the size, as a multiple", growth, high=10)
    run.discard(*dbs)

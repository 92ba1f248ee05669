"""`evaluate` and `report` on 200 simulated people: python -m benchmarks.reports DATA

Each command starts without a cache, and is compared with `measure` of the same database.
"""

import pandas as pd

from benchmarks.commands import make_study
from benchmarks.harness import Bench, run_parts
from benchmarks.scale import SHAPES, Cost, cost_of, simulated_days
from tests.report import browser
from wildpoint.recordings.store.location import drop_cache


def large_study(run: Bench) -> None:
    shape, db = SHAPES[1], run.scratch / "large.db"
    measures, evaluation = run.scratch / "measures.parquet", run.scratch / "evaluation.parquet"
    page = run.scratch / "report.html"
    make_study(db, shape, simulated_days(shape.per_day))

    def cold(*command: object) -> Cost:
        drop_cache(db)
        cost, name = cost_of(*command, "--db", db), f"{shape.name}: first `{command[0]}`"
        run.report(f"{name}, seconds", cost.wall_s)
        run.report(f"{name}, CPU seconds", cost.cpu_s)
        run.report(f"{name}, peak MB of all processes", cost.peak_mb, high=1000)
        return cost

    measure = cold("measure", "--by", "day", "--out", measures)
    for command, out in (("evaluate", evaluation), ("report", page)):
        ratio = cold(command, "--out", out).wall_s / measure.wall_s
        run.report(f"{shape.name}: first `{command}`, seconds over `measure`'s", ratio, high=2)
    n_movements = pd.read_parquet(measures)["n_movements"].sum()
    run.report(f"{shape.name}: movements", n_movements, low=1e6)
    n_evaluated = pd.read_parquet(evaluation)["n_people"].min()
    run.report(f"{shape.name}: people evaluated", n_evaluated, low=shape.n_people)
    run.report(f"{shape.name}: the report's file, MB", page.stat().st_size / 1e6, high=15)
    with browser.chromium() as chromium:
        browser.assert_readable(chromium, page)
    with browser.firefox(run.scratch) as firefox:
        browser.assert_readable_in_firefox(firefox, page)
    print("The report is readable in Chromium and Firefox.")
    run.discard(db)


if __name__ == "__main__":
    run_parts(__doc__, (large_study,))

"""What the benchmarks share: the data folder, CPU timing, and a line per figure."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from tests.builders import extract
from wildpoint.analysis.extract.extraction import Extract
from wildpoint.analysis.judging import Analysis, Group
from wildpoint.analysis.measures.table import group_measures
from wildpoint.classifier.inputs import inputs_of
from wildpoint.io.event_tables.column_notes import all_notes
from wildpoint.io.event_tables.columns import event_cells
from wildpoint.io.event_tables.sessions import SpooledLog
from wildpoint.io.importing import add_recordings
from wildpoint.io.options import Options
from wildpoint.io.spool import spooling
from wildpoint.io.tables.sources import InputFile
from wildpoint.recordings.events import Events, Recording
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.store.location import drop_cache


class Bench:
    def __init__(self, data: Path, scratch: Path) -> None:
        self.data, self.events, self.scratch, self.missed = data, data / "events", scratch, 0
        self._numbers = count()

    def recordings(self, name: str) -> list[Recording]:
        files = sorted((self.events / name).glob("*.csv.gz"))
        return [recording for file in files for recording in read_event_table(file)]

    def store(self, recordings: Iterable[Recording]) -> Path:
        db = self.scratch / f"{next(self._numbers)}.db"
        with Store(db, create=True) as store:
            add_recordings(store, list(recordings), "the benchmark")
        return db

    def extract(self, recordings: Iterable[Recording]) -> Extract:
        return extract(self.store(recordings))

    def discard(self, *dbs: Path) -> None:
        """Free the disk of large stores."""
        for db in dbs:
            drop_cache(db)
            db.unlink()

    def report(
        self, figure: str, value: float, low: float | None = None, high: float | None = None
    ) -> None:
        """Print a figure and, if it has a target, whether it is met."""
        shown = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        bounds = [f">= {low:.3g}"] if low is not None else []
        bounds += [f"<= {high:.3g}"] if high is not None else []
        if bounds:
            met = (low is None or value >= low) and (high is None or value <= high)
            self.check(f"{figure:<84}{shown:>10}  ({', '.join(bounds)})", met)
        else:
            print(f"{figure:<84}{shown:>10}", flush=True)

    def check(self, finding: str, met: bool) -> None:
        self.missed += not met
        print(f"{finding}  {'met' if met else 'MISSED'}", flush=True)


def run_parts(usage: str | None, parts: Sequence[Callable[[Bench], None]]) -> None:
    """Run the parts that the command line names, or all. Exits with 1 if a target is missed."""
    by_name, asked = {part.__name__: part for part in parts}, sys.argv[2:]
    if len(sys.argv) < 2 or not Path(sys.argv[1], "events").is_dir() or set(asked) - set(by_name):
        sys.exit(f"{usage}\nParts: {' '.join(by_name)}")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = scratch  # away from your own recording
        running = Bench(Path(sys.argv[1]), Path(scratch))
        for name in asked or by_name:
            print(f"-- {name}", flush=True)
            by_name[name](running)
    sys.exit(bool(running.missed))


def cpu_s(work: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of a few runs on one thread, so that nobody pays for idle threads."""
    times = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
    return min(times)


def median_ratio(changed: pd.Series, original: pd.Series) -> float:
    return float((changed / original).median())


def read_event_table(path: Path) -> list[Recording]:
    """Read the sessions of a file that has our own columns into memory."""
    source, options = InputFile(path), Options()
    with spooling(Path(tempfile.gettempdir())) as spool:
        log = SpooledLog(event_cells(source, options), source, options, spool, source.stem)
        return [
            Recording(one.session, Events.concatenate(list(one.events())), [*all_notes(one)])
            for one in log.streams()
        ]


def classified(
    movements: pd.DataFrame, approach: str | None = None, timezone: str = "UTC"
) -> pd.DataFrame:
    """Judge extracted movements with the shipped model, without a cache."""
    analysis = Analysis(approach=approach)
    return analysis.judged(movements, inputs_of(movements, analysis.input_names, timezone=timezone))


def measures_of(
    found: Extract, by: str = "all", timezone: str = "UTC", approach: str | None = None
) -> pd.DataFrame:
    """Measure extracted movements with the shipped model, without a cache."""
    analysis = Analysis(approach=approach, timezone=timezone)
    inputs = inputs_of(found.movements, analysis.input_names, timezone=timezone)
    return group_measures(analysis, Group(found, inputs, found.movements), by)

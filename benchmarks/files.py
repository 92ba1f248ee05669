"""`import` and `export` beside pandas.read_csv."""

import gzip
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import Bench

N_ROWS = 5_000_000
_REQUIRED = ["t_ms", "event", "x", "y"]
_REPEATS = 3
# A child's peak memory starts from its parent's, so a small process stands between.
_METER = (
    "import resource, subprocess, sys, time; start = time.perf_counter(); "
    "subprocess.run(sys.argv[1:], check=True); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "print(used.ru_utime + used.ru_stime, time.perf_counter() - start, used.ru_maxrss)"
)

Frames = Iterator[pd.DataFrame]


class Cost(NamedTuple):
    cpu_s: float  # user and system, on all threads, from start to exit
    wall_s: float
    peak_mb: float


def import_shapes(run: Bench) -> None:
    shapes: dict[str, Callable[[], Frames]] = {
        "web, all columns, dated": lambda: _people(_real(run, "web")),
        "web, gzipped": lambda: _people(_real(run, "web")),
        "web, interleaved participants": lambda: _people(_interleaved(_real(run, "web"))),
        "desk, all columns, undated": lambda: _people(_real(run, "desk")),
        "ring, fractional times, short sessions, many targets": lambda: _people(_real(run, "ring")),
        "game, four columns, one session": lambda: _one_session(_real(run, "game")[_REQUIRED]),
        "simulated, four columns, fractional dated times": _simulated,
    }
    for shape, frames in shapes.items():
        file = _write(run.scratch / ("log.csv.gz" if "gzip" in shape else "log.csv"), frames())
        _beside_pandas(run, shape, file)
        file.unlink()


def import_into_a_study(run: Bench) -> None:
    """The same people in a later period, and then a file that is already stored."""
    web, db = _real(run, "web"), run.scratch / "study.db"
    file = _write(run.scratch / "log.csv", _people(web))
    _wildpoint("import", file, "--db", db)
    _beside_pandas(run, "web, a second time", file, db)
    _write(file, _people(web.assign(t_ms=web["t_ms"] + 10**10, session="later")))
    _beside_pandas(run, f"web, into a store of {N_ROWS:,} events", file, db)


def file_sizes(run: Bench) -> None:
    """One session with targets, the hardest for memory. WILDPOINT_ROWS adds a larger file."""
    ring = _real(run, "ring").drop(columns=["participant", "session", "device"])
    first: dict[str, tuple[int, Cost]] = {}
    for n_rows in filter(None, (N_ROWS // 10, N_ROWS, int(os.environ.get("WILDPOINT_ROWS", "0")))):
        file = _write(run.scratch / "log.csv", _one_session(ring), n_rows)
        db = run.scratch / f"{n_rows}.db"
        for name, command in {
            "import": ("import", file),
            "import again": ("import", file),
            "export to CSV": ("export", "--out", file),
            "export to Parquet": ("export", "--out", run.scratch / "log.parquet"),
        }.items():
            figure, cost = f"{n_rows:,} rows: {name}", _wildpoint(*command, "--db", db)
            _report(run, figure, cost)
            _report_growth(run, figure, first.setdefault(name, (n_rows, cost)), (n_rows, cost))
        file.unlink()


def small_files(run: Bench) -> None:
    """One person's undated logs under one session label, so that each could repeat any other."""
    game = _real(run, "game")[_REQUIRED]
    first: dict[str, tuple[int, Cost]] = {}
    for n_files in (500, 5000):
        folder = run.scratch / f"{n_files} files"
        folder.mkdir()
        for number in range(n_files):
            rows = _one_session(game[100 * number : 100 * (number + 1)])
            _write(folder / f"{number}.csv", rows, 100)
        for name in ("import", "import again"):
            cost = _wildpoint("import", folder, "--participant", "P", "--db", f"{folder}.db")
            figure = f"{n_files:,} files of 100 rows: {name}"
            _report(run, figure, cost)
            _report_growth(run, figure, first.setdefault(name, (n_files, cost)), (n_files, cost))


def _beside_pandas(run: Bench, shape: str, file: Path, stored: Path | None = None) -> None:
    """The medians of a few runs in turn, so that both meet the same load on the machine."""
    db, ours, plain = run.scratch / "import.db", [], []
    for _ in range(_REPEATS):
        db.write_bytes(stored.read_bytes() if stored else b"")
        ours.append(_wildpoint("import", file, "--db", db))
        plain.append(_python("-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", file))
    cost, baseline = Cost(*np.median(ours, axis=0)), Cost(*np.median(plain, axis=0))
    _report(run, f"{shape}: import", cost)
    run.report(f"{shape}: pandas.read_csv, CPU seconds", baseline.cpu_s)
    run.report(f"{shape}: ratio of CPU time", cost.cpu_s / baseline.cpu_s, high=1.5)
    run.report(f"{shape}: ratio of wall time", cost.wall_s / baseline.wall_s, high=1.5)


def _report(run: Bench, figure: str, cost: Cost) -> None:
    run.report(f"{figure}, CPU seconds", cost.cpu_s)
    run.report(f"{figure}, peak MB", cost.peak_mb)


def _report_growth(
    run: Bench, figure: str, smallest: tuple[int, Cost], this: tuple[int, Cost]
) -> None:
    """Compare two sizes and their costs. Time may grow with the size, but memory only double."""
    (n_small, small), (n, cost) = smallest, this
    if n > n_small:
        run.report(f"{figure}, CPU over the smallest", cost.cpu_s / small.cpu_s, high=n / n_small)
        run.report(f"{figure}, memory over the smallest", cost.peak_mb / small.peak_mb, high=2)


def _wildpoint(*arguments: object) -> Cost:
    return _python("-m", "wildpoint", *arguments)


def _python(*arguments: object) -> Cost:
    command = [sys.executable, "-c", _METER, sys.executable, *map(str, arguments)]
    # `import` keeps NumPy's idle threads from spinning, so pandas must not pay for them either.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, env=environment, check=True, capture_output=True, text=True)
    cpu_s, wall_s, peak = map(float, done.stdout.split())
    return Cost(cpu_s, wall_s, peak / (1e6 if sys.platform == "darwin" else 1e3))


def _real(run: Bench, name: str) -> pd.DataFrame:
    files = sorted((run.events / name).glob("*.csv.gz"))
    labels = dict.fromkeys(("session", "device"), str)
    return pd.concat([pd.read_csv(file, dtype=labels) for file in files], ignore_index=True)


def _people(log: pd.DataFrame) -> Frames:
    return (log.assign(participant=log["participant"] + f"-{number}") for number in count())


def _interleaved(log: pd.DataFrame) -> pd.DataFrame:
    return log.iloc[np.argsort(log.groupby("participant").cumcount(), kind="stable")]


def _one_session(log: pd.DataFrame) -> Frames:
    t_ms = log["t_ms"].diff().fillna(0).clip(0, 5000).cumsum().round(1)
    return (log.assign(t_ms=(t_ms + n * (t_ms.iloc[-1] + 1000)).round(1)) for n in count())


def _simulated() -> Frames:
    """A 1 kHz mouse that wanders, with times to the microsecond."""
    rng, n = np.random.default_rng(0), 1_000_000
    for number in count():
        t_us = (number * n + np.arange(n)) * 1000 + rng.integers(200, size=n)
        x, y = np.cumsum(rng.integers(-3, 4, (2, n)), axis=1) % 2000
        event = np.where(rng.random(n) < 0.002, "click", "move")
        yield pd.DataFrame({"t_ms": (t_us + 17 * 10**14) / 1000, "event": event, "x": x, "y": y})


def _write(path: Path, frames: Iterable[pd.DataFrame], n_rows: int = N_ROWS) -> Path:
    with gzip.open(path, "wb", 3) if path.suffix == ".gz" else path.open("wb") as file:
        for index, frame in enumerate(frames):
            part = frame[:n_rows]
            if part["t_ms"].dtype == float and part["t_ms"].iloc[-1] >= 1e10:
                part = part.astype({"t_ms": str})  # Arrow would write an exponent
            options = pyarrow.csv.WriteOptions(include_header=index == 0, quoting_style="none")
            pyarrow.csv.write_csv(pa.Table.from_pandas(part, preserve_index=False), file, options)
            if not (n_rows := n_rows - len(part)):
                break
    return path


PARTS = (import_shapes, import_into_a_study, file_sizes, small_files)

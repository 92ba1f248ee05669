"""The study server under load and under kills, with simulated participants, over TLS."""

import multiprocessing
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Bench
from tests.study.killing import contents, kill_at_random
from tests.study.serving import Server
from wildpoint.agent import membership
from wildpoint.recordings.events import Recording
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.times import HOUR_MS
from wildpoint.simulation import people as simulation

N_PEOPLE = 200
_N_PROCESSES = 8  # of clients, with a thread for each person
_N_DISTINCT = 10  # days are simulated; each person gets one of them at a position of their own


def _day(rng: np.random.Generator) -> list[Recording]:
    """Eight hours at 240 clicks each, in four sessions."""
    person = simulation.random_person(rng, "me")
    starts_ms = simulation.FIRST_MORNING_MS + np.arange(4) * 2.25 * HOUR_MS
    return [simulation.simulate_use(person, rng, hours=2, start_ms=t).recording for t in starts_ms]


def _upload_all(dbs: list[Path], together: threading.Barrier) -> int:
    import_module("wildpoint.study.client.sending")  # before the clock starts
    together.wait()
    with ThreadPoolExecutor(len(dbs)) as threads:
        return sum(sent.n_events for sent in threads.map(membership.upload, dbs))


def crowd(bench: Bench) -> None:
    rng = np.random.default_rng(0)
    days = [_day(rng) for _ in range(_N_DISTINCT)]
    dbs = {f"P{n:03}": bench.scratch / f"P{n:03}.db" for n in range(N_PEOPLE)}
    with Server(bench.scratch / "crowd.db") as server:
        for n, (code, db) in enumerate(dbs.items()):
            with Store(db, create=True) as store, store.transaction():
                for session, events, notes in days[n % _N_DISTINCT]:
                    at = store.add_session(session)
                    store.append(at, replace(events, x=events.x + n))
                    store.add_notes(at, notes)
            server.join(code, db, include_past=True)
        process, shares = psutil.Process(server.process.pid), [*dbs.values()]
        idle_bytes = peak_bytes = process.memory_info().rss
        context = multiprocessing.get_context("spawn")
        with (
            context.Manager() as manager,
            ProcessPoolExecutor(_N_PROCESSES, context) as clients,
            Store(server.db) as reader,
            reader.transaction(write=False),  # held throughout, as by a long analysis
        ):
            reader.sessions()
            together = manager.Barrier(_N_PROCESSES + 1)
            uploads = [
                clients.submit(_upload_all, shares[n::_N_PROCESSES], together)
                for n in range(_N_PROCESSES)
            ]
            together.wait()
            start_s, cpu_s = time.monotonic(), sum(process.cpu_times()[:2])
            while not all(one.done() for one in uploads):
                peak_bytes = max(peak_bytes, process.memory_info().rss)
                time.sleep(0.05)
            took_s, cpu_s = time.monotonic() - start_s, sum(process.cpu_times()[:2]) - cpu_s
        if sys.platform == "linux":  # which knows the true peak
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak_bytes = 1024 * int(status.split("VmHWM:")[1].split()[0])
        n_events = sum(one.result() for one in uploads)  # which raises if any upload failed
        n_again = sum(membership.upload(db).n_events for db in dbs.values())
        server.stop()
    bench.report(f"Events from {N_PEOPLE} simulated participants at once", n_events)
    bench.report("Seconds, with the clients on the same cores", took_s)
    bench.report("Events per second", n_events / took_s)
    bench.report("Events per second of the server's CPU", n_events / cpu_s)
    bench.report("Server's memory at rest, MB", idle_bytes / 1e6)
    bench.report("Server's peak memory, MB", peak_bytes / 1e6)
    bench.report("Database, MB", server.db.stat().st_size / 1e6)
    bench.report("Events sent by a second upload", n_again, high=0)
    n_unequal = sum(contents(server.db, code) != contents(db) for code, db in dbs.items())
    bench.report("Participants whose events or notes differ on the server", n_unequal, high=0)


def kills(bench: Bench) -> None:
    with Server(bench.scratch / "kills.db") as server:
        outcome = kill_at_random(server, bench.scratch / "killed.db", n_kills=50, seed=1)
    bench.report("Of 50 kills, server and client in turn, in mid-upload", outcome.n_interrupted)
    bench.report("Events", outcome.n_events)
    bench.report("Acknowledged events that were missing after a kill", outcome.n_lost, high=0)
    bench.report("Kills after which anything was doubled or wrong", outcome.n_wrong, high=0)
    bench.report("Server and client are equal at the end", outcome.equal_at_end, low=1)


PARTS = (crowd, kills)

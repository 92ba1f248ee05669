"""The time from one movement's events to its verdict, after a short and a long history."""

import time

import numpy as np

import wildpoint
from benchmarks.disturb import retimed
from benchmarks.harness import Bench
from benchmarks.scale import simulated_days
from wildpoint.analysis.extract.cutting import SessionNotes
from wildpoint.analysis.judging import Analysis
from wildpoint.analysis.live.following import classify_piece
from wildpoint.analysis.live.verdicts import Judge
from wildpoint.recordings.events import Recording
from wildpoint.recordings.segmentation import PieceJoiner
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.targets import target_note
from wildpoint.recordings.times import DAY_MS
from wildpoint.simulation.people import FIRST_MORNING_MS

_MOVEMENTS = 600


def live(run: Bench) -> None:
    real = max(run.recordings("desk"), key=lambda recording: len(recording.events))
    for name, day in (("simulated", simulated_days(1120, 1)[0]), ("`desk`", real)):
        day = retimed(day, shift_ms=FIRST_MORNING_MS - day.events.t_ms[0])
        for n_days in (1, 30):
            *past, today = (_on_day(day, number) for number in range(n_days + 1))
            label = f"live, {name} after {n_days} days"
            ms = _in_memory_ms(run, past, today)
            run.report(f"{label}: events to verdict, median ms", np.median(ms), high=100)
            run.report(f"{label}: 95th percentile", np.quantile(ms, 0.95))
            run.report(f"{label}: mean", np.mean(ms))
        ms = _from_store_ms(run, past, today)
        run.report(f"{label}: store to `follow`'s table, median ms", np.median(ms))


def _on_day(day: Recording, number: int) -> Recording:
    session = day.session._replace(participant="p", label=str(number), has_calendar=True)
    return retimed(day, shift_ms=number * DAY_MS)._replace(session=session)


def _clicks(day: Recording) -> list[Recording]:
    """The day, cut after each release."""
    ends = day.events.releases() + 1
    parts = [day.events[a:b] for a, b in zip([0, *ends], ends, strict=False)]
    return [
        Recording(
            day.session, part, [n for n in day.notes if part.t_ms[0] <= n[0] <= part.t_ms[-1]]
        )
        for part in parts[:_MOVEMENTS]
    ]


def _in_memory_ms(run: Bench, past: list[Recording], today: Recording) -> list[float]:
    judge, pieces, times_ms = Judge(Analysis(), run.extract(past).movements), PieceJoiner(), []
    for session, events, notes in _clicks(today):
        start_s = time.perf_counter()
        [piece] = pieces.add(events)
        if list(classify_piece(judge, len(past) + 1, session, piece, SessionNotes(notes))):
            times_ms.append(1000 * (time.perf_counter() - start_s))
    return times_ms


def _from_store_ms(run: Bench, past: list[Recording], today: Recording) -> list[float]:
    """Each click is stored with a target note, as the agent does, just before it is asked for."""
    ends_ms = set(run.extract([today]).movements["end_ms"])
    db = run.store(past)
    rows, times_ms = wildpoint.follow(db, idle_s=5), []
    with Store(db) as store:
        session_id = store.add_session(today.session)
        for _, events, notes in _clicks(today):
            presses_ms = events.t_ms[events.presses()].tolist()
            store.append(session_id, events)
            store.add_notes(
                session_id, [*(target_note(t, reason="none") for t in presses_ms), *notes]
            )
            for _ in ends_ms.intersection(presses_ms):
                start_s = time.perf_counter()
                next(rows)
                times_ms.append(1000 * (time.perf_counter() - start_s))
    return times_ms

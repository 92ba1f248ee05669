import subprocess
import sys
import threading
import time
from itertools import islice

import numpy as np
import pandas as pd
import pytest

import wildpoint
from tests.builders import Script, stored
from wildpoint.recordings.events import UP
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.store.upkeep import erase_period
from wildpoint.recordings.times import HOUR_MS
from wildpoint.simulation.people import FIRST_MORNING_MS, Person, simulate_use


def test_each_verdict_is_the_batchs_for_the_same_history(tmp_path):
    recording = simulate_use(Person("p"), np.random.default_rng(0), hours=0.15).recording
    events = recording.events
    releases = np.flatnonzero(events.kind == UP)
    start = releases[14] - 30  # in mid-movement, and before there is history enough for a pace
    db = stored(tmp_path / "live.db", recording._replace(events=events[:start]))
    rows = wildpoint.follow(db, idle_s=3)
    with Store(db) as store:
        for at in range(start, len(events), 97):
            store.append(1, events[at : at + 97])
    live = pd.concat(rows, ignore_index=True)

    batch = wildpoint.movements(db)
    assert live["end_ms"].tolist() == batch["end_ms"][batch["end_ms"] > events.t_ms[start]].tolist()
    assert {"1", "relative"} <= set(live["approach"])
    for at in range(0, len(live), 4):
        end = releases[np.searchsorted(events.t_ms[releases], live["end_ms"][at])] + 1
        so_far = stored(tmp_path / f"{at}.db", recording._replace(events=events[:end]))
        expected = wildpoint.movements(so_far).tail(1).set_axis([at])
        pd.testing.assert_frame_equal(live[at : at + 1], expected, check_dtype=False)


def test_a_target_that_is_written_after_its_press_is_waited_for(tmp_path):
    script, db = Script().stroke().click(20), stored(tmp_path / "a.db")
    rows = wildpoint.follow(db, idle_s=20)
    stored(db, script.recording()._replace(notes=[]))

    def look_up():
        time.sleep(0.3)
        with Store(db) as store:
            store.add_notes(1, script.notes)

    late = threading.Thread(target=look_up)
    late.start()
    assert next(rows)["target_px"].item() == 20
    late.join()


def test_the_command_follows_from_another_process(tmp_path):
    db = stored(tmp_path / "a.db")
    command = [sys.executable, "-m", "wildpoint", "follow", "--db", db]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        deadline = threading.Timer(60, child.kill)
        deadline.start()
        try:
            assert "Following" in child.stderr.readline()
            stored(db, Script().stroke().click(20).recording())
            assert "500 ms    400 px  approach 1" in child.stdout.readline()
        finally:
            deadline.cancel()
            child.terminate()


@pytest.mark.parametrize("approach", ["relative", "2"])
def test_verdicts_match_across_days_and_sessions_out_of_turn(tmp_path, monkeypatch, approach):
    monkeypatch.setattr(
        "wildpoint.analysis.live.following._PATIENCE_S", 0
    )  # some presses have no target
    rng = np.random.default_rng(1)

    def use(day, hours=0.1):
        start_ms = FIRST_MORNING_MS + day * 24 * HOUR_MS
        return simulate_use(Person("p"), rng, hours=hours, start_ms=start_ms).recording

    undated = use(3, 0.03)
    undated = undated._replace(session=undated.session._replace(has_calendar=False))
    db = stored(tmp_path / "live.db", use(0, 0.5))
    rows, n_known = wildpoint.follow(db, approach=approach), len(wildpoint.movements(db))
    for recording in (use(2), use(1, 0.02), undated, use(4, 0.03)):
        batch = wildpoint.movements(stored(db, recording), approach=approach)
        *_, last = islice(rows, len(batch) - n_known)
        n_known = len(batch)
        pd.testing.assert_frame_equal(last, batch.tail(1).set_axis([0]), check_dtype=False)


def test_forgotten_movements_no_longer_shape_the_verdicts(tmp_path, monkeypatch):
    monkeypatch.setattr("wildpoint.analysis.live.following._PATIENCE_S", 0)
    slow_at_first = {"hours": 0.6, "slowing": lambda hour: 2 if hour < 0.4 else 1}
    recording = simulate_use(Person("p"), np.random.default_rng(2), **slow_at_first).recording
    events = recording.events
    *_, start, middle, end = np.flatnonzero(events.kind == UP)[::8] + 1
    db = stored(tmp_path / "live.db", recording._replace(events=events[:start]))
    rows = wildpoint.follow(db, idle_s=30)
    with Store(db) as store:
        store.append(1, events[start:middle])
        next(rows)
        erase_period(store, FIRST_MORNING_MS, FIRST_MORNING_MS + 0.4 * HOUR_MS)
        store.append(1, events[middle:end])
    expected = wildpoint.movements(db).tail(1).set_axis([0])
    last = next(row for row in rows if row["end_ms"].item() == expected["end_ms"].item())
    pd.testing.assert_frame_equal(last, expected, check_dtype=False)

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import wildpoint
from tests.builders import Script, stored
from wildpoint.errors import WildpointError
from wildpoint.recordings.events import Note, Session
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.store.location import cache_path
from wildpoint.recordings.store.upkeep import empty_log, erase_period

T0 = 1.7e12


def strokes(n, start_ms=T0):
    script = Script(start_ms)
    for _ in range(n):
        script.stroke().click().wait(1420)  # one every two seconds
    return script


@pytest.mark.parametrize(
    ("period", "n_left"), [((T0 + 1900, T0 + 3000), 5), ((-math.inf, T0 + 3000), 4)]
)
def test_exports_from_before_and_after_forgetting_import_in_either_order(tmp_path, period, n_left):
    db = stored(tmp_path / "own.db", strokes(4).recording())
    wildpoint.export_events(tmp_path / "before.csv", db)
    stored(db, strokes(6).recording())
    with Store(db) as store:
        erase_period(store, *period)
    wildpoint.export_events(tmp_path / "after.csv", db)
    for first, second in ("before", "after"), ("after", "before"):
        wildpoint.import_events(
            [tmp_path / f"{first}.csv", tmp_path / f"{second}.csv"], tmp_path / f"{first}.db"
        )
        assert len(wildpoint.movements(tmp_path / f"{first}.db")) == n_left
    assert wildpoint.events(tmp_path / "after.db")["t_ms"].equals(wildpoint.events(db)["t_ms"])


def test_a_forget_that_an_analysis_held_up_can_be_repeated(tmp_path):
    db = stored(tmp_path / "a.db", strokes(2).recording("somebody"))
    cached = cache_path(db, "somebody")
    with Store(db, timeout_s=0.01) as store, Store(db) as reader, reader.transaction(write=False):
        reader.sessions()
        with pytest.raises(WildpointError, match="run `forget` again"):
            erase_period(store, participant="somebody")
        cached.parent.mkdir()
        cached.touch()
    with pytest.raises(WildpointError, match="no participant"):
        wildpoint.forget(db, participant="somebdy")
    assert wildpoint.forget(db, participant="somebody") == 0 and not cached.exists()
    with pytest.raises(WildpointError, match="no participant"):
        wildpoint.forget(db, participant="somebody")
    assert b"somebody" not in db.read_bytes()


def test_another_programs_checkpoint_is_waited_for(tmp_path):
    db, reading = stored(tmp_path / "a.db", strokes(1).recording()), threading.Event()

    def read():
        with Store(db) as analysis, analysis.transaction(write=False):
            analysis.sessions()
            reading.set()
            time.sleep(0.3)

    def checkpoint():
        with Store(db) as server:
            empty_log(server)

    with Store(db) as store, ThreadPoolExecutor() as threads:
        threads.submit(read)
        reading.wait()
        store.add_session(Session("p", "later"))
        threads.submit(checkpoint)
        time.sleep(0.1)
        assert empty_log(store)


def test_no_trial_keeps_a_forgotten_click_and_no_session_outlives_its_task(tmp_path):
    with Store(tmp_path / "a.db", create=True) as store:
        task = store.add_session(Session("p", "task"))
        store.add_notes(task, [Note(T0 + at, T0 + at + 900, "trial", {}) for at in (0, 1000)])
        erase_period(store, T0 + 1500)
        assert [note.start_ms for note in store.notes(task)] == [T0]
        erase_period(store, T0 - 1)
        assert store.sessions() == {}


def test_a_whole_forgotten_session_leaves_its_mark_on_the_nearest(tmp_path):
    db = stored(
        tmp_path / "a.db", strokes(1).recording(), strokes(1, T0 + 9000).recording(label="2")
    )
    with Store(db) as store:
        erase_period(store, T0 + 5000, T0 + 20_000)
        assert [note.body for note in store.notes(1)] == [{"reason": "forgotten"}]

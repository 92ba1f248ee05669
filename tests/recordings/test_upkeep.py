"""Merging chunks, and forgetting."""

import io
from datetime import UTC, datetime

import numpy as np
import pytest

from wildpoint.errors import WildpointError
from wildpoint.recordings.events import MOVE, Events, Note, Session
from wildpoint.recordings.store import upkeep
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.targets import target_note

T0 = datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp() * 1000


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "a.db", create=True) as store:
        yield store


def fill(store, seconds, participant="P", per_second=100, **labels):
    """A session with a chunk and a target note each second, as the agent writes it."""
    session = store.add_session(Session(participant, "s", **labels))
    walk = np.random.default_rng(session).integers(-3, 4, (seconds * per_second, 2)).cumsum(axis=0)
    rows = [(T0 + i * 1000 / per_second, *xy, MOVE, "", False) for i, xy in enumerate(walk)]
    events = Events.from_rows(rows)
    with store.transaction():
        for s in range(seconds):
            store.append(session, events[s * per_second : (s + 1) * per_second])
            store.add_notes(session, [target_note(T0 + s * 1000, role=f"mark{s:04}")])
    return session, events


def on_disk(store):
    return b"".join(path.read_bytes() for path in store.path.parent.glob("a.db*"))


def test_merging_keeps_every_event_and_its_number(store):
    session, events = fill(store, 50, per_second=1000)
    upkeep.erase_period(store, T0 + 10_000, T0 + 19_999)
    upkeep.merge_chunks(store, session)
    merged = [(seq, len(part)) for seq, part in store.chunks(session)]
    assert merged == [(0, 10_000), (20_000, 16_000), (36_000, 14_000)]
    assert store.events(session) == Events.concatenate([events[:10_000], events[20_000:]])


def test_a_forgotten_period_is_gone_from_the_bytes(store):
    session, events = fill(store, 60)
    store.add_notes(session, [Note(T0 + 25_000, T0 + 25_000, "setup", {"utc_offset_min": 60})])
    store.add_notes(session, [task := Note(T0 + 30_000, T0 + 50_000, "task", {})])
    blobs = [data for (data,) in store.query("SELECT data FROM chunks ORDER BY first_seq")]
    assert blobs[30] in on_disk(store) and b"mark0030" in on_disk(store)
    with Store(store.path):  # as the agent has it open
        assert upkeep.erase_period(store, T0 + 20_500, T0 + 40_495) == 2000
        left = on_disk(store)
    assert not any(blob[-40:] in left for blob in blobs[20:41])
    assert not any(b"mark%04d" % s in left for s in range(21, 41)) and b"mark0041" in left
    assert store.events(session) == Events.concatenate([events[:2050], events[4050:]])
    [gap] = store.notes(session, "gap")
    assert gap.start_ms <= T0 + 20_500 and gap.end_ms >= events.t_ms[4050]
    assert store.notes(session, "task") == [task]
    assert [note.start_ms for note in store.notes(session, "setup")] == [T0 + 40_495]


def test_forget_spares_other_people_and_logs_without_a_calendar(store, cli):
    fill(store, 5, "A")
    fill(store, 5, "A", has_calendar=False)
    fill(store, 5, "B")
    forget = ("forget", "--db", store.path, "--yes")
    assert "Erased 0 " in cli(*forget, "--until", "2026-02-27").err
    assert "Erased 500 " in cli(*forget, "--since", "2026-02-27", "--participant", "A").err
    assert list(store.sessions()) == [2, 3]
    assert "no participant 'C'" in cli(*forget, "--all", "--participant", "C").err
    assert "Erased 1,000 " in cli(*forget, "--all").err
    assert store.sessions() == {} and b"mark" not in on_disk(store)


def test_forget_asks_first(store, cli, monkeypatch):

    session, events = fill(store, 2)
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    assert cli("forget", "--all", "--db", store.path).code == 1
    assert store.events(session) == events


def test_forget_says_when_a_reader_keeps_the_bytes(store):
    fill(store, 2)
    with Store(store.path, timeout_s=0.1) as eraser, store.transaction(write=False):
        store.sessions()
        with pytest.raises(WildpointError, match="run `forget` again"):
            upkeep.erase_period(eraser)
    upkeep.erase_period(store)
    assert b"mark" not in on_disk(store)

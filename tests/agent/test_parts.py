"""Cases that a virtual screen cannot produce, tried on the agent's parts."""

import math
import sqlite3
import threading
from contextlib import closing
from select import select
from socket import MSG_PEEK
from types import SimpleNamespace

import pytest

from tests.agent.conftest import Agent
from tests.x11 import wait_for
from wildpoint.agent import selftest, writer
from wildpoint.agent.capture import worker, x11, x11_record
from wildpoint.agent.capture.touchpad import TwoFingers
from wildpoint.agent.recorder import Recorder
from wildpoint.recordings.events import MOVE, Events, Recording, Session
from wildpoint.recordings.store.database import Store


def sessions_from(rows):
    """Each session's device, times after the first event, and gap reasons."""
    saved = []
    recorder = Recorder("P", SimpleNamespace(save=saved.append))
    recorder.add([(t, 0, 0, kind, "", injected, device) for t, kind, injected, device in rows])
    recorder.flush()
    return [
        (
            session.device,
            [round(t - saved[0].events.t_ms[0]) for t in events.t_ms],
            [note.body["reason"] for note in notes if note.kind == "gap"],
        )
        for session, events, notes in saved
    ]


def test_only_motion_by_hardware_changes_the_device():
    assert sessions_from(
        [
            (0, "move", False, "mouse"),
            (10, "down", False, "foot switch"),
            (20, "move", True, ""),
            (15, "move", False, "mouse"),  # a time that runs backwards is held
            (5000, "move", False, "trackpad"),
            (9000, "move", False, "trackpad"),
            (9010, "move", False, "mouse"),
        ]
    ) == [
        ("mouse", [0, 10, 20, 20], []),
        ("trackpad", [5000, 9000], []),
        ("mouse", [9010], ["cut movement"]),
    ]


def test_two_devices_at_once_do_not_open_a_session_for_each_event():
    rows = [(10 * i, "move", False, "ab"[i % 2]) for i in range(500)] + [(9000, "move", False, "a")]
    assert [device for device, _, _ in sessions_from(rows)] == ["a", "b", "mixed", "a"]


def test_presses_in_the_same_millisecond_are_told_apart():
    rows = [(t, 0, 0, "down", "left", False, "") for t in (1, 1, 2)]
    assert [press.nth for press in Recorder("P", print).add(rows)] == [0, 1, 0]


def test_a_backlog_is_bounded_and_what_it_drops_becomes_a_gap(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MAX_BACKLOG_BYTES", 5000)
    db = tmp_path / "a.db"
    Store(db, create=True).close()
    saver = writer.Writer(db)
    with closing(sqlite3.connect(db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        for t in range(100):
            saver.save(Recording(Session("P", "s"), Events.from_rows([(t, 0, 0, MOVE, "", 0)]), []))
        assert saver.unsaved_since_ms() == 0
    wait_for(lambda: saver.unsaved_since_ms() == math.inf)
    saver.close(30)
    kept = list(Agent(db).events().t_ms)
    assert 5 < len(kept) < 15 and kept == list(range(len(kept)))
    assert Agent(db).notes("gap") == [(len(kept), 99, "gap", {"reason": "lost events"})]
    with Store(db) as store:
        assert len(list(store.chunks(1))) == 1  # merged on closing


@pytest.mark.parametrize(
    ("positions", "hears", "hidden", "deaf"),
    [
        (range(9), False, False, True),
        (range(9), True, False, False),
        ([0, 0, 5, 5, 9, 9, 0, 0], False, False, False),
        (range(9), False, True, False),
    ],
    ids=["dropped listener", "working listener", "unheard warps", "elevated window"],
)
def test_a_deaf_listener_is_noticed(monkeypatch, positions, hears, hidden, deaf):
    monkeypatch.setattr(worker, "_CHECK_MS", 0)
    stopping, left, told = threading.Event(), list(positions), []

    class Source:
        behind, monitors, settings, finish = False, list, dict, list

        def read(self, wait_s):
            return [(0, 0, 0, "move", "", False, "")] * hears

        def blind(self):
            return "elevated window" * hidden

        def typing_at(self, x, y):
            return ""

        def position(self):
            if len(left) == 2:
                stopping.set()
            return left.pop(0), 0

    worker.relay(Source(), lambda *message: told.append(message), stopping)
    assert [said[1] for said in told if said[0] == "failed"] == ["listener deaf"] * deaf
    assert [said[3] for said in told if said[0] == "gap"] == ["elevated window"] * hidden


def test_two_fingers_scroll_only_if_they_travel_and_the_pointer_does_not():
    def n_scrolls(n_fingers, step, moves_pointer=False):
        fingers, n = TwoFingers(), 0
        for i in range(50):
            n += fingers.scrolls(8 * i, n_fingers, i % n_fingers, 0.3 + i % n_fingers / 5, step * i)
            if moves_pointer:
                fingers.pointer_moved()
        return n

    assert n_scrolls(2, 0.005) >= 10
    assert n_scrolls(1, 0.005) == n_scrolls(2, 0.0002) == n_scrolls(2, 0.005, True) == 0


@pytest.mark.parametrize("ahead_ms", [123_456_789, 3 * 2**32], ids=["remote", "after 149 days"])
def test_the_x_servers_clock_need_not_be_ours(screen, mouse, monkeypatch, ahead_ms):
    steady_ms = x11.steady_ms
    monkeypatch.setattr(x11, "steady_ms", lambda: steady_ms() + ahead_ms)
    began_ms = x11.steady_ms()
    source, sent_ms = x11.X11Source(), x11.steady_ms()
    mouse.move(3, 4)
    [row] = wait_for(lambda: source.position() and source.read(0.1))
    slack_ms = 50 + sent_ms - began_ms  # the source's one reading of the clock lay in that span
    assert sent_ms - slack_ms < row[0] < x11.steady_ms() + slack_ms


@pytest.mark.parametrize("rate_hz", [125, 1000, 8000])
def test_reads_are_rare_but_leave_room_for_a_fast_mouse_after_slow_movement(rate_hz):
    pacer, most_events = x11_record.ReadPacer(), 0
    for now_hz, duration_s in [(100, 5), (rate_hz, 1), (100, 20), (rate_hz, 5)]:
        while duration_s > 0:
            most_events = max(most_events, n_events := round(now_hz * pacer.wait_s))
            duration_s -= pacer.wait_s
            pacer.follow(128 * n_events, pacer.wait_s)
    assert most_events < 200  # the socket counts as full from 208
    assert pacer.wait_s == pytest.approx(min(0.0667, 94 / rate_hz), rel=0.05)


def test_a_press_ends_the_gathering_of_events(screen, mouse, monkeypatch):
    monkeypatch.setattr(x11_record, "SEND_S", 3600)
    source = x11.X11Source()
    source.read(0)  # the reply that recording has begun
    source._recorded._pacer.wait_s = 3600
    mouse.move(3, 4)
    mouse.press()
    wait_for(lambda: mouse.server.screen().root.query_pointer().mask)  # which flushes the server
    assert [row[3] for row in source.read(30)][-1] == "down"


def test_a_socket_that_is_full_of_long_replies_is_noticed(screen, mouse):
    source = x11.X11Source()
    source.read(0)
    for i in range(1500):
        mouse.move(i % 1000, i // 1000)
    stream = source._recorded._socket
    wait_for(lambda: select([stream], [], [], 0)[0] and stream.recv(1 << 18, MSG_PEEK)[73_000:])
    assert source.read(1) and source.behind


def test_the_self_test_can_fail():
    points, sent_ms = [(0, 0), (100, 50), (200, 100)], [0, 10, 20]
    heard = [(t + 16, x * 1.5, y * 1.5) for t, (x, y) in zip(sent_ms, points, strict=True)]
    result = selftest.compare_moves(points, sent_ms, heard)
    assert result["scaling"] == {"ratio": 1.5, "max_error_px": 100, "passed": False}
    assert (result["timing"]["median_error_ms"], result["timing"]["passed"]) == (16, False)
    assert not selftest.compare_moves(points, sent_ms, heard[1:])["timing"]["passed"]

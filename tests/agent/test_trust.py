"""What a command says is true: nothing is lost unseen, and nothing is heard in a pause."""

import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from tests.agent.conftest import Agent
from tests.agent.test_survival import move_and_see
from tests.x11 import wait_for
from wildpoint.agent import control, health, writer
from wildpoint.agent.capture import worker
from wildpoint.agent.capture.x11 import X11Source
from wildpoint.agent.files import Report
from wildpoint.errors import WildpointError
from wildpoint.recordings.events import MOVE, Events, Recording, Session
from wildpoint.recordings.store import upkeep
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.store.location import store_path


def test_commands_without_db_reach_the_agent_that_runs(agent, screen, cli):
    assert "no such database" in cli("pause").err
    agent.start()
    assert str(agent.db) in cli("status").out
    assert f"recording, to {agent.db}" in cli("status", "--db", store_path()).out
    refused = cli("forget", "--all", "--yes")
    assert refused.code == 1 and str(agent.db) in refused.err
    assert cli("pause").code == 0 and agent.files.report().state == "paused"
    assert cli("resume").code == 0 and agent.files.report().state == "recording"
    assert str(agent.db) in cli("stop").err and not agent.files.is_running()
    assert not store_path().exists()


def test_stop_loses_events_only_by_force_and_leaves_a_gap(agent, mouse, cli, monkeypatch):
    impatient = (
        "from wildpoint.agent import supervisor; supervisor._LAST_WRITE_S = 0.1;"
        "from wildpoint.cli.main import main; main()"
    )
    monkeypatch.setattr(control, "_SAVE_S", 0.1)
    agent.start(program=["-c", impatient])
    with closing(sqlite3.connect(agent.db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        lost_ms = mouse.move(1, 100)
        agent.wait_until("broken")
        refused = cli("stop", "--db", agent.db)
        assert refused.code == 1 and "--force" in refused.err and agent.files.is_running()
        assert "are lost" in cli("stop", "--force", "--db", agent.db).err
    agent.process.communicate()
    agent.start()
    mouse.move(2, 100)
    agent.stop()
    assert agent.gaps()[:2] == ["lost events", "not running"]
    assert agent.notes("gap")[0].start_ms - 500 < lost_ms < agent.notes("gap")[0].end_ms
    assert not agent.files.report().lost_to_ms


def save_one(saver, t_ms):
    saver.save(Recording(Session("P", "s"), Events.from_rows([(t_ms, 0, 0, MOVE, "", 0)]), []))
    wait_for(lambda: saver.unsaved_since_ms() > t_ms)


def test_a_copy_of_the_file_alone_is_whole_once_the_pointer_rests(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_IDLE_S", 0.05)
    saver = writer.Writer(db := tmp_path / "a.db")
    save_one(saver, 1)
    wait_for(lambda: saver._logged_since_ms > 1)
    assert list(Agent(shutil.copy(db, tmp_path / "copy.db")).events().t_ms) == [1]
    saver.close(30)


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be moved")
@pytest.mark.parametrize("goes_on", [True, False])
def test_a_file_that_is_moved_alone_gets_its_events(tmp_path, monkeypatch, goes_on):
    monkeypatch.setattr(writer, "_IDLE_S", 60)
    saver = writer.Writer(db := tmp_path / "a.db")
    save_one(saver, 1)
    moved = db.rename(tmp_path / "moved.db")
    if goes_on:
        save_one(saver, 2)
        assert Agent(db).notes("gap") == [(1, 2, "gap", {"reason": "database moved"})]
    saver.close(30)
    assert list(Agent(moved).events().t_ms) == [1]


def test_recording_goes_on_when_forget_is_killed(agent, mouse):
    stuck = (
        "import sys, time; from wildpoint.agent import control;"
        "control.forgetting.upkeep.erase_period = lambda *_: time.sleep(60); "
        "control.forget(sys.argv[1])"
    )
    agent.start()
    with subprocess.Popen([sys.executable, "-c", stuck, agent.db]) as forget:
        try:
            agent.wait_until("paused")
            assert "forget" in health.status(agent.db).problem
        finally:
            forget.kill()
    agent.wait_until("recording")
    mouse.move(1, 100)
    agent.stop()
    assert list(agent.events().x) == [1]
    assert "erasing" in agent.gaps() and "pause" not in agent.gaps()


@pytest.mark.parametrize("report", [Report(), Report("an earlier run", 12345, "recording")])
def test_stop_kills_no_process_that_is_not_known_to_be_the_agent(agent, monkeypatch, report):
    monkeypatch.setattr(control, "_STOP_S", 0)
    monkeypatch.setattr(control, "os", SimpleNamespace(kill=lambda *_: pytest.fail("killed")))
    agent.files.change(run="one that hangs at its start")
    agent.files.publish(report)
    with agent.files.lock(), pytest.raises(WildpointError, match="process is not known"):
        control.stop(agent.db, force=True)


def test_forget_takes_any_year(agent, cli):
    agent.files.create()
    period = "--since", "0001-01-01", "--until", "9999-12-31 23:59"
    assert cli("forget", *period, "--yes", "--db", agent.db).code == 0


def test_a_suspended_agent_keeps_nothing_from_a_pause_that_it_missed(agent, mouse, monkeypatch):
    monkeypatch.setattr("wildpoint.agent.files._OBEY_S", 0)
    agent.start()
    move_and_see(agent, mouse, 1)
    (process := psutil.Process(agent.process.pid)).suspend()
    for command in control.pause, control.pause, control.resume:
        with pytest.raises(WildpointError, match="does not respond"):
            command(agent.db)
        if command is control.pause:
            private_ms = mouse.click()
    process.resume()
    [gap] = wait_for(lambda: agent.notes("gap"))
    mouse.move(3, 100)
    agent.stop()
    assert list(agent.events().x) == [1, 3] and agent.notes("target") == []
    assert gap.body == {"reason": "pause"} and gap.start_ms < private_ms < gap.end_ms


def test_the_live_verdicts_end_with_a_killed_agent(agent, screen):
    agent.start("--live")
    next(line for line in agent.process.stderr if "Following" in line)
    children = psutil.Process(agent.process.pid).children()
    agent.process.kill()
    try:
        agent.process.communicate(timeout=30)  # the children share its pipes
    except subprocess.TimeoutExpired:
        for child in filter(psutil.Process.is_running, children):
            child.kill()
        raise


def test_input_from_just_before_a_pause_is_kept_and_none_from_after(agent, mouse):
    agent.start()
    for y in range(6):
        mouse.play([(x, y) for x in range(1, 4)], rate_hz=1000)
        control.pause(agent.db)
        mouse.move(500, 500)
        control.resume(agent.db)
    agent.stop()
    assert list(agent.events().x) == [1, 2, 3] * 6


def test_input_that_the_x_server_gets_to_late_is_kept_at_a_stop(screen, mouse):
    class Late(X11Source):
        def read(self, wait_s):
            if wait_s:
                mouse.move(7, 7)
            return super().read(wait_s)

    told, stopping = [], threading.Event()
    stopping.set()
    worker.relay(Late(), lambda *message: told.append(message), stopping)
    assert [row[1] for message in told if message[0] == "events" for row in message[1]] == [7]


@pytest.mark.parametrize("junk", [b"x" * 4096, bytes(1 << 16), b""], ids=["head", "all", "emptied"])
def test_a_destroyed_file_is_set_aside_and_recording_goes_on(agent, mouse, cli, junk):
    agent.start()
    move_and_see(agent, mouse, 1)
    with Store(agent.db) as store:
        wait_for(lambda: upkeep.empty_log(store))
    with agent.db.open("r+b" if junk else "wb") as file:
        file.write(junk)
    mouse.move(2, 100)
    wait_for(lambda: "was damaged" in agent.files.report().problem)
    assert health.status(agent.db).state == "recording"
    mouse.move(3, 100)
    assert "was damaged" in cli("stop", "--db", agent.db).err
    assert list(agent.events().x) == [2, 3] and len(agent.notes("setup")) == 1
    assert agent.gaps() == ["database damaged"]
    aside = min(agent.db.parent.glob("pointer.db.damaged-*"))
    assert aside.read_bytes().startswith(junk[:4096])
    assert aside.name in cli("status", "--db", agent.db).out
    assert cli("forget", "--all", "--yes", "--db", agent.db).code == 0
    assert not aside.exists()
    wait_for(lambda: not health.status(agent.db).problem)


def test_a_file_that_is_destroyed_while_the_pointer_rests_is_noticed_at_the_stop(
    agent, screen, cli
):
    agent.start()
    with agent.db.open("r+b") as file:
        file.write(b"x" * 4096)
    assert "was damaged" in cli("stop", "--db", agent.db).err
    assert agent.sessions() == []

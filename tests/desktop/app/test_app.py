"""The participant's window as they meet it: a real desktop, real input and a real study server."""

import configparser
import json
import os
import shlex
import signal
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from Xlib.error import XError

import wildpoint
from tests.agent.conftest import launch  # noqa: F401
from tests.desktop.desk import BACKGROUND, YELLOW, Desk
from tests.desktop.person import BUNDLE, PROGRAM, Person, environment
from tests.study.serving import Server
from tests.x11 import Xvfb, need, wait_for
from wildpoint.agent import control
from wildpoint.agent.files import AgentFiles
from wildpoint.agent.membership import membership, upload
from wildpoint.desktop.tasks.plans import ring
from wildpoint.recordings.store.database import Store
from wildpoint.study.server.hosting import set_terms

CONSENT = '<b>Plain</b> words <img src="x.png"> only.'
GREEN_SIGN, AMBER_SIGN = (0x1A, 0x7F, 0x37), (0x9A, 0x67, 0x00)


@pytest.fixture
def screen(home, monkeypatch):
    with Xvfb(1366, 768, ["-dpi", "96"]) as server:
        monkeypatch.setenv("DISPLAY", server.name)
        yield server


@pytest.fixture
def person(screen, launch, tmp_path):  # noqa: F811
    with closing(Desk(screen.name, AgentFiles().db)) as desk:
        launch(need("openbox"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        check = desk.mouse.server.get_atom("_NET_SUPPORTING_WM_CHECK")
        wait_for(lambda: desk.mouse.server.screen().root.get_full_property(check, 0))
        with closing(Person(desk, tmp_path / "window.log")) as person:
            yield person


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "study.db") as server:
        set_terms(server.db, study="Tremor at home", consent_text=CONSENT, task_every_days=7)
        yield server


def stored(db):
    """Every event's time, x and y."""
    with Store(db) as store:
        parts = [store.events(session) for session in store.sessions()]
    return sorted(row for part in parts for row in zip(part.t_ms, part.x, part.y, strict=True))


def gaps(db):
    return {gap.reason for gap in wildpoint.status(db).gaps}


def login_entries():
    """The command of each, as a desktop would read it."""
    commands = []
    for path in sorted(Path(os.environ["XDG_CONFIG_HOME"]).glob("autostart/*")):
        entry = configparser.ConfigParser()
        entry.read(path)
        commands.append(shlex.split(entry["Desktop Entry"]["Exec"]))
    return commands


def scribble(desk, y):
    """Move along a line that nothing else crosses. Returns a test of whether a file has it."""
    desk.trace([complex(x, y) for x in range(20, 120, 5)])
    return lambda db: any(row[2] == y and row[1] < 120 for row in stored(db))


def copy_to_clipboard(launch, text):  # noqa: F811
    owner = launch(need("xclip"), "-quiet", "-selection", "clipboard", stdin=-1, stderr=-1)
    owner.stdin.write(text)
    owner.stdin.close()
    assert "Waiting" in owner.stderr.readline()


def do_the_task(desk):
    """A window manager holds clicks back, so a key must wait until they have all arrived."""

    def go_on_until(condition):
        wait_for(lambda: condition() or desk.key("space"))

    steps = wait_for(lambda: desk.notes().plans, 60) and desk.steps()
    for step in steps:
        go_on_until(lambda: len(desk.pixels(YELLOW)))
        n_trials = len(desk.notes().trials) + step.n + 1
        for target in ring(step)[: step.n + 1]:
            desk.click(target, 0.03)
        wait_for(lambda n=n_trials: len(desk.notes().trials) == n and not len(desk.pixels(YELLOW)))
    go_on_until(lambda: len(desk.pixels(BACKGROUND)) < 100_000)


def insist(act, answer):
    """A busy panel may still be placing its icon, and a window manager may hold the pointer."""
    for _ in range(5):
        act()
        with suppress(AssertionError):
            return wait_for(answer, 10)
    raise AssertionError("the tray icon does not answer")


def open_menu(desk):
    """The box of the pop-up menu that is on the screen, if there is one."""
    server = desk.mouse.server
    kind, menu = map(server.get_atom, ("_NET_WM_WINDOW_TYPE", "_NET_WM_WINDOW_TYPE_POPUP_MENU"))
    for window in server.screen().root.query_tree().children:
        with suppress(XError):  # it has just gone
            kinds = window.get_full_property(kind, 0)
            if kinds and menu in kinds.value and window.get_attributes().map_state:
                return window.get_geometry()
    return None


def test_from_the_first_run_to_leaving(person, server, launch):  # noqa: F811
    desk, db = person.desk, person.desk.db
    invitation = server.invite("P01")
    person.open()
    person.sees("It never records")
    before_agreeing = scribble(desk, 11)
    person.press("Next", times=3)
    copy_to_clipboard(launch, f"Here it is:\n> {invitation[:60]}\n> {invitation[60:]}\n")
    person.press("Paste my invitation")
    assert person.sees("Plain") == CONSENT
    assert "enabled" not in person.states("I agree")
    person.press_by_keys("I have read this, and I want to take part")
    assert not db.parent.exists() and not login_entries()
    person.press_by_keys("I agree", "Return")
    person.find("Yes, start by itself")
    assert membership(db).terms.code == "P01" and not stored(db) and not login_entries()

    person.press("Yes, start by itself", times=2)
    person.find("Recording")
    person.sees("Your study asks for a pointing task")
    assert [command[0] for command in login_entries()] == [PROGRAM[0]] * 2
    while_recording = scribble(desk, 12)
    wait_for(lambda: while_recording(db))

    person.press("Pause for one hour", times=4)  # and "Resume recording" appears in its place
    person.sees("Recording goes on by itself")
    status = wildpoint.status(db)
    assert status.state == "paused"
    assert status.pause_ends_ms / 1000 - time.time() == pytest.approx(3600, abs=120)
    while_paused = scribble(desk, 13)
    person.press("Someone else is using this computer")
    person.find("Paused for someone else")
    someone_elses = scribble(desk, 14)
    person.press("I am back: resume recording")
    person.find("Recording")
    wait_for(lambda: gaps(db) >= {"pause", "someone else"})

    person.press("Say what I point with")
    person.press("Trackball")
    person.find("I point with: trackball")
    scribble(desk, 15)
    wait_for(lambda: wildpoint.status(db).device.startswith("trackball"))

    os.kill(wildpoint.status(db).pid, signal.SIGKILL)
    killed_s = time.monotonic()
    person.find("Recording has stopped")
    print(f"the window told of the kill after {time.monotonic() - killed_s:.1f} s")
    assert time.monotonic() - killed_s < 10
    person.press("Start recording again")
    person.find("Recording")
    wait_for(lambda: "agent killed" in gaps(db))

    person.press("Do a pointing task")
    person.press("Click on circles (a few minutes)")
    do_the_task(desk)
    person.sees("The task is finished")
    assert len(wildpoint.trials(db, task="pointing")) == 60
    person.press("OK")
    person.find("Recording")
    assert not any("asks for" in name for name in person.names())

    so_far = stored(db)
    person.press("Send now")
    person.sees("Last sent to your study today")
    assert stored(server.db)[: len(so_far)] == so_far
    assert list(wildpoint.trials(server.db, task="pointing")["participant"]) == ["P01"] * 60
    for file in db, server.db:
        assert while_recording(file)
        assert not (before_agreeing(file) or while_paused(file) or someone_elses(file))
    window = psutil.Process(person.process.pid)
    print(f"the window holds {window.memory_info().rss / 1e6:.0f} MB")
    assert not any("/pandas/" in part.path for part in window.memory_maps())

    person.press("Delete recordings", times=3)
    person.press("The last hour", times=3)
    person.press("I understand that it will be gone for good", times=2)
    assert while_recording(db) and while_recording(server.db)
    person.press("Delete the last hour")
    person.sees("It is gone from this computer and from your study")
    assert not (set(so_far) & {*stored(db), *stored(server.db)})
    person.press("OK")
    after_deleting = scribble(desk, 16)
    wait_for(lambda: after_deleting(db))
    person.press("Send now")
    wait_for(lambda: after_deleting(server.db))

    person.press("Leave the study")
    person.press("I want to leave the study")
    person.press("Leave, and take my data out")
    person.press("I understand that it will be gone for good")
    server.kill()
    person.press("Leave and delete")
    person.sees("The study still has your data")
    person.sees("keeps trying, even if you close this window")
    assert membership(db) is None and not desk.files.is_running()
    assert len(login_entries()) == 1 and after_deleting(server.db)
    person.close_window()
    assert person.process.wait(30) == 0

    server.start()
    person.open()
    person.press("Send now")
    person.sees("You are not in a study")
    wait_for(lambda: not login_entries())
    person.find("Not recording")
    assert not stored(server.db) and after_deleting(db) and not desk.files.is_running()


def test_going_alone_then_a_study_and_a_login(person, server, launch):  # noqa: F811
    desk, db = person.desk, person.desk.db
    person.open()
    person.press("Next")
    person.press("I have no invitation")
    person.press("I want wildpoint to record my pointer")
    person.close_window()
    assert person.process.wait(30) == 0
    assert not db.parent.exists() and not login_entries()

    person.open()
    for name in "Next", "I have no invitation", "I want wildpoint to record my pointer", "I agree":
        person.press(name)
    person.press("Yes, start by itself")
    person.sees("nothing leaves this computer")
    alone = scribble(desk, 11)
    wait_for(lambda: alone(db))

    person.press("Join a study")
    copy_to_clipboard(launch, "a shopping list")
    person.press("Paste my invitation")
    person.sees("That is not an invitation")
    copy_to_clipboard(launch, server.invite("P02"))
    person.press("Paste my invitation")
    assert "checked" not in person.states("Also send what was recorded before now (you need not)")
    person.press_by_keys("I have read this, and I want to take part")
    person.press_by_keys("I agree")
    person.find("Recording")
    person.close_window()
    assert person.process.wait(30) == 0  # there is no tray
    joined = scribble(desk, 12)
    wait_for(lambda: joined(db))
    upload(db)
    assert joined(server.db) and not alone(server.db)

    control.stop(db)
    tray_command, agent_command = login_entries()
    person.open(tray_command)
    person.run(agent_command)
    launch(need("trayer"), "--height", "48", stderr=subprocess.DEVNULL)  # a panel that comes late
    person.sees("Your study asks for a pointing task")
    assert "Pause for one hour" not in person.names()
    insist(
        lambda: desk.click(np.mean(wait_for(lambda: list(desk.pixels(GREEN_SIGN))))),
        lambda: "Do a pointing task" in person.names(),
    )
    person.close_window()
    menu = insist(lambda: desk.mouse.click(3), lambda: open_menu(desk))
    desk.click(complex(menu.x + menu.width / 2, menu.y + menu.height * 5 / 8), 0.5)  # a pause
    wait_for(lambda: len(desk.pixels(AMBER_SIGN)) and not len(desk.pixels(GREEN_SIGN)))
    assert wildpoint.status(db).state == "paused"

    assert person.run().wait(60) == 0  # and the first one comes forward
    person.find("Resume recording")
    person.close_window()
    wait_for(lambda: len(desk.pixels(AMBER_SIGN)))
    assert person.process.poll() is None


@pytest.mark.skipif(not BUNDLE, reason="WILDPOINT_BUNDLE names no bundle")
def test_the_bundle_as_a_command(person, server, tmp_path):
    def run(*arguments):
        return subprocess.run(
            [BUNDLE, *arguments], env=environment(), capture_output=True, text=True
        )

    assert run("start").returncode == 0
    earlier = scribble(person.desk, 11)
    wait_for(lambda: earlier(person.desk.db))
    assert run("join", server.invite("P03"), "--yes", "--include-past").returncode == 0
    wait_for(lambda: earlier(server.db), 120)  # by the agent's own child
    agent = psutil.Process(json.loads(run("status", "--json").stdout)["pid"])
    for process in agent, *agent.children()[:2]:
        assert process.exe() == BUNDLE
        assert not any("site-packages" in part.path for part in process.memory_maps())
    assert run("stop").returncode == 0
    for command in "measure", "serve":
        refused = run(command)
        assert refused.returncode == 1 and refused.stderr.count("\n") == 1, refused.stderr
    assert "participant's bundle" in run("measure").stderr

    assert run("export", "--out", tmp_path / "mine.csv").returncode == 0
    assert ",11," in (tmp_path / "mine.csv").read_text().replace(".0,", ",")

    # Verdicts need the analysis. The bundle says so, and records all the same.
    live = person.run([BUNDLE, "record", "--live"])
    wait_for(lambda: "participant's bundle" in person.log.read_text(), 60)
    later = scribble(person.desk, 13)
    wait_for(lambda: later(person.desk.db))
    live.terminate()
    assert live.wait(30) == 0

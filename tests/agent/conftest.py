import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.x11 import Pointer, Xvfb, isolate, need, wait_for
from wildpoint.agent.files import AgentFiles
from wildpoint.recordings.events import Events
from wildpoint.recordings.store.database import Store

if sys.platform != "linux":  # these import X11's and D-Bus's libraries
    _NEED_LINUX = "commands gnome hand in_a_study parts record survival targets trust typing"
    collect_ignore = [f"test_{name}.py" for name in _NEED_LINUX.split()]


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path / "home")
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def screen(home, monkeypatch):
    with Xvfb() as server:
        monkeypatch.setenv("DISPLAY", server.name)
        yield server


@pytest.fixture
def mouse(screen):
    pointer = Pointer(screen.name, hardware=True)
    yield pointer
    pointer.close()


@pytest.fixture
def launch(screen, monkeypatch):
    """Starts programs on a desktop that has a session bus of its own."""
    started = []

    def run(*command, **options):
        started.append(subprocess.Popen(command, text=True, start_new_session=True, **options))
        return started[-1]

    monkeypatch.setenv("GSETTINGS_BACKEND", "memory")
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    bus = run(need("dbus-daemon"), "--session", "--nofork", "--print-address", **quiet)
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", bus.stdout.readline().strip())
    yield run
    for process in reversed(started):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def openbox(launch, mouse):
    """A window manager, which adds a frame, grabs each click and gives the focus."""
    root, marker = mouse.server.screen().root, mouse.server.get_atom("_NET_SUPPORTING_WM_CHECK")
    launch(need("openbox"), stdout=subprocess.DEVNULL)
    wait_for(lambda: root.get_full_property(marker, 0))


class Agent:
    """`wildpoint record` in a process of its own, and what it has stored."""

    def __init__(self, db):
        self.db, self.files, self.process = db, AgentFiles(db), None

    def start(self, *options, program=("-m", "wildpoint"), state="recording"):
        before = self.files.report().run
        self.process = subprocess.Popen(
            [sys.executable, *program, "record", "--db", self.db, *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        wait_for(lambda: self.files.report().run != before or self.process.poll() is not None)
        assert self.process.poll() is None, self.process.communicate()
        self.wait_until(state)
        return self

    def wait_until(self, state):
        wait_for(lambda: self.files.report().state == state, what=state)

    def stop(self):
        self.process.terminate()
        out, err = self.process.communicate(timeout=30)
        assert self.process.returncode == 0, err
        assert "Traceback" not in err and "Fatal" not in err, err
        return out, err

    def sessions(self):
        with Store(self.db) as store:
            return list(store.sessions().values())

    def events(self):
        with Store(self.db) as store:
            return Events.concatenate([store.events(i) for i in store.sessions()])

    def notes(self, kind):
        with Store(self.db) as store:
            return [note for i in store.sessions() for note in store.notes(i, kind)]

    def gaps(self):
        return [note.body["reason"] for note in self.notes("gap")]


@pytest.fixture
def agent(tmp_path):
    agent = Agent(tmp_path / "pointer.db")
    yield agent
    if agent.process:
        agent.process.kill()
        agent.process.wait()

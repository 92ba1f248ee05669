"""A scripted participant at the window, who finds controls by name and uses mouse and keyboard.

WILDPOINT_BUNDLE names a built bundle's program, to try that in place of this source tree.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress

from jeepney import DBusErrorResponse

from tests.desktop.reader import Reader
from tests.x11 import wait_for
from wildpoint.desktop.app.guard import REPEAT_S, SAME_PLACE_PX, SEEN_S

BUNDLE = os.environ.get("WILDPOINT_BUNDLE") and os.path.realpath(os.environ["WILDPOINT_BUNDLE"])
PROGRAM = [BUNDLE] if BUNDLE else [sys.executable, "-m", "wildpoint"]
_MARGIN_S = 0.05


def environment():
    variables = os.environ | {"QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1"}
    if not BUNDLE:
        return variables
    kept = {k: v for k, v in variables.items() if not k.startswith(("PYTHON", "VIRTUAL_ENV"))}
    return kept | {"PATH": "/nowhere"}


class Person:
    def __init__(self, desk, log):
        self.desk, self.log = desk, log
        self._started, self._seen_s = [], {}
        self._reader = Reader()
        self._pressed_s, self._pressed_at = 0.0, None
        self.process = None

    def run(self, command=None, **options):
        """By default as a double click on the program does."""
        command = command or PROGRAM + ["app"] * (not BUNDLE)
        with self.log.open("a") as log:
            options |= {"env": environment(), "stderr": log, "cwd": self.log.parent}
            self._started.append(subprocess.Popen(command, **options))
        return self._started[-1]

    def open(self, command=None):
        self.process = self.run(command)

    def _items(self):
        if self.process.poll():
            raise RuntimeError(f"the window failed: {self.log.read_text()}")
        items = self._reader.items(self.process.pid)
        for item in items:
            self._seen_s.setdefault(item.element, time.monotonic())
        return items

    def names(self):
        return [item.name for item in self._items()]

    def sees(self, words):
        """Wait until some text on the page holds these words, and return it."""
        try:
            return wait_for(lambda: next((n for n in self.names() if words in n), None), 60)
        except AssertionError:
            raise AssertionError(f"no {words!r} in {self.names()}") from None

    def find(self, name):
        """The element with exactly this name, and its centre."""

        def found():
            with suppress(DBusErrorResponse):
                for item in self._items():
                    if item.name == name:
                        left, top, width, height = self._reader.box(item.element)
                        return item.element, complex(left + width // 2, top + height // 2)
            return None

        try:
            return wait_for(found, 60)
        except AssertionError:
            raise AssertionError(f"no {name!r} in {self.names()}") from None

    def states(self, name):
        return self._reader.states(self.find(name)[0])

    def _wait_out_guard(self, element, at):
        """These are the only fixed waits: the window takes anything quicker for a slip."""
        before = self._pressed_at
        moved_on = None not in (at, before) and abs(at - before) > SAME_PLACE_PX
        rested_s = self._pressed_s + (SEEN_S if moved_on else REPEAT_S)
        ready_s = max(self._seen_s[element] + SEEN_S, rested_s) + _MARGIN_S
        time.sleep(max(ready_s - time.monotonic(), 0))

    def _act(self, element, at, act):
        """Whether the control answered, by going away with its page or by being ticked."""

        def look():
            return self._reader.states(element) & {"showing", "checked"}

        before = look()
        self._wait_out_guard(element, at)
        act()
        self._pressed_s, self._pressed_at = time.monotonic(), at
        with suppress(AssertionError):
            return wait_for(lambda: look() != before, 5)
        return False

    def press(self, name, times=1):
        """Click it; with `times`, in a trembling burst."""

        def click():
            for n in range(times):
                time.sleep(0.15 * bool(n))
                self.desk.click(at + n % 2 * (5 + 4j), 0.03)

        for _ in range(3):  # an overloaded window may have taken it for a slip
            element, at = self.find(name)
            assert "enabled" in self._reader.states(element), name
            if self._act(element, at, click):
                return
        raise AssertionError(f"{name!r} does nothing")

    def press_by_keys(self, name, key="space"):
        """Tab to it, and press the key."""
        element, _ = self.find(name)

        def focused():
            return [i.element for i in self._items() if "focused" in self._reader.states(i.element)]

        for _ in range(20):
            if element in (before := focused()):
                break
            self.desk.key("Tab")
            wait_for(lambda before=before: focused() not in (before, []))
        assert any(self._act(element, None, lambda: self.desk.key(key)) for _ in range(3)), name

    def close_window(self):
        server = self.desk.mouse.server
        root, active = server.screen().root, server.get_atom("_NET_ACTIVE_WINDOW")
        wait_for(lambda: (found := root.get_full_property(active, 0)) and found.value[0])
        self.desk.key_with("Alt_L", "F4")
        wait_for(lambda: not any(name.startswith("wildpoint: ") for name in self.names()))

    def close(self):
        self._reader.close()
        for process in self._started:
            process.kill()
            process.wait()
        assert "Traceback" not in (self.log.read_text() if self.log.exists() else "")

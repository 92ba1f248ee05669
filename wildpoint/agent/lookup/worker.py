"""The lookup process. It may hang on a frozen application, so nothing else runs in it."""

import os
import queue
import sys

from wildpoint.agent.children import Message, listen_to_parent, send
from wildpoint.agent.clock import steady_ms
from wildpoint.agent.lookup.answers import (
    DEADLINE_MS,
    ON_WAYLAND,
    Lookup,
    NoTarget,
    Target,
    target_at,
)
from wildpoint.agent.wayland import is_wayland
from wildpoint.errors import WildpointError


def answer(wake_browsers: bool, may_prompt: bool = False) -> None:
    """Answer each (number, x, y, press_ms) with ("answer", number, a target note's details).

    ("focus",) is answered with ("focus", whether a password field has it, or None if unknown).
    """
    requests: queue.SimpleQueue[Message] = queue.SimpleQueue()
    try:
        lookup = _open_lookup(wake_browsers, may_prompt)
    except WildpointError as error:
        return send(sys.stdout.buffer, "refused", str(error))
    problem = _tend(lookup)
    listen_to_parent(requests.put, lambda: os._exit(0))  # even if this thread is stuck in a call
    send(sys.stdout.buffer, "ready", problem)
    looked_up = bool(problem)  # so that a slow start gets another try without a click
    while True:
        match requests.get():
            case ("focus",):
                send(sys.stdout.buffer, "focus", _password_has_focus(lookup))
            case (number, x, y, press_ms):
                send(sys.stdout.buffer, "answer", number, look_up(lookup, x, y, press_ms))
                looked_up = True
        if looked_up and requests.empty():
            looked_up = False
            _tend(lookup)


class _NoLookup:
    """Finds nothing: under Wayland no program knows where on the screen its controls are."""

    def controls_at(self, x: float, y: float, deadline_ms: float) -> list[Target | None]:
        raise NoTarget(ON_WAYLAND)

    def password_has_focus(self) -> bool:
        return False  # capture knows

    def tend(self) -> None:
        pass


def _open_lookup(wake_browsers: bool, may_prompt: bool) -> Lookup:
    if sys.platform == "win32":
        from wildpoint.agent import win32
        from wildpoint.agent.lookup.uia import UiaLookup

        win32.use_physical_pixels()
        return UiaLookup(wake_browsers, win32.window_class_at, win32.front_window_class)
    if sys.platform == "darwin":
        from wildpoint.agent.lookup.ax import AxLookup, ask_for_permission

        if may_prompt:
            ask_for_permission()
        return AxLookup(wake_browsers)
    if is_wayland():
        return _NoLookup()
    from wildpoint.agent.lookup.atspi import AtspiLookup

    return AtspiLookup(wake_browsers)


def _password_has_focus(lookup: Lookup) -> bool | None:
    try:
        return lookup.password_has_focus()
    except NoTarget as reason:
        return None if str(reason) == "timeout" else False


def look_up(lookup: Lookup, x: float, y: float, press_ms: float) -> dict[str, object]:
    """Return a press's target note: the role and box, or the reason that there is none."""
    deadline_ms = press_ms + DEADLINE_MS
    if steady_ms() > deadline_ms:
        return {"reason": "late"}
    try:
        found: dict[str, object] = target_at(lookup, x, y, deadline_ms)._asdict()
    except NoTarget as reason:
        found = {"reason": str(reason)}
    return found if steady_ms() <= deadline_ms else {"reason": "timeout"}


def _tend(lookup: Lookup) -> str:
    """Call the lookup's `tend`, and return what is wrong, if anything."""
    try:
        lookup.tend()
    except NoTarget as reason:
        return str(reason)
    return ""

"""Windows capture: pynput's low-level hook for positions, and Raw Input for the device.

The participant's pointer waits for the hook, so the hook only takes a time and queues a row.
"""

import sys
import threading
from importlib import import_module
from typing import Any

from pynput import mouse

from wildpoint.agent import win32, win32_input
from wildpoint.agent.capture.touchpad import TwoFingers
from wildpoint.agent.clock import steady_ms
from wildpoint.agent.source import KEYBOARD, LOCKED, Mailbox, Row, Source
from wildpoint.errors import WildpointError

assert sys.platform == "win32"

_MESSAGES = {
    0x200: ("move", ""),
    **{0x201: ("down", "left"), 0x204: ("down", "right"), 0x207: ("down", "middle")},
    **{0x202: ("up", "left"), 0x205: ("up", "right"), 0x208: ("up", "middle")},
    **{0x20B: ("down", "x"), 0x20C: ("up", "x"), 0x20A: ("scroll", ""), 0x20E: ("scroll", "")},
}
_INJECTED_FLAGS = 0b11
_SIGNED_BY = {0xFF515700: "pen", 0xFF515780: "touchscreen"}  # in the event's extra information
_SIGNATURE_MASK = 0xFFFFFF80
_WM_PROBE = 0x8001
# Windows' own keyboards, then others that are made for people who cannot use a physical one.
_KEYBOARD_CLASSES = ("OSKMainClass", "IPTip_Main_Window")
_KEYBOARD_PROGRAMS = {
    *("osk", "tabtip", "textinputhost", "inputapp"),
    *("freevk", "click-n-type", "optikey", "optikeypro", "dasher"),
}


class _Hook(mouse.Listener):
    _WM_NOTIFICATIONS = (win32_input.WM_INPUT, _WM_PROBE)
    _message_loop: Any

    def __init__(self, mailbox: Mailbox) -> None:
        super().__init__(win32_event_filter=self._heard)
        self.remote = win32.is_remote_session()
        self.installed = threading.Event()
        self._has_handle = False
        self._mailbox = mailbox
        self._device, self._device_handle, self._injected = "", -1, False
        self._fingers = TwoFingers()

    def _run(self) -> None:
        self._raw_input = win32_input.RawInput()  # on the hook's thread, so the two never contend
        super()._run()

    def _heard(self, message: int, data: Any) -> bool:
        now_ms = steady_ms()  # the event's own time moves in steps of 16 ms
        if message in _MESSAGES:
            kind, button = _MESSAGES[message]
            if button == "x":
                button += str(data.mouseData >> 16)
            signed = _SIGNED_BY.get((data.dwExtraInfo or 0) & _SIGNATURE_MASK)
            self._injected = bool(signed or data.flags & _INJECTED_FLAGS)
            injected = self.remote or (self._injected and not signed)
            if kind != "scroll":
                self._fingers.pointer_moved()
            point = data.pt
            self._mailbox.put(
                (now_ms, point.x, point.y, kind, button, injected, signed or self._device)
            )
        return False  # skips pynput's own callbacks; the event still reaches its window

    def _on_notification(self, code: int, wparam: int, lparam: int) -> None:
        if code == _WM_PROBE:
            # pynput pumps messages whether or not Windows gave it the hook.
            hooks = import_module("pynput._util.win32").SystemHook._HOOKS
            self._has_handle = bool(hooks[threading.get_ident()]._hook)
            self.installed.set()
            return
        handle, touches = self._raw_input.take(wparam, lparam)
        for touch in touches:
            if self._fingers.scrolls(steady_ms(), *touch) and (at := win32.position()):
                self._mailbox.put((steady_ms(), *at, "scroll", "", self.remote, self._device))
        # Injected input has no handle either, and must not pass for a touchpad.
        if handle is not None and handle != self._device_handle and not self._injected:
            self._device_handle, self._device = handle, win32_input.label_of(handle)

    def wait_until_installed(self) -> bool:
        """Wait for the hook, and return whether Windows granted it.

        pynput calls itself ready too early, so this waits until it reads a message.
        """
        while self.is_alive() and not self.installed.wait(0.02):
            loop = getattr(self, "_message_loop", None)
            if loop and loop.thread:
                loop.post(_WM_PROBE, 0, 0)
        return self.is_alive() and self._has_handle


class WindowsSource(Source):
    monitors = staticmethod(win32.monitors)
    settings = staticmethod(win32.settings)

    def __init__(self) -> None:
        win32.use_physical_pixels()
        sys.setswitchinterval(0.0005)  # the longest that the hook waits for the other thread
        self._front: tuple[int | None, bool] = None, False  # the front window, and if elevated
        self._mailbox = Mailbox()
        self._hook = _Hook(self._mailbox)
        self._hook.start()
        if not self._hook.wait_until_installed():
            raise WildpointError(
                "Windows refused the mouse hook. Allow wildpoint in your antivirus program.",
                "hook_refused",
            )

    def read(self, wait_s: float) -> list[Row]:
        return self._mailbox.take(wait_s, self._hook)

    def finish(self) -> list[Row]:
        return self._mailbox.take_all()  # the hook has had every event that any window has

    def typing_at(self, x: float, y: float) -> str:
        window = win32.top_window_at(int(x), int(y))
        if win32.class_of(window) in _KEYBOARD_CLASSES:
            return KEYBOARD
        return KEYBOARD if win32.program_of(window).split(".")[-1] in _KEYBOARD_PROGRAMS else ""

    def blind(self) -> str:
        if not win32.position():
            return LOCKED
        if (window := win32.front_window()) != self._front[0]:
            self._front = window, win32.outranks_us(window)
        return "elevated window" if self._front[1] else ""

    def position(self) -> tuple[float, float] | None:
        self._hook.remote = win32.is_remote_session()
        return win32.position()

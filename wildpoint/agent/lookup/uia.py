"""Target lookup on Windows, through UI Automation."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import wintypes
from typing import Any

import comtypes
import comtypes.client

from wildpoint.agent.lookup.answers import (
    BROWSER_ASLEEP,
    DEADLINE_MS,
    NO_SERVICE,
    NoTarget,
    Target,
)

_ROLES = {
    **{50000: "button", 50002: "check box", 50003: "combo box", 50004: "field", 50005: "link"},
    **{50011: "menu item", 50013: "radio button", 50019: "tab", 50031: "button"},
}
_BROWSER_CLASSES = ("Chrome_", "Mozilla")  # Edge and Electron applications are Chrome_ too
_UIA_E_TIMEOUT = 0x80131505


class UiaLookup:
    def __init__(
        self,
        wake_browsers: bool,
        window_class_at: Callable[[int, int], str],
        front_window_class: Callable[[], str],
    ) -> None:
        self._wake_browsers = wake_browsers
        self._window_class_at, self._front_window_class = window_class_at, front_window_class
        self._automation: Any = None

    def tend(self) -> None:
        if self._automation:
            return
        try:
            library = comtypes.client.GetModule("UIAutomationCore.dll")
            automation = comtypes.client.CreateObject(
                library.CUIAutomation8, interface=library.IUIAutomation2
            )
            automation.ConnectionTimeout = automation.TransactionTimeout = DEADLINE_MS
        except (OSError, AttributeError, comtypes.COMError) as cause:
            raise NoTarget(NO_SERVICE) from cause
        self._automation = automation

    def controls_at(self, x: float, y: float, deadline_ms: float) -> Iterator[Target | None]:
        point = int(x), int(y)
        with self._asking(self._window_class_at(*point)):
            element = self._automation.ElementFromPoint(wintypes.POINT(*point))
            while element:  # the desktop's parent is a null pointer
                role = _ROLES.get(element.CurrentControlType)
                yield _control(role, element.CurrentBoundingRectangle) if role else None
                element = self._automation.ControlViewWalker.GetParentElement(element)

    def password_has_focus(self) -> bool:
        with self._asking(self._front_window_class()):
            element = self._automation.GetFocusedElement()
            return bool(element and element.CurrentIsPassword)

    @contextmanager
    def _asking(self, window_class: str) -> Iterator[None]:
        if not self._automation:
            raise NoTarget(NO_SERVICE)
        # Here the question itself wakes a browser, so it must not be asked.
        if not self._wake_browsers and window_class.startswith(_BROWSER_CLASSES):
            raise NoTarget(BROWSER_ASLEEP)
        try:
            yield
        except comtypes.COMError as cause:
            timed_out = cause.hresult & 0xFFFFFFFF == _UIA_E_TIMEOUT
            raise NoTarget("timeout" if timed_out else "element gone") from cause


def _control(role: str, box: wintypes.RECT) -> Target:
    return Target(role, (box.left, box.top, box.right - box.left, box.bottom - box.top))

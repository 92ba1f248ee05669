"""Target lookup on macOS, through the accessibility API."""

import ctypes
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import AppKit
import ApplicationServices as ax

from wildpoint.agent.cocoa import autoreleased
from wildpoint.agent.lookup.answers import (
    BROWSER_ASLEEP,
    DEADLINE_MS,
    NO_PERMISSION,
    NoTarget,
    Target,
)

_ROLES = {
    **dict.fromkeys(("AXButton", "AXMenuButton", "AXDisclosureTriangle", "AXDockItem"), "button"),
    **dict.fromkeys(("AXMenuItem", "AXMenuBarItem"), "menu item"),
    **dict.fromkeys(("AXComboBox", "AXPopUpButton"), "combo box"),
    **{"AXCheckBox": "check box", "AXRadioButton": "radio button"},
    **{"AXLink": "link", "AXTextField": "field"},
}
_REASONS = {
    ax.kAXErrorAPIDisabled: NO_PERMISSION,
    ax.kAXErrorCannotComplete: "timeout",
    ax.kAXErrorNotImplemented: "application not accessible",
    ax.kAXErrorNoValue: "not a control",
    ax.kAXErrorAttributeUnsupported: "not a control",
}
_CARBON = "/System/Library/Frameworks/Carbon.framework/Carbon"
_BROWSER_PARTS = ("Contents/Frameworks/* Framework.framework", "Contents/MacOS/XUL")


def ask_for_permission() -> None:
    """Unless it is granted, show macOS's own question, which puts us on the list in Settings."""
    ax.AXIsProcessTrustedWithOptions({ax.kAXTrustedCheckOptionPrompt: True})


class AxLookup:
    def __init__(self, wake_browsers: bool) -> None:
        self._wake_browsers = wake_browsers
        self._system = ax.AXUIElementCreateSystemWide()
        ax.AXUIElementSetMessagingTimeout(self._system, DEADLINE_MS / 1000)  # holds for all
        self._to_wake: int | None = None
        self._secure_input = ctypes.CDLL(_CARBON).IsSecureEventInputEnabled
        self._secure_input.restype = ctypes.c_bool

    @autoreleased()
    def tend(self) -> None:
        if not ax.AXIsProcessTrusted():
            raise NoTarget(NO_PERMISSION)
        pid, self._to_wake = self._to_wake, None
        if pid:  # Electron wakes on the first of these, Chromium and Firefox on the second
            application = ax.AXUIElementCreateApplication(pid)
            ax.AXUIElementSetAttributeValue(application, "AXManualAccessibility", True)
            _attribute(application, "AXRole")

    def controls_at(self, x: float, y: float, deadline_ms: float) -> Iterator[Target | None]:
        with autoreleased():
            yield from self._controls_at(x, y)

    def _controls_at(self, x: float, y: float) -> Iterator[Target | None]:
        if not ax.AXIsProcessTrusted():
            raise NoTarget(NO_PERMISSION)
        element = _checked(*ax.AXUIElementCopyElementAtPosition(self._system, x, y, None))
        pid = _checked(*ax.AXUIElementGetPid(element, None))
        if _is_browser(pid):
            if not self._wake_browsers:
                raise NoTarget(BROWSER_ASLEEP)
            self._to_wake = pid
        while (name := _attribute(element, "AXRole")) != "AXWindow":
            yield _control(_ROLES[name], element) if name in _ROLES else None
            element = _attribute(element, "AXParent")

    @autoreleased()
    def password_has_focus(self) -> bool:
        """Whether secure input is on for a password field, even in a browser that is not woken.

        Some terminals keep it on all day, so a control that is plainly no such field overrules it.
        """
        if not self._secure_input():
            return False
        try:
            focused = _attribute(self._system, "AXFocusedUIElement")
            if _is_browser(_checked(*ax.AXUIElementGetPid(focused, None))):
                return True
        except NoTarget:
            return True
        return bool(_attribute(focused, "AXSubrole") == "AXSecureTextField")


def _control(role: str, element: Any) -> Target:
    _, corner = ax.AXValueGetValue(_attribute(element, "AXPosition"), ax.kAXValueCGPointType, None)
    _, size = ax.AXValueGetValue(_attribute(element, "AXSize"), ax.kAXValueCGSizeType, None)
    return Target(role, (corner.x, corner.y, size.width, size.height))


def _is_browser(pid: int) -> bool:
    """Whether an application is built on Chromium or Gecko."""
    application = AppKit.NSRunningApplication.runningApplicationWithProcessIdentifier_(pid)
    bundle = application and application.bundleURL()
    return bool(bundle) and any(any(Path(bundle.path()).glob(part)) for part in _BROWSER_PARTS)


def _attribute(element: Any, name: str) -> Any:
    return _checked(*ax.AXUIElementCopyAttributeValue(element, name, None))


def _checked(code: int, value: Any) -> Any:
    if code != ax.kAXErrorSuccess:
        raise NoTarget(_REASONS.get(code, "element gone"))
    return value

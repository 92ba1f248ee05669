"""macOS capture: pynput's listen-only event tap, with each event's own time and subtype."""

from typing import Any

import AppKit
import Foundation
import Quartz
from pynput import mouse

from wildpoint.agent.clock import steady_ms
from wildpoint.agent.cocoa import autoreleased
from wildpoint.agent.source import (
    KEYBOARD,
    CaptureLost,
    Mailbox,
    Monitor,
    Row,
    Source,
    is_inside,
    monitor,
)
from wildpoint.errors import WildpointError

_KINDS = {
    Quartz.kCGEventMouseMoved: "move",
    Quartz.kCGEventScrollWheel: "scroll",
    **{
        getattr(Quartz, f"kCGEvent{button}Mouse{action}"): kind
        for button in ("Left", "Right", "Other")
        for action, kind in (("Down", "down"), ("Up", "up"), ("Dragged", "move"))
    },
}
_DISABLED = (Quartz.kCGEventTapDisabledByTimeout, Quartz.kCGEventTapDisabledByUserInput)
_BUTTONS = {0: "left", 1: "right", 2: "middle", 3: "x1", 4: "x2"}
_SUBTYPES = {0: "mouse", 1: "pen", 2: "pen", 3: "trackpad"}  # 3 is NSEventSubtypeTouch
_UNITS_MS = (1e-6, 125 / 3 * 1e-6)  # nanoseconds as documented, or Apple silicon's own ticks
_MAX_DELAY_MS = 5000
_MAX_DISPLAYS = 16
_KEYBOARD_PROGRAM = "com.apple.inputmethod.AssistiveControl"  # also shows the Keyboard Viewer


def event_time_ms(stamp: int, now_ms: float) -> float:
    """Put an event's stamp on the steady clock. An event with no stamp gets `now_ms`."""
    for unit_ms in _UNITS_MS:
        if -1 <= now_ms - stamp * unit_ms <= _MAX_DELAY_MS:
            return stamp * unit_ms
    return now_ms


class _Tap(mouse.Listener):
    def __init__(self, mailbox: Mailbox) -> None:
        super().__init__()
        self.port: Any = None
        self.disabled = False
        self._mailbox = mailbox

    def _create_event_tap(self) -> Any:
        self.port = super()._create_event_tap()  # type: ignore[misc]
        return self.port

    @autoreleased()
    def _handle_message(self, _proxy: Any, code: int, event: Any, _: Any, injected: bool) -> None:
        if code in _DISABLED:
            self.disabled = True
        if not (kind := _KINDS.get(code)):
            return
        t_ms = event_time_ms(Quartz.CGEventGetTimestamp(event), steady_ms())
        x, y = Quartz.CGEventGetLocation(event)
        field = Quartz.CGEventGetIntegerValueField
        button = device = ""
        if kind == "move":
            device = _SUBTYPES.get(field(event, Quartz.kCGMouseEventSubtype), "")
        elif kind != "scroll":
            button = _BUTTONS.get(field(event, Quartz.kCGMouseEventButtonNumber), "other")
        elif field(event, Quartz.kCGScrollWheelEventMomentumPhase):
            return  # the page is coasting, and the hand may already be pointing
        self._mailbox.put((t_ms, x, y, kind, button, injected, device))


class MacSource(Source):
    def __init__(self) -> None:
        self._mailbox = Mailbox()
        self._tap = _Tap(self._mailbox)
        self._tap.start()
        self._tap.wait()
        if self._tap.port is None:
            Quartz.CGRequestListenEventAccess()  # puts this program on the list in Settings
            raise WildpointError(
                "macOS does not let wildpoint see the pointer. Allow it under System Settings > "
                "Privacy & Security > Input Monitoring.",
                "mac_input_monitoring",
            )

    def read(self, wait_s: float) -> list[Row]:
        rows = self._mailbox.take(wait_s, self._tap)
        if not rows and (self._tap.disabled or not Quartz.CGEventTapIsEnabled(self._tap.port)):
            raise CaptureLost("listener disabled")  # as macOS does after a timeout or sleep
        return rows

    def finish(self) -> list[Row]:
        return self._mailbox.take_all()

    @autoreleased()
    def typing_at(self, x: float, y: float) -> str:
        running = AppKit.NSRunningApplication.runningApplicationsWithBundleIdentifier_
        if not (pids := {program.processIdentifier() for program in running(_KEYBOARD_PROGRAM)}):
            return ""
        on_screen = Quartz.kCGWindowListOptionOnScreenOnly
        for window in Quartz.CGWindowListCopyWindowInfo(on_screen, Quartz.kCGNullWindowID) or ():
            box = (window["kCGWindowBounds"][side] for side in ("X", "Y", "Width", "Height"))
            if window["kCGWindowOwnerPID"] in pids and is_inside(box, x, y):
                return KEYBOARD
        return ""

    @autoreleased()
    def position(self) -> tuple[float, float]:
        x, y = Quartz.CGEventGetLocation(Quartz.CGEventCreate(None))
        return x, y

    @autoreleased()
    def monitors(self) -> list[Monitor]:
        _, displays, _ = Quartz.CGGetActiveDisplayList(_MAX_DISPLAYS, None, None)
        return [_monitor(display) for display in displays or ()]

    @autoreleased()
    def settings(self) -> dict[str, Any]:
        defaults = Foundation.NSUserDefaults.standardUserDefaults()
        speeds = {
            device: defaults.objectForKey_(f"com.apple.{device}.scaling")
            for device in ("mouse", "trackpad")
        }
        return {
            name: {"speed": float(speed)} for name, speed in speeds.items() if speed is not None
        }


def _monitor(display: int) -> Monitor:
    """Describe a display in points, as events and boxes are. `scale` is pixels per point."""
    corner, size = Quartz.CGDisplayBounds(display)
    width_mm, height_mm = Quartz.CGDisplayScreenSize(display)
    pixels = Quartz.CGDisplayModeGetPixelWidth(Quartz.CGDisplayCopyDisplayMode(display))
    details = {"scale": pixels / (size.width or 1), "width_mm": width_mm, "height_mm": height_mm}
    return monitor(corner.x, corner.y, size.width, size.height, **details)

"""X11 capture through the RECORD extension, with the server's own event times."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from Xlib import X, Xatom, error
from Xlib.ext import xinput

from wildpoint.agent import xserver
from wildpoint.agent.capture import x11_setup
from wildpoint.agent.capture.x11_record import WARP, RecordedEvents, XEvent
from wildpoint.agent.clock import steady_ms
from wildpoint.agent.source import KEYBOARD, X_BUTTONS, CaptureLost, Monitor, Row, Source
from wildpoint.errors import WildpointError

_GENERIC_EVENT = 35
_WARP_MS = 20
_WHEEL = range(4, 8)
_WRAP_MS, _HALF_WRAP_MS = 1 << 32, 1 << 31
_PROBE_MS = 10_000
_SLACK_MS = 2


class X11Source(Source):
    def __init__(self) -> None:
        with _connected():
            self._server = xserver.connect()
            for name in ("RECORD", "XInputExtension", "RANDR"):
                if not self._server.has_extension(name):
                    raise WildpointError(
                        f"The X server lacks the {name} extension. Enable it in xorg.conf.",
                        "no_desktop",
                    )
            self._root = self._server.screen().root
            self._server.xinput_query_version()
            self._root.xinput_select_events([(xinput.AllDevices, xinput.HierarchyChangedMask)])
            self._devices = x11_setup.devices(self._server)
            self._clock = _ServerClock()
            self._sender_id = 0
            self._warped_at: int | None = None
            self._recorded = RecordedEvents(self._server)

    def read(self, wait_s: float) -> list[Row]:
        with _connected():
            rows = self._rows(self._recorded.read(wait_s))
        if self._recorded.has_ended:
            raise CaptureLost("listener died")
        self.behind = self._recorded.behind
        return rows

    def finish(self) -> list[Row]:
        with _connected():
            return self._rows(self._recorded.finish())

    def typing_at(self, x: float, y: float) -> str:
        with suppress(error.ConnectionClosedError, OSError):  # the next read tells of that
            return KEYBOARD if x11_setup.is_keyboard_at(self._root, int(x), int(y)) else ""
        return ""

    def _rows(self, events: Iterable[XEvent]) -> list[Row]:
        server_now = self._clock.reading_at(steady_ms())
        origin_ms, first_xi = server_now + self._clock.offset_ms, self._recorded.first_xi
        rows: list[Row] = []
        mapping: dict[int, int] = {}
        for kind, detail, stamp, x, y, device_id in events:
            if kind >= first_xi:
                self._sender_id = device_id & 0x7F
                continue
            if kind == WARP:
                self._warped_at = stamp
                continue
            label, injected = self._devices.get(self._sender_id) or self._new_sender()
            if kind == X.MotionNotify:
                name, button = "move", ""
                if self._warped_at is not None and _unwrapped(stamp - self._warped_at) <= _WARP_MS:
                    label, injected = x11_setup.PROGRAM
                self._warped_at = None
            else:  # RECORD tells the button before a left-hander's swap
                mapping = mapping or dict(enumerate(self._server.get_pointer_mapping(), 1))
                number = mapping.get(detail, detail)
                if not number or (number in _WHEEL and kind == X.ButtonRelease):
                    continue  # 0 is a button that is switched off
                name = "scroll" if number in _WHEEL else "down" if kind == X.ButtonPress else "up"
                button = "" if number in _WHEEL else X_BUTTONS.get(number, "other")
            t_ms = origin_ms + _unwrapped(stamp - server_now)
            rows.append((t_ms, x, y, name, button, injected, label))
        return rows

    def _new_sender(self) -> x11_setup.Device:
        """Look up a device that was just plugged in, or is already gone again."""
        self._devices = {self._sender_id: x11_setup.Device("")} | x11_setup.devices(self._server)
        return self._devices[self._sender_id]

    def position(self) -> tuple[float, float]:
        with _connected():
            pointer = self._root.query_pointer()
            self._clock.check()
            if self._devices_changed():
                self._devices = x11_setup.devices(self._server)  # their numbers get reused
            return pointer.root_x, pointer.root_y

    def _devices_changed(self) -> bool:
        events = [self._server.next_event() for _ in range(self._server.pending_events())]
        return any(event.type == _GENERIC_EVENT for event in events)

    def monitors(self) -> list[Monitor]:
        with _connected():
            return x11_setup.server_monitors(self._server)

    def settings(self) -> dict[str, Any]:
        with _connected():
            return x11_setup.speed_settings(self._server)


class _ServerClock:
    """Maps the server's 32-bit millisecond clock onto the steady clock.

    A local server shares that clock. A remote one has its own, which drifts.
    """

    def __init__(self) -> None:
        self._server = xserver.connect()
        self._window = self._server.screen().root.create_window(
            0, 0, 1, 1, 0, 0, X.InputOnly, event_mask=X.PropertyChangeMask
        )
        self.offset_ms = 0.5  # the server rounds down
        self._probed_ms = -float("inf")
        self.check()

    def reading_at(self, steady: float) -> int:
        return round(steady - self.offset_ms)

    def check(self) -> None:
        """Now and then, ask the server for its time and correct the offset."""
        before_ms = steady_ms()
        if before_ms - self._probed_ms < _PROBE_MS:
            return
        self._window.change_property(Xatom.WM_NAME, Xatom.STRING, 8, b"")
        self._server.flush()
        while (event := self._server.next_event()).type != X.PropertyNotify:
            pass
        self._probed_ms = after_ms = steady_ms()
        late_ms = _unwrapped(event.time - self.reading_at(before_ms))
        trip_ms = after_ms - before_ms
        if not -_SLACK_MS <= late_ms <= trip_ms + _SLACK_MS:
            self.offset_ms -= late_ms - round(trip_ms / 2)


def _unwrapped(difference_ms: int) -> int:
    """Undo the wrap-around in a difference of two 32-bit times."""
    return (difference_ms + _HALF_WRAP_MS) % _WRAP_MS - _HALF_WRAP_MS


@contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except (error.ConnectionClosedError, OSError) as cause:
        raise CaptureLost("X server lost") from cause

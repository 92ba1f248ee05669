"""Target lookup on X11, through AT-SPI on the accessibility bus."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from jeepney import (
    DBusAddress,
    DBusErrorResponse,
    HeaderFields,
    MatchRule,
    Properties,
    message_bus,
    new_method_call,
)
from jeepney.io.blocking import DBusConnection, open_dbus_connection
from jeepney.wrappers import unwrap_msg
from Xlib import X, error

from wildpoint.agent import xserver
from wildpoint.agent.clock import steady_ms
from wildpoint.agent.lookup.answers import DEADLINE_MS, NO_SERVICE, Box, NoTarget, Target

# AtspiRole numbers. Rows and cells are left out: their boxes are not what people aim at.
_ROLES = {
    **{7: "check box", 8: "menu item", 11: "combo box", 33: "menu item", 35: "menu item"},
    **{37: "tab", 40: "field", 43: "button", 44: "radio button", 45: "menu item"},
    **{52: "field", 62: "button", 79: "field", 88: "link", 129: "button", 130: "check box"},
}
_TEXT_ROLE = 61  # GTK's one-line entries, but also whole documents
_PAGE_ROLE, _PASSWORD_ROLE = 95, 40
_EDITABLE, _ACTIVE, _FOCUSED, _SINGLE_LINE = 1 << 7, 1 << 1, 1 << 12, 1 << 26
_MATCH_ALL, _MATCH_ANY = 1, 2
_SCREEN_COORDINATES = 0
_NULL_PATH = "/org/a11y/atspi/null"
_ROOT = "/org/a11y/atspi/accessible/root"
_MAX_DEPTH = 40
_TITLE_BAR, _ROUNDING = 60, 3  # in a toolkit's own units
_LAUNCHER = DBusAddress("/org/a11y/bus", "org.a11y.Bus", "org.a11y.Bus")

Element = tuple[str, str]  # bus name, object path
_REGISTRY: Element = ("org.a11y.atspi.Registry", _ROOT)


class _Window(NamedTuple):
    pid: int
    box: Box


class AtspiLookup:
    def __init__(self, wake_browsers: bool) -> None:
        self._wake_browsers = wake_browsers
        self._server = xserver.connect()
        self._bus: Any = None
        self._deadline_ms = 0.0
        self._pids: dict[Element, int] = {}
        self._to_wake: Element | None = None
        self._focus_events: deque[Any] = deque(maxlen=20)
        self._password: Element | None = None  # the last such field to get the focus
        self._knows_focus = False

    def tend(self) -> None:
        self._deadline_ms = steady_ms() + 2 * DEADLINE_MS
        with self._errors_as_reasons():
            if not self._bus:
                self._bus = self._connect()
                self._follow_focus()
            frame, self._to_wake = self._to_wake, None
            if frame:  # Chromium takes this question as the sign of a screen reader
                self._call(frame, "Accessible.GetRelationSet")

    def _connect(self) -> DBusConnection:
        try:
            with open_dbus_connection("SESSION") as session:
                if self._wake_browsers:
                    status = Properties(_LAUNCHER.with_interface("org.a11y.Status"))
                    self._ask(session, status.set("IsEnabled", "b", True))
                address = self._ask(session, new_method_call(_LAUNCHER, "GetAddress"))[0]
            return open_dbus_connection(os.environ.get("AT_SPI_BUS_ADDRESS") or address)
        except (KeyError, OSError, RuntimeError, ValueError, DBusErrorResponse) as cause:
            raise NoTarget(NO_SERVICE) from cause

    def _follow_focus(self) -> None:
        """Ask for changes of focus, and for no other event. They name an element, not its text."""
        rule = MatchRule(interface="org.a11y.atspi.Event.Object", member="StateChanged")
        rule.add_arg_condition(0, "focused")
        self._bus.filter(rule, queue=self._focus_events)
        self._knows_focus = False
        self._bus.send(message_bus.AddMatch(rule))
        registry = DBusAddress("/org/a11y/atspi/registry", _REGISTRY[0], _REGISTRY[0])
        event: tuple[object, ...] = ("object:state-changed:focused", [], "")
        self._bus.send(new_method_call(registry, "RegisterEvent", "sass", event))

    def password_has_focus(self) -> bool:
        self._deadline_ms = steady_ms() + DEADLINE_MS
        with self._errors_as_reasons():
            if not self._bus:
                raise NoTarget(NO_SERVICE)
            with suppress(TimeoutError):
                while True:
                    self._bus.recv_messages(timeout=0)
            gained = [event.header.fields for event in self._focus_events if event.body[1]]
            if gained:
                element = gained[-1][HeaderFields.sender], gained[-1][HeaderFields.path]
                self._knows_focus, self._password = True, element
            self._focus_events.clear()
            if not self._knows_focus:
                with suppress(NoTarget):  # but after a timeout the search is made again
                    self._password = self._find_focused_password()
                self._knows_focus = True
            field, self._password = self._password, None
            try:
                if field and self._role_number(field) == _PASSWORD_ROLE:
                    self._password = field if self._state(field) & _FOCUSED else None
            except TimeoutError:
                self._password = field  # to be asked again
                raise
            return bool(self._password)

    def _find_focused_password(self) -> Element | None:
        """Search for a password field that had the focus before we began to listen."""
        window = self._server.get_input_focus().focus
        if window == X.PointerRoot:
            window = self._server.screen().root.query_pointer().child
        while not isinstance(window, int) and not self._pid_of(window):
            window = window.query_tree().parent
        if isinstance(window, int):
            return None
        states, roles = [_FOCUSED, 0], [0, 1 << (_PASSWORD_ROLE - 32), 0, 0]
        rule: tuple[object, ...] = (
            *(states, _MATCH_ALL, {}, _MATCH_ALL),  # any attributes
            *(roles, _MATCH_ANY, [], _MATCH_ALL, False),  # any interfaces, not inverted
        )
        for frame in self._frames_of(self._pid_of(window)):
            with suppress(DBusErrorResponse):  # not every toolkit can search
                for field in self._call(
                    frame, "Collection.GetMatches", "(aiia{ss}iaiiasib)uib", rule, 1, 1, True
                ):
                    return field[0], field[1]
        return None

    def controls_at(self, x: float, y: float, deadline_ms: float) -> Iterator[Target | None]:
        self._deadline_ms = deadline_ms
        with self._errors_as_reasons():
            if not self._bus:
                raise NoTarget(NO_SERVICE)
            frame, scale = self._frame(self._window_at(int(x), int(y)))
            # Chromium takes points in pixels, and answers in pixels for a page but not for itself.
            chromium = self._property((frame[0], _ROOT), "Application.ToolkitName") == "Chromium"
            self._to_wake = frame if chromium and self._wake_browsers else None
            unit = 1 if chromium else scale
            deepest = self._descend(frame, int(x / unit), int(y / unit))
            if unit != scale and _PAGE_ROLE in map(self._role_number, self._up(deepest, frame)):
                scale = 1
            for element in self._up(deepest, frame):
                role = self._role(element)
                yield Target(role, self._box(element, scale)) if role else None

    def _descend(self, element: Element, x: int, y: int) -> Element:
        for _ in range(_MAX_DEPTH):
            child: Element = self._call(
                element, "Component.GetAccessibleAtPoint", "iiu", x, y, _SCREEN_COORDINATES
            )
            if child[1] == _NULL_PATH or child == element:
                break
            element = child
        return element

    def _up(self, element: Element, frame: Element) -> Iterator[Element]:
        while element != frame and element[1] not in (_NULL_PATH, _ROOT):
            yield element
            element = self._property(element, "Accessible.Parent")

    def _window_at(self, x: int, y: int) -> _Window:
        """Return the application's window at a point, inside the window manager's frame."""
        window = root = self._server.screen().root
        while window := window.translate_coords(root, x, y).child:
            if pid := self._pid_of(window):
                size, corner = window.get_geometry(), root.translate_coords(window, 0, 0)
                return _Window(pid, (corner.x, corner.y, size.width, size.height))
        raise NoTarget("no application window")

    def _pid_of(self, window: Any) -> int:
        pid = window.get_full_property(self._server.get_atom("_NET_WM_PID"), X.AnyPropertyType)
        return int(pid.value[0]) if pid else 0

    def _frames_of(self, pid: int) -> list[Element]:
        applications = self._call(_REGISTRY, "Accessible.GetChildren")
        self._pids = {app: self._pids.get(app) or self._pid(app) for app in applications}
        owners = [app for app, own in self._pids.items() if own == pid]
        if not owners:
            raise NoTarget("application not accessible")
        return [frame for app in owners for frame in self._call(app, "Accessible.GetChildren")]

    def _frame(self, window: _Window) -> tuple[Element, float]:
        """Return the accessible frame of an X window, and the pixels in one of its units."""
        frames = self._frames_of(window.pid)
        fits = {frame: fit for frame in frames if (fit := _fit(self._box(frame), window.box))}
        if not fits:
            raise NoTarget("window not accessible")
        found = [(frame, fit[1]) for frame, fit in fits.items() if fit == min(fits.values())]
        if len(found) > 1:  # maximised windows all have the same box
            found = [key for key in found if self._state(key[0]) & _ACTIVE]
        if len(found) != 1:
            raise NoTarget("ambiguous window")
        return found[0]

    def _pid(self, application: Element) -> int:
        question = message_bus.GetConnectionUnixProcessID(application[0])
        with suppress(DBusErrorResponse):  # it has just quit
            return int(self._ask(self._bus, question)[0])
        return 0

    def _role_number(self, element: Element) -> int:
        return int(self._call(element, "Accessible.GetRole"))

    def _role(self, element: Element) -> str | None:
        number = self._role_number(element)
        if number == _TEXT_ROLE:
            wanted = _EDITABLE | _SINGLE_LINE
            return "field" if self._state(element) & wanted == wanted else None
        return _ROLES.get(number)

    def _state(self, element: Element) -> int:
        return int(self._call(element, "Accessible.GetState")[0])

    def _box(self, element: Element, scale: float = 1) -> Box:
        extents = self._call(element, "Component.GetExtents", "u", _SCREEN_COORDINATES)
        left, top, width, height = (round(value * scale) for value in extents)
        return left, top, width, height

    def _property(self, element: Element, name: str) -> Any:
        address, member = _address(element, name)
        return self._ask(self._bus, Properties(address).get(member))[0][1]

    def _call(self, element: Element, method: str, signature: str = "", *arguments: Any) -> Any:
        message = new_method_call(*_address(element, method), signature or None, arguments)
        return self._ask(self._bus, message)[0]

    def _ask(self, bus: Any, message: Any) -> Any:
        left_s = (self._deadline_ms - steady_ms()) / 1000
        if left_s <= 0:
            raise TimeoutError
        return unwrap_msg(bus.send_and_get_reply(message, timeout=left_s))

    @contextmanager
    def _errors_as_reasons(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError as cause:
            raise NoTarget("timeout") from cause
        except (DBusErrorResponse, error.XError) as cause:
            raise NoTarget("element gone") from cause
        except OSError as cause:
            self._bus = None
            raise NoTarget(NO_SERVICE) from cause


def _address(element: Element, name: str) -> tuple[DBusAddress, str]:
    interface, member = name.split(".")
    return DBusAddress(element[1], element[0], f"org.a11y.atspi.{interface}"), member


def _fit(frame: Box, window: Box) -> tuple[float, float] | None:
    """Return the mismatch and the scale if a frame is this X window, or else None.

    A title bar is allowed for. Toolkits that count from the window's corner (GTK 4) do not fit, and
    so give no wrong boxes.
    """
    fractional = max(round(96 * window[2] / max(frame[2], 1)) / 96, 1)
    for scale, title_bar in ((1, _TITLE_BAR), (2, _TITLE_BAR), (3, _TITLE_BAR), (fractional, 0)):
        left, top, width, height = (value * scale for value in frame)
        right, bottom = left + width - window[0] - window[2], top + height - window[1] - window[3]
        margins = (window[0] - left, window[1] - top, right, bottom)
        if all(-_ROUNDING <= margin / scale <= title_bar + _ROUNDING for margin in margins):
            return sum(map(abs, margins)), scale
    return None

"""Capture on GNOME under Wayland, from our extension of the shell, with each event's own time."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from jeepney import DBusErrorResponse

from wildpoint.agent.gnome import installing
from wildpoint.agent.gnome.shell import BusError, Shell
from wildpoint.agent.source import (
    KEYBOARD,
    LOCKED,
    PASSWORD,
    X_BUTTONS,
    CaptureLost,
    Monitor,
    Row,
    Source,
    device_label,
    is_inside,
    kind_from_name,
)

_REMEMBERED = 100_000  # as many events as can wait in the extension
_GONE = ("org.freedesktop.DBus.Error.ServiceUnknown", "org.freedesktop.DBus.Error.NoReply")


class GnomeSource(Source):
    def __init__(self) -> None:
        self._shell = Shell()
        self._locked = False
        self._before: dict[str, Any] = {"keyboard": None, "password": False}
        self._typed: dict[tuple[float, float], str] = {}  # the reason, by a recent event's position
        with _connected():
            installing.check_answers(self._shell)
            self._shell.listen()

    def read(self, wait_s: float) -> list[Row]:
        with _connected():
            answer = self._shell.read(wait_s)
        if answer["overflowed"]:
            raise CaptureLost("lost events")
        self._locked = answer["locked"]
        self._note_typing(answer)
        devices = [(device["virtual"], _label(device)) for device in answer["devices"]]
        rows = []
        for t_ms, x, y, kind, number, device in answer["rows"]:
            button = X_BUTTONS.get(number, "other") if number else ""
            injected, label = devices[device]
            rows.append((t_ms, x, y, kind, button, injected, label))
        return rows

    def _note_typing(self, answer: dict[str, Any]) -> None:
        """Remember at which positions the pointer was typing.

        The answer before counts too, since a click can close the keyboard or the field.
        """
        for _, x, y, *_ in answer["rows"]:
            self._typed.pop((x, y), None)
            if reason := _typing(answer, x, y) or _typing(self._before, x, y):
                self._typed[x, y] = reason
        for position in list(islice(self._typed, max(len(self._typed) - _REMEMBERED, 0))):
            del self._typed[position]
        self._before = answer

    def finish(self) -> list[Row]:
        return self.read(0)

    def typing_at(self, x: float, y: float) -> str:
        return self._typed.get((x, y), "")

    def blind(self) -> str:
        return LOCKED if self._locked else ""

    def position(self) -> tuple[float, float] | None:
        with _connected():
            position = self._shell.describe()["position"]
        return (position[0], position[1]) if position else None

    def monitors(self) -> list[Monitor]:
        with _connected():
            return self._shell.monitors()

    def settings(self) -> dict[str, Any]:
        with _connected():
            return dict(self._shell.describe()["speeds"])


def _typing(state: dict[str, Any], x: float, y: float) -> str:
    if state["keyboard"] and is_inside(state["keyboard"], x, y):
        return KEYBOARD
    return PASSWORD if state["password"] else ""


def _label(device: dict[str, Any]) -> str:
    if device["virtual"]:
        return ""
    kind = device["kind"] or kind_from_name(device["name"])
    return device_label(kind, device["vendor"], device["product"])


@contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except BusError as cause:
        shell_runs = isinstance(cause, DBusErrorResponse) and cause.name not in _GONE
        raise CaptureLost("listener disabled" if shell_runs else "GNOME Shell lost") from cause

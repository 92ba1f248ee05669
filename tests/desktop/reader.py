"""Reading a program's window as a screen reader does, through AT-SPI."""

from typing import NamedTuple

from jeepney import DBusAddress, DBusErrorResponse, Properties, message_bus, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

_REGISTRY = ("org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root")
_STATES = {"checked": 4, "enabled": 8, "focused": 12, "showing": 25}


class Item(NamedTuple):
    element: tuple[str, str]
    name: str


class Reader:
    def __init__(self):
        launcher = DBusAddress("/org/a11y/bus", "org.a11y.Bus", "org.a11y.Bus")
        with open_dbus_connection("SESSION") as session:
            [address] = session.send_and_get_reply(new_method_call(launcher, "GetAddress")).body
        self._bus = open_dbus_connection(address)

    def _ask(self, message):
        return unwrap_msg(self._bus.send_and_get_reply(message, timeout=30))[0]

    def _call(self, element, method, interface="Accessible", signature=None, arguments=()):
        address = DBusAddress(element[1], element[0], f"org.a11y.atspi.{interface}")
        return self._ask(new_method_call(address, method, signature, arguments))

    def items(self, pid):
        """All that has a name and is on show. Empty while the page is being replaced."""
        try:
            return [
                item
                for program in self._call(_REGISTRY, "GetChildren")
                if self._ask(message_bus.GetConnectionUnixProcessID(program[0])) == pid
                for item in self._below(program)
            ]
        except DBusErrorResponse:
            return []

    def _below(self, parent):
        for element in self._call(parent, "GetChildren"):
            if "showing" in self.states(element):
                address = DBusAddress(element[1], element[0], "org.a11y.atspi.Accessible")
                if name := self._ask(Properties(address).get("Name"))[1]:
                    yield Item(element, name)
                yield from self._below(element)

    def states(self, element):
        """Empty once it is gone."""
        try:
            bits = self._call(element, "GetState")[0]
        except DBusErrorResponse:
            return set()
        return {name for name, bit in _STATES.items() if bits >> bit & 1}

    def box(self, element):
        return self._call(element, "GetExtents", "Component", "u", (0,))

    def close(self):
        self._bus.close()

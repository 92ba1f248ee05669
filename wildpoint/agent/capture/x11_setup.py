"""What an X server says about its pointing devices, monitors and on-screen keyboards."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from Xlib import X, Xatom, error
from Xlib.ext import xinput

from wildpoint.agent.source import Monitor, device_label, kind_from_name, monitor

_SPEED_PROPERTIES = (
    "libinput Accel Speed",
    "libinput Accel Profile Enabled",
    "Device Accel Profile",
    "Device Accel Constant Deceleration",
    "Coordinate Transformation Matrix",
)
_DIRECT_TOUCH = 1
# The names that keyboards' programs give their windows' class. Their settings windows are spared.
_KEYBOARD_CLASS = re.compile(
    r"(onboard|florence|xvkbd|kvkbd|svkbd|xkbd|matchbox-keyboard|caribou|antler|cellwriter|dasher"
    r"|corekeyboard|maliit-(keyboard|server)|.*(virtual|screen)[-_ ]?keyboard)",
    re.IGNORECASE,
)
_FRAME_DEPTH = 3  # how far inside a window manager's frame the program's own window may lie


class Device(NamedTuple):
    label: str
    injected: bool = False


PROGRAM = Device("", injected=True)


def is_keyboard_at(root: Any, x: int, y: int) -> bool:
    """Tell by its class whether the window at a point is a keyboard. No title is read."""
    window = root
    with suppress(error.XError):  # the window has just closed
        for _ in range(_FRAME_DEPTH):
            if not (window := window.translate_coords(root, x, y).child):
                break
            if names := window.get_wm_class():
                return any(map(_KEYBOARD_CLASS.fullmatch, names))
    return False


def devices(server: Any) -> dict[int, Device]:
    """Return every device by its number. XTEST, master pointers and 0 stand for programs."""
    known = {
        info.deviceid: PROGRAM
        for info in server.xinput_query_device(xinput.AllDevices).devices
        if info.use == xinput.MasterPointer or "XTEST" in info.name
    }
    return {0: PROGRAM} | known | {number: Device(label) for number, label, _ in _hardware(server)}


def speed_settings(server: Any) -> dict[str, Any]:
    control = server.get_pointer_control()
    core = {"acceleration": control.accel_num / control.accel_denom, "threshold": control.threshold}
    return {"core": core} | {label: speed for _, label, speed in _hardware(server)}


def server_monitors(server: Any) -> list[Monitor]:
    root = server.screen().root
    resources = root.get_full_property(Xatom.RESOURCE_MANAGER, Xatom.STRING)
    dpi = re.search(rb"^Xft\.dpi:\s*(\d+)", resources.value if resources else b"", re.MULTILINE)
    scale = int(dpi[1]) / 96 if dpi else 1.0
    return [
        monitor(
            *(shown.x, shown.y, shown.width_in_pixels, shown.height_in_pixels),
            scale=scale,
            width_mm=shown.width_in_millimeters,
            height_mm=shown.height_in_millimeters,
        )
        for shown in root.xrandr_get_monitors().monitors
    ]


def _hardware(server: Any) -> Iterator[tuple[int, str, dict[str, list[float]]]]:
    """Yield the number, label and speed settings of each real pointing device."""
    for info in server.xinput_query_device(xinput.AllDevices).devices:
        if info.use != xinput.SlavePointer or "XTEST" in info.name:
            continue
        with suppress(error.XError):  # unplugged since the list was made
            has = set(server.xinput_list_device_properties(info.deviceid).atoms)
            values = {
                name: _numbers(server, info.deviceid, server.get_atom(name))
                for name in (*_SPEED_PROPERTIES, "Device Product ID")
                if server.get_atom(name) in has
            }
            taps = has & {server.get_atom(n) for n in ("libinput Tapping Enabled", "Synaptics Off")}
            model = map(int, values.pop("Device Product ID", []))
            yield info.deviceid, device_label("trackpad" if taps else _kind(info), *model), values


def _kind(info: Any) -> str:
    if any(c.type == xinput.TouchClass and c.mode == _DIRECT_TOUCH for c in info.classes):
        return "touchscreen"
    return kind_from_name(info.name)


def _numbers(server: Any, device_id: int, atom: int) -> list[float]:
    reply = server.xinput_get_device_property(device_id, atom, X.AnyPropertyType, 0, 16)
    values = list(reply.value[1]) if reply.value else []
    if reply.type == server.get_atom("FLOAT"):
        return [round(struct.unpack("=f", struct.pack("=I", bits))[0], 4) for bits in values]
    return values

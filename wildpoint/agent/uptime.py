"""Relating stored times to the computer's boot, which setting the clock does not change."""

import hashlib
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from wildpoint.agent.clock import CLOCK_STEP_MS, uptime_ms, wall_ms

if TYPE_CHECKING:
    from wildpoint.recordings.store.database import Store

_TASK_MARGIN_MS = 60_000.0


@cache
def boot_name() -> str:
    """Return a name that lasts until the computer restarts, or "" if the system has none."""
    with suppress(OSError, subprocess.SubprocessError):
        return hashlib.sha256(_boot_id()).hexdigest()[:12]
    return ""


def _boot_id() -> bytes:
    if sys.platform == "win32":
        import winreg

        key = r"SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management"
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, rf"{key}\PrefetchParameters") as opened:
            return str(winreg.QueryValueEx(opened, "BootId")[0]).encode()
    if sys.platform == "darwin":
        return subprocess.check_output(
            ["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"], timeout=5
        )
    return Path("/proc/sys/kernel/random/boot_id").read_bytes()


def boot_fields(now_ms: float) -> dict[str, object]:
    """Return the fields of a `setup` note that name this boot and give its time."""
    return {"boot": boot_name(), "boot_ms": round(now_ms - uptime_ms())} if boot_name() else {}


def clock_shifts_ms(store: "Store", participant: str | None) -> dict[int, float]:
    """Return how far ahead of the present clock each session's clock ran, where they differ.

    That is known only of sessions since the computer was last switched on.
    """
    booted_ms, sessions = wall_ms() - uptime_ms(), store.sessions(participant)
    shifts_ms = {
        at: float(note.body["boot_ms"] - booted_ms)
        for at in sessions
        for note in store.notes(at, "setup")
        if note.body.get("boot") == boot_name() and "boot_ms" in note.body
    }
    spans = {at: store.span(at) for at in shifts_ms}
    # A task's notes are in a session of their own, on the clock of the agent's at that time.
    for at, session in sessions.items():
        if session.context == "task" and at not in spans and not store.span(at)[0]:
            [(noted_ms,)] = store.query("SELECT min(start_ms) FROM notes WHERE session = ?", at)
            during = [
                other
                for other, (_, first_ms, last_ms) in spans.items()
                if first_ms - _TASK_MARGIN_MS <= (noted_ms or 0) <= last_ms + _TASK_MARGIN_MS
            ]
            if during:
                shifts_ms[at] = shifts_ms[min(during, key=lambda other: abs(other - at))]
    return {at: shift_ms for at, shift_ms in shifts_ms.items() if abs(shift_ms) > CLOCK_STEP_MS}

"""The clocks. Events are timed on the steady clock, and stored with an offset to the calendar."""

import ctypes
import sys
import time
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

CLOCK_STEP_MS = 1000.0  # less than this is drift, which one offset per session absorbs
_TIGHT_MS = 0.1


def steady_ms() -> float:
    """Read a fine clock that is never set, and that all processes of a computer share."""
    return time.perf_counter() * 1000


def wall_ms() -> float:
    return time.time() * 1000


def wait_until(condition: Callable[[], object], timeout_s: float) -> bool:
    """Poll a condition until it holds. Return False if the time runs out first."""
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline_s:
            return False
        time.sleep(0.03)
    return True


def utc_offset_min() -> int:
    # A long-lived process would keep the zone that it started in.
    if sys.platform == "win32":
        ctypes.cdll.ucrtbase._tzset()
    else:
        time.tzset()
    offset = datetime.now().astimezone().utcoffset()
    return round(offset.total_seconds() / 60) if offset else 0


def uptime_ms() -> float:
    """Return the time since the computer was switched on, sleep included."""
    if sys.platform == "win32":
        kernel = ctypes.windll.kernel32
        kernel.GetTickCount64.restype = ctypes.c_uint64
        return float(kernel.GetTickCount64())
    if sys.platform == "darwin":
        return time.clock_gettime(time.CLOCK_MONOTONIC_RAW) * 1000
    return time.clock_gettime(time.CLOCK_BOOTTIME) * 1000


def asleep_ms() -> float:
    """Return how long the computer has been suspended, counted from an arbitrary origin."""
    if sys.platform == "win32":
        awake_100ns = ctypes.c_uint64()
        ctypes.windll.kernel32.QueryUnbiasedInterruptTime(ctypes.byref(awake_100ns))
        return uptime_ms() - awake_100ns.value / 1e4
    return uptime_ms() - steady_ms()


class Anchor(NamedTuple):
    """Ties the steady clock to the calendar."""

    offset_ms: float
    asleep_ms: float

    @classmethod
    def now(cls) -> "Anchor":
        for _ in range(5):  # again if the process has lost the CPU between the readings
            before, wall, after, asleep = steady_ms(), wall_ms(), steady_ms(), asleep_ms()
            if steady_ms() - before < _TIGHT_MS:
                break
        return cls(round(wall - (before + after) / 2, 1), asleep)

    def stored_ms(self, steady: float) -> float:
        """Turn a finite steady time into the calendar time that is stored, in tenths of a ms."""
        return round(10 * (steady + self.offset_ms)) / 10  # `round(..., 1)` goes through text

    def broken_by(self, later: "Anchor") -> str | None:
        """Return why this anchor no longer holds, or None if it does."""
        if later.asleep_ms - self.asleep_ms > CLOCK_STEP_MS:
            return "sleep"
        step_ms = later.offset_ms - self.offset_ms
        if abs(step_ms) > CLOCK_STEP_MS:
            return "clock set back" if step_ms < 0 else "clock set forward"
        return None

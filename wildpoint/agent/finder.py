"""Runs the lookup process, and makes sure that every press gets one answer even if it hangs.

While the pointer is in use, it also keeps asking whether a password field has the focus.
"""

import math
from collections.abc import Callable
from itertools import count

from wildpoint.agent.children import Child, Message
from wildpoint.agent.clock import steady_ms
from wildpoint.agent.guard import Guard
from wildpoint.agent.lookup.answers import DEADLINE_MS, NO_PERMISSION, NO_SERVICE
from wildpoint.agent.recorder import Press

_STUCK_MS = 4 * DEADLINE_MS
_START_MS = 30_000
_RESTART_MS = 5000
_FOCUS_MS = 400
_UNANSWERED_MS = 10_000  # how far back a late answer on the focus can erase
_RECHECK_MS = (20_000, 300_000)  # at first and at most
_MAX_WAITING = 32  # so that the pipe to a stuck child never fills


def lookup_role(wake_browsers: bool) -> tuple[str, ...]:
    return ("lookup", "wake-browsers") if wake_browsers else ("lookup",)


class Finder:
    """The supervisor's side of lookup. `deliver` is given each message of the child."""

    def __init__(self, guard: Guard, deliver: Callable[[Child, Message], None]) -> None:
        self.child: Child | None = None
        self.problem = ""  # why no target at all can be found
        self._recheck_ms = _RECHECK_MS[0]
        self._guard, self._deliver = guard, deliver
        self._ready = self._wake_browsers = False
        self._started_ms = -math.inf
        self._waiting: dict[int, Press] = {}
        self._numbers = count()
        self._focus_asked_ms = -math.inf
        self._unchecked_ms = math.inf  # the first event since the focus was last asked about
        self._checking_ms: float | None = None  # the same, for the question that is under way

    def keep_running(self, wake_browsers: bool) -> None:
        """Start the lookup process, or replace one that is stuck or has old settings."""
        now_ms = steady_ms()
        overdue = any(now_ms - press.steady_ms > _STUCK_MS for press in self._waiting.values())
        overdue |= self._checking_ms is not None and now_ms - self._focus_asked_ms > _STUCK_MS
        if not self._ready:
            overdue = bool(self.child) and now_ms - self._started_ms > _START_MS
        if overdue:
            self._drop("timeout")
        if wake_browsers != self._wake_browsers:
            self.stop()
        elif self.problem == NO_PERMISSION and now_ms - self._started_ms > self._recheck_ms:
            # macOS keeps its first answer for a process's life, so only a new one sees a grant.
            self._recheck_ms = min(2 * self._recheck_ms, _RECHECK_MS[1])
            self.stop()
        if not self.child and now_ms - self._started_ms > _RESTART_MS:
            self._started_ms, self._wake_browsers = now_ms, wake_browsers
            self.child = Child(self._deliver, *lookup_role(wake_browsers))
        self.check_focus()

    def check_focus(self, event_ms: float = math.inf, at_once: bool = False) -> None:
        """Ask about the focus if there have been events since the last time."""
        self._unchecked_ms = min(self._unchecked_ms, event_ms)
        if not (self.child and self._ready):
            return
        due = at_once or steady_ms() - self._focus_asked_ms >= _FOCUS_MS
        if due and self._checking_ms is None and self._unchecked_ms < math.inf:
            self._checking_ms, self._unchecked_ms = self._unchecked_ms, math.inf
            self._focus_asked_ms = steady_ms()
            self.child.send("focus")

    def ask(self, press: Press) -> None:
        """Ask what lies under a press. The answer goes to the guard."""
        if not self.child:
            self._guard.answered(press, {"reason": "lookup not running"})
        elif len(self._waiting) >= _MAX_WAITING or steady_ms() - press.steady_ms > DEADLINE_MS:
            self._guard.answered(press, {"reason": "late"})
        else:
            self._waiting[number := next(self._numbers)] = press
            self.child.send(number, press.x, press.y, press.steady_ms)

    def handle(self, message: Message) -> None:
        """Handle one message of the lookup process."""
        match message:
            case ("ready", problem):
                self._ready = True
                self._learn(problem)
            case ("focus", None):
                self._ask_focus_again()
            case ("focus", on_password):
                if self._checking_ms is not None:
                    self._guard.focus_known(on_password, self._checking_ms)
                self._checking_ms = None
            case ("answer", number, answer):
                self._learn(answer.get("reason", ""))
                self._guard.answered(self._waiting.pop(number), answer)
            case _:
                self._drop("lookup not running")

    def _learn(self, reason: str) -> None:
        if reason not in ("late", "timeout"):  # which tell nothing either way
            self.problem = reason if reason in (NO_PERMISSION, NO_SERVICE) else ""

    def stop(self) -> None:
        self._drop("lookup not running")
        self._started_ms, self._unchecked_ms = -math.inf, math.inf

    def is_waiting(self) -> bool:
        return bool(self._waiting) or self._checking_ms is not None

    def _drop(self, reason: str) -> None:
        """End the lookup process, and answer each waiting press with `reason`."""
        if self.child:
            self.child.stop()
        self.child, self._ready = None, False
        for press in self._waiting.values():
            self._guard.answered(press, {"reason": reason})
        self._waiting.clear()
        self._ask_focus_again()
        self._guard.focus_known(False, math.inf)

    def _ask_focus_again(self) -> None:
        """Give up the open question on the focus, and let the next one cover its events."""
        since_ms = self._unchecked_ms if self._checking_ms is None else self._checking_ms
        self._checking_ms, self._unchecked_ms = None, max(since_ms, steady_ms() - _UNANSWERED_MS)

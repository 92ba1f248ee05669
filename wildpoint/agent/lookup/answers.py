"""What the lookup process needs from an OS, and the rules that every OS's answer must meet."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple, Protocol

from wildpoint.agent.source import is_inside

# Counted from the press. Any later, and what lies under the pointer may be something new.
DEADLINE_MS = 500
NO_SERVICE = "no accessibility service"
NO_PERMISSION = "no permission"
BROWSER_ASLEEP = "browser not woken"
ON_WAYLAND = "not under Wayland"
_MAX_CLIMB = 5

Box = tuple[float, float, float, float]  # left, top, width, height


class Target(NamedTuple):
    role: str
    box: Box


class NoTarget(Exception):
    """No target was found. The message is stored, so it never quotes the application."""


class Lookup(Protocol):
    def controls_at(self, x: float, y: float, deadline_ms: float) -> Iterable[Target | None]:
        """Yield the deepest element at a point, then its ancestors; None for any non-control.

        It asks only for roles and boxes, never for a name, value or text.
        """

    def password_has_focus(self) -> bool:
        """Whether typing would now go into a password field. Raises NoTarget if that is unknown."""

    def tend(self) -> None:
        """Connect or wake a browser, away from any press. Called at first and after answers."""


def target_at(lookup: Lookup, x: float, y: float, deadline_ms: float) -> Target:
    """Return the nearest control around a point. The deepest element is often just its text."""
    for control in islice(lookup.controls_at(x, y, deadline_ms), _MAX_CLIMB):
        if control:
            if is_inside(control.box, x, y):
                return control
            raise NoTarget("box misses the pointer")
    raise NoTarget("not a control")

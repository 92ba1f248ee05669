"""Ignoring accidental presses of a button: a double click, a bounce, or a key hit twice."""

import math

SEEN_S = 0.4  # nobody has read and chosen a button that appeared later than this
REPEAT_S = 1.0
SAME_PLACE_PX = 60


class SlipGuard:
    """Filters out accidental presses. Times are on any steady clock; a key has no place."""

    def __init__(self) -> None:
        self._changed_s = self._pressed_s = -math.inf
        self._place: complex | None = None

    def page_changed(self, t_s: float) -> None:
        self._changed_s = t_s

    def allows(self, t_s: float, place: complex | None) -> bool:
        """Note a press, and return whether it counts. A burst in one place counts once."""
        before = self._place
        moved_on = place is not None and before is not None and abs(place - before) > SAME_PLACE_PX
        repeated = t_s - self._pressed_s < (SEEN_S if moved_on else REPEAT_S)
        self._pressed_s, self._place = t_s, place
        return not repeated and t_s - self._changed_s >= SEEN_S

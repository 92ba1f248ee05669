"""The self-test with real input: how this machine reports half a minute of a person's pointing.

The result holds counts, rates and kinds of device. It holds no position, time of day or name.
"""

import platform
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wildpoint import __version__
from wildpoint.agent.files import AgentFiles
from wildpoint.agent.finder import lookup_role
from wildpoint.agent.probes import probing
from wildpoint.agent.source import Row, monitors_text
from wildpoint.agent.wayland import is_wayland
from wildpoint.recordings.store.database import PathLike

DURATION_S = 30.0
REQUEST = (
    "For half a minute, move the pointer about, click some buttons, and scroll, as you usually do."
)
_MOVING_MS = 100  # a longer wait between two moves is a rest
_ENOUGH_MOVES = 50
_LEAST_HZ = 40
_MOST_TIED = 0.2
_DELAY_MS = (-2, 250)  # from a press's own time to our hearing of it
_MOST_INJECTED = 0.05


class Finding(NamedTuple):
    name: str
    passed: bool | None  # None: there was nothing to judge by
    text: str

    @property
    def verdict(self) -> str:
        return {True: "ok", False: "failed", None: "untested"}[self.passed]

    def line(self) -> str:
        return f"{self.verdict:<9}{self.name:<13}{self.text}"


def hand_test(db: PathLike | None = None, duration_s: float = DURATION_S) -> list[Finding]:
    """Listen to a person's pointing for a while, and judge how this computer reports it.

    Parameters
    ----------
    db
        The database whose setting for browsers applies. Nothing is stored in it.
    duration_s
        How long to listen.

    Returns
    -------
    list of Finding
        One each on the machine, input, rate, timing, device, targets and injected events.

    Examples
    --------
    >>> [finding.line() for finding in wildpoint.hand_test()]
    """
    rows: list[Row] = []
    delays_ms, answers, gaps = [], [], []
    role = lookup_role(AgentFiles(db).control().wake_browsers)
    with probing(*role) as lookup, probing("capture") as capture:
        for arrived_ms, message in capture.listen(duration_s):
            if message[0] == "events":
                rows += message[1]
                for t_ms, x, y, *_ in (row for row in message[1] if row[3] == "down"):
                    delays_ms.append(arrived_ms - t_ms)
                    answers.append(lookup.ask(x, y))
            elif message[0] in ("gap", "failed"):
                gaps.append(message[-1] if message[0] == "gap" else message[1])
    sizes = monitors_text(capture.greeting[1]["monitors"])
    system = f"{platform.system()} {platform.mac_ver()[0] or platform.release().split('-')[0]}"
    machine = f"wildpoint {__version__} on {system}{', Wayland' if is_wayland() else ''}; {sizes}"
    return [Finding("machine", True, machine), *judge(rows, delays_ms, answers, gaps)]


def judge(
    rows: Sequence[Row],
    delays_ms: Sequence[float],
    answers: Sequence[dict[str, Any]],
    gaps: Sequence[str] = (),
) -> list[Finding]:
    """Judge the captured rows. `delays_ms` and `answers` have an entry for each press."""
    n = Counter(row[3] for row in rows)
    heard = f"moves {n['move']}, clicks {n['down']}, scroll steps {n['scroll']}"
    if gaps:
        heard += f"; gaps: {_counted(gaps)}"
    is_whole = n["move"] >= _ENOUGH_MOVES and n["down"] > 0 and n["scroll"] > 0
    devices = [row[6] or "unknown" for row in rows if row[3] == "move"]
    outcomes = [answer.get("reason", "with a size") for answer in answers]
    n_injected = sum(row[5] for row in rows)
    return [
        Finding("input", is_whole, heard),
        *_timing([row[0] for row in rows if row[3] == "move"], delays_ms),
        Finding("device", set(devices) != {"unknown"} if devices else None, _counted(devices)),
        Finding("targets", True if "with a size" in outcomes else None, _counted(outcomes)),
        Finding(
            "injected",
            n_injected <= _MOST_INJECTED * len(rows) if rows else None,
            f"{n_injected} of {len(rows)} events were marked as made by a program",
        ),
    ]


def _timing(moves_ms: Sequence[float], delays_ms: Sequence[float]) -> list[Finding]:
    steps_ms = np.diff(moves_ms)
    steps_ms = steps_ms[steps_ms <= _MOVING_MS]
    if len(steps_ms) < _ENOUGH_MOVES or not steps_ms.any():
        return [Finding(name, None, "too few moves") for name in ("rate", "timing")]
    low_ms, usual_ms, high_ms = np.percentile(steps_ms[steps_ms > 0], [5, 50, 95])
    tied = float(np.mean(steps_ms <= 0))
    rate = f"{1000 / usual_ms:.0f} Hz; 90% of intervals are {low_ms:.1f} to {high_ms:.1f} ms"
    timing = f"{tied:.0%} of moves have the time of the one before, or an earlier one"
    # On a clock of whole milliseconds, a very fast mouse cannot help ties.
    is_timely = tied <= _MOST_TIED or usual_ms <= 1.01
    if delays_ms:
        delay_ms = float(np.median(delays_ms))
        timing += f"; clicks arrive after {delay_ms:.0f} ms"
        is_timely &= _DELAY_MS[0] <= delay_ms <= _DELAY_MS[1]
    return [
        Finding("rate", bool(1000 / usual_ms >= _LEAST_HZ), rate),
        Finding("timing", bool(is_timely), timing),
    ]


def _counted(labels: Sequence[str]) -> str:
    return ", ".join(f"{label} ({n})" for label, n in Counter(labels).most_common()) or "none"


def as_text(findings: Sequence[Finding]) -> str:
    return "\n".join(finding.line() for finding in findings)

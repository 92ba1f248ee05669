"""Running rows through the agent's guard, with no desktop and no store."""

import math
from itertools import pairwise

from wildpoint.agent.clock import Anchor
from wildpoint.agent.guard import Guard
from wildpoint.agent.recorder import Recorder
from wildpoint.recordings.events import Events, Recording

KEYS = {digit: ((digit - 1) % 3, (digit - 1) // 3) for digit in range(1, 10)} | {0: (1, 3)}


class Memory:
    def __init__(self):
        self.parts, self.notes, self.steps = [], [], []

    def save(self, recording):
        self.parts.append(recording.events)
        self.notes += recording.notes

    def erase_since(self, session, from_ms):
        self.steps.append(("erase", from_ms))
        while self.parts and (not len(self.parts[-1]) or self.parts[-1].t_ms[0] >= from_ms):
            self.parts.pop()
        if self.parts:
            self.parts[-1] = self.parts[-1][self.parts[-1].t_ms < from_ms]
        self.notes = [n for n in self.notes if n.kind != "target" or n.start_ms < from_ms]

    def hold_back(self, from_ms, now_ms):
        self.steps.append(("hold", from_ms))


def replay(rows, in_task=False, scale=1, role="button", lookup_ms=0, memory=None):
    """What is left of rows of t_ms, x, y, kind, button and the box under a press."""

    def answer(now_ms):
        while asked and asked[0][0].steady_ms + lookup_ms <= now_ms:
            press, box = asked.pop(0)
            guard.answered(press, {"role": role, "box": box} if box else {"reason": "unknown"})
            recorder.flush()

    asked, memory = [], memory or Memory()
    recorder = Recorder("P", memory)
    recorder.anchor = Anchor(0, 0)
    guard = Guard(recorder, lambda: in_task)
    guard.monitors = [{"left": 0, "top": 0, "width": 1e4, "height": 1e4, "scale": scale}]
    for *row, box in rows:
        guard.tick(row[0])
        asked += [(press, box) for press in guard.add([(*row, False, "")])]
        answer(row[0])
    answer(math.inf)
    guard.interrupt()
    recorder.flush()
    return Recording(None, Events.concatenate(memory.parts), memory.notes)


def clicks_on_pad(
    digits, pitch, scatter, chance, with_boxes, between_ms=1200, jitter=0, repeat_ms=None
):
    """Rows of a PIN on a telephone's pad.

    `scatter` is the clicks' SD, in keys, and `jitter` that of the log of the time between them.
    With `repeat_ms`, a repeated digit is clicked after that time, without moving.
    """
    rows, t_ms = [], 100_000
    for before, digit in pairwise([None, *digits]):
        if repeat_ms and digit == before:
            t_ms += repeat_ms
        else:
            left, top = (400 + pitch * place for place in KEYS[digit])
            x, y = (left, top) + pitch * (0.45 + chance.normal(0, scatter, 2).clip(-0.44, 0.44))
            box = (left, top, 0.9 * pitch, 0.9 * pitch) if with_boxes else None
            t_ms += between_ms * chance.lognormal(0, jitter)
        rows += [
            (t_ms - 100, x, y, "move", "", None),
            (t_ms, x, y, "down", "left", box),
            (t_ms + 80, x, y, "up", "left", None),
        ]
    return rows

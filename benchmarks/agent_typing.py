"""What the rule for keypads costs in real movements, and how many simulated PINs it erases."""

import math

import numpy as np

from benchmarks.harness import Bench
from tests.agent.replay import clicks_on_pad, replay
from wildpoint.recordings.events import CLICK, KINDS
from wildpoint.recordings.segmentation import ECHO_MS, KEPT, overlaps, segment
from wildpoint.recordings.targets import boxes_at


def _lost_and_all(recording, with_boxes):
    """Every known box counts as a button's, and no task is exempt, which overstates the cost."""
    _, events, notes = recording
    presses = events.presses()
    boxes = dict(zip(presses, boxes_at(events.t_ms[presses], notes).tolist(), strict=True))
    rows, pressed_ms = [], -math.inf
    for at, (t_ms, x, y) in enumerate(zip(events.t_ms, events.x, events.y, strict=True)):
        kind = "down" if events.kind[at] == CLICK else KINDS[events.kind[at]]
        if kind == "down":
            if t_ms - pressed_ms <= ECHO_MS:  # a page logs a click on a label twice
                continue
            pressed_ms = t_ms
        box = boxes[at] if with_boxes and kind == "down" and np.isfinite(boxes[at]).all() else None
        rows.append((t_ms, x, y, kind, events.button_names[events.button[at]], box))
    gaps_ms = [note[:2] for note in replay(rows).notes if note.kind == "gap"]
    found = segment(events)
    start_ms, end_ms = (events.t_ms[ends[found.reason == KEPT]] for ends in found[:2])
    return overlaps(start_ms, end_ms, gaps_ms).sum(), len(end_ms)


def _percent_erased(n_digits, scatter, with_boxes=False, n_before=0, **options):
    """Of 500 PINs, each after `n_before` other clicks just above the pad."""
    chance, n_erased = np.random.default_rng(0), 0
    for _ in range(500):
        digits, pitch = chance.integers(0, 10, n_digits), chance.uniform(50, 100)
        pin = clicks_on_pad(digits, pitch, scatter, chance, with_boxes, jitter=0.3, **options)
        places = chance.uniform((300, 250), (700, 400), (n_before, 2))
        before = [
            (pin[0][0] - 2500 * (n_before - i) + late_ms, x, y, kind, "left", None)
            for i, (x, y) in enumerate(places)
            for late_ms, kind in ((0, "down"), (80, "up"))
        ]
        left = replay(before + pin).events
        n_erased += not (left.t_ms[left.presses()] > pin[0][0]).any()
    return n_erased / 5


def keypads(run: Bench):
    for name, most in {"web": 3, "days": 3, "ring": 3, "desk": None, "activities": None}.items():
        recordings = run.recordings(name)
        for with_boxes in (True, False) if name in ("web", "ring") else (False,):
            lost, n = np.sum([_lost_and_all(one, with_boxes) for one in recordings], axis=0)
            which = f"{name}, sizes {'known' if with_boxes else 'unknown'}"
            run.report(f"keypads: % of {n:,} movements lost, {which}", 100 * lost / n, high=most)
    for how, least, options in (
        ("sizes known, scatter 15% of a key", 99, {"scatter": 0.15, "with_boxes": True}),
        ("sizes unknown, scatter 3%", 75, {"scatter": 0.03}),
        ("sizes unknown, scatter 8%", 75, {"scatter": 0.08}),
        ("sizes unknown, scatter 15%", 75, {"scatter": 0.15}),
        ("scatter 8%, repeats by double click", 75, {"scatter": 0.08, "repeat_ms": 200}),
        ("scatter 8%, after 2 clicks nearby", 75, {"scatter": 0.08, "n_before": 2}),
        ("scatter 8%, after 5 clicks nearby", None, {"scatter": 0.08, "n_before": 5}),
    ):
        for n_digits in (4, 6):
            erased = _percent_erased(n_digits, **options)
            run.report(f"keypads: % of {n_digits}-digit PINs erased, {how}", erased, low=least)

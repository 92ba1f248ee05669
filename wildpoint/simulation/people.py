"""Simulated people at a simulated computer, as the events and notes that the agent would store."""

import cmath
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from wildpoint.arrays import Floats
from wildpoint.recordings.events import DOWN, MOVE, SCROLL, UP, Events, Note, Recording, Session
from wildpoint.recordings.targets import target_note
from wildpoint.recordings.times import HOUR_MS
from wildpoint.simulation.strokes import DISTRACTIONS, SCREEN, Hand, Motion, anywhere, plan_movement

FIRST_MORNING_MS = 1_767_603_600_000.0  # Monday 5 January 2026, 09:00 UTC

_DEVICES = {"mouse": (1.0, 8.0), "trackpad": (1.8, 11.0)}  # pace, and sampling interval in ms
_SHARE_WITH_TARGET = 0.75
_DAY_SDS = (0.035, 0.095)  # of the log pace between days: the range of people in real desktop logs
_CARRY_OVER = 0.3  # correlation of one day's pace with the next; an assumption
_HAND_STAYS_MS = 3000.0  # on the device after a movement, so that a tremor goes on


@dataclass(frozen=True)
class Person:
    name: str
    device: str = "mouse"
    pace: float = 1.0  # 2 is twice as slow
    deliberate_share: float = 0.3
    distraction_mix: tuple[float, ...] = (0.4, 0.25, 0.15, 0.2)  # of DISTRACTIONS
    tremor_px: float = 0.0
    tremor_hz: float = 5.0
    overshoot: float = 0.0  # every first stroke goes this share of its distance too far
    wait_ms: float = 0.0  # before every press
    freeze_share: float = 0.0  # of the movements, those that stall on the way
    unevenness: float = 0.0  # a further SD of the log time between movements
    dose_hours: float | None = None  # between doses, the first of which is at FIRST_MORNING_MS
    tap_ms: float | None = None  # the fixed length of a tap, for someone who presses no button


class Simulated(NamedTuple):
    recording: Recording
    truth: pd.DataFrame  # participant, end_ms and kind of each aimed movement


def random_person(rng: np.random.Generator, name: str) -> Person:
    return Person(
        name,
        device=str(rng.choice(list(_DEVICES))),
        pace=rng.lognormal(0, 0.15),
        deliberate_share=rng.uniform(0.2, 0.5),
        distraction_mix=tuple(rng.dirichlet([4, 3, 2, 2])),
    )


def _at_time(person: Person, t_ms: float) -> Person:
    """The person at that point of their dose cycle: free of symptoms from 15% to 45% of it."""
    if person.dose_hours is None:
        return person
    phase = (t_ms - FIRST_MORNING_MS) / HOUR_MS / person.dose_hours % 1
    severity = float(np.interp(phase, (0, 0.15, 0.45, 0.85), (1, 0, 0, 1)))
    return replace(
        person,
        pace=person.pace**severity,
        tremor_px=person.tremor_px * severity,
        freeze_share=person.freeze_share * severity,
        wait_ms=person.wait_ms * severity,
    )


def daily_paces(rng: np.random.Generator, n_days: int) -> Floats:
    """A factor on one person's pace for each day. They vary as much as real people's do."""
    log_paces = rng.normal(0, rng.uniform(*_DAY_SDS), n_days)
    for day in range(1, n_days):
        fresh = np.sqrt(1 - _CARRY_OVER**2) * log_paces[day]
        log_paces[day] = _CARRY_OVER * log_paces[day - 1] + fresh
    return np.exp(log_paces)


def simulate_task(
    person: Person, rng: np.random.Generator, start_ms: float = FIRST_MORNING_MS - HOUR_MS
) -> Simulated:
    """The paper's formal task: ten clicks round a ring for each width and distance."""
    desk = _Desk(person, rng, start_ms)
    for width_px, distance_px in rng.permutation(
        list(product((10, 15, 25, 40, 60), (150, 350, 700)))
    ):
        desk.wait(3000)
        for index in range(11):
            goal = SCREEN / 2 + cmath.rect(distance_px / 2, 2 * np.pi * 5 / 11 * index)
            if index:
                desk.point("task", goal, width_px, person.pace, known=True)
            else:
                desk.at = goal
    return desk.finish("task", "task")


def simulate_use(
    person: Person,
    rng: np.random.Generator,
    *,
    hours: float = 1.0,
    per_hour: float = 240.0,
    start_ms: float = FIRST_MORNING_MS,
    slowing: Callable[[float], float] = lambda hour: 1.0,
    widths_px: Sequence[int] = (14, 18, 24, 32, 48),
    median_distance_px: float = 365.0,
) -> Simulated:
    """Everyday use. `slowing` multiplies the person's pace, by the hours since the start."""
    desk = _Desk(person, rng, start_ms)
    share = person.deliberate_share
    chances = [share, *((1 - share) * np.array(person.distraction_mix))]
    for hour in np.sort(rng.uniform(0, hours, round(hours * per_hour))):
        desk.wait(max(start_ms + hour * HOUR_MS - desk.t_ms, rng.uniform(200, 1500)))
        desk.person = _at_time(person, desk.t_ms)
        kind = str(rng.choice(["deliberate", *DISTRACTIONS], p=chances))
        goal = anywhere(
            rng, desk.at, float(np.clip(median_distance_px * rng.lognormal(0, 0.6), 80, 1200))
        )
        width_px = rng.choice(widths_px)
        desk.point(
            kind,
            goal,
            width_px,
            desk.person.pace * slowing(hour),
            rng.random() < _SHARE_WITH_TARGET,
        )
        desk.fidget()
    return desk.finish(f"use-{start_ms:.0f}", "natural")


class _Desk:
    """Plays plans out as whole-pixel events, which a logger reports only when the pointer moves."""

    def __init__(self, person: Person, rng: np.random.Generator, start_ms: float) -> None:
        self.t_ms, self.at = start_ms, SCREEN / 2
        self.person, self._rng = person, rng
        self._device_pace, self._step_ms = _DEVICES[person.device]
        self._rows: list[np.ndarray] = []
        self._notes = [Note(start_ms, start_ms, "setup", {"utc_offset_min": 0, "simulated": True})]
        self._truth: list[tuple[str, float, str]] = []
        self._tremor_hz, self._cycles, self._shake = person.tremor_hz, 0.0, 0j

    def wait(self, lasts_ms: float) -> None:
        if self.person.tremor_px:
            t_ms = np.arange(0, min(round(lasts_ms), _HAND_STAYS_MS), self._step_ms)
            self._trace(t_ms, np.zeros(len(t_ms)))
        self._pass(round(lasts_ms))

    def point(self, kind: str, goal: complex, width_px: float, pace: float, known: bool) -> None:
        person, played = self.person, kind
        if person.unevenness:
            pace *= self._rng.lognormal(0, person.unevenness)
        if person.freeze_share and kind != "wander" and self._rng.random() < person.freeze_share:
            played = "stall"
        self._move(self._plan(played, goal, width_px, pace))
        self.wait(self.person.wait_ms)
        self._truth.append((self.person.name, self.t_ms, kind))
        if known:
            corner = np.round(goal - (1 + 1j) * width_px / 2)
            box = (corner.real, corner.imag, float(width_px), float(width_px))
            self._notes.append(target_note(self.t_ms, box))
        self._click()

    def fidget(self) -> None:
        """Now and then, something that is not pointing: a double click, drag, scroll or drift."""
        action = self._rng.integers(20)
        if action == 0:
            self._click()
        elif action == 1:
            for _ in range(8):
                self._emit(SCROLL)
                self.wait(40)
        elif action in (2, 3):
            plan = self._plan("deliberate", anywhere(self._rng, self.at, 200), 60, 1.0)
            if action == 2:
                self._emit(DOWN)
            self._move(plan)
            if action == 2:
                self._emit(UP)
            self.wait(1500)

    def finish(self, label: str, context: str) -> Simulated:
        t_ms, x, y, kind = np.concatenate(self._rows).T.copy()
        button = np.isin(kind, (DOWN, UP)).astype(np.uint8)
        events = Events(t_ms, x, y, kind.astype(np.uint8), button, np.zeros(len(t_ms), np.bool_))
        session = Session(self.person.name, label, self.person.device, context)
        truth = pd.DataFrame(self._truth, columns=["participant", "end_ms", "kind"])
        return Simulated(Recording(session, events, self._notes), truth)

    def _plan(self, kind: str, goal: complex, width_px: float, pace: float) -> Motion:
        hand = Hand(pace * self._device_pace, self.person.overshoot)
        return plan_movement(self._rng, kind, self.at, goal, width_px, hand)

    def _move(self, plan: Motion) -> None:
        self._tremor_hz = self.person.tremor_hz * self._rng.uniform(0.95, 1.05)
        t_ms = np.arange(0, plan.click_ms, self._step_ms)
        offsets = plan.offsets(t_ms)
        self._trace(t_ms, offsets)
        self.at = np.round(self.at + offsets[-1])
        self._pass(np.ceil(plan.click_ms))

    def _trace(self, t_ms: Floats, offsets: np.ndarray) -> None:
        """Log the pointer, with its tremor, at these times from now and offsets from `at`."""
        phase = 2 * np.pi * (self._cycles + self._tremor_hz * t_ms / 1000)
        shakes = self.person.tremor_px * (np.sin(phase) + 0.7j * np.cos(phase))
        points = np.round(self.at + offsets + shakes)
        moved = points != np.append(np.round(self.at + self._shake), points[:-1])
        rows = np.column_stack(
            [self.t_ms + t_ms, points.real, points.imag, np.full(len(t_ms), MOVE)]
        )
        self._rows.append(rows[moved])
        self._shake = shakes[-1] if len(shakes) else self._shake

    def _pass(self, lasts_ms: float) -> None:
        self.t_ms += lasts_ms
        self._cycles += self._tremor_hz * lasts_ms / 1000

    def _click(self) -> None:
        held_ms, after_ms = self._rng.lognormal(4.5, 0.2, 2)
        self._emit(DOWN)
        self.wait(self.person.tap_ms or held_ms)
        self._emit(UP)
        self.wait(after_ms)

    def _emit(self, kind: int) -> None:
        point = np.round(self.at + self._shake)
        self._rows.append(np.array([[self.t_ms, point.real, point.imag, kind]]))

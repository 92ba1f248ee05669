"""From a piece of a session to its movements, their features, and what was left out."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from wildpoint.analysis.task_join import NO_TASKS, Tasks
from wildpoint.arrays import Columns, Floats, offsets, ranges
from wildpoint.features.batch import describe
from wildpoint.features.clinical import COARSE_MS, pauses, signal_measures, time_in_target_ms
from wildpoint.features.paths import Paths
from wildpoint.features.shape import shape_features
from wildpoint.laws.fitts import index_of_difficulty_bits
from wildpoint.recordings.events import Events, Note
from wildpoint.recordings.segmentation import (
    ECHO_MS,
    KEPT,
    REASONS,
    overlaps,
    segment,
    slip_px,
)
from wildpoint.recordings.targets import boxes_at
from wildpoint.recordings.travel import PAUSE_MS

_IDLE_MS = 5 * 60_000.0  # a longer silence is time away from the pointer
_SLOT_MS = 15 * 60_000.0  # every time zone's hours begin on a multiple of this


class Cut(NamedTuple):
    """What one piece of a session holds, before the features are computed."""

    paths: Paths
    movements: Columns
    discards: Columns
    activity: Columns


class SessionNotes:
    """What a session's notes, and those of its participant's tasks, say about its events."""

    def __init__(
        self, notes: Iterable[Note], tasks: Tasks = NO_TASKS, needs_names: bool = False
    ) -> None:
        self.tasks, self._needs_names = tasks, needs_names
        ordered = sorted(notes, key=lambda note: note.start_ms)
        self.gaps_ms = [note[:2] for note in ordered if note.kind == "gap"]
        self._targets = [note for note in ordered if note.kind == "target"]
        self._target_ms = np.array([note.start_ms for note in self._targets])
        zones = [n for n in ordered if n.kind == "setup" and "utc_offset_min" in n.body]
        self._zone_changes_ms = np.array([note.start_ms for note in zones[1:]])
        self._offsets_min = np.array([note.body["utc_offset_min"] for note in zones] or [np.nan])

    def boxes(self, press_ms: Floats, release_ms: Floats) -> Floats:
        """Each press's box, or else that of the click which echoes its release."""
        noted_ms = np.append(self._target_ms, np.inf)
        first = np.searchsorted(noted_ms, press_ms)
        own = noted_ms[first] <= np.where(release_ms > press_ms, release_ms + ECHO_MS, press_ms)
        notes = self._targets[
            first.min(initial=len(noted_ms)) : np.searchsorted(
                noted_ms, release_ms.max(initial=-np.inf) + ECHO_MS, "right"
            )
        ]
        return boxes_at(np.where(own, noted_ms[first], press_ms), notes)

    def cover(self, events: Events) -> bool:
        """Whether every press has its target note yet, and its trial note if it is due one."""
        looked_up = np.isin(events.t_ms[events.presses()], self._target_ms).all()
        return bool(looked_up) and self.tasks.cover(events)

    def task_labels(self, start_ms: Floats, end_ms: Floats) -> Columns:
        in_task = self.tasks.during(start_ms, end_ms)
        names = np.where(in_task & self._needs_names, self.tasks.device_names(end_ms), "")
        return {"in_task": in_task, "device_name": names}

    def utc_offset_min(self, t_ms: Floats) -> Floats:
        zone = np.searchsorted(self._zone_changes_ms, t_ms, "right")
        return self._offsets_min[zone].astype(np.float64)


def cut_piece(session_id: int, events: Events, resumed: bool, notes: SessionNotes) -> Cut:
    t_ms = events.t_ms
    segments = segment(events, notes.gaps_ms, resumed=resumed)
    injected_before = np.append(0, np.cumsum(events.injected))

    def labels(first: np.ndarray, last: np.ndarray) -> Columns:
        return {
            "session_id": np.full(len(last), session_id),
            "end_ms": t_ms[last],
            "injected": injected_before[last + 1] > injected_before[first],
            "utc_offset_min": notes.utc_offset_min(t_ms[last]),
            **notes.task_labels(t_ms[first], t_ms[last]),
        }

    task = notes.tasks.judge(events, segments.first, segments.last)
    by_task = task["reason"] != ""
    kept = (segments.reason == KEPT) & ~by_task
    intended = task["box"][kept]
    first, last, release, _ = (column[kept] for column in segments)
    samples = ranges(first, last + 1)
    paths = Paths(t_ms[samples], events.x[samples], events.y[samples], offsets(last + 1 - first))
    movements = labels(first, last) | {
        "start_ms": t_ms[first],
        "box": np.where(np.isnan(intended), notes.boxes(t_ms[last], t_ms[release]), intended),
        "hit": task["hit"][kept],
        "click_duration_ms": np.where(release > last, t_ms[release] - t_ms[last], np.nan),
        "click_slip_px": np.where(release > last, slip_px(events, last, release), np.nan),
    }
    discards = labels(segments.first[~kept], segments.last[~kept])
    discards["reason"] = np.where(
        by_task, task["reason"], np.array([*REASONS, ""])[segments.reason]
    )[~kept]

    steps_ms = np.diff(t_ms, prepend=t_ms[:1])
    long = np.flatnonzero(steps_ms >= PAUSE_MS)
    unseen = (steps_ms[long] > _IDLE_MS) | overlaps(t_ms[long - 1], t_ms[long], notes.gaps_ms)
    steps_ms[long[unseen]] = 0
    slot = np.floor(t_ms / _SLOT_MS) * 4 + notes.tasks.during(t_ms, t_ms) * 2 + events.injected
    slots = np.flatnonzero(np.diff(slot, prepend=-np.inf))
    activity = labels(slots, slots) | {"recorded_ms": np.add.reduceat(steps_ms, slots)}
    return Cut(paths, movements, discards, activity)


def described(paths: Paths, columns: Columns) -> Columns:
    boxes, hit = columns.pop("box"), columns.pop("hit")
    target_px = boxes[:, 2:].min(axis=1)  # the paper's "min" model
    target_px[target_px <= 0] = np.nan
    id_bits = index_of_difficulty_bits(paths.distance_px(), target_px)
    columns |= {
        "mt_ms": paths.mt_ms(),
        "distance_px": paths.distance_px(),
        "target_px": target_px,
        "id_bits": id_bits,
        **describe(paths, id_bits, signal_measures, shape_features),
        **pauses(paths),
        "time_in_target_ms": time_in_target_ms(paths, boxes),
    }
    columns["time_in_target_ms"][hit == 0] = np.nan  # the corners of a round target's box miss it
    columns["missed"] = np.isnan(columns["time_in_target_ms"]) & ~np.isnan(boxes).any(axis=1)
    columns["missed"][hit == 1] = False
    columns["coarse"] = columns["sample_ms"] > COARSE_MS
    for name in ("n_pauses", "longest_pause_ms", "normalised_jerk", "tremor_power_px2"):
        columns[name][columns["coarse"]] = np.nan
    return columns

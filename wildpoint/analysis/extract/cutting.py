"""From a piece of a session to its movements, their features, and what was left out."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from wildpoint.analysis.extract.activity import with_symptoms
from wildpoint.analysis.tasks.task_join import NO_TASKS, Tasks
from wildpoint.arrays import (
    Columns,
    Floats,
    Ints,
    indices_of,
    offsets,
    ranges,
    rows_of,
    run_starts,
    steps_of,
)
from wildpoint.features.batch import describe
from wildpoint.features.measure import Measure
from wildpoint.features.paths import Paths
from wildpoint.features.registry import BUILT_IN
from wildpoint.laws.fitts import index_of_difficulty_bits
from wildpoint.recordings.events import Events, Note
from wildpoint.recordings.loggers import browser_number, is_degraded
from wildpoint.recordings.scaling import in_logical_px, scales_of
from wildpoint.recordings.segmentation import ECHO_MS, KEPT, REASONS, Spans, segment
from wildpoint.recordings.targets import boxes_at
from wildpoint.recordings.travel import PAUSE_MS

_IDLE_MS = 5 * 60_000.0  # a longer silence is time away from the pointer
_SLOT_MS = 60_000.0
_REASON_NAMES = np.array([*REASONS, ""], object)


class Cut(NamedTuple):
    """What one piece of a session holds, before the features are computed."""

    paths: Paths
    movements: Columns
    discards: Columns
    activity: Columns


class SessionNotes:
    """What a session's notes, and those of its participant's tasks, say about its events."""

    def __init__(self, notes: Iterable[Note], tasks: Tasks = NO_TASKS) -> None:
        self.tasks = tasks
        ordered = sorted(notes, key=lambda note: note.start_ms)
        self.gaps_ms = [note[:2] for note in ordered if note.kind == "gap"]
        self.gaps = Spans(self.gaps_ms)
        # These two kinds are not stored: `overlaps` makes them from another logger's notes.
        self.counted_elsewhere = Spans([note[:2] for note in ordered if note.kind == "elsewhere"])
        self._aims = {note.start_ms: note.body["box"] for note in ordered if note.kind == "aim"}
        self._targets = [note for note in ordered if note.kind == "target"]
        self._target_ms = np.array([note.start_ms for note in self._targets] + [np.inf])
        self.setups = [note for note in ordered if note.kind == "setup"]
        zones = [note for note in self.setups if "utc_offset_min" in note.body]
        self._zone_changes_ms = np.array([note.start_ms for note in zones[1:]])
        offsets_min = [note.body["utc_offset_min"] for note in zones] or [np.nan]
        self._offsets_min = np.array(offsets_min, np.float32)

    def boxes(self, press_ms: Floats, release_ms: Floats) -> Floats:
        """For presses in time order: each one's box, or else that of the click which echoes it."""
        first = self._target_ms.searchsorted(press_ms)
        noted_ms = self._target_ms[first]
        latest_ms = np.where(release_ms > press_ms, release_ms + ECHO_MS, press_ms)
        notes = []
        if len(first):
            notes = self._targets[first[0] : self._target_ms.searchsorted(latest_ms.max(), "right")]
        return boxes_at(np.where(noted_ms <= latest_ms, noted_ms, press_ms), notes)

    def with_aims(self, boxes: Floats, presses: Events) -> Floats:
        """The presses' boxes, each replaced by the exact one if a browser saw that press too."""
        for row, t_ms in enumerate(presses.t_ms.tolist() if self._aims else ()):
            if t_ms in self._aims:
                boxes[row] = np.add(self._aims[t_ms], (presses.x[row], presses.y[row], 0, 0))
        return boxes

    def cover(self, events: Events) -> bool:
        """Whether every press has its target note yet, and its trial note if it is due one."""
        press_ms = events.t_ms[events.presses()]
        looked_up = (self._target_ms[self._target_ms.searchsorted(press_ms)] == press_ms).all()
        return bool(looked_up) and self.tasks.cover(events)

    def utc_offset_min(self, t_ms: Floats) -> np.ndarray:
        return self._offsets_min[self.zone(t_ms)]

    def zone(self, t_ms: Floats) -> Ints:
        """How many times the UTC offset has been noted again by each time."""
        return self._zone_changes_ms.searchsorted(t_ms, "right")


def cut_piece(session_id: int, logged: Events, n_earlier: int, notes: SessionNotes) -> Cut:
    """Cut out the movements after the first `n_earlier` events, with lengths in logical pixels."""
    scales = scales_of(logged, notes.setups)
    events, t_ms = in_logical_px(logged, scales), logged.t_ms
    segments = segment(events, notes.gaps_ms)
    new = segments.last >= n_earlier
    new &= ~notes.counted_elsewhere.touch(t_ms[segments.first], t_ms[segments.last])
    first, last, release, reason = (column[new] for column in segments[:4])
    task = notes.tasks.judge(logged, first, last)
    by_task = task["reason"] != ""
    is_kept = (reason == KEPT) & ~by_task
    kept, left_out = indices_of(is_kept), indices_of(~is_kept)
    opening = max(n_earlier - 1, 0)
    slots, recorded_ms = _activity(events[opening:], notes)
    slots += opening
    # A row for each segment, and then one for each slot.
    labels = _labels(
        session_id, events, notes, np.concatenate((first, slots)), np.concatenate((last, slots))
    )
    activity = rows_of(labels, np.s_[len(last) :]) | {"recorded_ms": recorded_ms}
    activity["end_ms"] = t_ms[slots] // _SLOT_MS * _SLOT_MS  # the same wherever a piece is cut
    activity["elsewhere"] = notes.counted_elsewhere.touch(t_ms[slots], t_ms[slots])
    activity = with_symptoms(
        activity,
        slots,
        logged=logged,
        events=events,
        scales=scales,
        setups=notes.setups,
        segments=segments,
        n_earlier=n_earlier,
    )
    is_own = ~activity.pop("elsewhere")
    activity = rows_of(activity, is_own)
    discards = rows_of(labels, left_out)
    discards["reason"] = np.where(by_task, task["reason"], _REASON_NAMES[reason])[left_out]

    first, press, release, intended = first[kept], last[kept], release[kept], task["box"][kept]
    stop = press + 1
    samples = ranges(first, stop)
    paths = Paths(t_ms[samples], events.x[samples], events.y[samples], offsets(stop - first))
    press_ms, release_ms, released = t_ms[press], t_ms[release], release > press
    boxes = np.where(np.isnan(intended), notes.boxes(press_ms, release_ms), intended)
    boxes = notes.with_aims(boxes, logged[press]) / scales[press, None]
    boxes[:, 0] += events.x[press] - logged.x[press] / scales[press]
    boxes[:, 1] += events.y[press] - logged.y[press] / scales[press]
    movements: Columns = rows_of(labels, kept) | {
        "start_ms": t_ms[first],
        "display_scale": scales[press],
        "swing_px": segments.swing_px[new][kept],
        "browser": np.full(len(press), browser_number(notes.setups), np.int8),
        "coarse": is_degraded(notes.setups, paths.t_ms, paths.x, paths.y, paths.first),
        "box": boxes,
        "hit": task["hit"][kept],
        "click_duration_ms": np.where(released, release_ms - press_ms, np.nan),
        "click_slip_px": np.where(released, segments.slip_px[new][kept], np.nan),
    }
    return Cut(paths, movements, discards, activity)


def _labels(
    session_id: int, events: Events, notes: SessionNotes, first: Ints, last: Ints
) -> Columns:
    end_ms, injected = events.t_ms[last], indices_of(events.injected)
    return {
        "session_id": np.full(len(last), session_id, np.int32),
        "end_ms": end_ms,
        "injected": injected.searchsorted(last, "right") > injected.searchsorted(first),
        "utc_offset_min": notes.utc_offset_min(end_ms),
        "in_task": notes.tasks.during(events.t_ms[first], end_ms),
    }


def _activity(events: Events, notes: SessionNotes) -> tuple[Ints, Floats]:
    """The first event of each slot of time with the same labels, and the time recorded in it."""
    t_ms = events.t_ms
    steps_ms = steps_of(t_ms)
    if len(long := indices_of(steps_ms >= PAUSE_MS)):
        unseen = (steps_ms[long] > _IDLE_MS) | notes.gaps.touch(t_ms[long - 1], t_ms[long])
        steps_ms[long[unseen]] = 0
    slots = indices_of(
        run_starts(np.floor(t_ms / _SLOT_MS))
        | run_starts(notes.tasks.during(t_ms, t_ms))
        | run_starts(events.injected)
        | run_starts(notes.zone(t_ms))
        | run_starts(notes.counted_elsewhere.touch(t_ms, t_ms))
    )
    return slots, np.add.reduceat(steps_ms, slots)


def described(paths: Paths, columns: Columns, own: Sequence[Measure] = ()) -> Columns:
    """Return a cut's `columns` with the built-in measures and the user's `own`."""
    boxes = columns["box"]
    target_px = np.minimum(boxes[:, 2], boxes[:, 3])  # the paper's "min" model
    target_px[target_px <= 0.0] = np.nan
    distance_px = paths.distance_px()
    id_bits = index_of_difficulty_bits(distance_px, target_px)
    sizes = {"distance_px": distance_px, "target_px": target_px, "id_bits": id_bits}
    columns = describe(paths, columns | sizes | {"mt_ms": paths.mt_ms()}, (*BUILT_IN, *own))
    del columns["box"], columns["hit"], columns["swing_px"]
    # Seven digits are more than whole pixels can tell, and they halve the cache and the memory.
    computed = ["click_slip_px", *(one.name for one in BUILT_IN if one.function)]
    return columns | {
        name: columns[name].astype(np.float32) for name in computed if columns[name].dtype == float
    }

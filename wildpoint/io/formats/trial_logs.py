"""Turning trials that were each logged on their own clock into the events of one session."""

import json
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wildpoint.arrays import Floats
from wildpoint.io.formats.clocks import JITTER_MS, remark_on_jitter
from wildpoint.io.tables.sources import InputFile
from wildpoint.recordings.events import Note
from wildpoint.recordings.store.upkeep import gap_note
from wildpoint.recordings.task_notes import Trial, as_note, from_note

_BETWEEN_SEQUENCES_MS = 2000.0  # stands for a break whose length was not logged
_SAME_TARGET_PX = 1.5


class LoggedTrial(NamedTuple):
    line: int
    participant: str
    session: str
    condition: str
    sequence: int
    amplitude_px: float
    width_px: float
    origin: complex  # the centre of the target before
    target: complex
    samples: Floats  # rows of t_ms since the click before, x and y; the last is the click
    hit: bool
    practice: bool = False
    carries: bool = True  # whether the tool adds the previous overshoot to the amplitude
    in_order: bool = True


def trial_table(source: InputFile, trials: Sequence[LoggedTrial]) -> pd.DataFrame:
    """The trials as events, with the notes that `throughput` reads."""
    sessions: dict[tuple[str, str], list[LoggedTrial]] = {}
    n_mended = 0
    for trial in trials:
        t_ms = trial.samples[:, 0]
        # The click's time is the trial's result, so the others yield to it.
        mended = np.maximum(np.minimum.accumulate(t_ms[::-1])[::-1], 0)
        if mended[-1] == 0 or trial.origin == trial.target:
            source.skipped["trials with no duration or no distance"] += 1
            continue
        in_order = bool(np.abs(mended - t_ms).max() <= JITTER_MS)
        n_mended += in_order * int((mended != t_ms).sum())
        source.skipped["paths whose times run backwards (their clicks count)"] += not in_order
        samples = np.column_stack([mended, trial.samples[:, 1:]])
        key = trial.participant, trial.session
        sessions.setdefault(key, []).append(trial._replace(samples=samples, in_order=in_order))
    remark_on_jitter(source, n_mended)
    if not sessions:
        source.fail("holds no trials that were finished. Check that it was saved whole.")

    pieces = [
        (owner, *piece)
        for owner, own in enumerate(sessions.values())
        for piece in _pieces(source, own)
    ]
    owners, lines, parts, notes = zip(*pieces, strict=True)
    sizes = [len(part) for part in parts]
    owner, ends = np.repeat(owners, sizes), np.cumsum(sizes) - 1
    t_ms, x, y = np.concatenate(parts).T
    event, note = np.full(len(t_ms), "move", object), np.full(len(t_ms), "", object)
    event[ends], note[ends] = "click", [json.dumps([n._asdict() for n in own]) for own in notes]
    participant, session = np.array(list(sessions), object)[owner].T
    labels = {"participant": participant, "session": session, "context": "task"}
    columns = {"t_ms": t_ms, "event": event, "x": x, "y": y, "notes": note}
    return pd.DataFrame({**labels, **columns}, np.repeat(lines, sizes))


def _pieces(source: InputFile, trials: list[LoggedTrial]) -> list[tuple[int, Floats, list[Note]]]:
    """Samples that end in a click, each with its line and notes, on one clock."""
    # Two files can have the same labels. Their sequences must not be pooled.
    run = f"{trials[0].session} #{zlib.crc32(trials[0].samples.tobytes()):08x}"
    pieces, now_ms, step = [], 0.0, -1
    for before, trial in zip([None, *trials], trials, strict=False):
        samples, notes = trial.samples, []
        continues = before is not None and before.sequence == trial.sequence
        step += not continues
        labels = {"run": run, "step": step}
        if before and continues and trial.carries and _is_linked(before, trial):
            start = before.samples[-1, 1:]
        else:
            # The click that started the trial's clock is not among its samples.
            start, pause_ms = samples[0, 1:], 1.0 if continues else _BETWEEN_SEQUENCES_MS
            if before and not continues:
                notes.append(gap_note(now_ms + 1, now_ms + pause_ms - 1, "between_sequences"))
            now_ms += pause_ms if before else 0
            opening = np.array([[now_ms, *start]])
            notes.append(_note(source, trial, now_ms, opening[0], labels, opens=True))
            pieces.append((trial.line, opening, notes))
        if len(samples) > 1 and np.array_equal(samples[0], [0, *start]):
            samples = samples[1:]  # that click again, not a move
        samples = samples + np.array([now_ms, 0, 0])
        notes, end_ms = [_note(source, trial, now_ms, samples[-1], labels)], float(samples[-1, 0])
        if not trial.in_order:
            notes.append(gap_note(now_ms + 0.5, end_ms - 0.5, "disordered"))
        pieces.append((trial.line, samples, notes))
        now_ms = end_ms
    return pieces


def _is_linked(before: LoggedTrial, trial: LoggedTrial) -> bool:
    return abs(before.target - trial.origin) <= _SAME_TARGET_PX


def _note(
    source: InputFile,
    trial: LoggedTrial,
    start_ms: float,
    click: Floats,
    labels: dict[str, Any],
    *,
    opens: bool = False,
) -> Note:
    end_ms, click_x, click_y = click.tolist()
    centre = trial.origin if opens else trial.target
    note = as_note(
        Trial(
            start_ms=start_ms,
            end_ms=end_ms,
            task="pointing",
            device="",
            condition=trial.condition,
            practice=trial.practice,
            outcome="first_click" if opens else "hit" if trial.hit else "miss",
            x=centre.real,
            y=centre.imag,
            amplitude_px=trial.amplitude_px,
            width_px=trial.width_px,
            click_x=click_x,
            click_y=click_y,
            **labels,
        )
    )
    try:
        from_note(note)
    except ValueError as error:
        source.fail(f"this trial is impossible: {error}. Use the original file.", trial.line)
    return note

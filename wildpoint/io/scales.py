"""The display scale of an imported log, kept in a `setup` note at its session's first event."""

import re

from wildpoint.errors import WildpointError
from wildpoint.recordings.events import Note
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.store.upkeep import delete_scale_notes
from wildpoint.recordings.validation import MAX_SCALE, MIN_SCALE, is_scale


def parse_scale(given: float | str) -> float:
    """A scale as a factor, from 1.5, "1.5", "1,5" or "150%"."""
    found = re.fullmatch(r"\s*(\d+(?:[.,]\d+)?)\s*(%|x|)\s*", str(given), re.ASCII)
    number = float(found[1].replace(",", ".")) if found else 0.0
    scale = number / 100 if found and found[2] == "%" else number
    if is_scale(scale):
        return scale
    if is_scale(scale / 100):
        raise WildpointError(
            f"The scale {given!r} would be {scale:g} times the usual size. For a percentage, "
            f"write --scale {scale:g}% or --scale {scale / 100:g}."
        )
    raise WildpointError(
        f"{given!r} is no display scale. Give one from {MIN_SCALE:g} to {MAX_SCALE:g}, as in "
        "--scale 1.5 or --scale 150%."
    )


def scale_note(t_ms: float, scale: float) -> Note:
    return Note(t_ms, t_ms, "setup", {"scale": scale})


def is_scale_note(note: Note) -> bool:
    return note.kind == "setup" and note.body.keys() == {"scale"}


def states_scale(note: Note) -> bool:
    return note.kind == "setup" and bool(note.body.get("monitors") or "scale" in note.body)


def set_scale(store: Store, session_id: int, scale: float) -> bool:
    """Give a stored session this scale, unless it names its monitors. Says whether it changed."""
    stating = list(filter(states_scale, store.notes(session_id, "setup")))
    if any(note.body.get("monitors") for note in stating):
        return False
    if stating and stating[-1].body["scale"] == scale:
        return False
    delete_scale_notes(store, session_id)
    # A note that says more than the scale stays, and the new one follows it.
    at_ms = max((note.start_ms for note in stating), default=store.span(session_id)[1])
    store.add_notes(session_id, [scale_note(at_ms, scale)])
    return True

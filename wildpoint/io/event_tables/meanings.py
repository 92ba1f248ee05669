"""What each row of a log means: its event under our name, and the rows to leave out.

Every reader's rows pass through `with_our_events`, so --event works alike in all of them.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NoReturn

import numpy as np

from wildpoint.arrays import latest_true
from wildpoint.io.options import MEANINGS, SKIP, Options
from wildpoint.io.refusals import paired_flags
from wildpoint.io.tables.arrow import coded
from wildpoint.io.tables.cells import Codes, Table, recoded
from wildpoint.io.tables.headers import key_of
from wildpoint.io.tables.sources import InputFile
from wildpoint.io.tables.times import holds_dates
from wildpoint.recordings.events import KINDS, SCROLL

_SKIPPED, _UNKNOWN, _ORDINARY = MEANINGS.index(SKIP), len(MEANINGS), len(MEANINGS) + 1
_MOST_NAMED = 30
_DATED_FROM = 1e9  # in any unit
# What browsers and common logging libraries call them, after "mouse" or "pointer".
_SYNONYMS = {
    **dict.fromkeys(("moved", "motion", "drag", "dragged"), "move"),
    **dict.fromkeys(("press", "pressed"), "down"),
    **dict.fromkeys(("release", "released"), "up"),
    **dict.fromkeys(("wheel", "scrolled", "scrool"), "scroll"),  # DFL's logger spells it so
    "clicked": "click",
}
# Browser events that say nothing of the pointer, or that repeat a move or a press.
_BROWSER_EVENTS = """
    over out enter leave cancel dblclick auxclick contextmenu gotpointercapture lostpointercapture
    load unload beforeunload domcontentloaded readystatechange pageshow pagehide visibilitychange
    focus blur focusin focusout resize orientationchange fullscreenchange scrollend
    hashchange popstate online offline error abort message storage
    keydown keyup keypress input beforeinput change submit reset invalid toggle
    select selectstart selectionchange copy cut paste
    dragstart dragend dragenter dragleave dragover drop
    touchstart touchmove touchend touchcancel
"""


def meanings(table: Table, options: Options) -> Codes:
    """Each row's event as an index into `KINDS`. Higher values are not pointer events."""
    codes, texts = table.labels("event")
    given = {theirs.strip().lower(): ours for theirs, ours in options.events.items()}

    def meaning(text: str) -> int:
        name = key_of(text).replace("_", "").removeprefix("mouse").removeprefix("pointer")
        name = given.get(text.lower()) or _SYNONYMS.get(name, name)
        if name in KINDS or text.lower() in given:
            return MEANINGS.index(name)
        return _ORDINARY if name in _BROWSER_EVENTS.split() else _UNKNOWN

    return recoded(codes, [meaning(text) for text in texts])


def with_our_events(parts: Iterable[Table], source: InputFile, options: Options) -> Iterator[Table]:
    """The rows that are pointer events with a position, under our names for events."""
    tables = (_pointer_rows(table, source, options) for table in parts)
    for table, kind in tables:
        if (kind == _UNKNOWN).any():
            _refuse_unknown(chain([(table, kind)], tables))
        if len(table):
            yield table.with_columns(event=coded(kind, KINDS))


def with_positions(table: Table, source: InputFile) -> Table:
    """Return the table without the rows that have no position, which count as skipped."""
    x, y = table.numbers("x"), table.numbers("y")
    placed = ~(np.isnan(x) | np.isnan(y))
    at_origin = (x == 0) & (y == 0)
    if at_origin.any() and "injected" not in table and not holds_dates(table, "t_ms"):
        times = table.numbers("t_ms")
        zeros = at_origin & (times == 0)
        if zeros.any() and times.max() > _DATED_FROM and table.session_order()[1].sum() == 1:
            placed &= ~zeros  # in a dated session, a row of zeros is only a marker
    source.skip("rows with no position", ~placed)
    return table.with_columns(x=x, y=y).only(placed)


def _pointer_rows(table: Table, source: InputFile, options: Options) -> tuple[Table, Codes]:
    kind = meanings(table, options)
    source.skip("events that --event skips", kind == _SKIPPED)
    source.skip("browser events other than moves, presses and scrolls", kind == _ORDINARY)
    table = table.with_columns(kind=kind).only((kind != _SKIPPED) & (kind != _ORDINARY))
    if len(table) and (kind == SCROLL).any() and "injected" not in table:  # not in our own exports
        table = _with_scrolls_placed(table, source)
    table = with_positions(table, source) if len(table) else table
    return table, table.codes("kind")


def _with_scrolls_placed(table: Table, source: InputFile) -> Table:
    """Move scrolls that were logged at 0, 0 or nowhere to where the pointer last was."""
    x, y = table.numbers("x"), table.numbers("y")
    nowhere = np.isnan(x) | np.isnan(y)
    unplaced = (table.codes("kind") == SCROLL) & (nowhere | ((x == 0) & (y == 0)))
    if not unplaced.any():
        return table
    order, first = table.session_order()
    placed = ~(unplaced | nowhere)[order]
    before = np.empty_like(order)
    before[order] = order[latest_true(placed | first)]
    too_early = unplaced & (unplaced | nowhere)[before]
    source.skip("scrolls before any position", too_early)
    x, y = (np.where(unplaced, values[before], values) for values in (x, y))
    return table.with_columns(x=x, y=y).only(~too_early)


def _refuse_unknown(parts: Iterable[tuple[Table, Codes]]) -> NoReturn:
    """Name all of a file's unknown events, so that one more try is enough."""
    counts, first = Counter[str](), None
    for table, kind in parts:
        if len(unknown := table.only(kind == _UNKNOWN, ["event"])):
            counts.update(unknown.strings("event"))
            first = first or unknown
    named = {text[:40]: n for text, n in counts.most_common(_MOST_NAMED)}
    listed = ", ".join(f"{text!r} ({n:,})" for text, n in named.items())
    more = f" and {len(counts) - len(named):,} more" if len(counts) > len(named) else ""
    assert first is not None
    first.fail(
        0,
        f"unknown events begin here: {listed}{more}. Say with --event whether each is a "
        f"{', '.join(KINDS)} or one to skip.",
        paired_flags("--event", {text: SKIP for text in named if text.isprintable()}),
    )

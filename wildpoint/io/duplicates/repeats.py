"""Adding a file's sessions to those in the store, so that no event is stored twice."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import filterfalse, islice

from wildpoint.io.duplicates.holdings import SessionIndex, unnumbered
from wildpoint.io.duplicates.timeline import BEYOND_CHANCE, Extent, Timeline
from wildpoint.io.event_tables.column_notes import all_notes
from wildpoint.io.new_sessions import store_sessions
from wildpoint.io.scales import is_scale_note, set_scale
from wildpoint.io.streams import LoggedSession, PieceSource, after, shared_start, stored_events
from wildpoint.io.tables.sources import InputFile
from wildpoint.recordings.events import Events, Note, Session
from wildpoint.recordings.store import queries
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.store.upkeep import unforgotten

_FEWEST_TO_RECOGNISE = 3  # undated sessions of fewer events can be alike by chance
_BATCH_NOTES = 1 << 12
_RELABEL = "To change its device or context, import it into a new database."


class Importer:
    """Adds files to one store, keeping its indexes of the store from one file to the next."""

    def __init__(self, store: Store) -> None:
        self.store, self._version = store, -1
        self._holdings: dict[str, SessionIndex] = {}
        self._by_span: dict[Extent, list[tuple[int, str]]] = defaultdict(list)
        self._last_indexed = 0
        self._unindexed: list[_Addition] = []

    def holdings(self, participant: str) -> SessionIndex:
        """Return the index of a participant's sessions, as they were before the current file."""
        self._refresh()
        if participant not in self._holdings:
            self._holdings[participant] = SessionIndex(self.store, participant)
        return self._holdings[participant]

    def add(self, streams: Iterable[LoggedSession], source: InputFile) -> int:
        """Store what is new in one file's sessions, all or nothing, and count the new events."""
        people: dict[str, _Addition] = {}

        def wholly_new() -> Iterator[LoggedSession]:
            for new in streams:
                who = new.session.participant
                if who not in people:
                    people[who] = _Addition(self.store, self.holdings(who), source)
                if not people[who].merge(new):
                    name = people[who].holdings.free_name(new.session)
                    yield new if name is new.session else new._replace(session=name)

        with self.store.transaction():
            for at, session in store_sessions(self.store, wholly_new()).items():
                people[session.participant].written[at] = session
        self._unindexed += people.values()
        if renamed := [pair for person in people.values() for pair in person.renamed]:
            source.remarks.append(
                f"{len(renamed):,} sessions repeat stored ones under another label and count once, "
                f"such as {renamed[0][0]!r}, which is stored as {renamed[0][1]!r}"
            )
        return sum(person.n_new for person in people.values())

    def other_owner(self, new: LoggedSession) -> str | None:
        """Return another participant who already has exactly these events, if there is one.

        Short sessions are not checked, nor those that their own participant has too.
        """
        self._refresh()
        for at, who, _ in queries.session_ends(self.store, self._last_indexed):
            self._by_span[self.store.span(at)].append((at, who))
            self._last_indexed = at
        if new.n_events < BEYOND_CHANCE:
            return None
        owners = [
            who
            for at, who in self._by_span.get((new.n_events, new.first_ms, new.last_ms), [])
            if shared_start(stored_events(self.store, at)(), new.events())
        ]
        return owners[0] if owners and new.session.participant not in owners else None

    def _refresh(self) -> None:
        """Bring the indexes up to date with other processes' writes and with earlier files."""
        version = queries.data_version(self.store)
        if version != self._version:  # another process has written
            self._version, self._last_indexed = version, 0
            self._holdings.clear()
            self._by_span.clear()
        # A file is indexed only after its end, since within one file look-alikes are real.
        while self._unindexed:
            person = self._unindexed.pop()
            person.holdings.learn(person.written)
            for at, session in person.written.items():
                if at <= self._last_indexed:  # it has grown
                    self._by_span[person.holdings.spans[at]].append((at, session.participant))


class _Addition:
    """One participant's sessions in one file, which may repeat or extend their stored ones."""

    def __init__(self, store: Store, holdings: SessionIndex, source: InputFile) -> None:
        self._store, self.holdings, self._source = store, holdings, source
        self._matched: set[int] = set()
        self.written: dict[int, Session] = {}
        self.renamed: list[tuple[str, str]] = []
        self.n_new = 0

    def merge(self, new: LoggedSession) -> bool:
        """Merge a session into the stored ones that it repeats. False if it is wholly new."""
        if self.holdings.sessions and self._merge(new):
            return True
        self.n_new += new.n_events
        return False

    def _merge(self, new: LoggedSession) -> bool:
        session, clash = new.session, False
        for at, is_namesake in self._candidates(new):
            if self._continue(at, new, is_namesake):
                return True
            clash |= session.has_calendar and is_namesake
        if holders := self._holders(new, new.events):
            self._merge_notes(holders, new)
            return True
        if clash:
            self._source.fail(
                f"session {session.label!r} of {session.participant!r} is already stored with "
                "other events in the same period, which would count twice. Import it into a new "
                "database, or give it another participant label."
            )
        return False

    def _candidates(self, new: LoggedSession) -> list[tuple[int, bool]]:
        """List the sessions that `new` may repeat, and whether each has its name, those first."""
        session, stored = new.session, self.holdings.sessions
        if session.has_calendar:
            spans = self.holdings.during(new.first_ms, new.last_ms)
            alike = [
                at
                for at, (_, first_ms, last_ms) in spans.items()
                if first_ms == new.first_ms or (first_ms < new.last_ms and new.first_ms < last_ms)
            ]
            twins = [at for at in alike if spans[at][1] == new.first_ms]
            twins = [at for at in twins if _setting(stored[at]) == _setting(session)]
        else:
            alike = self.holdings.opening_like(new)
            twins = [at for at in alike if at not in self._matched]
        namesakes = [at for at in alike if unnumbered(stored[at]) == unnumbered(session)]
        namesakes.sort(key=lambda at: at in self._matched)
        twins.sort(key=lambda at: _setting(stored[at]) != _setting(session))
        return [(at, at in namesakes) for at in dict.fromkeys(namesakes + twins)]

    def _continue(self, at: int, new: LoggedSession, is_namesake: bool) -> bool:
        """Say whether a stored session starts as `new` does, and if so add the rest to it."""
        # Either copy may have had a period forgotten since the other was made.
        gaps = self._store.notes(at, "gap") + [note for note in new.notes if note.kind == "gap"]

        def kept(events: PieceSource) -> Iterator[Events]:
            return (unforgotten(piece, gaps) if gaps else piece for piece in events())

        old = self.holdings.sessions[at]
        found = shared_start(kept(stored_events(self._store, at)), kept(new.events))
        if found is None:
            return False
        n_shared, has_more = found
        if not is_namesake:
            if not old.has_calendar and n_shared < _FEWEST_TO_RECOGNISE:
                return False
            if _setting(old) != _setting(new.session):
                self._refuse(n_shared, old, _RELABEL)
            self.renamed.append((new.session.label, old.label))
        self._matched.add(at)

        def rest() -> Iterator[Events]:
            return after(n_shared, kept(new.events))

        holders = self._holders(new, rest) if has_more else []
        if has_more and not holders:
            self.written[at] = old
            for piece in rest():
                self._store.append(at, piece)
                self.n_new += len(piece)
        self._merge_notes(list(dict.fromkeys([at, *holders])), new)
        return True

    def _holders(self, new: LoggedSession, events: PieceSource) -> list[int]:
        """Return the stored sessions that hold all of `events`, or none. A partial repeat fails."""
        stored, dated = self.holdings.sessions, new.session.has_calendar
        if dated:
            spans = self.holdings.during(new.first_ms, new.last_ms)
        else:
            spans = self.holdings.overlapping(new.first_ms, events)
        timeline = Timeline(self._store, spans)
        repeats = timeline.count_repeats(events, dated=dated)
        alike = [at for at in repeats if _setting(stored[at]) == _setting(new.session)]
        if repeats and not timeline.hold_all(alike, events):
            at = next((at for at in repeats if at not in alike), next(iter(repeats)))
            cut = "Delete those rows, or import one joined log into a new database."
            self._refuse(repeats[at], stored[at], cut if at in alike else _RELABEL)
        return alike

    def _refuse(self, n_events: int, other: Session, fix: str) -> None:
        self._source.fail(
            f"{n_events:,} events of {other.participant!r} are already stored in session "
            f"{other.label!r} (device {other.device!r}, {other.context}), and would count twice. "
            f"{fix}"
        )

    def _merge_notes(self, holders: list[int], new: LoggedSession) -> None:
        """Give each note that none of these sessions had to the one in whose time it falls."""
        starts_ms = [self.holdings.spans[at][1] for at in holders[1:]]
        for note in filter(is_scale_note, new.notes):
            for at in holders:
                if set_scale(self._store, at, note.body["scale"]):
                    self._source.remark(f"its stored events now have scale {note.body['scale']:g}")
        notes = filterfalse(is_scale_note, all_notes(new))
        while batch := list(islice(notes, _BATCH_NOTES)):
            times_ms = [note.start_ms for note in batch]
            kinds = {note.kind for note in batch}
            known, added = defaultdict(list), defaultdict[int, list[Note]](list)
            rows = queries.note_rows(self._store, holders, kinds, min(times_ms), max(times_ms))
            for note in queries.parse_note_rows(rows):
                known[note.start_ms].append(note)
            for note in batch:
                if note not in known[note.start_ms]:
                    added[holders[bisect_right(starts_ms, note.start_ms)]].append(note)
            for at, own in added.items():
                self._store.add_notes(at, own)


def _setting(session: Session) -> Session:
    """Return a session's participant, device, context and calendar, without its label."""
    return session._replace(label="")

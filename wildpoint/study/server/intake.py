"""Taking one parcel into a study's database, by the same rules as a request to the server."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple

from wildpoint.recordings.store.database import Store
from wildpoint.study import protocol
from wildpoint.study.parcels import Parcel, period_covered, unseal
from wildpoint.study.pieces import Piece, outside_holes
from wildpoint.study.protocol import UNLIMITED_MS, Cursor, Refusal
from wildpoint.study.server import enrolment, erasing, receiving
from wildpoint.study.server.enrolment import Member

# `taken` is 0 while a parcel waits for the one that it follows. `last_hole` is the newest row of
# study_holes when it was last offered, and `erased` says that it held data from a hole then.
_TABLE = """CREATE TABLE IF NOT EXISTS study_parcels (
    invitation INTEGER NOT NULL REFERENCES study_invitations,
    id TEXT NOT NULL,
    made_ms REAL NOT NULL,
    number INTEGER NOT NULL,
    from_ms REAL,
    to_ms REAL,
    follows TEXT,
    follows_from_ms REAL,
    follows_to_ms REAL,
    last_hole INTEGER NOT NULL,
    erased INTEGER NOT NULL,
    taken INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (invitation, id)
)"""
_INDEX = "CREATE INDEX IF NOT EXISTS parcels_by_time ON study_parcels (invitation, taken, made_ms)"


class Receipt(NamedTuple):
    """What became of a parcel."""

    id: str
    # "taken", "repeat", "waiting" for an earlier parcel, or "deleted" with all the person's data
    outcome: str
    n_events: int = 0


def add_parcel_table(store: Store) -> None:
    store.query(_TABLE)
    store.query(_INDEX)


def take_parcel(store: Store, sealed: bytes, private_keys: Sequence[str]) -> Receipt:
    """Take a parcel's bytes into a study's store. It is safe to repeat, in any order.

    The consent and the erasures take effect at once. The data is stored whole, or else the parcel
    is "waiting" and must be offered again after the one that it follows. Raises WildpointError
    for a parcel that is refused.
    """
    parcel = unseal(sealed, private_keys)
    add_parcel_table(store)
    with protocol.refusing_malformed():
        # Two transactions, so that an erasure holds even if the data beside it is refused.
        member = erasing.transact(store, lambda: _heed(store, parcel))
        if member.deleted_ms:
            return Receipt(parcel.id, "deleted")
        return erasing.transact(store, lambda: _take_data(store, member, parcel))


def _heed(store: Store, parcel: Parcel) -> Member:
    """Record a parcel's consent, erasures and departure, and return its sender."""
    member, now_ms = _sender(store, parcel), protocol.now_ms()
    if member.deleted_ms:
        return member
    if parcel.deleted_ms:
        erasing.withdraw(store, member, min(parcel.deleted_ms, now_ms), delete=True)
    else:
        holes = parcel.holes
        erasing.erase_holes(store, member.code, member.computer, holes, protocol.MAX_KEPT_HOLES)
    if parcel.left_ms:
        erasing.withdraw(store, member, min(parcel.left_ms, now_ms), delete=False)
    return _invited(store, parcel)


def _invited(store: Store, parcel: Parcel) -> Member:
    member = enrolment.find(store, parcel.secret, is_token=False)
    if member is None:
        raise Refusal(401, "It comes from no invitation of this study.")
    return member


def _sender(store: Store, parcel: Parcel) -> Member:
    """Return the member who sent a parcel, recording their consent if it is new."""
    member, consent = _invited(store, parcel), parcel.consent
    if member.token_hash not in (None, enrolment.hashed(protocol.hex_id(consent["token"]))):
        raise Refusal(
            403,
            f"A second computer has used an invitation of {member.code}. If it is theirs, send a "
            "new invitation for it: nothing is lost.",
        )
    from_ms = protocol.moment(consent["from_ms"])
    is_known = store.query(
        "SELECT 1 FROM study_consents WHERE invitation = ? AND version = ? AND from_ms = ?",
        *(member.id, protocol.of_type(consent["consent_version"], str), from_ms),
    )
    if is_known or (member.token_hash and (member.revoked_ms or member.deleted_ms)):
        return member
    _check_not_revoked(member)
    protocol.moment(consent["agreed_ms"])  # which a request to a server may leave out
    try:  # a parcel from before a departure can arrive after it
        enrolment.admit(store, member._replace(left_ms=None), consent)
    except Refusal as refusal:
        if refusal.status != HTTPStatus.GONE:
            raise
        # The person has since had all their data deleted, from another computer.
        return member._replace(deleted_ms=protocol.now_ms())
    return _invited(store, parcel)


def _check_not_revoked(member: Member) -> None:
    if member.revoked_ms:
        raise Refusal(403, f"It comes from a revoked invitation of {member.code}.")


def _take_data(store: Store, member: Member, parcel: Parcel) -> Receipt:
    member = member._replace(from_ms=parcel.consent["from_ms"])
    if _is_taken(store, member, parcel.id):
        return Receipt(parcel.id, "repeat")
    if parcel.pieces:
        _check_not_revoked(member)
    for piece in parcel.pieces:
        receiving.check_allowed(member, piece, UNLIMITED_MS)
    _note_arrival(store, member, parcel)
    pieces = _pieces_to_store(store, member, parcel)
    if pieces is None:
        return Receipt(parcel.id, "waiting")
    counts = receiving.receive(store, member, pieces)
    store.query(
        "UPDATE study_parcels SET taken = 1 WHERE invitation = ? AND id = ?", member.id, parcel.id
    )
    return Receipt(parcel.id, "taken", counts["n_events"])


def _is_taken(store: Store, member: Member, parcel_id: str) -> bool:
    select = "SELECT 1 FROM study_parcels WHERE invitation = ? AND id = ? AND taken"
    return bool(store.query(select, member.id, parcel_id))


def _note_arrival(store: Store, member: Member, parcel: Parcel) -> None:
    def holds_erased(piece: Piece) -> bool:
        kept = outside_holes(piece, receiving.holes_in(store, member, piece))
        return len(kept.events) < len(piece.events) or kept.notes != piece.notes

    store.query(
        "INSERT OR REPLACE INTO study_parcels VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
        *(member.id, parcel.id, parcel.made_ms, parcel.number),
        *(period_covered(parcel.pieces) or (None, None)),
        *(parcel.follows, *(parcel.follows_period or (None, None))),
        *(erasing.newest_hole(store), any(map(holds_erased, parcel.pieces))),
    )
    store.query(
        "UPDATE study_invitations SET contact_ms = min(?2, (SELECT max(made_ms) FROM study_parcels "
        "WHERE invitation = ?1)) WHERE id = ?1",
        *(member.id, protocol.now_ms()),
    )


def _pieces_to_store(store: Store, member: Member, parcel: Parcel) -> list[Piece] | None:
    """Return the parcel's pieces without what is stored already, or None if it must wait."""
    is_replaced = store.query(  # the sender has since gone back, and sent its data anew
        "SELECT 1 FROM study_parcels WHERE invitation = ? AND taken = 1 AND made_ms > ? LIMIT 1",
        *(member.id, parcel.made_ms),
    )
    if parcel.follows and not (is_replaced or _is_taken(store, member, parcel.follows)):
        return None
    ends_ms = enrolment.terms_of(store).ends_ms or UNLIMITED_MS
    cursors = receiving.cursors(store, member, [piece.uid for piece in parcel.pieces])
    pieces = []
    for piece in parcel.pieces:
        rest = _after(_until(piece, ends_ms), cursors.get(piece.uid, Cursor()))
        if rest is None:
            return None
        cursors[piece.uid] = rest.cursor()
        pieces.append(rest)
    return pieces


def _until(piece: Piece, ends_ms: float) -> Piece:
    """Cut a piece at the study's end, which its sender may not have heard of."""
    if not piece.session.has_calendar:
        return piece
    notes = [note for note in piece.notes if receiving.counts_from_ms(note) <= ends_ms]
    return piece._replace(events=piece.events[piece.events.t_ms <= ends_ms], notes=notes)


def _after(piece: Piece, stored: Cursor) -> Piece | None:
    """Return the part of a piece beyond the stored cursor, or None if events before it are lacking.

    Notes need no cutting, since repeats of them are skipped when they are stored.
    """
    t_ms = piece.events.t_ms
    n_sent = piece.after.n_at_last if piece.after.last_ms == stored.last_ms else 0
    # An erasure sets the count to 0, and then no event at that time is wanted.
    if len(t_ms) and (piece.after.last_ms > stored.last_ms or n_sent > stored.n_at_last > 0):
        return None
    n_earlier, n_at_last = int((t_ms < stored.last_ms).sum()), int((t_ms == stored.last_ms).sum())
    n_repeated = n_earlier + min(max(stored.n_at_last - n_sent, 0), n_at_last)
    return piece._replace(events=piece.events[n_repeated:], after=stored)

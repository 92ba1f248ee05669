"""Sending to a study in parcels. A drop gives no answers, so a log keeps what was sent.

A parcel is logged only once it is in the drop. After a kill in between, the next parcel repeats
its data, and the researcher's side skips what it has already.
"""

import hashlib
import json
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from wildpoint.study import drops, invitation, protocol
from wildpoint.study.client.joining import consent_message
from wildpoint.study.client.ledger import LEFT, Ledger, Link
from wildpoint.study.client.transport import Reply, count_sent
from wildpoint.study.https import Https
from wildpoint.study.parcels import PARCEL_SUFFIX, Parcel, Period, period_covered, seal
from wildpoint.study.pieces import Piece
from wildpoint.study.private import write_private
from wildpoint.study.protocol import DAY_MS, Cursor, Hole, Refusal


class _Sent(NamedTuple):
    """One parcel of the chain, with the cursors that its sessions had afterwards."""

    id: str
    period: Period
    cursors: dict[str, Cursor]


@dataclass
class _Log:
    """What one link has sent."""

    from_ms: float  # the start of the consent, for which the cursors hold
    chain: list[_Sent] = field(default_factory=list)
    holes: list[Hole] = field(default_factory=list)
    deleted_ms: float | None = None
    made_ms: float = 0.0  # of the last parcel
    told: str = ""  # a digest of the consent, erasures and departure in the last parcel

    def cursors(self) -> dict[str, Cursor]:
        return {uid: cursor for sent in self.chain for uid, cursor in sent.cursors.items()}

    def add_holes(self, holes: list[Hole]) -> None:
        """Note erasures, and go back to before the first parcel that they touch.

        The researcher's side removes such parcels, perhaps before it could take them in. So what
        remains of their data is sent again, with all the notes of their sessions.
        """
        known = set(self.holes)
        new = [hole for hole in dict.fromkeys(holes) if hole not in known]
        self.holes += new
        for at, (_, (from_ms, to_ms), _) in enumerate(self.chain):
            if any(hole.from_ms <= to_ms and from_ms <= hole.to_ms for hole in new):
                touched = {uid for sent in self.chain[at:] for uid in sent.cursors}
                del self.chain[at:]
                for sent in self.chain:
                    for uid in touched & sent.cursors.keys():
                        sent.cursors[uid] = sent.cursors[uid]._replace(note_id=0, note_digest="")
                return


def _log_path(ledger: Ledger, link: Link) -> Path:
    name = hashlib.sha256(link.token.encode()).hexdigest()[:16]
    return ledger.path.with_name(f"parcels-{name}.json")


@contextmanager
def _editing_log(ledger: Ledger, link: Link) -> Iterator[_Log]:
    """Yield a link's log under a lock, and save it however the block ends."""
    path = _log_path(ledger, link)
    with ledger.lock("parcels"):
        try:
            before = path.read_bytes()
            log = _read_log(json.loads(before))
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            before, log = b"", _Log(link.from_ms)  # sending everything again does no harm
        if log.from_ms != link.from_ms:
            log.from_ms, log.chain = link.from_ms, []
        try:
            yield log
        finally:
            if (after := json.dumps(vars(log)).encode()) != before:
                write_private(path, after)


def _read_log(saved: dict[str, Any]) -> _Log:
    log = _Log(**saved)
    log.holes = [Hole(*hole) for hole in saved["holes"]]
    log.chain = [
        _Sent(id_, (from_ms, to_ms), {uid: Cursor(*at) for uid, at in cursors.items()})
        for id_, (from_ms, to_ms), cursors in saved["chain"]
    ]
    return log


def send_again(ledger: Ledger, link: Link, number: int) -> None:
    """Have the next upload repeat the data of parcel `number` and of all that follow it."""
    with _editing_log(ledger, link) as log:
        del log.chain[number - 1 :]
        log.told = ""


class ParcelTransport:
    """Leaves parcels in the link's drop, or in the file `save_to`."""

    def __init__(self, ledger: Ledger, link: Link, save_to: Path | None = None) -> None:
        self._ledger, self._save_to = ledger, save_to
        self._invitation = invited = invitation.decode(link.invitation)
        assert invited.drop
        self._public_keys = invited.drop.public_keys
        self._drop: drops.Drop
        if save_to:
            self._drop = drops.FileDrop(save_to)
        elif link.folder or not drops.is_url(invited.url):
            self._drop = drops.FolderDrop(Path(link.folder or invited.url))
        else:
            https = Https(invited.url, invited.pin, invited.public_ca)
            self._drop = drops.WebDavDrop(https, invited.drop.user, invited.drop.password)

    def close(self) -> None:
        self._drop.close()

    def tell(self, link: Link) -> Reply:
        """Send a parcel with no data if there is news, and otherwise one a day.

        The daily one shows that this computer is alive, and reveals a lost last parcel.
        """
        now_ms = protocol.now_ms()
        with _editing_log(self._ledger, link) as log:
            log.add_holes(link.holes + link.waiting_holes)
            if link.waiting_leave == "delete":
                log.deleted_ms = log.deleted_ms or max(now_ms, log.made_ms)
            is_due = now_ms - log.made_ms > DAY_MS and not link.has_ended()
            if link.is_waiting() or log.told != _news(link, log) or is_due or self._save_to:
                self._send(link, log, [])
        return Reply(link.terms, now_ms)

    def cursors(self, link: Link, uids: list[str]) -> dict[str, Cursor]:
        with _editing_log(self._ledger, link) as log:
            return log.cursors()

    def upload(self, link: Link, pieces: list[Piece]) -> Counter[str]:
        with _editing_log(self._ledger, link) as log:
            before, after = log.cursors(), dict[str, Cursor]()
            for piece in pieces:
                if piece.after != after.get(piece.uid, before.get(piece.uid, Cursor())):
                    raise Refusal(409, "Something was erased during the upload. Upload again.")
                after[piece.uid] = piece.cursor()
            period = period_covered(pieces)
            assert period
            log.chain.append(_Sent(self._send(link, log, pieces), period, after))
        return count_sent(pieces)

    def _send(self, link: Link, log: _Log, pieces: list[Piece]) -> str:
        """Seal a parcel that follows the chain's last, leave it in the drop, and return its id."""
        last = log.chain[-1] if log.chain else None
        parcel = Parcel(
            id=secrets.token_hex(16),
            made_ms=max(protocol.now_ms(), log.made_ms + 1),
            number=len(log.chain) + 1,
            follows=last.id if last else None,
            follows_period=last.period if last else None,
            secret=self._invitation.secret,
            consent=consent_message(link, link.joined_ms),
            holes=log.holes,
            left_ms=link.left_ms if link.state == LEFT else None,
            deleted_ms=log.deleted_ms,
            pieces=pieces,
        )
        self._drop.put(parcel.id + PARCEL_SUFFIX, seal(parcel, self._public_keys))
        log.made_ms, log.told = parcel.made_ms, _news(link, log)
        return parcel.id


def _news(link: Link, log: _Log) -> str:
    """Return a digest of all that a parcel tells beside its data."""
    facts = link.terms.consent_version, link.from_ms, link.state, len(log.holes), log.deleted_ms
    return hashlib.sha256(repr((facts, link.folder)).encode()).hexdigest()[:16]

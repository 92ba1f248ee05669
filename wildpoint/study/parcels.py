"""A parcel: what a participant would tell a server, sealed in a file with age.

The parcels with data form a chain, in which each names the one that it follows. Every parcel also
repeats the consent and all erasures, so those take effect whichever parcel arrives first.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyrage

from wildpoint.errors import WildpointError
from wildpoint.recordings.times import HOUR_MS
from wildpoint.study import protocol
from wildpoint.study.pieces import Piece, read_pieces, write_piece
from wildpoint.study.protocol import Hole, bounded, count, hex_id, listed, moment, of_type

PARCEL_SUFFIX = ".parcel"
MAX_PARCEL_BYTES = (4 << 20) + (1 << 16)  # the largest padded size, and age's own bytes
_FORMAT = 1
_LEAST_BYTES = 1 << 14
_MAX_HOLES = 20_000

Period = tuple[float, float]


class Parcel(NamedTuple):
    """A parcel's content. The invitation's secret and the token prove who sent it."""

    id: str  # random, and also the name of its file
    made_ms: float  # later than that of the sender's earlier parcels, whatever the clock does
    number: int  # its place in the chain, from 1
    follows: str | None  # the id of the parcel before it in the chain
    follows_period: Period | None
    secret: str
    consent: dict[str, Any]  # the message that joins a server, with the token
    holes: list[Hole]
    left_ms: float | None
    deleted_ms: float | None  # the sender's last request to delete all, from any membership
    pieces: list[Piece]


def period_covered(pieces: Sequence[Piece]) -> Period | None:
    """Return the whole hours that hold the pieces' dated data. Undated data counts as time 0.

    The period is remembered on both sides, so it must not tell the time of an erased event.
    """
    times_ms: list[float] = []
    for piece in pieces:
        if piece.session.has_calendar:
            times_ms += [*piece.events.t_ms[:1], *piece.events.t_ms[-1:]]
            times_ms += [note.end_ms for note in piece.notes]
    if not times_ms:
        return (0.0, 0.0) if pieces else None
    first, last = math.floor(min(times_ms) / HOUR_MS), math.floor(max(times_ms) / HOUR_MS) + 1
    return max(first * HOUR_MS, -protocol.UNLIMITED_MS), min(last * HOUR_MS, protocol.UNLIMITED_MS)


def seal(parcel: Parcel, public_keys: Sequence[str]) -> bytes:
    """Encrypt a parcel to each of the keys, padded to a power of two to blur its size."""
    fields = parcel._asdict() | {"format": _FORMAT, "pieces": [*map(write_piece, parcel.pieces)]}
    body = protocol.pack_message(fields)
    content = len(body).to_bytes(4) + body
    size = max(2 ** math.ceil(math.log2(len(content))), _LEAST_BYTES)
    recipients = [pyrage.x25519.Recipient.from_str(key) for key in public_keys]
    return bytes(pyrage.encrypt(content.ljust(size, b"\0"), recipients))


def unseal(sealed: bytes, private_keys: Sequence[str]) -> Parcel:
    """Decrypt and vet a parcel. Raises WildpointError if it is unsound in any way."""
    if len(sealed) > MAX_PARCEL_BYTES:
        raise WildpointError(
            f"It is too large: a parcel has about {MAX_PARCEL_BYTES >> 20} MiB at most."
        )
    try:
        content = pyrage.decrypt(sealed, [*map(pyrage.x25519.Identity.from_str, private_keys)])
    except (pyrage.DecryptError, OSError):
        raise WildpointError(
            "It is altered, cut short, or not sealed to this study's key. If it is still being "
            "copied, the next `collect` takes it."
        ) from None
    with protocol.refusing_malformed():
        fields = protocol.unpack_message(content[4 : 4 + int.from_bytes(content[:4])])
        if fields["format"] != _FORMAT:
            raise WildpointError("It was made by a newer wildpoint. Upgrade to collect it.")
        return _read(fields)


def _read(fields: dict[str, Any]) -> Parcel:
    def time_or_none(name: str) -> float | None:
        return None if fields[name] is None else bounded(fields[name], 1, protocol.UNLIMITED_MS)

    follows, period = fields["follows"], None
    if follows is not None:
        follows, (from_ms, to_ms) = hex_id(follows), of_type(fields["follows_period"], list)
        period = moment(from_ms), moment(to_ms)
    return Parcel(
        id=hex_id(fields["id"]),
        made_ms=moment(fields["made_ms"]),
        number=count(fields["number"]),
        follows=follows,
        follows_period=period,
        secret=hex_id(fields["secret"]),
        consent=of_type(fields["consent"], dict),
        holes=[*map(Hole.read, listed(fields["holes"], _MAX_HOLES, "periods"))],
        left_ms=time_or_none("left_ms"),
        deleted_ms=time_or_none("deleted_ms"),
        pieces=read_pieces(fields["pieces"]),
    )

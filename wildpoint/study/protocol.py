"""What client and server agree on: limits, the encoding of a body, and the small records in it."""

import json
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self, TypeVar

from wildpoint.errors import WildpointError
from wildpoint.recordings.times import DAY_MS

MAX_BODY_BYTES = 2 << 20
MAX_INFLATED_BYTES = 4 << 20
MAX_SENT_EVENTS = 1 << 16  # this and the next four: in one request
MAX_NOTES = 2000
MAX_PIECES = 200
MAX_HOLES = 500
MAX_CURSORS = 5000
MAX_KEPT_HOLES = 2000  # of one code, and of one session; each is checked at every upload
UNLIMITED_MS = 7e12  # either side of zero; it stands for "no limit", as JSON has no infinity
AHEAD_MS = DAY_MS  # how far a participant's clock may run ahead of the server's

# In a hole, in place of a session's uid.
DATED, UNDATED_PERIOD, EVERYTHING = "dated", "undated", "everything"
STUDY_ROWS = "study rows"  # attributes and annotations, which only the researcher's `forget` names
HEEDED = "heeded"  # erases nothing, and records that a parcel's deletion has been carried out

# By HTTP status, for a refusal that names no error code.
_ERROR_CODES = {401: "invitation_unknown", 408: "unreachable", 410: "left_study"}
_ERROR_CODES |= {412: "consent_changed", 429: "study_busy", 503: "study_busy"}
_T = TypeVar("_T")


class Refusal(WildpointError):
    """An error that the study sends back to a participant, with its HTTP status."""

    def __init__(
        self, status: int, message: str, retry_s: float = 0.0, error_code: str = ""
    ) -> None:
        super().__init__(message, error_code or _ERROR_CODES.get(status, "request_failed"))
        self.status, self.retry_s = status, retry_s


class Hole(NamedTuple):
    """A forgotten period: of one session, or of all of a computer's dated or undated ones."""

    uid: str
    from_ms: float
    to_ms: float

    @classmethod
    def read(cls, given: Any) -> Self:
        uid, from_ms, to_ms = of_type(given, list)
        hole = cls(
            uid if uid in (DATED, UNDATED_PERIOD) else hex_id(uid), moment(from_ms), moment(to_ms)
        )
        if hole.from_ms > hole.to_ms:
            raise ValueError("a period ends before it starts")
        return hole


class Cursor(NamedTuple):
    """How much of a session the server has.

    Events are counted by time, which never runs backwards in a session. Sequence numbers and note
    ids would not do: a database that is restored from a copy gives them out again.
    """

    last_ms: float = -UNLIMITED_MS
    n_at_last: int = 0  # events with exactly that time
    note_id: int = 0  # the client's id of the last note
    note_digest: str = ""  # by which the client checks that the id still means that note

    @classmethod
    def read(cls, given: Any) -> Self:
        last_ms, n_at_last, note_id, digest = of_type(given, list)
        if not re.fullmatch("[0-9a-f]{0,16}", digest):
            raise ValueError("a digest is not hexadecimal")
        return cls(moment(last_ms), count(n_at_last), count(note_id), digest)


def now_ms() -> float:
    return time.time() * 1000


def pack_message(message: dict[str, Any]) -> bytes:
    return zlib.compress(json.dumps(message, separators=(",", ":"), allow_nan=False).encode(), 1)


def unpack_message(body: bytes) -> dict[str, Any]:
    """Decode a body. Raises ValueError if it is malformed, and Refusal if it is too large."""
    inflater = zlib.decompressobj()
    try:
        text = inflater.decompress(body, MAX_INFLATED_BYTES + 1)
        if len(text) > MAX_INFLATED_BYTES:
            raise too_large(f"{MAX_INFLATED_BYTES >> 20} MiB after decompression")
        if not inflater.eof or inflater.unused_data:
            raise ValueError("the compressed body is cut short or runs on")
        return of_type(json.loads(text), dict)
    except (zlib.error, RecursionError) as error:
        raise ValueError("the body is not compressed JSON") from error


@contextmanager
def refusing_malformed() -> Iterator[None]:
    """Turn what a malformed message raises, while it is read or stored, into a Refusal."""
    try:
        yield
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        why = str(error)[:100] if type(error) is ValueError else "a field is missing or wrong"
        raise Refusal(400, f"The request is malformed: {why}. Nothing was stored.") from None


def too_large(limit: str) -> Refusal:
    return Refusal(413, f"The request is too large: the limit is {limit}. Send less at a time.")


def of_type(value: Any, kind: type[_T]) -> _T:
    """Return the value if it has exactly this type. Raises ValueError otherwise."""
    if type(value) is not kind:
        raise ValueError(f"a {type(value).__name__} is where a {kind.__name__} belongs")
    return value


def listed(value: Any, most: int, what: str) -> list[Any]:
    """Return the value if it is a list of at most `most` items, which are called `what`."""
    if len(of_type(value, list)) > most:
        raise too_large(f"{most:,} {what}")
    return list(value)


def bounded(value: Any, low: float, high: float) -> float:
    """Return the value if it is a number from `low` to `high`."""
    if type(value) not in (int, float) or not low <= value <= high:
        raise ValueError(f"a value is not a number from {low:g} to {high:g}")
    return float(value)


def moment(value: Any) -> float:
    """Return the value if it is a time in milliseconds."""
    return bounded(value, -UNLIMITED_MS, UNLIMITED_MS)


def count(value: Any) -> int:
    return int(bounded(of_type(value, int), 0, 2**53))


def hex_id(value: Any) -> str:
    if not re.fullmatch("[0-9a-f]{32}", of_type(value, str)):
        raise ValueError("an identifier is not 32 hexadecimal digits")
    return str(value)

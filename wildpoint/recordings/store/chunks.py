"""Lossless packing of events into compressed chunks.

Each of t, x and y becomes whole numbers, then differences, then planes of equally significant
bytes. Pointer steps are small, so most planes are nearly constant and deflate to almost nothing.
"""

import json
import struct
import zlib
from collections.abc import Sequence

import numpy as np
from zlib_ng import zlib_ng

from wildpoint.arrays import Floats, Ints
from wildpoint.recordings.events import BUTTONS, KINDS, Events

MAX_EVENTS = 1 << 16

_DECIMALS = (0, 1, 2, 3, 4, 8)  # macOS positions are 256ths, which take eight
_RAW_BITS = -1  # for values that no short decimal holds exactly
_COLUMN = struct.Struct("<bBq")  # decimals, bytes per step, first value
_SIZES = (1, 1, 2, 4, 4, 8, 8, 8, 8)  # in bytes, by the width of a column
_INJECTED = 0x80
_MAX_BYTES = 64 * MAX_EVENTS


def pack(events: Events) -> bytes:
    """Pack between 1 and `MAX_EVENTS` events."""
    other_buttons = events.button_names[len(BUTTONS) :]
    parts = [
        *_pack_columns((events.t_ms, events.x, events.y)),
        (events.kind | events.injected * np.uint8(_INJECTED)).tobytes(),
        events.button.tobytes(),
        json.dumps(other_buttons).encode() if other_buttons else b"",
    ]
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)  # runs are all there is to find
    return deflater.compress(b"".join(parts)) + deflater.flush()


def unpack(data: bytes, n: int, max_bytes: int = _MAX_BYTES) -> Events:
    """Unpack a chunk of `n` events. Raises ValueError if it is damaged."""
    try:
        if not 0 < n <= MAX_EVENTS:
            raise ValueError("the chunk has an impossible length")
        inflater = zlib_ng.decompressobj()  # over twice as fast as zlib
        raw = memoryview(inflater.decompress(data, max_bytes))
        if not inflater.eof:
            raise ValueError("the chunk is cut short or too large")
        t_ms, raw = _unpack_column(raw, n)
        x, raw = _unpack_column(raw, n)
        y, raw = _unpack_column(raw, n)
        flags, button = np.frombuffer(raw, np.uint8, 2 * n).reshape(2, n)
        names = (*BUTTONS, *json.loads(bytes(raw[2 * n :]))) if len(raw) > 2 * n else BUTTONS
    except (zlib_ng.error, struct.error, TypeError) as error:  # type: ignore[misc]
        raise ValueError(error) from error
    kind = flags & np.uint8(_INJECTED - 1)
    if kind.max() >= len(KINDS) or button.max() >= len(names):
        raise ValueError("the chunk holds an unknown event or button")
    return Events(t_ms, x, y, kind, button, flags >= _INJECTED, names)


def _pack_columns(columns: Sequence[Floats]) -> list[bytes]:
    """Pack the columns in one pass, since a short chunk pays mostly for each NumPy call."""
    whole = np.empty((len(columns), len(columns[0])), np.int64)
    decimals = [_make_whole(values, out) for values, out in zip(columns, whole, strict=True)]
    steps = np.zeros(whole.shape, np.int64)
    np.subtract(whole[:, 1:], whole[:, :-1], out=steps[:, 1:])
    folded = ((steps << 1) ^ (steps >> 63)).astype("<i8", copy=False).view("<u8")  # zigzag
    planes = folded.view(np.uint8).reshape(len(columns), -1, 8).transpose(0, 2, 1)
    parts = []
    for at, largest in enumerate(folded.max(axis=1).tolist()):
        width = (largest.bit_length() + 7) // 8
        parts += [_COLUMN.pack(decimals[at], width, whole[at, 0]), planes[at, :width].tobytes()]
    return parts


def _make_whole(values: Floats, out: Ints) -> int:
    """Write `values` to `out` as whole numbers, and return by how many decimals they moved."""
    some = values[:: len(values) // 3 + 1].tolist()
    for decimals in _DECIMALS:
        scale = 10.0**decimals
        if any((value * scale + 0.5) // 1 / scale != value for value in some):
            continue  # without a pass over them all
        scaled = np.rint(values * scale if decimals else values)
        restored = scaled / scale if decimals else scaled
        if not np.count_nonzero((restored != values) | (np.abs(scaled) >= 2.0**53)):
            out[:] = scaled
            return decimals
    out[:] = np.ascontiguousarray(values).view(np.int64)
    return _RAW_BITS


def _unpack_column(raw: memoryview, n: int) -> tuple[Floats, memoryview]:
    decimals, width, first = _COLUMN.unpack_from(raw)
    if width > 8:
        raise ValueError("the chunk has an impossible column width")
    planes = np.frombuffer(raw, np.uint8, n * width, _COLUMN.size).reshape(width, n)
    size = _SIZES[width]  # the narrowest integers that hold the steps are the quickest
    cells = np.zeros((n, size), np.uint8)
    for byte, plane in enumerate(planes):
        cells[:, byte] = plane
    folded = cells.view(f"<u{size}").ravel()
    whole = ((folded >> 1) ^ -(folded & 1)).view(f"i{size}").astype(np.int64)
    whole[0] = first
    np.add.accumulate(whole, out=whole)
    values = whole.view(np.float64) if decimals == _RAW_BITS else whole / 10.0**decimals
    return values, raw[_COLUMN.size + n * width :]

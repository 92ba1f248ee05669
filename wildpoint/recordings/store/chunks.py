"""Lossless packing of events into compressed chunks.

Each of t, x and y becomes whole numbers, then differences, then planes of equally significant
bytes. Pointer steps are small, so most planes are nearly constant and deflate to almost nothing.
"""

import json
import struct
from collections.abc import Sequence

import numpy as np
from zlib_ng import zlib_ng  # the same format as zlib, over twice as fast

from wildpoint.arrays import Bools, Floats, Ints, offsets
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
    return pack_all([events])[0]


def pack_all(pieces: Sequence[Events]) -> list[bytes]:
    """Pack each piece, of between 1 and `MAX_EVENTS` events, as one chunk.

    A short chunk costs mostly NumPy calls, so each call works on all the pieces.
    """
    bounds = offsets(np.array([len(piece) for piece in pieces]))
    t_ms, x, y, kind, injected = (
        np.concatenate([getattr(piece, name) for piece in pieces])
        for name in ("t_ms", "x", "y", "kind", "injected")
    )
    flags = (kind | injected * np.uint8(_INJECTED)).data
    columns = [_packed_column(values, bounds) for values in (t_ms, x, y)]
    packed = []
    for piece, start, *parts in zip(pieces, bounds[:-1].tolist(), *columns, strict=True):
        parts += [flags[start : start + len(piece)], piece.button.tobytes()]
        if other_buttons := piece.button_names[len(BUTTONS) :]:
            parts.append(json.dumps(other_buttons).encode())
        deflater = zlib_ng.compressobj(strategy=zlib_ng.Z_RLE)  # runs are all there is to find
        packed.append(deflater.compress(b"".join(parts)) + deflater.flush())
    return packed


def unpack(data: bytes, n: int, max_bytes: int = _MAX_BYTES) -> Events:
    """Unpack a chunk of `n` events. Raises ValueError if it is damaged."""
    try:
        if not 0 < n <= MAX_EVENTS:
            raise ValueError("the chunk has an impossible length")
        inflater = zlib_ng.decompressobj()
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


def _packed_column(values: Floats, bounds: Ints) -> list[bytes]:
    """Return each chunk's share of a column: its heading, and its planes of bytes."""
    starts = bounds[:-1]
    whole, decimals = _whole_numbers(values, bounds)
    steps = np.empty_like(whole)
    np.subtract(whole[1:], whole[:-1], out=steps[1:])
    steps[starts] = 0
    folded = ((steps << 1) ^ (steps >> 63)).astype("<i8", copy=False).view("<u8")  # zigzag
    widths = [(top.bit_length() + 7) // 8 for top in np.maximum.reduceat(folded, starts).tolist()]
    planes = [folded.view(np.uint8)[byte::8].tobytes() for byte in range(max(widths))]
    headings = map(_COLUMN.pack, decimals.tolist(), widths, whole[starts].tolist())
    return [
        b"".join([heading, *[plane[a:b] for plane in planes[:width]]])
        for heading, width, a, b in zip(
            headings, widths, starts.tolist(), bounds[1:].tolist(), strict=True
        )
    ]


def _whole_numbers(values: Floats, bounds: Ints) -> tuple[Ints, Ints]:
    """Return `values` as whole numbers, and by how many decimals each chunk's were moved."""
    starts, sizes = bounds[:-1], np.diff(bounds)
    whole, moved_by = values.view(np.int64).copy(), np.full(len(starts), _RAW_BITS)
    some = values[starts + np.outer(range(4), sizes) // 4]
    for decimals in _DECIMALS:
        fits = (moved_by == _RAW_BITS) & _scaled(some, decimals)[1].all(axis=0)
        if fits.any():  # only then is a pass over all values worth its time
            scaled, exact = _scaled(values, decimals)
            fits &= np.logical_and.reduceat(exact, starts)
            np.copyto(whole, scaled, "unsafe", where=bool(fits.all()) or fits.repeat(sizes))
            moved_by[fits] = decimals
    return whole, moved_by


def _scaled(values: Floats, decimals: int) -> tuple[Floats, Bools]:
    """Move the decimal point, round, and mark the values that lose nothing by it."""
    scaled = np.rint(values * 10.0**decimals if decimals else values)
    restored = scaled / 10.0**decimals if decimals else scaled
    return scaled, (restored == values) & (np.abs(scaled) < 2.0**53)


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

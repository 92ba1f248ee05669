"""Packing many chunks at once, in the format of `chunks.pack`.

A short chunk costs mostly NumPy calls, so here each call works on all the chunks.
"""

import json
import zlib
from collections.abc import Sequence

import numpy as np

from wildpoint.arrays import Bools, Floats, Ints, offsets
from wildpoint.recordings.events import BUTTONS, Events
from wildpoint.recordings.store.chunks import _COLUMN, _DECIMALS, _INJECTED, _RAW_BITS


def pack_all(pieces: Sequence[Events]) -> list[bytes]:
    """Pack each piece, of between 1 and `MAX_EVENTS` events, as one chunk."""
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
        deflater = zlib.compressobj(strategy=zlib.Z_RLE)
        packed.append(deflater.compress(b"".join(parts)) + deflater.flush())
    return packed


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

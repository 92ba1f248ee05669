"""Holding a file's sessions on disk, so that memory does not grow with the file."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

_IN_MEMORY_BYTES = 4 << 20
_BUFFER_BYTES = 1 << 17  # for several short sessions, but each read out of order fills it anew

Place = tuple[int, int]  # the offset of a piece, and its number of rows


class Spool:
    """Pieces of tables: columns of equal length, written once and read in any order."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._size = file, 0

    def put(self, columns: Sequence[NDArray[Any]], bounds: Sequence[int]) -> list[Place]:
        """Write the rows between each two `bounds` as a piece, and return the pieces' places.

        Put all before getting any: this never seeks.
        """
        cuts, views = list(pairwise(bounds)), [column.data for column in columns]
        row_bytes = sum(column[:1].nbytes for column in columns)
        places = [(self._size + (a - bounds[0]) * row_bytes, b - a) for a, b in cuts]
        self._size += self._file.write(b"".join([view[a:b] for a, b in cuts for view in views]))
        return places

    def get(self, place: Place, types: Sequence[np.dtype[Any]]) -> list[NDArray[Any]]:
        """Read a piece, whose columns have these types."""
        offset, n_rows = place
        self._file.seek(offset)
        data = self._file.read(n_rows * sum([one.itemsize for one in types]))
        columns, start = [], 0
        for one in types:
            columns.append(np.frombuffer(data, one, n_rows, start))
            start += n_rows * one.itemsize
        return columns


@contextmanager
def spooling(folder: Path) -> Iterator[Spool]:
    """A spool in a private file of `folder`, which is gone however the process ends."""
    with tempfile.SpooledTemporaryFile(
        _IN_MEMORY_BYTES, buffering=_BUFFER_BYTES, dir=str(folder)
    ) as file:
        yield Spool(file)

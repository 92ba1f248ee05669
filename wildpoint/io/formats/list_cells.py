"""Cells that hold a list of values, as Python, NumPy, R and JavaScript write them."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wildpoint.arrays import Bools, Ints
from wildpoint.io.tables.arrow import matches, to_numpy
from wildpoint.io.tables.cells import Table

# A bracket, two separators, or one where no single number could have it.
IS_LIST = r"^\s*(\w*[\[(])|[,;].*[,;]|\d[,;] +[-\d.]|\d +-?[\d.]+ +[-\d.]|\.\d*,-?\d*\."
_CUT_SHORT = r"(?s)^\s*\w*[\[(].*[^\])\s]\s*$"
# Brackets, quotes, the np.float64( of NumPy 2, and JavaScript's word for a blank.
_WRAPPING = r"[\w.]*\(|[\[\])'\"]|undefined"
_JSON_FIELDS = {"t_ms": "t", "x": "x", "y": "y", "event": "event"}


def split_lists(table: Table, name: str) -> tuple[Table, Ints, Bools]:
    """A table with a row for each item of a column, each cell's length, and those cut short."""
    text = table.text(name).combine_chunks()
    bare = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, _WRAPPING, ""))
    separator = next((mark for mark in ";," if matches(bare, mark).any()), None)
    lists = pc.split_pattern(bare, separator) if separator else pc.utf8_split_whitespace(bare)
    items = pc.utf8_trim_whitespace(pc.list_flatten(lists))
    lengths = to_numpy(pc.list_value_length(lists), missing=0).astype(np.int64)
    cells = Table(table.path, pa.table({name: items}), table.lines.repeat(lengths), "")
    return cells, lengths, matches(text, _CUT_SHORT)


def split_objects(table: Table, name: str) -> tuple[Table, Ints, Bools]:
    """Split JSON lists of objects as `split_lists` does, into columns of t_ms, x, y and event."""
    lists = [_objects(cell) for cell in table.text(name).to_pylist()]
    samples = [sample for own in lists for sample in own or ()]
    lengths = np.array([len(own or ()) for own in lists], np.int64)
    columns = {
        ours: [str(sample.get(theirs, "")) for sample in samples]
        for ours, theirs in _JSON_FIELDS.items()
    }
    columns["event"] = [name or "move" for name in columns["event"]]
    cells = Table.from_text(table.path, table.lines.repeat(lengths), "", columns)
    return cells, lengths, np.array([own is None for own in lists])


def _objects(cell: str) -> list[dict[str, object]] | None:
    try:
        samples = json.loads(cell.replace("'", '"'))  # pandas saves them with Python's quotes
    except (ValueError, RecursionError):
        return None
    is_whole = isinstance(samples, list) and all(isinstance(one, dict) for one in samples)
    return samples if is_whole else None

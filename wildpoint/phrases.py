"""Counts and lists as messages write them."""

import re
from collections.abc import Sequence


def counted(n: int, one: str, many: str = "") -> str:
    """Return "1 row" or "1,200 rows". `many` is for a plural that does not just add an s."""
    return f"{n:,} {one if n == 1 else many or one + 's'}"


def counted_from_plural(n: int, many: str) -> str:
    """Count a phrase such as "rows with no position", whose first word in -s is its noun."""
    return counted(n, re.sub(r"(?<=\w\w)s\b", "", many, count=1), many)


def first_few(names: Sequence[str], most: int) -> str:
    """Return "a, b" or, if there are more than `most` names, "a, b and 7 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more

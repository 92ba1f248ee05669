"""Tables and links, ready for the templates."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

import pandas as pd

from wildpoint.report.wording import DASH

PageRow = Mapping[Any, Any]


class Hyperlink(NamedTuple):
    text: str
    href: str


def link_to(participant: str) -> Hyperlink:
    """Return a link to a participant's page."""
    return Hyperlink(participant, "#person-" + quote(participant, safe=""))


class PageTable(NamedTuple):
    heads: list[str]
    numeric: list[bool]
    rows: list[list[str | Hyperlink]]


Headings = Mapping[str, str | Callable[[PageRow], str | Hyperlink]]


def table(rows: pd.DataFrame | Iterable[PageRow], columns: Headings) -> PageTable:
    """Word some rows as a table.

    `columns` maps a heading to a function of the row, or to a template such as "{share:.0%}". A
    template with a format aligns its column as numbers. An empty cell, or one whose template's
    first value is missing, is a dash, and a column of nothing else is left out.
    """
    records = rows.to_dict("records") if isinstance(rows, pd.DataFrame) else list(rows)
    kept = []
    for head, source in columns.items():
        cells = [(source(row) if callable(source) else _filled(source, row)) for row in records]
        if any(cell not in ("", DASH) for cell in cells):
            numeric = isinstance(source, str) and ":" in source
            kept.append((head, numeric, [cell or DASH for cell in cells]))
    return PageTable(
        [head for head, _, _ in kept],
        [numeric for _, numeric, _ in kept],
        [list(row) for row in zip(*(cells for _, _, cells in kept), strict=True)],
    )


def _filled(template: str, row: PageRow) -> str:
    first = template.partition("{")[2].partition("}")[0].partition(":")[0]
    return "" if pd.isna(row[first]) else template.format_map(row)

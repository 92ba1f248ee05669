"""What commands print and write: messages, tables and progress."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wildpoint.phrases import counted

if TYPE_CHECKING:
    import pandas as pd

_MAX_ROWS = 200


def say(message: str) -> None:
    """Tell the user something, on stderr so that it never mixes with a table."""
    print(_printable(message), file=sys.stderr, flush=True)


def output(
    result: "pd.DataFrame | Iterable[pd.DataFrame]",
    out: Path | None = None,
    name: str = "result",
    columns: Sequence[str] | None = None,
) -> None:
    """Write a whole table to `out`, or else print its first rows, cut down to `columns`.

    A table that comes in parts is held one part at a time. In a SQLite file it is called `name`,
    which is its name in the dictionary.
    """
    import pandas as pd

    heads, n_rows = [], 0

    def noted(part: pd.DataFrame) -> pd.DataFrame:
        nonlocal n_rows
        if n_rows < _MAX_ROWS:
            heads.append(part.head(_MAX_ROWS - n_rows).copy())
        n_rows += len(part)
        return part

    parts = [result] if isinstance(result, pd.DataFrame) else result
    if out is not None:
        from wildpoint.io.writing import write_table

        write_table(map(noted, parts), out, name)
        say(f"Wrote {counted(n_rows, 'row')} to {out}")
    else:
        for part in parts:
            noted(part)
        _print_head(pd.concat(heads), n_rows, columns)
    if n_rows and "plan" in heads[0]:
        say(f"Made with the plan {pd.concat(heads)['plan'].iloc[0]}.")


def progress_bar(items: Iterable[Any], description: str, total: int) -> Iterable[Any]:
    """The display for `wildpoint.progress`. It draws nothing unless stderr is a terminal."""
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, total, console=Console(stderr=True), transient=True)


def _print_head(head: "pd.DataFrame", n_rows: int, columns: Sequence[str] | None) -> None:
    import pandas as pd
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: Any) -> Text:  # Text, so that a label is never read as markup
        if pd.isna(value):
            return Text()
        if isinstance(value, float):
            return Text(f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}")
        return Text(_printable(str(value)))

    table = head[list(columns or head.columns)]
    view = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name in table:
        numeric = pd.api.types.is_numeric_dtype(table[name])
        view.add_column(Text(str(name)), justify="right" if numeric else "left")
    for row in table.itertuples(index=False):
        view.add_row(*map(cell, row))
    Console(width=10_000).print(view)  # a narrow terminal may wrap lines, but never cuts a number
    if table.shape != (n_rows, head.shape[1]):
        say(
            f"{len(table):,} of {counted(n_rows, 'row')} and {table.shape[1]} of {head.shape[1]} "
            "columns shown. --out FILE.csv writes them all."
        )


def _printable(text: str) -> str:
    """Keep escape codes and line breaks in labels from acting on the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)

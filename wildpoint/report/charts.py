"""Figures, described as data for charts.js to draw.

A page for each of 200 people holds thousands of figures. As pictures they would take minutes to
make and far too much space, and their points could not be links.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

# Okabe and Ito's colours; the marks differ too, for print in grey.
GREY, BLUE, GREEN = "#707070", "#0072B2", "#009E73"
RED, ORANGE, PURPLE = "#D55E00", "#E69F00", "#CC79A7"
PALE_BLUE, PALE_GREY = "#DCEBF5", "#D5D9DE"
GROUP_COLOURS = (BLUE, RED, GREEN, PURPLE, ORANGE, GREY)

Json = dict[str, Any]


class Chart(NamedTuple):
    title: str
    caption: str
    data: Json
    warnings: Sequence[str] = ()
    broad: bool = False  # it takes the page's whole width


def numbers(values: ArrayLike, decimals: int | None = None) -> list[float | None]:
    """Round values for JSON: to `decimals`, or else to three figures of their median size."""
    array = np.asarray(values, np.float64)
    finite = np.isfinite(array)
    if decimals is None:
        sizes = np.abs(array[finite & (array != 0)])
        decimals = max(2 - int(np.log10(np.median(sizes)) // 1), 0) if len(sizes) else 0
    rounded = np.where(finite, array, 0).round(decimals)
    short = (rounded if decimals else rounded.astype(np.int64)).astype(object)
    short[~finite] = None
    return list(short)


def layer(
    mark: str,
    name: str,
    colour: str,
    *,
    names: Sequence[str] = (),
    links: Sequence[str] = (),
    faint: bool = False,
    **series: ArrayLike | list[float | None],
) -> Json:
    """Describe one kind of mark. `name` goes into the legend, and `names` identify single marks.

    The `series` are x, y, low and high. A list is taken as it is, and an array is rounded. Marks:
    dots, ranges (dots with a sideways interval), crosses, bars, line, lines (from low to high over
    the two x), band, rules (upright lines) and rug.
    """
    values = {key: one if isinstance(one, list) else numbers(one) for key, one in series.items()}
    extras = {"names": list(names), "links": list(links), "faint": faint}
    described = {"mark": mark, "name": name, "colour": colour, **values}
    return described | {key: value for key, value in extras.items() if value}


def plot(x: Json, y: Json, layers: Sequence[Json], **more: object) -> Json:
    """Join axes and layers.

    An axis has a `label`, and may have `min`, `max`, values to `include`, `dates`, `whole` numbers,
    `signed` numbers, or a row for each of `names`. `at` is the x of layers that have none, and
    `events` the id of a script element with more layers.
    """
    return {"x": x, "y": y, "layers": list(layers), **more}

"""Choosing measures, and the scale on which each is averaged and compared."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from wildpoint.analysis.changes.series import TIME_WITH_TARGET, watched
from wildpoint.classifier.personal import STANDARD_TIMES
from wildpoint.errors import WildpointError
from wildpoint.features.measure import Measure
from wildpoint.features.registry import profiled, summarised

Names = str | Iterable[str] | None
PROFILE = "profile"  # stands for all of `profile_measures`


def named_measures(names: Names, lead: str = TIME_WITH_TARGET) -> list[Measure]:
    """Return the measures with these names, or all that `measure` gives."""
    if not names:
        return [*summarised(), *profiled()]
    chosen = (
        profile_measures(lead) if name == PROFILE else [measure_named(name)]
        for name in ([names] if isinstance(names, str) else names)
    )
    return list({one.name: one for some in chosen for one in some}.values())


def measure_named(name: str) -> Measure:
    """Return a measure of the registry, its unfiltered twin, or the dropped share."""
    for one in (*named_measures(None), *watched()):
        if name == one.name:
            return one
    for one in summarised():
        if name == f"{one.name}_unfiltered":
            return one._replace(name=name, label=f"{one.title}, unfiltered")
    choices = ", ".join(one.name for one in named_measures(None))
    raise WildpointError(f"There is no measure {name!r}. Use {PROFILE}, or one of {choices}.")


def profile_measures(lead: str) -> list[Measure]:
    """Return the standard time `lead`, then the other measures that the change notice watches."""
    return [measure_named(lead), *watched()]


def in_logs(measure: Measure) -> bool:
    """Say whether people and days differ in this measure by a factor rather than by an amount."""
    is_standard_time = measure.name.removesuffix("_unfiltered") in STANDARD_TIMES
    return is_standard_time or measure.summary == "geometric mean"


def scaled_values(measure: Measure, rows: pd.DataFrame) -> pd.DataFrame:
    """Return the `participant` and the value `y` of the rows that have this measure."""
    values = rows[measure.name].astype(np.float64)
    y = np.log(values.where(values > 0)) if in_logs(measure) else values
    return pd.DataFrame({"participant": rows["participant"], "y": y}).dropna()

"""The standard time by hour of the day and by time since a dose, and its figures."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from wildpoint.arrays import Columns
from wildpoint.classifier.personal import NO_TARGET, PERSON
from wildpoint.report import charts
from wildpoint.report.charts import Chart, Json, layer, plot

LEAST_REPEATS = 3  # days of a person, or people of a study, behind a point
SLOWER_AXIS = {"label": "Slower by (%)", "signed": True, "include": [-10, 10]}


def within_days(movements: pd.DataFrame, at: pd.Series) -> pd.DataFrame:
    """Compare the log standard time at each value of `at`, such as an hour, with the same day's.

    Pooling days would show a rhythm wherever both the working hours and the level had changed.
    Returns each person's `over_repeats`. Movements whose `at` is missing are left out.
    """
    log_ms = np.log(movements[NO_TARGET.standard])
    both = pd.DataFrame(
        {"mean": log_ms.where(movements["deliberate_no_target"]), "unfiltered": log_ms}
    )
    cells = both.groupby([*(movements[key] for key in (*PERSON, "period")), at.rename("at")]).mean()
    days = cells.groupby(level=[*PERSON, "period"])
    # A value that is alone in its day has nothing to be compared with.
    relative = (cells - days.transform("mean")).where(days.transform("count") > 1)
    return over_repeats(relative, [*PERSON, "at"])


def over_repeats(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Average the days or people that share `keys`.

    Returns the `mean` of deliberate movements with its `sem` and `count`, and that of `unfiltered`.
    """
    repeats = rows.groupby(keys)
    table = repeats["mean"].agg(["mean", "sem", "count"])
    return table.assign(unfiltered=repeats["unfiltered"].mean()).reset_index()


def slower_percent(rows: Columns | pd.DataFrame) -> Json:
    """Turn the `mean`, `sem` and `count` of log ratios into a layer's `y` and 95% intervals."""
    mean, margin = rows["mean"], stdtrit(rows["count"] - 1, 0.975) * rows["sem"]
    y, low, high = 100 * np.expm1([mean, mean - margin, mean + margin])
    return {"y": y, "low": low, "high": high}


def rhythm_chart(
    rows: Columns | pd.DataFrame, dose: str | None, repeats: str = "days"
) -> Chart | None:
    """Draw rows of `over_repeats`, by hours since `dose` or else by the hour of the day."""
    shown = rows["count"] >= LEAST_REPEATS
    if shown.sum() < 2:
        return None
    deliberate = slower_percent(
        {key: np.asarray(rows[key][shown]) for key in ("mean", "sem", "count")}
    )
    layers = [
        layer("crosses", "all movements", charts.GREY, y=100 * np.expm1(rows["unfiltered"][shown])),
        layer("dots", "deliberate", charts.BLUE, **deliberate),
    ]
    caption = (
        "Standard time against the same day's own level, with 95% intervals. Higher is slower."
    )
    if n_left := (~shown & (rows["count"] > 0)).sum():
        caption += f" Hours with fewer than {LEAST_REPEATS} {repeats} are left out ({n_left})."
    x_axis = {"label": f"Hours since the last {dose}" if dose else "Hour of day", "whole": True}
    data = plot(x_axis, SLOWER_AXIS, layers, at=(rows["at"][shown] + 0.5).tolist())
    return Chart(f"After a {dose}" if dose else "Through the day", caption, data)

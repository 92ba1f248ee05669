"""The public calls that plan a study, watch it and answer its questions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

import pandas as pd

from wildpoint.analysis.changes.series import headline
from wildpoint.analysis.inference.cohort import Cohort
from wildpoint.analysis.inference.comparisons import Question, comparisons_of
from wildpoint.analysis.inference.reliability import DAYS, parse_change, reliability_of
from wildpoint.analysis.inference.scales import Names, named_measures
from wildpoint.analysis.judging import Analysis, AnalysisOptions
from wildpoint.analysis.measures.diary import WINDOW_DAYS
from wildpoint.analysis.plan import AnalysisPlan
from wildpoint.errors import WildpointError
from wildpoint.io.scope import Data
from wildpoint.recordings.store.database import PathLike


def adherence(
    db: Data = None, *, per_person: bool = False, **options: Unpack[AnalysisOptions]
) -> pd.DataFrame:
    """Say how much each person recorded on each calendar day, and whether the day is valid.

    Parameters
    ----------
    per_person
        Return a row per person instead, which also says who is usable in comparisons.
    options
        Those of `movements`, and `plan`, `min_movements` and `min_hours`.

    Returns
    -------
    A row per person and day, empty days included. `attrs["rule"]` states the valid-day rule.

    Examples
    --------
    >>> wildpoint.adherence("study.db").groupby("participant")["valid"].mean()
    """
    cohort = Cohort.read(Analysis(db, **options))
    return _finished(cohort, cohort.people.reset_index() if per_person else cohort.calendar)


def reliability(
    db: Data = None,
    *,
    measure: Names = None,
    days: int | Sequence[int] = DAYS,
    change: str | float | None = None,
    **options: Unpack[AnalysisOptions],
) -> pd.DataFrame:
    """Say how well each measure repeats when it is averaged over some valid days.

    Parameters
    ----------
    measure
        Columns of `measure`; all by default.
    days
        The numbers of days to average.
    change
        A change worth finding, such as "10%". Adds the days and people that it takes.
    options
        As for `adherence`.

    Returns
    -------
    A row per measure and number of days, with `icc`, its interval, `sem` and `mdc95`.

    Examples
    --------
    >>> wildpoint.reliability("pilot.db", measure="standard_mt_ms", change="10%")
    """
    measures, share = named_measures(measure), None if change is None else parse_change(change)
    counts = sorted({days} if isinstance(days, int) else set(days))
    if not counts or not 1 <= counts[0] <= counts[-1] <= 10_000:
        raise WildpointError(f"Cannot average {days} days. Use numbers such as 1 and 7.")
    cohort = Cohort.read(Analysis(db, **options))
    return _finished(cohort, reliability_of(cohort.usable_days, measures, counts, share))


def compare(
    db: Data = None,
    *,
    groups: str | None = None,
    paired: str | None = None,
    since: str | None = None,
    score: str | None = None,
    slope: bool = False,
    measure: Names = None,
    adjust: Names = None,
    reference: str | None = None,
    bin_hours: float = 1.0,
    max_hours: float | None = None,
    window_days: int = WINDOW_DAYS,
    **options: Unpack[AnalysisOptions],
) -> pd.DataFrame:
    """Estimate a study's effects from valid days, with the person as the unit.

    Parameters
    ----------
    groups
        A participants' column, whose groups are compared.
    paired, since
        An annotation or visits' column whose values are compared within people, or an annotation
        such as a dose, after which steps of `bin_hours` are compared.
    score
        A number from the visits or the participants, to relate the measure to.
    slope
        Estimate the change per month, in each of the `groups` if there are any.
    measure
        Columns of `measure`, or "profile" for all that `changes` watches. By default it is the
        standard time.
    adjust
        Participants' columns that effects between people are adjusted for, as for the device.
    reference
        The group or condition that the others are compared with.
    bin_hours, max_hours, window_days, options
        As for `measure` and `adherence`.

    Returns
    -------
    A row per measure and contrast, with `effect`, its 95% interval and `p`.

    Examples
    --------
    >>> wildpoint.compare("study.db", groups="group", slope=True, adjust="age")
    """
    covariates = (adjust,) if isinstance(adjust, str) else tuple(adjust or ())
    spans = bin_hours, max_hours, window_days
    question = Question(groups, paired, since, score, slope, covariates, reference, *spans)
    names = [measure] if isinstance(measure, str) else list(measure or ())
    named_measures(names)  # to refuse a wrong name before the work
    analysis = Analysis(db, **options)
    cohort = Cohort.read(analysis, question.splits(analysis))
    lead = headline(cohort.usable_days)
    return _finished(cohort, comparisons_of(cohort, question, named_measures(names or lead, lead)))


def write_plan(
    out: PathLike, *, exclude: Mapping[str, str] | None = None, **options: Unpack[AnalysisOptions]
) -> str:
    """Freeze an analysis in a file, which other calls take as `plan`.

    Parameters
    ----------
    out
        The file, which also holds the model itself and the versions. None is ever replaced.
    exclude
        The participants to leave out, each with the reason.
    options
        `approach`, `model`, `start`, `end`, `timezone`, `min_movements` and `min_hours`.

    Returns
    -------
    The plan's digest, which every result made with it names.

    Examples
    --------
    >>> wildpoint.write_plan("plan.json", end="2026-06-30", exclude={"P07": "withdrew"})
    """
    if Path(out).exists():
        raise WildpointError(
            f"{out}: exists, and results may name it. Give the new plan a new name."
        )
    if unfit := options.keys() & {"db", "participant", "estimator", "plan"}:
        raise WildpointError(f"A plan cannot hold `{min(unfit)}`. Leave it out.")
    used = Analysis(**options)
    excluded = {str(who): str(why) for who, why in (exclude or {}).items()}
    plan = AnalysisPlan(
        used.model, used.approaches[0], used.timezone, used.start, used.end, used.rule, excluded
    )
    plan.save(out)
    return plan.digest


def _finished(cohort: Cohort, table: pd.DataFrame) -> pd.DataFrame:
    table = cohort.analysis.stamped(table)
    left_out = cohort.people.loc[~cohort.people["usable"], "why_not"]
    table.attrs = {"rule": str(cohort.analysis.rule), "left_out": left_out.to_dict()}
    return table

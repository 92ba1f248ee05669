"""The four kinds of comparison, for one measure.

Each function takes rows with a `participant` and a value `y`. `people` has a row per participant,
with a column for each thing to adjust for.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import nctdtrinc

from wildpoint.analysis.changes.drift import MONTH_DAYS
from wildpoint.analysis.inference.regression import CannotFit, Estimate, between_people, mixed_slope

MIN_PEOPLE = 3
MIN_SLOPE_SPAN_DAYS = 14


class Effect(NamedTuple):
    comparison: str  # groups, paired, score or slope
    contrast: str
    n_people: int
    estimate: Estimate | None = None
    standardised: tuple[float, float, float] = (np.nan, np.nan, np.nan)  # with its 95% interval
    standardised_as: str = ""
    adjusted_for: str = ""
    reason: str = ""  # why there is no estimate


def group_effects(
    rows: pd.DataFrame, group: pd.Series, reference: str, people: pd.DataFrame
) -> Iterator[Effect]:
    """Compare each group's people with those of the `reference` group."""
    y = rows.groupby("participant")["y"].mean()
    known = group.reindex(y.index).reindex(people.dropna().index).dropna()
    for level in group.dropna().drop_duplicates().sort_values():
        if level != reference:
            pair = known[known.isin([level, reference])]
            effect = Effect("groups", f"{level} against {reference}", len(pair))
            yield _attempt(effect, partial(_two_groups, y[pair.index], pair == level, people))


def _two_groups(y: pd.Series, chosen: pd.Series, people: pd.DataFrame, effect: Effect) -> Effect:
    if min(chosen.sum(), (~chosen).sum()) < MIN_PEOPLE:
        raise CannotFit(f"fewer than {MIN_PEOPLE} people in a group")
    design, adjusted = _adjusted(people, y.index)
    effect = effect._replace(standardised_as="Hedges' g", adjusted_for=adjusted)
    return _with_hedges_g(y, design.assign(effect=chosen), effect)


def paired_effects(rows: pd.DataFrame, reference: str, levels: list[str]) -> Iterator[Effect]:
    """Compare each `condition` with the `reference`, within the people who have both."""
    wide = rows.groupby(["participant", "condition"])["y"].mean().unstack().reindex(columns=levels)
    for level in levels:
        if level != reference:
            differences = (wide[level] - wide[reference]).dropna()
            effect = Effect("paired", f"{level} against {reference}", len(differences))
            yield _attempt(effect, partial(_paired, differences))


def _paired(differences: pd.Series, effect: Effect) -> Effect:
    effect = effect._replace(standardised_as="Hedges' g of the differences")
    return _with_hedges_g(differences, pd.DataFrame({"effect": 1.0}, differences.index), effect)


def score_effects(rows: pd.DataFrame, name: str, people: pd.DataFrame) -> Iterator[Effect]:
    """Relate the measure to a `score`: between people, and within those whose score changed.

    One slope for both would mix "worse people are slower" with "a person slows as they worsen".
    """
    rows = rows.dropna(subset="score")
    means = rows.groupby("participant")[["y", "score"]].mean()
    means = means[means.index.isin(people.dropna().index)]
    effect = Effect("score", f"per point of {name}, between people", len(means))
    yield _attempt(effect, partial(_score_between, means, people))
    changed = rows[rows.groupby("participant")["score"].transform("nunique") > 1]
    if len(changed):
        n_people = changed["participant"].nunique()
        effect = Effect("score", f"per point of {name}, within a person", n_people)
        yield _attempt(effect, partial(_score_within, changed))


def _score_between(means: pd.DataFrame, people: pd.DataFrame, effect: Effect) -> Effect:
    design, adjusted = _adjusted(people, means.index)
    free = len(means) - design.shape[1] - 2
    if free < 2:
        raise CannotFit("too few people")
    if means["score"].nunique() < 2:
        raise CannotFit("everybody has the same score")
    estimate, _ = between_people(means["y"], design.assign(effect=means["score"]))
    x, both = design.to_numpy(np.float64), means.to_numpy()
    r = np.corrcoef((both - x @ np.linalg.lstsq(x, both)[0]).T)[0, 1]
    low, high = np.tanh(np.arctanh(r) + np.array([-1.96, 1.96]) / np.sqrt(free))  # Fisher's z
    return effect._replace(
        estimate=estimate,
        standardised=(r, low, high),
        standardised_as="partial r" if adjusted else "Pearson's r",
        adjusted_for=adjusted,
    )


def _score_within(rows: pd.DataFrame, effect: Effect) -> Effect:
    from_usual = rows["score"] - rows.groupby("participant")["score"].transform("mean")
    return effect._replace(estimate=mixed_slope(rows["y"], from_usual, rows["participant"]))


def slope_effects(
    rows: pd.DataFrame, group: pd.Series | None = None, reference: str = ""
) -> Iterator[Effect]:
    """Estimate the change per month from each row's `day`: of everybody, or of each group.

    Each group has a model of its own, since patients' slopes differ more than controls' do.
    """
    days = rows.groupby("participant")["day"]
    rows = rows.assign(months=(rows["day"] - days.transform("mean")) / MONTH_DAYS)
    rows = rows[days.transform("max") - days.transform("min") + 1 >= MIN_SLOPE_SPAN_DAYS]
    parts = {"": rows}
    if group is not None:
        own = rows["participant"].map(group)
        parts = {level: rows[own == level] for level in sorted(set(group.dropna()))}
    slopes = {}
    for level, part in parts.items():
        contrast = f"per month, in {level}" if level else "per month"
        effect = Effect("slope", contrast, part["participant"].nunique())
        slopes[level] = _attempt(effect, partial(_slope, part))
        yield slopes[level]
    for level in slopes:
        if group is not None and level != reference:
            contrast = f"per month, {level} against {reference}"
            effect = Effect("slope", contrast, slopes[level].n_people + slopes[reference].n_people)
            yield _attempt(effect, partial(_slope_difference, slopes[level], slopes[reference]))


def _slope(rows: pd.DataFrame, effect: Effect) -> Effect:
    if effect.n_people < MIN_PEOPLE:
        raise CannotFit(f"fewer than {MIN_PEOPLE} people span {MIN_SLOPE_SPAN_DAYS} days")
    return effect._replace(estimate=mixed_slope(rows["y"], rows["months"], rows["participant"]))


def _slope_difference(first: Effect, second: Effect, effect: Effect) -> Effect:
    a, b = first.estimate, second.estimate
    if a is None or b is None:
        raise CannotFit(first.reason or second.reason)
    se = float(np.hypot(a.se, b.se))
    df = se**4 / (a.se**4 / a.df + b.se**4 / b.df)  # Welch and Satterthwaite
    return effect._replace(estimate=Estimate(a.value - b.value, se, df))


def _attempt(effect: Effect, fit: Callable[[Effect], Effect]) -> Effect:
    try:
        return fit(effect)
    except CannotFit as error:
        return effect._replace(reason=str(error))


def _adjusted(people: pd.DataFrame, who: pd.Index) -> tuple[pd.DataFrame, str]:
    """Return a design of a constant and the covariates that vary among `who`, and their names."""
    parts, names = [pd.DataFrame({"level": 1.0}, who)], []
    for name, values in people.loc[who].items():
        if pd.api.types.is_numeric_dtype(values):
            columns = values.to_frame(f"by_{name}")
        else:  # A category of one person would explain that person away, so it joins the largest.
            shared = values.where(values.duplicated(keep=False), values.mode().min())
            columns = pd.get_dummies(shared, prefix=f"by_{name}", drop_first=True)
        if (columns.nunique() > 1).any():
            parts.append(columns)
            names.append(str(name))
    return pd.concat(parts, axis=1), ", ".join(names)


def _with_hedges_g(y: pd.Series, design: pd.DataFrame, effect: Effect) -> Effect:
    """Estimate the design's last term, also in standard deviations less the small-sample bias."""
    estimate, sd = between_people(y, design)
    g = (1 - 3 / (4 * (len(y) - design.shape[1]) - 1)) * estimate.value / sd
    t = estimate.value / estimate.se
    low, high = nctdtrinc(estimate.df, [0.975, 0.025], t) * estimate.se / sd  # from noncentral t
    return effect._replace(estimate=estimate, standardised=(g, low, high))

"""From a study's question to a table of effects: choosing the rows, and naming the results."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from wildpoint.analysis.inference import effects
from wildpoint.analysis.inference.cohort import Cohort
from wildpoint.analysis.inference.effects import Effect
from wildpoint.analysis.inference.scales import in_logs, scaled_values
from wildpoint.analysis.judging import Analysis
from wildpoint.analysis.measures.diary import WINDOW_DAYS
from wildpoint.analysis.measures.strata import Strata
from wildpoint.errors import WildpointError
from wildpoint.features.measure import Measure
from wildpoint.io import study_tables
from wildpoint.io.tables.headers import key_of
from wildpoint.recordings.periods import UNDATED

# Levels that others are compared with, unless the user names one. Otherwise it is the first.
_REFERENCES = (
    "control",
    "controls",
    "healthy",
    "hc",
    "placebo",
    "off",
    "baseline",
    "before",
    "pre",
)
_COLUMNS = ["measure", "comparison", "contrast", "n_people", "effect", "effect_low", "effect_high"]
_COLUMNS += ["unit", "standardised", "standardised_low", "standardised_high", "standardised_as"]
_COLUMNS += ["df", "p", "p_holm", "adjusted_for", "reason"]


@dataclass(frozen=True)
class Question:
    """What to compare. `wildpoint.compare` describes the fields."""

    groups: str | None = None
    paired: str | None = None
    since: str | None = None
    score: str | None = None
    slope: bool = False
    adjust: tuple[str, ...] = ()
    reference: str | None = None
    bin_hours: float = 1.0
    max_hours: float | None = None
    window_days: int = WINDOW_DAYS

    def splits(self, analysis: Analysis) -> dict[str, Strata]:
        """Check the question against the study's tables, and say how to split the measures."""
        if not any((self.groups, self.paired, self.since, self.score, self.slope)):
            raise WildpointError(
                "Say what to compare: --groups COLUMN, --paired LABEL, --since LABEL, "
                "--score NAME or --slope."
            )
        known = list(study_tables.participants(analysis.db).columns[1:])
        for name in filter(None, (self.groups, *self.adjust)):
            if key_of(name) not in known:
                raise WildpointError(
                    f"The participants table has no column {name!r} (it has "
                    f"{', '.join(known) or 'none'}). Add it with `wildpoint import --participants`."
                )
        asked = {"paired": (self.paired, None), "score": (self.score, None)}
        splits = {
            name: Strata.read(
                analysis.db,
                split or (),
                since,
                self.bin_hours,
                max_hours=self.max_hours,
                window_days=self.window_days,
                timezone=analysis.timezone,
            )
            for name, (split, since) in (asked | {"since": (None, self.since)}).items()
            if split or since
        }
        if self.paired and splits["paired"].attributes:
            raise WildpointError(f"{self.paired!r} does not vary within a person. Use --groups.")
        if self.score and [*splits["score"].dtypes.values()][-1] != np.float64:
            raise WildpointError(
                f"{self.score!r} holds text, and a score must be numbers. Correct its table, or "
                "use --groups or --paired."
            )
        return splits


def comparisons_of(cohort: Cohort, question: Question, measures: Sequence[Measure]) -> pd.DataFrame:
    """Return a row per measure and contrast. `cohort` has the question's `splits`.

    `p_holm` allows for all the tests in the table.
    """
    from statsmodels.stats.multitest import multipletests

    rows = [_row(*pair) for pair in _effects(cohort, question, measures)]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    p = table["p"].dropna().astype(np.float64)
    adjusted = multipletests(p, method="holm")[1] if len(p) else []
    return table.assign(p_holm=pd.Series(adjusted, p.index, np.float64))


def _effects(
    cohort: Cohort, question: Question, measures: Sequence[Measure]
) -> Iterator[tuple[Measure, Effect]]:
    known = study_tables.participants(cohort.analysis.db).set_index("participant")
    usable = cohort.people[cohort.people["usable"]]
    people = known.reindex(usable.index)[list(dict.fromkeys(map(key_of, question.adjust)))]
    if "device" not in people:
        people["device"] = usable["device"].astype(str)
    group, group_levels = None, list[str]()
    if question.groups:
        group, group_levels = in_words(known[key_of(question.groups)])
        if len(group_levels) < 2:
            raise WildpointError(f"Everybody has the same {question.groups}. Name another column.")
    conditions = {}
    for kind in ("paired", "since"):
        if name := getattr(question, kind):
            rows, unit = cohort.split(kind), f" h after {name}" if kind == "since" else ""
            bins = question.bin_hours if kind == "since" else None
            conditions[kind] = rows, *in_words(rows[cohort.splits[kind].columns[-1]], bins, unit)
    _check_levels([group_levels, *(own for *_, own in conditions.values())], question.reference)
    reference = _reference(group_levels, question.reference)
    scores = cohort.split("score") if question.score else None
    days = cohort.usable_days
    dates = pd.to_datetime(days["period"].mask(days["period"] == UNDATED), format="%Y-%m-%d")
    day = (dates - dates.min()).dt.days

    def effects_on(measure: Measure) -> Iterator[Effect]:
        if group is not None:
            yield from effects.group_effects(scaled_values(measure, days), group, reference, people)
        for kind, (rows, condition, own) in conditions.items():
            values = scaled_values(measure, rows).join(condition.rename("condition"))
            if len(own) < 2:
                why = "the valid days cover fewer than two conditions"
                yield Effect("paired", getattr(question, kind), 0, reason=why)
            yield from effects.paired_effects(values, _reference(own, question.reference), own)
        if scores is not None:
            score = scores[cohort.splits["score"].columns[-1]].rename("score")
            values = scaled_values(measure, scores).join(score.astype(np.float64))
            yield from effects.score_effects(values, str(question.score), people)
        if question.slope:
            values = scaled_values(measure, days).join(day.rename("day")).dropna()
            yield from effects.slope_effects(values, group, reference)

    return ((measure, effect) for measure in measures for effect in effects_on(measure))


def in_words(
    values: pd.Series, bin_size: float | None = None, unit: str = ""
) -> tuple[pd.Series, list[str]]:
    """Return the values as words, and those words in the order of the values."""

    def word(value: str | float) -> str:
        if isinstance(value, str):
            return value
        return f"{value:g} to {value + bin_size:g}{unit}" if bin_size else f"{value:.15g}"

    words = {value: word(value) for value in sorted(values.dropna().unique())}
    return values.map(words).astype(object), list(words.values())


def _check_levels(factors: list[list[str]], reference: str | None) -> None:
    """Refuse levels of a factor that differ only in capitals, and a reference that is no level."""
    for spellings in (pd.Series(levels, dtype=str) for levels in factors):
        if len(alike := spellings[spellings.str.casefold().duplicated(keep=False)]):
            raise WildpointError(
                f"The values {' and '.join(map(repr, alike))} differ only in capitals. Spell them "
                "alike, and import their table again."
            )
    if reference is not None and reference not in chain(*factors):
        names = ", ".join(map(repr, chain(*factors)))
        fix = f"Give --reference one of {names}" if names else "Leave out --reference"
        raise WildpointError(f"Nothing is called {reference!r}. {fix}.")


def _reference(levels: Iterable[str], asked: str | None) -> str:
    ranked = sorted(levels, key=lambda one: (one != asked, one.casefold() not in _REFERENCES))
    return ranked[0] if ranked else ""


def _row(measure: Measure, effect: Effect) -> dict[str, object]:
    row = {"measure": measure.name, "unit": "relative" if in_logs(measure) else measure.unit}
    figures: dict[str, object] = {}
    if estimate := effect.estimate:
        values = np.array([estimate.value, *estimate.interval])
        values = np.expm1(np.minimum(values, 100)) if in_logs(measure) else values
        figures = dict(zip(("effect", "effect_low", "effect_high"), values, strict=True))
        figures |= {"df": estimate.df, "p": estimate.p}
    names = ("standardised", "standardised_low", "standardised_high")
    standardised = dict(zip(names, effect.standardised, strict=True))
    return effect._asdict() | row | figures | standardised

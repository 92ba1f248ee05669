"""Every number in a report, from one view of the store, a group of participants at a time."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from wildpoint.analysis.changes.equipment import Circumstances, read_circumstances
from wildpoint.analysis.changes.notices import joined_changes
from wildpoint.analysis.changes.series import headline
from wildpoint.analysis.extract.cache import Cache
from wildpoint.analysis.extract.intact import intact_chunks
from wildpoint.analysis.fitting import fit_groups
from wildpoint.analysis.inference.cohort import Cohort
from wildpoint.analysis.inference.comparisons import Question, in_words
from wildpoint.analysis.judging import Analysis
from wildpoint.analysis.measures.diary import Diary
from wildpoint.analysis.measures.examples import Example, drop_reasons, typical_examples
from wildpoint.analysis.measures.valid_days import is_everyday
from wildpoint.analysis.tasks.trials import trials_in
from wildpoint.analysis.training.evaluation import EVALUATED, evaluation_in
from wildpoint.analysis.training.examples import CLEANED_BY
from wildpoint.analysis.training.settings import TrainingSettings
from wildpoint.classifier.personal import PERSON
from wildpoint.classifier.training import TooLittleData
from wildpoint.errors import FitWarning, WildpointError
from wildpoint.features.registry import columns_for_summaries
from wildpoint.io import study_tables
from wildpoint.io.scope import Scope
from wildpoint.io.tables.headers import key_of
from wildpoint.laws.fits import Fit
from wildpoint.recordings.store.damage import Damage
from wildpoint.recordings.store.database import PathLike, Store
from wildpoint.report.digest import digest_of
from wildpoint.report.questions import Answer, answers_to, question_for

MAX_EVALUATED = 10  # a fit for each of them takes much of a report's time and memory
_SAMPLED_IN_ALL, _SAMPLED_OF_A_LOG = 6000, (250, 1500)  # movements; a log's least and most


@dataclass(frozen=True)
class Findings:
    cohort: Cohort
    lead: str  # the standard time that the study's figures show
    question: Question
    answers: list[Answer]
    groups: pd.Series  # each participant's group, in words
    diary: Diary
    tally: pd.DataFrame  # `n` movements of each kind; `digest.py` lists the columns
    discards: pd.Series  # counts by reason
    sample: pd.DataFrame  # some movements of each log, with their verdicts and `reason`
    rhythms: pd.DataFrame  # `within_days`, `by` hour and by dose
    changes: pd.DataFrame
    quality: pd.DataFrame
    circumstances: Circumstances
    damage: list[Damage]
    examples: dict[tuple[str, str], list[Example]]  # by participant and device
    evaluation: pd.DataFrame | None
    evaluation_note: str
    steering: list[Fit]
    steering_notes: list[str]


def gather(
    analysis: Analysis,
    steering_trials: PathLike | None = None,
    *,
    groups: str | None = None,
    since: str | None = None,
    score: str | None = None,
) -> Findings:
    """Read the store once, and compute what `write_report` shows."""
    known = study_tables.participants(analysis.db).set_index("participant")
    diary = Diary.read(analysis.db, never_a_score=key_of(since or "dose"))
    question = question_for(known, diary, groups, since, score)
    splits = question.splits(analysis)
    steering, steering_notes = _steering(analysis, steering_trials)
    with analysis.open() as store:
        circumstances = read_circumstances(store, analysis.participants)
        cohort = Cohort(analysis, store, splits)
        n_people = max(len(analysis.participants or store.people()), 1)
        n_sampled = int(np.clip(_SAMPLED_IN_ALL // n_people, *_SAMPLED_OF_A_LOG))
        digest = partial(digest_of, cohort=cohort, setups=circumstances.setups, n_sampled=n_sampled)
        columns = {*columns_for_summaries(), *CLEANED_BY, "start_ms", "display_scale", "sample_ms"}
        digests = list(map(digest, analysis.groups(columns, store)))
        sample = _joined(one.sample for one in digests)
        sample["reason"] = drop_reasons(sample, analysis.model)
        logs = sample[sample["context"] == "natural"].groupby(PERSON)
        examples = {
            (str(log[0]), str(log[1])): typical_examples(store, own, 1) for log, own in logs
        }
        paired = sorted(who for one in digests for who in one.paired)
        evaluation, evaluation_note = _evaluation(analysis, store, paired)
        damage = [one for who in cohort.people.index for one in _damage_of(store, who)]
    days = cohort.usable_days
    lead = headline(days if len(days) else cohort.overall[is_everyday(cohort.overall)])
    group_of = known[question.groups] if question.groups else pd.Series(dtype=str)
    return Findings(
        cohort,
        lead,
        question,
        answers_to(question, cohort, lead),
        in_words(group_of)[0].dropna(),
        diary,
        pd.concat([one.tally for one in digests], ignore_index=True),
        pd.concat([one.discards for one in digests]).groupby(level=0).sum(),
        sample,
        _joined(one.rhythms for one in digests),
        joined_changes([one.changes for one in digests]),
        _joined(one.quality for one in digests),
        circumstances,
        damage,
        examples,
        evaluation,
        evaluation_note,
        steering,
        steering_notes,
    )


def _damage_of(store: Store, participant: str) -> list[Damage]:
    """List a participant's damaged spans. The cache already knows which chunks are intact."""
    with Cache(store.path, participant) as cache:
        return intact_chunks(store, participant, cache)[1]


def _joined(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables).sort_values("participant", kind="stable", ignore_index=True)


def _evaluation(scope: Scope, store: Store, paired: list[str]) -> tuple[pd.DataFrame | None, str]:
    """Return the evaluation, if there can be one, and a note on whom it covers."""
    note, chosen = "", scope.participants
    if len(paired) > MAX_EVALUATED:
        note = (
            f"It covers a random {MAX_EVALUATED} of the {len(paired)} people who qualify; "
            "wildpoint evaluate covers them all."
        )
        places = np.random.default_rng(0).choice(len(paired), MAX_EVALUATED, replace=False)
        chosen = [paired[at] for at in places]
    elif len(paired) < 2:
        chosen = []  # nobody need be read to say why there is no evaluation
    try:
        return evaluation_in(scope, store, chosen, EVALUATED, TrainingSettings())[0], note
    except TooLittleData as error:
        return None, f"Not evaluated: {error}."


def _steering(scope: Scope, file: PathLike | None) -> tuple[list[Fit], list[str]]:
    """Fit the file's steering trials, or else the store's. Return the fits and notes on them."""
    table = Path(file) if file is not None else trials_in(scope)
    if isinstance(table, pd.DataFrame) and table.empty:
        return [], []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FitWarning)
        try:
            fits = fit_groups(table).groups
        except WildpointError as error:
            if file is not None:
                raise
            return [], [f"Not fitted: {error}"]
    source = (
        [f"Fitted to the trials of everyone in {table.name}."] if isinstance(table, Path) else []
    )
    return fits, source + [str(one.message) for one in caught if one.category is FitWarning]

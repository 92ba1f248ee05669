"""Reducing each group of participants to what the page needs of their single movements."""

from typing import NamedTuple

import pandas as pd

from wildpoint.analysis.changes.notices import changes_of
from wildpoint.analysis.inference.cohort import Cohort
from wildpoint.analysis.judging import Group
from wildpoint.analysis.measures.quality import LOG, quality_of
from wildpoint.analysis.measures.strata import SINCE
from wildpoint.analysis.measures.valid_days import is_everyday, is_valid
from wildpoint.analysis.training.examples import paired_participants
from wildpoint.analysis.training.thinning import evenly_spaced
from wildpoint.classifier.approaches import APPROACHES
from wildpoint.classifier.personal import PERSON
from wildpoint.classifier.training import usable
from wildpoint.recordings.periods import local_time, period_of
from wildpoint.report.rhythms import within_days

_SAMPLED = [*PERSON, "context", "session_id", "start_ms", "end_ms", "mt_ms", "distance_px"]
_SAMPLED += ["id_bits", "display_scale", "coarse", "deliberate_no_target", "offset_ms"]
_SAMPLED += ["everyday", "deliberate", "approach"]
_TALLIED = ["context", "everyday", "approach", "deliberate", "has_calendar", "has_offset"]


class Digest(NamedTuple):
    """A group's part of the `Findings` of the same names."""

    changes: pd.DataFrame
    quality: pd.DataFrame
    tally: pd.DataFrame
    discards: pd.Series
    sample: pd.DataFrame
    rhythms: pd.DataFrame
    paired: list[str]  # participants whom an evaluation can score


def digest_of(group: Group, cohort: Cohort, setups: pd.DataFrame, n_sampled: int) -> Digest:
    """Add a group to the cohort, and digest it. About `n_sampled` of each log's movements stay."""
    analysis, movements = cohort.analysis, group.found.movements
    daily = cohort.add(group)
    target_free = [name for name in analysis.approaches if not APPROACHES[name].needs_target]
    local = local_time(movements, analysis.timezone)
    judged = analysis.judged(movements, group.inputs).assign(
        deliberate_no_target=analysis.model.classify(group.inputs, target_free)["deliberate"],
        everyday=is_everyday(movements),
        has_offset=movements["utc_offset_min"].notna(),
        period=period_of(movements, "day", analysis.timezone),
        offset_ms=(local - pd.Timestamp(0)).dt.total_seconds() * 1000 - movements["end_ms"],
    )
    sampled = evenly_spaced(judged, LOG, n_sampled)
    inputs = group.inputs.drop(columns=_SAMPLED, errors="ignore")

    valid = is_valid(judged, daily.rename(columns={"period": "day"})) & judged["everyday"]
    hours = {"hour": local.dt.hour}
    if doses := cohort.splits.get("since"):
        hours["dose"] = doses.of(judged)[SINCE]
    rhythms = [within_days(judged, at.where(valid)).assign(by=by) for by, at in hours.items()]

    paired = []
    if (movements["context"] == "task").any():
        paired = paired_participants(judged.loc[usable(movements), [*LOG, "id_bits"]])
    return Digest(
        changes=changes_of(daily, movements, setups, analysis.timezone),
        quality=quality_of(movements, daily),
        tally=judged.groupby(_TALLIED, sort=False).size().reset_index(name="n"),
        discards=group.found.discards["reason"].value_counts(),
        sample=pd.concat([judged.loc[sampled, _SAMPLED], inputs[sampled]], axis=1),
        rhythms=pd.concat(rhythms),
        paired=paired,
    )

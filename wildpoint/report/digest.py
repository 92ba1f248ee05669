"""Reducing each group of participants to what the page needs of their single movements."""

from collections import Counter

import numpy as np
import pandas as pd

from wildpoint.analysis.changes.notices import changes_of
from wildpoint.analysis.changes.series import TIME_NO_TARGET
from wildpoint.analysis.inference.cohort import Cohort
from wildpoint.analysis.judging import Group
from wildpoint.analysis.measures import quality
from wildpoint.analysis.measures.strata import SINCE
from wildpoint.analysis.measures.valid_days import is_everyday, is_valid
from wildpoint.analysis.training.examples import CLEANED_BY, paired_participants
from wildpoint.analysis.training.thinning import evenly_spaced
from wildpoint.classifier.approaches import APPROACHES
from wildpoint.classifier.personal import PERSON
from wildpoint.classifier.training import usable
from wildpoint.features.registry import columns_for_summaries
from wildpoint.recordings.periods import local_time, period_of

_SAMPLED = [*PERSON, "context", "session_id", "start_ms", "end_ms", "mt_ms", "distance_px"]
_SAMPLED += ["id_bits", "display_scale", "coarse", "deliberate_no_target", "offset_ms"]
_SAMPLED += ["p_deliberate", "deliberate", "approach"]
_TALLIED = ["context", "approach", "deliberate", "has_calendar", "has_offset"]


class Digest:
    """Small tables of each group, and `n_sampled` movements of each log, evenly spaced."""

    def __init__(self, cohort: Cohort, setups: pd.DataFrame, n_sampled: int) -> None:
        self._cohort, self._setups, self._n_sampled = cohort, setups, n_sampled
        self.features = columns_for_summaries() | CLEANED_BY
        self.changes: list[pd.DataFrame] = []
        self.quality: list[pd.DataFrame] = []
        self.tallies: list[pd.DataFrame] = []
        self.rhythms: list[pd.DataFrame] = []
        self.samples: list[pd.DataFrame] = []
        self.discards = Counter[str]()
        self.paired: set[str] = set()  # participants whom an evaluation can score

    def add(self, group: Group) -> None:
        analysis, movements = self._cohort.analysis, group.found.movements
        daily = self._cohort.add(group)
        self.quality.append(quality.quality_of(movements, daily))
        self.changes.append(changes_of(daily, movements, self._setups, analysis.timezone))
        reasons = group.found.discards["reason"].value_counts(sort=False)
        self.discards.update({str(reason): n for reason, n in reasons.items()})
        if (movements["context"] == "task").any():
            kept = movements.loc[usable(movements), [*PERSON, "context", "id_bits"]]
            self.paired.update(paired_participants(kept))

        target_free = [name for name in analysis.approaches if not APPROACHES[name].needs_target]
        local = local_time(movements, analysis.timezone)
        judged = analysis.judged(movements, group.inputs).assign(
            deliberate_no_target=analysis.model.classify(group.inputs, target_free)["deliberate"],
            has_offset=movements["utc_offset_min"].notna(),
            period=period_of(movements, "day", analysis.timezone),
            hour=local.dt.hour,
            offset_ms=(local - pd.Timestamp(0)).dt.total_seconds() * 1000 - movements["end_ms"],
        )
        self.tallies.append(judged.groupby(_TALLIED, sort=False).size().reset_index(name="n"))
        sampled = evenly_spaced(judged, quality.LOG, self._n_sampled)
        inputs = group.inputs.drop(columns=_SAMPLED, errors="ignore")
        self.samples.append(pd.concat([judged.loc[sampled, _SAMPLED], inputs[sampled]], axis=1))

        valid = is_valid(judged, daily.rename(columns={"period": "day"})) & is_everyday(judged)
        rows = judged.loc[valid, [*PERSON, "period", TIME_NO_TARGET, "deliberate_no_target"]]
        self.rhythms.append(within_days(rows, judged["hour"][valid]).assign(by="hour"))
        if doses := self._cohort.splits.get("since"):
            self.rhythms.append(within_days(rows, doses.of(judged)[SINCE][valid]).assign(by="dose"))


def within_days(movements: pd.DataFrame, at: pd.Series) -> pd.DataFrame:
    """Compare the log standard time at each value of `at`, such as an hour, with the same day's.

    Pooling days would show a rhythm wherever both the working hours and the level had changed.
    Returns, for each log and value, the `mean` over `n_days` of deliberate movements with its
    `sem`, and the mean of all movements as `unfiltered`.
    """
    log_ms = np.log(movements[TIME_NO_TARGET])
    both = pd.DataFrame(
        {"kept": log_ms.where(movements["deliberate_no_target"]), "unfiltered": log_ms}
    )
    cells = both.groupby([*(movements[key] for key in (*PERSON, "period")), at.rename("at")]).mean()
    days = cells.groupby(level=[*PERSON, "period"])
    # A value that is alone in its day has nothing to be compared with.
    relative = (cells - days.transform("mean")).where(days.transform("count") > 1)
    over_days = relative.groupby(level=[*PERSON, "at"])
    table = over_days["kept"].agg(["mean", "sem", "count"]).rename(columns={"count": "n_days"})
    return table.assign(unfiltered=over_days["unfiltered"].mean()).reset_index()

"""The tables that every answer rests on, and who is usable in them."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from wildpoint.analysis.inference.adherence import calendar_of, per_person
from wildpoint.analysis.judging import Analysis, Group
from wildpoint.analysis.measures.strata import Strata
from wildpoint.analysis.measures.table import group_measures
from wildpoint.analysis.measures.valid_days import NOTHING, is_everyday, is_valid
from wildpoint.classifier.personal import PERSON, STANDARD_TIMES
from wildpoint.features.registry import columns_for_summaries
from wildpoint.recordings.store.database import Store

TWO_DEVICES = "the log looks like two devices under one label"


class Cohort:
    """Gathers small tables from each group of participants. Read them after the last `add`.

    Each of `splits` names a way of splitting the valid days, such as by visit.
    """

    def __init__(
        self, analysis: Analysis, store: Store, splits: Mapping[str, Strata] | None = None
    ) -> None:
        self.analysis, self.splits = analysis, dict(splits or {})
        self._people = analysis.participants or store.people()
        self._parts: dict[str, list[pd.DataFrame]] = {"days": [], "daily": [], "overall": []}
        self._split_parts: dict[str, list[pd.DataFrame]] = {name: [] for name in self.splits}

    @classmethod
    def read(cls, analysis: Analysis, splits: Mapping[str, Strata] | None = None) -> "Cohort":
        with analysis.open() as store:
            cohort = cls(analysis, store, splits)
            for group in analysis.groups(columns_for_summaries(), store):
                cohort.add(group)
                del group  # before the next is read
        return cohort

    def add(self, group: Group) -> pd.DataFrame:
        """Take in a group, and return its measures by day, with the column `valid`."""
        analysis = self.analysis
        days = analysis.rule.days(group.found, analysis.timezone)
        daily = group_measures(analysis, group, "day")
        daily["valid"] = is_valid(daily, days) & is_everyday(daily)
        self._parts["days"].append(days)
        self._parts["daily"].append(daily)
        self._parts["overall"].append(group_measures(analysis, group, "all"))
        if self.splits:
            valid = analysis.on_valid_days(group)
            for name, strata in self.splits.items():
                self._split_parts[name].append(group_measures(analysis, valid, "all", strata))
        return daily

    @cached_property
    def daily(self) -> pd.DataFrame:
        return _joined(self._parts["daily"])

    @cached_property
    def overall(self) -> pd.DataFrame:
        return _joined(self._parts["overall"])

    @cached_property
    def calendar(self) -> pd.DataFrame:
        days, everyday = _joined(self._parts["days"]), self.daily[is_everyday(self.daily)]
        return calendar_of(days, everyday, self._people, self.analysis.start, self.analysis.end)

    @cached_property
    def people(self) -> pd.DataFrame:
        """A row per person: their adherence, their main `device`, and `why_not` if not `usable`.

        Devices differ more than people do, so a person is compared on one device only: that with
        the most valid days that have a standard time.
        """
        valid = self.daily[self.daily["valid"]]
        logs = valid.assign(measured=valid[list(STANDARD_TIMES)].notna().any(axis=1))
        logs = logs.groupby(PERSON, as_index=False)[["measured", "n_movements"]].sum()
        logs = logs.merge(self.overall.loc[is_everyday(self.overall), [*PERSON, "two_devices"]])
        logs["sound"] = (logs["measured"] > 0) & ~logs["two_devices"].astype(bool)
        main = logs.sort_values(["sound", "measured", "n_movements"], kind="stable")
        main = main.drop_duplicates("participant", keep="last").set_index("participant")
        people = per_person(self.calendar).set_index("participant")
        main = main.reindex(people.index)
        recorded = people.index.isin(self.overall["participant"])
        causes = {
            NOTHING: ~recorded,
            "no everyday movements": people["n_movements"] == 0,
            "no valid day": people["n_valid_days"] == 0,
            "no valid day has a standard time": main["measured"] == 0,
            TWO_DEVICES: main["two_devices"].eq(True),
        }
        why_not = np.select([np.asarray(one) for one in causes.values()], list(causes), "")
        return people.assign(device=main["device"], usable=why_not == "", why_not=why_not)

    @cached_property
    def usable_days(self) -> pd.DataFrame:
        return self.usable(self.daily[self.daily["valid"]])

    def split(self, name: str) -> pd.DataFrame:
        """Return the usable people's measures of valid days, split in one of the given ways."""
        return self.usable(_joined(self._split_parts[name]))

    def usable(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Keep the everyday use of usable people on their main device."""
        main = self.people.loc[self.people["usable"], "device"].astype(object)
        return rows[is_everyday(rows) & (rows["participant"].map(main) == rows["device"])]


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    joined = pd.concat(tables).infer_objects()
    return joined.sort_values("participant", kind="stable", ignore_index=True)

"""Months of simulated everyday use, as far as the daily measures.

Playing out every event of thousands of months would take days. So a pool of movements is played
out once, over a sweep of paces, and goes through the real store, segmenter and features. A person's
months are drawn from the pool at each day's pace, and go through the real filter and measures.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from benchmarks.harness import Bench, measures_of
from wildpoint.analysis.extract.extraction import Extract
from wildpoint.arrays import indices_of, ranges, run_starts
from wildpoint.recordings.times import HOUR_MS
from wildpoint.simulation.people import (
    FIRST_MORNING_MS,
    Person,
    daily_paces,
    random_person,
    simulate_use,
)
from wildpoint.simulation.strokes import DISTRACTIONS

STABLE_DAYS = 91
SLOWING = 1.15
DISTRACTED_SHARE = 0.05
PER_DAY = (250, 1000)  # movements on a median day of light and of full use
STORIES = ("stable", "slowed", "distracted", "drifts by 15%", "drifts by 10%")
DRIFTS = {"drifts by 15%": 1.15, "drifts by 10%": 1.1}  # over 90 days
DRIFT_DAY_SD = 0.05

_KINDS = ("deliberate", *DISTRACTIONS)
_LOG_PACES = (-0.8, 0.9)
_POOL_HOURS, _PER_HOUR = 150.0, 240
# Movements are drawn from this far either side of a log pace, and their times scaled to it. From a
# narrower band, the luck of its few movements would act as a lasting error.
_NEAR = 0.15
_TIMES = ["mt_ms", "mt_per_id_ms", "mt_per_log_distance_ms", "mt_per_distance_ms", "press_wait_ms"]


class Months(NamedTuple):
    daily: pd.DataFrame
    per_day: int
    day_sd: float
    story: str  # one of STORIES
    onset: pd.Timestamp | None


class Pool:
    def __init__(self, bench: Bench, rng: np.random.Generator) -> None:
        def log_pace(hour: float) -> float:
            return np.interp(hour, (0, _POOL_HOURS), _LOG_PACES)

        runs = [
            simulate_use(
                Person(device, device, deliberate_share=0.5),
                rng,
                hours=_POOL_HOURS,
                per_hour=_PER_HOUR,
                slowing=lambda hour: np.exp(log_pace(hour)),
            )
            for device in ("mouse", "trackpad")
        ]
        self.found = bench.extract(run.recording for run in runs)
        self.rows = self.found.movements.merge(pd.concat(run.truth for run in runs))
        self.log_pace = log_pace((self.rows["end_ms"].to_numpy() - FIRST_MORNING_MS) / HOUR_MS)
        self.groups = self.rows.groupby(["device", "kind"]).indices
        self.activity = dict(iter(self.found.activity.sort_values("end_ms").groupby("device")))
        self.minutes = {  # the first row of each
            device: indices_of(run_starts(rows["end_ms"].to_numpy()))
            for device, rows in self.activity.items()
        }

    def draw(
        self, rng: np.random.Generator, device: str, kinds: np.ndarray, log_pace: np.ndarray
    ) -> pd.DataFrame:
        chosen = np.empty(len(kinds), np.int64)
        wanted = log_pace + rng.uniform(-_NEAR, _NEAR, len(kinds))
        for number, kind in enumerate(_KINDS):
            rows = self.groups[device, kind]
            nearest = np.searchsorted(self.log_pace[rows], wanted[kinds == number])
            chosen[kinds == number] = rows[nearest.clip(max=len(rows) - 1)]
        drawn = self.rows.take(chosen).reset_index(drop=True)
        drawn[_TIMES] *= np.exp(log_pace - self.log_pace[chosen])[:, None]
        return drawn


def people(bench: Bench, seed: int, n_each: int, stories=STORIES) -> Iterator[Months]:
    """For each amount of use: stable people, and as many with each of the other `STORIES`."""
    rng = np.random.default_rng(seed)
    pool = Pool(bench, rng)
    for _ in range(n_each):
        for per_day in PER_DAY:
            yield from (_months(pool, rng, per_day, story) for story in stories)


def _months(pool: Pool, rng: np.random.Generator, per_day: int, story: str) -> Months:
    onset = int(rng.integers(28, 57)) if story in ("slowed", "distracted") else None
    n_days = STABLE_DAYS if onset is None else onset + 7
    person, days = random_person(rng, "p"), np.arange(n_days)
    log_pace = np.clip(np.log(person.pace), -0.35, 0.35) + np.log(daily_paces(rng, n_days))
    if story in DRIFTS:
        log_pace = log_pace.mean() + (log_pace - log_pace.mean()) * DRIFT_DAY_SD / log_pace.std()
    day_sd = log_pace.std()
    log_pace += np.log(DRIFTS.get(story, 1.0)) * days / 90
    if story == "slowed":
        log_pace[onset:] += np.log(SLOWING)
    takes_weekends_off = rng.random() < 0.5
    used = (rng.random(n_days) > 0.05) & ~(takes_weekends_off & (days % 7 >= 5))
    day = np.repeat(days, rng.poisson(per_day * rng.lognormal(0, 0.4, n_days)) * used)
    share = expit(logit(person.deliberate_share) + rng.normal(0, 0.25, n_days))
    if story == "distracted":
        share[onset:] = DISTRACTED_SHARE
    distraction = 1 + rng.choice(len(DISTRACTIONS), len(day), p=person.distraction_mix)
    kinds = np.where(rng.random(len(day)) < share[day], 0, distraction)

    movements = pool.draw(rng, person.device, kinds, log_pace[day])
    hours = np.sort(24 * day + rng.uniform(0, 2, len(day)))
    movements["end_ms"] = FIRST_MORNING_MS + hours * HOUR_MS
    # Motion between movements comes from as many of the pool's minutes as these would fill.
    minutes = pool.minutes[person.device]
    when = movements["end_ms"].to_numpy()[:: _PER_HOUR // 60]
    chosen = rng.integers(len(minutes) - 1, size=len(when))
    rows = pool.activity[person.device].take(ranges(minutes[chosen], minutes[chosen + 1]))
    activity = rows.assign(end_ms=when.repeat(np.diff(minutes)[chosen])).reset_index(drop=True)
    found = Extract(movements, pool.found.discards[:0], activity)
    first = pd.Timestamp(FIRST_MORNING_MS, unit="ms").normalize()
    return Months(
        measures_of(found, "day"),
        per_day,
        day_sd,
        story,
        None if onset is None else first + pd.Timedelta(days=onset),
    )

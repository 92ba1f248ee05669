"""How right the measures are: python -m benchmarks.accuracy DATA [PART...]"""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.disturb import retimed, stalled, trembling
from benchmarks.harness import Bench, classified, measures_of, median_ratio, run_parts
from benchmarks.validity import with_truth
from tests.builders import extract
from wildpoint.analysis.extract.extraction import Extract
from wildpoint.analysis.training.evaluation import EVALUATED, evaluate
from wildpoint.analysis.training.models import trained_model
from wildpoint.analysis.training.screening import screen
from wildpoint.analysis.training.settings import TrainingSettings
from wildpoint.classifier.inputs import inputs_of
from wildpoint.classifier.model import Model
from wildpoint.classifier.personal import PERSON
from wildpoint.classifier.training import usable
from wildpoint.io.scope import Scope
from wildpoint.recordings.times import HOUR_MS
from wildpoint.simulation.people import (
    FIRST_MORNING_MS,
    Person,
    daily_paces,
    random_person,
    simulate_task,
    simulate_use,
)

TIME = "standard_mt_ms"


def measured(found: Extract, approach: str = "relative", by: str = "all") -> pd.DataFrame:
    table = measures_of(found, by, approach=approach)
    return table[table["context"] == "natural"].set_index(PERSON)


def mean_standard(movements: pd.DataFrame, chosen: pd.Series) -> pd.Series:
    """Each person's standard time over the `chosen` movements."""
    log_ms = np.log(classified(movements)[TIME])
    return np.exp(log_ms[chosen].groupby([movements[key] for key in PERSON]).mean())


def mean_per_id(movements: pd.DataFrame) -> pd.Series:
    return movements.groupby(PERSON)["mt_per_id_ms"].mean()


def paired_study(run: Bench) -> None:
    db, approaches = run.store(run.recordings("spliced")), [*EVALUATED, "relative_no_target"]
    movements = with_truth(run, extract(db).movements)
    table = evaluate(db, approaches=approaches)
    people = evaluate(db, approaches=approaches, per_person=True)
    print(table.set_index("approach").T.round(3).to_string())
    errors = table.set_index("approach")["mt_per_id_error"]
    ours = table.set_index("approach").loc["relative"]
    is_task = usable(movements) & (movements["context"] == "task")
    is_deliberate = movements["kind"] == "deliberate"
    task, perfect = mean_per_id(movements[is_task]), mean_per_id(movements[is_deliberate])
    run.report("spliced: MT/ID error of a perfect filter", (perfect / task - 1).abs().mean())
    task_ms, perfect_ms = (mean_standard(movements, chosen) for chosen in (is_task, is_deliberate))
    figure = "spliced: standard time's error"
    run.report(f"{figure} with a perfect filter", (perfect_ms / task_ms - 1).abs().mean())
    run.report(figure, ours["standard_mt_error"], high=0.04)
    run.report("spliced: MT/ID error", errors["relative"], high=0.04)
    run.report(
        "spliced: over the best of 1 to 4",
        errors["relative"] / errors[list("1234")].min(),
        high=0.5,
    )
    run.report("spliced: Fitts prediction error", ours["fitts_prediction_error"], high=0.07)
    run.report("spliced: mean recall", ours["recall"], low=0.9)
    recalls = people.query("approach == 'relative'")["recall"]
    run.report(
        "spliced: share of people with a recall of 0.8", (recalls >= 0.8).mean(), low=15 / 17
    )


def real_use(run: Bench) -> None:
    web = run.recordings("web")
    found, shaky = run.extract(web), run.extract(trembling(r, 2, 5, only_at_rest=True) for r in web)

    def median_r(movements: pd.DataFrame) -> float:
        people = [own for _, own in movements.groupby("participant") if len(own) >= 5]
        return np.median([own["mt_ms"].corr(own["id_bits"]) for own in people])

    run.report(
        "web: median r(MT, ID), unfiltered", median_r(found.movements.dropna(subset="id_bits"))
    )
    for approach in ("relative", "2"):
        judged = classified(found.movements, approach).dropna(subset="id_bits")
        run.report(
            f"web, {approach}: share kept of those with a target",
            judged["deliberate"].mean(),
            0.15,
            0.45,
        )
        run.report(
            f"web, {approach}: median r(MT, ID)", median_r(judged[judged["deliberate"]]), low=0.75
        )
        before, after = measured(found, approach), measured(shaky, approach)
        names = [TIME, *([f"{TIME}_unfiltered", "n_movements"] * (approach == "2"))]
        for name in names:
            change = (after[name] / before[name] - 1).abs().median()
            run.report(
                f"web, {approach}: median size of change from a resting tremor, {name}",
                change,
                high=0.05,
            )
    desk = measured(run.extract(run.recordings("desk")))
    run.report(
        "desk: share of people with a finite measure",
        np.isfinite(desk["standard_mt_no_target_ms"]).mean(),
        low=1,
    )


def recall(own: pd.DataFrame, model: Model, approach: str) -> float:
    verdicts = model.classify(inputs_of(own, model.inputs([approach]), paired=True), [approach])
    return verdicts["deliberate"][usable(own) & (own["context"] == "task")].mean()


def atypical_people(run: Bench) -> None:
    """Each changed person meets a model of the other, unchanged people."""
    spliced = run.recordings("spliced")
    db, names = run.store(spliced), {one.session.participant for one in spliced}
    others = {name: Scope(db, participant=names - {name}) for name in names}
    models = {
        name: trained_model(scope, ["relative", "1"], TrainingSettings())
        for name, scope in others.items()
    }
    for figure, change in {
        "twice as slow": lambda r: retimed(r, 2),
        "3 px, 6 Hz tremor": lambda r: trembling(r, 3, 6, only_at_rest=False),
        "8 px, 4 Hz tremor": lambda r: trembling(r, 8, 4, only_at_rest=False),
    }.items():
        people = run.extract(map(change, spliced)).movements.groupby("participant")
        for approach in ("1", "relative"):
            recalls = pd.Series(recall(own, models[name], approach) for name, own in people)
            low = 0.8 if approach == "relative" else None
            run.report(f"spliced, {figure}, {approach}: mean recall", recalls.mean(), low)
        run.report(f"spliced, {figure}, relative: share of people at 0.8", (recalls >= 0.8).mean())


def tremor_power(run: Bench) -> None:
    spliced = run.recordings("spliced")
    powers = pd.DataFrame(
        {
            px: measured(run.extract(trembling(r, px, 5, only_at_rest=False) for r in spliced))[
                "tremor_power_px2"
            ]
            for px in (0, 1, 2, 4, 8)
        }
    )
    for px in powers:
        run.report(f"spliced: median tremor power in px², {px} px added", powers[px].median())
    rising = (powers.diff(axis=1).iloc[:, 1:] > 0).all(axis=1)
    run.report("spliced: share of people whose power rises at every step", rising.mean(), low=0.9)


def deliberate_share(run: Bench) -> None:
    found = run.extract(run.recordings("spliced"))
    natural = with_truth(run, found.movements).query("context == 'natural'")
    values = {}
    for share in (1.0, 0.3, 0.15):
        parts = []
        for _, own in natural.groupby("participant"):
            good, rest = own[own["kind"] == "deliberate"], own[own["kind"] != "deliberate"]
            n_rest = round(len(good) * (1 - share) / share)
            parts += [good, rest.sample(n_rest, replace=n_rest > len(rest), random_state=0)]
        mixed = found._replace(movements=pd.concat(parts, ignore_index=True))
        values[share] = {a: measured(mixed, a) for a in ("2", "relative")}
    for approach, name in product(("2", "relative"), (TIME, "mt_per_id_ms")):
        for share in (0.3, 0.15):
            change = (
                (values[share][approach][name] / values[1.0][approach][name] - 1).abs().median()
            )
            figure = f"spliced, {approach}, {name}: median size of change, share 1 to {share}"
            run.report(figure, change, high=0.05 if approach == "relative" else None)
    ring = run.extract(
        r._replace(session=r.session._replace(context="natural")) for r in run.recordings("ring")
    )
    for approach in ("2", "relative"):
        table = measured(ring, approach)
        bias = median_ratio(table[TIME], table[f"{TIME}_unfiltered"]) - 1
        bounds = (-0.05, 0.05) if approach == "relative" else ()
        run.report(f"ring as natural, {approach}: median bias against all movements", bias, *bounds)


def stalls(run: Bench) -> None:
    """Intermittent symptoms look like distraction. This is how much of one is left."""
    spliced = [r for r in run.recordings("spliced") if r.session.context == "natural"]
    found, rng = run.extract(spliced), np.random.default_rng(0)
    own = dict(list(found.movements.groupby("participant")))
    after = run.extract(stalled(r, own[r.session.participant], 0.4, rng) for r in spliced)
    kinds = with_truth(run, found.movements)
    deliberate = kinds.query("kind == 'deliberate'")
    slowing = 0.4 * np.log1p(550 / deliberate["mt_ms"])
    true = np.expm1(slowing.groupby(deliberate["participant"]).mean()).median()
    before, after = measured(found), measured(after)
    seen = median_ratio(after[TIME], before[TIME]) - 1
    run.report("spliced, stalls in 40% of movements: true slowing of deliberate ones", true)
    run.report("spliced, stalls in 40% of movements: filtered slowing", seen)
    run.report("spliced, stalls in 40% of movements: share that survives the filter", seen / true)
    unfiltered = median_ratio(after[f"{TIME}_unfiltered"], before[f"{TIME}_unfiltered"])
    run.report("spliced, stalls in 40% of movements: unfiltered slowing", unfiltered - 1)
    run.report(
        "spliced, stalls in 40% of movements: rise in the share dropped",
        (after["share_dropped"] - before["share_dropped"]).median(),
        low=0.01,  # so that what the filter hides leaves a trace
    )


def slow_hours(run: Bench) -> None:
    rng = np.random.default_rng(1)
    for per_hour, factor in ((240, 1.3), (240, 1.6), (100, 1.3)):
        people = [random_person(rng, f"{number}") for number in range(30)]
        days = [
            simulate_use(
                p,
                rng,
                hours=6,
                per_hour=per_hour,
                slowing=lambda h, f=factor: f if 3 <= h < 4 else 1,
            )
            for p in people
        ]
        hours = measured(run.extract(day.recording for day in days), by="hour")
        slow = hours["period"].str.endswith("12:00")
        usual = hours[~slow].groupby(PERSON)[TIME].median()
        shown = (median_ratio(hours[slow][TIME], usual) - 1) / (factor - 1)
        run.report(
            f"simulated, {per_hour} an hour: share shown of an hour {factor} times slower",
            shown,
            low=0.8,
        )


def intervals(run: Bench) -> None:
    """Whether an interval holds the person's own level, around which their days vary."""
    rng = np.random.default_rng(2)
    steady = simulate_use(Person("p", deliberate_share=1), rng, hours=20).recording
    level_ms = measured(run.extract([steady]))[f"{TIME}_unfiltered"].iloc[0]
    for n_days, hours in ((1, 0.5), (1, 4), (7, 1)):
        people = [
            replace(
                random_person(rng, f"{n}"), device="mouse", deliberate_share=rng.uniform(0.2, 0.8)
            )
            for n in range(100)
        ]
        recordings = [
            simulate_use(
                replace(person, pace=person.pace * factor),
                rng,
                hours=hours,
                start_ms=FIRST_MORNING_MS + day * 24 * HOUR_MS,
            ).recording
            for person in people
            for day, factor in enumerate(daily_paces(rng, n_days))
        ]
        table = measured(run.extract(recordings)).dropna(subset=TIME).droplevel("device")
        true_ms = pd.Series({one.name: one.pace * level_ms for one in people})[table.index]
        covered = true_ms.between(table[f"{TIME}_low"], table[f"{TIME}_high"])
        figure = f"simulated, {n_days} days of {hours} h"
        run.report(f"{figure}: intervals that hold the person's level", covered.mean(), low=0.9)
        run.report(f"{figure}: half-width", median_ratio(table[f"{TIME}_high"], table[TIME]) - 1)
        run.report(f"{figure}: bias", median_ratio(table[TIME], true_ms) - 1)


def screening(run: Bench) -> None:
    rng = np.random.default_rng(3)
    attentive = [simulate_task(random_person(rng, f"{n}"), rng).recording for n in range(30)]
    distracted = [
        r._replace(session=r.session._replace(context="task"))
        for r in run.recordings("spliced")
        if r.session.context == "natural"
    ]
    for figure, recordings in {
        "ring": run.recordings("ring"),
        "game": run.recordings("game"),
        "simulated tasks": attentive,
        "spliced's natural movements as a task": distracted,
    }.items():
        share = screen(run.store(recordings))["flagged"].mean()
        bounds = (0.9, None) if recordings is distracted else (None, 0.1)
        run.report(f"{figure}: share flagged by `screen`", share, *bounds)


PARTS = (
    paired_study,
    real_use,
    atypical_people,
    tremor_power,
    deliberate_share,
    stalls,
    slow_hours,
    intervals,
    screening,
)

if __name__ == "__main__":
    run_parts(__doc__, PARTS)

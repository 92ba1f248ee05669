"""Whether the standard time measures the person: python -m benchmarks.validity DATA [PART...]

Real logs are read as they are, or altered in a known way. Each figure stands beside the plain
baseline, which is the geometric mean of the quickest quarter, and beside no filter at all.
"""

import numpy as np
import pandas as pd

from benchmarks.disturb import enlarged, overshooting, slowed_in_place, trembling
from benchmarks.harness import Bench, classified, measures_of, run_parts
from wildpoint.analysis.extract.extraction import Extract
from wildpoint.analysis.measures.statistics import MIN_DELIBERATE
from wildpoint.analysis.training.evaluation import quickest_quarter
from wildpoint.classifier.personal import STANDARD_TIMES
from wildpoint.recordings.periods import period_of

WITH_TARGET, NO_TARGET = STANDARD_TIMES
DAY_MS = 86_400_000
DAYS_TIMEZONE = "Asia/Kolkata"  # of most people in `days`
METHODS = ["filtered", "baseline", "unfiltered"]


def daily(found: Extract, time: str, timezone: str = "UTC") -> pd.DataFrame:
    """For each participant and day: the log of this time by each of `METHODS`, and the measures."""
    keys = ["participant", "period"]
    table = measures_of(found, "day", timezone).set_index(keys)
    judged = classified(found.movements, timezone=timezone)
    judged = judged.assign(period=period_of(judged, "day", timezone))
    quickest = np.log(judged[time][quickest_quarter(judged, keys, time)])
    days = quickest.groupby([judged[key] for key in keys])
    return table.assign(
        filtered=np.log(table[time]),
        baseline=days.mean().where(days.count() >= MIN_DELIBERATE),
        unfiltered=np.log(table[f"{time}_unfiltered"]),
    )


def as_days(found: Extract, days: list[pd.DataFrame]) -> Extract:
    """These sets of movements as consecutive days of natural use, one every 5 s."""
    dated = pd.concat(
        rows.assign(
            has_calendar=True,
            context="natural",
            end_ms=(20_000 + number) * DAY_MS + 5000.0 * rows.groupby("participant").cumcount(),
        )
        for number, rows in enumerate(days)
    )
    return Extract(dated.reset_index(drop=True), found.discards[:0], found.activity[:0])


def second_day_change(days: pd.DataFrame) -> pd.DataFrame:
    """Each participant's second day over their first, less 1, from columns of logs."""
    return np.expm1(days.groupby("participant").diff().groupby("participant").nth(1))


def with_truth(run: Bench, movements: pd.DataFrame) -> pd.DataFrame:
    truth = pd.read_csv(run.events / "spliced-truth.csv").round({"end_ms": 1})
    return movements.round({"end_ms": 1}).merge(truth, how="left")


def compare(run: Bench, figure: str, values: pd.Series, *bounds: float | None) -> None:
    """Report a value for each method. Only the filtered one has a target."""
    for method, value in values.items():
        run.report(f"{figure}, {method}", value, *(bounds if method == "filtered" else ()))


def day_to_day(run: Bench) -> None:
    recordings = run.recordings("days")
    found = run.extract(recordings)
    usual = daily(found, NO_TARGET, DAYS_TIMEZONE).query("n_movements >= 50")
    slow = daily(
        run.extract(slowed_in_place(one, 1.3) for one in recordings), NO_TARGET, DAYS_TIMEZONE
    )
    gain = (slow[METHODS] - usual[METHODS]).median() / np.log(1.3)

    def scatter(logs: pd.DataFrame) -> pd.Series:
        people = logs.groupby("participant")
        squares = (logs - people.transform("mean")) ** 2
        return np.sqrt(squares.sum() / (people.count() - 1).sum())

    compare(run, "days: scatter", scatter(usual[METHODS]))
    compare(run, "days: gain", gain, 0.9)
    compare(run, "days: scatter over gain", scatter(usual[METHODS]) / gain, None, 0.07)
    run.report(
        f"days: empty, of {len(usual)}", usual["filtered"].isna().sum(), high=0.15 * len(usual)
    )
    for participant, sd in usual["filtered"].groupby("participant").std().items():
        run.report(f"days: scatter of {participant}", sd)
    untimed = found._replace(movements=found.movements.assign(click_duration_ms=np.nan))
    mixed = daily(untimed, NO_TARGET, DAYS_TIMEZONE).query("n_movements >= 50")
    compare(run, "days: scatter if taps are not told from buttons", scatter(mixed[METHODS]))

    measured = usual.dropna(subset="filtered")
    people = measured["filtered"].groupby("participant")
    others = np.exp(
        (people.transform("sum") - measured["filtered"]) / (people.transform("size") - 1)
    )
    covered = others.between(measured[f"{NO_TARGET}_low"], measured[f"{NO_TARGET}_high"])
    run.report("days: intervals that hold the mean of the other days", covered.mean(), low=0.9)


def target_mix(run: Bench) -> None:
    found = run.extract(run.recordings("web"))
    aimed = found.movements.dropna(subset="id_bits")
    aimed = aimed[aimed.groupby("participant")["id_bits"].transform("size") >= 80]
    for key, time, per_unit in (
        ("id_bits", WITH_TARGET, "mt_per_id_ms"),
        ("distance_px", WITH_TARGET, "mt_per_id_ms"),
        ("target_px", WITH_TARGET, "mt_per_id_ms"),
        ("distance_px", NO_TARGET, "mt_per_log_distance_ms"),
    ):
        upper = aimed.groupby("participant")[key].rank(pct=True, method="first") > 0.5
        days = daily(as_days(found, [aimed[~upper], aimed[upper]]), time)
        change = second_day_change(days[METHODS].assign(**{per_unit: np.log(days[per_unit])}))
        figure = f"web, {time}: upper half by {key} over lower"
        compare(run, figure, change.median(), -0.06, 0.06)
        run.report(f"  people measured, of {len(change)}", change["filtered"].count())


def symptoms(run: Bench) -> None:
    desk = run.recordings("desk")
    calm = run.extract(desk)
    before = daily(calm, NO_TARGET)

    def change(recordings) -> pd.DataFrame:
        after = daily(run.extract(recordings), NO_TARGET)
        counts = after["n_movements"] / before["n_movements"] - 1
        return np.expm1(after[METHODS] - before[METHODS]).assign(count=counts).mean()

    for px, hz in ((4, 5), (8, 5), (20, 5), (12, 3.5), (12, 8)):
        shaky = (trembling(one, px, hz, only_at_rest=False) for one in desk)
        compare(run, f"desk, {px} px tremor at {hz} Hz: change", change(shaky), -0.08, 0.08)

    kept = classified(calm.movements).query("deliberate")
    truth = np.log1p(300 * (kept["distance_px"] >= 100) / kept["mt_ms"]).groupby(
        kept["participant"]
    )
    true_change = np.expm1(truth.mean()).mean()
    own = calm.movements.groupby(["participant", "session"])
    ataxic = (overshooting(one, own.get_group(one.session[:2]), 0.25, 300) for one in desk)
    run.report("desk, lasting overshoot: true slowing of the movements kept before", true_change)
    compare(run, "desk, lasting overshoot: change", change(ataxic), 0.75 * true_change)

    shaky = [trembling(one, 3, 5, only_at_rest=False) for one in desk]
    plain, sharp = (
        daily(run.extract(enlarged(one, n) for one in shaky), NO_TARGET) for n in (1, 2)
    )
    compare(
        run, "desk at 200%: change", np.expm1(sharp[METHODS] - plain[METHODS]).mean(), -0.02, 0.02
    )


def unusual_people(run: Bench) -> None:
    lab = run.extract(run.recordings("lab")).movements.assign(context="natural")
    aimed = classified(lab).dropna(subset="id_bits")
    kept = aimed.groupby("participant")["deliberate"].mean()
    run.report("lab as natural use: least share kept of anybody", kept.min(), low=0.6)

    trackball = [one for one in run.recordings("trackball") if one.session.device == "trackball"]
    clicks = pd.Series([len(one.events.presses()) for one in trackball])
    clicks = clicks.groupby([one.session.participant for one in trackball]).sum()
    n_found = run.extract(trackball).movements.groupby("participant").size()
    least = (n_found / clicks).fillna(0).min()
    run.report("trackball: least share of anybody's clicks that end a movement", least, low=0.6)


def distracted_day(run: Bench) -> None:
    found = run.extract(run.recordings("spliced"))
    usual = with_truth(run, found.movements).query("context == 'natural'").dropna(subset="kind")
    good, others = (usual[(usual["kind"] == "deliberate") == flag] for flag in (True, False))
    n_others = good["participant"].map(others["participant"].value_counts())
    for share in (0.15, 0.05, 0.0):
        few = good[good.groupby("participant").cumcount() < n_others * share / (1 - share)]
        second = pd.concat([others, few]).sample(frac=1, random_state=0)
        change = second_day_change(daily(as_days(found, [usual, second]), WITH_TARGET)[METHODS])
        figure = f"spliced, a day {share:.0%} deliberate"
        compare(run, f"{figure}: people over 10% off", (change.abs() > 0.1).sum(), None, 2)
        run.report(
            f"{figure}: people left empty, of {len(change)}", change["filtered"].isna().sum()
        )


def slower_day(run: Bench) -> None:
    """Each person's log against its own copy, stretched in time."""
    web = run.recordings("web")
    found = run.extract(web)
    slow = run.extract(slowed_in_place(one, 1.3) for one in web).movements
    for time in STANDARD_TIMES:
        change = second_day_change(daily(as_days(found, [found.movements, slow]), time)[METHODS])
        figure = f"web, {time}: a copy 1.3 times slower reads as"
        compare(run, figure, change.median() + 1, 1.26, 1.34)
        run.report("  people measured", change["filtered"].count())


PARTS = (day_to_day, target_mix, symptoms, unusual_people, distracted_day, slower_day)

if __name__ == "__main__":
    run_parts(__doc__, PARTS)

"""The symptom profile on real logs, with symptoms added: python -m benchmarks.symptoms DATA"""

from itertools import product

import numpy as np
import pandas as pd

from benchmarks import disturb
from benchmarks.harness import Bench, measures_of, run_parts
from wildpoint.analysis.changes.equipment import read_circumstances
from wildpoint.analysis.changes.notices import changes_of
from wildpoint.analysis.extract.extraction import Extract
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.times import HOUR_MS
from wildpoint.simulation.people import FIRST_MORNING_MS

_TIMEZONE = "Asia/Kolkata"
_CLICKS = ["click_duration_ms_unfiltered", "click_slip_px_unfiltered", "failed_click_share"]
_ADJUSTED = ["overshoot_share", "overshoot_size", "n_corrections", "n_reentries", "pause_share"]
_ADJUSTED += ["pause_ms", "press_wait_ms"]
_MEASURES = ["tremor_amplitude_px", *_ADJUSTED, "standard_mt_sd", *_CLICKS]


def _some(movements, share, rng):
    return movements[rng.random(len(movements)) < share]


# For each symptom: its own measures, and how to add it at severity 1 to 4.
_SYMPTOMS = {
    "tremor": (
        ["tremor_amplitude_px"],
        lambda log, _, k, rng: disturb.trembling(log, 2**k, rng.uniform(3, 11), only_at_rest=False),
    ),
    "overshoot": (
        ["overshoot_share", "overshoot_size"],
        lambda log, own, k, rng: disturb.overshooting(log, _some(own, k / 4, rng), 0.2, 250),
    ),
    "corrections": (
        ["n_corrections", "n_reentries"],
        lambda log, own, k, rng: disturb.correcting(log, _some(own, k / 4, rng)),
    ),
    "stalls": (
        ["pause_share", "pause_ms"],
        lambda log, own, k, rng: disturb.stalled(log, own, k / 5, rng),
    ),
    "waits": (["press_wait_ms"], lambda log, own, k, _: disturb.waiting(log, own, 80 * k)),
    "unevenness": (
        ["standard_mt_sd"],
        lambda log, own, k, rng: disturb.uneven(log, own, 0.2 * k, rng),
    ),
    "long clicks": (_CLICKS[:1], lambda log, own, k, _: disturb.pressing(log, own, 30 * k, 0)),
    "slips": (_CLICKS[1:2], lambda log, own, k, _: disturb.pressing(log, own, 2, k)),
    "repeats": (
        _CLICKS[2:],
        lambda log, own, k, rng: disturb.repeating(log, _some(own, k / 10, rng)),
    ),
}


def _with(bench: Bench, logs, movements: pd.DataFrame, add) -> Extract:
    """The logs, each changed by `add(log, its movements, rng)` with the same random numbers."""
    own = dict(iter(movements.groupby(["participant", "session"])))
    return bench.extract(
        add(log, own[log.session[:2]], np.random.default_rng(seed))
        for seed, log in enumerate(logs)
        if log.session[:2] in own
    )


def no_tremor(bench: Bench) -> None:
    for name in ("web", "days", "lab", "activities"):
        rows = measures_of(bench.extract(bench.recordings(name)))
        px = rows.groupby("participant")["tremor_amplitude_px"].max()
        figure = f"{name}: no tremor above 1 px ({px.count()} people of {len(px)} can be told)"
        bench.report(figure, (px.dropna() <= 1).mean(), low=0.9)


def severities(bench: Bench) -> None:
    """On the start of each desktop user's longest log, and on the web users who did the most."""
    longest = {}
    for name in ("days", "desk", "activities"):
        for log in sorted(bench.recordings(name), key=lambda log: len(log.events)):
            longest[name, log.session.participant] = log._replace(events=log.events[:20_000])
    web = sorted(bench.recordings("web"), key=lambda log: -len(log.events.presses()))
    logs = [*longest.values(), *web[:20]]
    found = bench.extract(logs)
    plain, leaks = measures_of(found).set_index("participant")[_MEASURES], {}
    for symptom, (own_measures, add) in _SYMPTOMS.items():
        steps = [plain]
        for k in range(1, 5):
            changed = _with(
                bench, logs, found.movements, lambda log, own, rng, k=k, f=add: f(log, own, k, rng)
            )
            steps.append(measures_of(changed).set_index("participant")[_MEASURES])
        for name in own_measures:
            values = pd.concat([step[name] for step in steps], axis=1)[plain[name].notna()]
            rises = (np.diff(values) > 0).all(axis=1)
            bench.report(
                f"{symptom}: {name} rises at every step (n = {len(rises)})", rises.mean(), 0.9
            )
        leaks[symptom] = (steps[2] - plain).median()
    print("The median person without a symptom, and the median change at the second severity:")
    print(pd.DataFrame({"none": plain.median(), **leaks}).round(2).to_string())


def _dealt(found: Extract, person: str, days: np.ndarray, blocks: np.ndarray) -> Extract:
    """Each of these blocks, which are equal shares of the person's movements, on its day."""
    tables = [rows[rows["participant"] == person] for rows in found]
    order = tables[0]["end_ms"].sort_values().to_numpy()
    edges_ms = order[np.linspace(0, len(order), len(blocks), endpoint=False).astype(int)]
    dealt = []
    for rows in tables:
        block = np.maximum(edges_ms.searchsorted(rows["end_ms"], "right") - 1, 0)
        day = days[blocks[block]]
        rows, day = rows[day >= 0], day[day >= 0]
        within_ms = 10_000.0 * rows["end_ms"].groupby(day).rank(method="first").clip(upper=5000)
        end_ms = FIRST_MORNING_MS + day * 24 * HOUR_MS + within_ms
        dealt.append(rows.assign(end_ms=end_ms, has_calendar=True, utc_offset_min=0.0))
    return Extract(*dealt)


def onsets(bench: Bench, n_before: int = 14, n_runs: int = 6, blocks_a_day: int = 6) -> None:
    """Two plain weeks and a week with the symptom, each day dealt from parts of a real log."""
    logs = bench.recordings("days")
    found, day = bench.extract(logs), np.arange(n_before + 7).repeat(blocks_a_day)
    counts = found.movements["participant"].value_counts()
    with Store(bench.store([])) as store:
        setups = read_circumstances(store).setups
    for symptom, names, add in (
        ("nothing", "", lambda log, *_: log),
        (
            "a 4 px tremor",
            "tremor",
            lambda *args: _SYMPTOMS["tremor"][1](*args[:2], 2, np.random.default_rng(0)),
        ),
        ("overshoot", "overshoot", lambda log, own, _: disturb.overshooting(log, own, 0.2, 250)),
        ("stalls in 40%", "pause", lambda log, own, rng: disturb.stalled(log, own, 0.4, rng)),
    ):
        changed, named = _with(bench, logs, found.movements, add), []
        for person, seed in product(counts.index[counts >= 2000], range(n_runs)):
            blocks = np.random.default_rng(seed).permutation(len(day))
            before = _dealt(found, person, np.where(day < n_before, day, -1), blocks)
            after = _dealt(changed, person, np.where(day >= n_before, day, -1), blocks)
            both = Extract(
                *(pd.concat(pair, ignore_index=True) for pair in zip(before, after, strict=True))
            )
            daily = measures_of(both, "day").assign(valid=True)
            notices = changes_of(daily, both.movements, setups, "UTC")
            named.append(notices["measure"].str.startswith(names).any())
        figure = (
            f"Onset of {symptom}: runs with {'its' if names else 'any'} notice (n = {len(named)})"
        )
        bench.report(figure, np.mean(named), low=0.9 if names else None)


def reliability(bench: Bench) -> None:
    """ICC(1) of single days with 50 or more movements, beside the plain unfiltered figures."""
    days = measures_of(bench.extract(bench.recordings("days")), "day", _TIMEZONE)
    days = days[days["n_movements"] >= 50]
    plain = ["n_pauses_unfiltered", "n_submovements_unfiltered", "tremor_power_px2_unfiltered"]
    print(f"{len(days)} days; with tremor: {(days['tremor_amplitude_px'] > 0).sum()}")
    for name in [*_MEASURES[1:], "standard_mt_no_target_ms", *plain]:
        people = days.dropna(subset=name).groupby("participant")[name]
        if people.ngroups:
            n, mean = people.size(), days[name].mean()
            within = (people.var() * (n - 1)).sum() / (n - 1).sum()
            between = (n * (people.mean() - mean) ** 2).sum() / (len(n) - 1)
            typical_n = (n.sum() - (n**2).sum() / n.sum()) / (len(n) - 1)
            icc = (between - within) / (between + (typical_n - 1) * within)
            figure = f"{name}: mean {mean:.3g}, SD between days {within**0.5:.2g}; ICC"
            # Koo and Li 2016 call an ICC below 0.5 poor.
            bench.report(figure, icc, low=None if name in plain else 0.5)


def target_mix(bench: Bench) -> None:
    """Each person's longer against their shorter movements, and larger against smaller targets."""
    for name, key in (("days", "distance_px"), ("web", "distance_px"), ("web", "target_px")):
        found = bench.extract(bench.recordings(name))
        rows = found.movements.dropna(subset=key)
        half = rows.groupby("participant")[key].rank(pct=True, method="first") > 0.5
        rows = rows.assign(device=half.map({False: "low", True: "high"})).reset_index(drop=True)
        adjusted = measures_of(Extract(rows, found.discards[:0], found.activity[:0]))
        summaries = dict.fromkeys(_ADJUSTED, "mean") | {"press_wait_ms": "median"}
        plain = rows.groupby(["participant", "device"], as_index=False).agg(summaries)
        for measure in _ADJUSTED:
            pairs = adjusted.pivot(index="participant", columns="device", values=measure).dropna()
            if len(pairs):
                was = plain.pivot(index="participant", columns="device", values=measure)
                was, now = (own.loc[pairs.index].mean() for own in (was, pairs))
                figure = f"{name}, by {key}: {measure} (unadjusted {was.high / was.low - 1:+.0%})"
                bench.report(figure, now.high / now.low - 1)


if __name__ == "__main__":
    run_parts(__doc__, (no_tremor, severities, onsets, reliability, target_mix))

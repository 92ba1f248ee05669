"""The standard time measures the simulated person, not their targets, screen or attention."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import gmean

import wildpoint
from tests.builders import Script, stored
from wildpoint.recordings.events import Note
from wildpoint.recordings.times import HOUR_MS
from wildpoint.simulation.people import FIRST_MORNING_MS, Person, simulate_use

TIMES = ["standard_mt_ms", "standard_mt_no_target_ms"]
STEADY = Person("p", deliberate_share=0.4)


def day(number, person=STEADY, seed=None, hours=2, **options):
    rng = np.random.default_rng(number if seed is None else seed)
    start_ms = FIRST_MORNING_MS + number * 24 * HOUR_MS
    return simulate_use(person, rng, hours=hours, start_ms=start_ms, **options).recording


@pytest.fixture
def daily(tmp_path):
    def measure(*recordings, by="day"):
        db = tmp_path / f"{len(list(tmp_path.glob('*.db')))}.db"
        return wildpoint.measure(stored(db, *recordings), by=by)

    return measure


def second_over_first(table, names=TIMES):
    return (table[names].iloc[1] / table[names].iloc[0]).tolist()


@pytest.mark.parametrize(
    ("easy", "hard", "times"),
    [
        ({"median_distance_px": 150}, {"median_distance_px": 700}, TIMES),
        ({"widths_px": (32, 48)}, {"widths_px": (14, 18)}, TIMES[:1]),
    ],
)
def test_harder_movements_take_longer_and_are_no_change(daily, easy, hard, times):
    ratios = []
    for seed in (0, 10, 20):
        days = [day(n, seed=seed + n, **mix) for n, mix in enumerate([{}] * 5 + [easy, hard])]
        ratios.append(second_over_first(daily(*days)[5:], ["mt_ms_unfiltered", *times]))
    mt, *standard = np.mean(ratios, axis=0)
    assert mt > 1.1
    assert standard == approx([1] * len(times), abs=0.08)


@pytest.mark.parametrize(("a_ms", "b_ms"), [(450, 110), (700, 60), (80, 220)])
def test_a_careful_person_keeps_their_own_fitts_line(daily, a_ms, b_ms):
    script, rng = Script(), np.random.default_rng(0)
    for number in range(400):
        id_bits, width_px = rng.uniform(1.5, 6), rng.choice([12, 16, 24])
        mt_ms = (a_ms + b_ms * id_bits) * rng.lognormal(0, 0.13)
        script.stroke(width_px * (2**id_bits - 1) * (-1) ** number, ms=0.8 * mt_ms)
        script.wait(0.2 * mt_ms).tap(width_px).wait(2000)
    row = daily(script.recording()).iloc[0]
    assert row["share_dropped"] < 0.1
    assert (row["fitts_a_ms"], row["fitts_b_ms"]) == approx((a_ms, b_ms), rel=0.1, abs=25)
    assert row["standard_mt_ms"] == approx(a_ms + b_ms * np.log2(300 / 24 + 1), rel=0.04)


@pytest.mark.parametrize(("px", "hz"), [(8, 5), (20, 4), (20, 8)])
def test_a_tremor_that_costs_no_time_changes_neither_time_nor_count(daily, px, hz):
    table = daily(day(0), day(1, replace(STEADY, tremor_px=px, tremor_hz=hz), seed=0))
    assert second_over_first(table) == approx([1, 1], abs=0.06)
    assert second_over_first(table, ["n_movements"]) == approx([1], abs=0.03)
    assert second_over_first(table, ["tremor_power_px2"])[0] > 3


def test_lasting_overshoot_reads_as_the_slowing_that_it_is_from_its_first_day(tmp_path):
    rng, ataxic = np.random.default_rng(0), replace(STEADY, overshoot=0.4)
    runs = [
        simulate_use(person, rng, hours=2, start_ms=FIRST_MORNING_MS + number * 24 * HOUR_MS)
        for number, person in enumerate([STEADY, ataxic])
    ]
    db = stored(tmp_path / "a.db", *(run.recording for run in runs))
    calm, shaky = (
        gmean(wildpoint.movements(db).merge(run.truth.query("kind == 'deliberate'"))[TIMES[1]])
        for run in runs
    )
    table = wildpoint.measure(db, by="day")
    assert shaky / calm > 1.25
    assert second_over_first(table) == approx([shaky / calm] * 2, rel=0.06)
    assert table["share_dropped"][1] < table["share_dropped"][0] + 0.1


def test_someone_who_rests_before_every_press_is_measured_with_the_rest(daily):
    attentive = replace(STEADY, deliberate_share=1.0)
    table = daily(day(0, attentive), day(1, replace(attentive, wait_ms=2000), seed=0))
    assert second_over_first(table, ["n_movements"]) == approx([1], abs=0.03)
    assert table["standard_mt_ms"].diff()[1] == approx(2000, rel=0.1)
    assert table["share_dropped"][1] < 0.2


def on_display(recording, factor, **setup):
    """The same hand with `factor` times the pixels."""
    events = recording.events
    notes = [
        note._replace(body={"box": [factor * px for px in note.body["box"]]})
        if note.kind == "target"
        else note._replace(body=note.body | setup)
        for note in recording.notes
    ]
    sharp = replace(events, x=events.x * factor, y=events.y * factor)
    return recording._replace(events=sharp, notes=notes)


def monitor(scale, left=0):
    return {"left": left, "top": 0, "width": 1920 * scale, "height": 1080 * scale, "scale": scale}


@pytest.mark.parametrize(
    ("factor", "setup"),
    [
        (2, {"monitors": [monitor(2)], "platform": "win32"}),
        (1.25, {"monitors": [monitor(1, left=-1920), monitor(1.25)]}),
        (1, {"monitors": [monitor(2)], "platform": "darwin"}),
        (1.5, {"scale": 1.5}),
        (1, {"monitors": [{"scale": "large"}, 7], "scale": 0}),
    ],
)
def test_the_display_scale_changes_no_figure(daily, factor, setup):
    plain = day(0, replace(STEADY, tremor_px=3), hours=0.5)
    table, sharp = daily(plain), daily(on_display(plain, factor, **setup))
    pd.testing.assert_frame_equal(sharp, table, rtol=1e-6)


def test_a_movement_has_the_scale_of_the_monitor_on_which_it_ends(tmp_path):
    script = Script()
    script.notes.append(Note(0, 0, "setup", {"monitors": [monitor(1), monitor(2, left=1920)]}))
    for dx, target_px in ((1500, 20), (1000, 40), (600, 40), (-2000, 20)):
        script.stroke(dx).click(target_px).wait(300)
    script.notes.append(Note(script.t_ms, script.t_ms, "setup", {"monitors": [monitor(1.5)]}))
    found = wildpoint.movements(stored(tmp_path / "a.db", script.stroke(600).click(30).recording()))
    assert found["display_scale"].tolist() == [1, 2, 2, 1, 1.5]
    assert found["distance_px"].tolist() == approx([1500, 500, 300, 2000, 400])
    assert found["target_px"].tolist() == approx([20] * 5)
    assert not found["missed"].any()


@pytest.mark.parametrize("share", [0.05, 0])
def test_a_distracted_day_is_empty_and_a_slow_day_is_not(daily, share):
    distracted, slow = replace(STEADY, deliberate_share=share), replace(STEADY, pace=1.3)
    table = daily(day(0), day(1, distracted), day(2, slow))
    assert table["reason"].tolist() == ["", "cannot be told from a distracted period", ""]
    assert table[TIMES].iloc[1].isna().all()
    assert table["standard_mt_ms_unfiltered"][1] > table["standard_mt_ms_unfiltered"][0]
    assert second_over_first(table.iloc[[0, 2]]) == approx([1.3, 1.3], rel=0.06)


def test_a_distracted_week_is_no_slowing_and_does_not_count_in_the_whole(tmp_path):
    usual = [day(number, hours=0.7) for number in range(12)]
    week = [day(n, replace(STEADY, deliberate_share=0.05), hours=0.7) for n in range(12, 19)]
    db = stored(tmp_path / "a.db", *usual, *week)
    assert wildpoint.changes(db)["notice"].str.startswith("Could be distraction").all()
    row, before = (
        wildpoint.measure(one).iloc[0] for one in (db, stored(tmp_path / "b.db", *usual))
    )
    assert row["standard_mt_ms"] == approx(before["standard_mt_ms"], rel=0.01)
    assert row["reason"].startswith("leaves out")


def test_an_unlabelled_switch_to_a_trackpad_is_no_change_but_a_later_slowing_is(daily):
    trackpad = replace(STEADY, pace=1.35, tap_ms=200)
    people = [STEADY, *[trackpad] * 4, STEADY, replace(trackpad, pace=1.35 * 1.3)]
    table = daily(*(day(number, person, seed=0) for number, person in enumerate(people)))
    times = table["standard_mt_ms"] / table["standard_mt_ms"][0]
    assert times.tolist() == approx([1] * 6 + [1.3], rel=0.06)
    assert table["reason"].str.contains("taps").tolist() == [one != STEADY for one in people]
    assert second_over_first(table, ["mt_ms"]) == approx([1.35], rel=0.06)


@pytest.mark.parametrize("timezone", ["UTC", "Asia/Kolkata"])
def test_a_closed_day_never_changes_even_if_the_work_goes_on_past_midnight(tmp_path, timezone):
    rng, start_ms = np.random.default_rng(0), FIRST_MORNING_MS
    whole = simulate_use(
        replace(STEADY, device="mouse"), rng, hours=60, per_hour=25, slowing=lambda h: 1 + h / 100
    ).recording
    whole = whole._replace(session=whole.session._replace(device=""), notes=whole.notes[1:])
    midnight_ms = pd.Timestamp("2026-01-07", tz=timezone).timestamp() * 1000
    assert start_ms < midnight_ms < whole.events.t_ms[-1]
    releases = whole.events.releases()
    stop = releases[whole.events.t_ms[releases] > midnight_ms][0] + 1
    first, later = (
        wildpoint.measure(stored(tmp_path / f"{n}.db", one), by="day", timezone=timezone)
        for n, one in enumerate([whole._replace(events=whole.events[:stop]), whole])
    )
    assert first["standard_mt_ms"][:2].notna().all()
    pd.testing.assert_frame_equal(later[:2], first[:2], rtol=1e-6)


def test_the_next_mornings_display_does_not_rescale_the_evenings_last_motion(tmp_path):
    script = Script(FIRST_MORNING_MS)
    script.notes.append(Note(script.t_ms, script.t_ms, "setup", {"monitors": [monitor(1)]}))
    script.stroke().click().tremble(30_000, px=4).wait(24 * HOUR_MS)
    script.notes.append(Note(script.t_ms, script.t_ms, "setup", {"monitors": [monitor(2)]}))
    db = stored(tmp_path / "a.db", script.stroke().click().recording())
    along_its_line_px = 4 * np.sqrt(1 + np.cos(1))
    evening = wildpoint.measure(db, by="day").iloc[0]
    assert evening["tremor_amplitude_px"] == approx(along_its_line_px, rel=0.1)
    assert wildpoint.movements(db)["distance_px"].tolist() == approx([400, 200])

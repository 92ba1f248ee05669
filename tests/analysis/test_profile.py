"""The symptom profile, on motion whose symptoms are known."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import wildpoint
from tests.builders import Script, stored
from wildpoint.recordings.events import Note
from wildpoint.simulation.people import Person, simulate_use

SHAKY = Person("shaky", pace=1.4, tremor_px=5.0, freeze_share=0.3, wait_ms=150.0)


def measured(tmp_path, script):
    return wildpoint.measure(stored(tmp_path / "a.db", script.recording())).iloc[0]


def hovering(px, hz, angle=0.0, step_ms=8.0, harmonic=0.0):
    """Strokes, with five seconds of slow drift and a straight tremor after each."""
    script = Script(step_ms=step_ms)

    def offset(t_ms):
        phase = 2 * np.pi * hz * t_ms / 1000
        swing = px * (np.sin(phase) + harmonic * np.sin(2 * phase))
        return np.round([swing * np.cos(angle) + t_ms / 250, swing * np.sin(angle)])

    for way in [300, -300] * 6:
        script._trace(5000, offset).stroke(way).click()
    return script


@pytest.mark.parametrize(
    ("px", "hz", "angle", "step_ms", "harmonic"),
    [
        (2, 4, 0, 8, 0),
        (6, 2.7, 2, 8, 0),
        (30, 11.5, 1, 17, 0),
        (8, 5, 0.8, 33, 0),
        (8, 5, 0, 8, 0.3),
    ],
)
def test_a_tremor_is_read_as_it_is(tmp_path, px, hz, angle, step_ms, harmonic):
    row = measured(tmp_path, hovering(px, hz, angle, step_ms, harmonic))
    assert row["tremor_amplitude_px"] == approx(px, rel=0.12)
    assert row["tremor_frequency_hz"] == approx(hz, abs=0.15)
    assert row["tremor_share"] > 0.6
    assert np.isnan(row["tremor_amplitude_mm"])


@pytest.mark.parametrize(("px", "hz"), [(0, 5), (20, 1.2)])
def test_no_peak_in_the_band_is_no_tremor(tmp_path, px, hz):
    row = measured(tmp_path, hovering(px, hz))
    assert (row["tremor_amplitude_px"], row["tremor_share"]) == (0, 0)
    assert np.isnan(row["tremor_frequency_hz"])


def test_a_slow_log_says_so(tmp_path):
    row = measured(tmp_path, hovering(10, 4, step_ms=60))
    assert np.isnan(row["tremor_amplitude_px"])
    assert "too slowly to show tremor" in row["reason"]


def test_tremor_in_logical_pixels_and_millimetres(tmp_path):
    script = hovering(12, 6)
    monitor = {"left": 0, "top": 0, "width": 4000, "height": 2000, "scale": 2, "width_mm": 400}
    script.notes.append(Note(0, 0, "setup", {"monitors": [monitor]}))
    row = measured(tmp_path, script)
    assert (row["tremor_amplitude_px"], row["tremor_amplitude_mm"]) == approx((6, 1.2), rel=0.05)


def test_aim_and_flow_of_single_movements(tmp_path):
    script = Script().stroke(300).wait(200).click(24).wait(1500)
    script.stroke(390).wait(50).stroke(-90, ms=400).click(24).wait(1500)
    script.stroke(150).wait(400).stroke(150).click(24).wait(1500).stroke(50).click(24)
    rows = wildpoint.movements(stored(tmp_path / "a.db", script.recording()))
    assert rows["overshoot_size"].tolist() == approx([0, 0.3, 0, np.nan], abs=0.01, nan_ok=True)
    assert rows["overshoot_share"].tolist()[:3] == [0, 1, 0]
    assert rows["n_corrections"].tolist() == [0, 1, 0, 0]
    assert rows["n_reentries"].tolist() == [0, 1, 0, 0]
    assert rows["pause_share"].tolist() == [0, 0, 1, 0]
    assert rows["press_wait_ms"][0] - rows["press_wait_ms"][2] == approx(200, abs=20)
    assert rows["miss_share"].isna().all()


def test_failed_clicks_are_slides_and_retries_but_not_double_clicks_or_drags(tmp_path):
    script = Script()
    for _ in range(2):
        script.stroke(300).click().wait(100).click().wait(3000)
        script.stroke(-300).click().wait(800).click().wait(800).click().wait(3000)
        script.stroke(300).press().stroke(30, ms=100).release().wait(3000)
        script.stroke(-300).press().stroke(200).release().wait(3000)
    assert measured(tmp_path, script)["failed_click_share"] == approx(2 / 7)


def test_simulated_symptoms_show_in_their_own_measures(tmp_path):
    uneven = Person("uneven", pace=1.3, overshoot=0.2, freeze_share=0.15, unevenness=0.3)
    people = Person("calm"), SHAKY, uneven
    runs = (
        simulate_use(replace(one, deliberate_share=0.9), np.random.default_rng(0), hours=0.6)
        for one in people
    )
    rows = wildpoint.measure(stored(tmp_path / "a.db", *(run.recording for run in runs)))
    calm, shaky, uneven = rows.itertuples()
    assert rows["tremor_amplitude_px"].tolist() == approx([0, 5, 0], abs=0.5)
    assert shaky.pause_share > calm.pause_share + 0.15
    assert uneven.overshoot_share > calm.overshoot_share + 0.4 > shaky.overshoot_share
    assert uneven.standard_mt_sd == approx(np.hypot(calm.standard_mt_sd, 0.3), rel=0.15)


def test_a_dose_cycle_shows_by_the_hour(tmp_path):
    person = replace(SHAKY, name="p", dose_hours=8)
    run = simulate_use(person, np.random.default_rng(0), hours=8, per_hour=25)
    px = wildpoint.measure(stored(tmp_path / "a.db", run.recording), by="hour")[
        "tremor_amplitude_px"
    ]
    assert (px[2], px[7]) == approx((0, 5), abs=0.5)

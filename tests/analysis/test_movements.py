import numpy as np
import pandas as pd
import pytest
from pytest import approx

import wildpoint
from tests.builders import Script, stored
from wildpoint.classifier.inputs import inputs_of
from wildpoint.recordings.events import Note
from wildpoint.recordings.targets import target_note


def movements_of(tmp_path, *scripts):
    recordings = [script.recording(label=str(at)) for at, script in enumerate(scripts)]
    return wildpoint.movements(stored(tmp_path / "a.db", *recordings))


def test_a_row_describes_its_movement(tmp_path):
    script = Script().stroke(360, 480).wait(100).press(40).wait(90).jump(3).release()
    row = movements_of(tmp_path, script).iloc[0]
    names = ["start_ms", "end_ms", "mt_ms", "distance_px", "target_px", "id_bits", "mt_per_id_ms"]
    assert row[names].tolist() == approx([0, 600, 600, 600, 40, 4, 150])
    assert row[["click_duration_ms", "click_slip_px", "sample_ms"]].tolist() == [90, 3, 10]
    assert not row["missed"] and not row["coarse"]


def test_pauses_and_time_in_target(tmp_path):
    script = Script().stroke(200, ms=200).wait(400).stroke(200, ms=200).wait(250)
    script.stroke(100, ms=200).wait(300).tap(100)
    row = movements_of(tmp_path, script).iloc[0]
    assert row["n_pauses"] == 2
    assert row["longest_pause_ms"] == approx(400, abs=40)
    assert row["time_in_target_ms"] == 100 + 300  # half of the last stroke, and the wait
    assert np.isnan(row["click_duration_ms"])


def test_normalised_jerk_is_that_of_a_minimum_jerk_stroke_at_any_size(tmp_path):
    scripts = [Script().stroke(px, ms=1500).tap() for px in (20_000, 90_000)]
    halting = Script().stroke(10_000, ms=750).stroke(10_000, ms=750).tap()
    small, large, halted = movements_of(tmp_path, *scripts, halting)["normalised_jerk"]
    assert small == approx(large, rel=0.01) == approx(360**0.5, rel=0.12)
    assert halted == approx(4 * small, rel=0.12)


@pytest.mark.parametrize(("px", "hz", "power_px2"), [(4, 5, 8), (8, 6, 32), (8, 15, 0), (8, 1, 0)])
def test_tremor_power_is_half_the_squared_amplitude_within_its_band(tmp_path, px, hz, power_px2):
    script = Script().stroke(2000)
    for step in range(301):
        script.wait(10).jump(0.3, 100 + px * np.sin(2 * np.pi * hz * step / 100) - script.y)
    assert movements_of(tmp_path, script.tap())["tremor_power_px2"][0] == approx(
        power_px2, rel=0.15, abs=0.1
    )


def test_a_coarse_log_is_marked_and_said(cli, tmp_path):
    row = movements_of(tmp_path, Script(step_ms=100).stroke(ms=800).click()).iloc[0]
    assert row["coarse"] and np.isnan(row["tremor_power_px2"])
    assert "7 Hz" in cli("movements", "--db", tmp_path / "a.db").err


def test_no_movement_spans_two_sessions_and_discards_are_counted(cli, tmp_path):
    first, second = Script().stroke(), Script(520).stroke().click().wait(50).click()
    second.wait(2000).stroke().click().notes.append(Note(3300, 3300, "gap", {"reason": "sleep"}))
    assert movements_of(tmp_path, first, second)["start_ms"].tolist() == [520]
    counts = wildpoint.discards(tmp_path / "a.db").iloc[0]
    assert counts[["n_movements", "no_click", "double_click", "gap", "drag"]].tolist() == [
        1,
        1,
        1,
        1,
        0,
    ]
    assert "1 double_click" in cli("movements", "--db", tmp_path / "a.db").err


def test_a_box_with_no_area_is_no_target_and_a_click_outside_one_is_a_miss(tmp_path):
    script = Script().stroke().tap().wait(1500).stroke().tap()
    script.notes += [target_note(500, (0, 0, 0, 0)), target_note(2500, (0, 0, 20, 20))]
    table = movements_of(tmp_path, script)
    assert (table["id_bits"].isna().tolist(), table["missed"][1]) == ([True, False], True)


def test_a_box_on_the_click_that_echoes_a_release_belongs_to_the_press(tmp_path):
    script = Script().stroke().click().tap(20).wait(200).stroke().click().wait(100).tap(30)
    assert movements_of(tmp_path, script)["target_px"].fillna(0).tolist() == [20, 0]


def test_injected_movements_are_a_device_of_their_own(tmp_path):
    recording = Script().stroke().click().wait(200).stroke().click().recording(device="mouse")
    recording.events.injected[-10] = True
    table = wildpoint.movements(stored(tmp_path / "a.db", recording))
    assert table["device"].tolist() == ["mouse", "injected"]


@pytest.mark.parametrize(
    ("approach", "expected"),
    [
        (None, ["relative", "relative_no_target", "1", "3"]),
        (2, ["2", "4", "1", "3"]),
        ("1", ["1", "3", "1", "3"]),
        ("4", ["4", "4", "3", "3"]),
    ],
)
def test_the_approach_that_can_serve_does(study, tmp_path, approach, expected):
    regular = study.recordings[1]
    newcomer = Script().stroke().click(20).wait(200).stroke().click().recording("newcomer")
    table = wildpoint.movements(stored(tmp_path / "a.db", regular, newcomer), approach=approach)
    served = table.groupby([table["participant"] == "newcomer", table["id_bits"].isna()])[
        "approach"
    ]
    assert served.agg(set).tolist() == [{name} for name in expected]
    assert table["p_deliberate"].between(0, 1).all()


def test_the_shipped_model_keeps_deliberate_simulated_movements_and_drops_the_rest(study):
    table = wildpoint.movements(study.db).assign(kind=study.movements["kind"])
    kept = table.groupby("kind")["deliberate"].mean()
    assert kept[["deliberate", "task"]].min() > 0.85
    assert kept.drop(["deliberate", "task"]).max() < 0.2


def test_normalisation_is_by_the_persons_natural_movements(study):
    scores = inputs_of(study.movements, ["movement_error_px_norm"]).iloc[:, 0]
    own = study.movements.query("participant == 'p3'").astype({"movement_error_px": float})
    natural = own.query("context == 'natural'")["movement_error_px"]
    assert scores[own.index].tolist() == approx(
        (own["movement_error_px"] - natural.mean()) / natural.std()
    )


@pytest.mark.parametrize("command", ["movements", "measure", "discards"])
@pytest.mark.parametrize("scripts", [[], [Script().jump(0)], [Script().stroke().click(20)]])
def test_little_or_no_data_gives_the_usual_columns(cli, study, tmp_path, command, scripts):
    db = stored(tmp_path / "a.db", *(script.recording() for script in scripts))
    assert (
        cli(command, "--db", db).code
        == cli(command, "--db", db, "--out", tmp_path / "t.parquet").code
        == 0
    )
    usual = getattr(wildpoint, command)(study.db, participant="p0")
    assert list(pd.read_parquet(tmp_path / "t.parquet")) == list(usual)


def test_labels_are_printed_as_text(cli, tmp_path):
    recording = Script().stroke().click().recording("[bold]\x1b[2J[/x]")
    assert (
        "[bold]\\x1b[2J[/x]" in cli("movements", "--db", stored(tmp_path / "a.db", recording)).out
    )

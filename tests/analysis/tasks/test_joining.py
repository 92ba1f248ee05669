"""What the tasks' notes make of the agent's events."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import wildpoint
from tests.builders import extract
from tests.desktop.simulated import RING, TUNNEL, Sitting
from wildpoint.analysis.fitting import fit_groups
from wildpoint.desktop.tasks.plans import ring
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.store.upkeep import erase_period


@pytest.fixture
def sitting(tmp_path):
    Store(tmp_path / "study.db", create=True).close()
    return Sitting(tmp_path / "study.db")


def whole_day(sitting):
    sitting.click(700 + 100j)
    sitting.begin(RING._replace(practice=True, n=2), RING, RING, device="my mouse")
    sitting.click(100 + 100j)
    sitting.ring()
    sitting.save()  # the agent opens another session
    sitting.ring(overshoots=[2, -2, 30])
    sitting.key("skip")
    sitting.key("confirm")
    sitting.end()
    sitting.t_ms += 2000
    sitting.click(900 + 100j)
    sitting.begin(TUNNEL)
    sitting.go(250 + 400j)
    sitting.key("go")
    for point in 500 + 450j, 250 + 500j, 250 + 400j, 750 + 400j, 250 + 400j, 750 + 400j:
        sitting.go(point, n=50)
    sitting.end(killed=True)
    sitting.t_ms += 5000
    sitting.click(100 + 100j)
    sitting.save()


def test_only_scored_clicks_are_task_movements(sitting):
    whole_day(sitting)
    other = Sitting(sitting.db, "P2")  # at the same time, elsewhere
    for point in [100, 500] * 10:
        other.click(complex(point))
    other.save()
    assert set(extract(sitting.db, "P2").movements["context"]) == {"natural"}

    movements, discards, activity = extract(sitting.db, "P1")
    assert list(movements["context"]) == ["natural", *["task"] * 6, "natural", "natural"]
    assert list(movements["target_px"]) == [77, *[40] * 6, 77, 77]
    assert list(movements["missed"][1:7]) == [False, False, True] * 2
    assert set(movements["device"]) == {"mouse"} and set(discards["context"]) == {"task"}
    counts = {"task_screen": 1, "practice": 3, "first_click": 1, "steering": 1}
    assert discards["reason"].value_counts().to_dict() == counts
    recorded_ms = activity.groupby("context")["recorded_ms"].sum()
    assert recorded_ms["natural"] == pytest.approx(3 * 500 + 2000 + 5000, abs=250)


def test_steering_trials_are_in_millimetres_and_timed_from_line_to_line(sitting):
    whole_day(sitting)
    trials = wildpoint.trials(sitting.db)
    assert list(trials["outcome"]) == ["wall", "success", "success"]
    assert trials[["amplitude", "width", "mt_ms"]][1:].values.tolist() == [[100, 10, 400]] * 2


@pytest.mark.filterwarnings("ignore::wildpoint.analysis.fitting.FitWarning")
def test_fit_takes_the_steering_trials_from_the_database(sitting):
    steps = [TUNNEL._replace(n=5, width_px=width, end_width_px=width) for width in (10, 20, 40)]
    sitting.begin(*steps)
    for step in steps:
        sitting.key("go")
        for extra in -4, -1, 0, 2, 3:
            sitting.go(250 + 400j)
            sitting.go(750 + 400j, n=int(1000 / step.width_px) + extra)
    sitting.end()
    sitting.save()
    [fit] = fit_groups(db=sitting.db).groups
    assert fit.sample.line()[:2] == pytest.approx((0, 0.02), abs=1e-6)


def test_a_wall_that_only_the_recording_shows_fails_the_trial(sitting):
    sitting.begin(TUNNEL._replace(n=1))
    sitting.key("go")
    sitting.go(250 + 400j)
    sitting.go(400 + 400j)
    run, sitting.run = sitting.run, None  # a move that the system merged away
    sitting.go(450 + 450j, n=1)
    sitting.run = run
    sitting.go(500 + 400j, n=1)
    sitting.go(750 + 400j)
    assert run.view().body.title == "Finished"
    sitting.end()
    sitting.save()
    assert list(wildpoint.trials(sitting.db)["success"]) == [0]


def test_a_second_click_on_a_target_is_no_miss_of_the_next(sitting):
    sitting.begin(RING)
    sitting.key("go")
    for target in ring(RING):
        sitting.click(target)
        sitting.click(target + 15, n=3)
    sitting.end()
    sitting.save()
    assert list(wildpoint.trials(sitting.db, task="pointing")["outcome"]) == ["hit"] * 6
    assert (extract(sitting.db).discards["reason"] == "repeat_click").sum() == 6


def test_devices_that_the_agent_cannot_tell_apart_are_not_pooled(sitting):
    for name, heard in ("a", "mouse"), ("b", "mouse"), ("c", "trackpad"):
        sitting.begin(RING, device=name)
        sitting.ring()
        sitting.end()
        sitting.save(heard)
    devices = wildpoint.movements(sitting.db)["device"]
    assert list(devices) == ["a (mouse)"] * 6 + ["b (mouse)"] * 6 + ["trackpad"] * 6


def test_following_gives_the_rows_of_the_batch(sitting):
    rows = wildpoint.follow(sitting.db, idle_s=0.3)
    whole_day(sitting)
    live, batch = pd.concat(rows, ignore_index=True), wildpoint.movements(sitting.db)
    # Standard times and verdicts rest on the whole day, of which the follower has seen a part.
    final = [name for name in batch.loc[:, :"coarse"] if not name.startswith("standard_")]
    assert_frame_equal(live[final], batch[final])


@pytest.mark.parametrize("name", ["events.csv", "events.parquet"])
def test_export_then_import_changes_nothing(sitting, tmp_path, name):
    # The export has this log carry the notes of the task that follows it.
    (tmp_path / "P1.csv").write_text("t_ms,event,x,y\n0,move,0,0")
    wildpoint.import_events(tmp_path / "P1.csv", sitting.db)
    whole_day(sitting)
    wildpoint.export_events(tmp_path / name, sitting.db)
    wildpoint.import_events([tmp_path / name] * 2, tmp_path / "copy.db")
    for call in wildpoint.movements, wildpoint.measure, wildpoint.throughput, wildpoint.trials:
        assert_frame_equal(call(tmp_path / "copy.db"), call(sitting.db), check_exact=True)


def test_what_is_left_after_forgetting_is_still_task(sitting):
    whole_day(sitting)
    fourth_ms = wildpoint.trials(sitting.db, task="pointing")["end_ms"][2] + 150
    with Store(sitting.db) as store:
        erase_period(store, to_ms=fourth_ms)
    assert list(wildpoint.movements(sitting.db)["context"][:3]) == ["task", "task", "natural"]
    table = wildpoint.throughput(sitting.db)
    assert list(table["n_trials"]) == [2]
    assert table.attrs["left_out"]["trials without recorded events"] == 1


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ('""width_px"": 40', '""width_px"": 0'),
        ('""width_px"": 40', '""width_px"": ""wide""'),
        ('""outcome"": ""hit""', '""outcome"": [1]'),
        ('""tunnel"": ""straight""', '""tunnel"": ""wavy""'),
        ('""visit""', '""other""'),
        ('""step"": 1', '""step"": 1' + "0" * 400),
    ],
)
def test_malformed_notes_are_explained(sitting, cli, tmp_path, good, bad):
    whole_day(sitting)
    path, db = tmp_path / "events.csv", tmp_path / "copy.db"
    wildpoint.export_events(path, sitting.db)
    path.write_text(path.read_text().replace(good, bad))
    imported = cli("import", path, "--db", db)
    for command in "movements", "throughput", "trials":
        code, _, err = imported if imported.code else cli(command, "--db", db)
        assert code == 1 and "`wildpoint export`" in err and err.count("\n") == 1

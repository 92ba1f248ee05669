"""Both tasks as a participant meets them: real commands, a real X server, a scripted pointer."""

import math
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import wildpoint
from tests.agent.conftest import launch  # noqa: F401
from tests.agent.test_targets import open_gtk
from tests.builders import extract
from tests.desktop.desk import BLUE, GREEN, GREY, RED, YELLOW
from tests.x11 import need, wait_for
from wildpoint.agent import control
from wildpoint.analysis.tasks.tunnels import Tunnel
from wildpoint.desktop.tasks.plans import ring


def median_error_ms(stored, scripted):
    error_ms = np.median(np.abs(np.subtract(np.asarray(stored), scripted)))
    print(f"median error {error_ms:.2f} ms over {len(scripted)}")
    return error_ms


@pytest.mark.parametrize("scale", [1, 2])
def test_pointing_is_stored_as_scripted(desk, monkeypatch, scale):
    monkeypatch.setenv("QT_SCALE_FACTOR", str(scale))
    labels = "--participant", "P1", "--device", "trackball", "--condition", "rested"
    config = "widths_px = [10, 40]\nn_distances = 1\nclicks = 6\npractice = 2"
    desk.open("pointing", *labels, config=config)
    desk.click(300 + 300j)  # on the instructions
    desk.key("space")
    script = []
    for step in desk.steps():
        desk.key("space")
        targets = ring(step)
        yellow = wait_for(lambda: list(desk.pixels(YELLOW)))
        assert np.mean(yellow) == pytest.approx(targets[0], abs=1)
        assert np.ptp(np.real(yellow)) == pytest.approx(step.width_px - 2, abs=2)
        _, before_ms = desk.click(targets[0])
        for at, target in enumerate(targets[1 : step.n + 1]):
            # Outside the circle, but inside its box.
            off = step.width_px * 0.45 * (1 + 1j) if at == 3 else at % 3 - 1
            moved_ms, pressed_ms = desk.click(target + off)
            if not step.practice:
                script.append((step.width_px, at == 3, before_ms, moved_ms, pressed_ms))
            before_ms = pressed_ms
    assert "P1 has done 2 of 2 conditions." in desk.leave("space")
    assert not desk.files.is_running()

    width_px, missed, before_ms, moved_ms, pressed_ms = np.transpose(script)
    assert set(width_px) == {10 * scale, 40 * scale}
    trials = wildpoint.trials(desk.db, task="pointing")
    assert list(trials["outcome"] == "miss") == list(missed)
    assert median_error_ms(trials["end_ms"], pressed_ms) < 3
    assert median_error_ms(trials["mt_ms"], pressed_ms - before_ms) < 3
    found = extract(desk.db)
    assert set(found.movements["context"]) == set(found.discards["context"]) == {"task"}
    assert list(found.movements["target_px"]) == list(width_px)
    assert list(found.movements["missed"]) == list(missed)
    assert median_error_ms(found.movements["mt_ms"], pressed_ms - moved_ms) < 3
    reasons = found.discards["reason"].value_counts()
    assert (reasons["practice"], reasons["first_click"]) == (3, 2) and reasons["task_screen"]
    rows = wildpoint.throughput(desk.db)
    assert list(rows["error_rate"]) == pytest.approx([1 / 6] * 2)
    assert rows[["device", "condition"]].values.tolist() == [["trackball", "rested"]] * 2


def path_through(tunnel, n=30):
    """Whole pixels along the centre line, from before the start line to beyond the end line."""
    share = np.linspace(-0.05, 1.05, n)
    if tunnel.is_circular:
        return np.round(tunnel.centre + 1j * tunnel.radius_px * np.exp(-1j * math.tau * share))
    return np.round(tunnel.start + share * tunnel.length_px)


def test_steering_is_stored_as_scripted(desk, cli, tmp_path):
    config = (
        "straight_mm = [[400, 20]]\nnarrowing_mm = [[150, 40]]\ncircular_mm = [[230.7, 15]]\n"
        "successes = 3\npractice = 1"
    )
    options = "--participant", "P6", "--calibrate", "--screen-width-mm", 341.5
    desk.open("steering", *options, config=config)
    desk.key("Right", "Right", "Left", "space", "space")
    script = []
    for step in desk.steps():
        sizes = step.amplitude_px, step.width_px, step.end_width_px
        tunnel = Tunnel(step.tunnel, complex(step.x, step.y), *sizes)
        path = path_through(tunnel)
        desk.trace(path[:1])
        desk.key("space")
        if not step.practice:
            wait_for(lambda: len(desk.pixels(GREY)) > 5000)
            desk.trace(path[:8])
            wait_for(lambda: len(desk.pixels(GREEN)) > 5000 and len(desk.pixels(BLUE)))
            # One step that ends inside the circle again, or beside the end line.
            desk.trace([path[20] if tunnel.is_circular else path[-1] + 1j * step.width_px])
            wait_for(lambda: len(desk.pixels(RED)) > 5000)
        for _ in range(step.n):
            t_ms = desk.trace(path)
            start_ms = np.interp(tunnel.start.real, path.real[:4], t_ms[:4])
            end_ms = np.interp(tunnel.end.real, path.real[-4:], t_ms[-4:])
            if not step.practice:
                script.append((start_ms, end_ms - start_ms))
    assert "3 of 3 conditions." in desk.leave("space")

    assert cli("trials", "--db", desk.db, "--out", tmp_path / "trials.csv").code == 0
    trials = pd.read_csv(tmp_path / "trials.csv")
    assert list(trials["success"]) == [0, 1, 1, 1] * 3
    good = trials[trials["success"] == 1]
    assert median_error_ms(good["start_ms"], np.transpose(script)[0]) < 3
    assert median_error_ms(good["mt_ms"], np.transpose(script)[1]) < 3
    circular, narrowing, straight = (row for _, row in trials[::4].iterrows())
    assert circular["px_per_mm"] == pytest.approx(4 + 1 / 85.6, abs=1e-4)
    assert list(circular[["tunnel", "amplitude", "width"]]) == ["circular", 230.7, 15]
    assert list(narrowing[["amplitude", "width", "end_width"]]) == [150, 40, 10]
    assert straight["amplitude"] < 341.5 and straight["id"] == pytest.approx(20, abs=0.01)
    found = extract(desk.db)
    assert found.movements.empty and "steering" in set(found.discards["reason"])

    desk.open("steering", config=config)  # which needs no second calibration
    assert wait_for(lambda: desk.notes().plans[1:])[0].px_per_mm == circular["px_per_mm"]
    desk.leave("Escape")


def test_a_killed_task_goes_on_where_it_was(desk):
    config = "widths_px = [25, 60]\nn_distances = 2\nclicks = 4\npractice = 0"
    desk.open("pointing", config=config)
    first, second, third, fourth = desk.steps()
    desk.key("space")
    for targets in ring(first), ring(second)[:3]:
        desk.key("space")
        for target in targets:
            desk.click(target)
    wait_for(lambda: len(desk.notes().trials) == 8)
    desk.process.kill()
    desk.process.communicate()

    desk.open("pointing", config=config)
    desk.key("space", "space")
    for target in ring(second)[2:]:
        desk.click(target)
    desk.key("space", "s", "Return", "space")
    for target in ring(fourth):
        desk.click(target)
    assert "4 of 4 conditions, 1 of them skipped" in desk.leave("space")

    rows = wildpoint.throughput(desk.db)
    expected = [[step.amplitude_px, step.width_px, 4] for step in (first, second, fourth)]
    assert rows[["amplitude_px", "width_px", "n_trials"]].values.tolist() == expected
    assert rows.attrs["left_out"]["skipped conditions"] == 1
    everything = wildpoint.trials(desk.db, task="pointing", everything=True)
    [skipped] = everything.query("outcome == 'skipped'").itertuples()
    assert (skipped.amplitude, skipped.width) == (third.amplitude_px, third.width_px)
    assert list(wildpoint.movements(desk.db)["context"]) == ["task"] * 12


@pytest.fixture
def screen(desk):
    """For `launch`, which starts programs on this desk."""


def test_task_and_natural_data_train_and_evaluate(desk, launch, cli, tmp_path):  # noqa: F811
    root = desk.mouse.server.screen().root
    check = desk.mouse.server.get_atom("_NET_SUPPORTING_WM_CHECK")
    launch(need("openbox"), stdout=subprocess.DEVNULL)
    wait_for(lambda: root.get_full_property(check, 0))
    _, controls = open_gtk(launch)
    boxes = [box for role, box in controls if role in ("button", "check box")]
    boxes.sort(key=lambda box: (box[1] // 20, box[0]))  # so each click is in the other column
    chance = random.Random(0)

    def n_sized():
        return wildpoint.status(desk.db).sized_today

    def use_until(n):
        for left, top, width, height in boxes * 20:
            if n_sized() >= n:
                return
            desk.click(complex(left + width / 2, top + height / 2), chance.uniform(0.08, 0.25))
        raise AssertionError("the agent finds no targets")

    for who in "P1", "P2":
        command = sys.executable, "-m", "wildpoint", "record", "--db", desk.db, "--participant", who
        launch(*command, stderr=subprocess.DEVNULL)
        wait_for(lambda: wildpoint.status(desk.db).state == "recording")
        use_until(24)
        config = "widths_px = [25, 60]\nn_distances = 1\nclicks = 13\npractice = 0"
        desk.open("pointing", "--device", "my mouse", config=config)
        desk.key("space")
        for step in desk.steps():
            desk.key("space")
            for target in ring(step)[:14]:
                desk.click(target + chance.uniform(-5, 5), chance.uniform(0.08, 0.12))
        desk.leave("space")
        assert len(wildpoint.trials(desk.db, task="pointing", participant=who)) == 26
        control.stop(desk.db)

    movements = wildpoint.movements(desk.db)
    assert (movements["context"] == "task").sum() == 52 and set(movements["device"]) == {"mouse"}
    assert cli("train", "--db", desk.db, "--out", tmp_path / "model.json").code == 0
    assert cli("evaluate", "--db", desk.db, "--out", tmp_path / "table.csv").code == 0
    assert list(pd.read_csv(tmp_path / "table.csv")["n_people"]) == [2] * 7


def test_a_task_needs_an_agent_that_records_this_person(desk):
    control.start(desk.db, "P1")
    command = [sys.executable, "-m", "wildpoint", "task", "pointing", "--db", desk.db]

    def refusal(*options):
        ended = subprocess.run([*command, *options], capture_output=True, text=True, timeout=60)
        assert ended.returncode == 1
        return ended.stderr.splitlines()[-1]

    assert "recording P1, not P2" in refusal("--participant", "P2")
    desk.open("pointing")
    assert "already open" in refusal()
    desk.key("space", "space")
    wait_for(lambda: len(desk.pixels(YELLOW)))
    control.pause(desk.db)
    wait_for(lambda: not len(desk.pixels(YELLOW)), what="the task to halt")
    desk.process.send_signal(signal.SIGINT)
    assert "0 of 15" in desk.leave("Shift_L")
    assert "wildpoint resume" in refusal()


def test_use_of_another_window_and_after_a_kill_is_natural(desk):
    control.start(desk.db, "P1")
    desk.open("pointing", config="practice = 0")
    server = desk.mouse.server

    def click_three(points):
        for point in points[:3]:
            desk.click(point)

    desk.key("space", "space")
    click_three(ring(desk.steps()[0]))
    wait_for(lambda: len(desk.notes().trials) == 3)
    task_window = wait_for(
        lambda: not isinstance(focus := server.get_input_focus().focus, int) and focus
    )
    other = server.screen().root.create_window(0, 0, 400, 400, 0, 0)
    other.map()
    other.set_input_focus(0, 0)
    server.sync()
    wait_for(lambda: any(span.closes for span in desk.notes().spans))
    click_three([50 + 50j, 350 + 50j, 50 + 350j])
    time.sleep(0.6)  # the half second before a return counts as the task's
    other.destroy()
    task_window.set_input_focus(0, 0)
    server.sync()
    wait_for(lambda: len({span.visit for span in desk.notes().spans}) == 2)
    desk.key("space")
    click_three(ring(desk.steps()[0])[2:])
    wait_for(lambda: len(desk.notes().trials) == 6)
    desk.process.kill()
    desk.process.wait()
    wait_for(lambda: time.time() * 1000 > desk.notes().spans[-1].end_ms + 1000)
    click_three([50 + 50j, 350 + 50j, 50 + 350j])
    control.stop(desk.db)
    contexts = list(wildpoint.movements(desk.db)["context"])
    assert contexts == (["task"] * 2 + ["natural"] * 3) * 2


def test_a_task_keeps_the_saved_participant_and_start_does_not_rely_on_it(desk, cli, tmp_path):
    (bad := tmp_path / "bad.toml").write_text("[pointing]\ndistances_px = [5000]")
    options = "--participant", "TEST", "--config", bad, "--db", desk.db
    command = [sys.executable, "-m", "wildpoint", "task", "pointing", *options]
    assert b"bad.toml" in subprocess.run(command, capture_output=True, timeout=60).stderr
    assert desk.files.control().participant == ""
    desk.files.choose_participant("P1")
    desk.open("pointing", "--participant", "TEST")
    desk.go(300 + 300j)
    assert wildpoint.status(desk.db).participant == "TEST"
    refused = cli("start", "--db", desk.db)
    assert refused.code == 1 and "ends with the task" in refused.err
    desk.leave("Escape")
    assert wildpoint.status(desk.db).participant == "P1"
    assert set(wildpoint.events(desk.db)["participant"]) == {"TEST"}

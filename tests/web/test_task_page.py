"""The task site, done by a scripted X pointer in real browsers."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import wildpoint
from tests.desktop.desk import YELLOW
from tests.web.browsers import Chromium, Firefox
from tests.web.conftest import each_browser
from tests.x11 import wait_for
from wildpoint.desktop.tasks.blocks import RingBlock
from wildpoint.desktop.tasks.plans import Step
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.task_notes import read_task_notes

CONDITIONS = """
[pointing]
widths_px = [30, 60]
distances_px = [300]
clicks = 5
practice = 0

[steering]
straight_mm = [[100, 15], [100, 20], [100, 30]]
narrowing_mm = [[120, 30]]
circular_mm = [[200, 20]]
successes = 2
practice = 0
"""
PX_PER_MM = 96 / 25.4


def write_site(cli, host, conditions, *options):
    config = host.folder.with_name("conditions.toml")
    config.write_text(conditions)
    assert cli("web", "task", "--out", host.folder, "--config", config, *options).code == 0


def steer(visitor, middle, length_mm, is_round, n_samples, swerve_px=0):
    """Go through the tunnel once. Returns the time between the lines, by the script's clock."""
    length_px = length_mm * PX_PER_MM
    lines = np.array([0, 1]) + 0.6 / length_px
    along = np.union1d(np.linspace(-0.06, 1.06, n_samples), lines)
    if is_round:
        points = middle + 1j * length_px / (2 * np.pi) * np.exp(-2j * np.pi * along)
    else:
        points = middle + (along - 0.5) * length_px + 1j * swerve_px * np.sin(np.pi * along)
    visitor.go(points[0].real + 700j, 0.05)  # round the tunnel, not through it
    visitor.go(points[0], 0.05)
    stops = [0, *along.searchsorted(lines)]
    start_ms, end_ms = np.interp([0, 1], along, visitor.trace_with_stops(points, stops))
    visitor.go(visitor.at.real + 700j, 0.05)
    return end_ms - start_ms


def succeed(visitor, *tunnel):
    """Steer until a stroke counts: a browser that drops many samples sees a wall in a curve."""
    before = visitor.text(".stage footer span")
    for _ in range(4):
        stroke_ms = steer(visitor, *tunnel)
        with suppress(AssertionError):
            wait_for(lambda: visitor.text(".stage footer span") != before, 8)
            return stroke_ms
    raise AssertionError(f"no stroke counted: {visitor.text()}")


@each_browser
def test_both_tasks_are_timed_as_done_and_analysed(kind, visit, host, cli, tmp_path):
    write_site(cli, host, CONDITIONS, "--completion-code", "<b>DONE-42")
    visitor = visit(kind)
    visitor.browser.open(f"{host.url}/?participant=P01")
    visitor.consent("trackball")
    visitor.sees("Click the targets")
    visitor.press("go")
    visitor.begin_step()
    visitor.photograph("ring")
    clicks_ms = [*np.diff(visitor.click_ring(5))]
    visitor.begin_step()
    clicks_ms += [*np.diff(visitor.click_ring(2))]
    visitor.sees("2 of 5 done")

    visitor.browser.open(f"{host.url}/index.html?participant=P01")
    visitor.sees("Welcome back")
    visitor.press("go")
    visitor.begin_step()
    visitor.sees("Ring 2 of 2: 2 of 5 done")
    clicks_ms += [*np.diff(visitor.click_ring(3))]
    visitor.sees("That was the last one")
    visitor.key("space")

    visitor.sees("Steer through the tunnels")
    visitor.key("space")
    visitor.sees("Measure your screen")
    visitor.press("none")
    strokes_ms = []
    for tunnel, length_mm in [("straight", 100)] * 3 + [("narrows", 120), ("round", 200)]:
        visitor.sees(tunnel)
        middle = visitor.page_middle()
        visitor.begin_step()
        visitor.photograph(f"in {tunnel}")
        if tunnel == "narrows":
            steer(visitor, middle, length_mm, False, 30, swerve_px=90)
            visitor.sees("You touched the wall")
        strokes_ms += [succeed(visitor, middle, length_mm, tunnel == "round", n) for n in (30, 45)]
    visitor.sees("That was the last one")
    visitor.key("space")
    visitor.sees("Save your data")
    visitor.press("save")
    visitor.sees("<b>DONE-42")
    assert {path.partition("?")[0] for path in host.requests} == {
        *("/", "/index.html", "/style.css", "/settings.js", "/age.js", "/task.js")
    }

    db = tmp_path / "study.db"
    assert cli("import", visitor.saved("*.csv.gz"), "--db", db).code == 0
    clicks = wildpoint.trials(db, task="pointing")
    strokes = wildpoint.trials(db).query("success == 1")
    errors_ms = [np.abs(clicks["mt_ms"] - clicks_ms), np.abs(strokes["mt_ms"] - strokes_ms)]
    assert max(one.median() for one in errors_ms) <= 3
    assert (len(clicks), set(clicks["outcome"]), set(clicks["width"])) == (10, {"hit"}, {30, 60})
    assert set(clicks["device"]) == {"trackball"}
    assert list(strokes["amplitude"]) == [100] * 6 + [120, 120, 200, 200]
    assert list(wildpoint.trials(db)["outcome"]).count("wall") >= 1
    assert list(wildpoint.throughput(db)["n_trials"]) == [5, 5]
    movements = wildpoint.movements(db)
    assert set(movements["context"]) == {"task"} and set(movements["target_px"]) == {30, 60}
    for command in ("throughput", "trials", "screen"):
        assert cli(command, "--db", db, "--out", tmp_path / "table.csv").code == 0
        assert set(pd.read_csv(tmp_path / "table.csv")["participant"]) == {"P01"}
    fitted = cli("fit", "--db", db)
    assert fitted.code == 0, fitted.err
    print(
        f"{kind.name}: median errors of {[float(round(one.median(), 2)) for one in errors_ms]} ms"
    )


ONE_RING = "[pointing]\nwidths_px = [40]\ndistances_px = [240]\nclicks = 4\npractice = 0"


def saved_store(visitor, cli, db):
    visitor.sees("Save your data")
    visitor.press("save")
    visitor.sees("Thank you")
    assert cli("import", visitor.saved("*.csv.gz"), "--db", db).code == 0
    return db


def test_zoom_and_scale_leave_sizes_alone_and_clicks_are_judged_as_on_the_desktop(
    visit, host, cli, tmp_path
):
    write_site(cli, host, ONE_RING)
    visitor = visit(Chromium, scale=1.25)
    visitor.browser.open(f"{host.url}/?PROLIFIC_PID=5f3a&condition=evening")
    visitor.consent()
    visitor.sees("Click the targets")
    visitor.zoom_in()
    visitor.trace_with_stops(np.linspace(100 + 500j, 1100 + 500j, 11), range(10))
    visitor.press("go")
    visitor.begin_step()
    target = visitor.target()
    assert visitor.box(YELLOW)[2] == pytest.approx(50, abs=2)
    for aside_px in (60, 0, 10):  # a miss before the start, the start, and a bounce
        visitor.click(target + aside_px)
    for aside_px in (0, 40j, 20, 0):
        target = visitor.target(target)
        visitor.click(target + aside_px, 0.2)
    visitor.sees("That was the last one")
    visitor.key("space")
    db = saved_store(visitor, cli, tmp_path / "study.db")

    with Store(db) as store:
        notes = read_task_notes(store, store.sessions())
    outcomes = []
    block = RingBlock(
        Step(**notes.plans[0].steps[0]), 0, lambda *trial, **_: outcomes.append(trial[2])
    )
    for trial in notes.trials:
        block.press(trial.end_ms, complex(trial.click_x, trial.click_y))
    assert [trial.outcome for trial in notes.trials] == outcomes
    assert outcomes == ["first_click", "first_click", "repeat_click", "hit", "miss", "hit", "hit"]
    movements = wildpoint.movements(db)
    assert set(movements["participant"]) == {"5f3a"} and set(movements["display_scale"]) == {1.25}
    assert list(movements["target_px"]) == pytest.approx([40] * 4)
    assert set(wildpoint.throughput(db)["condition"]) == {"evening"}


def test_a_tap_counts_though_its_press_shows_no_button_held(visit, host, cli):
    """A Mac's trackpad sends such presses."""
    write_site(cli, host, ONE_RING)
    visitor = visit(Chromium)
    visitor.browser.open(f"{host.url}/?participant=P01")
    visitor.consent("trackpad")
    visitor.press("go")
    visitor.begin_step()
    # No device here sends them, so the browser is made to report them so.
    visitor.browser.ask("void Object.defineProperty(MouseEvent.prototype, 'buttons', {value: 0})")
    visitor.click_ring(4)
    visitor.sees("That was the last one")


def test_refusals_skipping_and_the_redirect(visit, host, cli, tmp_path):
    write_site(cli, host, ONE_RING, "--redirect", "https://127.0.0.1/done?cc=1")
    visitor = visit(Chromium)
    visitor.browser.context.route("https://127.0.0.1/**", lambda route: route.fulfill(body="Paid"))
    visitor.browser.open(f"{host.url}/#wp1abcdefgh")
    visitor.sees("damaged or cut short")
    visitor.browser.open((host.folder / "index.html").as_uri())
    visitor.answer("=1+1")
    visitor.sees("A code has up to 40")
    visitor.answer("P02")
    visitor.press("no")
    visitor.sees("Nothing was recorded")
    visitor.press("back")
    visitor.consent("touch")
    visitor.sees("A touch screen or pen cannot be used")
    visitor.press("mouse")
    visitor.press("go")
    visitor.begin_step()
    finger = visitor.browser.context.new_cdp_session(visitor.browser.page)
    for kind, points in ("touchStart", [{"x": 50, "y": 300}]), ("touchEnd", []):
        finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    visitor.sees("Please do not use the touch screen")
    visitor.press("leave")
    visitor.sees("You have left the task")
    visitor.press("go")
    visitor.press("go")
    visitor.begin_step()
    visitor.key("s")
    visitor.sees("Skip this one?")
    visitor.press("confirm")
    visitor.press("go")
    db = saved_store(visitor, cli, tmp_path / "study.db")
    assert list(wildpoint.trials(db, task="pointing", everything=True)["outcome"]) == ["skipped"]
    visitor.press("back")
    visitor.sees("Paid")


def test_the_keyboard_works_the_buttons_and_a_blurred_clock_is_marked(visit, host, cli, tmp_path):
    write_site(cli, host, ONE_RING)
    visitor = visit(Firefox, preferences={"privacy.resistFingerprinting": True})
    visitor.browser.open(f"{host.url}/?participant=P01")
    visitor.origin()
    visitor.click(visitor.at)  # takes the focus from the address bar
    for words in ("What is recorded and sent", "What do you point with?"):
        visitor.sees(words)
        visitor.key("Tab", "space")
    visitor.sees("This browser blurs its clock")
    visitor.key("space")
    visitor.begin_step()
    visitor.click_ring(4)
    for words in ("That was the last one", "Save your data"):
        visitor.sees(words)
        visitor.key("space")
    assert cli("import", visitor.saved("*.csv.gz"), "--db", tmp_path / "study.db").code == 0
    assert list(wildpoint.movements(tmp_path / "study.db")["coarse"]) == [True] * 4

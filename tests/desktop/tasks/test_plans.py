import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from wildpoint import WildpointError
from wildpoint.desktop.tasks.plans import Screen, order_for, pointing_steps, ring, steering_steps
from wildpoint.desktop.tasks.settings import settings_for

LAPTOP = Screen("", 0, 0, 1366, 768, 1, 1366 / 277)
LARGE = Screen("", -3840, 100, 3840, 2160, 2, 3840 / 600)


def conditions(steps):
    return [step for step in steps if not step.practice]


@pytest.mark.parametrize("screen", [LAPTOP, LARGE])
def test_the_rings_are_the_papers_and_fit(screen):
    steps = conditions(pointing_steps(settings_for("pointing"), screen, seed=1))
    assert {step.width_px / screen.scale for step in steps} == {10, 15, 25, 40, 60}
    assert len(set(steps)) == 15 and len({step.amplitude_px for step in steps}) == 3
    for step in steps:
        targets = ring(step)
        assert [abs(b - a) for a, b in pairwise(targets)] == pytest.approx([step.amplitude_px] * 10)
        reach = max(abs(target - screen.centre) for target in targets) + step.width_px / 2
        assert reach < min(screen.room) / 2


def test_the_seed_decides_the_order():
    a, again, b = (pointing_steps(settings_for("pointing"), LAPTOP, seed) for seed in (1, 1, 2))
    assert a == again != b and sorted(a) == sorted(b)


def test_tunnels_shrink_only_to_fit_and_keep_their_difficulty():
    small, large = (
        conditions(steering_steps(settings_for("steering"), screen, screen.px_per_mm, 1, 1))
        for screen in (LAPTOP, LARGE)
    )
    sizes = [
        np.array([(s.amplitude_px, s.width_px, s.end_width_px) for s in steps])
        for steps in (small, large)
    ]
    small_mm, large_mm = sizes[0] / LAPTOP.px_per_mm, sizes[1] / LARGE.px_per_mm
    assert len(set(large)) == 36 and {step.n for step in large} == {10}
    assert {(350, 22.5, 22.5), (150, 80, 10), (325.7, 10, 10)} < set(map(tuple, large_mm.round(2)))
    shrunk = small_mm / large_mm
    assert np.ptp(shrunk, axis=1).max() < 1e-4 and sizes[0][:24].max() <= LAPTOP.room[0] + 0.001
    assert list(shrunk[:24, 0] < 0.999) == list(large_mm[:24, 0] > 200)


def test_six_participants_get_the_six_orders():
    def order(label):
        steps = steering_steps(settings_for("steering"), LARGE, 5, 0, order_for(label))
        return tuple(dict.fromkeys(step.tunnel for step in steps))

    assert len({order(f"P{number:02}") for number in range(7, 13)}) == 6


def test_a_file_sets_a_smallest_size(tmp_path):
    path = tmp_path / "gentle.toml"
    text = "[pointing]\r\nmin_width_px = 25\r\n[steering]\r\nmin_width_mm = 20\r\n"
    path.write_bytes(text.encode("utf-8-sig"))
    rings = pointing_steps(settings_for("pointing", path=path), LAPTOP, 0)
    assert {step.width_px for step in rings} == {25, 40, 60}
    tunnels = steering_steps(settings_for("steering", path=path), LARGE, 5, 0, 1)
    assert min(step.end_width_px for step in tunnels) == 100 and len(conditions(tunnels)) == 21


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[pointing\n", "line 1"),
        ("clicks = 3", "no task's table"),
        ("[steering]", "no [pointing] table"),
        ("[pointing]\nwidth = 3", "no setting 'width'"),
        ("[pointing]\nclicks = true", "whole number"),
        ("[pointing]\nwidths_px = [nan]", "numbers from 1"),
        ("[steering]\ntunnels = ['wavy']", "straight, narrowing, circular"),
        ("[steering]\nstraight_mm = [150, 10]", "pairs"),
    ],
)
def test_a_bad_file_is_explained(cli, tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    code, _, err = cli("task", "pointing", "--config", tmp_path / "bad.toml")
    assert code == 1 and "bad.toml" in err and cause in err and err.count("\n") == 1


def test_a_ring_that_cannot_fit_is_refused(tmp_path):
    (tmp_path / "far.toml").write_text("[pointing]\ndistances_px = [900]")
    with pytest.raises(WildpointError, match="at most 470 px"):
        pointing_steps(settings_for("pointing", path=tmp_path / "far.toml"), LAPTOP, 0)


def test_without_qt_the_command_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "PySide6.QtWidgets", None)
    code, _, err = cli("task", "steering")
    assert code == 1 and "pip install 'wildpoint[desktop]'" in err


def test_the_docs_conditions_can_be_laid_out(tmp_path):
    page = (Path(__file__).parents[3] / "docs" / "tasks.md").read_text(encoding="utf-8")
    path = tmp_path / "example.toml"
    path.write_text(page.split("```toml")[1].split("```")[0])
    assert len(conditions(pointing_steps(settings_for("pointing", path=path), LAPTOP, 0))) == 9
    tunnels = steering_steps(settings_for("steering", True, path), LAPTOP, 4, 0, 1)
    assert [step.n for step in conditions(tunnels)] == [5] * 6


def test_a_screens_label_tells_screens_apart_without_their_names():
    first, second = (LAPTOP._replace(name=f"{who}'s iPad").label for who in ("Maria", "Kim"))
    assert first != second and "Maria" not in first and first.endswith(" 1366x768")

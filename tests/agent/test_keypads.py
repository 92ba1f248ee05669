"""Which runs of clicks count as typing."""

import math

import numpy as np
import pytest

from tests.agent.replay import Memory, clicks_on_pad, replay
from wildpoint.agent.clock import Anchor
from wildpoint.agent.files import TASK_IN_FRONT, AgentFiles
from wildpoint.agent.recorder import Recorder
from wildpoint.desktop.tasks.journal import Journal
from wildpoint.recordings.store.database import Store


def n_presses(rows, **options):
    return len(replay(rows, **options).events.presses())


def clicks(boxes):
    return [
        (1000 * i + late, box[0] + box[2] / 2, box[1] + box[3] / 2, kind, "left", box)
        for i, box in enumerate(boxes)
        for late, kind in ((0, "down"), (80, "up"))
    ]


@pytest.mark.parametrize("scale", [1, 2])
def test_any_pin_on_known_keys_is_erased(scale):
    chance = np.random.default_rng(1)
    for _ in range(100):
        pin = [1, *chance.integers(2, 10, chance.integers(3, 8))]
        rows = clicks_on_pad(pin, scale * chance.uniform(30, 120), 0.3, chance, True, 7000)
        _, events, notes = replay(rows, scale=scale)
        [gap] = [note for note in notes if note.kind != "setup"]
        assert not len(events) and gap.body == {"reason": "keypad"}
        assert gap.start_ms < rows[0][0] and rows[-1][0] < gap.end_ms


@pytest.mark.parametrize("pin", [(1, 2, 3, 4), (2, 5, 8, 0), (1, 9, 9, 7), (1, 1, 1, 1, 5, 9)])
def test_a_neatly_clicked_pin_is_erased_without_boxes(pin):
    assert n_presses(clicks_on_pad(pin, 140, 0.01, np.random.default_rng(0), False), scale=2) == 0


def test_a_carelessly_clicked_pin_is_erased_without_boxes_unless_it_drags():
    places = [(448, 422), (492, 510), (583, 561), (425, 512)]  # 1, 5, 9, 4, each 12 px off
    rows = [(*row[:5], None) for row in clicks([(x, y, 0, 0) for x, y in places])]
    assert n_presses(rows) == 0
    rows[1] = (80, 600, 600, "up", "left", None)
    assert n_presses(rows) == 4


@pytest.mark.parametrize("then", [("scroll", ""), ("down", "right")])
@pytest.mark.parametrize("with_boxes", [True, False])
def test_a_run_that_ends_before_its_last_answer_is_held_back_and_erased(then, with_boxes):
    rows = clicks_on_pad((1, 5, 9, 4), 70, 0, np.random.default_rng(0), with_boxes)
    rows.append((rows[-1][0] + 100, *rows[-1][1:3], *then, None))
    _, events, notes = replay(rows, lookup_ms=400, memory=(memory := Memory()))
    assert not len(events) and [note.kind for note in notes] == ["setup", "gap"]
    assert [step for step, _ in memory.steps] == ["hold", "erase", "hold"]
    assert memory.steps[-1] == ("hold", None)


def test_erasing_across_a_change_of_the_clock_takes_the_same_events():
    recorder = Recorder("P", memory := Memory())
    recorder.anchor = Anchor(3_600_000, 0)
    recorder.add([(t_ms, 0, 0, "move", "", False, "") for t_ms in (1000, 2000, 3000)])
    recorder.end_session()
    recorder.anchor = Anchor(0, 0)
    recorder.erase_since(2500)
    assert memory.parts[0].t_ms.tolist() == [3_601_000, 3_602_000]


def test_a_staggered_keyboard_in_a_page_is_erased():
    keys = [(0, 0), (9, 1), (3, 2), (7, 0), (1, 1), (8, 2), (0, 2), (11, 0)]
    boxes = [(100 + 34 * across + 11 * row, 300 + 34 * row, 30, 30) for across, row in keys]
    assert n_presses(clicks(boxes)) == 0


def test_other_runs_of_clicks_are_kept():
    pin = clicks_on_pad((1, 5, 9, 4), 70, 0, np.random.default_rng(0), True)
    assert n_presses(pin, role="radio button") == n_presses(pin, in_task=True) == 4
    assert n_presses(clicks([(100, 100, 40, 40)] * 6)) == 6
    assert n_presses(clicks([(100, 100 + 30 * i, 200, 28) for i in range(6)])) == 6
    angles = [2 * math.pi * (5 * i % 9) / 9 for i in range(10)]
    ring = [(500 + 200 * math.sin(a), 400 - 200 * math.cos(a), 40, 40) for a in angles]
    assert n_presses(clicks(ring)) == 10


def test_a_task_is_exempt_only_while_it_is_in_front(tmp_path):
    (files := AgentFiles(tmp_path / "a.db")).create()
    with Store(files.db) as store:
        journal = Journal(store, files, "P", "", shared_agent=False)
        for in_front in (True, True, False, True):
            journal.keep(in_front)
            assert files.is_locked(TASK_IN_FRONT) == in_front
        journal.close()
    assert not files.is_locked(TASK_IN_FRONT)

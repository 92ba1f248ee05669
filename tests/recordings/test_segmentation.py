import numpy as np
import pytest
from pytest import approx

from tests.builders import Script
from wildpoint.recordings.events import DOWN, Events
from wildpoint.recordings.segmentation import REASONS, PieceJoiner, segment
from wildpoint.simulation.people import Person, simulate_use


def outcomes_by_piece(events, chunk_size):
    """The `outcomes` of the pieces that chunks complete, and of what follows the last release."""
    joiner, chunks = PieceJoiner(), range(0, len(events), chunk_size)
    pieces = [piece for at in chunks for piece in joiner.add(events[at : at + chunk_size])]
    pieces.append((events, events.releases()[-1] + 1 if pieces else 0))
    return [one for piece, n_earlier in pieces for one in outcomes(piece, (), n_earlier)]


def outcomes(events, gaps_ms=(), n_earlier=0):
    """Each would-be movement as its reason for discarding, or else its start and end."""
    first, last, _, reason, *_ = segment(events, gaps_ms)
    return [
        REASONS[why] if why < len(REASONS) else (events.t_ms[a], events.t_ms[b])
        for a, b, why in zip(first, last, reason, strict=True)
        if b >= n_earlier
    ]


def test_a_movement_runs_from_the_first_move_after_a_click_to_the_press():
    script = Script().stroke().wait(60).click().wait(300).stroke(0, 200).wait(40).tap()
    assert outcomes(script.events) == [(0, 560), (940, 1480)]


@pytest.mark.parametrize(
    ("rest_ms", "expected"), [(850, [(0, 1850)]), (1000, ["no_click", (1500, 2000)])]
)
def test_a_pause_of_a_second_starts_a_new_movement(rest_ms, expected):
    assert outcomes(Script().stroke().wait(rest_ms).stroke().click().events) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (Script().stroke(), ["no_click"]),
        (Script().stroke().click().wait(90).jump(2).click(), [(0, 500), "double_click"]),
        (Script().stroke().wait(1500).click(), ["no_click", "no_motion"]),
        (Script().click(), ["no_motion"]),
        (Script().jump(0).tap(), ["no_motion"]),
        (Script().jump(0).wait(50).jump(0).wait(50).jump(0).click(), ["no_motion"]),
        (Script().stroke().press().stroke(80).release(), ["drag"]),
        (Script().stroke().press().stroke(80).stroke(-80).release(), ["drag"]),
        (Script().stroke().scroll().wait(200).stroke().click(), ["scroll"]),
        (Script().stroke().wait(10).jump(700).wait(10).stroke().click(), ["warp"]),
        (Script().stroke().stroke(-398).click(), ["too_short"]),
        (Script().jump(0).jump(50).jump(50).tap(), ["too_short"]),
    ],
)
def test_what_is_not_pointing_is_counted_by_reason(script, expected):
    assert outcomes(script.events) == expected


def test_no_events_are_no_movements():
    assert outcomes(Events.from_rows([])) == []


def test_a_gap_breaks_only_the_movement_that_it_touches():
    script = Script().stroke().click().wait(420).stroke().click()
    assert outcomes(script.events, [(200, 200), (600, 900)]) == ["gap", (1000, 1500)]


@pytest.mark.parametrize(("slip_px", "held_ms"), [(3, 80), (3, 900), (9, 500), (20, 120)])
def test_a_click_that_slips_is_a_click_and_starts_nothing(slip_px, held_ms):
    script = Script().stroke().press().wait(held_ms).jump(0, slip_px).release()
    script.wait(1000 - held_ms).stroke().click()
    assert outcomes(script.events) == [(0, 500), (1500, 2000)]


def test_scrolling_or_a_warp_before_a_movement_does_not_break_it():
    script = Script().scroll().wait(300).stroke().click().wait(1120).jump(900).stroke().click()
    assert outcomes(script.events) == [(300, 800), (2000, 2500)]


def test_one_long_step_in_a_coarse_log_is_no_warp():
    script = Script().jump(0).wait(110).jump(20).wait(110).jump(500).wait(110).jump(9).click()
    assert outcomes(script.events) == [(110, 330)]


@pytest.mark.parametrize(("px", "hz"), [(2, 5), (2, 4), (5, 6), (15, 4)])
def test_a_trembling_pointer_is_at_rest(px, hz):
    script = Script().stroke().tremble(3000, px, hz).stroke(0, 400).click()
    script.tremble(700, px, hz).stroke().click()
    abandoned, first, second = outcomes(script.events)
    assert abandoned == "no_click"
    assert [*first, *second] == approx([3500, 4000, 4780, 5280], abs=70)


@pytest.mark.parametrize(("step_ms", "noise_px"), [(1, 0.1), (2, 0.3), (8, 0.5)])
@pytest.mark.parametrize(("px", "held_ms"), [(6, 400), (14, 90)])
def test_a_noisy_tremor_throughout_neither_starts_a_movement_nor_drags(
    step_ms, noise_px, px, held_ms
):
    script, rng = Script(step_ms=step_ms), np.random.default_rng(0)
    for _ in range(20):
        script.stroke(0, ms=1500).stroke().stroke(0, ms=200).press().stroke(0, ms=held_ms).release()
    events = script.events
    for values, phase in ((events.x, 0), (events.y, 1.5)):
        shake = px * np.sin(2 * np.pi * 4.7 * events.t_ms / 1000 + phase)
        values += np.round(shake + rng.normal(0, noise_px, len(events)))
    durations = [one[1] - one[0] for one in outcomes(events) if one not in REASONS]
    assert len(durations) == 20
    assert np.mean(durations) == approx(700, abs=60)


@pytest.mark.parametrize(("px", "hz"), [(6, 3.5), (12, 4), (12, 8)])
def test_a_tremor_adds_no_time_to_brisk_strokes_that_soon_follow_a_click(px, hz):
    script, rng = Script(step_ms=4), np.random.default_rng(0)
    for number in range(40):
        script.stroke(0, ms=rng.uniform(150, 300)).stroke(600 * (-1) ** number, ms=240)
        script.stroke(0, ms=260).press().stroke(0, ms=100).release()
    events = script.events
    events.x[:] += np.round(px * np.sin(2 * np.pi * hz * events.t_ms / 1000))
    durations = [one[1] - one[0] for one in outcomes(events) if one not in REASONS]
    assert len(durations) == 40
    assert np.mean(durations) == approx(500, rel=0.05)


@pytest.mark.parametrize(("px", "hz"), [(8, 5), (20, 3.5), (20, 8)])
def test_a_shaky_double_click_is_neither_a_movement_nor_a_drag(px, hz):
    script = Script()
    for number in range(12):
        script.stroke(0, ms=600).stroke(400 * (-1) ** number).stroke(0, ms=300)
        for _ in range(2):
            script.press().stroke(0, ms=110).release().stroke(0, ms=90)
    events = script.events
    events.x[:] += np.round(px * np.sin(2 * np.pi * hz * events.t_ms / 1000))
    found = [one if one in REASONS else "kept" for one in outcomes(events) if one != "no_click"]
    assert found == ["kept", "double_click"] * 12


def test_a_quick_overshoot_before_every_click_is_no_tremor():
    script = Script()
    for _ in range(10):
        script.stroke(440, ms=250).stroke(-40, ms=120).click().wait(100).stroke(25, ms=200).click()
    assert not set(outcomes(script.events)) & set(REASONS)


def test_a_wait_before_every_press_becomes_part_of_the_movement_and_is_unlearnt():
    script = Script()
    for wait_ms in [2000] * 6 + [100] * 10 + [2000]:
        script.stroke().wait(wait_ms).click().wait(300)
    found = [one if one in REASONS else one[1] - one[0] for one in outcomes(script.events)]
    lost = ["no_click", "no_motion"]
    assert found == lost * 2 + [2500] * 4 + [600] * 10 + lost


def test_a_click_that_echoes_a_release_is_no_second_press():
    assert outcomes(Script().stroke().click().wait(1).tap().events) == [(0, 500)]


def test_homing_by_small_nudges_is_not_a_pause():
    script = Script().stroke()
    for _ in range(5):
        script.wait(300).jump(1)
    assert outcomes(script.click().events) == [(0, 2000)]


@pytest.mark.parametrize("chunk_size", [7, 300, 5000])
@pytest.mark.parametrize("person", [Person("p", tremor_px=9), Person("p", wait_ms=400)])
def test_pieces_segment_as_the_whole_session_does(chunk_size, person):
    events = simulate_use(person, np.random.default_rng(0), hours=0.5).recording.events[:-40]
    pieces = outcomes_by_piece(events, chunk_size)
    assert pieces == outcomes(events)
    assert outcomes_by_piece(events, 2000) == pieces
    assert {"drag", "double_click", "no_click"} <= set(pieces)


def test_random_events_account_for_every_press_once():
    rng = np.random.default_rng(0)
    for _ in range(300):
        script = Script()
        for _ in range(rng.integers(1, 40)):
            script.wait(rng.choice([0, 8, 8, 120, 1100]))
            script.x += rng.choice([0, 1, -3, 20, 400])
            script.emit(rng.choice(5, p=[0.6, 0.1, 0.1, 0.1, 0.1]))
        events = script.events
        first, last, _, reason, *_ = segment(events)
        counted = last[reason != REASONS.index("no_click")]
        assert set(np.flatnonzero(events.kind == DOWN)) <= set(counted) <= set(events.presses())
        assert (first[1:] > last[:-1]).all()
        assert outcomes_by_piece(events, 1) == outcomes(events)

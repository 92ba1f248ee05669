import cmath
import math

import pytest

from wildpoint.analysis.tasks.tunnels import Steering, Tunnel

STRAIGHT = Tunnel("straight", 100 + 0j, 200, 20, 20)
NARROWING = Tunnel("narrowing", 100 + 0j, 200, 60, 20)
CIRCULAR = Tunnel("circular", 0j, math.tau * 100, 20, 20)


def strokes(tunnel, points, times_ms=None):
    steering, times_ms = Steering(tunnel), times_ms or range(0, 10 * len(points), 10)
    return list(filter(None, map(steering.move, times_ms, map(complex, points))))


def around(*degrees):
    """Counter-clockwise on the screen, from the bottom."""
    return [100j * cmath.rect(1, -math.radians(angle)) for angle in degrees]


@pytest.mark.parametrize(
    ("tunnel", "points", "expected"),
    [
        (STRAIGHT, [-10, 30, 190, 210], [("success", 2.5, 25)]),
        (STRAIGHT, [-100, 300], [("success", 2.5, 7.5)]),  # both lines in one step
        (STRAIGHT, [-10, 10, 190, 230 + 30j], [("success", 5, 22.5)]),  # astray after the line
        (STRAIGHT, [-10, 10, 190, 210 + 30j], [("wall", 5, 30)]),
        (STRAIGHT, [-10, 10, 50 + 11j, 100, 210], [("wall", 5, 20)]),
        (STRAIGHT, [-10, 10, -10 + 30j], [("wall", 5, 20)]),
        (STRAIGHT, [-10, 10, -10, 10, 390], [("backed_out", 5, 15), ("success", 25, 35)]),
        (STRAIGHT, [-10 + 15j, 10 + 15j, 50, 210], []),  # in through the wall
        (STRAIGHT, [210, 100, -10], []),
        (NARROWING, [-10, 10 + 28j, 100 + 19j, 300], [("success", 5, 25)]),
        (NARROWING, [-10, 10 + 28j, 100 + 21j], [("wall", 5, 20)]),
        (CIRCULAR, around(*range(-15, 380, 30)), [("success", 5, 125)]),
        (CIRCULAR, around(-15, 15, 75, 105), [("wall", 5, 20)]),  # a chord through the hole
        (CIRCULAR, around(-15, 15, 45, 15, -15), [("backed_out", 5, 35)]),
        (CIRCULAR, around(*range(15, -360, -30)), []),
    ],
)
def test_strokes_are_judged_and_timed_between_samples(tunnel, points, expected):
    found = strokes(tunnel, points)
    assert [stroke.outcome for stroke in found] == [row[0] for row in expected]
    assert [stroke[1:] for stroke in found] == [pytest.approx(row[1:]) for row in expected]


def test_a_rest_before_the_start_line_is_not_timed():
    [stroke] = strokes(STRAIGHT, [-1, 1, 199, 201], [0, 5000, 5090, 5100])
    assert stroke.end_ms - stroke.start_ms == pytest.approx(100)

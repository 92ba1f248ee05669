import numpy as np
import pytest

from wildpoint.analysis.changes.drift import find_drifts, fit_line
from wildpoint.analysis.changes.shifts import find_shifts

DAY, ERRORS = np.arange(90.0), np.full(90, 0.03)
NOISE = np.random.default_rng(0).normal(0, 0.03, 90)


def drifts(values):
    n = len(values)
    return find_drifts(DAY[:n], values, ERRORS[:n], find_shifts(values, ERRORS[:n]), 0.07)


def test_a_drift_has_its_slope_and_is_noticed_without_later_days():
    values = NOISE + 0.05 * DAY / 30
    [drift] = drifts(values)
    assert abs(drift.line.slope - 0.05) < drift.line.margin < 0.015
    assert drifts(values[: drift.noticed + 1])[0].noticed == drift.noticed
    assert not drifts(values[: drift.noticed])


@pytest.mark.parametrize("step", [0, 0.25])
def test_neither_noise_nor_a_step_is_a_drift(step):
    assert not drifts(NOISE + step * (DAY >= 45))


def test_the_interval_covers_the_slope_when_days_resemble_their_neighbours():
    shocks = np.random.default_rng(1).normal(0, 0.05, (400, 91))
    lines = [fit_line(DAY, own[1:] + 0.35 * own[:-1], ERRORS) for own in shocks]
    assert 0.92 < np.mean([abs(line.slope) < line.margin for line in lines]) < 0.99

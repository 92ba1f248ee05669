import numpy as np
import pytest

from wildpoint.analysis.changes.shifts import MIN_AFTER, MIN_DAYS, find_shifts


def noise(n, sd=0.03, seed=0):
    return 5 + np.random.default_rng(seed).normal(0, sd, n)


def shifts(values):
    return find_shifts(values, np.full(len(values), 0.03))


def test_a_step_is_dated_and_sized():
    values = np.repeat([5.0, 5.2], [20, 10])
    [shift] = shifts(values)
    assert (shift.first, shift.onset, shift.noticed) == (0, 20, 20 + MIN_AFTER - 1)
    assert (shift.before, shift.after) == pytest.approx((5.0, 5.2))


def test_a_recovery_is_a_second_shift():
    slower, faster = shifts(noise(70) + np.repeat([0, 0.25, 0], [30, 20, 20]))
    assert (slower.onset, slower.stop, faster.first, faster.onset) == (30, 50, 30, 50)
    assert abs(faster.after - faster.before + 0.25) < faster.margin < 0.04


@pytest.mark.parametrize("n_days", [1, 2])
def test_a_bad_day_or_two_is_no_shift(n_days):
    values = noise(60)
    values[40 : 40 + n_days] += 0.5
    assert shifts(values) == []


def test_too_few_days_and_constant_days_give_nothing():
    assert shifts(np.repeat([5.0, 6.0], [MIN_DAYS - 4, 3])) == []
    assert shifts(np.full(40, 5.0)) == shifts(np.array([])) == []


def test_later_days_do_not_change_when_a_notice_was_given():
    values = noise(80, 0.05) + np.repeat([0, 0.2], 40)
    [shift] = shifts(values)
    assert shifts(values[: shift.noticed + 1])[0].noticed == shift.noticed
    assert shifts(values[: shift.noticed]) == []


def test_a_large_step_needs_only_the_fewest_days():
    assert shifts(noise(MIN_DAYS) + np.repeat([0, 0.6], [MIN_DAYS - MIN_AFTER, MIN_AFTER]))


def test_a_slow_drift_is_noticed():
    assert shifts(noise(120) + np.linspace(0, 0.3, 120))


@pytest.mark.parametrize("sd", [0.04, 0.15])
def test_the_yardstick_is_the_persons_own_variation(sd):
    assert np.mean([bool(shifts(noise(90, sd, seed))) for seed in range(100)]) <= 0.05


def test_a_slowing_of_15_percent_is_found_in_a_week():
    step = np.repeat([0, np.log(1.15)], [30, 7])
    assert np.mean([bool(shifts(noise(37, 0.05, seed) + step)) for seed in range(100)]) >= 0.9

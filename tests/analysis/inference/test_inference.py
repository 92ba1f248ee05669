"""The statistics, against published and closed-form answers."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.inference import study
from wildpoint.analysis.inference import effects
from wildpoint.analysis.inference.icc import one_way_icc, people_needed
from wildpoint.analysis.inference.reliability import reliability_of
from wildpoint.analysis.inference.scales import named_measures

# Shrout and Fleiss (1979), Table 2: six targets, each rated four times.
RATINGS = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
# Student (1908): extra hours of sleep of ten patients under two drugs.
SLEEP = {
    "first": [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0],
    "second": [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4],
}


def nobody_adjusted(rows):
    return pd.DataFrame(index=rows["participant"].unique())


def test_the_icc_of_shrout_and_fleiss():
    icc = one_way_icc(pd.Series(np.ravel(RATINGS)), pd.Series(np.repeat(range(6), 4)))
    assert icc[:3] == pytest.approx([0.17, -0.13, 0.72], abs=0.005)
    assert icc.within_sd**2 == pytest.approx(6.26, abs=0.005)


def test_students_paired_example():
    rows = pd.DataFrame(SLEEP).rename_axis("participant").reset_index()
    rows = rows.melt("participant", var_name="condition", value_name="y")
    [effect] = effects.paired_effects(rows, "first", list(SLEEP))
    assert (effect.estimate.value, *effect.estimate.interval) == pytest.approx(
        (1.58, 0.7001, 2.4599), abs=1e-4
    )
    assert effect.estimate.p == pytest.approx(0.002833, abs=1e-6)
    t = 1.58 / effect.estimate.se
    ends = np.sqrt(10) * np.array(effect.standardised[1:])
    assert stats.nct.cdf(t, 9, ends) == pytest.approx([0.975, 0.025], abs=1e-4)


def test_cohens_sample_sizes():
    """For d = 0.2, 0.5 and 0.8. Cohen's (1992) table rounds the first down to 393."""
    assert [people_needed(d, 1, two_groups=True) for d in (0.2, 0.5, 0.8)] == [394, 64, 26]
    assert people_needed(0.5, 1, two_groups=False) == 34
    assert people_needed(100, 1, two_groups=False) == 3


def test_with_equal_days_the_mixed_slope_is_the_t_test_of_peoples_own_slopes():
    rng, day = np.random.default_rng(0), np.arange(30)
    y = rng.normal(0, 1, (12, 1)) + rng.normal(0.5, 0.5, (12, 1)) * day / 30
    y += rng.normal(0, 0.2, y.shape)
    rows = pd.DataFrame(
        {"participant": np.repeat(range(12), 30), "day": np.tile(day, 12), "y": y.ravel()}
    )
    [effect] = effects.slope_effects(rows)
    own = np.polyfit(day / 30, y.T, 1)[0]
    assert effect.estimate == pytest.approx((own.mean(), stats.sem(own), 11), rel=1e-3)


def test_groups_with_no_effect_differ_in_about_one_study_of_twenty():
    """The smaller group varies three times as much, which misleads a pooled variance."""
    rng, group = np.random.default_rng(0), pd.Series(["a"] * 6 + ["b"] * 18)
    found = []
    for _ in range(300):
        rows = pd.DataFrame({"participant": group.index, "y": rng.normal(0, [3] * 6 + [1] * 18)})
        [effect] = effects.group_effects(rows, group, "b", nobody_adjusted(rows))
        found.append(effect.estimate.p < 0.05)
    assert 0.02 < np.mean(found) < 0.08


def test_a_slower_device_is_not_taken_for_a_slower_group():
    group = pd.Series(["patient"] * 10 + ["control"] * 10)
    people = pd.DataFrame({"device": ["pad"] * 8 + ["mouse"] * 10 + ["pad"] * 2})
    y = 0.6 * (people["device"] == "pad") + np.random.default_rng(0).normal(0, 0.02, 20)
    rows = pd.DataFrame({"participant": group.index, "y": y})
    [effect] = effects.group_effects(rows, group, "control", people)
    assert (abs(effect.estimate.value) < 0.05, effect.adjusted_for) == (True, "device")
    [effect] = effects.group_effects(rows, group, "control", group.to_frame("device"))
    assert "cannot be told apart" in effect.reason


def test_a_scores_effects_between_and_within_people_are_kept_apart():
    rows = study(np.random.default_rng(0), 0, 40)
    usual = rows.groupby("participant")["score"].transform("mean")
    rows["y"] += 0.03 * usual - 0.01 * (rows["score"] - usual)
    between, within = effects.score_effects(rows, "score", nobody_adjusted(rows))
    assert between.estimate.value == pytest.approx(0.03, abs=0.006)
    assert within.estimate.value == pytest.approx(-0.01, abs=0.003)


def steady_days(n_days, n_people=400):
    """People and their days both differ with an SD of 0.1 in the log."""
    rng, dates = np.random.default_rng(0), pd.date_range("2024-01-01", periods=n_days).astype(str)
    log_ms = 6.5 + rng.normal(0, 0.1, (n_people, 1)) + rng.normal(0, 0.1, (n_people, n_days))
    return pd.DataFrame(
        {
            "participant": np.repeat(range(n_people), n_days),
            "period": np.tile(dates, n_people),
            "standard_mt_ms": np.exp(log_ms.ravel()),
        }
    )


def test_reliability_follows_from_the_two_variances():
    daily = steady_days(28)
    table = reliability_of(daily, named_measures("standard_mt_ms"), [1, 4, 20], change=0.18)
    assert table["icc"][:2].tolist() == pytest.approx([1 / 2, 4 / 5], abs=0.04)
    assert table["mdc95_share"][0] == pytest.approx(np.expm1(2.77 * 0.1), rel=0.03)
    assert table["sem"][1] == pytest.approx(np.exp(6.5) * 0.051, rel=0.05)
    assert table["days_needed"].tolist() == [4, 4, 4]
    assert table["reason"][2] == "fewer than 3 people have 40 such days"


def test_the_days_needed_are_projected_on_the_scale_of_the_measure():
    table = reliability_of(steady_days(28), named_measures("standard_mt_ms"), [1], change=0.03)
    assert table["days_needed"][0] == pytest.approx((0.277 / np.log(1.03)) ** 2, rel=0.04)


def test_a_row_does_not_depend_on_the_other_days_asked_for():
    daily, measures = steady_days(60, 10), named_measures("standard_mt_ms")
    alone, with_more = (reliability_of(daily, measures, days) for days in ([1], [1, 30]))
    pd.testing.assert_frame_equal(alone, with_more[:1])
    assert with_more["n_people"][1] == 10

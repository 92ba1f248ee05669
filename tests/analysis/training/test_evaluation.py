import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import wildpoint
from benchmarks.disturb import retimed
from tests.builders import stored
from wildpoint.analysis.training import comparison, evaluation
from wildpoint.classifier.training import usable


def test_the_table_has_every_approach_and_filtering_helps(cli, study, tmp_path):
    assert cli("evaluate", "--db", study.db, "--out", tmp_path / "t.parquet").code == 0
    table = pd.read_parquet(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(table, wildpoint.evaluate(study.db))  # and is repeatable
    table = table.set_index("approach")
    assert list(table.index) == ["unfiltered", "quickest_quarter", "1", "2", "3", "4", "relative"]
    errors = table["standard_mt_error"]
    assert errors["relative"] < 0.05 and errors["relative"] < errors["quickest_quarter"] < 0.2
    assert table["deliberate_fraction"]["quickest_quarter"] == approx(0.25, abs=0.01)
    assert (
        table["mt_per_id_error"]["relative"] < 0.07 < 0.4 < table["mt_per_id_error"]["unfiltered"]
    )
    assert table["recall"]["relative"] > 0.9
    assert table["icc"]["relative"] > 0.95 > table["icc"]["unfiltered"]
    assert table["agreement_with_2"]["2"] == 1 > table["agreement_with_2"]["3"] > 0.5


def test_a_persons_row_compares_their_natural_and_cleaned_task_movements(study):
    people = wildpoint.evaluate(study.db, approaches=3, per_person=True)
    row = people.query("approach == 'unfiltered' and participant == 'p2'").iloc[0]
    own = (
        study.movements[usable(study.movements)]
        .query("participant == 'p2'")
        .dropna(subset="id_bits")
    )
    natural, task = (rows for _, rows in own.groupby("context"))
    lines = [np.polyfit(rows["id_bits"], rows["mt_ms"], 1) for rows in (natural, task)]
    predicted, expected = (np.polyval(line, np.arange(2, 7.1, 0.2)) for line in lines)
    assert row["mt_per_id_error"] == approx(
        natural["mt_per_id_ms"].mean() / task["mt_per_id_ms"].mean() - 1
    )
    assert row["fitts_prediction_error"] == approx(np.abs(predicted / expected - 1).mean())
    assert row["ip_error"] == approx(lines[1][0] / lines[0][0] - 1)
    assert row["mt_per_id_sd_ms"] == approx(natural["mt_per_id_ms"].std())


@pytest.mark.parametrize(
    ("options", "n_folds"),
    [
        ({"approaches": ["2", "relative"]}, 20),
        ({"approaches": ["2", "relative"]}, 4),
        ({"approaches": "3", "select_features": True, "restarts": 0}, 20),
    ],
)
def test_a_persons_task_data_never_reaches_their_own_verdicts(
    study, tmp_path, monkeypatch, options, n_folds
):
    monkeypatch.setattr(evaluation, "MAX_FOLDS", n_folds)
    monkeypatch.setattr(evaluation, "_MOST_HELD_OUT_ALONE", n_folds)
    task_of_p0, *others = study.recordings
    spoiled = stored(tmp_path / "a.db", retimed(task_of_p0, 2), *others)
    before, after = (
        wildpoint.evaluate(db, per_person=True, **options).query("approach != 'unfiltered'")
        for db in (study.db, spoiled)
    )
    assert before["participant"].nunique() == 6
    own = before["participant"] == "p0"
    assert before["mt_per_id_ms"][own].tolist() == after["mt_per_id_ms"][own].tolist()
    assert before["mt_per_id_ms"][~own].tolist() != after["mt_per_id_ms"][~own].tolist()


def test_pairwise_rates():
    noise = stats.norm.ppf(np.linspace(0.01, 0.99, 60)) * 0.1

    def people(*means):
        return [np.exp(mean + noise) for mean in means] + [np.ones(49)]

    # Of six pairs, the task finds five: here 0-1 is false, 0-2 missed and 1-2 reversed.
    rates = comparison.pairwise_test_rates(
        people(0, 1, 0, 5), people(0, 0, 1, 5), np.random.default_rng(0)
    )
    assert rates == approx(
        {
            "n_tests": 6,
            "tests_incorrect": 3 / 6,
            "tests_missed": 2 / 5,
            "tests_reversed": 1 / 4,
            "tests_false_positive": 1,
        }
    )


@pytest.mark.parametrize("shift", [0.04, 0.055])
def test_a_pair_differs_where_scipys_t_test_says_so(shift):
    values = stats.norm.ppf(np.linspace(0.01, 0.99, 60)) * 0.1
    same, shifted = [np.exp(values)] * 2, [np.exp(values), np.exp(values + shift)]
    rates = comparison.pairwise_test_rates(shifted, same, np.random.default_rng(0))
    assert (
        rates["tests_false_positive"]
        == (stats.ttest_ind(values, values + shift).pvalue <= 0.01)
        == (shift > 0.05)
    )


def test_icc_and_limits_match_a_two_way_anova():
    both = np.random.default_rng(0).normal(300, 60, (12, 1)) + np.random.default_rng(1).normal(
        [20, 0], 15, (12, 2)
    )
    rows, columns = 2 * both.mean(axis=1).var(ddof=1), 12 * both.mean(axis=0).var(ddof=1)
    error = (both.var() * 24 - 11 * rows - columns) / 11
    found = comparison.agreement(*np.vstack([both, [np.nan, 1]]).T)
    difference = both[:, 0] - both[:, 1]
    assert found["icc"] == approx((rows - error) / (rows + error + (columns - error) / 6))
    assert found["limit_high_ms"] == approx(difference.mean() + 1.96 * difference.std(ddof=1))


def test_split_half_is_stepped_up():
    odd, even = np.array([1.0, 2, 3]), np.array([1.0, 3, 2])  # r = 0.5
    assert comparison.split_half_reliability(odd, even) == approx(2 / 3)


def test_screen_flags_the_distracted_and_not_the_slow(study, tmp_path):
    distracted = study.recordings[1]
    distracted = distracted._replace(
        session=distracted.session._replace(participant="tv", context="task")
    )
    table = wildpoint.screen(stored(tmp_path / "a.db", distracted, *study.recordings[::2]))
    assert table["participant"][table["flagged"]].tolist() == [table["participant"][0]] == ["tv"]
    assert (table["distracted_share_low"] <= table["distracted_share"]).all()

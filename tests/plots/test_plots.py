import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pytest import approx
from scipy import stats

import wildpoint
from tests.builders import stored
from wildpoint import WildpointError, plots
from wildpoint.simulation.people import Person, simulate_use


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    people = [Person("a", deliberate_share=0.8), Person("b", deliberate_share=0.8, pace=0.8)]
    runs = [simulate_use(one, np.random.default_rng(0), hours=2, per_hour=60) for one in people]
    return stored(tmp_path_factory.mktemp("plots") / "a.db", *(run.recording for run in runs))


@pytest.fixture
def ax():
    return Figure().subplots()


def test_every_path_is_drawn(db):
    samples, axes = wildpoint.paths(db, n_steps=5), Figure().subplots(3)
    n_paths = len(wildpoint.movements(db))
    assert len(plots.overlaid_paths(samples, ax=axes[0]).collections[0].get_segments()) == n_paths
    assert plots.heat_map(samples, ax=axes[1]).collections[0].get_array().sum() == 5 * n_paths
    assert len(plots.speeds(samples, ax=axes[2]).collections[0].get_segments()) == n_paths


def test_people_are_in_rising_order(db, ax):
    measures = wildpoint.measure(db)
    drawn = plots.people(measures, "mt_ms", ax=ax).lines[0].get_ydata()
    assert list(drawn) == sorted(measures["mt_ms"])


@pytest.mark.parametrize(
    ("measure", "labels"), [("mt_ms", ["deliberate", "unfiltered"]), ("overshoot_share", [])]
)
def test_only_a_filtered_measure_is_called_deliberate(db, ax, measure, labels):
    assert (
        plots.people(wildpoint.measure(db), measure, ax=ax).get_legend_handles_labels()[1] == labels
    )


def test_a_fitts_line_is_drawn_in_seconds(db, ax):
    measures = wildpoint.measure(db, participant="a")
    line = plots.fitts_lines(measures, ax=ax).lines[0]
    a_ms, b_ms = measures.loc[0, ["fitts_a_ms", "fitts_b_ms"]]
    assert line.get_ydata() == approx((a_ms + b_ms * line.get_xdata()) / 1000)


def test_hours_are_placed_by_the_clock(db, ax):
    hours = wildpoint.measure(db, by="hour", participant="a")
    assert list(plots.by_hour(hours, ax=ax).lines[0].get_xdata()[:2]) == [9, 10]


@pytest.mark.parametrize(
    ("plot", "message"), [(plots.over_days, "one row for each day"), (plots.by_hour, "dated hours")]
)
def test_a_table_of_the_wrong_periods_is_refused(db, ax, plot, message):
    with pytest.raises(WildpointError, match=message):
        plot(wildpoint.measure(db, by="day"), ax=ax)


def test_people_without_a_value_neither_count_nor_narrow_the_interval(ax):
    values = [0.0, 0.1, 0.3]
    at, log_ratio = np.repeat([1, 2], 5), [*values, np.nan, np.nan, 0.1, 0.2, *[np.nan] * 3]
    plots.against_own_level(pd.Series(at), pd.Series(log_ratio), ax=ax)
    [bar] = ax.collections[0].get_segments()
    assert bar[:, 1] == approx(np.expm1(stats.ttest_1samp(values, 0).confidence_interval()))

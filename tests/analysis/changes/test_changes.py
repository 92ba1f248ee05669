from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import wildpoint
from tests.builders import stored
from wildpoint.classifier.personal import STANDARD_TIMES

ONSET = "2026-01-15"


@pytest.fixture(scope="module")
def before(days):
    return days(range(10))


@pytest.fixture(scope="module")
def slower(days):
    return days(range(10, 15), pace=1.4)


def with_setup(recordings, **body):
    return [
        one._replace(notes=[one.notes[0]._replace(body=one.notes[0].body | body), *one.notes[1:]])
        for one in recordings
    ]


def notice(tmp_path, recordings, onset=ONSET):
    table = wildpoint.changes(stored(tmp_path / "a.db", *recordings))
    [row] = table[table["measure"].isin(STANDARD_TIMES)].to_dict("records")
    assert row["onset"] == onset
    return row


def test_a_slowing_is_measured_and_unrecorded_equipment_is_unknown(tmp_path, before, slower):
    row = notice(tmp_path, before + slower)
    assert row["change_low"] < 0.4 < row["change_high"]
    assert (row["direction"], row["measure"]) == ("slower", "standard_mt_ms")
    assert (row["device_changed"], row["display_changed"]) == (False, None)
    assert "not recorded: display" in row["coincides"]


def test_a_slowing_is_found_when_target_sizes_stop(tmp_path, days):
    blind = [one._replace(notes=one.notes[:1]) for one in days(range(20, 25), pace=1.4)]
    row = notice(tmp_path, days(range(20)) + blind, onset="2026-01-25")
    assert (row["direction"], row["measure"]) == ("slower", "standard_mt_no_target_ms")


def test_a_slowing_is_found_though_the_targets_grow(tmp_path, days, before):
    row = notice(tmp_path, before + days(range(10, 15), pace=1.4, widths_px=(48, 64)))
    assert (row["direction"], row["measure"]) == ("slower", "standard_mt_ms")
    assert "typical target" in row["coincides"]


@pytest.mark.parametrize("widths_px", [(8, 10), (48, 64)])
def test_other_targets_alone_are_no_change(tmp_path, days, before, widths_px):
    db = stored(tmp_path / "a.db", *before, *days(range(10, 15), widths_px=widths_px))
    assert wildpoint.changes(db).empty


@pytest.mark.parametrize(("width", "changed"), [(1920, False), (3840, True)])
def test_a_display_change_coincides(tmp_path, before, slower, width, changed):
    row = notice(
        tmp_path,
        with_setup(before, monitors=[{"width": 1920}], pointer={"speed": 1})
        + with_setup(slower, monitors=[{"width": width}], pointer={"speed": 1}),
    )
    assert (row["display_changed"], row["settings_changed"]) == (changed, False)


def test_a_display_change_long_before_does_not_coincide(tmp_path, before, slower):
    recordings = with_setup(before[:3], monitors=[1]) + with_setup(
        before[3:] + slower, monitors=[2]
    )
    assert notice(tmp_path, recordings)["display_changed"] is False


@pytest.mark.parametrize("labelled", [True, False])
def test_a_switch_of_device_is_named(tmp_path, days, before, labelled):
    recordings = before + days(range(10, 15), device="trackpad")
    if not labelled:
        recordings = [one._replace(session=one.session._replace(device="")) for one in recordings]
    row = notice(tmp_path, recordings)
    assert row["device_changed"] is True
    assert row["notice"].startswith("Could be a new device")
    assert row["direction"] == "higher"
    assert (row["device_before"], row["device"]) == (
        ("mouse", "trackpad") if labelled else ("", "")
    )


@pytest.mark.parametrize(
    ("trait", "measure"),
    [
        ({"tremor_px": 4}, "tremor_amplitude_px"),
        ({"overshoot": 0.25}, "overshoot_share"),
        ({"freeze_share": 0.6}, "pause_share"),
    ],
)
def test_a_symptom_is_named(tmp_path, days, before, trait, measure):
    table = wildpoint.changes(stored(tmp_path / "a.db", *before, *days(range(10, 17), **trait)))
    [row] = table[table["measure"] == measure].to_dict("records")
    assert (row["onset"], row["direction"]) == (ONSET, "higher")
    assert row["notice"].startswith(
        "Tremor rose" if "tremor" in measure else "Could be distraction"
    )


def test_a_measure_of_ones_own_is_watched(tmp_path, days, before):
    later = days(range(10, 15)) + days(range(15, 22), pace=1.4)
    wildpoint.register_measure("rate", lambda path: 1000 / np.ptp(path[:, 0]), worse="lower")
    try:
        table = wildpoint.changes(stored(tmp_path / "a.db", *before, *later))
    finally:
        wildpoint.unregister_measure("rate")
    [row] = table[table["measure"] == "rate_unfiltered"].itertuples()
    assert (row.onset, row.direction) == ("2026-01-20", "lower")
    assert row.change == pytest.approx(1 / 1.4 - 1, abs=0.08)


def test_distraction_is_not_called_slowing(tmp_path, days, before):
    db = stored(tmp_path / "a.db", *before, *days(range(10, 17), deliberate_share=0.05))
    table = wildpoint.changes(db)
    assert {"share_dropped", "standard_mt_no_target_ms_unfiltered"} <= set(table["measure"])
    assert table["notice"].str.startswith("Could be distraction").all()
    assert not table["notice"].str.contains("slow").any()


def test_trends_give_the_slope_of_what_was_tested(tmp_path, days):
    db = stored(tmp_path / "a.db", *(days([3 * n], pace=1.2 ** (n / 10))[0] for n in range(21)))
    notices, trends = wildpoint.changes(db), wildpoint.changes(db, trends=True).set_index("measure")
    assert sorted(trends.index) == notices.attrs["tested"]
    row = trends.loc["standard_mt_ms"]
    assert row["slope_per_month_low"] < np.log(1.2) * row["level"] < row["slope_per_month_high"]
    [drift] = notices.query("kind == 'drift' and measure == 'standard_mt_ms'").itertuples()
    assert drift.change_low < 0.44 < drift.change_high


def test_it_needs_no_targets(tmp_path, before, slower):
    row = notice(tmp_path, [one._replace(notes=[]) for one in before + slower])
    assert row["measure"] == "standard_mt_no_target_ms"


def test_the_command_tells_no_change_from_not_checked(tmp_path, cli, days, before):
    db = stored(tmp_path / "a.db", *before, *days([0], "new"))
    ended = cli("changes", "--db", db, "--out", tmp_path / "changes.csv")
    assert "checked: 1; with a change: 0" in ended.err
    assert "Not checked: 1" in ended.err
    table = pd.read_csv(tmp_path / "changes.csv")
    assert table.empty
    assert "onset" in table


def test_the_command_says_that_it_is_no_diagnosis(tmp_path, cli, before, slower):
    ended = cli("changes", "--db", stored(tmp_path / "a.db", *before, *slower))
    assert ONSET in ended.out
    assert "not a diagnosis" in ended.err


def test_a_program_that_moves_the_pointer_is_not_watched(tmp_path, before):
    def injected(one):
        events = replace(one.events, t_ms=one.events.t_ms + 2e7, injected=one.events.x > -np.inf)
        return one._replace(
            session=one.session._replace(label=f"{one.session.label}b"), events=events, notes=[]
        )

    db = stored(tmp_path / "a.db", *before, *map(injected, before))
    assert wildpoint.measure(db)["device"].nunique() == 2
    assert wildpoint.changes(db, trends=True)["device"].nunique() == 1

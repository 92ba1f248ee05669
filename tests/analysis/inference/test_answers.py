"""From a store to adherence, comparisons and a frozen analysis."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import wildpoint
from tests.builders import stored
from wildpoint.recordings.times import HOUR_MS
from wildpoint.simulation.people import FIRST_MORNING_MS, Person, simulate_use


def day_of(name, day, pace=1.0, n_movements=50, hour=0):
    return simulate_use(
        Person(name, pace=pace, deliberate_share=0.8),
        np.random.default_rng([day, hour, *name.encode()]),
        per_hour=n_movements,
        start_ms=FIRST_MORNING_MS + (24 * day + hour) * HOUR_MS,
    ).recording


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    """Patients are 40% slower. `gaps` has a short day and empty ones, and `ghost` no recording."""
    folder = tmp_path_factory.mktemp("answers")
    paces = {f"{kind}{n}": pace + n / 50 for kind, pace in (("c", 1), ("p", 1.4)) for n in range(3)}
    logs = [day_of(name, day, pace) for name, pace in paces.items() for day in (0, 1, 30)]
    path = stored(folder / "a.db", *logs, day_of("gaps", 1), day_of("gaps", 4, n_movements=12))
    people = "".join(f"{name},{'PD' if name[0] == 'p' else 'control'}\n" for name in paces)
    (folder / "participants.csv").write_text(f"participant,group\n{people}ghost,PD\n")
    visits = "".join(f"{name},2026-01-05,{50 * pace}\n" for name, pace in paces.items())
    (folder / "visits.csv").write_text(f"participant,date,updrs\n{visits}")
    wildpoint.import_events(folder.glob("*.csv"), path)
    return path


def test_adherence_has_every_day_and_everybody(db):
    table = wildpoint.adherence(db).set_index("participant")
    assert table.loc["gaps", ["day", "valid", "why_not"]].to_numpy().tolist() == [
        ["2026-01-06", True, ""],
        ["2026-01-07", False, "nothing recorded"],
        ["2026-01-08", False, "nothing recorded"],
        ["2026-01-09", False, "fewer than 30 movements"],
    ]
    assert table.loc["ghost", ["day", "valid"]].tolist() == ["", False]
    assert table["n_movements"].sum() == wildpoint.measure(db)["n_movements"].sum()
    assert len(wildpoint.adherence(db, participant="gaps", end="2026-01-15")) == 10
    assert wildpoint.adherence(db, participant="gaps", min_movements=5)["valid"].sum() == 2
    assert not wildpoint.adherence(db, min_hours=5)["valid"].any()
    people = wildpoint.adherence(db, per_person=True).set_index("participant")
    assert people.loc[["c0", "gaps"], "n_valid_lately"].tolist() == [1, 0]
    assert people.index[~people["usable"]].tolist() == ["ghost"]


def test_measure_takes_the_same_rule_and_the_new_periods(db):
    def periods(by, **options):
        return wildpoint.measure(db, by=by, **{"participant": "c0"} | options)["period"].tolist()

    assert periods("day", participant="gaps", valid_days=True) == ["2026-01-06"]
    assert periods("month") == ["2026-01", "2026-02"]
    assert periods("study_day", start="2026-01-06") == ["0002", "0031"]
    assert periods("study_day", participant="gaps") == ["0001", "0004"]
    assert len(periods("session")) == 3
    people, pool = (wildpoint.measure(db, pool=pool) for pool in (False, True))
    assert pool["fitts_b_ms"].item() == pytest.approx(people["fitts_b_ms"].mean())


def test_compare_recovers_the_groups_and_the_score(db):
    table = wildpoint.compare(db, groups="Group", score="updrs", slope=True).set_index("contrast")
    groups = table.loc["PD against control"]
    assert (groups.n_people, groups.effect) == (6, pytest.approx(0.39, abs=0.1))
    assert groups.p < groups.p_holm < 0.05
    assert table.loc["per point of updrs, between people", "standardised"] > 0.9
    assert table.loc["per month, in PD", "effect"] == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare", "Say what to compare"),
        ("compare --groups arm", "no column 'arm' (it has group)"),
        ("compare --paired group", "Use --groups"),
        ("compare --score group", "must be numbers"),
        ("compare --groups group --reference HC", "one of 'PD', 'control'"),
        ("reliability --change 10", "Write it as 10%"),
        ("reliability --measure speed", "no measure 'speed'"),
        ("adherence --min-hours 30", "0 to 24 hours"),
    ],
)
def test_mistakes_are_one_line(db, cli, arguments, message):
    ended = cli(*arguments.split(), "--db", db)
    assert (ended.code, ended.err.count("\n")) == (1, 1)
    assert message in ended.err


@pytest.mark.parametrize("command", ["adherence", "reliability --change 10%", "compare --slope"])
def test_the_commands_run_on_a_study_and_on_an_empty_store(db, cli, tmp_path, command):
    for path in db, stored(tmp_path / "empty.db"):
        ended = cli(*command.split(), "--db", path)
        assert ended.code == 0
        assert "at least 30 everyday movements" in ended.err


def test_a_plan_gives_the_same_tables_after_more_recording(db, cli, tmp_path):
    db, plan = shutil.copy(db, tmp_path / "copy.db"), tmp_path / "plan.json"
    said = cli("plan", "--out", plan, "--to", "2026-01-31", "--exclude", "gaps=withdrew").err
    calls = wildpoint.measure, wildpoint.adherence, wildpoint.reliability, wildpoint.changes
    before = [call(db, plan=plan) for call in calls]
    assert before[0]["plan"][0] in said
    assert "gaps" not in {*before[0]["participant"], *before[1]["participant"]}
    stored(db, day_of("c0", 40, pace=2))
    plan.write_bytes(b"\xef\xbb\xbf" + plan.read_bytes().replace(b"\n", b"\r\n"))
    for call, table in zip(calls, before, strict=True):
        pd.testing.assert_frame_equal(call(db, plan=plan), table)

    assert "new name" in cli("plan", "--out", plan).err
    assert "the plan sets" in cli("measure", "--db", db, "--plan", plan, "--approach", "1").err
    content = json.loads(plan.read_bytes())
    plan.write_text(json.dumps(content | {"exclude": {}}))
    assert wildpoint.measure(db, plan=plan)["plan"][0] not in said
    plan.write_text(json.dumps(content | {"wildpoint_version": "0.1.0"}))
    assert "Install wildpoint 0.1.0" in cli("measure", "--db", db, "--plan", plan).err
    plan.write_text(json.dumps(content)[:-20])
    assert "not a whole wildpoint plan" in cli("measure", "--db", db, "--plan", plan).err


def test_a_plan_refuses_what_it_cannot_hold(tmp_path):
    with pytest.raises(wildpoint.WildpointError, match="cannot hold `participant`"):
        wildpoint.write_plan(tmp_path / "plan.json", participant="P01")

import io
import re

import numpy as np
import pandas as pd
import pytest

import wildpoint
from tests.builders import Script, stored
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.store.upkeep import erase_period

NINE_MS = 1710493200000  # 2024-03-15 09:00 UTC
PEOPLE = "Participant;Group;Age;=Model\n007;patient;71,5;x\nb;patient;NA;y\nghost;control;50;z\n"
DIARY = """\
participant,date,time,label,value
007,2024-03-15,10:30,Dose,100
007,2024-03-15,12:45,dose,50
007,2024-03-15,11:30,visit,
"""


def hours(participant, strokes_ms, label="1"):
    """Twelve movements at the start of each hour from nine, each hour's taking the given time."""
    script = Script(step_ms=20)
    for hour, ms in enumerate(strokes_ms):
        script.t_ms = NINE_MS + hour * 3_600_000
        for number in range(12):
            script.stroke(400 * (-1) ** number, ms=ms).click(40).wait(600)
    return script.recording(participant, label)


@pytest.fixture
def db(tmp_path):
    recordings = hours("007", [400, 500, 600, 700], "2024-03-15"), hours("b", [800])
    path = stored(tmp_path / "a.db", *recordings, hours("c", [900]))
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "participants.csv").write_text(PEOPLE)
    (tmp_path / "study" / "annotations.csv").write_text(DIARY)
    report = wildpoint.import_events(tmp_path / "study", path, timezone="Europe/Berlin")
    assert "such as 'ghost'" in report["remarks"].iloc[1]
    return path


def cells(table, *names):
    return table[list(names)].astype(object).fillna("").to_numpy().tolist()


def test_split_by_participants_columns(db):
    table = wildpoint.measure(db, split=["Group", "age", "model"])
    assert cells(table, "participant", "group", "age", "study_model") == [
        ["007", "patient", 71.5, "x"],
        ["b", "patient", "", "y"],
        ["c", "", "", ""],
    ]
    plain = wildpoint.measure(db)
    pd.testing.assert_frame_equal(table[plain.columns], plain)


def test_time_since_a_dose_and_its_value(db):
    # In UTC the doses are at 9:30 and 11:45, and the visit is at 10:30.
    table = wildpoint.measure(db, participant="007", since="dose", split="dose", bin_hours=0.5)
    assert cells(table.round(), "dose", "n_movements") == [[50, 12], [100, 12], [100, 12], ["", 12]]
    assert cells(table, "hours_since") == [[0], [0.5], [1.5], [""]]
    assert table["mt_ms_unfiltered"].tolist() == pytest.approx([700, 500, 600, 400], abs=1)
    visits = wildpoint.measure(db, participant="007", split="visit")
    assert cells(visits, "visit", "n_movements") == [[1, 48]]


def test_pooling_counts_each_person_once(db):
    people = wildpoint.measure(db, approach=3)["mt_per_id_ms"][:2]
    [patients, _] = wildpoint.measure(db, approach=3, split="group", pool=True).itertuples()
    assert (patients.n_participants, patients.mt_ms_unfiltered) == (2, pytest.approx(675))
    margin = 12.706 * abs(people[0] - people[1]) / 2
    assert patients.mt_per_id_ms_high == pytest.approx(
        people.mean() * np.exp(margin / people.mean()), rel=1e-4
    )


def test_the_command_says_what_the_tables_leave_out(cli, db):
    _, out, err = cli("measure", "--db", db, "--split", "group", "--pool")
    assert "patient" in out and "no group for 12 movements" in err
    assert "it has group, age, model, dose, visit" in cli("measure", "--db", db, "--split", "x").err


def test_export_then_import_keeps_the_tables(db, tmp_path):
    wildpoint.export_events(tmp_path / "all.csv", db)
    wildpoint.import_events(tmp_path / "all.csv", tmp_path / "b.db")
    before, after = (
        wildpoint.measure(path, split=["group", "age", "dose"], since="visit")
        for path in (db, tmp_path / "b.db")
    )
    pd.testing.assert_frame_equal(after, before)


def test_correcting_replacing_and_forgetting(db, tmp_path):
    (tmp_path / "p.csv").write_text("subject,group\nb,control\n")
    report = wildpoint.import_events(db=db, participants=tmp_path / "p.csv")
    assert "1 stored values changed" in report["remarks"][0]
    assert wildpoint.participants(db)["group"].tolist() == ["patient", "control", "control"]
    with Store(db) as store:
        erase_period(store, participant="007")
    assert wildpoint.annotations(db).empty
    assert wildpoint.participants(db)["participant"].tolist() == ["b", "ghost"]
    wildpoint.import_events(db=db, participants=tmp_path / "p.csv", replace=True)
    assert wildpoint.participants(db).to_numpy().tolist() == [["b", "control"]]


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("participants", "participant,group\na,x\na,y\n", "line 3: has the participant of line 2"),
        ("participants", "participant\na\n", "no column beside"),
        ("annotations", DIARY, "name no time zone"),
        ("annotations", "participant,time,label\na,1710493200,dose\n", "milliseconds since 1970"),
    ],
)
def test_unclear_tables_are_refused(tmp_path, kind, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(wildpoint.WildpointError, match=cause):
        wildpoint.import_events(db=tmp_path / "a.db", **{kind: tmp_path / "t.csv"})


def test_several_files_replace_a_table_together_or_not_at_all(db, tmp_path):
    for site in "AB":
        (tmp_path / "sites" / site).mkdir(parents=True)
        (tmp_path / "sites" / site / "participants.csv").write_text(f"id,group\n{site}1,x\n")
    wildpoint.import_events(tmp_path / "sites", db, replace=True)
    assert wildpoint.participants(db)["participant"].tolist() == ["A1", "B1"]
    (tmp_path / "sites" / "B" / "participants.csv").write_text("id\nB1\n")
    with pytest.raises(wildpoint.WildpointError, match="no column beside"):
        wildpoint.import_events(tmp_path / "sites", db, replace=True)
    assert wildpoint.participants(db)["participant"].tolist() == ["A1", "B1"]


def test_an_annotation_never_lands_at_midnight_unannounced(tmp_path):
    def load(text):
        (tmp_path / "annotations.csv").write_text(text)
        return wildpoint.import_events(
            tmp_path / "annotations.csv", tmp_path / "a.db", timezone="UTC"
        )

    for text, cause in (
        (DIARY.replace("12:45", ""), "line 3: .* no time of day"),
        (DIARY.replace("time", "taken"), "'taken' seems to hold one"),
        (DIARY.replace("time", "time_of_day").replace(":", ""), "'time_of_day' seems to hold"),
    ):
        with pytest.raises(wildpoint.WildpointError, match=cause):
            load(text)
    [remarks] = load("participant,date,label,dose_mg\na,2024-03-15,dose,100\n")["remarks"]
    assert "taken as 00:00" in remarks and "ignored: 'dose_mg'" in remarks


def test_the_shared_table_has_no_positions_and_no_calendar(cli, db, tmp_path):
    stored(db, hours("log_2024_03_15", [500]))
    out = tmp_path / "shared.csv"
    assert cli("export", "--share", "--db", db, "--out", out).code == 0
    text = out.read_text()
    assert not re.search(r"2024[-_]|(?<![\d.])\d{10}|patient", text)
    table = pd.read_csv(io.StringIO(text))
    assert (set(table["day"]), set(table["hour"])) == ({1}, {9, 10, 11, 12})
    assert table["participant"].nunique() == 4

    # The same movements elsewhere on the screen and a year later give the same table.
    moved = hours("b", [800])
    moved.events.x[:] += 1000
    moved.events.t_ms[:] += 365 * 86_400_000
    here, there = (
        wildpoint.shareable(stored(tmp_path / f"{at}.db", one._replace(notes=[])))
        for at, one in enumerate([hours("b", [800]), moved])
    )
    pd.testing.assert_frame_equal(here, there)


def test_names_are_shared_only_through_a_key_that_lies_elsewhere(cli, tmp_path):
    db = tmp_path / "a.db"
    for name in "jane_doe", "bo":
        (tmp_path / f"{name}.csv").write_text(
            "t_ms,event,x,y\n"
            + "".join(f"{10 * i},move,{len(name) * i},5\n" for i in range(40))
            + f"400,click,{len(name) * 39},5\n"
        )
        cli("import", tmp_path / f"{name}.csv", "--db", db)
    out = tmp_path / "public" / "shared.csv"
    err = cli("export", "--share", "--db", db, "--out", out).err
    assert "jane" not in out.read_text() and list(out.parent.iterdir()) == [out]
    assert str(tmp_path / "shared.key.csv") in err
    key = pd.read_csv(tmp_path / "shared.key.csv", index_col="shared_as")["label"]
    shared = pd.read_csv(out)
    assert dict(zip(key[shared["participant"]], shared["distance_px"], strict=True)) == {
        "jane_doe": 8 * 39,
        "bo": 2 * 39,
    }

    cli("export", "--share", "--participant", "bo", "--db", db, "--out", out)
    assert len(pd.read_csv(out)) == 1 and "jane_doe" in (tmp_path / "shared.key.csv").read_text()
    assert pd.read_csv(tmp_path / "shared.key-2.csv")["label"].tolist() == ["bo"]
    assert cli("export", "--share", "--db", db, "--out", out, "--key", out).code == 1
    table = wildpoint.shareable(db, key=tmp_path / "own.csv")
    assert "jane" not in f"{table.to_csv()}{table.attrs}"
    assert (tmp_path / "own.csv").read_text() == (tmp_path / "shared.key.csv").read_text()


@pytest.mark.parametrize("name", ["all.csv", "all.parquet"])
@pytest.mark.parametrize("who", [None, "007", "ghost"])
def test_an_export_shows_all_that_is_stored_of_those_it_is_for(cli, db, tmp_path, name, who):
    (tmp_path / "diary.csv").write_text("participant,time,label\nghost,2024-03-15T08:00Z,dose\n")
    wildpoint.import_events(db=db, annotations=tmp_path / "diary.csv")
    only = ["--participant", who] if who else []
    assert cli("export", "--db", db, "--out", tmp_path / name, *only).code == 0
    assert cli("import", tmp_path / name, "--db", tmp_path / "b.db").code == 0
    for read in wildpoint.participants, wildpoint.annotations, wildpoint.events:
        before, after = read(db), read(tmp_path / "b.db")
        before = before[before["participant"] == who] if who else before
        assert len(before)
        assert after.dropna(axis=1, how="all").to_csv(index=False) == before.dropna(
            axis=1, how="all"
        ).to_csv(index=False)
    refused = cli("export", "--db", db, "--out", tmp_path / name, "--participant", "7")
    assert refused.code == 1 and "no participant '7'" in refused.err


def test_the_shared_table_adds_what_is_asked_for(db):
    table = wildpoint.shareable(db, split="group", since="dose", keep_labels="participant")
    table = table.query("participant == '007'")
    assert set(table["group"]) == {"patient"} and "age" not in table
    assert table["hours_since"][::12].tolist() == pytest.approx(
        [np.nan, 0.5, 1.5, 0.25], nan_ok=True
    )


def test_only_labels_that_cannot_be_dates_are_shared(cli, tmp_path):
    dated = ["3/15", "45366", "15.03", "15 März 2024", "2024年3月15日", "2024W11", "15th of March"]
    values = dict(zip("abcdefghij", [*dated, "patient", "71", "V2"], strict=True))
    (tmp_path / "p.csv").write_text(
        f"participant,{','.join(values)}\nP1_0315,{','.join(values.values())}\n", encoding="utf-8"
    )
    db = stored(
        tmp_path / "a.db", Script().stroke().click().recording("P1_0315", "1", "mouse 15.03")
    )
    wildpoint.import_events(db=db, participants=tmp_path / "p.csv")
    table = wildpoint.shareable(db, split=list(values))
    assert table.attrs == {"recoded": ["participant", "device", *"abcdefg"], "kept": [*"hij"]}
    assert cells(table, "participant", "b", "h") == [["participant-1", "b-1", "patient"]]
    out = tmp_path / "out.csv"
    err = cli("export", "--share", "--keep-labels", "device", "--db", db, "--out", out).err
    assert "device are kept" in err and "mouse 15.03" in out.read_text()

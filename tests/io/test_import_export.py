import gzip

import numpy as np
import pandas as pd
import pytest

import wildpoint
from tests.builders import Script, stored
from tests.io import logs
from wildpoint.recordings.events import Note, Session
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.targets import target_note

CLEAN = """\
participant,session,context,device,t_ms,event,x,y,button,target_left,target_top,target_width,target_height
007,a,task,mouse,1700000000000.25,move,-12.5,3,,,,,
007,a,task,mouse,1700000000008,move,40,3,,,,,
007,a,task,mouse,1700000000008,move,40,3,,,,,
007,a,task,mouse,1700000000100,down,80,3,Back,70.125,0,20,10
007,a,task,mouse,1700000000100,down,80,3,left,,,30,40
007,a,task,mouse,1700000000180,up,80,3,left,,,,
Zoë,b,natural,,5,scroll,1,2,,,,,
Zoë,b,natural,,9,click,1,2,right,,,,
"""
HEADER = "t_ms,event,x,y\n"


@pytest.fixture
def imported(tmp_path):
    def run(content, name="events.csv", db="a.db"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        wildpoint.import_events(tmp_path / name, tmp_path / db)
        return wildpoint.events(tmp_path / db)

    return run


def test_every_value_comes_back(imported, tmp_path):
    imported(CLEAN)
    wildpoint.export_events(tmp_path / "out.csv", tmp_path / "a.db")
    given, back = (
        pd.read_csv(tmp_path / name, dtype={"participant": str})
        for name in ("events.csv", "out.csv")
    )
    pd.testing.assert_frame_equal(back[given.columns], given, check_exact=True)
    assert "1700000000008" in (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "Pointer log, exported by hand\n\n" + CLEAN,
        CLEAN.replace("\nZoë", "\n\n,,,,,,,,,,,,\n  \nZoë") + "\n\n",
        CLEAN.replace("t_ms,event,x", "T ms,Event,X")
        .replace("move", "MOVE")
        .replace("left,,", "Left,,"),
        CLEAN.replace(",,,,\n", ",NA,NA,NA,NA\n"),
        CLEAN.replace("\n", ",remark\n").rstrip(),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(imported, saved):
    pd.testing.assert_frame_equal(imported(saved, db="b.db"), imported(CLEAN))


def test_four_columns_are_enough(imported):
    row = imported(gzip.compress(f"{HEADER}0,move,1,2\n".encode()), "P 1.v2.csv.gz").iloc[0]
    assert row[["participant", "session", "context"]].tolist() == ["P 1.v2", "1", "natural"]


def test_interleaved_sessions_are_told_apart(imported):
    table = imported("session,t_ms,event,x,y\na,50,move,1,1\nb,0,move,2,2\na,60,move,3,3\n")
    assert table[["session", "x"]].to_numpy().tolist() == [["a", 1], ["a", 3], ["b", 2]]


def test_twice_stores_once_and_a_grown_file_extends(imported):
    whole = imported(CLEAN, db="whole.db")
    start = "".join(CLEAN.splitlines(keepends=True)[:5])
    for content in (start, start, CLEAN, CLEAN, start):
        table = imported(content)
    pd.testing.assert_frame_equal(table, whole)


def test_other_events_under_the_same_label_are_kept_apart(imported):
    for x in (1, 2, 2, 1):
        table = imported(f"{HEADER}0,move,{x},0\n")
    assert table[["session", "x"]].to_numpy().tolist() == [["1", 1], ["1 (2)", 2]]


def test_dated_events_under_another_session_label_are_stored_once(imported):
    for label in ("monday", "1"):
        table = imported(f"session,{HEADER}{label},1700000000000,move,1,0\n")
    assert table["session"].tolist() == ["monday"]


@pytest.mark.parametrize(
    "log",
    [
        f"{HEADER}0,move,30,0\n",
        f"participant,{HEADER},0,move,30,0\n",
        logs.BALABIT,
        'timestamps,xpos,ypos\n"[0, 9]","[0, 30]","[0, 0]"\n',
    ],
)
def test_files_of_one_name_in_two_folders_do_not_become_one_person(cli, tmp_path, log):
    for number in (1, 2):
        (tmp_path / "in" / f"a{number}").mkdir(parents=True)
        (tmp_path / "in" / f"a{number}" / "events.csv").write_text(log.replace("30", f"3{number}"))
    code, _, err = cli("import", tmp_path / "in", "--db", tmp_path / "a.db")
    assert (code, err.count("--participant-folder 1")) == (1, 2)
    assert wildpoint.events(tmp_path / "a.db").empty
    told = [cli("import", tmp_path / "in" / p, "--db", tmp_path / "a.db").err for p in ("a1", "a2")]
    assert ["joined the stored 'events'" in err for err in told] == [False, True]


def test_dated_events_count_once_whatever_their_labels(imported):
    def log(rows, session, device="", y=0):
        lines = (f"{session},{device},{1700000000000 + 10 * n},move,{5 * n},{y}\n" for n in rows)
        return f"session,device,{HEADER}{''.join(lines)}"

    imported(log(range(60), "a"))
    for repeated in log(range(30, 90), "b"), log(range(60), "a", "mouse"):
        with pytest.raises(wildpoint.WildpointError, match="already stored in session 'a'"):
            imported(repeated)
    assert len(imported(log(range(20, 40), "part"))) == 60
    imported(log(range(60, 90), "b"))
    assert len(imported(log(range(90), "a"))) == 90
    with pytest.raises(wildpoint.WildpointError, match="already stored in session 'b'"):
        imported(log(range(99), "a"))
    assert len(imported(log(range(90), "other computer", y=7))) == 180


def test_an_edited_file_is_not_counted_twice_and_stores_nothing(imported, tmp_path):
    before = imported(CLEAN)
    edited = CLEAN.replace("\n007", "\nnew,a,task,,0,move,0,0,,,,,\n007", 1).replace("-12.5", "9")
    with pytest.raises(wildpoint.WildpointError, match="count twice"):
        imported(edited)
    pd.testing.assert_frame_equal(wildpoint.events(tmp_path / "a.db"), before)


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".parquet"])
def test_export_then_import_keeps_notes_flags_and_labels(tmp_path, suffix):
    script = Script(1.7e12 + 1 / 3).stroke().click(20).stroke().press()
    script.notes += [
        target_note(script.t_ms, (1, 2, 30, 40), role="button"),
        Note(0, 0, "setup", {"utc_offset_min": -300}),
        Note(1.8e12, 1.9e12, "gap", {"reason": 'a "pause",\nlong'}),
    ]
    recording = script.recording("=HYPERLINK(1)", "'+1", "-dev")
    recording.events.injected[3] = True
    orphan = Note(5, 6, "gap", {"reason": "sleep"})
    db, out = stored(tmp_path / "a.db", recording), tmp_path / f"out{suffix}"
    with Store(db) as store:
        store.add_notes(store.add_session(Session("=HYPERLINK(1)", "no events")), [orphan])
    wildpoint.export_events(out, db)
    wildpoint.import_events(out, tmp_path / "b.db")
    with Store(tmp_path / "b.db") as store:
        [(session_id, session)] = store.sessions().items()
        assert (session, store.events(session_id)) == recording[:2]
        notes = sorted(store.notes(session_id), key=lambda note: note.start_ms)
        assert notes == sorted([*recording.notes, orphan], key=lambda note: note.start_ms)
    if suffix == ".csv":
        assert '"\'=HYPERLINK(1)","\'\'+1"' in out.read_text()


def test_an_empty_store_exports_its_header(tmp_path):
    assert list(wildpoint.events(stored(tmp_path / "a.db")))[:2] == ["participant", "session"]


SECONDS = HEADER + "".join(f"{n * 0.016:.3f},move,{n},0\n" for n in range(50))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "t_ms,event,x\n0,move,1\n", "no column named y"),
        ("a.csv", "t_ms,event,x,y,X\n0,move,1,1,1\n", "two columns"),
        ("a.csv", f"{HEADER}0,move,1,1\n\n5,move,abc,1\n", "line 4: x is 'abc'"),
        ("a.csv", f"{HEADER}0,move,,1\n", "1 row with no position"),
        ("a.csv", f"{HEADER}0,move,inf,1\n", "line 2: x is 'inf'"),
        ("a.csv", f"{HEADER}9,move,1,1\n5,move,1,1\n", "line 3: t_ms runs backwards"),
        ("a.csv", f"{HEADER}0,poke,1,1\n", "--event poke=skip"),
        ("a.csv", f"{HEADER}0,move,1,1\n5,mo", "line 3: 2 cells"),
        ("a.csv", f'{HEADER}0,move,"1,234",1\n', "decimals or thousands"),
        ("a.csv", "t_ms;event;x;y\n0;move;998;1\n8;move;1.004;1\n", "decimals or thousands"),
        ("a.csv", f"{HEADER}1.7e15,move,1,1\n", "too large for milliseconds"),
        ("a.csv", SECONDS, "looks like seconds"),
        ("a.csv", HEADER + "1.7E+12,move,1,1\n" * 50, "were rounded"),
        ("a.csv", "t_ms,event,x,y,notes\n0,move,1,1,[[1]]\n", "notes is not"),
        ("a.csv", "", "empty"),
        ("a.csv", HEADER, "no rows"),
        ("a.csv", HEADER.encode("utf-16"), "UTF-8"),
        ("a.csv", f"{HEADER}0,möve,1,1\n".encode("latin-1"), "UTF-8"),
        ("a.csv", f"{HEADER}0,move,1,1\n5,mö\n".encode("latin-1"), "UTF-8"),
        ("a.csv.gz", gzip.compress(SECONDS.encode())[:-30], "cut short"),
        ("a.parquet", b"PAR1 and then nothing", "cut short"),
    ],
)
def test_a_bad_file_gets_one_line_and_stores_nothing(cli, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    code, _, err = cli("import", tmp_path / name, "--db", tmp_path / "a.db")
    assert (code, err.count("\n")) == (1, 1)
    assert name in err and cause in err
    assert wildpoint.events(tmp_path / "a.db").empty


def test_a_folder_with_one_bad_file_imports_the_others(cli, tmp_path):
    (tmp_path / "in" / "deep").mkdir(parents=True)
    (tmp_path / "in" / "bad.csv").write_text("nothing useful")
    (tmp_path / "in" / "._junk.csv").write_text("nothing useful")
    (tmp_path / "in" / "deep" / "good.csv").write_text(CLEAN, encoding="utf-8")
    code, _, err = cli("import", tmp_path / "in", "--db", tmp_path / "a.db")
    assert (code, err.count("Error")) == (1, 1)
    assert "bad.csv" in err and "Stored 8 events" in err


def test_mangled_files_end_in_a_result_or_a_message(imported, tmp_path):
    rng, refused = np.random.default_rng(0), 0
    for number in range(25):
        content = bytearray(CLEAN.encode())
        for at in rng.integers(len(content), size=1):
            content[at] = rng.choice(list(b'\n\r",;.-e9 \x00\xff'))
        try:
            imported(bytes(content[: rng.integers(100, 2000)]), db=f"{number}.db")
            wildpoint.movements(tmp_path / f"{number}.db", approach=3)
        except wildpoint.WildpointError as error:
            assert "events.csv" in str(error) and "\n" not in str(error)
            refused += 1
    assert 0 < refused < 25

import csv
import gzip
import io
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import wildpoint
from tests.io import logs
from wildpoint.io.tables import reading as tables


def rows(db, *names):
    return wildpoint.events(db)[list(names)].fillna("").to_numpy().tolist()


def by_hand(overshoots_px, mt_ms, carried_px):
    ae_px = 400 + (sum(overshoots_px) + carried_px) / len(mt_ms)
    we_px = 4.133 * np.std(overshoots_px, ddof=1)
    return np.log2(ae_px / we_px + 1) / np.mean(mt_ms) * 1000


@pytest.mark.parametrize(("app", "carried_px"), [("FittsTask", 4 - 2 + 6), ("FittsTaskTwo", 0)])
def test_sd3_throughput_follows_the_tools_own_rule(load, app, carried_px):
    _, db = load(logs.sd3(app, sequences=(0, 1, 1)), "renamed.txt")
    table = wildpoint.throughput(db)
    expected = by_hand(logs.OVERSHOOTS_PX, logs.MT_MS, carried_px)
    assert table["throughput_bits_per_s"].tolist() == pytest.approx([expected] * 3)
    labels = table[["participant", "condition", "n_trials", "error_rate"]].iloc[0]
    assert labels.tolist() == ["P7", "C2", 4, 0.25]
    assert wildpoint.movements(db)["target_px"].tolist() == [20] * 12


def test_a_disordered_path_is_discarded_but_its_click_counts(load):
    report, db = load(logs.sd3().replace(",140,160,", ",540,160,", 1))
    assert "1 path whose times run backwards" in report.skipped
    assert wildpoint.throughput(db)["mt_ms"].tolist() == [625]
    assert len(wildpoint.movements(db)) == 3


def test_two_sd3_files_with_the_same_labels_stay_apart(tmp_path):
    (tmp_path / "a.sd3").write_text(logs.sd3())
    (tmp_path / "b.sd3").write_text(logs.sd3().replace(",500,600,", ",500,900,"))
    for _ in range(2):
        wildpoint.import_events([tmp_path / "a.sd3", tmp_path / "b.sd3"], tmp_path / "a.db")
    assert sorted(wildpoint.throughput(tmp_path / "a.db")["mt_ms"]) == [625, 700]


@pytest.mark.parametrize("ribbons", [False, True])
def test_fittsstudy_leaves_out_practice_and_unfinished_trials(load, ribbons):
    report, db = load("\ufeff" + logs.fitts_study(ribbons), "s05_2D.xml")
    [row] = wildpoint.throughput(db).itertuples()
    expected = by_hand(logs.OVERSHOOTS_PX[1:], logs.MT_MS[1:], -2 + 6)
    assert (row.participant, row.throughput_bits_per_s) == ("4", pytest.approx(expected))
    assert row.error_rate == pytest.approx(1 / 3)
    assert report.skipped == "1 unfinished trial" and "subject 5" in report.remarks


def test_fittsstudy_in_utf16_and_with_decimal_commas(load):
    saved = logs.fitts_study().replace(".0, ", ",0, ").encode("utf-16")
    given, clean = (wildpoint.events(load(text)[1]) for text in (saved, logs.fitts_study()))
    pd.testing.assert_frame_equal(given, clean)


def test_balabit(load):
    report, db = load(logs.BALABIT, "user3/session_42")
    assert rows(db, "t_ms", "event", "x", "button") == [
        [16, "move", 10, ""],
        [48, "move", 30, ""],
        [48, "scroll", 30, ""],
        [250, "down", 30, "left"],
        [270, "move", 31, ""],
        [310, "up", 31, "left"],
    ]
    assert rows(db, "participant", "session")[0] == ["user3", "session_42"]
    assert report.n_skipped == 2 and "65535" in report.skipped


def test_sapimouse_is_in_milliseconds_and_a_reset_opens_a_session(load):
    report, db = load(logs.SAPIMOUSE, participant="Ann", device="pad", context="task")
    assert rows(db, "session", "t_ms") == [["1", 9000], ["1", 9017], ["1", 9033], ["1.2", 40]]
    assert rows(db, "participant", "device", "context")[0] == ["Ann", "pad", "task"]
    assert "resets" in report.remarks


def test_mousetrap(load):
    report, db = load(logs.MOUSETRAP)
    assert rows(db, "participant", "session", "t_ms", "event", "x") == [
        ["3", "trial 1", 500, "move", 0],
        ["3", "trial 1", 520, "move", -40.5],
        ["3", "trial 1", 530, "move", -90],
        ["3", "trial 1", 540, "click", -90],
        ["3", "trial 3", 0, "move", 0],
        ["3", "trial 3", 10, "click", 7],
    ]
    assert "1 trial with no samples" in report.skipped


def test_mousetrap_with_a_row_per_sample(load):
    _, db = load("mt_id,timestamps,xpos,ypos\na,0,0,0\na,10,5,0\nb,0,1,0\nb,10,7,0\n")
    assert rows(db, "session", "event")[1:3] == [["a", "click"], ["b", "move"]]


def test_gajos(load):
    report, db = load(logs.GAJOS, "p1.log")
    assert rows(db, "context", "event", "button") == [
        *[["natural", "move", ""]] * 2,
        ["natural", "down", "left"],
        ["natural", "up", "left"],
        ["task", "move", ""],
        ["task", "click", "right"],
    ]
    boxes = wildpoint.events(db).filter(like="target_").dropna().to_numpy().tolist()
    assert boxes == [[25, 15, 30, 12], [62, 45, 20, 10]]
    assert report.n_skipped == 3
    assert "unknown kind 'k'" in report.skipped and "another layout" in report.skipped


@pytest.mark.parametrize("name", ["participant_id", "SubjectID", "subject", "id"])
def test_usual_column_names_are_read_and_the_rest_are_listed(load, name):
    lines = "".join(f"{who},{t},click,1,2,30,40,x\n" for who in "ab" for t in (0, 9))
    report, db = load(f"{name},t_ms,event,x,y,TargetWidth,TargetHeight,Mood\n{lines}")
    assert rows(db, "participant", "target_width")[1:3] == [["a", 30], ["b", 30]]
    assert report.remarks.endswith("columns ignored: 'Mood'")
    assert rows(load(logs.MOUSETRAP.replace("subject_nr", name))[1], "participant")[0] == ["3"]


def test_a_late_gajos_click_does_not_shorten_the_next_movement(load):
    def button(code, x, t_ms):
        return f"s-{code},A,1,0,0,0,0,{x},0,{t_ms}"

    lines = [f"m,{t_ms},0,{t_ms}" for t_ms in range(100, 400, 10)]
    lines.insert(6, button("c", 150, 150))
    lines = [button("d", 90, 10), button("u", 90, 90), *lines, button("d", 390, 400)]
    assert wildpoint.movements(load("\n".join(lines))[1], approach=3)["mt_ms"].tolist() == [300]


def test_an_id_that_numbers_the_rows_is_not_taken_for_people(load):
    text = "id,t_ms,event,x,y\n1,0,move,1,2\n2,8,click,1,2\n"
    with pytest.raises(wildpoint.WildpointError, match="rows or people"):
        load(text)
    assert rows(load(text, participant="Ann")[1], "participant") == [["Ann"]] * 2


def resaved(text, rng):
    """As a spreadsheet saves it, with its habits drawn at random."""
    cells, delimiter = list(csv.reader(io.StringIO(text))), rng.choice([",", ";", "\t"])
    if delimiter == ";":
        cells = [[re.sub(r"^(-?\d+)\.(\d+)$", r"\1,\2", cell) for cell in row] for row in cells]
    if rng.random() < 0.5 and cells[0][0] != "m":
        cells = [["My study"], [], [cell.upper() for cell in cells[0]], *cells[1:]]
    cells.insert(rng.integers(len(cells)), [])
    width = max(map(len, cells)) * rng.integers(2)
    out = io.StringIO()
    quoting, end = int(rng.integers(2)), rng.choice(["\n", "\r\n"])
    writer = csv.writer(out, delimiter=delimiter, quoting=quoting, lineterminator=end)
    writer.writerows(row + [""] * (width - len(row)) for row in cells)
    content = out.getvalue().encode(rng.choice(["utf-8", "utf-8-sig"]))
    return gzip.compress(content) if rng.random() < 0.3 else content


@pytest.mark.parametrize("name", [name for name in logs.ALL if name not in ("b.xml", "i.json")])
def test_a_log_saved_again_reads_the_same(load, name):
    rng, clean = np.random.default_rng(1), wildpoint.events(load(logs.ALL[name], name)[1])
    for _ in range(5):
        again = wildpoint.events(load(resaved(logs.ALL[name], rng), name)[1])
        pd.testing.assert_frame_equal(again, clean)


@pytest.mark.parametrize("name", logs.ALL)
def test_a_mangled_log_ends_in_a_result_or_a_message(load, name):
    rng, n_refused = np.random.default_rng(2), 0
    for _ in range(15):
        content = bytearray(logs.ALL[name].encode())
        at = rng.integers(len(content))
        content[at : at + rng.integers(2)] = rng.choice([b"", b"\n", b",", b'"', b"9e99", b"1"])
        try:
            load(bytes(content), name)
        except wildpoint.WildpointError as error:
            assert name in str(error) and "\n" not in str(error)
            n_refused += 1
    assert 0 < n_refused < 15


def test_a_mixed_folder_says_what_became_of_each_file(cli, tmp_path):
    others = {
        "README.md": "Our logs",
        "a.sd2": "App,Participant,A,W,Ae,MT(ms)\n",
        "cut.sd3": logs.sd3()[:-40],
    }
    (tmp_path / "in").mkdir()
    for name, text in (logs.ALL | others).items():
        (tmp_path / "in" / name).write_text(text)
    code, _, err = cli("import", tmp_path / "in", "--db", tmp_path / "a.db")
    assert (code, err.count("Error")) == (1, 1)
    for told in "cut.sd3, line 14", "README.md: skipped", "summary", "9 files", "state log: 2":
        assert told in err


def test_any_table_by_naming_its_columns(cli, tmp_path):
    text = "When;Type;PosX;x\n0,5;mousemove;1;2\n0,516;key;0;0\n0,7;LB;3;4\n"
    (tmp_path / "a.csv").write_text(text)
    command = ["import", tmp_path / "a.csv", "--db", tmp_path / "a.db"]
    for pair in "t_ms=When", "event=Type", "x=PosX", "y=x":
        command += ["--column", pair]
    assert "line 3: unknown events begin here: 'key' (1), 'LB' (1)" in cli(*command).err
    command += ["--event", "key=skip", "--event", "lb=down"]
    assert "seconds or milliseconds" in cli(*command).err
    assert "skipped 1 event " in cli(*command, "--time-unit", "s").err
    assert rows(tmp_path / "a.db", "t_ms", "event", "x", "y") == [
        [500, "move", 1, 2],
        [700, "down", 3, 4],
    ]
    assert "no column named who" in cli(*command, "--column", "participant=who").err


def test_events_from_a_button_state_or_the_end_of_each_path(load):
    text = "session,t_ms,x,y,b\na,0,0,0,0\nb,0,0,0,1\na,8,0,0,1\na,16,0,0,1\na,24,0,0,0\n"
    pressed = wildpoint.events(load(text, columns={"pressed": "b"})[1])["event"]
    assert pressed.tolist() == ["move", "down", "move", "up", "move"]
    ended = wildpoint.events(load(text, click_at_end=True)[1])["event"]
    assert ended.tolist() == ["move", "move", "move", "click", "click"]


@pytest.mark.parametrize(
    ("header", "columns"),
    [("event", {}), ("event", {"pressed": "pressed"}), ("other", {"pressed": "pressed"})],
)
def test_pynput_calls_both_press_and_release_a_click(load, header, columns):
    lines = "0,move,0,0,\n8,click,5,0,True\n16,move,6,0,\n90,click,6,0,False\n"
    _, db = load(f"t_ms,{header},x,y,pressed\n{lines}", columns=columns)
    assert wildpoint.events(db)["event"].tolist() == ["move", "down", "move", "up"]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_are_named(load, encoding):
    content = logs.EVENTS.replace("\np,", "\nZoë,").encode(encoding)
    with pytest.raises(wildpoint.WildpointError, match="--encoding"):
        load(content)
    assert rows(load(content, encoding=encoding)[1], "participant") == [["Zoë"]] * 2


@pytest.mark.parametrize(
    ("cell", "timezone"),
    [
        ("2024-03-15T13:30:00.25Z", None),
        ("2024-03-15 13:30:00.250000", None),
        ("2024-03-15T08:00:00.250-05:30", "Asia/Tokyo"),
        ("15.03.2024 14:30:00,25", "Europe/Berlin"),
        ("3/15/2024 1:30:00.25 PM", "UTC"),
        ("3/15/2024, 1:30:00.25\u202fpm GMT", None),
        ("15-03-2024 14:30:00.2500001 +01", None),
    ],
)
def test_dates(load, cell, timezone):
    _, db = load(f't_ms,event,x,y\n"{cell}",move,1,2\n', timezone=timezone)
    assert rows(db, "t_ms") == [[1710509400250]]


def test_a_dates_offset_gives_the_local_day(load):
    _, db = load("t_ms,event,x,y\n2024-03-15T23:30:00-08:00,click,1,2\n")
    assert wildpoint.measure(db, by="day")["period"].tolist() == ["2024-03-15"]


def test_timezone_gives_epoch_times_their_local_hour(load):
    # 00:30 and 01:30 UTC, either side of the clocks going forward.
    text = "t_ms,event,x,y\n1711845000000,click,1,2\n1711848600000,click,90,2\n"
    _, db = load(text, timezone="Europe/Berlin")
    hours = ["2024-03-31T01:00", "2024-03-31T03:00"]
    assert wildpoint.measure(db, by="hour")["period"].tolist() == hours
    _, again = load(wildpoint.events(db).to_csv(index=False), timezone="Asia/Tokyo")
    assert wildpoint.measure(again, by="hour")["period"].tolist() == hours


def moves(step, step_px=30, start=0):
    return "t_ms,event,x,y\n" + "".join(
        f"{start + step(n)},move,{n * step_px},0\n" for n in range(60)
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("t_ms,event,x,y\n01/02/2024 08:00,move,1,2\n", "day or the month first"),
        ("t_ms,event,x,y\n2024-02-30 08:00,move,1,2\n", "no real date"),
        ("t_ms,event,x,y\n2024-03-15 08:00 GMT+1,move,1,2\n", "no real date"),
        ("t_ms,event,x,y\n2024-03-15 08:00,move,1,2\nnow,move,1,2\n", "line 3: .*no real date"),
        ("t_ms,event,x,y\n15/03/24 08:00,move,1,2\n", "Write dates as 2024-03-15"),
        ("t_ms,event,x,y\n9999-03-15 08:00,move,1,2\n", "outside the years"),
        ("t_ms,event,x,y\n2024-10-27 02:30,move,1,2\n", "show twice"),
        (moves(lambda n: n / 8), "looks like seconds"),
        (moves(lambda n: n // 20, start=1700000000), "looks like seconds"),
        (moves(lambda n: n * 8000), "finer unit"),
        (moves(lambda n: n * 8, step_px=0.01), "shares of the screen"),
        (logs.EVENTS.replace("\np,", "\n,", 1), "line 2: participant is empty"),
        (logs.EVENTS + "Total,,,10.5,4\n", "line 4: is a row of totals"),
        (logs.sd3().replace(",400,20,", ",400,0,"), "width_px is not above zero"),
        (logs.MOUSETRAP.replace("[0, 7]", "[0, 7"), "32,767"),
        (logs.MOUSETRAP.replace("[0, 7]", "[0]"), "one value for each time"),
        (logs.fitts_study()[:-30], "not whole XML"),
        ("<Fitts_Study>" + "<a>" * 40, "nested over 32"),
        ('<!DOCTYPE Fitts_Study [<!ENTITY a "b">]><Fitts_Study/>', "entity"),
        (b"PK\x03\x04 and so on", "workbook"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_what_cannot_be_known_is_refused_with_its_cause(load, content, cause):
    with pytest.raises(wildpoint.WildpointError, match=cause):
        load(content, timezone="Europe/Berlin")


def test_size_limits(load, monkeypatch):
    bomb = gzip.compress(b"t_ms,event,x,y\n") + gzip.compress(b"0,move,0,0\n" * 100_000) * 100
    with pytest.raises(wildpoint.WildpointError, match="over 200 times"):
        load(bomb, "log.csv.gz")
    label = pa.DictionaryArray.from_arrays([0] * 1000, ["a" * 100_000])
    file = io.BytesIO()
    zeros = dict.fromkeys(["t_ms", "x", "y"], np.zeros(1000))
    pyarrow.parquet.write_table(pa.table({"event": label, **zeros}), file)
    with pytest.raises(wildpoint.WildpointError, match="over 200 times"):
        load(file.getvalue(), "log.parquet")
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 1 << 20)
    with pytest.raises(wildpoint.WildpointError, match="limit of 1 MB"):
        load(gzip.compress(logs.EVENTS.encode() * 20_000), "log.csv.gz")


@pytest.mark.parametrize("saved", ["1.0", "1E+00", "1.00E+00"])
def test_a_gajos_button_is_read_however_its_number_was_saved(load, saved):
    assert rows(load(logs.GAJOS.replace(",A,1,", f",A,{saved},"))[1], "button")[2] == ["left"]

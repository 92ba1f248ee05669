"""Logs with odd rows, no header or another container, and what `import` says of them."""

import csv
import datetime
import io
import json
import shlex

import openpyxl
import pandas as pd
import pytest

import wildpoint
from tests.builders import stored
from tests.io import logs

START_MS = 1_700_000_000_000
HEADER = "t_ms,event,x,y\n"


def rows(db, *names):
    return wildpoint.events(db)[list(names)].to_numpy().tolist()


def test_an_evtrack_log_with_spaces_browser_events_and_scrolls_at_the_origin(load):
    events = [
        "0 0 load / {}",
        '5 6 mouseover /a {"A":{"class":"big red"}} {}',
        "5 6 mousemove /a {} {}",
        "0 0 scroll / {}",
        "0 0 keydown / {}",
        "9 6 mousedown /a {} {}",
    ]
    lines = [f"0 {START_MS + 10 * at} {event}\n" for at, event in enumerate(events)]
    text = "cursor timestamp xpos ypos event xpath attrs extras\n" + "".join(lines)
    report, db = load(text, columns={"t_ms": "timestamp", "x": "xpos", "y": "ypos"})
    assert rows(db, "event", "x") == [["move", 5], ["scroll", 5], ["down", 9]]
    assert report.skipped.startswith("3 browser events")


@pytest.mark.parametrize("last", ["0;;;\n", "0\n", "0;0;0;0\n"])
def test_a_row_with_no_position_is_skipped_and_is_not_the_click(load, last):
    text = (
        f"width 1200;height 800\n\nt_ms;x;y;inside\n{START_MS};1;2;1\n{START_MS + 8};5;2;1\n{last}"
    )
    report, db = load(text, click_at_end=True)
    assert rows(db, "event", "x") == [["move", 1], ["click", 5]]
    assert report.skipped == "1 row with no position"


def test_rows_may_end_early_unless_a_cell_spans_lines(load):
    text = "t_ms,event,x,y,button,memo\n0,move,1,2\n8,move,3,2\n16,down,5,2,left,{}\n"
    assert rows(load(text.format("a"))[1], "x") == [[1], [3], [5]]
    with pytest.raises(wildpoint.WildpointError, match="line 2: 4 cells"):
        load(text.format('"a\n20,move,9,9\n"'))


def test_a_scroll_has_no_position_of_its_own_in_a_state_log(load):
    text = logs.SAPIMOUSE.replace(
        "9017,", "9010,Nobutton,Scrool,1,1\n9012,Nobutton,Roll,1,1\n9017,"
    )
    _, db = load(text, events={"Roll": "scroll"})
    assert rows(db, "event", "x", "y")[1:3] == [["scroll", 1, 2]] * 2


@pytest.mark.parametrize("name", logs.ALL)
def test_the_event_option_works_in_every_reader(load, name):
    skipped = dict.fromkeys(["move", "mousemove", "drag", "m"], "skip")
    before, after = (
        set(wildpoint.events(load(logs.ALL[name], name, events=events)[1])["event"])
        for events in ({}, skipped)
    )
    assert "move" in before - after


@pytest.mark.parametrize(("unit", "per_ms"), [("s", 1e-3), ("ms", 1), ("us", 1e3), ("ns", 1e6)])
def test_the_only_unit_that_gives_a_date_is_taken(load, unit, per_ms):
    lines = "".join(f"{(START_MS + 250 * n) * per_ms:.2f},{n},0,{n % 2}\n" for n in range(3))
    report, db = load(f"start,x,y,left\n{lines}", columns={"t_ms": "start", "pressed": "left"})
    assert rows(db, "t_ms") == [[START_MS + 250 * n] for n in range(3)]
    assert f"read as {unit}," in report.remarks


def test_an_uptime_is_not_taken_for_a_date(load):
    text = logs.SAPIMOUSE.replace("\n9", "\n1700009").replace("\n40", "\n1700009040")
    assert rows(load(text)[1], "t_ms")[1] == [1700009017]


def test_a_file_with_no_header_is_read_by_position(load):
    text = "('move', 1700000000.0, 1, 2)\n('move', 1700000000.25, 3, 2)\n"
    text += (
        "('click', 1700000000.5, 5, 2, 'left', True)\n('click', 1700000001.0, 5, 2, 'left', False)"
    )
    with pytest.raises(wildpoint.WildpointError, match=r"has no header.*--column x=POSITION"):
        load(text, "log.txt")
    _, db = load(text, "log.txt", columns={"event": 1, "t_ms": 2, "x": 3, "y": 4, "pressed": 6})
    assert rows(db, "event", "x") == [["move", 1], ["move", 3], ["down", 5], ["up", 5]]


@pytest.mark.parametrize("top", ["", "A log\n\n", "when,what,a,b\n", "Log 1\nwhen,what,a,b\n"])
def test_positions_lose_no_row_with_or_without_a_header(load, top):
    columns = {"t_ms": 1, "event": 2, "x": 3, "y": 4}
    _, db = load(f"{top}0,move,1,2\n8,click,3,4\n", columns=columns, time_unit="ms")
    assert rows(db, "x", "y") == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n".join(logs.sd3().splitlines()[:2]), "holds no trials"),
        ("timestamps,xpos,ypos\n[],[],[]\n", "holds no trials"),
        (logs.JSPSYCH[:-9], "cut short"),
    ],
)
def test_the_true_cause_is_named(load, text, cause):
    with pytest.raises(wildpoint.WildpointError, match=cause):
        load(text)


def test_following_each_refusals_command_imports_the_file(cli, tmp_path):
    file = tmp_path / "my log.csv"
    lines = (f"{n / 100},{('move', 'Blink', 'Ping')[n % 3]},{n},0\n" for n in range(90))
    file.write_bytes(("Time,Type,PosX,PosY\n" + "".join(lines)).encode("utf-16"))
    outcome, n_tries = cli("import", file, "--db", tmp_path / "a.db"), 0
    while outcome.code and (n_tries := n_tries + 1) < 9:
        outcome = cli(*shlex.split(outcome.err.partition(" Try: wildpoint ")[2]))
    assert n_tries == 4  # the encoding, the columns, both events at once, and the unit
    assert rows(tmp_path / "a.db", "t_ms") == [[30 * n] for n in range(30)]


def test_a_dry_run_tells_and_stores_nothing(cli, tmp_path):
    (tmp_path / "a.csv").write_text(logs.MOUSETRAP)
    code, _, err = cli("import", tmp_path / "a.csv", "--db", tmp_path / "a.db", "--dry-run")
    assert code == 0 and [file.name for file in tmp_path.iterdir()] == ["a.csv"]
    assert "mousetrap; sessions: 2; events: 6; clicks: 2" in err and "xpos_pick" in err
    assert "1 participant, from the column 'subject_nr': '3'" in err


def test_a_repeated_column_is_refused(cli):
    assert "names x twice" in cli("import", "a.csv", "--column", "x=a", "--column", "x=b").err


def test_measure_on_an_empty_store_says_what_to_do(cli, tmp_path):
    assert "wildpoint import" in cli("measure", "--db", stored(tmp_path / "a.db")).err


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def typed(text):
    """A CSV text's cells as a spreadsheet holds them."""

    def cell(value):
        try:
            return float(value)
        except ValueError:
            return value or None

    return [[cell(value) for value in row] for row in csv.reader(io.StringIO(text))]


@pytest.mark.parametrize("name", [name for name in logs.ALL if name not in ("b.xml", "i.json")])
def test_a_workbook_reads_as_its_csv_does(load, name):
    book = workbook(about=[["Notes"]], log=typed(logs.ALL[name]))
    report, db = load(book, f"{name[0]}.xlsx")
    expected = wildpoint.events(load(logs.ALL[name], name)[1])
    pd.testing.assert_frame_equal(wildpoint.events(db), expected)
    assert "longest sheet, 'log'" in report.remarks


def test_a_workbooks_dates_twin_sheets_and_damage(load):
    cells = [typed(HEADER)[0], [datetime.datetime(2024, 3, 15, 0, 0, 0, 250_000), "move", 1, 2]]
    assert rows(load(workbook(a=cells), "a.xlsx")[1], "t_ms") == [[1710460800250]]
    with pytest.raises(wildpoint.WildpointError, match="sheets 'ann' and 'bob' are alike"):
        load(workbook(ann=cells, bob=cells), "a.xlsx")
    with pytest.raises(wildpoint.WildpointError, match="cut short"):
        load(workbook(a=cells)[:-99], "a.xlsx")


def test_json_events_read_as_a_table(load):
    events = [{"t_ms": 8 * n, "event": "mousemove", "x": n, "y": 0} for n in range(2)]
    assert rows(load(json.dumps(events), "a.json")[1], "t_ms", "x") == [[0, 0], [8, 1]]


def test_a_studys_numbers_may_group_their_thousands_with_spaces(tmp_path):
    text = "participant;dose\na;100,5\nb;1\u202f200\n"
    (tmp_path / "participants.csv").write_text(text, encoding="utf-8")
    wildpoint.import_events(tmp_path / "participants.csv", tmp_path / "a.db")
    assert wildpoint.participants(tmp_path / "a.db")["dose"].tolist() == [100.5, 1200]

"""An erasure leaves no byte behind, gets to the server, and is reported as it happened."""

import configparser
import shlex
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import psutil
import pytest

import wildpoint
from tests.study.conftest import T0, Person, strokes
from tests.study.test_collecting import copy
from tests.x11 import isolate, wait_for
from wildpoint.agent import membership
from wildpoint.agent.files import AgentFiles
from wildpoint.recordings.events import Note
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.store.location import cache_path
from wildpoint.recordings.targets import target_note

HOUR_MS = 3_600_000
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads a desktop entry")


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path / "home")
    return tmp_path / "home"


def add_tables(db, who):
    """Returns the bytes that only these rows hold."""
    marks = [f"diagnosis of {who}", f"dose of {who}"]
    with Store(db) as store:
        store.query("INSERT INTO participants VALUES (?, 'group', ?)", who, marks[0])
        store.query("INSERT INTO annotations VALUES (?, ?, 'dose', ?)", who, T0, marks[1])
    return [mark.encode() for mark in marks]


def event_marks(db, who):
    """Bytes of the person's chunks and notes, and of their movements as an analysis caches them."""
    wildpoint.movements(db, participant=who)
    with closing(sqlite3.connect(cache_path(db, who))) as cache:
        values = cache.execute("SELECT value FROM results").fetchall()
    # The cache is compressed, so its marks are pieces of it as it is stored.
    cached = [value[100:300] for (value,) in values if len(value) >= 300]
    assert cached
    with Store(db) as store:
        rows = store.query(
            "SELECT data FROM chunks JOIN sessions ON session = id WHERE participant = ?", who
        )
    return [*(data[-24:] for (data,) in rows), b"their note", *cached]


def traces(db, marks):
    """The marks that are in the database, its log, or any folder beside it."""
    beside = [*db.parent.glob(f"{db.name}*"), *db.parent.glob(f"{db.name}*/*")]
    content = b"".join(file.read_bytes() for file in beside if file.is_file())
    return [mark for mark in marks if mark in content]


@pytest.mark.parametrize("only", [["--participant", "P02"], []])
def test_somebody_without_events_is_forgotten_too(cli, tmp_path, only):
    db = Person(None, tmp_path / "a.db").record(strokes(2, participant="P01")).db
    others, theirs = add_tables(db, "P01"), add_tables(db, "P02")
    assert traces(db, theirs) == theirs
    ended = cli("forget", "--all", "--yes", "--db", db, *only)
    assert ended.code == 0 and f"{2 if only else 4} attributes and annotations" in ended.err
    assert traces(db, theirs + others) == (others if only else [])


def test_no_byte_stays_after_any_way_of_erasing(own_server, tmp_path, cli):
    def own(person, *how):
        assert cli("forget", *how, "--yes", "--db", person.db).code == 0

    def researchers(person, *how):
        arguments = *how, "--yes", "--db", own_server.db, "--participant", person.code
        assert cli("forget", *arguments).code == 0

    def delete(person):
        assert cli("leave", "--delete", "--yes", "--db", person.db).code == 0

    # Each way, and whether it takes this computer's copy, and the researcher's tables too.
    ways = [
        (lambda p: own(p, "--all"), True, False),
        (lambda p: own(p, "--since", "2020-01-01"), True, False),
        (lambda p: own(p, "--last", "9999d"), True, False),
        (lambda p: (wildpoint.leave(p.db), own(p, "--all")), True, False),
        (lambda p: (p.db.unlink(), own(p, "--all")), True, False),
        (lambda p: (own(p, "--all"), researchers(p, "--all")), True, True),
        (lambda p: researchers(p, "--all"), False, True),
        (lambda p: researchers(p, "--since", "2020-01-01"), False, True),
        (delete, False, True),
        (lambda p: (delete(p), own(p, "--all")), True, True),
    ]
    stays = Person(own_server, tmp_path / "stays.db").record(strokes(4, T0 - 1e7)).join()
    stays.upload()
    kept = wildpoint.movements(own_server.db, participant=stays.code)
    for n, (erase, here_too, tables_too) in enumerate(ways):
        person = Person(own_server, tmp_path / f"{n}.db").record(strokes(40, T0 + n * 1e6)).join()
        person.note(target_note(T0 + n * 1e6 + 3000, role="their note"))
        person.upload()
        here = event_marks(person.db, "me") + add_tables(person.db, "me")
        there = event_marks(own_server.db, person.code)
        tables = add_tables(own_server.db, person.code)
        assert traces(person.db, here) == here
        assert traces(own_server.db, there + tables) == there + tables
        erase(person)
        assert traces(person.db, here) == ([] if here_too else here), n
        gone = there + tables * tables_too
        wait_for(lambda gone=gone: not traces(own_server.db, gone), what=f"way {n}")
    assert wildpoint.movements(own_server.db).equals(kept)


def test_a_restored_backup_does_not_bring_back_a_diagnosis(own_server, tmp_path):
    person = Person(own_server, tmp_path / "a.db").join()
    add_tables(own_server.db, person.code)
    own_server.stop()
    copy(own_server.db, tmp_path / "backup.db")
    wildpoint.forget(own_server.db, participant=person.code)
    copy(tmp_path / "backup.db", own_server.db)
    own_server.start()
    assert wildpoint.participants(own_server.db).empty
    assert wildpoint.annotations(own_server.db).empty


def test_the_counts_are_the_servers_own(person, cli):
    n_events = len(strokes(2).events)
    person.record(strokes(2)).join()
    assert f"Sent {n_events} events and 2 notes" in cli("upload", "--db", person.db).err
    forget = "forget", "--since", "2020-01-01", "--yes", "--db"
    assert f"has erased {n_events} events" in cli(*forget, person.db).err
    assert "holds none of that" in cli(*forget, person.db).err


def test_events_of_a_barred_period_are_not_called_sent(person, cli):
    person.record(strokes(1)).join().upload()
    wildpoint.forget(person.server.db, participant=person.code)
    person.record(strokes(2, T0 + 1e6, label="2"))
    said = cli("upload", "--db", person.db).err
    assert "Sent 0 events and 0 notes" in said and person.times_on_server() == []
    assert f"Not sent: {len(strokes(2).events)} events, which lie in a period" in said


@pytest.mark.parametrize("fate", ["deleted", "overwritten"])
def test_without_its_database_forget_still_reaches_the_server(person, cli, fate):
    person.record(strokes(2), strokes(1, 0, label="undated")).join().upload()
    person.db.unlink() if fate == "deleted" else person.db.write_text("something else" * 400)
    ended = cli("forget", "--all", "--yes", "--db", person.db)
    assert person.on_server() == {} and "has erased 159 events" in ended.err
    assert ended.code == (fate == "overwritten")


def couriers(db):
    wanted = {"courier", str(db)}
    return [
        p
        for p in psutil.Process().children()
        if p.status() != "zombie" and wanted <= {*p.cmdline()}
    ]


@on_linux
@pytest.mark.parametrize(
    ("command", "restarts"), [(["leave", "--delete"], True), (["forget", "--all"], False)]
)
def test_an_erasure_goes_out_with_no_agent(
    own_server, tmp_path, home, cli, monkeypatch, command, restarts
):
    person = Person(own_server, tmp_path / "a.db").record(strokes(2)).join()
    person.upload()
    own_server.kill()
    said = cli(*command, "--yes", "--db", person.db).err
    assert "keeps trying, after a restart too" in said
    [entry], [courier] = list(home.glob("config/autostart/*")), couriers(person.db)
    courier.kill()
    courier.wait()
    assert "run `wildpoint upload`" in wildpoint.status(person.db).study_problem
    if restarts:
        own_server.start()
        (parser := configparser.ConfigParser()).read(entry)
        subprocess.run(shlex.split(parser["Desktop Entry"]["Exec"]), check=True, timeout=60)
    else:
        monkeypatch.setattr("wildpoint.agent.courier.FIRST_WAIT_S", 0.5)
        assert cli("upload", "--db", person.db).code == 1
        own_server.start()
        wait_for(lambda: not couriers(person.db), 120)  # a try that comes too soon costs 30 s
    assert person.on_server() == {} and not entry.exists()
    assert membership.waiting(person.db) == "" and not AgentFiles(person.db).is_running()


@on_linux
def test_where_no_login_entry_can_be_made_it_says_what_to_do(own_server, tmp_path, home, cli):
    person = Person(own_server, tmp_path / "a.db").join()
    own_server.kill()
    (home / "config").touch()
    said = cli("leave", "--delete", "--yes", "--db", person.db).err
    assert "keeps trying" not in said and "run `wildpoint upload` when you are online" in said


def test_the_last_hour_spares_what_only_a_wrong_clock_puts_in_it(person):
    from wildpoint.agent.uptime import boot_fields

    now_ms = round(time.time()) * 1000

    def recorded(label, ago_ms, ahead_ms):
        recording = strokes(2, now_ms - ago_ms + ahead_ms, label=label)
        t_ms = recording.events.t_ms[0]
        setup = Note(t_ms, t_ms, "setup", boot_fields(time.time() * 1000 + ahead_ms))
        return recording._replace(notes=[setup, *recording.notes])

    person.record(
        recorded("old, clock ahead", 3.5 * HOUR_MS, 3 * HOUR_MS),
        recorded("old", 2 * HOUR_MS, 0),
        recorded("new, clock behind", 0.6 * HOUR_MS, -3 * HOUR_MS),
        recorded("new, clock ahead", 0.4 * HOUR_MS, 3 * HOUR_MS),
        recorded("new", 0.2 * HOUR_MS, 0),
    )
    person.join().upload()
    with pytest.raises(wildpoint.WildpointError, match="not both"):
        wildpoint.forget(person.db, datetime.now(UTC), last=timedelta(hours=1))
    wildpoint.forget(person.db, last=timedelta(hours=1))
    person.upload()
    for db in person.db, person.server.db:
        who = "me" if db == person.db else person.code
        left = wildpoint.movements(db, participant=who)["session"].tolist()
        assert sorted(left) == ["old", "old", "old, clock ahead", "old, clock ahead"]

"""What all commands share: their options, their output and their warnings."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.builders import stored
from wildpoint.phrases import counted, counted_from_plural, first_few


@pytest.fixture(scope="module")
def db(tmp_path_factory, days):
    return stored(tmp_path_factory.mktemp("cli") / "a.db", *days(range(2)))


@pytest.mark.parametrize("words", [["--help"], ["measure", "--help"], ["status"]])
def test_help_and_status_load_no_tables(words):
    command = [sys.executable, "-X", "importtime", "-m", "wildpoint", *words]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "typer" in loaded and "pandas" not in loaded


def test_a_switch_has_no_negative_and_shared_options_are_listed(cli, monkeypatch):
    monkeypatch.setattr("typer.rich_utils.MAX_WIDTH", 200)
    listed = cli("measure", "--help").out
    assert "Means over participants." in listed and "The first local date." in listed
    assert cli("measure", "--no-pool").code == 2


def test_trends_do_not_replace_the_changes(cli, db, tmp_path):
    for more in [], ["--trends"]:
        assert cli("changes", "--db", db, "--out", tmp_path / "results.db", *more).code == 0
    with closing(sqlite3.connect(tmp_path / "results.db")) as results:
        assert set(results.execute("SELECT name FROM sqlite_master")) == {("changes",), ("trends",)}


def test_a_result_names_its_plan_and_a_warning_is_one_line(cli, db, tmp_path):
    cli("plan", "--out", tmp_path / "plan.json", "--exclude", "nobody=mistyped")
    said = cli("measure", "--db", db, "--plan", tmp_path / "plan.json", "--out", tmp_path / "a.csv")
    warning, written, plan = said.err.splitlines()
    assert warning.startswith("Warning: The plan excludes 'nobody'")
    assert written.startswith("Wrote 1 row to") and plan.startswith("Made with the plan")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("reliability --change 1e-12", "is not a change to look for"),
        ("compare --slope --reference x", "Leave out --reference"),
    ],
)
def test_senseless_values_are_explained(cli, db, line, message):
    assert message in cli(*line.split(), "--db", db).err


def test_the_consent_text_keeps_its_spaces(cli, tmp_path):
    (tmp_path / "consent.txt").write_text("You get\t10\u00a0EUR.", encoding="utf-8")
    terms = ["--name", "S", "--contact", "me", "--consent", tmp_path / "consent.txt"]
    assert "You get 10 EUR." in cli("terms", "--db", tmp_path / "study.db", *terms).out


def test_invitations_that_cannot_be_saved_are_printed(cli, tmp_path):
    db, consent = tmp_path / "study.db", tmp_path / "consent.txt"
    consent.write_text("Agreed.")
    (tmp_path / "drop").mkdir()
    cli("terms", "--db", db, "--name", "S", "--contact", "me", "--consent", consent)
    out = consent / "invitations.csv"  # inside a file
    ended = cli("invite", "P01", "P02", "--drop", tmp_path / "drop", "--db", db, "--out", out)
    assert [line.split()[0] for line in ended.out.splitlines()] == ["P01", "P02"]
    assert "cannot be written" in ended.err


def test_counts_and_lists():
    assert [counted(n, "row") for n in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]
    assert counted_from_plural(1, "'s' records of presses") == "1 's' record of presses"
    assert (first_few("ab", 2), first_few("abcd", 2)) == ("a, b", "a, b and 2 more")

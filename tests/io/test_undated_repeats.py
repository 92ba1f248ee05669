"""A log with no calendar counts once, whatever it is called."""

import numpy as np
import pytest

import wildpoint
from tests.builders import Script, stored
from wildpoint.io.duplicates.repeats import Importer
from wildpoint.io.streams import LoggedSession
from wildpoint.io.tables.sources import InputFile
from wildpoint.recordings.store.database import Store


def log(*sessions, n=40, turn_at=99, who="p", device=""):
    lines = [
        f"{who},{device},{session},{8 * at},move,{5 * at},{int(at >= turn_at)}\n"
        for session in sessions
        for at in range(n)
    ]
    return "participant,device,session,t_ms,event,x,y\n" + "".join(lines)


@pytest.fixture
def imported(cli, tmp_path):
    """Import a folder of these files. Returns what was said, and the size of each session."""

    def run(**files):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        for name, text in files.items():
            (folder / f"{name}.csv").write_text(text)
        told = cli("import", folder, "--db", tmp_path / "a.db").err
        sizes = wildpoint.events(tmp_path / "a.db").groupby(["participant", "session"]).size()
        return told, {"/".join(key): n for key, n in sizes.items()}

    return run


def test_under_another_label_it_is_skipped_or_extends(imported):
    imported(a=log("monday"))
    told, sizes = imported(a=log("tuesday"))
    assert sizes == {"p/monday": 40} and "'tuesday', which is stored as 'monday'" in told
    assert imported(a=log("start", n=25), b=log("grown", n=60))[1] == {"p/monday": 60}


def test_twice_in_one_folder(imported):
    told, sizes = imported(a=log("1"), b=log("copy"))
    assert sizes == {"p/1": 40} and "40 were already there" in told


def test_a_copy_of_a_file_does_not_become_another_person(imported):
    for _ in range(2):
        told, sizes = imported(ann=log("1", who=""), ann_copy=log("1", who=""))
        assert sizes == {"ann/1": 40} and told.count("Error") == 1
        assert "ann_copy.csv: names no participant, and its events are already stored" in told


def test_under_another_device_it_is_refused(imported):
    told, sizes = imported(a=log("1"), b=log("1", device="pad"))
    assert sizes == {"p/1": 40} and "would count twice" in told


def test_look_alikes_are_real_within_a_file_in_other_people_and_if_they_part(imported):
    imported(a=log("1"))
    for _ in range(2):
        _, sizes = imported(a=log("1", "2"), b=log("1", who="q"), c=log("3", turn_at=39))
        assert sizes == {"p/1": 40, "p/2": 40, "p/3": 40, "q/1": 40}


def test_what_another_process_stores_between_two_files_is_seen(tmp_path):
    first, second = (Script().stroke(dx).recording() for dx in (300, 400))
    with Store(tmp_path / "a.db", create=True) as store:
        intake, source = Importer(store), InputFile(tmp_path)
        assert intake.add([LoggedSession.of(first)], source) == len(first.events)
        stored(store.path, second)
        assert intake.add([LoggedSession.of(second)], source) == 0


def wandering(rows, session, seed=0):
    """Some rows of one undated log, with repeated times and a click in every 50."""
    rng = np.random.default_rng(seed)
    t_ms, (x, y) = rng.choice([0, 8, 16], 600).cumsum(), rng.integers(-9, 10, (2, 600)).cumsum(1)
    lines = (
        f"p,{session},{t_ms[at]},{'move' if at % 50 else 'click'},{x[at]},{y[at]}\n" for at in rows
    )
    return "participant,session,t_ms,event,x,y\n" + "".join(lines)


@pytest.mark.parametrize("rows", [range(200, 400), range(313, 333), range(450, 600)])
@pytest.mark.parametrize("label", ["whole", "part"])
def test_an_excerpt_from_the_middle_counts_once(imported, rows, label):
    imported(a=wandering(range(600), "whole"))
    told, sizes = imported(a=wandering(rows, label))
    assert sizes == {"p/whole": 600} and f"{len(rows)} were already there" in told


@pytest.mark.parametrize("rows", [range(600), range(300, 500), range(100, 300)])
def test_a_log_that_overlaps_a_stored_one_is_refused(imported, rows):
    told, sizes = imported(a=wandering(range(200, 400), "part"), b=wandering(rows, "other"))
    assert sizes == {"p/part": 200} and "would count twice" in told


def test_other_events_at_the_same_times_are_kept(imported):
    _, sizes = imported(a=wandering(range(600), "a"), b=wandering(range(200, 400), "b", seed=1))
    assert sizes == {"p/a": 600, "p/b": 200}

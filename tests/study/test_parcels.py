"""A study with no server: parcels through a folder, WebDAV or one file."""

import os
import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import wildpoint
from tests.study.conftest import T0, Person, strokes
from tests.study.dropping import DropStudy, unsealed, web_proxy, webdav
from wildpoint.agent import control, membership
from wildpoint.errors import WildpointError
from wildpoint.recordings.events import Note
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.targets import target_note
from wildpoint.study import drops, invitation, parcels, protocol
from wildpoint.study.server import enrolment, intake, keys

HOUR_MS = 3_600_000


@pytest.fixture
def study(tmp_path):
    return DropStudy(tmp_path)


def at(offset_ms):
    return datetime.fromtimestamp((T0 + offset_ms) / 1000, UTC)


def key_folder(study):
    return study.root / "study.db.study"


def three_uploads(study, code="P1"):
    """A person who sends a session every five hours, and the parcel of each."""
    person, files = study.person(code).join(), []
    for n in range(3):
        person.record(strokes(3, T0 + 5 * n * HOUR_MS, code, label=f"{n}"))
        files += study.upload(person)
    return person, files


def hold_back(file):
    return file.rename(file.parents[1] / file.name)


def state(study):
    return wildpoint.members(study.db)["state"].item()


def walk_through(study, cli):
    person = study.person("P1").record(strokes(60, participant="P1"))
    options = [word for name, value in study.options.items() for word in (f"--{name}", value)]
    word = cli("invite", "P1", "--drop", study.place, "--db", study.db, *options).out.split()[-1]
    joined = cli("join", word, "--yes", "--include-past", "--db", person.db)
    assert "only when the researcher next collects" in " ".join(joined.out.split())
    assert cli("upload", "--db", person.db).code == 0
    person.record(strokes(60, T0 + 1e6, "P1", label="2")).upload()
    assert "Took in 3 parcels" in cli("collect", study.place, "--db", study.db, *options).err
    ours, theirs = wildpoint.measure(study.db), wildpoint.measure(person.db)
    assert_frame_equal(ours, theirs, check_exact=True)
    assert ours["mt_per_id_ms_unfiltered"].notna().all() and person.on_server() == person.own()
    assert state(study) == "active" and len(wildpoint.consents(study.db)) == 1
    assert study.collect().n_parcels == 0 and not study.upload(person)
    said = cli("leave", "--delete", "--yes", "--db", person.db).err
    assert "keeps your data until" in said and "deleted" not in said and person.on_server()
    assert study.collect().n_removed == 4 and not study.files()
    assert person.on_server() == {} and state(study) == "deleted"


def test_a_folder_gives_the_same_measures_on_both_sides(study, cli):
    walk_through(study, cli)


def test_webdav_gives_the_same_measures_on_both_sides(study, cli, monkeypatch):
    study.options = {"cert": study.root / "dav.pem"}
    with webdav(study.folder, study.options["cert"]) as study.place:
        walk_through(study, cli)
        no_password = study.place.replace(":p%40ss", "")
        with pytest.raises(WildpointError, match="HTTP 401"):
            wildpoint.collect(no_password, study.db, **study.options)
        monkeypatch.setenv("WILDPOINT_DROP_PASSWORD", "p@ss")
        assert wildpoint.collect(no_password, study.db, **study.options).refused == {}
        with pytest.raises(WildpointError, match="not trusted") as refused:
            wildpoint.collect(study.place, study.db)
        assert "p%40ss" not in str(refused.value)


def through_proxy(person, port, monkeypatch):
    with web_proxy(port) as (url, requests):
        monkeypatch.setenv("https_proxy", url)
        monkeypatch.setenv("no_proxy", "")
        assert person.record(strokes(2)).join().upload().n_events
    assert requests[0].startswith(f"CONNECT 127.0.0.1:{port}") and "bWU6c2VjcmV0" in requests[0]
    assert person.record(strokes(2, T0 + 1e6, label="2")).upload().n_events  # with the proxy down


def test_a_server_is_reached_through_a_web_proxy(person, monkeypatch):
    through_proxy(person, person.server.port, monkeypatch)


def test_webdav_is_reached_through_a_web_proxy(study, monkeypatch):
    study.options = {"cert": study.root / "dav.pem"}
    with webdav(study.folder, study.options["cert"]) as study.place:
        through_proxy(study.person("P1"), int(study.place.rpartition(":")[2]), monkeypatch)


def test_addresses_of_drops():
    share = "https://cloud.example.org/nc/public.php/dav/files/Ab12"
    for link in "nc/s/Ab12", "nc/index.php/s/Ab12/":
        assert drops.webdav_address(f"https://cloud.example.org/{link}") == (share, "", "")
    address = drops.webdav_address("https://me%40x:pw@example.org/my study")
    assert address == ("https://example.org/my%20study", "me@x", "pw")
    with pytest.raises(WildpointError, match="https://"):
        drops.webdav_address("http://example.org/drop")


def test_files_show_neither_who_nor_what(study):
    _, files = three_uploads(study, "Patient-17")
    for file in files:
        assert re.fullmatch(r"[0-9a-f]{32}\.parcel", file.name)
        assert b"Patient-17" not in file.read_bytes() and 16_384 < file.stat().st_size < 17_500


def test_a_missing_parcel_is_reported_and_sent_again(study, cli):
    person, files = three_uploads(study)
    hold_back(files[1])
    done = study.collect()
    [(code, _, number, since, until)] = done.missing
    assert (code, number, done.n_waiting) == ("P1", 2, 1) and list(person.on_server()) == ["0"]
    assert since <= at(5 * HOUR_MS) < until == since + timedelta(hours=1)
    said = cli("collect", study.folder, "--db", study.db).err
    assert "data of P1" in said and "2023-11-15 03:00 UTC" in said and "--again 2" in said
    assert cli("upload", "--again", 2, "--db", person.db).code == 0
    assert study.collect().missing == [] and person.on_server() == person.own()
    (study.root / files[1].name).rename(files[1])
    assert study.collect(remove=True).n_events == 0 and person.on_server() == person.own()
    assert not study.files()


def test_a_lost_last_parcel_shows_a_day_later(study, monkeypatch):
    person, files = three_uploads(study)
    hold_back(files[2])
    assert study.collect().missing == []
    monkeypatch.setattr("wildpoint.study.client.posting.DAY_MS", -1e6)
    person.upload()
    assert [one.first_parcel for one in study.collect().missing] == [3]


def test_data_from_before_a_departure_can_arrive_after_it(study):
    person, files = three_uploads(study)
    late = hold_back(files[0])
    wildpoint.leave(person.db)
    assert study.collect().missing and state(study) == "left"
    late.rename(files[0])
    assert not study.collect().missing and person.on_server() == person.own()
    with pytest.raises(WildpointError, match="already been used"):
        version = person.joined.terms.consent_version
        wildpoint.join(person.link().invitation, person.db, consent_version=version)


def resealed(study, file, change):
    with Store(study.db) as store:
        file.write_bytes(parcels.seal(change(unsealed(study.db, file)), keys.public_keys(store)))


def as_p2(parcel):
    pieces = [p._replace(session=p.session._replace(participant="P2")) for p in parcel.pieces]
    return parcel._replace(pieces=pieces)


def flip_a_bit(study, file):
    content = bytearray(file.read_bytes())
    content[9000] ^= 1
    file.write_bytes(content)


SPOILERS = {
    "altered": flip_a_bit,
    "cut short": lambda study, file: os.truncate(file, 9000),
    "too large": lambda study, file: os.truncate(file, 1 << 30),
    "another person's code": lambda study, file: resealed(study, file, as_p2),
    "revoked invitation of P1": lambda study, file: wildpoint.revoke("P1", study.db),
    "no invitation": lambda study, file: resealed(study, file, lambda p: p._replace(secret=p.id)),
    "malformed": lambda study, file: resealed(study, file, lambda p: p._replace(consent={})),
    "4 MiB after decompression": lambda study, file: resealed(
        study, file, lambda p: p._replace(consent={"x": " " * (5 << 20)})
    ),
}


@pytest.mark.parametrize("why", SPOILERS)
def test_a_bad_parcel_is_refused_clearly_and_harms_no_other(study, cli, why):
    person = study.person("P1").record(strokes(2)).join()
    study.collect()
    other = study.person("P2").record(strokes(3)).join()
    [file], _ = study.upload(person), other.upload()
    SPOILERS[why](study, file)
    (study.folder / "notes.docx").write_text("a stranger's file")
    (study.folder / "folder.parcel").mkdir()
    code, _, said = cli("collect", study.folder, "--db", study.db)
    assert code == 0 and re.findall(f"Refused (.*?): .*{why}", said) == [file.name]
    assert said.count("Refused") == 1 and file.exists()
    assert person.on_server() == {} and other.on_server() == other.own()


def test_a_second_computer_is_refused_until_it_has_its_own_invitation(study):
    first = study.person("P1").record(strokes(2)).join()
    second = study.person("P1", "second").record(strokes(2, T0 + 1e6, label="2"))
    version = first.joined.terms.consent_version
    wildpoint.join(first.link().invitation, second.db, consent_version=version, include_past=True)
    second.upload()
    assert all("second computer" in why for why in study.collect().refused.values())
    assert first.on_server() == {}
    second.join().upload()
    study.collect()
    assert first.on_server() == second.own()


@pytest.mark.parametrize("collected_first", [True, False])
def test_an_erasure_waits_for_collect_and_no_replay_undoes_it(study, cli, collected_first):
    person = study.person("P1").record(strokes(2, T0 - 9 * HOUR_MS, label="0")).join()
    [untouched] = study.upload(person)
    person.record(strokes(6)).note(target_note(T0 + 3000, role="secret mark"), session=2)
    [affected] = study.upload(person)
    sealed = affected.read_bytes()
    if collected_first:
        study.collect()
        assert b"secret mark" in study.db.read_bytes()
    erased = control.erase(person.db, at(1900), at(4200), None)
    said = " ".join(erased.sentences()[1:])
    assert "until the researcher next collects" in said and "erased" not in said
    person.upload()
    for name in affected.name, "copy.parcel", None:
        assert study.collect().n_removed == 1 and untouched.exists() and not affected.exists()
        assert not any(T0 + 1900 <= t <= T0 + 4200 for t in person.times_on_server())
        assert person.on_server()["1"][0] == person.own()["1"][0]
        assert b"secret mark" not in study.db.read_bytes()
        if name:
            (study.folder / name).write_bytes(sealed)
    ends = [list(wildpoint.movements(db)["end_ms"]) for db in (study.db, person.db)]
    assert ends[0] == ends[1] and len(ends[0]) == 6


def test_an_erasure_passes_a_missing_parcel_and_costs_no_other_data(study):
    person, files = three_uploads(study)
    late = hold_back(files[1])
    study.collect()
    wildpoint.forget(person.db, at(10 * HOUR_MS + 1900), at(10 * HOUR_MS + 2900))
    assert study.collect().missing and not files[2].exists()
    late.rename(files[1])
    person.upload()
    assert not study.collect().missing and person.on_server() == person.own()


def test_a_waiting_parcel_that_holds_nothing_erased_stays(study):
    person, files = three_uploads(study)
    late = hold_back(files[0])
    wildpoint.leave(person.db)  # so no data can be sent again
    wildpoint.forget(person.db, at(5 * HOUR_MS + 60_000), at(5 * HOUR_MS + 61_000))
    assert study.collect().n_removed == 0
    late.rename(files[0])
    assert not study.collect().missing and person.on_server() == person.own()


@pytest.mark.parametrize("first_is_late", [False, True])
def test_an_erasure_after_leaving_costs_a_late_parcel_no_other_data(study, first_is_late):
    person = study.person("P1").record(strokes(2)).join()
    person.note(Note(T0, T0, "setup", {"utc_offset_min": 60}))
    [first] = study.upload(person)
    with Store(person.db) as store:
        store.append(1, strokes(2, T0 + 1e4).events)
    [second] = study.upload(person)
    wildpoint.leave(person.db)
    wildpoint.forget(person.db, at(-1), at(11_900))
    late = hold_back(first if first_is_late else second)
    assert study.collect().missing
    late.rename(study.folder / late.name)
    assert not study.collect().missing and not (first.exists() or second.exists())
    [(ours, our_notes)], [(theirs, their_notes)] = (
        person.on_server().values(),
        person.own().values(),
    )
    assert ours == theirs and len(ours)
    assert [n for n in our_notes if n.kind == "setup"] == [
        n for n in their_notes if n.kind == "setup"
    ]


def test_a_restored_backup_gets_what_an_erasure_left_of_a_parcel(study):
    person, _ = three_uploads(study)
    shutil.copy(study.db, study.root / "backup")
    wildpoint.leave(person.db)
    wildpoint.forget(person.db, at(1900), at(2900))
    assert study.collect().n_removed == 1
    shutil.copy(study.root / "backup", study.db)
    assert not study.collect().missing
    assert person.times_on_server() == sorted(t for e, _ in person.own().values() for t in e.t_ms)
    wildpoint.leave(person.db, delete=True)
    study.collect()
    assert not list(study.root.rglob("*.parcel"))


def test_undated_data_stays_forgotten_though_the_database_is_lost_and_its_parcel_late(study):
    recording = strokes(2, 0)
    assert not recording.session.has_calendar
    person = study.person("P1").record(recording).join()
    [file] = study.upload(person)
    late = hold_back(file)
    person.db.unlink()
    wildpoint.forget(person.db)
    study.collect()
    late.rename(file)
    assert study.collect().n_removed == 1 and person.on_server() == {}


@pytest.mark.parametrize("clock_error_ms", [0, HOUR_MS])
def test_a_lost_deletion_is_repeated_after_a_return(study, monkeypatch, clock_error_ms):
    person, _ = three_uploads(study)
    study.collect()
    before, now_ms = study.files(), protocol.now_ms
    with monkeypatch.context() as patch:
        patch.setattr(protocol, "now_ms", lambda: now_ms() + clock_error_ms)
        wildpoint.leave(person.db, delete=True)
    [deletion] = study.files() - before
    deletion.unlink()
    person.join(include_past=False)
    for n in range(2):
        person.record(strokes(1, round(now_ms()) + 1e5 * (n + 1), "P1", f"new {n}")).upload()
        study.collect()
    assert list(person.on_server()) == ["new 0", "new 1"]


@pytest.mark.parametrize("first_is_late", [False, True])
def test_a_deleted_membership_can_still_delete_a_later_one(study, first_is_late):
    person, laptop = (
        study.person("P1").record(strokes(2)).join(),
        study.person("P1", "laptop").join(),
    )
    before = study.files()
    wildpoint.leave(person.db, delete=True)
    [first] = study.files() - before
    if first_is_late:
        hold_back(first)
    person.join().upload()
    study.collect()
    assert person.on_server() == person.own()
    wildpoint.leave(laptop.db, delete=True)
    study.collect()
    assert person.on_server() == {} and state(study) == "deleted"


def test_the_next_parcel_replaces_the_draft_of_a_killed_upload(study, monkeypatch):
    person = study.person("P1").record(strokes(2)).join()
    with monkeypatch.context() as patch, pytest.raises(WildpointError):
        patch.setattr(Path, "unlink", lambda *_, **__: None)  # a killed program tidies nothing
        patch.setattr(drops, "os", Mock(fsync=Mock(side_effect=OSError)))
        person.upload()
    assert list(study.folder.glob("*.tmp"))
    wildpoint.forget(person.db)
    assert not list(study.folder.glob("*.tmp"))


def test_a_deletion_outlasts_replays_and_a_restored_backup_but_allows_a_return(study):
    person, _ = three_uploads(study)
    unseen = study.person("P1", "laptop").record(strokes(1, T0 + 1e9, label="laptop"))
    before = study.files()
    unseen.join().upload()
    late = [hold_back(file) for file in study.files() - before]
    shutil.copy(study.db, study.root / "backup")
    shutil.copytree(study.folder, study.root / "kept")
    wildpoint.leave(person.db, delete=True)
    study.collect()
    for file in late:
        shutil.copy(file, study.root / "kept")
    for restore in False, True:
        if restore:
            shutil.copy(study.root / "backup", study.db)
        shutil.copytree(study.root / "kept", study.folder, dirs_exist_ok=True)
        assert study.collect().n_events == 0 and person.on_server() == {} and not study.files()
    now_ms = round(person.join(include_past=False).link().from_ms)
    person.record(strokes(1, now_ms + 1000, "P1", "new")).upload()
    study.collect()
    assert list(person.on_server()) == ["new"]


@pytest.mark.parametrize("computer", ["P1", "laptop"])
@pytest.mark.parametrize("pasts", [(True, False), (True, True), (False, True), (False, False)])
def test_a_deletion_that_arrives_after_a_return_spares_the_new_membership(study, computer, pasts):
    def take_part(person, label, include_past):
        person.join(include_past=include_past)
        start_ms = round(person.link().joined_ms) + {"old": 1e3, "new": 1e5, "other": 2e5}[label]
        person.record(strokes(2, start_ms, "P1", label)).upload()
        return person

    take_part(study.person("P1", "other"), "other", include_past=False)
    old = take_part(study.person("P1"), "old", pasts[0])
    study.collect()
    before = study.files()
    wildpoint.leave(old.db, delete=True)
    [deletion] = [hold_back(file) for file in study.files() - before]
    new = take_part(study.person("P1", computer), "new", pasts[1])
    study.collect()
    kept = study.files() - before
    deletion.rename(study.folder / deletion.name)
    study.collect()
    expected = new.own() if pasts[1] else {"new": new.own()["new"]}
    assert new.times_on_server() == sorted(t for e, _ in expected.values() for t in e.t_ms)
    assert list(wildpoint.invitations(study.db)["state"]) == ["deleted", "deleted", "joined"]
    assert study.files() == kept
    new.record(strokes(2, round(new.link().joined_ms) + 1e6, "P1", "later")).upload()
    assert study.collect().missing == [] and "later" in new.on_server()


@pytest.mark.parametrize("is_late", [False, True])
def test_a_new_invitation_for_another_computer_brings_no_deleted_data_back(study, is_late):
    person, laptop = study.person("P1").join(), study.person("P1", "laptop")
    from_ms = laptop.join(include_past=False).link().from_ms
    laptop.record(strokes(2, round(from_ms) + 1, "P1")).upload()
    study.collect()
    before = study.files()
    wildpoint.leave(person.db, delete=True)
    [deletion] = study.files() - before
    deleted_ms = unsealed(study.db, deletion).left_ms
    assert min(laptop.times_on_server()) < deleted_ms
    late = hold_back(deletion) if is_late else deletion
    assert laptop.join(include_past=False).link().from_ms == from_ms
    laptop.record(strokes(2, round(deleted_ms) + 1e6, "P1", "new")).upload()
    study.collect()
    if is_late:
        late.rename(deletion)
    study.collect()
    assert min(laptop.times_on_server()) > deleted_ms
    assert laptop.on_server()["new"] == laptop.own()["new"]


def test_a_deletion_holds_though_the_clock_was_set_back(study, monkeypatch):
    person = study.person("P1").record(strokes(2)).join()
    study.person("P1", "laptop").record(strokes(2, T0 + 1e6, label="2")).join().upload()
    person.upload()
    study.collect()
    with monkeypatch.context() as patch:
        patch.setattr("wildpoint.study.protocol.now_ms", lambda: T0)
        wildpoint.leave(person.db, delete=True)
    study.collect()
    assert person.on_server() == {} and state(study) == "deleted"


def test_a_revoked_person_can_still_erase(study):
    person, _ = three_uploads(study)
    study.collect()
    wildpoint.revoke("P1", study.db)
    wildpoint.forget(person.db)
    assert study.collect().n_removed == 3 and person.on_server() == {}


def test_a_new_invitation_doubles_nothing_whichever_arrives_first(study):
    person, _ = three_uploads(study)
    old = [hold_back(file) for file in study.files()]
    person.join().upload()
    study.collect()
    for file in old:
        file.rename(study.folder / file.name)
    assert study.collect().n_events == 0 and person.on_server() == person.own()
    assert list(wildpoint.invitations(study.db)["state"]) == ["left", "joined"]


def test_an_earlier_end_cuts_the_data_of_those_who_have_not_heard(study):
    person, _ = three_uploads(study)
    study.collect()
    now_ms = round(person.link().joined_ms) + 60_000
    wildpoint.set_terms(study.db, ends=datetime.fromtimestamp(now_ms / 1000 + 3))
    person.record(strokes(3, now_ms, "P1", "last")).upload()
    done = study.collect()
    assert not (done.refused or done.missing)
    assert now_ms < max(person.times_on_server()) <= now_ms + 3000


def test_the_folder_is_elsewhere_on_the_participants_computer(study, cli):
    word = study.invite("P1")
    moved, person = study.folder.rename(study.root / "theirs"), study.person("P1")
    (study.root / "invitation.txt").write_text(f"Dear P1,\r\n> {word}\r\n", encoding="utf-16")
    person.record(strokes(2))
    said = cli("join", study.root / "invitation.txt", "--yes", "--include-past", "--db", person.db)
    assert "shared folder is not at" in said.err and cli("upload", "--db", person.db).code == 1
    assert "must not be shared" in cli("upload", "--folder", study.root, "--db", person.db).err
    assert cli("upload", "--folder", moved, "--db", person.db).code == 0
    person.record(strokes(2, T0 + 1e6, label="2")).upload()
    wildpoint.collect(moved, study.db)
    assert person.on_server() == person.own() and not study.folder.exists()


def test_one_file_carries_data_and_erasures(study, cli):
    person = study.person("P1").record(strokes(2)).join()
    shutil.rmtree(study.folder)
    first, second = study.root / "a.parcels", study.root / "b.parcels"
    assert cli("upload", "--save", first, "--db", person.db).code == 0
    assert "Use a new name" in cli("upload", "--save", first, "--db", person.db).err
    assert wildpoint.collect(first, study.db).n_events and person.on_server() == person.own()
    with pytest.raises(WildpointError, match="not deleted yet"):
        wildpoint.leave(person.db, delete=True)
    wildpoint.upload(person.db, save=second)
    assert membership.waiting(person.db) == ""
    assert wildpoint.collect(study.root, study.db).n_removed == 3 and person.on_server() == {}
    assert b"age-encryption" not in first.read_bytes()


def test_the_spare_key_opens_parcels_and_without_either_none_does(study):
    person, _ = three_uploads(study)
    spare = (key_folder(study) / "spare-key.txt").rename(study.root / "safe.txt")
    (key_folder(study) / "parcel-key.txt").unlink()
    with pytest.raises(WildpointError, match="--key the spare"):
        study.collect()
    study.collect(key=spare)
    assert person.on_server() == person.own()


def test_nobody_is_invited_to_lost_keys_and_new_ones_bring_the_data_back(study, cli):
    person, _ = three_uploads(study)
    for name in ("parcel-key.txt", "spare-key.txt"):
        (key_folder(study) / name).unlink()
    invite = ("invite", "P1", "--drop", study.place, "--db", study.db)
    refused = cli(*invite)
    assert refused.code == 1 and "public-keys.txt" in refused.err and not refused.out
    site = cli("web", "task", "--short", "--out", study.root / "site", "--db", study.db)
    assert site.code == 1 and "public-keys.txt" in site.err
    (key_folder(study) / "public-keys.txt").unlink()
    word = cli(*invite).out.split()[-1]
    assert cli("join", word, "--yes", "--db", person.db).code == 0
    person.upload()
    study.collect()
    assert person.on_server() == person.own()


def test_bytes_alone_can_be_taken_in(study):
    _, files = three_uploads(study)
    with enrolment.open_study(study.db) as store:
        private = keys.private_keys(store)
        receipts = [intake.take_parcel(store, files[n].read_bytes(), private) for n in (1, 0, 1, 1)]
    assert [one.outcome for one in receipts] == ["waiting", "taken", "taken", "repeat"]


def test_parcels_are_stored_as_the_server_stores_them(study, server):
    recordings = strokes(4), strokes(2, 0, label="undated")
    direct = Person(server, study.root / "direct.db").record(*recordings).join()
    posted = study.person(direct.code).record(*recordings).join()
    direct.upload(), posted.upload(), study.collect()
    with Store(server.db) as one, Store(study.db) as other:
        assert [*one.sessions(direct.code).values()] == [*other.sessions().values()]
    assert direct.on_server() == posted.on_server()
    with pytest.raises(WildpointError, match="has a server"):
        wildpoint.upload(direct.db, again=1)


def test_invite_takes_a_list_or_a_table_and_a_long_consent_text(study, cli):
    text = " ".join(f"word{n * 7919 % 10_007}" for n in range(5000))
    wildpoint.set_terms(study.db, consent_text=text)
    (table := study.root / "people.csv").write_text("Participant;group\r\n007;a\r\nP3;b\r\n")
    options = "--drop", study.folder, "--db", study.db
    cli("invite", "P1", "--participants", table, "--out", study.root / "out.csv", *options)
    made = pd.read_csv(study.root / "out.csv", dtype=str)
    terms = [wildpoint.study_terms(word) for word in made["invitation"]]
    assert [one.code for one in terms] == list(made["participant"]) == ["P1", "007", "P3"]
    assert terms[0].consent_text == text
    assert len({invitation.decode(word).secret for word in made["invitation"]}) == 3
    for codes, why in (("P4", "p1"), "already a code"), (("P4", "P4"), "twice"), ((), "at least"):
        assert why in cli("invite", *codes, *options).err
    assert len(wildpoint.invitations(study.db)) == 3

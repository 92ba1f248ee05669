import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import wildpoint
from tests.builders import Script, stored
from tests.desktop.simulated import TUNNEL, Sitting
from tests.report.browser import assert_readable, assert_readable_in_firefox, opened
from wildpoint.analysis.judging import Analysis
from wildpoint.analysis.measures.examples import KEPT_REASON
from wildpoint.laws import fits
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.store.upkeep import gap_note
from wildpoint.report.findings import gather
from wildpoint.report.rhythms import within_days
from wildpoint.simulation.people import Person, simulate_task, simulate_use

LABEL = '<img src="a.png"> $\\frac{ {{7*7}} {n:.0f} 山田' + "x" * 80


def text_of(tmp_path, *recordings, **options):
    out = tmp_path / "report.html"
    wildpoint.write_report(out, stored(tmp_path / "a.db", *recordings), **options)
    text = re.sub(r"<(style|script).*?</\1>|<[^>]*>", " ", out.read_text("utf-8"), flags=re.DOTALL)
    assert not re.search(r"\b(nan|inf|None|NaT)\b", text)
    return " ".join(text.split())


def relabelled(recording, **labels):
    return recording._replace(session=recording.session._replace(**labels))


def test_labels_stay_text_and_numbers_are_those_of_measure(tmp_path, cli, browser, days):
    recordings = [relabelled(one, device=LABEL) for one in days([0, 1], LABEL)] + days([0], "q")
    db, out = stored(tmp_path / "a.db", *recordings), tmp_path / "report.html"
    assert cli("report", "--db", db, "--out", out, "--participant", LABEL).code == 0
    assert_readable(browser, out)
    row = wildpoint.measure(db, participant=LABEL).iloc[0]
    with opened(browser, out) as (page, *_):
        assert page.inner_text("h1") == f"Pointing performance: {LABEL}"
        text = " ".join(page.inner_text("body").split())
    assert f"{row.standard_mt_ms:.0f} ms" in text
    assert f"= {row.fitts_a_ms:.0f} + {row.fitts_b_ms:.0f}".replace("-", "\N{MINUS SIGN}") in text
    assert row.model in text
    assert "No real paired study" in text
    wildpoint.write_report(out, db)
    assert_readable(browser, out)


@pytest.mark.skipif("WILDPOINT_DATA" not in os.environ, reason="WILDPOINT_DATA names no folder")
def test_the_report_of_the_web_logs(tmp_path, browser, other_browser):
    wildpoint.import_events(Path(os.environ["WILDPOINT_DATA"], "events", "web"), tmp_path / "a.db")
    assert len(wildpoint.write_report(tmp_path / "web.html", tmp_path / "a.db")) == 75
    assert_readable(browser, tmp_path / "web.html")
    assert_readable_in_firefox(other_browser, tmp_path / "web.html")


def test_each_of_200_people_is_a_link_away(tmp_path, browser, other_browser, days):
    [day] = days([0])
    click = Script(day.events.t_ms[0]).click().recording("no movements")
    text = text_of(tmp_path, click, *(relabelled(day, participant=f"P{n}") for n in range(199)))
    assert "199 of 200 people are usable 1 is not (no everyday movements): no movements" in text
    assert_readable(browser, tmp_path / "report.html")
    assert_readable_in_firefox(other_browser, tmp_path / "report.html")
    with opened(browser, tmp_path / "report.html") as (page, *_):
        page.click("#people ~ table >> text=P123")
        assert page.locator("h1:visible").all_inner_texts() == ["Pointing performance: P123"]
        page.wait_for_selector(".person:target figure svg")
        page.go_back()
        dot = page.locator("#study figure a:has(circle)").last
        name = dot.locator("title").text_content()
        dot.click()
        assert page.inner_text("h1:visible").endswith(name)


def test_a_log_of_two_devices_is_marked_and_not_pooled(tmp_path, days, monkeypatch):
    def two_devices(table, *_):
        return (table["participant"] == "mixed").to_numpy()

    monkeypatch.setattr("wildpoint.analysis.measures.table._mixed", two_devices)
    text = text_of(tmp_path, *days([0], "mixed", pace=2), *days([0], "a"), *days([1], "b"))
    assert "2 of 3 people are usable" in text
    assert "Left out of the study&#39;s figures: the log looks like two devices" in text
    people, pool = (wildpoint.measure(tmp_path / "a.db", pool=pool) for pool in (False, True))
    assert pool["standard_mt_ms"].item() == pytest.approx(people["standard_mt_ms"][:2].mean())


def test_a_programs_movements_are_neither_everyday_use_nor_a_persons_task(tmp_path, days):
    def injected(recording):
        recording.events.injected[:] = True
        return recording

    task = simulate_task(Person("p"), np.random.default_rng(0)).recording
    text = text_of(tmp_path, *days([0]), *days([0], "q"), injected(*days([1])), injected(task))
    by_hand = wildpoint.measure(tmp_path / "a.db").query("device != 'injected'")
    n, n_kept = by_hand["n_movements"].sum(), by_hand["n_deliberate"].sum()
    assert f"This gave {n} everyday" in text
    assert f"exceeded 0.5: {n_kept} (" in text
    assert f"The sample is {n} everyday movements" in text
    assert "In the formal task, ms" not in text


def test_the_methods_name_an_estimator_for_what_it_is(tmp_path, days):
    task = simulate_task(Person("p"), np.random.default_rng(0)).recording
    text = text_of(tmp_path, task, *days([0]), estimator=GaussianNB())
    assert "model GaussianNB" in text
    assert "logistic" not in text


def test_the_command_for_one_persons_file_keeps_the_doses(tmp_path, days):
    db = stored(tmp_path / "a.db", *days([0]), *days([0], "q"))
    (tmp_path / "pills.csv").write_text("participant,time,label\np,2026-01-05T09:00Z,pill\n")
    wildpoint.import_events(db=db, annotations=tmp_path / "pills.csv")
    assert re.search(r"report --participant=p .*? --since=pill", text_of(tmp_path, since="pill"))


def test_damaged_spans_are_named(tmp_path, days):
    db = stored(tmp_path / "a.db", *days([0, 1]), *days([0], "q"))
    with Store(db) as store:
        store.query("UPDATE chunks SET data = x'00' WHERE session = 2 AND first_seq = 0")
    with pytest.warns(wildpoint.DamageWarning):
        text = text_of(tmp_path)
    assert "damaged in 1 place" in text
    assert (
        len(re.findall(r"damaged events of \S+p\S+ in session \S+ from 2026-01-06 09", text)) == 2
    )


def test_new_working_hours_and_a_new_level_make_no_daily_rhythm():
    rows = pd.DataFrame(
        [
            (day, start + hour, ms)
            for day, start, ms in ((1, 9, 500), (2, 10, 900))
            for hour in (0, 1)
        ],
        columns=["period", "hour", "standard_mt_no_target_ms"],
    ).assign(participant="p", device="", deliberate_no_target=True)
    assert within_days(rows, rows["hour"])["mean"].tolist() == pytest.approx([0, 0, 0])


def test_an_empty_store(tmp_path):
    assert "no pointing movements" in text_of(tmp_path)


def test_one_movement(tmp_path):
    assert "No line" in text_of(tmp_path, Script().stroke().click(20).recording())


def test_no_targets_and_no_calendar(tmp_path, days):
    text = text_of(tmp_path, relabelled(days([0])[0]._replace(notes=[]), has_calendar=False))
    assert "Too few target sizes" in text
    assert "has no dates" in text
    assert "too few valid, dated days" in text


def test_a_task_alone_and_steering_fits(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"amplitude": np.repeat([200, 400, 600, 800], 25), "width": 40})
    table["mt_ms"] = rng.gamma(30, (100 + 2 * table["amplitude"]) / 30)
    table.to_csv(tmp_path / "trials.csv", index=False)
    monkeypatch.setattr(fits, "MODELS", [m for m in fits.MODELS if m.distribution == "gamma"])
    task = simulate_task(Person("p"), rng).recording
    text = text_of(tmp_path, task, steering_trials=tmp_path / "trials.csv")
    assert "Formal task" in text
    assert "Everyday use" not in text
    assert "100 trials in 4 conditions" in text
    assert "Best by WAIC: gamma" in text
    assert "gamma times, with variance" in text


def test_too_few_steering_trials_in_the_store_are_explained(tmp_path):
    sitting = Sitting(tmp_path / "a.db")
    sitting.begin(TUNNEL)
    sitting.key("go")
    sitting.go(250 + 400j)
    sitting.go(750 + 400j)
    sitting.end()
    sitting.save()
    assert len(wildpoint.trials(tmp_path / "a.db")) == 1
    assert "Steering Not fitted" in text_of(tmp_path)


def test_quality_and_hours_are_those_recorded(tmp_path, days):
    first, last = (one._replace(notes=one.notes[1:]) for one in days([0, 4]))
    end_ms = first.events.t_ms[-1]
    first.notes.append(gap_note(end_ms, end_ms + 7_200_000, "sleep"))
    assert "sleep 1 2.0" in text_of(tmp_path, first, last)
    found = gather(Analysis(tmp_path / "a.db", timezone="Asia/Tokyo"))
    row = found.quality.iloc[0]
    assert (row.n_days, row.span_days, row.longest_break_days, row.sampling_hz) == (2, 5, 3, 125)
    assert row.share_with_target == pytest.approx(0.75, abs=0.1)
    assert found.rhythms["at"].min() == 18


def test_reasons_and_examples_match_what_was_simulated(tmp_path):
    run = simulate_use(Person("p"), np.random.default_rng(1), hours=2)
    found = gather(Analysis(stored(tmp_path / "a.db", run.recording)))
    judged = found.sample.merge(run.truth)
    assert ((judged["reason"] == KEPT_REASON) == judged["deliberate"]).all()
    assert judged["kind"][judged["reason"] == "took a detour"].mode()[0] == "wander"
    assert judged["reason"][judged["kind"] == "low_effort"].mode()[0].startswith("slow")
    examples = found.examples["p", "mouse"]
    assert [one.movement["deliberate"] for one in examples] == [True, False]
    for one in examples:
        assert one.along_px[-1] == pytest.approx(one.movement["distance_px"])
        travelled_px = np.trapezoid(one.speed_px_per_s, one.t_ms / 1000)
        assert travelled_px == pytest.approx(
            np.hypot(np.diff(one.along_px), np.diff(one.across_px)).sum(), rel=0.1
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--out", "report.csv"), "End the name in .html"),
        (("--out", "r.html", "--participant", "x"), "no participant 'x'"),
        (("--out", "r.html", "--timezone", "Mars"), "no time zone"),
    ],
)
def test_mistakes_are_one_line_and_write_nothing(tmp_path, cli, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    ended = cli("report", "--db", stored(tmp_path / "a.db"), *arguments)
    assert (ended.code, ended.err.count("\n")) == (1, 1)
    assert message in ended.err
    assert not Path(arguments[1]).exists()

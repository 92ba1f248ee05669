"""The paper's study with nothing but a browser on the participant's side."""

import base64
import json
import time

import numpy as np
import pandas as pd

import wildpoint
from tests.study.dropping import unsealed, webdav
from tests.study.serving import Server
from tests.web.browsers import Chromium, Firefox
from tests.web.pages import CONTROLS, MARK, write_pages
from tests.web.visitor import PASSED_ON_S
from wildpoint.study.invitation import decode

N_CLICKS = 38
CONDITIONS = f"[pointing]\nwidths_px = [30, 60]\ndistances_px = [260]\nclicks = {N_CLICKS // 2}\n"
CONSENT = "We study <em>pointing</em> & nothing else."


def do_task(visitor):
    visitor.sees("Click the targets")
    visitor.press("go")
    for _ in range(2):
        visitor.begin_step()
        visitor.click_ring(N_CLICKS // 2, duration_s=0.12)
    visitor.sees("That was the last one")
    visitor.key("space")


def browse(visitor, page, seed):
    """Click controls, now and then slowly and by a detour, and type into a field."""
    visitor.browser.open(page)
    visitor.origin()
    rng, places = np.random.default_rng(seed), [visitor.middle(one[2]) for one in CONTROLS]
    for n in range(N_CLICKS):
        if n % 4 == 3:
            visitor.go(visitor.at + complex(*rng.uniform(10, 60, 2)), 0.1)
        visitor.click(places[(n + 1) % 4] + complex(*rng.uniform(-5, 5, 2)), rng.uniform(0.1, 0.17))
    visitor.type_into("text", MARK)  # the last click was on the field
    time.sleep(PASSED_ON_S)


def send(visitor):
    visitor.open_extension()
    visitor.press("send")
    visitor.sees("Your data has been sent")


def test_from_consent_to_evaluation(visit, host, cli, tmp_path):
    db, config, drop = tmp_path / "study.db", tmp_path / "tasks.toml", tmp_path / "drop"
    config.write_text(f"{CONDITIONS}practice = 0")
    drop.mkdir()
    wildpoint.set_terms(db, study="Pointing at home", consent_text=CONSENT)
    site, extension = tmp_path / "site", tmp_path / "extension"
    for what, out in ("task", site), ("extension", extension):
        assert cli("web", what, "--out", out, "--db", db, "--config", config).code == 0
    page, _ = write_pages(host)

    # One person does the task on the page that `serve` hosts, and sends to that server.
    with Server(db, "--site", site) as server:
        for_page, for_extension = server.invite("P01"), server.invite("P01")
        trust = base64.b64encode(bytes.fromhex(decode(for_page).pin)).decode()
        visitor = visit(Chromium, "first", extension=extension, trust=trust)
        visitor.set_up_extension(for_extension)
        visitor.browser.open(f"{server.url}/#{for_page}")
        visitor.sees(CONSENT)
        visitor.consent()
        do_task(visitor)
        visitor.sees("Your data has been sent")
        code = visitor.text(".code")
        browse(visitor, page, seed=1)
        send(visitor)
        server.stop()

    # The other does it inside the extension, and sends to a file drop.
    with webdav(drop, tmp_path / "drop.pem") as url:
        invitation = wildpoint.invite("P02", db=db, drop=url)
        visitor = visit(Firefox, "second", extension=extension, trust=True)
        visitor.set_up_extension(invitation)
        visitor.press("task")
        visitor.press("mouse")
        do_task(visitor)
        visitor.sees("Your data has been sent")
        browse(visitor, page, seed=2)
        send(visitor)
        sent = repr([unsealed(db, file) for file in drop.iterdir()])
        assert "'link'" in sent and MARK not in sent and "127.0.0.1" not in sent
        collected = wildpoint.collect(drop, db)
        assert (collected.refused, collected.missing, collected.n_waiting) == ({}, [], 0)

        assert set(wildpoint.consents(db)["text"]) == {CONSENT}
        assert list(wildpoint.members(db)["tasks_done"]) == [1, 1]
        assert code in set(wildpoint.throughput(db, participant="P01")["run"])
        assert MARK not in wildpoint.events(db).to_csv()
        movements = wildpoint.movements(db)
        counts = movements.dropna(subset="target_px").groupby(["participant", "context"]).size()
        assert len(counts) == 4 and counts.between(N_CLICKS - 6, N_CLICKS + 4).all()
        trained = cli("train", "--db", db, "--out", tmp_path / "model.json")
        assert trained.code == 0, trained.err
        assert json.loads((tmp_path / "model.json").read_text())["classifiers"]
        evaluated = cli("evaluate", "--db", db, "--out", tmp_path / "evaluation.csv")
        assert evaluated.code == 0, evaluated.err
        assert pd.read_csv(tmp_path / "evaluation.csv")["n_people"].max() == 2

        # They then erase the time of their task, and at last everything.
        own = movements.query("participant == 'P02'")
        task_ms = own.query("context == 'task'")["end_ms"].max()
        visitor.press("erase")
        visitor.sees("Delete this period")
        local = f"new Date({task_ms + 1000} - new Date().getTimezoneOffset() * 60000)"
        until = "document.querySelectorAll('input')[1]"
        visitor.browser.ask(f"{until}.value = {local}.toISOString().slice(0, 19)")
        visitor.press("period")
        visitor.sees("The period is deleted from this browser. Your request")
        assert wildpoint.collect(drop, db).refused == {}
        left = wildpoint.movements(db, participant="P02")
        assert set(left["context"]) == {"natural"} and len(left) >= counts["P02", "natural"] - 6
        visitor.press("erase")
        visitor.press("all")
        visitor.sees("Delete your data?")
        visitor.press("erase")
        visitor.sees("until the researcher next collects")
    wildpoint.collect(drop, db)
    assert set(wildpoint.events(db)["participant"]) == {"P01"}
    assert list(drop.iterdir()) == []

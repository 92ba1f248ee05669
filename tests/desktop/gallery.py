"""Every page of the window, with simulated contents, for tests and for the docs' pictures."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

from wildpoint.agent import handtest
from wildpoint.agent.checks import Check
from wildpoint.agent.forgetting import Erased
from wildpoint.agent.membership import Membership
from wildpoint.desktop.app import first_run, home, questions, trying
from wildpoint.desktop.app.glance import Glance
from wildpoint.desktop.wording import in_plain_words
from wildpoint.errors import Problem
from wildpoint.recordings.times import DAY_MS
from wildpoint.study.terms import Terms

NOW = datetime(2026, 3, 2, 10, 40)
NOW_MS = NOW.timestamp() * 1000
TERMS = Terms(
    study="Example study",
    code="P01",
    consent_text="This is a simulated study. Here a real one says why it is done, who sees your "
    "data and for how long it is kept.",
    consent_version="1",
    contact="study@example.org",
    ends_ms=NOW_MS + 90 * DAY_MS,
    task_every_days=7,
)
MEMBER = Membership(
    terms=TERMS,
    joined_ms=NOW_MS - 30 * DAY_MS,
    last_upload_ms=NOW_MS - 25 * 60_000,
    problem="",
    participant="P01",
    include_past=False,
)
WELL = Glance(
    NOW_MS,
    "recording",
    stage="ready",
    has_events=True,
    clicks_today=214,
    device="mouse",
    at_login=True,
    member=MEMBER,
    last_task_ms=NOW_MS - DAY_MS,
)
_FULL = Problem("x.db: database or disk is full.", "disk_full")
_KINDS = ["move"] * 900 + ["down", "up", "scroll"]
_ROWS = [(8 * i, 0, 0, kind, "", False, "mouse 046d:c52b") for i, kind in enumerate(_KINDS)]
_OFFLINE = Problem("No answer from the study's server.", "unreachable")

PAGES = {
    "welcome": first_run.welcome(),
    "invitation": first_run.invitation(True),
    "invitation-refused": first_run.invitation(True, "abc" * 60, in_plain_words(_OFFLINE)),
    "consent": first_run.consent(TERMS, has_past=False),
    "consent-later": first_run.consent(TERMS, has_past=True),
    "alone": first_run.alone(),
    "needs-failed": first_run.needs([Check("session", "failed", Problem("Wayland", "wayland"))]),
    "needs-warning": first_run.needs(
        [Check("targets", "warning", Problem("None", "no_target_sizes"))]
    ),
    "login": first_run.login(),
    "recording": home.home(WELL),
    "recording-alone": home.home(WELL._replace(member=None, device="")),
    "reminder": home.home(WELL._replace(last_task_ms=0)),
    "paused": home.home(WELL._replace(state="paused", pause_ends_ms=NOW_MS + 3_600_000)),
    "someone-else": home.home(WELL._replace(state="paused", someone_else=True)),
    "killed": home.home(WELL._replace(state="killed")),
    "broken": home.home(WELL._replace(state="broken", problem=_FULL)),
    "stopped": home.home(WELL._replace(state="stopped", member=None)),
    "unknown": home.home(WELL._replace(state="unknown")),
    "ended": home.home(WELL._replace(state="stopped", now_ms=NOW_MS + 91 * DAY_MS)),
    "device": questions.device("mouse"),
    "task": questions.task(),
    "after-task": questions.after_task(finished=False),
    "period": questions.period(),
    "delete": questions.confirm_delete(1, WELL, asked=NOW),
    "deleted": questions.deleted(Erased(Path(), 9, servers=(("Example study", 9),)), WELL),
    "delete-another": questions.confirm_delete(None, WELL._replace(participant="P02"), asked=NOW),
    "deleted-here": questions.deleted(
        Erased(Path(), 9, problem=_FULL), WELL._replace(participant="P02")
    ),
    "leave": questions.confirm_leave(in_study=True),
    "withdraw": questions.withdraw_page(),
    "stop": questions.confirm_leave(in_study=False),
    "left": questions.left(True, True, WELL),
    "left-offline": questions.left(True, True, WELL._replace(state="stopped", owed=True)),
    "offline": home.home(WELL._replace(member=replace(MEMBER, problem=_OFFLINE))),
    "settings": home.settings_page(WELL),
    "settings-parcels": home.settings_page(WELL._replace(in_parcels=True)),
    "sending": questions.ways_of_sending(),
    "saved": questions.file_saved(Path("/media/stick/wildpoint-2026-03-02-5f1c0a.parcels")),
    "deleted-asked": questions.deleted(Erased(Path(), 9, asked=("Example study",)), WELL),
    "about": first_run.about(),
    "terms": first_run.agreed_terms(TERMS),
    "waiting": questions.please_wait("Sending to your study", leavable=True),
    "trouble": questions.trouble("It could not be sent", _OFFLINE),
    "test": trying.ask(),
    "testing": trying.listening(),
    "tested": trying.result(handtest.judge(_ROWS, [22], [{"box": (0, 0, 9, 9)}])),
    "copied": questions.copied(),
}

"""Commands that record and manage the agent."""

import json
import re
import subprocess
import sys
from dataclasses import asdict
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from wildpoint.cli.options import Db, Recorded
from wildpoint.cli.output import say
from wildpoint.cli.sections import for_recorders
from wildpoint.errors import WildpointError

if TYPE_CHECKING:
    from wildpoint.agent.files import Report
    from wildpoint.agent.health import Status


_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_TIME_FORMATS = ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"]
_GAPS_SHOWN = 5


class _Switch(StrEnum):
    on = "on"
    off = "off"


def _duration(text: str) -> timedelta:
    part = r"(\d{1,5}(?:\.\d+)?) ?([smhd]) ?"
    if not re.fullmatch(f"(?:{part}){{1,4}}", text):
        raise typer.BadParameter("give a number and a unit, such as 45s, 30m, 1h30m or 2d")
    return timedelta(seconds=sum(float(n) * _UNITS_S[unit] for n, unit in re.findall(part, text)))


@for_recorders.command()
def _record(
    db: Db = None,
    participant: Recorded = None,
    live: Annotated[bool, "Print each movement as it ends."] = False,
) -> None:
    """Record the pointer, never the keyboard, until Ctrl+C."""
    from wildpoint.agent import running
    from wildpoint.agent.files import AgentFiles

    files = AgentFiles(db)
    followers: list[subprocess.Popen[bytes]] = []

    def announce(report: "Report") -> None:
        who = files.control().participant
        if report.state == "recording":
            say(f"Recording {who} to {files.db}. Ctrl+C stops. {report.problem}".strip())
            if live and not followers:  # another process, so that analysis never delays capture
                follow = ["-m", "wildpoint", "follow", "--db", str(files.db), "--participant", who]
                command = [sys.executable, "-P", *follow, "--as-child"]
                followers.append(subprocess.Popen(command, stdin=subprocess.PIPE))
        elif report.state == "paused" and not files.control().held:  # `forget` ends by itself
            say(report.problem or "Paused. `wildpoint resume` goes on.")
        elif report.state == "broken":
            say(f"Trying again: {report.problem}")

    try:
        running.record(db, participant, announce)
    finally:
        for follower in followers:
            follower.terminate()
            follower.communicate()
    say(f"Stopped. {files.report().problem}".strip())


@for_recorders.command()
def _start(db: Db = None, participant: Recorded = None) -> None:
    """Record in the background until `stop`."""
    from wildpoint.agent import control
    from wildpoint.agent.files import AgentFiles

    started = control.start(db, participant)
    _say_state(AgentFiles(db).db, "Started" if started else "Already running")


@for_recorders.command()
def _stop(
    db: Db = None,
    force: Annotated[bool, "Even if that loses events that cannot be saved."] = False,
) -> None:
    """End the agent; without --db, every one that you run."""
    from wildpoint.agent import control, roster

    agents = [files for files in roster.meant(db) if files.is_running()]
    if not control.stop(db, force):
        say("No agent was running." if db is None else f"No agent was recording to {db}.")
    for files in agents:
        say(f"Stopped recording to {files.db}. {files.report().problem}".strip())
    for files in roster.running():
        say(f"Another agent still runs, for {files.db}.")


@for_recorders.command()
def _status(
    db: Db = None,
    as_json: Annotated[bool, Option("--json", help="Print it for a program.")] = False,
) -> None:
    """Say whether the agent records, and what it has recorded today."""
    from wildpoint.agent import health

    now = health.status(db)
    if as_json:
        print(json.dumps(asdict(now), default=str, indent=2))
        return
    clicks = f"{now.clicks_today:,}"
    if now.clicks_today:
        clicks += f", {now.sized_today / now.clicks_today:.0%} with a target size"
    low = " (running out)" if now.free_bytes < health.LOW_DISK_BYTES else ""
    gaps = [
        f"{_local(gap.start_ms)}  {timedelta(seconds=round((gap.end_ms - gap.start_ms) / 1000))}  "
        f"{gap.reason}"
        for gap in now.gaps[-_GAPS_SHOWN:]
    ]
    lines = [
        ("Agent", _state_of(now)),
        ("Problem", now.problem),
        ("Participant", now.participant),
        ("Device", now.device),
        ("Last event", _local(now.last_event_ms) if now.last_event_ms else "none"),
        ("Clicks today", clicks),
        ("Without size", ", ".join(f"{why} {n:,}" for why, n in now.unsized_reasons.items())),
        ("Gaps", f"{len(now.gaps):,} in the last week"),
        *(("", gap) for gap in gaps),
        *_study_lines(now),
        ("Disk", f"{now.used_bytes / 1e6:,.1f} MB used, {now.free_bytes / 1e6:,.0f} MB free{low}"),
        ("Database", str(now.db)),
        *(("Other agent", f"{state}, to {path}") for path, state in now.other_agents.items()),
    ]
    print("\n".join(f"{name:<14}{text}" for name, text in lines if text))


def _study_lines(now: "Status") -> list[tuple[str, str]]:
    lines = []
    if now.study:
        terms, sent_ms = now.study.terms, now.study.last_upload_ms
        ends = f", until {_local(terms.ends_ms)}" if terms.ends_ms else ""
        lines = [
            ("Study", f"{terms.study}, as {terms.code}{ends}"),
            ("Contact", terms.contact),
            ("Last upload", _local(sent_ms) if sent_ms else "none"),
        ]
    return [*lines, ("Study problem", now.study_problem)]


def _state_of(now: "Status") -> str:
    if not now.paused:
        return now.state
    until = _local(now.pause_ends_ms) if now.pause_ends_ms else "`wildpoint resume`"
    paused = f"paused{' for someone else' if now.someone_else else ''} until {until}"
    return paused if now.state == "paused" else f"{now.state}, {paused}"


def _local(t_ms: float) -> str:
    return f"{datetime.fromtimestamp(t_ms / 1000):%Y-%m-%d %H:%M:%S}"


def _say_state(db: Path | None, lead: str = "Agent") -> None:
    from wildpoint.agent import health

    now = health.status(db)
    say(f"{lead}: {_state_of(now)}, to {now.db}. {now.problem}".strip())
    for path, state in now.other_agents.items():
        say(f"Another agent: {state}, to {path}.")


@for_recorders.command()
def _pause(
    db: Db = None,
    duration: Annotated[
        timedelta | None,
        Option("--for", parser=_duration, metavar="TIME", help="Such as 30m, 1h or 2d."),
    ] = None,
    someone_else: Annotated[bool, "Note that another person has the pointer."] = False,
) -> None:
    """Stop listening for a while, or until `resume`. A pause outlasts a restart."""
    from wildpoint.agent import control

    control.pause(db, duration, someone_else=someone_else)
    _say_state(db)


@for_recorders.command()
def _resume(db: Db = None) -> None:
    """End a pause."""
    from wildpoint.agent import control

    control.resume(db)
    _say_state(db)


@for_recorders.command()
def _device(
    name: Annotated[str, Argument(help='Such as trackball; "" removes the name.')],
    db: Db = None,
) -> None:
    """Name the pointing device in use from now on."""
    from wildpoint.agent import control

    control.name_device(db, name)
    say(f"Events are now labelled {name}." if name else "The device's name is removed.")


@for_recorders.command()
def _browser_targets(switch: _Switch, db: Db = None) -> None:
    """Also get target sizes in web pages. This can slow a browser, so it is off at first."""
    from wildpoint.agent import control

    control.wake_browsers(db, switch is _Switch.on)
    say(f"Browser targets are {switch}. Restart your browser for that to take effect.")


@for_recorders.command()
def _autostart(switch: _Switch, db: Db = None) -> None:
    """Start the agent whenever you log in, or no longer."""
    from wildpoint.agent.autostart import set_autostart

    place = set_autostart(db, switch is _Switch.on)
    say(f"Autostart is on: {place}" if switch is _Switch.on else "Autostart is off.")


@for_recorders.command()
def _forget(
    db: Db = None,
    last: Annotated[
        timedelta | None,
        Option(parser=_duration, metavar="TIME", help="The last 30m, 1h, 2d and so on."),
    ] = None,
    since: Annotated[
        datetime | None,
        Option(formats=_TIME_FORMATS, metavar="WHEN", help="Local YYYY-MM-DD [HH:MM]."),
    ] = None,
    until: Annotated[
        datetime | None,
        Option(formats=_TIME_FORMATS, metavar="WHEN", help="The same; a day means 00:00."),
    ] = None,
    everything: Annotated[bool, Option("--all", help="All that is stored.")] = False,
    participant: Annotated[str | None, "Only this person's events.", "ID"] = None,
    yes: Annotated[bool, "Do not ask first."] = False,
) -> None:
    """Erase a period, or everything, for good: from the file, and from your study."""
    from wildpoint.agent import clock, control, membership

    if [last is not None, bool(since or until), everything].count(True) != 1:
        raise WildpointError("Say what to forget: --last 1h, or --since and --until, or --all.")
    asked_ms = clock.uptime_ms()
    start = since if last is None else datetime.now().astimezone() - last
    ends = [f" {word} {t:%Y-%m-%d %H:%M}" for word, t in (("since", start), ("until", until)) if t]
    whose = "everything" if participant is None else f"everything of {participant}"
    db = control.file_to_erase(db)
    too = " and from the study" if membership.has_sent(db, participant) else ""
    if not yes:
        typer.confirm(f"Erase {whose}{''.join(ends)} from {db}{too}?", abort=True)
    if last is not None:  # the period begins where the question said, however long that took
        last += timedelta(milliseconds=clock.uptime_ms() - asked_ms)
    erased = control.erase(db, since, until, participant, last=last)
    for sentence in erased.sentences():
        say(sentence)
    if erased.problem:
        raise typer.Exit(1)


@for_recorders.command()
def _doctor(
    db: Db = None,
    self_test: Annotated[bool, "Also measure timing, scaling and target boxes."] = False,
    real_input: Annotated[bool, "Test with half a minute of your own pointing."] = False,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Where the test's result goes.",
            show_default="wildpoint-self-test.json, or .txt",
        ),
    ] = None,
) -> None:
    """Check that this machine can record and that the store is intact, and say what to fix."""
    from wildpoint.agent import checks, handtest, selftest

    found = checks.doctor(db)
    for check in found:
        print(f"{check.result:<9}{check.name:<13}{check.text}", flush=True)
    failed = any(check.result == "failed" for check in found)
    if real_input:
        say(handtest.REQUEST)
        findings = handtest.hand_test(db, handtest.DURATION_S)
        text, out = handtest.as_text(findings), out or Path("wildpoint-self-test.txt")
    elif self_test:
        say("The pointer will move by itself, without clicking. Leave it alone for a moment.")
        result, findings = selftest.self_test(db), []
        for name in ("timing", "scaling", "targets"):
            figures = ", ".join(f"{k} {v}" for k, v in result[name].items() if k != "passed")
            findings.append(handtest.Finding(name, result[name]["passed"], figures))
        text, out = json.dumps(result, indent=2), out or Path("wildpoint-self-test.json")
    else:
        raise typer.Exit(int(failed))
    print(handtest.as_text(findings))
    out.write_text(f"{text}\n", encoding="utf-8")
    say(f"Saved {out}. It holds nothing about what was on the screen, so you can share it.")
    raise typer.Exit(int(failed or any(finding.passed is False for finding in findings)))

"""Commands that run a study, and that write its task site and browser extension."""

import re
import shutil
import textwrap
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wildpoint.cli.options import Db, Out, TaskConditions
from wildpoint.cli.output import output, say
from wildpoint.cli.sections import for_researchers
from wildpoint.errors import WildpointError
from wildpoint.phrases import counted

if TYPE_CHECKING:
    from wildpoint.study.terms import Terms


_MOST_FILES_NAMED = 20


@for_researchers.command()
def _serve(
    db: Db = None,
    port: Annotated[int, Option(min=0, max=65535, metavar="N")] = 8443,
    host: Annotated[
        str, Option(help="Listen only here.", show_default="every address", metavar="ADDRESS")
    ] = "",
    cert: Annotated[
        Path | None, Option(help="Your PEM certificate.", show_default="makes one", metavar="FILE")
    ] = None,
    key: Annotated[Path | None, "Its private key."] = None,
    site: Annotated[Path | None, "Also host this folder from `web task`.", "DIR"] = None,
) -> None:
    """Collect participants' uploads over TLS, until Ctrl+C."""
    from wildpoint.study.server import hosting

    hosting.serve(db, port, host=host, cert=cert, key=key, site=site, announce=say)


@for_researchers.command()
def _terms(
    db: Db = None,
    name: Annotated[str | None, "The study's name."] = None,
    contact: Annotated[str | None, "Whom participants can ask."] = None,
    consent: Annotated[Path | None, "Your consent text, as plain UTF-8."] = None,
    ends: Annotated[
        datetime | None,
        Option(formats=["%Y-%m-%d"], help="The last day of recording.", metavar="YYYY-MM-DD"),
    ] = None,
    no_end: Annotated[bool, "Remove the end date."] = False,
    task_every: Annotated[int | None, "Remind people of the task; 0 for never.", "DAYS"] = None,
) -> None:
    """Show or change what your study's participants are asked to agree to."""
    from wildpoint.study.server import hosting

    try:
        text = consent.read_text(encoding="utf-8-sig") if consent else None
    except UnicodeDecodeError:
        raise WildpointError(f"{consent}: is not plain text. Save it as UTF-8 text.") from None
    changed = hosting.set_terms(
        db,
        study=name,
        contact=contact,
        consent_text=text,
        ends=ends.date() if ends else None,
        no_end=no_end,
        task_every_days=task_every,
    )
    print_terms(changed)


def print_terms(terms: "Terms") -> None:
    width = max(min(shutil.get_terminal_size().columns, 100) - 1, 20)
    ends = terms.ends_ms and f"{datetime.fromtimestamp(terms.ends_ms / 1000):%Y-%m-%d %H:%M}"
    facts = {
        "Your code": terms.code,
        "Contact": terms.contact,
        "Recording ends": ends or "when you stop it",
        "Formal task": terms.task_every_days and f"every {counted(terms.task_every_days, 'day')}",
        "Consent version": terms.consent_version,
    }
    lines = [terms.study, "", *terms.consent_text.splitlines(), "", "What is sent:"]
    lines += [f"- {sentence}" for sentence in terms.sent]
    lines += ["", *(f"{name}: {fact}" for name, fact in facts.items() if fact)]
    for line in lines:
        indent = "  " * line.startswith("- ")
        text = "".join(filter(str.isprintable, re.sub(r"\s", " ", line)))  # a tab is unprintable
        print(textwrap.fill(text, width, subsequent_indent=indent), flush=True)


@for_researchers.command()
def _invite(
    codes: Annotated[
        list[str] | None, Argument(help="Study codes, such as P01.", metavar="[CODE]...")
    ] = None,
    drop: Annotated[
        str | None, "A shared folder or file drop, for no server.", "FOLDER_OR_URL"
    ] = None,
    url: Annotated[str | None, "Where participants reach `serve`: https://HOST:PORT."] = None,
    db: Db = None,
    participants: Annotated[Path | None, "A table with codes in its `participant` column."] = None,
    cert: Annotated[Path | None, "Pin this one: a reverse proxy's or a drop's."] = None,
    public_ca: Annotated[bool, "Pin none: the URL has a public certificate."] = False,
    out: Out = None,
) -> None:
    """Make an invitation for each code. Each is for one computer of one participant."""
    from wildpoint.study import drops
    from wildpoint.study.server import hosting

    codes = codes or []
    if participants:
        from wildpoint.io.tables.reading import read_table

        codes += read_table(participants, ["participant"]).strings("participant")
    if out and out.exists():
        raise WildpointError(f"{out}: exists, and its invitations would be lost. Use a new name.")
    made = hosting.invite(codes, url, db, drop=drop, cert=cert, public_ca=public_ca)
    whom = f"this to {codes[0]}" if len(codes) == 1 else "each invitation to its participant"
    say(f"Send {whom} alone. It is for one computer, and cannot be shown again.")
    if not (out and _saved(made, out)):
        for code, invitation in made.items():
            print(f"wildpoint join {invitation}" if len(made) == 1 else f"{code} {invitation}")
    if drop and drops.is_url(drop) and drops.webdav_address(drop)[2]:
        say("Invitations carry the password in that URL. Use one that can only add files.")
    if drop and (spare := hosting.spare_key_to_move(db)):
        say(f"Move {spare} to another safe place. Losing both keys loses all uncollected data.")


def _saved(invitations: dict[str, str], out: Path) -> bool:
    """Write invitations to a file. A failure must not end the command, or they would be lost."""
    import pandas as pd

    try:
        output(
            pd.DataFrame(invitations.items(), columns=["participant", "invitation"]), out, "invite"
        )
    except (OSError, WildpointError) as error:
        say(f"{out} cannot be written ({error}), so the invitations are printed instead.")
        return False
    return True


@for_researchers.command()
def _collect(
    drop: Annotated[
        str,
        Argument(
            help="The shared folder, its WebDAV URL, or a saved file.", metavar="FOLDER_OR_URL"
        ),
    ],
    db: Db = None,
    key: Annotated[Path | None, "The spare key, if the study's own is lost."] = None,
    cert: Annotated[Path | None, "Trust this certificate for the URL."] = None,
    remove: Annotated[bool, "Also remove the parcels that have been taken in."] = False,
) -> None:
    """Take in participants' parcels, and carry out their erasures."""
    from wildpoint.study.server import collecting

    done = collecting.collect(drop, db, key=key, cert=cert, remove=remove)
    for what, problems in ("Refused", done.refused), ("Could not remove", done.not_removed):
        for name, why in list(problems.items())[:_MOST_FILES_NAMED]:
            say(f"{what} {name}: {why}")
        if len(problems) > _MOST_FILES_NAMED:
            say(f"{what} {counted(len(problems) - _MOST_FILES_NAMED, 'more file')}.")
    for code, number, first, since, until in done.missing:
        ends = ("from", since), ("until", until)
        period = "".join(f" {word} {at:%Y-%m-%d %H:%M} UTC" for word, at in ends if at)
        say(
            f"Missing: data of {code} (invitation {number}){period}. If it does not arrive, have "
            f'them run `wildpoint upload --again {first}`, or press "Send everything again".'
        )
    say(
        f"Took in {counted(done.n_parcels, 'parcel')} with {counted(done.n_events, 'new event')}. "
        f"Waiting for a missing one: {done.n_waiting:,}. Removed: {done.n_removed:,}."
    )


@for_researchers.command()
def _invitations(db: Db = None, out: Out = None) -> None:
    """List a study's invitations, and what became of each."""
    from wildpoint.study.server import overview

    output(overview.invitations(db), out, "invitations")


@for_researchers.command()
def _revoke(
    code: Annotated[str, Argument(help="The participant's study code, such as P01.")],
    db: Db = None,
    number: Annotated[
        int | None, Option(min=1, max=2**31, help="Only this invitation.", metavar="N")
    ] = None,
) -> None:
    """End a code's invitations, used or not. What was uploaded stays."""
    from wildpoint.study.server import hosting

    say(f"Revoked {hosting.revoke(code, db, number=number):,} of the invitations of {code}.")


@for_researchers.command()
def _members(
    db: Db = None,
    quiet_days: Annotated[
        float, Option(min=0, help="Quiet after so long with no event.", metavar="DAYS")
    ] = 3.0,
    consents: Annotated[bool, "List every consent instead, with its text."] = False,
    out: Out = None,
) -> None:
    """Show who has joined, who has gone quiet, and who has done the formal task."""
    from wildpoint.study.server import overview

    if consents:
        table = overview.consents(db)
        output(table, out, "consents", [name for name in table.columns if name != "text"])
    else:
        output(overview.members(db, quiet_days=quiet_days), out, "members")


_web = for_researchers.subcommands("web", "Write the task site or the browser extension.")

_Out = Annotated[Path, "The folder to write.", "DIR"]
_Study = Annotated[Path | None, "The study whose consent it shows."]
_Tasks = Annotated[
    list[str] | None,
    Option("--task", help="Only this one; repeat to set an order.", metavar="pointing|steering"),
]


@_web.command(TaskConditions)
def _task(
    out: _Out,
    db: _Study = None,
    tasks: _Tasks = None,
    completion_code: Annotated[
        str, Option(help="Shown at the end.", show_default="the run's id", metavar="CODE")
    ] = "",
    redirect: Annotated[str, "Go here at the end.", "URL"] = "",
    **shared: Any,
) -> None:
    """Write the pointing and steering tasks as a static site."""
    from wildpoint.web.building import write_task_site

    page = write_task_site(
        out, db, tasks=tasks or (), completion_code=completion_code, redirect=redirect, **shared
    )
    say(f"Wrote {page}. Host its folder, and add ?participant=CODE or #INVITATION to each link.")


@_web.command(TaskConditions)
def _extension(out: _Out, db: _Study = None, tasks: _Tasks = None, **shared: Any) -> None:
    """Write the extension that records natural use in Chromium and Firefox."""
    from wildpoint.web.building import write_extension

    manifest = write_extension(out, db, tasks=tasks or (), **shared)
    say(f"Wrote {manifest}. Load its folder to try it, or send it to the browsers' stores.")

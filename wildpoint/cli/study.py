"""Commands that run a study."""

import re
import shutil
import textwrap
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from wildpoint.cli.options import Db, Out
from wildpoint.cli.output import output, say
from wildpoint.cli.sections import FOR_RESEARCHERS, Section
from wildpoint.errors import WildpointError
from wildpoint.phrases import counted

if TYPE_CHECKING:
    from wildpoint.study.terms import Terms

study_commands = Section(FOR_RESEARCHERS)

_MOST_FILES_NAMED = 20


@study_commands.command()
def _serve(
    db: Db = None,
    port: Annotated[int, Option(min=0, max=65535, metavar="N")] = 8443,
    host: Annotated[
        str, Option(help="Listen only here.", show_default="every address", metavar="ADDRESS")
    ] = "",
    cert: Annotated[
        Path | None,
        Option(help="Your PEM certificate.", show_default="makes one", metavar="FILE"),
    ] = None,
    key: Annotated[Path | None, Option(help="Its private key.", metavar="FILE")] = None,
    site: Annotated[
        Path | None, Option(help="Also host this folder from `web task`.", metavar="DIR")
    ] = None,
) -> None:
    """Collect participants' uploads over TLS, until Ctrl+C."""
    from wildpoint.study.server import hosting

    hosting.serve(db, port, host=host, cert=cert, key=key, site=site, announce=say)


@study_commands.command()
def _terms(
    db: Db = None,
    name: Annotated[str | None, Option(help="The study's name.")] = None,
    contact: Annotated[str | None, Option(help="Whom participants can ask.")] = None,
    consent: Annotated[
        Path | None, Option(help="Your consent text, as plain UTF-8.", metavar="FILE")
    ] = None,
    ends: Annotated[
        datetime | None,
        Option(formats=["%Y-%m-%d"], help="The last day of recording.", metavar="YYYY-MM-DD"),
    ] = None,
    no_end: Annotated[bool, Option("--no-end", help="Remove the end date.")] = False,
    task_every: Annotated[
        int | None, Option(help="Remind people of the task; 0 for never.", metavar="DAYS")
    ] = None,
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


@study_commands.command()
def _invite(
    codes: Annotated[
        list[str] | None, Argument(help="Study codes, such as P01.", metavar="[CODE]...")
    ] = None,
    drop: Annotated[
        str | None,
        Option(help="A shared folder or file drop, for no server.", metavar="FOLDER_OR_URL"),
    ] = None,
    url: Annotated[
        str | None, Option(help="Where participants reach `serve`: https://HOST:PORT.")
    ] = None,
    db: Db = None,
    participants: Annotated[
        Path | None,
        Option(help="A table with codes in its `participant` column.", metavar="FILE"),
    ] = None,
    cert: Annotated[
        Path | None,
        Option(help="Pin this one: a reverse proxy's or a drop's.", metavar="FILE"),
    ] = None,
    public_ca: Annotated[
        bool, Option("--public-ca", help="Pin none: the URL has a public certificate.")
    ] = False,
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
    say(f"Send {whom} alone. It works once, and cannot be shown again.")
    try:
        if out:
            import pandas as pd

            output(pd.DataFrame(made.items(), columns=["participant", "invitation"]), out, "invite")
    except (
        OSError,
        WildpointError,
    ) as error:  # the invitations exist by now, and nothing else holds them
        say(f"{out} cannot be written ({error}), so the invitations are printed instead.")
        out = None
    if not out:
        for code, invitation in made.items():
            print(f"wildpoint join {invitation}" if len(made) == 1 else f"{code} {invitation}")
    if drop and drops.is_url(drop) and drops.webdav_address(drop)[2]:
        say("Invitations carry the password in that URL. Use one that can only add files.")
    if drop and (spare := hosting.spare_key_to_move(db)):
        say(f"Move {spare} to another safe place. Losing both keys loses all uncollected data.")


@study_commands.command()
def _collect(
    drop: Annotated[
        str,
        Argument(
            help="The shared folder, its WebDAV URL, or a saved file.", metavar="FOLDER_OR_URL"
        ),
    ],
    db: Db = None,
    key: Annotated[
        Path | None, Option(help="The spare key, if the study's own is lost.", metavar="FILE")
    ] = None,
    cert: Annotated[
        Path | None, Option(help="Trust this certificate for the URL.", metavar="FILE")
    ] = None,
    remove: Annotated[
        bool, Option("--remove", help="Also remove the parcels that have been taken in.")
    ] = False,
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


@study_commands.command()
def _invitations(db: Db = None, out: Out = None) -> None:
    """List a study's invitations, and what became of each."""
    from wildpoint.study.server import overview

    output(overview.invitations(db), out, "invitations")


@study_commands.command()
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


@study_commands.command()
def _members(
    db: Db = None,
    quiet_days: Annotated[
        float, Option(min=0, help="Quiet after so long with no event.", metavar="DAYS")
    ] = 3.0,
    consents: Annotated[
        bool, Option("--consents", help="List every consent instead, with its text.")
    ] = False,
    out: Out = None,
) -> None:
    """Show who has joined, who has gone quiet, and who has done the formal task."""
    from wildpoint.study.server import overview

    if consents:
        table = overview.consents(db)
        output(table, out, "consents", [name for name in table.columns if name != "text"])
    else:
        output(overview.members(db, quiet_days=quiet_days), out, "members")

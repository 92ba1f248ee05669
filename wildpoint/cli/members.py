"""Commands for taking part in a study."""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from wildpoint.cli.options import Db
from wildpoint.cli.output import say
from wildpoint.cli.sections import for_participants
from wildpoint.cli.study import print_terms
from wildpoint.phrases import counted

_Folder = Annotated[Path | None, "Where the study's shared folder is on this computer.", "PATH"]


@for_participants.command()
def _join(
    invitation: Annotated[
        list[str], Argument(help="The long word that you were sent, or a file with it.")
    ],
    db: Db = None,
    yes: Annotated[bool, "Agree without being asked."] = False,
    include_past: Annotated[bool, "Also send what is already recorded."] = False,
    participant: Annotated[str | None, "Who joins, if the file holds several people.", "ID"] = None,
    folder: _Folder = None,
) -> None:
    """Read a study's consent text, and join it if you agree."""
    from wildpoint.agent import health, membership

    pasted = "".join(invitation)
    if os.path.isfile(pasted):  # noqa: PTH113, as Path would raise for so long a name
        with Path(pasted).open("rb") as file:
            pasted = file.read(1 << 20).decode("ascii", "ignore")
    membership.who_joins(db, participant)  # any refusal comes before the reading
    offered = membership.study_terms(pasted)
    print_terms(offered)
    before = membership.membership(db)
    if include_past or (before and before.include_past):
        print("Everything of yours in this database is sent, however old, imported logs too.")
    else:
        print(f"Only what is recorded from {'your first consent' if before else 'now'} on is sent.")
    if not yes:
        typer.confirm("Do you agree to take part?", abort=True)
    joined = membership.join(
        pasted,
        db,
        consent_version=offered.consent_version,
        include_past=include_past,
        participant=participant,
        folder=folder,
    )
    say(f"You have joined {joined.terms.study} as {joined.terms.code}. {joined.problem}".strip())
    if health.status(db).pid is None:
        say("Nothing is recording yet. Run `wildpoint start`, and `wildpoint autostart on`.")


@for_participants.command()
def _upload(
    db: Db = None,
    folder: _Folder = None,
    save: Annotated[Path | None, "Write one .parcels file, for e-mail or a stick."] = None,
    again: Annotated[
        int | None, Option(min=1, help="Send again from this parcel on; 1 for all.", metavar="N")
    ] = None,
) -> None:
    """Send the study what it lacks, now. A running agent does so by itself."""
    from wildpoint.agent import membership

    sent = membership.upload(db, folder=folder, save=save, again=again)
    joined = membership.membership(db)
    if save:
        saved = f"Saved {counted(sent.n_events, 'event')} to {save}. Give it to the researcher."
        say(f"{saved} {sent.held_back}".strip())
    elif joined:
        say(
            f"Sent {counted(sent.n_events, 'event')} and {counted(sent.n_notes, 'note')} of "
            f"{joined.participant} to {joined.terms.study}. {joined.problem}".strip()
        )
    if waiting := membership.waiting(db):
        say(waiting)
    elif not (joined or save):
        in_parcels = membership.sends_parcels(db)
        say(
            "The study learns of it when the researcher next collects."
            if in_parcels
            else "The study's server has been told."
        )


@for_participants.command()
def _leave(
    db: Db = None,
    delete: Annotated[bool, "Have the study delete all of your data."] = False,
    yes: Annotated[bool, "Do not ask before deleting."] = False,
) -> None:
    """Stop uploading to the study. The recording on this computer stays."""
    from wildpoint.agent import health, membership

    if delete and not yes:
        typer.confirm("Have the study delete your data, from all your computers?", abort=True)
    membership.leave(db, delete=delete)
    if delete and membership.sends_parcels(db):
        say(
            "You have left the study, and your request has been sent. The study keeps your data "
            "until the researcher next collects, and sends no confirmation."
        )
    elif delete:
        say("You have left the study, and its server has deleted your data.")
    else:
        say("You have left the study. It keeps what was sent, unless you run `leave --delete`.")
    if waiting := membership.waiting(db):
        say(waiting)
    if health.status(db).state == "recording":
        say("The agent still records, for you alone. `wildpoint stop` ends that.")

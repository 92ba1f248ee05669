"""Commands that write the task site and the browser extension."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from wildpoint.cli.options import TaskConditions
from wildpoint.cli.output import say
from wildpoint.cli.sections import FOR_RESEARCHERS, Section

web_commands = Section(FOR_RESEARCHERS)
_web = web_commands.subcommands("web", "Write the task site or the browser extension.")

_Out = Annotated[Path, Option(help="The folder to write.", metavar="DIR")]
_Study = Annotated[Path | None, Option(help="The study whose consent it shows.", metavar="FILE")]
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
    redirect: Annotated[str, Option(help="Go here at the end.", metavar="URL")] = "",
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

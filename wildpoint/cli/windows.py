"""Commands that open a window."""

from typing import Annotated, Any

from typer import Option

from wildpoint.cli.options import Db, Recorded, TaskConditions
from wildpoint.cli.output import say
from wildpoint.cli.sections import for_recorders

_tasks = for_recorders.subcommands("task", "The formal tasks, on the full screen.")


class _Run:
    db: Db = None
    participant: Recorded = None
    device: Annotated[str, "The run's device, such as trackball.", "NAME"] = ""
    condition: Annotated[str, "Such as before-dose.", "NAME"] = ""
    seed: Annotated[int | None, Option(help="Orders the conditions.", show_default="random")] = None
    restart: Annotated[bool, "Do not resume an unfinished run."] = False


@_tasks.command(_Run, TaskConditions)
def _pointing(**shared: Any) -> None:
    """Click rings of targets (ISO 9241-9). An unfinished run goes on where it was left."""
    _run("pointing", **shared)


@_tasks.command(_Run, TaskConditions)
def _steering(
    order: Annotated[
        int | None,
        Option(help="Of the tunnels, 1 to 6.", show_default="by the participant's number"),
    ] = None,
    calibrate: Annotated[bool, "First measure the screen with a bank card."] = False,
    screen_width_mm: Annotated[float | None, "The picture's width, by a ruler.", "MM"] = None,
    **shared: Any,
) -> None:
    """Steer through straight, narrowing and circular tunnels."""
    _run("steering", order=order, calibrate=calibrate, screen_width_mm=screen_width_mm, **shared)


def _run(task: str, **options: Any) -> None:
    from wildpoint.desktop.tasks.launch import run_task

    who, n_done, n_skipped, total = run_task(task, **options)
    skipped = f", {n_skipped} of them skipped" if n_skipped else ""
    again = "Without --restart, the" if options["restart"] else "The"
    rest = f" {again} same command goes on from here." if n_done < total else ""
    say(f"{who} has done {n_done} of {total} conditions{skipped}.{rest}")


@for_recorders.command()
def _app(
    db: Db = None,
    tray: Annotated[bool, "Begin with only the tray icon."] = False,
) -> None:
    """Open the participant's window: agree, record, pause, do a task, delete, leave."""
    from wildpoint.desktop.app.launch import run_app

    run_app(db, tray=tray)

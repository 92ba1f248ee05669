"""The sections of --help, and how a function becomes a command in one."""

import inspect
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any

import typer

FOR_RECORDERS = "For anyone who records"
FOR_RESEARCHERS = "For those who run a study"
FOR_ANALYSTS = "For analysts: from events to results"
FOR_MODELLERS = "For analysts: formal tasks and models"

_Command = Callable[..., None]


class Section:
    """Commands that --help lists under one title."""

    def __init__(self, title: str | None = None) -> None:
        self.title, self.typer = title, typer.Typer()

    def command(self, *groups: type) -> Callable[[_Command], None]:
        """Make a command of a function: `_browser_targets` becomes `browser-targets`.

        It also takes the options of each of the `groups`, which reach it as keywords.
        """

        def add(function: _Command) -> None:
            @wraps(function)
            def run(**given: Any) -> None:
                if "jobs" not in given:
                    return function(**given)
                with _using_workers(given.pop("jobs"), given.pop("cluster", None)):
                    return function(**given)

            own = inspect.signature(function).parameters.values()
            options = [one for one in own if one.kind is not one.VAR_KEYWORD]
            options += [one for group in groups for one in _parameters(group)]
            run.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
            name = function.__name__.removeprefix("_").replace("_", "-")
            self.typer.command(name, rich_help_panel=self.title)(run)

        return add

    def subcommands(self, name: str, summary: str) -> "Section":
        """Add a command such as `task`, and return the section for its subcommands."""
        inner = Section()
        self.typer.add_typer(
            inner.typer, name=name, help=summary, no_args_is_help=True, rich_help_panel=self.title
        )
        return inner


def _parameters(group: type) -> Iterator[inspect.Parameter]:
    for name, annotation in inspect.get_annotations(group).items():
        yield inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=getattr(group, name),
            annotation=annotation,
        )


@contextmanager
def _using_workers(jobs: int | None, cluster: str | None) -> Iterator[None]:
    with ExitStack() as stack:
        # Python's own way of dying from SIGTERM would leave the worker processes behind.
        usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        stack.callback(signal.signal, signal.SIGTERM, usual)
        if (jobs, cluster) != (None, None):
            from wildpoint.analysis.extract.cores import workers

            stack.enter_context(workers(jobs, cluster))
        yield

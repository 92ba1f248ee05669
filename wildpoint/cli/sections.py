"""The sections of --help, and how a function becomes a command in one.

Options are declared as in Typer, with a short form for the usual case: `Annotated[int, "Help."]`,
or `Annotated[int, "Help.", "METAVAR"]`. Such a `bool` is a switch, and such a `Path` is a FILE.
"""

import inspect
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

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
            run.__signature__ = inspect.Signature([*map(_spelt_out, options)])  # type: ignore[attr-defined]
            self.typer.command(_dashed(function.__name__), rich_help_panel=self.title)(run)

        return add

    def subcommands(self, name: str, summary: str) -> "Section":
        """Add a command such as `task`, and return the section for its subcommands."""
        inner = Section()
        self.typer.add_typer(
            inner.typer, name=name, help=summary, no_args_is_help=True, rich_help_panel=self.title
        )
        return inner


for_recorders = Section("For anyone who records")
for_participants = Section("For participants in a study")
for_researchers = Section("For those who run a study")
for_files = Section("For analysts: files")
for_results = Section("For analysts: from events to results")
for_models = Section("For analysts: formal tasks and models")
SECTIONS = (for_recorders, for_participants, for_researchers, for_files, for_results, for_models)


def _dashed(name: str) -> str:
    return name.removeprefix("_").replace("_", "-")


def _parameters(group: type) -> Iterator[Parameter]:
    for name, declared in inspect.get_annotations(group).items():
        default = getattr(group, name)
        yield Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=declared)


def _spelt_out(option: Parameter) -> Parameter:
    """Turn the short form of an option into Typer's."""
    match get_args(option.annotation):
        case [kind, str(text), *named]:
            flags = [f"--{_dashed(option.name)}"] if kind is bool else []
            metavar = named[0] if named else "FILE" if kind in (Path, Path | None) else None
            declared = typer.Option(*flags, help=text, metavar=metavar)
            return option.replace(annotation=Annotated[kind, declared])
    return option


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

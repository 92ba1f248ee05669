"""Commands that plan a study, watch it and answer its questions."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from wildpoint.cli import options
from wildpoint.cli.options import STUDYING, Out, Since, pairs
from wildpoint.cli.output import output, say
from wildpoint.cli.sections import for_results
from wildpoint.phrases import first_few

if TYPE_CHECKING:
    import pandas as pd


_PEOPLE_NAMED = 10


@for_results.command(*STUDYING)
def _adherence(
    out: Out = None,
    per_person: Annotated[bool, "A row for each person, not for each day."] = False,
    **shared: Any,
) -> None:
    """How much each person recorded on each day, and whether the day is valid."""
    from wildpoint.analysis.inference.calls import adherence

    table = adherence(per_person=per_person, **shared)
    output(table, out, "adherence_per_person" if per_person else "adherence")
    _say_basis(table)


@for_results.command(*STUDYING)
def _reliability(
    out: Out = None,
    measure: Annotated[
        list[str] | None,
        Option(help="A column of `measure`; repeatable.", show_default="all", metavar="NAME"),
    ] = None,
    days: Annotated[
        list[int] | None,
        Option(help="Days to average; repeatable.", show_default="1 2 3 5 7 14", min=1),
    ] = None,
    change: Annotated[str | None, "A change worth finding, to plan for.", "10%"] = None,
    **shared: Any,
) -> None:
    """How well each measure repeats between days, and how large a study must be."""
    from wildpoint.analysis.inference.calls import reliability
    from wildpoint.analysis.inference.reliability import DAYS

    table = reliability(measure=measure, days=days or DAYS, change=change, **shared)
    output(table, out, "reliability")
    _say_basis(table)
    if change is not None:
        say(
            "days_needed is the valid days on each side that show the change in one person. For "
            "80% power at p < 0.05, n_paired people are measured twice, n_per_arm are in each arm "
            "of a trial that compares changes, and n_per_group in each of two groups measured once."
        )


class _Question:
    groups: Annotated[str | None, "A participants' column, such as group.", "COLUMN"] = None
    paired: Annotated[
        str | None, "Conditions of one person, such as medication or visit.", "LABEL"
    ] = None
    since: Since = None
    score: Annotated[str | None, "A number from the visits or participants.", "NAME"] = None
    slope: Annotated[bool, "The change per month."] = False
    measure: Annotated[
        list[str] | None,
        Option(
            help="A column of `measure`, or profile for the symptoms too; repeatable.",
            show_default="standard time",
            metavar="NAME",
        ),
    ] = None
    adjust: Annotated[
        list[str] | None, "A participants' column, such as age; repeatable.", "COLUMN"
    ] = None
    reference: Annotated[str | None, "What the others are compared with.", "VALUE"] = None


@for_results.command(_Question, options.DiarySpans, *STUDYING)
def _compare(out: Out = None, **shared: Any) -> None:
    """Effects of groups, conditions, scores and time, with the person as the unit."""
    from wildpoint.analysis.inference.calls import compare

    table = compare(**shared)
    shown = ["measure", "contrast", "n_people", "effect", "effect_low", "effect_high", "unit"]
    notes = [name for name in ("adjusted_for", "reason") if table[name].any()]
    output(table, out, "comparisons", [*shown, "standardised", "p", "p_holm", *notes])
    if (table["unit"] == "relative").any():
        say("A relative effect of 0.1 means 10% higher.")
    _say_basis(table)


@for_results.command(options.WhichDates, options.WhichModel, options.WhichDaysAreValid)
def _plan(
    out: Annotated[Path, "The plan to write (JSON)."],
    exclude: Annotated[list[str] | None, "Such as P07=withdrew; repeatable.", "ID=WHY"] = None,
    **shared: Any,
) -> None:
    """Freeze the model, versions, dates, valid-day rule and exclusions, to preregister them."""
    from wildpoint.analysis.inference.calls import write_plan

    digest = write_plan(out, exclude=pairs(exclude, "--exclude", "P07=withdrew"), **shared)
    say(f"Wrote {out}. Results made with --plan name its digest, {digest}.")


def _say_basis(table: "pd.DataFrame") -> None:
    say(table.attrs["rule"])
    by_cause = defaultdict(list)
    for who, why in table.attrs["left_out"].items():
        by_cause[why].append(who)
    for why, people in by_cause.items():
        say(f"Not usable ({why}): {first_few(people, _PEOPLE_NAMED)}.")

"""Commands that score the formal tasks, and that train and test the classifier on them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from wildpoint.cli.options import APPROACH_NAMES, JUDGING, READING, OnCluster, OnCores, Out
from wildpoint.cli.output import output, say
from wildpoint.cli.sections import for_models
from wildpoint.phrases import counted

if TYPE_CHECKING:
    import pandas as pd


ERRORS_SHOWN = ["standard_mt_error", "mt_per_id_error", "fitts_prediction_error", "recall"]


class _Training:
    select_features: Annotated[bool, "Choose the inputs by the paper's search."] = False
    restarts: Annotated[int, "Random starts of the feature search."] = 3
    c_estimator: Annotated[str, "Elkan and Noto's e1, e2 or e3."] = "e1"
    seed: Annotated[int, "For the random starts and subsamples."] = 0


@for_models.command(*READING)
def _throughput(
    out: Out = None,
    compare: Annotated[str | None, "Paired differences instead.", "device|condition"] = None,
    **shared: Any,
) -> None:
    """ISO 9241-9's effective measures and throughput, one row per pointing sequence."""
    from wildpoint.analysis.tasks.throughput import throughput

    name = "throughput_comparison" if compare else "throughput"
    _output_scores(throughput(compare=compare, **shared), out, name)


@for_models.command(*READING)
def _trials(
    out: Out = None,
    task: Annotated[str, "Whose trials.", "steering|pointing"] = "steering",
    everything: Annotated[
        bool, Option("--all", help="Also practice, skips and other unscored trials.")
    ] = False,
    **shared: Any,
) -> None:
    """A formal task's trials, as the table that `fit` reads."""
    from wildpoint.analysis.tasks.trials import trials

    table = trials(task=task, everything=everything, **shared)
    _output_scores(table, out, "trials")
    if table.empty:
        say(f"There are no {task} trials. `wildpoint task {task}` records some.")


def _output_scores(table: "pd.DataFrame", out: Path | None, name: str) -> None:
    hidden = "session", "run", "start_ms", "end_ms", "px_per_mm"
    output(table, out, name, [column for column in table.columns if column not in hidden])
    if counts := [f"{what}: {n:,}" for what, n in table.attrs.get("left_out", {}).items() if n]:
        say(f"Left out: {'; '.join(counts)}.")


@for_models.command(*JUDGING)
def _screen(
    out: Out = None,
    threshold: Annotated[float, "Flag a share surely above this."] = 0.25,
    **shared: Any,
) -> None:
    """How distracted each participant of a formal task seems."""
    from wildpoint.analysis.training.screening import screen

    output(screen(threshold=threshold, **shared), out, "screen")


@for_models.command(_Training, *READING, OnCores)
def _train(
    out: Annotated[Path, "The model file to write (JSON)."],
    approach: Annotated[str, f"{APPROACH_NAMES}."] = "relative",
    **shared: Any,
) -> None:
    """Learn to tell deliberate movements from a study's task and natural movements."""
    from wildpoint.analysis.training.models import train

    table = train(out, approach=approach, **shared)
    output(table[["approach", "input", "coefficient", "c", "n_task", "n_natural"]])
    say(f"Wrote {out}")


@for_models.command(_Training, *READING, OnCores, OnCluster)
def _evaluate(
    out: Out = None,
    approach: Annotated[
        list[str] | None, Option(help=f"{APPROACH_NAMES}; repeatable.", show_default="all")
    ] = None,
    per_person: Annotated[bool, "A row for each."] = False,
    **shared: Any,
) -> None:
    """Compare filtered natural movements with the formal task, leaving one participant out."""
    from wildpoint.analysis.training.evaluation import evaluate

    table = evaluate(approaches=approach, per_person=per_person, **shared)
    shown = [*ERRORS_SHOWN, "deliberate_fraction"]
    if per_person:
        output(table, out, "evaluation_per_person", ["approach", "participant", "device", *shown])
        return
    output(table, out, "evaluation", ["approach", *shown])
    for name, n in table.query("n_unmeasured > 0")[["approach", "n_unmeasured"]].to_numpy():
        people = counted(n, "person", "people")
        say(f"Approach {name} kept too little of {people} to measure. Its errors omit them.")

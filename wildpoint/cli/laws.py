"""Commands that fit and use models of movement time."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wildpoint.cli.options import JUDGING, Out, pairs, table_file
from wildpoint.cli.output import output, say
from wildpoint.cli.sections import for_models
from wildpoint.errors import WildpointError

if TYPE_CHECKING:
    import pandas as pd

_Label = Annotated[str | None, "Only the groups with this label.", "NAME"]
_FORMATS = {"r2": ".3f", "rmse": ".3g", "rmse_sd": ".3g", "aic": ".1f", "waic": ".1f"}


class _Fitting:
    law: Annotated[str, "Sets the ID.", "steering|fitts"] = "steering"
    time_unit: Annotated[str, "Of the table.", "s|ms|us|ns"] = "ms"
    keep_outliers: Annotated[bool, "Keep trials beyond 5 SD of their condition."] = False
    per_participant: Annotated[bool, "Fit each participant, not all pooled."] = False
    seed: Annotated[int, "The same seed gives the same draws."] = 0
    save: Annotated[Path | None, "Keep the draws for `predict`.", "FILE.json"] = None


@for_models.command(_Fitting, *JUDGING)
def _fit(
    trials: Annotated[
        Path | None,
        Argument(help="A table with amplitude, width and mt_ms.", show_default="the database"),
    ] = None,
    column: Annotated[
        list[str] | None, "Such as mt_ms=Time, or width=2 by position.", "OURS=THEIRS"
    ] = None,
    plots: Annotated[Path | None, "Draw the checks into this folder.", "DIR"] = None,
    out: Out = None,
    variances_out: Annotated[
        Path | None, table_file("Write the variance models' table here.")
    ] = None,
    **shared: Any,
) -> None:
    """Fit and rank models of the variance and distribution of movement time.

    Example: wildpoint fit trials.csv --save fit.json --plots checks
    """
    from wildpoint.analysis.fitting import fit_groups
    from wildpoint.laws.fits import group_name

    if trials and any(path and path.resolve() == trials.resolve() for path in (out, variances_out)):
        raise WildpointError(f"{trials}: the results would replace the trials. Name another file.")
    fits = fit_groups(trials, columns=pairs(column, "--column", "mt_ms=Time"), **shared)
    if fits.selection:
        say(fits.selection)
    for group in fits.groups:
        say(f"Results for {group_name(group.labels)}")
        if out is None:
            say("Variance models, with 95% intervals, in seconds:")
            keys = [*group.labels, "variance_model", "formula"]
            output(_by_model(group.variance_table(), keys))
            say("Distribution models, with 95% credible intervals, in seconds:")
            keys = [*group.labels, "rank", "distribution", "variance_model"]
            output(_by_model(group.distribution_table(), keys))
        for note in group.notes():
            say(f"  {note}")
    if out is not None:
        output(fits.table("distributions"), out, "fits")
    if variances_out is not None:
        output(fits.table("variances"), variances_out, "variances")
    if save := shared["save"]:
        say(f"Saved the draws to {save}")
    if plots is not None:
        from wildpoint.plots.checks import save_checks

        say(f"Drew {len(save_checks(fits.groups, plots))} figures in {plots}")


class _Predicting:
    end_width: Annotated[float | None, "At the end of a narrowing or widening tunnel."] = None
    distribution: Annotated[
        str | None, Option(help="Such as gamma.", show_default="the best", metavar="NAME")
    ] = None
    variance_model: Annotated[int | None, Option(help="1 to 6.", show_default="the best")] = None
    participant: _Label = None
    device: _Label = None
    context: _Label = None
    tunnel: _Label = None


@for_models.command(_Predicting)
def _predict(
    saved: Annotated[Path, Argument(help="Written by `fit --save`.", metavar="FILE.json")],
    amplitude: Annotated[float, "The path's length, or the target's distance."],
    width: Annotated[float, "In the same unit as the amplitude."],
    quantile: Annotated[
        list[float] | None,
        Option(help="Between 0 and 1; may be repeated.", show_default="0.05, 0.5, 0.95"),
    ] = None,
    within_ms: Annotated[
        list[float] | None, "Give the chance of finishing within this time; may be repeated."
    ] = None,
    out: Out = None,
    **shared: Any,
) -> None:
    """Predict movement time for a new amplitude and width, with 95% credible intervals.

    Example: wildpoint predict fit.json --amplitude 300 --width 20 --within-ms 5000
    """
    from wildpoint.analysis.fitting import QUANTILES, predict

    quantiles, times_ms = quantile or QUANTILES, within_ms or ()
    table = predict(saved, amplitude, width, quantiles=quantiles, within_ms=times_ms, **shared)
    output(table, out, "predictions")


def _by_model(table: "pd.DataFrame", keys: list[str]) -> "pd.DataFrame":
    """A row per model and a column per parameter, like the paper's tables."""
    import pandas as pd

    centre = "mean" if "mean" in table else "estimate"
    rows = []
    for _, model in table.groupby(keys, sort=False, dropna=False):
        first = model.iloc[0]
        row = {key: first[key] for key in keys}
        if "converged" in model:
            row["rank"] = str(first["rank"]) if first["converged"] else "not converged"
        row |= {k: f"{first[k]:{to}}" for k, to in _FORMATS.items() if pd.notna(first.get(k))}
        if "rhat" in model:
            row |= {"rhat": f"{model['rhat'].max():.3f}", "ess": int(model["ess"].min())}
        for cells in model.dropna(subset=centre).to_dict("records"):
            interval = f"[{cells['low']:.3g}, {cells['high']:.3g}]"
            row[cells["parameter"]] = f"{cells[centre]:.3g} {interval}"
        rows.append(row)
    wide = pd.DataFrame(rows)
    return wide[[name for name in (*keys, *_FORMATS, "rhat", "ess", *"abcdek") if name in wide]]

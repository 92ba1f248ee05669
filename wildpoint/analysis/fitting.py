"""The `fit` and `predict` calls: models of movement time after Wang et al. 2021."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar, Unpack

import numpy as np
import pandas as pd

from wildpoint.analysis.extract.cores import spread
from wildpoint.errors import FitWarning, WildpointError, check_choices
from wildpoint.io.scope import Data, Day, Participants, Scope
from wildpoint.laws.conditions import prepare
from wildpoint.laws.distributions import FAMILIES
from wildpoint.laws.fits import Fit, fit_samples, group_name
from wildpoint.laws.models import MODELS, TimeModel
from wildpoint.laws.prediction import predict_at
from wildpoint.laws.saved import SavedGroup, check_fit_name, load_fits, save_fits
from wildpoint.laws.trials import GROUP_LABELS, LAWS, index_of_difficulty, read_trials
from wildpoint.recordings.store.location import store_path

_TABLES = {
    "distributions": Fit.distribution_table,
    "variances": Fit.variance_table,
    "conditions": Fit.condition_table,
}
QUANTILES = (0.05, 0.5, 0.95)

_Labels = dict[str, str]  # what sets a group apart from others
_Group = TypeVar("_Group")
_Result = TypeVar("_Result")


class FitOptions(TypedDict, total=False):
    """The keywords of `fit_groups`, which `fit` passes on."""

    law: str
    keep_outliers: bool
    per_participant: bool
    seed: int
    save: str | Path | None
    columns: Mapping[str, str | int] | None
    time_unit: str
    db: Data
    approach: str | int | None
    model: str | Path | None
    participant: Participants
    start: Day
    end: Day
    timezone: str


@dataclass(frozen=True)
class Fits:
    groups: list[Fit]
    selection: str  # which recorded movements became trials; empty if trials were given

    def table(self, name: str = "distributions") -> pd.DataFrame:
        """The `distributions`, `variances` or `conditions` of every group."""
        check_choices("table", [name], _TABLES)
        return pd.concat([_TABLES[name](group) for group in self.groups], ignore_index=True)


def fit(
    trials: str | Path | pd.DataFrame | None = None,
    *,
    table: Literal["distributions", "variances", "conditions"] = "distributions",
    **options: Unpack[FitOptions],
) -> pd.DataFrame:
    """Fit the variance models and the 31 distribution models of movement time.

    Each device, context and tunnel is fitted on its own. A `FitWarning` names any group or model
    that has no reliable result.

    Parameters
    ----------
    trials
        A file or DataFrame with the columns amplitude, width and mt_ms, or A, W and MT. Without it,
        the steering task's trials in `db` are used or, with `law="fitts"`, its task and deliberate
        natural movements.
    law
        "steering", the default, or "fitts". It sets the index of difficulty.
    keep_outliers
        Keep trials beyond 5 SD of their condition.
    per_participant
        Fit each participant, not all pooled.
    seed, save
        The same seed gives the same draws. `save` keeps them in a JSON file for `predict`.
    columns, time_unit
        The table's own column names or positions, and its unit of time.
    db, approach, model, participant, start, end, timezone
        Without `trials`: what to read and how to judge it, as in `movements`.
    table
        Which result to return. `fit_groups` returns them all.

    Returns
    -------
    A row per group, model and parameter or, for "conditions", per group and condition.

    Examples
    --------
    >>> wildpoint.fit("trials.csv", save="fit.json").query("rank == 1")
    """
    check_choices("table", [table], _TABLES)
    return fit_groups(trials, **options).table(table)


def fit_groups(
    trials: str | Path | pd.DataFrame | None = None,
    *,
    law: str = "steering",
    keep_outliers: bool = False,
    per_participant: bool = False,
    seed: int = 0,
    save: str | Path | None = None,
    db: Data = None,
    approach: str | int | None = None,
    model: str | Path | None = None,
    columns: Mapping[str, str | int] | None = None,
    time_unit: str = "ms",
    participant: Participants = None,
    start: Day = None,
    end: Day = None,
    timezone: str = "UTC",
) -> Fits:
    """As `fit`, but returns everything: all tables, the draws, and what the figures need."""
    check_choices("law", [law], LAWS)
    if seed < 0:
        raise WildpointError(f"The seed is {seed}. Use a whole number from 0 up.")
    if save is not None:
        check_fit_name(Path(save))
    reading: dict[str, Any] = {"participant": participant, "start": start, "end": end}
    if trials is None:
        if columns or time_unit != "ms":
            raise WildpointError("--column and --time-unit describe a file of TRIALS. Name one.")
        source = str(db) if isinstance(db, str | Path) else "The database"
        if law == "fitts":
            # Slow to import, and files do without them.
            from wildpoint.analysis.judging import Analysis
            from wildpoint.analysis.tasks.recorded_trials import recorded_trials

            analysis = Analysis(db, approach=approach, model=model, timezone=timezone, **reading)
            trials, selection = recorded_trials(source, analysis, per_participant)
        elif (approach, model) == (None, None):
            trials, selection = _steering_trials(Scope(db, timezone=timezone, **reading))
        else:
            raise WildpointError("--approach and --model need --law fitts. Leave them out.")
    elif any(given is not None for given in (db, approach, model, *reading.values())):
        raise WildpointError(
            "--db, --approach, --model, --participant, --from and --to do not apply to TRIALS. "
            "Leave them out."
        )
    else:
        source, selection = "trials" if isinstance(trials, pd.DataFrame) else str(trials), ""
    groups = _groups(read_trials(trials, law, columns, time_unit), per_participant)
    samples = _each(source, groups, partial(prepare, keep_outliers=keep_outliers))
    fits = fit_samples(law, samples, seed, partial(spread, long=len(samples) > 1))
    for fitted in fits:
        for warning in fitted.warnings():
            _warn(fitted.labels, warning)
    if save is not None:
        save_fits(fits, Path(save))
    return Fits(fits, selection)


def predict(
    saved: str | Path,
    amplitude: float,
    width: float,
    *,
    end_width: float | None = None,
    quantiles: Sequence[float] = QUANTILES,
    within_ms: Sequence[float] = (),
    distribution: str | None = None,
    variance_model: int | None = None,
    **labels: str | None,
) -> pd.DataFrame:
    """Predict movement time for a new amplitude and width.

    Parameters
    ----------
    saved
        A file from `fit(save=...)`.
    amplitude, width, end_width
        In the unit of the fitted trials. `end_width` is for a tunnel whose width changes.
    quantiles, within_ms
        The quantiles to give, and times for which to give the chance of finishing.
    distribution, variance_model
        Limit the models. Each group answers with its best one.
    labels
        `participant`, `device`, `context` and `tunnel` choose among the groups.

    Returns
    -------
    A row per group and quantity, with its posterior `mean` and 95% interval.

    Examples
    --------
    >>> wildpoint.predict("fit.json", 300, 20, within_ms=[5000])
    """
    end_width = width if end_width is None else end_width
    if not all(1e-9 <= value <= 1e9 for value in (amplitude, width, end_width, *within_ms)):
        raise WildpointError("Sizes and times must be above zero and finite. Correct them.")
    if not all(0 < p < 1 for p in quantiles):
        raise WildpointError("A quantile lies between 0 and 1. Write 0.95 for the 95th percentile.")
    wanted = [
        model
        for model in MODELS
        if distribution in (None, model.distribution)
        and variance_model in (None, model.variance_model)
    ]
    if not wanted:
        raise WildpointError(
            f"There is no such model. Choose from {', '.join(FAMILIES)} and variance models "
            "1 to 6; exgaussian has only 4."
        )
    geometry = np.array([[amplitude], [width], [end_width]], float)

    def answer(group: SavedGroup) -> pd.DataFrame:
        model = _best(group, wanted, tapered=end_width != width)
        at_id = index_of_difficulty(group.law, *geometry).item()
        rows = predict_at(group, model, at_id, quantiles, within_ms)
        low, high = group.id_range
        rows["extrapolated"] = extrapolated = not low * (1 - 1e-9) <= at_id <= high * (1 + 1e-9)
        if extrapolated:
            _warn(
                group.labels, f"ID {at_id:.3g} is outside the fitted IDs, {low:.3g} to {high:.3g}."
            )
        if (rows["mean"] < 0).any():
            _warn(group.labels, f"{model} gives negative times here. Choose another model.")
        return pd.DataFrame(group.labels | asdict(model) | {"id": at_id} | dict(rows))

    groups = [(group.labels, group) for group in _chosen(Path(saved), labels)]
    return pd.concat([rows for _, rows in _each(str(saved), groups, answer)], ignore_index=True)


def _each(
    source: str, groups: Iterable[tuple[_Labels, _Group]], work: Callable[[_Group], _Result]
) -> list[tuple[_Labels, _Result]]:
    """Do the `work` for each group. Warn of those that it refuses, or raise if that is all."""
    results, refusals = [], []
    for labels, group in groups:
        try:
            results.append((labels, work(group)))
        except WildpointError as error:
            refusals.append(_about(labels, error))
    if not results:
        others = f" No other of the {len(refusals)} groups will do." if len(refusals) > 1 else ""
        raise WildpointError(f"{source}: {refusals[0]}{others}")
    for refusal in refusals:
        _warn({}, f"Skipped {refusal}")
    return results


def _steering_trials(scope: Scope) -> tuple[pd.DataFrame, str]:
    """The steering task's trials, and a sentence if they pool several labelled conditions."""
    from wildpoint.analysis.tasks.trials import trials_in  # slow to load, and files do without it

    db = store_path(scope.db)
    if not db.is_file() or (found := trials_in(scope)).empty:
        raise WildpointError(f"{db}: no steering trials. Name a TRIALS file, or use --law fitts.")
    pooled = "Runs with different --condition labels are pooled. To part them, split `trials`."
    return found, pooled if found["condition"].nunique() > 1 else ""


def _groups(trials: pd.DataFrame, per_participant: bool) -> Iterator[tuple[_Labels, pd.DataFrame]]:
    keys = [key for key in GROUP_LABELS if trials[key].ne("").any()]
    if "participant" in keys and not per_participant:
        keys.remove("participant")
    elif per_participant and "participant" not in keys:
        raise WildpointError("The trials name no participant. Add that column, or fit them pooled.")
    if not keys:
        yield {}, trials
        return
    for values, group in trials.groupby(keys):
        yield dict(zip(keys, map(str, values), strict=True)), group


def _chosen(path: Path, labels: dict[str, str | None]) -> list[SavedGroup]:
    groups = load_fits(path)
    for key, value in labels.items():
        check_choices("group label", [key], GROUP_LABELS)
        if value is not None:
            value = value.lower() if key == "tunnel" else value
            known = list(dict.fromkeys(g.labels[key] for g in groups if key in g.labels))
            groups = [group for group in groups if group.labels.get(key) == value]
            if not groups:
                fix = f"Use one of {', '.join(known)}" if known else f"It is not fitted by {key}"
                raise WildpointError(f"{path}: has no {key} {value!r}. {fix}.")
    return groups


def _best(group: SavedGroup, wanted: list[TimeModel], *, tapered: bool) -> TimeModel:
    if group.tapered and not tapered:
        raise WildpointError("was fitted to tunnels whose width changes. Give --end-width.")
    if tapered and not group.tapered:
        raise WildpointError("was fitted to constant widths. Leave out --end-width.")
    for model in group.draws:
        if model in wanted:
            return model
    raise WildpointError("no such model converged. Choose another, or fit more trials.")


def _about(labels: _Labels, message: object) -> str:
    return f"{group_name(labels)}: {message}" if labels else str(message)


def _warn(labels: _Labels, message: str) -> None:
    warnings.warn(_about(labels, message), FitWarning, stacklevel=3)

"""A store's task and deliberate natural movements, as trials for Fitts' law."""

import pandas as pd

from wildpoint.analysis.judging import Analysis
from wildpoint.analysis.training import thinning
from wildpoint.classifier.personal import PERSON
from wildpoint.errors import WildpointError
from wildpoint.phrases import counted

FIT_TRIALS = 10_000  # in a pooled fit

_TRIAL_COLUMNS = ["distance_px", "target_px", "id_bits", "mt_ms", "missed"]


def recorded_trials(
    source: str, analysis: Analysis, per_participant: bool
) -> tuple[pd.DataFrame, str]:
    """Return the trials, and a sentence on what they leave out."""
    groups, n_movements, n_aimed, n_chosen = [], 0, 0, 0
    for group in analysis.groups(_TRIAL_COLUMNS):
        judged = analysis.judged(group.found.movements, group.inputs)
        aimed = judged["id_bits"] > 0
        wanted = aimed & ((judged["context"] == "task") | judged["deliberate"])
        chosen = judged.loc[wanted, [*PERSON, "context", *_TRIAL_COLUMNS]]
        groups.append(chosen[thinning.of_each_person(chosen)])
        n_movements += len(judged)
        n_aimed += aimed.sum()
        n_chosen += len(chosen)
        del group, judged  # before the next group is read
    selection = (
        f"Of {counted(n_movements, 'movement')}, {counted(n_movements - n_aimed, 'has', 'have')} "
        f"no target and {counted(n_aimed - n_chosen, 'is', 'are')} natural but not judged "
        "deliberate"
    )
    if not n_chosen:
        raise WildpointError(f"{source}: nothing to fit. {selection}. Record or import more.")
    selection += "; these are left out."
    trials = pd.concat(groups, ignore_index=True)
    if not per_participant:
        trials = trials[thinning.evenly_spaced(trials, ["device", "context"], FIT_TRIALS)]
    if len(trials) < n_chosen:
        selection += f" An evenly spaced {len(trials):,} of the other {n_chosen:,} are fitted."
    trials = trials.rename(columns={"distance_px": "amplitude", "target_px": "width"})
    return trials.assign(success=trials["missed"] != 1), selection

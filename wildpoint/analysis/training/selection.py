"""The stepwise feature search of Gajos 2012 ("Feature Selection Procedure")."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wildpoint.analysis.training.comparison import AimedMovements, errors, summarise
from wildpoint.analysis.training.examples import paired_people
from wildpoint.arrays import Bools, Floats
from wildpoint.classifier.approaches import APPROACHES, SHARE_WEIGHT
from wildpoint.classifier.logistic import (
    design_of,
    fit_logistic,
    logistic,
    person_folds,
    refit_weighted,
)
from wildpoint.classifier.personal import MIN_HISTORY
from wildpoint.classifier.training import REFITS, TooLittleData, complete_rows, prior_shift

RESTARTS = 3
MAX_FOLDS = 20  # up to this many people, each is held out alone
Subset = frozenset[int]

_UNMEASURED_ERROR = 1.0  # or keeping nothing of a difficult person would pay


class Search:
    """Scores sets of an approach's candidate inputs by the paper's criterion, people held out."""

    def __init__(self, approach: str, examples: pd.DataFrame, inputs: pd.DataFrame) -> None:
        self.names = list(APPROACHES[approach].candidates)
        complete = complete_rows(approach, examples, inputs[self.names])
        examples, inputs = examples[complete], inputs[complete]
        self.labelled = (examples["context"] == "task").to_numpy()
        self.folds = person_folds(
            pd.factorize(examples["participant"], sort=True)[0], self.labelled, MAX_FOLDS
        )
        people = paired_people(examples)
        if self.folds[0] < 0 or people.max() < 1:
            raise TooLittleData(
                f"the feature search needs two people with {MIN_HISTORY} task and {MIN_HISTORY} "
                "natural movements that have a target size. Record or import more"
            )
        self._used = self.folds != np.arange(self.folds.max() + 1)[:, None]
        # Single precision is twice as fast, and ample for ranking sets.
        self.design: NDArray[Any] = design_of(inputs[self.names].to_numpy())[0].astype(np.float32)
        share_input = APPROACHES[approach].share_input
        self._prior = SHARE_WEIGHT * inputs[share_input].to_numpy() if share_input else None
        self._sample = AimedMovements(
            examples["id_bits"].to_numpy(), examples["mt_ms"].to_numpy(), people, people.max() + 1
        )
        self._task = summarise(self._sample.only(self.labelled & (people >= 0)))
        self._natural = ~self.labelled & (people >= 0)
        self._scored: dict[Subset, tuple[float, Floats]] = {}

    def criterion(self, deliberate: Bools) -> float:
        """The sum of the mean and the worst case of the MT/ID, prediction and IP errors."""
        kept = summarise(self._sample.only(deliberate & self._natural))
        sizes = np.abs(list(errors(kept, self._task).values()))
        sizes[~np.isfinite(sizes)] = _UNMEASURED_ERROR
        return float(sizes.mean(axis=1).sum() + sizes.max(axis=1).sum())

    def score(self, subset: Subset, near: Subset | None = None) -> float:
        """The criterion of a set. The fits of a scored set `near` it give these a head start."""
        if subset not in self._scored:
            rows = [0, *(at + 1 for at in sorted(subset))]
            start = None if near is None else self._scored[near][1][:, rows]
            design = self.design[rows]
            fits = fit_logistic(design, self.labelled, self._used, start=start, tolerance=0.01)
            padded = np.zeros((len(fits), len(self.design)))
            padded[:, rows] = fits
            self._scored[subset] = self.criterion(self._held_out_verdicts(design, fits)), padded
        return self._scored[subset][0]

    def descend(self, subset: Subset) -> Subset:
        """Drop the input whose loss helps most or, failing that, add one; until neither helps."""
        best = self.score(subset)
        while True:
            fewer = [subset - {at} for at in sorted(subset) if len(subset) > 1]
            more = [subset | {at} for at in range(len(self.names)) if at not in subset]
            for options in (fewer, more):
                scores = [self.score(option, subset) for option in options]
                if min(scores, default=best) < best:
                    best, subset = min(scores), options[int(np.argmin(scores))]
                    break
            else:
                return subset

    def _held_out_verdicts(self, design: Floats, fits: Floats) -> Bools:
        def held_out(fits: Floats) -> Floats:
            scores: Floats = np.einsum("ij,ji->i", fits[self.folds], design)
            return scores

        p_labelled = logistic(held_out(fits))
        positives = self._used & self.labelled
        c = positives @ p_labelled / positives.sum(axis=1)  # e1, without the held-out people
        if self._prior is None:
            return np.asarray(p_labelled > c[self.folds] / 2)
        fits, c = refit_weighted(design, self.labelled, self._used, fits, c, REFITS)
        shift = prior_shift(c, positives.sum(axis=1) / self._used.sum(axis=1))
        return np.asarray(held_out(fits) + shift[self.folds] + self._prior > 0)


def select_inputs(
    approach: str, examples: pd.DataFrame, inputs: pd.DataFrame, restarts: int, seed: int
) -> Sequence[str]:
    """The best set found from the approach's usual inputs and from `restarts` random sets."""
    search = Search(approach, examples, inputs)
    rng = np.random.default_rng(seed)
    starts: list[Iterable[int]] = [map(search.names.index, APPROACHES[approach].inputs)]
    starts += [
        rng.permutation(len(search.names))[: rng.integers(1, 7)].tolist() for _ in range(restarts)
    ]
    best = min((search.descend(frozenset(start)) for start in starts), key=search.score)
    return [search.names[at] for at in sorted(best)]

"""How far natural movements are from the same person's task movements (Gajos 2012, Table 2)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from wildpoint.arrays import Bools, Floats, Ints
from wildpoint.laws.fitts import lines_by_group

_MIN_FOR_LINE = 3
_PREDICTED_BITS = np.linspace(2, 7, 26)
_ALPHA, _SUBSAMPLES, _MIN_FOR_TEST = 0.01, 100, 50


class AimedMovements(NamedTuple):
    """Movements with a target, each of one of `n_people`."""

    id_bits: Floats
    mt_ms: Floats
    person: Ints
    n_people: int

    def only(self, kept: Bools) -> "AimedMovements":
        return AimedMovements(
            self.id_bits[kept], self.mt_ms[kept], self.person[kept], self.n_people
        )

    def values(self) -> list[Floats]:
        """Each person's MT/ID values."""
        in_order = (self.mt_ms / self.id_bits)[np.argsort(self.person, kind="stable")]
        return np.split(in_order, np.bincount(self.person, minlength=self.n_people).cumsum()[:-1])


class Performance(NamedTuple):
    """One entry per person, NaN for those with too few movements."""

    mt_per_id_ms: Floats
    a_ms: Floats
    b_ms: Floats


def summarise(sample: AimedMovements) -> Performance:
    a_ms, b_ms, _, n = lines_by_group(*sample)
    total = np.bincount(sample.person, sample.mt_ms / sample.id_bits, sample.n_people)
    enough = np.where(n >= _MIN_FOR_LINE, 1.0, np.nan)
    return Performance(total / (n * enough), a_ms * enough, b_ms * enough)


def errors(natural: Performance, task: Performance) -> dict[str, Floats]:
    """Each person's errors as fractions of the task's value; signed, except for the prediction."""
    predicted, expected = (s.a_ms + s.b_ms * _PREDICTED_BITS[:, None] for s in (natural, task))
    with np.errstate(divide="ignore", invalid="ignore"):  # a flat line has no index of performance
        return {
            "mt_per_id_error": natural.mt_per_id_ms / task.mt_per_id_ms - 1,
            "fitts_prediction_error": np.abs(predicted / expected - 1).mean(axis=0),
            "ip_error": task.b_ms / natural.b_ms - 1,
        }


def pairwise_test_rates(
    natural: Sequence[Floats], task: Sequence[Floats], rng: np.random.Generator
) -> dict[str, float]:
    """How often t-tests between two people disagree with the same tests on their task data."""
    sizes = np.array([min(len(a), len(b)) for a, b in zip(natural, task, strict=True)])
    tested = np.flatnonzero(sizes >= _MIN_FOR_TEST)
    found, true = (
        _verdicts([np.log(values[at]) for at in tested.tolist()], sizes[tested], rng)
        for values in (natural, task)
    )

    def rate(wrong: Bools, among: Bools) -> float:
        return float(wrong[among].mean()) if among.any() else np.nan

    return {
        "n_tests": len(true),
        "tests_incorrect": rate(found != true, np.ones(len(true), np.bool_)),
        "tests_missed": rate(found != true, true != 0),
        "tests_reversed": rate(found != true, (true != 0) & (found != 0)),
        "tests_false_positive": rate(found != 0, true == 0),
    }


def _verdicts(values: Sequence[Floats], n: Ints, rng: np.random.Generator) -> Floats:
    """For each pair, the sign of a difference that most subsamples find significant, or 0."""
    mean, squares = np.empty((2, _SUBSAMPLES, len(n)))
    for at, own in enumerate(values):
        draws = np.array([rng.choice(own, n[at], replace=False) for _ in range(_SUBSAMPLES)])
        mean[:, at], squares[:, at] = draws.mean(axis=1), draws.var(axis=1) * n[at]
    verdicts = [np.empty(0)]
    for i in range(len(n) - 1):  # all pairs at once would take memory by the square of the people
        j = slice(i + 1, None)
        difference, df = mean[:, [i]] - mean[:, j], n[i] + n[j] - 2
        error = np.sqrt((squares[:, [i]] + squares[:, j]) / df * (1 / n[i] + 1 / n[j]))
        significant = np.abs(difference) / np.maximum(error, 1e-12) >= stdtrit(df, 1 - _ALPHA / 2)
        verdicts.append(np.sign(difference.mean(axis=0)) * (significant.mean(axis=0) > 0.5))
    return np.concatenate(verdicts)


def agreement(natural_ms: Floats, task_ms: Floats) -> dict[str, float]:
    """ICC(2,1), for absolute agreement, and Bland and Altman's bias and 95% limits."""
    both = ~np.isnan(natural_ms + task_ms)
    n, difference = both.sum(), (natural_ms - task_ms)[both]
    if n < 3:
        return dict.fromkeys(("icc", "bias_ms", "limit_low_ms", "limit_high_ms"), np.nan)
    bias, sd = float(difference.mean()), float(difference.std(ddof=1))
    people, methods, noise = (
        (natural_ms + task_ms)[both].var(ddof=1) / 2,
        n * bias**2 / 2,
        sd**2 / 2,
    )
    total = people + noise + 2 * (methods - noise) / n
    return {
        "icc": float((people - noise) / total) if total > 0 else np.nan,
        "bias_ms": bias,
        "limit_low_ms": bias - 1.96 * sd,
        "limit_high_ms": bias + 1.96 * sd,
    }


def split_half_reliability(odd_ms: Floats, even_ms: Floats) -> float:
    """The correlation of two halves across people, stepped up by Spearman and Brown's formula."""
    both = ~np.isnan(odd_ms + even_ms)
    if both.sum() < 3 or not (odd_ms[both].std() and even_ms[both].std()):
        return np.nan
    r = np.corrcoef(odd_ms[both], even_ms[both])[0, 1]
    return float(2 * r / (1 + r)) if r > -1 else np.nan

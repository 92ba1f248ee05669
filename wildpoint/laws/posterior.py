"""The posterior of one distribution model under flat priors (Wang 2021, section 5.3).

The priors are flat where b and the highest-order variance coefficient are positive and the model
is defined at every ID in the data.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wildpoint.arrays import Floats
from wildpoint.features.threads import one_blas_thread
from wildpoint.laws import diagnostics, sampling
from wildpoint.laws.distributions import ExGaussian, TruncatedGaussian
from wildpoint.laws.likelihood import Likelihood
from wildpoint.laws.models import MODELS, TimeModel

MAX_RHAT = 1.01
MIN_ESS = 400
_WANTED_ESS = 1500
_MAX_TIMES = (8, 24, None)  # for each ID, tried in turn; the last uses every trial
# Flat priors leave some models improper on some data. No proper posterior lies e^9 times beyond
# the data's own variance or rate, so chains that get there are on their way to infinity.
_RUNAWAY = 9.0
_COLLAPSE = -22.0  # likewise towards zero, where a condition of identical times pulls its variance
_SPIKE_SHARE = 0.01  # of an ID's usual variance; a peak with less fits one or two trials exactly


@dataclass(frozen=True)
class Posterior:
    model: TimeModel
    draws: Floats  # chain after chain
    ess: Floats  # by parameter, like the next two
    tail_ess: Floats
    rhat: Floats
    ran_away: bool
    aic: float = np.nan
    waic: float = np.nan

    @property
    def least_ess(self) -> float:
        return float(min(self.ess.min(), self.tail_ess.min()))

    @property
    def converged(self) -> bool:
        return bool(not self.ran_away and self.rhat.max() <= MAX_RHAT and self.least_ess >= MIN_ESS)


@one_blas_thread()
def fit_model(
    model: TimeModel, ids: Floats, times_s: Floats, seed: int = 0, *, criteria: bool = True
) -> Posterior:
    """Sample `model` for trials with these IDs, of which three or more must differ.

    `criteria` adds AIC and WAIC.
    """
    rng = np.random.default_rng([seed, MODELS.index(model)])
    space, exact = Coordinates(model, ids, times_s), Likelihood(model, ids, times_s)
    for max_times in _MAX_TIMES:
        likelihood = Likelihood(model, ids, times_s, max_times)
        posterior, points = _sample(likelihood, space, rng)
        if likelihood.agrees_with(exact, _typical_and_extreme(posterior.draws)):
            break
    if posterior.ran_away or not criteria:
        return posterior
    peak = _highest_likelihood(likelihood, space, points, rng)
    in_ms = 2 * len(ids) * np.log(1000)  # the paper's criteria are for densities per ms
    aic = -2 * peak + 2 * len(model.parameters) + in_ms
    return replace(posterior, aic=aic, waic=likelihood.waic(posterior.draws) + in_ms)


def _sample(
    likelihood: Likelihood, space: "Coordinates", rng: np.random.Generator
) -> tuple[Posterior, Floats]:
    """Return the posterior without its criteria, and its draws as points of `space`."""

    def log_posterior(points: Floats) -> Floats:
        draws, log_jacobian = space.parameters(points)
        return likelihood(draws) + log_jacobian

    for run in sampling.sample(log_posterior, space.start, space.scale, rng):
        points = run.reshape(-1, run.shape[2])
        draws = space.parameters(points)[0]
        by_parameter = draws.T.reshape(-1, *run.shape[:2])
        ess, tail_ess, rhat = (
            np.array([measure(chains) for chains in by_parameter])
            for measure in (diagnostics.bulk_ess, diagnostics.tail_ess, diagnostics.rhat)
        )
        posterior = Posterior(space.model, draws, ess, tail_ess, rhat, space.ran_away(points))
        if posterior.ran_away or (posterior.converged and posterior.least_ess >= _WANTED_ESS):
            break
    return posterior, points


def _highest_likelihood(
    likelihood: Likelihood, space: "Coordinates", points: Floats, rng: np.random.Generator
) -> float:
    """Return the log likelihood at its peak near the posterior's `points`, or NaN if it has none.

    Where an ID has a single trial, the mean can pass through that trial while the variance there
    falls to zero, and the likelihood then grows without limit. So the search stops at a small
    variance, and a highest point near that stop is no peak.
    """
    variances = partial(space.model.variance, space.levels)
    usual = np.median(variances(space.parameters(points[::20])[0]), axis=1, keepdims=True)

    def height(at: Floats) -> Floats:
        draws = space.parameters(at)[0]
        allowed = (variances(draws) > _SPIKE_SHARE / 3 * usual).all(axis=0)
        return np.where(allowed, likelihood(draws), -np.inf)

    peak = space.parameters(sampling.maximum(height, points, rng)[None])[0]
    return float(likelihood(peak)[0]) if (variances(peak) > _SPIKE_SHARE * usual).all() else np.nan


def _typical_and_extreme(draws: Floats) -> Floats:
    """Return 20 evenly spaced draws, and those where a parameter is lowest or highest."""
    extreme = draws[[*draws.argmin(axis=0), *draws.argmax(axis=0)]]
    return np.vstack([draws[:: len(draws) // 20], extreme])


class Coordinates:
    """Coordinates in which the posterior is close to Gaussian, whatever the data's units.

    They are the mean at the lowest and highest ID, the logarithm of the variance polynomial at as
    many IDs as it has coefficients, and log k. The data pin these down almost independently,
    whereas a to e lie along thin, bent ridges.
    """

    def __init__(self, model: TimeModel, ids: Floats, times_s: Floats) -> None:
        self.model = model
        self.levels = levels = np.unique(ids)
        self._ends = levels[[0, -1]]
        inner = levels[1:-1]
        middle = inner[np.abs(inner - ids.mean()).argmin()]
        anchors = ([middle], self._ends, [levels[0], middle, levels[-1]])
        self._anchors = np.array(anchors[len(model.form.powers) - 1])
        self._to_line = np.linalg.inv(np.vander(self._ends, increasing=True)).T
        self._to_coefficients = np.linalg.inv(model.form.terms(self._anchors)).T
        self._unit_s = times_s.mean()
        self._logged = model.family.needs_positive_mean or model.family is TruncatedGaussian
        self.start = self._rough_fit(ids, times_s)
        self.scale = min(0.3, 6 / np.sqrt(len(ids)))  # how far from it the posterior may lie

    def parameters(self, points: Floats) -> tuple[Floats, Floats]:
        """The model's parameters, and the log Jacobian that keeps their prior flat."""
        family, form = self.model.family, self.model.form
        points = np.clip(points, -60, 60)
        logs = points[:, 2 : 2 + len(form.powers)]
        spread, log_jacobian = np.exp(logs), logs.sum(axis=1)
        k = np.exp(points[:, 2 + len(form.powers) :])
        if family is ExGaussian:  # its coordinates are the variances of the Gaussian part
            spread += (self._anchors / k) ** 2
            log_jacobian += points[:, -1]
        coefficients = spread @ self._to_coefficients
        means = self._unit_s * (np.exp(points[:, :2]) if self._logged else points[:, :2])
        if family is TruncatedGaussian:
            # Skewed data drive the location far below zero as the variance grows. The positive m
            # for which location = m - variance / m stays near the data's mean all the way.
            shift = np.abs(form.variance(self._ends, coefficients).T) / means
            log_jacobian += np.log(means + shift).sum(axis=1)
            means = means - shift
        elif self._logged:
            log_jacobian += points[:, :2].sum(axis=1)
        return np.hstack([means @ self._to_line, coefficients, k]), log_jacobian

    def ran_away(self, points: Floats) -> bool:
        growth = (points - self.start)[:, 2:] * (2 if self.model.form.squared else 1)
        return bool(growth.max() > _RUNAWAY or np.quantile(growth, 0.1, axis=0).min() < _COLLAPSE)

    def _rough_fit(self, ids: Floats, times_s: Floats) -> Floats:
        """A point that the prior allows: a rising line, and an SD in proportion to it."""
        form = self.model.form
        low, high = np.polyval(np.polyfit(ids, times_s, 1), self._ends)
        low = max(low, times_s[ids == self._ends[0]].mean() / 2)
        means = np.array([low, max(high, 1.2 * low)])
        line = np.interp(ids, self._ends, means)
        if len(form.powers) == 1:
            shape, anchored = ids ** form.powers[0], self._anchors ** form.powers[0]
        else:
            shape, anchored = line, np.interp(self._anchors, self._ends, means)
        sd = anchored * np.sqrt(np.mean(((times_s - line) / shape) ** 2))
        spread, k = sd if form.squared else sd**2, []
        if self.model.family is TruncatedGaussian:
            ends = np.interp(self._ends, self._anchors, sd)
            if form.powers == (1,):
                ends = ends * self._ends / self._anchors
            means = (means + np.hypot(means, 2 * ends)) / 2
        if self.model.family is ExGaussian:
            spread, k = spread / 2, [np.sqrt(2) * np.max(self._anchors / sd)]
        means = means / self._unit_s
        return np.concatenate([np.log(means) if self._logged else means, np.log([*spread, *k])])

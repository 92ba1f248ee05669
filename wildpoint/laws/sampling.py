"""Markov chain Monte Carlo for a few parameters, in whole arrays.

This is independence Metropolis-Hastings. No proposal depends on the chain's state, so NumPy
evaluates thousands at once, and only accepting or rejecting them is a loop. A warm-up shapes the
proposal like the posterior and is then discarded. A poor proposal costs effective draws, which
the diagnostics show; it does not change the distribution that the chains converge to.
"""

from collections.abc import Callable, Iterator

import numpy as np

from wildpoint.arrays import Floats
from wildpoint.laws.mixture import Mixture, blend, fit_mixture

# From points, one a row, to their log densities up to a constant; -inf outside the support.
LogDensity = Callable[[Floats], Floats]

CHAINS = 4
DRAWS = 1000
_SCOUTS = 300  # points in one step of the approach
_MAX_STEPS = 30
_MIN_EFFICIENCY = 0.15  # effective share of the points that a step may rest on
_GOOD_EFFICIENCY = 0.5
_SHARPNESS = 30


def sample(
    log_density: LogDensity, start: Floats, scale: float, rng: np.random.Generator
) -> Iterator[Floats]:
    """Yield ever longer runs, indexed by chain, draw and coordinate, until the caller has enough.

    In the first run the chains share nothing, so that R-hat can tell if they found different
    places. Later runs propose from all that any chain found, so they can weigh several modes.
    """
    proposals = []
    for _ in range(CHAINS):
        centre = start + scale * rng.standard_normal(len(start))
        guess = Mixture(np.ones(1), centre[None], scale * np.eye(len(start))[None])
        near, _ = _approach(log_density, guess, rng)
        proposals.append(_refine(log_density, near, 600, 3, rng))
    yield np.stack([_chain(log_density, proposal, 2, rng) for proposal in proposals])
    shared = blend(proposals)
    for points, components, thinning in ((3000, 6, 4), (6000, 10, 12)):
        shared = _refine(log_density, shared, points, components, rng)
        yield np.stack([_chain(log_density, shared, thinning, rng) for _ in range(CHAINS)])


def maximum(log_density: LogDensity, points: Floats, rng: np.random.Generator) -> Floats:
    """Find the highest point near `points` by annealing, which needs no gradient at a boundary."""
    guess = fit_mixture(points, np.ones(len(points)), 1, rng)
    return _approach(lambda at: _SHARPNESS * log_density(at), guess, rng)[1]


def _approach(
    log_density: LogDensity, proposal: Mixture, rng: np.random.Generator
) -> tuple[Mixture, Floats]:
    """Move a proposal onto the target by tempered importance sampling.

    Return it, and the highest point that was tried.
    """
    highest, peak = -np.inf, proposal.centres[0]
    for _ in range(_MAX_STEPS):
        points = proposal.draw(_SCOUTS, rng)
        heights = log_density(points)
        if heights.max() > highest:
            highest, peak = heights.max(), points[heights.argmax()]
        if np.isfinite(heights).sum() <= 2 * points.shape[1]:  # too few to have a shape
            proposal = Mixture(proposal.shares, proposal.centres, 1.5 * proposal.roots)
            continue
        weights, efficiency = _weights(heights - proposal.log_density(points))
        proposal = fit_mixture(points, weights, 1, rng)
        if efficiency >= _MIN_EFFICIENCY:
            break
    return proposal, peak


def _refine(
    log_density: LogDensity, proposal: Mixture, n: int, components: int, rng: np.random.Generator
) -> Mixture:
    """Let a proposal follow the target's skew and curves."""
    for _ in range(3):
        points = proposal.draw(n, rng)
        log_weights = log_density(points) - proposal.log_density(points)
        if not np.isfinite(log_weights).any():
            break
        weights, efficiency = _weights(log_weights)
        if efficiency >= _GOOD_EFFICIENCY:
            return fit_mixture(points, weights, min(components, len(proposal.shares)), rng)
        proposal = fit_mixture(points, weights, components, rng)
    return proposal


def _weights(log_weights: Floats) -> tuple[Floats, float]:
    """Importance weights, flattened until enough points count, and their efficiency before that."""
    inside = np.isfinite(log_weights)
    below = log_weights[inside] - log_weights[inside].max()

    def effective(power: float) -> float:
        weights = np.exp(power * below)
        return float(weights.sum() ** 2 / (weights @ weights))

    enough = min(_MIN_EFFICIENCY * len(log_weights), 0.7 * len(below))
    power = 1.0
    while effective(power) < enough:
        power *= 0.7
    weights = np.zeros(len(log_weights))
    weights[inside] = np.exp(power * below)
    return weights, effective(1) / len(log_weights)


def _chain(
    log_density: LogDensity, proposal: Mixture, thinning: int, rng: np.random.Generator
) -> Floats:
    burn_in = 50 * thinning
    points = proposal.draw(burn_in + DRAWS * thinning, rng)
    log_weights = log_density(points) - proposal.log_density(points)
    bids = (log_weights + rng.standard_exponential(len(points))).tolist()
    held = log_weights.tolist()
    state = int(np.isfinite(log_weights).argmax())
    states = []
    for candidate, bid in enumerate(bids):
        if bid > held[state]:  # accepts with probability min(1, new weight / old weight)
            state = candidate
        states.append(state)
    return points[states[burn_in::thinning]]

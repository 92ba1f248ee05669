import numpy as np
import pytest
from scipy import optimize, stats

from wildpoint.laws.likelihood import Likelihood
from wildpoint.laws.models import MODELS, TimeModel
from wildpoint.laws.posterior import Coordinates, fit_model


def arrays(trials):
    return (trials["amplitude"] / trials["width"]).to_numpy(), trials["mt_ms"].to_numpy() / 1000


def test_gaussian_1_matches_its_closed_form(simulate):
    ids, times = arrays(simulate(4))
    n = len(ids)
    (b, a), (squares,), *_ = np.polyfit(ids, times, 1, full=True)
    posterior = fit_model(TimeModel("gaussian", 1), ids, times)
    # Under a flat prior on the variance, it is inverse Gamma and the slope is Student's t.
    variance = stats.invgamma((n - 4) / 2, scale=squares / 2)
    slope = stats.t(n - 4, b, np.sqrt(squares / (n - 4) / (n * ids.var())))
    assert stats.kstest(posterior.draws[:, 1], slope.cdf).statistic < 0.035
    assert stats.kstest(posterior.draws[:, 2], variance.cdf).statistic < 0.035
    in_ms = stats.norm(1000 * (a + b * ids), 1000 * np.sqrt(squares / n)).logpdf(1000 * times)
    assert posterior.aic == pytest.approx(6 - 2 * in_ms.sum(), abs=0.02)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_the_jacobian_keeps_the_prior_flat(model, simulate):
    space = Coordinates(model, *arrays(simulate()))
    points = space.start + np.random.default_rng(0).normal(0, 0.3, (4, len(space.start)))
    steps = 1e-5 * np.eye(points.shape[1])
    volumes = [
        np.linalg.slogdet(space.parameters(at + steps)[0] - space.parameters(at - steps)[0])[1]
        for at in points
    ]
    assert np.ptp(volumes - space.parameters(points)[1]) < 1e-6


def test_aic_uses_the_maximum_likelihood(simulate):
    ids, times = arrays(simulate())
    posterior = fit_model(TimeModel("gamma", 4), ids, times)

    def deviance(at):
        mean, variance = 1e3 * (at[0] + at[1] * ids), 1e6 * (at[2] + at[3] * ids**2)
        return -2 * stats.gamma.logpdf(1e3 * times, mean**2 / variance, 0, variance / mean).sum()

    best = optimize.minimize(deviance, posterior.draws.mean(axis=0), method="Nelder-Mead")
    assert posterior.aic == pytest.approx(best.fun + 8, abs=0.05)
    assert posterior.waic == pytest.approx(posterior.aic, abs=2)


def test_intervals_hold_the_truth_as_often_as_they_claim(simulate):
    held = []
    for seed in range(30):
        draws = fit_model(TimeModel("gamma", 4), *arrays(simulate(seed=seed))).draws
        low, high = np.quantile(draws, [0.1, 0.9], axis=0)
        held.append((low < [0.3, 0.1, 0.01, 0.001]) & (high > [0.3, 0.1, 0.01, 0.001]))
    assert np.mean(held) == pytest.approx(0.8, abs=0.1)


def test_the_prior_is_zero_outside_its_bounds():
    likelihood = Likelihood(TimeModel("gaussian", 5), np.array([1.0, 2, 3]), np.ones(3))
    draws = np.array([[1, 1, -0.5, 1], [1, -0.1, 1, 1], [1, 1, 9, -1], [1, 1, -1.5, 1]])
    assert np.isfinite(likelihood(draws)).tolist() == [True, False, False, False]


def test_the_seed_decides_the_draws(simulate):
    first, again, other = (fit_model(MODELS[0], *arrays(simulate()), s).draws for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_units_do_not_matter(simulate):
    ids, times = arrays(simulate())
    plain = fit_model(TimeModel("lognormal", 6), ids, times)
    scaled = fit_model(TimeModel("lognormal", 6), ids * 1e3, times / 100)
    shift = (scaled.draws * [1e2, 1e5, 1e4, 1e7, 1e10] - plain.draws).mean(axis=0)
    assert scaled.converged
    assert (np.abs(shift) < 0.1 * plain.draws.std(axis=0)).all()


def test_data_against_both_bounds_still_converge(simulate):
    ids, times = arrays(simulate())
    posterior = fit_model(TimeModel("gamma", 4), 50 - ids, times)
    assert posterior.converged
    assert (posterior.draws[:, [1, 3]] > 0).all()


def test_an_improper_posterior_is_not_called_converged():
    ids = np.repeat([5.0, 10, 20], 40)
    symmetric = 1 + 0.1 * ids + 0.1 * np.tile(stats.norm.ppf(np.linspace(0.02, 0.98, 40)), 3)
    assert not fit_model(TimeModel("exgaussian", 4), ids, symmetric).converged


def test_a_variance_that_collapses_is_not_called_converged(simulate):
    ids, times = arrays(simulate())
    assert fit_model(TimeModel("gaussian", 4), ids, np.where(ids == 5, 0.8, times)).ran_away


@pytest.mark.parametrize("seed", range(3))
def test_a_likelihood_without_a_peak_gives_no_aic(seed):
    """The variance is nearly in proportion to ID, and the lowest ID has one trial, on the line."""
    rng = np.random.default_rng(0)
    ids = np.append(0.2, np.repeat([2.0, 3, 4, 5], 30))
    times = 0.3 + 0.1 * ids + np.append(0, rng.normal(0, 0.03 * np.sqrt(ids[1:])))
    spiked, plain = (fit_model(TimeModel("gaussian", n), ids, times, seed) for n in (3, 2))
    assert spiked.converged and np.isfinite(spiked.waic)
    assert np.isnan(spiked.aic) and np.isfinite(plain.aic)

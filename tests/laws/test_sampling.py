import numpy as np
import pytest
from scipy import signal, special, stats

from wildpoint.laws import diagnostics, sampling


def test_ess_matches_an_autoregressive_chain():
    noise = np.random.default_rng(0).standard_normal((4, 20_000))
    assert diagnostics.bulk_ess(noise) == pytest.approx(noise.size, rel=0.05)
    assert diagnostics.tail_ess(noise) == pytest.approx(noise.size, rel=0.05)
    sticky = signal.lfilter([1], [1, -0.8], noise)
    assert diagnostics.bulk_ess(sticky) == pytest.approx(noise.size * 0.2 / 1.8, rel=0.1)


def test_rhat_sees_every_kind_of_disagreement():
    noise = np.random.default_rng(0).standard_normal((4, 1000))
    last = np.array([[0], [0], [0], [1]])
    assert diagnostics.rhat(noise) < 1.005
    for chains in noise + last, noise * (1 + 2 * last), noise + np.linspace(0, 2, 1000), 0 * noise:
        assert diagnostics.rhat(chains) > 1.05
    assert diagnostics.bulk_ess(0 * noise + last) < 10


def test_waic_follows_its_definition_in_any_blocks():
    log_densities = np.random.default_rng(0).normal(-900, 0.5, (30, 4000))
    fit = special.logsumexp(log_densities, axis=1, b=1 / 4000).sum()
    expected = -2 * (fit - log_densities.var(axis=1, ddof=1).sum())
    assert diagnostics.waic(log_densities) == pytest.approx(expected, abs=1e-3)


def test_draws_follow_a_distant_skewed_and_walled_target():
    marginals = stats.gamma(2, 8, 0.01), stats.expon(0, 0.5), stats.norm(-5, 3)

    def log_density(points):
        return sum(each.logpdf(x) for each, x in zip(marginals, points.T, strict=True))

    rng = np.random.default_rng(0)
    for run in sampling.sample(log_density, np.array([9.0, 1, 0]), 0.3, rng):
        for each, chains in zip(marginals, run.transpose(2, 0, 1), strict=True):
            assert stats.kstest(chains.ravel(), each.cdf).statistic < 0.04
    peak = log_density(np.array([[8.01, 0, -5]])).item()
    highest = sampling.maximum(log_density, run[0], rng)
    assert log_density(highest[None])[0] == pytest.approx(peak, abs=0.02)


def test_later_runs_weigh_modes_that_the_first_run_disagrees_about():
    def log_density(points):
        x, y = points.T
        return np.logaddexp(np.log(3) - (x - 1) ** 2 * 200, -((x + 1) ** 2) * 200) - y**2

    runs = (
        sampling.sample(log_density, np.zeros(2), 0.3, np.random.default_rng(s)) for s in range(9)
    )
    *_, last = next(run for run in runs if diagnostics.rhat(next(run)[..., 0]) > 1.1)
    assert (last[..., 0] > 0).mean() == pytest.approx(0.75, abs=0.03)

"""Everything fitted to one group of trials, and the tables and notes that report it."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from wildpoint.laws.conditions import OUTLIER_SD, Sample
from wildpoint.laws.models import MODELS
from wildpoint.laws.posterior import Posterior, fit_model
from wildpoint.laws.variance import CANDIDATES, VarianceFit, fit_variances
from wildpoint.progress import track

INTERVAL = (0.025, 0.975)

_Map = Callable[..., Iterable[Posterior]]


def group_name(labels: Mapping[str, str]) -> str:
    """A group's name, such as "device mouse, tunnel circular"."""
    return ", ".join(f"{key} {value or '(none)'}" for key, value in labels.items()) or "all trials"


@dataclass(frozen=True)
class Fit:
    law: str
    labels: dict[str, str]  # what sets this group apart from others
    sample: Sample
    variances: list[VarianceFit]
    posteriors: list[Posterior]  # the converged by rising WAIC, then the rest

    @property
    def ranked(self) -> list[Posterior]:
        return [posterior for posterior in self.posteriors if posterior.converged]

    def distribution_table(self) -> pd.DataFrame:
        """A row per model and parameter, best model first."""
        parts = []
        for rank, posterior in enumerate(self.posteriors, 1):
            # Where chains ran away, their position says nothing about the data.
            draws = posterior.draws * (np.nan if posterior.ran_away else 1)
            low, high = np.quantile(draws, INTERVAL, axis=0)
            columns = {
                "distribution": posterior.model.distribution,
                "variance_model": posterior.model.variance_model,
                "parameter": posterior.model.parameters,
                "mean": draws.mean(axis=0),
                "sd": draws.std(axis=0, ddof=1),
                "low": low,
                "high": high,
                "ess": posterior.ess,
                "ess_tail": posterior.tail_ess,
                "rhat": posterior.rhat,
                "aic": posterior.aic,
                "waic": posterior.waic,
                "rank": rank if posterior.converged else np.nan,
                "converged": posterior.converged,
                "n_trials": len(self.sample.ids),
                "n_failed": self.sample.n_failed,
                "n_outliers": self.sample.n_outliers,
            }
            parts.append(pd.DataFrame(self.labels | columns))
        return pd.concat(parts, ignore_index=True).astype({"rank": "Int64"})

    def variance_table(self) -> pd.DataFrame:
        """A row per variance model and parameter."""
        measures = ("estimate", "low", "high", "r2", "rmse", "rmse_sd", "aic", "waic")
        parts = []
        for fit in self.variances:
            names = {
                "variance_model": fit.name,
                "formula": fit.form.formula,
                "parameter": fit.form.parameters,
            }
            values = {measure: getattr(fit, measure) for measure in measures}
            parts.append(pd.DataFrame(self.labels | names | values))
        return pd.concat(parts, ignore_index=True)

    def condition_table(self) -> pd.DataFrame:
        """A row per condition, with the observed mean and variance."""
        return pd.DataFrame(self.labels | dict(self.sample.conditions))

    def notes(self) -> Iterator[str]:
        """What went into the fit and what came out, in sentences."""
        sample = self.sample
        pooled = f" from {sample.n_participants} participants" if sample.n_participants > 1 else ""
        yield (
            f"{len(sample.ids):,} trials{pooled} in {len(sample.conditions)} "
            f"{'bins of ID' if sample.binned else 'conditions'}. Left out: {sample.n_failed:,} "
            f"failed, and {sample.n_outliers:,} beyond {OUTLIER_SD} SD."
        )
        a, b, r2 = sample.line()
        yield f"Line through their means: MT = {a:.3g} + {b:.3g} ID seconds, R2 = {r2:.3f}."
        fitted = {fit.name for fit in self.variances}
        if missing := [form.formula for key, (form, _) in CANDIDATES.items() if key not in fitted]:
            yield f"These conditions cannot test a variance of {' or '.join(missing)}."
        if spiked := [str(one.model) for one in self.ranked if np.isnan(one.aic)]:
            yield (
                f"No AIC for {', '.join(spiked)}: the likelihood is highest where the variance "
                "all but vanishes, at an ID with hardly any trials. Compare by WAIC."
            )
        if self.ranked:
            yield f"Best by WAIC: {self.ranked[0].model} ({self.ranked[0].waic:.1f})."

    def warnings(self) -> Iterator[str]:
        """Reasons to distrust the ranking or the estimates."""
        failed = [posterior for posterior in self.posteriors if not posterior.converged]
        if unbounded := [str(posterior.model) for posterior in failed if posterior.ran_away]:
            yield (
                f"Not converged, so not ranked: {', '.join(unbounded)}. With flat priors, these "
                "data put no limit on the parameters."
            )
        for posterior in (one for one in failed if not one.ran_away):
            ahead = self.ranked and posterior.waic < self.ranked[0].waic
            caution = " Its unreliable WAIC is below that of the best ranked model."
            yield (
                f"Not converged, so not ranked: {posterior.model} (R-hat {posterior.rhat.max():.3f}"
                f", ESS {posterior.least_ess:.0f}).{caution if ahead else ''}"
            )
        if self.sample.line()[1] <= 0:
            yield "Time does not rise with ID here, yet the priors force b above zero."


def fit_samples(
    law: str, samples: list[tuple[dict[str, str], Sample]], seed: int, map_jobs: _Map
) -> list[Fit]:
    """Fit the variance models and all 31 distribution models to each labelled sample.

    `map_jobs` is `map`, or something like it that uses several cores.
    """
    jobs = [
        partial(fit_model, model, sample.ids, sample.times_s, seed)
        for _, sample in samples
        for model in MODELS
    ]
    fitted = list(track(map_jobs(operator.call, jobs), "Fitting", len(jobs)))
    fits = []
    for number, (labels, sample) in enumerate(samples):
        posteriors = fitted[number * len(MODELS) : (number + 1) * len(MODELS)]
        posteriors.sort(key=lambda fit: (not fit.converged, np.inf if fit.ran_away else fit.waic))
        fits.append(Fit(law, labels, sample, fit_variances(sample, seed), posteriors))
    return fits

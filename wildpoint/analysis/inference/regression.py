"""Linear models in which the person is the unit, fitted by statsmodels."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from wildpoint.arrays import Floats


class CannotFit(Exception):
    """The data cannot answer the question. The message says why, for a `reason` column."""


class Estimate(NamedTuple):
    value: float
    se: float
    df: float

    @property
    def interval(self) -> tuple[float, float]:
        margin = float(stdtrit(self.df, 0.975)) * self.se
        return self.value - margin, self.value + margin

    @property
    def p(self) -> float:
        return float(2 * stdtr(self.df, -abs(self.value) / self.se))


def between_people(y: pd.Series, design: pd.DataFrame) -> tuple[Estimate, float]:
    """Regress one value per person on `design`. Return its last term, and the residual SD.

    Patients vary more than controls, so the variance may differ between people: the standard
    error is HC2, with Bell and McCaffrey's (2002) degrees of freedom. With two groups and nothing
    else that is Welch's standard error, and with a constant alone it is the one-sample t test.
    """
    from statsmodels.regression.linear_model import OLS

    x = _checked(y, design)
    weights = np.linalg.pinv(x)
    unexplained = np.eye(len(x)) - x @ weights
    if np.diag(unexplained).min() < 1e-8:
        raise CannotFit("a group or category has only one person")
    fit = OLS(y.to_numpy(), x).fit(cov_type="HC2")
    if fit.bse[-1] <= 1e-9 * y.std():
        raise CannotFit("the measure does not vary")
    scaled = weights[-1] / np.sqrt(np.diag(unexplained))
    spread = unexplained * np.outer(scaled, scaled)
    df = np.trace(spread) ** 2 / (spread**2).sum()
    return Estimate(fit.params[-1], fit.bse[-1], df), float(np.sqrt(fit.scale))


def mixed_slope(y: pd.Series, predictor: pd.Series, person: pd.Series) -> Estimate:
    """Estimate the mean slope by REML, where each person has their own level and their own slope.

    The degrees of freedom count people, so that many days of a few do not pass for a large study.
    """
    from statsmodels.regression.mixed_linear_model import MixedLM

    x, df = _checked(y, pd.DataFrame({"level": 1.0, "slope": predictor})), person.nunique() - 1
    if df < 2:
        raise CannotFit("too few people")
    # The optimiser works best with everything near 1.
    y_sd, varying = y.std(), x[:, 1]
    z = np.column_stack([np.ones(len(y)), (varying - varying.mean()) / varying.std()])
    codes = pd.factorize(person)[0]
    model = MixedLM(y.to_numpy() / y_sd, x, codes, z)
    # People whose slopes do not differ put the fit on a boundary. That is an answer, not a fault.
    with warnings.catch_warnings(action="ignore"):
        try:
            fit = model.fit(reml=True, method="bfgs")
            if not fit.converged:  # afresh, as going on from there ends in a local optimum
                fit = model.fit(reml=True, method="powell", ftol=1e-7)
            covariance = _fixed_covariance(x, z, codes, fit.cov_re, fit.scale)
        except np.linalg.LinAlgError as error:
            raise CannotFit("the mixed model could not be fitted") from error
    if not (fit.converged and np.isfinite(fit.llf)) or not (np.diag(covariance) > 0).all():
        raise CannotFit("the mixed model did not converge")
    return Estimate(y_sd * fit.fe_params[1], y_sd * np.sqrt(covariance[1, 1]), df)


def _fixed_covariance(
    x: Floats, z: Floats, codes: np.ndarray, people: Floats, residual: float
) -> Floats:
    """Return (X' V^-1 X)^-1, as lme4 does. statsmodels' own errors are NaN on a boundary."""
    information = x.T @ x
    for rows in pd.Series(codes).groupby(codes).indices.values():
        zx, zz = z[rows].T @ x[rows], z[rows].T @ z[rows]
        information -= zx.T @ np.linalg.solve(residual * np.eye(2) + people @ zz, people @ zx)
    return residual * np.linalg.inv(information)


def _checked(y: pd.Series, design: pd.DataFrame) -> Floats:
    x = design.to_numpy(np.float64)
    if len(x) < x.shape[1] + 2:
        raise CannotFit("too few people")
    if y.nunique() < 2:
        raise CannotFit("the measure does not vary")
    if np.linalg.matrix_rank(x) < x.shape[1]:
        raise CannotFit("it cannot be told apart from what is adjusted for")
    return x
